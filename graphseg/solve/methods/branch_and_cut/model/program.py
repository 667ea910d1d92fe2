"""A mixed-integer program, in which some variables are functions of others.

There are four kinds of variable. A *binary* one encodes the solution. A *quantity* is a weighted
sum of binary ones, such as a cut. A `Combination` is a linear function of a few others, and an
`Application` is a nonlinear one. The last two are *relations*.

A variable's *step* is a number of which its value is always a multiple, or 0 if none is known.
Whole weights give steps, to which ranges and bounds are rounded.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.numerics.rounding import EPSILON, TINY, Interval, nearest, round_down
from graphseg.costs.operators import FALLS, RISES, apply_interval
from graphseg.solve.core.summands import SPARE_OPERATIONS, Summands, common_divisor
from graphseg.solve.methods.branch_and_cut.model.numbering import (
    Binaries,
    Numbering,
    Stated,
    names_of,
)
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Entries, Forms, Rows

# Larger values or coefficients could overflow in a product.
MAX_MAGNITUDE = 1e140
_NO_ENTRIES = Forms.constant(np.zeros(0)).added_to(0)


class UnmodelledError(Exception):
    """A formula has no linear model, as when its range is not finite."""


class Span(NamedTuple):
    """An exact range."""

    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, interval: Interval) -> "Span":
        """Return an interval's ends, which must be of a moderate size."""
        if not max(abs(interval.low), abs(interval.high)) < MAX_MAGNITUDE:
            raise UnmodelledError
        return cls(Fraction(float(interval.low)), Fraction(float(interval.high)))

    @property
    def magnitude(self) -> Fraction:
        """The greatest absolute value."""
        return max(abs(self.low), abs(self.high))

    @property
    def interval(self) -> Interval:
        """The floats around it."""
        return Interval(np.float64(round_down(self.low)), np.float64(-round_down(-self.high)))

    def times(self, factor: Fraction) -> "Span":
        """Return the range of a multiple."""
        low, high = self.low * factor, self.high * factor
        return Span(low, high) if factor > 0 else Span(high, low)

    def plus(self, other: "Span") -> "Span":
        """Return the range of a sum."""
        return Span(self.low + other.low, self.high + other.high)

    def within(self, low: Fraction | float, high: Fraction | float, step: Fraction) -> "Span":
        """Return the multiples of a step that lie both in this range and in another."""
        least = self.low if low in (-math.inf, math.inf) else max(self.low, Fraction(low))
        most = self.high if high in (-math.inf, math.inf) else min(self.high, Fraction(high))
        if step:
            return Span(math.ceil(least / step) * step, math.floor(most / step) * step)
        return Span(least, most)


class Combination(NamedTuple):
    """The relation result = Σ factor·variable."""

    result: int
    factors: Mapping[int, Fraction]

    @property
    def operands(self) -> Iterable[int]:
        """The variables that define the result."""
        return self.factors

    def image(self, spans: Mapping[int, Span]) -> Span:
        """Return the range of the sum."""
        terms = (spans[variable].times(factor) for variable, factor in self.factors.items())
        return functools.reduce(Span.plus, terms)


class Application(NamedTuple):
    """The relation result = operator(a, b). An operator of one operand is given it twice."""

    result: int
    symbol: str
    a: int
    b: int

    @property
    def operands(self) -> Iterable[int]:
        """The variables that define the result."""
        return self.a, self.b

    @property
    def without_division(self) -> "Application":
        """The same relation, with a quotient t = a / b written as a = t·b."""
        return Application(self.a, "*", self.result, self.b) if self.symbol == "/" else self

    def image(self, spans: Mapping[int, Span]) -> Interval:
        """Enclose the result."""
        low, high, _ = apply_interval(self.symbol, spans[self.a].interval, spans[self.b].interval)
        return Interval(float(low), float(high))


class Scaled(NamedTuple):
    """The value factor·variable + offset."""

    variable: int
    factor: Fraction
    offset: Fraction


@attrs.frozen(eq=False, slots=False)
class Program:
    """Minimise `objective`, subject to the rows, the relations and the variables' ranges.

    Attributes
    ----------
    low, high
        The range of each binary variable.
    binaries, groups
        What the binary variables mean, and the members of the groups that they speak of.
    branched
        The binary variables whose values, once they are whole, settle all the others.
    spans, steps
        The range and the step of each other variable.
    relations
        Each comes after those that define its operands.
    definitions
        The row that defines each quantity or combination, where it has the coefficient 1.
    limited
        The variables that a constraint keeps from falling, or from rising, with that direction.
    objective
        Its factor is not negative.
    """

    low: Floats
    high: Floats
    is_binary: Mask
    binaries: tuple[Binaries, ...]
    groups: Sequence[tuple[int, ...]]
    branched: Array
    spans: Mapping[int, Span]
    steps: Mapping[int, Fraction]
    rows: Rows
    relations: Sequence[Combination | Application]
    definitions: Mapping[int, int]
    limited: frozenset[tuple[int, int]]
    objective: Scaled

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return len(self.low)

    @functools.cached_property
    def applications(self) -> dict[int, Application]:
        """The relations that are not linear, by their results."""
        return {each.result: each for each in self.relations if isinstance(each, Application)}


class ProgramBuilder:
    """A program that is being written. Equal relations share one variable, as do equal binaries."""

    def __init__(self, stated: Stated) -> None:
        """Start with the variable `ONE`. The others get any numbers that are stated for them."""
        self.spans = {ONE: Span(Fraction(1), Fraction(1))}
        self.steps = {ONE: Fraction(1)}
        self.numbering = Numbering(stated)
        self._binaries: list[Binaries] = []
        self._branched: list[Array] = []
        self._fixed: list[tuple[Array, int]] = []
        self._entries: list[Entries] = []
        self._n_rows = 0
        self._radii: dict[int, float] = {}  # how far from 0 each equation's sum may lie
        self._relations: dict[object, Combination | Application] = {}
        self._definitions: dict[int, int] = {}
        self._limited: set[tuple[int, int]] = set()

    def finish(self, objective: Scaled) -> Program:
        """Return the program."""
        rows = Rows.not_negative([_NO_ENTRIES, *self._entries], self._n_rows)
        equations = np.fromiter(self._radii, int)
        rows.high[equations] = np.fromiter(self._radii.values(), float)
        rows.low[equations] = -rows.high[equations]

        n_variables = self.numbering.n_variables
        low = np.zeros(n_variables)
        high = np.ones(n_variables)
        for variables, value in self._fixed:
            low[variables] = np.maximum(low[variables], value)
            high[variables] = np.minimum(high[variables], value)
        is_binary = np.ones(n_variables, bool)
        is_binary[list(self.spans)] = False
        return Program(
            low=low,
            high=high,
            is_binary=is_binary,
            binaries=tuple(self._binaries),
            groups=self.numbering.known_groups,
            branched=np.unique(np.concatenate([np.zeros(0, int), *self._branched])),
            spans=self.spans,
            steps=self.steps,
            rows=rows,
            relations=sorted(self._relations.values(), key=lambda relation: relation.result),
            definitions=self._definitions,
            limited=frozenset(self._limited),
            objective=objective,
        )

    # Binary variables and their rows.

    def binaries(self, meaning: str, *keys: Array | int, are_branched_on: bool = False) -> Array:
        """Return the binary variables that have a meaning and some keys, which are broadcast."""
        table = np.stack(np.broadcast_arrays(*keys), axis=-1, dtype=np.int64).reshape(-1, len(keys))
        variables = self.numbering.variables(names_of(meaning, table))
        if len(variables):
            self._binaries.append(Binaries(meaning, table, variables))
        if are_branched_on:
            self._branched.append(variables)
        return variables

    def fix(self, variables: Array, value: int) -> None:
        """Give some binary variables a value."""
        self._fixed.append((variables, value))

    def require(self, forms: Forms, is_equation: bool = False) -> None:
        """Add a row for each form, which says that it is not negative, or else that it is 0."""
        entries = forms.added_to(np.arange(len(forms)))
        self.require_sums(len(forms), entries, radius=0.0 if is_equation else None)

    def require_sums(
        self, n_rows: int, *entries: Entries, plus: float = 0.0, radius: float | None = None
    ) -> None:
        """Add rows which say that sums, plus a number, are not negative, or else are near 0."""
        if plus:
            entries += (Forms.constant(np.full(n_rows, plus)).added_to(np.arange(n_rows)),)
        if radius is not None:
            self._radii.update(dict.fromkeys(range(self._n_rows, self._n_rows + n_rows), radius))
        self._entries += [each._replace(rows=each.rows + self._n_rows) for each in entries]
        self._n_rows += n_rows

    # The other variables.

    def free(self, span: Span) -> int:
        """Return a new variable, of which nothing is known but its range."""
        return self._new(self.numbering.quantity(_NO_ENTRIES), span, Fraction())

    def quantity(self, terms: Floats, indicators: Forms, span: Span, error: float = 0.0) -> int:
        """Return the sum of some terms, each of which is paid if its indicator is 1.

        The indicators' factors are ±1. The terms together may be off by an `error`.
        """
        entries = (indicators * -terms).added_to(0)
        step = 0.0 if error else Summands(entries.factors).step
        variable = self._new(self.numbering.quantity(entries), span, Fraction(step))
        if not step:  # so adding up the entries of one variable is not exact
            n_additions = np.bincount(entries.variables)[entries.variables] - 1
            error += float(n_additions @ abs(entries.factors)) * EPSILON
        self._define(variable, entries, error)
        return variable

    def combination(self, factors: Mapping[int, Fraction]) -> int:
        """Return the sum of some multiples of variables."""
        factors = {variable: factor for variable, factor in factors.items() if factor}
        if list(factors.values()) == [1]:
            return next(iter(factors))
        factors = factors or {ONE: Fraction()}
        key = frozenset(factors.items())
        if key not in self._relations:
            self._relations[key] = self._new_combination(key, factors)
        result = self._relations[key].result
        self.narrow(result, *Combination(result, factors).image(self.spans))
        return result

    def application(self, symbol: str, a: int, b: int) -> int:
        """Return an operator's value on two variables, which lie within its domain."""
        if a == b and symbol in ("minimum", "maximum"):
            return a
        key = symbol, a, b
        if key not in self._relations:
            relation = Application(ONE, symbol, a, b)
            span = Span.of(relation.image(self.spans))
            result = self._new(self.numbering.variable(key), span, self._step_of(relation))
            self._relations[key] = relation._replace(result=result)
        return self._relations[key].result

    def narrow(self, variable: int, low: Fraction | float, high: Fraction | float) -> None:
        """Record a range that a variable keeps in every solution."""
        self.spans[variable] = self.spans[variable].within(low, high, self.steps[variable])

    def limit(self, variable: int, low: Fraction | float, high: Fraction | float) -> None:
        """Record a range that a constraint imposes on a variable."""
        if low > self.spans[variable].low:
            self._limited.add((variable, FALLS))
        if high < self.spans[variable].high:
            self._limited.add((variable, RISES))
        self.narrow(variable, low, high)

    def _new(self, variable: int, span: Span, step: Fraction) -> int:
        if span.magnitude > MAX_MAGNITUDE:
            raise UnmodelledError
        self.steps[variable] = step
        self.spans[variable] = span.within(-math.inf, math.inf, step)
        return variable

    def _new_combination(self, key: Hashable, factors: Mapping[int, Fraction]) -> Combination:
        rounded = [nearest(factor) for factor in factors.values()]
        if max(map(abs, rounded)) > MAX_MAGNITUDE:
            raise UnmodelledError
        relation = Combination(ONE, factors)
        has_step = all(self.steps[variable] for variable in factors)
        step = common_divisor(factor * self.steps[each] for each, factor in factors.items())
        step = step if has_step else Fraction()
        result = self._new(self.numbering.variable(key), relation.image(self.spans), step)

        error = sum(
            abs(factor - Fraction(approximation)) * self.spans[variable].magnitude
            for (variable, factor), approximation in zip(factors.items(), rounded, strict=True)
        )
        entries = (Forms.of(np.fromiter(factors, int)) * -np.array(rounded)).added_to(0)
        self._define(result, entries, -round_down(-error))
        return relation._replace(result=result)

    def _define(self, variable: int, negated: Entries, error: float) -> None:
        radius = error * (1 + SPARE_OPERATIONS * EPSILON) + TINY if error else 0.0
        self._definitions[variable] = self._n_rows
        self.require_sums(1, Forms.of(np.array([variable])).added_to(0), negated, radius=radius)

    def _step_of(self, relation: Application) -> Fraction:
        a, b = self.steps[relation.a], self.steps[relation.b]
        if relation.symbol == "*":
            return a * b
        if relation.symbol == "**" and self.spans[relation.b].low == 2:
            return a * a
        picks_an_operand = relation.symbol in ("abs", "minimum", "maximum")
        return common_divisor([a, b]) if picks_an_operand and a and b else Fraction()
