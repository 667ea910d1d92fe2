"""The search for one set: sweeps and multilevel starts, flow improvement, and moves."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import attrs
import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Mask
from graphseg.costs.form import Form
from graphseg.costs.structure import Ratio
from graphseg.costs.sums import GraphAtom, Side, Sum
from graphseg.solve.fractional import least_ratio
from graphseg.solve.problem import Problem
from graphseg.solve.search.levels import finest_level
from graphseg.solve.search.multilevel import Search
from graphseg.solve.search.objective import compile_objective
from graphseg.solve.settings import Settings
from graphseg.solve.sweep import Sweep
from graphseg.spectral.pagerank import walk_distance

# Above this many edges, flows run only in a band around the boundary.
WHOLE_GRAPH_EDGES = 200_000


def search_set(problem: Problem, settings: Settings, starts: Sequence[Mask]) -> Mask:
    """Return a set no worse than any of the starts. With no effort, add almost no others."""
    if problem.free.sum() < 2:
        return problem.best(*starts)
    level, rng, effort = finest_level(problem), settings.rng, settings.effort
    objective = compile_objective(problem, level, scored=np.array([False, True]))
    search = Search(level, objective, np.where(problem.free, -1, problem.include), rng)
    starts = [problem.best(*starts, *(_sweeps(problem, search) if effort else ()))]
    # The moves keep a node on each side, so the whole graph cannot be their start.
    labels = [mask.astype(np.int64) for mask in starts if not mask.all()]
    best = problem.best(*starts, search.run(labels, effort) == 1)
    while problem.is_one_cut_and_mass and not best.all():
        before = problem.value(best)
        found = problem.best(best, *_flow_improvements(problem, search, best))
        if not problem.value(found) < before or found.all():
            return found
        best = problem.best(found, search.improve(found.astype(np.int64))[0] == 1)
        if problem.value(best) > before - 1e-3 * abs(before):
            break
    return best


def outward_sweep(problem: Problem) -> Sweep:
    """Sweep the nodes in the order in which a walk from the included ones finds them."""
    return Sweep.along(problem, walk_distance(finest_level(problem).affinities(), problem.include))


def _sweeps(problem: Problem, search: Search) -> Iterator[Mask]:
    """Yield the best sets along the components, the low eigenvectors, and outward from seeds."""
    orders = [csgraph.connected_components(search.level.affinities() > 0)[1]]
    if (vectors := search.eigenvectors(4)) is not None:
        orders += list(vectors.T[1:])
    for scores in orders:
        yield Sweep.along(problem, scores).best()
        yield Sweep.along(problem, -scores).best()
    if problem.include.any():
        yield outward_sweep(problem).best()


def _flow_improvements(problem: Problem, search: Search, mask: Mask) -> Iterator[Mask]:
    """Yield the best sets that minimum cuts find near this one."""
    (cut,), (mass,) = problem.basis.cuts, problem.basis.masses
    inside, outside = mass[mask].sum(), mass[~mask].sum()
    is_large = problem.graph.n_edges > WHOLE_GRAPH_EDGES
    if inside > 0 and outside > 0 and not (is_large or problem.graph.directed):
        # Andersen and Lang: the least cut for the mass that a set shares with this one.
        overlap = Form(nodes=np.where(mask, mass / inside, -mass / outside))
        top, bottom = (
            Sum(terms={Side(GraphAtom(form, problem.graph)): Fraction(1)})
            for form in (Form(cut=cut), overlap)
        )
        yield least_ratio(attrs.evolve(problem, proper=False), Ratio(top, bottom), mask)[0]

    # Free a band around the boundary, and sweep the least cuts for every mass in it.
    boundary = np.unique(problem.graph.tails[problem.graph.leaving(mask)])
    if len(boundary) == 0:
        return
    depth = csgraph.dijkstra(
        search.level.affinities(), indices=boundary, unweighted=True, min_only=True
    )
    for share in (0.1,) if is_large else (0.2, 0.7):
        deep = [
            side & (depth >= np.quantile(depth[side], share, method="higher") + 1)
            for side in (mask, ~mask)
        ]
        if deep[0].any() or deep[1].any():
            banded = attrs.evolve(
                problem, include=problem.include | deep[0], exclude=problem.exclude | deep[1]
            )
            yield Sweep.parametric(banded, cut, 0.0, mass).best()
