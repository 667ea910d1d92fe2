"""Objects: level sets whose outlines are steep against the usual slope of their ground.

They are sought upwards and downwards in each of a few principal components. The search with the
most to show in round objects leads, since the others also find the gaps between those.
"""

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.graph.components import pieces
from graphseg.image.aggregation.scans.level_sets import MIN_AREA, Parts, Terrain, best_level_sets
from graphseg.image.graphs import SuperpixelGraph

# An object needs this share of the typical outline's slope, or this if its search does not lead,
_FAINT_SHARE = 0.12
_RIVAL_SHARE = 0.4
_SPECK_SHARE = 0.07  # and this share of the upper quartile of the areas.
# If the typical outline is no steeper than blurred noise makes it, only sure objects are kept.
_NOISE_STEEPNESS = 0.35
_SURE_STEEPNESS = 0.5
_HOLE_SHARE = 0.15  # of the median area: a smaller piece of ground is filled
# An object of this area, or of this share of the picture, is the ground of further objects,
_GROUND_AREA = 2**16
_GROUND_SHARE = 0.2
_MIN_GROUND_ROUNDNESS = 0.1  # unless it sprawls, as a clump does.
_MAX_NESTING = 3


def find_objects(terrains: list[Terrain]) -> tuple[Array, Mask]:
    """Return each leaf's segment, and whether that is an object rather than a ground."""
    graph = terrains[0].graph
    n_axes = graph.labels.ndim
    ground_area = min(_GROUND_AREA * 4 ** (n_axes - 2), _GROUND_SHARE * graph.areas.sum())
    grounds = np.zeros(graph.n_nodes, int)
    is_object = np.zeros(graph.n_nodes, bool)
    for _ in range(_MAX_NESTING):
        searches = [best_level_sets(each, sign, grounds) for each in terrains for sign in (1, -1)]
        searches.sort(key=lambda search: -search[1].scores @ search[1].roundness)
        owners, parts = _combine(graph, searches)
        segments = np.where(owners, grounds.max() + owners, grounds)
        is_host = np.bincount(grounds, owners)[grounds] > 0
        is_object &= ~is_host  # or it would be parted round its guests
        is_large = (parts.areas > ground_area) & (parts.roundness > _MIN_GROUND_ROUNDNESS)
        is_ground = np.append(False, is_large)[owners]
        if not is_ground.any():
            break
        grounds = np.where(is_ground, segments, grounds)
        is_object = is_ground & np.append(False, parts.roughness > 1)[owners]
    return _fill_holes(graph, pieces(graph, segments), is_object | (owners > 0) & ~is_ground)


def _combine(graph: SuperpixelGraph, searches: list[tuple[Array, Parts]]) -> tuple[Array, Parts]:
    """Keep the clear parts of each search in turn, unless they touch those of an earlier one."""
    owners, leading = searches[0]
    if not len(leading.areas):
        return owners, leading
    slopes = np.exp(leading.log_slopes / leading.lengths)
    order = np.argsort(slopes)
    totals = leading.scores[order].cumsum()
    median = order[np.searchsorted(totals, totals[-1] / 2)]  # by score
    typical = slopes[median]
    min_steepness = 0 if leading.steepness[median] > _NOISE_STEEPNESS else _SURE_STEEPNESS
    min_area = _SPECK_SHARE * np.percentile(leading.areas[slopes >= _FAINT_SHARE * typical], 75)

    ends = np.array([graph.tails, graph.heads])
    owners = np.zeros_like(owners)
    n_earlier = 0
    for found, parts in searches:
        min_slope = typical * (_FAINT_SHARE if parts is leading else _RIVAL_SHARE)
        is_steep = parts.log_slopes >= parts.lengths * np.log(min_slope)
        is_steep &= parts.steepness > min_steepness
        is_kept = np.append(False, is_steep & (parts.areas >= min_area))
        is_kept[found[ends[:, owners[ends].any(axis=0)]]] = False
        owners = np.where(is_kept[found], n_earlier + found, owners)
        n_earlier += len(parts.areas)
    return owners, Parts(*np.hstack([parts for _, parts in searches]))


def _fill_holes(graph: SuperpixelGraph, segments: Array, is_object: Mask) -> tuple[Array, Mask]:
    """Give each small piece of ground to an object beside it."""
    if not is_object.any():
        return segments, is_object
    areas = np.bincount(segments, graph.areas)
    min_area = max(_HOLE_SHARE * np.median(areas[np.unique(segments[is_object])]), MIN_AREA)
    is_hole = ~is_object & (areas[segments] < min_area)
    hosts = np.arange(len(areas))
    for inner, outer in (graph.tails, graph.heads), (graph.heads, graph.tails):
        is_rim = is_hole[inner] & is_object[outer]
        hosts[segments[inner[is_rim]]] = segments[outer[is_rim]]
    return hosts[segments], is_object | is_hole
