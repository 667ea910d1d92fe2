"""The n cheapest sets that are known."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._clock import check_time
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.methods.enumeration.sets import Subsets, subset
from graphseg.solve.ranking.symmetry import ties_with_complement
from graphseg.solve.sparing import rows_in


class Entry(NamedTuple):
    """A listed set, and the method that found it."""

    value: Exact
    mask: Mask
    finder: str

    @property
    def rank(self) -> tuple[Exact, int]:
        """What sets are compared by. Of equal ones, the smallest goes first."""
        return self.value, int(np.count_nonzero(self.mask))


class Shortlist(Incumbent):
    """An incumbent whose `value` is the cutoff: the n-th least cost, or +inf while there are fewer.

    An offered set is listed, or ties with a listed complement, or costs at least the cutoff.
    """

    def __init__(self, problem: Problem, n: int, counts_complements_once: bool) -> None:
        """Start with no set."""
        super().__init__(problem)
        self.n = n
        self.counts_complements_once = counts_complements_once
        self.entries: list[Entry] = []
        self.finder = ""  # of the sets that are offered next
        self._seen: set[bytes] = set()
        self._below_the_cutoff: Mask | None = None

    @property
    def is_full(self) -> bool:
        """Whether it has n sets."""
        return len(self.entries) == self.n

    def offer(self, *candidates: Array | None) -> None:
        """List each new set that costs less than the cutoff."""
        for mask in candidates:
            if mask is not None and _key(mask) not in self._seen and self.problem.admits(mask):
                self._seen.add(_key(mask))
                self._add(Entry(self.problem.exact_value(mask), mask, self.finder))

    def offer_every_set(self, branch: Problem) -> float:
        """Offer a small branch's sets up to the cutoff. Return a bound on those not offered."""
        bound = math.inf
        for block in Subsets.blocks(branch):
            is_left = np.ones(len(block.sizes), bool)
            while True:
                check_time()
                least = block.least(is_left, to_beat=self.exact_value)
                if least.member is None or not least.value < self.exact_value:
                    break
                self.offer(block.mask(least.member))
                is_left[least.member] = False
            bound = min(bound, least.lower_bound)
        return bound

    def offer_by_calling(self, branch: Problem, budget: Budget) -> None:
        """Offer every set of a small branch, one at a time, for as long as there is time."""
        for bits in range(2 ** int(branch.free.sum())):
            if budget.time_left <= 0:
                return
            self.offer(subset(branch, bits))

    def held_by(self, branch: Problem) -> Mask:
        """Return, as rows, the known sets that keep a branch's bound below the cutoff."""
        if self._below_the_cutoff is None:
            below = (each for each in self.entries if falls_short(nearest(each.value), self.value))
            masks = [each.mask for each in below]
            if self.counts_complements_once:
                masks += [~mask for mask in masks if not mask.all()]
            self._below_the_cutoff = np.array(masks, bool).reshape(-1, len(branch.fixed))
        return rows_in(branch, self._below_the_cutoff)

    def _add(self, entry: Entry) -> None:
        if not entry.value < self.exact_value:
            return
        if self.counts_complements_once and ties_with_complement(self.problem, entry.mask):
            other = ~entry.mask
            self._seen.add(_key(other))
            mirrored = Entry(self.problem.exact_value(other), other, entry.finder)
            entry = min(entry, mirrored, key=lambda each: each.rank)
        place = bisect.bisect(self.entries, entry.rank, key=lambda each: each.rank)
        self.entries = [*self.entries[:place], entry, *self.entries[place:]][: self.n]
        self._below_the_cutoff = None
        if self.is_full:
            self.exact_value = self.entries[-1].value
            self.value = nearest(self.exact_value)


def _key(mask: Mask) -> bytes:
    return np.packbits(mask).tobytes()
