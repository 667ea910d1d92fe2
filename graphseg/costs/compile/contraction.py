"""Atoms on a graph whose nodes are merged, with exactly the values that they had before.

The terms of merged nodes add up, and so do those of edges that become parallel. An edge between
merged nodes becomes a loop. A sum of floats may be no float, so an atom becomes a few: the first
has the leading bits of each sum, and each next one those of what is left.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.form import EDGE_FIELDS, NODE_FIELDS, Form, has_any
from graphseg.costs.groups import Groups, places
from graphseg.costs.numerics.summation import sums_by_key
from graphseg.graph.core import Graph


class Quotient(NamedTuple):
    """A graph of merged nodes, and what has become of each node and each edge of the original."""

    graph: Graph
    parent: Array
    parent_edge: Array

    @classmethod
    def of(cls, graph: Graph, parent: Array, marks: dict[str, Mask]) -> "Quotient":
        """Merge the nodes that have one parent. Each of `marks` becomes an edge attribute."""
        n_nodes = int(parent.max()) + 1
        tails, heads = parent[graph.tails], parent[graph.heads]
        if not graph.directed:
            tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
        keys, parent_edge = np.unique(tails * np.int64(n_nodes) + heads, return_inverse=True)
        tails, heads = np.divmod(keys, n_nodes)
        merged = Graph.from_edges(
            n_nodes,
            tails,
            heads,
            np.bincount(parent_edge, graph.weights),
            directed=graph.directed,
            edge_attributes={name: np.bincount(parent_edge, mark) for name, mark in marks.items()},
        )
        return cls(merged, parent, parent_edge)

    def forms(self, form: Form) -> list[Form]:
        """Return forms on this graph that add up to a form on the original."""
        sums = {
            name: self._sums(name, terms)
            for name in NODE_FIELDS + EDGE_FIELDS
            if has_any(terms := getattr(form, name))
        }
        fields: list[dict[str, Floats]] = [{} for _ in max(sums.values(), key=len, default=[0])]
        for name, rows in sums.items():
            for own, row in zip(fields, rows, strict=False):
                own[name] = row
        groups = form.groups and _contracted(form.groups, self.parent)
        first = Form(constant=form.constant, groups=groups, **fields[0])
        return [first, *(Form(constant=0.0, groups=None, **own) for own in fields[1:])]

    def _sums(self, name: str, terms: Floats | float) -> Floats:
        keys = self.parent if name in NODE_FIELDS else self.parent_edge
        terms = np.broadcast_to(terms, keys.shape)
        if name == "cut":  # which no loop pays, even if it is infinite
            is_loop = self.graph.tails == self.graph.heads
            terms = np.where(is_loop[keys], 0.0, terms)
        return sums_by_key(keys, terms)


def unmergeable_members(groups: Groups, parent: Array) -> Array:
    """Return the nodes that would merge within a group whose terms count each member.

    A group that only asks whether a set has none, some or all of it can lose a member.
    """
    owners = groups.owners
    place = places(groups.sizes)
    is_between_inner_terms = (place > 0) & (place < groups.sizes[owners] - 1)
    counts_each = np.bincount(owners, is_between_inner_terms & (groups.steps != 0)) > 0
    keys = owners * len(parent) + parent[groups.members]
    _, key_of, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(groups.members[counts_each[owners] & (repeats[key_of] > 1)])


def _contracted(groups: Groups, parent: Array) -> Groups:
    if len(unmergeable_members(groups, parent)):
        raise ValueError("a group that counts its members cannot have two of them merged")
    keys = np.unique(groups.owners * len(parent) + parent[groups.members])
    owners, members = np.divmod(keys, len(parent))
    sizes = np.bincount(owners)
    # Each group keeps its first terms, and the last one.
    n_inside = places(sizes + 1)
    n_inside[(sizes + 1).cumsum() - 1] = groups.sizes
    terms = groups.terms[groups.offsets.repeat(sizes + 1) + n_inside]
    return Groups(np.r_[0, sizes.cumsum()], members, terms)
