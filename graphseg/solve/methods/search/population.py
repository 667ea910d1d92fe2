"""The search in extra time: a population that is broad at first, and narrow and thorough at last.

Time is divided into epochs, each twice as long as the one before. In an epoch,

1. the starts found a new population;
2. generations of `offspring` improve its `members`, while the worst of them are dropped, so that
   their number falls geometrically to two. Clusterings are all kept, as their parts recombine well;
3. the best labels from before join halfway. They have had far more work than the founders, and
   would otherwise oust a better family before it had matured.

A generation follows one *arm*: recombination, a mutation or a start, either brief or slow. A slow
one anneals for a share of the work so far, so it lengthens without end. The arms share the
work as those of a `bandit` do.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from graphseg._progress import report_figures
from graphseg.solve.core import work
from graphseg.solve.core.budget import Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.search.bandit import Arm
from graphseg.solve.methods.search.evolution import adopted, offer_smaller_side
from graphseg.solve.methods.search.members import Members
from graphseg.solve.methods.search.multilevel import Found, Multilevel, better
from graphseg.solve.methods.search.offspring import Recipe, offspring
from graphseg.solve.methods.search.options import Mutation, Start
from graphseg.solve.methods.search.strategies import Strategy
from graphseg.solve.methods.search.tasks import side_by_side
from graphseg.solve.parallel.jobs import current_jobs

# ---- An epoch

# The founders get this share of it. Too few could not rival the best labels, so none are made.
FOUNDING_SHARE = 0.2
MIN_FOUNDERS = 5
MAX_FOUNDERS = 24
# The best labels from before join after this share of it.
JOINING_SHARE = 0.5
MIN_MEMBERS = 2
MAX_PARENTS = 3

# ---- The arms

# At each of its generations, an arm's sums keep this share of the past.
ARM_MEMORY = 0.8
# A slow arm gets so many times the work of a brief one.
SLOW_WEIGHT = 4.0
# So does the brief recombination of clusters, of which each region can come from either parent.
CLUSTER_RECOMBINATION_WEIGHT = 6.0
# A slow offspring is to take a share of the work so far that is drawn from this range, on a
# logarithmic scale. It may take at most this share of the time left.
SLOW_SHARES = (0.015, 0.2)
MAX_SHARE_OF_TIME_LEFT = 0.4
# Its rounds grow by at most this factor at a time, and to at most so many.
MAX_LENGTHENING = 8
MAX_ROUNDS = 1e6

# ---- Several jobs

# In a generation, each job is to get at least so much work, in at most so many offspring.
SHORTEST_TASK = 0.1
MAX_OFFSPRING_OF_A_JOB = 8


@attrs.define
class _Arm(Arm):
    """A way to make offspring."""

    heuristic: Start | Mutation | None  # None recombines
    is_slow: bool
    rounds: float
    expected_work: float  # of an offspring with those rounds


@attrs.define
class Population:
    """Generations of labels, of which the best are offered to an incumbent."""

    multilevel: Multilevel
    strategy: Strategy
    incumbent: Incumbent

    _best: Found | None = None
    _work: float = 0.0  # of one offspring of each generation so far
    _epoch_seconds: float = 0.0
    _time_left_after_epoch: float = math.inf

    def run(self) -> Steps[None]:
        """Go through epochs until nothing more can end before the deadline."""
        if not (self.strategy.starts or self.strategy.mutations):
            return
        self._best = adopted(self.multilevel, self.incumbent, self._best)
        arms = self._new_arms()
        while self._ready(arms, n_members=int(self._best is not None)):
            self._begin_epoch()
            members = Members(self.multilevel.graph)
            yield from self._found(members)
            yield from self._breed(members, arms)
            if self._time_left_after_epoch <= 0:
                return

    # An epoch.

    def _begin_epoch(self) -> None:
        time_left = self.multilevel.budget.time_left
        seconds = max(2 * self._epoch_seconds, work.FIRST_EPOCH)
        self._epoch_seconds = seconds if 2 * seconds < time_left else time_left
        self._time_left_after_epoch = time_left - self._epoch_seconds

    @property
    def _progress(self) -> float:
        """The share of the epoch that has passed."""
        seconds_left = self.multilevel.budget.time_left - self._time_left_after_epoch
        return 1 - seconds_left / self._epoch_seconds if seconds_left > 0 else 1.0

    @property
    def _is_modular(self) -> bool:
        """Whether there are many clusters, so that even a poor member has some that are good."""
        return self.multilevel.parts is None and not self.multilevel.objective.is_a_glass

    def _found(self, members: Members) -> Steps[None]:
        """Share the founders' part of the epoch evenly among the starts."""
        n_jobs = 1 + current_jobs().n_idle
        n_generations = math.ceil(MIN_FOUNDERS / n_jobs)
        has_time = n_generations * self._least_work < FOUNDING_SHARE * self._epoch_seconds
        if not (has_time and self.strategy.starts):
            return
        spent = dict.fromkeys(self.strategy.starts, 0.0)
        for _ in range(max(MAX_FOUNDERS // n_jobs, len(spent))):
            yield from self._pause()
            if self._progress >= FOUNDING_SHARE:
                return
            start = min(spent, key=spent.__getitem__)
            recipe = Recipe(start, (), self.multilevel.rounds)
            founders, work_of_each = self._generation([recipe] * n_jobs)
            spent[start] += work_of_each
            for founder in founders:
                members.admit(founder, may_grow=True)

    def _breed(self, members: Members, arms: Sequence[_Arm]) -> Steps[None]:
        """Make generations to the end of the epoch."""
        n_founders = len(members)
        joining_share = JOINING_SHARE if n_founders >= MIN_FOUNDERS else 0.0
        while True:
            yield from self._pause()
            progress = self._progress
            exponent = 1 if self._is_modular else min((1 - progress) / (1 - FOUNDING_SHARE), 1)
            capacity = max(round(n_founders**exponent), MIN_MEMBERS)
            if progress >= joining_share and self._best is not None:
                members.admit(self._best, may_grow=True)
            members.keep_best(capacity)
            ready = self._ready(arms, len(members))
            if progress >= 1 or not ready:
                return

            arm = min(ready, key=lambda each: each.virtual_time)
            recipes = [self._recipe(arm, members) for _ in range(_generation_size(arm))]
            children, work_of_each = self._generation(recipes)
            gain = _mean_gain(recipes, children, members.median)
            for child in children:
                members.admit(child, may_grow=len(members) < capacity)
            self._reward(arm, gain, work_of_each, arms)

    # A generation.

    def _recipe(self, arm: _Arm, members: Members) -> Recipe:
        rng = self.multilevel.rng
        n_parents = int(rng.integers(2, MAX_PARENTS + 1)) if arm.heuristic is None else 1
        return Recipe(arm.heuristic, members.draw(n_parents, rng), arm.rounds)

    def _generation(self, recipes: Sequence[Recipe]) -> tuple[list[Found], float]:
        """Return some offspring and their mean work, and offer any that is the best so far."""
        budget = self.multilevel.budget
        spent_before = budget.spent
        children = side_by_side(offspring, self.multilevel, recipes)
        work_of_each = (budget.spent - spent_before) / len(recipes)
        self._work += work_of_each

        best = better(*children)
        if self._best is None or best.rank < self._best.rank:
            self._best = best
            offer_smaller_side(self.incumbent, best.labels)
            report_figures(self.incumbent.value, self.incumbent.lower_bound)
        return children, work_of_each

    # The arms.

    @property
    def _least_work(self) -> float:
        """A guess at the work of an offspring, before any has been made."""
        return work.search_setup(self.incumbent.problem.n_links)

    def _new_arms(self) -> list[_Arm]:
        strategy, rounds = self.strategy, self.multilevel.rounds
        brief = [None, *strategy.mutations, *strategy.starts]
        arms = [_Arm(each, False, rounds, self._least_work) for each in brief]
        # The parents of a glass differ on so few clusters that a brief combination does it all.
        slow = strategy.slow if self.multilevel.objective.is_a_glass else (None, *strategy.slow)
        return arms + [_Arm(each, True, rounds, self._least_work) for each in slow]

    def _ready(self, arms: Sequence[_Arm], n_members: int) -> list[_Arm]:
        """Return the arms that have their parents, and the time for a generation."""
        for arm in arms:
            if arm.is_slow:
                self._shorten(arm)
        budget = self.multilevel.budget
        return [
            arm
            for arm in arms
            if n_members >= _fewest_parents(arm.heuristic) and budget.can_afford(arm.expected_work)
        ]

    def _reward(self, arm: _Arm, gain: float, its_work: float, arms: Sequence[_Arm]) -> None:
        """Put an arm's virtual time off, and lengthen it if it is slow."""
        arm.record(gain, its_work, ARM_MEMORY)
        priority = arm.priority(arms, self.multilevel.options.gain_weighting)
        arm.virtual_time += its_work / (priority * self._weight(arm))
        arm.expected_work = its_work
        if arm.is_slow:
            share = math.exp(self.multilevel.rng.uniform(*np.log(SLOW_SHARES)))
            wanted = min(share * self._work, work.LONGEST_OFFSPRING)
            self._rescale(arm, min(wanted / its_work, MAX_LENGTHENING))

    def _weight(self, arm: _Arm) -> float:
        if arm.is_slow:
            return SLOW_WEIGHT
        return CLUSTER_RECOMBINATION_WEIGHT if arm.heuristic is None and self._is_modular else 1.0

    def _shorten(self, arm: _Arm) -> None:
        most_work = MAX_SHARE_OF_TIME_LEFT * self.multilevel.budget.time_left
        if arm.expected_work > most_work:
            self._rescale(arm, most_work / arm.expected_work)

    def _rescale(self, arm: _Arm, factor: float) -> None:
        rounds = min(max(factor * arm.rounds, self.multilevel.rounds), MAX_ROUNDS)
        arm.expected_work *= rounds / arm.rounds
        arm.rounds = rounds

    # Sharing labels with the other methods.

    def _pause(self) -> Steps[None]:
        """End a turn of the scheduler if it is over, and take any better labels of others."""
        for _ in self.multilevel.budget.wait_for():
            value = self.incumbent.value
            yield
            if self.incumbent.value < value:
                self._best = adopted(self.multilevel, self.incumbent, self._best)


def _generation_size(arm: _Arm) -> int:
    """Return one offspring for each idle job, or several if one is too brief to send."""
    n_jobs = 1 + current_jobs().n_idle
    if n_jobs == 1:
        return 1
    return n_jobs * min(math.ceil(SHORTEST_TASK / arm.expected_work), MAX_OFFSPRING_OF_A_JOB)


def _fewest_parents(heuristic: Start | Mutation | None) -> int:
    if heuristic is None:
        return 2
    return 1 if isinstance(heuristic, Mutation) else 0


def _mean_gain(recipes: Sequence[Recipe], children: Sequence[Found], median: Found | None) -> float:
    """Return how much less some offspring cost than their best parents, and than the median member.

    Without the median, mending poor founders would count for more than any real progress.
    """
    if median is None:
        return 0.0
    total = 0.0
    for recipe, child in zip(recipes, children, strict=True):
        rival = better(*recipe.parents, median).rank
        if rival.is_feasible and child.rank < rival:
            total += rival.cost - child.rank.cost
    return total / len(children)
