"""What a run of the methods ends with, and the result or the error that a user gets from that."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np

from graphseg._arrays import Array, Mask, by_first_appearance
from graphseg._errors import InfeasibleError
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import TINY, Exact, nearest, round_down
from graphseg.costs.operators import look_up
from graphseg.flow.certificate import CertificateError
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import TOLERANCE, falls_short
from graphseg.solve.method import Attempt
from graphseg.solve.result import Partition, Result, Solution

NO_PROOF = "no bound is known for this structure on this graph"
NOTHING = Attempt()
MAX_NAMED_CONSTRAINTS = 8

_Result = TypeVar("_Result", bound=Result)


@attrs.define(eq=False)
class Outcome:
    """The best labels, whose cost may be +inf, the method that found them, and the best bounds."""

    best: Incumbent
    finder: str = "the start"
    proved: Attempt = NOTHING  # the best bound that has a certificate
    unchecked: Attempt = NOTHING  # the best that a user's method claimed without one

    def take(self, attempt: Attempt, finder: str, found: Incumbent | None = None) -> None:
        """Keep what is better of a method's attempt, and of the incumbent that it worked on."""
        before = self.best.labels
        if found is not None:
            self.best.merge(found)
        self.best.offer(attempt.labels)
        if self.best.labels is not before:
            self.finder = finder

        if attempt.certificate is None and attempt.lower_bound > -math.inf:
            self.unchecked = max(self.unchecked, attempt, key=lambda each: each.lower_bound)
        elif attempt.lower_bound > self.proved.lower_bound or not self.proved.proof:
            self.proved = attempt
        self.best.lower_bound = self.proved.lower_bound

    def fall_back_on_a_trivial_set(self) -> None:
        """If a set is sought and none with a finite cost was found, try the extreme ones."""
        if self.best.problem.is_set and self.best.value == math.inf:
            self.take(Attempt(self.best.problem.cheapest()), "a smallest or a largest set")

    @property
    def worth_stating(self) -> Attempt:
        """The best proof, unless its bound is trivial."""
        if is_trivial(self.proved.lower_bound, self.best.value, self.best.problem):
            return NOTHING
        return self.proved

    def solution(self) -> Solution:
        """Return the best set as a result, or raise why it is none to hand to a user."""
        mask = self.best.mask()
        self._check()
        return self._result(Solution, mask=mask)

    def partition(self, names: Array) -> Partition:
        """Return the best partition likewise, under the caller's labels if there are any."""
        self._check()
        assert self.best.labels is not None
        numbers = self.best.labels.astype(np.int64)
        labels = names[numbers] if len(names) else by_first_appearance(numbers)
        return self._result(Partition, labels=labels, names=names)

    def _check(self) -> None:
        """Raise unless the best labels have a cost that a float can state, above the bound."""
        best = self.best
        proved = self.worth_stating
        if best.exact_value == math.inf:
            proof = proved.proof if proved.lower_bound == math.inf else None
            raise infeasibility(best.problem, proof, best.labels)
        if falls_short(best.value, proved.lower_bound, TOLERANCE):
            # Only a checker of the user's own can have passed such a bound.
            raise CertificateError(
                f"the bound {proved.lower_bound} by {proved.proof} is above a solution's cost, "
                f"{best.value}, so its certificate's check is wrong"
            )
        check_fits_a_float(best.exact_value, "the least cost")
        if best.is_open and best.problem.is_set and _leaves_the_floats(best.problem, best.mask()):
            raise ValueError(
                "part of the cost overflows or underflows a float; rescale the weights"
            )

    def _result(self, kind: Callable[..., _Result], **own_fields: Any) -> _Result:
        """Make a result of some kind, with the fields that all kinds share."""
        best = self.best
        proved = self.worth_stating
        unchecked = self.unchecked
        lower_bound = stated_bound(proved.lower_bound, best.exact_value)

        proof = proved.proof or NO_PROOF
        if unchecked.lower_bound > lower_bound:
            verdict = "false" if unchecked.lower_bound > best.value else "unchecked"
            proof += f"; the bound {unchecked.lower_bound:.6g} of {unchecked.proof} is {verdict}"
        return kind(
            value=best.value,
            problem=best.problem,
            method=self.finder,
            lower_bound=lower_bound,
            proof=proof,
            certificate=proved.certificate,
            unchecked_bound=unchecked.lower_bound,
            **own_fields,
        )


def is_trivial(bound: float, value: float, problem: Problem) -> bool:
    """Tell whether a bound only says that a cut or a ratio is not negative."""
    return bound == 0 < value and not problem.unary.size


def stated_bound(bound: float, cost: Exact) -> float:
    """Return the value for a bound that meets it, as the two are rounded in different ways."""
    return nearest(cost) if bound >= round_down(cost) else bound


def check_fits_a_float(cost: Exact, name: str) -> None:
    """Refuse a cost that no float states to full precision."""
    value = nearest(cost)
    if cost != value and not TINY <= abs(value) < math.inf:
        raise ValueError(f"{name} overflows or underflows a float; rescale the weights")


def infeasibility(
    problem: Problem, proof: str | None, labels: Array | None = None
) -> InfeasibleError:
    """Return the error for a problem that has no solution, by this proof, or no known one."""
    is_proved = proof is not None
    cost = problem.cost
    verdict = "no set meets" if is_proved else "no set was found that meets"
    constraints = [str(constraint) for constraint in cost.constraints[:MAX_NAMED_CONSTRAINTS]]
    if len(cost.constraints) > MAX_NAMED_CONSTRAINTS:
        constraints.append(f"{len(cost.constraints) - MAX_NAMED_CONSTRAINTS} more")
    objective = "unary + pairwise" if problem.pairwise else cost.objective
    wanted = ", ".join([*constraints, f"{objective} < inf"])
    message = f"{verdict} {wanted}"
    if not problem.is_as_written:
        message += " along with the other clusters of a partition"
        if problem.n_parts:
            message += f" into {problem.n_parts}"
        if problem.reading and problem.reading.label_slacks:
            message += " by these shares"
    if proof and (problem.canonical.has_pairs or not problem.is_as_written):
        message += f": {proof}"
    if problem.is_set and labels is not None:
        edge = _infinite_edge_leaving(problem, labels)
        if edge is not None:
            message += f"; the infinite edge {problem.graph.edge_name(edge)} is in the way"
    if not (is_proved or problem.is_opaque):
        message += "; one may exist, and time_limit= searches further"
    return InfeasibleError(message, is_proved)


def _infinite_edge_leaving(problem: Problem, mask: Mask) -> int | None:
    """Return an edge that a set cuts, and that some atom of the cost gives an infinite weight."""
    leaving = problem.graph.leaving(mask)
    for atom in problem.canonical.atoms.values():
        if atom.never_cut is None:
            continue
        is_in_the_way = atom.never_cut & leaving
        if is_in_the_way.any():
            return int(is_in_the_way.argmax())
    return None


def _leaves_the_floats(problem: Problem, mask: Mask) -> bool:
    """Tell whether the search, which works in floats, was blind at this set."""

    def on_operator(symbol: str, *operands: float) -> float:
        value: float = look_up(symbol).value(operands[0], operands[-1])
        return value

    def on_leaf(leaf: Sum) -> float:
        return np.float64(nearest(problem.canonical.value_of(leaf, mask)))

    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            problem.canonical.formula.fold(on_leaf, on_operator)
    except FloatingPointError:
        return True
    return False
