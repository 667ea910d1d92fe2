"""The exact cost of a partition, from one pass over the graph for all its parts.

Each atom is split into digits whose sums are exact in floats. Those are added up for all parts at
once, and the formula is then evaluated on arrays of rationals, with an entry for each part.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, read_only
from graphseg._jit import kernel, unsigned
from graphseg.costs.algebra import Connected, Cost
from graphseg.costs.canonical import Canonical
from graphseg.costs.compile.formulas import Argument, Opaque
from graphseg.costs.compile.rationals import Rationals
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.constraints import connecting_ends
from graphseg.costs.form import Form, Terms, has_any
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact
from graphseg.costs.operators import apply_exact
from graphseg.costs.partition.cost import Coupling
from graphseg.graph.components import components, count_pieces_outside

# The sums of so many arrays of terms on edges are kept, for other atoms with the same terms.
N_REMEMBERED = 4
# Two such arrays are compared on so many edges first, which mostly tells them apart.
N_COMPARED_FIRST = 8
# Fewer edges are added up again sooner than they are compared.
MIN_REMEMBERED_EDGES = 2000

# The columns that `_add_by_part` fills. A cut edge's column follows that of an inner edge.
_INNER_BY_TAIL = 0
_LEAVING = 1
_INNER_BY_HEAD = 2
_ENTERING = 3
_N_COLUMNS = 4


class _EdgeSums(NamedTuple):
    """Some terms on edges, and a row of their sums for each part."""

    terms: Floats
    sums: Floats


@attrs.frozen(eq=False, slots=False)
class PartitionEvaluator:
    """The values of a cost's formulas on the parts, whose labels run from 0 with no gap."""

    canonical: Canonical
    labels: Array
    n_parts: int
    _atoms: dict[AtomSide, Rationals] = attrs.field(factory=dict, init=False)
    _edge_sums: list[_EdgeSums] = attrs.field(factory=list, init=False)  # the latest first

    @classmethod
    def of(cls, canonical: Canonical, labels: Array) -> "PartitionEvaluator":
        """Close the gaps that unused labels leave."""
        is_used = np.bincount(labels) > 0
        numbers = labels if is_used.all() else (is_used.cumsum() - 1)[labels]
        return cls(canonical, numbers.astype(np.intp, copy=False), int(np.count_nonzero(is_used)))

    def cost(self, coupling: Coupling | None) -> Exact:
        """Return what all parts pay together; +inf if one fails a constraint."""
        if self.canonical.count_broken_pairs(self.labels):
            return math.inf
        if not all(map(self._are_connected, self.canonical.connected)):
            return math.inf
        total = self.values(self.canonical.formula).sum()
        if coupling is None:
            return total
        sums = [
            self.values(term).max() if is_maximum else self.values(term).sum()
            for term, is_maximum in zip(coupling.terms, coupling.is_maximum, strict=True)
        ]
        outer = coupling.formula.fold(
            lambda leaf: sums[leaf.index] if isinstance(leaf, Argument) else leaf.constant,
            apply_exact,
        )
        return apply_exact("+", total, outer)

    def values(self, formula: Cost) -> Rationals:
        """Return a formula's value on each part."""
        values: Rationals = formula.fold(self._of_leaf, Rationals.apply)
        return values

    def meet(self, slacks_by_part: Sequence[Sequence[Cost]]) -> bool:
        """Tell whether each part keeps some formulas of its own defined and not negative."""
        for part, slacks in enumerate(slacks_by_part):
            for slack in slacks:
                values = self.values(slack)
                if values.is_undefined[part] or values.top[part] < 0:
                    return False
        return True

    def _are_connected(self, constraint: Connected) -> bool:
        labels = self.labels
        tails, heads = connecting_ends(self.canonical.graph, constraint)
        if constraint.complemented:
            return bool(count_pieces_outside(tails, heads, labels).max() <= 1)
        inside = labels.take(tails) == labels.take(heads)
        return bool(components(len(labels), tails[inside], heads[inside]).max() + 1 == self.n_parts)

    def _of_leaf(self, leaf: Sum | Opaque) -> Rationals:
        if isinstance(leaf, Opaque):
            masks = (self.labels == part for part in range(self.n_parts))
            return Rationals.of([leaf.value(self.canonical.graph, mask) for mask in masks])
        return Rationals.of_sum(leaf, self._of_atom, self.n_parts)

    def _of_atom(self, side: AtomSide) -> Rationals:
        if side not in self._atoms:
            digits = side.atom.tally(lambda form: self._add_up(form, side.complemented))
            self._atoms[side] = Rationals.from_digits(digits)
        return self._atoms[side]

    def _add_up(self, form: Form, complemented: bool) -> Floats:
        """Add up a form on each part, or on its complement.

        Only the nodes and edges that a part touches are counted. All others lie outside it.
        """
        inside_terms = form.other_nodes if complemented else form.nodes
        outside_terms = form.nodes if complemented else form.other_nodes
        total = np.full(self.n_parts, form.constant, float)
        if has_any(inside_terms):
            total += self._by_part(self.labels, inside_terms)
        if has_any(outside_terms):
            forgone = self._by_part(self.labels, outside_terms)
            total += forgone.sum() - forgone

        for has_tail, has_head, terms in form.by_ends(self.canonical.graph, complemented):
            total += self._on_edges(terms, has_tail, has_head)

        groups = (~form if complemented else form).groups
        if groups:
            total += self._on_groups(groups)
        return np.asarray(total)

    def _by_part(self, parts: Array, terms: Terms) -> Array:
        """Add each term to its part. The terms may be one number for all."""
        if np.ndim(terms):
            return np.bincount(parts, terms, self.n_parts)
        return np.bincount(parts, minlength=self.n_parts) * terms

    def _on_edges(self, terms: Terms, has_tail: bool, has_head: bool) -> Floats:
        """Add up, for each part, the terms of the edges that have just these ends in it."""
        sums = self._sums_by_part(terms)
        inner = sums[:, _INNER_BY_TAIL]
        leaving = sums[:, _LEAVING]
        entering = sums[:, _ENTERING]
        if has_tail:
            return inner if has_head else leaving
        if has_head:
            return entering
        return np.asarray((inner + leaving).sum() - inner - leaving - entering)

    def _sums_by_part(self, terms: Terms) -> Floats:
        """Return the table of `_add_by_part`. Most atoms have the weights, or twice those."""
        graph = self.canonical.graph
        terms = np.asarray(terms, float)
        if not terms.ndim:
            terms = np.broadcast_to(terms, graph.n_edges)
        for known in self._edge_sums:
            if _is_multiple(terms, known.terms, 1):
                return known.sums
            if _is_multiple(terms, known.terms, 2):
                return known.sums * 2
            if _is_multiple(known.terms, terms, 2):
                return known.sums / 2
        sums = np.zeros((self.n_parts, _N_COLUMNS))
        _add_by_part(graph.tails, graph.heads, read_only(self.labels), read_only(terms), sums)
        if graph.n_edges >= MIN_REMEMBERED_EDGES:
            self._edge_sums.insert(0, _EdgeSums(terms, sums))
            del self._edge_sums[N_REMEMBERED:]
        return sums

    def _on_groups(self, groups: Groups) -> Floats:
        """Add up the groups' terms for no member, and what a part's own members change in them."""
        keys = groups.owners * self.n_parts + self.labels[groups.members]
        keys, n_members = np.unique(keys, return_counts=True)
        group, part = np.divmod(keys, self.n_parts)
        offsets = groups.offsets[group]
        changes = groups.terms[offsets + n_members] - groups.terms[offsets]
        return np.asarray(groups.terms[groups.offsets].sum() + self._by_part(part, changes))


def _is_multiple(terms: Floats, others: Floats, factor: int) -> bool:
    """Tell whether some terms are exactly a factor times the others."""
    if not np.array_equal(terms[:N_COMPARED_FIRST], factor * others[:N_COMPARED_FIRST]):
        return False
    return np.array_equal(terms, factor * others)


@kernel
def _add_by_part(tails: Array, heads: Array, labels: Array, terms: Floats, sums: Floats) -> None:
    """Add each term at its tail's part and at its head's, by whether the edge is between parts."""
    for edge in range(len(terms)):
        tail_part = unsigned(labels[unsigned(tails[edge])])
        head_part = unsigned(labels[unsigned(heads[edge])])
        # This picks the column by arithmetic, since a branch on it would be hard to predict.
        is_cut = tail_part != head_part
        sums[tail_part, unsigned(_INNER_BY_TAIL + is_cut)] += terms[edge]
        sums[head_part, unsigned(_INNER_BY_HEAD + is_cut)] += terms[edge]
