"""Array types, the read-only arrays that frozen classes hold, and the numbering of labels."""

import weakref
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator

# A user's read-only array may have a view that can be written, so only these are trusted.
_SEALED: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return a read-only array that later changes to `values` cannot reach."""
    if _SEALED.get(id(values)) is values and not np.asarray(values).flags.writeable:
        array = np.asarray(values, dtype, "C")
        return array if array is values else sealed(array)
    return sealed(np.array(values, dtype, order="C"))


def sealed(array: Array) -> Array:
    """Make an array that nobody else holds read-only, without a copy."""
    array.setflags(write=False)
    if array.base is None:
        _SEALED[id(array)] = array
    return array


def read_only(array: Array) -> Array:
    """Return a contiguous, read-only view, so that a kernel is compiled for one kind of array."""
    flags = array.flags
    return (
        sealed(np.ascontiguousarray(array).view())
        if flags.writeable or not flags.c_contiguous
        else array
    )


def by_first_appearance(labels: Array) -> Array:
    """Number the labels from 0, in the order in which they first appear."""
    first_nodes = np.full(labels.max() + 1, len(labels))
    # Of several writes to one place the last stays, so the nodes go in backwards.
    first_nodes[labels[::-1]] = np.arange(len(labels))[::-1]
    ranks = np.argsort(np.argsort(first_nodes))
    return np.asarray(ranks[labels])
