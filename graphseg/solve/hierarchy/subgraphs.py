"""A cost on ever smaller subgraphs, in arrays that are quick to restrict and to search.

Posing a `Problem` takes far longer than cutting a small part, and a hierarchy has thousands. Each
sum in a cost is a constant, a mass and a cut, to which every node and arc adds a share of its own.
So a part needs only the shares of its nodes and arcs, and the formula stays as it is.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel
from graphseg.costs.canonical import canonicalise
from graphseg.costs.compile.sums import GraphAtom, Sum
from graphseg.costs.form import Form
from graphseg.graph.core import Graph
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.connectivity import Connectivity
from graphseg.solve.methods.search.graph import MIN_SIZE, CoarseGraph
from graphseg.solve.methods.search.objective import NOISE, Objective, along_first_cut
from graphseg.solve.methods.search.program import Linear, assemble

# Running sums cannot resolve terms whose sizes differ by more than this factor.
MAX_SPREAD = 1e8


class Subgraph(NamedTuple):
    """The arcs of a part, sorted by tail, and the shares of its nodes and arcs.

    A row of shares has a constant for each sum, then a mass for each, and for an arc then the cuts.
    """

    tails: Array
    heads: Array
    of_nodes: Floats
    of_arcs: Floats
    objective: Objective  # on a subgraph with no node
    columns: Floats  # by sum: 1 for each cut and mass that it adds up

    def restricted(self, nodes: Mask) -> "Subgraph":
        """Return the subgraph that these nodes induce."""
        arcs = np.flatnonzero(nodes[self.tails] & nodes[self.heads])
        position = nodes.cumsum() - 1
        return self._replace(
            tails=position[self.tails[arcs]],
            heads=position[self.heads[arcs]],
            of_nodes=self.of_nodes[nodes],
            of_arcs=self.of_arcs.take(arcs, axis=0),
        )

    def for_the_search(self) -> tuple[CoarseGraph, Objective]:
        """Return the subgraph and its cost as the search takes them."""
        n_nodes = len(self.of_nodes)
        n_sums = len(self.columns)
        shares = self.of_nodes.copy()
        _add_rows(shares, self.tails, self.of_arcs)
        mass = shares[:, n_sums:].copy()
        size = np.abs(mass).sum(axis=1)
        graph = CoarseGraph(
            first=np.searchsorted(self.tails, np.arange(n_nodes + 1)).astype(np.uint32),
            head=self.heads.astype(np.uint32),
            weight=self.of_arcs[:, 2 * n_sums :].copy(),
            mass=mass,
            unary=np.zeros((n_nodes, 0)),
            fixed=np.full(n_nodes, -1, np.int32),
            size=np.maximum(size * (n_nodes / (size.sum() or 1)), MIN_SIZE),
            cell=np.zeros(n_nodes, np.int32),
        )
        constants = shares[:, :n_sums].sum(axis=0)
        noise = NOISE * (self.columns @ graph.column_totals())
        program = self.objective.program.with_leaves(graph.n_columns, constants, noise)
        return graph, self.objective._replace(program=program)


class _Shares(NamedTuple):
    """What each node and each arc adds to one sum."""

    node_constant: Floats
    node_mass: Floats
    arc_constant: Floats
    arc_mass: Floats  # that of its tail
    arc_cut: Floats


class _Unsummed(GraphAtom):
    """An atom whose total is not folded into constants, since each part has another."""

    total = None


def as_subgraph(problem: Problem) -> Subgraph | None:
    """Return the whole graph as a subgraph, if running sums can follow the cost."""
    graph, canonical = problem.graph, problem.canonical
    has_other_constraints = canonical.connected or canonical.has_pairs
    if not problem.is_undirected or canonical.is_opaque or has_other_constraints:
        return None
    terms = [x for atom in canonical.atoms.values() for x in atom.form.terms().values()]
    if any(_spread(x) > MAX_SPREAD for x in terms):
        return None

    # The constraints are part of this formula.
    atoms = {atom: _Unsummed(placed.form, graph) for atom, placed in canonical.atoms.items()}
    formula = canonicalise(canonical.cost, graph, atoms).formula
    forms = [_as_form(leaf) for leaf in formula.leaves() if isinstance(leaf, Sum)]
    by_field = zip(*(_shares(graph, form) for form in forms), strict=True)
    shares = _Shares(*map(np.column_stack, by_field))  # with a column for each sum

    # Sum k is its constant, mass k and, if it has one, a cut.
    mass_of_sum = np.eye(len(forms))
    has_cut = shares.arc_cut.any(axis=0)
    if has_cut.any():
        weight = shares.arc_cut[:, has_cut]
        cut_of_sum = mass_of_sum[:, has_cut]
    else:  # the search coarsens by the first cut, and needs one even if the cost has none
        weight = np.ones((len(shares.arc_cut), 1))
        cut_of_sum = np.zeros((len(forms), 1))
    columns = np.hstack([cut_of_sum, mass_of_sum])
    leaves = {
        leaf: Linear(form.constant, dict.fromkeys(np.flatnonzero(row).tolist(), 1.0), noise=0.0)
        for leaf, form, row in zip(formula.leaves(), forms, columns, strict=True)
    }
    objective = Objective(
        program=assemble(leaves, columns.shape[1], formula),
        is_set=True,
        may_be_empty=False,
        connected=Connectivity(),
        gradient=along_first_cut(weight.shape[1]),
        heavy=np.full(weight.shape[1], np.inf),
    )
    return Subgraph(
        tails=graph.arcs.head[graph.arcs.reverse].astype(np.int64),
        heads=graph.arcs.head.astype(np.int64),
        of_nodes=np.hstack([shares.node_constant, shares.node_mass]),
        of_arcs=np.ascontiguousarray(np.hstack([shares.arc_constant, shares.arc_mass, weight])),
        objective=objective,
        columns=columns,
    )


def _spread(terms: Floats | float) -> float:
    """Return the ratio of the largest term to the smallest that is not 0."""
    sizes = np.abs(np.extract(terms, terms))
    if not len(sizes):
        return 1.0
    return float(sizes.max()) / float(sizes.min()) if sizes.max() < np.inf else np.inf


def _as_form(leaf: Sum) -> Form:
    total = Form(constant=float(leaf.constant))
    for (atom, complemented), factor in leaf.terms.items():
        total += (~atom.form if complemented else atom.form) * float(factor)
    return total


def _shares(graph: Graph, form: Form) -> _Shares:
    """Write a form as a constant, a mass and a cut.

    An edge pays `outside` with no end in the set, `cut` with one, and `inside` with both.
    """
    inside = np.broadcast_to(form.edges, graph.n_edges)
    outside = np.broadcast_to(form.other_edges, graph.n_edges)
    cut = np.broadcast_to(form.cut, graph.n_edges)
    loops = graph.tails == graph.heads
    if_inside = form.nodes + np.bincount(graph.tails[loops], inside[loops], graph.n_nodes)
    if_outside = form.other_nodes + np.bincount(graph.tails[loops], outside[loops], graph.n_nodes)
    return _Shares(
        node_constant=np.asarray(if_outside, float),
        node_mass=if_inside - if_outside,
        arc_constant=graph.on_arcs(outside / 2),
        arc_mass=graph.on_arcs((inside - outside) / 2),
        arc_cut=graph.on_arcs(cut - (inside + outside) / 2),
    )


@kernel
def _add_rows(totals: Floats, rows: Array, terms: Floats) -> None:
    for i in range(len(rows)):
        for k in range(totals.shape[1]):
            totals[rows[i], k] += terms[i, k]
