"""A first flow for one cut, and when that pays. Whatever it is, the solvers finish it exactly.

A few sweeps of `over_relaxation` spare the search trees of a grid most of their paths. They need a
strong term at most nodes, since they carry flow only a short way.

A forest gets its maximum flow in one pass. A leaf passes its excess or deficit to its neighbour, as
far as their arcs allow. What stays lies behind a full arc, so the leaf can be forgotten.
"""

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, signed, unsigned
from graphseg.flow.network import NO_ARC, Network
from graphseg.flow.over_relaxation import Edges, Layout, as_levels, relax, sample
from graphseg.flow.push_relabel import push

# A smaller network is solved soon enough without a first flow.
MIN_NODES = 10_000
# Sweeps are slow to cross a network that is nearly a tree.
MIN_MEAN_DEGREE = 3
# Terms are strong if a typical one is above this share of its node's capacity.
STRONG_TERM = 1 / 32
# From this share on, they decide most nodes by themselves.
DECISIVE_TERM = 2
# Above this share, flow has only a short way to go in a forest too.
MAX_FOREST_TERM = 0.5
# So many sweeps cancel most of the terms that the trees would have to.
WARM_START_SWEEPS = 12


def has_strong_terms(network: Network) -> bool:
    """Tell whether a network is large, far from a tree, and has a strong term at most nodes."""
    n_nodes = len(network.excess)
    is_large = n_nodes >= MIN_NODES and len(network.head) >= MIN_MEAN_DEGREE * n_nodes
    return is_large and _typical_term(network) > STRONG_TERM


def has_decisive_terms(network: Network) -> bool:
    """Tell whether the terms are so strong that little flow is needed."""
    return _typical_term(network) >= DECISIVE_TERM


def _typical_term(network: Network) -> float:
    """Estimate the median size of a term, as a share of a node's mean capacity."""
    n_nodes, n_arcs = len(network.excess), len(network.head)
    node_capacity = float(network.residual[sample(n_arcs)].mean()) * n_arcs / n_nodes
    median_term = float(np.median(np.abs(network.excess[sample(n_nodes)])))
    return median_term / max(node_capacity, 1)


def push_through_forest(network: Network) -> None:
    """Push from the leaves of a large network, if it has as few edges as a forest."""
    n_nodes, n_arcs = len(network.excess), len(network.head)
    is_large_forest = n_nodes >= MIN_NODES and 0 < n_arcs < 2 * n_nodes
    if is_large_forest and _typical_term(network) < MAX_FOREST_TERM:
        _push_from_leaves(network, np.diff(network.first))


@kernel
def _push_from_leaves(network: Network, degrees: Array) -> None:
    """Push from each leaf and forget it, until none is left. Degrees count what is left."""
    residual = network.residual
    for start in range(len(degrees)):
        u = unsigned(start)
        while degrees[u] == 1:
            a = network.first[u]
            while degrees[network.head[a]] == 0:
                a = unsigned(a + 1)
            amount = max(-residual[network.reverse[a]], min(network.excess[u], residual[a]))
            push(network, u, a, amount)
            degrees[u] = 0
            u = network.head[a]
            degrees[u] -= 1


def warm_start(network: Network, layout: Layout, strip: range, stop: Array) -> None:
    """Push within a strip the flow that some sweeps find."""
    # An excess is minus a term.
    level = as_levels(network.excess[strip.start : strip.stop], -layout.unit)
    inverse_slope = np.ones_like(level)
    edges = relax(network, layout, strip.start, level, inverse_slope, WARM_START_SWEEPS, stop)
    _push_relaxed_flow(network, edges, layout.unit)


@kernel
def _push_relaxed_flow(network: Network, edges: Edges, unit: float) -> None:
    residual = network.residual
    for e in range(len(edges.arc)):
        a = edges.arc[e]
        if a != NO_ARC:
            amount = signed(edges.flow[e] * unit)
            back = network.reverse[a]
            # Single precision may have overstepped a capacity.
            push(network, network.head[back], a, max(-residual[back], min(amount, residual[a])))
