"""Sums of floats with no rounding, in two ways.

`exact_sum` makes one sum, in Kulisch's long accumulator: a fixed-point number that is wide enough
for every float.

`split_digits` prepares for many sums. It writes an array as a few arrays, its *digits*, each of
which holds small multiples of one power of two. Ordinary floating-point sums within a digit are
exact, so NumPy and the kernels can add each digit up in any order.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from graphseg._arrays import Array, Floats, Mask, read_only, sealed
from graphseg._jit import kernel
from graphseg.costs.numerics.rounding import Exact, flat_floats, round_down
from graphseg.graph.weights import are_multiples

# The fields of an IEEE 754 double.
SIGN_BIT = 63
FRACTION_BITS = 52
FRACTION_MASK = 2**FRACTION_BITS - 1
EXPONENT_MASK = 2**11 - 1  # as an exponent, it marks an infinity or a NaN

# The accumulator counts in units of the least positive float, 2**-1074.
UNITS_IN_ONE = 2**1074
# A limb is an int64 that is given 32 bits at a time, so no carry is needed before the end.
LOG_LIMB_BITS = 5
LIMB_BITS = 2**LOG_LIMB_BITS
LIMB_MASK = 2**LIMB_BITS - 1
# A significand begins in any of 64 limbs, and may reach into the next two.
N_LIMBS = 66


def exact_sum(terms: Floats, where: Mask | None = None) -> Fraction:
    """Add floats, or those that a mask picks, with no rounding. An infinite one overflows."""
    bits = flat_floats(terms).view(np.int64)
    if where is None:
        where = np.ones(len(bits), bool)
    limbs = np.zeros(N_LIMBS, np.int64)
    are_finite = _accumulate(bits, read_only(where), limbs)
    if not are_finite:
        raise OverflowError("only finite terms have an exact sum")
    units = sum(limb << (LIMB_BITS * place) for place, limb in enumerate(limbs.tolist()) if limb)
    return Fraction(units, UNITS_IN_ONE)


@kernel
def _accumulate(bits: Array, where: Mask, limbs: Array) -> bool:
    """Add floats, given by their bits, into the accumulator. Tell whether all were finite."""
    are_finite = True
    for i in range(len(bits)):
        if where[i]:
            # The fields are decoded with no branch, since signs and zeros are unpredictable.
            exponent = (bits[i] >> FRACTION_BITS) & EXPONENT_MASK
            leading_bit = (exponent > 0) << FRACTION_BITS  # which a subnormal number lacks
            sign = (bits[i] >> SIGN_BIT) | 1
            significand = ((bits[i] & FRACTION_MASK) | leading_bit) * sign

            position = max(exponent - 1, 0)
            place = np.uint32(position >> LOG_LIMB_BITS)
            shift = position & (LIMB_BITS - 1)
            upper = significand >> (LIMB_BITS - shift)
            limbs[place] += (significand << shift) & LIMB_MASK
            limbs[place + 1] += upper & LIMB_MASK
            limbs[place + 2] += upper >> LIMB_BITS
            are_finite &= exponent < EXPONENT_MASK
    return are_finite


def split_digits(arrays: list[Any], count: int) -> Iterator[list[Any]]:
    """Write finite arrays, or numbers, as sums of digits, the most significant first.

    Any `count` entries of one digit add up with no rounding, in any order and with any signs.
    """
    shapes = [np.shape(array) for array in arrays]

    def shaped(digit: Sequence[Floats]) -> list[Any]:
        # Indexing by () turns an array of no dimensions into a number.
        return [array.reshape(shape)[()] for array, shape in zip(digit, shapes, strict=True)]

    rest: Sequence[Floats] = [flat_floats(array) for array in arrays]
    while True:
        unit = _digit_unit(rest, count)
        if all(are_multiples(array, unit) for array in rest):
            yield shaped(rest)
            return
        digit, rest = zip(*(_split(array, unit) for array in rest), strict=True)
        yield shaped(digit)


def from_digits(sums: Iterable[float]) -> Exact:
    """Add up the sums of some digits. A first one of +inf stands for an undefined value."""
    first, *rest = sums
    return math.inf if first == math.inf else sum(map(Fraction, rest), Fraction(first))


def sums_by_key(keys: Array, terms: Floats) -> Floats:
    """Add up the terms that have each key, which may be +inf. Each column adds up to one sum.

    The first row has the sums rounded towards zero, and each next one the same of what is left.

    Examples
    --------
    >>> sums_by_key(np.array([0, 0, 1]), np.array([2.0**60, 1, 5])).tolist()
    [[1.152921504606847e+18, 5.0], [1.0, 0.0]]
    """
    is_infinite = np.isinf(terms)
    split = split_digits([np.where(is_infinite, 0.0, terms)], len(terms))
    digits = np.array([np.bincount(keys, digit) for (digit,) in split], float)
    digits[:, keys[is_infinite]] = 0
    digits[0, keys[is_infinite]] = np.inf
    # The digits of a single term add up to it with no rounding.
    rows = [digits.sum(axis=0)]
    may_be_rounded = (np.bincount(keys) > 1) & (np.count_nonzero(digits, axis=0) > 1)
    for key in np.flatnonzero(may_be_rounded).tolist():
        rest = Fraction(from_digits(digits[:, key].tolist()))
        rows[0][key] = place = 0
        while rest:
            if place == len(rows):
                rows.append(np.zeros_like(rows[0]))
            rows[place][key] = leading = round_down(rest) if rest > 0 else -round_down(-rest)
            rest -= Fraction(leading)
            place += 1
    return np.array(rows)


def _digit_unit(arrays: Sequence[Floats], count: int) -> float:
    """Return a power of two, of which any `count` entries add up to fewer than 2**52."""
    largest = max(float(max(array.max(initial=0), -array.min(initial=0))) for array in arrays)
    sum_exponent = math.frexp(largest)[1] + count.bit_length()
    return max(math.ldexp(1, sum_exponent - FRACTION_BITS), math.ulp(0))


def _split(terms: Floats, unit: float) -> tuple[Floats, Floats]:
    """Return the multiples of a unit that are next towards zero, and what is left."""
    with np.errstate(all="ignore"):
        digit = terms / unit
    np.trunc(digit, out=digit)
    digit *= unit
    return digit, sealed(terms - digit)
