"""A graph and its ever coarser copies, in which a cost's cuts and masses keep their values."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel
from graphseg.flow.infinities import made_finite
from graphseg.solve.problem import Problem

# Each level keeps at least this share of the nodes of the one before.
SHRINK = 0.4


class Level(NamedTuple):
    """Compressed rows, with a column of `weight` for each cut and of `mass` for each mass.

    Each column is rounded to a grid on which all its sums are exact, so running sums never drift.
    """

    first: Array
    head: Array
    weight: Floats
    mass: Floats
    unary: Floats  # by node and label; no columns if there are no terms
    size: Floats  # what coarsening keeps even, and spectral methods normalise by
    pins: Array  # the label that a node must have, or -1
    pull: Floats  # how much the cost rises with each cut
    heavy: Floats  # more weight than this, in each cut, holds an edge that was infinite

    @property
    def affinity(self) -> Floats:
        """How much the cost wants each arc's ends together; negative if it wants them apart."""
        affinity = np.dot(self.weight, self.pull)
        if self.heavy.min() < np.inf:
            affinity = np.where((self.weight > self.heavy).any(axis=1), abs(affinity), affinity)
        return np.asarray(affinity)

    @property
    def tail(self) -> Array:
        """The node that each arc leaves."""
        return np.repeat(np.arange(len(self.size), dtype=np.int32), np.diff(self.first))

    def matrix(self, values: Array) -> Any:
        """Return a sparse matrix with a value for each arc, and no entry where that is 0."""
        parts = values.astype(np.float64), self.head.astype(np.int32), self.first.astype(np.int32)
        matrix = scipy.sparse.csr_array(parts, shape=(len(self.size),) * 2)
        matrix.eliminate_zeros()
        return matrix

    def attraction(self) -> Any:
        """Return the sparse matrix of the positive affinities."""
        return self.matrix(np.maximum(self.affinity, 0))


def finest_level(problem: Problem, pins: Array, unary: Floats | None = None) -> Level:
    """Return the graph itself. A cost with no cut gets the graph's edges to coarsen by."""
    basis, graph = problem.basis, problem.basis.network
    columns, surpluses, heavy = [], [], []
    for cut in basis.cuts or [np.ones(graph.n_edges)]:
        on_arcs = graph.on_arcs(_on_a_grid(made_finite(cut)))
        heavy.append(0.3 * on_arcs.max() if np.isinf(cut).any() else np.inf)
        if graph.directed:
            # What leaves a set is half of what crosses, plus half its nodes' out- less in-degrees.
            back = on_arcs[graph.arcs.reverse]
            surpluses.append(np.bincount(graph.arcs.head, (back - on_arcs) / 2, graph.n_nodes))
            on_arcs = (on_arcs + back) / 2
        columns.append(on_arcs)
    masses = [*map(_on_a_grid, basis.masses), *surpluses]
    shares = [abs(mass) / abs(mass).mean() for mass in basis.masses] or [np.ones(graph.n_nodes)]
    return Level(
        first=graph.arcs.first.copy(),
        head=graph.arcs.head.copy(),
        weight=np.column_stack(columns),
        mass=np.reshape(masses, (-1, graph.n_nodes)).T.astype(float, order="C"),
        unary=np.zeros((graph.n_nodes, 0)) if unary is None else np.array(unary, float, order="C"),
        size=np.maximum(np.mean(shares, axis=0), 1e-6),
        pins=pins.astype(np.int32),
        pull=np.eye(1, len(columns))[0],
        heavy=np.array(heavy),
    )


def coarsen(
    level: Level, cells: Array, least: int, rng: np.random.Generator, largest: float = math.inf
) -> tuple[Level, Array]:
    """Merge nodes that attract each other within each cell, into at least `least` nodes.

    None grows past the size `largest`. Return the coarser level and the coarse node of each node.
    """
    n_nodes, n_arcs = len(level.size), len(level.head)
    # Shuffled runs of consecutive nodes are random enough, and far kinder to the cache.
    run = 1 + n_nodes // 2000
    order = (run * rng.permutation(-(-n_nodes // run))[:, None] + np.arange(run)).ravel()
    leaders, merges = np.arange(n_nodes), n_nodes - max(least, int(SHRINK * n_nodes))
    rows, joint = (level.first, level.head, level.affinity), level.size.copy()
    noise = 1 + rng.random(1024) / 2
    _group(*rows, level.size, cells, order[order < n_nodes], noise, merges, largest, leaders, joint)
    is_leader = leaders == np.arange(n_nodes)
    parent, n_coarse = (np.cumsum(is_leader) - 1)[leaders], np.count_nonzero(is_leader)
    first, head = np.zeros(n_coarse + 1, np.uint32), np.empty(n_arcs, np.uint32)
    weight, slots = np.empty(level.weight.shape), np.full(n_coarse, -1)
    by_parent = np.argsort(parent, kind="stable")
    _contract(level.first, level.head, level.weight, parent, by_parent, first, head, weight, slots)
    mass, unary = (
        np.bincount(
            (parent[:, None] * x.shape[1] + np.arange(x.shape[1])).ravel(),
            x.ravel(),
            n_coarse * x.shape[1],
        )
        .astype(np.float64, copy=False)
        .reshape(n_coarse, -1)
        for x in (level.mass, level.unary)
    )
    arcs = first, head[: first[-1]], weight[: first[-1]]
    nodes = mass, unary, joint[is_leader], level.pins[is_leader]
    return Level(*arcs, *nodes, level.pull, level.heavy), parent


def on_coarse_nodes(values: Array, parent: Array) -> Array:
    """Return the value of one member of each coarse node."""
    coarse = np.empty(parent.max() + 1, values.dtype)
    coarse[parent] = values
    return coarse


def _on_a_grid(terms: Floats) -> Floats:
    """Round to about 15 digits of the total, and keep what is not zero from becoming so."""
    shift = 49 - math.frexp(abs(terms).sum())[1]
    units = np.rint(np.ldexp(terms, shift))
    return np.ldexp(np.where(units == 0, np.sign(terms), units), -shift)


@kernel
def _group(
    first: Array,
    head: Array,
    affinity: Floats,
    size: Floats,
    cells: Array,
    order: Array,
    noise: Floats,
    merges: int,
    largest: float,
    leader: Array,
    joint: Floats,
) -> None:
    """Let each node that is still alone join the neighbour with the most affinity for its size."""
    for u in order:
        if merges <= 0 or leader[u] != u or joint[u] > size[u]:
            continue
        best, choice = 0.0, -1
        for a in range(first[u], first[u + 1]):
            v = head[a]
            together = joint[leader[v]] + size[u]
            score = affinity[a] * noise[a & 1023] / together
            if (score > best) & (cells[v] == cells[u]) & (together <= largest):
                best, choice = score, leader[v]
        if choice >= 0:
            leader[u] = choice
            joint[choice] = (joint[choice] + size[u]) * (1 + 1e-15)  # so that it surely grows
            merges -= 1


@kernel
def _contract(
    first: Array,
    head: Array,
    weight: Floats,
    parent: Array,
    by_parent: Array,
    coarse_first: Array,
    coarse_head: Array,
    coarse_weight: Floats,
    slot: Array,
) -> None:
    """Add up the arcs between each two coarse nodes."""
    n_arcs = 0
    for u in by_parent:
        p = parent[u]
        for a in range(first[u], first[u + 1]):
            q = parent[head[a]]
            if q == p:
                continue
            is_new = slot[q] < coarse_first[p]
            if is_new:
                slot[q], coarse_head[n_arcs] = n_arcs, q
                n_arcs += 1
            for k in range(weight.shape[1]):
                before = 0.0 if is_new else coarse_weight[slot[q], k]
                coarse_weight[slot[q], k] = before + weight[a, k]
        coarse_first[p + 1] = n_arcs
