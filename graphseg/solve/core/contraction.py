"""The problem in which nodes that must be together are one node.

Each solution of a problem is one of its contraction, at no higher cost, so any bound carries over.
The converse holds too if each merged node is connected in itself, by the edges of each constraint
of connectivity. Pairs that are not merged stay constraints.
"""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg.costs.algebra import Atom, Cost
from graphseg.costs.canonical import Canonical
from graphseg.costs.compile.contraction import Quotient, unmergeable_members
from graphseg.costs.compile.formulas import Opaque, join
from graphseg.costs.compile.gadgets import reducer_for
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.constraints import connecting_ends
from graphseg.costs.numerics.summation import sums_by_key
from graphseg.graph.components import components
from graphseg.graph.core import Graph
from graphseg.solve.core.pairs import classes_of, contradictions, seeds_of
from graphseg.solve.core.problem import Problem, standard_form


class Contracted(NamedTuple):
    """A contracted problem, and its node for each of the original's."""

    problem: Problem
    parent: Array

    def lifted(self, labels: Array | None) -> Array | None:
        """Return its labels as labels of the original."""
        return None if labels is None else labels[self.parent]

    def projected(self, labels: Array) -> Array:
        """Give each merged node its seed's label, or else that of one of its members."""
        merged = np.empty(len(self.problem.fixed), labels.dtype)
        merged[self.parent] = labels
        return np.where(self.problem.free, merged, self.problem.fixed)


@standard_form
def equivalent_contraction(problem: Problem) -> Contracted | None:
    """Merge as many nodes as leaves the solutions the same, if that is any."""
    canonical = problem.canonical
    # A `connected` inside a minimum would become a function, which enumeration does not prove.
    has_inner_connection = canonical.is_opaque and not canonical.has_function
    if not len(canonical.together) or has_inner_connection:
        return None
    parent = _mergeable_classes(problem)
    ends = [connecting_ends(problem.graph, each) for each in canonical.connected]
    n_classes = 0
    while n_classes <= parent.max():
        n_classes = parent.max() + 1
        for tails, heads in ends:
            is_inner = parent[tails] == parent[heads]
            parent = components(len(parent), tails[is_inner], heads[is_inner])
    return _if_smaller(problem, parent)


def relaxed_contraction(problem: Problem) -> Contracted | None:
    """Merge nodes even if no edge joins them, which may connect a part that was not."""
    if not len(problem.canonical.together):
        return None
    return _if_smaller(problem, _mergeable_classes(problem))


def _mergeable_classes(problem: Problem) -> Array:
    """Return the classes, with any node alone that a term on groups must count by itself."""
    classes = classes_of(problem).copy()
    for groups in problem.canonical.groups:
        members = unmergeable_members(groups, classes_of(problem))
        classes[members] = -1 - members
    return np.unique(classes, return_inverse=True)[1]


def _if_smaller(problem: Problem, parent: Array) -> Contracted | None:
    if parent.max() + 1 == len(parent) or any(contradictions(problem)):
        return None
    return Contracted(contract(problem, parent), parent)


def contract(problem: Problem, parent: Array) -> Problem:
    """Merge the nodes that have one parent. The parents are numbered from 0, with no gap."""
    canonical = problem.canonical
    marks = {
        constraint.attribute: canonical.connecting_edges(constraint)
        for constraint in canonical.connected
        if constraint.attribute is not None
    }
    quotient = Quotient.of(problem.graph, parent, marks)
    translation = _Translation(canonical, quotient)

    def formulas(originals: tuple[Cost, ...]) -> tuple[Cost, ...]:
        return tuple(map(translation.formula, originals))

    together = parent[canonical.together]
    contracted = Canonical(
        graph=quotient.graph,
        objective=translation.formula(canonical.objective),
        slacks=formulas(canonical.slacks),
        connected=canonical.connected,
        cost=canonical.cost,
        atoms=translation.atoms,
        reducer=reducer_for(quotient.graph, translation.atoms.values()),
        together=together[together[:, 0] != together[:, 1]],
        apart=parent[canonical.apart],
    )
    coupling = problem.coupling
    return attrs.evolve(
        problem,
        canonical=contracted,
        fixed=seeds_of(parent, problem.fixed),
        unary=_merged_unary(problem, parent),
        pairwise=problem.pairwise and problem.pairwise.merged(parent),
        coupling=coupling and coupling._replace(terms=formulas(coupling.terms)),
        label_slacks=tuple(map(formulas, problem.label_slacks)),
        core=None,
    )


class _Translation:
    """A cost's atoms on a quotient, and its formulas in those."""

    def __init__(self, canonical: Canonical, quotient: Quotient) -> None:
        self.atoms: dict[Atom, GraphAtom] = {}
        self._summands: dict[GraphAtom, list[GraphAtom]] = {}
        for atom, placed in canonical.atoms.items():
            summands = [GraphAtom(form, quotient.graph) for form in quotient.forms(placed.form)]
            self._summands[placed] = summands
            for place, summand in enumerate(summands):
                self.atoms[attrs.evolve(atom, name=atom.name + "'" * place)] = summand
        self._on_original = functools.partial(_on_original, canonical.graph, quotient.parent)

    def formula(self, original: Cost) -> Cost:
        formula: Cost = original.fold(self._leaf, join)
        return formula

    def _leaf(self, leaf: Sum | Opaque) -> Cost:
        if isinstance(leaf, Opaque):
            return Opaque(functools.partial(self._on_original, leaf.function), leaf.complemented)
        # The leading bits of all the atoms come first, so that they cancel as the atoms did.
        terms = [
            (place, summand, side.complemented, factor)
            for side, factor in leaf.terms.items()
            for place, summand in enumerate(self._summands[side.atom])
        ]
        total = Sum(leaf.constant)
        for _, summand, is_complemented, factor in sorted(terms, key=lambda term: term[0]):
            term = Sum(terms={AtomSide(summand): Fraction(1)}).times(factor)
            total = total.plus(~term if is_complemented else term)
        return total


def _on_original(
    graph: Graph, parent: Array, function: Callable[[Graph, Mask], float], _: Graph, mask: Mask
) -> float:
    """Call a user's function on the set for which some merged nodes stand."""
    return function(graph, sealed(mask[parent]))


def _merged_unary(problem: Problem, parent: Array) -> Floats:
    """Add up the unary terms of merged nodes, and round down."""
    if not problem.unary.size:
        return problem.unary
    columns = []
    for label in range(problem.unary.shape[1]):
        leading, *rest = sums_by_key(parent, problem.terms_of(label))
        is_too_high = rest[0] < 0 if rest else False
        columns.append(np.where(is_too_high, np.nextafter(leading, -np.inf), leading))
    return np.column_stack(columns)
