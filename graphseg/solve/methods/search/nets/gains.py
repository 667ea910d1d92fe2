"""A partition of a netlist, with a cache of what every move gains.

A net *pulls* one of its pins to a block by `per_block` if any of its other pins is there, and by
`if_cut` if all of them are. So a move gains the pull to the new block, less that to the old one.
A net's pulls change only when a block's count of its pins is next to none or to all. So most moves
read no pin of a large net.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.nets.netlist import IF_CUT, PER_BLOCK, Netlist


class Blocks(NamedTuple):
    """Labels, and all that follows from them."""

    labels: Array
    capacities: Floats
    loads: Floats
    sizes: Array  # by block: the number of its nodes
    counts: Array  # by net and block: the number of its pins
    pulls: Floats  # by node and block
    touched: Array  # a list of the nodes whose pulls the last move changed
    is_touched: Mask


class Rated(NamedTuple):
    """Labels and how good they are. The least `rank` is the best."""

    overload: float
    cost: float
    labels: Array

    @property
    def rank(self) -> tuple[float, float]:
        """What labels are compared by."""
        return self.overload, self.cost


def tally(netlist: Netlist, labels: Array, capacities: Floats) -> tuple[Blocks, float]:
    """Return the blocks of a copy of some labels, and their cost."""
    n_blocks = len(capacities)
    blocks = Blocks(
        labels=labels.astype(np.uint32),
        capacities=capacities,
        loads=np.zeros(n_blocks),
        sizes=np.zeros(n_blocks, np.int32),
        counts=np.zeros((netlist.n_nets, n_blocks), np.int32),
        pulls=np.zeros((netlist.n_nodes, n_blocks)),
        touched=np.empty(netlist.n_nodes + 1, np.uint32),
        is_touched=np.zeros(netlist.n_nodes, bool),
    )
    return blocks, _tally(netlist, blocks, np.empty(n_blocks + 1, np.uint32))


@kernel
def _tally(netlist: Netlist, blocks: Blocks, met: Array) -> float:
    labels, counts = blocks.labels, blocks.counts
    for u in range(len(labels)):
        blocks.loads[labels[u]] += netlist.mass[u]
        blocks.sizes[labels[u]] += 1
    cost = 0.0
    for net in range(len(counts)):
        start, end = netlist.first_pin[net], netlist.first_pin[net + 1]
        per_block, if_cut = netlist.weights[net, PER_BLOCK], netlist.weights[net, IF_CUT]
        n_met = 0
        for pin in range(start, end):
            block = labels[netlist.pins[pin]]
            met[unsigned(n_met)] = block
            n_met += counts[net, block] == 0
            counts[net, block] += 1
        cost += per_block * (n_met - 1) + if_cut * (n_met > 1)

        n_others = signed(end - start) - 1
        for i in range(n_met):
            block = met[i]
            count = counts[net, block]
            if per_block == 0 and count < n_others:
                continue
            for pin in range(start, end):
                u = netlist.pins[pin]
                n_there = count - (labels[u] == block)
                blocks.pulls[u, block] += per_block * (n_there > 0) + if_cut * (n_there == n_others)
    return cost


@step
def overload(blocks: Blocks, block: int) -> float:
    """Return by how much a block is beyond its capacity."""
    excess: float = blocks.loads[block] - blocks.capacities[block]
    return max(excess, 0.0)


@step
def move(netlist: Netlist, blocks: Blocks, u: int, target: int) -> tuple[int, int]:
    """Move a node. Return the number of `touched` nodes, and of the nets and pins that were read.

    The caller must reset `is_touched`.
    """
    labels, counts = blocks.labels, blocks.counts
    node = unsigned(u)
    home = labels[node]
    n_touched = n_reads = 0
    for sign in range(-1, 2, 2):  # it leaves, and then it joins
        block = home if sign < 0 else unsigned(target)
        blocks.loads[block] += sign * netlist.mass[node]
        blocks.sizes[block] += sign
        for i in range(netlist.first_net[node], netlist.first_net[node + 1]):
            net = netlist.nets[i]
            count = counts[net, block] - (sign < 0)  # without the node
            counts[net, block] += sign
            start, end = netlist.first_pin[net], netlist.first_pin[net + 1]
            n_rest = signed(end - start) - 2  # beside the node and the pin that is pulled
            per_block = netlist.weights[net, PER_BLOCK] * (count <= 1)
            if_cut = netlist.weights[net, IF_CUT] * (count >= n_rest)
            n_reads += 1
            if per_block + if_cut == 0:
                continue
            n_reads += n_rest
            for pin in range(start, end):
                v = netlist.pins[pin]
                n_there = count - (labels[v] == block)
                change = (per_block * (n_there == 0) + if_cut * (n_there == n_rest)) * (v != node)
                blocks.pulls[v, block] += sign * change
                is_new = (change != 0) & (not blocks.is_touched[v])
                blocks.touched[unsigned(n_touched)] = v
                blocks.is_touched[v] |= is_new
                n_touched += is_new
    labels[node] = target
    return n_touched, n_reads
