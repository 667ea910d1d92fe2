"""Two ways to route all the mass once. Each is a recipe, so that its flows need not be stored."""

import functools
import math
from collections.abc import Iterator

import attrs
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from graphseg._arrays import Array, Floats
from graphseg.costs.rounding import EPSILON
from graphseg.graph.core import Graph
from graphseg.solve.bounds.routing.forests import Forest, flow_from_roots, shortest_forest
from graphseg.solve.evidence import Round, Tier

# Flows are made in blocks of about this many numbers.
BLOCK = 2**19
# Path lengths follow the load after this many hubs.
HUBS_AT_ONCE = 4


@attrs.frozen(eq=False, slots=False)
class Roads:
    """A graph with no loops and positive weights, and each node's share of the mass."""

    graph: Graph
    share: Floats

    def forest(self, lengths: Floats, roots: Array) -> Forest:
        """Join each node to its nearest root."""
        return shortest_forest(self.graph.arcs, lengths[self._edge], roots.astype(np.int64))

    def deliver(self, forest: Forest, demand: Floats) -> Floats:
        """Return the flow that brings each node its demand from its root."""
        return flow_from_roots(self.graph.arcs, self._signed_edge, forest, demand)

    @functools.cached_property
    def incidence(self) -> scipy.sparse.csr_array:
        """A row for each edge, with 1 at its tail and -1 at its head."""
        graph = self.graph
        ends = np.column_stack([graph.tails, graph.heads]).ravel()
        rows = np.arange(0, len(ends) + 1, 2, dtype=ends.dtype)
        signs = np.tile([1.0, -1.0], graph.n_edges)
        return scipy.sparse.csr_array((signs, ends, rows), (graph.n_edges, graph.n_nodes))

    @functools.cached_property
    def _signed_edge(self) -> Array:
        graph, edges = self.graph, np.arange(self.graph.n_edges)
        signed = np.empty(2 * graph.n_edges, np.int64)
        signed[graph.edge_arcs], signed[graph.arcs.reverse[graph.edge_arcs]] = edges, ~edges
        return signed

    @functools.cached_property
    def _edge(self) -> Array:
        return np.maximum(self._signed_edge, ~self._signed_edge)


@attrs.frozen(eq=False)
class Electrical:
    """Electrical flows down nested clusters, of at most `width` children each.

    A cluster is divided no further once its mass is within its hub's `capacity`.
    """

    roads: Roads
    conductances: Floats
    capacity: Floats
    width: int
    seed: int

    def tiers(self) -> Iterator[Tier]:
        """Yield the flows."""
        graph, share, rng = self.roads.graph, self.roads.share, np.random.default_rng(self.seed)
        parents = np.zeros(graph.n_nodes, np.int64)
        parents[self.roads.forest(graph.weights, np.array([share.argmax()])).root < 0] = -1
        while (parents >= 0).any():
            is_inner = (parents[graph.tails] == parents[graph.heads]) & (parents[graph.tails] >= 0)
            hubs, turns = _draw_hubs(parents, share, self.capacity, self.width, rng)
            forest = self.roads.forest(np.where(is_inner, 1 / graph.weights, np.inf), hubs)
            cells = forest.root + 1
            is_last = np.bincount(cells, share, graph.n_nodes + 1)[1:] <= self.capacity
            is_last |= np.bincount(cells, share > 0, graph.n_nodes + 1)[1:] == 1
            is_last = is_last[forest.root] & (parents >= 0)
            turn = np.full(graph.n_nodes, -1)
            turn[hubs] = turns
            tier = Tier(
                parents,
                forest.root,
                is_last,
                np.where(parents >= 0, turn[forest.root], -1),
                -self.roads.deliver(forest, share * is_last),
                (),
            )
            yield tier._replace(
                flows=self._flows(tier, self.conductances * is_inner, hubs[turns == 0])
            )
            parents = np.where(is_last, -1, forest.root)

    def _flows(self, tier: Tier, conductances: Floats, grounded: Array) -> Iterator[Floats]:
        """One factorisation serves all the parents, and one solve the j-th child of each."""
        is_live = tier.parents >= 0
        is_live[grounded] = False
        incidence = self.roads.incidence[:, is_live]
        currents = scipy.sparse.diags_array(conductances) @ incidence
        factors = scipy.sparse.linalg.splu(
            scipy.sparse.csc_array(incidence.T @ currents),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        for turns in _blocks(tier, len(conductances)):
            yield currents @ factors.solve(_demands(tier, self.roads.share, turns)[is_live])


@attrs.frozen(eq=False)
class ShortestPaths:
    """Some hubs gather the mass near them, and each spreads it over the graph along a tree.

    The flows are to replace the fraction `step` of a routing whose congestion is given. An edge's
    length grows as exp(`sharpness` · congestion), and follows the congestion from hub to hub.
    """

    roads: Roads
    congestion: Floats
    step: float
    sharpness: float
    width: int
    seed: int

    def tiers(self) -> Iterator[Tier]:
        """Yield the flows."""
        share, rng = self.roads.share, np.random.default_rng(self.seed)
        everything = np.zeros(len(share), np.int64)
        hubs, turns = _draw_hubs(everything, share, 0 * share, self.width, rng)
        forest = self.roads.forest(self._lengths(self.congestion), hubs)
        is_reached, turn = forest.root >= 0, np.full(len(share), -1)
        turn[hubs] = turns
        gathering = -self.roads.deliver(forest, share)
        masses = np.bincount(forest.root[is_reached], share[is_reached], len(share))[hubs]
        flows = self._flows(hubs, masses, gathering)
        turn = np.where(is_reached, turn[forest.root], -1)
        yield Tier(is_reached - 1, forest.root, is_reached, turn, gathering, flows)

    def _flows(self, hubs: Array, masses: Array, gathering: Floats) -> Iterator[Floats]:
        roads, load, left = self.roads, abs(gathering), 1.0
        for start in range(0, len(hubs), HUBS_AT_ONCE):
            expected = load / roads.graph.weights + left * self.congestion
            lengths = self._lengths((1 - self.step) * self.congestion + self.step * expected)
            for k in range(start, min(start + HUBS_AT_ONCE, len(hubs))):
                flow = roads.deliver(
                    roads.forest(lengths, hubs[k : k + 1]), roads.share * masses[k]
                )
                load, left = load + abs(flow), left - masses[k]
                yield flow[:, None]

    def _lengths(self, congestion: Floats) -> Floats:
        exponents = np.maximum(self.sharpness * (congestion - congestion.max()), -100)
        return np.asarray(np.exp(exponents) / self.roads.graph.weights)


def carry(roads: Roads, recipe: Round) -> tuple[Floats, float]:
    """Return a round's load on each edge, and by how much in all its flows miss their demands."""
    share, outflow = roads.share, roads.incidence.T
    load, error, n_tiers = np.zeros(roads.graph.n_edges), 0.0, 0
    try:
        for tier in recipe.tiers():
            last = np.where(tier.is_last, share, 0)
            gathered = np.bincount(tier.hubs + 1, last, len(share) + 1)[1:]
            load += abs(tier.gathering)
            error += abs(outflow @ tier.gathering - last + gathered).sum()
            turn, n_tiers = 0, n_tiers + 1
            for flows in tier.flows:
                turns = turn + np.arange(flows.shape[1])
                load += abs(flows).sum(axis=1)
                error += abs(outflow @ flows - _demands(tier, share, turns)).sum()
                turn += len(turns)
    except RuntimeError:  # SuperLU met a zero pivot, with weights too far apart
        return load, math.inf
    # The demands and the divergences are rounded too.
    most_arcs = int(np.diff(roads.graph.arcs.first).max())
    return load, error + 4 * EPSILON * (most_arcs * load.sum() + 4 * n_tiers * len(share))


def _blocks(tier: Tier, n_edges: int) -> list[Array]:
    """Divide the turns of a tier into runs whose flows fit in a block."""
    count = tier.turns.max() + 1
    return np.array_split(np.arange(count), -(-count // max(BLOCK // n_edges, 4)))


def _demands(tier: Tier, share: Floats, turns: Array) -> Floats:
    """Return, in a column for each of some consecutive turns, what must flow out of each node."""
    nodes = np.flatnonzero((tier.turns >= turns[0]) & (tier.turns <= turns[-1]))
    columns, parents = tier.turns[nodes] - turns[0], tier.parents + 1

    def table(rows: Array, count: int) -> Array:
        return np.bincount(rows * len(turns) + columns, share[nodes], count * len(turns)).reshape(
            count, -1
        )

    totals = np.bincount(parents, share)
    spread = table(parents[nodes], len(totals)) / np.where(totals > 0, totals, 1)[:, None]
    sources = np.where(tier.is_last[nodes], tier.hubs[nodes], nodes)
    return np.asarray(table(sources, len(share)) - spread[parents] * share[:, None])


def _draw_hubs(
    parents: Array, share: Floats, capacity: Floats, width: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw nodes by mass in each parent, as many as it needs. Return them and their turns."""
    nodes = np.flatnonzero((parents >= 0) & (share > 0))
    with np.errstate(all="ignore"):
        nodes = nodes[np.lexsort((rng.exponential(size=len(nodes)) / share[nodes], parents[nodes]))]
        wanted = np.bincount(parents[nodes], share[nodes] / capacity[nodes])
    turns = np.arange(len(nodes)) - np.searchsorted(parents[nodes], parents[nodes])
    is_hub = turns < np.minimum(2 + 3 * wanted, width)[parents[nodes]]
    return nodes[is_hub], turns[is_hub]
