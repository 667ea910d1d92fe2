"""Black and white: the range of an image's values, less a few wild pixels.

The rule is continuous in the values, and follows any offset or positive factor exactly.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from graphseg._arrays import Array, Mask

# A level is part of the image if this share of the pixels reach it, or this many pairs of
# neighbours: a square of 4×4 pixels has 24 pairs, and one of 5×5 has 40.
_SHARE, _PAIRS = 0.01, 32
# Past such levels a pixel counts in full up to the first share of their range, then less and
# less, and not at all from the second. The highlights of most photos stay under the first.
_TRUSTED, _WILD = 0.2, 0.6

_STEPS = 65535  # rounding to 16 bits absorbs the errors of a conversion to float
_HALF = 0.501  # ratios of bytes fall on an exact half, but never this near it
_BLOCK = 1 << 16


def black_and_white(pixels: Array, valid: Mask | None) -> tuple[float, float]:
    """Return the least and greatest values that are not wild. The channels come last.

    Examples
    --------
    >>> ramp = np.tile(np.arange(10, 50), (40, 1))[..., None]
    >>> ramp[0, 0] = 9999
    >>> black_and_white(ramp, None)
    (10.0, 49.0)
    """
    channels = np.moveaxis(pixels, -1, 0)
    reverse = np.negative if pixels.dtype.kind == "f" else np.invert
    highs = _tail(functools.reduce(np.maximum, channels), valid).astype(float)
    lows = reverse(_tail(reverse(functools.reduce(np.minimum, channels)), valid)).astype(float)
    low, high = lows[0], highs[0]
    if low == high:  # on a flat ground, a few pixels are all there is to see
        return float(lows.min()), float(highs.max())
    return -_last_trusted(-lows, high - low), _last_trusted(highs, high - low)


def stretch(pixels: Array, black: float, white: float) -> NDArray[np.float32]:
    """Map black and white to 0 and 1, a block at a time to spare memory."""
    values = np.empty(pixels.shape, dtype=np.float32)
    step = max(1, _BLOCK // pixels[0].size)
    for start in range(0, len(pixels), step):
        block = pixels[start : start + step].astype(np.float64).clip(black, white)
        block -= black
        block /= white - black
        values[start : start + step] = np.floor(block * _STEPS + _HALF) / _STEPS
    return values


def display_range(black: float, white: float) -> tuple[float, float]:
    """Return the usual scale that holds these levels: from 0 to 1, 255 or 65,535 if one does."""
    top = next((top for top in (1, 255, 65535) if white <= top), white)
    return min(black, 0), top


def _tail(values: Array, valid: Mask | None) -> Array:
    """Return the highest level that is surely part of the image, then all values above it."""
    data = values.ravel() if valid is None else values[valid]
    level = _nth_greatest(data, math.floor(_SHARE * data.size) + 1)
    is_above = values > level if valid is None else (values > level) & valid
    pairs = []
    for axis in range(values.ndim):
        lines, above = values.swapaxes(0, axis), is_above.swapaxes(0, axis)
        both = above[1:] & above[:-1]
        pairs.append(np.minimum(lines[1:][both], lines[:-1][both]))
    if sum(map(len, pairs)) >= _PAIRS:
        level = _nth_greatest(np.concatenate(pairs), _PAIRS)
    return np.append(level, data[data > level])


def _nth_greatest(values: Array, n: int) -> Array:
    return np.asarray(np.partition(values, -n)[-n])


def _last_trusted(tail: Array, span: float) -> float:
    """Return the greatest value of a tail, under Hampel's redescending influence function."""
    fading = (_WILD * span - (tail - tail[0])) * _TRUSTED / (_WILD - _TRUSTED)
    return float(np.minimum(tail, tail[0] + fading).max())
