"""Cells as numbers: exact integers if they all are, or else floats."""

import contextlib
import re

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import lean_kernel
from graphseg.graph.attributes import Column
from graphseg.graph.readers.rows import Cells
from graphseg.graph.readers.text import fault, quoted

# Narrower than what Python's int and float take, which includes 1_000 and other scripts' digits.
is_integer = re.compile(r"[+-]?[0-9]++").fullmatch
_FORM = (
    r"[+-]?(?:(?:(?:{0}[0-9]++){1}?+[0-9]*+|{1}[0-9]++)(?:[eE][+-]?[0-9]++)?|(?i:inf(?:inity)?))"
)
is_number = re.compile(_FORM.format("", r"\.")).fullmatch
# A number as people write it, by its decimal mark. The other mark may group thousands.
_WRITTEN = {
    mark: _FORM.format(rf"[1-9][0-9]{{0,2}}(?:[{other} '\xa0\u202f][0-9]{{3}})++|", f"[{mark}]")
    for mark, other in (".,", ",.")
}
is_amount = re.compile("|".join(_WRITTEN.values())).fullmatch


def numbers(cells: Cells, what: str, joined: str | None = None) -> Array:
    """Parse cells with decimal points, or the text `joined` in their place."""
    values = np.empty(len(cells.starts), np.int64)
    if _parse_digits(cells.text, cells.starts, cells.stops, values):
        return values
    joined = cells.joined() if joined is None else joined
    words, letters = joined.split("\0")[:-1], joined.encode().translate(None, b"0123456789+-\0")
    floats = None
    if not letters.translate(None, b".eEinftyINFTY"):
        with contextlib.suppress(ValueError):
            floats = np.fromiter(map(float, words), np.float64, len(words))
    if floats is None:
        at = next(i for i, word in enumerate(words) if not is_number(word))
        raise fault(cells.lines[at], f"the {what} {quoted(words[at])} is not a number")
    # From 2**53 on, floats skip integers.
    for at in np.flatnonzero(np.abs(floats) >= 2**53).tolist():
        word, value = words[at], float(floats[at])
        is_kept = "inf" in word.lower() or not np.isinf(value)
        if is_kept and is_integer(word):
            is_kept = int(word) == value if letters else abs(int(word)) < 2**63
        if not is_kept:
            raise fault(cells.lines[at], f"the {what} {quoted(word)} is too large to hold exactly")
    return floats if letters else np.fromiter(map(int, words), np.int64, len(words))


def positions(cells: Cells, n_nodes: int) -> Array:
    """Parse node numbers that count from 1, as positions that count from 0."""
    values = numbers(cells, "node")
    for at in np.flatnonzero((values < 1) | (values > n_nodes) | (values != np.floor(values)))[:1]:
        raise fault(cells.lines[at], f"the node {values[at]} is not one of 1..{n_nodes}")
    return values.astype(np.int64) - 1


def amounts(cells: Cells, marks: list[str], delimiter: str) -> Column:
    """Parse a column as people write it. `marks` are the decimal marks that fit it so far."""
    is_filled = cells.stops > cells.starts
    filled = cells if is_filled.all() else cells[is_filled]
    try:
        values = numbers(filled, "weight", _with_points(filled, marks, delimiter))
    except ValueError as error:
        return Column(None, error, any(map(is_amount, set(filled.words()))))
    if is_filled.all():
        return Column(values)
    gappy = np.full(len(is_filled), np.nan)
    gappy[is_filled] = values
    cause = fault(cells.lines[is_filled.argmin()], "the weight is empty", ("weight", None))
    is_exact = values.dtype.kind == "f" or np.abs(values).max(initial=0) < 2**53
    return Column(gappy if is_exact and len(values) else None, cause, len(values) > 0)


def _with_points(cells: Cells, marks: list[str], delimiter: str) -> str:
    joined, usual = cells.joined(), "," if delimiter == ";" else "."
    if not any(sign in joined for sign in ", '\xa0\u202f"):
        if "." not in joined:
            return joined
        if usual == "." and "." in marks:
            marks[:] = "."
            return joined
    # How many cells from the top are numbers by each mark.
    reach = {
        mark: re.sub(f"(?s)((?:(?:{_WRITTEN[mark]})\0)*+).*", r"\1", joined).count("\0")
        for mark in marks
    }
    if (at := max(reach.values())) < len(cells.starts):
        word = cells[at : at + 1].words()[0]
        both = "makes a column with both commas and points; use one decimal mark"
        cause = both if is_amount(word) else "is not a number"
        raise fault(cells.lines[at], f"the weight {quoted(word)} {cause}")
    marks[:] = [mark for mark in marks if reach[mark] == at]
    # Semicolons go with decimal commas. The other mark must show that it doesn't group thousands.
    if len(marks) == 2 and (odd := joined.find("." if usual == "," else ",")) >= 0:
        at = joined.count("\0", 0, odd)
        word = cells[at : at + 1].words()[0]
        advice = f"write {re.sub('[.,]', '', word)} or {word}0"
        raise fault(cells.lines[at], f"{quoted(word)} may be thousands or a fraction; {advice}")
    if len(marks) == 2 and usual in joined:
        marks[:] = usual
    for sign in ".,"[marks[0] == "."] + " '\xa0\u202f":
        joined = joined.replace(sign, "")
    return joined.replace(",", ".")


@lean_kernel
def _parse_digits(text: Array, starts: Array, stops: Array, values: Array) -> bool:
    """Parse cells of 1 to 18 digits, and tell whether all are such."""
    for cell in range(len(starts)):
        value = 0
        for at in range(starts[cell], stops[cell]):
            if not 48 <= text[at] <= 57:
                return False
            value = 10 * value + (text[at] - 48)
        if not 0 < stops[cell] - starts[cell] <= 18:
            return False
        values[cell] = value
    return True
