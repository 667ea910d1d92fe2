"""The checker's own search of the ways to choose listed parts that do not meet.

Any node that a branch has not decided lies in a part that it may still choose, or in the remainder.
So those are its children, whichever node is taken. A branch ends early only if the nodes that are
left to the remainder cannot lie in one part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, step, unsigned
from graphseg.solve.methods.lagrangian.check_reach import Reach, fits_the_limit, new_reach
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FIXED_OUT, FREE, Connectivity
from graphseg.solve.methods.listing.parts import Columns, Parts

# The label of the nodes in no chosen part.
REMAINDER = -1
# A call of the kernel takes up so many branches at most, and finds at most so many packings.
BRANCHES_PER_CALL = 5000
PACKINGS_PER_CALL = 2000


class _List(NamedTuple):
    masks: Array
    words: Array
    costs: Floats  # which rise
    limit: float
    most_parts: int
    leaves_a_part: bool
    connectivity: Connectivity


class _Branches(NamedTuple):
    """The branches on the way to the latest, by the number of parts that each has chosen."""

    states: Array  # as for the remainder, out of which a covered node is fixed
    options: Array
    n_options: Array
    totals: Floats
    chosen: Array
    # The children that wait: the parent's level, and a part to choose or else ~node to leave.
    waiting: Array
    counts: Array
    reach: Reach


def packings(
    parts: Parts, columns: Columns, limit: float, leaves_a_part: bool
) -> Iterator[tuple[Array, Floats]]:
    """Yield labels, and the chosen parts' reduced costs, of every packing that is below a limit.

    Each covers all nodes, but for those that `leaves_a_part` allows.
    """
    n_columns, n_nodes = columns.masks.shape
    n_levels = (parts.problem.n_parts or n_nodes) + 1
    listed = _List(
        masks=columns.masks.view(np.uint8),
        words=columns.as_words(),
        costs=columns.costs,
        limit=limit,
        most_parts=n_levels - 1 - leaves_a_part,
        leaves_a_part=leaves_a_part,
        connectivity=parts.connectivity,
    )
    branches = _Branches(
        states=np.full((n_levels, n_nodes), FREE, np.int8),
        options=np.empty((n_levels, n_columns), np.uint32),
        n_options=np.full(
            n_levels, np.searchsorted(columns.costs, limit) if listed.most_parts else 0
        ),
        totals=np.zeros(n_levels),
        chosen=np.zeros(n_levels, np.int64),
        waiting=np.empty((n_columns + n_levels + 1, 2), np.int64),
        counts=np.empty(n_nodes, np.int32),
        reach=new_reach(n_nodes),
    )
    branches.options[0] = np.arange(n_columns)
    branches.waiting[0] = 0, ~n_nodes  # the root, which leaves no node
    n_waiting = 1
    labels = np.empty((PACKINGS_PER_CALL, n_nodes), np.int32)
    totals = np.empty(PACKINGS_PER_CALL)
    while n_waiting:
        n_waiting, n_found = _take_up(listed, branches, n_waiting, labels, totals)
        yield labels[:n_found], totals[:n_found]


@kernel
def _take_up(
    listed: _List, branches: _Branches, n_waiting: int, labels: Array, totals: Floats
) -> tuple[int, int]:
    """Take up some branches. Return how many then wait, and how many packings were found."""
    waiting = branches.waiting
    n_found = 0
    for _ in range(BRANCHES_PER_CALL):
        if n_waiting == 0 or n_found == len(totals):
            break
        n_waiting -= 1
        level, decision = waiting[n_waiting, 0], waiting[n_waiting, 1]
        if decision >= 0:
            _choose(listed, branches, level, decision)
            level += 1
        elif ~decision < len(branches.counts):
            _leave(listed, branches, level, ~decision)

        state = branches.states[level]
        options = branches.options[level, : branches.n_options[level]]
        node, n_left = _rarest_node(listed, options, state, branches.counts)
        if n_left and not (
            listed.leaves_a_part and fits_the_limit(listed.connectivity, state, branches.reach)
        ):
            continue
        if node < 0:
            labels[n_found] = REMAINDER
            for label in range(level):
                for u in range(len(state)):
                    if listed.masks[branches.chosen[label], u]:
                        labels[n_found, u] = label
            totals[n_found] = branches.totals[level]
            n_found += 1
            continue

        # Leaving the node changes this branch in place, so that child must wait for the others.
        if listed.leaves_a_part:
            waiting[n_waiting, 0], waiting[n_waiting, 1] = level, ~node
            n_waiting += 1
        for column in options:
            if listed.masks[column, node]:
                waiting[n_waiting, 0], waiting[n_waiting, 1] = level, column
                n_waiting += 1
    return n_waiting, n_found


@step
def _choose(listed: _List, branches: _Branches, level: int, column: int) -> None:
    """Write the child that takes a part into the next level."""
    branches.chosen[level] = column
    total = branches.totals[level] + listed.costs[column]
    branches.totals[level + 1] = total
    for u in range(listed.masks.shape[1]):
        is_covered = listed.masks[column, u]
        branches.states[level + 1, u] = FIXED_OUT if is_covered else branches.states[level, u]

    n_kept = 0
    n_options = branches.n_options[level] if level + 1 < listed.most_parts else 0
    for other in branches.options[level, :n_options]:
        if total + listed.costs[other] >= listed.limit:
            break
        meets = False
        for k in range(listed.words.shape[1]):
            meets |= (listed.words[other, k] & listed.words[column, k]) != 0
        branches.options[level + 1, n_kept] = other
        n_kept += not meets
    branches.n_options[level + 1] = n_kept


@step
def _leave(listed: _List, branches: _Branches, level: int, node: int) -> None:
    """Put a node in the remainder, and drop the parts that hold it."""
    branches.states[level, node] = FIXED_IN
    n_kept = 0
    for other in branches.options[level, : branches.n_options[level]]:
        branches.options[level, n_kept] = other
        n_kept += not listed.masks[other, node]
    branches.n_options[level] = n_kept


@step
def _rarest_node(listed: _List, options: Array, state: Array, counts: Array) -> tuple[int, int]:
    """Leave the free nodes that no option holds.

    Return the node that the fewest hold, or -1 if all are decided, and the number of those left.
    """
    counts[:] = 0
    for column in options:
        mask = listed.masks[column]
        for u in range(unsigned(len(state))):
            counts[u] += mask[u]
    rarest = -1
    n_left = 0
    for u in range(len(state)):
        if state[u] == FREE and counts[u] == 0:
            state[u] = FIXED_IN
        if state[u] == FREE and (rarest < 0 or counts[u] < counts[rarest]):
            rarest = u
        n_left += state[u] == FIXED_IN
    return rarest, n_left
