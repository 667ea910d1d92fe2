"""The one entry path of every image function: any array in, one standard form out.

`as_picture` finds the channels, any alpha and the pixels with data, and stretches the values from
black to white. Those two levels ignore a few outliers, by a rule that is continuous in the values
and follows any offset or positive factor exactly.
"""

import functools
import math
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray
from skimage import color

from graphseg._arrays import Array, Floats, Mask, read_only, sealed
from graphseg._errors import NeedsArgumentError
from graphseg._jit import kernel, single, unsigned
from graphseg.image.arrays.regions import flat_labels
from graphseg.image.arrays.resampling import resize_axis, shrunk_shape

ChannelAxis: TypeAlias = int | Literal["auto"] | None
Pixels: TypeAlias = NDArray[np.float32]

# NumPy would hand over the stored numbers of these Pillow images, which are not grey or RGB(A).
_CODED_MODES = ("P", "PA", "LA", "La", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB")
_USUAL_WHITES = (1, 255, 65535)  # values keep their scale when an array changes its type
_OPAQUE_PER_TRANSLUCENT = 100  # pixels, at least, in an alpha channel that has no clear pixel

# A level is surely part of the image if this share of the pixels reach it,
_SURE_SHARE = 0.01
# or this many pairs of neighbours: a square of 4×4 pixels has 24 pairs, and one of 5×5 has 40.
_SURE_PAIRS = 32
# One value in so many is sampled to find those levels. It is a prime, to miss the rows of a grid.
_SAMPLE_STRIDE = 61
# Past the sure levels, a pixel counts in full up to this share of their range. The highlights of
# most photos stay under it.
_FULL_INFLUENCE = 0.2
# Further out it counts less and less, and from this share not at all.
_NO_INFLUENCE = 0.6

_N_GREY_STEPS = 65535  # rounding to 16 bits absorbs the errors of a conversion to float
_ROUNDING_OFFSET = 0.501  # ratios of bytes fall on an exact half, but never this near it
_BLOCK_SIZE = 2**16  # values that are stretched at a time


@attrs.frozen(eq=False, repr=False)
class Picture:
    """An image or volume in the standard form on which every image function works.

    `read_picture` returns one, and every image function takes one in place of an array. An array
    is converted to this form by the rules under Notes.

    Attributes
    ----------
    values : ndarray of float32
        From 0 to 1, with two or three spatial axes and then the channels: one for grey, three for
        colour, and any other number for bands. Pixels without data hold the mean of the others.
    mask : ndarray of bool or None
        True where there is data, or None if every pixel has data.
    spacing : tuple of float or None
        The size of a pixel along each spatial axis, in the file's own unit. It is None unless the
        file declares the size along every axis.
    levels : (float, float)
        The image's own values for which 0 and 1 stand.

    Notes
    -----
    With ``channel_axis="auto"``, a 2-D array is grey, and a last axis of length 1, 3 or 4 is grey,
    RGB or RGBA. Any other shape is refused, and so is a masked array with four channels. If you
    give the axis, every channel is data. Three equal channels count as one.

    A fourth channel is alpha if the array comes from `read_image` or is a Pillow image. In any
    other array it must be constant, or look like a cut-out's: opaque and clear, with a rim between.
    Otherwise it may be a measurement, and is refused.

    The range of the values is stretched from black to white and rounded to 16 bits, with one scale
    for all bands. So that hot pixels do not dim the rest, white is found in three steps, and black
    likewise:

    1. The sure level is the highest that is reached by 1% of the pixels, or by 32 pairs of
       neighbouring pixels.
    2. A pixel above that level counts in full up to 0.2 of the range between the two sure levels.
       Further out it counts less and less, and from 0.6 not at all.
    3. White is the highest value so counted, and brighter pixels are clipped to it.

    A spot of up to 4×4 pixels that is far brighter than all else cannot be told from hot pixels.
    It is clipped, unless the rest of the image is flat.

    Examples
    --------
    >>> import skimage.data
    >>> from graphseg import read_picture
    >>> picture = read_picture(f"{skimage.data.data_dir}/astronaut.png")
    >>> picture.shape, picture.n_channels, picture.levels
    ((512, 512), 3, (0.0, 255.0))
    """

    values: Pixels = attrs.field(converter=sealed)
    mask: Mask | None = attrs.field(default=None, converter=attrs.converters.optional(sealed))
    spacing: tuple[float, ...] | None = attrs.field(default=None, kw_only=True)
    levels: tuple[float, float] = attrs.field(default=(0.0, 1.0), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.values.ndim not in (3, 4) or not np.isfinite(self.values).all():
            raise ValueError("values must be finite, with two or three axes and then the channels")
        if self.mask is not None and (self.mask.shape != self.shape or self.mask.dtype != bool):
            raise ValueError(f"mask must be booleans of shape {self.shape}")

    def __repr__(self) -> str:
        return f"Picture(shape={self.shape}, n_channels={self.n_channels})"

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the spatial axes."""
        return tuple(self.values.shape[:-1])

    @property
    def n_channels(self) -> int:
        """The number of values in a pixel."""
        return int(self.values.shape[-1])

    @property
    def has_bands(self) -> bool:
        """Whether the channels are something other than grey or red, green and blue."""
        return self.n_channels not in (1, 3)

    @property
    def has_data(self) -> Mask:
        """Whether each pixel has data: a copy of `mask`, or all True if that is None."""
        return np.ones(self.shape, bool) if self.mask is None else self.mask.copy()

    def unstretched(self) -> "Picture":
        """Undo the stretching of the range, for drawing.

        Returns
        -------
        Picture
            With the brightness and contrast that the image came with. Clipped pixels stay clipped.
        """
        black, white = self.levels
        bottom, top = _display_range(black, white)
        values = self.values * np.float32((white - black) / (top - bottom))
        values += np.float32((black - bottom) / (top - bottom))
        return attrs.evolve(self, values=values, levels=(bottom, top))

    def rgb(self) -> Pixels:
        """Convert the values to red, green and blue.

        Returns
        -------
        ndarray of float32
            Three channels from 0 to 1. Neighbouring bands are averaged to make three.
        """
        if self.n_channels == 3:
            return self.values
        shown: Pixels = np.ascontiguousarray(resize_axis(self.values, -1, 3))
        return shown

    def lab(self) -> Pixels:
        """Convert the values to the scale on which the methods compare them.

        Returns
        -------
        ndarray of float32
            CIELAB for grey and colour. Bands keep their number, and run from 0 to 100 as L does.
        """
        lab: Pixels = self.values * np.float32(100) if self.has_bands else color.rgb2lab(self.rgb())
        return lab

    def shrunk(self, max_pixels: int) -> "Picture":
        """Average the picture down to a smaller size.

        Parameters
        ----------
        max_pixels : int
            The most pixels or voxels that the result may have.

        Returns
        -------
        Picture
            The smaller picture, or this one if it is small enough.
        """
        if math.prod(self.shape) <= max_pixels:
            return self
        shape = shrunk_shape(self.shape, max_pixels, self.spacing)
        values = self.values
        mask = self.mask
        for axis, length in enumerate(shape):
            values = resize_axis(values, axis, length)
            # Any data in a cell counts, so that every pixel with data lies in a cell with data.
            mask = None if mask is None else resize_axis(mask, axis, length) > 0
        spacing = self.spacing
        if spacing:
            axes = zip(spacing, self.shape, shape, strict=True)
            spacing = tuple(size * old / new for size, old, new in axes)
        return attrs.evolve(
            self,
            values=np.ascontiguousarray(values.clip(0, 1)),
            mask=None if mask is None else np.ascontiguousarray(mask),
            spacing=spacing,
        )

    def require_photo(self, method: str) -> None:
        """Refuse a picture that is not a grey or colour photo.

        Parameters
        ----------
        method : str
            The name of the function that needs a photo, for the message.

        Raises
        ------
        ValueError
            If the picture is a volume or has bands.
        """
        if len(self.shape) == 3 or self.has_bands:
            found = "a volume" if len(self.shape) == 3 else f"{self.n_channels} bands"
            raise ValueError(
                f"{method} needs a grey or colour photo, not {found}; "
                "segment takes bands and volumes as scans"
            )


Image: TypeAlias = ArrayLike | Picture


def as_picture(
    image: Image, *, channel_axis: ChannelAxis = "auto", mask: ArrayLike | None = None
) -> Picture:
    """Bring an image to the standard form, which is the same whatever its type.

    Parameters
    ----------
    image : array_like or Picture
        Grey, colour, colour with alpha, or bands, over two or three spatial axes. Its range,
        less a few outliers, is stretched to 0..1.
    channel_axis : int, None or "auto"
        The axis of the channels, all of which are then data, or None if there is none. "auto"
        takes a 2-D array as grey and a last axis of 1, 3 or 4 as grey, RGB or RGBA. It refuses
        other shapes, and a fourth channel that may be a measurement.
    mask : array_like of bool, optional
        False where there is no data. Transparent pixels and the hidden entries of a masked
        array have no data either.

    Returns
    -------
    Picture

    Examples
    --------
    >>> grey = np.array([[0, 51], [102, 255]], dtype=np.uint8)
    >>> as_picture(grey)
    Picture(shape=(2, 2), n_channels=1)
    >>> np.array_equal(as_picture(grey).values, as_picture(np.dstack([grey / 255] * 3)).values)
    True
    """
    if isinstance(image, Picture):
        if mask is None:
            return image
        valid = _valid(image.shape, image.mask, mask)
        return attrs.evolve(image, values=_filled(image.values.copy(), valid), mask=valid)
    array = np.asanyarray(image)
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"an image is an array of real numbers, not of {array.dtype}; read_image reads a file"
        )
    if getattr(image, "mode", None) in _CODED_MODES:
        raise ValueError("this Pillow image does not hold RGB values; pass image.convert('RGBA')")
    array = _channels_last(array, channel_axis)
    unhidden = ~np.ma.getmaskarray(array).any(axis=-1) if np.ma.is_masked(array) else None
    has_alpha = channel_axis == "auto" and array.shape[-1] == 4
    is_tagged = isinstance(image, RGBA) or getattr(image, "mode", None) == "RGBA"
    if has_alpha and not is_tagged:
        valid = _valid(array.shape[:-1], mask)
        _check_finite(array[..., -1:], valid)
        if not is_plainly_alpha(array[..., -1] if valid is None else array[valid, -1]):
            raise NeedsArgumentError(
                "the fourth channel may be a measurement; if it is alpha, pass image[..., :3], or "
                "the file through read_image",
                ("channel_axis", -1),
            )
    return standardised(np.asarray(array), has_alpha, unhidden, mask)


def standardised(array: Array, has_alpha: bool, *masks: ArrayLike | None) -> Picture:
    """Make a picture of an array of known layout: channels last, and any alpha last of all."""
    valid = _valid(array.shape[:-1], *masks)
    if has_alpha:
        _check_finite(array[..., -1:], valid)
        alpha = array[..., -1] if valid is None else array[valid, -1]
        is_share = array.dtype.kind != "f" or 0 <= alpha.min() <= alpha.max() <= 1
        if not (is_share or is_plainly_alpha(alpha)):
            raise NeedsArgumentError(
                "the last channel is tagged as alpha, but is not from 0 to 1", ("channel_axis", -1)
            )
        is_visible = array[..., -1] != 0
        array = array[..., :-1]
        if not is_visible.any():
            raise NeedsArgumentError(
                "the image is wholly transparent, unless its last channel is a band",
                ("channel_axis", -1),
            )
        valid = _valid(array.shape[:-1], valid, is_visible)
    _check_finite(array, valid)
    black, white = _black_and_white(array, valid)
    if black == white:
        black, white = _display_range(black, white)
    values = _grey_as_one_channel(_stretch(array, black, white), valid)
    return Picture(_filled(values, valid), valid, levels=(black, white))


def _channels_last(array: Array, channel_axis: ChannelAxis) -> Array:
    shape = array.shape
    if channel_axis == "auto":
        channel_axis = -1 if array.ndim in (3, 4) else None
        # A masked array has no use for alpha, and is how rasters of four bands come.
        usual_counts = (1, 3) if np.ma.isMaskedArray(array) else (1, 3, 4)
        if channel_axis is not None and shape[-1] not in usual_counts:
            raise ValueError(
                f"shape {shape} is ambiguous: give channel_axis=None for a grey volume, "
                "or the axis of the channels, such as channel_axis=-1 or channel_axis=0"
            )
    if channel_axis is None and shape[3:] == (1,):  # a thin volume, as `read_image` gives it
        channel_axis = -1
    array = array[..., None] if channel_axis is None else np.moveaxis(array, channel_axis, -1)
    if array.ndim not in (3, 4):
        raise ValueError(
            f"an image has 2 or 3 spatial axes, but shape {shape} with "
            f"channel_axis={channel_axis} has {array.ndim - 1}"
        )
    if array.size == 0:
        raise ValueError(f"the image is empty: its shape is {shape}")
    return array


def _valid(shape: tuple[int, ...], *masks: ArrayLike | None) -> Mask | None:
    """Intersect masks, giving None where all pixels have data."""
    given = [np.asarray(mask, dtype=bool) for mask in masks if mask is not None]
    if not given:
        return None
    valid = np.ones(shape, dtype=bool)
    for mask in given:
        if mask.shape != shape:
            raise ValueError(f"the mask has shape {mask.shape}, but the image has {shape}")
        valid &= mask
    if not valid.any():
        raise ValueError("the mask leaves no pixel with data")
    return None if valid.all() else valid


def _check_finite(array: Array, valid: Mask | None) -> None:
    if array.dtype.kind != "f" or np.isfinite(array).all():
        return
    broken = ~np.isfinite(array).all(axis=-1)
    if valid is not None:
        broken &= valid
    if broken.any():
        place = [int(i) for i in np.unravel_index(broken.argmax(), broken.shape)]
        raise NeedsArgumentError(
            f"the image has a NaN or infinite value at {place}, which must be marked as no data",
            ("mask", ...),
        )


def _grey_as_one_channel(values: Pixels, valid: Mask | None) -> Pixels:
    if values.shape[-1] != 3:
        return values
    is_grey = (values[..., 0] == values[..., 1]) & (values[..., 0] == values[..., 2])
    if valid is not None:
        is_grey |= ~valid
    return values[..., :1].copy() if is_grey.all() else values


def _filled(values: Pixels, valid: Mask | None) -> Pixels:
    """Overwrite the pixels without data, so that what they held cannot sway a result."""
    if valid is not None:
        for channel in np.moveaxis(values, -1, 0):
            channel[~valid] = channel[valid].mean(dtype=np.float64)
    return values


def lightness_sums(picture: Picture, labels: Array, count: int) -> Floats:
    """Sum by region the channel L of a grey picture's `lab`, whose other two are next to 0.

    L is read from a table of the 16-bit greys, which is many times as fast.

    Examples
    --------
    >>> lightness_sums(as_picture([[0, 1, 2]]), np.array([[1, 2, 2]]), 2).round().tolist()
    [0.0, 153.0]
    """
    totals = np.zeros(count + 1)
    greys = read_only(picture.values.astype(np.float32, copy=False).ravel())
    _sum_by_table(flat_labels(labels), greys, _lightness_of_greys(), totals)
    return totals[1:]


@functools.cache
def _lightness_of_greys() -> Pixels:
    greys = (np.arange(_N_GREY_STEPS + 1) / _N_GREY_STEPS).astype(np.float32)
    return np.ascontiguousarray(color.rgb2lab(color.gray2rgb(greys))[:, 0])


@kernel
def _sum_by_table(labels: Array, greys: Pixels, table: Pixels, totals: Floats) -> None:
    """Labels come in runs, and the total of a run stays in a register."""
    label = 0
    total = 0.0
    for pixel in range(len(labels)):
        if labels[pixel] != label:
            totals[label] += total
            label = labels[pixel]
            total = 0.0
        nearest = unsigned(greys[pixel] * single(_N_GREY_STEPS) + single(0.5))
        total += table[min(nearest, unsigned(_N_GREY_STEPS))]
    totals[label] += total


def count_data(picture: Picture) -> int:
    """Count the pixels that have data."""
    return math.prod(picture.shape) if picture.mask is None else int(picture.mask.sum())


class RGBA(np.ndarray[Any, Any]):
    """An array whose file says that its last channel is alpha."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # NumPy would wrap a sum or a maximum too.
        return array[()] if array.ndim == 0 else array.view(RGBA)


def is_plainly_alpha(channel: Array) -> bool:
    """Tell whether a channel is constant, or is a cut-out's: opaque, clear, and a rim between.

    Examples
    --------
    >>> is_plainly_alpha(np.array([0, 90, 255, 255])), is_plainly_alpha(np.array([40, 90, 255]))
    (True, False)
    """
    low = channel.min()
    high = channel.max()
    if low == high:
        return True
    is_type_limit = channel.dtype.kind in "iu" and high == np.iinfo(channel.dtype).max
    if low < 0 or not (high in _USUAL_WHITES or is_type_limit):
        return False
    n_opaque = np.count_nonzero(channel == high)
    n_translucent = np.count_nonzero(channel) - n_opaque
    max_translucent = n_opaque if low == 0 else n_opaque / _OPAQUE_PER_TRANSLUCENT
    return bool(n_translucent <= max_translucent)


def _black_and_white(pixels: Array, valid: Mask | None) -> tuple[float, float]:
    """Return the least and greatest values that are no outliers. The channels come last.

    Examples
    --------
    >>> ramp = np.tile(np.arange(10, 50), (40, 1))[..., None]
    >>> ramp[0, 0] = 9999
    >>> _black_and_white(ramp, None)
    (10.0, 49.0)
    """
    channels = np.moveaxis(pixels, -1, 0)
    highs = _upper_tail(functools.reduce(np.maximum, channels), valid).astype(float)
    # Inverting the bits reverses the order of integers, and cannot overflow.
    reverse = np.negative if pixels.dtype.kind == "f" else np.invert
    reversed_lows = _upper_tail(reverse(functools.reduce(np.minimum, channels)), valid)
    lows = reverse(reversed_lows).astype(float)
    if lows[0] == highs[0]:  # on a flat ground, a few pixels are all there is to see
        return float(lows.min()), float(highs.max())
    sure_range = highs[0] - lows[0]
    return -_robust_maximum(-lows, sure_range), _robust_maximum(highs, sure_range)


def _upper_tail(values: Array, valid: Mask | None) -> Array:
    """Return the highest level that is surely part of the image, then all values above it."""
    values = np.ascontiguousarray(values)
    n_data = values.size if valid is None else np.count_nonzero(valid)
    n_sure = math.floor(_SURE_SHARE * n_data) + 1
    candidates = _near_the_top(values, valid, n_sure)
    top = values.take(candidates)
    level = _nth_greatest(top, n_sure)
    above = candidates[top > level]
    pair_levels = []
    for axis, length in enumerate(values.shape):
        stride = math.prod(values.shape[axis + 1 :])
        starts = above[above // stride % length < length - 1]
        if valid is not None:
            starts = starts[valid.flat[starts + stride]]
        lower = np.minimum(values.take(starts), values.take(starts + stride))
        pair_levels.append(lower[lower > level])
    if sum(map(len, pair_levels)) >= _SURE_PAIRS:
        level = _nth_greatest(np.concatenate(pair_levels), _SURE_PAIRS)
    return np.append(level, top[top > level])


def _near_the_top(values: Array, valid: Mask | None, n: int) -> Array:
    """Return the flat indices of the n greatest valid values, among as few others as is cheap.

    A sample gives a level that about 2n values reach, as in Floyd and Rivest's selection.
    """
    sample = values.ravel()[::_SAMPLE_STRIDE]
    if valid is not None:
        sample = sample[valid.ravel()[::_SAMPLE_STRIDE]]
    rank = 2 * n // _SAMPLE_STRIDE + 1
    if rank < len(sample):
        is_high = values >= _nth_greatest(sample, rank)
        candidates = np.flatnonzero(is_high if valid is None else is_high & valid)
        if len(candidates) >= n:
            return candidates
    return np.arange(values.size) if valid is None else np.flatnonzero(valid)


def _nth_greatest(values: Array, n: int) -> Array:
    return np.asarray(np.partition(values, -n)[-n])


def _robust_maximum(tail: Array, sure_range: float) -> float:
    """Return the greatest value of a tail, under Hampel's redescending influence function."""
    sure_level = tail[0]
    to_cutoff = _NO_INFLUENCE * sure_range - (tail - sure_level)
    descending = to_cutoff * _FULL_INFLUENCE / (_NO_INFLUENCE - _FULL_INFLUENCE)
    return float(np.minimum(tail, sure_level + descending).max())


def _stretch(pixels: Array, black: float, white: float) -> Pixels:
    """Map black and white to 0 and 1, a block at a time to spare memory."""
    values = np.empty(pixels.shape, dtype=np.float32)
    n_rows = max(1, _BLOCK_SIZE // pixels[0].size)
    for start in range(0, len(pixels), n_rows):
        rows = slice(start, start + n_rows)
        block = pixels[rows].astype(np.float64, order="C")
        _round_to_steps(block.ravel(), float(black), float(white), values[rows].ravel())
    return values


@kernel
def _round_to_steps(block: Array, black: float, white: float, values: Pixels) -> None:
    for i in range(len(block)):
        level = block[i] if block[i] > black else black
        level = level if level < white else white
        share = (level - black) / (white - black)
        values[i] = np.floor(share * _N_GREY_STEPS + _ROUNDING_OFFSET) / _N_GREY_STEPS


def _display_range(black: float, white: float) -> tuple[float, float]:
    """Return the usual scale that holds these levels: from 0 to 1, 255 or 65,535 if one does."""
    top = next((usual for usual in _USUAL_WHITES if white <= usual), white)
    return min(black, 0), top
