"""A lower bound on the Potts energy, from one flow for each label.

An edge between two labels leaves the sets of both. So the energy is the sum, over the labels a with
their sets S, of cut(S)/2 + unary[S, a]. Give each label a flow within half the weights, and call a
node's term plus its net outflow its *reduced cost* for that label. As cut(S)/2 is at least the net
flow out of S, no labelling costs less than the sum of each node's least reduced cost. The best
flows reach the bound of the linear relaxation.

They are found by Lagrangian relaxation, with subgradient ascent. Each node has a Lagrange
multiplier y, its *price*. Each label takes the set that minimises cut(S)/2 + the sum over S of
unary[i, a] - y[i]: one minimum cut, which goes on from the label's last flow. The *Lagrangian* is
Σ y plus those minima. It steers the steps, but the bound that is kept is that of the reduced costs,
which is never lower. Prices rise where no label took the node, and fall where several did.
"""

import numpy as np

from graphseg._arrays import Array
from graphseg.flow.sums import finite_sum
from graphseg.solve.methods.pairwise.check import LabelPrices
from graphseg.solve.methods.pairwise.integers import STRENGTH_BITS, IntegerModel, Rounding

# Steps are halved after this many rounds in which the Lagrangian has not risen.
MAX_STALLED_ROUNDS = 5
# Steps and prices stay within these, so that no sum of integers overflows.
MAX_STEP = 2**STRENGTH_BITS
MIN_PRICE = -(2**STRENGTH_BITS)
MAX_PRICE = 8 * 2**STRENGTH_BITS
# In place of a label, for a node that none took or several did.
UNCLAIMED = -1


class LabelFlows:
    """The prices and flows so far, and the best `bound` that they have given, in units."""

    def __init__(self, model: IntegerModel) -> None:
        """Start with no flow."""
        n_labels, n_nodes = model.unary.shape
        self.model = model
        half_weights = model.links.on_arcs(model.weights.astype(np.int64) // 2)
        self.residuals = np.tile(half_weights, (n_labels, 1))  # by label, then by arc
        self.reduced_costs = model.unary.copy()
        # Halfway between a node's least term, which is 0, and its next.
        self.prices = np.partition(model.unary, 1, axis=0)[1] // 2
        self.bound = 0
        self.best_prices = np.zeros(n_nodes, np.int64)  # those that prove the bound
        self._subgradient: Array = np.zeros(n_nodes)
        self._lagrangian = -np.inf
        self._best_lagrangian = -np.inf
        self._step_scale = 1.0
        self._n_stalled = 0

    @property
    def round_work(self) -> float:
        """The work of a minimum cut for each label."""
        return self.model.sweep_work

    def ascend(self, target: int) -> Array:
        """Step towards the energy of a known labelling. Return the labels that claim the nodes."""
        if self._lagrangian > -np.inf:
            self._move_prices(target)
        return self._solve_subproblems()

    def certificate(self, rounding: Rounding) -> LabelPrices:
        """Return the best prices in the problem's own units and order."""
        prices = np.empty(len(self.prices))
        prices[rounding.nodes] = np.ldexp(self.best_prices, -rounding.shift)
        return LabelPrices(prices)

    def _solve_subproblems(self) -> Array:
        """Let every label take its set. Return the label that alone took each node, if one did."""
        labels = np.zeros(len(self.prices), np.int64)
        n_takers = np.zeros(len(self.prices), np.int64)
        self._lagrangian = self.prices.sum(dtype=float)
        for label, reduced_costs in enumerate(self.reduced_costs):
            excess = self.prices - reduced_costs
            taken = np.flatnonzero(self.model.links.source_side(self.residuals[label], excess))
            np.subtract(self.prices, excess, out=reduced_costs)  # the flow has moved the excess
            self._lagrangian -= excess[taken].sum(dtype=float)
            labels[taken] = label
            n_takers[taken] += 1
        self._subgradient = 1.0 - n_takers
        self._update_bound()
        return np.where(n_takers == 1, labels, UNCLAIMED)

    def _move_prices(self, target: int) -> None:
        """Take a subgradient step of Polyak's length."""
        self._halve_if_stalled()
        squared_norm = max(np.square(self._subgradient).sum(), 1)
        length = (target - self._lagrangian) / squared_norm
        change = (self._step_scale * length * self._subgradient).clip(-MAX_STEP, MAX_STEP)
        self.prices = (self.prices + change.astype(np.int64)).clip(MIN_PRICE, MAX_PRICE)

    def _update_bound(self) -> None:
        # As prices, the least reduced costs give no label any gain, and so prove their own sum.
        least = self.reduced_costs.min(axis=0)
        bound = int(finite_sum(least))
        if bound > self.bound:
            self.bound = bound
            self.best_prices = least

    def _halve_if_stalled(self) -> None:
        if self._lagrangian > self._best_lagrangian:
            self._best_lagrangian = self._lagrangian
            self._n_stalled = 0
            return
        self._n_stalled += 1
        if self._n_stalled == MAX_STALLED_ROUNDS:
            self._step_scale /= 2
            self._n_stalled = 0
