"""Terms on groups as a cut over auxiliary nodes (Lawler 1973; Veldt, Benson and Kleinberg 2022).

With c of a group's n members in S, any function of c is a linear one plus multiples of min(c, k)
and of min(n - c, k), for k up to n/2. It is concave just if no multiple is negative. Let F be the
group's first k members, and R the rest. Then

    min(c, k) = |F ∩ S| + min(|R ∩ S|, |F - S|),

and the last term is the cut of a gadget: one auxiliary node, with arcs from R and to F, which lies
on its cheaper side. The gadget of min(n - c, k) is its mirror image. The two are made as a pair,
whose *site* is the place of the group's k-th member in `Groups.members`.

Put every auxiliary node on that side, and each set becomes a set of the network whose cut and
masses give its cost, whatever the signs. So a bound on all the network's sets is a bound on the
graph's. If no arc is negative, a minimum cut finds those sides itself, and nothing is lost.
"""

import functools
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.costs.compile.energy import CutEnergy, Reducer, add_digits, check_size
from graphseg.costs.compile.stars import Stars
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.groups import Groups, places
from graphseg.costs.numerics.rounding import EPSILON, TINY
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph

# A multiple below this share of its group's largest term is rounding, and gets no gadget.
NEGLIGIBLE_MULTIPLE = 8 * EPSILON
# Beyond one pair of gadgets for each group, those of one atom may have so many arcs.
MAX_GADGET_ARCS = 4_000_000


class _Expansion(NamedTuple):
    """An atom's terms on groups, as masses and multiples.

    Attributes
    ----------
    digits
        Exact energies, the least significant first. The two rows of a `cut` hold the multiples of
        min(c, k) and of min(n - c, k) at each site.
    is_kept
        Which sites get a pair of gadgets.
    error
        The most that the multiples at the other sites can add or take off.
    """

    groups: Groups
    digits: list[CutEnergy]
    is_kept: Mask
    error: Fraction


class _Family(NamedTuple):
    """The gadgets of the atoms that have the same groups. They share them, so that terms cancel."""

    atoms: list[GraphAtom]
    groups: Groups
    sites: Array
    first_pair: int  # the pairs of all families are numbered in turn


class _Arcs(NamedTuple):
    """Arcs of the network, and where each finds its weight.

    The weights are those of the edges, then of each pair's first gadget, then of each one's second.
    """

    tails: Array
    heads: Array
    weight_positions: Array


class _Layout(NamedTuple):
    network: Graph
    weight_positions: Array  # as in `_Arcs`


@attrs.frozen(eq=False, slots=False)
class GroupReducer(Reducer):
    """A `Reducer` whose network is directed, and has auxiliary nodes after the graph's own."""

    atoms: tuple[GraphAtom, ...]

    @functools.cached_property
    def without_groups(self) -> Reducer:
        """The reducer of all other terms."""
        return Reducer(self.graph)

    @property
    def is_symmetric(self) -> bool:
        """Whether every cut is the same on a set and on its complement."""
        return not self.graph.directed and all(atom.has_symmetric_groups for atom in self.atoms)

    @functools.cached_property
    def network(self) -> Graph:
        """The graph's edges as arcs, and the gadgets."""
        return self._layout.network

    @functools.cached_property
    def stars(self) -> Stars | None:
        """The edges, and a star for each pair of gadgets, of which any split cuts an arc."""
        graph = self.graph
        if graph.directed:
            return None
        network, positions = self._layout
        is_of_second_gadget = positions >= graph.n_edges + self._n_pairs
        arc_bundles = np.where(is_of_second_gadget, positions - self._n_pairs, positions)

        # The first gadget of a pair is its star.
        spokes = np.flatnonzero((positions >= graph.n_edges) & ~is_of_second_gadget)
        members, centres = np.sort([network.tails[spokes], network.heads[spokes]], axis=0)
        tails = np.r_[graph.tails, members]
        heads = np.r_[graph.heads, centres]
        edge_bundles = np.r_[np.arange(graph.n_edges), positions[spokes]]

        order = np.lexsort((heads, tails))
        stars = Graph.from_edges(graph.n_nodes + self._n_pairs, tails[order], heads[order])
        return Stars(stars, edge_bundles[order], arc_bundles)

    def energy_below(self, total: Sum) -> CutEnergy:
        """Return an energy of at most `total`, if each auxiliary node is on its cheaper side."""
        plain = self.without_groups.energy_below(total)
        # Until the end, the cut has one weight for each gadget.
        energy = plain._replace(cut=np.zeros(2 * self._n_pairs))
        for side, factor in total.terms.items():
            if side.atom.form.groups is not None:
                energy = energy.plus(self._of_groups(side, is_negated=factor < 0), abs(factor))
        check_size(energy)
        weights = np.r_[plain.cut, energy.cut]
        return energy._replace(cut=weights[self._layout.weight_positions])

    def is_exact(self, atom: GraphAtom) -> bool:
        """Tell whether an atom is reduced with no rounding."""
        if atom.form.groups is None:
            return self.without_groups.is_exact(atom)
        return len(atom.digits) == 1 and not self._expansions[atom].error

    def _of_groups(self, side: AtomSide, is_negated: bool) -> CutEnergy:
        """Return an atom's terms on groups, or their negative, with a weight for each gadget."""
        expansion = self._expansions[side.atom]
        family = self._family_of[side.atom]
        constant, inside, outside, multiples = add_digits(expansion.digits, is_negated)

        weights = np.zeros((2, self._n_pairs))
        pairs = slice(family.first_pair, family.first_pair + len(family.sites))
        weights[:, pairs] = multiples[:, family.sites] * expansion.is_kept[family.sites]
        if side.complemented:
            inside, outside = outside, inside
            weights = weights[::-1]
        return CutEnergy(constant - expansion.error, inside, outside, weights.ravel())

    @functools.cached_property
    def _expansions(self) -> dict[GraphAtom, _Expansion]:
        return {atom: _expand(atom) for atom in self.atoms}

    @functools.cached_property
    def _families(self) -> list[_Family]:
        by_groups: dict[tuple[bytes, bytes], list[GraphAtom]] = {}
        for atom, expansion in self._expansions.items():
            groups = expansion.groups
            key = groups.starts.astype(">i8").tobytes(), groups.members.astype(">i8").tobytes()
            by_groups.setdefault(key, []).append(atom)

        families = []
        first_pair = 0
        # Saved proofs number the gadgets by this order, which is that of the lists of integers.
        for _, atoms in sorted(by_groups.items()):
            expansions = [self._expansions[atom] for atom in atoms]
            sites = np.flatnonzero(np.any([each.is_kept for each in expansions], axis=0))
            families.append(_Family(atoms, expansions[0].groups, sites, first_pair))
            first_pair += len(sites)
        return families

    @functools.cached_property
    def _family_of(self) -> dict[GraphAtom, _Family]:
        return {atom: family for family in self._families for atom in family.atoms}

    @functools.cached_property
    def _n_pairs(self) -> int:
        return sum(len(family.sites) for family in self._families)

    @functools.cached_property
    def _layout(self) -> _Layout:
        plain = self.without_groups.network
        arcs = [_Arcs(plain.tails, plain.heads, np.arange(plain.n_edges))]
        if not plain.directed:
            links = np.flatnonzero(plain.tails != plain.heads)
            arcs.append(_Arcs(plain.heads[links], plain.tails[links], links))
        for family in self._families:
            arcs += self._gadget_arcs(family)

        fields = zip(*arcs, strict=True)
        tails, heads, positions = (np.concatenate(field, dtype=np.int64) for field in fields)
        n_nodes = plain.n_nodes + 2 * self._n_pairs
        order = np.argsort(tails * n_nodes + heads)
        network = Graph.from_edges(n_nodes, tails[order], heads[order], directed=True)
        return _Layout(network, positions[order])

    def _gadget_arcs(self, family: _Family) -> list[_Arcs]:
        """Return the arcs of the first gadget of each pair, and those of the second."""
        plain = self.without_groups.network
        _, groups, sites, first_pair = family
        owners = groups.owners[sites]
        sizes = groups.sizes[owners]
        # There is an entry for each pair and each member of its group.
        pairs = np.repeat(first_pair + np.arange(len(sites)), sizes)
        member_places = np.repeat(groups.starts[owners], sizes) + places(sizes)
        members = groups.members[member_places]
        is_among_first_k = member_places <= sites.repeat(sizes)

        def arcs_of(gadgets: Array, is_from_member: Mask) -> _Arcs:
            auxiliary = plain.n_nodes + gadgets
            tails = np.where(is_from_member, members, auxiliary)
            heads = np.where(is_from_member, auxiliary, members)
            return _Arcs(tails, heads, plain.n_edges + gadgets)

        return [arcs_of(pairs, ~is_among_first_k), arcs_of(self._n_pairs + pairs, is_among_first_k)]


def reducer_for(graph: Graph, atoms: Iterable[GraphAtom]) -> Reducer:
    """Return the reducer for sums of these atoms."""
    on_groups = tuple(atom for atom in atoms if atom.form.groups is not None)
    return GroupReducer(graph, on_groups) if on_groups else Reducer(graph)


def _expand(atom: GraphAtom) -> _Expansion:
    """Write an atom's terms on groups as masses and multiples, and choose which get gadgets."""
    groups = atom.form.groups
    assert groups is not None
    owners = groups.owners
    place = places(groups.sizes)  # k - 1, at each site
    digits = _expand_digits(atom, groups, owners, place)

    # The size of the larger multiple at each site, whichever way it is rounded.
    rounded_down = abs(add_digits(digits, is_negated=False).cut)
    rounded_up = abs(add_digits(digits, is_negated=True).cut)
    multiple = np.maximum(rounded_down, rounded_up).max(axis=0)
    largest_term = np.maximum.reduceat(abs(groups.terms), groups.offsets)
    is_kept = multiple > NEGLIGIBLE_MULTIPLE * largest_term[owners]

    # The groups with the fewest arcs come first, as far as the limit allows.
    n_further_pairs = (np.bincount(owners, is_kept) - 1).clip(0)
    n_arcs = 2 * groups.sizes * n_further_pairs
    order = np.argsort(n_arcs, kind="stable")
    left_out = order[n_arcs[order].cumsum() > MAX_GADGET_ARCS]
    is_kept &= ~np.isin(owners, left_out)

    # A gadget of k cuts at most k arcs. The factor 3 allows for both of a pair, and for rounding.
    is_dropped = ~is_kept & (multiple > 0)
    error = 3 * exact_sum((multiple[is_dropped] + TINY) * (place[is_dropped] + 1))
    return _Expansion(groups, digits, is_kept, error)


def _expand_digits(atom: GraphAtom, groups: Groups, owners: Array, place: Array) -> list[CutEnergy]:
    """Return the `digits` of an `_Expansion`. A multiple is a second difference of the terms."""
    n_nodes = atom.graph.n_nodes
    sizes = groups.sizes
    mirror = groups.starts[1:][owners] - 1 - place  # as far from the group's end
    is_in_first_half = place < sizes[owners] // 2

    # The linear part has the middle slope. Of two it has the gentler, or 0 if their signs differ.
    middles = groups.starts[:-1] + np.array([(sizes - 1) // 2, sizes // 2])
    slopes = groups.steps[middles]
    gentler = np.where(abs(slopes[0]) < abs(slopes[1]), middles[0], middles[1])[owners]
    has_slope = (np.sign(slopes).prod(axis=0) > 0)[owners]

    def expanded(digit: Groups) -> CutEnergy:
        increments = digit.steps
        slope = increments[gentler] * has_slope
        # At site k, the sum of the multiples for k and above: of min(c, ·), and of min(n - c, ·).
        excess = np.array([increments - slope, slope - increments[mirror]]) * is_in_first_half
        multiples = (excess - np.roll(excess, -1, axis=1)) * is_in_first_half
        # The k-th member lies in the F of just those gadgets.
        inside: Array = np.bincount(groups.members, slope + excess[0] - excess[1], n_nodes)
        when_empty = exact_sum(digit.terms[groups.offsets])
        return CutEnergy(when_empty, inside, np.zeros(n_nodes), multiples)

    return [expanded(digit.groups) for digit in reversed(atom.digits) if digit.groups is not None]
