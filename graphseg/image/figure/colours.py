"""Colour histograms, and what they say about a pixel."""

import math

import numpy as np
from scipy import ndimage

from graphseg._arrays import Array, Floats
from graphseg.image.preprocessing import unit_lab

_GRID = (12, 16, 16)
N_COLOURS = math.prod(_GRID)


def colour_bins(lab: Array) -> Array:
    """Return each pixel's cell in a grid over CIELAB, which is finer among dull colours."""
    units = unit_lab(lab, stretch=0.62)
    cells = [
        np.rint(unit * (size - 1)).astype(np.intp) for unit, size in zip(units, _GRID, strict=True)
    ]
    return np.asarray(np.ravel_multi_index(cells, _GRID, mode="clip"))


def blur(counts: Array) -> Array:
    """Share the counts of each colour, on the last axis, with the colours next to it."""
    cubes = counts.reshape(-1, *_GRID).astype(np.float32)
    spread = ndimage.gaussian_filter(cubes, 0.6, truncate=2, axes=(1, 2, 3))
    return np.asarray(spread.reshape(counts.shape))


def log_ratio(counts: Array, other_counts: Array) -> Floats:
    """Return how much likelier each bin is under one histogram than under another."""
    one, other = (c / (c.sum(axis=-1, keepdims=True) + 1e-9) for c in (counts, other_counts))
    # The floor is relative, so that a rare colour can be as telling as a common one.
    floor = 0.02 * (one + other) + 1e-5
    return np.asarray(np.log((one + floor) / (other + floor)))


def squared_steps(bins: Array) -> Array:
    """Return the squared distance on the grid between each pair of the given bins."""
    return np.asarray(sum((axis - axis[:, None]) ** 2 for axis in np.unravel_index(bins, _GRID)))
