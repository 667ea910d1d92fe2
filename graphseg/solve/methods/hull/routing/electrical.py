"""A round of electrical flows, down nested clusters.

With B the incidence matrix and C the conductances, the flow that meets the supplies b with the
least energy is C·B·v, where the potentials v solve the Laplacian system Bᵀ·C·B·v = b. Such a flow
spreads over all paths, so a few rounds have a low congestion.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg._factors import SymmetricFactors
from graphseg.graph.core import Graph
from graphseg.solve.methods.hull.routing.clusters import (
    NO_CLUSTER,
    ClusterLevel,
    Clusters,
    Hubs,
    sums_by_hub,
)
from graphseg.solve.methods.hull.routing.graph import RoutingGraph

# Flows are made in blocks of about this many numbers, but with room for at least so many flows.
NUMBERS_PER_BLOCK = 2**19
MIN_FLOWS_PER_BLOCK = 4


class ElectricalRound(NamedTuple):
    """Electrical flows down nested clusters, from the whole graph on."""

    conductances: Floats
    levels: tuple[Clusters, ...]

    @classmethod
    def drawn(
        cls,
        network: RoutingGraph,
        conductances: Floats,
        capacity: Floats,
        width: int,
        rng: np.random.Generator,
    ) -> "ElectricalRound":
        """Divide each cluster into at most `width`, until its mass is within its hub's capacity."""
        graph = network.graph
        share = network.share
        levels = []
        parents = np.where(network.hops < np.inf, 0, NO_CLUSTER)
        while (parents >= 0).any():
            check_time()
            takes_part = parents >= 0
            hubs = Hubs.drawn(parents, share, capacity, width, rng)
            lengths = np.where(_is_within_a_parent(graph, parents), 1 / graph.weights, np.inf)
            forest = network.forest(lengths, hubs.nodes)

            is_light = sums_by_hub(forest.root, share) <= capacity
            is_one_node = sums_by_hub(forest.root, share > 0) == 1
            is_last = takes_part & (is_light | is_one_node)[forest.root]
            commodities = hubs.commodity_by_node(forest, takes_part)
            levels.append(Clusters(forest.root, is_last, commodities, forest.exits))
            parents = levels[-1].as_parents
        return cls(conductances, tuple(levels))

    def route(self, network: RoutingGraph) -> Iterator[ClusterLevel]:
        """Yield the levels with their flows."""
        parents = self.levels[0].as_one_parent
        for clusters in self.levels:
            level = clusters.gathered(network, parents)
            conductances = self.conductances * _is_within_a_parent(network.graph, parents)
            is_a_hub = clusters.hubs == np.arange(len(parents))
            one_of_each_parent = np.flatnonzero(is_a_hub & (clusters.commodities == 0))
            yield level._replace(flows=_currents(network, level, conductances, one_of_each_parent))
            parents = clusters.as_parents


def _is_within_a_parent(graph: Graph, parents: Array) -> Mask:
    of_tails = parents[graph.tails]
    return np.asarray((of_tails >= 0) & (of_tails == parents[graph.heads]))


def _currents(
    network: RoutingGraph, level: ClusterLevel, conductances: Floats, grounded: Array
) -> Iterator[Floats]:
    """Yield a level's flows. One factorisation serves all of them, and one solve a commodity.

    The `grounded` nodes have a potential of 0, which makes the Laplacian invertible.
    """
    is_unknown = level.parents >= 0
    is_unknown[grounded] = False
    incidence = network.incidence[:, is_unknown]
    to_currents = scipy.sparse.diags_array(conductances) @ incidence
    laplacian = SymmetricFactors(incidence.T @ to_currents)

    n_commodities = level.commodities.max() + 1
    flows_per_block = max(NUMBERS_PER_BLOCK // len(conductances), MIN_FLOWS_PER_BLOCK)
    n_blocks = math.ceil(n_commodities / flows_per_block)
    for commodities in np.array_split(np.arange(n_commodities), n_blocks):
        supplies = level.supplies(network.share, commodities)
        yield to_currents @ laplacian.solve(supplies[is_unknown])
