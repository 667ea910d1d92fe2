"""The connected level sets of a graph of leaves that have the steepest outlines.

The connected parts of the sets {value > level}, for all levels, form the component tree. A part of
area A scores c²·A^0.8, where c is the mean along its outline of log(slope / limit). The disjoint
parts with the highest total are chosen. So each has a threshold of its own, and a whole object
outscores the spots within it.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel
from graphseg.graph.components import find_root
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.graphs import SuperpixelGraph

MIN_AREA = 12
_AREA_POWER = 0.8
# A long part counts as so many pieces of this roundness, or a vessel would score more in pieces.
_PIECE_ROUNDNESS = 0.3
_MIN_STEEPNESS = 1.8  # the limit, in harmonic means of the ground's slope
_LUCK = 2.0  # noise raises the c of an outline of length L by up to this over √L
# A part that is smoother than its ground, and less round than this, is a gap between objects.
_MIN_SMOOTH_ROUNDNESS = 0.3
_PLATEAU_FACTOR = 0.01  # on the least slope, so that no outline crosses a blank area


class Terrain(NamedTuple):
    """One channel of a scan on its graph of leaves."""

    graph: SuperpixelGraph
    levels: Array  # by leaf
    flatness: Floats  # by leaf, the sum of 1 / slope
    log_slopes: Floats  # summed along each edge

    @classmethod
    def of(cls, graph: SuperpixelGraph, channel: Measurements) -> "Terrain":
        """Measure the slopes."""
        slopes = channel.edge_slopes()
        flatness = graph.sums(1 / slopes)
        slopes[slopes == slopes.min()] *= _PLATEAU_FACTOR
        log_slopes = graph.boundary_means(np.log(slopes.take(graph.faces)).mean(axis=0))
        levels = graph.means(channel.values)[:, 0].astype(np.float32)
        return cls(graph, levels, flatness, graph.lengths * log_slopes)


class Parts(NamedTuple):
    """Sets of leaves, each named by its lowest."""

    areas: Floats
    flatness: Floats
    lengths: Floats  # of the outline
    log_slopes: Floats  # summed along it
    roundness: Floats  # the isoperimetric quotient, which is 1 for a square or a cube
    roughness: Floats  # the harmonic mean of the slope, against the ground's
    steepness: Floats  # c
    scores: Floats

    def take(self, places: Array) -> "Parts":
        """Return some of the parts."""
        return Parts(*(each[places] for each in self))


def best_level_sets(terrain: Terrain, sign: int, grounds: Array) -> tuple[Array, Parts]:
    """Choose bright parts, or dark ones if the sign is -1, of up to half of each ground.

    Return each leaf's place among them, from 1, or else 0; and the parts.
    """
    graph = terrain.graph
    count = graph.n_nodes
    ground_areas = np.bincount(grounds, graph.areas)[grounds]
    usual_slopes = ground_areas / np.bincount(grounds, terrain.flatness)[grounds]
    descent = np.argsort(-sign * terrain.levels, kind="stable")
    ranks = np.argsort(descent)
    inner = grounds[graph.tails] == grounds[graph.heads]
    ends = np.array([graph.tails[inner], graph.heads[inner]])
    uppers, lowers = np.where(np.less(*ranks[ends]), ends, ends[::-1])
    # An edge counts plus at its upper end and minus at its lower, so it cancels within a part.
    lengths, log_slopes = (
        np.subtract(np.bincount(uppers, x, count), np.bincount(lowers, x, count), dtype=float)
        for x in (graph.lengths[inner], terrain.log_slopes[inner])
    )
    # A ground's own outline counts against a part, or its blurred rim would make objects.
    rims = sum(np.bincount(x, graph.lengths * ~inner, count) for x in (graph.tails, graph.heads))
    lengths += rims
    log_slopes += rims * np.log(_PLATEAU_FACTOR * usual_slopes)
    parts = Parts(
        graph.areas.astype(float),
        terrain.flatness.copy(),
        lengths,
        log_slopes,
        *np.zeros((4, count)),
    )
    order = np.argsort(ranks[lowers])
    parents = np.arange(count)
    _grow_tree(uppers[order], lowers[order], parts, parents.copy(), parents)

    is_level_set = terrain.levels != terrain.levels[parents]  # and not just some of a plateau
    scored = is_level_set & (parts.areas >= MIN_AREA) & (parts.areas <= ground_areas / 2)
    _score(parts, np.flatnonzero(scored), usual_slopes, graph.labels.ndim)
    chosen = np.full(count, -1)
    _choose_disjoint(descent, parents, parts.scores, np.zeros(count), chosen)
    names, owners = np.unique(np.append(-1, chosen), return_inverse=True)
    return owners[1:], parts.take(names[1:])


def _score(parts: Parts, places: Array, usual_slopes: Floats, n_axes: int) -> None:
    """Fill in the roundness, roughness, steepness and score of some parts."""
    areas, flatness, lengths, log_slopes, *_ = parts.take(places)
    usual = usual_slopes[places]
    roundness = np.minimum(2 * n_axes * areas ** (1 - 1 / n_axes) / lengths, 1) ** 2
    roughness = areas / flatness / usual
    steepness = log_slopes / lengths - np.log(_MIN_STEEPNESS * usual) - _LUCK / np.sqrt(lengths)
    is_gap = (roughness < 1) & (roundness < _MIN_SMOOTH_ROUNDNESS)
    parts.roundness[places] = roundness
    parts.roughness[places] = roughness
    parts.steepness[places] = steepness
    n_pieces = np.maximum(_PIECE_ROUNDNESS / roundness, 1)
    sizes = n_pieces * (areas / n_pieces) ** _AREA_POWER
    parts.scores[places] = ~is_gap * steepness.clip(0) ** 2 * sizes


@kernel
def _grow_tree(uppers: Array, lowers: Array, parts: Parts, forest: Array, parents: Array) -> None:
    """Lower the level past the edges, in order, and add each part to the larger that it joins."""
    for edge in range(len(uppers)):
        child = find_root(forest, uppers[edge])
        parent = lowers[edge]
        if child != parent:
            forest[child] = parents[child] = parent
            parts.areas[parent] += parts.areas[child]
            parts.flatness[parent] += parts.flatness[child]
            parts.lengths[parent] += parts.lengths[child]
            parts.log_slopes[parent] += parts.log_slopes[child]


@kernel
def _choose_disjoint(
    descent: Array, parents: Array, scores: Floats, best_within: Floats, chosen: Array
) -> None:
    """Add up the best totals towards the root, and then hand each choice down to its leaves."""
    for part in descent:
        if parents[part] != part:
            best_within[parents[part]] += max(scores[part], best_within[part])
    for part in descent[::-1]:
        chosen[part] = chosen[parents[part]]
        if chosen[part] < 0 and scores[part] > best_within[part]:
            chosen[part] = part
