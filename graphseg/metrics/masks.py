"""Measures that compare two binary masks."""

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Mask
from graphseg.metrics._labels import aligned


def iou(mask: ArrayLike, truth: ArrayLike) -> float:
    """Return the intersection over union of two masks; 1 if both are empty.

    Parameters
    ----------
    mask : array_like
        Booleans, or zero for the ground and one other value for the figure.
    truth : array_like
        The true mask, of the same shape and in either form.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    ValueError
        If the shapes differ, or a mask has no pixels, holds NaN or has several non-zero values.

    Examples
    --------
    >>> iou([True, True, False], [True, False, False])
    0.5
    """
    found, true = _as_masks(mask, truth)
    union = np.count_nonzero(found | true)
    return float(np.count_nonzero(found & true) / union) if union else 1.0


def accuracy(mask: ArrayLike, truth: ArrayLike) -> float:
    """Return the share of pixels on which two masks agree.

    Parameters
    ----------
    mask : array_like
        Booleans, or zero for the ground and one other value for the figure.
    truth : array_like
        The true mask, of the same shape and in either form.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Raises
    ------
    ValueError
        If the shapes differ, or a mask has no pixels, holds NaN or has several non-zero values.

    Examples
    --------
    >>> accuracy([1, 1, 0, 0], [255, 0, 0, 0])
    0.75
    """
    found, true = _as_masks(mask, truth)
    return float(np.mean(found == true))


def _as_masks(mask: ArrayLike, truth: ArrayLike) -> tuple[Mask, Mask]:
    found, true = _as_mask(mask, "mask"), _as_mask(aligned(truth, mask), "truth")
    if found.shape != true.shape:
        raise ValueError(f"the mask has shape {found.shape} but the truth has shape {true.shape}")
    return found, true


def _as_mask(values: ArrayLike, name: str) -> Mask:
    array = np.asarray(values)
    if array.size == 0:
        raise ValueError(f"the {name} has no pixels")
    if array.dtype == bool:
        return array
    if array.dtype.kind not in "iuf":
        raise ValueError(f"the {name} must hold booleans or numbers, not {array.dtype}")
    figure = array[array != 0]
    if np.isnan(figure).any():
        raise ValueError(f"the {name} contains NaN")
    # Probabilities or JPEG noise would all count as figure, and give a plausible wrong score.
    if (figure != figure[:1]).any():
        raise ValueError(f"the {name} is not binary: it has several non-zero values; threshold it")
    return array.astype(bool)
