"""`graphseg partition` and `graphseg maxflow`."""

import argparse
import contextlib
import csv
import inspect
import io
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import graphseg as gs
from graphseg.cli.messages import count, describe, report
from graphseg.cli.writing import check_outputs, identities, write_files
from graphseg.graph.names import CAPACITY, DEFAULTS, is_bookkeeping, is_weight

if TYPE_CHECKING:
    from graphseg.graph.table import EdgeTable


def configure_partition(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg partition`."""
    parser.add_argument("-k", type=count, required=True, help="the number of clusters")
    parser.add_argument(
        "--cost",
        type=_cost,
        default="ncut",
        metavar="NAME[:ARG,...]",
        help="what to minimise: any named cost of graphseg.costs, such as ncut (the default), "
        "ratio-cut, conductance or cut-ratio:A,B; an unknown name lists them all",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="CSV", help="write here, not to standard output"
    )
    _add_reading(parser, "weight")
    parser.set_defaults(run=_partition)


def configure_maxflow(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg maxflow`."""
    parser.add_argument("--source", metavar="NODE", help="by default, that of a DIMACS file")
    parser.add_argument("--sink", metavar="NODE", help="likewise")
    parser.add_argument(
        "--cut", type=Path, metavar="CSV", help="also write each node's side of a minimum cut"
    )
    _add_reading(parser, CAPACITY)
    parser.set_defaults(run=_maxflow)


def _add_reading(parser: argparse.ArgumentParser, weight: str) -> None:
    parser.add_argument(
        "graph", type=Path, metavar="GRAPH", help="a graph file, which may be gzipped"
    )
    add = (group := parser.add_argument_group("reading the graph")).add_argument
    add("--format", help="edgelist, metis, dimacs, mtx, graphml or gml (default: found)")
    weights = group.add_mutually_exclusive_group().add_argument
    weights("--weight", default=weight, metavar="NAME", help="the column or attribute of weights")
    weights(
        "--unweighted", dest="weight", action="store_const", const=None, help="every edge weighs 1"
    )
    directions = group.add_mutually_exclusive_group().add_argument
    directions("--directed", action="store_const", const=True, help="an edge list's rows are arcs")
    directions(
        "--undirected",
        dest="directed",
        action="store_const",
        const=False,
        help="drop directions; opposite arcs add",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns",
    )
    add("--delimiter", metavar="CHAR", help="what separates the columns (default: found)")
    add("--comments", default="#%", metavar="CHARS", help="what begins a comment (default: #%%)")
    add("--ends", nargs=2, metavar="COLUMN", help="the two columns that hold an edge's nodes")
    add("--names", metavar="NAME", help="the attribute that names nodes in GraphML or GML")


def _cost(word: str) -> "gs.costs.Cost":
    """Parse the name of a function of `costs.named`, and after a colon its arguments."""
    from graphseg.costs import named

    makers: dict[str, Callable[..., gs.costs.Cost]] = {
        name.replace("_", "-"): maker
        for name, maker in inspect.getmembers(named, inspect.isfunction)
        if maker.__module__ == named.__name__ and not name.startswith("_")
    }
    name, _, rest = word.partition(":")
    if (maker := makers.get(name.replace("_", "-"))) is None:
        raise argparse.ArgumentTypeError(f"no cost {name!r}; the costs are {', '.join(makers)}")
    parameters = inspect.signature(maker).parameters.values()
    are_numbers = [isinstance(each.default, int | float) for each in parameters]
    words = rest.split(",") if rest else []
    try:
        return maker(*(float(x) if are_numbers[i] else x for i, x in enumerate(words)))
    except (IndexError, TypeError, ValueError) as error:
        usage = ":".join(filter(None, [name, ",".join(each.name.upper() for each in parameters)]))
        cause = f": {error}" if isinstance(error, ValueError) else ""
        raise argparse.ArgumentTypeError(f"expected {usage}, not {word!r}{cause}") from None


def _read(options: argparse.Namespace, output: Path | None) -> "EdgeTable":
    from graphseg.graph.readers import read_edges

    check_outputs([output] if output else [], identities([options.graph]))
    return read_edges(
        options.graph,
        options.format,
        options.weight,
        options.directed,
        header=options.header,
        delimiter="\t" if options.delimiter == r"\t" else options.delimiter,
        comments=options.comments,
        ends=options.ends,
        names=options.names,
    )


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(describe(error, path)) from error


def _partition(options: argparse.Namespace) -> int:
    with _naming(options.graph):
        edges = _read(options, options.output)
        graph = edges.graph(options.weight, directed=False)
        labels = gs.partition(graph, options.k, cost=options.cost).labels
    if edges.directed and options.directed is not False:
        report(f"{options.graph}: the graph is directed; its directions were dropped")
    _note_unused_weights(graph, options, str(options.cost))
    table = _table(graph, "cluster", labels.tolist())
    if options.output:
        write_files({options.output: table})
    else:
        sys.stdout.buffer.write(table)
    return 0


def _maxflow(options: argparse.Namespace) -> int:
    with _naming(options.graph):
        graph = _read(options, options.cut).graph(options.weight, options.directed)
        source, sink = (
            _terminal(graph, role, getattr(options, role)) for role in ("source", "sink")
        )
        cut = gs.min_cut(graph, source, sink, weight="weight")
    _note_unused_weights(graph, options)
    if not graph.directed and options.directed is None:
        report(f"{options.graph}: read as undirected; --directed reads an edge list's rows as arcs")
    if options.cut:
        sides = ["source" if is_inside else "sink" for is_inside in cut.mask]
        write_files({options.cut: _table(graph, "side", sides)})
    print(cut.value)
    return 0


def _note_unused_weights(graph: "gs.Graph", options: argparse.Namespace, cost: str = "") -> None:
    """Say so if GraphML or GML edges carry numbers, but none under a name that weights have."""
    names = [name for name in graph.edge_attributes if not is_bookkeeping(name)]
    is_unused = names and not any(is_weight(name) or f"({name})" in cost for name in names)
    if is_unused and options.weight in DEFAULTS:
        report(f"{options.graph}: every edge weighs 1; --weight can choose one of {names}")


def _terminal(graph: "gs.Graph", role: str, name: str | None) -> Hashable:
    if name is None:
        node: Hashable = getattr(graph, role, None)
        if node is None:
            raise ValueError(f"only a DIMACS file names its {role}; give --source and --sink")
        return node
    return next((node for node in graph.nodes if str(node) == name), name)


def _table(graph: "gs.Graph", heading: str, values: list[int] | list[str]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["node", heading])
    writer.writerows(zip(map(_as_text, graph.nodes), values, strict=True))
    return table.getvalue().encode(errors="backslashreplace")


def _as_text(node: Hashable) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    name = str(node)
    is_formula = re.match(r"\s*[=@+-]|[\t\r]", name) and not re.fullmatch(r"[+-]\d*\.?\d+", name)
    return f"'{name}" if is_formula else name
