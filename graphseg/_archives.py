"""NumPy archives that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from graphseg._arrays import Array


def write_arrays(path: str | os.PathLike[str], arrays: Mapping[str, Array], what: str) -> None:
    """Write a whole archive under exactly this name, or leave the old file as it was."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file, so {what} cannot be saved there")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".graphseg-") as folder:
            draft = Path(folder, "draft.npz")
            with draft.open("wb") as file:
                np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
                file.flush()
                os.fsync(file)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
