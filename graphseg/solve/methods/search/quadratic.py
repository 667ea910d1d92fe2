"""The moves of the Leiden method where a part pays a·cut + b·mass², and any multiple of its mass.

Multicuts, modularity and the constant Potts model have that form. What binds a node u to a block is

    2a·(the weight between them) - 2b·mass(u)·mass(the block without u),

and a move gains the difference of two such *bonds*. No program need be run for it.

A node's *margin* is by how much its own bond exceeds all others. A neighbour's move lowers that by
at most twice their edge's share of a bond, so the node is visited again only once none may be left.

The greedy moves may follow sweeps of annealing, in which a node takes its best other block if that
loses less than the temperature times an exponential variate. Most margins rule that out at once.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.objective import Quadratic
from graphseg.solve.methods.search.randomness import exponential_quantiles, new_random, random_below

# A move must gain this share of the node's edges, since gains by rounding would go in circles.
ROUNDING_MARGIN = 1e-13
# The variates come from a table of this length, which is a power of 2.
N_VARIATES = 4096
NO_SWEEPS = np.zeros(0)
# For each visit and each move, beside the node's arcs.
NODE_OPERATIONS = 8
NONE = -1


class _Clusters(NamedTuple):
    """A partition with a label for every node to be alone, and what its moves work in."""

    labels: Array
    counts: Array
    mass: Floats  # by block
    node_mass: Floats
    unused: Array  # a stack of the empty blocks
    margin: Floats
    queue: Array  # a ring
    is_queued: Mask
    links: Floats  # by block: the weight from the node that is visited
    tally: Array  # the entries below


_N_UNUSED = 0
_FRONT = 1
_BACK = 2
_OPERATIONS = 3


class _Heat(NamedTuple):
    temperatures: Floats  # one for each sweep
    variates: Floats
    random: Array


_VARIATES = np.random.default_rng(0).permutation(exponential_quantiles(N_VARIATES))


def move_nodes(
    graph: CoarseGraph,
    cost: Quadratic,
    labels: Array,
    order: Array,
    max_operations: float,
    temperatures: Floats,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Anneal, and then move nodes while that gains. Return the labels and the operations made."""
    clusters = _clusters(graph, labels)
    clusters.queue[: len(order)] = order
    clusters.tally[_BACK] = len(order)
    heat = _Heat(temperatures, _VARIATES, new_random(rng))
    in_background_if_large(
        graph.n_arcs, lambda: _move(graph, cost, clusters, heat, float(max_operations))
    )
    return clusters.labels, float(clusters.tally[_OPERATIONS])


def merge_nodes(
    graph: CoarseGraph, cost: Quadratic, cells: Array, order: Array
) -> tuple[Array, float]:
    """Let each node that is still alone join the best block in its cell. Count the operations."""
    graph = graph._replace(cell=cells.astype(np.int32, copy=False))
    clusters = _clusters(graph, np.arange(graph.n_nodes))
    in_background_if_large(graph.n_arcs, lambda: _merge(graph, cost, clusters, order))
    return clusters.labels, float(clusters.tally[_OPERATIONS])


def _clusters(graph: CoarseGraph, labels: Array) -> _Clusters:
    n_nodes = graph.n_nodes
    node_mass = graph.mass.sum(axis=1)  # of one column, or of none
    counts = np.bincount(labels, minlength=n_nodes).astype(np.int32)
    empty = np.flatnonzero(counts == 0)
    unused = np.empty(n_nodes, np.int32)
    unused[: len(empty)] = empty
    return _Clusters(
        labels=labels.astype(np.int32),
        counts=counts,
        mass=np.bincount(labels, node_mass, n_nodes).astype(float, copy=False),
        node_mass=node_mass,
        unused=unused,
        margin=np.full(n_nodes, -np.inf),
        queue=np.empty(n_nodes + 1, np.int32),
        is_queued=np.ones(n_nodes, bool),
        links=np.zeros(n_nodes),
        tally=np.array([len(empty), 0, 0, 0], np.int64),
    )


@kernel
def _merge(graph: CoarseGraph, cost: Quadratic, clusters: _Clusters, order: Array) -> None:
    for u in order:
        if clusters.counts[clusters.labels[u]] == 1:
            target, loss, strength = _best_move(graph, cost, clusters, u)
            if loss < -ROUNDING_MARGIN * strength:
                _relabel(clusters, u, target)


@kernel
def _move(
    graph: CoarseGraph, cost: Quadratic, clusters: _Clusters, heat: _Heat, max_operations: float
) -> None:
    tally = clusters.tally
    for temperature in heat.temperatures:
        # An odd stride runs through all the table.
        offset = random_below(signed(N_VARIATES), heat.random)
        stride = random_below(signed(N_VARIATES), heat.random) | 1
        for u in range(len(clusters.labels)):
            variate = heat.variates[(offset + stride * u) & (N_VARIATES - 1)]
            _visit(graph, cost, clusters, u, temperature * variate)
        tally[_OPERATIONS] += len(clusters.labels)
    first_visits = len(clusters.labels)  # which are made whatever the limit
    while tally[_FRONT] != tally[_BACK]:
        if first_visits <= 0 and tally[_OPERATIONS] >= max_operations:
            break
        _visit(graph, cost, clusters, _dequeue(clusters), 0.0)
        first_visits -= 1


@step
def _visit(
    graph: CoarseGraph, cost: Quadratic, clusters: _Clusters, u: int, allowed: float
) -> None:
    """Make a node's best move, if that loses less than is allowed."""
    if clusters.margin[u] < allowed:
        target, loss, strength = _best_move(graph, cost, clusters, u)
        clusters.margin[u] = loss
        if loss < allowed - ROUNDING_MARGIN * strength:
            _shift(graph, cost, clusters, u, target)
            clusters.margin[u] = min(-loss, 0.0)


@step
def _best_move(
    graph: CoarseGraph, cost: Quadratic, clusters: _Clusters, u: int
) -> tuple[int, float, float]:
    """Return the best other block or `NONE`, what moving there loses, and the node's strength."""
    node = unsigned(u)
    labels, links = clusters.labels, clusters.links
    start, end = graph.first[node], graph.first[node + 1]
    strength = 0.0
    for a in range(start, end):
        links[unsigned(labels[graph.head[a]])] += graph.weight[a, 0]
        strength += abs(graph.weight[a, 0])
    clusters.tally[_OPERATIONS] += NODE_OPERATIONS + signed(end - start)

    home = unsigned(labels[node])
    repulsion = cost.of_masses * clusters.node_mass[node]
    others = clusters.mass[home] - clusters.node_mass[node]
    own_bond = cost.of_edges * links[home] - repulsion * others
    target, best_bond = signed(NONE), -np.inf
    if clusters.counts[home] > 1:
        target, best_bond = signed(clusters.unused[clusters.tally[_N_UNUSED] - 1]), 0.0
    for a in range(start, end):
        v = graph.head[a]
        block = unsigned(labels[v])
        weight = links[block]
        links[block] = 0.0
        bond = cost.of_edges * weight - repulsion * clusters.mass[block]
        is_better = (bond > best_bond) & (weight != 0) & (block != home)
        if is_better and graph.cell[v] == graph.cell[node]:
            target, best_bond = signed(block), bond
    return target, own_bond - best_bond, abs(cost.of_edges) * strength


@step
def _shift(graph: CoarseGraph, cost: Quadratic, clusters: _Clusters, u: int, target: int) -> None:
    """Move a node, and queue the neighbours that may gain."""
    node = unsigned(u)
    home = clusters.labels[node]
    _relabel(clusters, u, target)
    start, end = graph.first[node], graph.first[node + 1]
    for a in range(start, end):
        v = graph.head[a]
        bond = cost.of_edges * graph.weight[a, 0]
        # The bond to one block has fallen, and that to another has risen.
        weakened, strengthened = (home, target) if bond > 0 else (target, home)
        label = clusters.labels[v]
        clusters.margin[v] -= abs(bond) * ((label == weakened) + (label != strengthened))
        if clusters.margin[v] < 0 and not clusters.is_queued[v]:
            _enqueue(clusters, signed(v))
    clusters.tally[_OPERATIONS] += NODE_OPERATIONS + signed(end - start)


@step
def _relabel(clusters: _Clusters, u: int, target: int) -> None:
    """Put a node in a block. An empty one must be on top of the stack."""
    node, block = unsigned(u), unsigned(target)
    home = unsigned(clusters.labels[node])
    clusters.tally[_N_UNUSED] -= clusters.counts[block] == 0
    clusters.labels[node] = block
    clusters.counts[block] += 1
    clusters.counts[home] -= 1
    clusters.mass[block] += clusters.node_mass[node]
    clusters.mass[home] -= clusters.node_mass[node]
    if clusters.counts[home] == 0:
        clusters.unused[clusters.tally[_N_UNUSED]] = home
        clusters.tally[_N_UNUSED] += 1


@step
def _enqueue(clusters: _Clusters, u: int) -> None:
    back = clusters.tally[_BACK]
    clusters.queue[back] = u
    clusters.is_queued[u] = True
    clusters.tally[_BACK] = back + 1 if back + 1 < len(clusters.queue) else 0


@step
def _dequeue(clusters: _Clusters) -> int:
    front = clusters.tally[_FRONT]
    u = signed(clusters.queue[front])
    clusters.is_queued[u] = False
    clusters.tally[_FRONT] = front + 1 if front + 1 < len(clusters.queue) else 0
    return u
