"""Split a cost into A(m)·Y + B(m), where m is one mass and the linear part Y is a `Sum`.

The range of m is divided into cells, and A and B are enclosed in an interval on each. The split is
built from the leaves of the formula up. A leaf that depends on m alone is a B, and any other a Y:

    f(B, B')                 is a B, for any operator f
    (A·Y + B) · B'           = (A·B')·Y + B·B',  and likewise for a quotient
    (A·Y + B) ± B'           = A·Y + (B ± B')
    (Y + B) ± (Y' + B')      = (Y ± Y') + (B ± B')
    (A·Y + B) + (A'·Y + B')  = (A + A')·Y + (B + B')

Any other step leaves the cost with no such form.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from graphseg.costs.compile.linear import CUT
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import Interval, enclose
from graphseg.costs.numerics.summation import exact_sum
from graphseg.costs.operators import apply_interval
from graphseg.solve.core.problem import Problem

_ZERO = enclose(Fraction())
_ONE = enclose(Fraction(1))


class Affine(NamedTuple):
    """factor·linear + rest, which is A·Y + B. B is +inf on a cell where no set has a cost."""

    rest: Interval
    linear: Sum | None = None
    factor: Interval | None = None  # None is exactly 1, which needs no rounding
    number: Fraction | None = None  # the exact value, if this is a constant of the formula

    @property
    def enclosed_factor(self) -> Interval:
        """A, as an interval even if it is exactly 1."""
        return _ONE if self.factor is None else self.factor


def split_off_linear_part(problem: Problem, column: int, cells: Interval) -> Affine | None:
    """Split the cost on each cell of the mass in this column, if it has the form."""
    terms = problem.linear
    outside = apply_interval("-", enclose(exact_sum(terms.masses[column])), cells)
    outside = outside._replace(maybe_undefined=np.False_)
    # The ranges of the cuts, of the masses inside and of those outside. Only these two are read.
    ranges: Any = [{}, {column: cells}, {column: outside}]

    def is_of_the_mass(leaf: Any) -> bool:
        if leaf not in terms.combinations:
            return False
        multiples = terms.combinations[leaf].multiples
        return all(each.kind != CUT and each.column == column for each in multiples)

    def split_leaf(leaf: Sum) -> Affine:
        if not leaf.terms:
            return Affine(enclose(leaf.constant), number=leaf.constant)
        if is_of_the_mass(leaf):
            return Affine(terms.enclose(leaf, ranges))
        return Affine(_ZERO, linear=leaf)

    whole: Affine | None = problem.canonical.objective.fold(split_leaf, _apply)
    if whole is None:
        return None
    # A constraint on this mass alone rules out the cells on which it fails.
    rest = whole.rest
    for slack in problem.canonical.slacks:
        if all(is_of_the_mass(leaf) for leaf in slack.leaves()):
            rest = apply_interval("where", rest, terms.enclose(slack, ranges))
    return Affine(rest, whole.linear, whole.factor)


def _apply(symbol: str, *given: Affine | None) -> Affine | None:
    """Return the split of an operator's result, from those of its one or two operands."""
    operands = [each for each in given if each is not None]
    if len(operands) < len(given):
        return None
    if symbol == "*" and operands[-1].linear is not None:
        operands.reverse()
    left, right = operands[0], operands[-1]
    rest = apply_interval(symbol, *(each.rest for each in operands))

    if left.linear is None and right.linear is None:
        return Affine(rest)
    if symbol in ("*", "/") and right.linear is None:
        return _scaled(symbol, left, right, rest)
    if symbol == "+":
        return _added(left, right, rest)
    if symbol == "-":
        negated = None if right.linear is None else right.linear.times(-1)
        return _added(left, right._replace(linear=negated), rest)
    return None


def _scaled(symbol: str, left: Affine, right: Affine, rest: Interval) -> Affine:
    """Multiply or divide a linear part. A positive constant goes into Y, where it stays exact."""
    assert left.linear is not None
    if left.factor is None and right.number is not None and right.number > 0:
        number = right.number if symbol == "*" else 1 / right.number
        return Affine(rest, left.linear.times(number))
    return Affine(rest, left.linear, apply_interval(symbol, left.enclosed_factor, right.rest))


def _added(left: Affine, right: Affine, rest: Interval) -> Affine | None:
    """Add two linear parts, which must have no factors or else be the same sum."""
    if right.linear is None:
        return left._replace(rest=rest)
    if left.linear is None:
        return right._replace(rest=rest)
    if left.factor is None and right.factor is None:
        return Affine(rest, left.linear.plus(right.linear))
    if left.linear == right.linear:
        factor = apply_interval("+", left.enclosed_factor, right.enclosed_factor)
        return Affine(rest, left.linear, factor)
    return None
