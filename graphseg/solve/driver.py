"""Run the methods that apply, one after another, until a bound meets the best labels."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._errors import InfeasibleError
from graphseg.costs.operators import look_up
from graphseg.costs.rounding import TINY, nearest, round_down
from graphseg.costs.sums import Sum
from graphseg.graph.labels import as_partition
from graphseg.solve.certificate.check import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Method
from graphseg.solve.methods import METHODS

NO_PROOF = "no bound is known for this structure on this graph"


class Outcome(NamedTuple):
    """The best labels, whose cost may be +inf, the method that found them, and the best bounds."""

    best: Incumbent
    finder: str
    proved: Attempt
    unchecked: Attempt

    def fields(self) -> dict[str, Any]:
        """Return the fields of a `Result`, or raise why there is none to hand to a user."""
        best, proved, unchecked = self.best, self.proved, self.unchecked
        if best.exact_value == math.inf:
            raise infeasibility(
                best.problem, proved.proof if proved.lower_bound == math.inf else None, best.labels
            )
        if best.exact_value != best.value and not TINY <= abs(best.value) < math.inf:
            raise ValueError("the least cost overflows or underflows a float; rescale the weights")
        if best.is_open and best.problem.is_set and _leaves_the_floats(best.problem, best.mask()):
            raise ValueError(
                "part of the cost overflows or underflows a float; rescale the weights"
            )
        bound = (
            best.value if proved.lower_bound >= round_down(best.exact_value) else proved.lower_bound
        )
        # That a cut or a ratio is not negative goes without saying.
        if bound == 0 < best.value and not best.problem.unary.size:
            bound, proved = -math.inf, Attempt()
        proof = proved.proof or NO_PROOF
        if unchecked.lower_bound > bound:
            verdict = "false" if unchecked.lower_bound > best.value else "unchecked"
            proof += f"; the bound {unchecked.lower_bound:.6g} of {unchecked.proof} is {verdict}"
        return {
            "value": best.value,
            "problem": best.problem,
            "method": self.finder,
            "lower_bound": bound,
            "proof": proof,
            "certificate": proved.certificate,
            "unchecked_bound": unchecked.lower_bound,
        }


def solve(
    problem: Problem,
    budget: Budget,
    methods: Iterable[Method] | None = None,
    starts: Sequence[Array] = (),
) -> Outcome:
    """Return the best labels and the best bound of some methods; by default, of all."""
    best, finder, proved, unchecked = Incumbent(problem), "the start", Attempt(), Attempt()
    best.offer(*starts)
    with contextlib.closing(budget):
        for method in METHODS if methods is None else as_methods(methods):
            if not method.accepts(problem):
                continue
            before, attempt = best.labels, method.run(problem, best, budget)
            if not any(method.run is own.run for own in METHODS):
                attempt = _foreign(problem, method, attempt)
            best.offer(attempt.labels)
            finder = finder if best.labels is before else method.name
            if attempt.certificate is None and attempt.lower_bound > -math.inf:
                unchecked = max(unchecked, attempt, key=lambda each: each.lower_bound)
            elif attempt.lower_bound > proved.lower_bound or not proved.proof:
                proved, best.lower_bound = attempt, attempt.lower_bound
            if not best.is_open:
                break
    if problem.is_set:
        before = best.labels
        finder = finder if best.mask() is before else "a smallest or a largest set"
    return Outcome(best, finder, proved, unchecked)


def as_methods(methods: Iterable[Method] | Method) -> list[Method]:
    """Check the argument `methods`."""
    listed = [methods] if isinstance(methods, Method) else list(methods)
    for method in listed:
        if not isinstance(method, Method):
            raise TypeError(f"each of methods must be a graphseg.Method, not {method!r}")
    return listed


def _foreign(problem: Problem, method: Method, returned: Any) -> Attempt:
    """Read what a user's method returned, and believe its bound only once it is checked."""
    attempt = returned if isinstance(returned, Attempt) else Attempt(returned)
    if math.isnan(attempt.lower_bound):
        raise ValueError(f"the bound of {method.name} is NaN")
    if attempt.certificate is not None and attempt.lower_bound > -math.inf:
        check_bound(problem, attempt.lower_bound, attempt.certificate)
    proof = attempt.proof if attempt.certificate is not None and attempt.proof else method.name
    has_bound = attempt.lower_bound > -math.inf
    labels = None if attempt.labels is None else _as_numbers(problem, attempt.labels, method.name)
    if labels is not None and not problem.free.all():
        labels = np.where(problem.free, labels, problem.fixed)
    return attempt._replace(labels=labels, proof=proof * has_bound)


def _as_numbers(problem: Problem, given: Any, name: str) -> Array:
    if problem.is_as_written:
        return problem.graph.mask(given)
    if isinstance(given, np.ndarray) and given.dtype == bool:
        given = given.astype(int)
    names, labels = as_partition(problem.graph, given, f"the answer of {name}")
    if problem.n_parts and len(names) > problem.n_parts:
        raise ValueError(f"the answer of {name} has {len(names)} clusters, not {problem.n_parts}")
    # Where labels differ by their seeds or their terms, each must keep its number.
    are_numbers = names.dtype.kind in "iu" and 0 <= names[0] <= names[-1] < (problem.n_parts or 0)
    return np.asarray(names[labels] if are_numbers else labels)


def infeasibility(
    problem: Problem, proof: str | None, labels: Array | None = None
) -> InfeasibleError:
    """Return the error for a problem that has no solution, by this proof, or no known one."""
    is_proved = proof is not None
    cost, graph = problem.canonical.cost, problem.graph
    wanted = ", ".join([*map(str, cost.constraints), f"{cost.objective} < inf"])
    message = f"{'no set meets' if is_proved else 'no set was found that meets'} {wanted}"
    if not problem.is_as_written:
        message += " along with the other clusters of a partition"
        message += f" into {problem.n_parts}" * bool(problem.n_parts) + f": {proof}" * is_proved
    leaving = problem.is_set and labels is not None and graph.leaving(labels)
    for atom in problem.canonical.atoms.values():
        if atom.never_cut is not None and (cut := atom.never_cut & leaving).any():
            message += f"; the infinite edge {graph.edge_name(int(cut.argmax()))} is in the way"
            break
    if not (is_proved or problem.is_opaque):
        message += "; one may exist, and time_limit= searches further"
    return InfeasibleError(message, is_proved)


def _leaves_the_floats(problem: Problem, mask: Array) -> bool:
    """Tell whether the search, which works in floats, was blind at this set."""

    def on_step(symbol: str, *operands: float) -> float:
        row = look_up(symbol)
        return row.value(operands[0], operands[-1])  # type: ignore[no-any-return]

    def on_leaf(leaf: Sum) -> float:
        return np.float64(nearest(problem.canonical.value_of(leaf, mask)))

    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            problem.canonical.formula.fold(on_leaf, on_step)
    except FloatingPointError:
        return True
    return False
