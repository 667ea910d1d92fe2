"""The default outer loop: an evolutionary search whose population is the best partition alone.

An iteration makes new labels, by a start or a mutation, and recombines them with the best. Each
start and each mutation is an arm of a `bandit`, which waits the longer the more often it fails.

The search has converged when several starts in a row reach the best cost on their own, or when
every arm has failed for its patience and the last half of the work has gained nothing.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg._progress import report_figures
from graphseg.solve.core import work
from graphseg.solve.core.budget import Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.methods.search.bandit import Arm
from graphseg.solve.methods.search.multilevel import Found, Multilevel, better, overlay
from graphseg.solve.methods.search.mutations import MUTATIONS
from graphseg.solve.methods.search.options import Mutation, Start
from graphseg.solve.methods.search.recombination import combine, crossover
from graphseg.solve.methods.search.starts import LARGE_GRAPH, make_start
from graphseg.solve.methods.search.strategies import Strategy

# At each of its iterations, an arm's sums keep this share of the past.
ARM_MEMORY = 0.5
# An iteration may begin if this share of the work of the arm's last one is left.
AFFORDABLE_SHARE = 0.7
# Two costs that differ by less than this share are the same but for rounding.
SAME_COST = 1e-12
# Two partitions nearly agree only if they differ by at most this share of the cost.
NEAR = 0.03


@attrs.define
class _Arm(Arm):
    """A start or a mutation."""

    heuristic: Start | Mutation
    last_work: float
    failures: int = 0  # its iterations since the search last gained


@attrs.define
class Progress:
    """The best labels of a search, its arms, and how long it is since the labels improved."""

    best: Found | None = None
    arms: list[_Arm] = attrs.Factory(list)
    n_agreeing: int = 0  # the starts in a row that have reached the best cost
    n_near: int = 0  # the starts that nearly agree with the best labels
    cost_at_last_gain: float = math.inf
    work_at_last_gain: float = 0.0


@attrs.define
class Evolution:
    """The iterations of a search, which update its `progress`."""

    multilevel: Multilevel
    strategy: Strategy
    fixed_cost: float  # gains count as a share of the cost above this
    lower_bound: float
    progress: Progress = attrs.Factory(Progress)

    def begin(self, given: Sequence[Array]) -> Steps[None]:
        """Improve some given labels, and make the initial starts. Yield where a pause may be."""
        for labels in given:
            if self.progress.best is None or self.multilevel.budget.time_left > 0:
                self._iterate(labels)
        work_of_a_start = yield from self._make_initial_starts()
        self.progress.arms = self._new_arms(work_of_a_start)

    def step(self) -> None:
        """Make an iteration of the arm whose turn it is, unless the deadline has left none."""
        if ready := self.ready_arms():
            self._pull(min(ready, key=lambda arm: arm.virtual_time))

    # The bandit.

    def _make_initial_starts(self) -> Steps[float]:
        """Make the starts that come before the bandit. Return the work of the last."""
        strategy = self.strategy
        guess = work.search_setup(self.multilevel.graph.n_arcs // 2)
        last_work = guess if self.multilevel.budget.is_too_late_for(guess) else 0.0
        for start in strategy.initial or strategy.starts[:1]:
            if self._is_feasible and self._can_afford(last_work):
                yield
            if not self._is_feasible or self._can_afford(last_work):
                last_work = self._iterate(start)
        # While there is no solution, more starts follow, whatever the time.
        robust = strategy.starts[-1:]
        for start in (*robust, *strategy.fallback, *robust, *robust):
            if not self._is_feasible:
                last_work = self._iterate(start)
        return last_work

    def _new_arms(self, work_of_a_start: float) -> list[_Arm]:
        """Return the arms, with a guess at the work of each."""
        if self.progress.best is None:
            return []
        mutations = self.strategy.mutations
        arms = [
            _Arm(mutation, work_of_a_start * place / len(mutations))
            for place, mutation in enumerate(mutations, 1)
        ]
        restarts_pay = self.multilevel.graph.n_arcs <= LARGE_GRAPH
        starts = self.strategy.starts
        if not (restarts_pay or self.multilevel.nets or not mutations):
            starts = tuple(start for start in starts if start in self.strategy.polishing)
        return arms + [_Arm(start, work_of_a_start) for start in starts]

    def ready_arms(self) -> list[_Arm]:
        """Return the arms that may make the next iteration."""
        ready = [arm for arm in self.progress.arms if self._can_afford(arm.last_work)]
        if self.is_polishing:
            if self.multilevel.budget.spent > self.strategy.polishing_span[1]:
                return []
            polishing = (arm for arm in ready if arm.heuristic in self.strategy.polishing)
            return [arm for arm in polishing if arm.failures < self.strategy.polishing_patience]
        return ready

    def _pull(self, arm: _Arm) -> None:
        """Make an iteration of an arm, and put its virtual time off."""
        before = self.progress.best
        arm.failures += 1  # a gain resets this
        arm.last_work = self._iterate(arm.heuristic)
        assert before is not None and self.progress.best is not None

        gain = max(before.rank.cost - self.progress.best.rank.cost, 0.0)
        arm.record(gain if before.rank.is_feasible else 0.0, arm.last_work, ARM_MEMORY)
        priority = arm.priority(self.progress.arms, self.multilevel.options.gain_weighting)
        arm.virtual_time += (1 + arm.failures) * arm.last_work / priority

    # One iteration.

    def _iterate(self, source: Start | Mutation | Array) -> float:
        """Recombine the best labels with new ones, or with given ones improved. Return the work."""
        multilevel = self.multilevel
        before = self.progress.best
        spent_before = multilevel.budget.spent
        multilevel.charge(0)  # an iteration that finds nothing to do must still use the budget up

        if isinstance(source, Mutation):
            assert before is not None
            found = MUTATIONS[source](multilevel, before)
            best = crossover(multilevel, before, found)
        elif isinstance(source, Start):
            found = make_start(multilevel, source)
            best = self._recombine(found, multilevel.budget.spent - spent_before, is_fresh=True)
        else:
            found = multilevel.improve(source)
            best = self._recombine(found, multilevel.budget.spent - spent_before, is_fresh=False)
        self.progress.best = best

        if self._may_polish:
            if before is None or not self._is_near(before, best):
                self.progress.n_near = 0
            if isinstance(source, Start) and self._is_near(found, best):
                self.progress.n_near += 1
        self.note_any_gain(before, best)
        if not multilevel.objective.is_set:
            report_figures(best.rank.cost, self.lower_bound)
        return multilevel.budget.spent - spent_before

    def _recombine(self, found: Found, its_work: float, is_fresh: bool) -> Found:
        """Return the best labels that a start's and the best so far give together."""
        multilevel = self.multilevel
        before = self.progress.best
        best = found
        if before is not None:
            agrees = math.isclose(found.rank.cost, before.rank.cost, rel_tol=SAME_COST)
            self.progress.n_agreeing = (
                self.progress.n_agreeing + 1 if agrees and found.rank.is_feasible else 0
            )
            adds_little = agrees or (is_fresh and self._may_polish and self._is_near(found, before))
            if adds_little or not multilevel.budget.has_time_for(its_work / 2):
                best = crossover(multilevel, before, found)
            else:
                best = combine(multilevel, before, found)
        if multilevel.objective.is_set and (before is None or best.rank < before.rank):
            best = multilevel.refine_by_flows(best)
        return best

    def note_any_gain(self, before: Found | None, best: Found) -> None:
        """Give every arm its patience back, if the best labels have gained enough."""
        options = self.multilevel.options
        share = options.clustering_min_gain if self.multilevel.parts is None else options.min_gain
        cost = best.rank.cost
        is_cheaper = cost < self.progress.cost_at_last_gain - share * abs(cost - self.fixed_cost)
        if before is None or best.rank.infeasibility < before.rank.infeasibility or is_cheaper:
            self.progress.cost_at_last_gain = cost
            self.progress.work_at_last_gain = self.multilevel.budget.spent
            for arm in self.progress.arms:
                arm.failures = 0

    def _is_near(self, found: Found, best: Found) -> bool:
        """Tell whether two partitions cost about the same, and differ on few nodes."""
        if not math.isclose(found.rank.cost, best.rank.cost, rel_tol=NEAR):
            return False
        pairs, overlaps = np.unique(overlay(found.labels, best.labels), return_counts=True)
        block = pairs // (best.labels.max() + 1)
        largest_overlap = np.zeros(found.labels.max() + 1, overlaps.dtype)
        np.maximum.at(largest_overlap, block, overlaps)
        return bool(largest_overlap.sum() >= (1 - self.strategy.near_share) * len(best.labels))

    # When to stop.

    def _can_afford(self, last_work: float) -> bool:
        budget = self.multilevel.budget
        return not self._is_proved and budget.can_afford(AFFORDABLE_SHARE * last_work)

    @property
    def _is_feasible(self) -> bool:
        return self.progress.best is not None and self.progress.best.rank.is_feasible

    @property
    def _is_proved(self) -> bool:
        # A set's rank leaves out the outer functions of its cost, so no bound compares with it.
        if self.progress.best is None or not self._is_feasible or self.multilevel.objective.is_set:
            return False
        return not falls_short(self.lower_bound, self.progress.best.rank.cost)

    @property
    def _may_polish(self) -> bool:
        return bool(self.strategy.polishing)

    @property
    def is_polishing(self) -> bool:
        """Whether enough starts have nearly agreed. On a small graph, many more are made first."""
        starts_agree = self.progress.n_near >= self.multilevel.options.agreeing_starts
        has_worked = self.multilevel.budget.spent >= self.strategy.polishing_span[0]
        return starts_agree and has_worked and self._is_feasible

    @property
    def has_converged(self) -> bool:
        """Whether more iterations are unlikely to gain."""
        options = self.multilevel.options
        if self.progress.n_agreeing >= options.agreeing_starts:
            return True
        budget = self.multilevel.budget
        if budget.spent < 2 * self.progress.work_at_last_gain + work.IDLE_SEARCH * budget.effort:
            return False
        is_clustering = self.multilevel.parts is None
        patience = options.clustering_patience if is_clustering else options.patience
        return all(arm.failures >= patience for arm in self.progress.arms)


def can_start_from(labels: Array, multilevel: Multilevel) -> bool:
    """Refuse a set that is the whole graph, since the moves keep a node on each side."""
    return not (multilevel.objective.is_set and labels.all())


def adopted(multilevel: Multilevel, incumbent: Incumbent, own: Found | None) -> Found | None:
    """Return the better of a search's own labels and any that another method has found."""
    labels = incumbent.labels
    if labels is None or not can_start_from(labels, multilevel):
        return own
    found = multilevel.rate(labels.astype(np.int32))
    return found if own is None else better(own, found)


def offer_smaller_side(best: Incumbent, labels: Array) -> None:
    """Offer some labels. Of a set and its complement that cost the same, the smaller is kept."""
    best.offer(labels)
    if best.problem.is_as_written and 2 * best.mask().sum() > len(labels):
        best.offer(~best.mask())
