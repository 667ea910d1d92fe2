"""Which nodes a connected set may hold, given some that it holds and some that it does not.

The set holds a path from one of its nodes to each other. So if its free nodes can weigh only so
much together, no more can those on that path. The lightest paths are found in rounds, each from the
nodes whose distance fell in the last.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import step
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FIXED_OUT, FREE, Connectivity


class Reach(NamedTuple):
    """The nodes that a set may hold, and working memory."""

    is_within: Mask
    distances: Floats
    rounds: Array  # two rows of nodes, for the even rounds and the odd
    latest_round: Array  # by node: the last that it was put in


def new_reach(n_nodes: int) -> Reach:
    """Return the memory for a graph."""
    rounds = np.empty((2, n_nodes), np.uint32)
    return Reach(np.empty(n_nodes, bool), np.empty(n_nodes), rounds, np.empty(n_nodes, np.int64))


@step
def fits_the_limit(connectivity: Connectivity, state: Array, reach: Reach) -> bool:
    """Tell whether a set `may_be_connected` within the limit on its mass."""
    inside = 0.0
    for u in range(len(state)):
        inside += connectivity.mass[u] * (state[u] == FIXED_IN)
    room = connectivity.capacity + connectivity.noise - inside
    return may_be_connected(connectivity, state, connectivity.mass, room, reach)


@step
def may_be_connected(
    connectivity: Connectivity, state: Array, weights: Floats, room: float, reach: Reach
) -> bool:
    """Mark the nodes within reach, and tell whether all that are fixed in are among them.

    A negative weight counts as 0.
    """
    root = -1
    for u in range(len(state)):
        reach.is_within[u] = True
        root = u if state[u] == FIXED_IN else root
    if root < 0:
        return True

    is_joined = room >= 0
    for layer in range(len(connectivity.first)):
        _measure(connectivity.first[layer], connectivity.head, state, weights, root, room, reach)
        for u in range(len(state)):
            reach.is_within[u] &= reach.distances[u] < np.inf
            is_joined &= reach.is_within[u] | (state[u] != FIXED_IN)
    return is_joined


@step
def _measure(
    first: Array, head: Array, state: Array, weights: Floats, root: int, room: float, reach: Reach
) -> None:
    """Find the distances from the root in one layer. Those beyond the room stay infinite."""
    _, distances, rounds, latest_round = reach
    distances[:] = np.inf
    latest_round[:] = 0
    distances[root] = 0.0
    rounds[0, 0] = root
    number, length = 0, 1
    while length:
        current = rounds[number % 2, :length]
        number, length = number + 1, 0
        for u in current:
            for a in range(first[u], first[u + 1]):
                v = head[a]
                distance = distances[u] + max(weights[v], 0.0) * (state[v] == FREE)
                if (state[v] != FIXED_OUT) & (distance <= room) & (distance < distances[v]):
                    distances[v] = distance
                    if latest_round[v] < number:
                        latest_round[v] = number
                        rounds[number % 2, length] = v
                        length += 1
