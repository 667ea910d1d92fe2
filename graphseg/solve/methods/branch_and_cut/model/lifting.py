"""Lifting: a formula becomes a variable, with one more for each nonlinear operation in it.

Each operation is later relaxed by itself, so fewer of them make a tighter relaxation. Products and
quotients are therefore kept as algebra for as long as possible, and terms cancel there. With v a
mass of total M,

    cut/v + cut/(M - v) = M·cut / (M²/4 - (v - M/2)²),

so "the Ncut is below U" is one convex inequality. A limit on the difference of two shares, as in a
fair cut, becomes two such inequalities in the same way.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg.costs.algebra import Cost, Operation, symbols_of
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.numerics.rounding import Interval, round_down
from graphseg.costs.operators import apply_interval, look_up
from graphseg.solve.methods.branch_and_cut.model.atoms import least_positive, span_of
from graphseg.solve.methods.branch_and_cut.model.polynomials import Polynomial
from graphseg.solve.methods.branch_and_cut.model.program import (
    ProgramBuilder,
    Scaled,
    Span,
    UnmodelledError,
)
from graphseg.solve.methods.branch_and_cut.model.rows import ONE

# A product is multiplied out only up to so many terms.
MAX_PRODUCT_TERMS = 9
# A term of a slack that is at most this share of the largest is replaced by its greatest value.
NEGLIGIBLE = Fraction(1, 2**40)
# On operands that are not negative, these are positive only if all the operands are.
_ZERO_PRESERVING = "*", "minimum", "sqrt", "**", "power"


class Quotient(NamedTuple):
    """A polynomial over another, which is positive."""

    top: Polynomial
    bottom: Polynomial


class Value(NamedTuple):
    """A polynomial of degree 2 at most in the program's variables, plus some quotients."""

    polynomial: Polynomial = Polynomial()
    quotients: tuple[Quotient, ...] = ()

    @classmethod
    def of(cls, variable: int) -> "Value":
        """Return the value of one variable."""
        return cls(Polynomial.number(1) if variable == ONE else Polynomial.of(variable))

    @property
    def is_a_number(self) -> bool:
        """Whether it is a constant."""
        return not (self.quotients or self.polynomial.degree)

    @property
    def as_quotient(self) -> Quotient | None:
        """The quotient, if it is nothing but one."""
        is_one = len(self.quotients) == 1 and not self.polynomial.terms
        return self.quotients[0] if is_one else None

    def times(self, factor: Fraction | int) -> "Value":
        """Multiply by a number."""
        quotients = (Quotient(top.times(factor), bottom) for top, bottom in self.quotients)
        return Value(self.polynomial.times(factor), tuple(quotients))

    def plus(self, other: "Value") -> "Value":
        """Add another value, and bring quotients over a common denominator where that pays."""
        quotients = list(self.quotients)
        for added in other.quotients:
            for place, own in enumerate(quotients):
                merged = _merged(own, added)
                if merged is not None:
                    quotients[place] = merged
                    break
            else:
                quotients.append(added)
        return Value(self.polynomial + other.polynomial, tuple(quotients))


def _merged(one: Quotient, other: Quotient) -> Quotient | None:
    """Add two quotients, if the sum's numerator is no more complicated than theirs."""
    ratio = one.bottom.ratio_to(other.bottom)
    if ratio is not None:
        return Quotient(one.top + other.top.times(ratio), one.bottom)
    top = one.top * other.bottom + other.top * one.bottom
    bottom = one.bottom * other.bottom
    symbols = {symbol for monomial in bottom.terms for symbol in monomial}
    return (
        Quotient(top, bottom)
        if top.degree <= 1 and bottom.degree <= 2 and len(symbols) == 1
        else None
    )


class Lifting:
    """The formulas of one set or part, each of which must be defined in every solution."""

    def __init__(
        self,
        builder: ProgramBuilder,
        quantity: Callable[[AtomSide], int] | None = None,
        arguments: Sequence[int] = (),
    ) -> None:
        """Take what gives the variable of each atom, and the variable of each `Argument`."""
        self._builder = builder
        self._quantity = quantity
        self._arguments = arguments
        self._defined: set[Cost] = set()
        self._positive: set[Cost] = set()  # the sums that some domain keeps above 0
        self._intervals: dict[Cost, Interval] = {}
        self._values: dict[Cost, Value] = {}

    def value(self, formula: Cost) -> Value:
        """Lift a formula."""
        self._note_domains(formula)
        return self._lift(formula)

    def require(self, slack: Cost) -> None:
        """Keep a slack from being negative. Its allowance for rounding becomes a constant."""
        if isinstance(slack, Operation) and slack.symbol == "+":
            gap, allowance = slack.operands
            self._note_domains(gap)
            room = Span.of(self._interval(allowance)).high
            value = self._lift(gap).plus(Value(Polynomial.number(room)))
        else:
            value = self.value(without_negligible_terms(slack) if isinstance(slack, Sum) else slack)
        self._keep_at_least(value, Fraction())

    # From a formula to its value.

    def _lift(self, formula: Cost) -> Value:
        if formula not in self._values:
            self._values[formula] = self._lift_anew(formula)
        return self._values[formula]

    def _lift_anew(self, formula: Cost) -> Value:
        if isinstance(formula, Sum):
            return self._lift_sum(formula)
        if isinstance(formula, Argument):
            return Value.of(self._arguments[formula.index])
        if not isinstance(formula, Operation):
            raise UnmodelledError
        operator = look_up(formula.symbol)
        if not operator.is_strict and any(
            self._interval(x).maybe_undefined for x in formula.operands
        ):
            # An operand may have no value, so only the result's range is known.
            return Value.of(self._builder.free(Span.of(self._interval(formula))))
        if formula.symbol == "where":
            self.require(formula.operands[1])
            return self._lift(formula.operands[0])

        operands = [self._lift(operand) for operand in formula.operands]
        if operator.domain:
            self._keep_at_least(
                operands[operator.domain.operand], Fraction(), not operator.domain.has_zero
            )
        a, b = operands[0], operands[-1]
        match formula.symbol:
            case "+":
                return a.plus(b)
            case "-":
                return a.plus(b.times(-1))
            case "*":
                return self._product(a, b)
            case "/":
                return self._quotient(a, b)
        if operator.tangents is None:
            raise UnmodelledError
        return self._applied(formula.symbol, a, b)

    def _lift_sum(self, total: Sum) -> Value:
        polynomial = Polynomial.number(total.constant)
        for side, factor in total.terms.items():
            assert self._quantity is not None
            if side.complemented and side.atom.total is not None:
                polynomial += Polynomial.number(factor * side.atom.total)
                polynomial += Polynomial.of(self._quantity(AtomSide(side.atom))).times(-factor)
            else:
                polynomial += Polynomial.of(self._quantity(side)).times(factor)
        value = Value(polynomial)
        if total in self._positive:
            self._keep_at_least(value, least_positive(total))
        return value

    def _product(self, a: Value, b: Value) -> Value:
        for one, other in (a, b), (b, a):
            if other.is_a_number:
                return one.times(other.polynomial.constant)
        for one, other in (a, b), (b, a):
            if one.as_quotient:
                top, bottom = one.as_quotient
                return self._quotient(self._product(Value(top), other), Value(bottom))
        left, right = self._linear(a), self._linear(b)
        n_terms = len(left.terms) * len(right.terms)
        is_a_square = left == right and len(left.terms.keys() - {()}) > 1  # which stays convex
        if n_terms > MAX_PRODUCT_TERMS or is_a_square:
            left, right = (Polynomial.of(self.variable(Value(each))) for each in (left, right))
        return Value(left * right)

    def _quotient(self, a: Value, b: Value) -> Value:
        if b.is_a_number:
            if b.polynomial.constant <= 0:
                raise UnmodelledError
            return a.times(1 / b.polynomial.constant)
        if b.as_quotient:
            top, bottom = b.as_quotient
            return self._quotient(self._product(a, Value(bottom)), Value(top))
        if a.as_quotient:
            top, bottom = a.as_quotient
            return self._quotient(Value(top), self._product(Value(bottom), b))
        return Value(quotients=(Quotient(self._polynomial(a), self._polynomial(b)),))

    def _applied(self, symbol: str, a: Value, b: Value) -> Value:
        return Value.of(self._builder.application(symbol, self.variable(a), self.variable(b)))

    # From a value to a variable.

    def variable(self, value: Value) -> int:
        """Return a variable that has a value."""
        shared, factor, offset = self._normalised(value)
        if shared == ONE:
            return self._builder.combination({ONE: offset})
        return self._builder.combination({shared: factor, ONE: offset})

    def scaled(self, value: Value) -> Scaled:
        """Return a value as a multiple of a variable that is not negative, plus a constant."""
        shared, factor, offset = self._normalised(value)
        if factor < 0:
            shared = self._builder.combination({shared: Fraction(-1)})
        return Scaled(shared, abs(factor), offset)

    def _normalised(self, value: Value) -> Scaled:
        """Write a value in the variable that all its multiples and shifts share."""
        linear = self._linear(value)
        factors = {monomial[0]: factor for monomial, factor in linear.terms.items() if monomial}
        if not factors:
            return Scaled(ONE, Fraction(), linear.constant)
        first = factors[min(factors)]
        shared = self._builder.combination({each: factors[each] / first for each in factors})
        return Scaled(shared, first, linear.constant)

    def _keep_at_least(self, value: Value, least: Fraction, is_strict: bool = False) -> None:
        shared, factor, offset = self._normalised(value)
        if not factor:
            if offset < least:
                self._builder.narrow(ONE, 2, math.inf)  # which leaves no solution
            return
        room = (least - offset) / abs(factor)
        step = self._builder.steps[shared]
        if is_strict and step:
            room = (math.floor(room / step) + 1) * step
        if factor > 0:
            self._builder.limit(shared, room, math.inf)
        else:
            self._builder.limit(shared, -math.inf, -room)

    def _polynomial(self, value: Value) -> Polynomial:
        """Give each quotient a variable."""
        polynomial = value.polynomial
        for top, bottom in value.quotients:
            self._keep_at_least(Value(bottom), Fraction(), is_strict=True)
            polynomial += self._applied("/", Value(top), Value(bottom)).polynomial
        return polynomial

    def _linear(self, value: Value) -> Polynomial:
        """Give each quotient and each product a variable."""
        polynomial = self._polynomial(value)
        for monomial, factor in polynomial.terms.items():
            if len(monomial) < 2:
                continue
            a, b = monomial
            replaced = Polynomial({monomial: Fraction(1)})
            if a == b:
                # Complete the square, so that the range of the whole is tight.
                shift = polynomial.terms.get((a,), 0) / (2 * factor)
                base = Polynomial.of(a) + Polynomial.number(shift)
                replaced = base * base
                lifted = self._applied("**", Value(base), Value(Polynomial.number(2)))
            else:
                lifted = self._applied("*", Value.of(a), Value.of(b))
            polynomial += (lifted.polynomial + replaced.times(-1)).times(factor)
        return polynomial

    # What is known of a formula before it is lifted.

    def _note_domains(self, formula: Cost) -> None:
        """Find the sums that are positive wherever a formula is defined."""
        if formula in self._defined or not isinstance(formula, Operation):
            return
        self._defined.add(formula)
        operator = look_up(formula.symbol)
        if operator.domain and not operator.domain.has_zero:
            self._positive.update(_factors(formula.operands[operator.domain.operand]))
        if operator.is_strict:
            for operand in formula.operands:
                self._note_domains(operand)

    def _interval(self, formula: Cost) -> Interval:
        """Enclose a formula, without making any variable."""
        if formula not in self._intervals:
            self._intervals[formula] = self._interval_anew(formula)
        return self._intervals[formula]

    def _interval_anew(self, formula: Cost) -> Interval:
        if isinstance(formula, Operation):
            return apply_interval(formula.symbol, *map(self._interval, formula.operands))
        if isinstance(formula, Argument):
            return self._builder.spans[self._arguments[formula.index]].interval
        if not isinstance(formula, Sum):
            return Interval(np.float64(-np.inf), np.float64(np.inf), np.True_)
        low, high, _ = _span_of_sum(formula).interval
        if formula in self._positive:
            low = max(low, np.float64(round_down(least_positive(formula))))
        return Interval(low, high, any(side.atom.never_cut is not None for side in formula.terms))


def _span_of_sum(total: Sum) -> Span:
    span = Span(total.constant, total.constant)
    for side, factor in total.terms.items():
        span = span.plus(span_of(side.atom).times(factor))
    return span


def _factors(formula: Cost) -> list[Cost]:
    """Return sums that are positive wherever a formula is."""
    leaves = list(formula.leaves())
    has_no_sign = all(isinstance(leaf, Sum) and _span_of_sum(leaf).low >= 0 for leaf in leaves)
    return leaves if has_no_sign and symbols_of(formula).issubset(_ZERO_PRESERVING) else []


def without_negligible_terms(slack: Sum) -> Sum:
    """Return a sum that is no smaller, and has only the atoms that matter."""
    spans = {side: span_of(side.atom).times(factor) for side, factor in slack.terms.items()}
    largest = max((span.magnitude for span in spans.values()), default=Fraction())
    kept = {side for side, span in spans.items() if span.magnitude > NEGLIGIBLE * largest}
    room = sum(span.high for side, span in spans.items() if side not in kept)
    terms = {side: factor for side, factor in slack.terms.items() if side in kept}
    return Sum(slack.constant + room, terms)
