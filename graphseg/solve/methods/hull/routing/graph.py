"""The graph on which mass is routed. A flow on an edge is positive from its tail to its head."""

import functools

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats
from graphseg.graph.core import Graph
from graphseg.solve.methods.hull.routing.forests import (
    Exits,
    Forest,
    flow_from_roots,
    shortest_forest,
)

# A star of at most so many members uses its greatest load, and a larger one half of all its load.
# `costs.compile.stars` says why.
MAX_UNPOOLED_STAR = 3


@attrs.frozen(eq=False, slots=False)
class RoutingGraph:
    """A graph with no loops and positive weights, and each node's share of the mass.

    The nodes from `n_own` on are the centres of stars, whose edges share one weight.
    """

    graph: Graph
    share: Floats
    hops: Floats  # from the heaviest node
    n_own: int

    @classmethod
    def of(
        cls, n_nodes: int, tails: Array, heads: Array, weights: Floats, mass: Floats
    ) -> "RoutingGraph":
        """Leave out the mass that cannot be reached, which then counts as an error of a routing."""
        graph = Graph(n_nodes, tails, heads, weights)
        n_own = len(mass)
        mass = np.pad(mass, (0, n_nodes - n_own))
        hops = csgraph.dijkstra(graph.to_scipy(), indices=mass.argmax(), unweighted=True)
        share = np.where(np.isinf(hops), 0, mass) / mass.sum()
        return cls(graph, share, hops, n_own)

    def congestion(self, load: Floats) -> Floats:
        """Return the share of its weight that each edge uses."""
        heads = self.graph.heads
        if self.n_own < self.graph.n_nodes:
            is_pooled = (heads >= self.n_own) & (np.bincount(heads)[heads] > MAX_UNPOOLED_STAR)
            half_of_star = np.bincount(heads, load)[heads] / 2
            load = np.where(is_pooled, half_of_star, load)
        return load / self.graph.weights

    def forest(self, lengths: Floats, roots: Array) -> Forest:
        """Join each node to its nearest root, given the length of each edge."""
        return shortest_forest(self.graph.arcs, lengths[self._edge_of_arc], roots.astype(np.int64))

    def deliver(self, exits: Exits, demand: Floats) -> Floats:
        """Return the flow that brings each node its demand from its root."""
        return flow_from_roots(self.graph.arcs, self._signed_edge_of_arc, exits, demand)

    @functools.cached_property
    def incidence(self) -> scipy.sparse.csr_array:
        """A row for each edge, with 1 at its tail and -1 at its head."""
        graph = self.graph
        ends = np.column_stack([graph.tails, graph.heads]).ravel()
        row_starts = np.arange(0, len(ends) + 1, 2, dtype=ends.dtype)
        signs = np.tile([1.0, -1.0], graph.n_edges)
        return scipy.sparse.csr_array((signs, ends, row_starts), (graph.n_edges, graph.n_nodes))

    @functools.cached_property
    def _signed_edge_of_arc(self) -> Array:
        """Each arc's edge, or its bitwise complement if the arc runs from head to tail."""
        graph = self.graph
        edges = np.arange(graph.n_edges)
        signed = np.empty(2 * graph.n_edges, np.int64)
        signed[graph.edge_arcs] = edges
        signed[graph.arcs.reverse[graph.edge_arcs]] = ~edges
        return signed

    @functools.cached_property
    def _edge_of_arc(self) -> Array:
        return np.maximum(self._signed_edge_of_arc, ~self._signed_edge_of_arc)
