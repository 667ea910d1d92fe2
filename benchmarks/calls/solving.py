"""Rows for costs, for the calls that minimise them, and for checking each method's proof."""

from functools import partial

import numpy as np
import pymetis
from partitions import instances as graphs
from rows import Calls, as_igraph, communities, mesh, nodes, row
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_digits

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, ncut, size, volume


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@row("minimize, cut + mass", "its unary_cut")
def _(inputs):
    graph, unary = inputs.grid.graph(), inputs.grid.unary
    calls = lambda: gs.minimize(cut() + mass(unary), graph), lambda: gs.unary_cut(graph, unary)
    return Calls(nodes(graph), *calls)


@row("minimize, Ncut by enumeration", "one node more")
def _(inputs):
    count = inputs.pick(14, 22)
    graph, larger = mesh(count), mesh(count + 1)
    return Calls(nodes(graph), *(partial(gs.minimize, ncut(), x) for x in (graph, larger)))


@row("minimize, Ncut", "SpectralClustering")
def _(inputs):
    graph = mesh(inputs.pick(200, 5000))
    return Calls(nodes(graph), lambda: gs.minimize(ncut(), graph), _spectral(graph, 2))


@row("minimize, global cut", "igraph's mincut")
def _(inputs):
    graph = inputs.searched
    return Calls(nodes(graph), lambda: gs.minimize(cut(), graph), as_igraph(graph).mincut)


@row("improve", "one unary_cut")
def _(inputs):
    graph = communities(inputs.pick(500, 20_000))
    start = np.arange(graph.n_nodes) < graph.n_nodes // 3
    unary = np.where(start, -0.2, 0.1) * graph.degrees
    calls = lambda: gs.improve(ncut(), graph, start), lambda: gs.unary_cut(graph, unary)
    return Calls(nodes(graph), *calls)


@row("improve, a small set", "evaluate")
def _(inputs):
    graph = communities(inputs.pick(3000, 300_000))
    start = np.arange(graph.n_nodes) < 100
    calls = (partial(call, ncut(), graph, start) for call in (gs.improve, gs.evaluate))
    return Calls(nodes(graph), *calls)


@row("n_best, ten Ncuts", "one")
def _(inputs):
    graph = communities(inputs.pick(40, 100))
    calls = lambda: gs.n_best(ncut(), graph, 10), lambda: gs.minimize(ncut(), graph)
    return Calls(nodes(graph), *calls)


@row("explain", "evaluate")
def _(inputs):
    graph, half = _half(inputs)
    calls = lambda: gs.explain(ncut(), graph), lambda: gs.evaluate(ncut(), graph, half)
    return Calls(nodes(graph), *calls)


@row("chain", "igraph's personalized_pagerank")
def _(inputs):
    graph, peer = inputs.network, as_igraph(inputs.network)
    return Calls(
        nodes(graph),
        lambda: gs.chain(costs.conductance(), graph, include=[0]).values,
        lambda: peer.personalized_pagerank(reset_vertices=[0]),
    )


@row("partition, Ncut", "SpectralClustering")
def _(inputs):
    graph = mesh(inputs.pick(300, 5000))
    return Calls(nodes(graph), lambda: gs.partition(graph, 8), _spectral(graph, 8))


@row("partition, balanced", "METIS")
def _(inputs):
    graph = mesh(inputs.pick(300, 5000))
    matrix = graph.to_scipy()
    peer = partial(pymetis.part_graph, 8, pymetis.CSRAdjacency(matrix.indptr, matrix.indices))
    return Calls(nodes(graph), lambda: gs.partition(graph, 8, imbalance=0.03), peer)


@row("partition, modularity", "igraph's Leiden")
def _(inputs):
    graph = inputs.searched
    peer = partial(as_igraph(graph).community_leiden, "modularity", n_iterations=-1)
    return Calls(nodes(graph), lambda: gs.partition(graph, cost=costs.modularity()), peer)


@row("hierarchy", "igraph's fast greedy tree")
def _(inputs):
    graph = inputs.searched
    return Calls(nodes(graph), lambda: gs.hierarchy(graph), as_igraph(graph).community_fastgreedy)


@row("CutClustering", "SpectralClustering")
def _(inputs):
    digits = load_digits().data[: inputs.pick(300, None)]
    peer = SpectralClustering(10, affinity="nearest_neighbors", random_state=0)
    calls = (partial(each.fit, digits) for each in (gs.CutClustering(10), peer))
    return Calls(f"{len(digits):,} digits", *calls)


def _spectral(graph, n_clusters):
    peer = SpectralClustering(n_clusters, affinity="precomputed", random_state=0)
    return partial(peer.fit, graph.to_scipy())


@row("evaluate_partition", "igraph's modularity")
def _(inputs):
    graph, peer = inputs.network, as_igraph(inputs.network)
    labels = np.arange(graph.n_nodes) * inputs.pick(100, 500) // graph.n_nodes
    ours = partial(gs.evaluate_partition, costs.modularity(), graph, labels)
    return Calls(nodes(graph), ours, partial(peer.modularity, labels.tolist()))


def _half(inputs):
    return inputs.network, noise(inputs.network.n_nodes) > 0


def _evaluation(name, make_cost):
    @row(name, "NumPy's sum of the cut edges")
    def _(inputs):
        graph, half = _half(inputs)
        if name == "costs.closure":
            areas = dict.fromkeys(["border", "area"], graph.degrees)
            graph = gs.Graph.from_edges(
                graph.n_nodes, graph.tails, graph.heads, node_attributes=areas
            )
        return Calls(
            nodes(graph),
            lambda: gs.evaluate(make_cost(graph), graph, half),
            lambda: graph.weights @ (half[graph.tails] != half[graph.heads]),
        )


# Making a cost does no work until it meets a graph, so each is made and then evaluated.
_COSTS = {
    "atom": lambda _: costs.atom("degrees", lambda graph: costs.Form(nodes=graph.degrees)),
    "cliques": lambda _: costs.cliques(3),
    "connected": lambda _: cut().subject_to(costs.connected()),
    "apart": lambda _: cut().subject_to(costs.apart(0, 1)),
    "together": lambda _: cut().subject_to(costs.together([0, 2])),
    "cut_ratio": lambda _: costs.cut_ratio("weight", "weight"),
    "from_function": lambda _: costs.from_function(lambda graph, mask: mask.sum()),
    **{
        x: lambda graph, x=x: getattr(costs, x)(np.arange(graph.n_nodes).reshape(-1, 5).tolist())
        for x in ("connectivity", "cut_net", "hypercut")
    },
    "mass": lambda graph: mass(graph.degrees),
    **{
        x: lambda _, x=x: getattr(costs, x)(cut())
        for x in ("log", "max_over_parts", "sqrt", "sum_over_parts", "xlogx")
    },
    **{x: lambda _, x=x: getattr(costs, x)(cut(), size()) for x in ("maximum", "minimum")},
    **{
        x: lambda _, x=x: getattr(costs, x)()
        for x in (
            *("closure", "conductance", "cut", "expansion", "map_equation", "modularity", "ncut"),
            *("node_boundary", "ratio_cut", "size", "superpixel_cut", "volume", "within"),
            "within_ncut",
        )
    },
}
_evaluation("evaluate", lambda graph: cut() / volume() + mass(graph.degrees))
for _name, _make_cost in sorted(_COSTS.items()):
    _evaluation(f"costs.{_name}", _make_cost)


def _verification(key, sizes, pose, instance=""):
    """Solve by one method and the search, and check that this method gave the bound, if any can."""

    @row(f"verify: {key}{instance}", "the solve")
    def _(inputs):
        graph = mesh(inputs.pick(*sizes))
        methods = [method for method in gs.METHODS if method.key in (key, "search")]
        solve = partial(pose(graph), methods=methods)
        result = solve()
        assert result.certificate is not None or key in ("search", "black_box"), f"{key} is idle"
        return Calls(nodes(graph), result.verify, solve)


def _set(make_cost, **options):
    return lambda graph: partial(gs.minimize, make_cost(graph), graph, **options)


def _parts(*n_clusters, **options):
    return lambda graph: partial(gs.partition, graph, *n_clusters, **options)


def _signed(graph):
    signs = {"sign": noise(graph.n_edges) + 0.3}
    return partial(gs.partition, graph.with_edge_attributes(**signs), cost=cut("sign"))


def _flow_improve(graph):
    inside = graphs.uniform(graph.n_nodes, 2)[:, 0] < 0.3
    share = graph.degrees[inside].sum() / graph.degrees[~inside].sum()
    return cut() / mass(graph.degrees * np.where(inside, 1, -share))


def _with_terms(graph):
    return cut() + mass(4 * noise(graph.n_nodes))


def _rewarded(graph):
    signed = graph.with_edge_attributes(sign=noise(graph.n_edges) + 1)
    return partial(gs.minimize, cut("sign") + mass(4 * noise(graph.n_nodes)[::-1]), signed)


def _districts(graph):
    cost = cut().subject_to(costs.connected(), size() <= graph.n_nodes // 4 + 1)
    return partial(gs.partition, graph, 4, cost=cost)


_NCUT = _set(lambda _: ncut())
_verification("enumeration", (12, 18), _NCUT)
_verification("enumeration", (8, 12), _parts(3), ", of partitions")
_verification("global_cut", (200, 5000), _set(lambda _: costs.superpixel_cut()))
_verification("ratio", (200, 50_000), _set(_with_terms), ", of a sum")
_verification("ratio", (200, 20_000), _set(lambda _: size() / costs.within(), proper=False))
_verification("ratio", (200, 2000), _set(_flow_improve), ", of FlowImprove")
_verification("roof_dual", (200, 20_000), _rewarded)
_verification(
    "pairwise",
    (200, 10_000),
    lambda graph: partial(gs.partition, graph, unary=3 * noise(graph.n_nodes, 4)),
)
_verification("each_part", (200, 2000), _parts(4, cost=cut()))
_verification("search", (200, 5000), _NCUT)
_verification(
    "black_box", (12, 100), _set(lambda _: costs.from_function(lambda _, mask: mask.sum()))
)
_verification(
    "lagrangian",
    (40, 300),
    _set(lambda graph: _with_terms(graph).subject_to(size() <= graph.n_nodes // 10)),
)
_verification(
    "lagrangian",
    (200, 5000),
    _set(lambda graph: _with_terms(graph) + 5 * costs.sqrt(size())),
    ", on a chain",
)
_verification("branch_and_price", (20, 50), _parts(cost=costs.modularity()))
_verification("listing", (20, 40), _districts)
_verification("branch_and_cut", (50, 500), _signed)
_verification("hull", (150, 500), _NCUT)
_verification("hull", (200, 20_000), _set(lambda _: ncut(), include=[0], exclude=[1]), ", seeded")
_verification("semidefinite", (30, 60), _set(lambda _: -cut()))
_verification("eigenvalues", (200, 800), _parts(4))
