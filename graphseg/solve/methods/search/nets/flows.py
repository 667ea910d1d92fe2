"""Refinement of two blocks by balanced minimum cuts.

A *region* around their boundary is set free, and the rest of each block becomes a terminal. In
Lawler's network a net is an arc of its weight, from an entry node to an exit node, with arcs from
its pins to the entry and from the exit to its pins. A minimum cut is then a least cut of nets.

If no minimum cut is balanced, some nodes of the side that is too light are *pierced*: they join its
terminal, and the flow goes on from where it was. That ends with a balanced cut, or with a flow that
is as large as the boundary's own weight.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg._jit import kernel, signed, unsigned
from graphseg.flow.network import SINK_SIDE, SOURCE_SIDE, UNDECIDED, Network, new_network
from graphseg.flow.push_relabel import maximise_flow
from graphseg.graph.arcs import link
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search.nets.gains import Blocks
from graphseg.solve.methods.search.nets.netlist import PER_BLOCK, Netlist, contract

# The region does not grow along a net of more pins.
MAX_FOLLOWED_PINS = 100
# Capacities are integers that add up to about so much. A terminal has more.
TOTAL_CAPACITY = 2**36
UNLIMITED = 4 * TOTAL_CAPACITY
# A piercing takes this share of the mass that a side lacks, and no less than this share of the
# region's.
PIERCED_SHARE = 0.4
MIN_PIERCED_SHARE = 0.002
MAX_PIERCINGS = 60
# The nodes 0 and 1 of a region's netlist are what is left of the blocks.
N_TERMINALS = 2


class Cut(NamedTuple):
    """Better labels, if any were found, and the arcs of all the flows together."""

    labels: Array | None
    n_arcs: int


def balanced_cut(netlist: Netlist, blocks: Blocks, share: float, budget: Budget) -> Cut:
    """Look for a lighter boundary, within about this share of the mass of each of two blocks."""
    region = np.empty(netlist.n_nodes, np.uint32)
    is_seen = netlist.fixed >= 0
    quotas = share * blocks.loads
    n_free = _grow_region(netlist, blocks, quotas, is_seen, np.zeros(netlist.n_nets, bool), region)
    if not n_free:
        return Cut(None, 0)
    parent = blocks.labels.astype(np.int32)
    parent[region[:n_free]] = N_TERMINALS + np.arange(n_free)
    inner = contract(netlist, parent, N_TERMINALS + n_free)
    own = np.r_[0, 1, blocks.labels[region[:n_free]]]
    labels, n_arcs = _cut_by_piercing(inner, own, blocks.capacities, budget)
    return Cut(None if labels is None else labels[parent], n_arcs)


@kernel
def _grow_region(
    netlist: Netlist,
    blocks: Blocks,
    quotas: Floats,
    is_seen: Mask,
    is_followed: Mask,
    region: Array,
) -> int:
    """List the nodes nearest to the boundary, breadth first, and return their number."""
    n_free = signed(0)
    for front in range(-1, len(region)):  # -1 stands for the boundary
        if front == n_free:
            break
        start, end = 0, len(is_followed)
        if front >= 0:
            start, end = netlist.first_net[region[front]], netlist.first_net[region[front] + 1]
        for i in range(start, end):
            net = unsigned(i if front < 0 else netlist.nets[i])
            n_low, n_high = blocks.counts[net, 0], blocks.counts[net, 1]
            is_open = front >= 0 or min(n_low, n_high) > 0
            if is_followed[net] or not is_open or n_low + n_high > MAX_FOLLOWED_PINS:
                continue
            is_followed[net] = True
            for pin in range(netlist.first_pin[net], netlist.first_pin[net + 1]):
                v = netlist.pins[pin]
                if not is_seen[v] and netlist.mass[v] < quotas[blocks.labels[v]]:
                    is_seen[v] = True
                    quotas[blocks.labels[v]] -= netlist.mass[v]
                    region[n_free] = v
                    n_free += 1
    return n_free


def _lawler_network(inner: Netlist, own: Array) -> tuple[Network, int]:
    """Return the network of a region, and the capacity that its own labels cut."""
    n_pins = np.diff(inner.first_pin).astype(np.int64)
    starts = inner.first_pin[:-1].astype(np.int64)
    net_of_pin = np.repeat(np.arange(inner.n_nets), n_pins)
    n_high = np.bincount(net_of_pin, own[inner.pins], inner.n_nets)
    # A net that has both terminals is cut in any case.
    is_open = np.bincount(net_of_pin, inner.pins < N_TERMINALS, inner.n_nets) < N_TERMINALS
    weights = inner.weights[:, PER_BLOCK] * is_open
    unit = 2.0 ** np.frexp(weights.sum())[1] / TOTAL_CAPACITY
    capacity = np.rint(weights / unit).astype(np.int64)
    boundary = int(capacity[(n_high > 0) & (n_high < n_pins)].sum())

    # A net of two pins is just an edge.
    edges = np.flatnonzero(is_open & (n_pins == 2))
    is_gadget = is_open & (n_pins > 2)
    entry = inner.n_nodes + 2 * (np.cumsum(is_gadget) - 1)
    in_gadget = is_gadget[net_of_pin]
    pins, pin_entry = inner.pins[in_gadget], entry[net_of_pin[in_gadget]]
    tails = np.concatenate([inner.pins[starts[edges]], entry[is_gadget], pins, pin_entry + 1])
    heads = np.concatenate([inner.pins[starts[edges] + 1], entry[is_gadget] + 1, pin_entry, pins])
    pin_capacity = np.full(len(pins), UNLIMITED)
    capacities = np.concatenate([capacity[edges], capacity[is_gadget], pin_capacity, pin_capacity])

    n_nodes = inner.n_nodes + 2 * int(is_gadget.sum())
    arcs, forward = link(n_nodes, sealed(tails.astype(np.int32)), sealed(heads.astype(np.int32)))
    residual = np.zeros(len(arcs.head), np.int64)
    residual[forward] = capacities
    residual[arcs.reverse[forward[: len(edges)]]] = capacity[edges]
    return new_network(arcs, residual, np.zeros(n_nodes, np.int64)), boundary


def _cut_by_piercing(inner: Netlist, own: Array, capacities: Floats, budget: Budget) -> Cut:
    """Find a balanced cut of a region that is lighter than its own. Block 0 is the source's."""
    network, boundary = _lawler_network(inner, own)
    mass = inner.mass
    sides = network.side[: inner.n_nodes]
    supply = np.zeros(inner.n_nodes, np.int64)
    least_loads = mass.sum() - capacities[::-1]
    least_pierced = MIN_PIERCED_SHARE * mass[N_TERMINALS:].sum()
    pierced = np.arange(N_TERMINALS)
    supplies = np.array([UNLIMITED, -UNLIMITED])
    n_arcs = 0
    for _ in range(MAX_PIERCINGS):
        supply[pierced] = supplies
        network.excess[pierced] += supplies
        maximise_flow(network, margin=0)
        n_arcs += len(network.head)
        if (network.excess[: inner.n_nodes] - supply)[supply < 0].sum() >= boundary:
            break

        is_reached = sides == SOURCE_SIDE, sides == SINK_SIDE
        is_undecided = sides == UNDECIDED
        lacks = least_loads - [mass @ each for each in is_reached]
        light = int(lacks.argmax())
        if lacks[1 - light] <= 0 and lacks[light] <= mass @ is_undecided:
            return Cut(np.where(is_reached[1 - light], 1 - light, light), n_arcs)

        # An undecided node adds no flow. Of others, those farthest from the boundary add least.
        is_own = (own == light) & (supply == 0) & ~is_reached[light]
        choices = is_own & is_undecided, is_undecided
        candidates = np.flatnonzero(next((x for x in choices if x.any()), is_own))[::-1]
        if not len(candidates) or budget.time_left <= 0:
            break
        wanted = max(PIERCED_SHARE * lacks[light], least_pierced)
        pierced = candidates[: 1 + np.searchsorted(mass[candidates].cumsum(), wanted)]
        supplies = np.array([UNLIMITED if light == 0 else -UNLIMITED])
    return Cut(None, n_arcs)
