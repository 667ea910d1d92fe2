"""The cheapest of many sets, with exact values for only a few.

A family adds each atom of the cost up on all its sets at once. Interval arithmetic then encloses
the cost of each set. Only a set whose low end is below every high end can be the cheapest, and only
such candidates get an exact value, in rationals.
"""

import abc
import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg.costs.algebra import Connected
from graphseg.costs.compile.formulas import Opaque
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.form import Form
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import (
    EPSILON,
    Exact,
    Interval,
    enclose,
    nearest,
    outward,
    round_down,
)
from graphseg.costs.numerics.summation import from_digits
from graphseg.costs.operators import apply_exact, apply_interval
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.summands import SPARE_OPERATIONS
from graphseg.solve.core.tolerance import falls_short

# So many sets that may tie for the least value are compared exactly, to find the smallest.
MAX_TIES = 32
# By default, so many more get an exact value if their intervals are too wide to prove the least.
DEFAULT_EXACT_VALUES = 64
# A coefficient counts as at least this large, so that its error covers an underflow to zero.
MIN_MAGNITUDE = 1e-290


class Least(NamedTuple):
    """The best set of a family (None if none has a value), its cost, and a bound on all others."""

    member: int | None
    value: Exact
    lower_bound: float


class _Ranked(NamedTuple):
    """A set with its exact cost. The fields are in the order in which sets are compared."""

    value: Exact
    size: int
    member: int


@attrs.frozen(eq=False, slots=False)
class Family(abc.ABC):
    """Numbered sets, its members, that respect a problem's seeds.

    The cost must hold no user's function.
    """

    problem: Problem
    _tallies: dict[AtomSide, Floats] = attrs.field(factory=dict, init=False)

    @property
    @abc.abstractmethod
    def sizes(self) -> Array:
        """The number of nodes in each set."""

    @abc.abstractmethod
    def mask(self, member: int) -> Mask:
        """Return one set."""

    @abc.abstractmethod
    def add_up(self, form: Form, complemented: bool) -> Floats:
        """Return the sum of a form on each set, or on each complement."""

    @abc.abstractmethod
    def is_connected(self, constraint: Connected) -> Mask:
        """Tell which sets meet a constraint of connectivity."""

    def count_pairs(self, pairs: Array, n_inside: int) -> Floats:
        """Count, for each set, the pairs of which it holds just so many nodes."""
        groups = Groups.of(pairs, lambda inside, _: inside == n_inside)
        return self.add_up(Form(groups=groups), complemented=False)

    @functools.cached_property
    def enclosure(self) -> Interval:
        """An interval for the cost of each set. Its low end is +inf for a set that is barred."""
        problem = self.problem
        cost = problem.canonical.formula.fold(self._enclose, apply_interval)
        max_size = problem.graph.n_nodes - 1 if problem.proper else problem.graph.n_nodes
        is_allowed = (self.sizes > 0) & (self.sizes <= max_size)
        for constraint in problem.canonical.connected:
            is_allowed &= self.is_connected(constraint)
        together, apart = problem.canonical.together, problem.canonical.apart
        if len(together):
            is_allowed &= self.count_pairs(together, n_inside=1) == 0
        if len(apart):
            is_allowed &= self.count_pairs(apart, n_inside=1) == len(apart)
        return Interval(
            low=np.where(is_allowed, cost.low, np.inf),
            high=np.broadcast_to(cost.high, len(self.sizes)),
            maybe_undefined=cost.maybe_undefined | ~is_allowed,
        )

    def value(self, member: int) -> Exact:
        """Return the cost of one set that is not barred."""
        canonical = self.problem.canonical
        if canonical.is_opaque:
            return canonical.value(self.mask(member))

        def atom_value(side: AtomSide) -> Exact:
            return from_digits(self.tally(side)[:, member].tolist())

        value: Exact = canonical.formula.fold(lambda leaf: leaf.value(atom_value), apply_exact)
        return value

    def least(
        self,
        among: Mask | bool = True,
        to_beat: Exact = math.inf,
        max_exact_values: int = DEFAULT_EXACT_VALUES,
    ) -> Least:
        """Find the cheapest set, if it costs no more than `to_beat`; of equals, the smallest.

        Besides the likely ties, up to `max_exact_values` sets that rounding leaves in doubt are
        evaluated exactly. Any others lower the bound.
        """
        low, high, maybe_undefined = self.enclosure
        low = np.where(among, low, np.inf)
        least_high = high.min(initial=np.inf, where=among & ~maybe_undefined)
        upper_bound = min(-round_down(-to_beat), least_high)
        candidates = np.flatnonzero((low <= upper_bound) & (low < np.inf))
        candidates = candidates[np.argsort(self.sizes[candidates], kind="stable")]
        best = _Ranked(math.inf, size=0, member=0)

        def evaluate(members: Array, max_groups: int) -> None:
            nonlocal best
            for group in self._groups_of_equal_cost(members, max_groups):
                check_time()
                first = int(group[0])
                value = self.value(first)
                best = min(best, _Ranked(value, int(self.sizes[first]), first))
                low[group] = round_down(value)

        if len(candidates):
            likeliest = candidates[high[candidates].argmin()]
            evaluate(np.r_[candidates[:MAX_TIES], likeliest], MAX_TIES + 1)
            is_in_doubt = falls_short(low[candidates], nearest(min(to_beat, best.value)))
            evaluate(candidates[is_in_doubt], max_exact_values)
        member = best.member if best.value < math.inf else None
        return Least(member, best.value, float(low.min(initial=np.inf)))

    def best(self) -> Mask:
        """Return the cheapest set, or an extreme one if that is cheaper."""
        member = self.least().member
        if member is None:
            return self.problem.cheapest()
        return self.problem.cheapest(self.mask(member))

    def tally(self, side: AtomSide) -> Floats:
        """Return an atom's exact value on each set: a column of digits, which add up to it."""
        if side not in self._tallies:
            self._tallies[side] = side.atom.tally(lambda form: self.add_up(form, side.complemented))
        return self._tallies[side]

    def _groups_of_equal_cost(self, members: Array, max_groups: int) -> list[Array]:
        """Group the sets on which every atom is the same, and return the first few groups."""
        if len(members) == 0:
            return []
        if len(members) == 1:
            return [members]
        # An opaque term may differ where no atom does, so then each set is a group of its own.
        own_key = members if self.problem.canonical.is_opaque else np.zeros_like(members)
        keys = np.vstack([own_key, *(tally[:, members] for tally in self._tallies.values())])
        order = np.lexsort(keys)
        sorted_keys = keys[:, order]
        differs_from_last = (sorted_keys[:, 1:] != sorted_keys[:, :-1]).any(axis=0)
        starts = np.flatnonzero(np.r_[True, differs_from_last, True])
        earliest_groups = np.argsort(order[starts[:-1]])[:max_groups]
        return [members[order[starts[k] : starts[k + 1]]] for k in earliest_groups]

    def _enclose(self, leaf: Sum | Opaque) -> Interval:
        if isinstance(leaf, Opaque):  # a constraint that a side be connected, as a slack
            assert leaf.connection is not None
            slack = np.where(self.is_connected(leaf.connection), 1.0, -1.0)
            return Interval(slack, slack)
        if not leaf.terms:
            return enclose(leaf.constant)
        (side, factor), *others = leaf.terms.items()
        is_one_atom = factor == 1 and not others and not leaf.constant
        if is_one_atom and side.atom.never_cut is None:
            digits = self.tally(side)
            if len(digits) == 1:  # nothing is added, so nothing is rounded
                return Interval(digits[0], digits[0])
        return self._enclose_rounded(leaf)

    def _enclose_rounded(self, leaf: Sum) -> Interval:
        """Add a sum up in floats, and allow for the rounding."""
        cuts_an_infinite_edge = np.zeros(len(self.sizes), bool)

        def ends() -> tuple[Any, Any]:
            total = nearest(leaf.constant)
            magnitude = _magnitude(leaf.constant)
            for side, factor in leaf.terms.items():
                values = self.tally(side).sum(axis=0)
                if side.atom.never_cut is not None:
                    cuts_an_infinite_edge[np.isinf(values)] = True
                total = total + values * nearest(factor)
                magnitude = magnitude + abs(values) * _magnitude(factor)
            error = (len(leaf.terms) + SPARE_OPERATIONS) * EPSILON * magnitude
            return total - error, total + error

        low, high = outward(ends, margin=0.0)
        return Interval(np.where(cuts_an_infinite_edge, np.inf, low), high, cuts_an_infinite_edge)


def _magnitude(number: Fraction) -> float:
    """Return a magnitude of which an epsilon covers the number's rounding, even to zero."""
    return max(abs(nearest(number)), MIN_MAGNITUDE) if number else 0.0
