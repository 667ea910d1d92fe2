"""A hypergraph with weights on its nets and masses on its nodes, and its contraction."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.costs.groups import places

# The columns of a net's weights.
PER_BLOCK = 0
IF_CUT = 1
# The parent of a node that a contraction leaves out.
DROPPED = -1
NO_NET = -1
# A pin's hash is its multiple of an odd number near 2^32 over the golden ratio. Its high bits are
# folded down, or else nets with equal sums of pins would collide.
SCATTER = 2654435761
FOLD = 15
HASH_MASK = 2**32 - 1


class Netlist(NamedTuple):
    """Nets and their pins, in compressed rows both ways. Each net has two pins or more."""

    first_pin: Array  # by net
    pins: Array
    first_net: Array  # by node
    nets: Array
    weights: Floats  # by net
    mass: Floats
    fixed: Array  # the label that a node must have, or -1

    @property
    def n_nodes(self) -> int:
        """The number of nodes. Kernels cannot read this or the other properties."""
        return len(self.mass)

    @property
    def n_nets(self) -> int:
        """The number of nets."""
        return len(self.weights)

    @property
    def n_pins(self) -> int:
        """The number of pins."""
        return len(self.pins)


class _ContractionMemory(NamedTuple):
    last_net: Array  # by coarse node: the latest fine net that has it
    slots: Array  # a hash table of the coarse nets, whose length is a power of 2
    hashes: Array  # by coarse net


def netlist_of(
    starts: Array, members: Array, weights: Floats, mass: Floats, fixed: Array
) -> Netlist:
    """Return the netlist of some rows of nodes, with equal rows merged."""
    no_rows = np.zeros(0, np.uint32)
    rows = starts.astype(np.uint32), members.astype(np.uint32)
    given = Netlist(*rows, no_rows, no_rows, weights, mass.astype(float), fixed.astype(np.int32))
    return contract(given, np.arange(len(mass)), len(mass))


def induced(netlist: Netlist, nodes: Array, blocks: Array) -> Netlist:
    """Return the netlist of the nodes of some blocks. Both are in rising order, and renumbered.

    A partition of it costs what it adds to the cost of the whole.
    """
    part = netlist
    if len(nodes) < netlist.n_nodes:
        parent = np.full(netlist.n_nodes, DROPPED, np.int32)
        parent[nodes] = np.arange(len(nodes))
        starts = netlist.first_net[nodes]
        degrees = (netlist.first_net[nodes + 1] - starts).astype(np.int64)
        is_met = np.zeros(netlist.n_nets, bool)
        is_met[netlist.nets[starts.repeat(degrees) + places(degrees)]] = True
        part = contract(netlist, parent, len(nodes), np.flatnonzero(is_met))
    fixed = np.where(part.fixed < 0, -1, np.searchsorted(blocks, part.fixed))
    part = part._replace(fixed=fixed.astype(np.int32))
    return for_two_blocks(part) if len(blocks) == 2 else part


def for_two_blocks(netlist: Netlist) -> Netlist:
    """Put each net's weight in one column. In two blocks both say the same, and one is faster."""
    weights = np.zeros_like(netlist.weights)
    weights[:, PER_BLOCK] = netlist.weights[:, PER_BLOCK] + netlist.weights[:, IF_CUT]
    return netlist._replace(weights=weights)


def contract(fine: Netlist, parent: Array, n_coarse: int, nets: Array | None = None) -> Netlist:
    """Merge the nodes that have one parent, and then the nets that have the same pins.

    A net that loses a `DROPPED` pin is cut already, so it pays only for further blocks. Only
    `nets` are read, if any are given.
    """
    if nets is None:
        nets = np.arange(fine.n_nets)
    coarse = Netlist(
        first_pin=np.zeros(len(nets) + 1, np.uint32),
        pins=np.empty(fine.n_pins, np.uint32),
        first_net=np.zeros(n_coarse + 1, np.uint32),
        nets=np.empty(fine.n_pins, np.uint32),
        weights=np.empty((len(nets), 2)),
        mass=np.zeros(n_coarse),
        fixed=np.full(n_coarse, -1, np.int32),
    )
    memory = _ContractionMemory(
        last_net=np.full(n_coarse, NO_NET, np.int32),
        slots=np.full(2 << len(nets).bit_length(), NO_NET, np.int32),
        hashes=np.empty(len(nets), np.uint32),
    )
    n_nets = _contract(fine, parent.astype(np.int32, copy=False), nets, coarse, memory)
    n_pins = coarse.first_pin[n_nets]
    return coarse._replace(
        first_pin=coarse.first_pin[: n_nets + 1],
        pins=coarse.pins[:n_pins],
        nets=coarse.nets[:n_pins],
        weights=coarse.weights[:n_nets],
    )


@kernel
def _contract(
    fine: Netlist, parent: Array, nets: Array, coarse: Netlist, memory: _ContractionMemory
) -> int:
    """Fill in the coarse netlist, and return the number of its nets."""
    for u in range(len(parent)):
        if parent[u] != DROPPED:
            p = unsigned(parent[u])
            coarse.mass[p] += fine.mass[u]
            coarse.fixed[p] = max(coarse.fixed[p], fine.fixed[u])

    n_nets = signed(0)
    for net in nets:
        start = end = signed(coarse.first_pin[n_nets])
        if_cut = fine.weights[net, IF_CUT]
        code = 0  # a sum over the pins, so their order does not matter
        for pin in range(fine.first_pin[net], fine.first_pin[net + 1]):
            if parent[fine.pins[pin]] == DROPPED:
                if_cut = 0.0
                continue
            p = unsigned(parent[fine.pins[pin]])
            is_new = memory.last_net[p] != net  # no branch could predict this
            memory.last_net[p] = net
            coarse.pins[unsigned(end)] = p
            end += is_new
            scattered = (signed(p) + 1) * SCATTER
            code += is_new * ((scattered ^ (scattered >> FOLD)) & HASH_MASK)
        if end - start < 2 or fine.weights[net, PER_BLOCK] + if_cut == 0:
            continue

        slot = _find_slot(coarse, memory, net, end - start, code & HASH_MASK)
        if memory.slots[slot] == NO_NET:
            memory.slots[slot] = n_nets
            memory.hashes[n_nets] = code & HASH_MASK
            coarse.weights[n_nets, PER_BLOCK] = coarse.weights[n_nets, IF_CUT] = 0.0
            n_nets += 1
            coarse.first_pin[n_nets] = end
        coarse.weights[memory.slots[slot], PER_BLOCK] += fine.weights[net, PER_BLOCK]
        coarse.weights[memory.slots[slot], IF_CUT] += if_cut
    _list_nets_of_nodes(coarse, n_nets)
    return n_nets


@step
def _find_slot(coarse: Netlist, memory: _ContractionMemory, net: int, size: int, code: int) -> int:
    """Return the slot of the coarse net that has the parents of a fine one, or an empty slot."""
    mask = len(memory.slots) - 1
    slot = code & mask
    while memory.slots[slot] != NO_NET:
        other = unsigned(memory.slots[slot])
        start, end = coarse.first_pin[other], coarse.first_pin[other + 1]
        if memory.hashes[other] == code and end - start == size:
            n_shared = 0
            for pin in range(start, end):
                n_shared += memory.last_net[coarse.pins[pin]] == net
            if n_shared == size:
                break
        slot = (slot + 1) & mask
    return slot


@step
def _list_nets_of_nodes(netlist: Netlist, n_nets: int) -> None:
    """Transpose the rows of the nets, by a counting sort that fills each row from its end."""
    first_net = netlist.first_net
    for pin in range(netlist.first_pin[n_nets]):
        first_net[netlist.pins[pin]] += 1
    for u in range(len(netlist.mass)):
        first_net[u + 1] += first_net[u]
    for net in range(n_nets - 1, -1, -1):
        for pin in range(netlist.first_pin[net], netlist.first_pin[net + 1]):
            u = netlist.pins[pin]
            first_net[u] -= 1
            netlist.nets[first_net[u]] = net
