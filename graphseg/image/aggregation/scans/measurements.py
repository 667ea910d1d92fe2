"""A picture's channels in units of their own noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from graphseg._arrays import Array, Mask
from graphseg.image.arrays.preprocessing import (
    MAX_CHANNELS,
    fill_no_data,
    principal_components,
    unusual_change,
)
from graphseg.image.arrays.resampling import resize_nearest
from graphseg.image.inputs import relative_spacing
from graphseg.image.picture import Picture

_N_NOISE_SAMPLES = 20_000
# A channel with no noise is taken to have this much, of its range of 1.
_MIN_NOISE = 1e-4
# The median of |a - b|, for two normal values of deviation 1.
_MEDIAN_NORMAL_STEP = 0.954
# Edges are measured under the first of these blurs at which the steep slopes stand clear of the
# gentle ones, or else the last that raises their ratio.
_BLURS = 1.2 * 1.3 ** np.arange(6)
_GENTLE_AND_STEEP = (25, 98)  # percentiles
_CLEAR_RATIO = 12
_MIN_RATIO_GAIN = 1.04
_MIN_SLOPE = 0.1  # under a blur of 1: half that of white noise, which falls with the blur's square


class Measurements(NamedTuple):
    """Values with noise of deviation 1, channels last. Gaps repeat the nearest data."""

    values: Array
    has_data: Mask
    spacing: Array | None

    @classmethod
    def of(cls, picture: Picture, features: Array | None = None) -> "Measurements":
        """Measure the noise. Features, from `as_features`, become further channels."""
        values = picture.values @ _whitening(picture).astype(np.float32)
        if picture.n_channels > MAX_CHANNELS:
            values -= values.mean(tuple(range(len(picture.shape))), np.float64)
            values = principal_components(values, MAX_CHANNELS, _N_NOISE_SAMPLES)
        if features is not None:
            if features.shape[-1] > MAX_CHANNELS:
                features = principal_components(features, MAX_CHANNELS, _N_NOISE_SAMPLES)
            scaled = features * np.float32(4 / unusual_change(features, picture.shape))
            values = np.concatenate([values, resize_nearest(scaled, picture.shape)], axis=-1)
        if picture.mask is not None:
            values = fill_no_data(values, picture.mask)
        return cls(np.ascontiguousarray(values), picture.has_data, relative_spacing(None, picture))

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the spatial axes."""
        return self.has_data.shape

    @property
    def sides(self) -> Array:
        """A pixel's size along each axis."""
        return np.ones(len(self.shape)) if self.spacing is None else self.spacing

    def smoothed(self, sigma: float) -> "Measurements":
        """Blur by a Gaussian, whose width counts in a pixel's shortest side."""
        widths = np.append(sigma / self.sides, 0)
        return self._replace(values=ndimage.gaussian_filter(self.values, widths, truncate=3))

    def slopes(self) -> Array:
        """Return the length of the gradient, from central differences."""
        squares = np.zeros(self.shape, np.float32)
        for axis, side in enumerate(self.sides.tolist()):
            lines = np.moveaxis(self.values, axis, 0)
            steps = lines[2:] - lines[:-2]
            own = np.moveaxis(squares, axis, 0)
            own[1:-1] += np.einsum("...c,...c", steps, steps) / np.float32(4 * side**2)
        return np.sqrt(squares, out=squares)

    def edge_slopes(self) -> Array:
        """Return positive slopes, under as much blur as edges need to stand out from the noise."""
        ratio = 0.0
        for blur in _BLURS.tolist():
            slopes = self.smoothed(blur).slopes().clip(_MIN_SLOPE / blur**2)
            gentle, steep = np.percentile(slopes[self.has_data], _GENTLE_AND_STEEP)
            if steep / gentle < _MIN_RATIO_GAIN * ratio:
                break
            best = slopes
            ratio = steep / gentle
            if ratio > _CLEAR_RATIO:
                break
        return best


def _whitening(picture: Picture) -> Array:
    """Return the matrix that makes the channels' noise independent, and of deviation 1."""
    steps = _steps(picture)
    scales = np.maximum(_noise(steps), _MIN_NOISE)
    if picture.n_channels == 1 or steps.shape[1] < 20 * picture.n_channels:
        return np.diag(1 / scales)
    # Steps across edges are left out, or the edges themselves would count as noise.
    steps = steps / scales
    sizes = (steps[1] ** 2).sum(axis=1)
    small = steps[1, sizes <= np.percentile(sizes, 70)]
    axes = np.linalg.eigh(small.T @ small)[1]
    return np.asarray(axes / scales[:, None] / np.maximum(_noise(steps @ axes), 0.5))


def _noise(steps: Array) -> Array:
    """Estimate each channel's noise from runs of steps, outside constant areas."""
    noisy = (abs(own[1][own.all(axis=0)]) for own in np.moveaxis(steps, -1, 0))
    least = 0.03 * steps.shape[1]
    return np.array([np.median(x) / _MEDIAN_NORMAL_STEP if len(x) > least else 0.0 for x in noisy])


def _steps(picture: Picture) -> Array:
    """Sample runs of three steps within the data, along the finest axes: (3, runs, channels)."""
    shape = picture.shape
    mask = picture.mask
    spacing = relative_spacing(None, picture)
    rng = np.random.default_rng(0)
    pixels = rng.integers(math.prod(shape), size=_N_NOISE_SAMPLES)
    if mask is not None:
        pixels = rng.choice(np.flatnonzero(mask), _N_NOISE_SAMPLES)
    runs = []
    for axis, places in enumerate(np.unravel_index(pixels, shape)):
        is_fine = spacing is None or spacing[axis] < 1.5
        starts = pixels[(places + 3 < shape[axis]) & is_fine]
        runs.append(starts + math.prod(shape[axis + 1 :]) * np.arange(4)[:, None])
    chosen = np.hstack(runs)
    chosen = chosen if mask is None else chosen[:, mask.take(chosen).all(axis=0)]
    return np.diff(picture.values.reshape(-1, picture.n_channels)[chosen], axis=0)
