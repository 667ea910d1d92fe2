"""A cost on the partitions of a graph, and its exact value."""

import functools
import math
from fractions import Fraction

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.algebra import Cost
from graphseg.costs.constraints import is_connected
from graphseg.costs.form import Form, Terms
from graphseg.costs.normal import normalise
from graphseg.costs.rounding import Exact, exact_sum
from graphseg.costs.structure import cluster_share
from graphseg.costs.sums import Sum
from graphseg.graph.components import components
from graphseg.graph.core import Graph
from graphseg.solve.family import Family
from graphseg.solve.limits import mass_limits
from graphseg.solve.problem import Problem


@attrs.frozen(eq=False)
class Division:
    """Minimise what the clusters pay, plus each node's term for its label.

    Attributes
    ----------
    share : Problem
        What one cluster pays, and the constraints that each must meet.
    n_clusters : int or None
        None leaves it to the cost.
    pins : int array
        The label that each node must have, or -1.
    unary : float array, (nodes, labels)
        With no columns if there are no terms.
    """

    share: Problem
    n_clusters: int | None
    pins: Array
    unary: Floats

    @classmethod
    def pose(
        cls, cost: Cost, graph: Graph, n_clusters: int | None, pins: Array, unary: Floats
    ) -> "Division":
        """Share a cost out among the clusters."""
        nobody = np.zeros(graph.n_nodes, bool)
        share = Problem(cluster_share(normalise(cost, graph)), nobody, nobody, proper=False)
        return cls(share, n_clusters, pins, unary)

    @property
    def relaxed(self) -> "Division":
        """The same problem without its constraints."""
        return attrs.evolve(self, share=self.share.relaxed)

    @property
    def may_be_empty(self) -> bool:
        """Whether a label may go unused. It then pays nothing, and meets every constraint."""
        return self.n_clusters is None or self.unary.size > 0

    @property
    def is_a_balanced_cut(self) -> bool:
        """Whether the objective is a bare cut, and a limit keeps clusters near an even share."""
        share, count = self.share, self.n_clusters or 1
        if share.normal.is_opaque or not isinstance(share.normal.objective, Sum):
            return False
        is_tight = any(most * count < 1.5 * mass.sum() for mass, _, most in mass_limits(share))
        return is_tight and not share.relaxed.basis.masses

    def value(self, labels: Array) -> Exact:
        """Return the cost of some labels; +inf if they are not admitted."""
        used, members = np.unique(labels, return_inverse=True)
        terms = self.unary[np.arange(len(labels)), labels] if self.unary.size else np.zeros(0)
        is_full = self.may_be_empty or len(used) == self.n_clusters
        if not is_full or np.isinf(terms).any() or (labels != self.pins)[self.pins >= 0].any():
            return math.inf
        normal, clusters = self.share.normal, Clusters(self.share, members)
        if not all(clusters.is_connected(held.complemented).all() for held in normal.connected):
            return math.inf
        paid = [
            normal.value_of(normal.formula, members == k) if normal.is_opaque else clusters.value(k)
            for k in range(len(used))
        ]
        # Thousands of unlike denominators would make the sum slow, so each is cut to 200 bits.
        return math.inf if math.inf in paid else sum(map(_shortened, paid), exact_sum(terms))


@attrs.frozen(eq=False, slots=False)
class Clusters(Family):
    """The sets of equal labels, whose sums all come from one pass over the graph."""

    labels: Array

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of nodes in each cluster."""
        return np.bincount(self.labels)

    def mask(self, member: int) -> Mask:
        """Return one cluster."""
        return np.asarray(self.labels == member)

    def add_up(self, form: Form, complemented: bool) -> Floats:
        """Count the nodes and edges that a cluster touches. All others lie outside it."""
        graph = self.problem.graph
        tails, heads = self.labels[graph.tails], self.labels[graph.heads]

        def count(labels: Array, terms: Terms, where: Mask | bool = True) -> Floats:
            weights = np.broadcast_to(terms * where, labels.shape)
            return np.bincount(labels, weights, len(self.sizes)).astype(np.float64)

        own, other = (form.nodes, form.other_nodes)[:: -1 if complemented else 1]
        outside = count(self.labels, other)
        total = form.constant + count(self.labels, own) + (outside.sum() - outside)
        for tail, head, terms in form.by_ends(graph, complemented):
            if tail or head:
                total += count(tails if tail else heads, terms, (tails == heads) == (tail == head))
            else:
                at_tails = count(tails, terms)
                total += at_tails.sum() - at_tails - count(heads, terms, tails != heads)
        return np.asarray(total)

    def is_connected(self, complemented: bool) -> Mask:
        """Tell which clusters, or which complements, are connected."""
        graph, labels = self.problem.graph, self.labels
        if complemented:
            return np.array([is_connected(graph, labels != k) for k in range(len(self.sizes))])
        inside = labels[graph.tails] == labels[graph.heads]
        pieces = components(len(labels), graph.tails[inside], graph.heads[inside])
        return np.asarray(np.bincount(labels[np.unique(pieces, return_index=True)[1]]) == 1)


def _shortened(value: Exact) -> Fraction:
    value = Fraction(value)
    scale = Fraction(2) ** (200 + value.denominator.bit_length() - value.numerator.bit_length())
    return value if value.denominator < 2**8 else round(value * scale) / scale
