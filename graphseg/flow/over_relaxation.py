"""Projected successive over-relaxation (SOR): a nearly maximum flow, as a warm start.

Under a flow, give each node the level (its term + its net outflow) / its slope. The flow is a
maximum one, for every λ at once, if it fills each arc that leads to a higher level. These are the
conditions for it to minimise

    Σ slope·level², over the flows within the capacities.

A sweep minimises this along one edge after another. It sends what would make the edge's ends level,
times a relaxation factor below 2, and projects the flow back within the capacities. A few sweeps
come close. What they find decides nothing, so single precision will do.

The *span* of an edge is the difference between the numbers of its ends. Nearly all edges of a grid
have one of a few spans: they lie on diagonals of the weight matrix. These are swept with no index
arrays, several edges to an instruction. Short spans also let the nodes be divided into *strips*,
runs that few edges leave, which fit the cache and which threads can share out.

The edges of any other graph are swept from a list. Often many soon fill and stay full. Most sweeps
then visit only the *active set*: the edges whose flow moved when all were last visited.

Cryer (1971). The solution of a quadratic programming problem using systematic overrelaxation. SIAM
J. Control 9(3).
"""

import itertools
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.flow.network import NO_ARC, Network

# A sweep sends this multiple of what would level an edge. Flow has further to go in a grid.
GRID_FACTOR = 1.9
LIST_FACTOR = 1.7
# The last sweeps use these instead, which damp the waves.
FINAL_FACTORS = (1.6, 1.4, 1.2, 1.0)
# A grid has at most so many diagonals, which is how many the 26 neighbours of a voxel make.
MAX_DIAGONALS = 13
# Its edges fill at least this share of them.
MIN_DIAGONAL_FILL = 0.6
# Other edges are taken in turn from this many runs, so that each need not wait for the one before.
N_INTERLEAVED_RUNS = 8
# So many sweeps of a list visit all edges at first, and then one in every so many.
FULL_SWEEP_PERIOD = 4
# If more than this share are active, it is faster to visit all.
MAX_ACTIVE_SHARE = 0.75
# Levels are clipped to this, so that their differences stay finite in single precision.
MAX_LEVEL = 1e30

# A sample takes the fractional parts of so many multiples of the golden ratio.
SAMPLE_SIZE = 500
GOLDEN_FRACTION = 0.6180339887
_SAMPLE_POINTS = np.arange(SAMPLE_SIZE) * GOLDEN_FRACTION % 1


class Edges(NamedTuple):
    """Some edges in the order of a sweep, with the flow on each and its limits."""

    arc: Array  # from the earlier node to the later; NO_ARC at a gap in a diagonal
    flow: Array
    min_flow: Array  # minus the capacity of the reverse arc
    max_flow: Array


class Layout(NamedTuple):
    """What the sweeps need to know of a network, judged by a sample of its arcs."""

    unit: float  # a typical capacity, in multiples of which flows are counted
    longest_span: int
    diagonals: Array  # the spans of a grid, in rising order; empty for any other graph

    @classmethod
    def of(cls, network: Network) -> "Layout":
        """Survey a network that has no flow yet."""
        n_nodes, n_arcs = len(network.excess), len(network.head)
        arcs = sample(n_arcs)
        tails, heads = network.head[network.reverse[arcs]], network.head[arcs]
        spans = np.unique(abs(heads.astype(int) - tails))
        n_fillable = n_arcs / (2 * MIN_DIAGONAL_FILL * n_nodes)
        is_grid = len(spans) <= min(MAX_DIAGONALS, n_fillable)
        return cls(
            unit=float(network.residual[arcs].mean()) or 1.0,
            longest_span=int(spans[-1]),
            diagonals=spans if is_grid else np.empty(0, int),
        )


def sample(count: int) -> Array:
    """Return positions below `count`, whose steps cannot fall in with the rows of a grid."""
    return (_SAMPLE_POINTS * count).astype(int)


def strips(n_nodes: int, min_size: int) -> list[range]:
    """Divide the nodes evenly into runs of at least this size, or else into one."""
    n_strips = max(n_nodes // min_size, 1)
    bounds = np.linspace(0, n_nodes, n_strips + 1).astype(int).tolist()
    return [range(start, stop) for start, stop in itertools.pairwise(bounds)]


def as_levels(terms: Array, unit: float, centre: float = 0.0) -> Array:
    """Return 1 + (terms - centre) / unit, as float32.

    Around 1, the levels keep the digits in which they differ, and none is a slow subnormal number.
    """
    with np.errstate(all="ignore"):
        levels = ((terms - (centre - unit)) * (1 / unit)).astype(np.float32)
    return np.clip(levels, -MAX_LEVEL, MAX_LEVEL, out=levels)


def relax(
    network: Network,
    layout: Layout,
    low: int,
    level: Array,
    inverse_slope: Array,
    n_sweeps: int,
    stop: Array,
) -> Edges:
    """Return a flow among the nodes from `low` on, and leave the network as it is.

    `level` has an entry for each of these nodes, and is updated. A unit of outflow raises it by
    `inverse_slope`. Both are float32.
    """
    high = low + len(level)
    scale = 1 / layout.unit
    diagonals = layout.diagonals
    if len(diagonals):
        edges = _new_edges(len(diagonals) * len(level))
        _lay_out_diagonals(network, low, high, scale, diagonals, edges)
        factors = _factors(GRID_FACTOR, n_sweeps)
        _sweep_diagonals(edges, diagonals, level, inverse_slope, factors, stop)
        return edges
    arcs, tails = np.empty((2, network.first[high] - network.first[low] + 1), np.uint32)
    n_edges = _list_edges(network, low, high, arcs, tails)
    edges = _new_edges(n_edges)
    ends = np.empty((n_edges, 2), np.uint32)
    _lay_out_list(network, low, scale, arcs, tails, edges, ends)
    active = arcs  # which has served its purpose
    _sweep_list(edges, ends, active, level, inverse_slope, _factors(LIST_FACTOR, n_sweeps), stop)
    return edges


def _factors(factor: float, n_sweeps: int) -> Array:
    factors = np.full(n_sweeps, factor, np.float32)
    factors[-len(FINAL_FACTORS) :] = FINAL_FACTORS
    return factors


def _new_edges(count: int) -> Edges:
    flow, min_flow, max_flow = np.zeros((3, count), np.float32)
    return Edges(np.full(count, NO_ARC, np.uint32), flow, min_flow, max_flow)


@step
def _set_edge(network: Network, scale: float, a: int, edges: Edges, e: int) -> None:
    edges.arc[e] = a
    edges.min_flow[e] = -scale * network.residual[network.reverse[a]]
    edges.max_flow[e] = scale * network.residual[a]


@step
def _relax_edge(
    edges: Edges,
    e: int,
    tail: tuple[Array, Array, int],
    head: tuple[Array, Array, int],
    factor: float,
) -> bool:
    """Send along an edge `factor` times what would level its ends, as far as its limits allow.

    Each end is an array of levels, one of inverse slopes, and a position in both. Return
    whether any flow moved.
    """
    tail_levels, tail_inverses, u = tail
    head_levels, head_inverses, v = head
    tail_level, head_level = tail_levels[u], head_levels[v]
    tail_inverse, head_inverse = tail_inverses[u], head_inverses[v]
    flow = edges.flow[e] + factor * (head_level - tail_level) / (tail_inverse + head_inverse)
    # Written so that even a NaN leaves a flow within the limits.
    flow = flow if flow < edges.max_flow[e] else edges.max_flow[e]
    flow = flow if flow > edges.min_flow[e] else edges.min_flow[e]
    sent = flow - edges.flow[e]
    edges.flow[e] = flow
    tail_levels[u] = tail_level + sent * tail_inverse
    head_levels[v] = head_level - sent * head_inverse
    return sent != 0  # type: ignore[no-any-return]


@kernel
def _lay_out_diagonals(
    network: Network, low: int, high: int, scale: float, diagonals: Array, edges: Edges
) -> None:
    """Put each edge in the row of its span. That of span 1 has the even tails before the odd."""
    n_nodes = high - low
    for u in range(low, high):
        i = u - low
        first = signed(network.first[u])
        a = signed(network.first[u + 1]) - 1
        # A node's arcs are in the order of their heads, as its diagonals are. Go back through both.
        for row in range(len(diagonals) - 1, -1, -1):
            v = u + diagonals[row]
            while a >= first and network.head[unsigned(a)] > v:
                a -= 1
            if a >= first and network.head[unsigned(a)] == v and v < high:
                column = i if v > u + 1 else (i >> 1) + (i & 1) * (n_nodes >> 1)
                _set_edge(network, scale, unsigned(a), edges, unsigned(row * n_nodes + column))
                a -= 1


@kernel
def _sweep_diagonals(
    edges: Edges, diagonals: Array, level: Array, inverse_slope: Array, factors: Array, stop: Array
) -> None:
    """Sweep batches of edges that share no node, so that the innermost loops vectorise.

    A batch is `span` edges in a row. With a span of 1, it is all those of even tails, or of odd.
    """
    n_nodes = len(level)
    for factor in factors:
        if stop[0]:
            break
        for row in range(len(diagonals)):
            span = diagonals[row]
            end = n_nodes - span if span > 1 else 2
            for start in range(0, end, span):
                column = start if span > 1 else start * (n_nodes >> 1)
                e = row * n_nodes + column
                # Slices let the loops count from 0, so no index is tested for being negative.
                batch = Edges(edges.arc, edges.flow[e:], edges.min_flow[e:], edges.max_flow[e:])
                levels, inverses = level[start:], inverse_slope[start:]
                if span > 1:
                    head_levels = level[start + span : start + 2 * span]
                    head_inverses = inverse_slope[start + span :]
                    for i in range(len(head_levels)):
                        tail = (levels, inverses, i)
                        head = (head_levels, head_inverses, i)
                        _relax_edge(batch, i, tail, head, factor)
                else:
                    for i in range(len(levels) // 2):
                        tail = (levels, inverses, 2 * i)
                        head = (levels, inverses, 2 * i + 1)
                        _relax_edge(batch, i, tail, head, factor)


@kernel
def _list_edges(network: Network, low: int, high: int, arcs: Array, tails: Array) -> int:
    """List the arcs from a node to a later one, among these nodes. Return how many."""
    count = 0
    for u in range(low, high):
        for a in range(network.first[u], network.first[u + 1]):
            # Always writing, and counting only some, spares a branch. There is a place to spare.
            arcs[unsigned(count)] = a
            tails[unsigned(count)] = u
            count += (u < network.head[a]) & (network.head[a] < high)
    return count


@kernel
def _lay_out_list(
    network: Network, low: int, scale: float, arcs: Array, tails: Array, edges: Edges, ends: Array
) -> None:
    """Fill `edges`, and their tails and heads in `ends`, from several runs of `arcs` in turn."""
    n_edges = len(edges.arc)
    run_length = (n_edges + N_INTERLEAVED_RUNS - 1) // N_INTERLEAVED_RUNS
    e = 0
    for place in range(run_length):
        for i in range(place, n_edges, run_length):
            a = arcs[unsigned(i)]
            ends[unsigned(e), 0] = tails[unsigned(i)] - low
            ends[unsigned(e), 1] = network.head[a] - low
            _set_edge(network, scale, a, edges, unsigned(e))
            e += 1


@kernel
def _sweep_list(
    edges: Edges,
    ends: Array,
    active: Array,
    level: Array,
    inverse_slope: Array,
    factors: Array,
    stop: Array,
) -> None:
    """Sweep a list, and keep its active set in `active`. The last sweep visits every edge."""
    n_active = 0
    for sweep, factor in enumerate(factors):
        if stop[0]:
            break
        n_left = len(factors) - 1 - sweep
        if sweep < FULL_SWEEP_PERIOD or n_left % FULL_SWEEP_PERIOD == 0:
            n_active = 0
            for e in range(len(ends)):
                tail = (level, inverse_slope, ends[e, 0])
                head = (level, inverse_slope, ends[e, 1])
                active[unsigned(n_active)] = e
                n_active += _relax_edge(edges, unsigned(e), tail, head, factor)
        elif n_active < MAX_ACTIVE_SHARE * len(ends):
            for listed in active[:n_active]:
                tail = (level, inverse_slope, ends[listed, 0])
                head = (level, inverse_slope, ends[listed, 1])
                _relax_edge(edges, listed, tail, head, factor)
        else:
            for e in range(len(ends)):
                tail = (level, inverse_slope, ends[e, 0])
                head = (level, inverse_slope, ends[e, 1])
                _relax_edge(edges, unsigned(e), tail, head, factor)
