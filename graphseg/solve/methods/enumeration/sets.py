"""Every subset of a few free nodes.

A set is a number, whose bit i says whether it holds free node i. It is also a vector x, with a 0
for all the excluded nodes, a 1 for all the included ones, and then those bits. Terms on nodes and
edges add up to a quadratic form x·Q·x. Write x as high + low, for the two halves of the bits: then
one matrix product gives high·Q·low for a whole block of sets.

Terms on groups are not quadratic. They are added up along a Gray code, which flips a bit at a time.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg._jit import kernel
from graphseg.costs.algebra import Connected
from graphseg.costs.constraints import connecting_ends
from graphseg.costs.form import Form
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact
from graphseg.solve.core.family import Family
from graphseg.solve.core.problem import MAX_ENUMERATED, Problem

# The entries of x.
ALWAYS_ZERO = 0
ALWAYS_ONE = 1
FIRST_BIT = 2

# A block of sets has as many bits, within these limits, as keep its sets times the atoms to this.
MIN_BLOCK_BITS = 8
MAX_BLOCK_BITS = 14
MAX_BLOCK_CELLS = 2**22
# About this many sets in all may need their exact value, which is slow, to prove the least.
MAX_EXACT_SETS = 20_000
# The neighbours of a set are looked up in two tables, each for so many of its bits.
LOOKUP_BITS = MAX_ENUMERATED // 2


@attrs.frozen(eq=False, slots=False)
class Subsets(Family):
    """The 2**`n_bits` sets from number `start` on. Free node i lies in those whose bit i is set."""

    start: int
    n_bits: int
    quadratic: Callable[[Form, bool], Floats]  # gives Q, which all the blocks share

    @classmethod
    def blocks(cls, problem: Problem) -> Iterator["Subsets"]:
        """Yield all the sets that respect the seeds."""
        n_free = int(problem.free.sum())
        max_sets = MAX_BLOCK_CELLS // (1 + len(problem.canonical.atoms))
        bits_that_fit = max(max_sets.bit_length() - 1, MIN_BLOCK_BITS)
        n_bits = min(n_free, MAX_BLOCK_BITS, bits_that_fit)
        quadratic = functools.cache(functools.partial(_quadratic, problem))
        for start in range(0, 2**n_free, 2**n_bits):
            yield cls(problem, start, n_bits, quadratic)

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of nodes in each set."""
        low, high = self._halves
        n_low = low[:, FIRST_BIT:].sum(axis=1).astype(int)
        n_high = high[:, FIRST_BIT:].sum(axis=1).astype(int)
        return np.ravel(n_high[:, None] + n_low + np.count_nonzero(self.problem.include))

    def mask(self, member: int) -> Mask:
        """Return one set."""
        return subset(self.problem, self.start + member)

    def add_up(self, form: Form, complemented: bool) -> Floats:
        """Evaluate x·Q·x at every x = high + low, and add the terms on groups."""
        low, high = self._halves
        matrix = self.quadratic(form, complemented)
        sums = high @ (matrix + matrix.T) @ low.T
        sums += (low @ matrix * low).sum(axis=1)
        sums += (high @ matrix * high).sum(axis=1)[:, None]
        groups = (~form if complemented else form).groups
        return sums.ravel() + self._on_groups(groups) if groups else sums.ravel()

    def is_connected(self, constraint: Connected) -> Mask:
        """Flood all the sets at once, as bit masks, from their first free node."""
        problem = self.problem
        sets = self.start + np.arange(2**self.n_bits)
        held = problem.include
        if constraint.complemented:
            sets ^= 2 ** int(problem.free.sum()) - 1
            held = problem.exclude
        neighbours = _neighbours(problem, held, constraint)

        is_connected: Mask = _flood(sets, neighbours.of_free_nodes) == sets
        # Each component of the held nodes must touch those free nodes, unless it is the whole side.
        is_one_component = (sets == 0) & (len(neighbours.of_components) == 1)
        for of_component in np.unique(neighbours.of_components):
            is_connected &= ((sets & of_component) != 0) | is_one_component
        return is_connected

    def _on_groups(self, groups: Groups) -> Floats:
        free = self.problem.free
        # A node that is the same in all the block's sets has a bit from `n_bits` on.
        bit_of_member = np.where(free, free.cumsum() - 1, self.n_bits)[groups.members]
        varying = np.flatnonzero(bit_of_member < self.n_bits)
        varying = varying[np.argsort(bit_of_member[varying])]
        starts = np.searchsorted(bit_of_member[varying], np.arange(self.n_bits + 1))

        first_set = self.mask(0)
        sums = np.full(2**self.n_bits, groups.paid(first_set).sum())
        current_term = groups.offsets + groups.counts(first_set)
        _follow_gray_code(starts, groups.owners[varying], groups.terms, current_term, sums)
        return sums

    @functools.cached_property
    def _halves(self) -> tuple[Floats, Floats]:
        """The vectors low and high, as rows."""
        n_free = int(self.problem.free.sum())
        n_low_rows = 2 ** (self.n_bits // 2)
        low = _as_vectors(np.arange(n_low_rows), n_free)
        low[:, ALWAYS_ONE] = 1
        high = _as_vectors(self.start + np.arange(0, 2**self.n_bits, n_low_rows), n_free)
        return low, high


def best_subset(
    problem: Problem,
    to_beat: Exact = math.inf,
    max_exact_values: int = MAX_EXACT_SETS,
    on_gain: Callable[[Mask], None] = lambda mask: None,
) -> tuple[Mask | None, float]:
    """Return the minimiser, if it costs no more than `to_beat`, and a bound on all sets.

    Among ties it is the one with the fewest nodes, and then the earliest. `on_gain` sees each set
    that is the best so far, which is all that is left of a run that is cut off.
    """
    n_free = int(problem.free.sum())
    best = None
    best_value = to_beat
    best_size = math.inf
    bound = math.inf
    for block in Subsets.blocks(problem):
        check_time()
        n_blocks = 2 ** (n_free - block.n_bits)
        least = block.least(to_beat=best_value, max_exact_values=1 + max_exact_values // n_blocks)
        bound = min(bound, least.lower_bound)
        if least.member is None:
            continue
        size = block.sizes[least.member]
        if (least.value, size) < (best_value, best_size):
            best = block.mask(least.member)
            best_value = least.value
            best_size = size
            on_gain(best)
    return best, bound


def subset(problem: Problem, bits: int) -> Mask:
    """Return the set in which free node i lies if bit i is set."""
    mask = problem.include.copy()
    mask[problem.free] = (bits >> np.arange(problem.free.sum())) & 1
    return mask


def _as_vectors(sets: Array, n_free: int) -> Floats:
    """Return a row of x for each set, with nothing but its bits filled in."""
    vectors = np.zeros((len(sets), FIRST_BIT + n_free))
    vectors[:, FIRST_BIT:] = (sets[:, None] >> np.arange(n_free)) & 1
    return vectors


def _quadratic(problem: Problem, form: Form, complemented: bool) -> Floats:
    """Return the Q for which a form, but for its groups, is x·Q·x."""
    graph = problem.graph
    size = FIRST_BIT + int(problem.free.sum())
    entry_of = np.where(problem.include, ALWAYS_ONE, ALWAYS_ZERO)
    entry_of[problem.free] = np.arange(FIRST_BIT, size)
    # By whether its nodes are to be in the set, row i times x is x[i], or else 1 - x[i].
    identity = np.eye(size)
    indicators = {True: identity, False: identity[ALWAYS_ONE] - identity}

    matrix = np.zeros((size, size))
    cells = entry_of[graph.tails] * size + entry_of[graph.heads]
    for has_tail, has_head, terms in form.by_ends(graph, complemented):
        sums = np.bincount(cells, np.broadcast_to(terms, cells.shape), size * size)
        matrix += indicators[has_tail].T @ sums.reshape(size, size) @ indicators[has_head]
    for terms, counts_inside in (form.nodes, not complemented), (form.other_nodes, complemented):
        sums = np.bincount(entry_of, np.broadcast_to(terms, entry_of.shape), size)
        matrix[ALWAYS_ONE] += sums @ indicators[counts_inside]
    matrix[ALWAYS_ONE, ALWAYS_ONE] += form.constant
    return matrix


@kernel
def _follow_gray_code(
    starts: Array, groups: Array, terms: Floats, current_term: Array, sums: Floats
) -> None:
    """Flip one bit at a time, and move each group that holds its node to the next of its terms.

    Those groups are ``groups[starts[bit] : starts[bit + 1]]``. `sums` has that of the first set.
    """
    code = 0
    total = sums[0]
    for i in range(1, len(sums)):
        # Step i of a Gray code flips the lowest bit that is set in i.
        bit = 0
        while not (i >> bit) & 1:
            bit += 1
        code ^= 1 << bit
        change = 1 if (code >> bit) & 1 else -1
        for group in groups[starts[bit] : starts[bit + 1]]:
            total += terms[current_term[group] + change] - terms[current_term[group]]
            current_term[group] += change
        sums[code] = total


class _Neighbours(NamedTuple):
    """The free nodes, as bit masks, next to each free node and each component of the held nodes."""

    of_free_nodes: Array
    of_components: Array


def _neighbours(problem: Problem, held: Mask, constraint: Connected) -> _Neighbours:
    """Two free nodes that touch the same component of the held nodes count as neighbours."""
    graph = problem.graph
    free = np.flatnonzero(problem.free)
    tails, heads = connecting_ends(graph, constraint)
    tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    shape = graph.n_nodes, graph.n_nodes
    adjacency = scipy.sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape)

    n_components, component_of = csgraph.connected_components(adjacency[held][:, held])
    held_ends, free_ends = adjacency[held][:, free].nonzero()
    touches = np.zeros((n_components, len(free)), bool)
    touches[component_of[held_ends], free_ends] = True
    are_neighbours = (adjacency[free][:, free].toarray() > 0) | (touches.T @ touches)
    bits = 1 << np.arange(len(free))
    return _Neighbours(of_free_nodes=are_neighbours @ bits, of_components=touches @ bits)


def _flood(sets: Array, neighbours: Array) -> Array:
    """Return the nodes of each set that its first node can reach within it."""
    next_to_low_bits = _unions(neighbours[:LOOKUP_BITS])
    next_to_high_bits = _unions(neighbours[LOOKUP_BITS:])
    reached: Array = sets & -sets
    while True:
        low_bits = reached & (2**LOOKUP_BITS - 1)
        high_bits = reached >> LOOKUP_BITS
        grown = (reached | next_to_low_bits[low_bits] | next_to_high_bits[high_bits]) & sets
        if np.array_equal(grown, reached):
            return reached
        reached = grown


def _unions(masks: Array) -> Array:
    """Return the union of each subset of some bit masks."""
    table = np.zeros(1, np.int64)
    for mask in masks:
        table = np.r_[table, table | mask]
    return table
