"""METIS graph files: a header, then one line of neighbours for each node."""

import re
from collections.abc import Iterable

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.attributes import Column
from graphseg.graph.readers.counted import unexpected
from graphseg.graph.readers.numbers import numbers, positions
from graphseg.graph.readers.rows import first_row, split_rows
from graphseg.graph.readers.text import fault, quoted, sizes
from graphseg.graph.table import Batch, EdgeTable

_MAX_NODE_WEIGHTS = 999


def parse_metis(texts: Iterable[str]) -> EdgeTable:
    """Parse a METIS file. Node sizes and weights become node attributes."""
    start, words, pieces = first_row(split_rows(texts, " ", "%"))
    if not words:
        raise ValueError("the file has no header line 'NODES EDGES'")
    n_nodes, n_edges, names, stride = _header(start, words)
    listed, n_found, lines = EdgeTable(), 0, []
    attributes: dict[str, list[Array]] = {name: [] for name in names}
    for piece in pieces:
        # An empty line is a node without neighbours, so only those past the last node are spare.
        rows = piece[piece.is_comment == 0]
        rows, spare = rows[: n_nodes - n_found], rows[n_nodes - n_found :].content()
        for line in spare.lines[:1]:
            raise fault(line, f"more than {n_nodes} nodes; an empty line counts as a node")
        degrees, odd = np.divmod(rows.widths - len(names), stride)
        for line in rows.lines[(degrees < 0) | (odd > 0)][:1]:
            raise fault(line, "a weight that the header announces is missing")
        for i, name in enumerate(names):
            attributes[name].append(numbers(rows.column(i), f"node {name}"))
            for line in rows.lines[attributes[name][-1] < 0][:1]:
                raise fault(line, f"the node {name} is negative")
        row = np.arange(len(rows)).repeat(degrees)
        column = len(names) + stride * (np.arange(len(row)) - (degrees.cumsum() - degrees)[row])
        heads, cells = positions(rows.cells(row, column), n_nodes), rows.cells(row, column + 1)
        for line in cells.lines[heads == n_found + row][:1]:
            raise fault(line, "this node lists itself, which METIS does not allow")
        columns = {"weight": Column(numbers(cells, "weight"))} if stride == 2 else {}
        listed.add(n_found + row, heads, columns, cells.subject)
        n_found += len(rows)
        lines.append(rows.lines)
    if n_found < n_nodes:
        raise fault(start, f"the header claims {n_nodes} nodes, but {n_found} lines follow")
    edges = _upward(listed.rows(False), np.concatenate(lines))
    if (total := edges.counts.sum()) != n_edges:
        raise fault(start, f"the header claims {n_edges} edges, but the file has {total}")
    table = EdgeTable(range(1, n_nodes + 1), is_listing=False, faults=listed.faults)
    table.fields["node_attributes"] = {name: np.concatenate(x) for name, x in attributes.items()}
    columns = {name: Column(values) for name, values in edges.columns.items()}
    table.add(edges.tails, edges.heads, columns, str, counts=edges.counts)
    return table


def _header(line: int, words: list[str]) -> tuple[int, int, list[str], int]:
    """Return the sizes, the names of the values that open a line, and the words per neighbour."""
    if not 2 <= len(words) <= 4:
        raise unexpected(line, "the METIS header 'NODES EDGES [FMT [NCON]]'", words)
    n_nodes, n_edges = sizes(line, *words[:2])
    fmt, ncon = [*words[2:], "0", "0"][:2]
    if not re.fullmatch("[01]{1,3}", fmt):
        raise fault(line, f"FMT is up to three digits 0 or 1, not {quoted(fmt)}")
    has_sizes, has_node_weights, has_edge_weights = (digit == "1" for digit in fmt.zfill(3))
    if not re.fullmatch("[0-9]{1,9}", ncon) or int(ncon) > _MAX_NODE_WEIGHTS * has_node_weights:
        allowed = f"at most {_MAX_NODE_WEIGHTS}" if has_node_weights else "0 for this FMT"
        raise fault(line, f"NCON, the number of node weights, is {quoted(ncon)}; it is {allowed}")
    several = [f"weight_{i + 1}" for i in range(int(ncon))]
    node_weights = several if len(several) > 1 else ["weight"] * has_node_weights
    return n_nodes, n_edges, ["size"] * has_sizes + node_weights, 1 + has_edge_weights


def _upward(rows: Batch, lines: Array) -> Batch:
    """Return each edge once, having checked that it is listed at both ends with one weight."""
    is_up = rows.tails < rows.heads
    up, down = rows.take(is_up).merged(), rows.take(~is_up).reversed().merged()
    ours, theirs = ([x.tails, x.heads, x.counts, *x.columns.values()] for x in (up, down))
    if not all(map(np.array_equal, ours, theirs)):
        ups, downs = (set(zip(*(x.tolist() for x in side), strict=True)) for side in (ours, theirs))
        u, v, *_ = min(ups - downs or {(v, u) for u, v, *_ in downs - ups})
        cause = (
            f"node {u + 1} lists {v + 1}, but {v + 1} does not list {u + 1} with the same weight"
        )
        raise fault(lines[u], cause)
    return up
