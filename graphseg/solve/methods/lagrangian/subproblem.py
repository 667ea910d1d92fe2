"""The Lagrangian subproblem as plain data, and two changes to it that know nothing of costs.

It is the inequality, for every non-empty set S that respects the fixed nodes,

    cut(S) + unary(S) + constant + Σ H(x(S)) - z(S)² ≥ 0.

Each x is a mass, which is a sum over the nodes of S, and z is a mass plus an offset.

The network has the graph's nodes first. Any others are *auxiliary*: they turn terms on groups of
nodes into a cut, which equals those terms when each is on its best side. They have no mass.
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import add_down
from graphseg.graph.core import Graph
from graphseg.solve.core.summands import Summands

# The states of a node, as in `Problem.fixed`.
FREE = -1
FIXED_OUT = 0
FIXED_IN = 1

# A quotient that should be a whole number is raised by this factor before it is rounded down.
ROOM_FOR_ROUNDING = 1 + 1e-12


class ConvexTerm(NamedTuple):
    """A piecewise linear H of a mass, by its corners. It is infinite beyond the first and last."""

    mass: Floats
    xs: Floats
    ys: Floats


class Connectivity(NamedTuple):
    """Only sets count that are connected in each of some layers of arcs, which may be none.

    No such set has more of `mass`, which is not negative, than `capacity`.
    """

    first: Array = np.zeros((0, 1), np.uint32)  # by layer and node: where its arcs begin
    head: Array = np.zeros(0, np.uint32)
    mass: Floats = np.zeros(0)
    capacity: float = 0.0
    noise: float = 0.0  # the most by which a sum of the mass is off


class Subproblem(NamedTuple):
    """The terms of the inequality."""

    network: Graph  # with the cut's weights, which are not negative and may be infinite
    unary: Floats
    constant: float
    convex: tuple[ConvexTerm, ...]
    z: Floats
    z_offset: float
    fixed: Array  # the state of each node
    connectivity: Connectivity = Connectivity()

    @property
    def z_range(self) -> tuple[float, float]:
        """The least and the greatest z of any set."""
        least = self.z_offset + self.z.clip(max=0).sum()
        greatest = self.z_offset + self.z.clip(min=0).sum()
        return least, greatest

    @property
    def big_m(self) -> float:
        """More than the other terms can take off: a set that cuts so much meets the inequality."""
        convex = sum(abs(term.ys.min()) for term in self.convex)
        square = max(np.square(self.z_range))
        return float(2 * (abs(self.unary).sum() + abs(self.constant) + convex + square)) or 1.0

    @property
    def capacities(self) -> Floats:
        """The weight of each arc, but at most `big_m`."""
        return np.minimum(self.network.capacities, self.big_m)


def with_pairs_together(subproblem: Subproblem, pairs: Array) -> Subproblem:
    """Admit only the sets that hold both or neither node of each pair, by infinite edges."""
    if not len(pairs):
        return subproblem
    old = subproblem.network
    ones, others = pairs.T
    network = Graph.from_edges(
        old.n_nodes,
        np.r_[old.tails, ones, others],
        np.r_[old.heads, others, ones],
        np.r_[old.weights, np.full(2 * len(pairs), np.inf)],
        directed=old.directed,
    )
    return subproblem._replace(network=network)


def relaxed_to_heaviest_edges(subproblem: Subproblem) -> Subproblem | None:
    """Replace the cut by unary terms that bound it, if the size of a set is limited.

    In a set of at most k nodes, each node has at most k - 1 neighbours. So it cuts at least the
    weight of all its edges but the k - 1 heaviest. This proves a planted clique with no flow.
    """
    network = subproblem.network
    positive = [term for term in subproblem.convex if term.mass.min() > 0]
    max_size = min((term.xs[-1] / term.mass.min() for term in positive), default=math.inf)
    if not max_size < network.n_nodes:
        return None
    n_kept = math.floor(max_size * ROOM_FOR_ROUNDING) - 1

    first = network.arcs.first.astype(int)
    tails = np.repeat(np.arange(network.n_nodes), np.diff(first))
    weights = subproblem.capacities
    heaviest_first = weights[np.lexsort((-weights, tails))]
    ranks = np.arange(len(tails)) - first[tails]
    lighter = np.where(ranks < n_kept, 0, heaviest_first)
    rounded_down = 1 - Summands(heaviest_first).error
    least_cuts = np.bincount(tails, lighter, network.n_nodes) * rounded_down

    no_edges = Graph.from_edges(network.n_nodes, tails[:0], tails[:0], weights[:0])
    return subproblem._replace(network=no_edges, unary=add_down(subproblem.unary, least_cuts))
