"""Check the Lagrangian dual of a Potts model, by one minimum cut for each label.

Take each node's least term off all its terms, and let y be any prices. With k labels, a node is
outside k - 1 of their sets. So, but for those least terms, no labelling costs less than

    Σ min over S of (cut(S)/2 + unary[S, a] + y(~S)) over the labels a, less (k - 1)·Σ y.

Here y(~S) is the sum of the prices outside S. The checker reads the model from the problem itself,
and verifies each minimum cut against its flow. It trusts none of the solver's flows or rounding.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.compile.energy import CutEnergy
from graphseg.costs.numerics.rounding import Exact, add_down, scale_down
from graphseg.costs.numerics.summation import exact_sum
from graphseg.flow.cuts import unary_cut
from graphseg.flow.infinities import made_finite
from graphseg.graph.core import Graph
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.partitions import required_cut_weights
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.pairwise.form import SUPPORTS


class LabelPrices(NamedTuple):
    """A price (Lagrange multiplier) for each node, above its least term. Two labels need none."""

    prices: Floats | None

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check that the prices, and what each label gains by a cut, add up to the claim."""
        weights = required_cut_weights(problem)
        unary = unary_with_seeds(problem)
        n_nodes, n_labels = unary.shape
        if self.prices is None:
            fits = n_labels in (1, 2)
        else:
            has_one_each = self.prices.shape == (n_nodes,)
            fits = n_labels > 0 and has_one_each and bool(np.isfinite(self.prices).all())
        require(fits and weights.min(initial=0) >= 0, "the prices do not fit the problem")

        if self.prices is None:
            outside = unary[:, 0] if n_labels == 2 else np.full(n_nodes, np.inf)
            total = _min_sum(problem.graph, weights, unary[:, -1], outside)
        else:
            total = _dual_bound(problem.graph, weights, unary, self.prices)
        require(total >= claim, "the labels' minimum cuts are lower than the bound needs")


def unary_with_seeds(problem: Problem) -> Floats:
    """Return what each node pays for each label. It is +inf for all but a seed's own."""
    n_labels = problem.n_parts or 0
    unary = problem.unary if problem.unary.size else np.zeros((problem.graph.n_nodes, n_labels))
    if problem.free.all():
        return unary
    is_own_label = problem.fixed[:, None] == np.arange(n_labels)
    return np.where(problem.free[:, None] | is_own_label, unary, np.inf)


def _dual_bound(graph: Graph, weights: Floats, unary: Floats, prices: Floats) -> Exact:
    """Return the bound that some prices give, rounded up if every energy is a whole number."""
    half_weights = scale_down(weights, Fraction(1, 2)).clip(0)
    least = unary.min(axis=1)
    n_labels = unary.shape[1]
    total: Exact = exact_sum(least) - (n_labels - 1) * exact_sum(prices)
    for terms in unary.T:
        is_barred = np.isinf(terms)
        above_least = add_down(np.where(is_barred, least, terms), -least)
        total += _min_sum(graph, half_weights, np.where(is_barred, np.inf, above_least), prices)
    if all((terms == np.floor(terms)).all() for terms in (weights, unary)):
        return Fraction(math.ceil(total))
    return total


def _min_sum(graph: Graph, cut: Floats, inside: Floats, outside: Floats) -> Exact:
    """Return the least of a sum over all sets. An infinite term bars a node from that side."""
    stays_out = np.isinf(inside)
    stays_in = np.isinf(outside)
    # A node with no choice pays its finite term on either side.
    energy = CutEnergy(
        constant=Fraction(),
        inside=np.where(stays_out, outside, inside),
        outside=np.where(stays_in, inside, outside),
        cut=cut,
    ).without_negative_nodes()
    network = graph.with_weights(made_finite(cut, float(abs(energy.unary).sum())))
    found = unary_cut(network, np.select([stays_out, stays_in], [np.inf, -np.inf], energy.unary))
    found.verify()
    return energy._replace(cut=network.weights).value(network, found.mask)
