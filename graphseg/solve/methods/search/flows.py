"""Refinement by flows, which move a whole boundary where single moves would all go uphill.

`refine_pairs` sets free a band around the boundary of each two adjacent blocks, as KaHIP's flow
refinement does. One parametric cut, on all the bands at once, gives each pair a chain of nested
sets: the lightest boundary for every balance. The problem's own cost then picks from each chain.

`flow_improve` is FlowImprove (Andersen and Lang, 2008). For a set A it minimises, over all sets S,

    cut(S) / (mass(S ∩ A) / mass(A) - mass(S - A) / mass(V - A)).
"""

from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step
from graphseg.costs.compile.structure import Ratio
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.form import Form
from graphseg.flow.parametric import parametric_cut
from graphseg.graph.core import Graph
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.ratio.dinkelbach import min_ratio
from graphseg.solve.methods.search.blocks import BlockSums, make_move, try_move, violation
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.objective import Objective
from graphseg.solve.methods.search.program import MAX_CHANGE, Program

# On fewer nodes, flows find nothing that annealing doesn't.
MIN_NODES_FOR_FLOWS = 128
MAX_BAND_ARCS = 400_000
# Above this many edges, flows run only in bands.
MAX_FLOW_IMPROVE_EDGES = 200_000

# The passes along a chain.
ALL_TO_HIGH = 0
EACH_TO_LOW = 1
BACK_TO_BEST = 2


class _Bands(NamedTuple):
    """The nodes that are set free. Each may take the lower or the higher label of its pair."""

    nodes: Array
    low: Array
    high: Array
    own: Array
    pair: Array  # a number for the two labels

    def in_order(self, order: Array) -> "_Bands":
        return _Bands(*(column[order] for column in self))


def refine_pairs(
    graph: CoarseGraph, objective: Objective, blocks: BlockSums, on_boundary: Mask, share: float
) -> int:
    """Improve some blocks in place, by freeing about this share of each. They may fall apart.

    Return the number of arcs in the bands.
    """
    affinity = objective.affinity(graph)
    bands = _bands(graph, affinity, blocks, on_boundary, share)
    if not len(bands.nodes):
        return 0
    order, n_arcs = _chain_order(graph, affinity, blocks.labels, bands)
    chains = bands.in_order(order)
    ends = np.r_[np.flatnonzero(np.diff(chains.pair)) + 1, len(order)]
    tolerances = np.zeros(objective.program.n_slacks)
    _follow_chains(graph, objective.program, blocks, chains, ends, tolerances)
    return n_arcs


def _bands(
    graph: CoarseGraph, affinity: Floats, blocks: BlockSums, on_boundary: Mask, share: float
) -> _Bands:
    share = min(share, MAX_BAND_ARCS / max(graph.n_arcs, 1))
    quotas = np.minimum(share * blocks.counts, blocks.counts - 1).astype(np.int64)
    facing = np.full(graph.n_nodes, -1, np.int32)
    queue = np.empty(graph.n_nodes, np.int64)
    boundary = np.flatnonzero(on_boundary)
    count = _grow_bands(graph, affinity, blocks.labels, boundary, quotas, facing, queue)
    nodes = np.sort(queue[:count])
    own = blocks.labels[nodes].astype(np.int64)
    low = np.minimum(own, facing[nodes])
    high = np.maximum(own, facing[nodes])
    return _Bands(nodes, low, high, own, pair=low * len(quotas) + high)


def _chain_order(
    graph: CoarseGraph, affinity: Floats, labels: Array, bands: _Bands
) -> tuple[Array, int]:
    """Order the bands' nodes by pair, and then as they join the low side. Count the arcs too."""
    n_free = len(bands.nodes)
    pair_of = np.full(graph.n_nodes, -1)
    pair_of[bands.nodes] = bands.pair
    position = np.full(graph.n_nodes, -1)
    position[bands.nodes] = np.arange(n_free)

    # The arcs that leave the free nodes, and attract. Their tails are positions in the bands.
    starts = graph.first[bands.nodes].astype(int)
    degrees = graph.first[bands.nodes + 1].astype(int) - starts
    tails = np.repeat(np.arange(n_free), degrees)
    arcs = np.arange(len(tails)) + (starts - degrees.cumsum() + degrees)[tails]
    attracts = affinity[arcs] > 0
    tails, arcs = tails[attracts], arcs[attracts]
    neighbours = graph.head[arcs]
    heads = position[neighbours]
    weights = affinity[arcs] / affinity[arcs].max()

    # The source side gets the low label. A node outside a pair's band stays, and pulls its way.
    is_inner = pair_of[neighbours] == bands.pair[tails]
    pulls_high = ~is_inner & (labels[neighbours] == bands.high[tails])
    pulls_low = ~is_inner & (labels[neighbours] == bands.low[tails])
    pulls = np.where(pulls_high, weights, 0.0) - np.where(pulls_low, weights, 0.0)
    is_edge = is_inner & (tails < heads)
    band = Graph.from_edges(n_free, tails[is_edge], heads[is_edge], weights[is_edge])
    offsets = np.bincount(tails, pulls, n_free)
    levels = parametric_cut(band, offsets, graph.size[bands.nodes], threads=1).levels

    # Nodes of one level join in fronts from the sets before, which on a grid are as straight.
    head_levels = np.where(is_inner, levels[heads], np.where(pulls < 0, -np.inf, np.inf))
    is_tied = is_inner & (head_levels == levels[tails])
    ties = scipy.sparse.csr_array(
        (weights[is_tied] > 0, (tails[is_tied], heads[is_tied])), (n_free, n_free)
    )
    first_front = np.unique(tails[head_levels < levels[tails]])
    hops = csgraph.dijkstra(ties, indices=first_front, min_only=True)
    return np.lexsort((hops, levels, bands.pair)), len(arcs)


@kernel
def _grow_bands(
    graph: CoarseGraph,
    affinity: Floats,
    labels: Array,
    boundary: Array,
    quotas: Array,
    facing: Array,
    queue: Array,
) -> int:
    """List the free nodes nearest to a boundary, note the block beyond it, and count them."""
    back = 0
    for u in boundary:
        if graph.fixed[u] >= 0 or quotas[labels[u]] <= 0:
            continue
        for a in range(graph.first[u], graph.first[u + 1]):
            v = graph.head[a]
            if (affinity[a] > 0) & (labels[v] != labels[u]) & (graph.cell[v] == graph.cell[u]):
                facing[u] = labels[v]
                quotas[labels[u]] -= 1
                queue[back] = u
                back += 1
                break

    front = 0
    while front < back:  # a breadth-first search within each block
        u = queue[front]
        front += 1
        for a in range(graph.first[u], graph.first[u + 1]):
            v = graph.head[a]
            is_linked = (affinity[a] > 0) & (graph.cell[v] == graph.cell[u])
            is_open = (labels[v] == labels[u]) & (facing[v] < 0) & (graph.fixed[v] < 0)
            if is_linked & is_open & (quotas[labels[u]] > 0):
                facing[v] = facing[u]
                quotas[labels[u]] -= 1
                queue[back] = v
                back += 1
    return back


@kernel
def _follow_chains(
    graph: CoarseGraph,
    program: Program,
    blocks: BlockSums,
    chains: _Bands,
    ends: Array,
    tolerances: Floats,
) -> None:
    """Take the best set of each pair's chain, unless the labels are better as they are."""
    start = 0
    for end in ends:
        high, low = chains.high[start], chains.low[start]
        cost = 0.0  # counted from that of the labels as they are
        best_cost = 0.0 if _are_feasible(blocks.values, high, low, tolerances) else np.inf
        best = -1
        # The passes share a loop, so that the moves are compiled once.
        for stage in range(ALL_TO_HIGH, BACK_TO_BEST + 1):
            for i in range(start, end):
                if stage == ALL_TO_HIGH:
                    target = high
                elif stage == EACH_TO_LOW:
                    target = low
                elif best < 0:
                    target = chains.own[i]
                else:
                    target = low if i <= best else high
                u = signed(chains.nodes[i])
                if blocks.labels[u] != target:
                    change = try_move(graph, program, blocks, u, target)
                    cost += change if abs(change) < MAX_CHANGE else 0.0
                    make_move(graph, program, blocks, u, target)
                is_best = stage == EACH_TO_LOW and cost <= best_cost
                if is_best and _are_feasible(blocks.values, high, low, tolerances):
                    best = i
                    best_cost = cost
        start = end


@step
def _are_feasible(values: Floats, one: int, other: int, tolerances: Floats) -> bool:
    return violation(values, one, tolerances) + violation(values, other, tolerances) == 0


def flow_improve(problem: Problem, mask: Mask) -> Mask | None:
    """Return the set that FlowImprove finds from this one, if the problem's cost is less there."""
    graph = problem.graph
    is_worthwhile = graph.n_nodes >= MIN_NODES_FOR_FLOWS and graph.n_edges <= MAX_FLOW_IMPROVE_EDGES
    if not (problem.is_undirected and is_worthwhile and problem.is_one_cut_and_mass):
        return None
    (cut,) = problem.linear.cuts
    (mass,) = problem.linear.masses
    inside, outside = mass[mask].sum(), mass[~mask].sum()
    if not (inside > 0 and outside > 0):
        return None

    def as_sum(form: Form) -> Sum:
        return Sum(terms={AtomSide(GraphAtom(form, graph)): Fraction(1)})

    overlap = Form(nodes=np.where(mask, mass / inside, -mass / outside))
    ratio = Ratio(as_sum(Form(cut=cut)), as_sum(overlap))
    found = min_ratio(attrs.evolve(problem, proper=False), ratio, mask).mask
    is_better = problem.admits(found) and problem.value(found) < problem.value(mask)
    return found if is_better else None
