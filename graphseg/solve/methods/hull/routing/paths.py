"""A round of flows along shortest paths, with one level of clusters.

Under lengths that are exponential in the congestion, shortest paths are the direction in which a
soft maximum of the congestion falls fastest. So a round is a Frank-Wolfe step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg._clock import check_time
from graphseg.solve.methods.hull.routing.clusters import NO_CLUSTER, ClusterLevel, Clusters, Hubs
from graphseg.solve.methods.hull.routing.forests import Exits
from graphseg.solve.methods.hull.routing.graph import RoutingGraph

# The lengths are brought up to date with the load after so many hubs.
HUBS_PER_UPDATE = 4
# No exponent is below this, so that no length underflows.
MIN_LENGTH_EXPONENT = -100


class Steering(NamedTuple):
    """A round is to replace the fraction `step` of a routing whose congestion is given.

    An edge's length grows as exp(`sharpness` · congestion), and follows the congestion from hub to
    hub.
    """

    congestion: Floats
    step: float
    sharpness: float


class TreeRound(NamedTuple):
    """Some hubs gather the mass near them, and each spreads it over the graph along a tree."""

    clusters: Clusters
    trees: tuple[Exits, ...]  # by commodity

    @classmethod
    def drawn(
        cls, network: RoutingGraph, steering: Steering, width: int, rng: np.random.Generator
    ) -> "TreeRound":
        """Draw `width` hubs, and give each a tree of shortest paths."""
        share = network.share
        one_parent = np.zeros(len(share), np.int64)
        no_capacity = np.zeros(len(share))  # so that as many hubs are drawn as the width allows
        hubs = Hubs.drawn(one_parent, share, no_capacity, width, rng)

        congestion, step, sharpness = steering
        forest = network.forest(_lengths(network, sharpness, congestion), hubs.nodes)
        is_reached = forest.root >= 0
        commodities = hubs.commodity_by_node(forest, is_reached)
        clusters = Clusters(forest.root, is_reached, commodities, forest.exits)

        trees = []
        load = abs(network.deliver(forest.exits, share))
        mass_left = 1.0
        for k, mass in enumerate(_masses(clusters, share)):
            if k % HUBS_PER_UPDATE == 0:
                check_time()
                # The mass that is left is expected to crowd the edges as the old routing does.
                of_this_round = network.congestion(load) + mass_left * congestion
                after_the_step = (1 - step) * congestion + step * of_this_round
                lengths = _lengths(network, sharpness, after_the_step)
            trees.append(network.forest(lengths, hubs.nodes[k : k + 1]).exits)
            load += abs(network.deliver(trees[-1], share * mass))
            mass_left -= mass
        return cls(clusters, tuple(trees))

    def route(self, network: RoutingGraph) -> Iterator[ClusterLevel]:
        """Yield the only level. Each hub's flow to all the nodes is a block of one column."""
        share = network.share
        senders = zip(self.trees, _masses(self.clusters, share), strict=True)
        flows = (network.deliver(tree, share * mass)[:, None] for tree, mass in senders)
        yield self.clusters.gathered(network, self.clusters.as_one_parent)._replace(flows=flows)


def _masses(clusters: Clusters, share: Floats) -> Floats:
    """Return the mass of each commodity."""
    return np.asarray(np.bincount(clusters.commodities - NO_CLUSTER, share)[1:], float)


def _lengths(network: RoutingGraph, sharpness: float, congestion: Floats) -> Floats:
    exponents = np.maximum(sharpness * (congestion - congestion.max()), MIN_LENGTH_EXPONENT)
    return np.asarray(np.exp(exponents) / network.graph.weights)
