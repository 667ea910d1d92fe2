"""A graph and its ever coarser copies, in which a cost's cuts and masses keep their values."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel
from graphseg.solve.problem import Problem


class Level(NamedTuple):
    """Compressed rows, with a column of `weight` for each cut and of `mass` for each mass."""

    first: Array
    head: Array
    weight: Floats
    mass: Floats
    size: Floats  # what coarsening keeps even, and spectral methods normalise by
    fixed: Mask

    def affinities(self) -> Any:
        """Return the sparse matrix of the first cut's weights, which says what belongs together."""
        parts = np.abs(self.weight[:, 0]), self.head.astype(np.int64), self.first.astype(np.int64)
        return scipy.sparse.csr_array(parts, shape=(len(self.size),) * 2)


def finest_level(problem: Problem) -> Level:
    """Return the graph itself. A cost with no cut gets the graph's weights to coarsen by."""
    basis, graph = problem.basis, problem.basis.network
    columns, surpluses = [], []
    for cut in basis.cuts or [np.ones(graph.n_edges) if graph.directed else graph.weights * 1.0]:
        # Running sums cannot hold infinity, so an edge that may not be cut is merely very heavy.
        heavy = 1e3 * np.abs(cut[np.isfinite(cut)]).sum() or 1.0
        on_arcs = graph.on_arcs(np.clip(cut, -heavy, heavy))
        if graph.directed:
            # What leaves a set is half of what crosses, plus half its nodes' out- less in-degrees.
            back = on_arcs[graph.arcs.reverse]
            surpluses.append(np.bincount(graph.arcs.head, (back - on_arcs) / 2, graph.n_nodes))
            on_arcs = (on_arcs + back) / 2
        columns.append(on_arcs)
    first, head = graph.arcs.first.copy(), graph.arcs.head.copy()
    mass = np.reshape(basis.masses + surpluses, (-1, graph.n_nodes)).T.astype(float, order="C")
    size = np.abs(mass[:, 0]) if basis.masses else np.ones(graph.n_nodes)
    size = np.maximum(size / size.mean(), 1e-6)
    return Level(first, head, np.column_stack(columns), mass, size, ~problem.free)


def coarsen(
    level: Level, cells: Array, least: int, rng: np.random.Generator
) -> tuple[Level, Array]:
    """Merge neighbours within each cell until about half, but at least `least`, nodes are left.

    Return the coarser level and the coarse node of each node.
    """
    n_nodes = len(level.size)
    # Shuffled runs of consecutive nodes are random enough, and far kinder to the cache.
    run = 1 + n_nodes // 2000
    order = (run * rng.permutation(-(-n_nodes // run))[:, None] + np.arange(run)).ravel()
    merges = n_nodes - max(least, int(0.4 * n_nodes))
    leaders = _group(level, cells, order[order < n_nodes], rng.random(1021), merges)
    is_leader = leaders == np.arange(n_nodes)
    parent = (np.cumsum(is_leader) - 1)[leaders]
    return Level(
        *_contract(level, parent, np.argsort(parent, kind="stable")), level.fixed[is_leader]
    ), parent


@kernel
def _group(level: Level, cells: Array, order: Array, noise: Floats, merges: int) -> Array:
    """Let each node that is still alone join the neighbour with the most weight for its size."""
    first, head, weight, _, size, _ = level
    leader, joint, is_alone = np.arange(len(size)), size.copy(), np.ones(len(size), np.bool_)
    for u in order:
        if merges <= 0 or not is_alone[u]:
            continue
        best, choice = 0.0, -1
        for a in range(first[u], first[u + 1]):
            v = head[a]
            if cells[v] == cells[u]:
                score = (
                    abs(weight[a, 0])
                    * (1 + noise[a % len(noise)] / 2)
                    / (joint[leader[v]] + size[u])
                )
                if score > best:
                    best, choice = score, leader[v]
        if choice >= 0:
            leader[u], is_alone[u], is_alone[choice] = choice, False, False
            joint[choice] += size[u]
            merges -= 1
    return leader


@kernel
def _contract(
    level: Level, parent: Array, by_parent: Array
) -> tuple[Array, Array, Floats, Floats, Floats]:
    n_coarse = parent[by_parent[-1]] + 1
    first, head = np.zeros(n_coarse + 1, np.uint32), np.empty(len(level.head), np.uint32)
    weight, mass = np.empty(level.weight.shape), np.zeros((n_coarse, level.mass.shape[1]))
    size, slot = np.zeros(n_coarse), np.full(n_coarse, -1)
    n_arcs, (_, n_cuts) = 0, level.weight.shape
    for u in by_parent:
        p = parent[u]
        size[p] += level.size[u]
        for k in range(mass.shape[1]):
            mass[p, k] += level.mass[u, k]
        for a in range(level.first[u], level.first[u + 1]):
            q = parent[level.head[a]]
            if q == p:
                continue
            is_new = slot[q] < first[p]
            if is_new:
                slot[q], head[n_arcs] = n_arcs, q
                n_arcs += 1
            for k in range(n_cuts):
                weight[slot[q], k] = level.weight[a, k] + (0.0 if is_new else weight[slot[q], k])
        first[p + 1] = n_arcs
    return first, head[:n_arcs], weight[:n_arcs], mass, size
