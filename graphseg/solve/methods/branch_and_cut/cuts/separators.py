"""Find the separator inequalities that a point violates, by maximum flows.

Split each node into an entry and an exit, joined by an arc whose capacity is the node's form. Each
arc runs from an exit to an entry, and each exit may drain as much as its root's form. If less than
a demand can flow from its node's exit to the roots, then what that exit still reaches is enclosed
by a violated separator. The flows are small and stop at the demand, so shortest augmenting paths
serve.

That separator may have many nodes that lead nowhere. Enclosing all that the roots beyond it do not
reach makes it minimal, which strengthens the inequality greatly.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, sealed
from graphseg._jit import kernel, signed, step
from graphseg.graph.arcs import Arcs, link
from graphseg.solve.methods.branch_and_cut.model.encoding import Connection
from graphseg.solve.methods.branch_and_cut.model.inequalities import (
    BEYOND,
    ENCLOSED,
    SEPARATING,
    Separators,
)

# Smaller violations are left, and smaller capacities count as none.
MIN_VIOLATION = 1e-2
MIN_CAPACITY = 1e-7
# An arc costs this much more, so that a node is taken rather than several arcs into it.
ARC_SURCHARGE = 1e-6
# One round ends when it has found so many separators, or visited so many arcs.
MAX_SEPARATORS = 100
MAX_ARCS_VISITED = 10_000_000
# A node is passed over once it has been enclosed so often in a round.
MAX_ENCLOSURES = 2

_UNREACHED = -1


class _Queries(NamedTuple):
    """Demands, in the order in which they are tried."""

    nodes: Array
    amounts: Floats
    first_ranks: Array
    last_ranks: Array


class _Network(NamedTuple):
    """Node v has the entry v and the exit n + v. The last two fields are by node."""

    arcs: Arcs
    capacities: Floats
    roots: Floats
    ranks: Array


class _Memory(NamedTuple):
    residuals: Floats
    drains: Floats  # what each node's root can still take
    via: Array  # the arc by which an entry or an exit was reached
    queue: Array
    n_enclosures: Array


class SeparatorSearch:
    """The network of one constraint of connectivity."""

    def __init__(self, connection: Connection) -> None:
        """Split the nodes."""
        self._connection = connection
        n_nodes = len(connection.nodes)
        nodes = np.arange(n_nodes)
        tails = sealed(np.r_[nodes, n_nodes + connection.tails].astype(np.int32))
        heads = sealed(np.r_[n_nodes + nodes, connection.heads].astype(np.int32))
        self._arcs, self._forward = link(2 * n_nodes, tails, heads)
        self._forms = connection.nodes.followed_by(connection.arcs)

    def violated(self, point: Floats) -> tuple[Separators, int]:
        """Return violated separators, and the count of arcs visited."""
        connection = self._connection
        n_nodes = len(connection.nodes)
        capacities = np.zeros(len(self._arcs.head))
        capacities[self._forward] = self._forms.at(point)
        capacities[self._forward[n_nodes:]] += ARC_SURCHARGE
        network = _Network(self._arcs, capacities, connection.roots.at(point), connection.ranks)

        demands = connection.demands
        amounts = demands.forms.at(point)
        tried = np.flatnonzero(amounts > MIN_VIOLATION)
        tried = tried[np.lexsort([demands.last_ranks[tried], -amounts[tried].round(3)])]
        queries = _Queries(
            demands.nodes[tried],
            amounts[tried],
            demands.first_ranks[tried],
            demands.last_ranks[tried],
        )
        memory = _Memory(
            residuals=np.empty(len(capacities)),
            drains=np.empty(n_nodes),
            via=np.full(2 * n_nodes, _UNREACHED),
            queue=np.empty(2 * n_nodes, np.int64),
            n_enclosures=np.zeros(n_nodes, np.int64),
        )
        places = np.zeros((MAX_SEPARATORS, n_nodes), np.int8)
        found = np.empty(MAX_SEPARATORS, np.int64)
        n_found, n_visited = _separate(network, queries, memory, places, found)
        keys = demands.keys[tried[found[:n_found]]]
        return Separators(connection.side, keys, places[:n_found].copy()), n_visited


@kernel
def _separate(
    network: _Network, queries: _Queries, memory: _Memory, places: Array, found: Array
) -> tuple[int, int]:
    """Fill in the separators of the demands that are not met. Count them, and the arcs visited."""
    n_nodes = len(network.roots)
    n_found = 0
    n_visited = 0
    for i in range(len(queries.nodes)):
        if n_found == len(found) or n_visited > MAX_ARCS_VISITED:
            break
        if memory.n_enclosures[queries.nodes[i]] >= MAX_ENCLOSURES:
            continue
        for a in range(len(memory.residuals)):
            memory.residuals[a] = network.capacities[a]
        for v in range(n_nodes):
            may_be_root = queries.first_ranks[i] <= network.ranks[v] <= queries.last_ranks[i]
            memory.drains[v] = network.roots[v] if may_be_root else 0.0
        n_visited += n_nodes

        source = n_nodes + queries.nodes[i]
        missing = queries.amounts[i]
        while missing > MIN_VIOLATION:
            end, n_reached, n_arcs = _search(network.arcs, source, memory)
            n_visited += n_arcs
            if end == _UNREACHED:
                _record(memory, n_reached, places[n_found])
                found[n_found] = i
                n_found += 1
                missing = 0.0
            else:
                missing -= _augment(network.arcs, source, end, memory)
            for k in range(n_reached):
                memory.via[memory.queue[k]] = _UNREACHED
            if end == _UNREACHED:
                n_visited += _make_minimal(network, queries, i, memory, places[n_found - 1])
    return n_found, n_visited


@step
def _search(arcs: Arcs, source: int, memory: _Memory) -> tuple[int, int, int]:
    """Find the nearest exit that can drain. Count also the places reached, and the arcs visited."""
    n_nodes = len(memory.drains)
    queue, via = memory.queue, memory.via
    queue[0] = source
    via[source] = 0
    n_reached = 1
    n_arcs = 0
    k = 0
    while k < n_reached:
        u = queue[k]
        k += 1
        if u >= n_nodes and memory.drains[u - n_nodes] > MIN_CAPACITY:
            return u, n_reached, n_arcs
        for a in range(arcs.first[u], arcs.first[u + 1]):
            n_arcs += 1
            v = signed(arcs.head[a])
            if memory.residuals[a] > MIN_CAPACITY and via[v] == _UNREACHED:
                via[v] = a
                queue[n_reached] = v
                n_reached += 1
    return _UNREACHED, n_reached, n_arcs


@step
def _augment(arcs: Arcs, source: int, end: int, memory: _Memory) -> float:
    """Send as much as possible along the path that the search found, and return that amount."""
    root = end - len(memory.drains)
    amount: float = memory.drains[root]
    u = end
    while u != source:
        amount = min(amount, memory.residuals[memory.via[u]])
        u = signed(arcs.head[arcs.reverse[memory.via[u]]])
    memory.drains[root] -= amount
    u = end
    while u != source:
        a = memory.via[u]
        memory.residuals[a] -= amount
        memory.residuals[arcs.reverse[a]] += amount
        u = signed(arcs.head[arcs.reverse[a]])
    return amount


@step
def _record(memory: _Memory, n_reached: int, places: Array) -> None:
    """A node is enclosed if its exit was reached, and separating if only its entry was."""
    n_nodes = len(places)
    for k in range(n_reached):
        u = memory.queue[k]
        if u >= n_nodes:
            places[u - n_nodes] = ENCLOSED
            memory.n_enclosures[u - n_nodes] += 1
        elif places[u] != ENCLOSED:
            places[u] = SEPARATING


@step
def _make_minimal(
    network: _Network, queries: _Queries, i: int, memory: _Memory, places: Array
) -> int:
    """Enclose whatever a search from the roots beyond does not meet. Count the arcs visited."""
    n_nodes = len(places)
    arcs, queue, via = network.arcs, memory.queue, memory.via
    n_reached = 0
    for v in range(n_nodes):
        may_be_root = queries.first_ranks[i] <= network.ranks[v] <= queries.last_ranks[i]
        if may_be_root and places[v] == BEYOND and network.roots[v] > MIN_CAPACITY:
            via[v] = 0
            queue[n_reached] = v
            n_reached += 1
    n_arcs = 0
    k = 0
    while k < n_reached:
        exit_of_u = n_nodes + queue[k]
        k += 1
        for a in range(arcs.first[exit_of_u], arcs.first[exit_of_u + 1]):
            n_arcs += 1
            v = signed(arcs.head[a])
            if via[v] == _UNREACHED:
                via[v] = 0
                if places[v] == BEYOND:
                    queue[n_reached] = v
                    n_reached += 1
    for v in range(n_nodes):
        if via[v] == _UNREACHED:
            places[v] = ENCLOSED
        via[v] = _UNREACHED
    return n_arcs
