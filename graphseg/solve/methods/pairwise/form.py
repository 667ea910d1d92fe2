"""The standard form: unary terms or seeds, plus what the edges pay for the labels at their ends."""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.flow.sums import finite_sum
from graphseg.graph.core import Graph
from graphseg.solve.core.features import Feature
from graphseg.solve.core.pairwise import PairwiseTerms, greatest_finite_energy, paid
from graphseg.solve.core.problem import MAX_TERM, Problem, standard_form

SUPPORTS = (
    Feature.PARTITION
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.UNARY_TERMS
    | Feature.PAIRWISE_TERMS
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
)
# The table of a Potts model is left empty, since there may be very many labels.
POTTS_TABLE = np.zeros((0, 0))


class Model(NamedTuple):
    """What each node pays for each label, and each edge for each two. No edge pays less than 0."""

    graph: Graph
    edges: PairwiseTerms  # in a Potts model, those of the graph
    unary: Floats  # by node, then by label; +inf bars a label

    @property
    def is_potts(self) -> bool:
        """Whether each edge pays its weight between any two labels."""
        return not len(self.edges.table)

    def unary_of(self, labels: Array) -> Floats:
        """Return what each node pays for its label."""
        return self.unary[np.arange(len(labels)), labels]

    def energy(self, labels: Array) -> float:
        """Return the energy of a labelling."""
        tails, heads, weights, table = self.edges
        if self.is_potts:
            on_edges = weights[labels[tails] != labels[heads]]
        else:
            on_edges = paid(weights, table[labels[tails], labels[heads]])
        on_nodes = self.unary_of(labels)
        if np.isinf(on_edges).any() or np.isinf(on_nodes).any():
            return math.inf
        return float(finite_sum(on_edges, on_nodes))

    def greatest_energy(self) -> float:
        """Return a positive number that no finite energy exceeds, but for the least terms."""
        edges = self.edges._replace(table=np.ones((1, 1))) if self.is_potts else self.edges
        with np.errstate(over="ignore"):
            above_least = self.unary - self.unary.min(axis=1, keepdims=True)
        return min(greatest_finite_energy(edges, above_least), MAX_TERM) or 1.0


def rounding_in(table: Floats) -> float:
    """Return the share by which an entry may be off, if the table was worked out in floats."""
    return 8 * EPSILON * len(table)


def by_difference(table: Floats) -> Floats | None:
    """List the entries by their row less their column, if they depend on that alone."""
    if not np.allclose(table[1:, 1:], table[:-1, :-1], rtol=rounding_in(table), atol=0):
        return None
    return np.asarray(np.r_[table[0, :0:-1], table[:, 0]])


def accepts(problem: Problem) -> bool:
    """Tell whether the edges pay by a table, or else as in a Potts model."""
    return problem.pairwise is not None or is_a_potts_model(problem)


@standard_form
def is_a_potts_model(problem: Problem) -> bool:
    """Tell whether the parts pay a cut with no negative weight, and all have terms or seeds."""
    if problem.is_set:
        return False
    n_seeded_labels = np.count_nonzero(np.bincount(problem.fixed[~problem.free]))
    if not (problem.unary.size or n_seeded_labels == problem.n_parts):
        return False
    return problem.cut_weights is not None and bool(problem.cut_weights.min(initial=0) >= 0)


def model_of(problem: Problem) -> Model:
    """Return a problem's model, whose unary terms also hold each seed to its label."""
    assert problem.n_parts is not None
    graph = problem.graph
    unary = problem.unary if problem.unary.size else np.zeros((graph.n_nodes, problem.n_parts))
    if not problem.free.all():
        is_own_label = problem.fixed[:, None] == np.arange(problem.n_parts)
        unary = np.where(problem.free[:, None] | is_own_label, unary, np.inf)
    if problem.pairwise is not None:
        return _with_table(graph, problem.pairwise, unary)

    assert problem.cut_weights is not None
    if problem.cut_weights is not graph.weights:
        graph = graph.with_weights(problem.cut_weights)
    return Model(graph, PairwiseTerms(graph.tails, graph.heads, graph.weights, POTTS_TABLE), unary)


def _with_table(graph: Graph, edges: PairwiseTerms, unary: Floats) -> Model:
    """Raise a table to 0, and move to the nodes whatever depends on just one label."""
    tails, heads, weights, table = edges
    table = table - table.min(initial=0)
    is_loop = tails == heads
    is_infinite = np.isinf(table)
    if is_loop.any() or is_infinite.any():
        unary = unary.copy()
        np.add.at(unary, tails[is_loop], paid(weights[is_loop, None], table.diagonal()))
        unary[np.ix_(tails, is_infinite.all(axis=1))] = np.inf
        unary[np.ix_(heads, is_infinite.all(axis=0))] = np.inf
    links = PairwiseTerms(tails[~is_loop], heads[~is_loop], weights[~is_loop], table)
    return Model(graph, links, unary)
