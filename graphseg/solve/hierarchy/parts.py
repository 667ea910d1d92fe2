"""A cost on ever smaller subgraphs, in arrays that are quick to restrict and to search.

Posing a `Problem` takes far longer than cutting a small part, and a hierarchy has thousands. Each
sum in a cost is a constant, a mass and a cut, to which every node and arc adds a share of its own.
So a part needs only the shares of its nodes and arcs, and the formula stays as it is.
"""

from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel
from graphseg.costs.form import Form
from graphseg.costs.normal import normalise
from graphseg.costs.sums import GraphAtom, Sum
from graphseg.graph.core import Graph
from graphseg.solve.problem import Problem
from graphseg.solve.search.engine.levels import Level, finest_level
from graphseg.solve.search.engine.objective import NOISE, Objective, compile_objective

# Running sums cannot resolve terms whose sizes differ by more than this.
WIDEST = 1e8


class Part(NamedTuple):
    """A subgraph, and by node or arc its shares: the constants, then the masses, then the cuts."""

    tails: Array
    heads: Array
    of_nodes: Floats
    of_arcs: Floats
    objective: Objective  # on a subgraph with no node

    def restricted(self, nodes: Mask) -> "Part":
        """Return the subgraph that these nodes induce."""
        arcs, position = np.flatnonzero(nodes[self.tails] & nodes[self.heads]), nodes.cumsum() - 1
        ends = position[self.tails[arcs]], position[self.heads[arcs]]
        return Part(*ends, self.of_nodes[nodes], self.of_arcs.take(arcs, axis=0), self.objective)

    def posed(self) -> tuple[Level, Objective]:
        """Return the subgraph and its cost as the search takes them."""
        n_nodes, n_sums = len(self.of_nodes), len(self.objective.constant)
        shares = self.of_nodes.copy()
        _add_rows(shares, self.tails, self.of_arcs)
        weight, mass = self.of_arcs[:, 2 * n_sums :].copy(), shares[:, n_sums:].copy()
        first = np.searchsorted(self.tails, np.arange(n_nodes + 1)).astype(np.uint32)
        size = np.abs(mass).sum(axis=1)
        size = np.maximum(size * (n_nodes / (size.sum() or 1)), 1e-6)
        totals = np.concatenate([np.abs(weight).sum(axis=0), np.abs(mass).sum(axis=0)])
        objective, n_cuts = self.objective, weight.shape[1]
        level = Level(
            first=first,
            head=self.heads.astype(np.uint32),
            weight=weight,
            mass=mass,
            unary=np.zeros((n_nodes, 0)),
            size=size,
            pins=np.full(n_nodes, -1, np.int32),
            pull=np.eye(1, n_cuts)[0],
            heavy=np.full(n_cuts, np.inf),
        )
        return level, objective._replace(
            constant=objective.constant + shares[:, :n_sums].sum(axis=0),
            noise=NOISE * np.add.reduceat(totals[objective.column], objective.first[:-1]),
        )


class _Unsummed(GraphAtom):
    """An atom whose total is not folded into constants, since each part has another."""

    total = None


def as_part(problem: Problem) -> Part | None:
    """Return the whole graph as a part, if running sums can follow the cost."""
    graph, normal = problem.graph, problem.normal
    if graph.directed or normal.is_opaque or normal.connected:
        return None
    terms = [x for atom in normal.atoms.values() for x in atom.form.terms().values()]
    if any(_spread(x) > WIDEST for x in terms):
        return None
    atoms = {atom: _Unsummed(placed.form, graph) for atom, placed in normal.atoms.items()}
    problem = attrs.evolve(problem, normal=normalise(normal.cost, graph, atoms))
    forms = [_as_form(leaf) for leaf in problem.normal.formula.leaves() if isinstance(leaf, Sum)]
    of_nodes, of_arcs = (
        np.stack(each, 2) for each in zip(*(_shares(graph, f) for f in forms), strict=True)
    )
    # The search coarsens by the first cut, and needs one even if the cost has none.
    cuts = np.flatnonzero(of_arcs[:, 2].any(axis=0))
    weight = of_arcs[:, 2, cuts] if len(cuts) else np.ones((len(of_arcs), 1))
    # Sum k is its constant, mass k and, if it has one, a cut. Constraints are part of the formula.
    columns = [[*np.flatnonzero(cuts == k), weight.shape[1] + k] for k in range(len(forms))]
    walled = attrs.evolve(problem.normal, objective=problem.normal.formula, slacks=())
    problem = attrs.evolve(problem, normal=walled)
    level = finest_level(problem, np.full(graph.n_nodes, -1))
    objective = compile_objective(problem, level, is_set=False)._replace(
        constant=np.array([form.constant for form in forms], float),
        first=np.cumsum([0, *map(len, columns)]).astype(np.uint32),
        column=np.concatenate(columns).astype(np.uint32),
        factor=np.ones(sum(map(len, columns))),
        first_scored=1,
    )
    return Part(
        graph.arcs.head[graph.arcs.reverse].astype(np.int64),
        graph.arcs.head.astype(np.int64),
        of_nodes.reshape(graph.n_nodes, -1),
        np.hstack([of_arcs[:, 0], of_arcs[:, 1], weight]),
        objective,
    )


def _spread(terms: Floats | float) -> float:
    sizes = np.abs(np.extract(terms, terms))
    if not len(sizes):
        return 1.0
    return float(sizes.max()) / float(sizes.min()) if sizes.max() < np.inf else np.inf


def _as_form(leaf: Sum) -> Form:
    total = Form(constant=float(leaf.constant))
    for (atom, complemented), factor in leaf.terms.items():
        total += (~atom.form if complemented else atom.form) * float(factor)
    return total


def _shares(graph: Graph, form: Form) -> tuple[Floats, Floats]:
    """Return each node's share of the constant and the mass, and each arc's of the cut too."""
    inside, outside, cut = (
        np.broadcast_to(terms, graph.n_edges) for terms in (form.edges, form.other_edges, form.cut)
    )
    loops = graph.tails == graph.heads
    held, left = (
        own + np.bincount(graph.tails[loops], terms[loops], graph.n_nodes)
        for own, terms in ((form.nodes, inside), (form.other_nodes, outside))
    )
    of_edges = outside / 2, (inside - outside) / 2, cut - (inside + outside) / 2
    return np.column_stack([left, held - left]), np.column_stack(list(map(graph.on_arcs, of_edges)))


@kernel
def _add_rows(totals: Floats, rows: Array, terms: Floats) -> None:
    for i in range(len(rows)):
        for k in range(totals.shape[1]):
            totals[rows[i], k] += terms[i, k]
