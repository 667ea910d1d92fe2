"""Tests of a certificate's arrays, which may come from anywhere, and a search among keys.

NumPy would broadcast an array of the wrong shape, and read a mask or a negative number as an index.
"""

import numpy as np

from graphseg._arrays import Array

# The place of a key that is not known.
MISSING = -1


def are_indices(array: Array, count: int) -> bool:
    """Tell whether an array is a list of integers from 0, all below a count.

    Examples
    --------
    >>> [are_indices(np.array(each), 2) for each in ([1, 0], [2], [-1], [[0]], [0.0], [True])]
    [True, False, False, False, False, False]
    """
    if array.ndim != 1 or array.dtype.kind not in "iu":
        return False
    return bool(not len(array) or (array.min() >= 0 and array.max() < count))


def have_length(length: int, *arrays: Array) -> bool:
    """Tell whether each array is a list of so many numbers."""
    return all(array.shape == (length,) for array in arrays)


def places_among(known: Array, wanted: Array) -> Array:
    """Return a place of each wanted key among the known ones, or `MISSING`.

    Examples
    --------
    >>> places_among(np.array([7, 3, 5]), np.array([5, 9, 7])).tolist()
    [2, -1, 0]
    """
    if not len(known):
        return np.full(wanted.shape, MISSING)
    order = np.argsort(known, kind="stable")
    places = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(known) - 1)]
    return np.where(known[places] == wanted, places, MISSING)
