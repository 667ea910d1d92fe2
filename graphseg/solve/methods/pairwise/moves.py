"""Moves that lower an energy: α-expansions, jumps, and the fusion of two labellings.

In a move, each node keeps its label or takes the one proposed to it. An α-expansion proposes α to
all (Boykov, Veksler and Zabih, 2001), and a jump the next label up or down. The
best move is a minimum cut whose source side moves. A node's excess is what it gains by moving.

That needs each edge to be *submodular*: it pays no more for moving both ends, plus neither, than
for moving one, plus the other. So it is in the expansions of a metric, and in the jumps of a convex
table. Any other edge is overcharged for moving one end alone. The move may then not be the best,
but it never raises the energy.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, unsigned
from graphseg.graph.components import components
from graphseg.solve.methods.pairwise.integers import IntegerModel, edge_cost

JUMPS = 1, -1


class _Move(NamedTuple):
    """The label proposed to each node, and the network that chooses who takes it."""

    proposal: Array
    residual: Array
    excess: Array


def n_moves(model: IntegerModel) -> int:
    """Return the number of moves: the expansions, and then the jumps if labels have an order."""
    return len(model.unary) + (0 if model.is_potts else len(JUMPS))


def descend(model: IntegerModel, labels: Array, order: Iterable[int], residuals: Array) -> bool:
    """Make moves in this order, in place. Stop, and return True, once none can gain.

    `residuals` may hold a flow for each label. A Potts model's dual leaves a move little to do.
    """
    n_labels = len(model.unary)
    n_arcs = len(model.links.arcs.head)
    move = _Move(np.empty_like(labels), np.empty(n_arcs, np.int64), np.empty_like(labels))
    tried: set[int] = set()
    for number in order:
        if number in tried:
            continue
        is_expansion = number < n_labels
        if is_expansion:
            move.proposal.fill(number)
        else:
            np.clip(labels + JUMPS[number - n_labels], 0, n_labels - 1, out=move.proposal)
        _build_move(model, residuals, labels, move)
        # The smallest best set is empty unless it lowers the energy.
        moved = model.links.source_side(move.residual, move.excess)
        has_moved = moved.any()
        if has_moved:
            np.copyto(labels, move.proposal, where=moved)
            tried.clear()
        if is_expansion or not has_moved:  # the same jump may gain again
            tried.add(number)
        if len(tried) == n_moves(model):
            return True
    return False


@kernel
def _build_move(model: IntegerModel, residuals: Array, labels: Array, move: _Move) -> None:
    """Fill in the network whose source side takes the proposed labels.

    What an edge adds if both ends move is shared between them, and its arcs hold what it adds
    beyond that if just one does. To change the shares is to send flow along the edge.
    """
    links = model.links
    for u in range(len(labels)):
        old, new = unsigned(labels[u]), unsigned(move.proposal[u])
        # A node that has the label already is kept off the source side by a deficit.
        move.excess[u] = model.unary[old, u] - model.unary[new, u] - (old == new)
    for edge in range(len(links.forward)):
        u, v, a = links.tails[edge], links.heads[edge], links.forward[edge]
        old_u, new_u = unsigned(labels[u]), unsigned(move.proposal[u])
        old_v, new_v = unsigned(labels[v]), unsigned(move.proposal[v])
        now = edge_cost(model, edge, old_u, old_v)
        if_tail = edge_cost(model, edge, new_u, old_v) - now
        if_head = edge_cost(model, edge, old_u, new_v) - now
        if_both = edge_cost(model, edge, new_u, new_v) - now

        tail_share = if_both >> 1
        if len(residuals):  # the new label's flow, less the old one's if both ends have that
            tail_share = residuals[old_u, a] * (old_u == old_v) - residuals[new_u, a]
        tail_share = min(max(tail_share, if_both - if_head), if_tail)
        head_share = if_both - tail_share
        move.excess[u] -= tail_share
        move.excess[v] -= head_share
        move.residual[a] = if_tail - tail_share
        move.residual[links.arcs.reverse[a]] = max(if_head - head_share, 0)


def fuse(model: IntegerModel, labels: Array, trial: Array) -> Array:
    """Take the trial's labels on each connected region of difference where they cost less.

    No edge joins two such regions, so each changes the energy independently of the others.
    """
    differs = labels != trial
    nodes = np.flatnonzero(differs)
    position = np.cumsum(differs) - 1  # of each of those among them
    edges = np.flatnonzero(differs[model.links.tails] | differs[model.links.heads])
    tails, heads = model.links.tails[edges], model.links.heads[edges]
    is_inner = differs[tails] & differs[heads]
    region = components(len(nodes), position[tails[is_inner]], position[heads[is_inner]])

    on_nodes = model.unary[trial[nodes], nodes] - model.unary[labels[nodes], nodes]
    on_edges = model.on_edges(trial)[edges] - model.on_edges(labels)[edges]
    inner_ends = np.where(differs[tails], tails, heads)
    change = np.bincount(region, on_nodes)
    change = change + np.bincount(region[position[inner_ends]], on_edges, len(change))

    taken = nodes[change[region] < 0]
    fused = labels.copy()
    fused[taken] = trial[taken]
    return fused
