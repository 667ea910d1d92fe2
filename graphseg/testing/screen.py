"""Intervals on very many sets at once, which leave only a few for the oracle to settle."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg.costs.algebra import Atom, Connected, Cost, Function, Number, Pairing
from graphseg.costs.compile.sums import GraphAtom
from graphseg.costs.constraints import ALLOWANCE
from graphseg.costs.numerics.rounding import EPSILON, Interval, enclose
from graphseg.costs.numerics.summation import split_digits
from graphseg.costs.operators import apply_interval
from graphseg.costs.straight_line import StraightLineProgram, run
from graphseg.graph.core import Graph
from graphseg.testing.claims import CONSTANTS, SAME, Lambda2, Optimum, Placed, SetExpression, place
from graphseg.testing.oracle import Oracle, all_terms, meet, paid_terms
from graphseg.testing.representatives import is_quadratic, representatives

BLOCK = 2**14
ZERO = Interval(np.float64(0), np.float64(0))


class Part(NamedTuple):
    """A value, and its size if nothing in it cancelled. A constraint is 0 where met, else +inf."""

    value: Interval
    magnitude: Interval


class Screen:
    """Encloses on one graph. A set is a number whose bit i tells whether node i is in it."""

    def __init__(self, graph: Graph, is_regular: bool = False) -> None:
        """Make the oracles too, which find an optimum among the sets that this leaves.

        On a graph that `is_regular`, it pays to look for sets that stand for the others.
        """
        self.graph, self.full, self.is_regular = graph, 2**graph.n_nodes - 1, is_regular
        self._representatives = functools.cache(self._find_representatives)
        shortlist = functools.cache(self._shortlist)
        self.oracle = Oracle(graph, shortlist=shortlist)
        self.coarse_oracle = Oracle(graph, self.oracle.digits // 2, shortlist)
        self._form = functools.cache(lambda atom: GraphAtom.place(atom, graph).form)

    def masks(self, sets: Array) -> Mask:
        """Return a row for each set."""
        return np.asarray(sets[:, None] >> np.arange(self.graph.n_nodes).clip(max=63) & 1 == 1)

    def cases(self, n_sets: int, sets: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield S and T in blocks. The first `n_sets` of them range over `sets`.

        By default those are all the non-empty proper sets.
        """
        n_choices = self.full - 1 if sets is None else len(sets)
        count = n_choices**n_sets
        for start in range(0, count, BLOCK):
            t, s = np.divmod(np.arange(start, min(start + BLOCK, count)), min(count, n_choices))
            yield (s + 1, t + 1) if sets is None else (sets[s], sets[t])

    def representatives(self, *programs: StraightLineProgram) -> Array | None:
        """Return sets on which some programs of one set take all their values, if few will do."""
        leaves = (x.part for program in programs for x in program if isinstance(x, Placed))
        parts = tuple(dict.fromkeys(x for x in leaves if not isinstance(x, CONSTANTS)))
        if self.is_regular and parts and all(map(is_quadratic, parts)):
            return self._representatives(parts)
        return None

    def _find_representatives(self, atoms: tuple[Atom, ...]) -> Array | None:
        def values(masks: Mask) -> Floats:
            return np.transpose([self._leaf(x, s)[0].low for x in atoms for s in (masks, ~masks)])

        return representatives(self.graph.n_nodes, values)

    def enclose(self, program: StraightLineProgram, s: Array, t: Array) -> Part:
        """Run what `place` gives. An interval that is the same for all sets may be one number."""

        @functools.cache
        def distinct(nodes: SetExpression) -> tuple[Mask, Array]:
            used, position = np.unique(nodes.of(s, t) & self.full, return_inverse=True)
            return self.masks(used), position

        def on_leaf(leaf: Placed) -> Part:
            if isinstance(leaf.part, Number):
                return _plain(Interval(*np.full(2, leaf.part.value)))
            if isinstance(leaf.part, Optimum | Lambda2):
                return _plain(self._constant(leaf.part))
            masks, position = distinct(leaf.nodes)
            value, size = (
                Interval(*(x[position] for x in span)) for span in self._leaf(leaf.part, masks)
            )
            return Part(value, size)

        return run(program, on_leaf, _step)

    def _constant(self, leaf: Optimum | Lambda2) -> Interval:
        number = self.oracle.constant(leaf)
        return _points(np.float64(np.inf)) if number is None else enclose(number)

    def _leaf(self, leaf: Any, masks: Mask) -> tuple[Interval, Interval]:
        match leaf:
            case Atom():
                terms = all_terms(form := self._form(leaf), self.graph)
                paid = paid_terms(form, self.graph, masks)[:, terms != 0]
                return _sums(paid, terms[terms != 0]), _sums(paid, abs(terms[terms != 0]))
            case Function(function):
                values = np.array([float(function(self.graph, sealed(x.copy()))) for x in masks])
                return _points(values), _points(abs(values))
            case Connected() | Pairing():
                is_met = np.fromiter(meet(leaf, self.graph, masks), bool)
                return (_points(np.where(is_met, 0, np.inf)),) * 2
        raise TypeError(f"expected a cost, not {type(leaf).__name__}")

    def _shortlist(self, cost: Cost) -> Mask:
        """Return the sets that may have the least cost, or some set if none has a value."""
        program, ceiling, kept = place(cost), math.inf, []
        for s, t in self.cases(1, self.representatives(program)):
            low, high, maybe_undefined, _ = np.broadcast_arrays(
                *self.enclose(program, s, t).value, s
            )
            ceiling = high.min(initial=ceiling, where=~maybe_undefined)
            kept.append((s, low))
        sets, low = map(np.concatenate, zip(*kept, strict=True))
        sets = sets[(low <= ceiling) & (low < np.inf)]
        return self.masks(sets if len(sets) else np.array([1]))


def comparison(symbol: str, a: Part, b: Part, allowed: Interval) -> Interval:
    """Enclose the constraint that a exceeds b, or for "=" differs from it, by at most so much."""
    excess = apply_interval("-", a.value, b.value)
    excess = apply_interval("abs", excess) if symbol == "=" else excess
    return apply_interval("where", ZERO, apply_interval("-", allowed, excess))


def _step(symbol: str, *parts: Part) -> Part:
    a, b = parts[0], parts[-1]
    if symbol == SAME:
        return a
    if symbol == "subject to":
        restrict = functools.partial(apply_interval, "where")
        return _plain(functools.reduce(restrict, (part.value for part in parts)))
    if symbol in ("≤", "="):
        total = apply_interval("+", a.magnitude, b.magnitude)
        met = comparison(symbol, a, b, apply_interval("*", total, _points(np.float64(ALLOWANCE))))
        return Part(met, met)
    value = apply_interval(symbol, *(part.value for part in parts))
    return Part(value, _magnitude(symbol, _plain(value).magnitude, a, b))


def _magnitude(symbol: str, least: Interval, a: Part, b: Part) -> Interval:
    """Enclose the oracle's magnitude of an operation, which is at least its absolute value."""
    if symbol in ("+", "sum_over_parts", "-", "/"):
        other = b.value if symbol == "/" else b.magnitude
        return apply_interval("/" if symbol == "/" else "+", a.magnitude, other)
    if symbol in ("*", "**"):
        most = apply_interval(symbol, a.magnitude, b.magnitude if symbol == "*" else b.value).high
    elif symbol == "log":
        most = apply_interval("+", least, apply_interval("/", a.magnitude, a.value)).high
    elif symbol in ("abs", "minimum", "maximum", "max_over_parts"):
        most = np.fmax(a.magnitude.high, b.magnitude.high)
    else:
        return least
    return least._replace(high=most)


def _plain(value: Interval) -> Part:
    return Part(value, apply_interval("abs", value))


def _points(values: Any) -> Interval:
    """Enclose floats, of which any that is not finite is undefined."""
    values = np.where(np.isfinite(values), values, np.inf)[()]
    return Interval(values, values, values == np.inf)


def _sums(paid: Mask, terms: Floats) -> Interval:
    never = np.isinf(terms)
    finite = np.where(never, 0, terms)
    totals = np.where(paid[:, never].any(axis=1), np.inf, paid @ finite)
    is_exact = np.array_equal(next(split_digits([finite], len(finite)))[0], finite)
    error = 0.0 if is_exact else (len(terms) + 2) * EPSILON * (paid @ abs(finite))
    return Interval(totals - error, totals + error, totals == np.inf)
