"""Putting proposals in order."""

import numpy as np
from scipy import special

from graphseg._arrays import Array, Floats, Mask
from graphseg.image.figure.saliency import Saliency

_DOUBT = 0.5  # taken off the logits, so that faint saliency over a wide area counts for little
_OUTLINE_SHARE = 0.23
_MOST_OVERLAP = 0.85


def overlaps(sets: Array, others: Array, areas: Floats) -> Floats:
    """Return the IoU of each row of `sets` with each row of `others`, which may be fractions.

    Examples
    --------
    >>> overlaps(np.array([[1, 1, 0]]), np.array([[0, 1, 1]]), np.array([1.0, 1.0, 2.0])).tolist()
    [[0.25]]
    """
    shared = (sets * areas) @ others.T
    return np.asarray(shared / ((sets @ areas)[:, None] + others @ areas - shared))


def scores(saliency: Saliency, pool: Mask) -> Floats:
    """Score each proposal in 0..1, by its IoU with the saliency and its outline's support."""
    regions = saliency.regions
    agreement = overlaps(pool, special.expit(saliency.logits - _DOUBT)[None], regions.areas)[:, 0]
    crossing = (pool[:, regions.graph.tails] != pool[:, regions.graph.heads]) * regions.lengths
    support = crossing @ saliency.outline / (crossing.sum(axis=1) + 1e-3)
    return np.asarray((1 - _OUTLINE_SHARE) * agreement + _OUTLINE_SHARE * support)


def diverse(pool: Mask, merits: Floats, areas: Floats) -> list[int]:
    """List proposals best first, without those that are much like a better one.

    Examples
    --------
    >>> pool = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1]], dtype=bool)
    >>> diverse(pool, np.array([0.8, 0.9, 0.1]), np.array([0.5, 0.01, 0.49]))
    [1, 2]
    """
    alike = overlaps(pool, pool, areas) > _MOST_OVERLAP
    kept: list[int] = []
    for index in np.argsort(-merits, kind="stable").tolist():
        if not alike[index, kept].any():
            kept.append(index)
    return kept
