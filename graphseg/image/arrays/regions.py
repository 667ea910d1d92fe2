"""Label images of any dimension: measuring, joining and renumbering their regions.

Labels run from 1 to n, and 0 is no data. Row or node `i` stands for label `i + 1`.
"""

import math
from typing import NamedTuple

import numpy as np
from skimage import measure

from graphseg._arrays import Array, Floats, Mask, read_only, sealed
from graphseg._jit import kernel, signed, unsigned

# There is room at first for so many boundaries to a region. In a volume there are about 7.
_USUAL_BOUNDARIES = 10
# If they do not fit, the room grows by this factor.
_GROWTH = 4
_FULL = -1  # in place of a number of boundaries
_EMPTY = -1  # in a slot of the hash table
# Fibonacci hashing: the multiplier is 2**64 over the golden ratio, and the high half is kept.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASH_SHIFT = np.uint64(32)


def faces(labels: Array) -> Array:
    """Return the flat indices of the pixels before and after each face between two regions.

    Examples
    --------
    >>> faces(np.array([[1, 1, 2], [3, 0, 2]])).tolist()
    [[0, 1], [3, 2]]
    """
    starts = [_changes(labels, axis) for axis in range(labels.ndim)]
    found = np.empty((2, sum(map(len, starts))), np.intp)
    end = 0
    for axis, pixels in enumerate(starts):
        start, end = end, end + len(pixels)
        found[0, start:end] = pixels
        np.add(pixels, _stride(labels.shape, axis), out=found[1, start:end])
    if labels.min() > 0:
        return found
    return found.compress(labels.take(found).all(axis=0), axis=1)


def _changes(labels: Array, axis: int) -> Array:
    """Return the flat indices of the pixels whose next one along an axis has another label."""
    flat = labels.ravel()
    stride = _stride(labels.shape, axis)
    differs = np.empty(labels.shape, bool)
    np.not_equal(flat[:-stride], flat[stride:], out=differs.ravel()[:-stride])
    np.moveaxis(differs, axis, 0)[-1] = False
    return np.flatnonzero(differs)


def _stride(shape: tuple[int, ...], axis: int) -> int:
    return math.prod(shape[axis + 1 :])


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
    steps = faces[1] - faces[0]
    sizes = np.empty(len(steps))
    for axis in np.flatnonzero(np.greater(shape, 1)).tolist():
        sizes[steps == _stride(shape, axis)] = 1 / spacing[axis]
    return sizes


class Contacts(NamedTuple):
    """Where regions touch. A *boundary* is all the faces between one pair of regions."""

    faces: Array
    of_faces: Array  # the number of each face's boundary
    keys: Array  # by boundary: its `graph.edges.pair_keys`, which rise
    counts: Array  # by boundary: how many faces it has


def contacts(labels: Array, count: int) -> Contacts:
    """Find the faces between `count` regions, and group them into boundaries.

    Examples
    --------
    >>> found = contacts(np.array([[1, 1, 2], [3, 3, 2]]), 3)
    >>> found.of_faces.tolist(), found.keys.tolist(), found.counts.tolist()
    ([1, 1, 0, 2], [1, 2, 5], [1, 2, 1])
    """
    all_faces = sealed(faces(labels))
    n_faces = all_faces.shape[1]
    of_faces = np.empty(n_faces, np.intp)
    capacity = min(_USUAL_BOUNDARIES * count, n_faces)
    n_found = _FULL
    while n_found == _FULL:
        found = Contacts(
            all_faces, of_faces, np.empty(capacity, np.int64), np.zeros(capacity, np.int64)
        )
        slots = np.full(2 << capacity.bit_length(), _EMPTY, np.int32)
        n_found = _group_faces(flat_labels(labels), count, slots, found)
        capacity = min(_GROWTH * capacity, n_faces)
    order = found.keys[:n_found].argsort()
    ranks = np.empty_like(order)
    ranks[order] = np.arange(n_found)
    return Contacts(all_faces, ranks.take(of_faces), found.keys[order], found.counts[order])


@kernel
def _group_faces(labels: Array, count: int, slots: Array, found: Contacts) -> int:
    """Number the boundaries in order of appearance. Return how many there are, or `_FULL`.

    `slots` is a hash table of those numbers, with linear probing. Its size is a power of two.
    """
    last_slot = len(slots) - 1
    n_found = 0
    for face in range(len(found.of_faces)):
        one = labels[np.uint64(found.faces[0, face])] - 1
        other = labels[np.uint64(found.faces[1, face])] - 1
        key = min(one, other) * count + max(one, other)
        slot = signed((np.uint64(key) * _HASH_MULTIPLIER) >> _HASH_SHIFT) & last_slot
        while slots[slot] != _EMPTY and found.keys[unsigned(slots[slot])] != key:
            slot = (slot + 1) & last_slot
        if slots[slot] == _EMPTY:
            if n_found == len(found.keys):
                return _FULL
            slots[slot] = n_found
            found.keys[n_found] = key
            n_found += 1
        found.of_faces[face] = slots[slot]
        found.counts[unsigned(slots[slot])] += 1
    return n_found


def flat_labels(labels: Array) -> Array:
    """Return labels in the one form for which the kernels are compiled."""
    return read_only(labels.astype(np.int32, copy=False).ravel())


def areas(labels: Array) -> Array:
    """Count the pixels of each region.

    Examples
    --------
    >>> areas(np.array([[0, 1, 2, 2]])).tolist()
    [1, 2]
    """
    counts = np.zeros(int(labels.max()) + 1, np.intp)
    _count(flat_labels(labels), counts)
    return counts[1:]


@kernel
def _count(labels: Array, counts: Array) -> None:
    for label in labels:
        if label > 0:
            counts[label] += 1


def borders(labels: Array, spacing: Array | None = None) -> Array:
    """Count each region's faces on the frame of the image, or against no data.

    With `spacing`, faces count as in `face_sizes`.

    Examples
    --------
    >>> borders(np.array([[1, 1, 2], [1, 1, 0]])).tolist()
    [7, 3]
    """
    has_gaps = labels.min() == 0
    count = int(labels.max()) + 1
    sizes = np.ones(labels.ndim, np.int64) if spacing is None else 1 / spacing
    totals = np.zeros(count, sizes.dtype)
    for axis in range(labels.ndim):
        lines = np.moveaxis(labels, axis, 0)
        outer = [lines[0].ravel(), lines[-1].ravel()]
        if has_gaps:
            starts = _changes(labels, axis)
            before, after = labels.take(starts), labels.take(starts + _stride(labels.shape, axis))
            outer += [before[after == 0], after[before == 0]]
        totals += sizes[axis] * np.bincount(np.concatenate(outer), minlength=count)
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
    _sum_rows(flat_labels(labels), rows, totals)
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
    return distinct(labels, mask)[1]


def distinct(labels: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """Return the distinct labels in rising order, and the result of `renumber`."""
    if mask is not None:
        numbered = np.zeros(labels.shape, dtype=np.int32)
        names, numbered[mask] = distinct(labels[mask])
        return names, numbered
    if labels.dtype.kind in "iu" and labels.size:
        least = labels.min()
        if int(labels.max()) - int(least) < labels.size:
            return _distinct_by_counting(labels, least)
    # Labels come in runs, and one of each is enough to sort.
    flat = labels.ravel()
    is_start = np.ones(len(flat), bool)
    is_start[1:] = flat[1:] != flat[:-1]
    starts = np.flatnonzero(is_start)
    names, positions = np.unique(flat[starts], return_inverse=True)
    lengths = np.diff(starts, append=len(flat))
    return names, (positions + 1).astype(np.int32).repeat(lengths).reshape(labels.shape)


def _distinct_by_counting(labels: Array, least: np.integer) -> tuple[Array, Array]:
    """Do as `distinct` does, for integers within a range that is no longer than their array."""
    # The conversions may wrap around, but the differences fit.
    before_least = np.subtract(least, 1, dtype=np.int32, casting="unsafe")
    shifted = np.subtract(labels, before_least, dtype=np.int32, casting="unsafe", order="C")
    is_present = areas(shifted) > 0
    names = np.flatnonzero(is_present).astype(labels.dtype) + least
    return names, shifted if is_present.all() else relabel(shifted, is_present.cumsum() - 1)


def singletons(has_data: Mask) -> Array:
    """Make a region of each pixel with data, numbered in the order of `ravel`."""
    return np.asarray(has_data.cumsum(dtype=np.int32).reshape(has_data.shape) * has_data)


def relabel(labels: Array, group: Array) -> Array:
    """Give region `i + 1` the label `group[i] + 1`; 0 stays 0."""
    return np.append(0, group + 1).astype(np.int32).take(labels)


def labels_under(pieces: Array, labels: Array) -> Array:
    """Return the label under each piece, given that no piece lies across two."""
    under = np.zeros(pieces.max() + 1, labels.dtype)
    under[pieces] = labels
    return under[1:]


def connected(labels: Array) -> Array:
    """Number the pieces that faces hold together 1..n, in order of appearance; 0 stays 0."""
    squeezed = np.atleast_2d(np.squeeze(labels))  # or scikit-image would reorder the axes
    return np.asarray(measure.label(squeezed, connectivity=1), np.int32).reshape(labels.shape)
