"""Merging regions, weakest boundaries first, while scoring the boundaries anew as they grow."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.graph.components import components
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.superpixels.merging import cheapest_edges

# This share of the boundaries, the weakest, may go between one scoring and the next.
_SHORT_ROUND = 0.06
_LONG_ROUND = 0.25
_SPECK_SHARE = 1 / 3000  # of the picture: a smaller region is worth a segment only in proportion

#: Gives the strength of each boundary.
EdgeScorer: TypeAlias = Callable[[RegionStatistics], Floats]


class MergeRound(NamedTuple):
    """The merges between one scoring and the next."""

    statistics: RegionStatistics  # before them
    strengths: Floats  # of all boundaries
    edges: Array  # the boundaries that go
    group: Array  # each region's new number


def size_factors(statistics: RegionStatistics, full_area: float | None = None) -> Floats:
    """Return 1 for each boundary, or less if a side is below an area; by default, a speck's."""
    if full_area is None:
        full_area = _SPECK_SHARE * statistics.areas.sum()
    return np.asarray(np.minimum(statistics.areas[statistics.smaller_sides] / full_area, 1))


def merge_rounds(
    statistics: RegionStatistics, scorer: EdgeScorer, height: float | None = None
) -> Iterator[MergeRound]:
    """Merge until no two regions touch.

    If the `height` of the cut is given, nothing merges above it while anything can below it. The
    cut is then safe from long rounds, which large scans need.
    """
    while statistics.graph.n_edges:
        graph = statistics.graph
        strengths = scorer(statistics)
        edges = _weakest(statistics, strengths, _SHORT_ROUND if height is None else _LONG_ROUND)
        if height is not None and strengths[edges[0]] <= height:
            edges = edges[strengths[edges] <= height]
        group = components(graph.n_nodes, graph.tails[edges], graph.heads[edges])
        yield MergeRound(statistics, strengths, edges, group)
        statistics = statistics.contract(group)


def agglomerate(
    statistics: RegionStatistics, scorer: EdgeScorer, height: float | None = None
) -> tuple[Array, Floats]:
    """Return the `pairs` and `heights` of a `MergeTree` whose leaves are these regions.

    No merge is lower than those that made its two parts.
    """
    # For each present region: one of its leaves, and the height at which it formed.
    leaf_of = np.arange(statistics.graph.n_nodes)
    height_of = np.zeros(len(leaf_of))
    pairs = [np.empty((0, 2), int)]
    heights = [np.empty(0)]
    for present, strengths, edges, group in merge_rounds(statistics, scorer, height):
        ends = np.column_stack([present.graph.tails[edges], present.graph.heads[edges]])
        new_heights = np.maximum(strengths[edges], height_of[ends].max(axis=1))
        pairs.append(leaf_of[ends])
        heights.append(new_heights)

        _, first_of_group = np.unique(group, return_index=True)
        leaf_of = leaf_of[first_of_group]
        height_of = height_of[first_of_group]
        np.maximum.at(height_of, group[ends[:, 0]], new_heights)
    order = np.argsort(np.concatenate(heights), kind="stable")
    return np.concatenate(pairs)[order], np.concatenate(heights)[order]


def _weakest(statistics: RegionStatistics, strengths: Floats, share: float) -> Array:
    """Choose weak boundaries, weakest first, each the weakest of its smaller region.

    So a small region never bridges two large ones, and the chosen boundaries close no cycle.
    """
    graph = statistics.graph
    weakest_of = cheapest_edges(graph.n_nodes, graph.tails, graph.heads, strengths)
    n_considered = max(1, int(share * len(strengths)))
    weak = np.argsort(strengths, kind="stable")[:n_considered]
    return np.asarray(weak[weakest_of[statistics.smaller_sides[weak]] == weak])
