"""The range of each variable, over those solutions of a branch that cost less than a cutoff.

A decision says that a variable is at most a threshold, or above it. Those on binary variables just
fix them. The others, and the cutoff, narrow a *region*: the ranges of the variables that are not
binary. Each relation passes a narrower range on, from its result to its operands and back. The
narrower the region, the tighter the linear rows of the nonlinear relations.

Where labels can be exchanged, a node that is denied one label is denied all those which the branch
cannot tell from it. That is orbital branching (Ostrowski, Linderoth, Rossi and Smriglio, 2011).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import Exact, Interval
from graphseg.costs.operators import apply_interval
from graphseg.solve.core.summands import common_divisor
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.program import (
    Application,
    Combination,
    Program,
    Span,
)

# So many regions are remembered.
N_REMEMBERED = 256
# An operand is narrowed only if the result's range has lost this share of its width.
MIN_NARROWING = 1e-9
# An operand's range is shaved in so many pieces, so many times over, which reaches rounding error.
N_PIECES = 512
N_SHAVINGS = 6


class Decision(NamedTuple):
    """That a variable is above a threshold, or else that it is not."""

    variable: int
    threshold: float
    is_above: bool


class Region(NamedTuple):
    """The exact range of each variable that is not binary, and floats around all the ranges."""

    spans: dict[int, Span]
    low: Floats
    high: Floats


class Box(NamedTuple):
    """The range of each variable in a branch."""

    low: Floats
    high: Floats
    region: Region


class Boxes:
    """The boxes of one model."""

    def __init__(self, model: Model) -> None:
        """Start with no region known."""
        self._model = model
        self._regions: dict[tuple[Exact, tuple[Decision, ...]], Region | None] = {}
        self._places = np.full((model.program.n_variables, 2), -1)  # a variable's node and label
        if model.has_equal_labels and model.labels is not None:
            self._places[model.labels] = np.moveaxis(np.indices(model.labels.shape), 0, -1)

    @property
    def unnarrowed(self) -> Region:
        """The ranges that the model states."""
        program = self._model.program
        low, high = program.low.copy(), program.high.copy()
        for variable, span in program.spans.items():
            low[variable], high[variable], _ = span.interval
        return Region(dict(program.spans), low, high)

    def of(self, path: Sequence[Decision], cutoff: Exact) -> Box | None:
        """Return a branch's box, or None if it is empty."""
        is_binary = self._model.program.is_binary
        region = self.region(cutoff, tuple(each for each in path if not is_binary[each.variable]))
        if region is None:
            return None
        low, high = region.low.copy(), region.high.copy()
        are_labels_equal = True
        for variable, threshold, is_above in path:
            node, label = self._places[variable]
            are_labels_equal &= node >= 0
            if not is_binary[variable]:
                continue
            if is_above:
                low[variable] = max(low[variable], math.floor(threshold) + 1)
                continue
            denied = self._orbit(node, label, low, high) if are_labels_equal else variable
            high[denied] = np.minimum(high[denied], math.floor(threshold))
        return None if (low > high).any() else Box(low, high, region)

    def region(self, cutoff: Exact, decisions: tuple[Decision, ...] = ()) -> Region | None:
        """Return the region that some decisions leave, or None if it is empty."""
        n_known = len(decisions)
        while n_known >= 0 and (cutoff, decisions[:n_known]) not in self._regions:
            n_known -= 1
        region = self._regions.get((cutoff, decisions[:n_known]))
        for depth in range(n_known + 1, len(decisions) + 1):
            try:
                if depth == 0:
                    region = self._root(cutoff)
                elif region is not None:
                    narrowing = _Narrowing(self._model.program, region.spans)
                    narrowing.decide(decisions[depth - 1])
                    region = narrowing.propagate(region.low, region.high)
            except _EmptyError:
                region = None
            if len(self._regions) == N_REMEMBERED:
                self._regions.clear()
            self._regions[cutoff, decisions[:depth]] = region
        return region

    def _root(self, cutoff: Exact) -> Region:
        program = self._model.program
        narrowing = _Narrowing(program, program.spans)
        narrowing.changed.update(program.spans)
        for variable in program.spans:
            narrowing.narrow(variable, -math.inf, math.inf)
        for variable, high in limits_below(program, cutoff):
            narrowing.narrow(variable, -math.inf, high)
        return narrowing.propagate(program.low, program.high)

    def _orbit(self, node: int, label: int, low: Floats, high: Floats) -> Array:
        """Return a node's variables for the labels on which the same has been decided as on one."""
        labels = self._model.labels
        assert labels is not None
        decided = low[labels] + high[labels]
        return np.asarray(labels[node, (decided == decided[:, [label]]).all(axis=0)])


class _Narrowing:
    """Ranges that are being narrowed, and which of them have changed."""

    def __init__(self, program: Program, spans: Mapping[int, Span]) -> None:
        self._program = program
        self.spans = dict(spans)
        self.changed: set[int] = set()

    def narrow(self, variable: int, low: Fraction | float, high: Fraction | float) -> None:
        span = self.spans[variable].within(low, high, self._program.steps[variable])
        if span.low > span.high or low == math.inf:
            raise _EmptyError
        if span != self.spans[variable]:
            self.spans[variable] = span
            self.changed.add(variable)

    def decide(self, decision: Decision) -> None:
        variable, threshold, is_above = decision
        if is_above:
            step = self._program.steps[variable]
            self.narrow(variable, _next_above(Fraction(threshold), step), math.inf)
        else:
            self.narrow(variable, -math.inf, threshold)

    def propagate(self, low: Floats, high: Floats) -> Region:
        """Pass the changes on, and return the region. The floats start as copies of these."""
        relations = self._program.relations
        for relation in reversed(relations):
            if relation.result in self.changed or not self.changed.isdisjoint(relation.operands):
                for variable, least, most in _operand_ranges(relation, self.spans):
                    self.narrow(variable, least, most)
        for relation in relations:
            if not self.changed.isdisjoint(relation.operands):
                self.narrow(relation.result, *relation.image(self.spans)[:2])

        low, high = low.copy(), high.copy()
        for variable in self.changed:
            low[variable], high[variable], _ = self.spans[variable].interval
        return Region(self.spans, low, high)


class _EmptyError(Exception):
    """Some range is empty."""


def _next_above(threshold: Fraction, step: Fraction) -> Fraction:
    return (math.floor(threshold / step) + 1) * step if step else threshold


def limits_below(program: Program, cutoff: Exact) -> list[tuple[int, Fraction]]:
    """Return upper limits that hold where the objective is strictly below a cutoff."""
    variable, factor, offset = program.objective
    if not isinstance(cutoff, Fraction):
        return []
    if not factor:
        return [] if offset < cutoff else [(variable, Fraction(0))]  # which `ONE` cannot meet
    limit = (cutoff - offset) / factor
    limits = []
    waiting = [variable]
    while waiting:
        variable = waiting.pop()
        highest = -_next_above(-limit, program.steps[variable])
        relation = program.applications.get(variable)
        if relation and relation.symbol == "maximum":
            waiting += [relation.a, relation.b]
        elif relation and relation.symbol == "/":
            # If a/b < limit, then limit·b - a is a positive multiple of this divisor.
            of_a, of_b = program.steps[relation.a], program.steps[relation.b]
            if of_a and of_b:
                highest -= common_divisor([of_a, limit * of_b]) / program.spans[relation.b].high
        limits.append((variable, highest))
    return limits


def _operand_ranges(
    relation: Combination | Application, spans: dict[int, Span]
) -> Iterator[tuple[int, Fraction | float, Fraction | float]]:
    """Yield the ranges to which a relation's result confines its operands."""
    result = spans[relation.result]
    if isinstance(relation, Combination):
        image = relation.image(spans)
        if result.low <= image.low and image.high <= result.high:
            return
        terms = {
            each: spans[each].times(factor) for each, factor in relation.factors.items() if factor
        }
        for variable, term in terms.items():
            # The other terms add up to the image less this one.
            own = Span(result.low - (image.high - term.high), result.high - (image.low - term.low))
            yield variable, *own.times(1 / relation.factors[variable])
    elif relation.symbol == "maximum":
        yield from ((operand, -math.inf, result.high) for operand in (relation.a, relation.b))
    elif relation.symbol == "minimum":
        yield from ((operand, result.low, math.inf) for operand in (relation.a, relation.b))
    elif relation.symbol not in ("*", "/"):  # whose rows do as much
        low, high, _ = spans[relation.a].interval
        if _hardly_narrower(result, relation.image(spans)):
            return
        yield relation.a, _shaved(relation, spans, low, high), _shaved(relation, spans, high, low)


def _hardly_narrower(span: Span, image: Interval) -> bool:
    least, most, _ = span.interval
    return bool(max(least - image.low, image.high - most) <= MIN_NARROWING * (most - least))


def _shaved(relation: Application, spans: dict[int, Span], end: float, other_end: float) -> float:
    """Move one end of a function's operand inward, past the pieces that miss the result's range."""
    result = spans[relation.result].interval
    b = spans[relation.b].interval
    for _ in range(N_SHAVINGS):
        # The first piece is the end alone, so that one which need not move is seen at once.
        grid = np.r_[end, np.linspace(end, other_end, N_PIECES + 1)]
        pieces = Interval(np.minimum(grid[:-1], grid[1:]), np.maximum(grid[:-1], grid[1:]))
        image = apply_interval(relation.symbol, pieces, pieces if relation.a == relation.b else b)
        is_possible = (image.low <= result.high) & (image.high >= result.low)
        if not is_possible.any():
            return float(other_end)
        first = int(is_possible.argmax())
        end, other_end = grid[first], grid[first + 1]
        if first == 0:
            break
    return float(end)
