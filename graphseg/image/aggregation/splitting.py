"""More segments than a merge tree has leaves."""

import math

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.components import components
from graphseg.graph.core import Graph
from graphseg.image.aggregation.agglomeration import agglomerate
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.graphs import region_graph
from graphseg.image.regions import connected, labels_under, relabel


def split(leaves: Array, n_segments: int) -> Array:
    """Cut the leaves along a grid, and rejoin the smallest pieces until `n_segments` are left."""
    side = math.ceil((np.count_nonzero(leaves) / n_segments) ** (1 / leaves.ndim))
    while (pieces := _gridded(leaves, side)).max() < n_segments:
        side = math.floor(0.8 * side)
    graph, leaf = region_graph(pieces), labels_under(pieces, leaves)
    within = leaf[graph.tails] == leaf[graph.heads]
    links = Graph.from_edges(graph.n_nodes, graph.tails[within], graph.heads[within])
    areas = graph.areas[:, None]
    statistics = RegionStatistics(links, graph.lengths[within, None], areas, areas[:, :0], [])
    pairs, _ = agglomerate(statistics, lambda s: s.areas[s.graph.tails] + s.areas[s.graph.heads])
    return relabel(pieces, components(graph.n_nodes, *pairs[: graph.n_nodes - n_segments].T))


def _gridded(leaves: Array, side: int) -> Array:
    blocks: list[Array] = list(np.ix_(*(np.arange(n) // side for n in leaves.shape)))
    is_black = sum(blocks) % 2 == 1
    return connected(np.where(is_black, -leaves, leaves))
