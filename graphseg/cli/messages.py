"""Errors as single lines that speak of the command's own options."""

import argparse
import os
import re
import shlex
import sys
from pathlib import Path

from graphseg._errors import NeedsArgumentError

EXPECTED = (ValueError, OSError, MemoryError, ImportError)

# The remedies whose options are not simply their keywords.
_OPTIONS: dict[tuple[str, object], str] = {
    ("weight", None): "--unweighted",
    ("directed", False): "--undirected",
    ("mask", ...): "--no-data nan or --mask",
}


def describe(error: BaseException, path: Path | None = None) -> str:
    """Return the cause of an error, naming `path` unless the cause does."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        cause = f"{error.filename}: {error.strerror}"
    elif isinstance(error, NeedsArgumentError):
        cause = error.worded(_option)
    elif isinstance(error, MemoryError):
        cause = "out of memory"
    else:
        cause = str(error) if isinstance(error, EXPECTED) else f"{type(error).__name__}: {error}"
    return cause if path is None or cause.startswith(f"{path}:") else f"{path}: {cause}"


def _option(keyword: str, value: object) -> str:
    """Spell a keyword argument of the library as the command's option."""
    name = keyword.replace("_", "-")
    if (keyword, value) in _OPTIONS:
        return _OPTIONS[keyword, value]
    if value is ... or isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {'none' if value is None else shlex.quote(str(value))}"


def line(message: str) -> str:
    """Return a message as one line, with short paths and no control characters from a file."""
    message = re.sub(rf"(?<!\S){re.escape(f'{Path.cwd()}{os.sep}')}", "", message)
    return "graphseg: " + printable(message)


def printable(text: str) -> str:
    """Replace the control characters, which could rewrite what a terminal shows."""
    return "".join(each if each.isprintable() else " " for each in text)


def report(message: str) -> None:
    """Print a message on standard error."""
    print(line(message), file=sys.stderr)


def count(word: str) -> int:
    """Parse an option's value as a whole number from 1."""
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {word!r}")
    return int(word)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add the option that says how many cores one call may use."""
    parser.add_argument(
        "-j",
        "--jobs",
        type=count_or_all,
        default=1,
        metavar="N",
        help="the cores to use; -1 for all (default: 1)",
    )


def count_or_all(word: str) -> int:
    """Parse a number of jobs, where -1 is one for each core."""
    return -1 if word == "-1" else count(word)
