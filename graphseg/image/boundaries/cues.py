"""The local cues of a contour: changes of brightness, colour and texture."""

import numpy as np
from scipy import ndimage

from graphseg._arrays import Array
from graphseg.image.boundaries.halfdiscs import half_disc_differences
from graphseg.image.models.model import N_TEXTONS
from graphseg.image.preprocessing import unit_lab

_RADII = (3, 8)
_N_BINS = 16
_STEPS = 8  # levels from one bin to the next
# A value votes for its two nearest bins, or else smooth shading would show false contours.
_SOFT_VOTES = np.maximum(
    _STEPS - np.abs(np.arange((_N_BINS - 1) * _STEPS + 1) - _STEPS * np.arange(_N_BINS)[:, None]), 0
)


def texture_responses(lightness: Array) -> Array:
    """Filter for edges and bars in four directions, and for spots: 9 channels, last.

    Examples
    --------
    >>> texture_responses(np.zeros((4, 5))).shape
    (4, 5, 9)
    """
    smooth = ndimage.gaussian_filter(lightness.astype(np.float32), 0.8)
    padded = np.pad(smooth, 1, mode="edge")
    height, width = smooth.shape
    responses = []
    for row, column in ((0, 1), (1, 1), (1, 0), (1, -1)):
        ahead = padded[1 + row :, 1 + column :][:height, :width]
        behind = padded[1 - row :, 1 - column :][:height, :width]
        squared = row**2 + column**2
        responses += [
            (ahead - behind) / (2 * squared**0.5),
            (ahead + behind - 2 * smooth) / squared,
        ]
    spots = responses[1] + responses[5]
    # The logarithm keeps strong edges from taking every texton.
    compressed = [np.log1p(2 * np.abs(response)) for response in responses]
    return np.stack([*compressed, np.sign(spots) * np.log1p(np.abs(spots))], axis=-1)


def nearest(points: Array, centres: Array) -> Array:
    """Return the index of the nearest centre for each point, whose coordinates are last.

    Examples
    --------
    >>> nearest(np.array([[0.0], [9.0]]), np.array([[10.0], [1.0]])).tolist()
    [1, 0]
    """
    closeness = points.reshape(-1, points.shape[-1]) @ centres.T - (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1).reshape(points.shape[:-1]))


def oriented_cues(lab: Array, textons: Array) -> Array:
    """Return half-disc differences of L, a, b and textons, each at two radii.

    The shape is (8 cues, 8 orientations, rows, columns).

    Examples
    --------
    >>> oriented_cues(np.zeros((4, 5, 3)), np.zeros((4, 5), dtype=int)).shape
    (8, 8, 4, 5)
    """
    channels = [
        (np.rint(unit.clip(0, 1) * (_N_BINS - 1) * _STEPS), _SOFT_VOTES) for unit in unit_lab(lab)
    ]
    channels.append((textons, np.eye(N_TEXTONS, dtype=int)))
    return np.stack(
        [
            half_disc_differences(levels.astype(np.uint8), votes, radius)
            for levels, votes in channels
            for radius in _RADII
        ]
    )
