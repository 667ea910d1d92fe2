"""Check that a cut bound's weights and parabola lie below every cut.

The parabola's witness uses some of each edge's weight. If that and the bound's own weights add up
to no more than the cut's, it remains to show that the witness's cut is above the parabola.

For λ2 this is the Rayleigh quotient of a set's indicator, less its mean.

For a routing, let π be each node's share of the mass, and μ(C) = π(S ∩ C) / π(C). The *load* of an
edge is the sum of the absolute values of the flows on it, so the load on the cut of S is at least
the sum over the flows of the net amount that leaves S. A round has nested clusters, and:

1. A flow spreads each cluster C over its parent P, in proportion to π. It takes π(C)·|μ(C) - μ(P)|
   across the cut.
2. A cluster that is not divided is first gathered at its hub h, which then stands for it in 1. That
   takes the sum of π_i·|[i in S] - [h in S]| across.
3. So each node i pays π_i times each step of a chain from [i in S] to μ = π(S). By the triangle
   inequality the total is at least Σ π_i·|[i in S] - μ| = 2μ(1 - μ).

A flow that misses its demands by d in all takes at most d/2 less across. The solver's code works
the flows out from a round's clusters and trees, but none is trusted: each property above is checked
on the numbers.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.compile.energy import Reducer, padded
from graphseg.costs.compile.stars import Stars
from graphseg.graph.core import Graph
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.eigenvalues import second_eigenvalue_exceeds
from graphseg.solve.methods.hull.form import CutBound, Routing
from graphseg.solve.methods.hull.routing.clusters import NO_CLUSTER, ClusterLevel
from graphseg.solve.methods.hull.routing.graph import RoutingGraph

# The relative error that is allowed in a sum of weights or of masses.
SUM_ROUNDING = 1e-12
# Another machine rounds electrical flows differently, which may overload an edge by this share.
MAX_OVERLOAD = 1e-9
# The proof rests on these two, so they are not taken from the solver.
# Leaving a share ε of the mass out lowers 2μ(1 - μ) by less than this times ε.
ERROR_PER_UNROUTED_SHARE = 4
# A star of at most so many members uses its greatest load, and a larger one half of all its load.
MAX_UNPOOLED_STAR = 3


def checked_cut_bound(bound: CutBound, reducer: Reducer, cut: Floats, mass: Floats) -> CutBound:
    """Check the weights that a bound uses in all its parts, and lower it by any slight overload."""
    require(mass.min() >= 0, "a cut bound needs a mass that is not negative")
    of_hull = np.zeros(reducer.network.n_edges) if bound.weights is None else bound.weights
    _check_weights(of_hull, cut)
    require(bound.shortfall >= 0, "the shortfall is negative")

    witness = bound.witness
    if witness is None:
        require(not bound.curvature, "a parabola is unproved")
        used = of_hull
    elif isinstance(witness, Routing):
        require(reducer.stars is not None, "a parabola is unproved")
        assert reducer.stars is not None
        load = _checked_load(witness, bound, reducer.stars.graph, mass)
        used = of_hull + _weights_under(load, reducer.stars, n_own=len(mass))
    else:
        _check_weights(witness, cut)
        require(not reducer.network.directed, "a parabola is unproved")
        graph = reducer.network.with_weights(witness)
        require(second_eigenvalue_exceeds(graph, mass, bound.curvature), "λ2 is lower than claimed")
        used = of_hull + witness

    fits = (used <= cut * (1 + MAX_OVERLOAD)).all()
    require(fits, "a bound uses more weight than an edge has")
    is_overloaded = used > cut * (1 + SUM_ROUNDING)
    if not is_overloaded.any():
        return bound
    return bound.times(float((cut[is_overloaded] / used[is_overloaded]).min()))


def _check_weights(weights: Floats, cut: Floats) -> None:
    is_valid = weights.shape == cut.shape and (weights >= 0).all()
    require(is_valid, "a weight is negative, or missing")


def _weights_under(load: Floats, stars: Stars, n_own: int) -> Floats:
    """Return the weights that carry a load.

    An edge whose head is not one of the `n_own` nodes is in a star. See `costs.compile.stars`.
    """
    heads = stars.graph.heads
    is_pooled = (heads >= n_own) & (np.bincount(heads)[heads] > MAX_UNPOOLED_STAR)
    half_of_star = np.bincount(heads, load)[heads] / 2
    return stars.on_network(np.where(is_pooled, half_of_star, load))


def _checked_load(routing: Routing, bound: CutBound, graph: Graph, mass: Floats) -> Floats:
    """Check that a routing proves a bound's parabola, and return its load on each edge."""
    tails, heads = graph.tails[routing.edges], graph.heads[routing.edges]
    auditor = _RoundAuditor(tails, heads, share=padded(mass / mass.sum(), graph))
    network = RoutingGraph.of(graph.n_nodes, tails, heads, np.ones(len(tails)), mass)

    load = np.zeros(graph.n_edges)
    error = 0.0
    for factor, drawn in zip(routing.factors, routing.rounds, strict=True):
        round_load, round_error = auditor.check_round(drawn.route(network))
        np.add.at(load, routing.edges, abs(factor) * round_load)
        error += abs(factor) * round_error

    # 2μ(1 - μ) is mass(S)·mass(~S) / (all mass), times 2 / (all mass).
    curvature = 2 * routing.factors.sum() / mass.sum()
    is_steep_enough = bound.curvature <= curvature * (1 + SUM_ROUNDING)
    require(is_steep_enough, "the routing proves a flatter parabola")
    require(error <= bound.shortfall, "the routing's flows miss their demands")
    return load


class _RoundAuditor(NamedTuple):
    """The edges on which flows run, and each node's share π of the mass."""

    tails: Array
    heads: Array
    share: Floats

    def check_round(self, levels: Iterable[ClusterLevel]) -> tuple[Floats, float]:
        """Return a round's load, and the most by which it can fall short of 2μ(1 - μ) on a cut."""
        load = np.zeros(len(self.tails))
        error = 0.0
        # The first parent is all that is routed. The later ones are the clusters that were checked.
        parents = None
        for level in levels:
            if parents is None:
                parents = np.where(level.parents >= 0, 0, NO_CLUSTER)
                error += ERROR_PER_UNROUTED_SHARE * self.share[parents < 0].sum()
            level = _among(level, parents)
            _check_nesting(level)
            for flow, supply in self._flows_and_supplies(level):
                load += abs(flow)
                error += self._missed(flow, supply)
            parents = np.where(level.is_last, NO_CLUSTER, level.hubs)
        require(parents is not None and parents.max() < 0, "the clusters stop short of their hubs")
        return load, error

    def _flows_and_supplies(self, level: ClusterLevel) -> Iterator[tuple[Floats, Floats]]:
        """Yield each flow of a level, with the net amount that should leave each node.

        One flow serves many clusters. Their loads add up only if it keeps within each.
        """
        parents, hubs = level.parents, level.hubs
        takes_part = parents >= 0
        own_mass = self.share * takes_part

        # Step 2, after which the mass of a last cluster is at its hub.
        joins_clusters = hubs[self.tails] != hubs[self.heads]
        require(not level.gathering[joins_clusters].any(), "a flow leaves its cluster")
        gathered = np.where(level.is_last, self._sums(hubs, self.share)[:-1], own_mass)
        yield level.gathering, own_mass - gathered

        # Step 1, for one child of every parent at a time.
        joins_parents = parents[self.tails] != parents[self.heads]
        parent_mass = self._sums(parents, self.share)[parents]
        share_of_parent = np.zeros(len(self.share))
        np.divide(
            self.share, parent_mass, out=share_of_parent, where=takes_part & (parent_mass > 0)
        )
        commodity = 0
        for block in level.flows:
            for flow in block.T:
                require(not flow[joins_parents].any(), "a flow leaves its parent")
                sent = gathered * (level.commodities == commodity)
                received = self._sums(parents, sent)[parents] * share_of_parent
                yield flow, sent - received
                commodity += 1
        require(commodity > level.commodities[takes_part].max(), "a cluster's mass is not spread")

    def _missed(self, flow: Floats, supply: Floats) -> float:
        """Return the most by which a flow can take less across a cut than its supplies need."""
        net_outflow = self._sums(self.tails, flow) - self._sums(self.heads, flow)
        return float(abs(net_outflow - np.r_[supply, 0]).sum()) / 2

    def _sums(self, nodes: Array, terms: Floats) -> Array:
        """Add terms up by node. Those of `NO_CLUSTER` go into one more entry, at the end."""
        n_entries = len(self.share) + 1
        return np.bincount(nodes % n_entries, terms, n_entries)


def _among(level: ClusterLevel, parents: Array) -> ClusterLevel:
    """Return a level with the parents that it must have, and without the nodes that have none."""
    takes_part = parents >= 0
    hubs = np.where(takes_part, level.hubs, NO_CLUSTER)
    return level._replace(parents=parents, hubs=hubs, is_last=takes_part & level.is_last)


def _check_nesting(level: ClusterLevel) -> None:
    """Check that the clusters divide their parents, and that siblings have separate commodities."""
    nodes = np.flatnonzero(level.parents >= 0)
    hubs = level.hubs[nodes]
    traits = level.parents, level.hubs, level.is_last, level.commodities
    is_like_its_hub = (hubs >= 0).all() and all((x[nodes] == x[hubs]).all() for x in traits)

    distinct_hubs = np.unique(hubs)
    places = np.column_stack([level.parents[distinct_hubs], level.commodities[distinct_hubs]])
    are_separate = len(np.unique(places, axis=0)) == len(distinct_hubs)
    has_a_commodity = level.commodities[nodes].min() >= 0
    require(is_like_its_hub and are_separate and has_a_commodity, "the clusters are not nested")
