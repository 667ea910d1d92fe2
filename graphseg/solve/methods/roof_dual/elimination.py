"""Variable elimination along a path: all the narrow components, exactly, in one pass.

The nodes enter in order. The *frontier* holds those that have entered, and still have a neighbour
to come. A table has the least cost so far for each labelling of the frontier, with a bit for each
of its nodes. A node that enters doubles the table. One that leaves halves it, by taking the cheaper
of its two labels. So the work is exponential only in the frontier's width.

Bertelè and Brioschi (1972). Nonserial dynamic programming.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, step
from graphseg.solve.methods.roof_dual.form import MAX_WIDTH, SignedCut


class _Steps(NamedTuple):
    """By node: its term, its last neighbour or else itself, and its edges to earlier nodes."""

    unary: Array
    last: Array
    first_edge: Array
    earlier: Array  # by edge: its earlier end
    costs: Array  # by edge: what it costs with only that end in the set, and with only the other


class _Memory(NamedTuple):
    table: Array
    frontier: Array  # by bit: its node
    bit: Array  # by node: its bit, which stays as it was when the node left
    departed: Array  # the nodes, as they left
    choices: Mask  # for each of those in turn, its best label for each entry of the halved table


def narrow_order(cut: SignedCut, component: Array) -> Array:
    """List the nodes by component, and within each breadth first from one of its far ends."""
    from scipy import sparse

    # One more node leads to the start of each component, so that one search serves them all.
    root = cut.n_nodes
    last_places = np.cumsum(np.bincount(component)) - 1
    order = np.argsort(component, kind="stable")
    for _ in range(2):
        starts = order[last_places]
        ends = np.r_[cut.tails, starts], np.r_[cut.heads, np.full(len(starts), root)]
        links = sparse.csr_array((np.ones(len(ends[0])), ends), (root + 1, root + 1))
        found = sparse.csgraph.breadth_first_order(links, root, False, False)[1:]
        order = found[np.argsort(component[found], kind="stable")]
    return order


def table_entries(cut: SignedCut, order: Array) -> Floats:
    """Count the entries that each step of an order visits; infinite if its table is too wide."""
    position = np.empty(cut.n_nodes, np.int64)
    position[order] = np.arange(cut.n_nodes)
    ends = position[cut.tails], position[cut.heads]
    earlier, later = np.minimum(*ends), np.maximum(*ends)
    widths = _widths(_last_neighbours(cut.n_nodes, earlier, later))
    n_passes = 2 + np.bincount(later, minlength=cut.n_nodes)
    return np.asarray(n_passes * 2.0 ** np.where(widths <= MAX_WIDTH, widths, np.inf))


def eliminate(cut: SignedCut) -> tuple[Mask, Fraction]:
    """Return a minimiser and its cost, by eliminating the nodes in the order of their numbers."""
    n_nodes = cut.n_nodes
    earlier, later = np.minimum(cut.tails, cut.heads), np.maximum(cut.tails, cut.heads)
    costs = np.where(cut.tails == earlier, cut.cut_costs, cut.cut_costs[::-1])
    by_later = np.argsort(later, kind="stable")
    steps = _Steps(
        unary=cut.unary,
        last=_last_neighbours(n_nodes, earlier, later),
        first_edge=np.searchsorted(later[by_later], np.arange(n_nodes + 1)),
        earlier=earlier[by_later],
        costs=np.ascontiguousarray(costs.T[by_later]),
    )
    sizes = 2 ** _widths(steps.last)
    memory = _Memory(
        table=np.zeros(sizes.max(), np.int64),
        frontier=np.empty(MAX_WIDTH, np.int64),
        bit=np.empty(n_nodes, np.int64),
        departed=np.empty(n_nodes, np.int64),
        choices=np.empty(sizes.sum(), bool),
    )
    labels = np.empty(n_nodes, bool)
    paid = np.empty(n_nodes, np.int64)
    in_background_if_large(sizes.sum(), lambda: _eliminate(steps, memory, labels, paid))
    return labels, cut.plus(np.append(paid, memory.table[0]))


def _last_neighbours(n_nodes: int, earlier: Array, later: Array) -> Array:
    last = np.arange(n_nodes)
    np.maximum.at(last, earlier, later)
    return last


def _widths(last: Array) -> Array:
    """Return the size of the frontier just after each node has entered."""
    n_leaving = np.bincount(last, minlength=len(last))
    return np.asarray(np.cumsum(1 - n_leaving) + n_leaving)


@kernel
def _eliminate(steps: _Steps, memory: _Memory, labels: Mask, paid: Array) -> None:
    """Find the best labels. They cost the sum of what is `paid`, and the table's one last entry."""
    frontier, bit, departed = memory.frontier, memory.bit, memory.departed
    width = n_departed = n_choices = 0
    for node in range(len(labels)):
        paid[node] = _enter(steps, memory, node, 1 << width)
        frontier[width] = node
        bit[node] = width
        width += 1
        for place in range(width - 1, -1, -1):
            if steps.last[frontier[place]] == node:
                departed[n_departed] = frontier[place]
                n_departed += 1
                width -= 1
                _leave(memory.table, memory.choices[n_choices:], place, 1 << width)
                n_choices += 1 << width
                for higher in range(place, width):
                    frontier[higher] = frontier[higher + 1]
                    bit[frontier[higher]] = higher

    # Undo the steps, and follow the entry that the best labels take.
    entry = 0
    for node in range(len(labels) - 1, -1, -1):
        while n_departed and steps.last[departed[n_departed - 1]] == node:
            n_departed -= 1
            returning = departed[n_departed]
            n_choices -= 1 << width
            width += 1
            labels[returning] = memory.choices[n_choices + entry]
            entry = _with_a_zero(entry, bit[returning]) | labels[returning] << bit[returning]
        width -= 1
        entry &= (1 << width) - 1


@step
def _enter(steps: _Steps, memory: _Memory, node: int, size: int) -> int:
    """Give a node the highest bit. Return what was taken off every entry, to keep them small."""
    if_out, if_in = memory.table[:size], memory.table[size : 2 * size]
    common: int = if_out[0]
    term = steps.unary[node]
    for entry in range(size):
        if_out[entry] -= common
        if_in[entry] = if_out[entry] + term
    for edge in range(steps.first_edge[node], steps.first_edge[node + 1]):
        mask = 1 << memory.bit[steps.earlier[edge]]
        only_earlier, only_later = steps.costs[edge, 0], steps.costs[edge, 1]
        for entry in range(size):
            if_out[entry] += only_earlier if entry & mask else 0
            if_in[entry] += 0 if entry & mask else only_later
    return common


@step
def _leave(table: Array, choices: Mask, place: int, size: int) -> None:
    """Take a bit out of the table, which then has this size."""
    for entry in range(size):
        source = _with_a_zero(entry, place)
        if_out, if_in = table[source], table[source | 1 << place]
        choices[entry] = if_in < if_out
        table[entry] = min(if_out, if_in)


@step
def _with_a_zero(entry: int, place: int) -> int:
    """Insert a bit of 0."""
    return entry + (entry >> place << place)
