"""A `Sum` as a cut energy: unary terms on nodes, and pairwise terms on the edges that are cut.

An atom may also have terms on edges that are not cut. The reparameterisation of Kolmogorov and
Zabih (2004) removes those. With x and y telling whether the ends of an undirected edge are in S,

    x·y = (x + y - [x ≠ y]) / 2,

so a term for lying inside S goes half to each end, and half of it comes off the cut. For an arc,
x·y = x - x·(1 - y), so all of it goes to the tail. If no pairwise term is then negative, the energy
is submodular, and one minimum cut minimises it.

Every term is rounded down, so the least energy is a true lower bound.
"""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.stars import Stars
from graphseg.costs.compile.sums import LARGEST_TERM, AtomSide, GraphAtom, Sum
from graphseg.costs.form import Form, Terms, has_any
from graphseg.costs.numerics.rounding import add_down, nearest, scale_down
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph, arcs_as_edges

# A flow of fewer than 2**51 units leaves a float two spare bits, so its sums are not rounded.
EXACT_FLOW_BITS = 51


class CutEnergy(NamedTuple):
    """constant + inside(S) + outside(~S) + cut(S).

    Attributes
    ----------
    constant
        What every set pays.
    inside, outside
        The unary terms: what each of the graph's nodes adds if it is in S, and if it is not. The
        network's auxiliary nodes, if it has any, have none.
    cut
        The pairwise terms: what each edge of `Reducer.network` adds if it leaves S.
    """

    constant: Fraction
    inside: Floats
    outside: Floats
    cut: Floats

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """All terms but the constant."""
        return self.inside, self.outside, self.cut

    @property
    def is_a_cut(self) -> bool:
        """Whether it has terms for the cut alone."""
        return not (self.constant or has_any(self.inside) or has_any(self.outside))

    @property
    def unary(self) -> Floats:
        """What each node adds by joining the set; exact once one of its two terms is zero."""
        return self.inside - self.outside if has_any(self.outside) else self.inside

    @property
    def finite_total(self) -> float:
        """The sum of all finite terms."""
        return sum(float(terms[np.isfinite(terms)].sum()) for terms in self.arrays)

    def value(self, network: Graph, mask: Mask) -> Fraction:
        """Return the exact energy of a set of the network that cuts no infinite edge."""
        own = mask[: len(self.inside)]  # without the auxiliary nodes
        total = self.constant
        for terms, payers in zip(self.arrays, (own, ~own, network.leaving(mask)), strict=True):
            if has_any(terms):
                total += exact_sum(terms, payers)
        return total

    def plus(self, other: "CutEnergy", factor: Fraction) -> "CutEnergy":
        """Add a multiple of another finite energy, rounding down."""
        with np.errstate(all="ignore"):
            return CutEnergy(
                self.constant + factor * other.constant,
                _add_multiple(self.inside, other.inside, factor),
                _add_multiple(self.outside, other.outside, factor),
                _add_multiple(self.cut, other.cut, factor),
            )

    def with_exact_unary(self) -> "CutEnergy":
        """Return an energy whose `unary` is not rounded."""
        has_both = has_any(self.inside) and has_any(self.outside)
        return self.without_negative_nodes() if has_both else self

    def without_negative_nodes(self) -> "CutEnergy":
        """Move the lesser term of each node into the constant."""
        lesser = np.minimum(self.inside, self.outside)
        return CutEnergy(
            self.constant + exact_sum(lesser),
            add_down(self.inside, -lesser),
            add_down(self.outside, -lesser),
            self.cut,
        )

    def without_outside(self) -> "CutEnergy":
        """Move the terms outside the set into the constant and those inside, rounding down."""
        return CutEnergy(
            self.constant + exact_sum(self.outside),
            add_down(self.inside, -self.outside),
            np.zeros(len(self.inside)),
            self.cut,
        )

    def without_nodes(self, include: Mask, exclude: Mask) -> "CutEnergy":
        """Move the terms of fixed nodes into the constant."""
        is_fixed = include | exclude
        return CutEnergy(
            self.constant + exact_sum(np.r_[self.inside[include], self.outside[exclude]]),
            np.where(is_fixed, 0.0, self.inside),
            np.where(is_fixed, 0.0, self.outside),
            self.cut,
        )

    def quantised(self, network: Graph, ceiling: float) -> tuple["CutEnergy", float]:
        """Round terms, of which none is negative, down to a ceiling and to multiples of a unit.

        Return the unit too. It is so coarse that a flow with these capacities is exact in floats.
        """
        capped = CutEnergy(self.constant, *(np.minimum(terms, ceiling) for terms in self.arrays))
        on_nodes = float(capped.inside.sum() + capped.outside.sum())
        largest_flow = on_nodes + network.with_weights(capped.cut).strength
        unit = max(math.ldexp(1, math.frexp(largest_flow)[1] - EXACT_FLOW_BITS), math.ulp(0))
        rounded = (np.floor(terms / unit) * unit for terms in capped.arrays)
        return CutEnergy(self.constant, *rounded), unit


@attrs.frozen(eq=False, slots=False)
class Reducer:
    """Reduces the sums on one graph to cut energies. Terms on groups need a `GroupReducer`."""

    graph: Graph
    # The exact energy of each digit of an atom, the least significant first.
    _digit_energies: dict[GraphAtom, list[CutEnergy]] = attrs.field(factory=dict, init=False)

    @property
    def without_groups(self) -> "Reducer":
        """The reducer that leaves the terms on groups out."""
        return self

    @property
    def is_symmetric(self) -> bool:
        """Whether every cut is the same on a set and on its complement."""
        return not self.graph.directed

    @functools.cached_property
    def network(self) -> Graph:
        """The graph or, if directed, one with an edge against each edge, for a complement's cut."""
        return arcs_as_edges(self.graph) if self.graph.directed else self.graph

    @functools.cached_property
    def stars(self) -> Stars | None:
        """What a routing may use of the network; None if the graph is directed."""
        return None if self.graph.directed else Stars.of(self.graph)

    def weighted(self, cut: Floats) -> Graph:
        """Return the network with these weights, which are often its own."""
        network = self.network
        is_own = cut.__array_interface__ == network.weights.__array_interface__
        return network if is_own else network.with_weights(cut)

    def energy_below(self, total: Sum) -> CutEnergy:
        """Return an energy that is at most `total` on every set, and equal but for rounding."""
        network = self.network
        no_unary = _zeros(network.n_nodes)
        energy = CutEnergy(total.constant, no_unary, no_unary, _zeros(network.n_edges))
        largest_term = 0.0
        for side, factor in total.terms.items():
            energy = energy.plus(self._of_atom(side, is_negated=factor < 0), abs(factor))
            largest_term += nearest(abs(factor)) * side.atom.largest

        # A node gathers its own term and a few from each edge. Mostly that spares the scan.
        is_surely_small = largest_term * (1 + 4 * network.n_edges) < LARGEST_TERM
        if not is_surely_small:
            check_size(energy)

        for side in total.terms:
            if side.atom.never_cut is not None:
                is_infinite = self._oriented(self._on_network(side.atom.never_cut) > 0, side)
                is_infinite = is_infinite & (network.tails != network.heads)
                energy = energy._replace(cut=np.where(is_infinite, np.inf, energy.cut))
        return energy

    def is_exact(self, atom: GraphAtom) -> bool:
        """Tell whether an atom is reduced with no rounding."""
        return len(_digits_to_reduce(atom)) == 1

    def _of_atom(self, side: AtomSide, is_negated: bool) -> CutEnergy:
        """Return the finite terms of an atom, or of its negative, rounded down."""
        atom = side.atom
        if atom not in self._digit_energies:
            digits = reversed(_digits_to_reduce(atom))
            self._digit_energies[atom] = [self._reparameterised(digit) for digit in digits]
        constant, inside, outside, cut = add_digits(self._digit_energies[atom], is_negated)
        if side.complemented:
            inside, outside = outside, inside
        return CutEnergy(constant, inside, outside, self._oriented(cut, side))

    def _reparameterised(self, form: Form) -> CutEnergy:
        """Move the terms of uncut edges to their ends, and take them off the cut again."""
        return CutEnergy(
            Fraction(float(form.constant)),
            self._unary_terms(form.nodes, form.edges),
            self._unary_terms(form.other_nodes, form.other_edges),
            self._pairwise_terms(form),
        )

    def _unary_terms(self, node_terms: Terms, edge_terms: Terms) -> Floats:
        """Add to each node's term those of its arcs, or half those of its undirected edges."""
        graph = self.graph
        total = np.broadcast_to(node_terms, graph.n_nodes)
        if has_any(edge_terms):
            on_edges = np.broadcast_to(edge_terms, graph.n_edges)
            owners = (graph.tails,) if graph.directed else (graph.tails, graph.heads)
            for ends in owners:
                total = total + np.bincount(ends, on_edges, graph.n_nodes) / len(owners)
        return total

    def _pairwise_terms(self, form: Form) -> Floats:
        """Return each edge's term for being cut, less what `_unary_terms` then charges for it."""
        graph = self.graph
        if graph.directed:
            cut = self._on_network(form.cut - form.edges if has_any(form.edges) else form.cut)
            if has_any(form.other_edges):
                cut = cut - self._on_network(form.other_edges)[graph.arcs.reverse]
        else:
            uncut = form.edges + form.other_edges
            terms = form.cut - uncut / 2 if has_any(uncut) else form.cut
            cut = np.broadcast_to(terms, graph.n_edges)
        if len(self._loops):
            cut = cut.copy()
            cut[self._loops] = 0
        return cut if has_any(cut) else _zeros(len(cut))

    def _oriented(self, cut: Array, side: AtomSide) -> Array:
        """Reverse the arcs for an atom on the complement: what leaves that enters the set."""
        return cut[self.graph.arcs.reverse] if side.complemented and self.graph.directed else cut

    def _on_network(self, terms: Terms) -> Floats:
        """Turn terms on the graph's edges into terms on the network's."""
        graph = self.graph
        if not has_any(terms):
            return _zeros(self.network.n_edges)
        if graph.directed and terms is graph.weights:
            return graph.capacities
        on_edges = np.broadcast_to(np.asarray(terms, float), graph.n_edges)
        return graph.on_arcs(on_edges) if graph.directed else on_edges

    @functools.cached_property
    def _loops(self) -> Array:
        return np.flatnonzero(self.network.tails == self.network.heads)


def add_digits(digits: Sequence[CutEnergy], is_negated: bool) -> CutEnergy:
    """Add up some digits, or their negatives, from the least significant and rounding down."""

    def added(arrays: Sequence[Floats]) -> Floats:
        nonzero = [-terms if is_negated else terms for terms in arrays if has_any(terms)]
        return functools.reduce(add_down, nonzero) if nonzero else arrays[0]

    constants, insides, outsides, cuts = zip(*digits, strict=True)
    constant = sum(constants, Fraction())
    return CutEnergy(
        -constant if is_negated else constant, added(insides), added(outsides), added(cuts)
    )


def check_size(energy: CutEnergy) -> None:
    """Refuse finite terms whose sums could overflow."""
    if not all(abs(terms).max(initial=0) < LARGEST_TERM for terms in energy.arrays):
        raise ValueError("a sum in the cost could overflow; scale its terms down")


def padded(values: Array, network: Graph) -> Array:
    """Extend an array over a graph's nodes to its network's auxiliary ones, by 0 or False."""
    n_auxiliary = network.n_nodes - len(values)
    return np.append(values, np.zeros(n_auxiliary, values.dtype)) if n_auxiliary else values


def _digits_to_reduce(atom: GraphAtom) -> list[Form]:
    """Return finite forms that add up to an atom, and that each reduce with no rounding.

    Only the terms of uncut edges are added to anything, so an atom without them stays whole.
    """
    has_uncut_edges = has_any(atom.form.edges) or has_any(atom.form.other_edges)
    return atom.digits if has_uncut_edges or atom.never_cut is not None else [atom.form]


def _add_multiple(terms: Floats, others: Floats, factor: Fraction) -> Floats:
    """Return terms + factor·others, rounded down, with no pass over an array of zeros."""
    if not has_any(others):
        return terms
    scaled = scale_down(others, factor)
    return add_down(terms, scaled) if has_any(terms) else scaled


def _zeros(length: int) -> Floats:
    """Return zeros that take no memory, and that `has_any` knows at once."""
    return np.broadcast_to(0.0, length)
