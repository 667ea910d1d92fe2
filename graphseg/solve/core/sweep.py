"""Sweep cuts: a nested family of sets, whose sums all come from one pass over the graph.

Each node has a rank, which is the number of the first set that holds it. So each term of a sum
starts or stops counting at one rank, and the sums on all the sets are the running total of those
changes.
"""

import functools
from typing import NamedTuple

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.algebra import Connected
from graphseg.costs.compile.energy import padded
from graphseg.costs.constraints import connecting_ends
from graphseg.costs.form import Form, Terms, has_any
from graphseg.flow.parametric import parametric_cut
from graphseg.solve.core.family import Family
from graphseg.solve.core.problem import Problem


class _EdgeRanks(NamedTuple):
    """The ranks of each edge's ends, and the earlier and the later of the two."""

    tail: Array
    head: Array
    earlier: Array
    later: Array


@attrs.frozen(eq=False, slots=False)
class Sweep(Family):
    """The sets {rank ≤ j}, for j below `count`. A node of rank `count` is in none."""

    ranks: Array
    count: int

    @classmethod
    def along(cls, problem: Problem, scores: Array) -> "Sweep":
        """Add nodes to the included ones in the order of their scores. +inf stands for never."""
        # Both infinities get a rank, even if no node has them.
        extremes = [-np.inf, np.inf]
        distinct, ranks = np.unique(
            np.r_[extremes, problem.with_fixed(scores)], return_inverse=True
        )
        return cls(problem, ranks[len(extremes) :], count=len(distinct) - 1)

    @classmethod
    def parametric(cls, problem: Problem, cut: Floats, offset: Terms, slope: Floats) -> "Sweep":
        """Sweep the minimisers of cut + offset - λ·slope, with `cut` over the reducer's network."""
        network = problem.canonical.reducer.weighted(cut)
        chain = parametric_cut(network, problem.on_network(offset), padded(slope, network))
        return cls.along(problem, chain.levels[: len(slope)])

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of nodes in each set."""
        return np.bincount(self.ranks, minlength=self.count).cumsum()[: self.count]

    def mask(self, member: int) -> Mask:
        """Return one set."""
        return self.ranks <= member

    def add_up(self, form: Form, complemented: bool) -> Floats:
        """Add each term at the rank where it starts to count, and take it off where it stops."""
        on_empty_set = form.constant
        changes = np.zeros(self.count + 1)

        def by_rank(ranks: Array, terms: Terms) -> Array:
            return np.bincount(ranks, np.broadcast_to(terms, ranks.shape), self.count + 1)

        def count_from(ranks: Array, terms: Terms) -> None:
            nonlocal changes
            changes += by_rank(ranks, terms)

        def count_until(ranks: Array, terms: Terms) -> None:
            nonlocal changes, on_empty_set
            totals = by_rank(ranks, terms)
            changes -= totals
            on_empty_set += totals.sum()

        for terms, counts_inside in (
            (form.nodes, not complemented),
            (form.other_nodes, complemented),
        ):
            if not has_any(terms):
                continue
            if counts_inside:
                count_from(self.ranks, terms)
            else:
                count_until(self.ranks, terms)

        edges = self._edge_ranks
        for has_tail, has_head, terms in form.by_ends(self.problem.graph, complemented):
            if has_tail and has_head:
                count_from(edges.later, terms)
            elif not has_tail and not has_head:
                count_until(edges.earlier, terms)
            else:  # it counts from when the one end joins until both have
                inner_end = edges.tail if has_tail else edges.head
                changes += by_rank(inner_end, terms) - by_rank(edges.later, terms)

        groups = (~form if complemented else form).groups
        if groups:
            # Sort each group's members by rank. The j-th to join adds the group's j-th step.
            n_ranks = self.count + 1
            joining = np.sort(groups.owners * n_ranks + self.ranks[groups.members]) % n_ranks
            count_from(joining, groups.steps)
            on_empty_set += groups.terms[groups.offsets].sum()
        return np.asarray(on_empty_set + changes[:-1].cumsum())

    def is_connected(self, constraint: Connected) -> Mask:
        """Count components as nodes less the edges of a spanning forest that grows with them.

        Weigh each edge by the rank at which both its ends have joined. By Kruskal's algorithm, the
        edges of a minimum spanning forest up to any rank span the set of that rank.
        """
        graph = self.problem.graph
        complemented = constraint.complemented
        tails, heads = connecting_ends(graph, constraint)
        ranks = self.count - self.ranks if complemented else self.ranks
        # SciPy takes a weight of 0 for no edge, so the weights are the ranks plus 1.
        weights = np.maximum(ranks[tails], ranks[heads]) + 1.0
        ends = tails.copy(), heads.copy()
        matrix = scipy.sparse.csr_array((weights, ends), (graph.n_nodes, graph.n_nodes))
        forest_ranks = csgraph.minimum_spanning_tree(matrix).data.astype(int) - 1

        new_nodes = np.bincount(ranks, minlength=self.count + 1)
        new_edges = np.bincount(forest_ranks, minlength=self.count + 1)
        n_components = (new_nodes - new_edges).cumsum()[:-1]
        if complemented:
            n_components = n_components[::-1]
        return n_components <= 1

    @functools.cached_property
    def _edge_ranks(self) -> _EdgeRanks:
        graph = self.problem.graph
        tail, head = self.ranks[graph.tails], self.ranks[graph.heads]
        return _EdgeRanks(tail, head, np.minimum(tail, head), np.maximum(tail, head))
