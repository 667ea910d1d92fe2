"""A round routes all the mass once. It is kept as clusters and trees, which imply its flows."""

import math
from typing import TypeAlias

import numpy as np

from graphseg._arrays import Floats
from graphseg._clock import check_time
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.solve.methods.hull.routing.clusters import sums_by_hub
from graphseg.solve.methods.hull.routing.electrical import ElectricalRound
from graphseg.solve.methods.hull.routing.graph import RoutingGraph
from graphseg.solve.methods.hull.routing.paths import TreeRound

Round: TypeAlias = ElectricalRound | TreeRound

# The error of a round is itself rounded: by this for each term, relative to that term's size.
ERROR_ROUNDING = 4 * EPSILON
# At each level, the supplies come from so many sums over the nodes.
SUMS_PER_LEVEL = 4


def carry(network: RoutingGraph, drawn: Round) -> tuple[Floats, float]:
    """Return a round's load on each edge, and by how much in all its flows miss their demands."""
    share = network.share
    to_net_outflow = network.incidence.T
    load = np.zeros(network.graph.n_edges)
    error = 0.0
    n_levels = 0
    try:
        for level in drawn.route(network):
            n_levels += 1
            sent = np.where(level.is_last, share, 0)
            gathered = sums_by_hub(level.hubs, sent)
            load += abs(level.gathering)
            error += abs(to_net_outflow @ level.gathering - sent + gathered).sum()

            n_done = 0
            for flows in level.flows:
                check_time()
                commodities = n_done + np.arange(flows.shape[1])
                load += abs(flows).sum(axis=1)
                error += abs(to_net_outflow @ flows - level.supplies(share, commodities)).sum()
                n_done += len(commodities)
    except RuntimeError:  # SuperLU met a zero pivot, with weights too far apart
        return load, math.inf

    max_degree = int(np.diff(network.graph.arcs.first).max())
    in_outflows = max_degree * load.sum()
    in_supplies = SUMS_PER_LEVEL * n_levels * len(share)
    return load, error + ERROR_ROUNDING * (in_outflows + in_supplies)
