"""How the proof shares its work out: a small tree, then routing and trees in turn.

1. A tree on the plain cut bounds, which proves most small graphs within its first branches.
2. Stages of routing, each twice as long as the last. After each, a new tree on the routing's
   parabola and on the weights that it leaves. The first stage also tries λ2.
3. Once the routing gains no more, the last tree grows for as long as there is work.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from graphseg._clock import check_time
from graphseg._counts import counted
from graphseg._progress import report_figures
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps, without_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.ranges import formula_range
from graphseg.solve.core.signed_cuts import is_a_signed_cut
from graphseg.solve.method import Attempt, Bounding, Method, Plan
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.form import (
    SUPPORTS,
    CutBound,
    Routing,
    accepts,
    has_a_chain,
    is_small,
)
from graphseg.solve.methods.hull.parabolas import Parabolas
from graphseg.solve.methods.hull.relaxation import HullRelaxation
from graphseg.solve.methods.lagrangian.form import has_a_second_mass
from graphseg.solve.methods.search.solve import sweep
from graphseg.solve.tree import Node, Tree

# Most proofs need no more than this many branches, which come before anything else.
FIRST_BRANCHES = 100
# A branch with so few free nodes is enumerated.
MAX_ENUMERATED_IN_A_BRANCH = 14
# The first tree takes at most this share of the work. Routing proves less of groups than of edges.
FIRST_TREE_SHARE = 1 / 4
FIRST_TREE_SHARE_WITH_GROUPS = 1 / 3
# The first stage of routing has so many rounds, and at most this share of the work that is left.
FIRST_ROUTING_ROUNDS = 4
FIRST_ROUTING_SHARE = 0.7
# The tree after a stage gets this share of the stage's work, or of that of its own first branches.
STAGE_TREE_SHARE = 1 / 2
PRIORITY_BESIDE_A_BETTER_TREE = 0.15
# A tree whose bound has stalled keeps this share of its priority.
IDLE_SHARE = 0.6


def by_the_hull(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Raise a bound, and improve the best set, until they meet."""
    prover = _Prover(best, budget)
    if _has_shortcut(problem):
        prover.take_shortcut()
        yield prover.attempt
    prover.keep(by_range(problem))
    for _ in prover.branch_and_bound():
        yield prover.attempt
    yield prover.attempt


def by_range(problem: Problem) -> Attempt:
    """Bound the cost by the ranges of its cuts and masses alone."""
    bound = float(formula_range(problem, problem.canonical.formula).low)
    root = HullTree(anchor=None, tree=Branching.of_root())
    return Attempt(None, bound, "the formula can take no lower value", root)


def _has_shortcut(problem: Problem) -> bool:
    return has_a_chain(problem) or is_small(problem)


class _PlantedTree(NamedTuple):
    """A tree, and the relaxation that bounds its branches."""

    tree: Tree
    relaxation: HullRelaxation

    @property
    def first_work(self) -> float:
        """The work of the first branches, and half of one more, so that the last is affordable."""
        return (FIRST_BRANCHES + 0.5) * self.relaxation.branch_work


class _Prover:
    """Grows trees on ever better cut bounds, and keeps the best `attempt` of any."""

    def __init__(self, best: Incumbent, budget: Budget) -> None:
        self.best = best
        self.budget = budget
        self.attempt = Attempt()

    def keep(self, attempt: Attempt) -> None:
        """Keep an attempt if its bound is higher."""
        if attempt.lower_bound > self.attempt.lower_bound:
            self.attempt = attempt
            self.best.lower_bound = max(self.best.lower_bound, attempt.lower_bound)
        report_figures(self.best.value, self.best.lower_bound)

    def take_shortcut(self) -> None:
        """Scan the parametric chain between the seeds, and grow a short tree on a small graph."""
        problem = self.best.problem
        if has_a_chain(problem):
            self.best.mask()  # makes sure that there is a best set, whose value caps the weights
            with self.budget.cut_off(problem.n_links):
                check_time()
                self._bound_the_root(plain_bounds(problem, self.best.value))
                self.attempt = self.attempt._replace(proof="no set lies below the chain's hull")
        if is_small(problem) and self.best.is_open:
            sweep(self.best, self.budget)
            self.best.mask()
            short = self._plant(plain_bounds(problem, self.best.value))
            # Only the deadline pauses a shortcut, and that ends it.
            without_pause(self._grow(short, short.first_work * self.budget.effort))

    def branch_and_bound(self) -> Steps[None]:
        """Grow a tree on the plain cuts, and then on what a routing leaves of them."""
        best = self.best
        budget = self.budget
        problem = best.problem
        if best.value < math.inf:
            yield from budget.wait_for(work.pass_over(problem.n_links))
        best.mask()
        plain = plain_bounds(problem, best.value)
        has_groups = bool(plain and problem.canonical.groups)
        first = last = self._plant(plain)

        parabolas = Parabolas(best, plain[0], budget) if _is_routable(problem, plain) else None
        first_tree_work = min(first.first_work, FIRST_TREE_SHARE * budget.left)
        # Either a few branches or a routing may be all that is needed, so they begin evenly.
        routing_work = FIRST_ROUTING_ROUNDS * work.typical_round(problem.linear.network.n_edges)
        before_routing = min(first_tree_work, routing_work)
        if has_groups:
            first_tree_work = before_routing = FIRST_TREE_SHARE_WITH_GROUPS * budget.left
        if parabolas:
            yield from self._grow(first, before_routing)

        # The default run does this once. Extra time may afford more routing, and so does it again.
        while True:
            is_extra_time = budget.is_extra_time
            is_first_stage = True
            while parabolas and best.is_open:
                routed = yield from self._route(parabolas, plain, is_first_stage)
                if routed is None:
                    break
                last = routed
                if is_first_stage:
                    yield from self._grow(first, first_tree_work - before_routing)
                is_first_stage = False
            trees = [last]
            if has_groups and last is not first:
                trees.append(first)
            yield from self._grow_in_turns(trees)
            if is_extra_time or not any(each.tree.can_grow for each in trees):
                return
            yield from budget.wait_for_extra_time()

    def _route(
        self, parabolas: Parabolas, plain: list[CutBound], is_first_stage: bool
    ) -> Steps[_PlantedTree | None]:
        """Make a stage of routing, and begin a tree on what it leaves, unless it gained nothing."""
        router = parabolas.start()
        if router is None:
            return None
        if is_first_stage:
            stage = max(FIRST_ROUTING_ROUNDS * router.round_work, parabolas.last_stage)
            routing_work = min(stage, FIRST_ROUTING_SHARE * self.budget.left)
        else:
            stage = routing_work = 2 * parabolas.last_stage

        before = router.curvature
        yield from self._add_rounds(parabolas, routing_work)
        has_an_eigenvalue = is_first_stage and parabolas.certify_eigenvalue()
        if not (router.curvature > before or has_an_eigenvalue):
            return None
        parabolas.last_stage = stage
        self._bound_the_root([parabolas.highest()])
        planted = self._plant(parabolas.for_a_tree() + plain)
        tree_work = min(STAGE_TREE_SHARE * min(stage, planted.first_work), work.HULL_TREE.most)
        yield from self._grow(planted, tree_work)
        return planted

    def _add_rounds(self, parabolas: Parabolas, routing_work: float) -> Steps[None]:
        """Improve the routing for so much work."""
        budget = self.budget
        router = parabolas.router
        assert router is not None
        stop = budget.spent + routing_work
        while router.can_improve and budget.spent + router.round_work <= stop:
            yield from budget.wait_for()
            if not (self.best.is_open and budget.can_afford(router.round_work)):
                return
            budget.charge(router.round_work)
            before = router.curvature
            parabolas.add_round()
            # A deadline may come before the stage ends, so the first and long rounds count at once.
            is_notable = before == 0 or router.round_work > work.LONGEST_TURN
            if router.curvature > before and is_notable:
                self._bound_the_root([parabolas.highest()])

    def _plant(self, cut_bounds: Sequence[CutBound]) -> _PlantedTree:
        max_enumerated = min(self.best.problem.enumerate_up_to, MAX_ENUMERATED_IN_A_BRANCH)
        relaxation = HullRelaxation(self.best, cut_bounds, max_enumerated)
        return _PlantedTree(Tree(relaxation, self.best), relaxation)

    def _grow(self, planted: _PlantedTree, allowed: float) -> Steps[None]:
        """Grow a tree for so much work, and record its bound at each pause."""
        budget = self.budget.child(min(allowed, self.budget.left))
        for _ in budget.spend_on(planted.tree.grow(budget)):
            self._record(planted.relaxation, planted.tree.bound, planted.tree.branching)
            yield
        self._record(planted.relaxation, planted.tree.bound, planted.tree.branching)

    def _grow_in_turns(self, trees: list[_PlantedTree]) -> Steps[None]:
        """Grow some trees, a few branches at a time, for as long as any can."""
        spent_before = -math.inf
        while self.budget.spent > spent_before:
            spent_before = self.budget.spent
            for planted in trees:
                turn = planted.first_work if len(trees) > 1 else math.inf
                yield from self._grow(planted, turn)

    def _bound_the_root(self, cut_bounds: Sequence[CutBound]) -> None:
        """Take what some cut bounds prove with no branching."""
        relaxation = HullRelaxation(self.best, cut_bounds, enumerate_up_to=0)
        root = Node([], -math.inf)
        relaxation.bound_now(root)
        bound = min(root.bound, round_down(self.best.exact_value))
        self._record(relaxation, bound, Branching.of_root)

    def _record(
        self, relaxation: HullRelaxation, bound: float, branching: Callable[[], Branching]
    ) -> None:
        """Keep a higher bound. Only then is its tree copied into a certificate."""
        if bound > self.attempt.lower_bound:
            problem = self.best.problem
            certificate = HullTree.of(
                problem, relaxation.anchor, branching(), relaxation.cut_bounds
            )
            self.keep(Attempt(None, bound, _described(certificate), certificate))


def _is_routable(problem: Problem, plain: list[CutBound]) -> bool:
    """Tell whether the first cut has a mass to route, and a network on which to route it."""
    has_a_mass = bool(plain) and plain[0].mass_column is not None
    return has_a_mass and problem.canonical.reducer.stars is not None


def _described(certificate: HullTree) -> str:
    kinds = sorted({_kind_of(bound) for bound in certificate.cut_bounds})
    sources = " and ".join(kinds) or "the ranges of its terms"
    n_leaves = len(certificate.tree.parents) + 1
    return f"no set costs less in a tree of {counted(n_leaves, 'branch')}, by {sources}"


def _kind_of(bound: CutBound) -> str:
    if bound.witness is None:
        return "parametric cuts"
    return "a routing" if isinstance(bound.witness, Routing) else "λ2"


def plan(problem: Problem) -> Plan:
    """Give costs on groups the most work. Give way to the trees that know more of a cost."""
    n_edges = problem.linear.network.n_edges
    allowed = work.HULL_TREE.most if problem.canonical.groups else work.HULL_TREE.of(n_edges)
    has_a_better_tree = has_a_second_mass(problem) or is_a_signed_cut(problem)
    priority = PRIORITY_BESIDE_A_BETTER_TREE if has_a_better_tree else 1.0
    return Plan(
        work=allowed,
        has_shortcut=_has_shortcut(problem),
        gaining_priority=priority,
        idle_priority=IDLE_SHARE * priority,
    )


HULL = Method(
    name="branch and bound",
    run=by_the_hull,
    accepts=accepts,
    promise="EXACT if it ends within its work or time_limit, else BOUNDED",
    key="hull",
    supports=SUPPORTS,
    plan=plan,
    bounding=Bounding.USES_CONSTRAINTS,
)
