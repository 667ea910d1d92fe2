"""From markers to a label for each leaf: a Potts model whose unary terms a classifier gives."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from graphseg._arrays import Array, Floats
from graphseg.image import regions
from graphseg.image.aggregation.agglomeration import EdgeScorer, agglomerate
from graphseg.image.aggregation.classifiers import shipped_classifier
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.aggregation.tree import MergeTree, joining_heights
from graphseg.image.graphs import SuperpixelGraph
from graphseg.solve.partition import partition

SMOOTHNESS = 0.15  # what a weak boundary across the picture costs, if a nat on every pixel costs 1


class Strengths(NamedTuple):
    """For each boundary of two leaves: its own score, and the height at which they merge."""

    local: Floats
    joining: Floats

    @classmethod
    def of(
        cls, leaves: SuperpixelGraph, statistics: RegionStatistics, scorer: EdgeScorer
    ) -> "Strengths":
        """Score the leaves' boundaries, and merge the leaves."""
        tree = MergeTree(leaves.labels, *agglomerate(statistics, scorer))
        return cls(scorer(statistics), joining_heights(tree, leaves.tails, leaves.heads))


def label_leaves(
    leaves: SuperpixelGraph,
    statistics: RegionStatistics,
    strengths: Strengths,
    markers: Array,
    spacing: Array | None,
) -> Array:
    """Give each leaf one of the labels in `markers`, of which no leaf holds two."""
    counts = regions.histograms(leaves.labels, markers, int(markers.max()) + 1)[:, 1:]
    names = np.flatnonzero(counts.any(axis=0)) + 1
    if len(names) == 1:
        return np.full(leaves.n_nodes, names[0])
    counts, areas = counts[:, names - 1], leaves.areas[:, None]
    cues = label_cues(leaves, statistics, strengths, counts, spacing)
    logits = np.column_stack([*map(shipped_classifier("markers"), cues.swapaxes(0, 1))])
    logits -= 3 * _distances(statistics.embeddings / areas, counts)
    ease = np.exp(-4 * strengths.local - 2 * strengths.joining)
    found = partition(
        leaves.with_weights(SMOOTHNESS * _side(leaves, spacing) * leaves.lengths * ease),
        seeds=np.where(counts.any(axis=1), counts.argmax(axis=1), -1),
        unary=-areas * special.log_softmax(logits, axis=1),
    )
    return np.asarray(names[found.labels])


def label_cues(
    leaves: SuperpixelGraph,
    statistics: RegionStatistics,
    strengths: Strengths,
    counts: Array,
    spacing: Array | None,
) -> Array:
    """Say how well each leaf suits each label, and how much better than it suits any other.

    `counts` has the marked pixels of each leaf and label. The result is (leaves, labels, cues).
    """
    (local, joining), areas = strengths, leaves.areas[:, None]
    # A leaf that a stroke only grazes may belong to its neighbour, so it absorbs fewer walks.
    outlines = statistics.around(leaves.lengths) + statistics.regions[:, 1]
    absorption = 0.15 * outlines[:, None] * counts * (counts > 0).sum(axis=0) / counts.sum(axis=0)
    walk, easier_walk = (
        _random_walk(_adjacency(leaves, leaves.lengths * np.exp(-barriers)), absorption)
        for barriers in (16 * joining, 5 * (local + joining))
    )
    marked = [np.flatnonzero(column) for column in counts.T]
    # Under a high power, the length of a path is nearly its highest barrier.
    paths = _adjacency(leaves, joining**3 + 1e-9)
    barrier = np.column_stack([dijkstra(paths, indices=each, min_only=True) for each in marked])
    barrier = np.minimum(np.cbrt(barrier), 1.2)
    centres = leaves.centres * (1 if spacing is None else spacing) / _side(leaves, spacing)
    distance = np.column_stack([KDTree(centres[each]).query(centres)[0] for each in marked])
    grown = areas / areas.sum() * walk**2 * np.exp(-barrier / 0.1) + 1e-12 * counts

    columns = [np.log(walk + 0.01), np.log(easier_walk + 0.01), -barrier, -np.log(distance + 0.05)]
    columns.append(np.broadcast_to(np.log(grown.sum(axis=0) + 1e-4), counts.shape))
    colours = np.split(statistics.colours, 2, axis=1)[0] / areas
    for weights in (counts, grown):
        for histograms in statistics.profiles[:2]:
            shares = histograms / areas
            overlap = np.sqrt(shares) @ np.sqrt(_averages(shares, weights)).T
            columns.append(-np.sqrt(np.abs(1 - overlap)))
        columns.append(-np.log(2 + _distances(colours, weights)))
    cues = np.stack(columns, axis=-1, dtype=np.float32)
    second, best = np.split(np.partition(cues, -2, axis=1)[:, -2:], 2, axis=1)
    return np.concatenate([cues, cues - np.where(cues == best, second, best)], axis=-1)


def _random_walk(adjacency: sparse.csr_array, absorption: Floats) -> Floats:
    """Return the chance that a walk from each node ends in each label (Grady, 2006)."""
    # The small loss keeps an area that has no markers from making the system singular.
    degrees = adjacency.sum(axis=1) + absorption.sum(axis=1) + 1e-9
    system = sparse.csc_array(sparse.diags_array(degrees) - adjacency)
    return np.asarray(splu(system).solve(absorption).clip(0, 1))


def _adjacency(leaves: SuperpixelGraph, weights: Floats) -> sparse.csr_array:
    return leaves.with_weights(weights).to_scipy()


def _averages(rows: Array, weights: Array) -> Floats:
    """Average the leaves' rows once for each label."""
    return np.asarray((weights / weights.sum(axis=0)).T @ rows)


def _distances(rows: Array, weights: Array) -> Floats:
    return np.asarray(cdist(rows, _averages(rows, weights)))


def _side(leaves: SuperpixelGraph, spacing: Array | None) -> float:
    """Return the side of a square or cube as large as the data, in the finest side of a pixel."""
    size = leaves.areas.sum() * (1 if spacing is None else math.prod(spacing))
    return float(size ** (1 / leaves.labels.ndim))
