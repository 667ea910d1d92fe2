"""The canonical form of a cost on a graph, and its value.

The objective becomes a formula, as `compile.formulas` defines one, and the constraints stand apart.
The shape of that formula, and not the cost's name, decides how it is solved. A value is computed in
exact rationals, and rounded once.
"""

import functools
import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from graphseg._arrays import Mask
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Atom, Comparison, Connected, Cost, as_cost
from graphseg.costs.compile.energy import Reducer
from graphseg.costs.compile.formulas import Opaque, formula_of, guarded
from graphseg.costs.compile.gadgets import reducer_for
from graphseg.costs.compile.linear import LinearTerms, find_linear_terms
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.constraints import is_connected, slacks
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.operators import apply_exact
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeSet


@attrs.frozen(eq=False, slots=False)
class Canonical:
    """A cost on a graph. Its formulas are operations on leaves that are `Sum` or `Opaque`.

    Attributes
    ----------
    objective
        The formula to minimise.
    slacks
        Formulas. A set is barred unless all are defined and none is negative.
    connected
        The sides that must be connected.
    cost
        The cost as it was written.
    atoms
        The terms of each of its atoms on the graph.
    reducer
        What turns a sum of those atoms into a cut energy.
    """

    graph: Graph
    objective: Cost
    slacks: tuple[Cost, ...]
    connected: tuple[Connected, ...]
    cost: Cost
    atoms: dict[Atom, GraphAtom]
    reducer: Reducer
    _linear_terms: dict[Cost, LinearTerms] = attrs.field(factory=dict, repr=False)

    @functools.cached_property
    def formula(self) -> Cost:
        """The objective, made undefined wherever a slack is negative."""
        return guarded(self.objective, self.slacks)

    @functools.cached_property
    def is_opaque(self) -> bool:
        """Whether part of it is no formula in cuts and masses, and can only be called."""
        return any(isinstance(leaf, Opaque) for leaf in self.formula.leaves())

    @functools.cached_property
    def has_function(self) -> bool:
        """Whether it holds a user's function. The other opaque part is `connected` in a minimum."""
        opaque = (leaf for leaf in self.formula.leaves() if isinstance(leaf, Opaque))
        return not all(leaf.tests_connection for leaf in opaque)

    @functools.cached_property
    def groups(self) -> list[Groups]:
        """The terms on groups of each atom that has any."""
        return [atom.form.groups for atom in self.atoms.values() if atom.form.groups]

    @property
    def linear(self) -> LinearTerms:
        """The cuts and masses in the objective, and then those in the slacks."""
        return self.linear_terms_of(self.formula)

    def linear_terms_of(self, formula: Cost) -> LinearTerms:
        """Return the cuts and masses in any formula in the same atoms."""
        if formula not in self._linear_terms:
            self._linear_terms[formula] = find_linear_terms(formula, self.reducer)
        return self._linear_terms[formula]

    def connecting_edges(self, constraint: Connected) -> Mask:
        """Return the edges that count in a constraint of connectivity."""
        return np.ones(self.graph.n_edges, bool)

    @property
    def is_constrained(self) -> bool:
        """Whether it has any constraint."""
        return bool(self.slacks or self.connected)

    def relaxed(self) -> "Canonical":
        """Return the objective alone."""
        return attrs.evolve(self, slacks=(), connected=(), cost=self.cost.objective)

    def keeping(self, positions: Sequence[int], others: Sequence[Cost] = ()) -> "Canonical":
        """Return the objective and some slacks, as if the other constraints were never written.

        Only the atoms of those formulas, and of some `others`, are kept.
        """
        slacks = tuple(self.slacks[position] for position in positions)
        leaves = (leaf for each in (self.objective, *slacks, *others) for leaf in each.leaves())
        used = {side.atom for leaf in leaves if isinstance(leaf, Sum) for side in leaf.terms}
        atoms = {atom: placed for atom, placed in self.atoms.items() if placed in used}
        reducer = reducer_for(self.graph, atoms.values())
        return Canonical(self.graph, self.objective, slacks, (), self.cost, atoms, reducer)

    def value(self, mask: Mask) -> Exact:
        """Return the cost of a set."""
        sides = (mask ^ constraint.complemented for constraint in self.connected)
        if not all(is_connected(self.graph, side) for side in sides):
            return math.inf
        return self.value_of(self.formula, mask)

    def value_of(self, formula: Cost, mask: Mask) -> Exact:
        """Return the value of any formula in the same atoms."""

        @functools.cache
        def of_atom(side: AtomSide) -> Exact:
            return side.atom.form.exact_value(self.graph, mask ^ side.complemented)

        def on_leaf(leaf: Sum | Opaque) -> Exact:
            return leaf.value(of_atom) if isinstance(leaf, Sum) else leaf.value(self.graph, mask)

        value: Exact = formula.fold(on_leaf, apply_exact)
        return value

    def restricted(self, part: Graph, nodes: Mask, edges: Mask) -> "Canonical":
        """Return the same cost on a subgraph, which has these of the nodes and edges."""
        atoms = {
            atom: GraphAtom(placed.form.restricted(nodes, edges), part)
            for atom, placed in self.atoms.items()
            if not atom.follows_edges
        }
        return canonicalise(self.cost, part, atoms)


@shows_progress
def evaluate(
    cost: Cost, graph: GraphLike, nodes: NodeSet, *, weight: str | None = "weight"
) -> float:
    """Return the value of a cost on a set of nodes.

    The value is computed in exact rationals, with logarithms and roots to 80 digits, and rounded
    once.

    Parameters
    ----------
    cost : Cost
        The cost to evaluate.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    nodes : iterable of nodes, or bool array
        The set, by name or as a mask in node order.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.

    Returns
    -------
    float
        The value; +inf if the cost is undefined on the set, or the set fails a constraint.

    Raises
    ------
    ValueError
        If a node is unknown, or the cost does not fit the graph, as when it names a missing
        attribute.

    Examples
    --------
    >>> from graphseg import costs
    >>> triangle = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> evaluate(costs.ncut(), triangle, {0})
    1.5
    """
    graph = as_graph(graph, weight)
    return nearest(canonicalise(cost, graph).value(graph.mask(nodes)))


def canonicalise(
    cost: Cost, graph: Graph, known: Mapping[Atom, GraphAtom] | None = None
) -> Canonical:
    """Return the canonical form of a cost on a graph, on which some atoms may be `known`."""
    cost = as_cost(cost)
    atoms = dict(known or {})
    objective = formula_of(cost.objective, graph, atoms)
    slack_formulas: list[Cost] = []
    for constraint in cost.constraints:
        if isinstance(constraint, Comparison):
            slack_formulas += [formula_of(slack, graph, atoms) for slack in slacks(constraint)]
    return Canonical(
        graph=graph,
        objective=objective,
        slacks=tuple(slack_formulas),
        connected=tuple(each for each in cost.constraints if isinstance(each, Connected)),
        cost=cost,
        atoms=atoms,
        reducer=reducer_for(graph, atoms.values()),
    )
