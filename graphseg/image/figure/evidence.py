"""What scribbles and the user's own features add to a model's outline and saliency."""

import numpy as np
from scipy import special

from graphseg._arrays import Array, Floats
from graphseg.image.figure.affinities import decay
from graphseg.image.figure.features import RegionFeatures
from graphseg.image.grid import squared_differences
from graphseg.image.preprocessing import principal_components

_N_COMPONENTS = 8
_SAME = 0.15  # a squared distance, in variances, below which features count as unchanged
_LEAP = 40  # times the median squared distance
# The weights of path, colour and the model beside scribbles, tuned on simulated strokes.
_PATHS, _COLOURS, _TRUST = 7.0, 0.7, 0.7


def leading_components(features: Array) -> Array:
    """Keep the few principal components of standardised features, and standardise those."""
    if features.shape[-1] <= _N_COMPONENTS:
        return features
    projected = principal_components(features, _N_COMPONENTS, n_samples=4000)
    projected /= np.sqrt(np.mean(projected**2) * _N_COMPONENTS) or 1
    return projected


def feature_relief(vectors: Array) -> Array:
    """Return how much standardised features change along each of `grid_edges`, in 0..1."""
    return np.asarray(np.sqrt(-np.expm1(-squared_differences(vectors) / 1.5)))


def feature_outline(regions: RegionFeatures, outline: Floats, means: Floats) -> Floats:
    """Fade the boundaries across which features stay the same, and add those where they leap."""
    squares = np.square(means[regions.graph.tails] - means[regions.graph.heads]).sum(axis=1)
    kept = 1 - _coherence(regions, means) * np.exp(-squares / _SAME)
    leaps = -np.expm1(-np.square(squares / (1 + _LEAP * np.median(squares))))
    return np.asarray(1 - (1 - leaps) * (1 - kept * outline))


def feature_logits(regions: RegionFeatures, logits: Floats, means: Floats, marks: Array) -> Floats:
    """Favour the regions whose features are rare near the frame, or like those of a scribble."""
    likeness = decay(np.square(means - means[:, None]).sum(axis=-1))
    figure, ground = _examples(regions, marks)
    inside, outside = likeness @ figure / figure.sum(), likeness @ ground / ground.sum()
    evidence = np.log((inside + 0.01) / (outside + 0.01))
    # The less the model can make of the photo, the more the features decide.
    doubt = 1 - regions.areas @ np.abs(np.tanh(logits / 2))
    return np.asarray(logits + (1 + 5 * doubt**4) * (evidence - 0.3 * _coherence(regions, means)))


def _coherence(regions: RegionFeatures, means: Floats) -> float:
    """Return 0 for features that average out within regions, rising to 1 for those that don't."""
    explained = regions.areas @ np.square(means).sum(axis=1)
    return float(np.clip(2.5 * explained - 0.1, 0, 1))


def scribble_logits(regions: RegionFeatures, logits: Floats, paths: Array, marks: Array) -> Floats:
    """Favour the regions near foreground scribbles, by path and by colour, and the reverse."""
    if not (marks > 0).any():
        return logits
    figure, ground = _examples(regions, marks)
    to_figure = paths[:, marks > 0].min(axis=1)
    # The frame is only probably ground, so it counts as a little farther off.
    detour = np.select([marks < 0, regions.frame.any(axis=1)], [0, 0.05], np.inf)
    to_ground = (paths + detour).min(axis=1)
    nearness = (to_ground - to_figure) / (to_ground + to_figure + 0.01)
    # A scribble on what the model took for ground shows that it was looking for something else.
    trust = special.expit(logits) @ figure / figure.sum()
    return np.asarray(
        _TRUST * trust * logits
        + _PATHS * nearness
        + _COLOURS * regions.colour_evidence(figure, ground)
    )


def _examples(regions: RegionFeatures, marks: Array) -> tuple[Floats, Floats]:
    """Weigh regions as examples of figure and of ground: the scribbles, or else by their place."""
    near_frame = regions.margins.sum(axis=1)
    ground = near_frame * (marks <= 0) + regions.areas * (marks < 0) + 1e-9
    return regions.areas * (marks > 0) if (marks > 0).any() else regions.areas, ground
