"""Nested clusters, and the demands that spread each one's mass over its parent.

A parent is divided by drawing some of its nodes as *hubs*. Each node joins the cluster of the hub
that is nearest. The j-th children of all the parents form one *commodity*: the parents are
disjoint, so one flow can serve them all.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.solve.methods.hull.routing.forests import ABSENT, Exits, Forest
from graphseg.solve.methods.hull.routing.graph import RoutingGraph

# The parent, hub and commodity of a node that takes no part in a level.
NO_CLUSTER = ABSENT
# A parent draws so many hubs, and so many more for each that its mass would just fill.
MIN_HUBS = 2
HUBS_PER_FILLED_HUB = 3


class Clusters(NamedTuple):
    """One level of nested clusters, as a proof keeps it.

    Attributes
    ----------
    hubs : int array
        By node, the node that heads its cluster, or `NO_CLUSTER`.
    is_last : bool array
        Whether the node's cluster is divided no further. Its mass then leaves from its hub.
    commodities : int array
        The number of the node's cluster among its parent's children.
    forest
        The trees along which those last clusters bring their mass to their hubs.
    """

    hubs: Array
    is_last: Mask
    commodities: Array
    forest: Exits

    @property
    def as_one_parent(self) -> Array:
        """The parents of a first level, whose clusters divide all that is routed."""
        return np.where(self.hubs >= 0, 0, NO_CLUSTER)

    @property
    def as_parents(self) -> Array:
        """The parents of the next level."""
        return np.where(self.is_last, NO_CLUSTER, self.hubs)

    def gathered(self, network: RoutingGraph, parents: Array) -> "ClusterLevel":
        """Return the level with the flow to its hubs, and with no other flow yet."""
        gathering = -network.deliver(self.forest, network.share * self.is_last)
        return ClusterLevel(parents, self.hubs, self.is_last, self.commodities, gathering, ())


class ClusterLevel(NamedTuple):
    """Some `Clusters`, and the flows that spread each one's mass over its parent.

    Attributes
    ----------
    parents : int array
        By node, a label of its parent, or `NO_CLUSTER`.
    gathering : array
        The flow on each edge that brings the mass of the last clusters to their hubs.
    flows
        Blocks with a row for each edge, and a column for each commodity.
    """

    parents: Array
    hubs: Array
    is_last: Mask
    commodities: Array
    gathering: Floats
    flows: Iterable[Floats]

    def supplies(self, share: Floats, commodities: Array) -> Floats:
        """Return what must flow out of each node, in a column for each of a run of commodities."""
        is_sender = (self.commodities >= commodities[0]) & (self.commodities <= commodities[-1])
        senders = np.flatnonzero(is_sender)
        columns = self.commodities[senders] - commodities[0]
        n_columns = len(commodities)

        def add_up(rows: Array, n_rows: int) -> Array:
            """Add each sender's mass up in a row, and in the column of its commodity."""
            cells = rows * n_columns + columns
            return np.bincount(cells, share[senders], n_rows * n_columns).reshape(n_rows, -1)

        sources = np.where(self.is_last[senders], self.hubs[senders], senders)
        sent = add_up(sources, len(share))

        parent_rows = self.parents - NO_CLUSTER
        parent_masses = np.bincount(parent_rows, share)
        child_masses = add_up(parent_rows[senders], len(parent_masses))
        child_shares = child_masses / np.where(parent_masses > 0, parent_masses, 1)[:, None]
        received = child_shares[parent_rows] * share[:, None]
        return np.asarray(sent - received)


class Hubs(NamedTuple):
    """The nodes that head a level's clusters, and the commodity of each."""

    nodes: Array
    commodities: Array

    @classmethod
    def drawn(
        cls, parents: Array, share: Floats, capacity: Floats, width: int, rng: np.random.Generator
    ) -> "Hubs":
        """Draw up to `width` nodes by mass in each parent, and fewer if their capacity suffices."""
        nodes = np.flatnonzero((parents >= 0) & (share > 0))
        with np.errstate(all="ignore"):
            # Sorting by exponential variates over the masses draws without replacement.
            keys = rng.exponential(size=len(nodes)) / share[nodes]
            nodes = nodes[np.lexsort((keys, parents[nodes]))]
            n_filled = np.bincount(parents[nodes], share[nodes] / capacity[nodes])
        n_hubs = np.minimum(MIN_HUBS + HUBS_PER_FILLED_HUB * n_filled, width)
        first_of_parent = np.searchsorted(parents[nodes], parents[nodes])
        place_in_parent = np.arange(len(nodes)) - first_of_parent
        is_hub = place_in_parent < n_hubs[parents[nodes]]
        return cls(nodes[is_hub], place_in_parent[is_hub])

    def commodity_by_node(self, forest: Forest, takes_part: Mask) -> Array:
        """Return the commodity of each node's root, in a forest that grew from the hubs."""
        of_hub = np.full(len(takes_part), NO_CLUSTER)
        of_hub[self.nodes] = self.commodities
        return np.where(takes_part, of_hub[forest.root], NO_CLUSTER)


def sums_by_hub(hubs: Array, terms: Array) -> Array:
    """Add each node's term up at its hub, if it has one."""
    return np.bincount(hubs - NO_CLUSTER, terms, len(hubs) + 1)[1:]
