"""A multicut with no constraint: many quick partitions, of which each region keeps its best.

Such a cost is a sum over the edges. Give two partitions like labels where their clusters match, and
the nodes whose labels differ fall into regions that no edge couples. Each region can then be taken
from either partition, whatever is taken elsewhere. This is iterative partial transcription (Möbius
and others, 1999). Good partitions of a region graph differ in many small regions, so a start that
is worse as a whole still gains in some, and many rough starts do better than a few careful ones.
"""

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed
from graphseg.solve.core import work
from graphseg.solve.methods.search.coarsening import Levels, shuffled
from graphseg.solve.methods.search.graph import CoarseGraph, contract, renumbered
from graphseg.solve.methods.search.leiden import AGGREGATION_OPERATIONS_PER_ARC, plain_leiden
from graphseg.solve.methods.search.multilevel import Found, Multilevel, overlay
from graphseg.solve.methods.search.objective import Quadratic
from graphseg.solve.methods.search.quadratic import merge_nodes, move_nodes

# At each level this share of the attracted nodes may merge. Their ranks are multiplied by random
# factors from 1 to 1 + RANK_NOISE, since starts that differ more gain more together.
MERGING_SHARE = 0.4
RANK_NOISE = 3.0
# Contraction stops at a level that keeps more than this share of the nodes.
STALLED = 0.97
# The first temperature is drawn from this range, as a share of the mean attracting edge.
HEATS = (0.1, 0.55)
LAST_HEAT_SHARE = 1 / 6
# The sweeps on a coarse graph, on the finest, and of a thermal cycle.
COARSE_SWEEPS = 3
SWEEPS = 6
CYCLE_SWEEPS = 10
MAX_OPERATIONS_PER_ARC = 400
# A start takes about as long as so many iterations of the Leiden method.
ITERATIONS_IN_A_START = 2


def is_a_plain_multicut(multilevel: Multilevel) -> bool:
    """Tell whether a partition pays for its cut edges alone, and must meet nothing."""
    cost = multilevel.objective.quadratic
    return cost is not None and not cost.of_masses


def graded_contraction(multilevel: Multilevel) -> Found:
    """Contract the clearest attractions first, level by level, and anneal on the way back."""
    needed = ITERATIONS_IN_A_START * work.leiden_iteration(multilevel.graph.n_arcs)
    if not is_a_plain_multicut(multilevel) or multilevel.budget.is_too_late_for(needed):
        return plain_leiden(multilevel)
    levels = Levels([multilevel.graph], [])
    while True:
        graph = levels.coarsest
        parent, n_coarse = _merge_the_clearest(multilevel, graph)
        if n_coarse > STALLED * graph.n_nodes:
            break
        levels.push(contract(graph, parent, n_coarse), parent)

    temperature = _draw_temperature(multilevel)
    labels = np.arange(graph.n_nodes)
    while not levels.is_at_finest:
        labels = _annealed(multilevel, levels.coarsest, labels, temperature, COARSE_SWEEPS)
        labels = levels.pop(labels)
    labels = _annealed(multilevel, multilevel.graph, labels, temperature, SWEEPS)
    return _with_clusters_merged(multilevel, labels)


def thermal_cycle(multilevel: Multilevel, best: Found) -> Found:
    """Warm the labels until a few nodes change, and cool them quickly."""
    if not is_a_plain_multicut(multilevel):
        return best
    labels, _ = renumbered(best.labels)
    temperature = _draw_temperature(multilevel)
    labels = _annealed(multilevel, multilevel.graph, labels, temperature, CYCLE_SWEEPS)
    return _with_clusters_merged(multilevel, labels)


def _cost(multilevel: Multilevel) -> Quadratic:
    cost = multilevel.objective.quadratic
    assert cost is not None
    return cost


def _merge_the_clearest(multilevel: Multilevel, graph: CoarseGraph) -> tuple[Array, int]:
    """Let the nodes merge whose best edge is strongest. Return their parents, and how many."""
    cost = _cost(multilevel)
    ranks = np.empty(graph.n_nodes)
    _rank(graph, cost.of_edges, ranks)
    attracted = np.flatnonzero(ranks > 0)
    noisy = ranks[attracted] * (1 + RANK_NOISE * multilevel.rng.random(len(attracted)))
    order = attracted[np.argsort(-noisy)][: 1 + int(MERGING_SHARE * len(attracted))]
    labels, operations = merge_nodes(graph, cost, graph.cell, order)
    multilevel.charge(operations + AGGREGATION_OPERATIONS_PER_ARC * graph.n_arcs / 2)
    return renumbered(labels)


@kernel
def _rank(graph: CoarseGraph, factor: float, ranks: Floats) -> None:
    """Rank a node by the geometric mean of its best edge, and that edge's share of all it has."""
    for u in range(len(ranks)):
        best = strength = 0.0
        for a in range(graph.first[u], graph.first[u + 1]):
            attraction = factor * graph.weight[a, 0]
            best = max(best, attraction)
            strength += abs(attraction)
        ranks[u] = best / np.sqrt(strength) if best > 0 else 0.0


def _draw_temperature(multilevel: Multilevel) -> float:
    attractions = _cost(multilevel).of_edges * multilevel.graph.weight
    mean = np.maximum(attractions, 0).sum() / max(np.count_nonzero(attractions > 0), 1)
    return float(multilevel.rng.uniform(*HEATS) * mean)


def _annealed(
    multilevel: Multilevel, graph: CoarseGraph, labels: Array, temperature: float, n_sweeps: int
) -> Array:
    temperatures = np.linspace(temperature, LAST_HEAT_SHARE * temperature, n_sweeps)
    order = shuffled(graph.n_nodes, multilevel.rng)
    most = MAX_OPERATIONS_PER_ARC * graph.n_arcs
    labels, operations = move_nodes(
        graph, _cost(multilevel), labels, order, most, temperatures, multilevel.rng
    )
    multilevel.charge(operations)
    return labels


def _with_clusters_merged(multilevel: Multilevel, labels: Array) -> Found:
    """Join the clusters that attract each other, as those do that annealing has torn apart."""
    labels, n_clusters = renumbered(labels)
    quotient = contract(multilevel.graph, labels, n_clusters)
    multilevel.charge(AGGREGATION_OPERATIONS_PER_ARC * multilevel.graph.n_arcs / 2)
    merged = _annealed(multilevel, quotient, np.arange(n_clusters), 0.0, n_sweeps=0)
    return multilevel.rate(merged[labels])


# Transcription.


def transcribe(multilevel: Multilevel, own: Array, other: Array) -> Found:
    """Take from another partition each region in which it costs no more."""
    own, _ = renumbered(own)
    other = _matched(own, renumbered(other)[0])
    labels = own.copy()
    region = np.empty(len(own), np.int32)
    factor = _cost(multilevel).of_edges
    _transcribe(multilevel.graph, factor, own, other, own != other, region, labels)
    multilevel.charge(multilevel.graph.n_arcs)
    return multilevel.rate(labels)


def _matched(own: Array, other: Array) -> Array:
    """Rename another partition's clusters. Two that overlap each other most get one label."""
    n_own, n_other = int(own.max()) + 1, int(other.max()) + 1
    pairs, overlaps = np.unique(overlay(own, other), return_counts=True)
    of_own, of_other = np.divmod(pairs[np.argsort(overlaps, kind="stable")], n_other)
    # Of the assignments to one entry, the last stays.
    partner_of_own = np.empty(n_own, np.int32)
    partner_of_own[of_own] = of_other
    partner_of_other = np.empty(n_other, np.int32)
    partner_of_other[of_other] = of_own
    clusters = np.arange(n_other, dtype=np.int32)
    is_mutual = partner_of_own[partner_of_other] == clusters
    return np.asarray(np.where(is_mutual, partner_of_other, n_own + clusters)[other])


@kernel
def _transcribe(
    graph: CoarseGraph,
    factor: float,
    own: Array,
    other: Array,
    is_waiting: Mask,
    region: Array,
    labels: Array,
) -> None:
    """Find each region by breadth-first search, and copy its other labels unless that loses."""
    for root in range(len(own)):
        if not is_waiting[root]:
            continue
        is_waiting[root] = False
        region[0] = root
        n_found, n_visited = 1, 0
        loss = 0.0
        while n_visited < n_found:
            u = signed(region[n_visited])
            n_visited += 1
            for a in range(graph.first[u], graph.first[u + 1]):
                v = signed(graph.head[a])
                change = signed(other[u] != other[v]) - signed(own[u] != own[v])
                # An edge within the region is met from both its ends.
                loss += change * graph.weight[a, 0] * (1.0 if own[v] == other[v] else 0.5)
                may_meet = (own[u] == own[v]) | (own[u] == other[v])
                may_meet |= (other[u] == own[v]) | (other[u] == other[v])
                if may_meet and is_waiting[v]:
                    is_waiting[v] = False
                    region[n_found] = v
                    n_found += 1
        if factor * loss <= 0:
            for u in region[:n_found]:
                labels[u] = other[u]
