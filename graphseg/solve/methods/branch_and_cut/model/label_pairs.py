"""A table of costs between labels, by the *local polytope*.

A binary variable tells whether an edge has one label at its tail and another at its head. Those
with one label at an end add up to the variable that gives that node that label. So once the nodes'
variables are whole, they are too.
"""

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.numerics.rounding import EPSILON, PRECISION, TINY
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.core.pairwise import PairwiseTerms, paid
from graphseg.solve.methods.branch_and_cut.model.numbering import LABEL_PAIR
from graphseg.solve.methods.branch_and_cut.model.program import ProgramBuilder, Span
from graphseg.solve.methods.branch_and_cut.model.rows import Forms

# Two floats of at most so many bits have an exact product, unless it underflows.
EXACT_FACTOR_BITS = PRECISION // 2


def pairwise_quantity(builder: ProgramBuilder, edges: PairwiseTerms, labels: Array) -> int:
    """Return the variable of what the edges pay, given that of each node and label."""
    costs = paid(edges.weights[:, None, None], edges.table)
    edge, at_tail, at_head = np.ix_(*map(np.arange, costs.shape))
    keys = edges.tails[edge], edges.heads[edge], at_tail, at_head
    pairs = builder.binaries(LABEL_PAIR, *keys).reshape(costs.shape)
    _require_marginals(builder, pairs, labels[edges.tails])
    _require_marginals(builder, pairs.swapaxes(1, 2), labels[edges.heads])

    is_loop = (edges.tails == edges.heads)[:, None, None]
    is_barred = np.isinf(costs) | (is_loop & ~np.eye(len(edges.table), dtype=bool))
    builder.fix(pairs[is_barred], 0)
    costs = np.where(is_barred, 0.0, costs)

    # Each edge pays one of its products.
    is_exact = _is_short(edges.weights) and _is_short(edges.table)
    sizes = abs(costs).max(axis=(1, 2))
    error = 0.0 if is_exact else float(EPSILON * sizes.sum() + TINY * len(sizes))
    low = exact_sum(np.r_[costs.min(axis=(1, 2)), -error])
    high = exact_sum(np.r_[costs.max(axis=(1, 2)), error])
    return builder.quantity(costs.ravel(), Forms.of(pairs.ravel()), Span(low, high), error)


def _require_marginals(builder: ProgramBuilder, pairs: Array, at_end: Array) -> None:
    """Say that the pairs with each label at one end, which is axis 1, add up to that label."""
    rows = np.arange(at_end.size)
    of_pairs = Forms.of(pairs.ravel()).added_to(rows.repeat(pairs.shape[2]))
    of_labels = (-Forms.of(at_end.ravel())).added_to(rows)
    builder.require_sums(len(rows), of_pairs, of_labels, radius=0.0)


def _is_short(factors: Array) -> bool:
    """Tell whether some numbers have few bits, and are too large for a product to underflow."""
    factors = factors[factors != 0]
    shifted = np.ldexp(np.frexp(factors)[0], EXACT_FACTOR_BITS)
    return bool(((shifted == np.trunc(shifted)) & (abs(factors) > TINY**0.5)).all())
