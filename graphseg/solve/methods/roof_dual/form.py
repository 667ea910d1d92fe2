"""The standard form: unary terms and an undirected signed cut, rounded down to integers."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.atoms import cut, mass
from graphseg.costs.compile.energy import CutEnergy
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem, standard_form

SUPPORTS = (
    Feature.SET
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
    | Feature.PAIRS
)
# Elimination has a table for the labels of at most so many nodes.
MAX_WIDTH = 22
# The edges of a node add up to at most so many bits, which leaves room for that many nodes' terms.
BITS = 55
# Terms are multiples of this, since they are halved for arcs and again for the doubled graph.
GRAIN = 4
# The exponent of the least positive float.
MIN_EXPONENT = -1074
# An infinite edge counts as so many times any node's finite terms. More would cost digits.
INFINITE_FACTOR = 2.0**12
# The sum of many integers is taken in two halves of so many bits.
HALF_BITS = 32


class SignedCut(NamedTuple):
    """constant + unit·(unary(S) + the weights of the edges between S and its complement).

    Attributes
    ----------
    is_barred : bool array of two rows
        Whether it is infinite to have only an edge's tail in S, and to have only its head. Such an
        edge has no weight, and costs `infinity` units in that case.
    """

    constant: Fraction
    unit: float
    unary: Array
    tails: Array
    heads: Array
    weights: Array
    is_barred: Mask
    infinity: int

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.unary)

    @property
    def cut_costs(self) -> Array:
        """In two rows, what each edge costs with only its tail in S, and with only its head."""
        return np.where(self.is_barred, self.infinity, self.weights)

    def plus(self, units: Array) -> Fraction:
        """Return the constant plus some integer terms, whose sum may be too large for an int64."""
        high, low = units >> HALF_BITS, units & (2**HALF_BITS - 1)
        total = (int(high.sum()) << HALF_BITS) + int(low.sum())
        return self.constant + Fraction(self.unit) * total

    def value(self, labels: Mask) -> Fraction:
        """Return the cost of a set."""
        ends = np.stack([labels[self.tails], labels[self.heads]])
        return self.plus(np.r_[self.unary[labels], self.cut_costs[ends & ~ends[::-1]]])

    def roof(self, flows: Array) -> Fraction:
        """Return the least value of the linear function that a flow puts below the cost."""
        constants, slopes = self._linearised(flows)
        return self.plus(np.r_[constants, np.minimum(self.unary + slopes, 0)])

    def residuals(self, flows: Array, parts: Sequence[Array]) -> Iterator["SignedCut"]:
        """Yield the residual of the edges within each of some disjoint lists of nodes."""
        owner = np.full(self.n_nodes, -1)
        position = np.zeros(self.n_nodes, np.int64)
        for number, nodes in enumerate(parts):
            owner[nodes] = number
            position[nodes] = np.arange(len(nodes))
        owners = owner[self.tails]
        inner = np.flatnonzero((owners >= 0) & (owners == owner[self.heads]))
        inner = inner[np.argsort(owners[inner], kind="stable")]
        starts = np.searchsorted(owners[inner], np.arange(1, len(parts)))

        for nodes, edges in zip(parts, np.split(inner, starts), strict=False):
            part = self._replace(
                constant=Fraction(),
                unary=np.zeros(len(nodes), np.int64),
                tails=position[self.tails[edges]],
                heads=position[self.heads[edges]],
                weights=self.weights[edges],
                is_barred=self.is_barred[:, edges],
            )
            constants, slopes = part._linearised(flows[edges])
            yield part._replace(constant=-part.plus(constants), unary=-slopes)

    def posed(self, enumerate_up_to: int = ENUMERATE_UP_TO) -> Problem:
        """Return the problem of this cost without its constant.

        It has one more node, with no terms, so that the others may be all in the set or all out.
        """
        tails, heads = self.tails, self.heads
        forward, backward = np.where(self.is_barred, np.inf, self._floats_below(self.weights))
        is_directed = not np.array_equal(forward, backward)
        if is_directed:
            tails, heads = np.r_[tails, heads], np.r_[heads, tails]
            forward = np.r_[forward, backward]
        graph = Graph.from_edges(
            self.n_nodes + 1, tails, heads, directed=is_directed, edge_attributes={"cost": forward}
        )
        cost = cut("cost")
        if self.unary.any():
            cost += mass(np.append(self._floats_below(self.unary), 0))
        return Problem.of_set(cost, graph, enumerate_up_to=enumerate_up_to)

    def _linearised(self, flows: Array) -> tuple[Array, Array]:
        """Return the constants of the edges' linear bounds, and each node's slope in their sum."""
        is_negative = self.weights < 0
        slopes = np.zeros(self.n_nodes, np.int64)
        np.add.at(slopes, self.tails, flows)
        np.add.at(slopes, self.heads, np.where(is_negative, flows, -flows))
        return (self.weights - flows)[is_negative], slopes

    def _floats_below(self, units: Array) -> Floats:
        rounded = units.astype(float)
        is_above = rounded.astype(np.int64) > units
        return np.where(is_above, np.nextafter(rounded, -np.inf), rounded) * self.unit


@standard_form
def _energy_of(problem: Problem) -> CutEnergy | None:
    """Return the objective's terms, if it is a sum that rewards cutting some edge."""
    objective = problem.canonical.objective
    if not isinstance(objective, Sum):
        return None
    energy = problem.canonical.reducer.energy_below(objective)
    return energy if energy.cut.min(initial=0) < 0 else None


def accepts(problem: Problem) -> bool:
    """Tell whether the objective is a signed cut plus masses."""
    return _energy_of(problem) is not None


def is_worth_the_time(problem: Problem, budget: Budget) -> bool:
    """Tell whether it leaves time to search, or has the terms on nodes that a flow needs."""
    n_edges = problem.graph.n_edges
    needed = work.roof_dual_without_flow(n_edges) + work.search_setup(n_edges)
    if not budget.is_too_late_for(needed):
        return True
    energy = _energy_of(problem)
    assert energy is not None
    return not (problem.free.all() and np.array_equal(energy.inside, energy.outside))


@standard_form
def signed_cut_of(problem: Problem) -> SignedCut:
    """Return a cost that is at most the objective on every set that respects the seeds."""
    return signed_cut_in(problem, unit=None)


def signed_cut_in(problem: Problem, unit: float | None) -> SignedCut:
    """Return that cost in a unit, which is a power of two. By default `BITS` sets it."""
    energy = _energy_of(problem)
    assert energy is not None
    energy = energy.with_exact_unary()
    tails, heads, costs = _pairs(problem, energy.cut)
    is_barred = np.isinf(costs)
    costs = np.where(is_barred, 0.0, costs)

    def strength_of(sizes: Floats) -> float:
        n_nodes = problem.graph.n_nodes
        return float(
            (np.bincount(tails, sizes, n_nodes) + np.bincount(heads, sizes, n_nodes)).max()
        )

    sizes = abs(costs).max(axis=0)
    strength = strength_of(sizes)
    infinity = 0.0
    if is_barred.any():
        infinity = INFINITE_FACTOR * max(strength, abs(energy.unary).max())
        strength = strength_of(sizes + infinity * is_barred.any(axis=0))
    unit = unit or math.ldexp(1, max(math.frexp(strength)[1] - BITS, MIN_EXPONENT))

    # A term of twice the strength decides its node as surely as a larger one, or as a seed.
    clipped = problem.with_fixed(energy.unary).clip(-2 * strength, 2 * strength)
    is_held_in = clipped == -2 * strength
    constant = energy.constant + exact_sum(energy.outside)
    constant += exact_sum(energy.unary, is_held_in) - exact_sum(clipped, is_held_in)
    unary = _units_below(clipped, unit)

    # a·x·(1 - y) + b·y·(1 - x) = (a + b)/2·[x ≠ y] + (a - b)/2·(x - y). If a is infinite, take -b.
    forward, backward = _units_below(costs, unit)
    if problem.graph.directed:
        forward = np.where(is_barred[0], -backward, forward)
        backward = np.where(is_barred[1], -forward, backward)
        np.add.at(unary, tails, (forward - backward) // 2)
        np.add.at(unary, heads, (backward - forward) // 2)
    weights = (forward + backward) // 2
    infinite_units = int(_units_below(np.array(infinity), unit))
    kept = np.flatnonzero((weights != 0) | is_barred.any(axis=0))
    edges = tails[kept], heads[kept], weights[kept], is_barred[:, kept]
    return SignedCut(constant, unit, unary, *edges, infinite_units)


def _pairs(problem: Problem, cut: Floats) -> tuple[Array, Array, Floats]:
    """Return each pair of neighbours, and its terms in both directions."""
    network = problem.canonical.reducer.network
    tails, heads = network.tails, network.heads
    if not network.directed:  # whose loops have no term
        return tails, heads, np.stack([cut, cut])
    upward = np.flatnonzero(tails < heads)
    downward = problem.graph.arcs.reverse[upward]
    return tails[upward], heads[upward], np.stack([cut[upward], cut[downward]])


def _units_below(terms: Floats, unit: float) -> Array:
    """Round finite terms down to multiples of the grain."""
    with np.errstate(under="ignore"):
        grains = np.floor(terms / (GRAIN * unit)).astype(np.int64)
    has_underflowed = (terms < 0) & (grains == 0)
    return np.asarray(GRAIN * (grains - has_underflowed))
