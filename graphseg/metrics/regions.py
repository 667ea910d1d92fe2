"""Measures that compare two partitions through the sizes of their overlaps.

Each takes labels of any dimension and one truth or several, and averages over the truths.
Every distinct value is a segment, zero included.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats
from graphseg.metrics._labels import Truths, checked


def pri(labels: ArrayLike, truths: Truths) -> float:
    """Return the probabilistic Rand index: the share of pixel pairs treated as in the truth.

    Parameters
    ----------
    labels : array_like
        A segment label for each pixel.
    truths : array_like or sequence of array_like
        One true segmentation of that shape, or several.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    ValueError
        If the shapes differ, or the labels are empty or are not whole numbers.

    References
    ----------
    Unnikrishnan, Pantofaru and Hebert (2007). Toward objective evaluation of image segmentation
    algorithms. IEEE TPAMI 29(6).

    Examples
    --------
    >>> pri([1, 1, 2, 2], [1, 1, 1, 2])
    0.5
    """
    return _mean_over_truths(_rand_index, labels, truths)


def voi(labels: ArrayLike, truths: Truths) -> float:
    """Return the variation of information, H(labels | truth) + H(truth | labels).

    Parameters
    ----------
    labels : array_like
        A segment label for each pixel.
    truths : array_like or sequence of array_like
        One true segmentation of that shape, or several.

    Returns
    -------
    float
        In bits, from 0; lower is better.

    Raises
    ------
    ValueError
        If the shapes differ, or the labels are empty or are not whole numbers.

    References
    ----------
    Meilă (2007). Comparing clusterings: an information based distance. Journal of Multivariate
    Analysis 98(5).

    Examples
    --------
    >>> voi([1, 1, 2, 2], [1, 1, 1, 1])
    1.0
    """
    return _mean_over_truths(_variation_of_information, labels, truths)


def gce(labels: ArrayLike, truths: Truths) -> float:
    """Return the global consistency error, which is 0 if either partition refines the other.

    Parameters
    ----------
    labels : array_like
        A segment label for each pixel.
    truths : array_like or sequence of array_like
        One true segmentation of that shape, or several.

    Returns
    -------
    float
        From 0 to 1; lower is better.

    Raises
    ------
    ValueError
        If the shapes differ, or the labels are empty or are not whole numbers.

    References
    ----------
    Martin, Fowlkes, Tal and Malik (2001). A database of human segmented natural images and its
    application to evaluating segmentation algorithms and measuring ecological statistics. ICCV.

    Examples
    --------
    >>> gce([1, 1, 2, 2], [1, 1, 1, 2])
    0.25
    """
    return _mean_over_truths(_consistency_error, labels, truths)


def covering(labels: ArrayLike, truths: Truths) -> float:
    """Return each true segment's best intersection over union, averaged by its area.

    Parameters
    ----------
    labels : array_like
        A segment label for each pixel.
    truths : array_like or sequence of array_like
        One true segmentation of that shape, or several.

    Returns
    -------
    float
        From 0 to 1; higher is better. To pool a data set as the BSDS benchmark does, weight
        each image by its pixels times its number of truths.

    Raises
    ------
    ValueError
        If the shapes differ, or the labels are empty or are not whole numbers.

    References
    ----------
    Arbeláez, Maire, Fowlkes and Malik (2011). Contour detection and hierarchical image
    segmentation. IEEE TPAMI 33(5).

    Examples
    --------
    >>> covering([1, 1, 1, 2], [1, 1, 1, 1])
    0.75
    """
    return _mean_over_truths(_covering, labels, truths)


class _Overlaps(NamedTuple):
    """The non-empty cells of a joint count table: memory is linear however many segments."""

    size: Floats
    found_size: Floats  # of the found segment that the cell lies in
    true_size: Floats
    true_segment: Array

    def mean(self, values: Floats) -> float:
        """Average one value a cell over the pixels."""
        return float(np.average(values, weights=self.size))


def _mean_over_truths(
    measure: Callable[[_Overlaps], float], labels: ArrayLike, truths: Truths
) -> float:
    found, several = checked(labels, truths)
    return float(np.mean([measure(_overlaps(found.ravel(), truth.ravel())) for truth in several]))


def _overlaps(found: Array, true: Array) -> _Overlaps:
    # Labels come in long runs, and sorting the runs is far quicker than sorting the pixels.
    starts = np.flatnonzero(np.r_[True, (found[1:] != found[:-1]) | (true[1:] != true[:-1])])
    lengths = np.diff(starts, append=found.size)
    row = np.unique(found[starts], return_inverse=True)[1]
    column = np.unique(true[starts], return_inverse=True)[1]
    _, first, cell = np.unique(row * starts.size + column, return_index=True, return_inverse=True)

    def sizes(index: Array) -> Array:
        return np.bincount(index, lengths)[index[first]]

    return _Overlaps(sizes(cell), sizes(row), sizes(column), column[first])


def _rand_index(cells: _Overlaps) -> float:
    other_pixels = max(float(cells.size.sum()) - 1, 1)
    return 1 - cells.mean(cells.found_size + cells.true_size - 2 * cells.size) / other_pixels


def _variation_of_information(cells: _Overlaps) -> float:
    return cells.mean(np.log2(cells.found_size * cells.true_size / cells.size**2))


def _consistency_error(cells: _Overlaps) -> float:
    return min(
        cells.mean(1 - cells.size / cells.found_size), cells.mean(1 - cells.size / cells.true_size)
    )


def _covering(cells: _Overlaps) -> float:
    best = np.zeros(cells.size.size)
    union = cells.found_size + cells.true_size - cells.size
    np.maximum.at(best, cells.true_segment, cells.size / union)
    return cells.mean(best[cells.true_segment])
