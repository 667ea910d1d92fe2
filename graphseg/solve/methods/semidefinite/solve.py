"""Bound the root. Then prove the best set or find a better one, and meanwhile lower targets."""

import math
from collections.abc import Iterator

from graphseg._counts import counted
from graphseg._progress import report_figures
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.tolerance import bound_to_prove
from graphseg.solve.method import Attempt, Bounding, Method, Plan, pauses
from graphseg.solve.methods.lagrangian.targets import prove_in_stages
from graphseg.solve.methods.semidefinite.check import SemidefiniteTrees, cases_of
from graphseg.solve.methods.semidefinite.depth_first import Search
from graphseg.solve.methods.semidefinite.form import SUPPORTS, read_form
from graphseg.solve.methods.semidefinite.pieces import choose_pieces
from graphseg.solve.methods.semidefinite.plane import Plane
from graphseg.solve.methods.semidefinite.ratios import Ratio
from graphseg.solve.methods.semidefinite.root import Root

# The most free nodes for a tree, for the root by default, and for the root under a time limit.
MAX_NODES_OF_A_TREE = 300
MAX_DEFAULT_NODES = 2000
MAX_NODES = 3000
# The stages in which the root adds triangles, if a tree follows and if none does.
ROOT_STAGES_BEFORE_A_TREE = 2
MAX_ROOT_STAGES = 12
# The share of the default work for lower targets.
TARGETS_SHARE = 0.15
# The default run ends early if a tree has had this share of its work, and closed less than so much.
TRIAL_SHARE = 0.25
HOPELESS = 0.04
# A graph is sparse if a typical node is joined to less than this share of all, and to so few.
SPARSE_SHARE = 0.07
SPARSE_DEGREE = 12
# While the method gains nothing, its priority is the square of that share over this one, so that it
# is 1 where the other methods seldom end. It stays within limits.
EVEN_SHARE = 0.25
LEAST_PRIORITY = 0.15
MOST_PRIORITY = 3.0


def by_semidefinite(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Raise a bound, and improve the best set, until they meet."""
    form = read_form(problem)
    assert form is not None
    yield from pauses(budget.wait_for(work.dense_setup(form.signs.count, n_forms=1)))
    best.mask()
    prover = _Prover(form, best)
    if best.value == math.inf:
        if not _has_a_tree(problem):
            return
        yield (yield from pauses(prover.prove(math.inf, budget)))
        if best.value == math.inf:
            return

    if isinstance(form, Ratio) and form.is_a_polynomial:
        root = Root(form, best, budget)
        yield (yield from pauses(root.plain_bound()))
        if not _has_a_tree(problem):
            yield from pauses(budget.wait_for_extra_time())
            yield from root.better_bounds(MAX_ROOT_STAGES)
            return
        yield from root.better_bounds(ROOT_STAGES_BEFORE_A_TREE)

    default_work = work.SEMIDEFINITE_TREE
    stages = prove_in_stages(
        prover.prove_best, prover.prove, best, budget, default_work, TARGETS_SHARE
    )
    for attempt in stages:
        yield attempt
        if prover.is_hopeless(TRIAL_SHARE * default_work * budget.effort):
            yield from pauses(budget.wait_for_extra_time())


class _Prover:
    """Refutes the cases of a target."""

    def __init__(self, form: Ratio | Plane, best: Incumbent) -> None:
        self._form = form
        self._best = best
        self._search_of_best: Search | None = None

    def is_hopeless(self, trial: float) -> bool:
        """Tell whether a tree for the best value has had some work, and closed next to nothing."""
        search = self._search_of_best
        return search is not None and search.spent > trial and search.share_closed < HOPELESS

    def prove_best(self, budget: Budget) -> Steps[Attempt]:
        """Prove the best value. Start again whenever this or another method finds a better set."""
        while True:
            value = self._best.value
            report_figures(value, self._best.lower_bound)
            attempt = yield from self.prove(bound_to_prove(value), budget)
            if attempt.certificate is not None or self._best.value == value:
                return attempt

    def prove(self, target: float, budget: Budget) -> Steps[Attempt]:
        """Prove that no set costs less than a target, or else offer one that does."""
        form, best = self._form, self._best
        is_of_best = target >= bound_to_prove(best.value)
        pieces = None
        if isinstance(form, Plane):
            yield from budget.wait_for(work.CEILINGS)
            budget.charge(work.CEILINGS)
            pieces = choose_pieces(form, target)
        elif form.is_a_polynomial and math.isfinite(target):
            # The same proof holds up to the next step.
            target = max(target, min(form.bound_above(form.ceiling(target)), best.value))

        refutations = []
        for case in cases_of(form, target, pieces):
            search = Search(form.signs, case, best, budget)
            if is_of_best:
                self._search_of_best = search
            refutation = yield from search.refute(target)
            if refutation is None:
                return Attempt()
            refutations.append(refutation)

        n_leaves = sum(len(refutation.tree.parents) + 1 for refutation in refutations)
        proof = f"no set costs less in {counted(n_leaves, 'branch')}, by semidefinite programs"
        return Attempt(None, target, proof, SemidefiniteTrees(target, pieces, tuple(refutations)))


def _n_free(problem: Problem) -> int:
    return int(problem.free.sum())


def _has_a_tree(problem: Problem) -> bool:
    return _n_free(problem) <= MAX_NODES_OF_A_TREE


@standard_form
def accepts(problem: Problem) -> bool:
    """Tell whether the cost has a form, on a graph that is small enough for what that needs."""
    form = read_form(problem) if _n_free(problem) <= MAX_NODES else None
    if form is None:
        return False
    return _has_a_tree(problem) or (isinstance(form, Ratio) and form.is_a_polynomial)


def is_sparse(problem: Problem) -> bool:
    """Tell whether a typical node has few neighbours, both in number and as a share of all."""
    degree = 2 * problem.graph.n_edges / problem.graph.n_nodes
    return degree < min(SPARSE_SHARE * problem.graph.n_nodes, SPARSE_DEGREE)


def plan(problem: Problem) -> Plan:
    """The denser the graph, the less flows and cycles prove. On a sparse one, let them finish."""
    n_free = _n_free(problem)
    allowed = work.SEMIDEFINITE_TREE if _has_a_tree(problem) else work.semidefinite_root(n_free)
    density = 2 * problem.graph.n_edges / problem.graph.n_nodes**2
    priority = min(max((density / EVEN_SHARE) ** 2, LEAST_PRIORITY), MOST_PRIORITY)
    delay = work.HEAD_START if priority >= 1 else work.HULL_HEAD_START
    return Plan(
        work=allowed if n_free <= MAX_DEFAULT_NODES else 0.0,
        has_shortcut=False,
        delay=math.inf if is_sparse(problem) else delay,
        gaining_priority=max(priority, 1.0),
        idle_priority=priority,
    )


SEMIDEFINITE = Method(
    name="branch and bound with semidefinite programs",
    run=by_semidefinite,
    accepts=accepts,
    promise="EXACT if it ends within its work or time_limit, else BOUNDED",
    key="semidefinite",
    supports=SUPPORTS,
    plan=plan,
    bounding=Bounding.USES_CONSTRAINTS,
)
