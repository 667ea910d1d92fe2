"""What a TIFF's tags say of its grid: the size of a pixel, its orientation and its place."""

import math
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tifffile import DATATYPE, RESUNIT, TiffFile, TiffPage, TiffPageSeries, TiffTag

from graphseg.image.reading.geotiff import control_points, map_affine, reference_system
from graphseg.image.reading.raster import TRANSPOSED_ORIENTATIONS, Grid, decoding
from graphseg.image.reading.units import METRES, usual_name

_GEOTAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)  # GeoTIFF's six, and GDAL's RPCs
_NO_UNITS = (None, "pixel", "pixels", "reference frame")
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}


class _Length(NamedTuple):
    """A voxel's size along one axis, which is 0 if it is unknown."""

    size: float
    unit: str | None = None


def declared_grid(tiff: TiffFile, series: TiffPageSeries, number: int, n_axes: int) -> Grid:
    """Return the georeferencing and pixel size of the image of this number."""
    page = series.keyframe
    geotags = _geotags(tiff, page)
    lengths = _lengths(tiff, series, number)[-n_axes:]
    if "T" in series.axes and "Z" not in series.axes:
        lengths = lengths[-2:]
    while not all(0 < length.size < math.inf for length in lengths):
        lengths = lengths[1:]
    spacing, unit = _in_one_unit(lengths)
    with decoding("Orientation"):
        orientation = int(page.tags.valueof("Orientation", 1))
    if orientation in TRANSPOSED_ORIENTATIONS:
        spacing[-2:] = reversed(spacing[-2:])
    return Grid(
        spacing=tuple(spacing) if len(spacing) > 1 else (),
        unit=unit,
        geotags=geotags,
        orientation=orientation,
        affine=map_affine(page, orientation),
        space=reference_system(page),
        control_points=control_points(page),
    )


def _in_one_unit(lengths: list[_Length]) -> tuple[list[float], str | None]:
    """Convert lengths to the last one's unit, going back as far as they can be compared."""
    unit = usual_name(lengths[-1].unit) if lengths else None
    spacing: list[float] = []
    for size, given in reversed(lengths):
        name = usual_name(given)
        if name in METRES and unit in METRES:
            size *= METRES[name] / METRES[unit]
        elif (name in _NO_UNITS) != (unit in _NO_UNITS):
            break
        elif name != unit and name not in _NO_UNITS:
            raise ValueError(f"the header's units {name!r} and {unit!r} cannot be compared")
        spacing.insert(0, size)
    return spacing, unit


def _lengths(tiff: TiffFile, series: TiffPageSeries, number: int) -> list[_Length]:
    """Return a voxel's depth, height and width, or as many of the last as the tags give."""
    tags = series.keyframe.tags
    scale = tags.valueof("ModelPixelScaleTag")
    if scale:
        with decoding("ModelPixelScaleTag"):
            return [_Length(abs(scale[1])), _Length(abs(scale[0]))]
    matrix = tags.valueof("ModelTransformationTag")
    if matrix:
        with decoding("ModelTransformationTag"):
            # The matrix is 4×4. Its first column is a step across, and its second a step down.
            height = math.hypot(matrix[1], matrix[5])
            width = math.hypot(matrix[0], matrix[4])
            return [_Length(height), _Length(width)]
    if series.kind == "ome":
        ome = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")[number]
        return [_ome_length(ome, f"PhysicalSize{axis}") for axis in "ZYX"]
    with decoding("XResolution or YResolution"):
        resolutions = (tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "YX")
        height, width = (length / count if count else 0 for count, length in resolutions)
    imagej = tiff.imagej_metadata or {}
    if "unit" in imagej or "spacing" in imagej:
        with decoding("ImageJ spacing"):
            depth = abs(float(imagej.get("spacing", 1)))  # ImageJ leaves out a spacing of 1
        sizes = zip((depth, height, width), "zyx", strict=True)
        return [
            _Length(size, imagej.get(f"{axis}unit", imagej.get("unit"))) for size, axis in sizes
        ]
    unit = _RESOLUTION_UNITS.get(tags.valueof("ResolutionUnit", RESUNIT.INCH))
    if unit is None and height == width == 1:  # which is what programs write for no resolution
        return []
    return [_Length(height, unit), _Length(width, unit)]


def _ome_length(pixels: ElementTree.Element, name: str) -> _Length:
    with decoding(name):
        return _Length(float(pixels.get(name, 0)), pixels.get(f"{name}Unit", "um"))


def _geotags(tiff: TiffFile, page: TiffPage) -> tuple[Any, ...]:
    """Return the tags that place a page on Earth, as tifffile's `extratags`."""
    found = []
    for code in _GEOTAGS:
        tag = page.tags.get(code)
        if tag is not None:
            value = _ascii(tiff, tag) if tag.dtype == DATATYPE.ASCII else tag.value
            found.append((tag.code, tag.dtype, tag.count, value, True))
    return tuple(found)


def _ascii(tiff: TiffFile, tag: TiffTag) -> bytes:
    """Return a text tag byte for byte, since GeoTIFF's keys point into it."""
    tiff.filehandle.seek(tag.valueoffset)
    return tiff.filehandle.read(tag.count)
