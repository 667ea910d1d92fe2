"""Sums over nodes, edges and groups: what every atom is on a given graph."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, Self, TypeAlias

import attrs
import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.groups import Groups, terms_when_whole
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph
from graphseg.graph.names import weight_name

Terms: TypeAlias = Floats | float

NODE_FIELDS = ("nodes", "other_nodes")
EDGE_FIELDS = ("cut", "edges", "other_edges")
FIELDS = ("constant", *NODE_FIELDS, *EDGE_FIELDS)
# Given a graph and a set, the nodes or the edges that add the terms of each field.
_PAYERS: dict[str, Callable[[Graph, Mask], Mask]] = {
    "nodes": lambda graph, mask: mask,
    "other_nodes": lambda graph, mask: ~mask,
    "cut": lambda graph, mask: graph.leaving(mask),
    "edges": lambda graph, mask: graph.inside(mask),
    "other_edges": lambda graph, mask: graph.inside(~mask),
}


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Form:
    """The terms of an atom on one graph: what each node, edge and group adds to the cost of S.

    Terms on nodes are arrays in the order of ``graph.nodes``, and terms on edges are arrays in the
    order of ``graph.tails`` and ``graph.heads``. One number stands for the same term everywhere.
    Only `cut` may be infinite. The complement has terms of its own so that nothing needs
    subtracting: an empty sum is then exactly zero.

    Parameters
    ----------
    constant : float
        What every set pays.
    nodes, other_nodes : array or float
        What a node adds if it is in S, and what it adds if it is not.
    cut : array or float
        What an edge adds if it leaves S.
    edges, other_edges : array or float
        What an edge adds if both its ends are in S, and what it adds if neither is.
    groups : Groups, optional
        What each group of nodes adds, according to how many of its members are in S.

    Examples
    --------
    >>> Form(cut=1, nodes=0.5).value(Graph.from_edges(2, [0], [1]), np.array([True, False]))
    1.5
    """

    constant: float = 0.0
    nodes: Terms = 0.0
    other_nodes: Terms = 0.0
    cut: Terms = 0.0
    edges: Terms = 0.0
    other_edges: Terms = 0.0
    groups: Groups | None = None

    def value(self, graph: Graph, mask: Mask) -> float:
        """Add up the terms that one set pays.

        Parameters
        ----------
        graph : Graph
            The graph that the terms belong to.
        mask : bool array
            The set, in node order.

        Returns
        -------
        float
            Their sum, correctly rounded.
        """
        return nearest(self.exact_value(graph, mask))

    def exact_value(self, graph: Graph, mask: Mask) -> Exact:
        """Add up the terms that one set pays, with no rounding.

        Parameters
        ----------
        graph : Graph
            The graph that the terms belong to.
        mask : bool array
            The set, in node order.

        Returns
        -------
        Fraction or float
            Their sum, or +inf if one of them is infinite.
        """
        try:
            total = Fraction(self.constant)
            if self.groups:
                total += exact_sum(self.groups.paid(mask))
            for name, payers in _PAYERS.items():
                terms = getattr(self, name)
                if has_any(terms):
                    total += _sum(terms, payers(graph, mask))
        except OverflowError:
            return math.inf
        return total

    def by_ends(self, graph: Graph, complemented: bool) -> Iterator[tuple[bool, bool, Terms]]:
        """Yield the terms on edges, by which of an edge's ends are in the set.

        Parameters
        ----------
        graph : Graph
            The graph that the terms belong to.
        complemented : bool
            Whether the form is taken on the complement of the set.

        Yields
        ------
        tuple
            Whether the tail is in the set, whether the head is, and what such an edge adds.
        """
        entering = 0.0 if graph.directed else self.cut
        for has_tail, has_head, terms in (
            (True, True, self.edges),
            (False, False, self.other_edges),
            (True, False, self.cut),
            (False, True, entering),
        ):
            if has_any(terms):
                yield has_tail != complemented, has_head != complemented, terms

    def restricted(self, nodes: Mask, edges: Mask) -> Self:
        """Keep the terms of a subgraph.

        Parameters
        ----------
        nodes, edges : bool array
            The nodes and the edges to keep.

        Returns
        -------
        Form
            Their terms, and those of the groups that lie within those nodes.
        """
        arrays = {}
        for name in NODE_FIELDS + EDGE_FIELDS:
            terms = getattr(self, name)
            if np.ndim(terms):
                arrays[name] = terms[nodes if name in NODE_FIELDS else edges]
        groups = self.groups and self.groups.restricted(nodes)
        return attrs.evolve(self, **arrays, groups=groups)

    def __invert__(self) -> Self:
        return attrs.evolve(
            self,
            nodes=self.other_nodes,
            other_nodes=self.nodes,
            edges=self.other_edges,
            other_edges=self.edges,
            groups=self.groups and ~self.groups,
        )

    def __add__(self, other: "Form") -> "Form":
        sums = {name: getattr(self, name) + getattr(other, name) for name in FIELDS}
        if self.groups and other.groups:
            return Form(**sums, groups=self.groups + other.groups)
        return Form(**sums, groups=self.groups or other.groups)

    def __mul__(self, factor: float) -> "Form":
        with np.errstate(invalid="ignore"):
            scaled = self.with_terms({name: x * factor for name, x in self.terms().items()})
        # An edge that may never be cut stays so, whatever the factor.
        never_cut = np.isinf(self.cut)
        if never_cut.any():
            return attrs.evolve(scaled, cut=np.where(never_cut, np.inf, scaled.cut))
        return scaled

    def terms(self) -> dict[str, Any]:
        """Return the terms by field.

        Returns
        -------
        dict
            The terms under each field's name. "groups" is there only if there are any.
        """
        fields = {name: getattr(self, name) for name in FIELDS}
        if self.groups:
            fields["groups"] = self.groups.terms
        return fields

    def with_terms(self, terms: Mapping[str, Any]) -> "Form":
        """Return a form on the same groups, with other terms.

        Parameters
        ----------
        terms : mapping
            The new terms, laid out as `Form.terms` gives them.

        Returns
        -------
        Form
            A form with just these terms.
        """
        if self.groups and "groups" in terms:
            terms = {**terms, "groups": self.groups.with_terms(terms["groups"])}
        return Form(**terms)


def edge_values(graph: Graph, attribute: str | None) -> Floats:
    """Return the edge attribute that a cost names, which may be negative, or else the weights."""
    name = weight_name(graph.edge_attributes, attribute)
    if name:
        values = graph.edge_attributes[name]
    else:
        values = (graph if attribute is None else graph.with_weights(attribute)).weights
    return values.astype(np.float64, copy=False)


def has_any(terms: Terms) -> bool:
    """Tell whether some term is not zero."""
    if not isinstance(terms, np.ndarray):
        return bool(terms)
    if terms.size == 0:
        return False
    if terms.flat[0]:
        return True
    # An array that repeats one number has no strides, and needs no scan.
    return any(terms.strides) and bool(terms.any())


def is_stated(terms: Terms) -> bool:
    """Tell whether a form has such terms at all, even if they are zero on this graph."""
    return (not isinstance(terms, float) and np.ndim(terms) > 0) or bool(terms)


def pays_inside(form: Form) -> bool:
    """Tell whether a form has terms for the nodes, edges or groups that lie wholly in the set."""
    groups = form.groups
    if groups and has_any(terms_when_whole(groups)):
        return True
    return is_stated(form.nodes) or is_stated(form.edges)


def _sum(terms: Terms, where: Mask) -> Fraction:
    if np.ndim(terms):
        terms = np.asarray(terms)
        fits = terms.shape == where.shape
        return exact_sum(terms if fits else np.broadcast_to(terms, where.shape), where)
    count = int(np.count_nonzero(where))
    if not count:
        return Fraction()  # even if the term is infinite
    return Fraction(float(terms)) * count
