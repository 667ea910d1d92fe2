"""What a formula is made of: a ratio, a function of one ratio, or a sum of terms.

A ratio of two sums is a fractional program, which Dinkelbach's method (1967) solves by minimum
cuts. A monotone function of one has the same minimisers. Every test here reads the shape of the
formula alone, so it may miss a property, but never claims one falsely.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from graphseg.costs.algebra import Cost, Operation, symbols_of
from graphseg.costs.compile.formulas import Argument, Opaque, complement, join
from graphseg.costs.compile.sums import ONE, AtomSide, Sum
from graphseg.costs.form import pays_inside
from graphseg.costs.numerics.rounding import Exact, Interval, enclose
from graphseg.costs.operators import FALLS, NEITHER, RISES, apply_exact, apply_interval, look_up
from graphseg.costs.straight_line import Instruction

# A product of sums is multiplied out only up to this many terms.
MAX_TERMS = 64
# A fraction with a smaller denominator is multiplied up to whole coefficients.
SMALL_DENOMINATOR = 2**32


class Ratio(NamedTuple):
    """A numerator, `top`, over a denominator, `bottom`. A plain sum stands over `ONE`."""

    top: Sum
    bottom: Sum

    @property
    def formula(self) -> Cost:
        """The ratio as a formula."""
        return join("/", self.top, self.bottom)

    def negated(self) -> "Ratio":
        """Return the ratio with the other sign."""
        return Ratio(self.top.times(-1), self.bottom)

    def excess_over(self, ratio: Exact) -> Sum:
        """Return a sum that is negative on just those sets, of all that have a ratio, below this.

        It is top - ratio·bottom, scaled to whole coefficients if they are small.
        """
        if not isinstance(ratio, Fraction):
            return self.top.times(0).plus(self.bottom.times(-1))  # 0·top keeps its infinite edges
        scale = ratio.denominator if ratio.denominator < SMALL_DENOMINATOR else 1
        return self.top.times(scale).plus(self.bottom.times(-ratio * scale))


# The leaf that stands for the ratio of a `FractionalForm`.
ARGUMENT = Argument()
MINUS_ONE = ONE.times(-1)


class FractionalForm(NamedTuple):
    """A formula as ``outer(ratio)``. `outer` has constant leaves, and `ARGUMENT` for the ratio."""

    ratio: Ratio
    outer: Cost
    rises: bool

    def min_value(self, ratio: Exact) -> Exact:
        """Return the exact value at a least ratio, if monotonicity makes that a bound, or -inf."""
        value: Exact = self.outer.fold(
            lambda leaf: ratio if leaf == ARGUMENT else leaf.constant, apply_exact
        )
        return value if self.rises and value < math.inf else -math.inf

    def enclose(self, span: Interval) -> Interval:
        """Enclose the formula, given the range of the ratio."""
        return enclose_outer(self.outer, span)


def enclose_outer(outer: Cost, span: Interval) -> Interval:
    """Enclose a formula in constants and `ARGUMENT`, given the range of that."""
    result: Interval = outer.fold(
        lambda leaf: enclose(leaf.constant) if isinstance(leaf, Sum) else span, apply_interval
    )
    return result


def as_ratio(formula: Cost) -> Ratio | None:
    """Return the two sums, if a formula is one ratio of sums."""
    ratio: Ratio | None = formula.fold(_leaf_ratio, _combine_ratios)
    return ratio


def find_fractional_form(
    formula: Cost, range_of: Callable[[Cost], Interval]
) -> FractionalForm | None:
    """Return the ratio on which alone a formula depends, signed so that less is likelier better."""
    ratios: list[Ratio] = []  # the distinct ones that the argument has stood for

    def as_outer(part: Any) -> Any:
        """Replace a ratio that can grow no further by the argument."""
        if not isinstance(part, Ratio):
            return part
        if not (part.top.terms or part.bottom.terms):
            return part.top
        if ratios and part != ratios[0]:
            affine = _in_terms_of(part, ratios[0])  # as 1 + c is of c
            if affine is not None:
                return affine
        if part not in ratios:
            ratios.append(part)
        return ARGUMENT

    def on_operator(symbol: str, *operands: Any) -> Any:
        """Return a ratio, a formula in the argument, or None if there is no such form."""
        if any(operand is None for operand in operands) or len(ratios) > 1:
            return None
        if all(isinstance(operand, Ratio) for operand in operands):
            ratio = _combine_ratios(symbol, *operands)
            if ratio is not None:
                return ratio
        return Operation(symbol, tuple(map(as_outer, operands)))

    outer = as_outer(formula.fold(_leaf_ratio, on_operator))
    if outer is None or len(ratios) != 1:
        return None
    (ratio,) = ratios
    direction = RISES if outer == ARGUMENT else _direction(outer, range_of(ratio.formula))
    # Where one operand of a minimum stops being defined, the result jumps.
    symbols = symbols_of(outer)
    is_monotone = direction != NEITHER and all(look_up(symbol).is_strict for symbol in symbols)
    if direction == FALLS:
        ratio = ratio.negated()
        negative = Operation("*", (MINUS_ONE, ARGUMENT))
        outer = outer.fold(lambda leaf: negative if leaf == ARGUMENT else leaf, join)
    return FractionalForm(ratio, outer, is_monotone)


def _leaf_ratio(leaf: Cost) -> Ratio | None:
    return Ratio(leaf, ONE) if isinstance(leaf, Sum) else None


def _combine_ratios(symbol: str, *operands: Ratio | None) -> Ratio | None:
    """Apply an operator, if the result is a ratio that is undefined on just the same sets."""
    a, b = operands[0], operands[-1]
    if a is None or b is None:
        return None
    match symbol:
        case "+":
            return _add_ratios(a, b)
        case "-":
            return _add_ratios(a, b.negated())
        case "*":
            return _multiply_by_sum(a, b) or _multiply_by_sum(b, a)
        case "/":
            return _divide_by_sum(a, b)
    return None


def _add_ratios(a: Ratio, b: Ratio) -> Ratio | None:
    if a.bottom == b.bottom:
        return Ratio(a.top.plus(b.top), a.bottom)
    for ratio, other in (a, b), (b, a):
        if other.bottom == ONE and not other.top.terms:
            return Ratio(ratio.top.plus(ratio.bottom.times(other.top.constant)), ratio.bottom)
    return None


def _multiply_by_sum(ratio: Ratio, factor: Ratio) -> Ratio | None:
    if factor.bottom != ONE:
        return None
    if not ratio.top.terms:
        return Ratio(factor.top.times(ratio.top.constant), ratio.bottom)
    if not factor.top.terms:
        return Ratio(ratio.top.times(factor.top.constant), ratio.bottom)
    return None


def _divide_by_sum(ratio: Ratio, divisor: Ratio) -> Ratio | None:
    if divisor.bottom != ONE:
        return None
    if divisor.top.terms:
        return Ratio(ratio.top, divisor.top) if ratio.bottom == ONE else None
    number = divisor.top.constant
    return Ratio(ratio.top.times(1 / number), ratio.bottom) if number > 0 else None


def _in_terms_of(ratio: Ratio, base: Ratio) -> Cost | None:
    """Return a·ARGUMENT + b, if a ratio equals a·base + b.

    Then ratio.top = a·base.top + b·base.bottom. Two independent coordinates of that equation give
    a and b by Cramer's rule, and the others must agree.
    """
    if ratio.bottom != base.bottom:
        return None

    def coordinates(total: Sum) -> defaultdict[AtomSide | None, Fraction]:
        """Return the coefficient of each atom, and the constant under None."""
        return defaultdict(Fraction, [(None, total.constant), *total.terms.items()])

    target = coordinates(ratio.top)
    top = coordinates(base.top)
    bottom = coordinates(base.bottom)
    i = next((key for key, coefficient in bottom.items() if coefficient), None)
    for j in list(top):
        determinant = top[i] * bottom[j] - top[j] * bottom[i]
        if not determinant:
            continue
        a = (target[i] * bottom[j] - target[j] * bottom[i]) / determinant
        b = (top[i] * target[j] - top[j] * target[i]) / determinant
        if base.top.times(a).plus(base.bottom.times(b)) != ratio.top:
            return None
        return Operation("+", (Operation("*", (Sum(a), ARGUMENT)), Sum(b)))
    return None


class _Trend(NamedTuple):
    """The range of a formula in the argument, and the directions in which that moves it."""

    span: Interval
    directions: set[int]


def _direction(outer: Cost, span: Interval) -> int:
    """Tell whether a function of the argument rises or falls over a range, by the table's rules."""

    def on_leaf(leaf: Any) -> _Trend:
        return _Trend(span, {RISES}) if leaf == ARGUMENT else _Trend(enclose(leaf.constant), set())

    def on_operator(symbol: str, *operands: _Trend) -> _Trend:
        spans = [operand.span for operand in operands]
        signs = look_up(symbol).monotonicity(spans[0], spans[-1])
        directions = set()
        for sign, operand in zip(signs, operands, strict=False):
            directions |= {sign * direction for direction in operand.directions}
        return _Trend(apply_interval(symbol, *spans), directions)

    directions: set[int] = outer.fold(on_leaf, on_operator).directions
    return directions.pop() if len(directions) == 1 else NEITHER


class _Expanded(NamedTuple):
    """A formula, and terms that add up to it."""

    whole: Cost
    terms: list[Cost]


def expanded_terms(formula: Cost, splits_sums: bool = False) -> list[Cost]:
    """Multiply out, into a list of terms to add. A `Sum` as a factor stays whole unless asked."""

    def on_leaf(leaf: Cost) -> _Expanded:
        if not isinstance(leaf, Sum) or not leaf.terms:
            return _Expanded(leaf, [leaf])
        terms: list[Cost] = [Sum(terms={side: factor}) for side, factor in leaf.terms.items()]
        if leaf.constant:
            terms.append(Sum(leaf.constant))
        return _Expanded(leaf, terms)

    def terms_of_factor(factor: _Expanded) -> list[Cost]:
        stays_whole = isinstance(factor.whole, Sum) and not splits_sums
        return [factor.whole] if stays_whole else factor.terms

    def on_operator(symbol: str, *operands: _Expanded) -> _Expanded:
        whole = Operation(symbol, tuple(operand.whole for operand in operands))
        a, b = operands[0], operands[-1]
        if symbol == "+":
            return _Expanded(whole, a.terms + b.terms)
        if symbol == "-":
            return _Expanded(whole, a.terms + [join("*", MINUS_ONE, term) for term in b.terms])
        if symbol in ("*", "/"):
            left = terms_of_factor(a)
            right = terms_of_factor(b) if symbol == "*" else [b.whole]
            if min(len(left), len(right)) == 1 or len(left) * len(right) <= MAX_TERMS:
                return _Expanded(whole, [join(symbol, x, y) for x in left for y in right])
        return _Expanded(whole, [whole])

    terms: list[Cost] = formula.fold(on_leaf, on_operator).terms
    return terms


def is_symmetric(formula: Cost) -> bool:
    """Tell whether a formula is, by its shape, the same on a set and on its complement."""
    shapes: dict[Any, int] = {}
    terms = expanded_terms(formula)
    on_set = Counter(_shape_of(term, shapes) for term in terms)
    return on_set == Counter(_shape_of(complement(term), shapes) for term in terms)


class _Shape(NamedTuple):
    number: int
    negative: Callable[[], int]  # the number of its negative if that is known, or else its own
    leaf: Cost | None = None


def _shape_of(formula: Cost, shapes: dict[Any, int]) -> int:
    """Number a formula, so that those which differ only in the order of operands are the same.

    So are those that differ in the sign of a difference inside `abs` or an even power. This is
    value numbering, and `shapes` is its table.
    """

    def number(entry: Any) -> int:
        return shapes.setdefault(entry, len(shapes))

    def number_operation(symbol: str, *operands: int) -> int:
        return number(Instruction(symbol, operands))

    def on_leaf(leaf: Cost) -> _Shape:
        def negative() -> int:
            return number(leaf.times(-1) if isinstance(leaf, Sum) else leaf)

        return _Shape(number(leaf), negative, leaf)

    def on_operator(symbol: str, *operands: _Shape) -> _Shape:
        a, b = operands[0], operands[-1]
        numbers = [operand.number for operand in operands]
        is_even_power = symbol == "**" and isinstance(b.leaf, Sum) and b.leaf.constant % 2 == 0
        if symbol == "abs" or is_even_power:
            numbers[0] = min(a.number, a.negative())
        if symbol in ("+", "*", "minimum", "maximum"):
            numbers.sort()
        own = number_operation(symbol, *numbers)
        if symbol == "-":
            return _Shape(own, lambda: number_operation("-", b.number, a.number))
        if symbol == "/":
            return _Shape(own, lambda: number_operation("/", a.negative(), b.number))
        return _Shape(own, lambda: own)

    shape: _Shape = formula.fold(on_leaf, on_operator)
    return shape.number


class _Mentions(NamedTuple):
    times: Fraction
    leaf: Any = None  # kept for a power, whose exponent is a leaf


def count_inward(formula: Cost) -> Fraction:
    """Count how often a formula mentions what lies in the set. A square does so twice."""

    def on_leaf(leaf: Sum | Opaque) -> _Mentions:
        if isinstance(leaf, Opaque):
            return _Mentions(Fraction(0 if leaf.complemented else 1), leaf)
        forms = (~side.atom.form if side.complemented else side.atom.form for side in leaf.terms)
        return _Mentions(Fraction(sum(map(pays_inside, forms))), leaf)

    def on_operator(symbol: str, *operands: _Mentions) -> _Mentions:
        times = sum((operand.times for operand in operands), Fraction())
        if symbol in ("**", "power"):
            times *= operands[-1].leaf.constant
        return _Mentions(times)

    times: Fraction = formula.fold(on_leaf, on_operator).times
    return times
