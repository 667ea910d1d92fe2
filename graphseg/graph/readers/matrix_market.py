"""Matrix Market files. SciPy's reader takes 1,5 for 1, and drops a value in a pattern file."""

import itertools
from collections.abc import Iterable

import numpy as np

from graphseg.graph.attributes import Column
from graphseg.graph.matrices import matrix_edges
from graphseg.graph.readers.counted import unexpected
from graphseg.graph.readers.numbers import numbers, positions
from graphseg.graph.readers.rows import first_row, split_rows
from graphseg.graph.readers.text import fault, quoted, sizes
from graphseg.graph.table import EdgeTable


def parse_matrix_market(texts: Iterable[str], directed: bool | None) -> EdgeTable:
    """Parse a square matrix of weights. It is directed unless it is symmetric."""
    import scipy.sparse

    pieces = split_rows(texts, " ", "%")
    top = next(pieces)
    banner = [word.lower() for word in top.row(int(np.argmax(top.widths > 0)))]
    if len(banner) != 5 or banner[0].lstrip("%") != "matrixmarket" or banner[1] != "matrix":
        raise fault(1, "expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY'")
    layout, field, symmetry = banner[2:]
    is_sparse, is_symmetric = layout == "coordinate", symmetry == "symmetric"
    fields = ["real", "double", "integer", "unsigned-integer"] + ["pattern"] * is_sparse
    is_known = layout in ("coordinate", "array") and symmetry in ("general", "symmetric")
    if field not in fields or not is_known:
        raise fault(1, f"a {layout} {field} {symmetry} matrix is not a graph's matrix of weights")
    start, shape, pieces = first_row(itertools.chain([top], pieces))
    if len(shape) != 2 + is_sparse:
        expected = "ROWS COLUMNS" + " ENTRIES" * is_sparse
        raise unexpected(start, f"'{expected}'", shape)
    size, n_entries = sizes(start, shape[0], shape[2] if is_sparse else "0")
    if sizes(start, shape[1], "0")[0] != size:
        raise fault(start, f"a graph's matrix must be square, not {shape[0]} by {shape[1]}")
    if not is_sparse:  # an array goes down each column, from the diagonal if it is symmetric
        tops = np.cumsum(np.r_[0, size - np.arange(size) * is_symmetric])
        n_entries = tops[-1]

    entries, n_found, width = EdgeTable(), 0, 2 * is_sparse + (field != "pattern")
    for rows in (piece.content() for piece in pieces):
        cells = rows.column(width - 1)
        values = np.ones(len(rows), np.int64) if field == "pattern" else numbers(cells, "weight")
        is_wrong = (rows.widths != width) | ("integer" in field) & (values != np.floor(values))
        for at in np.flatnonzero(is_wrong)[:1]:
            found = quoted(" ".join(rows.row(at)))
            raise fault(
                rows.lines[at], f"{found} is not an entry of the kind that line 1 announces"
            )
        if is_sparse:
            i, j = positions(rows.column(0), size), positions(rows.column(1), size)
        else:
            order = n_found + np.arange(len(rows))
            j = np.searchsorted(tops, order, "right") - 1
            i = order - tops[j] + j * is_symmetric
        n_found += len(rows)
        columns = {"weight": Column(values.astype(float) if field == "real" else values)}
        if is_symmetric:
            i, j, columns["above"] = np.minimum(i, j), np.maximum(i, j), Column(1 * (i < j))
        entries.add(i, j, columns, cells.subject)
    if n_found != n_entries:
        raise fault(start, f"the header claims {n_entries} entries, but the file has {n_found}")

    listed = entries.rows(False).merged()
    if "weight" not in listed.columns:
        raise entries.faults["weight"]
    tails, heads, values = listed.tails, listed.heads, listed.columns["weight"]
    table = EdgeTable(range(size), is_listing=False, faults=entries.faults)
    if is_symmetric:
        for at in np.flatnonzero(listed.columns["above"] % listed.counts)[:1]:
            u, v = tails[at] + 1, heads[at] + 1
            raise ValueError(f"a symmetric matrix lists one triangle, but has {u} {v} and {v} {u}")
        tails, heads, values = (each[values != 0] for each in (tails, heads, values))
    else:
        matrix = scipy.sparse.coo_array((values, (tails, heads)), (size, size))
        _, tails, heads, values, table.directed = matrix_edges(matrix, bool(directed))
    table.add(tails, heads, {"weight": Column(values)}, str)
    return table
