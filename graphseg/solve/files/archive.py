"""A result's text and arrays as one `.npz`, with a version, their sizes and a checksum.

The reader takes the small members first. So it unpacks nothing that is larger than the file states,
or than the limits allow.
"""

import hashlib
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from graphseg._archives import write_arrays
from graphseg._arrays import Array
from graphseg.solve.files.records import POOLS, Encoded, check_size

VERSION = 1
MAX_MANIFEST_BYTES = 2**27
# More than the header of any member that we write.
MAX_HEADER_BYTES = 1024
# The members that the checksum covers, in its order, with their types.
_BODY = {"manifest": "uint8"} | {name: name for name in POOLS}
_MEMBERS = ("version", "lengths", "sha256", *_BODY)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def write_archive(path: str | os.PathLike[str], data: Encoded) -> None:
    """Write a whole file, or leave the old one as it was."""
    arrays = {"manifest": np.frombuffer(data.manifest, np.uint8), **data.pools}
    body = {name: arrays[name].astype(_little_endian(_BODY[name]), copy=False) for name in _BODY}
    lengths = np.array([len(array) for array in body.values()], "<i8")
    _check_lengths(lengths)
    header = {
        "version": np.array([VERSION], "<i8"),
        "lengths": lengths,
        "sha256": _checksum(body.values()),
    }
    write_arrays(path, header | body, "a result")


def read_archive(path: Path) -> Encoded:
    """Return a file's text and arrays, once they are known to be as they were written."""
    if not zipfile.is_zipfile(path):
        raise ValueError("it is not a zip archive, or was cut short")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if not {"version.npy", "manifest.npy"} <= set(names):
            raise ValueError("it is an archive of something else")
        (version,) = _read_member(archive, "version", "int64", 1)
        if version != VERSION:
            raise ValueError(f"its format is version {version}, and this graphseg reads {VERSION}")
        if sorted(names) != sorted(f"{name}.npy" for name in _MEMBERS):
            raise ValueError(f"its members must be just {', '.join(_MEMBERS)}")

        lengths = _read_member(archive, "lengths", "int64", len(_BODY))
        _check_lengths(lengths)
        checksum = _read_member(archive, "sha256", "uint8", _CHECKSUM_BYTES)
        body = {
            name: _read_member(archive, name, dtype, length)
            for (name, dtype), length in zip(_BODY.items(), lengths.tolist(), strict=True)
        }
    if not np.array_equal(checksum, _checksum(body.values())):
        raise ValueError("it was changed after it was saved, since its checksum does not match")
    if body["bool"].view(np.uint8).max(initial=0) > 1:
        raise ValueError("it has a truth value that is neither 0 nor 1")
    manifest = body.pop("manifest").tobytes()
    return Encoded(manifest, {name: body[name].astype(name, copy=False) for name in body})


def _read_member(archive: zipfile.ZipFile, name: str, dtype: str, length: int) -> Array:
    """Read an array whose type and length are known. Nothing in it is run."""
    expected = _little_endian(dtype)
    member = archive.getinfo(f"{name}.npy")
    misfit = ValueError(
        f"it was changed after it was saved: its member {name} is not {length:,} {dtype}"
    )
    if not 0 <= member.file_size - length * expected.itemsize <= MAX_HEADER_BYTES:
        raise misfit
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, found = np.lib.format.read_array_header_1_0(file)
        if (shape, found) != ((length,), expected):
            raise misfit
        file.seek(0)
        return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


def _check_lengths(lengths: Array) -> None:
    of_manifest, *of_pools = lengths.tolist()
    if lengths.min() < 0:
        raise ValueError("it states a negative length")
    if of_manifest > MAX_MANIFEST_BYTES:
        raise ValueError(
            "the text of its names and its certificate takes more than the limit of "
            f"{MAX_MANIFEST_BYTES / 2**20:g} MiB"
        )
    sizes = (np.dtype(name).itemsize * length for name, length in zip(POOLS, of_pools, strict=True))
    check_size(sum(sizes))


def _checksum(arrays: Iterable[Array]) -> Array:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _little_endian(dtype: str) -> np.dtype[np.generic]:
    return np.dtype(dtype).newbyteorder("<")
