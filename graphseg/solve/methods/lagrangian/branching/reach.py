"""What connectivity rules out in a branch.

A connected set holds a path from any of its nodes, the root, to each other. Let the free nodes have
weights, of which a set can take only so much *room*. A node is *out of reach* if every path to it
crosses a node that is fixed out, or weighs more than that. There are two such weights:

- the mass, whose room is what the nodes fixed in leave of its limit;
- the *toll*, which is what a node's reduced cost adds to the bound. Its room is the bound's
  distance from 0.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import signed, step
from graphseg.solve.methods.lagrangian.branching.stack import OpenBranch
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FIXED_OUT, FREE, Connectivity

# In place of a number of nodes: one that is fixed in is out of reach.
SOME_INSIDE = -1
# The search allows for this multiple of the rounding in a mass. Its checker allows for less.
NOISE_MARGIN = 4


class Paths(NamedTuple):
    """The working memory of a search for the lightest paths."""

    distances: Floats  # the weight of the free nodes on the lightest path from the root
    tolls: Floats
    queue: Array  # a ring
    is_queued: Mask


def new_paths(n_nodes: int) -> Paths:
    """Return the memory for any branch of one tree."""
    queue = np.empty(n_nodes + 1, np.uint32)
    return Paths(np.empty(n_nodes), np.zeros(n_nodes), queue, np.zeros(n_nodes, bool))


@step
def room_left(connectivity: Connectivity, states: Array) -> float:
    """Return the most mass that the free nodes may add."""
    room = connectivity.capacity + NOISE_MARGIN * connectivity.noise
    for node in range(len(states)):
        room -= connectivity.mass[node] * (states[node] == FIXED_IN)
    return room


@step
def rule_out_by_mass(
    connectivity: Connectivity, branch: OpenBranch, paths: Paths, new_states: Array
) -> int:
    """Write the new state of each free node. Return how many are fixed out, or `SOME_INSIDE`."""
    for u in range(len(branch.nodes)):
        new_states[u] = FREE
    room = room_left(connectivity, branch.states)
    return _rule_out(connectivity, branch, connectivity.mass, room, paths, new_states)


@step
def rule_out_by_tolls(
    connectivity: Connectivity, branch: OpenBranch, bound: float, paths: Paths, new_states: Array
) -> int:
    """Likewise fix out more nodes, from the flow that gave a negative bound."""
    for u in range(len(branch.nodes)):
        paths.tolls[branch.nodes[u]] = max(-branch.network.excess[u], 0)
    return _rule_out(connectivity, branch, paths.tolls, -bound, paths, new_states)


@step
def _rule_out(
    connectivity: Connectivity,
    branch: OpenBranch,
    weights: Floats,
    room: float,
    paths: Paths,
    new_states: Array,
) -> int:
    n_ruled_out = 0
    for layer in range(len(connectivity.first)):
        if not find_paths(connectivity, signed(layer), branch.states, weights, room, paths):
            return SOME_INSIDE
        for u in range(len(branch.nodes)):
            if paths.distances[branch.nodes[u]] == np.inf:
                new_states[u] = FIXED_OUT
                n_ruled_out += 1
    return n_ruled_out


@step
def find_paths(
    connectivity: Connectivity,
    layer: int,
    states: Array,
    weights: Floats,
    room: float,
    paths: Paths,
) -> bool:
    """Find the distances, by Bellman and Ford. Tell whether the nodes fixed in are within reach.

    Some node must be fixed in. The last is the root.
    """
    first, head = connectivity.first[layer], connectivity.head
    distances, _, queue, is_queued = paths
    root = 0
    n_missing = -1
    for node in range(len(states)):
        # No path can improve on -inf, so none enters a node that is fixed out.
        distances[node] = -np.inf if states[node] == FIXED_OUT else np.inf
        root = node if states[node] == FIXED_IN else root
        n_missing += states[node] == FIXED_IN

    distances[root] = 0.0
    queue[0] = root
    front, back = 0, 1
    while front != back:
        u = queue[front]
        front = front + 1 if front < len(states) else 0
        is_queued[u] = False
        for a in range(first[u], first[u + 1]):
            v = head[a]
            distance = distances[u] + weights[v] * (states[v] == FREE)
            if (distance < distances[v]) & (distance <= room):
                n_missing -= (distances[v] == np.inf) & (states[v] == FIXED_IN)
                distances[v] = distance
                queue[back] = v
                if not is_queued[v]:
                    is_queued[v] = True
                    back = back + 1 if back < len(states) else 0
    return n_missing == 0 and room >= 0
