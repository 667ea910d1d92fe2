"""The table of operators. Values, bounds, linear rows, printing and the search all read it.

Whatever is undefined is +inf, and so is every result with an undefined operand, except a minimum.
"""

import decimal
import enum
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from graphseg.costs.numerics.rounding import Exact, Interval, outward

# How a result moves as an operand rises. Along a chain of operators these multiply.
RISES = 1
NEITHER = 0
FALLS = -1

# Irrational results are kept to 80 digits. So are fractions that pass either limit below.
DECIMALS = decimal.Context(prec=80, Emax=20_000, Emin=-20_000)
DECIMALS.traps[decimal.Underflow] = True
MAX_DENOMINATOR_BITS = 8192
MAX_EXACT_EXPONENT = 64


class Precedence(enum.IntEnum):
    """How tightly a printed expression binds."""

    CONSTRAINT = 0
    SUM = 1
    PRODUCT = 2
    PREFIX = 3  # of ~, and of a negative number
    POWER = 4
    CALL = 5  # and of a name


class Domain(NamedTuple):
    """The operand that must not be negative, and whether it may be zero."""

    operand: int
    has_zero: bool

    def holds(self, value: Any) -> Any:
        """Tell whether the operand may have this value."""
        return value >= 0 if self.has_zero else value > 0


class Tangents(NamedTuple):
    """What gives an operator f its linear rows, such as secants and McCormick's inequalities.

    Over a box, f(a, b) - α·a - β·b lies between its least and its greatest value, whatever the
    slopes α and β. Each of the two is a linear row.

    Attributes
    ----------
    gradient
        The slopes at a point.
    critical_points
        Given α and the box, the points besides its corners at which that function may be extreme.
        Those outside the box do no harm.
    """

    gradient: Callable[[Any, Any], tuple[Any, Any]]
    critical_points: Callable[[Any, Interval, Interval], list[tuple[Any, Any]]]


class Operator(NamedTuple):
    """An operator on a and b. One with a single operand is given it twice.

    Attributes
    ----------
    value
        On floats and arrays within the domain. Numba compiles it too.
    interval
        The least and the greatest value over two intervals within the domain, before rounding.
    monotonicity
        Whether it rises or falls with each operand, over two intervals.
    exact
        On fractions, if `value` will not do.
    precedence
        How tightly it binds. Unless it is a call, it is printed between its operands.
    is_strict
        Whether it is undefined as soon as one operand is.
    tangents
        Its linear rows. A sum needs none, and a quotient has those of the product that undoes it.
    """

    value: Callable[[Any, Any], Any]
    interval: Callable[[Interval, Interval], tuple[Any, Any]]
    monotonicity: Callable[[Interval, Interval], tuple[int, int]]
    domain: Domain | None = None
    exact: Callable[[Fraction, Fraction], Fraction] | None = None
    precedence: Precedence = Precedence.CALL
    is_strict: bool = True
    tangents: Tangents | None = None


def _product(a: Interval, b: Interval) -> tuple[Any, Any]:
    # A corner of 0·inf is NaN. The other corners already hold its limits.
    p, q, r, s = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return np.fmin(np.fmin(p, q), np.fmin(r, s)), np.fmax(np.fmax(p, q), np.fmax(r, s))


def _quotient(a: Interval, b: Interval) -> tuple[Any, Any]:
    return a.low / np.where(a.low < 0, b.low, b.high), a.high / np.where(a.high > 0, b.low, b.high)


def _magnitude(a: Interval, _: Interval) -> tuple[Any, Any]:
    return np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high)


def _power(a: Interval, p: Interval) -> tuple[Any, Any]:
    low, high = (a.low, a.high) if p.low % 2 else _magnitude(a, a)
    return low**p.low, high**p.low


def _xlogx(a: Any, _: Any) -> Any:
    return a * np.log(a + (a == 0))  # with no branch, so that it serves numbers and arrays


def _xlogx_range(a: Interval, _: Interval) -> tuple[Any, Any]:
    # It is convex, and least at 1/e.
    lowest = np.clip(1 / math.e, a.low, a.high)
    return _xlogx(lowest, 0), np.maximum(_xlogx(a.low, 0), _xlogx(a.high, 0))


def _xlogx_monotonicity(a: Interval, _: Interval) -> tuple[int, int]:
    # It turns at 1/e, which lies between these two numbers.
    direction = RISES if a.low > 0.368 else FALLS if a.high < 0.367 else NEITHER
    return direction, direction


def _minimum(a: Interval, b: Interval) -> tuple[Any, Any]:
    # Where one operand is undefined, the result is the other.
    sure = np.minimum(
        np.where(a.maybe_undefined, np.inf, a.high), np.where(b.maybe_undefined, np.inf, b.high)
    )
    return np.minimum(a.low, b.low), np.minimum(sure, np.maximum(a.high, b.high))


def _sign(a: Interval) -> int:
    return RISES if a.low >= 0 else FALLS if a.high <= 0 else NEITHER


def _in_decimals(function: Callable[..., decimal.Decimal], *operands: Fraction) -> Fraction:
    try:
        return Fraction(function(*(DECIMALS.divide(x.numerator, x.denominator) for x in operands)))
    except (decimal.Overflow, decimal.Underflow):
        raise ValueError("the cost overflows or underflows, far beyond any float") from None


def _exact_power(a: Fraction, p: Fraction) -> Fraction:
    if p.denominator == 1 and p <= MAX_EXACT_EXPONENT:
        return a ** int(p)
    return _in_decimals(DECIMALS.power, a, p)


def _where_a_power_has(slope: Any, _: Interval, p: Interval) -> list[tuple[Any, Any]]:
    a = abs(slope / p.low) ** (1 / (p.low - 1))
    return [(a, p.low), (-a, p.low)]


def _ends_of_the_diagonal(_: Any, a: Interval, b: Interval) -> list[tuple[Any, Any]]:
    return [(end, end) for end in (max(a.low, b.low), min(a.high, b.high))]


def _of_one_operand(derivative: Callable[[Any], Any], inverse: Callable[[Any], Any]) -> Tangents:
    """Return the tangents of a function, given also where it has any one slope."""
    return Tangents(
        lambda a, _: (derivative(a), 0.0), lambda slope, _, b: [(inverse(slope), b.low)]
    )


_POWER_TANGENTS = Tangents(lambda a, p: (p * a ** (p - 1), 0.0), _where_a_power_has)

OPERATORS = {
    "+": Operator(
        lambda a, b: a + b,
        lambda a, b: (a.low + b.low, a.high + b.high),
        lambda a, b: (RISES, RISES),
        precedence=Precedence.SUM,
    ),
    "-": Operator(
        lambda a, b: a - b,
        lambda a, b: (a.low - b.high, a.high - b.low),
        lambda a, b: (RISES, FALLS),
        precedence=Precedence.SUM,
    ),
    "*": Operator(
        lambda a, b: a * b,
        _product,
        lambda a, b: (_sign(b), _sign(a)),
        precedence=Precedence.PRODUCT,
        tangents=Tangents(lambda a, b: (b, a), lambda slope, a, b: []),
    ),
    "/": Operator(
        lambda a, b: a / b,
        _quotient,
        lambda a, b: (RISES, -_sign(a)),
        Domain(1, has_zero=False),
        precedence=Precedence.PRODUCT,
    ),
    # The exponent of both powers is a positive constant: whole here, and fractional below.
    "**": Operator(
        lambda a, p: a**p,
        _power,
        lambda a, p: (RISES if p.low % 2 else _sign(a), NEITHER),
        exact=_exact_power,
        precedence=Precedence.POWER,
        tangents=_POWER_TANGENTS,
    ),
    "power": Operator(
        lambda a, p: a**p,
        _power,
        lambda a, p: (RISES, NEITHER),
        Domain(0, has_zero=True),
        _exact_power,
        tangents=_POWER_TANGENTS,
    ),
    "sqrt": Operator(
        lambda a, _: np.sqrt(a),
        lambda a, _: (np.sqrt(a.low), np.sqrt(a.high)),
        lambda a, _: (RISES, RISES),
        Domain(0, has_zero=True),
        lambda a, _: _in_decimals(DECIMALS.sqrt, a),
        tangents=_of_one_operand(lambda a: 0.5 / np.sqrt(a), lambda slope: 0.25 / slope**2),
    ),
    "log": Operator(
        lambda a, _: np.log(a),
        lambda a, _: (np.log(a.low), np.log(a.high)),
        lambda a, _: (RISES, RISES),
        Domain(0, has_zero=False),
        lambda a, _: _in_decimals(DECIMALS.ln, a),
        tangents=_of_one_operand(lambda a: 1 / a, lambda slope: 1 / slope),
    ),
    "xlogx": Operator(
        _xlogx,
        _xlogx_range,
        _xlogx_monotonicity,
        Domain(0, has_zero=True),
        lambda a, _: a and a * _in_decimals(DECIMALS.ln, a),
        tangents=_of_one_operand(lambda a: np.log(a) + 1, lambda slope: np.exp(slope - 1)),
    ),
    "abs": Operator(
        lambda a, _: abs(a),
        _magnitude,
        lambda a, _: (_sign(a), _sign(a)),
        tangents=_of_one_operand(np.sign, lambda slope: 0.0),
    ),
    "minimum": Operator(
        lambda a, b: np.minimum(a, b),
        _minimum,
        lambda a, b: (RISES, RISES),
        is_strict=False,
        tangents=Tangents(lambda a, b: (a <= b, a > b), _ends_of_the_diagonal),
    ),
    "maximum": Operator(
        lambda a, b: np.maximum(a, b),
        lambda a, b: (np.maximum(a.low, b.low), np.maximum(a.high, b.high)),
        lambda a, b: (RISES, RISES),
        tangents=Tangents(lambda a, b: (a >= b, a < b), _ends_of_the_diagonal),
    ),
    # a where b ≥ 0: a constraint inside a minimum, which bars no set from the whole cost.
    "where": Operator(
        lambda a, b: a,
        lambda a, b: (a.low, a.high),
        lambda a, b: (RISES, NEITHER),
        Domain(1, has_zero=True),
    ),
}
# On a set, its operands are a cost and that cost's complement.
SUM_OVER_PARTS = "sum_over_parts"
OPERATORS[SUM_OVER_PARTS] = OPERATORS["+"]._replace(precedence=Precedence.CALL)
MAX_OVER_PARTS = "max_over_parts"
OPERATORS[MAX_OVER_PARTS] = OPERATORS["maximum"]
# The operator by which each of those two joins the values of the parts.
OVER_PARTS = {SUM_OVER_PARTS: "+", MAX_OVER_PARTS: "maximum"}


def look_up(name: str) -> Operator:
    """Return a row of the table."""
    if name not in OPERATORS:
        raise ValueError(f"unknown operator {name!r}; the known ones are {list(OPERATORS)}")
    return OPERATORS[name]


def apply_exact(name: str, *operands: Exact) -> Exact:
    """Apply an operator to fractions."""
    row = look_up(name)
    defined = [operand for operand in operands if isinstance(operand, Fraction)]
    if len(defined) < len(operands):
        return defined[0] if defined and not row.is_strict else math.inf
    if row.domain and not row.domain.holds(defined[row.domain.operand]):
        return math.inf
    result = (row.exact or row.value)(defined[0], defined[-1])
    if result.denominator.bit_length() > MAX_DENOMINATOR_BITS:
        return _in_decimals(DECIMALS.plus, result)
    return result


def apply_interval(name: str, *operands: Interval) -> Interval:
    """Enclose the results of an operator on everything that its operands enclose."""
    row = look_up(name)
    pair = [operands[0], operands[-1]]
    either = np.logical_or if row.is_strict else np.logical_and
    nowhere = either(pair[0].low == np.inf, pair[1].low == np.inf)
    maybe_undefined = either(pair[0].maybe_undefined, pair[1].maybe_undefined)
    if row.domain:
        low, high, _ = pair[row.domain.operand]
        nowhere = nowhere | ~row.domain.holds(high)
        maybe_undefined = maybe_undefined | ~row.domain.holds(low)
        pair[row.domain.operand] = Interval(np.where(low > 0, low, 0.0), high)
    low, high = outward(lambda: row.interval(*pair))
    return Interval(np.where(nowhere, np.inf, low), high, maybe_undefined)
