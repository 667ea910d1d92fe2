"""The neighbourhood of some seeds, as a problem whose size is its own and not the graph's.

Nodes are ordered by their personalised PageRank from the seeds (Andersen, Chung and Lang, 2006).
The first of them are kept, and all the others are contracted into one.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.algebra import Cost, Operation
from graphseg.costs.canonical import Canonical
from graphseg.costs.compile.energy import Reducer
from graphseg.costs.compile.sums import GraphAtom, Sum
from graphseg.costs.form import Form, Terms, has_any
from graphseg.flow.infinities import made_finite
from graphseg.graph.core import Graph
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.spectral.pagerank import pagerank

# The first walk reaches so many nodes, and each next one so many times more.
FIRST_REACH = 2000
REACH_GROWTH = 4
# A connected set around seeds is sought among nodes of this many times the mass that it may have,
# and among at least so many nodes beside the seeds.
SURROUNDING_MASS = 3
MIN_SURROUNDING_NODES = 50


def outward_orders(problem: Problem) -> Iterator[Array]:
    """Yield ever more nodes, by their PageRank from the included ones, and last of all every node.

    Each order begins with the one before, and takes time by its own length.
    """
    graph, weights = _walked_graph(problem)
    for order in _pagerank_orders(graph, weights, np.flatnonzero(problem.include)):
        yield order[order < problem.graph.n_nodes]  # without auxiliary nodes


def _walked_graph(problem: Problem) -> tuple[Graph, Floats]:
    """Return a graph and, on its arcs, the weights of the first cut without signs or directions."""
    graph = problem.graph
    cuts: Iterable[Terms] = (atom.form.cut for atom in problem.canonical.atoms.values())
    if problem.canonical.groups:  # the walk passes through their auxiliary nodes
        graph = problem.linear.network
        cuts = problem.linear.cuts
    cut = np.broadcast_to(next(filter(has_any, cuts), graph.weights), graph.n_edges)
    is_own = np.array_equal(cut, graph.weights)
    weights = made_finite(graph.capacities if is_own else graph.on_arcs(np.maximum(cut, 0)))
    if graph.directed:
        weights = weights + weights[graph.arcs.reverse]
    return graph, weights


def _pagerank_orders(graph: Graph, weights: Floats, seeds: Array) -> Iterator[Array]:
    arcs = graph.arcs
    order = seeds
    reach = FIRST_REACH + REACH_GROWTH * len(seeds)
    while True:
        nodes = pagerank(arcs.first, arcs.head, weights, seeds, reach)[0]
        if reach >= graph.n_nodes or len(nodes) < reach:
            break
        order = _extended(order, nodes[: reach // 2])  # the farther half is ranked too roughly
        yield order
        reach *= REACH_GROWTH

    order = _extended(order, nodes)
    if len(order) < graph.n_nodes:
        yield order
        # The walk has faded, so the rest follow by their number of hops.
        rows = np.ones(len(weights)), arcs.head.astype(int), arcs.first.astype(int)
        links = scipy.sparse.csr_array(rows, (graph.n_nodes, graph.n_nodes))
        hops = csgraph.dijkstra(links, indices=order, min_only=True)
        order = _extended(order, np.argsort(hops, kind="stable"))
    yield order


def _extended(order: Array, nodes: Array) -> Array:
    return np.append(order, nodes[~np.isin(nodes, order)])


def outward_sweep(problem: Problem) -> Sweep:
    """Sweep the nodes in the order in which a walk from the included ones finds them."""
    *_, order = outward_orders(problem)
    return Sweep.along(problem, np.argsort(order))


@attrs.frozen(eq=False)
class Neighbourhood:
    """A problem on some `nodes`, in their order, and one excluded node that stands for the rest."""

    problem: Problem
    nodes: Array
    n_nodes: int

    @classmethod
    def of(cls, whole: Problem, nodes: Array) -> "Neighbourhood":
        """Contract all other nodes. Costs stay the same, but for the rounding of their sums."""
        canonical = _Contraction(whole.graph, nodes).of_canonical(whole.canonical)
        fixed = np.append(whole.fixed[nodes], 0)
        return cls(Problem(canonical, fixed), nodes, whole.graph.n_nodes)

    def lifted(self, mask: Mask) -> Mask:
        """Return a set of this problem as one of the whole graph."""
        whole = np.zeros(self.n_nodes, bool)
        whole[self.nodes] = mask[:-1]
        return whole


def can_be_confined(problem: Problem) -> bool:
    """Tell whether a `Neighbourhood` is worth making, and keeps the constraints' meaning."""
    canonical = problem.canonical
    if canonical.groups or canonical.has_pairs:
        return False
    if any(held.complemented or held.attribute is not None for held in canonical.connected):
        return False
    return problem.graph.n_nodes > FIRST_REACH and bool(problem.include.any())


def surroundings(problem: Problem) -> Neighbourhood | None:
    """Return the part of a large graph in which a small connected set around the seeds will lie."""
    if not (problem.canonical.connected and can_be_confined(problem)):
        return None
    caps = [x for x in mass_limits(problem) if 2 * SURROUNDING_MASS * x.high < x.mass.sum()]
    if not caps:
        return None
    min_nodes = problem.include.sum() + MIN_SURROUNDING_NODES
    for order in outward_orders(problem):
        count = min(np.sum(x.mass[order].cumsum() <= SURROUNDING_MASS * x.high) for x in caps)
        if count < len(order):
            return Neighbourhood.of(problem, order[: max(count, min_nodes)])
    return None


class _Contraction:
    """The contraction of all but some near nodes of a graph into one last, far node."""

    def __init__(self, graph: Graph, nodes: Array) -> None:
        self._graph = graph
        self._nodes = nodes
        far = len(nodes)
        position = np.full(graph.n_nodes, far, np.int32)
        position[nodes] = np.arange(len(nodes))
        self._is_far_node = position == far
        self._is_far_edge = graph.inside(self._is_far_node)
        self._near_edges = np.flatnonzero(~self._is_far_edge)
        self._tails = position[graph.tails[self._near_edges]]
        self._heads = position[graph.heads[self._near_edges]]

    def of_canonical(self, canonical: Canonical) -> Canonical:
        graph = self._with_terms(self._graph.weights).with_weights("terms")
        atoms = {
            atom: GraphAtom(self._of_form(atom.form), graph) for atom in canonical.atoms.values()
        }

        def on_leaf(leaf: Sum) -> Sum:
            terms = {side._replace(atom=atoms[side.atom]): x for side, x in leaf.terms.items()}
            return Sum(leaf.constant, terms)

        def of_formula(formula: Cost) -> Any:
            return formula.fold(on_leaf, lambda symbol, *operands: Operation(symbol, operands))

        return attrs.evolve(
            canonical,
            graph=graph,
            objective=of_formula(canonical.objective),
            slacks=tuple(map(of_formula, canonical.slacks)),
            atoms={name: atoms[atom] for name, atom in canonical.atoms.items()},
            reducer=Reducer(graph),
            linear_terms={},
        )

    def _of_form(self, form: Form) -> Form:
        return Form(
            constant=form.constant,
            nodes=self._on_nodes(form.nodes, form.edges),
            other_nodes=self._on_nodes(form.other_nodes, form.other_edges),
            cut=self._on_edges(form.cut),
            edges=self._on_edges(form.edges),
            other_edges=self._on_edges(form.other_edges),
        )

    def _on_nodes(self, node_terms: Terms, edge_terms: Terms) -> Floats:
        """Return the near nodes' terms, and then the sum of those of the far nodes and edges."""
        graph = self._graph
        far = Form(nodes=node_terms).value(graph, self._is_far_node)
        if has_any(edge_terms):
            far += np.sum(np.broadcast_to(edge_terms, graph.n_edges), where=self._is_far_edge)
        return np.append(np.broadcast_to(node_terms, graph.n_nodes)[self._nodes], far)

    def _on_edges(self, terms: Terms) -> Terms:
        return self._with_terms(terms).edge_attributes["terms"] if has_any(terms) else 0.0

    def _with_terms(self, terms: Terms) -> Graph:
        """Return the contracted graph, with the sums of some terms on its merged edges."""
        near_terms = np.broadcast_to(terms, self._graph.n_edges)[self._near_edges]
        return Graph.from_edges(
            len(self._nodes) + 1,
            self._tails,
            self._heads,
            directed=self._graph.directed,
            edge_attributes={"terms": near_terms},
        )
