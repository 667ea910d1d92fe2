"""Distances on a small grid of pixels."""

import numpy as np
from scipy import ndimage

from graphseg._arrays import Array, Mask
from graphseg._jit import kernel

#: The distance of what cannot be reached.
FAR = 350


def depths(area: Mask) -> Array:
    """Return each pixel's distance to the outside of an area, or to the frame."""
    return np.asarray(ndimage.distance_transform_edt(np.pad(area, 1))[1:-1, 1:-1])


def geodesic(seeds: Mask, tolls: Array | float = 1.0) -> Array:
    """Return the geodesic distance from the seeds, if each pixel takes a toll for a unit step.

    Examples
    --------
    >>> geodesic(np.array([[True, False, False]]), np.array([[1, 1, 5]])).tolist()
    [[0.0, 1.0, 6.0]]
    """
    distances = np.pad(np.where(seeds, 0, FAR).astype(np.float32), 1, constant_values=FAR)
    if seeds.any():
        _sweep(distances, np.full(seeds.shape, tolls, np.float32))
    return distances[1:-1, 1:-1]


@kernel
def _sweep(distances: Array, tolls: Array) -> None:
    # Raster scans (Toivanen, 1996). Four follow a path through three reversals, which is enough.
    height, width = tolls.shape
    for step in (1, -1, 1, -1):
        for row in range(1, height + 1) if step > 0 else range(height, 0, -1):
            line, last = distances[row], distances[row - step]
            for column in range(1, width + 1) if step > 0 else range(width, 0, -1):
                toll = tolls[row - 1, column - 1]
                diagonal = min(last[column - 1], last[column + 1]) + np.float32(2**0.5) * toll
                best = min(line[column], diagonal, last[column] + toll)
                line[column] = min(best, line[column - step] + toll)
