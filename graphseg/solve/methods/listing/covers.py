"""Depth-first search of the exact covers by listed parts, or of the packings that leave one part.

A branch has chosen some parts, and keeps those that miss them and fit within the rest of the limit
on the reduced costs. It branches on the node that the fewest of these hold, as in Knuth's
Algorithm X. If a remainder may be left, one more child puts the node in that.

The states of the nodes describe the remainder. A covered node is fixed out of it, and the nodes
that are fixed in must be within reach of each other.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.lagrangian.branching.reach import (
    Paths,
    find_paths,
    new_paths,
    room_left,
)
from graphseg.solve.methods.lagrangian.subproblem import FIXED_IN, FIXED_OUT, FREE, Connectivity
from graphseg.solve.methods.listing.parts import Columns, Parts

# A call of the kernel does about so many operations, and finds at most so many remainders.
OPERATIONS_PER_CALL = 5_000_000
REMAINDERS_PER_CALL = 2000
# An operation tests whether two parts meet. It takes as long as counting so many nodes of a part,
NODES_PER_OPERATION = 12
# and a branch takes so many for each node.
OPERATIONS_PER_NODE = 6

# In place of the number of parts to choose: any will do.
ANY_NUMBER = -1
# In place of a branching node.
_UNSEEN = -1
_DEAD = -2
_COMPLETE = -3


class Packings(NamedTuple):
    """Choices of parts that do not meet."""

    chosen: Array  # rows of the list; -1 for none
    remainders: Mask
    costs: Floats  # the sum of the chosen parts' reduced costs


class _Question(NamedTuple):
    masks: Array
    words: Array
    costs: Floats
    n_wanted: int
    leaves_a_part: bool
    connectivity: Connectivity


class _Stack(NamedTuple):
    """A row for each branch, whose level is the number of parts that it has chosen."""

    states: Array
    lists: Array  # the parts that it may still choose, the cheapest first
    lengths: Array
    nodes: Array  # on which it branches
    cursors: Array  # how far it has got in its list
    spent: Floats
    counts: Array  # by node: working memory
    paths: Paths


class CoverSearch:
    """A search that goes on from call to call."""

    def __init__(self, parts: Parts, columns: Columns, leaves_a_part: bool) -> None:
        """Start at the root. The columns must be in order, with no negative cost."""
        n_columns, n_nodes = columns.masks.shape
        n_parts = parts.problem.n_parts
        n_wanted = ANY_NUMBER if n_parts is None else n_parts - leaves_a_part
        n_levels = (n_parts or n_nodes) + 1
        self._question = _Question(
            masks=columns.masks.view(np.uint8),
            words=columns.as_words(),
            costs=columns.costs,
            n_wanted=n_wanted,
            leaves_a_part=leaves_a_part,
            connectivity=parts.connectivity,
        )
        self._stack = _Stack(
            states=np.full((n_levels, n_nodes), FREE, np.int8),
            lists=np.empty((n_levels, n_columns), np.uint32),
            lengths=np.full(n_levels, n_columns if n_wanted else 0),
            nodes=np.full(n_levels, _UNSEEN),
            cursors=np.zeros(n_levels, np.int64),
            spent=np.zeros(n_levels),
            counts=np.empty(n_nodes, np.int32),
            paths=new_paths(n_nodes),
        )
        self._stack.lists[0] = np.arange(n_columns)
        # Each cover may lower the limit, so it is reported at once.
        n_rows = REMAINDERS_PER_CALL if leaves_a_part else 1
        self._found = Packings(
            np.empty((n_rows, n_levels), np.int64),
            np.empty((n_rows, n_nodes), bool),
            np.empty(n_rows),
        )
        self._level = 0

    @property
    def has_ended(self) -> bool:
        """Whether every branch is closed."""
        return self._level < 0

    def advance(self, limit: float) -> tuple[Packings, int]:
        """Return the next packings that cost less than a limit, and the operations that it took."""
        self._level, n_found, n_operations = _search(
            self._question, self._stack, self._found, self._level, float(limit)
        )
        chosen, remainders, costs = self._found
        return Packings(chosen[:n_found], remainders[:n_found], costs[:n_found]), n_operations


@kernel
def _search(
    question: _Question, stack: _Stack, found: Packings, level: int, limit: float
) -> tuple[int, int, int]:
    """Return the level at which to go on, and the numbers of packings and of operations."""
    n_nodes = len(stack.counts)
    n_found = 0
    n_operations = 0
    while level >= 0 and n_found < len(found.costs) and n_operations < OPERATIONS_PER_CALL:
        if stack.nodes[level] == _UNSEEN:
            n_operations += n_nodes * OPERATIONS_PER_NODE
            n_operations += n_nodes * stack.lengths[level] // NODES_PER_OPERATION
            stack.nodes[level] = _branching_node(question, stack, level)
            stack.cursors[level] = 0
        if stack.nodes[level] == _COMPLETE:
            _record(stack, level, found, signed(n_found))
            n_found += 1

        if stack.nodes[level] < 0:
            level -= 1
        elif _moves_to_next_part(question, stack, level, limit):
            n_operations += _choose_part(question, stack, level, limit)
            level += 1
        elif question.leaves_a_part:
            _leave_node(question, stack, level)
        else:
            level -= 1
    return level, n_found, n_operations


@step
def _branching_node(question: _Question, stack: _Stack, level: int) -> int:
    """Leave the nodes that no part holds. Return the free one that fewest do, or how it ends."""
    states, counts = stack.states[level], stack.counts
    counts[:] = 0
    for column in stack.lists[level, : stack.lengths[level]]:
        mask = question.masks[column]
        for u in range(unsigned(len(counts))):
            counts[u] += mask[u]

    choice = _COMPLETE
    has_remainder = False
    for u in range(len(states)):
        if states[u] == FREE:
            if counts[u] == 0:
                states[u] = FIXED_IN
            elif choice < 0 or counts[u] < counts[choice]:
                choice = u
        has_remainder |= states[u] == FIXED_IN

    if has_remainder and not question.leaves_a_part:
        return _DEAD
    if has_remainder:
        connectivity = question.connectivity
        room = room_left(connectivity, states)
        if not find_paths(connectivity, signed(0), states, connectivity.mass, room, stack.paths):
            return _DEAD
    has_all_parts = question.n_wanted in (level, ANY_NUMBER)
    is_partition = has_all_parts and has_remainder == question.leaves_a_part
    return choice if choice >= 0 or is_partition else _DEAD


@step
def _moves_to_next_part(question: _Question, stack: _Stack, level: int, limit: float) -> bool:
    """Move the cursor past the next part that holds the branching node, if one is cheap enough."""
    while stack.cursors[level] < stack.lengths[level]:
        column = stack.lists[level, stack.cursors[level]]
        stack.cursors[level] += 1
        if stack.spent[level] + question.costs[column] >= limit:
            return False
        if question.masks[column, stack.nodes[level]]:
            return True
    return False


@step
def _choose_part(question: _Question, stack: _Stack, level: int, limit: float) -> int:
    """Make the child that takes the part before the cursor. Return how many others were tested."""
    words, child = question.words, level + 1
    chosen = stack.lists[level, stack.cursors[level] - 1]
    for u in range(stack.states.shape[1]):
        stack.states[child, u] = FIXED_OUT if question.masks[chosen, u] else stack.states[level, u]
    spent = stack.spent[level] + question.costs[chosen]

    n_tested = 0
    length = 0
    if child != question.n_wanted:
        for column in stack.lists[level, : stack.lengths[level]]:
            if spent + question.costs[column] >= limit:
                break
            common = np.uint64(0)
            for k in range(words.shape[1]):
                common |= words[column, k] & words[chosen, k]
            stack.lists[child, length] = column  # which stays only if it is counted
            length += common == 0
            n_tested += 1
    stack.lengths[child] = length
    stack.spent[child] = spent
    stack.nodes[child] = _UNSEEN
    return n_tested


@step
def _leave_node(question: _Question, stack: _Stack, level: int) -> None:
    """Replace a branch by its last child, whose remainder holds the branching node."""
    node = stack.nodes[level]
    length = 0
    for column in stack.lists[level, : stack.lengths[level]]:
        stack.lists[level, length] = column
        length += not question.masks[column, node]
    stack.states[level, node] = FIXED_IN
    stack.lengths[level] = length
    stack.nodes[level] = _UNSEEN


@step
def _record(stack: _Stack, level: int, found: Packings, row: int) -> None:
    found.chosen[row] = -1
    for above in range(level):
        found.chosen[row, above] = stack.lists[above, stack.cursors[above] - 1]
    for u in range(stack.states.shape[1]):
        found.remainders[row, u] = stack.states[level, u] == FIXED_IN
    found.costs[row] = stack.spent[level]
