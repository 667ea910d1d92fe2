"""The table of methods: when each applies, what it promises, and how it is run."""

import math
from collections.abc import Callable

import attrs

from graphseg.solve import columns
from graphseg.solve.bounds import cycles, limited_sets, partitions, schedule
from graphseg.solve.certificate.data import Enumeration
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.limits import is_a_balanced_cut
from graphseg.solve.core.problem import Problem
from graphseg.solve.exact import potts, ratios
from graphseg.solve.exact.enumeration import best_subset
from graphseg.solve.exact.partitions import can_enumerate_partitions, enumerate_partitions
from graphseg.solve.heuristics.black_box import search_opaque
from graphseg.solve.heuristics.search import default_work, search, sweep
from graphseg.solve.method import Attempt, Method

# Enumeration goes before the flows while sets times atoms stay below this.
QUICK_ENUMERATION = 2**20
# On at most so many nodes, a short tree goes before the search, which it seldom needs.
SMALL_GRAPH = 100

# Before a proof that can improve on it, the search gets this share of its work, or of the time.
BRIEF, BRIEF_TIME = 0.02, 0.1

_Test = Callable[[Problem], bool]


def _all(*tests: _Test) -> _Test:
    return lambda problem: all(test(problem) for test in tests)


def _not(test: _Test) -> _Test:
    return lambda problem: not test(problem)


def _of_sets(*tests: _Test) -> _Test:
    return _all(lambda problem: problem.is_set, *tests)


def _of_partitions(*tests: _Test) -> _Test:
    return _all(lambda problem: not problem.is_set, *tests)


def _is_formula(problem: Problem) -> bool:
    return not problem.is_opaque


def _is_separable(problem: Problem) -> bool:
    return problem.coupling is None and not problem.relaxed.is_opaque


def _can_enumerate(problem: Problem) -> bool:
    return not problem.canonical.has_function and int(problem.free.sum()) <= problem.enumerate_up_to


def _is_tiny(problem: Problem) -> bool:
    work = 2 ** min(int(problem.free.sum()), 64) * max(len(problem.canonical.atoms), 8)
    return bool(work <= QUICK_ENUMERATION)


def _has_a_chain(problem: Problem) -> bool:
    is_seeded = problem.include.any() and problem.exclude.any()
    return bool(is_seeded) and (problem.is_one_cut_and_mass or problem.relaxed.is_one_cut_and_mass)


def _is_small(problem: Problem) -> bool:
    is_plain = not problem.canonical.is_constrained and problem.is_one_cut_and_mass
    return problem.graph.n_nodes <= SMALL_GRAPH and is_plain


def _may_be_lopsided(problem: Problem) -> bool:
    """A balanced cut is far above any minimum cut, which is then not worth its time."""
    return problem.n_links <= 1000 or not is_a_balanced_cut(problem)


def _needs_moves(problem: Problem) -> bool:
    """Single moves cannot improve what expansion moves leave."""
    return problem.canonical.is_constrained or not potts.is_a_potts_model(problem)


def _enumerate(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    return Attempt(*best_subset(problem), "every set was tried", Enumeration())


def _sweep_and_branch(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    sweep(problem, best, budget)
    return schedule.short_tree(problem, best, budget.share(of_time=0.25))


def _search(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    if problem.is_opaque:
        search_opaque(problem, best, budget)
        return Attempt(proof="a Python function is never certified")
    # The proof of a set gets most of a time limit, unless the search is the only hope.
    is_hard = not problem.is_set or is_a_balanced_cut(problem)
    needed = default_work(problem) / max(budget.time_left, 1e-9) * is_hard
    search(problem, best, budget.share(of_time=min(max(needed, 0.25), 1)))
    return Attempt()


def _search_briefly(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    work, left = BRIEF * default_work(problem), budget.time_left
    if work < left:
        brief = budget.share(of_time=max(work / left, BRIEF_TIME))
        search(
            problem,
            best,
            attrs.evolve(brief, effort=BRIEF * budget.effort) if left == math.inf else brief,
        )
    return Attempt()


def _search_on(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    if 0.01 + 1e-6 * problem.n_links < budget.time_left < math.inf:
        search(problem, best, budget, is_endless=True)
    return Attempt()


ENUMERATION = Method("enumeration", _enumerate, _of_sets(_can_enumerate), "EXACT")
SEARCH = Method("a multilevel search", _search, _needs_moves)
_WITHIN_ITS_WORK = "EXACT if it ends within its work or time_limit, else BOUNDED"
PRICING = Method("branch and price", columns.branch_and_price, promise=_WITHIN_ITS_WORK)
CUTTING = Method("branch and cut", cycles.branch_and_cut, promise=_WITHIN_ITS_WORK)
# On a small graph these proofs go before the full search, which they may make needless.
_IS_PRICED_FIRST = _all(columns.is_small, columns.can_price)
_IS_CUT_FIRST = _all(cycles.is_small, cycles.is_a_signed_cut)
_EXACT_FOR_SETS = (
    ENUMERATION._replace(accepts=_of_sets(_can_enumerate, _is_tiny)),
    Method(
        "a global minimum cut",
        ratios.by_min_cut,
        _of_sets(_may_be_lopsided, ratios.is_of_one_cut),
        "EXACT if the cost rises with the cut",
    ),
    Method(
        "a minimum cut",
        ratios.by_min_ratio,
        _of_sets(_may_be_lopsided, ratios.is_of_a_sum),
        "EXACT if the cost rises with the sum",
    ),
    Method(
        "Dinkelbach's iteration, with a minimum cut at each step",
        ratios.by_min_ratio,
        _of_sets(ratios.is_of_a_ratio),
        "EXACT if the cost rises with the ratio, and no step rewards cutting an edge",
    ),
    Method(
        "a scan of the parametric chain",
        schedule.scan_chain,
        _of_sets(_is_formula, _has_a_chain),
        "EXACT for a cut over a convex function of the mass, else BOUNDED",
    ),
    Method(
        "spectral sweeps and a short branch and bound",
        _sweep_and_branch,
        _of_sets(_is_formula, _is_small),
        f"EXACT if {schedule.FIRST_BRANCHES} branches suffice",
    ),
    ENUMERATION._replace(accepts=_of_sets(_can_enumerate, _not(_is_tiny))),
    Method(
        "a parametric chain with modular terms",
        limited_sets.by_a_chain,
        _of_sets(limited_sets.is_on_a_chain),
        "EXACT for a concave function of the mass, if the proof ends within its work or time_limit",
    ),
)
#: The methods that `minimize` and `partition` try by default, in order.
METHODS: tuple[Method, ...] = (
    *_EXACT_FOR_SETS,
    Method(
        "expansion moves",
        potts.by_expansion,
        potts.is_a_potts_model,
        "EXACT for two labels, else BOUNDED by a Lagrangian dual",
    ),
    Method("enumeration", enumerate_partitions, _of_partitions(can_enumerate_partitions), "EXACT"),
    Method(
        "a bound on each part",
        partitions.by_each_part,
        _of_partitions(_is_separable, _not(potts.is_a_potts_model)),
        "EXACT if every part reaches it",
    ),
    Method("a brief search", _search_briefly, lambda x: _IS_PRICED_FIRST(x) or _IS_CUT_FIRST(x)),
    PRICING._replace(accepts=_IS_PRICED_FIRST),
    CUTTING._replace(accepts=_IS_CUT_FIRST),
    SEARCH,
    PRICING._replace(accepts=_all(_not(columns.is_small), columns.can_price)),
    CUTTING._replace(accepts=_all(_not(cycles.is_small), cycles.is_a_signed_cut)),
    Method(
        "the formula's range",
        ratios.by_range,
        _of_sets(_is_formula),
        "EXACT if a set reaches its low end",
    ),
    Method(
        "branch and bound with Lagrange multipliers",
        limited_sets.by_lagrangian_cuts,
        _of_sets(limited_sets.has_a_second_mass),
        _WITHIN_ITS_WORK,
    ),
    Method(
        "branch and bound",
        schedule.branch_and_bound,
        _of_sets(_is_formula),
        _WITHIN_ITS_WORK,
    ),
    Method(
        "the least eigenvalues",
        partitions.by_eigenvalues,
        _of_partitions(_is_separable, partitions.has_eigenvalue_bound),
        "BOUNDED",
    ),
    Method(
        "a longer search",
        _search_on,
        _of_partitions(_is_formula, _needs_moves),
        "uses what is left of time_limit",
    ),
)
# These find a set, and prove only what comes with that.
FINDERS = (*(x for x in _EXACT_FOR_SETS if x.run is not _sweep_and_branch), SEARCH)
