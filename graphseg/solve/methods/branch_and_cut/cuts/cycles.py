"""Find the cycle inequalities that a fractional cut x violates, by shortest paths.

The inequality whose F is one edge e is violated if a path between the ends of e is shorter than
x(e), where each edge has the length x. For a set, F may hold an even number of the path's edges
too. So the paths run in two copies of the graph, and an edge of F crosses between the copies and
has the length 1 - x (Barahona and Mahjoub, 1986). A path that ends in the copy where it began has
crossed an even number of times.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg._heap import sift_down, sift_up
from graphseg._jit import kernel, signed, step
from graphseg.graph.arcs import Arcs, link
from graphseg.graph.components import components
from graphseg.solve.methods.branch_and_cut.model.encoding import CutGraph
from graphseg.solve.methods.branch_and_cut.model.inequalities import Cycles

# Smaller violations are left.
MIN_VIOLATION = 1e-6
# Each edge adds this to a path, so that short cycles win ties.
HOP_LENGTH = 1e-10
# One round ends when it has visited so many arcs, or its cycles hold each edge so often on average.
MAX_ARCS_VISITED = 30_000_000
MAX_ENTRIES_PER_EDGE = 8


class _PathGraph(NamedTuple):
    """The graph in which paths are sought. All but `component` are by arc."""

    arcs: Arcs
    lengths: Floats
    edge: Array  # of the cut graph
    crosses: Mask  # from one copy to the other
    component: Array


class _Queries(NamedTuple):
    """Pairs of nodes, and for each the length that a path between them must stay below."""

    sources: Array
    targets: Array
    limits: Floats


class _Paths(NamedTuple):
    arcs: Array  # of one path after another
    sizes: Array  # by query; 0 if it has no path


class _DijkstraMemory(NamedTuple):
    distance: Floats  # +inf between searches
    via: Array  # the arc by which a node was reached
    heap: Array
    place: Array  # of each node in the heap
    reached: Array


def violated_cycles(cut: CutGraph, x: Floats, sides: Mask, order: Array) -> tuple[Cycles, int]:
    """Return violated cycles through the edges, taken in an order, and the count of arcs visited.

    Switching on the cut between some `sides` turns x into 1 - x on its edges, and maps the cycle
    inequalities onto each other. If that cut is near x, few edges then have an x above 0, and only
    those need be tried. For a partition, all nodes must be on one side.
    """
    is_switched = sides[cut.tails] != sides[cut.heads]
    x = abs(x - is_switched)
    graph = _path_graph(cut, x)
    is_connected = graph.component[cut.tails] == graph.component[cut.heads]
    is_worth_trying = (x > MIN_VIOLATION) & is_connected
    tried = order[is_worth_trying[order]]

    n_nodes = len(graph.component)
    queries = _Queries(
        sources=cut.tails[tried].astype(np.int64),
        targets=cut.heads[tried].astype(np.int64),
        limits=x[tried] - MIN_VIOLATION,
    )
    paths = _Paths(
        arcs=np.empty(MAX_ENTRIES_PER_EDGE * len(x) + n_nodes, np.int64),
        sizes=np.zeros(len(tried), np.int64),
    )
    memory = _DijkstraMemory(np.full(n_nodes, np.inf), *np.empty((4, n_nodes), np.int64))
    n_arcs_visited = _shortest_paths(graph.arcs, graph.lengths, queries, paths, memory)

    # Each cycle is the edge that was tried, which is in F, and then its path.
    has_path = paths.sizes > 0
    path_starts = np.append(0, paths.sizes[has_path].cumsum())
    on_paths = paths.arcs[: path_starts[-1]]
    edges = np.insert(graph.edge[on_paths], path_starts[:-1], tried[has_path])
    is_odd = np.insert(graph.crosses[on_paths], path_starts[:-1], True)
    cycles = Cycles(
        starts=path_starts + np.arange(len(path_starts)),
        pairs=cut.keys[edges],
        is_odd=is_odd ^ is_switched[edges],  # switched back
    )
    return cycles, n_arcs_visited


def _path_graph(cut: CutGraph, x: Floats) -> _PathGraph:
    """Return one or two copies of the graph, without the edges that are too long to be of use."""
    n_nodes, tails, heads = cut.n_nodes, cut.tails, cut.heads
    lengths = x
    if cut.is_two_way:
        # The edges within the first copy, those within the second, and those that cross each way.
        tails = np.r_[tails, tails + n_nodes, tails, tails + n_nodes]
        heads = np.r_[heads, heads + n_nodes, heads + n_nodes, heads]
        lengths = np.r_[x, x, 1 - x, 1 - x]
        n_nodes *= 2
    kept = np.flatnonzero(lengths < 1 - MIN_VIOLATION)
    tails = sealed(tails[kept].astype(np.int32))
    heads = sealed(heads[kept].astype(np.int32))
    arcs, forward = link(n_nodes, tails, heads)
    origin = np.empty(2 * len(kept), np.int64)
    origin[forward] = kept
    origin[arcs.reverse[forward]] = kept
    return _PathGraph(
        arcs=arcs,
        lengths=lengths[origin] + HOP_LENGTH,
        edge=origin % len(x),
        crosses=origin >= 2 * len(x),
        component=components(n_nodes, tails, heads),
    )


@kernel
def _shortest_paths(
    arcs: Arcs, lengths: Floats, queries: _Queries, paths: _Paths, memory: _DijkstraMemory
) -> int:
    """List each query's shortest path, if it is within its limit. Return the arcs visited."""
    distance, via = memory.distance, memory.via
    n_arcs = 0
    n_listed = 0
    for i in range(len(queries.limits)):
        has_room = n_listed + len(distance) <= len(paths.arcs)
        if n_arcs > MAX_ARCS_VISITED or not has_room:
            break
        source, target = queries.sources[i], queries.targets[i]
        n_reached, n_visited = _dijkstra(arcs, lengths, source, target, queries.limits[i], memory)
        n_arcs += n_visited
        if distance[target] < np.inf:
            node = target
            while node != source:
                paths.arcs[n_listed] = via[node]
                paths.sizes[i] += 1
                n_listed += 1
                node = signed(arcs.head[arcs.reverse[via[node]]])
        for k in range(n_reached):
            distance[memory.reached[k]] = np.inf
    return n_arcs


@step
def _dijkstra(
    arcs: Arcs, lengths: Floats, source: int, target: int, limit: float, memory: _DijkstraMemory
) -> tuple[int, int]:
    """Search until the target is nearest. Return the counts of nodes reached and arcs visited."""
    distance, via, heap, place, reached = memory
    distance[source] = 0.0
    heap[0] = source
    heap_size = signed(1)
    reached[0] = source
    n_reached = 1
    n_arcs = 0
    while heap_size and heap[0] != target:
        u = heap[0]
        heap_size -= 1
        sift_down(heap, place, distance, heap[heap_size], signed(0), heap_size)
        for a in range(arcs.first[u], arcs.first[u + 1]):
            n_arcs += 1
            v = signed(arcs.head[a])
            length = distance[u] + lengths[a]
            if length < min(distance[v], limit):
                if distance[v] == np.inf:
                    place[v] = heap_size
                    heap_size += 1
                    reached[n_reached] = v
                    n_reached += 1
                distance[v] = length
                via[v] = a
                sift_up(heap, place, distance, v, place[v])
    return n_reached, n_arcs
