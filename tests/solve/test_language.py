"""Pairs, connectivity by an attribute, maxima over the parts, and shares."""

import math
import pickle
import random

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster

import graphseg as gs
from graphseg import testing
from graphseg.cli import main
from graphseg.costs import (
    apart,
    connected,
    connectivity,
    cut,
    from_function,
    hypercut,
    mass,
    max_over_parts,
    minimum,
    modularity,
    ncut,
    size,
    sum_over_parts,
    together,
    volume,
    within,
)
from graphseg.solve.certificate.reductions import Contraction
from graphseg.solve.core.contraction import contract, equivalent_contraction
from graphseg.solve.core.maxima import averaged
from graphseg.solve.core.problem import Problem

SEARCH = [method for method in gs.METHODS if method.key == "search"]
CLUB = gs.as_graph(nx.karate_club_graph(), weight=None)
PATH = nx.path_graph(6)
# A path of base edges, whose ends attract each other.
LIFTED = gs.Graph.from_edges(
    4,
    [0, 1, 2, 0],
    [1, 2, 3, 3],
    edge_attributes={"cost": [-1, -2, -1, 3], "base": [1, 1, 1, 0], "other": [1, 0, 1, 1]},
)


def grid(rows, columns):
    return gs.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns)))


def test_costs_print_and_pickle():
    cost = max_over_parts(cut()).subject_to(together(["a", "b"]), apart(1, 2), ~connected("x"))
    assert str(cost) == (
        "max_over_parts(cut) subject to together(['a', 'b']), apart(1, 2), ~connected(x)"
    )
    assert (pickle.loads(pickle.dumps(cost)) == cost) is True
    assert ~apart(1, 2) == apart(2, 1) != together([1, 2])


@pytest.mark.parametrize("given", ["ab", 3, np.array([True, False]), [[0, 1]]])
def test_together_takes_only_names(given):
    with pytest.raises(TypeError, match="together"):
        together(given)


def test_what_does_not_fit_is_refused_by_name():
    with pytest.raises(ValueError, match=r"apart\(0, 1\) cannot lie inside a minimum"):
        gs.minimize(minimum(cut().subject_to(apart(0, 1)), 3), PATH)
    with pytest.raises(ValueError, match="unknown node 9"):
        gs.minimize(cut().subject_to(together([0, 9])), PATH)
    with pytest.raises(ValueError, match="'road'"):
        gs.minimize(cut().subject_to(connected("road")), PATH)
    with pytest.raises(ValueError, match="inside another"):
        gs.partition(PATH, 3, cost=max_over_parts(sum_over_parts(cut())))


@pytest.mark.parametrize(
    ("constraint", "nodes", "is_met"),
    [
        (together([0, 3]), {0, 3}, True),
        (together([0, 3]), {1}, True),
        (together([0, 3]), {0}, False),
        (apart(0, 3), {0}, True),
        (apart(0, 3), {1}, False),
        (connected(), {0, 3}, True),
        (connected("base"), {0, 3}, False),
        (~connected("base"), {1, 2}, False),
    ],
)
def test_values_on_a_set(constraint, nodes, is_met):
    cost = size().subject_to(constraint)
    expected = len(nodes) if is_met else math.inf
    assert gs.evaluate(cost, LIFTED, nodes) == testing.exact_value(cost, LIFTED, nodes) == expected


# Pairs.


def test_modularity_with_many_pairs_is_proved_on_the_contraction():
    edges = random.Random(1).sample(sorted(nx.karate_club_graph().edges), 19)
    found = gs.partition(CLUB, cost=modularity().subject_to(*map(together, edges)))
    assert found.guarantee is gs.Guarantee.EXACT and isinstance(found.certificate, Contraction)
    assert all(found.labels[u] == found.labels[v] for u, v in edges)
    pickle.loads(pickle.dumps(found)).verify()


def test_a_contraction_of_real_weights_keeps_its_proof():
    graph = CLUB.with_weights(np.random.default_rng(0).random(CLUB.n_edges))
    found = gs.partition(graph, cost=modularity().subject_to(together([0, 1, 2])))
    assert found.guarantee is gs.Guarantee.EXACT
    found.verify()


@pytest.mark.parametrize("directed", [False, True])
def test_a_contraction_has_exactly_the_same_values(directed):
    rng = np.random.default_rng(0)
    weights = 10 ** rng.uniform(-20, 20, 40)
    graph = gs.Graph.from_edges(8, *rng.integers(8, size=(2, 40)), weights, directed=directed)
    groups = hypercut([[0, 1, 5], [0, 1], [2, 3, 4, 7]], [0.1, 0.2, 0.3])
    cost = cut() / ~within() + mass(rng.normal(size=8)) * groups + volume()
    problem = Problem.of_set(cost, graph)
    parent = np.array([0, 0, 1, 1, 1, 2, 3, 0])
    contracted = contract(problem, parent)
    for bits in range(16):
        mask = (bits >> np.arange(4)) & 1 == 1
        assert contracted.exact_value(mask) == problem.exact_value(mask[parent])


def test_a_group_that_counts_its_members_is_not_merged():
    pairs = hypercut([[0, 1, 2, 3]], penalty=lambda inside, total: inside * (total - inside))
    cost = (pairs + 10 * cut()).subject_to(together([0, 1]), together([4, 5]), apart(0, 2))
    assert gs.minimize(cost, PATH).value == gs.minimize(cost, PATH, methods=SEARCH).value == 14


def test_nodes_that_are_together_are_not_thereby_connected():
    cost = size().subject_to(together([0, 29]), connected())
    found = gs.minimize(cost, nx.path_graph(40), include=[0])
    assert found.nodes == set(range(30))
    assert equivalent_contraction(found.problem) is None
    found.verify()


def test_a_function_sees_the_original_graph():
    cost = from_function(lambda graph, mask: graph.n_nodes - mask.sum())
    found = gs.minimize(cost.subject_to(together([0, 5]), apart(1, 2)), PATH)
    assert found.value == 1 and {0, 5} <= found.nodes


def test_the_search_keeps_hundreds_of_pairs_apart():
    pairs = [apart(u, u + 1) for u in range(199)]
    found = gs.minimize(cut().subject_to(*pairs), grid(10, 20), include=[0], methods=SEARCH)
    assert found.nodes == set(range(0, 200, 2))


def test_pairs_apart_keep_the_bound_without_them():
    found = gs.partition(CLUB, cost=modularity().subject_to(apart(0, 1)))
    assert found.labels[0] != found.labels[1] and found.lower_bound >= -0.4198
    found.verify()


@pytest.mark.parametrize(
    ("pairs", "options", "cause"),
    [
        ([together([0, 1]), together([1, 2]), apart(0, 2)], {}, "0 and 2 are both together and"),
        ([apart(3, 3)], {}, "3 cannot be apart from itself"),
        ([together([0, 1])], {"seeds": {0: 0, 1: 1}}, "0 and 1 are together, but the seeds"),
        ([apart(0, 1)], {"seeds": {0: 0, 1: 0}}, "0 and 1 are apart, but the seeds"),
        ([together(range(33))], {}, "left empty"),
        ([together(range(20))], {"imbalance": 0.1}, "together with 0 are over a limit"),
        ([apart(u, v) for u in range(4) for v in range(u)], {}, "takes 4 clusters"),
        ([apart(u, (u + 1) % 5) for u in range(5)], {"n_clusters": 2}, "odd cycle"),
        ([apart(0, 1), apart(1, 2)], {"n_clusters": 2, "seeds": {0: 0, 2: 1}}, "other side"),
    ],
)
def test_a_contradiction_is_named(pairs, options, cause):
    with pytest.raises(gs.InfeasibleError, match=cause) as caught:
        gs.partition(CLUB, cost=cut().subject_to(*pairs), **{"n_clusters": 3, **options})
    assert caught.value.is_proved


def test_the_other_calls_keep_pairs():
    cost = ncut().subject_to(together([0, 33]), apart(0, 16))
    with pytest.raises(gs.InfeasibleError, match="the seeds part them"):
        gs.minimize(cost, CLUB, include=[0], exclude=[33])
    improved = gs.improve(cost, CLUB, [0, 1, 2]).mask
    assert improved[0] == improved[33] != improved[16]
    masks = gs.chain(cost, CLUB, include=[16]).masks
    assert len(masks) and not masks[:, [0, 33]].any()
    tree = gs.hierarchy(PATH, cost=ncut().subject_to(together([0, 5]), apart(0, 1)))
    assert fcluster(tree, 2, "maxclust")[0] != fcluster(tree, 2, "maxclust")[1]
    finest = fcluster(tree, 0, "distance")
    assert finest[0] == finest[5] and len(set(finest)) == 5
    assert "34 nodes into 33" in gs.explain(cost, CLUB)


# Connectivity by an attribute.


@pytest.mark.parametrize("methods", [None, SEARCH])
def test_a_lifted_edge_holds_no_cluster_together(methods):
    def least(*constraints):
        cost = cut("cost").subject_to(*constraints)
        return gs.partition(LIFTED, cost=cost, methods=methods).value

    assert least(connected()) == -4
    assert least(connected("base")) == least(connected("base"), connected("other")) == -1


def test_a_named_connection_may_lie_in_a_minimum():
    cost = minimum(mass([-1, 5, 5, -1]).subject_to(connected("base")), 0)
    found = gs.minimize(cost.subject_to(together([1, 2])), LIFTED)
    assert (found.value, found.guarantee) == (-1, gs.Guarantee.EXACT)


def test_edges_that_cannot_connect_the_parts_are_named():
    graph = LIFTED.with_edge_attributes(few=[1, 0, 0, 0])
    with pytest.raises(gs.InfeasibleError, match=r"connected\(few\).*at least 3 clusters"):
        gs.partition(graph, 2, cost=cut().subject_to(connected("few")))


# Maxima.


def test_a_maximum_leaves_out_unused_labels():
    unary = np.repeat([[0, 0.5, 9], [0.5, 0, 9]], 3, axis=0)
    found = gs.partition(PATH, cost=max_over_parts(-size()), unary=unary)
    assert (found.value, found.guarantee) == (-4.5, gs.Guarantee.EXACT)
    found.verify()


def test_a_maximum_in_a_constraint():
    cost = cut().subject_to(max_over_parts(size()) <= 2)
    assert gs.partition(PATH, cost=cost).value == 2
    cost = cut().subject_to(max_over_parts(size()) >= 4)
    assert gs.evaluate_partition(cost, PATH, [0, 0, 0, 0, 1, 2]) == 2
    assert gs.evaluate_partition(cost, PATH, [0, 0, 0, 1, 1, 2]) == math.inf


def test_the_search_leaves_the_plateau_of_a_maximum():
    # Nine squares of 2 × 2 nodes have the least cut, but the middle one cuts 8 edges.
    cost = max_over_parts(cut())
    assert gs.partition(grid(6, 6), 9, cost=cost, imbalance=0.5, methods=SEARCH).value <= 7


def test_a_maximum_is_bounded_by_the_mean():
    cost = max_over_parts(cut() / volume())
    found = gs.partition(nx.ring_of_cliques(4, 5), 4, cost=cost)
    assert (found.value, found.guarantee) == (pytest.approx(1 / 11), gs.Guarantee.EXACT)
    found.verify()
    assert "max_over_parts(cut/volume)" in gs.explain(cost, CLUB, n_clusters=4).split("and once")[1]


def test_the_mean_does_not_bound_a_negated_maximum():
    found = gs.partition(PATH, 3, cost=cut() - max_over_parts(size()))
    assert found.value == -2 and averaged(found.problem) is None


# Shares.


@pytest.mark.parametrize(
    ("shares", "seeds", "sizes"),
    [([1, 2], None, [12, 24]), ([3, 1, 2], None, [18, 6, 12]), ([3, 1, 2], {0: 1}, [18, 6, 12])],
)
def test_each_label_gets_its_share(shares, seeds, sizes):
    found = gs.partition(grid(2, 18), imbalance=0, shares=shares, seeds=seeds, methods=SEARCH)
    assert np.bincount(found.labels).tolist() == sizes
    assert found.value == 2 * (len(shares) - 1)


def test_decimal_shares_are_not_rounded_up():
    found = gs.partition(nx.path_graph(10), imbalance=0, shares=[0.1, 0.2, 0.7])
    assert np.bincount(found.labels).tolist() == [1, 2, 7]
    found.verify()


def test_shares_follow_named_labels_and_suit_a_hypergraph():
    cost = connectivity([[0, 1, 2], [2, 3], [3, 4, 5]])
    found = gs.partition(PATH, cost=cost, imbalance=0, shares=[2, 1], seeds={0: "b", 5: "a"})
    assert found.labels.tolist() == list("bbaaaa")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shares": [1, 2], "imbalance": None}, "needs imbalance"),
        ({"shares": [1, 0]}, "positive number"),
        ({"shares": {0: 1, 1: 2}}, "positive number"),
        ({"shares": [1, 2], "n_clusters": 3}, "2 shares, but n_clusters is 3"),
        ({"shares": [4, 1, 1], "seeds": {0: 1, 1: 1}}, "over its share"),
    ],
)
def test_bad_shares_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        gs.partition(PATH, **{"imbalance": 0, **options})


def test_shares_in_the_estimator():
    model = gs.CutClustering(2, imbalance=0, shares=[1, 2], affinity="precomputed")
    assert np.bincount(model.fit_predict(nx.to_numpy_array(PATH))).tolist() == [2, 4]


def test_shares_on_the_command_line(tmp_path, capsys):
    nx.write_edgelist(PATH, tmp_path / "path.txt", data=False)
    options = ["--shares", "1,2", "--imbalance", "0"]
    assert main(["partition", str(tmp_path / "path.txt"), *options]) == 0
    rows, summary = capsys.readouterr()
    assert rows.count(",1\n") == 4 and "balance 1.000" in summary
