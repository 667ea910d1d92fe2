"""An atom on one set, as a weighted sum of binary variables.

Let x(v) tell whether node v is in the set. Two neighbours u and v get a variable
d = x(u)·(1 - x(v)), and then each way for their edge to lie has a linear indicator:

    both ends inside: x(u) - d          just u: d
    neither: 1 - x(v) - d               just v: d - x(u) + x(v)

The rows say that none of the four is negative. A group gets a variable for "some member is in the
set" and one for "all are". If its terms differ between other counts too, it gets one for each
count.
"""

import functools
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.form import Form, has_any
from graphseg.costs.groups import Groups, places, terms_when_whole
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph
from graphseg.solve.methods.branch_and_cut.model.encoding import PairIndex
from graphseg.solve.methods.branch_and_cut.model.numbering import COUNT, LEAVING, NODE
from graphseg.solve.methods.branch_and_cut.model.program import ProgramBuilder, Span
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Forms

_SPANS: WeakKeyDictionary[GraphAtom, Span] = WeakKeyDictionary()


class _Paid(NamedTuple):
    """Terms, each of which is paid if its indicator is 1."""

    terms: Floats
    indicators: Forms


class Part:
    """The variables of a set, or of the part that has one label."""

    def __init__(self, builder: ProgramBuilder, graph: Graph, pairs: PairIndex, label: int) -> None:
        """Make a variable for each node, and for each of some pairs."""
        self._builder = builder
        self._graph = graph
        self.pairs = pairs
        self.label = label
        self.variables = builder.binaries(
            NODE, label, np.arange(graph.n_nodes), are_branched_on=True
        )
        self.nodes = Forms.of(self.variables)
        self._leaving = builder.binaries(LEAVING, label, pairs.tails, pairs.heads)
        self.quantities: dict[AtomSide, int] = {}
        for has_tail, has_head in (True, True), (False, True), (False, False):
            builder.require(self.indicators(pairs.tails, pairs.heads, has_tail, has_head))

    def indicators(self, tails: Array, heads: Array, has_tail: bool, has_head: bool) -> Forms:
        """Tell of each edge whether just these ends are in the set.

        For a pair with no variable, d is taken as 0. That is right for a loop, and it cancels in
        the terms of a mass.
        """
        pair = self.pairs.find(tails, heads)
        leaving = Forms.of(np.append(self._leaving, ONE)[pair]) * (pair >= 0)
        of_tail, of_head = self.nodes[tails], self.nodes[heads]
        just_tail = leaving + (of_tail - of_head) * (tails > heads)
        if has_tail:
            return of_tail - just_tail if has_head else just_tail
        return just_tail - of_tail + of_head if has_head else 1 - of_head - just_tail

    def quantity(self, side: AtomSide) -> int:
        """Return the variable of an atom, on the set or on its complement."""
        if side not in self.quantities:
            form = ~side.atom.form if side.complemented else side.atom.form
            paid = [*self._on_nodes(form), *self._on_edges(side)]
            if form.groups:
                paid += self._on_groups(form.groups)
            terms = np.concatenate([each.terms for each in paid])
            indicators = functools.reduce(Forms.followed_by, (each.indicators for each in paid))
            self.quantities[side] = self._builder.quantity(terms, indicators, span_of(side.atom))
        return self.quantities[side]

    def _on_nodes(self, form: Form) -> list[_Paid]:
        paid = [_Paid(np.array([form.constant]), Forms.constant(np.ones(1)))]
        for terms, indicators in (form.nodes, self.nodes), (form.other_nodes, 1 - self.nodes):
            if has_any(terms):
                paid.append(_Paid(np.broadcast_to(terms, len(indicators)), indicators))
        return paid

    def _on_edges(self, side: AtomSide) -> list[_Paid]:
        graph = self._graph
        paid = []
        for has_tail, has_head, given in side.atom.form.by_ends(graph, side.complemented):
            terms = np.broadcast_to(given, graph.n_edges)
            indicators = self.indicators(graph.tails, graph.heads, has_tail, has_head)
            is_barred = np.isinf(terms)
            self._builder.require(-indicators[is_barred])
            paid.append(_Paid(np.where(is_barred, 0.0, terms), indicators))
        return paid

    def _on_groups(self, groups: Groups) -> list[_Paid]:
        counts = places(groups.sizes + 1)
        owners = np.repeat(np.arange(len(groups.sizes)), groups.sizes + 1)
        of_one = groups.terms[groups.offsets + 1]
        is_between = (counts > 0) & (counts < groups.sizes[owners])
        varies = np.bincount(owners, is_between & (groups.terms != of_one[owners])) > 0

        of_none = groups.terms[groups.offsets]
        of_all = terms_when_whole(groups)
        # A variable is made only where it changes the term.
        has_some = ~varies & (of_none != of_one)
        has_all = ~varies & (of_all != of_one)
        some = 1 - self._whether_all(groups, has_some, are_inside=False)
        every = self._whether_all(groups, has_all, are_inside=True)
        self._link_triangles(groups, has_all & (groups.sizes == 3), every)
        return [
            _Paid(of_none[has_some], (1 - some)[has_some]),
            _Paid(of_one[~varies], (some - every)[~varies]),
            _Paid(of_all[has_all], every[has_all]),
            _Paid(groups.terms[varies[owners]], self._each_count(groups, varies)),
        ]

    def _whether_all(self, groups: Groups, is_chosen: Mask, are_inside: bool) -> Forms:
        """Tell of each chosen group whether all its members are on one side. Others get 0."""
        chosen = _Chosen.of(groups, is_chosen)
        numbers = self._builder.numbering.groups(chosen.sizes, chosen.members)
        counts = chosen.sizes if are_inside else 0
        variables = np.full(len(is_chosen), ONE)
        variables[is_chosen] = self._builder.binaries(COUNT, self.label, numbers, counts)
        own = Forms.of(variables[is_chosen])
        members = (self.nodes if are_inside else 1 - self.nodes)[chosen.members]
        self._builder.require(members - own[chosen.owners])
        missing = (1 - members).added_to(chosen.owners)
        self._builder.require_sums(len(own), own.added_to(np.arange(len(own))), missing, plus=-1)
        return Forms.of(variables) * is_chosen

    def _link_triangles(self, groups: Groups, is_chosen: Mask, every: Forms) -> None:
        """If two edges at a node of a triangle lie inside the set, then so does the triangle."""
        corners = _Chosen.of(groups, is_chosen).members.reshape(-1, 3)
        for turn in range(3):
            a, b, c = np.roll(corners, turn, axis=1).T
            are_paired = (self.pairs.find(a, b) >= 0) & (self.pairs.find(a, c) >= 0)
            both = self.indicators(a, b, True, True) + self.indicators(a, c, True, True)
            self._builder.require((every[is_chosen] + self.nodes[a] - both)[are_paired])

    def _each_count(self, groups: Groups, is_chosen: Mask) -> Forms:
        """Tell of each chosen group, and each count, whether so many members are in the set."""
        builder = self._builder
        chosen = _Chosen.of(groups, is_chosen)
        n_groups = len(chosen.sizes)
        counts = places(chosen.sizes + 1)
        owners = np.repeat(np.arange(n_groups), chosen.sizes + 1)
        numbers = builder.numbering.groups(chosen.sizes, chosen.members)[owners]
        variables = builder.binaries(COUNT, self.label, numbers, counts, are_branched_on=True)
        has_count = Forms.of(variables)
        members = self.nodes[chosen.members]

        builder.require_sums(n_groups, has_count.added_to(owners), plus=-1, radius=0.0)
        counted = (has_count * -counts).added_to(owners)
        builder.require_sums(n_groups, members.added_to(chosen.owners), counted, radius=0.0)
        builder.require(1 - members - has_count[counts == 0][chosen.owners])
        builder.require(members - has_count[counts == chosen.sizes[owners]][chosen.owners])
        return has_count


class _Chosen(NamedTuple):
    """Some of an atom's groups, numbered from 0."""

    sizes: Array
    members: Array
    owners: Array

    @classmethod
    def of(cls, groups: Groups, is_chosen: Mask) -> "_Chosen":
        sizes = groups.sizes[is_chosen]
        members = groups.members[is_chosen.repeat(groups.sizes)]
        return cls(sizes, members, np.repeat(np.arange(len(sizes)), sizes))


def edges_with_a_product(atom: GraphAtom) -> Mask:
    """Tell on which edges an atom is more than a sum of terms for the two ends."""
    form, graph = atom.form, atom.graph
    when_cut = form.cut if graph.directed else 2 * form.cut
    has_product = (when_cut != form.edges) | (form.other_edges != 0)
    return np.asarray(has_product & (graph.tails != graph.heads))


def span_of(atom: GraphAtom) -> Span:
    """Return a range that holds an atom's finite values, on a set and on its complement."""
    if atom not in _SPANS:
        _SPANS[atom] = Span(_extreme(atom, np.minimum), _extreme(atom, np.maximum))
    return _SPANS[atom]


def _extreme(atom: GraphAtom, pick: np.ufunc) -> Fraction:
    """Add up the least, or the greatest, that each node, edge and group can pay."""
    form, graph = atom.form, atom.graph
    finite_cut = np.where(np.isinf(form.cut), 0.0, form.cut)
    of_edges = pick(pick(form.edges, form.other_edges), finite_cut)
    if graph.directed:
        of_edges = pick(of_edges, 0.0)  # which an arc pays when it enters the set
    terms = [
        np.array([form.constant]),
        np.broadcast_to(pick(form.nodes, form.other_nodes), graph.n_nodes),
        np.broadcast_to(of_edges, graph.n_edges),
    ]
    if form.groups:
        terms.append(pick.reduceat(form.groups.terms, form.groups.offsets))
    return exact_sum(np.concatenate(terms))


def least_positive(total: Sum) -> Fraction:
    """Return a number below which a sum has no positive value."""
    if total.constant < 0:
        return Fraction()
    candidates = [total.constant] if total.constant else []
    for side, factor in total.terms.items():
        terms = np.concatenate([np.ravel(each) for each in side.atom.form.terms().values()])
        if factor < 0 or terms.min() < 0:
            return Fraction()
        is_counted = (terms > 0) & (terms < np.inf)
        if factor and is_counted.any():
            candidates.append(factor * Fraction(float(terms[is_counted].min())))
    return min(candidates, default=Fraction())
