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

from graphseg._arrays import Array, Mask, sealed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import (
    Apart,
    Atom,
    Comparison,
    Connected,
    Cost,
    Pairing,
    Together,
    as_cost,
)
from graphseg.costs.compile.energy import Reducer
from graphseg.costs.compile.formulas import Opaque, formula_of, guarded
from graphseg.costs.compile.gadgets import reducer_for
from graphseg.costs.compile.linear import LinearTerms, find_linear_terms
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.constraints import connecting_edges, is_connected, pairs_of, slacks
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.operators import apply_exact
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeSet

NO_PAIRS = sealed(np.zeros((0, 2), np.int64))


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
    together, apart
        Rows of the positions of two nodes that must share a side or a part, and that must not.
    """

    graph: Graph
    objective: Cost
    slacks: tuple[Cost, ...]
    connected: tuple[Connected, ...]
    cost: Cost
    atoms: dict[Atom, GraphAtom]
    reducer: Reducer
    together: Array = NO_PAIRS
    apart: Array = NO_PAIRS
    _linear_terms: dict[Cost, LinearTerms] = attrs.field(factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        cost: Cost,
        graph: Graph,
        objective: Cost,
        slacks: Sequence[Cost],
        atoms: dict[Atom, GraphAtom],
    ) -> "Canonical":
        """Add to a cost's formulas those of its constraints that are no comparisons."""
        constraints = cost.constraints
        connected = tuple(each for each in constraints if isinstance(each, Connected))
        for constraint in connected:
            connecting_edges(graph, constraint)  # which refuses an attribute that does not fit
        return cls(
            graph=graph,
            objective=objective,
            slacks=tuple(slacks),
            connected=connected,
            cost=cost,
            atoms=atoms,
            reducer=reducer_for(graph, atoms.values()),
            together=pairs_of(constraints, Together, graph),
            apart=pairs_of(constraints, Apart, graph),
        )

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
        return any(leaf.connection is None for leaf in opaque)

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
        return connecting_edges(self.graph, constraint)

    @property
    def has_pairs(self) -> bool:
        """Whether any nodes must be together or apart."""
        return bool(len(self.together) or len(self.apart))

    def count_broken_pairs(self, labels: Array) -> int:
        """Count the pairs that a mask, or a partition's labels, do not keep together or apart."""
        if not self.has_pairs:
            return 0
        n_split = np.count_nonzero(np.not_equal(*labels[self.together.T]))
        n_joined = np.count_nonzero(np.equal(*labels[self.apart.T]))
        return int(n_split + n_joined)

    @property
    def is_constrained(self) -> bool:
        """Whether it has any constraint."""
        return bool(self.slacks or self.connected) or self.has_pairs

    def relaxed(self) -> "Canonical":
        """Return the objective alone."""
        return attrs.evolve(
            self,
            slacks=(),
            connected=(),
            together=NO_PAIRS,
            apart=NO_PAIRS,
            cost=self.cost.objective,
        )

    def keeping(self, positions: Sequence[int], others: Sequence[Cost]) -> "Canonical":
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
        if self.count_broken_pairs(mask):
            return math.inf
        if not all(is_connected(self.graph, mask, constraint) for constraint in self.connected):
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
        if not self.has_pairs:
            return canonicalise(self.cost, part, atoms)

        def within(pairs: Array) -> Array:
            return np.asarray((nodes.cumsum() - 1)[pairs[nodes[pairs].all(axis=1)]])

        others = (each for each in self.cost.constraints if not isinstance(each, Pairing))
        unpaired = canonicalise(self.cost.objective.subject_to(*others), part, atoms)
        return attrs.evolve(unpaired, together=within(self.together), apart=within(self.apart))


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
    return Canonical.of(cost, graph, objective, slack_formulas, atoms)
