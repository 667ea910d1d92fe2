"""Integer scaling: one minimum cut that is exact for floats, however far apart their magnitudes.

Capacities and terms are multiplied by 2**shift and rounded toward zero, to integers of about 59
bits, in which a flow makes no error. Each of the m arcs and n terms loses less than one unit, so
the digits dropped could move less than m + n units of flow in all. That is the *margin*. Under a
maximum flow of the integers, an excess or a residual above the margin outlasts any such change:

1. A node that such an excess reaches through such residuals is on the source side of the true cut.
2. A node that reaches such a deficit through them is on its sink side.

Nearly always these decide every node. If some are left, the next digits are appended to the
residuals around them, and the solve goes on from the flow that it has. This is capacity scaling,
many bits at a time.

Gabow (1985). Scaling algorithms for network problems. J. Computer and System Sciences 31(2).
"""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask, read_only
from graphseg._jit import kernel
from graphseg.flow.boykov_kolmogorov import grow_trees, repair_trees, suits_trees
from graphseg.flow.network import SINK_SIDE, SOURCE_SIDE, UNDECIDED, Network, new_network
from graphseg.flow.push_relabel import maximise_flow
from graphseg.flow.warm_start import push_through_forest
from graphseg.graph.arcs import Arcs, induced

# A node's strength is scaled to this many bits. Its excess stays below 6 times that, in 63 bits.
BITS = 59
# No node's arcs can carry this much, so it fixes the node's side.
UNLIMITED_EXCESS = 2 << BITS
# No float is finer than 2**-1074.
MAX_SHIFT = 1074
# 2**shift could overflow above this shift, so the values are first scaled by 2**PRELIMINARY_SHIFT.
MAX_SINGLE_SHIFT = 1000
PRELIMINARY_SHIFT = 100
# About so many arcs show by what factor the capacities have changed since an earlier cut.
N_SAMPLED_ARCS = 500


class ScaledProblem(NamedTuple):
    """The problem of minimising cut(S) + sign·unary(S), and its network in units of 2**-shift."""

    network: Network
    shift: int
    capacities: Array
    unary: Array
    sign: int
    strength: float  # no node's arcs in, or out, add up to more
    is_exact: bool  # whether rounding lost no digit
    has_trees: bool = False  # whether the network has the sides and parents of an earlier solve

    @property
    def margin(self) -> int:
        """How many units of flow the dropped digits could add."""
        return 0 if self.is_exact else _margin(self.network)


def scale_to_integers(
    arcs: Arcs, capacities: Array, unary: Array, strength: float, sign: int = 1
) -> ScaledProblem:
    """Round a problem to integers, with no flow yet."""
    strength = strength or 1.0
    _, exponent = math.frexp(strength)
    shift = min(BITS - exponent, MAX_SHIFT)
    residual, exact_arcs = _to_units(capacities, 1, shift, strength)
    excess, exact_terms = _to_excess(unary, sign, shift, strength)
    network = new_network(arcs, residual, excess)
    is_exact = exact_arcs and exact_terms
    return ScaledProblem(network, shift, capacities, unary, sign, strength, is_exact)


def with_terms(solved: ScaledProblem, unary: Array) -> ScaledProblem:
    """Return a copy of a solved problem, with its flow and other terms."""
    is_comparable = unary.dtype == solved.unary.dtype
    changed = np.flatnonzero(unary != solved.unary) if is_comparable else slice(None)
    sign, shift, strength = solved.sign, solved.shift, solved.strength
    old_excess, _ = _to_excess(solved.unary[changed], sign, shift, strength)
    new_excess, is_exact = _to_excess(unary[changed], sign, shift, strength)

    old = solved.network
    network = new_network(old.arcs, old.residual.copy(), old.excess.copy())
    network.excess[changed] += new_excess - old_excess
    network.side[:] = old.side
    network.parent[:] = old.parent
    problem = solved._replace(network=network, unary=unary, is_exact=solved.is_exact and is_exact)
    # Trees serve only under the margin that they were read with.
    return problem._replace(has_trees=problem.margin == solved.margin)


def adopt_flow(problem: ScaledProblem, earlier: ScaledProblem) -> None:
    """Give a problem with no flow as much of an earlier one's, on the same arcs, as fits.

    The flow is scaled as most of the capacities are.
    """
    network = problem.network
    residual, excess = network.residual, network.excess
    old_capacities, _ = _to_units(earlier.capacities, 1, earlier.shift, earlier.strength)
    old_flow = old_capacities - earlier.network.residual
    scaled = old_flow * _median_ratio(residual, old_capacities)
    flow = scaled.clip(-(2**BITS), 2**BITS).astype(np.int64)
    flow = flow.clip(-residual[network.reverse], residual)
    residual -= flow
    # The running sum may wrap around, but its differences are right.
    running_sum = np.r_[0, flow.cumsum()]
    excess -= np.diff(running_sum[network.first])


def _median_ratio(new: Array, old: Array) -> float:
    """Estimate the median of new / old where that is defined, or else return 0."""
    stride = 1 + len(old) // N_SAMPLED_ARCS
    new, old = new[::stride], old[::stride]
    ratios = np.sort(new[old > 0] / old[old > 0])
    return float(ratios[len(ratios) // 2]) if len(ratios) else 0.0


def smallest_minimiser(problem: ScaledProblem, threads: int | None) -> Mask:
    """Return the smallest minimiser or, if the sign is -1, the complement of the largest.

    The problem's network is left with a maximum flow.
    """
    network, margin = problem.network, problem.margin
    if problem.has_trees:
        is_solved = repair_trees(network, 0)
    elif suits_trees(network):
        is_solved = grow_trees(network, threads)
    else:
        push_through_forest(network)
        is_solved = False
    if is_solved and margin:
        # A repair of a maximum flow moves none of it, and only drops the links that are in doubt.
        is_solved = repair_trees(network, margin) and _is_decided(network)
    if not is_solved:
        maximise_flow(network, margin)

    side = SOURCE_SIDE if problem.sign > 0 else SINK_SIDE
    if not margin or _is_decided(network):
        return network.side == side  # type: ignore[no-any-return]
    unary = problem.sign * problem.unary.astype(float)
    return _refine(network, problem.capacities, unary, problem.shift, side)


def _refine(network: Network, capacities: Array, unary: Array, shift: int, side: int) -> Mask:
    """Return one side of a cut, after solving with more digits what its margin left in doubt."""
    mask: Mask = network.side == side
    nodes, arcs, old_arcs = _around_undecided(network)
    sides = network.side[nodes]
    is_undecided = sides == UNDECIDED
    capacities = capacities[old_arcs]
    unary = np.where(is_undecided, unary[nodes], 0)

    # A residual above the margin cannot fill, so it is cut down, which makes room for more digits.
    max_residual = _margin(network) + 1
    max_degree = int(np.diff(arcs.first).max(initial=0))
    n_bits = BITS - ((max_residual + 1) * (max_degree + 1)).bit_length()
    residual = np.minimum(network.residual[old_arcs], max_residual) << n_bits
    residual += _next_digits(capacities, shift, n_bits)
    excess = np.where(is_undecided, network.excess[nodes], 0) << n_bits
    excess -= _next_digits(unary, shift, n_bits)
    excess[sides == SOURCE_SIDE] = UNLIMITED_EXCESS
    excess[sides == SINK_SIDE] = -UNLIMITED_EXCESS

    unit = max(math.ldexp(1, -shift - n_bits), math.ulp(0))
    is_exact = not np.fmod(capacities, unit).any() and not np.fmod(unary, unit).any()
    finer = new_network(arcs, residual, excess)
    maximise_flow(finer, 0 if is_exact else _margin(finer))
    if is_exact or _is_decided(finer):
        mask[nodes] = finer.side == side
    else:
        mask[nodes] = _refine(finer, capacities, unary, shift + n_bits, side)
    return mask


def _around_undecided(network: Network) -> tuple[Array, Arcs, Array]:
    """Return the undecided nodes with their neighbours, their arcs, and each arc's old index."""
    is_kept = network.side == UNDECIDED
    leaves_undecided = np.repeat(is_kept, np.diff(network.first))
    is_kept[network.head[leaves_undecided]] = True
    nodes = np.flatnonzero(is_kept).astype(np.uint32)
    arcs, old_arcs = induced(network.arcs, nodes, leaves_undecided)
    return nodes, arcs, old_arcs


def _next_digits(values: Array, shift: int, n_bits: int) -> Array:
    """Return the first `n_bits` of what rounding to units of 2**-shift drops."""
    dropped = np.fmod(values, 2.0**-shift)
    digits: Array = np.ldexp(dropped, shift + n_bits)
    return digits.astype(np.int64)


def _margin(network: Network) -> int:
    return len(network.residual) + len(network.excess)


def _is_decided(network: Network) -> bool:
    return UNDECIDED not in network.side.tobytes()  # bytes are searched faster than a small array


def _to_excess(unary: Array, sign: int, shift: int, strength: float) -> tuple[Array, bool]:
    """Turn terms into excesses, by `_to_units`."""
    # A term of twice the strength decides its node as surely as a larger one.
    return _to_units(unary, -sign, shift, 2 * strength)


def _to_units(values: Array, sign: int, shift: int, bound: float) -> tuple[Array, bool]:
    """Clip to ±bound, scale by sign·2**shift and round toward zero. Say if no digit was lost."""
    if shift > MAX_SINGLE_SHIFT:
        factor = 2.0**PRELIMINARY_SHIFT
        enlarged = values.clip(-bound, bound) * factor
        return _to_units(enlarged, sign, shift - PRELIMINARY_SHIFT, bound * factor)
    units = np.empty(len(values), np.int64)
    if values.dtype.kind == "i" and 0 <= shift < BITS:
        # The bound is a float, which may lie below the integer that it stands for.
        _truncate(read_only(values), sign << shift, math.ceil(2 * bound), units)
        return units, True
    floats = read_only(values.astype(np.float64, copy=False))
    is_exact = _truncate(floats, sign * 2.0**shift, float(bound), units)
    return units, is_exact


@kernel
def _truncate(values: Array, scale: float, bound: float, units: Array) -> bool:
    is_exact = True
    for i in range(len(values)):
        value = values[i] if values[i] < bound else bound
        value = value if value > -bound else -bound
        units[i] = np.int64(value * scale)
        is_exact &= units[i] * (1 / scale) == value
    return is_exact
