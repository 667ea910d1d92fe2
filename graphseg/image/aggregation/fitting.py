"""Fitting the classifiers of `segment` to pictures and their true segmentations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from graphseg._arrays import Array, Floats
from graphseg.graph.core import Graph
from graphseg.image import regions
from graphseg.image.aggregation.agglomeration import EdgeScorer, edge_classifier, rounds
from graphseg.image.aggregation.labelling import Strengths, label_cues
from graphseg.image.aggregation.statistics import RegionStatistics, adder
from graphseg.image.graphs import SuperpixelGraph
from graphseg.image.models import Network
from graphseg.image.models.learning import Recipe, cross_fit

N_FOLDS = 4
N_SAMPLED = 150  # leaves of each marked picture


class Example(NamedTuple):
    """A picture's leaves and their statistics, one or more true label images, and a weight."""

    leaves: SuperpixelGraph
    statistics: RegionStatistics
    truths: Sequence[Array]
    weight: float = 1

    def overlaps(self, labels: Array) -> Array:
        """Count the pixels of each leaf that have each label, from 0."""
        return regions.histograms(self.leaves.labels, labels, int(labels.max()) + 1)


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
    counts, n_truths = np.hstack([*map(example.overlaps, example.truths)]), len(example.truths)
    for number, (present, _, _, group) in enumerate(rounds(example.statistics, scorer)):
        if number % 3 == 0 or len(present.areas) < 30:
            entropy = _entropy_lost(present.areas, present.graph)
            target = 1 - _entropy_lost(counts, present.graph).sum(axis=1) / n_truths / entropy
            # Large merges count for more, but the small ones before them must be right too.
            importance = example.weight * (entropy / present.areas.sum()) ** 0.6
            yield present.features(), target.clip(0, 1), importance
        counts = adder(group) @ counts


def fit_marker_classifier(cases: Iterable[tuple[Example, Strengths, Array, Array]]) -> Network:
    """Learn which label a leaf has, from markers and the true labels; 0 is unknown in both."""
    met, rng = [], np.random.default_rng(0)
    for number, (example, strengths, markers, truth) in enumerate(cases):
        counts, true = example.overlaps(markers)[:, 1:], example.overlaps(truth)[:, 1:]
        cues = label_cues(example.leaves, example.statistics, strengths, counts, None)
        # A leaf counts by its area. To save memory, a sample stands in for the small ones.
        importance = N_SAMPLED * true.sum(axis=1) / true.sum()
        used = (rng.random(len(true)) < importance) & ~counts.any(axis=1)
        weights = np.repeat(example.weight * importance[used].clip(1), true.shape[1])
        targets = (true[used] / true[used].sum(axis=1, keepdims=True)).ravel()
        folds = np.full(len(targets), number % N_FOLDS)
        met.append((cues[used].reshape(-1, cues.shape[-1]), targets, weights, folds))
    rows, targets, weights, folds = map(np.concatenate, zip(*met, strict=True))
    recipe = Recipe(hidden=(48, 16), passes=2_000_000 / len(rows), noise=0.15, decay=0.05)
    return cross_fit(rows, targets, weights, folds, recipe)[0]


def _crude_strengths(statistics: RegionStatistics) -> Floats:
    """Add the chief ridge and a spectral distance along each boundary."""
    sums = statistics.boundaries
    return np.asarray((sums[:, 1] + sums[:, -2]) / sums[:, 0])


def _entropy_lost(counts: Array, graph: Graph) -> Array:
    one, other = counts[graph.tails], counts[graph.heads]
    return np.asarray(xlogy(one + other, one + other) - xlogy(one, one) - xlogy(other, other))
