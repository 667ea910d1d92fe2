"""The clusters' running sums, and what moving one node does to them."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.solve.search.engine.levels import Level
from graphseg.solve.search.engine.objective import UNDEFINED, Objective, score


class Rank(NamedTuple):
    """How good some labels are. The least is the best."""

    faults: int  # clusters that have no cost, and pieces that should not be apart
    violation: float
    cost: float

    @property
    def is_feasible(self) -> bool:
        """Whether every cluster has a cost and meets the constraints."""
        return not (self.faults or self.violation)


class Tally(NamedTuple):
    """A row for each cluster, and then two: a node's old and new cluster after a trial move."""

    labels: Array
    counts: Array
    sums: Floats  # the cuts, then the masses
    values: Floats  # the cost, then the slacks; all 0 for a cluster that is empty or not scored
    registers: Floats

    def rank(self, level: Level) -> Rank:
        """Add up the clusters."""
        costs, slacks = self.values[:-2, 0], self.values[:-2, 1:]
        is_defined = costs < UNDEFINED
        cost = costs[is_defined].sum()
        if level.unary.size:
            cost += level.unary[np.arange(len(self.labels)), self.labels].sum()
        violation = -np.minimum(slacks[is_defined], 0).sum()
        return Rank(int(np.sum(~is_defined)), float(violation), float(cost))


def new_tally(
    level: Level, objective: Objective, labels: Array, n_clusters: int
) -> tuple[Tally, Mask]:
    """Return the tally of a copy of some labels, and which nodes lie on a boundary."""
    labels, counts = labels.astype(np.int32), np.bincount(labels, minlength=n_clusters)
    sums = np.zeros((n_clusters + 2, level.weight.shape[1] + level.mass.shape[1]))
    on_boundary = np.zeros(len(labels), bool)
    _add_up(level.first, level.head, level.weight, level.mass, labels, sums, on_boundary)
    values = objective.scores(sums)
    values[: objective.first_scored] = values[:-2][counts == 0] = 0
    return Tally(labels, counts, sums, values, objective.new_registers()), on_boundary


@kernel
def _add_up(
    first: Array,
    head: Array,
    weight: Floats,
    mass: Floats,
    labels: Array,
    sums: Floats,
    on_boundary: Mask,
) -> None:
    for u in range(len(labels)):
        for k in range(mass.shape[1]):
            sums[labels[u], weight.shape[1] + k] += mass[u, k]
        for a in range(first[u], first[u + 1]):
            if labels[head[a]] != labels[u]:
                on_boundary[u] = True
                for k in range(weight.shape[1]):
                    sums[labels[u], k] += weight[a, k]


@step
def try_move(level: Level, objective: Objective, tally: Tally, u: int, target: int) -> float:
    """Fill in the two trial rows. Return the change in the node's unary term."""
    first, head, weight, mass, unary, _, _, _, _ = level
    labels, counts, sums, values, registers = tally
    home, trial, n_cuts = labels[u], len(counts), weight.shape[1]
    for k in range(n_cuts):
        total = at_home = at_target = 0.0
        for a in range(first[u], first[u + 1]):
            w, label = weight[a, k], labels[head[a]]
            total += w
            at_home += w * (label == home)
            at_target += w * (label == target)
        sums[trial, k] = sums[home, k] - total + 2 * at_home
        sums[trial + 1, k] = sums[target, k] + total - 2 * at_target
    for k in range(mass.shape[1]):
        sums[trial, n_cuts + k] = sums[home, n_cuts + k] - mass[u, k]
        sums[trial + 1, n_cuts + k] = sums[target, n_cuts + k] + mass[u, k]
    for side in range(2):
        is_scored = (target if side else home) >= objective.first_scored
        if is_scored & (counts[home] + side > 1):
            score(objective, sums, values, trial + side, registers)
        else:
            for k in range(values.shape[1]):
                values[trial + side, k] = 0
    return unary[u, target] - unary[u, home] if unary.shape[1] else 0.0


@step
def make_move(tally: Tally, u: int, target: int) -> None:
    """Make the move that was tried last."""
    labels, counts, sums, values, _ = tally
    for side in range(2):
        cluster = target if side else labels[u]
        counts[cluster] += 2 * side - 1
        for k in range(sums.shape[1]):
            sums[cluster, k] = sums[len(counts) + side, k]
        for k in range(values.shape[1]):
            values[cluster, k] = values[len(counts) + side, k]
    labels[u] = target


@step
def is_barred(values: Floats, row: int, allowances: Floats) -> bool:
    """Tell whether a cluster has no cost, or fails a constraint by more than is allowed."""
    barred = values[row, 0] >= UNDEFINED
    for k in range(len(allowances)):
        barred |= values[row, 1 + k] < -allowances[k]
    return barred  # type: ignore[no-any-return]
