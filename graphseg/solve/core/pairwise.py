"""Terms by which each edge pays its weight times ``table[a, b]``, for the labels at its ends."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import Exact
from graphseg.costs.numerics.summation import split_digits


class PairwiseTerms(NamedTuple):
    """Edges, and a table with a row for the tail's label and a column for the head's.

    The edges may be loops, or parallel. Their weights are positive. A weight or an entry may be
    +inf, and then its product with 0 is 0. If a weight is infinite, no entry is negative.
    """

    tails: Array
    heads: Array
    weights: Floats
    table: Floats

    def exact_value(self, labels: Array) -> Exact:
        """Return what the edges pay, as a fraction or +inf."""
        entries = self.table[labels[self.tails], labels[self.heads]]
        is_paid = entries != 0
        weights = self.weights[is_paid]
        if np.isinf(entries).any() or np.isinf(weights).any():
            return math.inf
        distinct, groups = np.unique(entries[is_paid], return_inverse=True)
        total = Fraction()
        for (digit,) in split_digits([weights], len(weights)):
            sums = np.bincount(groups, digit)
            for entry, weight in zip(distinct.tolist(), sums.tolist(), strict=True):
                total += Fraction(entry) * Fraction(weight)
        return total

    def merged(self, parent: Array) -> "PairwiseTerms":
        """Return the same terms, once the nodes that have one parent are one node."""
        return self._replace(tails=parent[self.tails], heads=parent[self.heads])


def paid(weights: Floats, entries: Floats) -> Floats:
    """Multiply weights by entries of a table. Even an infinite weight pays nothing for a 0."""
    return np.asarray(np.where(entries == 0, 0.0, weights) * entries)


def greatest_finite_energy(edges: PairwiseTerms, unary: Floats) -> float:
    """Add up the greatest finite amount that each node and each edge can pay, or 0 if more."""
    _, _, weights, table = edges
    with np.errstate(over="ignore"):
        on_nodes = unary.max(axis=1, initial=0, where=unary < np.inf).sum()
        on_edges = weights.sum(where=weights < np.inf) * table.max(initial=0, where=table < np.inf)
        return float(on_nodes + on_edges)
