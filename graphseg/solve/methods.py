"""The table of methods: when each applies, what it promises, and how it is run."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.reduction import Reduced
from graphseg.costs.rounding import Interval, round_down
from graphseg.costs.structure import Core, find_core
from graphseg.costs.sums import ONE
from graphseg.graph.core import Graph
from graphseg.solve.bounds.boxes import least_above
from graphseg.solve.bounds.ranges import Column, formula_range
from graphseg.solve.bounds.relaxations import plain_relaxations
from graphseg.solve.bounds.schedule import prove
from graphseg.solve.bounds.tree import Tree
from graphseg.solve.enumeration import best_subset
from graphseg.solve.evidence import Branching, Enumeration, Evidence, LeastCut, LeastRatio, Routing
from graphseg.solve.fractional import least_ratio, least_terms
from graphseg.solve.problem import Problem
from graphseg.solve.search.black_box import search_opaque
from graphseg.solve.search.two_way import search_set
from graphseg.solve.settings import Settings

# Enumeration goes before the flows while sets times atoms stay below this.
QUICK_ENUMERATION = 2**23
FLOORS = {Routing: "a routing", Graph: "λ2", type(None): "parametric cuts"}


class Attempt(NamedTuple):
    """What one method found, which may fail a constraint, and what it proved."""

    mask: Mask | None = None
    lower_bound: float = -math.inf
    proof: str = "no bound is known for this structure on this graph"
    evidence: Evidence | None = None


class Method(NamedTuple):
    """A way to find a set, or a bound, or both.

    Attributes
    ----------
    applies
        Looks at the problem's structure, and solves nothing.
    promise
        The guarantee that it gives, for `explain`.
    run
        Is also given the sets found so far, the best first.
    """

    name: str
    applies: Callable[[Problem, Settings], bool]
    promise: str
    run: Callable[[Problem, Settings, Sequence[Mask]], Attempt]


def core_of(problem: Problem) -> Core | None:
    """Return the ratio on which alone the objective depends, if there is one."""
    if problem.relaxed.normal.is_opaque:
        return None
    return find_core(problem.normal.objective, lambda formula: formula_range(problem, formula))


def _can_enumerate(problem: Problem, settings: Settings) -> bool:
    return not problem.normal.has_function and int(problem.free.sum()) <= settings.enumerate_up_to


def _enumerates_quickly(problem: Problem, settings: Settings) -> bool:
    work = 2 ** min(int(problem.free.sum()), 64) * max(len(problem.normal.atoms), 8)
    return _can_enumerate(problem, settings) and work <= QUICK_ENUMERATION


def _enumerate(problem: Problem, _: Settings, __: Sequence[Mask]) -> Attempt:
    return Attempt(*best_subset(problem), "every set was tried", Enumeration())


def _is_of_one_cut(problem: Problem, settings: Settings) -> bool:
    if problem.relaxed.normal.is_opaque or _is_of_a_sum(problem, settings):
        return False
    basis = problem.relaxed.basis
    return len(basis.cuts) == 1 and not basis.masses and basis.cuts[0].min() >= 0


def _lightest_cut(problem: Problem, _: Settings, found: Sequence[Mask]) -> Attempt:
    relaxed, basis = problem.relaxed, problem.relaxed.basis
    cut = Column(basis.cuts[0])
    nothing = np.zeros(problem.graph.n_nodes)
    mask, least = least_terms(problem, Reduced(Fraction(), nothing, nothing, cut.terms))[:2]
    value = problem.value(problem.best(found[0], *([] if mask is None else [mask])))

    def lows(low: Floats, high: Floats) -> Floats:
        span = Interval(low, high, np.bool_(cut.has_infinity))
        return np.asarray(basis.enclose(relaxed.normal.formula, [[span]]).low)

    most = cut.widened(0, cut.finite.sum()).high
    bound = least_above(lows, round_down(least), most, value)
    return Attempt(mask, bound, "no heavier cut has a lower cost", LeastCut(least))


def _is_of_a_sum(problem: Problem, _: Settings) -> bool:
    core = core_of(problem)
    if core is None or core.ratio.bottom != ONE:
        return False
    return bool(problem.normal.reducer.lowered(core.ratio.top).cut.min(initial=0) >= 0)


def _is_of_a_ratio(problem: Problem, _: Settings) -> bool:
    core = core_of(problem)
    return core is not None and core.ratio.bottom != ONE


def _least_core(problem: Problem, _: Settings, found: Sequence[Mask]) -> Attempt:
    core = core_of(problem)
    assert core is not None
    mask, least = least_ratio(problem.relaxed, core.ratio, problem.relaxed.best(*found))
    if least == -math.inf:
        return Attempt(mask)
    span = formula_range(problem, core.ratio.formula)

    def lows(low: Floats, high: Floats) -> Floats:
        return np.asarray(core.enclose(Interval(low, high, span.doubtful)).low)

    value = problem.value(problem.best(found[0], mask))
    least = max(least, Fraction(float(span.low))) if np.isfinite(span.low) else least
    if (bound := round_down(core.least(least))) == -math.inf:
        bound = least_above(lows, round_down(least), span.high, value)
    proof = "a maximum flow meets it" if core.ratio.bottom == ONE else "no cut has a lower ratio"
    return Attempt(mask, bound, proof, LeastRatio(core, least))


def _has_a_chain(problem: Problem, _: Settings) -> bool:
    if problem.normal.is_opaque or not (problem.include.any() and problem.exclude.any()):
        return False
    return problem.is_one_cut_and_mass or problem.relaxed.is_one_cut_and_mass


def _scan(problem: Problem, _: Settings, found: Sequence[Mask]) -> Attempt:
    tree = Tree(problem, plain_relaxations(problem, problem.value(found[0])), found[0], 0)
    tree.grow()
    return Attempt(tree.best, tree.bound, "no set lies below the chain's hull", tree.evidence())


def _range(problem: Problem, _: Settings, __: Sequence[Mask]) -> Attempt:
    bound = float(formula_range(problem, problem.normal.formula).low)
    root = Branching(-1, np.zeros(0, np.int32), np.zeros(0, np.int32), ())
    return Attempt(None, bound, "the formula can take no lower value", root)


def _branch(problem: Problem, settings: Settings, found: Sequence[Mask]) -> Attempt:
    mask, bound, tree = prove(problem, found[0], settings)
    if tree is None:
        return Attempt(mask)
    floors = {FLOORS[type(floor.witness)] for floor in tree.relaxations}
    sources = " and ".join(sorted(floors)) or "the ranges of its terms"
    proof = f"no set costs less in any of {len(tree.nodes) + 1:,} branch(es), by {sources}"
    return Attempt(mask, bound, proof, tree)


def _is_formula(problem: Problem, _: Settings) -> bool:
    return not problem.normal.is_opaque


ENUMERATION = Method("enumeration", _can_enumerate, "EXACT", _enumerate)
FINDERS = (
    ENUMERATION._replace(applies=_enumerates_quickly),
    Method(
        "a global minimum cut",
        _is_of_one_cut,
        "EXACT if the cost rises with the cut",
        _lightest_cut,
    ),
    Method("a minimum cut", _is_of_a_sum, "EXACT if the cost rises with the sum", _least_core),
    Method(
        "Dinkelbach's iteration, with a minimum cut at each step",
        _is_of_a_ratio,
        "EXACT if the cost rises with the ratio, and no step rewards cutting an edge",
        _least_core,
    ),
    ENUMERATION._replace(
        applies=lambda *given: _can_enumerate(*given) and not _enumerates_quickly(*given)
    ),
    Method(
        "a scan of the parametric chain",
        _has_a_chain,
        "EXACT for a cut over a convex function of the mass, else BOUNDED",
        _scan,
    ),
    Method(
        "a search from spectral and multilevel starts, with flow improvement and single moves",
        _is_formula,
        "proves nothing",
        lambda problem, settings, found: Attempt(search_set(problem, settings, found)),
    ),
    Method(
        "a search by single moves",
        lambda problem, _: problem.normal.is_opaque,
        "HEURISTIC, since a Python function is never certified",
        lambda problem, settings, found: Attempt(
            search_opaque(problem, settings, found), proof="a Python function is never certified"
        ),
    ),
)
METHODS = (
    *FINDERS,
    Method("the formula's range", _is_formula, "EXACT if a set reaches its low end", _range),
    Method(
        "branch and bound",
        _is_formula,
        "EXACT if it ends within its work or time_limit, else BOUNDED",
        _branch,
    ),
)
