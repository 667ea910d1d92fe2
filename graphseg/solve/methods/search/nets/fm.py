"""Refinement of two blocks by the method of Fiduccia and Mattheyses (1982).

A pass moves the node that gains most, even if it loses, and locks it. When many moves in a row have
found nothing better, it returns to the best labels that it has seen. Passes repeat while they gain.

While a block is overloaded, only its nodes move. So a pass also restores the balance, and from a
block of one node it is greedy growing.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._background import in_background_if_large
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.nets.gains import Blocks, Rated, move, overload, tally
from graphseg.solve.methods.search.nets.netlist import PER_BLOCK, Netlist

MAX_PASSES = 12
# A pass ends after so many moves that found nothing better, or after this share of the nodes.
MAX_FRUITLESS_MOVES = 300
MAX_FRUITLESS_SHARE = 0.25
# A pin begins a pass in the queue only if its side of a cut net has at most so many.
MAX_BOUNDARY_PINS = 30
# Of equal gains, the one that changed last goes first. Each change lowers a key by this share of
# the mean weight.
RECENCY = 1e-11
# A move may overload a block by so many times the mean mass.
OVERSHOOT = 3.0
# Scanning so many nets counts as a read, and a change of a key as so many reads.
NETS_PER_READ = 4
HEAP_READS = 2
# The places of a node that is in no heap.
UNSEEN = -1
LOCKED = -2
NO_SIDE = -1


class _Queues(NamedTuple):
    """For each side, a heap of the nodes that may leave it."""

    heaps: Array
    lengths: Array
    place: Array
    key: Floats  # what a move loses
    moves: Array  # the nodes that the pass has moved


class _Rules(NamedTuple):
    max_fruitless: int
    overshoot: float
    recency: float


def refine_by_fm(netlist: Netlist, labels: Array, capacities: Floats) -> tuple[Rated, int]:
    """Return labels that are no worse, and the number of nets and pins that were read."""
    n_nodes = netlist.n_nodes
    blocks, cost = tally(netlist, labels, capacities)
    queues = _Queues(
        heaps=np.empty((2, n_nodes), np.int32),
        lengths=np.zeros(2, np.int64),
        place=np.empty(n_nodes, np.int32),
        key=np.empty(n_nodes),
        moves=np.empty(n_nodes, np.uint32),
    )
    rules = _Rules(
        max_fruitless=min(MAX_FRUITLESS_MOVES, 1 + int(MAX_FRUITLESS_SHARE * n_nodes)),
        overshoot=OVERSHOOT * float(blocks.loads.sum()) / n_nodes,
        recency=RECENCY * float(netlist.weights[:, PER_BLOCK].sum()) / (1 + netlist.n_nets),
    )
    excess, cost, n_reads = in_background_if_large(
        netlist.n_pins, lambda: _make_passes(netlist, blocks, queues, rules, cost)
    )
    return Rated(excess, cost, blocks.labels), n_reads


@kernel
def _make_passes(
    netlist: Netlist, blocks: Blocks, queues: _Queues, rules: _Rules, cost: float
) -> tuple[float, float, int]:
    """Return the overload and the cost of the best labels, and the reads."""
    labels, pulls = blocks.labels, blocks.pulls
    n_reads = 0
    best = _standing(blocks, cost)
    for number in range(MAX_PASSES):
        before = best
        n_touched = _list_boundary(netlist, blocks, queues, number > 0)
        n_reads += len(blocks.counts) // NETS_PER_READ
        n_moves = n_kept = 0
        is_undoing = False
        # Moves and their undoing share a loop, so that `move` is compiled once.
        while True:
            for i in range(n_touched):
                v = blocks.touched[i]
                blocks.is_touched[v] = False
                if not is_undoing and queues.place[v] != LOCKED and netlist.fixed[v] < 0:
                    loss = pulls[v, labels[v]] - pulls[v, 1 - labels[v]]
                    _enqueue(queues, signed(v), signed(labels[v]), loss - rules.recency * n_moves)
            n_reads += HEAP_READS * n_touched

            u = UNSEEN
            if not is_undoing and n_moves - n_kept < rules.max_fruitless:
                u = _next_node(netlist, blocks, queues, rules)
            if u != UNSEEN:
                queues.moves[n_moves] = u
                n_moves += 1
            elif n_moves > n_kept:
                is_undoing = True
                n_moves -= 1
                u = signed(queues.moves[n_moves])
            else:
                break

            target = 1 - signed(labels[u])
            cost += pulls[u, 1 - target] - pulls[u, target]
            n_touched, reads = move(netlist, blocks, u, target)
            n_reads += reads
            if not is_undoing and _standing(blocks, cost) < best:
                best = _standing(blocks, cost)
                n_kept = n_moves
        has_gained = best[:2] < before[:2]  # not just in the room that is left
        must_retry = number == 0 and best[0] > 0
        if not (has_gained or must_retry):
            break
    return best[0], best[1], n_reads


@step
def _standing(blocks: Blocks, cost: float) -> tuple[float, float, float]:
    """Rank the labels by overload, by cost, and then by how near a block is to its capacity."""
    excess = max(blocks.loads[0] - blocks.capacities[0], blocks.loads[1] - blocks.capacities[1])
    return max(excess, 0.0), cost, excess


@step
def _list_boundary(netlist: Netlist, blocks: Blocks, queues: _Queues, is_retry: bool) -> int:
    """Empty the queues, and list as `touched` the nodes that begin in them. Return their number."""
    labels = blocks.labels
    queues.lengths[0] = queues.lengths[1] = 0
    n_listed = 0
    for u in range(len(labels)):
        queues.place[u] = UNSEEN
        if is_retry and overload(blocks, labels[u]) > 0:  # its boundary may be empty, or too short
            blocks.is_touched[u] = True
            blocks.touched[n_listed] = u
            n_listed += 1
    for net in range(len(blocks.counts)):
        if 0 < min(blocks.counts[net, 0], blocks.counts[net, 1]) <= MAX_BOUNDARY_PINS:
            for pin in range(netlist.first_pin[net], netlist.first_pin[net + 1]):
                v = netlist.pins[pin]
                if blocks.counts[net, labels[v]] <= MAX_BOUNDARY_PINS and not blocks.is_touched[v]:
                    blocks.is_touched[v] = True
                    blocks.touched[n_listed] = v
                    n_listed += 1
    return n_listed


@step
def _enqueue(queues: _Queues, u: int, side: int, key: float) -> None:
    """Put a node in its side's heap, or change its key."""
    heap = queues.heaps[side]
    if queues.place[u] == UNSEEN:
        queues.place[u] = queues.lengths[side]
        queues.lengths[side] += 1
        queues.key[u] = np.inf
    has_fallen = key < queues.key[u]
    queues.key[u] = key
    if has_fallen:
        sift_up(heap, queues.place, queues.key, u, signed(queues.place[u]))
    else:
        sift_down(heap, queues.place, queues.key, u, signed(queues.place[u]), queues.lengths[side])


@step
def _next_node(netlist: Netlist, blocks: Blocks, queues: _Queues, rules: _Rules) -> int:
    """Lock and return the best node that may move, or `UNSEEN` if there is none."""
    while True:
        side = NO_SIDE
        least_key = np.inf
        for each in range(2):
            has_nodes = blocks.sizes[each] > 1 and queues.lengths[each] > 0
            may_give = overload(blocks, 1 - each) <= overload(blocks, each)
            if has_nodes and may_give and queues.key[queues.heaps[each, 0]] < least_key:
                side = each
                least_key = queues.key[queues.heaps[each, 0]]
        if side == NO_SIDE:
            return UNSEEN

        heap = queues.heaps[side]
        u = signed(heap[0])
        queues.lengths[side] -= 1
        length = queues.lengths[side]
        sift_down(heap, queues.place, queues.key, signed(heap[length]), signed(0), length)
        queues.place[u] = LOCKED
        room = blocks.capacities[1 - side] - blocks.loads[1 - side]
        if netlist.mass[unsigned(u)] <= room + max(rules.overshoot, overload(blocks, side)):
            return u
