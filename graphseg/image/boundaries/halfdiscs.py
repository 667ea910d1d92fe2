"""How much the histograms of the two halves of a disc differ, at every pixel."""

import functools

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, step

N_ORIENTATIONS = 8
#: The angle of each dividing line's normal, from the column axis towards the row axis.
NORMALS = np.arange(N_ORIENTATIONS) * np.pi / N_ORIENTATIONS

_CHUNK = 2048  # pixels whose running sums stay in the first-level cache


def half_disc_differences(levels: Array, votes: Array, radius: int) -> Array:
    """Return the χ² distance, in 0..1, between half-disc histograms.

    Parameters
    ----------
    levels : ndarray of int, shape (rows, columns)
        The level of each pixel.
    votes : ndarray of int, shape (bins, levels)
        What a pixel of each level adds to each bin. All columns have the same sum, and a half
        disc must collect fewer than 32,768 votes.
    radius : int
        The radius of the disc. The image is mirrored beyond its frame.

    Returns
    -------
    ndarray of float32, shape (orientations, rows, columns)

    Examples
    --------
    >>> step = np.repeat([[0, 0, 0, 0, 1, 1, 1, 1]], 8, axis=0)
    >>> half_disc_differences(step, np.eye(2, dtype=int), 3)[0, 4, [0, 3, 4, 7]].tolist()
    [0.0, 1.0, 1.0, 0.0]
    """
    padded = np.pad(levels, radius, mode="symmetric")
    height, width = levels.shape
    stride = padded.shape[1]
    runs, pointers, half_areas = _runs(radius, stride)
    distances = np.zeros((N_ORIENTATIONS, height * stride), dtype=np.float32)
    running, halves = np.zeros(padded.size + 1, np.int16), np.empty((2, _CHUNK), np.int16)
    count, reach = (height - 1) * stride + width, int(runs.max())
    for vote in votes.astype(np.int16):
        _accumulate(padded.ravel(), vote, running)
        _add_chi_square(running, runs, pointers, reach, count, halves, distances)
    distances /= (2 * half_areas * votes[:, 0].sum()).astype(np.float32)[:, None]
    return distances.reshape(N_ORIENTATIONS, height, stride)[..., :width]


@functools.lru_cache(maxsize=8)
def _runs(radius: int, stride: int) -> tuple[Array, Array, Array]:
    """List each half disc as runs of pixels (start, stop), counted from its bounding corner."""
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    disc = rows**2 + columns**2 <= radius * (radius + 1)
    runs, pointers, areas = [], [0], []
    for angle in NORMALS:
        height = columns * np.cos(angle) + rows * np.sin(angle)
        for half in (disc & (height > 1e-6), disc & (height < -1e-6)):
            for row in np.flatnonzero(half.any(axis=1)):
                start = row * stride + half[row].argmax()
                runs.append((start, start + half[row].sum()))
            pointers.append(len(runs))
        areas.append(half.sum())
    return np.array(runs), np.array(pointers), np.array(areas)


@kernel
def _accumulate(levels: Array, vote: Array, running: Array) -> None:
    # The total wraps around, but the difference over a run is still right.
    total = 0
    for pixel in range(len(levels)):
        total += vote[levels[pixel]]
        running[pixel + 1] = total


@kernel
def _add_chi_square(
    running: Array,
    runs: Array,
    pointers: Array,
    reach: int,
    count: int,
    halves: Array,
    distances: Array,
) -> None:
    """Add one bin's term to the distances of the first `count` pixels."""
    for start in range(0, count, _CHUNK):
        if _is_constant(running[start : start + _CHUNK + reach]):  # as for most colours and places
            continue
        for turn in range(len(distances)):
            out = distances[turn][start : min(start + _CHUNK, count)]
            for side in range(2):
                half = runs[pointers[2 * turn + side] : pointers[2 * turn + side + 1]]
                _sum_runs(running[start:], half, halves[side][: len(out)])
            for i in range(len(out)):
                a, b = np.float32(halves[0, i]), np.float32(halves[1, i])
                out[i] += (a - b) * (a - b) / (a + b + np.float32(1e-9))


@step
def _is_constant(values: Array) -> bool:
    for value in values:  # noqa: SIM110 - Numba compiles no generator
        if value != values[0]:
            return False
    return True


@step
def _sum_runs(running: Array, runs: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = 0
    for run in range(len(runs)):
        starts, stops = running[runs[run, 0] :], running[runs[run, 1] :]
        for i in range(len(out)):
            out[i] += stops[i] - starts[i]
