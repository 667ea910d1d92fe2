"""Push-relabel: move excess to deficits until none can reach one.

Goldberg and Tarjan's method, first in first out, with Goldberg's partial augmentations and the
global relabelling and gap heuristics. It works on one block of nodes, which no residual arc joins
to any other node. The invariants:

1. No residual is negative, and a push leaves an arc and its reverse with the same total.
2. A node has height 0 exactly when it has a deficit.
3. Among reachable nodes, no residual arc descends by more than 1. So a height is a
   lower bound on the distance to a deficit. Flow goes only along admissible arcs, which descend.
4. Arcs before `current[u]` are not admissible.

Only global relabelling, which finds true distances, may conclude that the work is done. The
heuristics that mark nodes unreachable can therefore cost time, but never the answer.

There is no tolerance. A saturating push subtracts a residual from itself, which gives zero in
floats as it does in integers. Inner tests join with `&`, as `and` would cost a second branch.
"""

from typing import Any

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, prefetch, step
from graphseg.flow.network import PATH_LENGTH, Network, Scratch, new_scratch, read_cut
from graphseg.flow.workers import run_task

UNREACHABLE = 2**31 - 1
# Relabel globally after this much work for each arc of the reachable nodes, and `BASE_WORK` more.
WORK_PER_ARC = 1.5
BASE_WORK = 400
# The work of one relabel, where a push counts 1.
RELABEL_WORK = 12
# Between global relabellings, heights may rise to twice the number of reachable nodes, plus this.
SPARE_HEIGHTS = 16
# After this many rounds every search is complete, which restores the textbook time bound.
SHALLOW_ROUNDS = 40
# Up to this many nodes, nothing is gained by prefetching.
FITS_IN_CACHE = 2000
# How many places ahead in its queue global relabelling prefetches, and discharging.
RELABEL_LOOKAHEAD = 12
DISCHARGE_LOOKAHEAD = 6
# In place of a margin: no cut is to be read.
NO_CUT = -1


def maximise_flow(network: Network, margin: int = NO_CUT) -> None:
    """Make the flow of a whole network a maximum one. Given a `margin`, `read_cut` with it."""
    nodes = np.arange(len(network.excess), dtype=np.uint32)
    run_task(
        lambda stop: _maximise(network, nodes, new_scratch(len(nodes), stop), margin),
        len(network.head),
    )


@kernel
def _maximise(network: Network, nodes: Array, scratch: Scratch, margin: int) -> None:
    push_to_neighbours(network, nodes)
    push_relabel(network, nodes, scratch)
    if margin != NO_CUT:
        read_cut(network, nodes, margin, True, scratch.queue)


@step
def push_relabel(network: Network, nodes: Array, scratch: Scratch) -> None:
    """Make the flow among these nodes a maximum one, starting from the flow that they have."""
    n_found = 0
    for u in nodes:  # list those with no deficit, at height 1, without a branch
        network.height[u] = network.excess[u] >= 0
        scratch.found[n_found] = u
        n_found += network.excess[u] >= 0
    rounds = 0
    while n_found < len(nodes) and not scratch.stop[0]:
        n_found = _find_first_layer(network, scratch, n_found, rounds < SHALLOW_ROUNDS)
        n_found, n_active = _relabel_globally(network, scratch, n_found)
        if n_active == 0:
            break
        n_found = _discharge_in_turn(network, scratch, n_found, len(nodes))
        rounds += 1


@step
def push(network: Network, u: int, a: int, amount: float) -> None:
    """Move some of a node's excess along one of its arcs."""
    network.residual[a] -= amount
    network.residual[network.reverse[a]] += amount
    network.excess[u] -= amount
    network.excess[network.head[a]] += amount


@step
def push_to_neighbours(network: Network, nodes: Array) -> None:
    """Cancel each excess against the deficits next to it, which needs no heights."""
    first, excess = network.first, network.excess
    for u in nodes:
        if excess[u] > 0:
            for a in range(first[u], first[u + 1]):
                spare = min(network.residual[a], -excess[network.head[a]])
                if spare > 0:
                    push(network, u, a, min(excess[u], spare))
                    if excess[u] == 0:
                        break


@step
def _find_first_layer(network: Network, scratch: Scratch, n_found: int, shallow: bool) -> int:
    """Mark all of `found` unreachable but those next to a deficit, and return their number.

    `found` comes in with every reachable node that has no deficit.
    """
    height, found = network.height, scratch.found
    size = 0
    for u in found[:n_found]:
        spare = network.residual.dtype.type(0)
        if height[u] == 1:
            for a in range(network.first[u], network.first[u + 1]):
                spare += network.residual[a] * (height[network.head[a]] == 0)
        height[u] = 1 if spare > 0 else UNREACHABLE
        if spare > 0:
            found[size] = u
            scratch.demand[size] = spare if shallow else np.inf
            size += 1
    return size


@step
def _relabel_globally(network: Network, scratch: Scratch, size: int) -> tuple[int, int]:
    """Find the nodes that can reach a deficit, by breadth-first search, with distance as height.

    `found` comes in with the first layer, and leaves with all layers, the nearest first. A branch
    ends once its excess meets its `demand`, all that its last arcs can deliver: the inside of a
    region full of excess is then never visited. Return the number found, and how many of
    those have an excess.
    """
    first, head, height, found = network.first, network.head, network.height, scratch.found
    i = n_active = 0
    while i < size:
        if i + RELABEL_LOOKAHEAD < size and size > FITS_IN_CACHE:
            later = found[i + RELABEL_LOOKAHEAD]
            sooner = found[i + RELABEL_LOOKAHEAD // 2]
            _prefetch_ahead(network, later, sooner)
        v = found[i]
        unmet = scratch.demand[i] - network.excess[v]
        i += 1
        network.current[v] = first[v]
        n_active += network.excess[v] > 0
        if unmet > 0:
            for a in range(first[v], first[v + 1]):
                u = head[a]
                # Here `and` pays: most nodes are found, and their residuals need not be loaded.
                if height[u] == UNREACHABLE and network.residual[network.reverse[a]] > 0:
                    height[u] = height[v] + 1
                    found[size] = u
                    scratch.demand[size] = unmet
                    size += 1
    return size, n_active


@step
def _discharge_in_turn(network: Network, scratch: Scratch, n_found: int, n_nodes: int) -> int:
    """Discharge active nodes from a queue until the heights are stale. Return `found`'s length."""
    queue = scratch.queue[: n_nodes + 1]  # a ring, which holds a node just while it has an excess
    gap = min(n_nodes + 1, 2 * n_found + SPARE_HEIGHTS)  # no node this high can reach a deficit
    for label in range(gap):
        scratch.population[label] = 0
    # One wave from the farthest nodes merges the excesses that would follow each other.
    front, back = 0, 0
    n_arcs = np.int64(0)
    for i in range(n_found):
        u = scratch.found[n_found - 1 - i]
        scratch.population[network.height[u]] += 1
        n_arcs += np.int64(network.first[u + 1] - network.first[u])
        if network.excess[u] > 0 and network.height[u] > 1:
            _push_admissible(network, u)
        queue[back] = u
        back += network.excess[u] > 0
    budget = int(WORK_PER_ARC * n_arcs) + BASE_WORK
    while front != back and budget > 0 and not scratch.stop[0]:
        if front + DISCHARGE_LOOKAHEAD < back and n_nodes > FITS_IN_CACHE:
            later = queue[front + DISCHARGE_LOOKAHEAD]
            sooner = queue[front + DISCHARGE_LOOKAHEAD // 2]
            _prefetch_ahead(network, later, sooner)
        start = queue[front]
        front = front + 1 if front < n_nodes else 0
        while network.excess[start] > 0 and network.height[start] < gap:
            length, gap, n_relabels = _find_path(network, scratch, start, gap)
            n_found, back = _augment(network, scratch, start, length, n_found, queue, back)
            budget -= length + RELABEL_WORK * n_relabels
    return n_found


@step
def _push_admissible(network: Network, u: int) -> None:
    for a in range(network.first[u], network.first[u + 1]):
        if _is_admissible(network, a, network.height[u]):
            push(network, u, a, min(network.excess[u], network.residual[a]))
            if network.excess[u] == 0:
                break


@step
def _is_admissible(network: Network, a: int | np.uint64, label: int) -> Any:
    return (network.height[network.head[a]] < label) & (network.residual[a] > 0)


@step
def _find_path(network: Network, scratch: Scratch, start: int, gap: int) -> tuple[int, int, int]:
    """Fill `path` with a few admissible arcs: advance where there is one, else relabel and retreat.

    Return the path's length, which is 0 if `start` is unreachable, the gap, and the relabels made.
    """
    u = start
    length, n_relabels = 0, 0
    while network.height[start] < gap:
        a = _admissible_arc(network, u)
        if a < network.first[u + 1]:
            network.current[u] = scratch.path[length] = a
            u = network.head[a]
            length += 1
            if length == PATH_LENGTH or network.excess[u] != 0:
                return length, gap, n_relabels
        else:
            gap = _relabel(network, scratch.population, u, gap)
            n_relabels += 1
            length = max(length - 1, 0)
            u = network.head[scratch.path[length - 1]] if length else start
    return 0, gap, n_relabels


@step
def _admissible_arc(network: Network, u: int) -> int:
    """Return a node's first admissible arc, or else the end of its arcs."""
    label = network.height[u]
    a = np.uint64(network.current[u])
    end = network.first[u + 1]
    while a < end and not _is_admissible(network, a, label):
        a += np.uint64(1)
    return a  # type: ignore[return-value]


@step
def _relabel(network: Network, population: Array, u: int, gap: int) -> int:
    """Relabel a node to one above its lowest residual neighbour. Return the gap's height."""
    height = network.height
    lowest = UNREACHABLE
    for a in range(network.first[u], network.first[u + 1]):
        # A full arc is ruled out by arithmetic, which is faster here than a branch.
        lowest = min(lowest, height[network.head[a]] + UNREACHABLE * (network.residual[a] <= 0))
    network.current[u] = network.first[u]
    population[height[u]] -= 1
    if population[height[u]] == 0:
        gap = height[u]
    if lowest + 1 < gap:
        height[u] = lowest + 1
        population[lowest + 1] += 1
    else:
        height[u] = UNREACHABLE
    return gap


@step
def _augment(
    network: Network, scratch: Scratch, u: int, length: int, n_found: int, queue: Array, back: int
) -> tuple[int, int]:
    """Push along `path`, all that each arc takes. Return the ends of `found` and `queue`."""
    excess, path = network.excess, scratch.path
    for k in range(length):
        v = network.head[path[k]]
        was_idle = excess[v] <= 0
        push(network, u, path[k], min(excess[u], network.residual[path[k]]))
        if network.height[v] == 0 and excess[v] >= 0:  # a deficit is filled
            network.height[v] = 1
            network.current[v] = network.first[v]
            scratch.found[n_found] = v
            scratch.population[1] += 1
            n_found += 1
        # A node becomes active if the path's next arc cannot take all that it now has.
        if was_idle and excess[v] > (network.residual[path[k + 1]] if k + 1 < length else 0):
            queue[back] = v
            back = back + 1 if back + 1 < len(queue) else 0
        u = v
    return n_found, back


@step
def _prefetch_ahead(network: Network, later: int, sooner: int) -> None:
    """Load a later node of a queue, and the arcs of a sooner one, which was loaded before."""
    prefetch(network.first, later)
    prefetch(network.excess, later)
    prefetch(network.current, later)
    prefetch(network.head, network.first[sooner])
    prefetch(network.reverse, network.first[sooner])
    prefetch(network.residual, network.first[sooner])
