"""The search for a cost that holds a user's function, which can only be called."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.costs import cut, modularity, size, volume
from graphseg.costs.algebra import Cost
from graphseg.costs.constraints import is_connected
from graphseg.costs.normal import Normal, Opaque, normalise
from graphseg.costs.rounding import nearest
from graphseg.costs.structure import cluster_share
from graphseg.graph.core import Graph
from graphseg.solve.division import Division
from graphseg.solve.enumeration import subset
from graphseg.solve.problem import Problem
from graphseg.solve.search.engine.levels import finest_level
from graphseg.solve.search.engine.moves import Rank
from graphseg.solve.search.engine.starts import eigenvectors
from graphseg.solve.search.two_way import search_set
from graphseg.solve.settings import Settings

# About this many calls of the function are made from a start, or fewer on a large graph.
MOST_CALLS, MOST_WORK = 20_000, 500_000_000
# The number of sets that are tried along an eigenvector.
SAMPLES = 40


def search_opaque(problem: Problem, settings: Settings, starts: Sequence[Mask]) -> Mask:
    """Start from good ordinary cuts, or on a tiny graph from every set, and then move nodes."""
    graph, n_free = problem.graph, int(problem.free.sum())
    if 2**n_free <= _budget(graph):
        in_time = itertools.takewhile(lambda _: settings.time_left > 0, range(2**n_free))
        sets = filter(problem.admits, (subset(problem, bits) for bits in in_time))
        best = min(sets, key=lambda mask: (problem.value(mask), mask.sum()), default=problem.best())
        return problem.best(*starts, best)
    starts = list(starts)
    if problem.normal.is_constrained:
        search = search_opaque if problem.relaxed.normal.is_opaque else search_set
        starts.append(free := search(problem.relaxed, settings, starts))
        if problem.value(free) < math.inf:
            return problem.best(free, *starts)
    starts += _guesses(problem, settings) if settings.effort else ()

    def rank(labels: Array) -> Rank:
        mask = labels == 1
        return _rank(problem.normal, mask) if problem.admits(mask) else Rank(len(mask), 0, 0)

    distinct = {mask.tobytes(): mask.astype(int) for mask in starts if problem.admits(mask)}
    ends = (
        _climb(rank, graph, labels, problem.free, 2, problem.normal.is_constrained, settings)
        for labels in sorted(distinct.values(), key=rank)[:3]
    )
    return problem.best(*starts, *(labels == 1 for labels in ends))


def climb_clusters(division: Division, starts: Sequence[Array], settings: Settings) -> Array:
    """Move nodes from the best of some partitions."""
    normal = division.share.normal

    def rank(labels: Array) -> Rank:
        used = np.unique(labels)
        faults, violation, cost = np.sum([_rank(normal, labels == k) for k in used], axis=0)
        if division.unary.size:
            cost += division.unary[np.arange(len(labels)), labels].sum()
        faults += 0 if division.may_be_empty else len(labels) * (count - len(used))
        return Rank(int(faults), violation, cost)

    count = division.n_clusters or 0
    start = min(starts, key=rank)
    room = count or start.max() + 2
    return _climb(
        rank, normal.graph, start, division.pins < 0, room, normal.is_constrained, settings
    )


def stand_ins(problem: Problem, is_set: bool, has_count: bool = True) -> Iterator[Problem]:
    """Yield the problem without its functions, and with ordinary costs if the objective has one."""
    normal, graph = problem.normal, problem.graph
    objectives = [normal.objective]
    if _is_opaque(normal.objective):
        masses = [volume(), size()] if np.isfinite(graph.weights).all() else [size()]
        costs = [cut() / mass + ~(cut() / mass) for mass in masses]
        ordinary = [normalise(cost, graph) for cost in costs]
        if not has_count and len(masses) > 1:
            ordinary = [normalise(modularity(), graph)]
        objectives = [(each if is_set else cluster_share(each)).objective for each in ordinary]
    slacks = tuple(itertools.filterfalse(_is_opaque, normal.slacks))
    for objective in objectives:
        yield attrs.evolve(problem, normal=attrs.evolve(normal, objective=objective, slacks=slacks))


def _guesses(problem: Problem, settings: Settings) -> Iterator[Mask]:
    """Yield the best sets of ordinary costs and, if there are constraints, sets of all sizes."""
    yield from problem.extremes()
    for ordinary in stand_ins(problem, is_set=True):
        found = search_set(ordinary, attrs.evolve(settings, effort=settings.effort / 4), [])
        yield from (found, ~found)
    level = finest_level(ordinary, np.where(problem.free, -1, problem.include))
    if (
        problem.normal.is_constrained
        and (vectors := eigenvectors(level, 2, settings.rng)) is not None
    ):
        for scores in (vectors[:, -1], -vectors[:, -1]):
            places = np.argsort(np.argsort(problem.pinned(scores)))
            yield from (places < count for count in np.linspace(1, len(places), SAMPLES))


def _climb(
    rank: Callable[[Array], Rank],
    graph: Graph,
    labels: Array,
    free: Mask,
    n_clusters: int,
    swaps: bool,
    settings: Settings,
) -> Array:
    """Relabel single nodes, those on a boundary first, and swap two when no single move helps."""
    labels, least, n_gains = labels.copy(), rank(labels), 0

    def moves() -> Iterator[tuple[list[int], list[int]]]:
        before = -1
        while n_gains > before:
            before, on_boundary = n_gains, np.zeros(len(labels), bool)
            crossing = labels[graph.tails] != labels[graph.heads]
            on_boundary[graph.tails[crossing]] = on_boundary[graph.heads[crossing]] = True
            order = np.argsort(settings.rng.random(len(labels)) - on_boundary)
            order = order[free[order]]
            for node, step in itertools.product(order.tolist(), range(1, n_clusters)):
                if n_gains > before and not (on_boundary[node] or least.is_feasible):
                    break  # a repair spreads from the new boundary
                yield [node], [(labels[node] + step) % n_clusters]
            pairs = itertools.combinations(order[on_boundary[order]].tolist(), 2)
            for u, v in pairs if swaps and n_gains == before else ():
                if labels[u] != labels[v]:
                    yield [u, v], [labels[v], labels[u]]

    for nodes, targets in itertools.islice(moves(), _budget(graph) // n_clusters):
        if settings.time_left <= 0:
            break
        homes, labels[nodes] = labels[nodes], targets
        if (trial := rank(labels)) < least:
            least, n_gains = trial, n_gains + 1
        else:
            labels[nodes] = homes
    return labels


def _rank(normal: Normal, mask: Mask) -> Rank:
    cost, *slacks = (nearest(normal.value_of(x, mask)) for x in (normal.objective, *normal.slacks))
    faults = sum(not is_connected(normal.graph, mask ^ x.complemented) for x in normal.connected)
    faults += [cost, *slacks].count(math.inf)
    return Rank(faults, -sum(min(slack, 0) for slack in slacks), cost if cost < math.inf else 0)


def _is_opaque(formula: Cost) -> bool:
    return any(isinstance(leaf, Opaque) for leaf in formula.leaves())


def _budget(graph: Graph) -> int:
    return min(MOST_CALLS, MOST_WORK // (graph.n_nodes + graph.n_edges))
