"""What the graph benchmarks share: a clock, proofs, and tables in the manual's Markdown."""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import graphseg as gs


def parser_of(description, parts):
    """Return a parser of the data folder, the parts to run, and the rows to keep."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with graphs/ and bsds/")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--only", nargs="+", default=[""], help="keep the rows with such a text")
    return parser


def chosen(options, rows):
    """Return the items of a mapping whose labels `--only` asks for."""
    return [(label, x) for label, x in rows.items() if any(text in label for text in options.only)]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def header(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|" + "".join(f" {cell} |" if cell != "" else " |" for cell in cells), flush=True)


def two_digits(number):
    return f"{float(f'{number:.2g}'):g}"


def duration(seconds):
    return f"{two_digits(seconds)} s"


def gap(result):
    """Return how far the bound lies below the value, as a share of the value."""
    if result.guarantee is gs.Guarantee.HEURISTIC:
        return "no bound"
    return f"{two_digits(100 * (result.value - result.lower_bound) / abs(result.value))}%"


class Proof(NamedTuple):
    """A timed attempt to prove an optimum. It prints as a cell of a table."""

    result: gs.Solution | gs.Partition
    seconds: float
    has_limit: bool

    @classmethod
    def of(cls, solve, limit=None):
        """Solve by default and, if that proves nothing, with a time limit. Verify a proof."""
        proof = cls(*timed(solve), False)
        if limit and not proof.is_exact:
            proof = cls(*timed(solve, time_limit=limit), True)
        if proof.is_exact:
            proof.result.verify()
        return proof

    @property
    def is_exact(self):
        return self.result.guarantee is gs.Guarantee.EXACT

    def __str__(self):
        cell = duration(self.seconds) + "†" * self.has_limit
        return cell if self.is_exact else f"gap of {gap(self.result)} after {cell}"


def peer_cell(is_done, seconds, limit):
    return duration(seconds) if is_done else f"over {limit:g} s"
