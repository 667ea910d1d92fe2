"""The search for one set: sweeps, multilevel annealing from many starts, and flows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs
import numpy as np

from graphseg._arrays import Mask
from graphseg.costs.form import Form
from graphseg.costs.structure import Ratio
from graphseg.costs.sums import GraphAtom, Side, Sum
from graphseg.solve.fractional import least_ratio
from graphseg.solve.limits import mass_limits
from graphseg.solve.problem import Problem
from graphseg.solve.search.engine.levels import finest_level
from graphseg.solve.search.engine.multilevel import FEWEST_FOR_FLOWS, Search
from graphseg.solve.search.engine.objective import compile_objective
from graphseg.solve.search.engine.starts import component_ranks, eigenvectors, two_colouring
from graphseg.solve.search.locality import (
    Neighbourhood,
    can_be_confined,
    outward_orders,
    outward_sweep,
)
from graphseg.solve.settings import Settings
from graphseg.solve.sweep import Sweep

# By default, starts are made until they or the operations, which grow within a range, run out.
WORK, WORK_PER_ARC, MOST_STARTS = (2.5e8, 1.5e9), 750, 24
ROUNDS = 60
# A sweep of a longer formula costs more than the whole search.
LONGEST_SWEPT = 2000
# Above this many edges, flows run only in a band around the boundary.
WHOLE_GRAPH_EDGES = 200_000
# A connected set around seeds is sought among nodes of this many times the mass that it may have.
SURROUNDINGS, FEWEST_NEARBY = 3, 50


def search_set(problem: Problem, settings: Settings, starts: Sequence[Mask]) -> Mask:
    """Return a set no worse than any of the starts. With no effort, only improve and repair them.

    If the set that is found without the constraints meets them, it is the answer.
    """
    if problem.free.sum() < 2:
        return problem.best(*starts)
    if settings.effort and (near := _surroundings(problem)):
        found = near.lifted(_search(near.problem, settings, []))
        if problem.value(found) < math.inf and settings.deadline is None:
            return problem.best(found, *starts)
        starts = [problem.best(found, *starts), *starts[1:]]
    if problem.normal.is_constrained:
        free = _search(problem.relaxed, settings, starts)
        if problem.value(free) < math.inf:
            return problem.best(free, *starts)
        starts = [*starts[:1], free, ~free, *starts[1:]]
    return _search(problem, settings, starts)


def _surroundings(problem: Problem) -> Neighbourhood | None:
    """Return the part of a large graph in which a small connected set around the seeds will lie."""
    if not (problem.normal.connected and can_be_confined(problem)):
        return None
    caps = [
        limit for limit in mass_limits(problem) if 2 * SURROUNDINGS * limit.most < limit.mass.sum()
    ]
    for order in outward_orders(problem) if caps else ():
        count = min(np.sum(cap.mass[order].cumsum() <= SURROUNDINGS * cap.most) for cap in caps)
        if count < len(order):
            return Neighbourhood.of(
                problem, order[: max(count, problem.include.sum() + FEWEST_NEARBY)]
            )
    return None


def _search(problem: Problem, settings: Settings, starts: Sequence[Mask]) -> Mask:
    level = finest_level(problem, np.where(problem.free, -1, problem.include))
    objective = compile_objective(problem, level, is_set=True)
    work = settings.effort * np.clip(WORK_PER_ARC * len(level.head), *WORK)
    search = Search(level, objective, 2, settings, ROUNDS, work)
    best = problem.best(*starts)
    search.orient(best.astype(int))
    if settings.effort:
        best = problem.best(best, *_guesses(problem, search))
    # The moves keep a node on each side, so the whole graph cannot be their start.
    usable = (mask for mask in starts if problem.admits(mask) and not mask.all())
    broken = (mask for mask in usable if problem.value(mask) == math.inf and mask is not starts[0])
    firsts = [best] * (not best.all()) + list(
        itertools.islice(broken, 2 * problem.normal.is_constrained)
    )
    best = problem.best(best, _evolve(search, firsts))
    for _ in range(3):
        if settings.time_left <= 0 or (found := _flow_improve(problem, best)) is None:
            break
        best = problem.best(found, search.improve(found.astype(int)).labels == 1)
    return best


def _evolve(search: Search, starts: list[Mask]) -> Mask:
    """Do the default work. With a deadline, go on while that pays, for a quarter of the time."""
    settings, record, last_gain = search.settings, None, 0
    most_starts = settings.effort * min(MOST_STARTS, len(search.level.size))
    reserve, needed = 0.75 * settings.time_left, math.inf
    for count, (best, has_converged) in enumerate(
        search.generations([x.astype(int) for x in starts]), 1
    ):
        if record is None or best.rank < record:
            record, last_gain = best.rank, count
        is_spent = count >= len(starts) + most_starts or search.is_spent
        if is_spent and count >= len(starts) + (settings.effort >= 1):
            needed = min(needed, count)
        is_paying = count <= last_gain + 2 * needed or not record.is_feasible
        may_go_on = count < needed or (is_paying and settings.time_left > reserve)
        if has_converged or settings.time_left <= 0 or not may_go_on:
            break
    return np.asarray(best.labels == 1)


def _guesses(problem: Problem, search: Search) -> Iterator[Mask]:
    """Yield the sets that signs suggest, and the best along components, eigenvectors and walks."""
    level, settings = search.level, search.settings
    if level.affinity.min(initial=0) < 0:
        colours = two_colouring(level)
        yield from ((side | problem.include) & ~problem.exclude for side in (colours, ~colours))
    if search.objective.length > LONGEST_SWEPT or settings.time_left <= 0:
        return
    if problem.include.any():
        yield outward_sweep(problem).best()
    orders = [component] if (component := component_ranks(level)).any() else []
    if (vectors := eigenvectors(level, 4, settings.rng)) is not None:
        orders += list(vectors.T[1:])
    for scores, sign in itertools.product(orders, (1, -1)):
        if settings.time_left > 0:
            yield Sweep.along(problem, sign * scores).best()


def _flow_improve(problem: Problem, mask: Mask) -> Mask | None:
    """Return a better set if the least cut for the mass that it shares with this one is such.

    That is the method of Andersen and Lang.
    """
    graph = problem.graph
    is_worthwhile = graph.n_nodes >= FEWEST_FOR_FLOWS and graph.n_edges <= WHOLE_GRAPH_EDGES
    if graph.directed or not (is_worthwhile and problem.is_one_cut_and_mass):
        return None
    (cut,), (mass,) = problem.basis.cuts, problem.basis.masses
    inside, outside = mass[mask].sum(), mass[~mask].sum()
    if not (inside > 0 and outside > 0):
        return None
    overlap = Form(nodes=np.where(mask, mass / inside, -mass / outside))
    top, bottom = (
        Sum(terms={Side(GraphAtom(form, graph)): Fraction(1)}) for form in (Form(cut=cut), overlap)
    )
    found = least_ratio(attrs.evolve(problem, proper=False), Ratio(top, bottom), mask)[0]
    return found if problem.admits(found) and problem.value(found) < problem.value(mask) else None
