"""The terms of one cut or mass, and what rounding can do to their sums.

A sum of n floats, in any order, is off by less than n·ε times the sum of their sizes (Higham,
Accuracy and Stability of Numerical Algorithms, chapter 4). It is exact if the terms lie on a grid
on which their total still fits in a significand, as integers of a modest size do.
"""

import functools
import math
from collections.abc import Iterable
from fractions import Fraction

import attrs
import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.numerics.rounding import EPSILON, PRECISION, Interval

# The grid leaves room for this multiple of the total, so that sums of a few sums are exact too.
GRID_HEADROOM = 4
# Besides the additions, `error` covers so many further operations on a sum.
SPARE_OPERATIONS = 4


@attrs.frozen(eq=False, slots=False)
class Summands:
    """The terms of one cut or mass, and what rounding can do to a sum of some of them."""

    terms: Floats

    @functools.cached_property
    def finite(self) -> Floats:
        """The terms, with 0 for an infinite one."""
        return np.where(np.isinf(self.terms), 0.0, self.terms)

    @functools.cached_property
    def is_signed(self) -> bool:
        """Whether any term is negative."""
        return bool(self.terms.min(initial=0) < 0)

    @functools.cached_property
    def has_infinity(self) -> bool:
        """Whether any term is infinite."""
        return bool(np.isinf(self.terms).any())

    @functools.cached_property
    def step(self) -> float:
        """The terms' greatest common divisor, and so that of their sums; 0 if sums are rounded."""
        largest_sum = GRID_HEADROOM * abs(self.finite).sum()
        unit = np.spacing(largest_sum or 1.0)
        in_units = self.finite / unit
        if (np.rint(in_units) * unit != self.finite).any():
            return 0.0
        # The smallest term often divides the others, which is quicker to test than Euclid's way.
        smallest = abs(in_units).min(initial=2.0 ** (PRECISION - 1), where=in_units != 0)
        if in_units.any() and (np.rint(in_units / smallest) * smallest == in_units).all():
            return float(unit * smallest)
        return float(unit * np.gcd.reduce(in_units.astype(int), initial=0))

    @functools.cached_property
    def error(self) -> float:
        """The most by which a sum is off, relative to the sum of its terms' sizes."""
        return 0.0 if self.step else (len(self.terms) + SPARE_OPERATIONS) * EPSILON

    @property
    def span(self) -> Interval:
        """The range of all sums of the finite terms, with room for rounding."""
        return self.widened(self.finite.clip(max=0).sum(), self.finite.clip(min=0).sum())

    def widened(self, low: Floats | float, high: Floats | float) -> Interval:
        """Return an interval between two sums that allows for their rounding."""
        if self.is_signed:
            absolute_error = self.error * abs(self.finite).sum()
            return Interval(low - absolute_error, high + absolute_error)
        return Interval(low * (1 - self.error), high * (1 + self.error))


def common_divisor(numbers: Iterable[Fraction]) -> Fraction:
    """Return the greatest number of which some fractions are all multiples.

    Examples
    --------
    >>> common_divisor([Fraction(3, 2), Fraction(-9, 4)])
    Fraction(3, 4)
    """
    listed = list(numbers)
    numerator = math.gcd(*(number.numerator for number in listed))
    return Fraction(numerator, math.lcm(*(number.denominator for number in listed)))
