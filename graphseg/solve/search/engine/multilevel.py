"""Multilevel search: anneal a coarse copy of the graph, and each finer one on the way back."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg.solve.search.engine.annealing import Plan, anneal
from graphseg.solve.search.engine.connectivity import reconnect, spare_pieces
from graphseg.solve.search.engine.levels import Level, coarsen, on_coarse_nodes
from graphseg.solve.search.engine.moves import Rank, new_tally
from graphseg.solve.search.engine.objective import Objective, find_pull
from graphseg.solve.search.engine.pairs import refine_pairs
from graphseg.solve.search.engine.starts import random_start
from graphseg.solve.settings import Settings

# The search has converged when this many starts in a row reach the best cost on their own.
ENOUGH_AGREEMENT = 4
# Each cycle draws its first temperature, and the coarse nodes for each cluster, from these ranges.
HEATS, COARSE_NODES = (0.15, 0.5), (8, 50)
# On coarse levels a constraint may be violated by up to this share of a node.
LENIENCY = 0.5
# The operations for one level, beside some for each arc.
LEVEL_WORK = 1e8
# With more arcs than this, a start is given further cycles while each gains this share.
LARGE_GRAPH, WORTH_REPEATING = 500_000, 1e-3
# On fewer nodes, flows find nothing that annealing doesn't.
FEWEST_FOR_FLOWS = 128


class Found(NamedTuple):
    """Labels on the finest level, and how good they are."""

    rank: Rank
    labels: Array


@attrs.define
class Search:
    """Look for the labels with the least objective.

    Attributes
    ----------
    n_clusters : int or None
        None leaves it to the cost.
    rounds : int
        Of annealing on the finest level. Coarser ones get more.
    most_work, work : float
        The operations to spend by default, and those spent, each of about two nanoseconds.
    """

    level: Level
    objective: Objective
    n_clusters: int | None
    settings: Settings
    rounds: int
    most_work: float = math.inf
    work: float = 0.0

    @property
    def is_spent(self) -> bool:
        """Whether the default work is done."""
        return self.work >= self.most_work

    def orient(self, labels: Array) -> None:
        """Learn which edges attract and which repel, from the cost's slope at these labels."""
        sums = new_tally(self.level, self.objective, labels, self._room(labels))[0].sums
        self.level = self.level._replace(pull=find_pull(self.level, self.objective, sums[1]))

    def rate(self, labels: Array) -> Found:
        """Rank some labels."""
        rank = new_tally(self.level, self.objective, labels, self._room(labels))[0].rank(self.level)
        faults = rank.faults + spare_pieces(self.level, labels, self.objective.connected)
        if not self.objective.may_be_empty:
            faults += self._room(labels) - int(np.count_nonzero(np.bincount(labels)))
        return Found(rank._replace(faults=faults), labels)

    def generations(self, starts: Sequence[Array]) -> Iterator[tuple[Found, bool]]:
        """Cross the best labels so far with each start, and then with fresh ones, without end.

        After each, yield the best, and whether the search has converged.
        """
        fresh = (self.polish(self.cycle(None)) for _ in itertools.count())
        parents, agreeing = itertools.chain(map(self.improve, starts), fresh), 0
        best = self.refine_by_flows(next(parents))
        yield best, False
        for found in parents:
            agrees = math.isclose(found.rank.cost, best.rank.cost, rel_tol=1e-12)
            agreeing = (agreeing + 1) * (agrees and found.rank.is_feasible)
            better, worse = sorted([best, found], key=_by_rank)
            if self.settings.time_left > 0 and not agrees:
                better = min(better, self.cycle(better.labels, worse.labels), key=_by_rank)
            best = self.refine_by_flows(better) if better.rank < best.rank else better
            yield best, agreeing >= ENOUGH_AGREEMENT

    def improve(self, labels: Array) -> Found:
        """Repair some labels if they need it, and return them or better ones."""
        start = self.rate(_admitted(self.level, self.objective, labels))
        return min(start, self.cycle(start.labels), key=_by_rank)

    def polish(self, found: Found) -> Found:
        """Repeat cycles while they gain. On a large graph that pays better than a fresh start."""
        is_large = len(self.level.head) > LARGE_GRAPH
        while is_large and not self.is_spent and self.settings.time_left > 0:
            before, found = found.rank.cost, self.improve(found.labels)
            if found.rank.cost > before - WORTH_REPEATING * abs(before):
                break
        return found

    def refine_by_flows(self, found: Found) -> Found:
        """Move the boundaries between adjacent clusters to minimum cuts, where that is better."""
        if self.settings.time_left <= 0 or len(found.labels) < FEWEST_FOR_FLOWS:
            return found
        room, share = self._room(found.labels), self.settings.rng.uniform(0.15, 0.7)
        labels = refine_pairs(self.level, self.objective, found.labels, room, share)
        self.work += 100 * len(self.level.head)
        return min(self.rate(labels), found, key=_by_rank)

    def cycle(self, labels: Array | None, other: Array | None = None) -> Found:
        """Go down and up once, merging only nodes that both labellings put together."""
        rng, level, finer = self.settings.rng, self.level, []
        is_fresh, heat = labels is None, rng.uniform(*HEATS)
        leniency = LENIENCY * (1 if is_fresh else rng.random())
        # With no k, single nodes gather into clusters on the way down, as in the Leiden method.
        is_gathering = is_fresh and self.n_clusters is None
        labels = np.arange(len(level.size)) if is_gathering else labels
        least = (self.n_clusters or 0) * int(rng.integers(*COARSE_NODES))
        largest = 3 * level.size.sum() / least if least else math.inf
        cells = _overlay(_choices(level), other)
        while len(level.size) > least and (is_fresh or self.settings.time_left > 0):
            if is_gathering and labels is not None:
                labels = self._anneal(level, labels, heat / 3, 0, self.rounds / 10)
            coarse, parent = coarsen(level, _overlay(cells, labels), least, rng, largest)
            self.work += 15 * len(level.head) + 50_000
            if len(coarse.size) > 0.95 * len(level.size):
                break
            finer.append((level, parent))
            level, cells = coarse, on_coarse_nodes(cells, parent)
            labels = None if labels is None else on_coarse_nodes(labels, parent)
        rounds = self.rounds * (3 if labels is None else 1)
        if labels is None:
            guess = random_start(level, self._room(level.pins), all(self.objective.connected), rng)
            labels = _admitted(level, self.objective, guess)
        labels = self._anneal(level, labels, heat, leniency, rounds)
        for level, parent in reversed(finer):
            labels = self._anneal(level, labels[parent], heat, leniency, self.rounds)
        return self.rate(labels)

    def _anneal(
        self, level: Level, labels: Array, heat: float, leniency: float, rounds: float
    ) -> Array:
        rounds *= (len(self.level.size) / len(level.size)) ** 0.3
        most_work = LEVEL_WORK * (1 if level is self.level else 0.5) + 50 * len(level.head)
        # A deadline leaves each level a small share of the time, at a few nanoseconds an operation.
        in_time = 1e6 + len(level.head) + 3e7 * max(self.settings.time_left, 0)
        plan = Plan(
            heat, int(rounds), min(most_work, in_time), leniency * (level is not self.level)
        )
        if self.n_clusters is None:
            labels = np.unique(labels, return_inverse=True)[1]
        room, rng = self._room(labels), self.settings.rng
        labels, work = anneal(level, self.objective, labels, room, plan, rng)
        self.work += work + 2 * len(level.head) + 100_000
        return labels

    def _room(self, labels: Array) -> int:
        """Return the number of labels. With no k, some are spare, for new clusters."""
        return self.n_clusters or 2 + int(1.25 * (labels.max() + 1))


def _by_rank(found: Found) -> Rank:
    return found.rank


def _overlay(cells: Array, labels: Array | None) -> Array:
    return cells if labels is None else cells * np.int64(labels.max() + 1) + labels


def _choices(level: Level) -> Array:
    """Number the nodes so that those with the same number have the same labels open to them."""
    is_barred = np.isinf(level.unary)
    bars = np.unique(is_barred, axis=0, return_inverse=True)[1].ravel() if is_barred.any() else None
    return _overlay(level.pins + np.int64(1), bars)


def _admitted(level: Level, objective: Objective, labels: Array) -> Array:
    """Make labels respect the pins, connectivity and infinite terms, as moves then keep them."""
    labels = reconnect(level, np.where(level.pins < 0, labels, level.pins), objective.connected)
    if level.unary.size:
        is_barred = np.isinf(level.unary[np.arange(len(labels)), labels])
        labels = np.where(is_barred, level.unary.argmin(axis=1), labels)
    return labels
