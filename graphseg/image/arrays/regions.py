"""Label images of any dimension: measuring, joining and renumbering their regions.

Labels run from 1 to n, and 0 is no data. Row or node `i` stands for label `i + 1`.
"""

import numpy as np
from skimage import measure

from graphseg._arrays import Array, Floats, Mask, read_only
from graphseg._jit import kernel


def faces(labels: Array) -> Array:
    """Return the flat indices of the pixels before and after each face between two regions.

    Examples
    --------
    >>> faces(np.array([[1, 1, 2], [3, 0, 2]])).tolist()
    [[0, 1], [3, 2]]
    """
    found = []
    for axis in range(labels.ndim):
        stride = int(np.prod(labels.shape[axis + 1 :]))
        lines = labels.reshape(-1, labels.shape[axis], stride)
        before, after = lines[:, :-1], lines[:, 1:]
        is_face = np.zeros(lines.shape, dtype=bool)
        is_face[:, :-1] = (before != after) & (before != 0) & (after != 0)
        found.append(np.flatnonzero(is_face) + np.array([[0], [stride]]))
    return np.concatenate(found, axis=1)


def near_a_boundary(labels: Array) -> Mask:
    """Mark the pixels on both sides of each face between two regions."""
    near = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        lines = np.moveaxis(labels, axis, 0)
        own = np.moveaxis(near, axis, 0)
        differs = (lines[1:] != lines[:-1]) & (np.minimum(lines[1:], lines[:-1]) > 0)
        own[1:] |= differs
        own[:-1] |= differs
    return near


def face_sizes(faces: Array, shape: tuple[int, ...], spacing: Array | None) -> Array:
    """Return 1 / the spacing across each face, which is in proportion to its length or area."""
    if spacing is None:
        return np.ones(faces.shape[1], np.int64)
    before, after = (np.unravel_index(pixels, shape) for pixels in faces)
    return np.asarray((1 / spacing) @ np.subtract(after, before))


def pair_keys(tails: Array, heads: Array, count: int) -> Array:
    """Number unordered pairs of `count` nodes, in the order in which a graph keeps its edges."""
    return np.asarray(np.minimum(tails, heads).astype(np.int64) * count + np.maximum(tails, heads))


def areas(labels: Array) -> Array:
    """Count the pixels of each region.

    Examples
    --------
    >>> areas(np.array([[0, 1, 2, 2]])).tolist()
    [1, 2]
    """
    return np.bincount(labels.ravel())[1:]


def borders(labels: Array, spacing: Array | None = None) -> Array:
    """Count each region's faces on the frame of the image, or against no data.

    With `spacing`, faces count as in `face_sizes`.

    Examples
    --------
    >>> borders(np.array([[1, 1, 2], [1, 1, 0]])).tolist()
    [7, 3]
    """
    padded = np.pad(labels, 1)
    count = int(labels.max()) + 1
    sizes = np.ones(labels.ndim, np.int64) if spacing is None else 1 / spacing
    totals = np.zeros(count, sizes.dtype)
    for axis in range(labels.ndim):
        moved = np.moveaxis(padded, axis, 0)
        before, after = moved[:-1], moved[1:]
        outer = np.concatenate([before[after == 0], after[before == 0]])
        totals += sizes[axis] * np.bincount(outer, minlength=count)
    return totals[1:]


def sums(labels: Array, values: Array, count: int | None = None) -> Floats:
    """Sum `values`, shaped as `labels` with or without a last axis of channels, by region.

    Examples
    --------
    >>> sums(np.array([[1, 1, 2]]), np.array([[1.0, 2.0, 5.0]])).tolist()
    [3.0, 5.0]
    """
    rows = read_only(values).reshape(labels.size, -1)
    totals = np.zeros((count or int(labels.max()), rows.shape[1]))
    _sum_rows(read_only(labels.astype(np.int32, copy=False).ravel()), rows, totals)
    return totals if values.ndim > labels.ndim else totals[:, 0]


@kernel
def _sum_rows(labels: Array, rows: Array, totals: Floats) -> None:
    for pixel in range(len(labels)):
        if labels[pixel] > 0:
            for channel in range(rows.shape[1]):
                totals[labels[pixel] - 1, channel] += rows[pixel, channel]


def histograms(labels: Array, bins: Array, n_bins: int) -> Array:
    """Count, for each region, its pixels in each bin. `bins` holds 0..n_bins-1 for each pixel.

    Examples
    --------
    >>> histograms(np.array([[1, 1, 2]]), np.array([[0, 1, 1]]), 2).tolist()
    [[1, 1], [0, 1]]
    """
    cells = labels.ravel().astype(np.int64) * n_bins + bins.ravel()
    return np.bincount(cells, minlength=(int(labels.max()) + 1) * n_bins).reshape(-1, n_bins)[1:]


def renumber(labels: Array, mask: Array | None = None) -> Array:
    """Number the distinct labels 1..n in rising order, with 0 where `mask` is false.

    Examples
    --------
    >>> renumber(np.array([[0, 7, 40, 7]])).tolist()
    [[1, 2, 3, 2]]
    """
    inside = np.ones(labels.shape, dtype=bool) if mask is None else mask
    present = labels[inside]
    result = np.zeros(labels.shape, dtype=np.int32)
    result[inside] = np.searchsorted(np.unique(present), present) + 1
    return result


def singletons(has_data: Mask) -> Array:
    """Make a region of each pixel with data, numbered in the order of `ravel`."""
    return np.asarray(has_data.cumsum(dtype=np.int32).reshape(has_data.shape) * has_data)


def relabel(labels: Array, group: Array) -> Array:
    """Give region `i + 1` the label `group[i] + 1`; 0 stays 0."""
    return np.append(0, group + 1).astype(np.int32)[labels]


def labels_under(pieces: Array, labels: Array) -> Array:
    """Return the label under each piece, given that no piece lies across two."""
    under = np.zeros(pieces.max() + 1, labels.dtype)
    under[pieces] = labels
    return under[1:]


def connected(labels: Array) -> Array:
    """Number the pieces that faces hold together 1..n, in order of appearance; 0 stays 0."""
    squeezed = np.atleast_2d(np.squeeze(labels))  # or scikit-image would reorder the axes
    return np.asarray(measure.label(squeezed, connectivity=1), np.int32).reshape(labels.shape)
