"""Check that a relaxation's network and parabola lie below every cut."""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from graphseg._arrays import Array, Floats
from graphseg.graph.core import Graph
from graphseg.solve.evidence import Relaxation, Round, Routing
from graphseg.solve.verify.regions import require

ROUNDING = 1e-12


def check_relaxation(relaxation: Relaxation, network: Graph, cut: Floats, mass: Floats) -> None:
    """Check that the weights which the relaxation uses, in all its parts, are within the cut's."""
    require(mass.min() >= 0, "a floor needs a mass that is not negative")
    used = np.zeros(network.n_edges) if relaxation.network is None else relaxation.network.weights
    witness, curvature = relaxation.witness, relaxation.curvature
    require(
        not curvature or (witness is not None and not network.directed), "a parabola is unproved"
    )
    if isinstance(witness, Graph):
        require(_second_eigenvalue_exceeds(witness, mass, curvature), "λ2 is lower than claimed")
        used = used + witness.weights
    elif isinstance(witness, Routing):
        roads = network.tails[witness.edges], network.heads[witness.edges]
        used, missed = used.copy(), 0.0
        for factor, routed in zip(witness.factors, witness.rounds, strict=True):
            load, error = _load(routed, roads, mass / mass.sum())
            np.add.at(used, witness.edges, abs(factor) * load)
            missed += abs(factor) * error
        most = 2 * witness.factors.sum() / mass.sum()
        require(curvature <= most * (1 + ROUNDING), "the routing proves a flatter parabola")
        require(missed <= relaxation.shortfall, "the routing's flows miss their demands")
    require(bool((used <= cut * (1 + ROUNDING)).all()), "a floor uses more weight than an edge has")


def _load(routed: Round, roads: tuple[Array, Array], share: Floats) -> tuple[Floats, float]:
    """Return a round's load, and the most by which it can fall short of 2μ(1 - μ) on any cut."""
    (tails, heads), n_nodes = roads, len(share)

    def sums(labels: Array, terms: Floats) -> Array:
        """Add up by label. Those labelled -1 go into a last entry."""
        return np.bincount(labels % (n_nodes + 1), terms, n_nodes + 1)

    def miss(flow: Floats, supply: Floats) -> float:
        return float(abs(sums(tails, flow) - sums(heads, flow) - np.r_[supply, 0]).sum()) / 2

    load, error, parents = np.zeros(len(tails)), 0.0, None
    for tier in routed.tiers():
        if parents is None:
            parents = np.where(tier.parents >= 0, 0, -1)
            error += 4 * share[parents < 0].sum()
        is_in, hubs = parents >= 0, np.where(parents >= 0, tier.hubs, -1)
        traits = np.array([parents, hubs, tier.is_last, tier.turns])[:, is_in]
        is_nested = (hubs[is_in] >= 0).all() and (
            traits == traits[:, np.cumsum(is_in)[hubs[is_in]] - 1]
        ).all()
        heads_of = np.unique(hubs[is_in])
        is_ordered = len(np.unique(parents[heads_of] * n_nodes + tier.turns[heads_of])) == len(
            heads_of
        )
        require(
            is_nested and is_ordered and tier.turns[is_in].min() >= 0, "the clusters are not nested"
        )

        # One flow serves many clusters, which is sound only if it keeps within each.
        is_last = is_in & tier.is_last
        require(not tier.gathering[hubs[tails] != hubs[heads]].any(), "a flow leaves its cluster")
        start = np.where(is_last, sums(hubs, share)[:-1], share * is_in)
        load, error = (
            load + abs(tier.gathering),
            error + miss(tier.gathering, share * is_in - start),
        )
        crosses, in_parent, turn = (
            parents[tails] != parents[heads],
            sums(parents, share)[parents],
            0,
        )
        within = np.divide(share, in_parent, out=np.zeros(n_nodes), where=is_in & (in_parent > 0))
        for flow in (flow for block in tier.flows for flow in block.T):
            require(not flow[crosses].any(), "a flow leaves its cluster")
            own = start * (tier.turns == turn)
            error += miss(flow, own - sums(parents, own)[parents] * within)
            load, turn = load + abs(flow), turn + 1
        require(turn > tier.turns[is_in].max(), "a cluster's mass is not spread")
        parents = np.where(is_last, -1, hubs)
    require(parents is not None and parents.max() < 0, "the clusters stop short of their hubs")
    return load, error


def _second_eigenvalue_exceeds(graph: Graph, mass: Floats, sigma: float) -> bool:
    """By Sylvester's law, L - σ·diag(mass) then has just one pivot that is not positive."""
    weights, nodes = graph.to_scipy(), (graph.degrees > 0) | (mass > 0)
    matrix = scipy.sparse.diags_array(graph.degrees - sigma * mass) - weights
    factors = scipy.sparse.linalg.splu(
        scipy.sparse.csc_array(scipy.sparse.csr_array(matrix)[nodes][:, nodes]),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    is_symmetric = np.array_equal(factors.perm_r, factors.perm_c)
    return is_symmetric and np.count_nonzero(factors.U.diagonal() <= 0) == 1
