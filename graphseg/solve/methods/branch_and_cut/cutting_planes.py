"""The cutting-plane method, which bounds one branch and then chooses how to split it."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.numerics.rounding import Exact, round_down
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import bound_to_prove, falls_short
from graphseg.solve.methods.branch_and_cut.branching import (
    Brancher,
    PseudoCosts,
    Split,
    decisions_of,
)
from graphseg.solve.methods.branch_and_cut.check import (
    LinearDuals,
    LinearTree,
    fixed_labels,
    least_cost,
)
from graphseg.solve.methods.branch_and_cut.cuts.separation import Separation
from graphseg.solve.methods.branch_and_cut.form import node_costs
from graphseg.solve.methods.branch_and_cut.model.boxes import Box, Boxes, limits_below
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.methods.branch_and_cut.model.statement import StatedProgram
from graphseg.solve.methods.branch_and_cut.relaxation import NewRows, Pool, Relaxation
from graphseg.solve.methods.branch_and_cut.rounding import polish, rounded
from graphseg.solve.methods.branch_and_cut.simplex import Solved, Status
from graphseg.solve.tree import Node, Tree


class _Patience(NamedTuple):
    """Cutting ends once so many rounds together close less than this share of the gap.

    A row is dropped when it has had no multiplier for `max_age` solves.
    """

    n_rounds: int
    least_gain: float
    max_age: int

    def has_run_out(self, costs: list[float], limit: float) -> bool:
        """Tell whether the program's cost has stopped rising."""
        if len(costs) <= self.n_rounds:
            return False
        gap = limit - costs[-1]
        return costs[-1] - costs[-1 - self.n_rounds] < self.least_gain * gap


AT_THE_ROOT = _Patience(n_rounds=5, least_gain=0.03, max_age=5)
BELOW_THE_ROOT = _Patience(n_rounds=1, least_gain=0.15, max_age=30)
# Without cycle inequalities, an encoding by pairs says nothing.
AT_THE_ROOT_OF_PAIRS = _Patience(n_rounds=20, least_gain=0.01, max_age=3)
# A fractional point is rounded at one branch in so many.
ROUNDING_PERIOD = 16
# The search polishes a point whenever the branches have grown in number by this factor.
POLISHING_GROWTH = 1.4
FIRST_POLISHING = 40


def models_of(problem: Problem, recipe: Recipe) -> list[Model]:
    """Return a recipe's models. They are kept, since a job makes many replicas of one problem."""
    key = f"{__name__}.{recipe.is_by_pairs}"  # the recipe's order follows from the problem
    if key not in problem.forms:
        problem.forms[key] = recipe.models(problem)
    models: list[Model] = problem.forms[key]
    return models


class _Experience(NamedTuple):
    """What a replica takes over."""

    pool: Pool
    pseudo_costs: PseudoCosts


class CuttingPlanes:
    """The bounds of one model's branches."""

    def __init__(
        self, recipe: Recipe, number: int, best: Incumbent, experience: _Experience | None = None
    ) -> None:
        """Prepare the program of one of a recipe's models, but solve nothing."""
        self._again = functools.partial(CuttingPlanes, recipe, number)
        self._model = model = models_of(best.problem, recipe)[number]
        self._best = best
        self._boxes = Boxes(model)
        self._brancher = Brancher(model, node_costs(best.problem))
        self._aimed_at = best.exact_value
        self._cutoff = self._choose_cutoff()
        # If the root is empty, its box closes it, and any region will do here.
        root = self._boxes.region(self._cutoff) or self._boxes.unnarrowed
        self._relaxation = Relaxation(model, root, experience.pool if experience else None)
        self._separation = Separation(model, self._relaxation, root)
        self._n_branches = 0
        self._n_multipliers = 0
        self._next_polishing: float = FIRST_POLISHING
        if experience is not None:
            self._brancher.learnt = experience.pseudo_costs
            self._next_polishing = math.inf  # that is left to the original

    @property
    def certificate_size(self) -> int:
        """About how many numbers the proof holds."""
        return self._n_multipliers + self._relaxation.size_of_cuts

    @functools.cached_property
    def _stated_program(self) -> StatedProgram:
        return StatedProgram.of(self._model.program)

    def certificate(self, tree: Tree) -> LinearTree:
        """Return the proof of a tree's bound."""
        splits = tree.decisions
        return LinearTree(
            program=self._stated_program,
            tree=tree.branching(np.arange(len(splits))),
            variables=np.array([split.variable for split in splits], int),
            thresholds=np.array([split.threshold for split in splits], float),
            cuts=tuple(self._relaxation.cuts),
            planes=self._relaxation.planes,
            leaves=tree.witnesses(),
        )

    def bound(self, node: Node, budget: Budget) -> Steps[Split | None]:
        """Raise a branch's bound, and return the decision that splits it, if it stays open."""
        yield from budget.wait_for()
        budget.charge(work.PROGRAM_BRANCH)
        self._n_branches += 1
        decisions = decisions_of(node.path)
        while True:  # once for each incumbent
            self._follow_the_incumbent()
            duals = LinearDuals(len(decisions), self._cutoff)
            box = self._boxes.of(decisions, self._cutoff)
            solutions = [] if box is None else fixed_labels(self._model, box)
            if solutions is not None:
                self._best.offer(*solutions)
                cost = least_cost(self._best.problem, solutions)
                node.raise_bound(round_down(min(cost, self._cutoff)), duals)
                return None

            assert box is not None
            solved = yield from self._cut(node, box, duals, budget)
            self._n_multipliers += len(node.witness.rows) if node.witness else 0
            if not falls_short(node.bound, self._best.value):
                return None
            if self._n_branches >= self._next_polishing and solved.status is Status.OPTIMAL:
                self._next_polishing *= POLISHING_GROWTH
                yield from polish(self._best, self._model, solved.point, budget)
            if not self._is_outdated:
                return self._split(solved, box)

    # Replicas.

    def replica(self) -> Callable[[Incumbent], "CuttingPlanes"]:
        """Return a function that makes a relaxation with these rows and pseudo-costs."""
        experience = _Experience(self._relaxation.pool(), self._brancher.learnt)
        return functools.partial(self._again, experience=experience)

    def findings(self) -> NewRows:
        """Return the rows that this replica has added."""
        return self._relaxation.new_rows()

    def absorb(self, findings: NewRows) -> Callable[[LinearDuals], LinearDuals]:
        """Keep a replica's rows for the proof. Return a function that renumbers its witnesses."""
        renumbered = self._relaxation.absorb(findings)

        def translated(duals: LinearDuals) -> LinearDuals:
            self._n_multipliers += len(duals.rows)
            return duals._replace(rows=renumbered(duals.rows))

        return translated

    # The cutoff.

    @property
    def _is_outdated(self) -> bool:
        return self._aimed_at != self._best.exact_value

    def _follow_the_incumbent(self) -> None:
        if self._is_outdated:
            self._aimed_at = self._best.exact_value
            self._cutoff = self._choose_cutoff()
            root = self._boxes.region(self._cutoff)
            if root is not None:
                self._relaxation.aim_below(root)

    def _choose_cutoff(self) -> Exact:
        """Whole weights leave a gap below the best value. If there is none, the tolerance does."""
        if not math.isfinite(self._best.value):
            return math.inf

        def height(cutoff: Exact) -> Fraction:
            limits = limits_below(self._model.program, cutoff)
            return sum((high for _, high in limits), Fraction())

        return min(self._best.exact_value, Fraction(bound_to_prove(self._best.value)), key=height)

    # One branch.

    def _cut(self, node: Node, box: Box, duals: LinearDuals, budget: Budget) -> Steps[Solved]:
        """Solve the program and add violated rows, for as long as that pays."""
        relaxation = self._relaxation
        is_root = not node.path
        is_by_pairs = self._model.labels is None
        at_the_root = AT_THE_ROOT_OF_PAIRS if is_by_pairs else AT_THE_ROOT
        patience = at_the_root if is_root else BELOW_THE_ROOT

        def prove(solved: Solved) -> bool:
            """Give the branch the bound of a solve, and tell whether that closes it."""
            bound, witness = relaxation.proof(solved, box, duals)
            node.raise_bound(round_down(bound), witness)
            return not falls_short(node.bound, self._best.value)

        relaxation.enter(box)
        relaxation.drop_old_rows(patience.max_age)
        costs: list[float] = []  # before each search for cycles and separators
        last = Solved(Status.FAILED, np.zeros(0), -math.inf, np.zeros(0))
        while True:
            # 1. Solve. If stopping at the limit proves too little, go on to the optimum.
            solved = yield from relaxation.solve(budget)
            if solved.status is Status.PAST_LIMIT and not prove(solved):
                solved = yield from relaxation.solve(budget, stops_at_limit=False)
            is_past = solved.status is not Status.OPTIMAL or solved.value > relaxation.limit
            is_proved = is_past or is_root
            if solved.status is Status.PAST_LIMIT or (is_proved and prove(solved)):
                break
            if solved.status is not Status.OPTIMAL or self._is_outdated:
                break

            # 2. Add the rows that are quick to find, and only then the others.
            point = solved.point
            is_whole = self._brancher.is_whole(point)
            # A point that has not moved meets the last rows, within the solver's tolerance.
            has_moved = not np.array_equal(point, last.point)
            n_added = relaxation.add_violated_rows(point)
            if has_moved:
                n_added += self._separation.add_planes(point, box.region, is_whole, budget)
            if has_moved and not n_added:
                costs.append(solved.value)
                if is_root and is_by_pairs:
                    self._offer(point, is_whole, budget)
                if is_whole or not patience.has_run_out(costs, relaxation.limit):
                    n_added = self._separation.add_cuts(point, budget)

            # 3. With nothing to add, keep the bound. A ratio's program has none unless it closes.
            if not n_added:
                if not (is_proved or (relaxation.quotients.numbers and node.witness)):
                    prove(solved)
                if is_whole or is_root or self._n_branches % ROUNDING_PERIOD == 0:
                    self._offer(point, is_whole, budget)
                break
            # Rows are dropped only after the cost has risen, so that the loop cannot cycle.
            if falls_short(last.value, solved.value):
                relaxation.drop_old_rows(patience.max_age)
            last = solved
        self._brancher.observe(node.path, min(solved.value, relaxation.limit))
        return solved

    def _offer(self, point: Floats, is_whole: bool, budget: Budget) -> None:
        problem = self._best.problem
        budget.charge(work.rounding_a_point(problem.n_links))
        self._best.offer(*filter(problem.admits, rounded(problem, self._model, point, is_whole)))

    def _split(self, solved: Solved, box: Box) -> Split | None:
        """Split a range that is to blame for the point, or else fix a binary variable."""
        brancher = self._brancher
        point = solved.point
        is_whole = solved.status is not Status.OPTIMAL or brancher.is_whole(point)
        if solved.status is Status.OPTIMAL:
            split = self._separation.planes.split(point, box.region, is_whole)
            if split is not None:
                return Split.at(*split, solved)
        if is_whole:
            variable = brancher.undecided_variable(box, point)
        else:
            variable = brancher.fractional_variable(point)
        return None if variable is None else Split.at(variable, 0.5, solved)
