"""Sets and partitions under costs on groups, where the answer is known."""

import itertools

import attrs
import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cliques, cut, hypercut, minimum, node_boundary, size
from graphseg.costs.compile import gadgets
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_cut.check import LinearTrees
from graphseg.solve.methods.each_part.check import NegativeEdges
from graphseg.solve.methods.eigenvalues.check import Eigenvalues
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.check_cut_bounds import checked_cut_bound
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.router import Router

PATH = nx.path_graph(7)
SEARCH = [method for method in gs.METHODS if method.key == "search"]


def ring(n_blocks, block):
    """Blocks that many hyperedges hold together, and one hyperedge from each to the next."""
    n_nodes = n_blocks * block
    inner = [
        [start + (i + step) % block for step in steps]
        for start in range(0, n_nodes, block)
        for i, steps in itertools.product(range(block), [(0, 1, 3), (0, 2, 5, 7, 8)])
    ]
    links = [
        [(start + step) % n_nodes for step in (-2, -1, 0, 1)] for start in range(0, n_nodes, block)
    ]
    return inner + links, nx.empty_graph(n_nodes)


EDGES, NODES = ring(4, 12)
EXPANSION = hypercut(EDGES) / minimum(size(), ~size())


def proved(*arguments, **options):
    solution = gs.minimize(*arguments, **options)
    assert solution.guarantee is gs.Guarantee.EXACT
    solution.verify()
    return solution


def test_the_densest_subgraph_by_triangles_needs_only_flows():
    graph = nx.disjoint_union(nx.complete_bipartite_graph(15, 15), nx.lollipop_graph(6, 9))
    solution = proved(size() / cliques(3), graph)
    assert (solution.nodes, solution.value) == (set(range(30, 36)), 6 / 20)
    assert solution.proof == "no cut has a lower ratio"
    assert list(gs.chain(size() / cliques(3), graph).sizes) == [6]


@pytest.mark.parametrize(
    ("penalty", "paid"),
    [
        (None, 1),
        (lambda inside, total: np.minimum(inside, total - inside), 1),
        (lambda inside, total: inside * (total - inside) / total, 3 / 4),
        (lambda inside, total: np.sqrt(np.minimum(inside, 2 * (total - inside))), 1),
    ],
)
def test_concave_penalties_need_only_flows(penalty, paid):
    edges = [*EDGES[:-4], [0, 12, 13, 14], [1, 24, 25, 26]]
    cost = hypercut(edges, np.full(len(edges), 0.1), penalty) / size()
    solution = proved(cost, NODES, include=[0], exclude=[12, 24, 36])
    assert solution.value == pytest.approx(0.2 * paid / 12)
    assert solution.proof == "no cut has a lower ratio"


def test_a_global_minimum_cut_is_never_of_auxiliary_nodes_alone():
    assert proved(hypercut(EDGES), NODES).value == 2
    assert proved(hypercut(EDGES) + size(), NODES, proper=False).value == 9
    assert proved(hypercut(EDGES) - size(), NODES).value == 8 - 47


def test_expansions_are_proved_by_the_tree():
    assert proved(EXPANSION, NODES).value == 2 / 24
    solution = proved(node_boundary() / minimum(size(), ~size()), nx.ladder_graph(15))
    assert solution.value == 2 / 15


def test_a_size_limit_is_proved_by_multipliers():
    graph = nx.disjoint_union(nx.turan_graph(21, 3), nx.complete_graph(6))
    assert proved((-cliques(3)).subject_to(size() <= 6), graph).nodes == set(range(21, 27))


def test_a_shape_that_no_flow_takes_is_enumerated_or_searched():
    pairs = [(i, i + 1) for i in range(39)]
    wanted = hypercut([range(40)], penalty=lambda inside, _: (inside - 13) ** 2 + inside % 2 / 2)
    found = gs.minimize(wanted + hypercut(pairs), nx.empty_graph(40), methods=SEARCH)
    assert (found.value, found.guarantee) == (1.5, gs.Guarantee.HEURISTIC)
    assert proved(wanted + hypercut(pairs), nx.empty_graph(40), exclude=range(15, 40)).value == 1.5


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("key", ["ratio", "hull"])
def test_gadgets_that_do_not_fit_only_weaken_the_bound(monkeypatch, sign, key):
    monkeypatch.setattr(gadgets, "MAX_GADGET_ARCS", 0)
    arch = hypercut([range(8)], penalty=lambda inside, total: inside * (total - inside))
    for cost in (sign * arch + size() / 8, sign * (arch + 1) ** 3):
        methods = [method for method in gs.METHODS if method.key == key]
        found = gs.minimize(cost, nx.empty_graph(8), include=[0], exclude=[1], methods=methods)
        assert found.lower_bound <= testing.brute_force(cost, found.graph)[0]
        found.verify()


@pytest.mark.parametrize(("count", "share"), [(2, 1), (3, 1), (4, 1 / 2), (5, 2 / 5)])
def test_a_routing_may_use_all_of_a_hyperedge_and_no_more(count, share):
    """Each member carries this share of the weight, which is tight on the cut of one node."""
    problem = Problem.of_set(hypercut([range(count)]) / size(), gs.as_graph(nx.empty_graph(count)))
    (plain,), reducer, ones = (
        plain_bounds(problem, np.inf),
        problem.canonical.reducer,
        np.ones(count),
    )
    router = Router(plain, reducer.stars, ones, np.random.default_rng(0))
    router.improve(1.0)
    bound = router.cut_bound()
    assert bound.curvature * (count - 1) / count == pytest.approx(share)
    checked_cut_bound(bound, reducer, plain.weights, ones)
    with pytest.raises(gs.CertificateError, match="more weight than an edge has"):
        checked_cut_bound(bound, reducer, 0.99 * plain.weights, ones)


def test_branch_and_price_declines_groups():
    assert "price" in gs.explain(cut(), PATH, n_clusters=3, enumerate_up_to=0)
    assert "price" not in gs.explain(cut() + node_boundary(), PATH, n_clusters=3, enumerate_up_to=0)


def test_a_chain_grows_along_the_groups():
    assert gs.chain(EXPANSION, NODES, include=[17]).best(max_size=14).nodes == set(range(12, 24))


def test_a_hierarchy_keeps_the_groups_within_each_part():
    tree = gs.hierarchy(NODES, cost=EXPANSION)
    assert len(set(zip(fcluster(tree, 4, "maxclust"), np.arange(48) // 12, strict=True))) == 4
    cost = node_boundary() / (size() * ~size())
    tree = gs.hierarchy(nx.path_graph(16), cost=cost)
    assert len(set(zip(fcluster(tree, 4, "maxclust"), np.arange(16) // 4, strict=True))) == 4


@pytest.mark.parametrize(("k", "value"), [(2, 2), (8, 8)])
def test_a_balanced_partition_coarsens_along_the_groups(k, value):
    edges, graph = ring(8, 50)
    names = np.random.default_rng(0).permutation(400)
    cost = hypercut([names[edge] for edge in edges])
    assert gs.partition(graph, k, cost=cost, imbalance=0.02, methods=SEARCH).value == value


def test_a_cost_on_groups_can_choose_the_number_of_parts():
    found = gs.partition(NODES, cost=hypercut(EDGES) + size() ** 2 / 48)
    assert list(found.labels) == list(np.arange(48) // 12)


def test_only_the_edges_connect_a_part():
    cost = hypercut([(i, i + 15) for i in range(15)]).subject_to(costs.connected())
    found = gs.partition(nx.cycle_graph(30), 3, cost=cost, imbalance=0)
    assert found.value == 15


def test_a_function_is_searched_from_the_groups():
    cost = EXPANSION + costs.from_function(lambda graph, mask: 0)
    assert gs.minimize(cost, NODES).value == 2 / 24


LOPSIDED = hypercut([range(5)], penalty=lambda inside, _: inside == 1)
UNSPLIT = Branching.of_root()


@pytest.mark.parametrize(
    ("cost", "k", "certificate", "message"),
    [
        (LOPSIDED / size(), None, HullTree(0, UNSPLIT, ()), "no mirror images"),
        (LOPSIDED - cut(), None, LinearTrees(True, np.arange(len(PATH)), ()), "not those of"),
        (cut() + hypercut([range(5)]), 3, NegativeEdges(), "no cut between the parts"),
        ((cut() + hypercut([range(5)])) / size(), 3, Eigenvalues(), "no certificate for such"),
    ],
)
def test_a_proof_about_edges_does_not_pass_for_groups(cost, k, certificate, message):
    found = gs.partition(PATH, k, cost=cost) if k else gs.minimize(cost, PATH)
    with pytest.raises(gs.CertificateError, match=message):
        attrs.evolve(found, certificate=certificate).verify()
