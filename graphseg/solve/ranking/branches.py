"""How a branch of the shared tree is bounded, and where it is split.

A branch with few free nodes is enumerated. Any other that holds a set below the cutoff is split at
once. The rest are first bounded by the lower hull, which takes one flow. If that falls short, the
way in which the best set was proved decides:

- by the hull's tree: its rule splits the branch, and so the shared tree goes on as that one would;
- by the Lagrangian tree: it is asked to prove the cutoff, which is far easier than the optimum;
- otherwise, or if that fails: the branch is solved as a problem of its own, by all the methods.
"""

import math
from collections.abc import Sequence

import numpy as np

from graphseg.solve.certificate.branching import with_nodes_fixed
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
from graphseg.solve.ranking.cover import Proof
from graphseg.solve.ranking.shortlist import Shortlist
from graphseg.solve.sparing import Reason, is_symmetric_by_shape
from graphseg.solve.tree import Node, Path

# A user's function is called on every set of a branch with at most so many free nodes.
MAX_CALLED_IN_A_BRANCH = 8
# Under a time limit, the methods may take this share of the time that is left for one branch.
SHARE_OF_THE_TIME = 1 / 4


class Branches:
    """The relaxation of the shared tree. It keeps, by their numbers, the branches' own `proofs`."""

    def __init__(
        self, shortlist: Shortlist, methods: Sequence[Method], of_the_best: object
    ) -> None:
        """Take the methods that may run, and the certificate that they gave the best set."""
        problem = shortlist.problem
        self.proofs: dict[int, Proof] = {}
        self.may_have_missed_a_set = False  # in a branch that was closed with no proof
        self._shortlist = shortlist
        self._methods = methods
        self._of_the_best = of_the_best
        self._hull: HullRelaxation | None = None
        self._guide = problem.graph.with_weights(np.ones(problem.graph.n_edges))
        if HULL in methods and HULL.applies(problem, is_timed=True):
            known = of_the_best.cut_bounds if isinstance(of_the_best, HullTree) else ()
            parabolas = [bound for bound in known if bound.witness is not None]
            cut_bounds = parabolas + plain_bounds(problem, shortlist.value)
            self._hull = HullRelaxation(shortlist, cut_bounds, enumerate_up_to=0, may_mirror=False)
            self._guide = self._hull.guide
        self.anchor: int | None = None
        if is_symmetric_by_shape(problem):
            self.anchor = int(self._guide.degrees[: problem.graph.n_nodes].argmax())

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
        problem = self._shortlist.problem
        calling = work.CALLING_PER_NODE * problem.graph.n_nodes if problem.is_opaque else 0.0
        return work.SOLVE_SETUP + calling + work.pass_over(problem.n_links)

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Bound a branch's sets, but for the listed ones, and choose a node to branch on."""
        shortlist = self._shortlist
        yield from budget.wait_for()
        budget.charge(work.POSING_PER_NODE * shortlist.problem.graph.n_nodes)
        path = node.path if self.anchor is None else [(self.anchor, 1), *node.path]
        branch = with_nodes_fixed(shortlist.problem, path)
        if any(contradictions(branch)):
            self._record(node, math.inf, Reason.BROKEN_PAIR)
            return None
        if self._is_small(branch):
            self._enumerate(node, branch, budget)
            return None

        def needs_a_bound() -> bool:
            return falls_short(node.bound, shortlist.value) and not len(shortlist.held_by(branch))

        def proved_the_best(kind: type) -> bool:
            """Tell whether a method did. It is of use only once there is a cutoff to aim at."""
            return shortlist.is_full and isinstance(self._of_the_best, kind)

        if self._hull and needs_a_bound():
            decision = self._bound_by_the_hull(node, path, budget)
            if decision is not None and proved_the_best(HullTree):
                return decision
        if proved_the_best(Priced) and needs_a_bound():
            self._prove_the_cutoff(node, branch, budget)
        if needs_a_bound():
            self._solve(node, branch, budget)
        return self._split_around_the_listed(branch)

    def _record(self, node: Node, bound: float, reason: Reason | Certificate) -> None:
        if bound > node.bound:
            self.proofs[node.number] = Proof(bound, reason)
            node.raise_bound(bound)

    def _is_small(self, branch: Problem) -> bool:
        problem = self._shortlist.problem
        if problem.canonical.has_function:
            return bool(branch.free.sum() <= MAX_CALLED_IN_A_BRANCH)
        is_all_small = problem.free.sum() <= problem.enumerate_up_to
        limit = min(problem.enumerate_up_to, MAX_ENUMERATED_IN_A_BRANCH)
        return bool(is_all_small or branch.free.sum() <= limit)

    def _enumerate(self, node: Node, branch: Problem, budget: Budget) -> None:
        budget.charge(work.exact_value(branch.n_links) + work.pass_over(branch.n_links))
        self._shortlist.finder = "enumeration"
        if branch.canonical.has_function:
            self._shortlist.offer_by_calling(branch, budget)
        else:
            with budget.cut_off(branch.n_links):
                self._record(node, self._shortlist.offer_every_set(branch), Reason.ENUMERATION)
        self.may_have_missed_a_set |= budget.time_left <= 0

    def _bound_by_the_hull(self, node: Node, path: Path, budget: Budget) -> int | None:
        assert self._hull is not None
        budget.charge(self._hull.branch_work)
        self._shortlist.finder = HULL.name
        with_anchor = Node(path, node.bound)
        decision = self._hull.bound_now(with_anchor)
        self._record(node, with_anchor.bound, Reason.CUT_BOUNDS)
        return decision

    def _prove_the_cutoff(self, node: Node, branch: Problem, budget: Budget) -> None:
        """Prove it, or offer sets below it, or run out of work."""
        target = bound_to_prove(self._shortlist.value)
        pricing = without_pause(price(branch, Prices(target), budget.child(work.PROVING_A_CUTOFF)))
        if pricing is None:
            return
        self._shortlist.finder = LAGRANGIAN.name
        self._shortlist.offer(*pricing.violating)
        if pricing.certificate is not None:
            self._record(node, target, pricing.certificate)

    def _solve(self, node: Node, branch: Problem, budget: Budget) -> None:
        seconds = None if budget.deadline is None else max(SHARE_OF_THE_TIME * budget.time_left, 0)
        own = Budget.of(budget.rng, seconds)
        outcome = solve(branch, own, self._methods)
        budget.charge(self._solve_setup + own.spent)
        self._shortlist.finder = outcome.finder
        self._shortlist.offer(outcome.best.labels)
        if outcome.proved.certificate is not None:
            self._record(node, outcome.proved.lower_bound, outcome.proved.certificate)
        self.may_have_missed_a_set |= outcome.best.value == math.inf > node.bound

    def _split_around_the_listed(self, branch: Problem) -> int | None:
        """Choose a central node, if possible one on which the branch's listed sets agree."""
        held = self._shortlist.held_by(branch)
        if not len(held):
            return None
        agreed = branch.free & (held == held[0]).all(axis=0)
        fixed = FixedNodes(branch.include, branch.exclude, may_be_full=not branch.proper)
        return most_central(self._guide, fixed, agreed if agreed.any() else branch.free)
