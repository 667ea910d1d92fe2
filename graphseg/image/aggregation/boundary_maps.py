"""Segments from a caller's own boundary probabilities."""

import numpy as np
from skimage import morphology, segmentation

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg.graph.core import Graph
from graphseg.image.aggregation.agglomeration import agglomerate, size_factors
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.aggregation.tree import MergeTree
from graphseg.image.arrays import regions
from graphseg.image.arrays.geodesic import geodesic_voronoi
from graphseg.image.graphs import region_graph
from graphseg.image.inputs import relative_spacing
from graphseg.image.picture import Picture

# A step onto a pixel of probability p costs 1 + (p · scale) ** power, so that a path's cost is
# nearly that of its strongest boundary.
_STEP_COST_SCALE = 10
_STEP_COST_POWER = 6
# A region with no more area than this away from the boundaries, by their probability, is a speck.
_SPECK_AREA = 20
_NO_DATA_STEP_COST = 1e9  # finite, so that a label still reaches an area that the mask cuts off


def boundary_map_tree(
    boundaries: Floats, picture: Picture, leaves: Array | None, min_leaves: int
) -> MergeTree:
    """Merge by the mean probability along each boundary. The leaves default to the map's basins."""
    if leaves is None:
        leaves = _catchment_basins(boundaries, picture.has_data)
        if leaves.max() < min_leaves:
            leaves = regions.singletons(picture.has_data)
    statistics = _statistics(boundaries, leaves, relative_spacing(None, picture))
    return MergeTree(leaves, *agglomerate(statistics, _mean_probabilities, height=0.5))


def label_boundary_map(boundaries: Floats, picture: Picture, markers: Array) -> Array:
    """Give each pixel the label that reaches it across the weakest boundaries."""
    step_costs = 1 + (_STEP_COST_SCALE * boundaries) ** _STEP_COST_POWER
    if picture.mask is not None:
        step_costs[~picture.mask] = _NO_DATA_STEP_COST
    _, labels = geodesic_voronoi(markers, step_costs, relative_spacing(None, picture))
    return labels


def _statistics(boundaries: Floats, leaves: Array, spacing: Array | None) -> RegionStatistics:
    graph = region_graph(leaves, spacing)
    sums = graph.lengths * graph.boundary_means(graph.on_faces(boundaries))
    return RegionStatistics(
        graph=Graph.from_edges(graph.n_nodes, graph.tails, graph.heads),  # frees the faces
        boundary_sums=np.column_stack([graph.lengths, sums]),
        region_sums=graph.sums(1 - boundaries)[:, None],
    )


def _catchment_basins(boundaries: Floats, has_data: Mask) -> Array:
    is_minimum = morphology.local_minima(boundaries, connectivity=1) & (boundaries < 0.5)
    minima = regions.connected(is_minimum)
    basins = in_background_if_large(
        boundaries.size, lambda: segmentation.watershed(boundaries, minima, mask=has_data)
    )
    # Each area that holds no such minimum becomes a basin too.
    return regions.connected((basins + 1) * has_data)


def _mean_probabilities(statistics: RegionStatistics) -> Floats:
    means = statistics.cue_sums[:, 0] / statistics.lengths
    return np.asarray(means * size_factors(statistics, 2 * _SPECK_AREA))
