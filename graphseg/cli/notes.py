"""The note inside each output, which tells a finished one from a stale or a corrected one.

It is kept in the file, so that the two cannot part: as a PNG's text `graphseg`, or after that word
in a TIFF's Software tag. It is a stored format, of digests between spaces:

    version 1 (release 0.1.0)   PATH CONTENT REQUEST
    version 2                   2 PATH CONTENT REQUEST PIXELS
"""

import hashlib
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from PIL import PngImagePlugin

from graphseg._errors import NeedsArgumentError
from graphseg.cli.encoding import KEY, fits_png, png
from graphseg.image.reading import read_raster
from graphseg.image.reading.raster import Raster
from graphseg.image.reading.tiff import MAGIC, is_cut_short

_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"


class Stamp(NamedTuple):
    """What an output answers: digests of its image's path and bytes, and of the request."""

    path: str
    content: str
    request: str


def digest(data: bytes) -> str:
    """Return 128 bits of SHA-256, as text."""
    return hashlib.sha256(data).hexdigest()[:32]


def note_for(result: Raster, stamp: Stamp) -> str:
    """Return the note to write into an output."""
    return " ".join(["2", *stamp, _pixel_digest(result)])


def is_finished(path: Path, stamp: Stamp) -> bool:
    """Whether a file answers this request for these bytes, as it was written or corrected."""
    earlier, _ = _parsed(_note_in(path) or "")
    return earlier is not None and earlier[1:] == stamp[1:]


def check_replaceable(path: Path, result: Raster, stamp: Stamp, *, in_folder: bool) -> None:
    """Refuse to replace what may be someone's work or, in a folder, another image's answer."""
    if (note := _note_in(path)) is None:
        return
    earlier, written = _parsed(note)
    if in_folder and not (
        earlier and (earlier.path == stamp.path or earlier.content == stamp.content)
    ):
        raise ValueError(f"{path} exists and was not made from this image; --overwrite replaces it")
    try:
        found = read_raster(path)
    except ValueError as error:
        if not (earlier or isinstance(error, NeedsArgumentError) or _is_image_file(path)):
            return
    else:
        if _pixel_digest(found) in (written, _pixel_digest(result)):
            return
        # Version 1 has no digest of the pixels, but no editor saves just the bytes that we did.
        if earlier and not written and fits_png(found) and png(found, note) == path.read_bytes():
            return
    cause = "has been changed since it was written" if written else "may have been corrected"
    raise ValueError(f"{path} {cause}, so it is kept; --overwrite replaces it")


def _pixel_digest(raster: Raster) -> str:
    pixels = np.ascontiguousarray(raster.pixels, raster.pixels.dtype.newbyteorder("<"))
    return digest(repr(pixels.shape[-3:]).encode() + hashlib.sha256(pixels.data).digest())


def _parsed(note: str) -> tuple[Stamp | None, str | None]:
    """Return a note's stamp and its digest of the pixels."""
    match note.split():
        case [path, content, request]:
            return Stamp(path, content, request), None
        case ["2", path, content, request, pixels]:
            return Stamp(path, content, request), pixels
    return None, None


def _is_image_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (_PNG_START, *MAGIC)


def _note_in(path: Path) -> str | None:
    """Return a file's note, "" if it has none, or None if it is missing or was cut short."""
    try:
        with path.open("rb") as file:
            opening = file.read(4)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if _PNG_START.startswith(opening):
        return _png_note(path) if _PNG_END in path.read_bytes() else None
    return _tiff_note(path) if any(magic.startswith(opening) for magic in MAGIC) else ""


def _png_note(path: Path) -> str:
    try:
        with PngImagePlugin.PngImageFile(path) as image:
            return str(image.info.get(KEY, ""))
    except (SyntaxError, ValueError, OSError):
        return ""


def _tiff_note(path: Path) -> str | None:
    try:
        with tifffile.TiffFile(path) as tiff:
            name, _, note = tiff.pages.first.software.partition(" ")
            last = tiff.pages[-1]
            end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=False)), default=0)
            if is_cut_short(tiff) or not 0 < end <= tiff.filehandle.size:
                return None
            return note if name == KEY else ""
    except (tifffile.TiffFileError, IndexError, struct.error):
        return None
