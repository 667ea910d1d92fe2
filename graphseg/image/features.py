"""A caller's own features, such as spectral bands or a network's embeddings."""

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask
from graphseg.image.resampling import resize_nearest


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
        known = ~known
    where = known[..., None]
    if not np.isfinite(array).all(where=where):
        raise ValueError("features has a NaN or infinite value; leave such pixels out with mask=")
    mean = array.mean(axis=tuple(range(len(grid))), where=where, dtype=np.float64)
    centred = np.zeros(array.shape, dtype=np.float32)
    np.subtract(array, mean, out=centred, where=where, casting="same_kind")
    centred /= max(centred.max(), -centred.min()) or 1
    centred /= np.sqrt(np.square(centred).sum(dtype=np.float64) / known.sum()) or 1
    return centred
