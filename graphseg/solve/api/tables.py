"""Check the argument `pairwise`, and turn it with the cost into what each edge pays."""

from typing import Any

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.algebra import Atom, Cost, Number
from graphseg.costs.compile.sums import GraphAtom
from graphseg.costs.form import has_any
from graphseg.graph import foreign
from graphseg.graph.core import Graph
from graphseg.graph.labels import as_labels
from graphseg.solve.core.pairwise import PairwiseTerms
from graphseg.solve.core.problem import MAX_TERM


def read_table(pairwise: Any, names: Array | None = None) -> tuple[Array, Floats]:
    """Return the labels of a table and its entries, in the order of any `names` from `unary`."""
    header = None
    if foreign.is_frame(pairwise):
        foreign.check_distinct(pairwise.index, "the index of pairwise")
        foreign.check_distinct(pairwise.columns, "the header of pairwise")
        header = pairwise.columns.tolist() if names is None else names.tolist()
        if not set(header) == set(pairwise.index) == set(pairwise.columns):
            raise ValueError(f"the rows and the columns of pairwise must be the labels {header}")
        pairwise = pairwise.loc[header, header].to_numpy()
    table = np.ma.array(pairwise, np.float64, copy=True, order="C").filled(np.nan)
    if table.ndim != 2 or not 0 < table.shape[0] == table.shape[1]:
        raise ValueError(f"pairwise has shape {table.shape}, not (labels, labels)")
    if names is not None and len(names) != len(table):
        raise ValueError(f"pairwise has {len(table)} labels, but unary has {len(names)}")
    if not table.min() > -np.inf:
        row, column = np.argwhere(~(table > -np.inf))[0]
        raise ValueError(f"pairwise is NaN or -inf at [{row}, {column}]")
    if names is None:
        names = np.arange(len(table)) if header is None else as_labels(header, "pairwise")
    return names, table


def with_table(cost: Cost, graph: Graph, table: Floats | None) -> tuple[Cost, PairwiseTerms | None]:
    """Let the edges of a cut pay by a table. Return what is left of the cost, and their terms.

    A Potts model stays a multiple of the cut, and so keeps every method that cuts have.
    """
    if table is None:
        return cost, None
    weights = _weights_of(cost.objective, graph)
    penalty = float(table[0, -1])
    is_potts = 0 < penalty < np.inf and np.array_equal(table, penalty * (1 - np.eye(len(table))))
    if is_potts and not graph.directed:
        multiple = cost.objective if penalty == 1 else penalty * cost.objective
        return multiple.subject_to(*cost.constraints), None

    return Number(0.0).subject_to(*cost.constraints), pairwise_terms(graph, weights, table)


def pairwise_terms(graph: Graph, weights: Floats, table: Floats) -> PairwiseTerms:
    """Return the terms of the edges whose weights are not 0."""
    _check_products(graph, weights, table)
    counts = weights > 0
    return PairwiseTerms(graph.tails[counts], graph.heads[counts], weights[counts], table)


def _weights_of(objective: Cost, graph: Graph) -> Floats:
    """Return the weights of an objective that is just a cut."""
    form = GraphAtom.place(objective, graph).form if isinstance(objective, Atom) else None
    if form is not None and form.groups is None:
        others = (terms for name, terms in form.terms().items() if name != "cut")
        if not any(map(has_any, others)):
            return np.broadcast_to(form.cut, graph.n_edges).astype(float)
    raise ValueError(
        'pairwise says what the edges of a cut pay, so the cost must be cut() or cut("name"), '
        f"with any constraints, and not {objective}"
    )


def _check_products(graph: Graph, weights: Floats, table: Floats) -> None:
    if not weights.min(initial=0) >= 0:
        edge = graph.edge_name(int(weights.argmin()))
        raise ValueError(f"pairwise takes no negative weight, which edge {edge} has")
    if table.min() < 0 and weights.max(initial=0) == np.inf:
        edge = graph.edge_name(int(weights.argmax()))
        raise ValueError(f"pairwise has a negative entry, so the infinite edge {edge} pays -inf")
    total_weight = float(weights.sum(where=weights < np.inf))
    greatest_entry = float(abs(table).max(initial=0, where=table < np.inf))
    if not max(total_weight, 1) * greatest_entry < MAX_TERM:
        raise ValueError("the pairwise terms are too large to add up; to bar two labels, use inf")
