"""Making blocks, or their complements, connected, and keeping them so.

`reconnect` repairs any labels. From then on, `keeps_connected` allows a move only if a short search
around the node shows that nothing falls apart. It may refuse a harmless move.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg._jit import signed, step
from graphseg.graph.components import components, count_pieces_outside
from graphseg.solve.methods.search.graph import NO_COLUMN, CoarseGraph, on_coarse_nodes

# A way round a node is sought along this many arcs, and this many more for each of its own.
MAX_DETOUR = 1000
MAX_DETOUR_PER_ARC = 100
# Mending one complement may break another, so the repair has up to so many rounds.
MAX_RECONNECTIONS = 6
# The length of a path's step through a node that is its own already, beside other nodes' sizes.
FREE_STEP = 1e-9
# Each layer is a bit of a signed integer.
MAX_LAYERS = 63


class Connectivity(NamedTuple):
    """What must be connected. Block 0 stands apart, since it may be the complement of a set.

    A *layer* is a kind of arc that connects. Each of the first three fields has a bit for each.
    Layer i has the arcs with a weight in column `first_column` + i. With no column, it has all.
    """

    first_block: int = 0
    other_blocks: int = 0
    complements: int = 0  # of each of more than two blocks
    first_column: int = NO_COLUMN

    @property
    def is_asked(self) -> bool:
        """Whether anything must be connected."""
        return bool(self.first_block or self.other_blocks or self.complements)

    @property
    def of_all_blocks(self) -> bool:
        """Whether every block must be connected."""
        return bool(self.first_block and self.other_blocks)

    @property
    def layers(self) -> list["Connectivity"]:
        """What each layer asks by itself."""
        first, others, complements, column = self
        n_layers = (first | others | complements).bit_length()
        return [
            Connectivity(first >> i & 1, others >> i & 1, complements >> i & 1, column + i)
            for i in range(n_layers)
        ]

    def of_blocks(self, blocks: Array) -> Mask:
        """Tell which of some blocks must be connected."""
        return np.where(blocks == 0, self.first_block > 0, self.other_blocks > 0)

    @property
    def columns(self) -> list[int]:
        """The columns of the layers in which some block must be connected."""
        layers = (each for each in self.layers if each.first_block or each.other_blocks)
        return [each.first_column for each in layers if each.first_column != NO_COLUMN]


def pieces(graph: CoarseGraph, labels: Array) -> Array:
    """Number the connected components of all the blocks."""
    tail = graph.tail
    inside = np.flatnonzero((tail < graph.head) & (labels.take(tail) == labels.take(graph.head)))
    return components(len(labels), tail[inside], graph.head[inside])


def spare_pieces(graph: CoarseGraph, labels: Array, connected: Connectivity) -> int:
    """Count the components beyond the first, in the blocks and complements that must have one."""
    layers = connected.layers
    return sum(_spare_pieces(graph.along(each.first_column), labels, each) for each in layers)


def _spare_pieces(graph: CoarseGraph, labels: Array, connected: Connectivity) -> int:
    piece = pieces(graph, labels)
    owners = on_coarse_nodes(labels, piece)
    held = owners[connected.of_blocks(owners)]
    count = len(held) - len(np.unique(held))
    if connected.complements:
        count += int(_spare_pieces_outside(graph, labels).sum())
    return count


def reconnect(graph: CoarseGraph, labels: Array, connected: Connectivity) -> Array:
    """Relabel few nodes, so that what must be connected is. On some graphs that may fail."""
    layers = connected.layers
    # Mending one layer may break another.
    for _ in range(MAX_RECONNECTIONS):
        for layer in layers:
            labels = _reconnect_layer(graph.along(layer.first_column), labels, layer)
        if len(layers) < 2 or not spare_pieces(graph, labels, connected):
            break
    return labels


def split_blocks(graph: CoarseGraph, labels: Array, connected: Connectivity) -> Array:
    """Make each piece of a block a block of its own, until all are connected in every layer."""
    subgraphs = [graph.along(each.first_column) for each in connected.layers if each.other_blocks]
    while True:
        before = labels
        for subgraph in subgraphs:
            labels = pieces(subgraph, labels)
        if len(subgraphs) < 2 or np.array_equal(labels, before):
            return labels


def _reconnect_layer(graph: CoarseGraph, labels: Array, connected: Connectivity) -> Array:
    labels = _with_connected_blocks(graph, labels, connected)
    if not connected.complements:
        return labels
    for _ in range(MAX_RECONNECTIONS):
        separating = np.flatnonzero(_spare_pieces_outside(graph, labels))
        if not len(separating):
            break
        for block in separating.tolist():
            check_time()
            labels = _with_connected_complement(graph, labels, block)
        labels = _with_connected_blocks(graph, labels, connected)
    return labels


def nearest_of(graph: CoarseGraph, sources: Mask) -> Array:
    """Return the source with the fewest arcs to each node; negative if none has a path."""
    links = graph.matrix(np.ones(graph.n_arcs))
    _, _, nearest = csgraph.dijkstra(
        links, indices=np.flatnonzero(sources), min_only=True, return_predecessors=True
    )
    return np.asarray(nearest)


def _spare_pieces_outside(graph: CoarseGraph, labels: Array) -> Array:
    """Count, for each block, the components of its complement beyond the first."""
    return np.asarray((count_pieces_outside(graph.tail, graph.head, labels) - 1).clip(0))


def _with_connected_blocks(graph: CoarseGraph, labels: Array, connected: Connectivity) -> Array:
    """Leave each block that must be connected one piece, and give the rest to the nearest.

    The piece that stays is the largest, or holds the seeds.
    """
    if not (connected.first_block or connected.other_blocks):
        return labels
    labels = labels.copy()
    is_held = graph.fixed >= 0
    seeded = np.unique(graph.fixed[is_held])
    for block in seeded[connected.of_blocks(seeded)]:
        path = _joining_paths(graph, labels, block, is_held)
        labels[path] = block
        is_held[path] = True

    piece = pieces(graph, labels)
    owners = on_coarse_nodes(labels, piece)
    order = np.lexsort((-np.bincount(piece, graph.size), np.bincount(piece, is_held) == 0))
    _, first_of_each_block = np.unique(owners[order], return_index=True)
    is_kept = ~connected.of_blocks(owners)
    is_kept[order[first_of_each_block]] = True
    nearest = nearest_of(graph, is_kept[piece] | is_held)
    # Another component of the graph can only go to a block that may fall apart.
    elsewhere = labels if connected.of_all_blocks else int(connected.first_block)
    return np.where(nearest >= 0, labels[np.maximum(nearest, 0)], elsewhere)


def _with_connected_complement(graph: CoarseGraph, labels: Array, block: int) -> Array:
    """Join each component outside a block to the largest: by a path through the block, if any.

    A component that no path reaches joins the block, which then no longer separates it.
    """
    is_inside = labels == block
    if is_inside.all():
        return labels
    component = np.where(is_inside, -1, pieces(graph, is_inside))
    largest = np.bincount(component[~is_inside], graph.size[~is_inside]).argmax()
    is_movable = is_inside & (graph.fixed < 0)
    # The block keeps its heaviest node, unless it has seeds.
    if np.array_equal(is_movable, is_inside):
        is_movable[np.where(is_inside, graph.size, 0).argmax()] = False
    # Paths that keep to the block's boundary are the least likely to split it.
    is_deep = np.bincount(graph.tail, ~is_inside[graph.head], len(labels)) == 0
    steps = np.where(is_inside, np.where(is_deep, 2 * graph.size, graph.size), FREE_STEP)
    steps[is_inside & ~is_movable] = 0  # which bars the node
    sources = np.flatnonzero(component == largest)
    distances, parents, _ = csgraph.dijkstra(
        graph.matrix(steps[graph.head]), indices=sources, min_only=True, return_predecessors=True
    )
    labels = labels.copy()
    counts = np.bincount(labels)
    for other in np.setdiff1d(component[~is_inside], [largest]).tolist():
        nodes = np.flatnonzero(component == other)
        node = nodes[distances[nodes].argmin()]
        n_taken = np.bincount(labels[nodes], minlength=len(counts))
        keeps_labels = (n_taken < counts)[labels[nodes]].all()
        is_cheaper_to_join = keeps_labels and graph.size[nodes].sum() <= distances[node]
        if is_cheaper_to_join or distances[node] == np.inf:
            labels[nodes[graph.fixed[nodes] < 0]] = block
            continue
        label = labels[node]
        while parents[node] >= 0:
            node = parents[node]
            if labels[node] == block:
                labels[node] = label
            label = labels[node]
    return labels


def _joining_paths(graph: CoarseGraph, labels: Array, block: int, is_held: Mask) -> Mask:
    """Return paths from a block's seeds to the first, which leave the block little."""
    seeds = np.flatnonzero(graph.fixed == block)
    on_path = np.zeros(len(labels), bool)
    if len(seeds) > 1:
        steps = np.where(is_held, 0, graph.size)  # a step of 0 bars the node
        steps[labels == block] = FREE_STEP
        _, parents = csgraph.dijkstra(
            graph.matrix(steps[graph.head]), indices=seeds[0], return_predecessors=True
        )
        for node in seeds:
            while node >= 0 and not on_path[node]:
                on_path[node] = True
                node = parents[node]
    return on_path


# The test of one move.


def new_search_memory(graph: CoarseGraph, connected: Connectivity) -> Array:
    """Return the memory of `keeps_connected`: a row of marks, and one for a queue."""
    return np.zeros((2, graph.n_nodes if connected.is_asked else 0), np.int64)


@step
def is_constrained(connected: Connectivity) -> bool:
    """Tell whether anything must be connected."""
    return (connected.first_block | connected.other_blocks | connected.complements) != 0


@step
def keeps_connected(
    graph: CoarseGraph,
    labels: Array,
    connected: Connectivity,
    target_count: int,
    u: int,
    target: int,
    memory: Array,
    stamp: int,
) -> bool:
    """Tell whether u touches what it joins, and a short search joins the neighbours it leaves.

    It joins its target and its home's complement, and leaves its home and its target's complement.
    `stamp` must exceed that of the last call, so that no mark need be cleared.
    """
    first, head, weight = graph.first, graph.head, graph.weight
    home = signed(labels[u])
    of_target = connected.other_blocks if target else connected.first_block
    of_home = connected.other_blocks if home else connected.first_block
    layer = 0
    while (of_target | of_home | connected.complements) >> layer:
        column = connected.first_column + layer
        of_complements = connected.complements >> layer & 1
        touches_target = target_count == 0
        is_on_boundary = False
        for a in range(first[u], first[u + 1]):
            if _connects(weight, a, column):
                touches_target |= labels[head[a]] == target
                is_on_boundary |= labels[head[a]] != home
        if of_target >> layer & 1 and not touches_target:
            return False
        if of_complements and not is_on_boundary:
            return False
        # One loop serves both sets, so that the search is compiled once.
        for side in range(2):
            is_home = side == 0
            must_be_connected = of_home >> layer & 1 if is_home else of_complements
            block = home if is_home else target
            mark = 4 * (stamp * MAX_LAYERS + layer) + 2 * side
            if must_be_connected and not _has_a_way_round(
                graph, column, labels, u, block, is_home, memory, mark
            ):
                return False
        layer += 1
    return True


@step
def _connects(weight: Floats, arc: int, column: int) -> bool:
    return column == NO_COLUMN or weight[arc, column] != 0


@step
def _has_a_way_round(
    graph: CoarseGraph,
    column: int,
    labels: Array,
    u: int,
    block: int,
    is_inside: bool,
    memory: Array,
    stamp: int,
) -> bool:
    """Tell whether u's neighbours in a block, or outside it, are soon joined there without u."""
    first, head, weight = graph.first, graph.head, graph.weight
    marks, queue = memory[0], memory[1]
    wanted = stamp
    reached = stamp + 1
    n_wanted = 0
    for a in range(first[u], first[u + 1]):
        if (labels[head[a]] == block) == is_inside and _connects(weight, a, column):
            marks[head[a]] = wanted
            queue[0] = head[a]
            n_wanted += 1
    if n_wanted <= 1:
        return True

    # A breadth-first search from one of the neighbours.
    marks[u] = marks[queue[0]] = reached
    arcs_left = MAX_DETOUR + MAX_DETOUR_PER_ARC * n_wanted
    n_wanted -= 1
    front = 0
    back = 1
    while front < back and n_wanted > 0 and arcs_left > 0:
        for a in range(first[queue[front]], first[queue[front] + 1]):
            v = head[a]
            if not _connects(weight, a, column):
                continue
            arcs_left -= 1
            if (labels[v] == block) == is_inside and marks[v] < reached:
                n_wanted -= marks[v] == wanted
                marks[v] = reached
                queue[back] = v
                back += 1
        front += 1
    return n_wanted == 0
