"""A Potts model on the pixels near the boundaries of a labelling, solved tile by tile."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.graph.core import Graph
from graphseg.image.arrays.grid import edge_spans, grid_edges
from graphseg.solve.api.partition import partition
from graphseg.solve.methods.pairwise.solve import BRIEF_EXPANSION

# A tile is halved until it is within both limits.
_MAX_TILE_PIXELS = 2**19
_MAX_TILE_WORK = 1_000_000  # its doubtful pixels times the square of its labels

#: Gives what some pixels, by their flat indices, pay for each of some rising labels.
UnaryTerms: TypeAlias = Callable[[Array, Array], Floats]


def refine_boundaries(
    labels: Array, is_free: Mask, terms: UnaryTerms, weight: float, sides: Array
) -> None:
    """Relabel the pixels beside a boundary. A face costs `weight`, and -1 is no data."""
    doubtful = _near_a_boundary(labels) & is_free
    tiles = [tuple(slice(0, n) for n in labels.shape)]
    while tiles:
        tile = tiles.pop()
        count = np.count_nonzero(doubtful[tile])
        if not count:
            continue
        margin = tuple(slice(max(x.start - 1, 0), x.stop + 1) for x in tile)
        names = np.flatnonzero(np.bincount(labels[margin].ravel() + 1)[1:])
        if doubtful[tile].size <= _MAX_TILE_PIXELS and count * len(names) ** 2 <= _MAX_TILE_WORK:
            is_open = np.zeros(labels[margin].shape, bool)
            inner = (
                slice(x.start - y.start, x.stop - y.start)
                for x, y in zip(tile, margin, strict=True)
            )
            is_open[tuple(inner)] = doubtful[tile]
            corner = np.array([x.start for x in margin])[:, None]
            pixels = np.ravel_multi_index(tuple(corner + np.nonzero(is_open)), labels.shape)
            found = _solve(labels[margin], is_open, names, terms(pixels, names), weight, sides)
            labels.put(pixels, found)
        else:
            axis = int(np.argmax(doubtful[tile].shape))
            start, stop = tile[axis].start, tile[axis].stop
            halves = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
            tiles += [(*tile[:axis], half, *tile[axis + 1 :]) for half in halves]


def _near_a_boundary(labels: Array) -> Mask:
    near = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        lines = np.moveaxis(labels, axis, 0)
        own = np.moveaxis(near, axis, 0)
        differs = (lines[1:] != lines[:-1]) & (np.minimum(lines[1:], lines[:-1]) >= 0)
        own[1:] |= differs
        own[:-1] |= differs
    return near


def _solve(
    labels: Array, is_open: Mask, names: Array, unary: Floats, weight: float, sides: Array
) -> Array:
    """Return the open pixels' labels. Their other neighbours become part of their terms."""
    if len(names) == 1:
        return names
    tails, heads = grid_edges(labels.shape)
    nodes = np.where(is_open.ravel(), is_open.cumsum() - 1, -1)
    flat = labels.ravel()
    edges = np.flatnonzero(is_open.take(tails) | is_open.take(heads))
    tails, heads = tails[edges], heads[edges]
    weights = weight / edge_spans(labels.shape, sides)[edges]
    for own, other in (tails, heads), (heads, tails):
        is_held = (nodes[other] < 0) & (flat[other] >= 0)
        cells = nodes[own[is_held]], np.searchsorted(names, flat[other[is_held]])
        np.subtract.at(unary, cells, weights[is_held])
    inner = np.minimum(nodes[tails], nodes[heads]) >= 0
    graph = Graph.from_edges(len(unary), nodes[tails[inner]], nodes[heads[inner]], weights[inner])
    return np.asarray(names[partition(graph, unary=unary, methods=[BRIEF_EXPANSION]).labels])
