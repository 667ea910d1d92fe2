"""DIMACS maximum-flow problems."""

from collections.abc import Iterable

import attrs
import numpy as np

from graphseg.graph.attributes import Column
from graphseg.graph.core import Graph
from graphseg.graph.readers.numbers import numbers, positions
from graphseg.graph.readers.rows import first_row, split_rows
from graphseg.graph.readers.text import fault, quoted, sizes
from graphseg.graph.table import EdgeTable


@attrs.frozen(eq=False, repr=False)
class FlowProblem(Graph):
    """A `Graph` with the two terminals that its DIMACS file names, as `read_graph` returns it.

    Attributes
    ----------
    source, sink : int
        The terminals' names, for ``max_flow(problem, problem.source, problem.sink)``.

    Examples
    --------
    >>> FlowProblem.from_edges(range(1, 3), [0], [1], directed=True, source=1, sink=2).sink
    2
    """

    source: int = attrs.field(kw_only=True)
    sink: int = attrs.field(kw_only=True)


def parse_dimacs(texts: Iterable[str]) -> EdgeTable:
    """Parse `p max NODES ARCS`, then `n NODE s`, `n NODE t` and `a TAIL HEAD CAPACITY` lines."""
    start, words, pieces = first_row(split_rows(texts, " ", "c"))
    if len(words) != 4 or words[:2] != ["p", "max"]:
        raise fault(start, f"expected 'p max NODES ARCS', not {quoted(' '.join(words))}")
    n_nodes, n_arcs = sizes(start, *words[2:])
    table, n_found = EdgeTable(range(1, n_nodes + 1), True, kind=FlowProblem), 0
    for rows in (piece.content() for piece in pieces):
        tags = rows.column(0)
        is_arc = (tags.text[tags.starts] == ord("a")) & (tags.stops == tags.starts + 1)
        is_arc &= rows.widths == 4
        for at in np.flatnonzero(~is_arc).tolist():
            line, words = rows.lines[at], rows.row(at)
            if len(words) != 3 or words[0] != "n" or words[2] not in ("s", "t"):
                expected = "'a TAIL HEAD CAPACITY', 'n NODE s' or 'n NODE t'"
                raise fault(line, f"expected {expected}, not {quoted(' '.join(words))}")
            role = "source" if words[2] == "s" else "sink"
            node = int(positions(rows[[at]].column(1), n_nodes)[0]) + 1
            if role in table.fields or node in table.fields.values():
                raise fault(line, "there must be one source and one sink, and they must differ")
            table.fields[role] = node
        arcs = rows[is_arc]
        tails, heads, cells = (arcs.column(i) for i in (1, 2, 3))
        columns = {"capacity": Column(numbers(cells, "capacity"))}
        table.add(positions(tails, n_nodes), positions(heads, n_nodes), columns, cells.subject)
        n_found += len(arcs)
    for letter, role in ("s", "source"), ("t", "sink"):
        if role not in table.fields:
            raise ValueError(f"no line 'n NODE {letter}' names the {role}")
    if n_found != n_arcs:
        raise fault(start, f"the header claims {n_arcs} arcs, but the file has {n_found}")
    return table
