"""One minimum cut, exact for the floats as given, however far apart their magnitudes.

Capacities are rounded down to 59-bit integers, in which push-relabel makes no error. The digits
dropped could add less than one unit of flow for each term, so any excess or residual above that
margin is safe, and nearly always these decide every node. If some are left, the next digits are
appended to the residuals around them and the solve goes on.
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask, sealed
from graphseg._jit import kernel
from graphseg.flow.network import (
    SINK_SIDE,
    SOURCE_SIDE,
    UNDECIDED,
    Network,
    new_network,
    read_sides,
)
from graphseg.flow.push_relabel import maximise_flow
from graphseg.flow.trees import grow_trees, repair, suits_trees
from graphseg.graph.arcs import Arcs, induced

# A node's excess stays below 6 times its strength, and so fits in 63 bits.
BITS = 59


class Rounded(NamedTuple):
    """The problem of minimising cut(S) + unary(S), and its network in units of 2**-shift."""

    network: Network
    shift: int
    capacities: Array
    unary: Array
    strength: float  # no node's arcs in, or out, add up to more
    terms: Array  # `unary` in units
    whole_arcs: bool  # whether rounding lost no digit
    whole_terms: bool
    has_forest: bool = False  # whether the network has the sides and parents of an earlier solve

    @property
    def whole(self) -> bool:
        """Whether the integers are the problem itself."""
        return self.whole_arcs and self.whole_terms


def rounded(arcs: Arcs, capacities: Array, unary: Array, strength: float) -> Rounded:
    """Round a problem to integers, with no flow yet."""
    strength = max(strength or 1.0, 2.0**-900)  # or 2**shift could overflow
    shift = BITS - math.frexp(strength)[1]
    residual, whole_arcs = _to_units(capacities, shift, strength)
    # A term of twice the strength decides its node as surely as a larger one.
    terms, whole_terms = _to_units(unary, shift, 2 * strength)
    network = new_network(arcs, residual, -terms)
    return Rounded(network, shift, capacities, unary, strength, terms, whole_arcs, whole_terms)


def with_terms(solved: Rounded, unary: Array) -> Rounded:
    """Return a copy of a solved problem, with its flow and other terms."""
    terms, whole_terms = _to_units(unary, solved.shift, 2 * solved.strength)
    old, excess = solved.network, solved.terms - terms
    excess += old.excess
    network = new_network(Arcs(*old[:3]), old.residual.copy(), excess)
    network.side[:], network.parent[:] = old.side, old.parent
    # A forest serves only under the margin that it was read with.
    has_forest = solved.whole == (solved.whole_arcs and whole_terms)
    return solved._replace(
        network=network, unary=unary, terms=terms, whole_terms=whole_terms, has_forest=has_forest
    )


def adopt_flow(problem: Rounded, earlier: Rounded) -> None:
    """Give a problem with no flow as much of an earlier one's, on the same arcs, as fits."""
    first, _, reverse, residual, excess, *_ = problem.network
    flow = _to_units(earlier.capacities, earlier.shift, earlier.strength)[0]
    flow -= earlier.network.residual
    scaled = np.ldexp(flow, min(problem.shift - earlier.shift, BITS)).clip(-(2**BITS), 2**BITS)
    flow = scaled.astype(np.int64).clip(-residual[reverse], residual)
    residual -= flow
    # The running sum may wrap around, but its differences are right.
    excess -= np.diff(np.r_[0, flow.cumsum()][first])


def smallest_source_side(problem: Rounded, side: int, threads: int | None) -> Mask:
    """Return the smallest minimiser, or with `SINK_SIDE` the complement of the largest.

    The problem's network is left with a maximum flow.
    """
    network, whole = problem.network, problem.whole
    if problem.has_forest:
        is_maximum = repair(network, 0)
    else:
        is_maximum = suits_trees(network) and grow_trees(network, threads)
    # A repair of a maximum flow moves none of it, and only drops the links that are in doubt.
    if is_maximum and (
        whole or (repair(network, _margin(network)) and UNDECIDED not in network.side)
    ):
        return network.side == side  # type: ignore[no-any-return]
    maximise_flow(network)
    return _settle(network, problem.capacities, problem.unary, problem.shift, whole, side)


def _margin(network: Network) -> int:
    return len(network.residual) + len(network.excess)


def _to_units(values: Array, shift: int, bound: float) -> tuple[Array, bool]:
    """Clip to ±bound, scale by 2**shift and round toward zero. Say whether no digit was lost."""
    if values.dtype.kind == "i" and 0 <= shift < BITS:
        most = math.ceil(2 * bound)
        return np.maximum(np.minimum(values, most), -most) << shift, True
    units = np.empty(len(values), np.int64)
    floats = sealed(values.astype(np.float64, copy=False).view())
    return units, _truncate(floats, 2.0**shift, float(bound), units)


def _settle(
    network: Network, capacities: Array, unary: Array, shift: int, whole: bool, side: int
) -> Mask:
    """Read the cut of a maximum flow, and solve with more digits what it leaves in doubt."""
    margin = 0 if whole else _margin(network)
    read_sides(network, margin)
    mask: Mask = network.side == side
    doubtful = network.side == UNDECIDED
    if whole or not np.count_nonzero(doubtful):
        return mask

    # The doubtful nodes, their arcs, and as pins the decided nodes that those arcs lead to.
    touching = np.repeat(doubtful, np.diff(network.first))
    wider = doubtful.copy()
    wider[network.head[touching]] = True
    nodes = np.flatnonzero(wider).astype(np.uint32)
    arcs, old = induced(Arcs(*network[:3]), nodes, touching)
    doubtful = doubtful[nodes]
    capacities, unary = capacities[old], np.where(doubtful, unary[nodes], 0)
    gain = BITS - ((margin + 2) * (int(np.diff(arcs.first).max(initial=0)) + 1)).bit_length()
    arc_digits, term_digits = (
        np.ldexp(np.fmod(values, 2.0**-shift), shift + gain) for values in (capacities, unary)
    )
    residual = (np.minimum(network.residual[old], margin + 1) << gain) + arc_digits.astype(np.int64)
    excess = (np.where(doubtful, network.excess[nodes], 0) << gain) - term_digits.astype(np.int64)
    excess[network.side[nodes] == SOURCE_SIDE] = 2 << BITS
    excess[network.side[nodes] == SINK_SIDE] = -2 << BITS
    unit = max(math.ldexp(1, -shift - gain), math.ulp(0))
    whole = not np.fmod(capacities, unit).any() and not np.fmod(unary, unit).any()
    finer = new_network(arcs, residual, excess)
    maximise_flow(finer)
    mask[nodes] = _settle(finer, capacities, unary, shift + gain, whole, side)
    return mask


@kernel
def _truncate(values: Array, scale: float, bound: float, units: Array) -> bool:
    whole = True
    for i in range(len(values)):
        value = max(-bound, min(values[i], bound))
        units[i] = np.int64(value * scale)
        whole &= units[i] * (1 / scale) == value
    return whole
