"""One minimum cut for a table that is convex in the difference of the labels (Ishikawa, 2003).

With k labels, each node becomes a column of k - 1. The one in *layer* i is on the source side if
the node's label is above i, and infinite arcs down the column keep that consistent. Write y[i] and
z[j] for these sides at an edge's tail and head, and call

    c[i, j] = table[i + 1, j] + table[i, j + 1] - table[i, j] - table[i + 1, j + 1]

the *curvature*. The table is -Σ c[i, j]·y[i]·z[j], plus terms on one end alone. If no curvature is
negative, the table is *submodular*, and each product is an arc between two layers. That holds for
any convex function of the difference. A linear one has arcs only within layers. A limit on the
difference is an infinite arc from each layer.

The flow along an edge's arcs, summed over the layers below each label, is a message to its tail.
Those messages prove the minimum, so nothing here needs to allow for rounding.

Ishikawa (2003). Exact optimization for Markov random fields with convex priors. IEEE TPAMI 25(10).
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.flow.cuts import unary_cut
from graphseg.flow.infinities import OUTWEIGHING_FACTOR
from graphseg.graph.core import Graph
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.pairwise.form import Model, by_difference, rounding_in

# The most arcs of a layered graph. Each takes about 200 bytes.
MAX_ARCS = 16_000_000
# Beyond this, their capacities could add up to more than a graph takes.
MAX_ENERGY = 1e240


class Layering(NamedTuple):
    """A table as the arcs between the layers of an edge's ends, plus a term on each end."""

    forward: Floats  # by the tail's layer and the head's: the capacity from the tail
    backward: Floats  # the same, to the tail
    on_tail: Floats  # by label
    on_head: Floats
    n_arcs: int  # of the whole layered graph


class _Arcs(NamedTuple):
    """Some arcs of the layered graph. The three arrays have one shape."""

    tails: Array
    heads: Array
    capacities: Floats


def layering_of(model: Model) -> Layering | None:
    """Return a model's table as arcs, if it is submodular and they are not too many."""
    table = _continued(model.edges.table) if len(model.edges.table) > 1 else None
    if table is None:
        return None
    apart = table[1:, :-1] + table[:-1, 1:]
    together = table[:-1, :-1] + table[1:, 1:]
    is_flat = abs(apart - together) <= rounding_in(table) * np.maximum(abs(apart), abs(together))
    curvature = np.where(is_flat, 0.0, apart - together)
    if curvature.min() < 0:
        return None

    # An arc could run either way. This choice leaves no term on the ends if they agree for free.
    within = np.clip(table.diagonal(-1) - table.diagonal()[:-1], 0, curvature.diagonal())
    forward = np.tril(curvature, -1) + np.diag(within)
    backward = curvature - forward
    on_tail = table[:, 0] - np.r_[0, forward.sum(axis=1).cumsum()]
    on_head = table[0] - table[0, 0] - np.r_[0, backward.sum(axis=0).cumsum()]
    for terms in on_tail, on_head:  # a heavy edge would magnify what is only rounding
        terms[abs(terms) <= rounding_in(table) * abs(table).max()] = 0
    _bar_pairs(model.edges.table, forward)
    _bar_pairs(model.edges.table.T, backward.T)

    arcs_per_edge = np.count_nonzero(forward) + np.count_nonzero(backward)
    n_arcs = int(len(model.edges.weights) * arcs_per_edge + model.unary.size)
    is_moderate = n_arcs <= MAX_ARCS and model.greatest_energy() < MAX_ENERGY
    return Layering(forward, backward, on_tail, on_head, n_arcs) if is_moderate else None


def _continued(table: Floats) -> Floats | None:
    """Return a finite table. If it limits the difference, go on from there in straight lines."""
    is_finite = table < np.inf
    if is_finite.all():
        return table
    costs = by_difference(table)
    if costs is None:
        return None
    allowed = np.flatnonzero(costs < np.inf)
    if not len(allowed) or np.ptp(allowed) >= len(allowed):
        return None
    slopes = np.diff(costs[allowed]) if len(allowed) > 1 else np.zeros(1)
    labels = np.arange(len(table))
    places = np.subtract.outer(labels, labels) + labels[-1]
    nearest = places.clip(allowed[0], allowed[-1])
    beyond = places - nearest
    return np.asarray(costs[nearest] + beyond * np.where(beyond < 0, slopes[0], slopes[-1]))


def _bar_pairs(table: Floats, capacities: Floats) -> None:
    """Say by infinite arcs that if one end has a row's label, the other has at least so much."""
    least_allowed = (table[1:] < np.inf).argmax(axis=1)
    layers = np.flatnonzero(least_allowed)
    capacities[layers, least_allowed[layers] - 1] = np.inf


def by_layers(model: Model, layering: Layering) -> tuple[Array, Messages]:
    """Return the best labels and their proof."""
    tails, heads, _, _ = model.edges
    n_nodes, n_labels = model.unary.shape
    weights = _finite_weights(model)
    columns = np.arange(n_nodes * (n_labels - 1)).reshape(n_nodes, -1)
    unary = model.unary + np.outer(np.bincount(tails, weights, n_nodes), layering.on_tail)
    unary += np.outer(np.bincount(heads, weights, n_nodes), layering.on_head)

    terms, in_columns = _columns(unary, columns)
    i, j = np.nonzero(layering.forward)
    forward = _Arcs(columns[:, i][tails], columns[:, j][heads], _times(weights, layering.forward))
    back_i, back_j = np.nonzero(layering.backward)
    backward = _Arcs(
        columns[:, back_j][heads], columns[:, back_i][tails], _times(weights, layering.backward)
    )
    groups = [forward, backward, *in_columns]
    heavy = _heavy_capacity(model, layering, weights, terms)
    is_above, (forward_flows, backward_flows, *_) = _cut(terms, groups, heavy)

    is_below = np.less.outer(np.arange(n_labels - 1), np.arange(n_labels)).astype(float)
    messages = forward_flows @ is_below[i] - backward_flows @ is_below[back_i]
    messages += np.outer(weights, layering.on_tail)
    return is_above.sum(axis=1), Messages(messages, np.zeros(len(weights), bool))


def _finite_weights(model: Model) -> Floats:
    """Make an infinite weight just so large that no finite labelling would let it pay."""
    _, _, weights, table = model.edges
    if weights.max(initial=0) < np.inf:
        return weights
    entries = table[(table > 0) & (table < np.inf)].tolist() or [1.0]
    heavy = min(2 * model.greatest_energy() / min(entries), MAX_ENERGY / max(*entries, 1))
    return np.where(weights < np.inf, weights, heavy)


def _times(weights: Floats, capacities: Floats) -> Floats:
    return np.outer(weights, capacities[capacities != 0])


def _columns(unary: Floats, columns: Array) -> tuple[Floats, list[_Arcs]]:
    """Return the term of each node in a column, and the infinite arcs within the columns."""
    is_allowed = unary < np.inf
    # A barred label takes the term of the allowed one before it, or else of the first.
    first_allowed = is_allowed.argmax(axis=1)[:, None]
    stand_ins = np.where(is_allowed, np.arange(unary.shape[1]), first_allowed)
    stand_ins = np.maximum.accumulate(stand_ins, axis=1)
    terms = np.diff(np.take_along_axis(unary, stand_ins, axis=1), axis=1)
    terms[np.arange(terms.shape[1]) < first_allowed] = -np.inf
    terms[np.arange(terms.shape[1]) >= stand_ins[:, -1:]] = np.inf

    lower, upper = columns[:, :-1], columns[:, 1:]
    is_barred = ~is_allowed[:, 1:-1]
    down = _Arcs(upper, lower, np.full(lower.shape, np.inf))
    up = _Arcs(lower[is_barred], upper[is_barred], np.full(is_barred.sum(), np.inf))
    return terms, [down, up]


def _heavy_capacity(model: Model, layering: Layering, weights: Floats, terms: Floats) -> float:
    """Return what stands for an infinite capacity. A small one spares the proof a second flow."""
    tails, heads, _, _ = model.edges
    per_weight = np.array([layering.forward, layering.backward])
    is_finite = per_weight < np.inf
    degrees = np.bincount(np.r_[tails, heads], np.r_[weights, weights], len(terms))
    by_column = degrees * per_weight.sum(where=is_finite)
    by_column += abs(terms).sum(axis=1, where=np.isfinite(terms))
    # One column can be mended by itself, but a limit on the difference may take them all.
    most = by_column.max() if is_finite.all() else by_column.sum() + model.greatest_energy()
    return OUTWEIGHING_FACTOR * float(most) or 1.0


def _cut(terms: Floats, groups: list[_Arcs], heavy: float) -> tuple[Array, list[Floats]]:
    """Return the source side of a minimum cut, and the flow on each group of arcs."""
    tails, heads, capacities = (
        np.concatenate([field.ravel() for field in fields]) for fields in zip(*groups, strict=True)
    )
    # The solver would follow infinite arcs to fix nodes, and leave no flow to show why.
    capacities = np.minimum(capacities, heavy)
    keys, merged = np.unique(tails * terms.size + heads, return_inverse=True)
    totals = np.bincount(merged, capacities).astype(float)
    graph = Graph.from_edges(terms.size, *np.divmod(keys, terms.size), totals, directed=True)
    cut = unary_cut(graph, terms.ravel())

    # Parallel arcs share a flow by their capacities.
    shares = np.divide(capacities, totals[merged], out=np.zeros(len(merged)), where=capacities > 0)
    ends = np.cumsum([group.tails.size for group in groups])
    flows = np.split(cut.certificate[merged] * shares, ends[:-1])
    shaped = [flow.reshape(group.tails.shape) for flow, group in zip(flows, groups, strict=True)]
    return cut.mask.reshape(terms.shape), shaped
