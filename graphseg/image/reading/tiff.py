"""TIFF files: tifffile knows their layout, and Pillow their colour models and more codecs."""

import math
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from graphseg._arrays import Array
from graphseg.image.reading.frames import Decoded, check_size, decode_frame

MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_GDAL_NODATA = 42113
_CHANNELS = "CS"  # tifffile's letters for channels and samples; Y and X are rows and columns


def decode_tiff(file: BinaryIO) -> Decoded:
    """Decode the first image or stack in a TIFF file."""
    with tifffile.TiffFile(file) as tiff:
        if not tiff.series:
            raise ValueError("this TIFF file holds no image")
        parts, axes, shape = _layout(tiff)
        page = parts[0].keyframe
        n_channels = math.prod(n for axis, n in zip(axes, shape, strict=True) if axis in _CHANNELS)
        check_size(math.prod(shape) // max(n_channels, 1), n_channels)
        if _is_cut_short(tiff) or any(each is None for part in parts for each in part):
            raise ValueError("some planes of this TIFF stack are missing")
        # Pillow turns shallow images in which zero is white the right way, but not deep ones.
        is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE and page.bitspersample > 8
        is_plain = is_inverted or page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
        if is_plain and _has_codec(page):
            pixels = _arranged(np.stack([part.asarray() for part in parts]).reshape(shape), axes)
            pixels = _upright(pixels, page.tags.valueof(ExifTags.Base.Orientation))
        else:
            planes = _decode_pages(
                file, [each.index for part in parts for each in part if each], page
            )
            n_outer = len(shape) - len(page.shape)
            planes = planes.reshape(*shape[:n_outer], *planes.shape[1:])
            pixels = _arranged(planes, axes[:n_outer] + "YXS")
        no_data = page.tags.valueof(_GDAL_NODATA)
    if pixels.dtype.kind not in "biuf" or pixels.size == 0:
        raise ValueError(f"a {pixels.dtype} array of shape {pixels.shape} is not an image")
    if is_inverted:
        pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    # Many writers call any fourth band alpha, so the tag alone is not believed.
    is_tagged = page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    has_alpha = is_tagged and pixels[..., -1].max() in (1, 255, 65535)
    return Decoded(pixels, has_alpha, None if no_data is None else float(no_data))


def _layout(tiff: tifffile.TiffFile) -> tuple[list[tifffile.TiffPageSeries], str, tuple[int, ...]]:
    """Return the series that make up the image, with its axes and shape."""
    first = tiff.series[0]
    axes, shape = first.axes, first.shape
    is_uniform = all((each.shape, each.dtype) == (shape, first.dtype) for each in tiff.series)
    if len(tiff.series) > 1 and len(first) == 1 and is_uniform:  # a stack saved plane by plane
        return list(tiff.series), "Z" + axes, (len(tiff.series), *shape)
    if axes == "QYX" and 2 * shape[-1] <= min(shape[:2]) and _has_codec(first.keyframe):
        return [first], "YXS", shape  # an array of bands, saved with no word on its axes
    return [first], axes, shape


def _is_cut_short(tiff: tifffile.TiffFile) -> bool:
    """Whether the last readable page points to another: tifffile only logs this, and goes on."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _has_codec(page: tifffile.TiffPage) -> bool:
    return (
        page.compression in tifffile.TIFF.DECOMPRESSORS
        and page.predictor in tifffile.TIFF.UNPREDICTORS
    )


def _decode_pages(file: BinaryIO, pages: list[int], page: tifffile.TiffPage) -> Array:
    advice = "this kind of TIFF needs the imagecodecs package, or saving as plain RGB or grey"
    try:
        image = Image.open(file)
    except UnidentifiedImageError:
        raise ValueError(advice) from None
    if len(image.getbands()) != page.samplesperpixel:  # Pillow drops bands that it doesn't know
        raise ValueError(advice)
    frames = []
    for index in pages:
        image.seek(index)
        frames.append(decode_frame(image).pixels)
    return np.stack(frames)


def _arranged(array: Array, axes: str) -> Array:
    """Put the axes of channels and samples last, as one, and drop idle axes."""
    channels = [i for i, axis in enumerate(axes) if axis in _CHANNELS]
    spatial = [
        n
        for axis, n in zip(axes, array.shape, strict=True)
        if axis in "YX" or (axis not in _CHANNELS and n > 1)
    ]
    if len(spatial) > 3:
        raise ValueError(f"axes {axes} of lengths {array.shape} are more than a volume has")
    return np.moveaxis(array, channels, range(-len(channels), 0)).reshape(*spatial, -1)


def _upright(pixels: Array, orientation: int | None) -> Array:
    """Undo an orientation tag: 5 to 8 store columns as rows, and each kind has four mirrorings."""
    if orientation is None or orientation not in range(2, 9):
        return pixels
    is_transposed, mirroring = divmod(orientation - 1, 4)
    turned = pixels.swapaxes(-3, -2) if is_transposed else pixels
    return np.flip(turned, ((), (-2,), (-3, -2), (-3,))[mirroring])
