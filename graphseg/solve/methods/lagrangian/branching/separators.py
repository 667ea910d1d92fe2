"""Where to branch if the relaxation's solution is in pieces.

A connected set must leave each piece through one of its free neighbours, which are a *separator*.
The smaller that is, the sooner branching on its nodes makes the bound pay for the connection.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import step
from graphseg.solve.methods.lagrangian.branching.stack import OpenBranch
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FREE, Connectivity

# The nodes of a separator of size s have the urgency 1 + this / s².
SEPARATOR_URGENCY = 100

# The marks of the solution's nodes. A neighbour's is the root of the last piece that it touched.
_NO_MARK = -1
_UNSEEN = -2
_SEEN = -3


class Separators(NamedTuple):
    """The urgency of each node, and working memory."""

    urgency: Floats
    marks: Array
    nodes: Array  # those of a piece from the front, and those of its separator from the back


def new_separators(n_nodes: int) -> Separators:
    """Return the memory for any branch of one tree."""
    return Separators(np.empty(n_nodes), np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64))


@step
def find_separators(
    connectivity: Connectivity, branch: OpenBranch, members: Array, separators: Separators
) -> None:
    """Weigh the neighbours of the pieces that hold a node fixed in, if there are several.

    The solution has the nodes that are fixed in, and the free ones whose `members` are not 0.
    """
    first, head, states = connectivity.first[0], connectivity.head, branch.states
    urgency, marks, nodes = separators
    for node in range(len(states)):
        urgency[node] = 1.0
        marks[node] = _UNSEEN if states[node] == FIXED_IN else _NO_MARK
    for u in range(len(branch.nodes)):
        marks[branch.nodes[u]] = _UNSEEN if members[u] else _NO_MARK

    n_pieces = 0
    for root in range(len(states)):
        if states[root] != FIXED_IN or marks[root] == _SEEN:
            continue
        n_pieces += 1
        marks[root] = _SEEN
        nodes[0] = root
        n_done, n_found, back = 0, 1, len(nodes)
        while n_done < n_found:
            u = nodes[n_done]
            n_done += 1
            for a in range(first[u], first[u + 1]):
                v = head[a]
                if marks[v] == _UNSEEN:
                    marks[v] = _SEEN
                    nodes[n_found] = v
                    n_found += 1
                elif states[v] == FREE and marks[v] != _SEEN and marks[v] != root:
                    marks[v] = root
                    back -= 1
                    nodes[back] = v
        for v in nodes[back:]:
            urgency[v] = max(urgency[v], 1 + SEPARATOR_URGENCY / (len(nodes) - back) ** 2)
    if n_pieces == 1:
        for node in range(len(states)):
            urgency[node] = 1.0
