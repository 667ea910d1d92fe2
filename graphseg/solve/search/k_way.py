"""The search for a partition."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg.costs.sums import Sum
from graphseg.solve.division import Division
from graphseg.solve.search.black_box import climb_clusters, stand_ins
from graphseg.solve.search.engine.levels import finest_level
from graphseg.solve.search.engine.multilevel import Search
from graphseg.solve.search.engine.objective import compile_objective
from graphseg.solve.search.engine.starts import SPECTRAL_NODES, component_ranks, eigenvectors
from graphseg.solve.settings import Settings
from graphseg.solve.tolerance import falls_short
from graphseg.spectral.laplacian import cluster_rows

# By default, starts are made until they or the operations, which grow within a range, run out.
WORK, WORK_PER_ARC, MOST_STARTS = (6e8, 5e9), 2500, 10
# Nor are more starts made than fit into this many arcs. On a large graph, one is polished instead.
ALL_ARCS = 3_000_000
# Where the sizes of k clusters are free, starts differ more, and this many times as many pay.
UNBALANCED = 2.5
ROUNDS = 80


def search_partition(
    division: Division, settings: Settings, starts: Sequence[Array], bound: float = -math.inf
) -> Array:
    """Return labels that cost no more than any of the starts. Stop if they reach a lower bound.

    If the labels that are found without the constraints meet them, they are the answer.
    """
    # A bare cut is least on tiny clusters, so a search without its balance would be wasted.
    if division.share.normal.is_constrained and not division.is_a_balanced_cut:
        # Most of the time that a limit buys goes to the problem as it was posed.
        free = search_partition(division.relaxed, _sooner(settings, 0.2), starts, bound)
        if settings.deadline is None and division.value(free) < math.inf:
            return min([free, *starts], key=division.value)
        starts = [*starts, free]
    search = _climb if division.share.normal.is_opaque else _search
    found = search(division, settings, starts, bound)
    return min(found, *starts, key=division.value) if starts else found


def _search(division: Division, settings: Settings, starts: Sequence[Array], bound: float) -> Array:
    level = finest_level(division.share, division.pins, division.unary)
    objective = compile_objective(division.share, level, False, division.may_be_empty)
    more = UNBALANCED if division.n_clusters and not division.is_a_balanced_cut else 1
    work = settings.effort * np.clip(WORK_PER_ARC * len(level.head), more * WORK[0], WORK[1])
    search = Search(level, objective, division.n_clusters, settings, ROUNDS, work)
    search.orient(np.arange(len(level.size)) % (division.n_clusters or 2))
    starts = [*starts, *_guesses(division, search)]
    most_starts = settings.effort * np.clip(
        ALL_ARCS // (1 + len(level.head)), 1, more * MOST_STARTS
    )
    may_go_on = settings.deadline is not None and settings.effort >= 1
    for count, (best, has_converged) in enumerate(search.generations(starts), 1 - len(starts)):
        is_spent = count >= most_starts or (search.is_spent and count > 0)
        is_proved = best.rank.is_feasible and not falls_short(bound, best.rank.cost)
        if is_proved or settings.time_left <= 0 or ((is_spent or has_converged) and not may_go_on):
            break
    return best.labels


def _guesses(division: Division, search: Search) -> Iterator[Array]:
    """Yield the components, the cheapest labels, and a spectral clustering, where they suit."""
    level, count = search.level, division.n_clusters
    # Whole components cut nothing. The heaviest get a cluster each, and the rest are dealt out.
    if (component := component_ranks(level)).max() + 1 >= (count or 2):
        yield component % count if count else component
    if level.unary.size:
        yield level.unary.argmin(axis=1)
    elif count and 4 * count <= SPECTRAL_NODES and (level.pins < 0).all():
        is_a_sum = isinstance(division.share.normal.objective, Sum)
        vectors = None if is_a_sum else eigenvectors(level, count, search.settings.rng)
        if vectors is not None:
            yield cluster_rows(vectors * np.sqrt(level.size)[:, None])


def _climb(division: Division, settings: Settings, starts: Sequence[Array], _: float) -> Array:
    """Start a cost that holds a user's function from the partitions of ordinary costs."""
    brief = attrs.evolve(settings, effort=settings.effort / 4)
    guesses = [
        _search(attrs.evolve(division, share=share), brief, [], -math.inf)
        for share in stand_ins(division.share, is_set=False, has_count=bool(division.n_clusters))
    ]
    return climb_clusters(division, [*starts, *guesses], settings)


def _sooner(settings: Settings, share: float) -> Settings:
    if settings.deadline is None:
        return settings
    return attrs.evolve(settings, deadline=settings.deadline - (1 - share) * settings.time_left)
