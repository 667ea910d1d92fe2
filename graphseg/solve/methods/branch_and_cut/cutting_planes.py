"""The cutting-plane method, which bounds one branch and then chooses how to split it."""

import math
from fractions import Fraction

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.numerics.rounding import Exact, round_down
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.tolerance import bound_to_prove, falls_short
from graphseg.solve.methods.branch_and_cut.branching import Brancher
from graphseg.solve.methods.branch_and_cut.check import (
    Duals,
    ProgramTree,
    fixed_labels,
    least_cost,
)
from graphseg.solve.methods.branch_and_cut.cuts.cycles import violated_cycles
from graphseg.solve.methods.branch_and_cut.cuts.planes import PlaneSearch
from graphseg.solve.methods.branch_and_cut.cuts.separators import SeparatorSearch
from graphseg.solve.methods.branch_and_cut.model.boxes import Box, Boxes, limits_below
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.inequalities import Planes
from graphseg.solve.methods.branch_and_cut.relaxation import Relaxation
from graphseg.solve.methods.branch_and_cut.rounding import nearest_sides, rounded
from graphseg.solve.methods.branch_and_cut.simplex import Solved, Status
from graphseg.solve.tree import Node, Tree

ROOT_ROUNDS = 10
ROOT_GAIN = 0.02
NODE_ROUNDS = 1
NODE_GAIN = 0.15
ROOT_AGE = 5
NODE_AGE = 30
SPUR=1e-3
SPUR2=1e-2
LOOSE = 1e-2
TIGHT = 1e-5
ROUND_EVERY = 16
MAX_ROUNDS = 200


class CuttingPlanes:
    """The bounds of one model's branches."""

    def __init__(self, model: Model, best: Incumbent) -> None:
        """Prepare, but solve nothing."""
        self._model = model
        self._best = best
        self._boxes = Boxes(model)
        self._brancher = Brancher(model)
        self._separators = [SeparatorSearch(*each) for each in enumerate(model.connections)]
        self._aimed_at: Exact | None = None
        self._cutoff: Exact = math.inf
        self._relaxation: Relaxation | None = None
        self._n_branches = 0

    def certificate(self, tree: Tree) -> ProgramTree:
        """Return the proof of a tree's bound."""
        splits = self._brancher.splits
        return ProgramTree(
            tree=tree.branching(),
            variables=np.array([split.variable for split in splits], int),
            thresholds=np.array([split.threshold for split in splits], float),
            cuts=tuple(self._relaxation.cuts) if self._relaxation else (),
            planes=self._relaxation.planes if self._relaxation else Planes.joined([]),
            leaves=tree.witnesses(),
        )

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Raise a branch's bound, and return the decision that splits it, if it stays open."""
        self._n_branches += 1
        budget.charge(work.BRANCH_OF_A_PROGRAM)
        decisions = self._brancher.decisions(node.path)
        while True:
            self._aim()
            duals = Duals(len(decisions), self._cutoff)
            box = self._boxes.of(decisions, self._cutoff)
            if box is None:
                node.raise_bound(round_down(self._cutoff), duals)
                return None
            solutions = fixed_labels(self._model, box)
            if solutions is not None:
                self._best.offer(*solutions)
                cost = least_cost(self._best.problem, solutions)
                node.raise_bound(round_down(min(cost, self._cutoff)), duals)
                return None
            solved = yield from self._cut(node, box, duals, budget)
            if not falls_short(node.bound, self._best.value):
                return None
            if self._aimed_at == self._best.exact_value:
                return self._split(solved, box)

    def _aim(self) -> None:
        """Take the cutoff from the incumbent, if that has changed."""
        best = self._best
        if self._aimed_at == best.exact_value:
            return
        self._aimed_at = self._cutoff = best.exact_value
        if best.value < math.inf:
            # Whole weights leave a gap below the best value. Otherwise the tolerance makes one.
            program = self._model.program
            cutoffs = best.exact_value, Fraction(bound_to_prove(best.value))
            self._cutoff = min(
                cutoffs, key=lambda each: sum(high for _, high in limits_below(program, each))
            )
        root = self._boxes.region(self._cutoff, ())
        if root is None:
            return
        if self._relaxation is None:
            self._relaxation = Relaxation(self._model, root)
        self._relaxation.aim_below(root)
        self._planes = PlaneSearch(self._model.program, root, self._relaxation.quotients.results)

    def _cut(self, node: Node, box: Box, duals: Duals, budget: Budget) -> Steps[Solved]:
        """Solve the program and add violated rows, for as long as that pays."""
        relaxation = self._relaxation
        assert relaxation is not None
        relaxation.enter(box)
        is_root = not node.path
        n_rounds, least_gain = (ROOT_ROUNDS, ROOT_GAIN) if is_root else (NODE_ROUNDS, NODE_GAIN)
        values: list[float] = []
        stops_at_limit = True
        highest = -math.inf

        def prove(solved: Solved) -> bool:
            bound, witness = relaxation.proof(solved, box, duals)
            node.raise_bound(round_down(bound), witness)
            return not falls_short(node.bound, self._best.value)

        solved = None
        point = None
        while True:
            # Rows are dropped only after the cost has risen, so that the loop cannot cycle.
            if solved is None or solved.value > highest + 1e-9 * abs(solved.value):
                highest = solved.value if solved else highest
                relaxation.drop_old_rows(ROOT_AGE if is_root else NODE_AGE)
            solved = yield from relaxation.solve(budget, stops_at_limit)
            is_past = solved.status is not Status.OPTIMAL or solved.value > relaxation.limit
            if (is_past or is_root) and prove(solved):
                break
            if solved.status is Status.PAST_LIMIT:
                stops_at_limit = False
                continue
            if solved.status is not Status.OPTIMAL or self._aimed_at != self._best.exact_value:
                break
            # A point that did not move meets the last rows within the solver's tolerance.
            has_moved = point is None or not np.array_equal(point, solved.point)
            point = solved.point
            n_added = relaxation.add_violated_rows(point)
            if self._planes and has_moved:
                tolerance = TIGHT if self._planes.is_spurious(point, box.region, SPUR if not self._brancher.is_whole(point) else 1e-9) else LOOSE
                n_added += relaxation.add_planes(
                    self._planes.violated(point, box.region, tolerance)
                )
                budget.charge(work.PLANES)
            if n_added:
                continue

            is_whole = self._brancher.is_whole(point)
            values.append(solved.value)
            has_stalled = len(values) > n_rounds and (
                values[-1] - values[-1 - n_rounds] < least_gain * (relaxation.limit - values[-1])
            )
            if is_root and self._model.labels is None:
                self._offer(point, is_whole, budget)
            if has_moved and (is_whole or not has_stalled) and self._separate(point, budget):
                continue
            if not (is_root or is_past or (relaxation.quotients.numbers and node.witness)):
                prove(solved)
            if is_whole or is_root or self._n_branches % ROUND_EVERY == 0:
                self._offer(point, is_whole, budget)
            break
        self._brancher.observe(node.path, min(solved.value, relaxation.limit))
        return solved

    def _separate(self, point: Floats, budget: Budget) -> int:
        """Add violated separators and cycles, and count them."""
        assert self._relaxation is not None
        n_added = 0
        for search in self._separators:
            separators, n_arcs = search.violated(point)
            budget.charge(work.separation(len(point), n_arcs))
            n_added += self._relaxation.add_cuts(separators)

        graph = self._model.cut_graph
        is_cut = graph.is_cut.at(point).clip(0, 1)
        labels = self._model.labels
        sides = np.zeros(graph.n_nodes, bool)
        if labels is not None:
            # Distances between the nodes' shares of the labels meet every cycle inequality.
            shares = np.append(point[labels], np.zeros((1, labels.shape[1])), axis=0)
            distances = (shares[graph.tails] - shares[graph.heads]).clip(min=0).sum(axis=1)
            if graph.is_two_way:
                distances = abs(shares[graph.tails, 0] - shares[graph.heads, 0])
            if (is_cut - distances).max(initial=0) < 1e-4:
                return n_added
        if graph.is_two_way:
            sides = nearest_sides(graph, is_cut)
        cycles, n_arcs = violated_cycles(graph, is_cut, sides, budget.rng.permutation(len(is_cut)))
        budget.charge(work.separation(len(is_cut), n_arcs))
        return n_added + self._relaxation.add_cuts(cycles)

    def _offer(self, point: Floats, is_whole: bool, budget: Budget) -> None:
        problem = self._best.problem
        budget.charge(work.rounding_a_point(problem.n_links))
        self._best.offer(*filter(problem.admits, rounded(problem, self._model, point, is_whole)))

    def _split(self, solved: Solved, box: Box) -> int | None:
        brancher = self._brancher
        point = solved.point
        is_solved = solved.status is Status.OPTIMAL
        is_whole = not is_solved or brancher.is_whole(point)
        if is_solved and self._planes and self._planes.is_spurious(point, box.region, 1e-9 if is_whole else SPUR2):
            split = self._planes.split(point, box.region, is_whole)
            if split is not None:
                return brancher.record(*split, point[split[0]], solved.value)
        variable = (
            brancher.undecided_variable(box, point)
            if is_whole
            else brancher.fractional_variable(point)
        )
        return (
            None
            if variable is None
            else brancher.record(variable, 0.5, point[variable], solved.value)
        )
