"""Check a result: that its labels are admitted, its value is their cost, and its bound holds.

Every method works on the cost's canonical form. So the value is also worked out from the cost as
the user wrote it, which would show a fault in the rearranging.
"""

import functools
import math
from fractions import Fraction

from graphseg._arrays import Array, Mask
from graphseg.costs.algebra import Atom, Cost, Number, symbols_of
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.operators import apply_exact
from graphseg.solve.certificate.claims import Certificate, check_bound, require
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short


def check_result(
    problem: Problem,
    labels: Array,
    value: float,
    lower_bound: float,
    certificate: Certificate | None,
) -> None:
    """Raise `CertificateError` unless some labels have this value, and the bound holds."""
    is_admitted = labels.shape == problem.fixed.shape and problem.admits(labels)
    is_binary = not problem.is_set or labels.max() <= 1
    require(is_admitted and is_binary, "the result is trivial, or does not respect the seeds")
    require(problem.value(labels) == value, f"{value} is not the cost of the result")

    if problem.is_as_written and _is_plain_formula(problem.cost.objective):
        written = _value_as_written(problem, labels)
        is_same = not (falls_short(written, value) or falls_short(value, written))
        require(is_same, "the canonical form is not the cost as it was written")

    if lower_bound != -math.inf:
        require(lower_bound <= value, f"the bound {lower_bound} is above the result's own cost")
        check_bound(problem, lower_bound, certificate)


def _is_plain_formula(cost: Cost) -> bool:
    """Tell whether a cost holds only atoms and numbers, and no function or constraint."""
    if "subject to" in symbols_of(cost):
        return False
    return all(isinstance(leaf, Atom | Number) for leaf in cost.leaves())


def _value_as_written(problem: Problem, mask: Mask) -> float:
    """Evaluate the objective with no rearranging.

    Each subexpression gets a list of values: on the set and, if `~` occurs, on its complement.
    """
    cost = problem.cost.objective
    sides = [mask, ~mask] if "~" in symbols_of(cost) else [mask]

    def on_leaf(leaf: Atom | Number) -> list[Exact]:
        if isinstance(leaf, Number):
            return [Fraction(leaf.value) for _ in sides]
        form = problem.canonical.atoms[leaf].form
        return [form.exact_value(problem.graph, side) for side in sides]

    def on_operation(symbol: str, *operands: list[Exact]) -> list[Exact]:
        if symbol == "~":
            on_set, on_complement = operands[0]
            return [on_complement, on_set]
        return list(map(functools.partial(apply_exact, symbol), *operands))

    return nearest(cost.fold(on_leaf, on_operation)[0])
