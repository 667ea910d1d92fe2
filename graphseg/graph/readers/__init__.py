"""Graph files. `read_graph` finds the format; each module here parses one from its text."""

import contextlib
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graphseg._errors import located
from graphseg.graph.core import Graph
from graphseg.graph.readers.dimacs import FlowProblem, parse_dimacs
from graphseg.graph.readers.edge_list import parse_edge_list
from graphseg.graph.readers.gml import parse_gml
from graphseg.graph.readers.graphml import parse_graphml
from graphseg.graph.readers.matrix_market import parse_matrix_market
from graphseg.graph.readers.metis import parse_metis
from graphseg.graph.readers.text import decoded, read_pieces
from graphseg.graph.table import EdgeTable

__all__ = ["FORMATS", "FlowProblem", "read_edges", "read_graph"]

FORMATS = {
    "edgelist": (".csv", ".tsv", ".edges", ".edgelist"),
    "metis": (".graph", ".mgraph", ".metis"),
    "dimacs": (".max", ".dimacs"),
    "mtx": (".mtx",),
    "graphml": (".graphml",),
    "gml": (".gml",),
}
# How a file begins, for those whose suffix says nothing. None marks a format that we don't read.
_OPENINGS = {
    "mtx": rb"(?i)%%?MatrixMarket",
    "dimacs": rb"(c\b[^\n]*\n\s*)*+p[ \t]+[A-Za-z]+[ \t]+\d+[ \t]+\d",
    "graphml": rb"<(\?xml|graphml|!--)",
    "gml": rb"((#|Creator|Version)[^\n]*\n\s*)*+graph\s*\[",
    None: rb"""(?i)\*(vertices|network)|(strict\s+)?(di)?graph\b[^\n]*\{\s|[\[{]\s*["\[{]""",
}
_OPTIONS = {
    "edgelist": ("header", "delimiter", "comments", "ends"),
    "graphml": ("names",),
    "gml": ("names",),
}


def read_graph(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    weight: str | None = "weight",
    directed: bool | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    comments: str = "#%",
    ends: Sequence[str] | None = None,
    names: str | None = None,
) -> Graph:
    r"""Read a graph from a file, which may be gzipped.

    Parameters
    ----------
    path : str or path
    format : {"edgelist", "metis", "dimacs", "mtx", "graphml", "gml"}, optional
        By default, found from the suffix or else from the first lines.
    weight : str or None
        The column or edge attribute that holds the weights. The default also finds "Weight",
        "value", "capacity" and the like. With None every edge weighs 1.
    directed : bool, optional
        True reads the rows of an edge list as arcs. False drops directions, so that opposite
        arcs add. By default the file decides, and an edge list that doesn't say is undirected.
    header : bool, optional
        Whether the first row of an edge list names its columns. Found by default.
    delimiter : str, optional
        The character between the columns of an edge list. Found by default.
    comments : str
        The characters that begin a comment line in an edge list.
    ends : pair of str, optional
        The columns of an edge list that hold each edge's two nodes.
    names : str, optional
        The node attribute of a GraphML or GML file that names the nodes, such as "label".

    Returns
    -------
    Graph
        Nodes are strings from an edge list, 1..n from METIS and DIMACS, and 0..n-1 from a
        matrix. A DIMACS file gives a `FlowProblem`: a graph with `source` and `sink`.

    Raises
    ------
    ValueError
        If the file is broken, ambiguous or too large, or an option does not apply to its format.
        The message names the file and the cause.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "links.csv")
    ...     _ = path.write_text("From;To;Weight\n007;7;1,5\n7;NA;2\n")
    ...     graph = read_graph(path)
    >>> graph.nodes, graph.weights
    (('007', '7', 'NA'), array([1.5, 2. ]))
    """
    options = {"header": header, "delimiter": delimiter, "ends": ends, "names": names}
    try:
        table = read_edges(Path(path), format, weight, directed, comments=comments, **options)
        return table.graph(weight, directed)
    except ValueError as error:
        raise located(error, path) from error


def read_edges(
    path: Path, format: str | None, weight: str | None, directed: bool | None, **options: Any
) -> EdgeTable:
    """Read a file's edges as it lists them. The arguments are those of `read_graph`."""
    if format is not None and format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; the formats are {', '.join(FORMATS)}")
    unset = {"comments": "#%"}
    options = {name: value for name, value in options.items() if value != unset.get(name)}
    with contextlib.closing(read_pieces(path)) as file:
        opening = next(file, b"")
        format, pieces = format or _format(path, opening), itertools.chain([opening], file)
        for name in options:
            if name not in _OPTIONS.get(format, ()):
                raise ValueError(f"the option {name!r} does not apply to the format {format}")
        match format:
            case "edgelist":
                return parse_edge_list(decoded(pieces), weight, directed, **options)
            case "graphml":
                return parse_graphml(pieces, **options)
            case "gml":
                return parse_gml(decoded(pieces), **options)
            case "metis":
                return parse_metis(decoded(pieces))
            case "dimacs":
                return parse_dimacs(decoded(pieces))
            case _:
                return parse_matrix_market(decoded(pieces), directed)


def _format(path: Path, data: bytes) -> str:
    opening = data.lstrip(b"\xef\xbb\xbf \t\r\n").replace(b"\r", b"\n")
    found = next((name for name, form in _OPENINGS.items() if re.match(form, opening)), "edgelist")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    # To the other formats a Matrix Market banner is a comment, so it outranks the suffix.
    if found != "mtx":
        found = next((name for name, suffixes in FORMATS.items() if suffix in suffixes), found)
    if found is None:
        raise ValueError(f"this looks like Pajek, DOT or JSON, not one of {', '.join(FORMATS)}")
    return found
