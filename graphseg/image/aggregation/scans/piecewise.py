"""Merging a scan's leaves by the piecewise-constant model of Mumford and Shah.

A boundary stays if the log-likelihood that it gains exceeds a penalty for its length, and if it is
a step. Either its sides differ by several times what the rougher varies beyond the noise, where two
parts of a ramp differ by √12 times that, or it is much steeper than both. So shading, texture and
blurred rims make no segments.
"""

from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.image.aggregation.agglomeration import agglomerate, size_factors
from graphseg.image.aggregation.scans.level_sets import Terrain
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.aggregation.tree import MergeTree
from graphseg.image.graphs import SuperpixelGraph

_PENALTY_PER_FACE = 7  # in nats
_MIN_CONTRAST = 5  # in deviations beyond the noise
_MIN_STEP_SLOPE = 4.5  # in harmonic means of the rougher side's slope
_MIN_EXCESS_VARIANCE = 0.05
_MIN_THICKNESS = 1.7  # a thinner region may be one level of a blurred edge
_NOISE_AREA = 16  # a smaller region may be noise


def merge_within(
    graph: SuperpixelGraph,
    measured: Measurements,
    segments: Array,
    terrains: Sequence[Terrain] = (),
) -> MergeTree:
    """Merge the leaves. Those of different `segments` stay apart at the default height.

    Blurred steps are found only with the slopes of `terrains`.
    """
    is_outline = segments[graph.tails] != segments[graph.heads]
    channels = np.moveaxis(measured.values, -1, 0)  # squared one at a time, to spare memory
    squares = [graph.sums(np.square(each, dtype=float)) for each in channels]
    statistics = RegionStatistics(
        graph=graph,
        boundary_sums=np.column_stack(
            [graph.lengths, is_outline, *(x.log_slopes for x in terrains)]
        ),
        region_sums=np.column_stack(
            [graph.areas, graph.node_attributes["border"], *(x.flatness for x in terrains)]
        ),
        moments=np.column_stack([graph.sums(measured.values), *squares]),
    )
    return MergeTree(graph.labels, *agglomerate(statistics, _strengths, height=0.5))


def _strengths(statistics: RegionStatistics) -> Floats:
    """Score each boundary: above ½ if it stays, and then by its gain, so that specks go first."""
    tails, heads = statistics.graph.tails, statistics.graph.heads
    areas = statistics.areas
    means, mean_squares = statistics.mean_moments()
    excess = np.maximum(mean_squares - means**2 - 1, _MIN_EXCESS_VARIANCE)
    squares = (means[tails] - means[heads]) ** 2
    contrasts = (squares / np.maximum(excess[tails], excess[heads])).sum(axis=1)
    # The texture that both sides share counts as noise.
    distances = (squares / (1 + np.minimum(excess[tails], excess[heads]))).sum(axis=1)
    ward = distances * areas[tails] * areas[heads] / (areas[tails] + areas[heads])
    gains = ward / 2 * size_factors(statistics, _NOISE_AREA) ** 2
    penalties = _PENALTY_PER_FACE * (statistics.lengths + means.shape[1] + 4)
    flatness = statistics.means(statistics.appearance_sums)
    slopes = np.exp(statistics.cue_sums[:, 1:] / statistics.lengths[:, None])
    steepness = (slopes * np.minimum(flatness[tails], flatness[heads])).max(axis=1, initial=0)
    sharpness = np.maximum(contrasts / _MIN_CONTRAST**2, (steepness / _MIN_STEP_SLOPE) ** 2)
    is_thick = 2 * areas >= _MIN_THICKNESS * statistics.sum_around(statistics.lengths)
    sharpness[~(is_thick[tails] & is_thick[heads])] = 1
    evidence = np.minimum(gains / penalties, sharpness)
    is_outline = statistics.cue_sums[:, 0] > 0
    factors = size_factors(statistics)
    if_kept = 1 - 5 / (factors**3 * np.log(2 + gains) + 10)  # from ½ to 1
    if_dropped = factors * evidence / (evidence + 1)  # from 0 to ½
    return np.asarray(np.where(is_outline | (evidence > 1), if_kept, if_dropped))
