"""Check a bound on each set of a few free nodes.

1. Every set that respects the seeds is listed, as a number with a bit for each free node.
2. Each atom of the cost is added up on each set in floats. A sum of n terms is off by less than n·ε
   times the sum of their sizes, so interval arithmetic then encloses the formula.
3. A set passes if the low end meets the claim, or if it certainly fails a constraint on pairs or of
   connectivity. Any other set must meet the claim by its exact value.

All the excluded nodes share one *slot*, as do all the included ones, and each free node has its
own. So a set is a short row of 0 and 1, and an atom is a sum of terms on pairs of slots.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.algebra import Connected, Cost
from graphseg.costs.compile.formulas import Opaque
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.constraints import connecting_ends
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import EPSILON, Interval, enclose
from graphseg.costs.operators import apply_interval
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.regions import finite
from graphseg.solve.core.problem import MAX_ENUMERATED, Problem

EXCLUDED_SLOT = 0
INCLUDED_SLOT = 1
FIRST_FREE_SLOT = 2
# The states of a slot.
OUT = 0
IN = 1

# A block of sets is every sum of a row from a table of low bits and one from a table of high bits.
N_LOW_BITS = 8
N_HIGH_BITS = 7
# The matrix products on a block add up to so many roundings for each slot.
ROUNDINGS_PER_SLOT = 4


class SetBlock(NamedTuple):
    """Sets as rows of 0 and 1. Set number ``i * len(low) + j`` is ``high[i] + low[j]``."""

    high: Floats
    low: Floats

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a table with an entry for each set."""
        return len(self.high), len(self.low)

    def sets(self, numbers: Array) -> Mask:
        """Return some of the sets."""
        high_rows, low_rows = np.divmod(numbers, len(self.low))
        return np.asarray(self.high[high_rows] + self.low[low_rows] > 0)

    def complements(self) -> "SetBlock":
        """Return the complement of each set."""
        is_low_slot = self.low.any(axis=0)
        return SetBlock(high=(1 - self.high) * ~is_low_slot, low=(1 - self.low) * is_low_slot)


def check_every_set(problem: Problem, claim: float) -> None:
    """Clear most sets in floats, and the rest by their exact values."""
    n_free = int(problem.free.sum())
    require(n_free <= MAX_ENUMERATED, f"{n_free} free nodes are too many to have been enumerated")
    slot_of = _slots(problem)
    n_slots = _n_slots(problem)
    has_a_node = np.isin(np.arange(n_slots), slot_of)
    adjacencies = {each: _adjacency(problem, each) for each in problem.canonical.connected}

    for block, cost in enclosures(problem, problem.canonical.formula):
        in_doubt = block.sets(np.flatnonzero(~(cost.low >= claim)))
        for u, v in slot_of[problem.canonical.together]:
            in_doubt = in_doubt[in_doubt[:, u] == in_doubt[:, v]]
        for u, v in slot_of[problem.canonical.apart]:
            in_doubt = in_doubt[in_doubt[:, u] != in_doubt[:, v]]
        for constraint, adjacency in adjacencies.items():
            sides = ~in_doubt if constraint.complemented else in_doubt
            in_doubt = in_doubt[_may_be_connected(sides & has_a_node, adjacency)]
        for row in in_doubt:
            mask = row[slot_of]
            is_below = problem.admits(mask) and problem.canonical.value(mask) < claim
            require(not is_below, f"a set of {mask.sum()} nodes costs less than the bound")


def enclosures(problem: Problem, formula: Cost) -> Iterator[tuple[SetBlock, Interval]]:
    """Yield blocks of sets, in which free node i lies if bit i is set, and a formula's ranges."""
    atom_on_slots = functools.cache(functools.partial(_AtomOnSlots, problem))

    def enclose_on(block: SetBlock) -> Interval:
        enclose_atom = functools.cache(lambda side: atom_on_slots(side).enclose(block))
        span = formula.fold(functools.partial(_enclose_leaf, enclose_atom), apply_interval)
        n_sets = len(block.high) * len(block.low)
        return Interval(*(np.broadcast_to(end, n_sets) for end in span))

    for block in _blocks(problem):
        yield block, enclose_on(block)


def _blocks(problem: Problem) -> Iterator[SetBlock]:
    """Yield every set, in the order of their numbers."""
    n_free = int(problem.free.sum())
    n_low_rows = 2 ** min(n_free, N_LOW_BITS)
    block_size = 2 ** min(n_free, N_LOW_BITS + N_HIGH_BITS)

    def as_rows(numbers: Array) -> Floats:
        rows = np.zeros((len(numbers), _n_slots(problem)))
        rows[:, FIRST_FREE_SLOT:] = (numbers[:, None] >> np.arange(n_free)) & 1
        return rows

    low = as_rows(np.arange(n_low_rows))
    low[:, INCLUDED_SLOT] = IN
    for start in range(0, 2**n_free, block_size):
        yield SetBlock(high=as_rows(np.arange(start, start + block_size, n_low_rows)), low=low)


def _slots(problem: Problem) -> Array:
    """Return the slot of each node."""
    slots = np.where(problem.include, INCLUDED_SLOT, EXCLUDED_SLOT)
    slots[problem.free] = np.arange(FIRST_FREE_SLOT, _n_slots(problem))
    return slots


def _adjacency(problem: Problem, constraint: Connected) -> Array:
    """Return a matrix that is positive where an edge that counts joins two slots."""
    slot_of = _slots(problem)
    tails, heads = connecting_ends(problem.graph, constraint)
    adjacency = np.zeros((_n_slots(problem),) * 2, np.float32)
    adjacency[slot_of[tails], slot_of[heads]] = 1
    return np.asarray(adjacency + adjacency.T)


def _n_slots(problem: Problem) -> int:
    return FIRST_FREE_SLOT + int(problem.free.sum())


class _AtomOnSlots:
    """An atom's terms, gathered by slot.

    In each table, entry [a, b, i, j] is paid if slot i is in state a and slot j is in state b.
    """

    def __init__(self, problem: Problem, side: AtomSide) -> None:
        graph = problem.graph
        form = side.atom.form
        slot_of = _slots(problem)
        n_slots = _n_slots(problem)
        self._side = side
        self._rounding = EPSILON * (graph.n_nodes + problem.n_links + ROUNDINGS_PER_SLOT * n_slots)
        self._groups = _GroupsOnSlots(form.groups, slot_of, n_slots) if form.groups else None

        shape = 2, 2, n_slots, n_slots
        self._terms = np.zeros(shape)
        self._sizes = np.zeros(shape)
        self._n_infinite = np.zeros(shape)
        nodes = slot_of, slot_of
        edges = slot_of[graph.tails], slot_of[graph.heads]
        for states, slots, terms in (
            ((IN, IN), nodes, form.nodes),
            ((OUT, OUT), nodes, form.other_nodes),
            ((IN, IN), edges, form.edges),
            ((OUT, OUT), edges, form.other_edges),
            ((IN, OUT), edges, form.cut),
            ((OUT, IN), edges, 0.0 if graph.directed else form.cut),
        ):
            finite_terms = finite(np.asarray(terms))
            np.add.at(self._terms[states], slots, finite_terms)
            np.add.at(self._sizes[states], slots, abs(finite_terms))
            np.add.at(self._n_infinite[states], slots, np.isinf(terms))

    def enclose(self, block: SetBlock) -> Interval:
        """Enclose the atom on each set of a block."""
        atom = self._side.atom
        inside, outside = block, block.complements()
        if self._side.complemented:
            inside, outside = outside, inside
        in_state = {IN: inside, OUT: outside}

        total = _add_up(atom.form.constant, self._terms, in_state)
        if self._groups is not None:
            total += self._groups.add_up(self._groups.terms, inside)

        size = total
        least_term, _ = atom.extremes
        if least_term < 0:
            size = _add_up(abs(atom.form.constant), self._sizes, in_state)
            if self._groups is not None:
                size += self._groups.add_up(abs(self._groups.terms), inside)

        error = self._rounding * size
        if atom.never_cut is None:
            return Interval(total - error, total + error)
        is_infinite = _add_up(0.0, self._n_infinite, in_state) > 0
        return Interval(np.where(is_infinite, np.inf, total - error), total + error, is_infinite)


def _add_up(constant: float, tables: Floats, in_state: dict[int, SetBlock]) -> Floats:
    """Return a constant plus x·table·y on each set, where x and y mark the slots in each state."""
    total = np.full(in_state[IN].shape, constant)
    for a, b in itertools.product((OUT, IN), repeat=2):
        table = tables[a, b]
        if not table.any():
            continue
        # Each of x and y is a high row plus a low one, which gives four products.
        x, y = in_state[a], in_state[b]
        total += x.high @ table @ y.low.T + y.high @ table.T @ x.low.T
        total += (x.high @ table * y.high).sum(axis=1)[:, None]
        total += (x.low @ table * y.low).sum(axis=1)
    return total.ravel()


class _GroupsOnSlots:
    """How many members each group has in each slot. With k in the set, it pays its k-th term."""

    def __init__(self, groups: Groups, slot_of: Array, n_slots: int) -> None:
        counts = np.zeros((len(groups.sizes), n_slots))
        np.add.at(counts, (groups.owners, slot_of[groups.members]), 1)
        has_free_node = counts[:, FIRST_FREE_SLOT:].any(axis=1)
        self.terms = groups.terms
        self._varying_counts = counts[has_free_node]
        self._varying_offsets = groups.offsets[has_free_node]
        self._constant_counts = counts[~has_free_node]
        self._constant_offsets = groups.offsets[~has_free_node]

    def add_up(self, terms: Floats, block: SetBlock) -> Floats:
        """Add up the groups' terms, or others in their place, on each set of a block."""
        any_set = block.high[0] + block.low[0]
        n_inside = (self._constant_counts @ any_set).astype(int)
        total = np.full(block.shape, terms[self._constant_offsets + n_inside].sum())
        for counts, offset in zip(self._varying_counts, self._varying_offsets, strict=True):
            in_high = (block.high @ counts).astype(int)
            in_low = (block.low @ counts).astype(int)
            # This is terms[offset + in_high[:, None] + in_low], with a smaller array of indices.
            by_count = terms[offset + in_high[:, None] + np.arange(in_low.max() + 1)]
            total += by_count.take(in_low, axis=1)
        return total.ravel()


def _enclose_leaf(enclose_atom: Callable[[AtomSide], Interval], leaf: Sum | Opaque) -> Interval:
    if isinstance(leaf, Opaque):
        return Interval(np.float64(-np.inf), np.float64(np.inf), maybe_undefined=np.True_)
    terms = []
    if leaf.constant or not leaf.terms:
        terms.append(enclose(leaf.constant))
    for side, factor in leaf.terms.items():
        atom = enclose_atom(side)
        terms.append(atom if factor == 1 else apply_interval("*", enclose(factor), atom))
    return functools.reduce(functools.partial(apply_interval, "+"), terms)


def _may_be_connected(sets: Mask, adjacency: Array) -> Mask:
    """Tell which sets of slots are connected, by a search from the first slot of each.

    Merging the fixed nodes into slots cannot disconnect a set.
    """
    reached = sets & (sets.cumsum(axis=1) == 1)
    while True:
        grown = reached | (sets & (reached @ adjacency > 0))
        if np.array_equal(grown, reached):
            return np.asarray((reached == sets).all(axis=1))
        reached = grown
