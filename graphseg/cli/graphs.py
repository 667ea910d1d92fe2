"""`graphseg partition` and `graphseg maxflow`."""

import argparse
import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import graphseg as gs
from graphseg._arrays import Array
from graphseg._errors import NeedsArgumentError
from graphseg._progress import progress
from graphseg.cli.messages import add_jobs, count, describe, report
from graphseg.cli.writing import check_outputs, identities, write_files
from graphseg.graph.names import CAPACITY, DEFAULTS, is_bookkeeping, is_weight

if TYPE_CHECKING:
    from graphseg.graph.table import EdgeTable

# For a hypergraph with no --cost, whose objectives are least when one cluster holds nearly all.
_HYPERGRAPH_IMBALANCE = 0.03
# The costs of a hypergraph, which are made from its file.
_OBJECTIVES = ("cut-net", "connectivity")


def configure_partition(parser: argparse.ArgumentParser) -> None:
    """Add the options of `graphseg partition`."""
    parser.add_argument(
        "-k",
        type=count,
        help="the number of clusters; with --shares or --cost modularity it may be left out",
    )
    parser.add_argument(
        "--cost",
        type=_cost,
        metavar="NAME[:ARG,...]",
        help="what to minimise: cut (the default with --imbalance), or any named cost of "
        "graphseg.costs, such as ncut (the default), modularity or cut-ratio:A,B; "
        "an unknown name lists them all. For a hypergraph: connectivity (the default) or cut-net",
    )
    parser.add_argument(
        "--imbalance",
        type=float,
        metavar="SHARE",
        help="how much heavier than an even share a cluster may be, such as 0.03",
    )
    parser.add_argument(
        "--shares",
        type=_shares,
        metavar="A,B,...",
        help="with --imbalance, give clusters 0, 1, ... these shares of the weight, such as 3,1,2",
    )
    parser.add_argument(
        "--node-weight",
        action="append",
        metavar="NAME",
        help="a node attribute to balance, and again for several "
        "(default: the file's node weights, or else 1 for each node)",
    )
    parser.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="search for this long, unless proved"
    )
    add_jobs(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output"
    )
    parser.add_argument(
        "--output-format",
        choices=["csv", "metis"],
        help="rows of node and cluster, or METIS's one label a line "
        "(default: csv, but metis for a name such as mesh.part.8)",
    )
    parser.add_argument(
        "--save", type=Path, metavar="NPZ", help="also save the result, for graphseg verify"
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
    parser.add_argument("--overwrite", action="store_true", help="let an output replace an image")
    add = (group := parser.add_argument_group("reading the graph")).add_argument
    add(
        "--format",
        help="edgelist, metis, dimacs, pace, rudy, mtx, graphml, gml, gexf, pajek, graph6, npz or, "
        "for a hypergraph to partition, hmetis (default: found)",
    )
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
    add("--names", metavar="NAME", help="the attribute that names nodes in GraphML, GML or GEXF")


def _cost(word: str) -> "gs.costs.Cost | str":
    """Parse the name of a function of `costs.named`, and after a colon its arguments.

    An objective for hypergraphs stays a name, until the file is read.
    """
    from graphseg.costs import cut, named

    if (objective := word.replace("_", "-")) in _OBJECTIVES:
        return objective
    makers: dict[str, Callable[..., gs.costs.Cost]] = {
        name.replace("_", "-"): maker
        for name, maker in inspect.getmembers(named, inspect.isfunction)
        if maker.__module__ == named.__name__ and not name.startswith("_")
    } | {"cut": cut}
    name, _, rest = word.partition(":")
    if (maker := makers.get(name.replace("_", "-"))) is None:
        known = ", ".join([*makers, *_OBJECTIVES])
        raise argparse.ArgumentTypeError(f"no cost {name!r}; the costs are {known}")
    parameters = inspect.signature(maker).parameters.values()
    are_numbers = [isinstance(each.default, int | float) for each in parameters]
    words = rest.split(",") if rest else []
    try:
        return maker(*(float(x) if are_numbers[i] else x for i, x in enumerate(words)))
    except (IndexError, TypeError, ValueError) as error:
        usage = ":".join(filter(None, [name, ",".join(each.name.upper() for each in parameters)]))
        cause = f": {error}" if isinstance(error, ValueError) else ""
        raise argparse.ArgumentTypeError(f"expected {usage}, not {word!r}{cause}") from None


def _shares(word: str) -> list[float]:
    try:
        return [float(share) for share in word.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected numbers such as 3,1,2, not {word!r}") from None


def _read(options: argparse.Namespace, output: Path | None) -> "EdgeTable | gs.Hypergraph":
    from graphseg.graph.readers import read_file

    check_outputs([output] if output else [], identities([options.graph]))
    if output and output.exists() and not options.overwrite:
        _check_is_text(output)
    return read_file(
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


def _check_is_text(output: Path) -> None:
    from graphseg.cli.naming import is_image

    with output.open("rb") as file:
        opening = file.read(4096)
    if opening and (b"\0" in opening or is_image(output)):
        raise ValueError(f"{output} is an image or other binary file; --overwrite replaces it")


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(describe(error, path)) from error


class _Task(NamedTuple):
    """What to partition, and how to describe what some labels cut."""

    graph: "gs.Graph"
    cost: "gs.costs.Cost | None"
    imbalance: float | None
    describe_cut: Callable[[Array], str]
    was_directed: bool = False


def _graph_task(edges: "EdgeTable", options: argparse.Namespace) -> _Task:
    if isinstance(options.cost, str):
        raise ValueError(f"--cost {options.cost} is for a hypergraph; for a graph, say --cost cut")
    graph = edges.graph(options.weight, directed=False)

    def describe_cut(labels: Array) -> str:
        return f"cut {graph.weights[labels[graph.tails] != labels[graph.heads]].sum():.15g}"

    return _Task(graph, options.cost, options.imbalance, describe_cut, edges.directed)


def _hypergraph_task(hypergraph: "gs.Hypergraph", options: argparse.Namespace) -> _Task:
    if not isinstance(options.cost, str | None):
        raise ValueError(f"the cost of a hypergraph is {' or '.join(_OBJECTIVES)}")
    if options.directed or options.weight not in ("weight", None):
        raise ValueError("--directed and --weight do not apply to a hypergraph")
    graph, hyperedges, weights = hypergraph
    arguments = hyperedges, weights if options.weight else None
    costs = {
        "cut-net": gs.costs.cut_net(*arguments),
        "connectivity": gs.costs.connectivity(*arguments),
    }
    imbalance = options.imbalance
    if imbalance is None and options.cost is None:
        imbalance = _HYPERGRAPH_IMBALANCE

    def describe_cut(labels: Array) -> str:
        values = {name: gs.evaluate_partition(cost, graph, labels) for name, cost in costs.items()}
        return ", ".join(f"{name} {value:.15g}" for name, value in values.items())

    return _Task(graph, costs[options.cost or "connectivity"], imbalance, describe_cut)


def _partition(options: argparse.Namespace) -> int:
    is_named_so = options.output and re.search(r"\.part(\.\d+)?$", options.output.name, re.I)
    is_metis = options.output_format == "metis" if options.output_format else is_named_so
    if options.node_weight and options.imbalance is None:
        raise ValueError("--node-weight says what --imbalance weighs, so it needs that option")
    with _naming(options.graph), progress("graphseg"):
        if options.save:
            _check_saving(options)
        content = _read(options, options.output)
        if isinstance(content, gs.Hypergraph):
            task = _hypergraph_task(content, options)
        else:
            task = _graph_task(content, options)
        if options.shares and task.imbalance is None:
            raise ValueError("--shares needs --imbalance, which says how far one may be exceeded")
        if options.shares and options.k not in (None, len(options.shares)):
            raise ValueError(f"there are {len(options.shares)} shares, but -k is {options.k}")
        graph = task.graph
        lines = _line_order(graph) if is_metis else None
        interruption = None
        try:
            found = gs.partition(
                graph,
                options.k,
                cost=task.cost,
                imbalance=task.imbalance,
                node_weights=options.node_weight and tuple(options.node_weight),
                shares=options.shares,
                time_limit=options.time_limit,
                n_jobs=options.jobs,
            )
        except gs.Interrupted as error:
            if not isinstance(error.result, gs.Partition):
                raise
            found, interruption = error.result, error
        except NeedsArgumentError as error:
            raise ValueError(error.worded(lambda *_: "-k")) from error
    if lines is None:
        table = _table(graph, "cluster", found.labels.tolist())
    else:
        table = "".join(f"{label}\n" for label in found.labels[lines].tolist()).encode()
    if options.output:
        write_files({options.output: table})
    else:
        sys.stdout.buffer.write(table)
    if options.save:
        options.save.parent.mkdir(parents=True, exist_ok=True)
        found.save(options.save)
    if task.was_directed and options.directed is not False:
        report(f"{options.graph}: the graph is directed; its directions were dropped")
    if (options.imbalance or 0) >= 1:
        report(f"--imbalance is a share, so this is {options.imbalance:.0%}; 3% is 0.03")
    _note_unused_weights(graph, options, str(options.cost))
    report(f"{options.graph}: {_summary(found, task, options.node_weight, options.shares)}")
    if interruption is not None:  # the best so far is written, but the exit status tells
        raise interruption
    return 0


def _check_saving(options: argparse.Namespace) -> None:
    """Refuse, before any work, to save over the graph, the table or another kind of file."""
    check_outputs(filter(None, [options.output, options.save]), identities([options.graph]))
    if options.save.suffix.lower() != ".npz":
        raise ValueError(f"--save writes a NumPy archive, so {options.save} must end in .npz")


def _line_order(graph: "gs.Graph") -> list[int]:
    """Return the nodes by number, since a file of bare labels can name them in no other way."""
    numbers = {str(node): position for position, node in enumerate(graph.nodes)}
    first = 0 if "0" in numbers else 1
    if not all(str(first + k) in numbers for k in range(graph.n_nodes)):
        raise ValueError(
            "one label a line needs nodes numbered from 0 or 1 with no gap; say --output-format csv"
        )
    return [numbers[str(first + k)] for k in range(graph.n_nodes)]


def _summary(
    found: "gs.Partition", task: _Task, node_weights: list[str] | None, shares: list[float] | None
) -> str:
    """Give the cut and, for each node weight, the most that a cluster has over its share."""
    from graphseg.solve.api.arguments import balanced_weights

    graph, labels = found.graph, found.labels
    names = balanced_weights(graph, node_weights and tuple(node_weights))
    loads = (np.bincount(labels, graph.node_attributes.get(str(name))) for name in names)
    portions = np.array(shares or np.ones(labels.max() + 1))
    portions = portions / portions.sum()
    balances = " and ".join(
        f"{(each / portions).max() / each.sum() if each.any() else 1:.3f}" for each in loads
    )
    bound = f" by {found.lower_bound:.6g}" * (found.guarantee is gs.Guarantee.BOUNDED)
    return (
        f"{labels.max() + 1} clusters, {task.describe_cut(labels)}, balance {balances}; "
        f"cost {found.value:.6g}, {found.guarantee.name}{bound}"
    )


def _maxflow(options: argparse.Namespace) -> int:
    with _naming(options.graph), progress("graphseg"):
        content = _read(options, options.cut)
        if isinstance(content, gs.Hypergraph):
            raise ValueError("this file is an hMETIS hypergraph, and a flow needs a graph")
        graph = content.graph(options.weight, options.directed)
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
            raise ValueError(f"this file does not name its {role}; give --source and --sink")
        return node
    return next((node for node in graph.nodes if str(node) == name), name)


def _table(graph: "gs.Graph", heading: str, values: list[int] | list[str]) -> bytes:
    rows = (f"{_as_text(node)},{value}\n" for node, value in zip(graph.nodes, values, strict=True))
    return "".join([f"node,{heading}\n", *rows]).encode(errors="backslashreplace")


def _as_text(node: Hashable) -> str:
    """Write a name as one cell of text, which no spreadsheet splits or runs as a formula."""
    name = str(node)
    if re.match(r"\s*[=@+\-＝＠＋－]|[\t\r]", name) and not re.fullmatch(r"[+-]\d*\.?\d+", name):
        name = f"'{name}"
    # The csv module quotes neither a lone carriage return nor another locale's delimiter.
    is_plain = name.isprintable() and not re.search(r'[",;]', name)
    return name if is_plain else '"' + name.replace('"', '""') + '"'
