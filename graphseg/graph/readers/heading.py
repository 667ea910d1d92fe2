"""The top of an edge list: its delimiter, banner, titles and header.

A row taken for a header loses an edge, and a header taken for a row adds two nodes. So a row is a
header only by its names or the caller's word. The look of the values can only lead to a refusal.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from graphseg.graph.names import is_weight, named_ends, plain
from graphseg.graph.readers.numbers import is_amount
from graphseg.graph.readers.rows import Rows
from graphseg.graph.readers.text import fault, quoted

_MAX_TITLES = 10
_MAX_COLUMNS = 1000
_SAMPLE = 1000
_KONECT = re.compile(r"(?i)(a?sym|bip)\s+(\w*(weighted|signed)|positive|dynamic)")
_SNAP = re.compile(r"(?i)(un)?directed(\s+(graph|network)\b|\W*$)")
# In this order: a comma is often part of a cell in a file with tabs, but seldom the reverse.
_DELIMITERS = "\t;,|"
_is_spaced = re.compile(r"[^\s,;|]+(\t* \s*[^\s,;|]+\s+|\t+[^\s,;|]+\t* \s*)[0-9.,]+").fullmatch


def find_delimiter(text: str, comments: str) -> str:
    """Choose the delimiter that reveals a header, or else the first that splits most lines."""
    if _KONECT.match(text.lstrip("% \n")):
        return " "
    lines = (match[0][:10_000] for match in re.finditer(r"\S.*", text))
    sample = list(itertools.islice((line for line in lines if line[0] not in comments), 200))
    for line, delimiter in itertools.product(sample[:_MAX_TITLES], _DELIMITERS):
        if named_ends(line.split(delimiter)):
            return delimiter
    bare = [re.sub(r'"[^"]*"|\{.*\}$', "x", line).partition(" # ")[0].strip() for line in sample]
    for delimiter in _DELIMITERS:
        split = [line for line in bare if delimiter in line]
        # "a b 1,5" and "a b<tab>2" are each three cells, not a name with spaces and a number.
        if split and 2 * len(split) >= len(bare) and not all(map(_is_spaced, split)):
            return delimiter
    return " "


class Layout(NamedTuple):
    """What the top of a file says. Columns that it does not name are "1", "2" and so on."""

    names: list[str]
    is_named: bool
    first_line: int
    banner: str | None  # KONECT's "sym", "asym" or "bip"


def find_layout(top: Rows, header: bool | None, wanted: Sequence[str]) -> Layout:
    """Read the first piece of a file. `wanted` are the caller's names for columns."""
    content = top.content()
    at = None if header is False else _find_header(content, header, wanted)
    first_line = int(content.lines[0] if at is None else content.lines[at] + 1)
    width = max(2, int(content.widths.max())) if at is None else int(content.widths[at])
    if not 2 <= width <= _MAX_COLUMNS:
        raise ValueError(
            f"an edge list has 2 to {_MAX_COLUMNS} columns, not {width}; as_graph takes a matrix"
        )
    banner, names = None, None if at is None else content.row(at)
    comments = top[(top.is_comment > 0) & (top.lines < first_line)]
    for cells in comments[:_SAMPLE].tolist():
        text = " ".join(cells)[1:].strip()
        if konect := _KONECT.match(text):
            if konect[2].lower() == "dynamic":
                raise ValueError("a dynamic KONECT file lists changes to a graph, not its edges")
            banner = konect[1].lower()
            names = names or ["source", "target", "weight", "time"][:width]
        elif snap := _SNAP.match(text):
            banner = banner or ("sym" if snap[1] else "asym")
        # SNAP and `numpy.savetxt` write the header as a comment.
        for words in [cells[0][1:].strip(), *cells[1:]], re.split(r"[\s,;]+", text):
            if len(words) == width and named_ends(words) in ((0, 1), (1, 0)):
                names = names or words
    if names and len(names) == width:
        return Layout(names, True, first_line, banner)
    return Layout([str(i + 1) for i in range(width)], False, first_line, banner)


def _find_header(rows: Rows, header: bool | None, wanted: Sequence[str]) -> int | None:
    top = rows[:_SAMPLE].tolist()
    wordy = [i for i, row in enumerate(top[:_MAX_TITLES]) if header or not any(map(is_amount, row))]
    for at in sorted(wordy, key=lambda i: not named_ends(top[i])):
        row, below = top[at], [later for later in top[at + 1 :] if later != top[at]]
        ends = named_ends(row)
        is_sure = _names_a_column(row, below, wanted) or bool(ends and any(map(is_weight, row)))
        nodes = {later[i] for later in below for i in ends or (0, 1) if i < len(later)}
        if not is_sure and not ends:
            continue
        names = [row[i] for i in ends or ()]
        if not (is_sure or header) and _resemble(names, nodes, any):
            # Such names as u and v, or node1 and node2, are also those of nodes.
            is_series = all(_form(name) != name for name in names)
            if is_series and (at or nodes.intersection(names) or len(names[0]) > 1):
                continue
            raise _ambiguous(rows, at)
        for line, title in zip(rows.lines, [] if header else top[:at], strict=False):
            fits = len(title) == len(row) and (not is_sure or any(map(is_amount, title)))
            if fits or (1 < len(title) < len(row) and _resemble(title[:2], nodes, all)):
                raise fault(line, f"{quoted(title)} may be a title or an edge", ("header", True))
        return at
    if header:
        return next((i for i, row in enumerate(top[:_MAX_TITLES]) if len(row) > 1), 0)
    if _stands_out(top[0], top[1:]):
        raise _ambiguous(rows, 0)
    return None


def _names_a_column(row: list[str], below: list[list[str]], wanted: Sequence[str]) -> bool:
    """Whether a row has a name that the caller gave, or a weight's name above a number."""
    given = {plain(name) for name in wanted if not name.isdecimal()}
    weights = [i for i, name in enumerate(row) if is_weight(name) and name[0] != "{" and i != 1]
    is_over_number = any(is_amount(later[i]) for i in weights for later in below if i < len(later))
    return (len(row) > 2 and is_over_number) or (len(row) > 1 and bool(given & {*map(plain, row)}))


def _form(name: str) -> str:
    """Return what a name shares with others of its series: n1 with n20, and a with b."""
    return "#" if is_amount(name) else re.sub(r"\d+", "#", re.sub(r"^[^\W\d]$", "?", name))


def _resemble(names: list[str], nodes: Iterable[str], how_many: Callable[..., bool]) -> bool:
    forms = set(map(_form, nodes))
    return how_many(_form(name) in forms for name in names)


def _stands_out(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row is unlike the rest, so that it may be a header with unusual names."""
    nodes = [cell for row in below for cell in row[:2]]
    if len(first) < 2 or not nodes:
        return False
    if first == [str(i) for i in range(len(first))]:  # as pandas names columns
        are_fractions = all(len(row) > 2 and "." in row[2] for row in below)
        return are_fractions or not _resemble(first[:2], nodes, any)
    if _resemble(first[:2], nodes, any) or any(is_amount(x) or x[:1] == "{" for x in first[2:3]):
        return False
    # An edge on its own is suspect, unless the rest of the file is such edges too.
    is_pair = first[0][:-1] == first[1][:-1]  # such as gene_a and gene_b
    return is_pair or len(set(nodes)) < len(nodes) or any(map(is_amount, below[0]))


def _ambiguous(rows: Rows, at: int) -> ValueError:
    cause = f"{quoted(rows.row(at))} may be a header or an edge"
    return fault(rows.lines[at], cause, ("header", True), ("header", False))
