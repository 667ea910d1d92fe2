"""From an image file to an array or a `Picture`, by the decoder of its format."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import attrs
import numpy as np
from PIL import Image, UnidentifiedImageError

from graphseg._arrays import Array, Mask
from graphseg._errors import NeedsArgumentError, located
from graphseg._progress import shows_progress
from graphseg.image.picture import RGBA, ChannelAxis, Picture, is_plainly_alpha, standardised
from graphseg.image.reading import nifti, photos, tiff
from graphseg.image.reading.placement import laid_on
from graphseg.image.reading.raster import MAX_PIXELS, Raster


@shows_progress
def read_image(
    path: str | os.PathLike[str],
    *,
    index: int | None = None,
    like: str | os.PathLike[str] | None = None,
) -> Array:
    """Read an image file as an array, upright and in its true colours.

    The array shows what a viewer shows, so a mask that was drawn on the image fits it.

    Parameters
    ----------
    path : str or path
        A TIFF, HEIC or NIfTI file, or any that Pillow reads. HEIC needs the extra ``heic``, and
        NIfTI needs the extra ``nifti``.
    index : int, optional
        Which image to read, from 0, of a file that holds several: TIFF series, the frames of an
        animation, or volumes over time.
    like : str or path, optional
        For markers or a mask, the image file that they were drawn on. They are then read as labels
        and not as a picture: each pixel of a grey or indexed file gives the integer that is stored
        for it. If both files say where their pixels lie, as NIfTI and GeoTIFF do, the array is
        turned and mirrored to fit that image.

    Returns
    -------
    ndarray
        Rows, columns and then any channels: RGB, RGBA or bands. A TIFF stack has its planes first.
        It is a masked array if the file marks pixels as having no data, or has four bands that
        would pass for RGBA. Without `like`, a grey volume whose last axis has 3 or 4 voxels ends in
        an axis of one channel, so that it does not pass for a colour photo.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If the file is broken or truncated, needs an extra that is not installed, or holds several
        images and `index` does not pick one. If it has more than 175 million pixels or 700 million
        values. If it does not lie on the grid of `like`, or if only one of the two files is NIfTI
        and their shape does not tell the order of the axes.

    See Also
    --------
    read_picture : Also keeps the voxel size, and which axis holds the bands.

    Notes
    -----
    **Depth.** TIFF, PNG, JPEG 2000, HEIC and binary PPM keep their own depth. Other formats give
    8 bits of colour, but keep deep grey.

    **Colour.** Palettes, CMYK, YCbCr and CIELAB become RGB, or RGBA if they have transparency.
    CMYK goes through its embedded profile if it has one that fits; that conversion and CIELAB's
    work at 8 bits. An RGB profile is not applied. Raw sensor data is refused, and so is a TIFF of
    subsampled YCbCr without JPEG compression.

    **TIFF.** An extra sample is alpha if it is tagged so, and a band otherwise. Associated alpha
    is divided out, and reduced copies of the image are ignored. A pixel has no data where a mask
    page is 0, or where any band holds GDAL's no-data value, which is matched before any colour map.
    If that value is 0, or the image has three unsigned channels, all bands must hold it.

    **NIfTI.** The values are scaled and the axes are in the file's order, as nibabel gives them.

    **Marks.** With `like`, no palette is applied and no depth is stretched, but a transparent
    entry of a palette gives 0. NIfTI's scaling is applied, and rounded to whole numbers if all the
    values are within half a step of the storage from one. Affines are compared in the files' own
    units. Two GeoTIFFs must define their coordinates alike, and if either has only control points,
    those must be equal. A plane fits a volume of one slice.

    **HEIC.** The default is the file's primary image.

    Examples
    --------
    >>> import skimage.data
    >>> read_image(Path(skimage.data.data_dir, "astronaut.png")).shape
    (512, 512, 3)
    """
    raster = read_raster(path, index=index, as_labels=like is not None)
    if like is not None:
        raster = laid_on(raster, read_raster(like, index=0), path)
    if raster.has_alpha and raster.pixels.shape[-1] in (2, 4):
        return _as_rgba(raster)
    pixels = _as_masked(raster)
    # Without its axis of channels, a thin grey volume would pass for a colour photo.
    is_thin = like is None and pixels.ndim == 4 and pixels.shape[2] in (3, 4)
    return pixels[..., 0] if pixels.shape[-1] == 1 and not is_thin else pixels


@shows_progress
def read_picture(
    path: str | os.PathLike[str],
    *,
    mask: Mask | None = None,
    no_data: float | None = None,
    index: int | None = None,
    planes_are_bands: bool = False,
    channel_axis: ChannelAxis = "auto",
) -> Picture:
    """Read an image file, and keep its voxel size and the meaning of its axes.

    It reads the same files as `read_image`. The voxel size comes from a NIfTI file's affine, from
    GeoTIFF, OME or ImageJ metadata, or from a TIFF's resolution. A resolution that is a single
    figure in dots per inch is meant for printing, and is ignored.

    Parameters
    ----------
    path : str or path
        The image file.
    mask : ndarray of bool, optional
        False where there is no data, in addition to the pixels that the file itself marks.
    no_data : float, optional
        The value that marks pixels without data, which may be NaN. It replaces the file's own.
    index : int, optional
        Which image to read, from 0, of a file that holds several.
    planes_are_bands : bool
        Read a TIFF stack as the bands of one image, and not as a volume.
    channel_axis : int, None or "auto"
        Overrides the file's tags with the axis of the bands, or with None for a grey volume.
        All bands are then data, so -1 keeps a band that is tagged as alpha. It is required for an
        array such as (128, 96, 24) that tifffile saved without naming its axes.

    Returns
    -------
    Picture
        Every image function takes it, and then needs no `channel_axis` or `spacing`.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If `read_image` would refuse the file, if its axes are in doubt, if no pixel has data, or
        if a pixel with data is NaN or infinite.

    Examples
    --------
    >>> import skimage.data
    >>> read_picture(Path(skimage.data.data_dir, "camera.png"))
    Picture(shape=(512, 512), n_channels=1)
    """
    raster = read_raster(path, index=index, no_data=no_data)
    with _naming(path):
        return to_picture(with_bands(raster, channel_axis, planes_are_bands), mask)


def read_raster(
    path: str | os.PathLike[str],
    *,
    index: int | None = None,
    no_data: float | None = None,
    as_labels: bool = False,
) -> Raster:
    """Decode a file with the one decoder that its format has.

    With `as_labels`, a pixel of one sample keeps that number, whatever a viewer would show for it.
    """
    with Path(path).open("rb") as file:
        opening = file.read(12)  # a HEIC file's brand follows four bytes of length
    if opening.startswith(tiff.MAGIC):
        decode = tiff.decode_tiff
    elif opening[4:] in photos.HEIC_BRANDS:
        decode = photos.decode_heic
    elif Path(path).name.lower().endswith(nifti.SUFFIXES):
        decode = nifti.decode_nifti
    else:
        decode = photos.decode_photo
    with _naming(path):
        raster = decode(Path(path), index, no_data, as_labels)
        if raster.pixels.dtype.kind not in "biuf":
            raise ValueError(f"an array of {raster.pixels.dtype} is not an image")
    return raster


def with_bands(raster: Raster, channel_axis: ChannelAxis, planes_are_bands: bool) -> Raster:
    """Lay a raster out as the caller says, refusing one that neither caller nor file settles."""
    pixels = raster.pixels
    if planes_are_bands and pixels.ndim == 4 and channel_axis == "auto":
        channel_axis = 0
    if channel_axis == "auto" and raster.may_end_in_bands:
        raise NeedsArgumentError(
            f"no tag says whether shape {pixels.shape[:-1]} ends in bands or is a grey volume",
            ("channel_axis", -1),
            ("channel_axis", None),
        )
    if channel_axis == "auto" or (channel_axis is None and pixels.shape[-1] == 1):
        return raster
    n_axes = pixels.ndim - 1 if pixels.shape[-1] == 1 else pixels.ndim  # as the caller sees them
    axis = None
    if channel_axis is not None and channel_axis in range(-n_axes, n_axes):
        axis = channel_axis % n_axes
    if axis == pixels.ndim - 1:
        return attrs.evolve(raster, has_alpha=False)
    if axis is None or pixels.ndim == 3:
        raise ValueError(f"axis {channel_axis} cannot hold the bands of {pixels.shape[:n_axes]}")
    return _planes_to_bands(raster, axis)


def _planes_to_bands(raster: Raster, axis: int) -> Raster:
    """Make the planes along one axis of a volume the bands of an image."""
    valid = raster.valid
    if valid is not None:
        valid = np.asarray(valid.any(axis) if raster.no_data == 0 else valid.all(axis))
    grid = raster.grid
    if len(grid.spacing) == 3:
        grid = attrs.evolve(grid, spacing=grid.spacing[:axis] + grid.spacing[axis + 1 :])
    if grid.affine is not None and grid.affine.shape[1] == 4:
        grid = attrs.evolve(grid, affine=np.delete(grid.affine, axis, axis=1))
    bands = np.concatenate(list(np.moveaxis(raster.pixels, axis, 0)), axis=-1)
    return Raster(bands, valid=valid, grid=grid)


def to_picture(raster: Raster, mask: Mask | None) -> Picture:
    """Bring a raster to the standard form."""
    picture = standardised(raster.pixels, raster.has_alpha, raster.valid, mask)
    spacing = raster.grid.spacing
    # Dots per inch say how large to print a photo, not how large its subject was.
    is_for_print = raster.grid.unit == "inch" and len(set(spacing)) == 1
    is_known = len(spacing) == len(picture.shape) and all(spacing) and not is_for_print
    return attrs.evolve(picture, spacing=spacing if is_known else None)


def _as_rgba(raster: Raster) -> Array:
    """Return grey or colour with its alpha, which is 0 where there is no data."""
    is_grey = raster.pixels.shape[-1] == 2
    pixels = raster.pixels.take([0, 0, 0, 1] if is_grey else [0, 1, 2, 3], axis=-1)
    alpha = pixels[..., -1]
    if raster.valid is not None:
        np.copyto(alpha, 0, where=~raster.valid)
    return pixels if is_plainly_alpha(alpha) else pixels.view(RGBA)


def _as_masked(raster: Raster) -> Array:
    """Return the pixels without alpha, masked if any has no data or if they would pass for RGBA."""
    pixels = raster.colours
    hidden = np.zeros(1, bool) if raster.valid is None else ~raster.valid[..., None]
    if raster.has_alpha:
        hidden = hidden | (raster.pixels[..., -1:] == 0)
    if hidden.any() or pixels.shape[-1] == 4:
        return np.ma.MaskedArray(pixels, np.broadcast_to(hidden, pixels.shape).copy())
    return pixels


@contextlib.contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the file in one kind of error: decoders raise many on broken data."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            yield
        except UnidentifiedImageError:
            raise ValueError(f"{path}: not an image in a known format") from None
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: an image may have at most {MAX_PIXELS:,} pixels") from None
        except Exception as error:
            raise located(error, path) from error
