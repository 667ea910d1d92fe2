"""The level of every node, by divide and conquer on one residual network.

A block is a connected set of nodes whose arcs to all others are frozen: known to be cut at some λ,
paid for in the offsets, and left with no residual either way. Its mean level is Σoffset / Σslope.
A minimum cut just above that mean either takes the whole block, which then has one level, or splits
it into lower and higher parts. These keep their flow and become blocks in turn, so there are fewer
than 2n blocks in all.

Blocks are runs of one array of nodes, and touch nothing outside themselves: threads can share them.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, step
from graphseg.flow.network import SOURCE_SIDE, Network, Scratch, read_cut
from graphseg.flow.push_relabel import push, push_relabel, push_to_neighbours
from graphseg.flow.sums import add

# How far "just above" is, relative to the terms of the mean: more than their rounding error.
NUDGE = 2.0**-46
# A block has one level if no node is left with more excess than this share of its own terms.
BALANCED = 2.0**-34
# Below this many arcs for each node, a block is nearly a tree.
TREE_LIKE = 2.8
# Blocks up to this size are put in breadth-first order. Larger ones would then thrash the cache.
LARGE_BLOCK = 4096
PLACED, LARGE = 4, 8


class Problem(NamedTuple):
    """The terms of a parametric problem, and its division into blocks so far."""

    capacity: Floats
    symmetric: bool
    grain: float  # if not 0, a power of two to whose multiples λ·slope is rounded up
    bound: float  # no term needs to be larger than this to decide its node
    slope: Floats
    offset: Floats
    offset_error: Floats
    order: Array  # the nodes, block by block
    end: Array  # for the position at which a block starts, the position after it; else 0
    earlier_order: Array  # `order`, as it was before a run's last split
    block: Array  # by node: the position at which its block starts, if that is large
    level: Floats  # by node: a lower bound on the level, until it is the level
    ceiling: Floats  # by node: an upper bound


@kernel
def conquer(
    network: Network, problem: Problem, start: int, stop: int, once: bool, scratch: Scratch
) -> int:
    """Find all levels in a run of blocks, or stop after one split. Return where to go on."""
    while start < stop and not scratch.stop[0]:
        end = problem.end[start] or stop  # at the very start, there are no blocks yet
        if problem.end[start] and not _split(network, problem, problem.order[start:end], scratch):
            start = end
        else:
            _regroup(network, problem, start, end)
            if once:
                break
    return start


@step
def _split(network: Network, problem: Problem, nodes: Array, scratch: Scratch) -> bool:
    """Put a block's nodes on two sides, or else give them their level and return False."""
    low, high = problem.level[nodes[0]], problem.ceiling[nodes[0]]
    offset = offset_error = slope = slope_error = magnitude = 0.0
    for u in nodes:
        offset, offset_error = add(
            offset, offset_error + problem.offset_error[u], problem.offset[u]
        )
        slope, slope_error = add(slope, slope_error, problem.slope[u])
        magnitude += abs(problem.offset[u])
    mean = max(low, min((offset + offset_error) / (slope + slope_error), high)) if slope else 0.0
    nudge = NUDGE * max(magnitude / slope, abs(mean), 1e-290) if slope else 0.0

    trial, settled = mean + nudge, len(nodes) == 1 and slope > 0
    while not settled and not scratch.stop[0]:
        n_arcs = _set_excess(network, problem, nodes, trial)
        if n_arcs < TREE_LIKE * len(nodes):
            _pass_to_parents(network, nodes)
        else:
            push_to_neighbours(network, nodes)
        if n_arcs >= 2 * len(nodes) or len(nodes) > LARGE_BLOCK:  # or else it is a solved tree
            push_relabel(network, nodes, scratch)
        n_lower = read_cut(network, nodes, 0.0, False, scratch.queue)
        if slope == 0:
            for u in nodes:
                problem.level[u] = low if network.side[u] == SOURCE_SIDE else high
            return False
        if 0 < n_lower < len(nodes):
            trial = max(low, min(trial, high))
            for u in nodes:
                if network.side[u] == SOURCE_SIDE:
                    problem.ceiling[u] = trial
                else:
                    problem.level[u] = trial
            return True
        if trial < mean:
            settled = True
        elif n_lower:
            # Nodes too light to move the mean may lie far below it. A cut just below finds them.
            trial, settled = mean - nudge, _is_balanced(network, problem, nodes, mean)
        else:
            # Rounding in the flows outweighed the nudge.
            for u in nodes:
                nudge -= 2 * network.excess[u] / slope
            nudge *= 4
            trial = mean + nudge
    for u in nodes:
        problem.level[u] = mean
    return False


@step
def _set_excess(network: Network, problem: Problem, nodes: Array, trial: float) -> int:
    """Compute each excess afresh from the flow, so that errors do not pass from block to block.

    Return the number of arcs that are not frozen.
    """
    residual, n_arcs = network.residual, 0
    for u in nodes:
        # The nudge may be far below the rounding of these terms. If it were lost where they cancel,
        # a long path with one level would shed a single node at each split.
        inflow = error = 0.0
        for a in range(network.first[u], network.first[u + 1]):
            back = network.reverse[a]
            is_live = residual[a] + residual[back] > 0
            if problem.symmetric or is_live:
                flow = _net_flow(residual, problem.capacity, problem.symmetric, back, a)
                inflow, error = add(inflow, error, flow)
            n_arcs += is_live
        reward = trial * problem.slope[u]
        if problem.grain:
            reward = np.ceil(reward / problem.grain) * problem.grain
        term = (reward - problem.offset[u]) - problem.offset_error[u]
        if abs(term) > problem.bound:
            network.excess[u] = inflow + (problem.bound if term > 0 else -problem.bound)
        else:
            rest, error = add(inflow, error - problem.offset_error[u], -problem.offset[u])
            network.excess[u] = (rest + reward) + error
    return n_arcs


@step
def _pass_to_parents(network: Network, nodes: Array) -> None:
    """From the last node to the first, pass each excess or deficit on to earlier neighbours.

    As a small block is in breadth-first order, this gives a tree its maximum flow.
    """
    residual, height = network.residual, network.height
    for i in range(len(nodes)):
        height[nodes[i]] = i
    for i in range(len(nodes)):
        u = nodes[len(nodes) - 1 - i]
        for a in range(network.first[u], network.first[u + 1]):
            back = network.reverse[a]
            if (residual[a] + residual[back] > 0) & (height[network.head[a]] < height[u]):
                push(network, u, a, max(-residual[back], min(network.excess[u], residual[a])))


@step
def _net_flow(residual: Floats, capacity: Floats, symmetric: bool, a: int, back: int) -> float:
    if symmetric:
        return 0.5 * (residual[back] - residual[a])  # type: ignore[no-any-return]
    # The smaller capacity has the finer record.
    if capacity[a] < capacity[back]:
        return capacity[a] - residual[a]  # type: ignore[no-any-return]
    return residual[back] - capacity[back]  # type: ignore[no-any-return]


@step
def _is_balanced(network: Network, problem: Problem, nodes: Array, mean: float) -> bool:
    for u in nodes:
        if network.excess[u] > BALANCED * (abs(problem.offset[u]) + abs(mean) * problem.slope[u]):
            return False
    return True


@step
def _regroup(network: Network, problem: Problem, start: int, stop: int) -> None:
    """Freeze the arcs between the two sides of a run, and make each connected part a block."""
    order, end, side = problem.order, problem.end, network.side
    for i in range(start, stop):
        u = problem.earlier_order[i] = order[i]
        side[u] = side[u] == SOURCE_SIDE
    block = start
    for root in problem.earlier_order[start:stop]:
        if side[root] < PLACED:
            size = end[block] = _gather(network, problem, root, block)
            if size - block > LARGE_BLOCK:
                end[block] = block
                for u in order[block:size]:
                    side[u], problem.block[u] = LARGE, block
            block = size
    # Large blocks grow again from nothing, with their nodes in the earlier order: that of memory.
    if stop - start > LARGE_BLOCK:
        for u in problem.earlier_order[start:stop]:
            if side[u] == LARGE:
                order[end[problem.block[u]]] = u
                end[problem.block[u]] += 1


@step
def _gather(network: Network, problem: Problem, root: int, start: int) -> int:
    """Place a node's connected part of its side, breadth first. Return the position after it."""
    order, side, residual = problem.order, network.side, network.residual
    label = side[root]
    order[start], side[root] = root, label + PLACED
    i, size = start, start + 1
    while i < size:
        u = order[i]
        i += 1
        for a in range(network.first[u], network.first[u + 1]):
            v, back = network.head[a], network.reverse[a]
            is_live = residual[a] + residual[back] > 0
            if is_live & (side[v] == label):
                order[size], side[v] = v, label + PLACED
                size += 1
            elif is_live & (side[v] & SOURCE_SIDE != label):
                _freeze(network, problem, a if label == SOURCE_SIDE else back)
    return size


@step
def _freeze(network: Network, problem: Problem, a: int) -> None:
    """Arc a is cut from when its tail joins until its head does: charge one, refund the other."""
    offset, error, capacity = problem.offset, problem.offset_error, problem.capacity[a]
    tail, head = network.head[network.reverse[a]], network.head[a]
    offset[tail], error[tail] = add(offset[tail], error[tail], capacity)
    offset[head], error[head] = add(offset[head], error[head], -capacity)
    network.residual[a] = network.residual[network.reverse[a]] = 0.0


@kernel
def set_pins_aside(network: Network, problem: Problem) -> int:
    """Bound each level, and put the free nodes in `order`. Return how many they are.

    A node with an infinite offset has that level from the start, and its arcs are frozen.
    """
    level, n_free = problem.level, 0
    for u in range(len(level)):
        if abs(problem.offset[u]) == np.inf:
            level[u] = problem.ceiling[u] = problem.offset[u]
        else:
            level[u], problem.ceiling[u], problem.order[n_free] = -np.inf, np.inf, u
            n_free += 1
    for u in range(len(level)):
        if level[u] == problem.ceiling[u]:
            for a in range(network.first[u], network.first[u + 1]):
                if level[network.head[a]] < problem.ceiling[network.head[a]]:
                    _freeze(network, problem, a if level[u] < 0 else network.reverse[a])
    return n_free
