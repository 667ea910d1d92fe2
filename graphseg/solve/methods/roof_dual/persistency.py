"""The maximum flow on the doubled graph, and the labels that it decides.

The doubled graph has two *literals* for each node i: 2i + 1 says that it is in the set, and 2i that
it is not. An arc p → q is paid if p is true and q is false, and so is its mirror image ¬q → ¬p. A
positive edge joins like literals, and a negative one unlike literals. The mean of a maximum flow
and its mirror image is a maximum flow too, and gives each edge of the graph one value.

Nothing more is paid if every residual arc holds as an implication, every literal with an excess is
true, and every one with a deficit is false. That is 2-satisfiability (Aspvall, Plass and Tarjan,
1979). It fails only in the strong components that hold both literals of their nodes.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask, sealed
from graphseg.flow.network import SOURCE_SIDE, UNDECIDED, new_network
from graphseg.flow.push_relabel import maximise_flow
from graphseg.graph.arcs import link
from graphseg.solve.methods.roof_dual.form import SignedCut

DECIDED = -1


class Persistency(NamedTuple):
    """The flow on each edge, and for each node its label or else its component."""

    flows: Array
    labels: Mask
    component: Array  # from 0, or DECIDED


def persistency(cut: SignedCut) -> Persistency:
    """Find the roof dual's flow, and label all the nodes that it can."""
    tails = 2 * cut.tails + 1
    heads = 2 * cut.heads + (cut.weights >= 0)
    capacities = abs(cut.cut_costs)
    if cut.unary.any():
        flows, side = _maximum_flow(tails, heads, capacities, cut.unary)
    else:
        flows, side = np.zeros(len(tails), np.int64), np.full(cut.n_nodes, UNDECIDED)
    labels = side == SOURCE_SIDE
    component = np.full(cut.n_nodes, DECIDED)

    is_open = side == UNDECIDED
    if is_open.any():
        is_inner = is_open[cut.tails] & is_open[cut.heads]
        forward = np.flatnonzero(is_inner & (flows < capacities[0]))
        backward = np.flatnonzero(is_inner & (-flows < capacities[1]))
        premises = np.r_[tails[forward], heads[backward]]
        conclusions = np.r_[heads[forward], tails[backward]]
        if_out, if_in = _strong_components(cut.n_nodes, premises, conclusions)
        labels |= is_open & (if_in < if_out)
        is_left = if_in == if_out
        component[is_left] = np.unique(if_in[is_left], return_inverse=True)[1]
    return Persistency(flows, labels, component)


def _maximum_flow(
    tails: Array, heads: Array, capacities: Array, unary: Array
) -> tuple[Array, Array]:
    """Return the flow along these arcs, and the side of each node's true literal.

    An arc and its mirror image each get half of the capacity, and their flows are added.
    """
    ends = np.r_[tails, heads ^ 1], np.r_[heads, tails ^ 1]
    arcs, forward = link(2 * len(unary), *(sealed(each.astype(np.int32)) for each in ends))
    along, against = np.tile(capacities // 2, 2)
    residual = np.empty(len(arcs.head), np.int64)
    residual[forward] = along
    residual[arcs.reverse[forward]] = against
    excess = np.column_stack([unary // 2, -unary // 2]).ravel()

    network = new_network(arcs, residual, excess)
    maximise_flow(network, margin=0)
    own, mirrored = (along - residual[forward]).reshape(2, -1)
    return own + mirrored, network.side[1::2]


def _strong_components(n_nodes: int, premises: Array, conclusions: Array) -> Array:
    """Return the strong components of the false and of the true literals, as two rows.

    They are numbered as a depth-first search finishes them, so no implication leads to a later one.
    """
    from scipy import sparse

    ends = np.r_[premises, conclusions ^ 1], np.r_[conclusions, premises ^ 1]
    implications = sparse.csr_array((np.ones(len(ends[0])), ends), (2 * n_nodes, 2 * n_nodes))
    _, numbers = sparse.csgraph.connected_components(implications, connection="strong")
    return np.asarray(numbers.reshape(n_nodes, 2).T)
