"""How a branch of the shared tree is bounded, and where it is split.

A branch with few free nodes is enumerated. Any other that holds a set below the cutoff is split at
once. The rest are first bounded by the lower hull, which takes one flow. If that falls short, the
hull's own rule splits the branch, provided that the hull has proved the best set. Otherwise the
branch is solved as a problem of its own, by all the methods.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps, without_pause
from graphseg.solve.core.pairs import contradictions
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.ranges import FixedNodes
from graphseg.solve.core.tolerance import bound_to_prove, falls_short
from graphseg.solve.driver import solve
from graphseg.solve.method import Method
from graphseg.solve.methods.hull.branching_rules import most_central
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.form import CutBound
from graphseg.solve.methods.hull.relaxation import HullRelaxation
from graphseg.solve.methods.hull.solve import HULL, MAX_ENUMERATED_IN_A_BRANCH
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.lagrangian.pricing import price
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.lagrangian.solve import LAGRANGIAN
from graphseg.solve.ranking.check import Reason
from graphseg.solve.ranking.neighbours import offer_by_calling
from graphseg.solve.ranking.shortlist import Shortlist
from graphseg.solve.tree import Node, Path

# A user's function is called on every set of a branch with at most so many free nodes.
MAX_CALLED_IN_A_BRANCH = 8
# Under a time limit, one branch may take this share of the time that is left.
SHARE_OF_THE_TIME = 1 / 4
# What a call of all the methods takes beyond the work that they count, and what a function adds.
SOLVE_SETUP = 5e-3
SEARCH_BY_CALLING = 0.3
# The most work for proving the cutoff in one branch.
PRICING_WORK = 1.0
# The work for each decision on the way to a branch.
STEP_OF_A_PATH = 5e-7


class Proof(NamedTuple):
    """A bound on the sets of one branch. Enumeration leaves out those that it has offered."""

    bound: float
    reason: Reason | Certificate


class Branches:
    """The relaxation of the shared tree. It keeps, by their paths, the branches' own `proofs`."""

    def __init__(
        self,
        shortlist: Shortlist,
        anchor: int | None,
        methods: Sequence[Method],
        of_the_best: Certificate | None,
    ) -> None:
        """Take the methods that may run, and the certificate that they gave the best set."""
        problem = shortlist.problem
        self.shortlist = shortlist
        self.anchor = anchor
        self.proofs: dict[tuple[tuple[int, int], ...], Proof] = {}
        self.has_unsettled = False  # whether a branch was closed that may hold an unlisted set
        self._methods = methods
        self._prices = isinstance(of_the_best, Priced)
        self._hull_splits = False
        self._hull: HullRelaxation | None = None
        self._guide = problem.graph.with_weights(np.ones(problem.graph.n_edges))
        if HULL in methods and HULL.applies(problem, is_timed=True):
            cut_bounds = plain_bounds(problem, shortlist.value)
            if isinstance(of_the_best, HullTree):
                self._hull_splits = True
                cut_bounds[:0] = (x for x in of_the_best.cut_bounds if x.witness is not None)
            self._hull = HullRelaxation(shortlist, cut_bounds, enumerate_up_to=0, may_mirror=False)
            self._guide = self._hull.guide

    @property
    def cut_bounds(self) -> tuple[CutBound, ...]:
        """What the hull's bounds rest on."""
        return self._hull.cut_bounds if self._hull else ()

    @property
    def least_work(self) -> float:
        """The work of the cheapest bound on a branch."""
        return self._hull.branch_work if self._hull else self._solve_setup

    @property
    def _solve_setup(self) -> float:
        problem = self.shortlist.problem
        calling = SEARCH_BY_CALLING if problem.is_opaque else 0.0
        return SOLVE_SETUP + calling + work.pass_over(problem.n_links)

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Bound a branch's sets, but for the listed ones, and choose a node to branch on."""
        yield from budget.wait_for()
        budget.charge(STEP_OF_A_PATH * len(node.path))
        path = node.path if self.anchor is None else [(self.anchor, 1), *node.path]
        branch = _restricted(self.shortlist.problem, path)
        if any(contradictions(branch)):
            self._record(node, Proof(math.inf, Reason.BROKEN_PAIR))
            return None
        if self._is_small(branch):
            self._enumerate(node, branch, budget)
            return None

        if self._hull and not len(self._held_by(branch)):
            budget.charge(self._hull.branch_work)
            self.shortlist.finder = HULL.name
            own = Node(path, node.bound)
            decision = self._hull.bound_now(own)
            self._record(node, Proof(own.bound, Reason.CUT_BOUNDS))
            if not falls_short(node.bound, self.shortlist.value):
                return None
            if self._hull_splits and decision is not None:
                return decision
        if self._prices and self.shortlist.is_full and not len(self._held_by(branch)):
            if self._price(node, branch, budget):
                return None
        if not len(self._held_by(branch)):
            self._solve(node, branch, budget)
        return self._split_around(self._held_by(branch), branch)

    def _record(self, node: Node, proof: Proof) -> None:
        if proof.bound > node.bound:
            self.proofs[tuple(node.path)] = proof
            node.raise_bound(proof.bound)

    def _held_by(self, branch: Problem) -> Mask:
        """Return the branch's sets that are known to be below the cutoff."""
        masks = self.shortlist.below_the_cutoff()
        return np.asarray(masks[((masks == branch.include) | branch.free).all(axis=1)])

    def _is_small(self, branch: Problem) -> bool:
        problem = self.shortlist.problem
        if problem.canonical.has_function:
            return bool(branch.free.sum() <= MAX_CALLED_IN_A_BRANCH)
        is_all_small = problem.free.sum() <= problem.enumerate_up_to
        limit = min(problem.enumerate_up_to, MAX_ENUMERATED_IN_A_BRANCH)
        return bool(is_all_small or branch.free.sum() <= limit)

    def _enumerate(self, node: Node, branch: Problem, budget: Budget) -> None:
        budget.charge(SOLVE_SETUP)
        self.shortlist.finder = "enumeration"
        if branch.canonical.has_function:
            offer_by_calling(self.shortlist, branch, budget)
            return
        with budget.cut_off(branch.n_links):
            self._record(node, Proof(self.shortlist.offer_every_set(branch), Reason.ENUMERATION))

    def _price(self, node: Node, branch: Problem, budget: Budget) -> bool:
        """Prove the cutoff by the Lagrangian tree, or offer sets below it. Tell if it is proved."""
        target = bound_to_prove(self.shortlist.value)
        pricing = without_pause(price(branch, Prices(target), budget.child(PRICING_WORK)))
        if pricing is None:
            return False
        self.shortlist.finder = LAGRANGIAN.name
        self.shortlist.offer(*pricing.violating)
        if pricing.certificate is not None:
            self._record(node, Proof(target, pricing.certificate))
        return pricing.certificate is not None

    def _solve(self, node: Node, branch: Problem, budget: Budget) -> None:
        seconds = None if budget.deadline is None else max(SHARE_OF_THE_TIME * budget.time_left, 0)
        own = Budget.of(budget.rng, seconds)
        outcome = solve(branch, own, self._methods)
        budget.charge(self._solve_setup + own.spent)
        self.shortlist.finder = outcome.finder
        self.shortlist.offer(outcome.best.labels)
        proved = outcome.proved
        if proved.certificate is not None:
            self._record(node, Proof(proved.lower_bound, proved.certificate))
        self.has_unsettled |= outcome.best.value == math.inf > node.bound

    def _split_around(self, held: Mask, branch: Problem) -> int | None:
        """Choose a central node, if possible one on which the sets agree."""
        if not len(held):
            return None
        agreed = branch.free & (held == held[0]).all(axis=0)
        fixed = FixedNodes(branch.include, branch.exclude, not branch.proper)
        return most_central(self._guide, fixed, agreed if agreed.any() else branch.free)


def _restricted(problem: Problem, path: Path) -> Problem:
    include = problem.include.copy()
    exclude = problem.exclude.copy()
    for node, is_inside in path:
        (include if is_inside else exclude)[node] = True
    return problem.restricted(include, exclude)
