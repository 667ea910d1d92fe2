"""Steps that prepare pixel values for more than one method."""

import numpy as np
from scipy import ndimage, special

from graphseg._arrays import Array, Mask
from graphseg.image.arrays.grid import squared_differences
from graphseg.image.arrays.resampling import resize_by_area, shrunk_shape

#: So many pixels are enough to estimate a few principal axes, or a palette.
N_SAMPLED_PIXELS = 4000
#: Of more bands or features, `segment` uses so many principal components.
MAX_CHANNELS = 9
_HALF_SATURATION = 30  # the CIELAB chroma that `unit_lab` maps half way to its limit
_LEAST_PROBABILITY = 1e-6
_N_COARSE_CELLS = 600  # about as many as a photo has superpixels
_MIN_UNUSUAL_CHANGE = 0.3  # in standard deviations


def fill_no_data(values: Array, has_data: Mask) -> Array:
    """Copy the nearest data into each gap, so that its rim doesn't look like a contour.

    Examples
    --------
    >>> fill_no_data(np.array([[1, 0, 0, 5]]), np.array([[True, False, False, True]])).tolist()
    [[1, 1, 5, 5]]
    """
    nearest = ndimage.distance_transform_edt(~has_data, return_distances=False, return_indices=True)
    return np.asarray(values[tuple(nearest)])


def principal_components(centred: Array, count: int, n_samples: int) -> Array:
    """Project vectors of mean 0, channels last, on their `count` principal axes, the chief first.

    The axes are estimated from `n_samples` of the vectors.
    """
    rows = centred.reshape(-1, centred.shape[-1])
    sample = sample_rows(rows, n_samples)
    _, eigenvectors = np.linalg.eigh(sample.T @ sample)
    axes = eigenvectors[:, ::-1][:, :count]
    return np.asarray((rows @ axes).reshape(*centred.shape[:-1], -1), np.float32)


def sample_rows(rows: Array, count: int) -> Array:
    """Draw rows at random with replacement, and the same ones at every call."""
    return rows[np.random.default_rng(0).integers(len(rows), size=count)]


def unit_lab(lab: Array, chroma_range: float = 0.6) -> list[Array]:
    """Map L, a and b to about 0..1 for binning. Most colours are dull, and get the most bins."""
    chroma = 0.5 + chroma_range * lab[..., 1:] / (np.abs(lab[..., 1:]) + _HALF_SATURATION)
    return [lab[..., 0] / 100, chroma[..., 0], chroma[..., 1]]


def finite_logits(probabilities: Array) -> Array:
    """Return the logits of probabilities, kept finite so that none is a hard constraint."""
    return np.asarray(special.logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def row_norms(rows: Array) -> Array:
    """Return the Euclidean length of each row, without a copy of their squares."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def nearest_centre(points: Array, centres: Array) -> Array:
    """Return the index of the nearest centre for each point, whose coordinates are last.

    Examples
    --------
    >>> nearest_centre(np.array([[0.0], [9.0]]), np.array([[10.0], [1.0]])).tolist()
    [1, 0]
    """
    # This is -|point - centre|² / 2, but for a term that is the same for all centres.
    closeness = points.reshape(-1, points.shape[-1]) @ centres.T - (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=1).reshape(points.shape[:-1]))


def unusual_change(features: Array, shape: tuple[int, ...]) -> float:
    """Return a change of standardised features that is unusual between neighbouring regions."""
    cells = resize_by_area(features, shrunk_shape(shape, _N_COARSE_CELLS))
    squares = np.append(squared_differences(cells), 0)  # a single cell has no neighbour
    return float(_MIN_UNUSUAL_CHANGE + 2 * np.median(squares) ** 0.5)
