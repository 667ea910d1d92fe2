"""Errors as single lines that speak of the command's own options."""

import argparse
import os
import re
import sys
from pathlib import Path

EXPECTED = (ValueError, OSError, MemoryError)

# The library's messages name its keywords.
_OPTIONS = {
    "say weight=None": "say --unweighted",
    "with weight=": "with --weight",
    "say header=True or header=False": "say --header or --no-header",
    "say header=False": "say --no-header",
    "say comments=''": "say --comments ''",
    "say mask=": "say --no-data nan or --mask",
}


def describe(error: BaseException, path: Path | None = None) -> str:
    """Return the cause of an error, naming `path` unless the cause does."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        cause = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        cause = "out of memory"
    else:
        cause = str(error) if isinstance(error, EXPECTED) else f"{type(error).__name__}: {error}"
    for keyword, option in _OPTIONS.items():
        cause = cause.replace(keyword, option)
    return cause if path is None or cause.startswith(f"{path}:") else f"{path}: {cause}"


def line(message: str) -> str:
    """Return a message as one line, with short paths and no control characters from a file."""
    message = re.sub(rf"(?<!\S){re.escape(f'{Path.cwd()}{os.sep}')}", "", message)
    return "graphseg: " + "".join(each if each.isprintable() else " " for each in message)


def report(message: str) -> None:
    """Print a message on standard error."""
    print(line(message), file=sys.stderr)


def count(word: str) -> int:
    """Parse an option's value as a whole number from 1."""
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {word!r}")
    return int(word)
