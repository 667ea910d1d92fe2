"""Raise the dual bound and lower the energy in turn.

Each round of the dual proposes labels, for some nodes or all. Moves improve those, and the result
is fused with the best labels so far.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.pairwise.integers import IntegerModel
from graphseg.solve.methods.pairwise.label_flows import UNCLAIMED, LabelFlows
from graphseg.solve.methods.pairwise.messages import MessagePassing
from graphseg.solve.methods.pairwise.moves import descend, fuse, n_moves

# The dual first gets this many rounds, or fewer once the gap is this share of the energy.
FIRST_ROUNDS = 10
SMALL_GAP = 1e-3
# Messages also stop once a round gains this share of the energy, and then moves once a sweep does.
SMALL_ASCENT = 2.5e-3
SMALL_DESCENT = 1e-3
# Within this gap, messages get few retries.
NARROW_GAP = 2e-2
# By default it gets at most this many in all, and fewer on a large graph.
MAX_ROUNDS = 200
# In extra time, it gives up after this many that changed neither the energy nor the bound.
MAX_FRUITLESS_ROUNDS = 2000
# A descent goes through the moves at most this often.
MAX_SWEEPS = 20
# Of each so many rounds, one restarts the moves from the dual, and one from merged labels.
RESTART_PERIOD = 4


class PrimalDual:
    """The best `labels` of a model and their `energy`, and the `dual` that bounds it."""

    def __init__(self, model: IntegerModel, labels: Array, resolution: int, budget: Budget) -> None:
        """Start from some labels. Energies that differ by less than `resolution` count as equal."""
        self.model = model
        self.labels = labels
        self.energy = model.energy(labels)
        self.dual = LabelFlows(model) if model.is_potts else MessagePassing(model)
        self._resolution = resolution
        self._budget = budget
        self._in_order = np.arange(n_moves(model))
        self._local_minimum = np.zeros(0, int)  # the last labels that no move improved
        self._n_retries = 0
        self._n_fruitless = 0

    @property
    def gap(self) -> int:
        """The best energy less the best bound."""
        return self.energy - self.dual.bound

    @property
    def is_open(self) -> bool:
        """Whether more rounds may close a gap."""
        return self.gap >= self._resolution and self._n_fruitless < MAX_FRUITLESS_ROUNDS

    @property
    def round_work(self) -> float:
        """The work of a round of the dual."""
        return self.dual.round_work

    def run(self) -> None:
        """Do the default work."""
        with self.cut_off():
            if self.model.is_potts:
                self._begin_with_flows()
            else:
                self._begin_with_messages()
            while self.is_open and self._n_retries + 1 <= self._max_retries and not self._is_late:
                self.retry()
            # A fusion of two labellings that no move improves may itself be improved.
            if (self.model.is_potts or self._n_retries) and not self._is_late:
                self._descend_from(self.labels.copy(), self._in_order)

    def retry(self) -> None:
        """Make another round of the dual and, every other time, expand from a new start."""
        self._n_retries += 1
        gap_before = self.gap
        order = self._budget.rng.permutation(len(self._in_order))
        claims = self.dual.ascend(self.energy)
        phase = self._n_retries % RESTART_PERIOD
        if phase == 0:
            self._descend_from(self._completed(claims), order)
        elif phase == RESTART_PERIOD // 2:
            # No expansion can divide one label's nodes among several others; this can.
            expanded = order[order < len(self.model.unary)]
            merged = np.where(self.labels == expanded[-1], expanded[0], self.labels)
            self._descend_from(merged, order)
        self._n_fruitless = self._n_fruitless + 1 if self.gap == gap_before else 0

    def cut_off(self) -> contextlib.AbstractContextManager[None]:
        """Leave a block once it has overrun the deadline."""
        n_links = 2 * len(self.model.weights) + work.LINKS_PER_UNARY_TERM * self.model.unary.size
        return self._budget.cut_off(n_links)

    @property
    def _is_late(self) -> bool:
        return self._budget.time_left <= 0

    @property
    def _max_retries(self) -> float:
        if self.model.is_potts:
            return min(work.LABELLING_RETRIES / self.round_work, MAX_ROUNDS) - FIRST_ROUNDS
        is_narrow = self.gap <= NARROW_GAP * self.energy
        allowed = work.RETRIES_IN_A_NARROW_GAP if is_narrow else work.LABELLING_RETRIES
        return min(allowed / (self.round_work + self.model.sweep_work), MAX_ROUNDS)

    def _begin_with_flows(self) -> None:
        """Make one sweep first, since the steps of the prices aim at the best energy."""
        claims = self.dual.ascend(self.energy)
        self._descend_from(self._completed(claims), self._in_order, max_sweeps=1)
        for _ in range(FIRST_ROUNDS):
            if self.gap <= SMALL_GAP * self.energy or self._is_late:
                break
            claims = self.dual.ascend(self.energy)
        if not self._is_late:
            self._descend_from(self._completed(claims), self._in_order)

    def _begin_with_messages(self) -> None:
        """Pass messages, and then sweep, each for as long as that gains much."""
        for _ in range(FIRST_ROUNDS):
            before = self.dual.bound
            self._fuse_with(self.dual.ascend(self.energy))
            if self.dual.bound - before <= SMALL_ASCENT * self.energy or self._is_late:
                break
        for _ in range(MAX_SWEEPS):
            if self._is_late:
                break
            before = self.energy
            self._descend_from(self.labels.copy(), self._in_order, max_sweeps=1)
            if before - self.energy <= SMALL_DESCENT * self.energy:
                break

    def _completed(self, claims: Array) -> Array:
        """Give the nodes that no one label has claimed their best labels so far."""
        return np.where(claims == UNCLAIMED, self.labels, claims)

    def _descend_from(self, trial: Array, order: Array, max_sweeps: int = MAX_SWEEPS) -> None:
        """Improve some labels in place, and fuse them with the best, even if that is cut off."""
        if self.gap < self._resolution or np.array_equal(trial, self._local_minimum):
            return
        try:
            if descend(self.model, trial, self._sweeps(order, max_sweeps), self.dual.residuals):
                self._local_minimum = trial
        finally:
            self._fuse_with(trial)

    def _fuse_with(self, trial: Array) -> None:
        self.labels = fuse(self.model, self.labels, trial)
        self.energy = self.model.energy(self.labels)

    def _sweeps(self, order: Array, max_sweeps: int) -> Iterator[int]:
        """Yield the moves in order: once, and then again for as long as there is time."""
        for sweep in range(max_sweeps):
            for move in order.tolist():
                if sweep > 0 and self._is_late:
                    return
                yield move
