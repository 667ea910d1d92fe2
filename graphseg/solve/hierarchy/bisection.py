"""A short search for the cut of one part: enumeration, or eigenvector sweeps and moves."""

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.solve.search.engine.annealing import Plan, anneal
from graphseg.solve.search.engine.levels import Level
from graphseg.solve.search.engine.multilevel import Search
from graphseg.solve.search.engine.objective import Objective, score
from graphseg.solve.search.engine.starts import eigenvectors
from graphseg.solve.settings import Settings

# A part of up to SMALL nodes has every set tried. One above LARGE also gets a multilevel search.
SMALL, LARGE = 14, 200
# Costs this close, relatively, are about the same.
ALIKE = 0.02
BRIEFLY = Plan(heat=0.1, rounds=8, most_work=1e8, leniency=0.0)


def bisect(
    level: Level, objective: Objective, expected: float, rng: np.random.Generator
) -> tuple[Mask, float]:
    """Return a cheap proper set and its cost. One node will do if it is as cheap as `expected`."""
    nodes = np.arange(len(level.size))
    if len(nodes) <= SMALL:
        # In a Gray code, each set differs from the last by the lowest bit of its number.
        numbers = np.arange(1, 2 ** len(nodes))
        return _best_along(level, objective, np.frexp(numbers & -numbers)[1] - 1)
    # Each node alone, and then all but each node.
    best = _best_along(level, objective, np.concatenate([nodes.repeat(2), nodes, nodes.repeat(2)]))
    if expected > -np.inf and best[1] <= expected + ALIKE * abs(expected):
        return best
    vectors = eigenvectors(level, 3, rng)
    for vector in () if vectors is None else vectors.T:
        # Twice through an order: its first nodes, and then its last.
        swept = _best_along(level, objective, np.tile(np.argsort(vector), 2))
        best = min(best, swept, key=lambda pair: pair[1])
    search, labels = Search(level, objective, 2, Settings(rng=rng), BRIEFLY.rounds), best[0] * 1
    if len(nodes) > LARGE:
        rank, labels = search.improve(labels)
    else:
        rank, labels = search.rate(anneal(level, objective, labels, 2, BRIEFLY, rng).labels)
    return (labels == 1, rank.cost) if rank.is_feasible and rank.cost < best[1] else best


def _best_along(level: Level, objective: Objective, flips: Array) -> tuple[Mask, float]:
    n_nodes, flips = len(level.size), flips.astype(np.int64, copy=False)
    rows = np.zeros((1, level.weight.shape[1] + level.mass.shape[1])), np.zeros((1, 1))
    mask, registers = np.zeros(n_nodes, bool), objective.new_registers()
    count, cost = _walk(level, objective, flips, mask, *rows, registers)
    return np.bincount(flips[:count], minlength=n_nodes) % 2 == 1, cost


@kernel
def _walk(
    level: Level,
    objective: Objective,
    flips: Array,
    mask: Mask,
    sums: Floats,
    values: Floats,
    registers: Floats,
) -> tuple[int, float]:
    """Move these nodes across in turn. Return after how many the set is cheapest, and its cost."""
    best, least, size = 0, np.inf, 0
    for i in range(len(flips)):
        size += _flip(level, mask, sums[0], flips[i])
        if 0 < size < len(mask):
            score(objective, sums, values, 0, registers)
            if values[0, 0] < least:
                best, least = i + 1, values[0, 0]
    return best, least


@step
def _flip(level: Level, mask: Mask, sums: Floats, u: int) -> int:
    n_cuts, sign = level.weight.shape[1], -1 if mask[u] else 1
    for a in range(level.first[u], level.first[u + 1]):
        change = 1 if mask[level.head[a]] == mask[u] else -1
        for k in range(n_cuts):
            sums[k] += change * level.weight[a, k]
    for k in range(level.mass.shape[1]):
        sums[n_cuts + k] += sign * level.mass[u, k]
    mask[u] = not mask[u]
    return sign
