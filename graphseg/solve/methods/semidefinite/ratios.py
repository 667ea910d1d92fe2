"""A cost that is a ratio of two quadratic forms. It is below U only if top - U·bottom < 0.

The bottom is positive wherever the cost is defined, since a divisor must be. If it is 1 and the top
takes only whole steps, then "below U" means "at most the last step below U", which is stronger.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import attrs

from graphseg.costs.compile.linear import CUT, OUTSIDE
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.methods.semidefinite.polynomials import QUADRATIC, Polynomial, Variable, degree
from graphseg.solve.methods.semidefinite.signs import NEGLIGIBLE, Case, Signs

ONE = Polynomial(1)
# Terms of a higher degree may cancel, as those of cut/volume + cut/~volume do, but not beyond this.
MAX_DEGREE = 4


class _Quotient(NamedTuple):
    top: Polynomial
    bottom: Polynomial = ONE


@attrs.frozen(eq=False)
class Ratio:
    """A cost as top / bottom, with its cuts. The top's terms add up to a multiple of `step`."""

    signs: Signs
    top: Polynomial
    bottom: Polynomial
    cuts: list[Variable]
    step: Fraction

    @property
    def is_a_polynomial(self) -> bool:
        """Whether the bottom is 1, so that a target changes only the constant of a form."""
        return self.bottom == ONE

    def case(self, target: float) -> Case:
        """Return a case that holds every set that costs less than a target."""
        if target == math.inf:
            excess = Polynomial()
        elif self.is_a_polynomial:
            excess = Polynomial(-self.ceiling(target), self.top.terms)
        else:
            excess = self.top - self.bottom.times(target)
        return self.signs.case([excess, *self.signs.limits()], self.cuts)

    def ceiling(self, target: float) -> Fraction:
        """Return the most that a polynomial's terms add up to, on a set below a target."""
        room = Fraction(target) - self.top.constant + self.top.radius
        return (math.ceil(room / self.step) - 1) * self.step if self.step else room

    def bound_above(self, ceiling: Fraction) -> float:
        """Return the least that a polynomial costs, if its terms add up to more than a ceiling."""
        least = (ceiling // self.step + 1) * self.step if self.step else ceiling
        return round_down(least + self.top.constant - self.top.radius)


def as_ratio(signs: Signs, variables: list[Variable]) -> Ratio | None:
    """Multiply out the objective, which has these variables. Return None unless it is quadratic."""
    objective = signs.problem.canonical.objective
    quotient = objective.fold(lambda leaf: _of_sum(signs, leaf), _of_operation)
    if quotient is None:
        return None
    top, bottom = (polynomial.truncated() for polynomial in quotient)
    for whole, kept in zip(quotient, (top, bottom), strict=True):
        if whole.amplitude - kept.amplitude > Fraction(NEGLIGIBLE) * whole.amplitude:
            return None

    steps = {each: Fraction(signs.step(each)) / Fraction(signs.scale(each)) for each in variables}
    cuts = [variable for variable in variables if variable.is_cut]
    return Ratio(signs, top, bottom, cuts, top.step(steps))


def _of_sum(signs: Signs, total: Sum) -> _Quotient | None:
    if not total.terms:
        return _Quotient(Polynomial(total.constant))
    (low, high, _), multiples, _ = signs.problem.linear.combinations[total]
    if not math.isfinite(high - low):
        return None
    polynomial = Polynomial(low + 0.0, radius=Fraction(high) - Fraction(low))
    for kind, column, factor, error in multiples:
        variable = Variable(kind == CUT, column)
        value = signs.polynomial(variable)
        if kind == OUTSIDE:
            value = Polynomial(signs.total(variable)) - value
        polynomial += value * Polynomial(factor, radius=abs(Fraction(factor)) * Fraction(error))
    return _Quotient(polynomial)


def _of_operation(symbol: str, *operands: _Quotient | None) -> _Quotient | None:
    a, b = operands[0], operands[-1]
    if a is None or b is None:
        return None
    match symbol:
        case "+":
            result = _Quotient(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)
        case "-":
            result = _Quotient(a.top * b.bottom - b.top * a.bottom, a.bottom * b.bottom)
        case "*":
            result = _Quotient(a.top * b.top, a.bottom * b.bottom)
        case "/" if b.top.is_a_number and b.top.constant > 0:
            result = _Quotient(a.top * b.bottom.times(1 / b.top.constant), a.bottom)
        case "/":
            result = _Quotient(a.top * b.bottom, a.bottom * b.top)
        case "**" if b.top.constant == QUADRATIC:
            result = _Quotient(a.top * a.top, a.bottom * a.bottom)
        case _:
            return None
    monomials = [*result.top.terms, *result.bottom.terms]
    return result if max(map(degree, monomials), default=0) <= MAX_DEGREE else None
