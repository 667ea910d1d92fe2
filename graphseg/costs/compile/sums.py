"""Atoms on a given graph, and their linear combinations: the leaves of a formula."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.algebra import Atom, CanonicalLeaf
from graphseg.costs.form import FIELDS, NODE_FIELDS, Form, has_any, is_stated
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact
from graphseg.costs.numerics.summation import split_digits
from graphseg.graph.core import Graph

# No sum of terms below this can overflow.
LARGEST_TERM = 2.0**980


def _without_idle_groups(form: Form) -> Form:
    return attrs.evolve(form, groups=None) if form.groups and not form.groups.terms.any() else form


@attrs.frozen(eq=False, slots=False)
class GraphAtom:
    """An atom's terms on one graph, in a shape that adds up with no rounding."""

    form: Form = attrs.field(converter=_without_idle_groups)
    graph: Graph

    @classmethod
    def place(cls, atom: Atom, graph: Graph) -> "GraphAtom":
        """Return an atom on a graph, or say why it does not fit."""
        form = atom.form(graph, *atom.arguments)
        if not isinstance(form, Form):
            raise TypeError(f"atom {atom} must give a costs.Form, not {type(form).__name__}")
        groups = _checked_groups(atom, graph, form.groups)
        fields = {name: _checked_field(atom, graph, name, getattr(form, name)) for name in FIELDS}
        return cls(Form(**fields, groups=groups), graph)

    @functools.cached_property
    def never_cut(self) -> Any:
        """Which edges are infinite, or None if none is."""
        if np.asarray(self.form.cut).max(initial=0) < math.inf:
            return None
        return np.broadcast_to(np.isinf(self.form.cut), self.graph.n_edges)

    @functools.cached_property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest of its terms, and of 0."""
        fields = [terms for terms in self.form.terms().values() if has_any(terms)]
        return min([0.0, *map(np.min, fields)]), max([0.0, *map(np.max, fields)])

    @property
    def largest(self) -> float:
        """The size of its largest term."""
        least, greatest = self.extremes
        return float(max(-least, greatest))

    @functools.cached_property
    def digits(self) -> list[Form]:
        """Forms that add up to the finite terms, and within each of which all sums are exact."""
        terms = {name: x for name, x in self.form.terms().items() if has_any(x)}
        if self.never_cut is not None:
            terms["cut"] = np.where(self.never_cut, 0.0, self.form.cut)
        if not terms:
            return [Form()]
        # The most terms in any sum. Energies and gadgets use those of edges and groups repeatedly.
        n_group_terms = len(terms.get("groups", ()))
        count = 1 + 2 * self.graph.n_nodes + 6 * self.graph.n_edges + 8 * n_group_terms
        digits = split_digits(list(terms.values()), count)
        return [self.form.with_terms(dict(zip(terms, digit, strict=True))) for digit in digits]

    def tally(self, add_up: Callable[[Form], Any]) -> Floats:
        """Return the digits of the value on one set or many, given how to add up a form there.

        The first is +inf where an infinite edge is cut.
        """
        digits = np.array([add_up(digit) for digit in self.digits], float)
        if self.never_cut is not None:
            n_infinite_edges_cut = add_up(Form(cut=self.never_cut.astype(float)))
            digits[0] = np.where(n_infinite_edges_cut > 0, np.inf, digits[0])
        return digits

    @functools.cached_property
    def is_symmetric(self) -> bool:
        """Whether it is, term by term, the same on a set and on its complement."""
        form = self.form
        # A mass stays one-sided on a graph where it is zero, so that a cost keeps its reading.
        is_even = all(
            is_stated(own) == is_stated(other) and not np.count_nonzero(own != other)
            for own, other in ((form.nodes, form.other_nodes), (form.edges, form.other_edges))
        )
        is_directed = self.graph.directed and has_any(form.cut)
        return is_even and not is_directed and self.has_symmetric_groups

    @functools.cached_property
    def has_symmetric_groups(self) -> bool:
        """Whether each of its groups adds the same on a set and on its complement."""
        groups = self.form.groups
        return groups is None or np.array_equal(groups.terms, (~groups).terms)

    @functools.cached_property
    def total(self) -> Fraction | None:
        """Its value on a set plus that on the complement, if this is the same for all sets."""
        form = self.form
        graph = self.graph
        if form.groups or has_any(form.other_edges):
            return None
        # The two sides together must pay as much for an edge that is cut as for one that is not.
        is_uneven = form.edges != (form.cut if graph.directed else 2 * form.cut)
        if np.any(is_uneven) and np.any(is_uneven & (graph.tails != graph.heads)):
            return None

        # So add up what all nodes and the empty set pay. Each of the two pays the constant.
        counts = {
            "nodes": graph.n_nodes,
            "other_nodes": graph.n_nodes,
            "edges": graph.n_edges,
            "constant": 2,
        }
        total = Fraction()
        for digit in self.digits:
            for name, count in counts.items():
                terms = getattr(digit, name)
                if has_any(terms):
                    total += Fraction(float(terms.sum() if np.ndim(terms) else terms * count))
        return total


class AtomSide(NamedTuple):
    """An atom, on the set or on its complement."""

    atom: GraphAtom
    complemented: bool = False

    def __invert__(self) -> "AtomSide":
        return self if self.atom.is_symmetric else AtomSide(self.atom, not self.complemented)


@attrs.frozen(eq=False, repr=False, slots=False)
class Sum(CanonicalLeaf):
    """A constant plus multiples of atoms, with exact coefficients."""

    constant: Fraction = Fraction()
    terms: Mapping[AtomSide, Fraction] = attrs.Factory(dict)

    @functools.cached_property
    def identity(self) -> Any:
        """The constant and the terms."""
        # Integers hash far faster than fractions.
        terms = frozenset((side, x.as_integer_ratio()) for side, x in self.terms.items())
        return self.constant.as_integer_ratio(), terms

    def plus(self, other: "Sum") -> "Sum":
        """Add another sum. What is the same for all sets, such as size + ~size, is a constant."""
        if len(other.terms) > len(self.terms):
            return other.plus(self)
        constant = self.constant + other.constant
        terms = dict(self.terms)
        for side, factor in other.terms.items():
            factor = terms.get(side, 0) + factor
            terms[side] = factor
            if side.atom.never_cut is not None:
                continue  # it bars its infinite edges even when multiplied by 0
            if not factor:
                del terms[side]
            elif ~side != side and terms.get(~side) == factor and side.atom.total is not None:
                constant += factor * side.atom.total
                del terms[side], terms[~side]
        return Sum(constant, terms)

    def times(self, factor: Fraction | int) -> "Sum":
        """Multiply by a number."""
        terms = {
            side: own * factor
            for side, own in self.terms.items()
            if factor or side.atom.never_cut is not None
        }
        return Sum(self.constant * factor, terms)

    def value(self, of_atom: Callable[[AtomSide], Exact]) -> Exact:
        """Return the value on a set, given each atom's."""
        values = [of_atom(side) for side in self.terms]
        if not all(isinstance(value, Fraction) for value in values):
            return math.inf
        total: Exact = sum(map(operator.mul, self.terms.values(), values), self.constant)
        return total

    def __invert__(self) -> "Sum":
        return Sum(self.constant, {~side: factor for side, factor in self.terms.items()})

    def __repr__(self) -> str:
        return f"Sum({len(self.terms)} atoms)" if self.terms else str(self.constant)


ONE = Sum(Fraction(1))


def _checked_groups(atom: Atom, graph: Graph, groups: Any) -> Groups | None:
    if groups is None:
        return None
    if not isinstance(groups, Groups):
        raise TypeError(f"the groups of {atom} must be a costs.Groups, not {type(groups).__name__}")
    last = groups.members.max(initial=-1)
    if last >= graph.n_nodes:
        raise ValueError(f"a group of {atom} holds position {last}, in {graph.n_nodes} nodes")
    if not abs(groups.terms).max(initial=0) * len(groups.terms) < LARGEST_TERM:
        raise ValueError(f"{atom} is so large on a group that a sum could overflow")
    return groups


def _checked_field(atom: Atom, graph: Graph, name: str, given: Any) -> Any:
    """Return one field of an atom's form in floats."""
    terms = np.asarray(given, np.float64)
    if terms.ndim == 0 and abs(float(terms)) < LARGEST_TERM:
        return float(terms)
    length = graph.n_nodes if name in NODE_FIELDS else graph.n_edges
    if terms.ndim and (terms.shape != (length,) or name == "constant"):
        raise ValueError(f"{atom} has {name} of shape {terms.shape}, which does not fit the graph")
    if terms.min(initial=0) > -LARGEST_TERM and terms.max(initial=0) < LARGEST_TERM:
        return terms

    is_valid = abs(terms) < LARGEST_TERM
    if name == "cut":
        is_valid |= terms == np.inf
    if is_valid.all():
        return terms if terms.ndim else float(terms)
    at = int(is_valid.argmin())
    where = _place_of_term(graph, name, at)
    if np.isfinite(terms.flat[at]):
        raise ValueError(f"{atom} is so large {where} that a sum could overflow")
    raise ValueError(f"{atom} is infinite or NaN {where}; only a cut may be infinite")


def _place_of_term(graph: Graph, name: str, position: int) -> str:
    if name == "constant":
        return "in its constant"
    if name in NODE_FIELDS:
        return f"at node {graph.nodes[position]!r}"
    return f"at edge {graph.edge_name(position)}"
