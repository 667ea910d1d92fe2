"""`load`: a result from a file, with its problem posed again as the call posed it."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from graphseg._arrays import Array
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost, Inequality
from graphseg.graph.core import Graph
from graphseg.graph.labels import as_labels
from graphseg.solve.api.arguments import read_label_choices
from graphseg.solve.api.tables import pairwise_terms
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem
from graphseg.solve.files.archive import read_archive
from graphseg.solve.files.contents import SavedGraph, SavedPartition, SavedResult, SavedSet
from graphseg.solve.files.expressions import as_expressions
from graphseg.solve.files.records import decoded
from graphseg.solve.posing import PartitionArguments, pose_partition
from graphseg.solve.ranking.result import RankedSolution
from graphseg.solve.result import CLAIMS, Partition, Solution


@shows_progress
def load(path: str | os.PathLike[str]) -> Solution | Partition:
    """Read a result that `Result.save` wrote, in this release or an earlier one.

    Nothing in the file is run. The value and the bound are what the file claims, and `verify`
    checks them.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    Solution or Partition
        The result, whose `graph` is a plain `Graph` with the nodes' names and all attributes.

    Raises
    ------
    ValueError
        If the file is no saved result, is damaged, was changed after it was saved, or exceeds the
        limits on size.
    OSError
        If it cannot be opened.

    Examples
    --------
    >>> import tempfile
    >>> import networkx as nx
    >>> import graphseg as gs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gs.minimize(gs.costs.ncut(), nx.path_graph("abcd")).save(f"{folder}/path.npz")
    ...     solution = gs.load(f"{folder}/path.npz")
    >>> solution
    Solution(value=0.6667, 2 of 4 nodes, EXACT)
    >>> solution.verify()
    """
    file = Path(path)
    file.open("rb").close()  # so that a missing file is an OSError, and any later one is damage
    try:
        return _as_result(decoded(read_archive(file)))
    except Exception as error:  # zipfile, NumPy and json meet damage with errors of a dozen types
        cause = str(error) or type(error).__name__
        raise ValueError(f"{path}: this is no result that graphseg can read: {cause}") from error


def _as_result(saved: SavedResult) -> Solution | Partition:
    answer = saved.answer
    n_nodes = len(saved.graph.nodes)
    found = answer.mask if isinstance(answer, SavedSet) else answer.labels
    if not found.shape == answer.fixed.shape == (n_nodes,):
        raise ValueError(f"its answer is not one for {n_nodes:,} nodes")
    if not (math.isfinite(saved.value) and saved.lower_bound <= saved.value):
        raise ValueError("its value is not finite, or is below its lower bound")
    if saved.lower_bound > -math.inf and saved.certificate is None:
        raise ValueError("its lower bound has no certificate")

    graph = _as_graph(saved.graph)
    expressions = as_expressions(saved.entries, graph)
    cost = _expression_at(saved.cost, expressions, Cost)
    claims = {name: getattr(saved, name) for name in CLAIMS}
    if isinstance(answer, SavedSet):
        _check_labels(answer.fixed, -1, 2)
        problem = Problem.of_set(cost, graph, answer.fixed == 1, answer.fixed == 0, answer.proper)
        if answer.earlier is None:
            return Solution(answer.mask, answer.n_moved, problem=problem, **claims)
        earlier, once = answer.earlier
        if earlier.shape[1:] != (n_nodes,):
            raise ValueError(f"its earlier sets are not of {n_nodes:,} nodes")
        return RankedSolution(
            mask=answer.mask,
            earlier=earlier,
            counts_complements_once=once,
            problem=problem,
            **claims,
        )

    arguments = _as_arguments(answer, cost, graph, expressions)
    names = arguments.names
    labels = names[answer.labels] if len(names) else answer.labels
    return Partition(labels, names, problem=pose_partition(arguments), **claims)


def _as_graph(saved: SavedGraph) -> Graph:
    fields = saved._asdict()
    fields["node_text"] = {
        name: np.fromiter(text, object, len(text)) for name, text in saved.node_text.items()
    }
    columns = [saved.tails, saved.heads, saved.weights, saved.multiplicities]
    columns += [*saved.node_attributes.values(), *saved.edge_attributes.values()]
    if any(column is not None and column.ndim != 1 for column in columns):
        raise ValueError("a column of its graph is no list of numbers")
    return Graph(**fields)


def _as_arguments(
    saved: SavedPartition, cost: Cost, graph: Graph, expressions: list[Any]
) -> PartitionArguments:
    """Check the rest of a partition's problem, as `partition` checks its arguments."""
    n_parts = saved.n_parts
    table = saved.pairwise and saved.pairwise.table
    choices = read_label_choices(graph, n_parts, unary=saved.unary, pairwise=table)
    n_labels = len(saved.names) or n_parts or graph.n_nodes
    has_a_count = n_parts == n_labels and (choices.unary.size or 1 <= n_labels <= graph.n_nodes)
    is_free = n_parts is None and not (saved.names or choices.unary.size or saved.label_limits)
    if not (has_a_count or is_free) or len(saved.label_limits) not in (0, n_labels):
        raise ValueError("its number of clusters does not fit its graph or its labels")
    if len(set(saved.names)) < len(saved.names):
        raise ValueError("two of its labels have one name")
    _check_labels(saved.labels, 0, n_labels)
    _check_labels(saved.fixed, -1, len(saved.names))

    edges = None
    if saved.pairwise is not None:
        edges = pairwise_terms(graph, saved.pairwise.weights, saved.pairwise.table)
    limits = tuple(
        tuple(_expression_at(position, expressions, Inequality) for position in positions)
        for positions in saved.label_limits
    )
    return PartitionArguments(
        graph=graph,
        cost=cost,
        n_clusters=n_parts,
        names=as_labels(saved.names, "the file") if saved.names else np.zeros(0, int),
        fixed=saved.fixed,
        unary=choices.unary,
        start=None,
        enumerate_up_to=ENUMERATE_UP_TO,
        label_limits=limits,
        pairwise=edges,
    )


def _check_labels(labels: Array, least: int, n_labels: int) -> None:
    if labels.dtype != np.int64 or labels.min() < least or labels.max() >= n_labels:
        raise ValueError("a node has a label that does not exist")


def _expression_at(position: int, expressions: list[Any], kind: type) -> Any:
    if not (0 <= position < len(expressions) and isinstance(expressions[position], kind)):
        raise ValueError(f"its entry {position} is no {kind.__name__.lower()}")
    return expressions[position]
