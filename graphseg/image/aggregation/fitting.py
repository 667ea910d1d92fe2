"""Fitting the edge classifier of `segment` to pictures and their true segmentations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from graphseg._arrays import Array, Floats
from graphseg.graph.core import Graph
from graphseg.image import regions
from graphseg.image.aggregation.agglomeration import EdgeScorer, edge_classifier, rounds
from graphseg.image.aggregation.features import leaf_statistics
from graphseg.image.aggregation.statistics import RegionStatistics, adder
from graphseg.image.models import Network
from graphseg.image.models.learning import Recipe, cross_fit
from graphseg.image.picture import Picture

N_FOLDS = 4


class Example(NamedTuple):
    """A picture's leaves, each truth's pixel counts by leaf and true segment, and a weight."""

    statistics: RegionStatistics
    overlaps: list[Array]
    weight: float


def as_example(picture: Picture, truths: Sequence[Array], weight: float = 1) -> Example:
    """Measure a picture, and compare its leaves with one or more true label images."""
    leaves, statistics = leaf_statistics(picture)
    overlaps = [regions.histograms(leaves, truth, int(truth.max()) + 1) for truth in truths]
    return Example(statistics, overlaps, weight)


def fit_edge_classifier(examples: Sequence[Example]) -> Network:
    """Learn from the merges of a crude scorer, and then from those of the first network too."""
    scorer: EdgeScorer = _crude_strengths
    met = []
    for step, n_seen in ((5, 100_000), (1, 1_200_000)):
        for number, example in list(enumerate(examples))[::step]:
            for batch in boundaries_met(example, scorer):
                met.append((*batch, np.full(len(batch[0]), number // 6 % N_FOLDS)))
        rows, targets, weights, folds = map(np.concatenate, zip(*met, strict=True))
        recipe = Recipe(hidden=(48, 16), passes=n_seen / len(rows), noise=0.25, decay=0.1)
        network, _ = cross_fit(rows, targets, weights, folds, recipe)
        scorer = edge_classifier(network)
    return network


def boundaries_met(example: Example, scorer: EdgeScorer) -> Iterator[tuple[Array, Array, Array]]:
    """Merge as `scorer` would, and yield the boundaries' features, targets and importance.

    A merge lowers the entropy of the segmentation, and its mutual information with the truth. The
    target is the second fall over the first. The variation of information falls if that is under ½.
    """
    counts, n_truths = np.hstack(example.overlaps), len(example.overlaps)
    for number, (present, _, _, group) in enumerate(rounds(example.statistics, scorer)):
        if number % 3 == 0 or len(present.areas) < 30:
            entropy = _entropy_lost(present.areas, present.graph)
            target = 1 - _entropy_lost(counts, present.graph).sum(axis=1) / n_truths / entropy
            # Large merges count for more, but the small ones before them must be right too.
            importance = example.weight * (entropy / present.areas.sum()) ** 0.6
            yield present.features(), target.clip(0, 1), importance
        counts = adder(group) @ counts


def _crude_strengths(statistics: RegionStatistics) -> Floats:
    """Add the chief ridge and the spectral distance along each boundary."""
    sums = statistics.boundaries
    return np.asarray((sums[:, 1] + sums[:, -2]) / sums[:, 0])


def _entropy_lost(counts: Array, graph: Graph) -> Array:
    one, other = counts[graph.tails], counts[graph.heads]
    return np.asarray(xlogy(one + other, one + other) - xlogy(one, one) - xlogy(other, other))
