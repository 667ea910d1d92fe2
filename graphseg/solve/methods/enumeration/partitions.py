"""Every partition of a few free nodes, built one part at a time.

A set of free nodes is a number, with a bit for each. A partial partition has the sets of the first
few labels, and the *rest* of the nodes. Each step extends all of them by every subset of the rest.

Without a coupling, only the cheapest for each rest need be kept, which is dynamic programming over
subsets. That ranks by lower bounds in floats. If the winner's exact value does not meet its bound,
or if there is a coupling, all the partitions are listed.
"""

import functools
import math
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.compile.sums import Sum
from graphseg.costs.groups import places
from graphseg.costs.numerics.rounding import EPSILON, Interval, enclose, round_down
from graphseg.costs.operators import apply_interval
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.method import Attempt
from graphseg.solve.methods.enumeration.check import Enumeration
from graphseg.solve.methods.enumeration.form import (
    MAX_RECURRENCE_STEPS,
    are_labels_alike,
    is_forced,
)
from graphseg.solve.methods.enumeration.sets import Subsets

# So many partitions that rounding leaves in doubt get their exact values.
MAX_EXACT_PARTITIONS = 200
# A list of all partial partitions is given up beyond this length.
MAX_LISTED_PARTITIONS = 2_000_000
# More than the relative rounding that each node adds to a sum over nodes and parts.
WIDENING_PER_NODE = 2 * EPSILON
# A part's lower bound of -inf becomes this, so that adding +inf to it gives no NaN.
LOWEST_PART_COST = -1e300

# What parts pay is a row of floats, so that rows can be added. This column bounds their own cost.
# Then each coupled sum or maximum has three, for the fields of an `Interval`.
OWN_COST = 0
FIRST_COUPLED = 1
# The direction in which rounding may move each of those three.
OUTWARD = -1, 1, 0


class _Partials(NamedTuple):
    """Partial partitions, with an entry or a row for each."""

    rest: Array
    paid: Floats
    parts: Array  # the set of each label so far


def enumerate_partitions(problem: Problem, best: Incumbent) -> Attempt:
    """Find the least partition, and a bound on all others."""
    if is_forced(problem):
        best.offer(_only_partition(problem))
        bound = round_down(best.exact_value)
        return Attempt(None, bound, "there is only one to try", Enumeration())
    bound = min(_search(problem, best), round_down(best.exact_value))
    return Attempt(None, float(bound), "every partition was tried", Enumeration())


def _only_partition(problem: Problem) -> Array:
    labels = problem.fixed.astype(np.int64)
    if problem.n_parts == 1:
        labels[problem.free] = 0
    else:
        labels[problem.free] = np.setdiff1d(np.arange(len(labels)), labels)
    return labels


def _search(problem: Problem, best: Incumbent) -> float:
    """Offer the cheapest partitions, and return a bound on all."""
    are_alike = are_labels_alike(problem)
    n_labels = problem.n_parts or int(problem.free.sum())
    if are_alike:
        tables = [_table(problem, 0)] * n_labels
    else:
        tables = [_table(problem, label) for label in range(n_labels)]

    is_maximum = _maximum_columns(problem)
    bound = -math.inf
    cutoff = math.inf
    if problem.coupling is None:
        cheapest = _partitions(tables, is_maximum, are_alike, keeps_all=False)
        if cheapest is not None:
            bound = cheapest.paid[:, OWN_COST].min(initial=math.inf)
            _offer_in_order(cheapest, best)
        if not falls_short(bound, best.value):
            return bound
        cutoff = round_down(best.exact_value)

    listed = _partitions(tables, is_maximum, are_alike, keeps_all=True, cutoff=cutoff)
    if listed is None:
        return bound
    return min(_offer_in_order(listed, best), cutoff)


def _offer_in_order(partitions: _Partials, best: Incumbent) -> float:
    """Evaluate partitions, from the lowest bound up, while one may be better. Bound them all."""
    problem = best.problem
    bounds = _lower_bounds(problem, partitions.paid)
    bits = np.arange(problem.free.sum())
    for row in np.argsort(bounds)[:MAX_EXACT_PARTITIONS].tolist():
        if not falls_short(bounds[row], best.value):
            break
        check_time()
        is_in_part = (partitions.parts[row, :, None] >> bits) & 1
        labels = problem.fixed.astype(np.int64)
        labels[problem.free] = is_in_part.argmax(axis=0)
        best.offer(labels)
        bounds[row] = round_down(problem.exact_value(labels))
    return float(bounds.min(initial=math.inf))


def _maximum_columns(problem: Problem) -> Mask:
    """Tell which columns are joined by a maximum: the two ends of each maximum over the parts."""
    is_maximum = np.array(problem.coupling.is_maximum if problem.coupling else (), bool)
    is_an_end = np.array(OUTWARD) != 0
    return np.asarray(np.r_[False, np.outer(is_maximum, is_an_end).ravel()])


def _table(problem: Problem, label: int) -> Floats:
    """Return what a label pays, with a row for each set of free nodes that it may take."""
    check_time()
    has_label = problem.fixed == label
    of_label = attrs.evolve(problem, canonical=problem.canonical_of(label))
    part = of_label.restricted(include=has_label, exclude=~problem.free & ~has_label)
    coupled_terms = () if problem.coupling is None else problem.coupling.terms
    columns = [_enclose_on_subsets(part).low]
    for term in coupled_terms:
        columns.extend(_enclose_on_subsets(_paying_only(part, term)))
    table = np.array(columns).T
    apart = problem.canonical.apart
    if len(apart):
        n_joined = [block.count_pairs(apart, n_inside=2) for block in Subsets.blocks(part)]
        table[np.concatenate(n_joined) > 0, OWN_COST] = np.inf

    sizes = abs(table)
    if problem.unary.size:
        terms = problem.terms_of(label)
        free_terms = terms[problem.free]
        held_terms = terms[has_label]
        table[:, OWN_COST] += _subset_sums(free_terms)
        table[:, OWN_COST] += held_terms.sum()
        sizes[:, OWN_COST] += _subset_sums(abs(free_terms))
        sizes[:, OWN_COST] += abs(held_terms).sum()

    # Each end is widened by more than any sum of them will be rounded.
    directions = np.r_[-1, np.tile(OUTWARD, len(coupled_terms))]
    widening = WIDENING_PER_NODE * problem.graph.n_nodes * directions
    with np.errstate(over="ignore"):  # an end that overflows does so outward
        table += widening * np.where(sizes < np.inf, sizes, 0)

    if not has_label.any():  # then the first set leaves the part empty
        table[0] = np.where(_maximum_columns(problem), -np.inf, 0)
        table[0, OWN_COST] = 0 if problem.may_be_empty else np.inf
    return np.asarray(np.maximum(table, LOWEST_PART_COST))


def _paying_only(part: Problem, term: Cost) -> Problem:
    """Return the problem of a part with another objective, and no constraints."""
    canonical = attrs.evolve(part.canonical.relaxed(), objective=term)
    return attrs.evolve(part, canonical=canonical)


def _enclose_on_subsets(part: Problem) -> Interval:
    """Enclose the cost of each set, with floats in all three fields."""
    blocks = [np.broadcast_arrays(*block.enclosure) for block in Subsets.blocks(part)]
    return Interval(*np.hstack(blocks).astype(float))


def _subset_sums(terms: Floats) -> Floats:
    sums = np.zeros(1)
    for term in terms:
        sums = np.r_[sums, sums + term]
    return sums


def _partitions(
    tables: list[Floats],
    is_maximum: Mask,
    are_alike: bool,
    keeps_all: bool,
    cutoff: float = math.inf,
) -> _Partials | None:
    """Return the cheapest partition, or all below a cutoff. None says that there are too many."""
    n_sets = len(tables[0])
    all_free_nodes = n_sets - 1
    subsets = _subset_lists(all_free_nodes.bit_length())
    max_extensions = MAX_LISTED_PARTITIONS if keeps_all else MAX_RECURRENCE_STEPS
    partials = _Partials(
        rest=np.array([all_free_nodes]),
        paid=np.where(is_maximum, -np.inf, 0.0)[None],
        parts=np.zeros((1, 0), np.int32),
    )
    for label, table in enumerate(tables):
        check_time()
        # Extension i gives the set taken[i] to this label, in the partial partition source[i].
        is_last = label == len(tables) - 1
        if is_last:
            source = np.arange(len(partials.rest))
            taken = partials.rest
        elif subsets.n_choices(partials.rest, are_alike).sum() > max_extensions:
            return None
        else:
            source, taken = subsets.choices(partials.rest, are_alike)

        rest = partials.rest[source] ^ taken
        costs = partials.paid[source, OWN_COST] + table[taken, OWN_COST]
        kept = np.flatnonzero(costs < (cutoff if is_last else np.inf))
        if not keeps_all:
            kept = _cheapest_for_each_rest(kept, rest, costs, n_sets)
        so_far, added = partials.paid[source[kept]], table[taken[kept]]
        paid = np.maximum(so_far, added)
        np.add(so_far, added, out=paid, where=~is_maximum)
        partials = _Partials(
            rest=rest[kept],
            paid=paid,
            parts=np.column_stack([partials.parts[source[kept]], taken[kept]]),
        )
    return partials


def _cheapest_for_each_rest(rows: Array, rest: Array, costs: Floats, n_sets: int) -> Array:
    """Return one of some rows for each rest: the last of those that cost least."""
    least = np.full(n_sets, np.inf)
    np.minimum.at(least, rest, costs)
    rows = rows[costs[rows] == least[rest[rows]]]
    has_a_row = np.zeros(n_sets, bool)
    has_a_row[rest[rows]] = True
    row_of = np.zeros(n_sets, np.int64)
    row_of[rest[rows]] = rows
    return row_of[has_a_row]


class _SubsetLists(NamedTuple):
    """The subsets of set s, in rising order, are ``subsets[first[s] : first[s + 1]]``.

    Labels that are alike take the first node that is left, so that each partition comes once. That
    node is in every second subset.
    """

    first: Array
    subsets: Array

    def n_choices(self, rests: Array, are_alike: bool) -> Array:
        """Return how many subsets of each rest the next label may take."""
        n_subsets = self.first[rests + 1] - self.first[rests]
        return np.asarray(n_subsets // self._strides(rests, are_alike))

    def choices(self, rests: Array, are_alike: bool) -> tuple[Array, Array]:
        """Return all those subsets, each with the position of its rest."""
        counts = self.n_choices(rests, are_alike)
        source = np.repeat(np.arange(len(rests)), counts)
        place = (places(counts) + 1) * self._strides(rests, are_alike)[source] - 1
        return source, self.subsets[self.first[rests[source]] + place]

    @staticmethod
    def _strides(rests: Array, are_alike: bool) -> Array:
        return np.where(are_alike & (rests > 0), 2, 1)


@functools.lru_cache(2)
def _subset_lists(n_bits: int) -> _SubsetLists:
    # Each bit is in neither a set nor its subset, in the set alone, or in both.
    sets = subsets = np.zeros(1, np.int32)
    for position in range(n_bits):
        bit = 1 << position
        sets = np.r_[sets, sets | bit, sets | bit]
        subsets = np.r_[subsets, subsets, subsets | bit]
    sorted_pairs = np.sort((sets << n_bits) | subsets)
    first = np.r_[0, np.bincount(sets).cumsum()]
    return _SubsetLists(first, subsets=sorted_pairs & (2**n_bits - 1))


def _lower_bounds(problem: Problem, paid: Floats) -> Floats:
    """Bound the cost of whole partitions, given what their parts pay."""
    own = paid[:, OWN_COST]
    if problem.coupling is None:
        return own.copy()
    by_sum = paid[:, FIRST_COUPLED:].T.reshape(len(problem.coupling.terms), len(OUTWARD), -1)
    sums = [Interval(low, high, n_maybe_undefined > 0) for low, high, n_maybe_undefined in by_sum]

    def on_leaf(leaf: Argument | Sum) -> Interval:
        return sums[leaf.index] if isinstance(leaf, Argument) else enclose(leaf.constant)

    coupled = problem.coupling.formula.fold(on_leaf, apply_interval)
    return np.array(apply_interval("+", Interval(own, own), coupled).low)
