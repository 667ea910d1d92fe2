"""The restricted master problem: dual prices that stay well inside what the known columns allow.

The prices are a vector y of π for each node and then σ. With A for the columns, each a part and a
1, and the demand b = (1, ..., 1, k), the master maximises

    b·y + μ·(Σ log slack - PENALTY·Σ ((y - y⁰) / h)²),   where slack = cost - A·y.

The barrier keeps the prices central and the penalty keeps them near the stability centre y⁰, so
fewer parts have a negative reduced cost than at a vertex. If the number of parts is free, k and
σ are 0. The primal weight of a column is w = μ / slack, so the duality gap is μ for each column.

A primal-dual Newton step towards w·slack = μ solves the normal equations

    (Aᵀ·diag(w / slack)·A + the penalty's Hessian)·Δy = a residual.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from graphseg._arrays import Floats, Mask

# The entries of a vector of prices.
OF_NODES = slice(-1)
OF_PART = -1

# A column is in the support of the primal solution if it weighs more than this.
MIN_SUPPORT_WEIGHT = 0.01

PENALTY = 500
# The scale h of σ is so many times the sum of the nodes' scales, which leaves it all but free.
PART_SCALE = 1e3
MAX_NEWTON_STEPS = 12
# A new column starts with a slack of at least so many μ.
MIN_FIRST_SLACK = 3
# A step goes at most this share of the way to where a slack or a weight would be 0.
FRACTION_TO_BOUNDARY = 0.95
# The prices count as central after a full dual step, and a primal one of more than this length.
LONG_PRIMAL_STEP = 0.5
# The diagonal is raised by this share, so that rounding leaves the matrix positive definite.
REGULARISATION = 1e-13


class Master:
    """The known columns, each a part with its cost, and a primal and a dual solution.

    Most columns are near one of a few `references`. Each is stored as its difference from the
    nearest, and a 1 for that reference. So A = D·L, where D is sparse and L adds the references.
    """

    def __init__(
        self, references: Mask, n_parts: int | None, centre: Floats, scales: Floats
    ) -> None:
        """Start with no column, at the `centre` y⁰. `scales` is h for each node."""
        n_nodes = references.shape[1]
        self.demand = np.append(np.ones(n_nodes), n_parts or 0)
        self.prices = centre.copy()
        self.scales = scales
        self.masks = np.zeros((0, n_nodes), bool)
        self.costs = np.zeros(0)
        self.weights = np.zeros(0)

        self._centre = centre
        self._hessian = 2 * PENALTY * np.append(scales, PART_SCALE * scales.sum()) ** -2.0
        self._slacks = np.zeros(0)  # variables of their own; 0 for a column that is new
        self._known: set[bytes] = set()
        # The empty set is a reference too, for small parts.
        self._references = np.vstack([references, np.zeros(n_nodes, bool)]).astype(float)
        self._reference_columns = np.insert(self._references, n_nodes, 1 if n_parts else 0, axis=1)
        self._differences = scipy.sparse.csr_array((0, n_nodes + len(self._references)))

    def add(self, masks: Mask, costs: Floats) -> int:
        """Add the columns that are new, and return their number."""
        row_of = {key.tobytes(): row for row, key in enumerate(np.packbits(masks, axis=1))}
        new = [row for key, row in row_of.items() if key not in self._known]
        self._known.update(row_of)
        masks = masks[new]

        references = self._references
        distances = references.sum(axis=1) - 2 * masks @ references.T  # less the part's own size
        nearest = distances.argmin(axis=1)
        rows = np.hstack([masks - references[nearest], np.eye(len(references))[nearest]])
        blocks = [self._differences, scipy.sparse.csr_array(rows)]
        self._differences = scipy.sparse.vstack(blocks, format="csr")
        self.masks = np.vstack([self.masks, masks])
        self.costs = np.append(self.costs, costs[new])
        self.weights = np.append(self.weights, np.zeros(len(new)))
        self._slacks = np.append(self._slacks, np.zeros(len(new)))
        return len(new)

    def reduced_costs(self, prices: Floats) -> Floats:
        """Return by how much each column costs more than its price."""
        return self.costs - self._times(prices)

    def cover(self) -> Floats:
        """Return the primal weight on each node."""
        return self._transposed_times(self.weights)[OF_NODES]

    def shortfall(self) -> Floats:
        """Return what the primal weights lack of the demand: on each node, and in their sum."""
        return np.asarray(self.demand - self._transposed_times(self.weights))

    def restraint(self) -> float:
        """Return about how much the penalty holds the prices' total down."""
        return float(abs(self.shortfall() @ (self.prices - self._centre)))

    def integral_solution(self) -> Mask | None:
        """Return which columns weigh more than a half, if those are a partition."""
        is_chosen = self.weights > 0.5
        return is_chosen if (self.masks[is_chosen].sum(axis=0) == 1).all() else None

    def move_centre(self) -> None:
        """Make the prices the stability centre."""
        self._centre = self.prices.copy()

    def hold_part_price(self, scale: float) -> None:
        """Give σ this scale h, in place of one that leaves it all but free."""
        self._hessian[OF_PART] = 2 * PENALTY / scale**2

    def loosen(self, factor: float) -> None:
        """Divide the penalty by a factor."""
        self._hessian = self._hessian / factor

    def recentre(self, gap: float) -> int:
        """Move to the central prices for a duality gap, and return the number of Newton steps."""
        mu = gap / len(self.costs)
        is_new = self._slacks == 0
        first_slacks = np.maximum(abs(self.reduced_costs(self.prices)), MIN_FIRST_SLACK * mu)
        slacks = np.where(is_new, first_slacks, self._slacks)
        weights = np.where(is_new, mu / slacks, self.weights)

        n_steps = 0
        is_central = False
        while n_steps < MAX_NEWTON_STEPS and not is_central:
            to_prices, to_slacks, to_weights = self._newton_direction(mu, slacks, weights)
            dual_length = _step_length(slacks, to_slacks)
            primal_length = _step_length(weights, to_weights)
            self.prices = self.prices + dual_length * to_prices
            slacks = slacks + dual_length * to_slacks
            weights = weights + primal_length * to_weights
            n_steps += 1
            is_central = dual_length == 1 and primal_length > LONG_PRIMAL_STEP
        self._slacks = slacks
        self.weights = weights
        return n_steps

    def _newton_direction(
        self, mu: float, slacks: Floats, weights: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return the changes of the prices, of the slacks and of the weights."""
        ratios = weights / slacks
        hessian = mu * self._hessian
        dual_residual = self.reduced_costs(self.prices) - slacks
        # This is how the weights would change if the prices did not.
        centring = (mu - weights * slacks - weights * dual_residual) / slacks
        residual = self.demand - self._transposed_times(weights + centring)
        residual -= hessian * (self.prices - self._centre)

        differences = self._differences
        inner = (differences.T @ (differences * ratios[:, None])).toarray()
        normal = self._by_prices(self._by_prices(inner).T)
        np.fill_diagonal(normal, normal.diagonal() * (1 + REGULARISATION) + hessian)
        factors = scipy.linalg.cho_factor(normal, overwrite_a=True, check_finite=False)
        to_prices = scipy.linalg.cho_solve(factors, residual, check_finite=False)

        to_slacks = dual_residual - self._times(to_prices)
        to_weights = mu / slacks - weights - ratios * to_slacks
        return to_prices, to_slacks, to_weights

    def _times(self, prices: Floats) -> Floats:
        """Return A·y, which is the price of each column."""
        of_references = self._reference_columns @ prices
        return np.asarray(self._differences @ np.append(prices[OF_NODES], of_references))

    def _transposed_times(self, weights: Floats) -> Floats:
        """Return Aᵀ·w."""
        return self._by_prices(weights @ self._differences)

    def _by_prices(self, values: Floats) -> Floats:
        """Multiply by Lᵀ, which turns rows for nodes and references into rows for prices."""
        n_nodes = self.masks.shape[1]
        result: Floats = self._reference_columns.T @ values[n_nodes:]
        result[:n_nodes] += values[:n_nodes]
        return result


def _step_length(values: Floats, changes: Floats) -> float:
    """Return the share of a step that keeps some values positive."""
    steepest_fall = (-changes / values).max()
    return float(FRACTION_TO_BOUNDARY / max(steepest_fall, FRACTION_TO_BOUNDARY))
