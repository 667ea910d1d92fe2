"""The steps of the model of scans, without markers."""

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.image.aggregation.scans.basins import basins
from graphseg.image.aggregation.scans.level_sets import Terrain
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.aggregation.scans.necks import split_at_necks
from graphseg.image.aggregation.scans.objects import find_objects
from graphseg.image.aggregation.scans.piecewise import merge_within
from graphseg.image.aggregation.tree import MergeTree
from graphseg.image.arrays import regions
from graphseg.image.graphs import region_graph

_N_COMPONENTS = 3  # the principal ones, in which objects and edges are sought


def scan_tree(measured: Measurements, leaves: Array | None, min_leaves: int) -> MergeTree:
    """Find objects and flat regions. Clumps part at their necks, unless the leaves are given."""
    if leaves is not None:
        return _outlined(measured, leaves)[0]
    tree, is_object = _outlined(measured, basins(measured, min_leaves))
    segments = split_at_necks(tree.cut(), is_object, measured.sides)
    return refined_tree(measured, tree.leaves, segments)


def refined_tree(measured: Measurements, leaves: Array, segments: Array) -> MergeTree:
    """Cut the leaves along the boundaries of the segments, and merge within those first."""
    pieces = regions.connected(segments * (leaves.max() + np.int64(1)) + leaves)
    graph = region_graph(pieces, measured.spacing)
    return merge_within(graph, measured, regions.labels_under(pieces, segments))


def _outlined(measured: Measurements, leaves: Array) -> tuple[MergeTree, Mask]:
    """Return a tree that keeps the outlines of objects, and the pixels that lie in those."""
    graph = region_graph(leaves, measured.spacing)
    means = graph.means(measured.values)
    axes = np.linalg.eigh(np.atleast_2d(np.cov(means.T, bias=True)))[1].astype(np.float32)
    terrains = [
        Terrain.of(graph, measured._replace(values=measured.values @ axis[:, None]))
        for axis in axes.T[-_N_COMPONENTS:]
    ]
    segments, is_object = find_objects(terrains)
    return merge_within(graph, measured, segments, terrains), np.append(False, is_object)[leaves]
