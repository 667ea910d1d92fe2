"""Certificates of cuts: a flow that proves them, and a checker that runs no solver.

Let f be a flow within the capacities, and let b[i] = offset[i] + (the net flow out of i). Any set S
has cut(S) ≥ the net flow out of S, so its cost at λ is at least the sum over S of
b[i] - λ·slope[i]. A set that holds just the nodes where this is negative, and whose cut f
saturates, meets that bound and is therefore a minimiser. If b[i] = level[i]·slope[i] at every node,
one flow proves this for every λ at once.
"""

import math

import numpy as np

from graphseg._arrays import Array, Floats, sealed
from graphseg.flow.exact import rounded
from graphseg.flow.infinities import without_infinite_arcs
from graphseg.flow.push_relabel import maximise_flow
from graphseg.graph.core import Graph

# Relative to a node's own terms and flows, and to the most that any node could carry.
LOCAL_TOLERANCE, GLOBAL_TOLERANCE = 1e-9, 1e-13


class CertificateError(ValueError):
    """A certificate does not prove its result."""


def edge_flows(graph: Graph, arc_flows: Array) -> Array:
    """Turn the net flow on each arc into the flow on each edge, from tail to head."""
    flows = np.zeros(graph.n_edges, arc_flows.dtype)
    flows[graph.tails != graph.heads] = arc_flows[graph.edge_arcs]
    return np.maximum(flows, 0) if graph.directed else flows


def find_certificate(graph: Graph, offset: Array, slope: Array, levels: Floats) -> Floats:
    """Return the flow on each edge that proves these levels, if they are right.

    Edges between levels are full. Within a level, a maximum flow balances what they leave over.
    """
    capacities, offset, strength = without_infinite_arcs(graph, offset)
    arcs = graph.arcs
    tails = arcs.head[arcs.reverse]
    lower, higher = levels[tails] < levels[arcs.head], levels[tails] > levels[arcs.head]
    across = np.where(lower, capacities, 0.0) - np.where(higher, capacities[arcs.reverse], 0)
    left = (
        offset
        + np.bincount(tails, across, graph.n_nodes)
        - np.where(np.isfinite(levels), levels, 0) * slope
    )
    network, shift, *_ = rounded(arcs, np.where(lower | higher, 0.0, capacities), left, strength)
    within = network.residual.copy()
    maximise_flow(network)
    return sealed(edge_flows(graph, across + np.ldexp(within - network.residual, -shift)))


def check_certificate(
    graph: Graph, offset: Array, slope: Array, levels: Floats, flows: Floats
) -> None:
    """Raise `CertificateError` unless the flows prove that {levels < λ} is optimal for every λ."""
    _, offset, strength = without_infinite_arcs(graph, offset)
    most = graph.weights.astype(float)
    least = np.zeros_like(most) if graph.directed else -most
    # An excess that the solver rounded away can be carried to any node, however light.
    noise = GLOBAL_TOLERANCE * strength * np.sqrt(graph.n_nodes + graph.n_edges)
    rising = levels[graph.tails] < levels[graph.heads]
    falling = levels[graph.tails] > levels[graph.heads]
    for fault, bad in (
        ("is outside its capacity", ~((least - noise <= flows) & (flows <= most + noise))),
        (
            "does not fill the cut",
            rising & (flows < most - noise) | falling & (flows > least + noise),
        ),
    ):
        if bad.any():
            raise CertificateError(f"the flow on edge {graph.edge_name(int(bad.argmax()))} {fault}")

    n_nodes, finite = graph.n_nodes, np.isfinite(levels)
    balance = (
        offset + np.bincount(graph.tails, flows, n_nodes) - np.bincount(graph.heads, flows, n_nodes)
    )
    target = np.where(finite, levels, 0) * slope
    pinned = np.isinf(offset)
    scale = np.abs(np.where(pinned, 0, offset)) + np.abs(target)
    tolerance = noise + LOCAL_TOLERANCE * scale + GLOBAL_TOLERANCE * scale[finite].sum()
    tolerance += math.ulp(0) * (1 + slope[finite]).sum()  # a level may have underflowed
    bad = (levels < np.inf) & (balance - target > tolerance)
    bad |= (levels > -np.inf) & (target - balance > tolerance)
    bad |= ~finite & ~pinned & (slope > 0)
    if bad.any():
        raise CertificateError(
            f"the flow does not balance at node {graph.nodes[int(bad.argmax())]!r}"
        )
