"""The note inside each output, which tells a finished one from a stale or a corrected one.

It is kept in the file, so that the two cannot part: as a PNG's text `graphseg`, or after that word
in a TIFF's Software tag, a JPEG's comment or a NIfTI file's comment extension. It is a stored
format, of fields between spaces. All are digests but MARKS, which is words between commas:

    version 1 (release 0.1.0)   PATH CONTENT REQUEST
    version 2                   2 PATH CONTENT REQUEST PIXELS
    version 3 (with marks only) 3 PATH CONTENT REQUEST PIXELS MARKS
"""

import hashlib
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

from graphseg.cli.encoding import KEY, fits_png, png
from graphseg.image.reading import nifti, read_raster
from graphseg.image.reading.raster import Raster
from graphseg.image.reading.tiff import MAGIC, is_cut_short

_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"
_HEADER = 512  # a file that is cut short before this holds no picture, and perhaps not yet our note
# Joins the marks of a run on one image, so that marks for a whole folder don't replace them.
SINGLE = "single"


class Stamp(NamedTuple):
    """What an output answers: digests of its image's path and bytes, and of the request.

    `marks` names the options through which a person marked the image.
    """

    path: str
    content: str
    request: str
    marks: frozenset[str] = frozenset()


def digest(data: bytes) -> str:
    """Return 128 bits of SHA-256, as text."""
    return hashlib.sha256(data).hexdigest()[:32]


def note_for(result: Raster, stamp: Stamp) -> str:
    """Return the note to write into an output."""
    digests = " ".join([*stamp[:3], _pixel_digest(result)])
    return f"3 {digests} {','.join(sorted(stamp.marks))}" if stamp.marks else f"2 {digests}"


def stamp_of(path: Path) -> Stamp | None:
    """Return what a file answers, as it was written or corrected; None if it is not ours."""
    return _parsed(_note_in(path) or "")[0]


def is_finished(path: Path, stamp: Stamp) -> bool:
    """Whether a file answers this request for these bytes."""
    earlier = stamp_of(path)
    return earlier is not None and earlier[1:3] == stamp[1:3]


def is_changed(path: Path) -> bool:
    """Whether a file exists, and is not shown by its note to be as we wrote it."""
    if (note := _note_in(path)) is None:
        return False
    earlier, written = _parsed(note)
    if earlier is None or (found := _readable(path)) is None:
        return True
    if written:
        return _pixel_digest(found) != written
    # Version 1 has no digest of the pixels, but no editor saves just the bytes that we did.
    return not (fits_png(found) and png(found, note) == path.read_bytes())


def why_kept(path: Path, stamp: Stamp) -> str | None:
    """Say how a file may hold someone's work that this request would lose; None if it cannot."""
    earlier = stamp_of(path)
    if earlier and (lacking := earlier.marks - stamp.marks):
        options = " and ".join(f"--{name}" for name in sorted(earlier.marks - {SINGLE}))
        return f"was made with {options}" + " for this image alone" * (lacking == {SINGLE})
    if not is_changed(path):
        return None
    return "has been changed since it was written" if earlier else "was corrected, or is not ours"


def needs_writing(path: Path, result: Raster, stamp: Stamp, *, in_folder: bool, hint: str) -> bool:
    """Refuse to replace what may be someone's work or, in a folder, another image's answer.

    Such a file is left as it is if it has the result's pixels already.
    """
    earlier = stamp_of(path)
    if in_folder and earlier and earlier.path != stamp.path and earlier.content != stamp.content:
        raise ValueError(f"{path} exists and was not made from this image; --overwrite replaces it")
    if (cause := why_kept(path, stamp)) is None:
        return True
    if (found := _readable(path)) is not None and _pixel_digest(found) == _pixel_digest(result):
        return earlier is not None and earlier.marks <= stamp.marks
    raise ValueError(
        f"{path} {cause}, so it is kept, and nothing is written for this image; "
        f"name another output{hint}, or let --overwrite replace it"
    )


def _readable(path: Path) -> Raster | None:
    try:
        return read_raster(path)
    except ValueError:
        return None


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
        case ["3", path, content, request, pixels, marks]:
            return Stamp(path, content, request, frozenset(marks.split(","))), pixels
    return None, None


def _note_in(path: Path) -> str | None:
    """Return a file's note, "" if it has none, or None if it is missing or ours but cut short."""
    try:
        with path.open("rb") as file:
            opening = file.read(4096)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if _PNG_START.startswith(opening[:4]):
        note = _pillow_note(path) if _PNG_END in path.read_bytes() else None
    elif any(magic.startswith(opening[:4]) for magic in MAGIC):
        note = _tiff_note(path)
    else:
        note = (_nifti_note if path.name.lower().endswith(nifti.SUFFIXES) else _pillow_note)(path)
    is_spare = len(opening) < _HEADER or KEY.encode() in opening
    return "" if note is None and not is_spare else note


def _after_key(text: str) -> str:
    name, _, note = text.partition(" ")
    return note if name == KEY else ""


def _pillow_note(path: Path) -> str:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            comment = image.info.get("comment", b"") if image.format != "PNG" else b""
            return str(image.info.get(KEY, _after_key(comment.decode("latin-1"))))
    except (SyntaxError, ValueError, OSError, Image.DecompressionBombError):
        return ""


def _nifti_note(path: Path) -> str:
    import nibabel

    try:
        header: Any = nibabel.load(path).header
    except Exception:  # nibabel raises many kinds on a broken file
        return ""
    comments = (each.content for each in header.extensions if each.get_code() == 6)
    return max((_after_key(text.decode("latin-1").strip("\0")) for text in comments), default="")


def _tiff_note(path: Path) -> str | None:
    try:
        with tifffile.TiffFile(path) as tiff:
            last = tiff.pages[-1]
            end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=False)), default=0)
            if is_cut_short(tiff) or not 0 < end <= tiff.filehandle.size:
                return None
            return _after_key(tiff.pages.first.software)
    except (tifffile.TiffFileError, IndexError, struct.error):
        return None
