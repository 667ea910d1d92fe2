"""From a problem and what was found for it to a file."""

import itertools
import math
import os
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.core import Graph
from graphseg.solve.core.pairwise import PairwiseTerms
from graphseg.solve.core.problem import Problem
from graphseg.solve.files.archive import write_archive
from graphseg.solve.files.contents import (
    EdgeTerms,
    LostFunction,
    SavedGraph,
    SavedPartition,
    SavedResult,
    SavedSet,
)
from graphseg.solve.files.expressions import as_entries, text_of
from graphseg.solve.files.records import Encoded, ForeignCertificateError, encoded

# A warning is shown at the line that calls `Result.save`, through its line of progress.
_FRAMES_TO_THE_CALLER = 5


def saved_result(problem: Problem, answer: SavedSet | SavedPartition, **claims: Any) -> SavedResult:
    """Return the records of a result, whose `claims` are its value, its bounds and their proof."""
    limits = problem.label_limits
    expressions = [problem.cost, *itertools.chain.from_iterable(limits)]
    entries, (cost, *of_limits) = as_entries(expressions, problem.graph, problem.canonical.atoms)
    if isinstance(answer, SavedPartition):
        positions = iter(of_limits)
        by_label = tuple(tuple(next(positions) for _ in own) for own in limits)
        answer = answer._replace(label_limits=by_label)
    result = SavedResult(
        cost_text=text_of(problem.cost),
        written_by=f"graphseg {version('graphseg')}",
        graph=_saved_graph(problem.graph),
        entries=entries,
        cost=cost,
        answer=answer,
        **claims,
    )
    if any(isinstance(entry, LostFunction) for entry in entries):
        return _without_proof(result, "a file cannot keep the cost's Python function")
    return result


def saved_partition(problem: Problem, labels: Array, names: Array) -> SavedPartition:
    """Return a partition's labels from 0, with its terms. `saved_result` adds its limits."""
    return SavedPartition(
        labels=labels,
        names=tuple(names.tolist()),
        n_parts=problem.n_parts,
        fixed=problem.fixed,
        unary=problem.unary if problem.unary.size else None,
        pairwise=problem.pairwise and _on_all_edges(problem.pairwise, problem.graph),
        label_limits=(),
    )


def write_result(path: str | os.PathLike[str], result: SavedResult) -> None:
    """Write a whole file, or nothing."""
    try:
        write_archive(path, _encoded_with_any_proof(result))
    except ValueError as error:
        raise ValueError(f"the result cannot be saved: {error}") from None


def _encoded_with_any_proof(result: SavedResult) -> Encoded:
    try:
        return encoded(result)
    except ForeignCertificateError as error:
        message = f"{error}, so the bound is saved as unchecked"
        warnings.warn(message, stacklevel=_FRAMES_TO_THE_CALLER)
        return encoded(_without_proof(result, str(error)))


def _without_proof(result: SavedResult, reason: str) -> SavedResult:
    """Make the lower bound an unchecked one, which has no bearing on the guarantee."""
    if result.lower_bound == -math.inf:
        return result._replace(certificate=None)
    return result._replace(
        lower_bound=-math.inf,
        unchecked_bound=max(result.lower_bound, result.unchecked_bound),
        proof=f"the bound ({result.proof}) is unchecked, since {reason}",
        certificate=None,
    )


def _saved_graph(graph: Graph) -> SavedGraph:
    fields = {name: getattr(graph, name) for name in SavedGraph._fields}
    fields["node_text"] = {name: text.tolist() for name, text in graph.node_text.items()}
    fields["incomplete_attributes"] = sorted(graph.incomplete_attributes)
    return SavedGraph(**fields)


def _on_all_edges(terms: PairwiseTerms, graph: Graph) -> EdgeTerms:
    """Give the graph's other edges a weight of 0."""
    shape = graph.n_nodes, graph.n_nodes
    all_edges = np.ravel_multi_index((graph.tails, graph.heads), shape)
    paying = np.ravel_multi_index((terms.tails, terms.heads), shape)
    weights = np.zeros(graph.n_edges)
    weights[np.searchsorted(all_edges, paying)] = terms.weights
    return EdgeTerms(weights, terms.table)
