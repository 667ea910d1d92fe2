"""Checks of what a caller gives beside an image: masks, labels, markers, features and spacing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask
from graphseg.image.arrays import regions
from graphseg.image.arrays.resampling import resize_nearest
from graphseg.image.picture import Picture


def as_mask(pixels: Any, shape: tuple[int, ...], name: str) -> Mask:
    """Check a mask: booleans, or 0 and one positive whole number, such as 1 or 255.

    Examples
    --------
    >>> as_mask([[0, 255]], (1, 2), "foreground").tolist()
    [[False, True]]
    """
    array = np.asarray(np.ma.filled(pixels, 0))
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a boolean mask of shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    marks = np.empty(0) if array.dtype == bool else np.unique(array[array != 0])
    if len(marks) > 1 or not all(mark > 0 and float(mark).is_integer() for mark in marks):
        shown = ", ".join(f"{mark:.3g}" for mark in marks[:3])
        if len(marks) > 3:
            shown += ", ..."
        raise ValueError(
            f"{name} must be a mask, not probabilities or labels, but it holds {shown}; "
            "say which pixels you mean, as in probabilities > 0.9 or labels == 1"
        )
    return array.astype(bool, copy=False)


def as_labels(labels: ArrayLike, picture: Picture) -> Array:
    """Check a label image, and give 0 to the pixels with no data."""
    named = np.asarray(labels)
    if named.shape != picture.shape or named.dtype.kind not in "biu":
        raise ValueError(
            f"labels must be integers of shape {picture.shape}, not {named.dtype} of {named.shape}"
        )
    dtype = np.uint8 if named.dtype == bool else named.dtype.newbyteorder("=")
    named = named.astype(dtype, copy=False)
    if picture.mask is None:
        return named
    if not named[picture.mask].all():
        raise ValueError("label 0 is kept for the pixels with no data; pass labels + 1")
    return np.asarray(named * picture.mask)


def as_markers(markers: ArrayLike, picture: Picture) -> tuple[Array, Array]:
    """Return the caller's labels after a 0, and an image of positions among them.

    Marks on pixels without data are dropped.
    """
    given = np.asarray(np.ma.filled(markers, 0))
    if given.shape != picture.shape or given.dtype.kind not in "biuf":
        raise ValueError(
            f"markers must be labels of shape {picture.shape}, "
            f"not {given.dtype} of shape {given.shape}"
        )
    is_marked = given != 0
    names = np.unique(given[is_marked])
    for name in names.tolist():
        if not (0 < name < 2**63 and name == int(name)):
            raise ValueError(
                f"markers must be positive whole numbers, with 0 for unmarked, not {name}; "
                "leave pixels out with mask="
            )
    if not len(names):
        raise ValueError("markers must have at least one label, but all are 0")
    if picture.mask is not None:
        is_marked &= picture.mask
    lost = np.setdiff1d(names, given[is_marked])
    if len(lost):
        raise ValueError(f"the marker {int(lost[0])} lies only on pixels that have no data")
    dtype = np.int32 if int(names[-1]) < 2**31 else np.int64
    return np.insert(names.astype(dtype), 0, 0), regions.renumber(given, is_marked)


def as_probabilities(boundaries: ArrayLike, picture: Picture) -> Array:
    """Check a boundary map."""
    values = np.asarray(boundaries, dtype=np.float32)
    if values.shape != picture.shape:
        raise ValueError(f"boundaries has shape {values.shape}, but the image has {picture.shape}")
    if not ((values >= 0) & (values <= 1)).all(where=picture.has_data):
        raise ValueError("boundaries must hold probabilities from 0 to 1, and no NaN")
    return values


def relative_spacing(spacing: ArrayLike | None, picture: Picture) -> Array | None:
    """Return a pixel's sides as multiples of its shortest, or None if they are equal.

    Without `spacing`, they are the picture's own.
    """
    given = picture.spacing if spacing is None else spacing
    if given is None:
        return None
    sides = np.asarray(given)
    ndim = len(picture.shape)
    if (
        sides.shape != (ndim,)
        or sides.dtype.kind not in "iuf"
        or not ((sides > 0) & (sides < np.inf)).all()
    ):
        raise ValueError(
            f"spacing must be a positive number for each of the {ndim} spatial axes, not {given!r}"
        )
    return sides.astype(np.float64) / sides.min() if np.ptp(sides) else None


def as_features(features: ArrayLike, shape: tuple[int, ...], mask: Mask | None = None) -> Array:
    """Check features on the pixels of `shape`, or on a coarser grid of patches that covers them.

    The result has channels last, a mean of 0 and a mean squared norm of 1 (or 0), whatever the
    units. Pixels outside `mask` are ignored.

    Examples
    --------
    >>> as_features([[10, 30]], (4, 8)).tolist()
    [[[-1.0], [1.0]]]
    """
    array = np.asarray(features)
    if array.ndim == len(shape):
        array = array[..., None]
    grid = array.shape[:-1]
    if (
        array.dtype.kind not in "biuf"
        or array.size == 0
        or len(grid) != len(shape)
        or any(np.greater(grid, shape))
    ):
        raise ValueError(
            f"features must be numbers on the image's pixels {shape} or on a coarser grid of "
            f"patches, with channels last; got {array.dtype} of shape {np.shape(features)}"
        )
    known = np.ones(grid, dtype=bool) if mask is None else resize_nearest(mask, grid)
    if not known.any():  # the data lies between the patches' centres
        known[...] = True
    where = known[..., None]
    if not np.isfinite(array).all(where=where):
        raise ValueError("features has a NaN or infinite value; leave such pixels out with mask=")
    mean = array.mean(axis=tuple(range(len(grid))), where=where, dtype=np.float64)
    centred = np.zeros(array.shape, dtype=np.float32)
    np.subtract(array, mean, out=centred, where=where, casting="same_kind")
    centred /= max(centred.max(), -centred.min()) or 1  # so that the squares cannot overflow
    centred /= np.sqrt(np.square(centred).sum(dtype=np.float64) / known.sum()) or 1
    return centred
