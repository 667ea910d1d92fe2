"""The distinct cuts and masses that a cost depends on, and its range when theirs are known."""

import bisect
import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.algebra import Cost
from graphseg.costs.form import has_any
from graphseg.costs.operators import apply_interval
from graphseg.costs.reduction import Reducer
from graphseg.costs.rounding import EPSILON, MARGIN, TINY, Interval, enclose, exact_sum, outward
from graphseg.costs.sums import Side, Sum
from graphseg.graph.core import Graph

CUT, INSIDE, OUTSIDE = range(3)
# Two arrays count as multiples of each other if they agree to this. The difference is allowed for.
PROPORTIONAL = 1e-12


class Multiple(NamedTuple):
    """A factor, true to a relative `error`, times one cut, or one mass in S or outside it."""

    kind: int
    column: int
    factor: float
    error: float


class Combination(NamedTuple):
    """A `Sum`, as a constant and at most one multiple of each kind."""

    constant: Interval
    multiples: tuple[Multiple, ...]
    # What its terms' signs imply, and reduction hides: within = volume - cut is not negative.
    limits: Interval


@attrs.frozen(eq=False)
class Basis:
    """Cuts over the edges of `network` and masses over its nodes, in the order of their first use.

    An infinite term of a cut is +inf whatever the factor.
    """

    network: Graph
    cuts: list[Floats]
    masses: list[Floats]
    combinations: dict[Sum, Combination]

    def enclose(self, formula: Cost, ranges: Sequence[Sequence[Interval]]) -> Interval:
        """Enclose a formula, given the range of each cut, each mass in S and each mass outside."""
        result: Interval = formula.fold(lambda leaf: self._leaf(leaf, ranges), apply_interval)
        return result

    def _leaf(self, leaf: Sum, ranges: Sequence[Sequence[Interval]]) -> Interval:
        (low, high, doubtful), multiples, limits = self.combinations[leaf]
        nowhere = np.False_
        for kind, column, factor, error in multiples:
            span = ranges[kind][column]
            ends = outward(functools.partial(_scaled, span, factor), error + MARGIN)
            low, high = low + ends[0], high + ends[1]
            if kind == CUT:
                nowhere, doubtful = span.low == np.inf, span.doubtful
        low = np.where(nowhere, np.inf, np.fmax(low, limits.low))
        return Interval(low, np.fmin(high, limits.high), doubtful)


def find_basis(formula: Cost, reducer: Reducer) -> Basis:
    """Return the basis of a formula's sums."""
    sums = [leaf for leaf in formula.leaves() if isinstance(leaf, Sum)]
    cuts, masses = _Columns(), _Columns()
    # An atom's own terms are often whole numbers, which its multiples may not be.
    for side in dict.fromkeys(side for leaf in sums if len(leaf.terms) < 9 for side in leaf.terms):
        _, inside, outside, cut = reducer.lowered(Sum(terms={side: Fraction(1)}))
        for columns, terms in ((cuts, cut), (masses, inside), (masses, outside)):
            if has_any(terms):
                columns.match(terms)
    combinations = {leaf: _combination(leaf, reducer, cuts, masses) for leaf in sums}
    return Basis(reducer.network, cuts.used(), masses.used(), combinations)


def _scaled(span: Interval, factor: float) -> tuple[Any, Any]:
    low, high = span.low * factor, span.high * factor
    return (low, high) if factor > 0 else (high, low)


def _combination(leaf: Sum, reducer: Reducer, cuts: "_Columns", masses: "_Columns") -> Combination:
    if not leaf.terms:
        return Combination(constant := enclose(leaf.constant), (), constant)
    low, negated = reducer.lowered(leaf), reducer.lowered(leaf.times(-1))
    # What a node adds on either side is a constant.
    shared = np.clip(low.inside, np.minimum(low.outside, 0), np.maximum(low.outside, 0))
    multiples, radius = [], 0.0
    for kind, columns, least, most, base in (
        (CUT, cuts, low.cut, -negated.cut, 0.0),
        (INSIDE, masses, low.inside, -negated.inside, shared),
        (OUTSIDE, masses, low.outside, -negated.outside, shared),
    ):
        terms, finite = least - base, np.isfinite(least)
        errors = most[finite] - least[finite]
        if has_any(terms):
            column, array, factor = columns.express(terms)
            model = factor * array[finite]
            errors += abs(terms[finite] - model) + 2 * EPSILON * abs(model)
            errors += TINY * ((abs(model) < TINY) & (terms[finite] != 0))
            # Where nothing can cancel, a small error stays small beside the sum, on every set.
            is_small = (errors < 4 * PROPORTIONAL * abs(model)) & (array.min() >= 0)
            relative = (errors[is_small] / abs(model[is_small])).max(initial=0)
            multiples.append(Multiple(kind, column, factor, 2 * float(relative)))
            errors = errors[~is_small]
        radius += 2 * float(errors.sum())
    centre = low.constant + exact_sum(shared)
    spread = Fraction(radius) + Fraction(MARGIN) * abs(centre)
    constant = Interval(enclose(centre - spread).low, enclose(centre + spread).high)
    return Combination(constant, tuple(multiples), _limits(leaf))


def _limits(leaf: Sum) -> Interval:
    def signs(side: Side, factor: Fraction) -> set[int]:
        fields = [np.asarray(x) for digit in side.atom.digits for x in digit.terms().values()]
        own = {sign for sign in (1, -1) if any((sign * x > 0).any() for x in fields)}
        return {sign if factor > 0 else -sign for sign in own}

    seen = set().union(*(signs(*term) for term in leaf.terms.items()))
    low, high, _ = enclose(leaf.constant)
    return Interval(-np.inf if -1 in seen else low, np.inf if 1 in seen else high)


class _Columns:
    """Arrays of which none is a multiple of another, sorted by a number that multiples share."""

    def __init__(self) -> None:
        self._arrays: list[Floats] = []
        self._keys: list[tuple[float, int]] = []
        self._used: dict[int, int] = {}

    def used(self) -> list[Floats]:
        return [self._arrays[index] for index in self._used]

    def express(self, terms: Floats) -> tuple[int, Floats, float]:
        """Return the column of which the terms are a multiple, its array, and the factor."""
        index, factor = self.match(terms)
        return self._used.setdefault(index, len(self._used)), self._arrays[index], factor

    def match(self, terms: Floats) -> tuple[int, float]:
        never = np.isinf(terms)
        finite = np.where(never, 0, terms)
        at = int(abs(finite).argmax())
        probe = np.arange(1, len(terms) + 1) * 0.6180339887 % 1
        key = abs(float(probe @ (finite / (finite[at] or 1)))) / len(terms)
        for other, index in self._keys[bisect.bisect(self._keys, (key - 4 * PROPORTIONAL, 0)) :]:
            if other > key + 4 * PROPORTIONAL:
                break
            array = self._arrays[index]
            with np.errstate(all="ignore"):
                factor = float(finite[at] / array[at]) if finite[at] else 1.0
                gaps = abs(finite - factor * np.where(never, 0, array))
            is_multiple = TINY < abs(factor) < np.inf and (gaps <= PROPORTIONAL * abs(finite)).all()
            if is_multiple and (np.isinf(array) == never).all():
                return index, factor
        sign = -1.0 if finite[at] < 0 else 1.0
        bisect.insort(self._keys, (key, len(self._arrays)))
        self._arrays.append(np.where(never, np.inf, sign * finite + 0.0))
        return len(self._arrays) - 1, sign
