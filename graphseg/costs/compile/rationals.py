"""Many exact values at once, as arrays of Python integers. They skip a `Fraction`'s reductions."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.numerics.rounding import PRECISION, Exact
from graphseg.costs.operators import apply_exact

# Values with up to this many denominators are added exactly. Thousands of them would be slow, so
# with more, each value is rounded down to so many bits of the largest.
MAX_UNLIKE_DENOMINATORS = 24
ROUNDED_SUM_BITS = 256
# Denominators grow with each operation. From this size on, values are reduced one at a time.
MAX_UNREDUCED_BITS = 2000


class Rationals(NamedTuple):
    """Numerators, `top`, over `bottom`: positive denominators, or one that they share."""

    top: Array
    bottom: Any
    is_undefined: Mask

    @classmethod
    def of(cls, values: Sequence[Exact]) -> "Rationals":
        """Gather fractions, and +inf for what is undefined."""
        pairs = [x.as_integer_ratio() if isinstance(x, Fraction) else (0, 1) for x in values]
        top, bottom = np.array(pairs, object).T
        return cls(top, bottom, np.array([not isinstance(x, Fraction) for x in values]))

    @classmethod
    def from_digits(cls, digits: Floats) -> "Rationals":
        """Add up each column of what `GraphAtom.tally` gives."""
        is_undefined = np.isinf(digits[0])
        finite = np.where(is_undefined, 0, digits)
        if len(digits) == 1 and abs(finite).max() < 2**PRECISION and not (finite % 1).any():
            return cls(finite[0].astype(np.int64).astype(object), 1, is_undefined)
        # Write each float as an integer times a power of two, and bring all to the lowest power.
        fractions, exponents = np.frexp(finite)
        integers = np.ldexp(fractions, PRECISION).astype(np.int64).astype(object)
        powers = exponents - PRECISION
        lowest = min(int(powers.min()), 0)
        top = (integers << (powers - lowest).astype(object)).sum(axis=0)
        return cls(top, 1 << -lowest, is_undefined)

    @classmethod
    def of_sum(
        cls, total: Sum, of_atom: Callable[[AtomSide], "Rationals"], count: int
    ) -> "Rationals":
        """Return the values of a sum on some sets, given each atom's."""
        tops = np.full(count, total.constant.numerator, object)
        result = cls(tops, total.constant.denominator, np.zeros(count, bool))
        for side, factor in total.terms.items():
            result = cls.apply("+", result, of_atom(side).times(factor))
        return result

    def times(self, factor: Fraction) -> "Rationals":
        """Multiply by a number."""
        top = self.top if factor.numerator == 1 else self.top * factor.numerator
        return Rationals(top, self.bottom * factor.denominator, self.is_undefined)

    @staticmethod
    def apply(symbol: str, *operands: "Rationals") -> "Rationals":
        """Apply an operator. All but the commonest go one value at a time."""
        a, b = operands[0], operands[-1]
        if symbol in ("+", "-", "*", "/") and _is_short(a) and _is_short(b):
            return _arithmetic(symbol, a, b)
        if symbol in ("minimum", "maximum"):
            return _extreme(symbol, a, b)
        if symbol == "where":
            return a._replace(is_undefined=a.is_undefined | b.is_undefined | (b.top < 0))
        rows = list(zip(*(operand.tolist() for operand in operands), strict=True))
        results = {row: apply_exact(symbol, *row) for row in set(rows)}
        return Rationals.of([results[row] for row in rows])

    def tolist(self) -> list[Exact]:
        """Return fractions, and +inf for what is undefined."""
        bottoms = np.broadcast_to(_denominators(self), self.top.shape)
        rows = zip(self.top, bottoms, self.is_undefined.tolist(), strict=True)
        return [math.inf if undefined else Fraction(top, bottom) for top, bottom, undefined in rows]

    def max(self) -> Exact:
        """Return the greatest value, which is undefined if any is."""
        return max(self.tolist())

    def sum(self) -> Exact:
        """Add all values."""
        if self.is_undefined.any():
            return math.inf
        if isinstance(self.bottom, int):
            return Fraction(self.top.sum(), self.bottom)
        distinct = set(self.bottom)
        if len(distinct) <= MAX_UNLIKE_DENOMINATORS:
            sums = (Fraction(self.top[self.bottom == bottom].sum(), bottom) for bottom in distinct)
            return sum(sums, Fraction())

        pairs = zip(self.top, self.bottom, strict=True)
        exponents = (top.bit_length() - bottom.bit_length() for top, bottom in pairs if top)
        shift = max(ROUNDED_SUM_BITS - max(exponents, default=0), 0)
        return Fraction(((self.top << shift) // self.bottom).sum(), 1 << shift)


def _denominators(values: Rationals) -> Array:
    """Return `bottom` as an array, so that NumPy does not take a shared one for an int64."""
    return np.array(values.bottom, object)


def _is_short(values: Rationals) -> bool:
    """Tell whether denominators may go on growing. The first stands for all."""
    first: int = _denominators(values).flat[0]
    return first.bit_length() < MAX_UNREDUCED_BITS


def _arithmetic(symbol: str, a: Rationals, b: Rationals) -> Rationals:
    is_undefined = a.is_undefined | b.is_undefined
    if symbol == "*":
        return Rationals(a.top * b.top, a.bottom * b.bottom, is_undefined)
    if symbol == "/":
        is_positive = b.top > 0
        divisor = np.where(is_positive, b.top, 1)
        if (divisor == divisor[0]).all():  # then a shared denominator stays shared
            divisor = divisor[0]
        return Rationals(a.top * b.bottom, a.bottom * divisor, is_undefined | ~is_positive)
    added = b.top if symbol == "+" else -b.top
    return Rationals(a.top * b.bottom + added * a.bottom, a.bottom * b.bottom, is_undefined)


def _extreme(symbol: str, a: Rationals, b: Rationals) -> Rationals:
    a_is_lesser = a.top * b.bottom <= b.top * a.bottom
    if symbol == "minimum":  # which is defined if either operand is
        takes_a = (a_is_lesser | b.is_undefined) & ~a.is_undefined
        is_undefined = a.is_undefined & b.is_undefined
    else:
        takes_a = ~a_is_lesser
        is_undefined = a.is_undefined | b.is_undefined
    top = np.where(takes_a, a.top, b.top)
    bottom = np.where(takes_a, _denominators(a), _denominators(b))
    return Rationals(top, bottom, is_undefined)
