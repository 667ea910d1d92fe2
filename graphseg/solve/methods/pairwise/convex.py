"""Steepest descent, where the table is convex in the difference and the unary terms are convex too.

Such an energy is least if no set of nodes gains by a jump of one label up, or one down. The proof
is one flow. On each edge it lies between the edge's slopes below and above its present difference,
and at each node the net inflow lies between the slopes of its terms. The flow times the label is
then a message to the tail, and those messages meet the energy.

The flow always keeps the first condition. A maximum flow mends the second for the slopes above,
unless some set gains by jumping up, which it then does. The same follows downward, and spoils
nothing. With k labels that takes at most 2k cuts, on the graph itself. For a linear table, they
find the nested sets of a parametric cut.

Kolmogorov and Shioura (2009). New algorithms for convex cost tension problem with application to
computer vision. Discrete Optimization 6(4).
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.pairwise.form import Model, by_difference, rounding_in
from graphseg.solve.methods.pairwise.integers import STRENGTH_BITS, UNARY_CAP, Links

UP = 1
DOWN = -1


class Slopes(NamedTuple):
    """What one step up adds. Entries i and i + 1 are the slopes below and above place i."""

    of_nodes: Floats  # by node, then by label; infinite next to a barred label
    of_table: Floats  # by the tail's label less the head's, from the least such difference


def slopes_of(model: Model) -> Slopes | None:
    """Return the slopes of a model, if they all rise and no edge can pay an infinite amount."""
    _, _, weights, table = model.edges
    costs = by_difference(table) if len(table) > 1 else None
    if costs is None or costs.max() == np.inf or weights.max(initial=0) == np.inf:
        return None
    of_table = np.pad(np.diff(costs), 1, "edge")
    if (np.diff(of_table) < -rounding_in(table) * costs).any():
        return None

    unary = model.unary
    with np.errstate(invalid="ignore"):
        of_nodes = np.diff(unary, prepend=np.inf, append=np.inf)
    is_before_best = np.arange(len(table) + 1) <= unary.argmin(axis=1)[:, None]
    of_nodes = np.where(np.isnan(of_nodes), np.where(is_before_best, -np.inf, np.inf), of_nodes)
    allowance = rounding_in(table) * np.where(unary < np.inf, abs(unary), 0)
    if (of_nodes[:, 1:] + allowance < of_nodes[:, :-1]).any():
        return None
    return Slopes(of_nodes, np.maximum.accumulate(of_table))


def by_steepest_descent(model: Model, slopes: Slopes) -> tuple[Array, Messages]:
    """Return the best labels and their proof."""
    tails, heads, weights, table = model.edges
    links = Links.between(len(model.unary), tails, heads)
    most_flow = weights * abs(slopes.of_table).max()
    strength = links.strength(most_flow) or 1.0
    shift = STRENGTH_BITS - math.frexp(strength)[1]
    steepest = UNARY_CAP * strength  # which no flow can outweigh
    of_nodes = np.ldexp(slopes.of_nodes.clip(-steepest, steepest), shift).astype(np.int64)

    def edge_slopes() -> list[Array]:
        places = labels[tails] - labels[heads] + len(table) - 1
        products = (weights * slopes.of_table[places + side] for side in (0, 1))
        return [np.ldexp(product, shift).astype(np.int64) for product in products]

    labels = model.unary.argmin(axis=1)
    nodes = np.arange(len(labels))
    flows = np.clip(0, *edge_slopes())
    outflows = np.zeros(len(labels), np.int64)
    np.add.at(outflows, tails, flows)
    np.subtract.at(outflows, heads, flows)
    residual = np.empty(2 * len(weights), np.int64)
    backward = links.arcs.reverse[links.forward]

    for direction in UP, DOWN:
        rising, falling = (
            (links.forward, backward) if direction == UP else (backward, links.forward)
        )
        has_moved = True
        while has_moved:
            below, above = edge_slopes()
            residual[rising] = above - flows
            residual[falling] = flows - below
            own = of_nodes[nodes, labels + (direction == UP)]
            excess = -direction * (own + outflows)
            moved = links.source_side(residual, excess)
            flows = above - residual[rising]
            outflows = -direction * excess - own
            labels += direction * moved
            has_moved = bool(moved.any())

    steps = np.arange(len(table)) - labels[tails, None]
    messages = np.ldexp(flows, -shift)[:, None] * steps
    return labels, Messages(messages, np.zeros(len(weights), bool))
