"""What a cost means on a partition, and which costs are refused as having two meanings."""

import gc
import math
import weakref

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, log, mass, ncut, size, sqrt, sum_over_parts, volume, within

CLUB = gs.as_graph(nx.karate_club_graph(), None)
# The parts of a path of 6 nodes, with cuts 1, 2, 1, volumes 1, 4, 5 and sizes 1, 2, 3.
PATH = nx.path_graph(6)
THREE = [0, 1, 1, 2, 2, 2]
TWO = [0, 0, 1, 1, 1, 1]
SHARE = cut() / volume()
LEANING = cut() * ~volume() / volume() ** 2

OF_SYMMETRIC_COSTS = [
    size() / size() + cut(),
    log(ncut()),
    ncut() ** 2,
    ncut() * cut(),
    sqrt(cut()),
    cut() * size() + cut() * ~size(),
    log(costs.conductance()),
    costs.superpixel_cut(),
    cut() / (size() * ~size()),
    volume() - within(),
    size() / ~volume() + ~size() / volume(),
    LEANING + cut() * volume() / ~(volume() ** 2),
]
OF_ONE_SIDED_COSTS = [
    SHARE**2,
    SHARE / (1 + SHARE),
    log(size() ** 2),
    2 * SHARE + ~SHARE,
    volume() - cut(),
    within() + cut(),
    cut() + ~size(),
    size() * ~size() + size() ** 2,
    cut() * (1 + size()),
    (cut() + size()) / size(),
]


@pytest.mark.parametrize(
    ("cost", "value"),
    [
        (cut() + 1, 3),
        (1 + cut() + size() ** 2, 17),
        (ncut() - 0.7, 1),
        (cut() * (1 / volume() + 1 / ~volume()), 1.7),
        (SHARE + SHARE + 2 * ~SHARE, 3.4),
        (LEANING + ~LEANING, 9 + 12 / 16 + 5 / 25),
        (costs.conductance(), 1.7 / 2),
        (size() * ~size(), 11),
        ((size() - 2) ** 2, 2),
        (cut() + 0.5 * volume(), 7),
        (-within(), -6),
        (size() + ~size(), 6),
        (log(sum_over_parts(SHARE)), math.log(1.7)),
    ],
    ids=str,
)
def test_the_value_on_three_parts(cost, value):
    assert gs.evaluate_partition(cost, PATH, THREE) == pytest.approx(value)


@pytest.mark.parametrize("cost", OF_SYMMETRIC_COSTS + OF_ONE_SIDED_COSTS, ids=str)
def test_two_readings_are_refused(cost):
    with pytest.raises(ValueError, match=r"two ways.*sum_over_parts"):
        gs.evaluate_partition(cost, PATH, THREE)
    with pytest.raises(ValueError, match=r"two ways.*sum_over_parts"):
        gs.partition(PATH, cost=cost)


@pytest.mark.parametrize("cost", OF_SYMMETRIC_COSTS, ids=str)
def test_on_two_parts_a_symmetric_cost_is_its_value_on_either(cost):
    assert gs.evaluate_partition(cost, PATH, TWO) == gs.evaluate(cost, PATH, {0, 1})
    assert gs.partition(PATH, 2, cost=cost).value == gs.minimize(cost, PATH).value


@pytest.mark.parametrize("cost", OF_ONE_SIDED_COSTS, ids=str)
def test_a_one_sided_cost_has_two_readings_on_two_parts_too(cost):
    with pytest.raises(ValueError, match="sum_over_parts"):
        gs.evaluate_partition(cost, PATH, TWO)


def test_a_reading_does_not_depend_on_the_values_on_a_graph():
    """These masses add up to 0, which makes their square the same on both sides."""
    assert gs.evaluate_partition(mass([1, 1, 1, -1, -1, -1]) ** 2, PATH, THREE) == 14
    assert gs.evaluate_partition(1 / (1 + volume()), nx.empty_graph(6), THREE) == 3


def test_a_directed_cut_is_refused_as_partition_refuses_it():
    with pytest.raises(ValueError, match=r"directed.*sum_over_parts"):
        gs.evaluate_partition(cut(), nx.path_graph(6, nx.DiGraph), THREE)


@pytest.mark.parametrize(
    "function",
    [lambda c: c + 1, lambda c: 3 * c - 7, lambda c: 5 - -c, lambda c: (c - 9) ** 3],
)
@pytest.mark.parametrize(
    "options",
    [
        {"cost": sum_over_parts((volume() ** 2 / 156 - within()) / 156)},
        {"cost": sum_over_parts(SHARE), "n_clusters": 4},
        {"cost": sum_over_parts(cut()), "n_clusters": 3, "imbalance": 0},
        {"cost": ncut(), "n_clusters": 2},
    ],
)
def test_a_rising_function_keeps_the_partition_and_its_proof(function, options):
    plain = gs.partition(CLUB, **options)
    raised = gs.partition(CLUB, **options | {"cost": function(options["cost"])})
    assert raised.labels.tolist() == plain.labels.tolist()
    assert raised.value == pytest.approx(function(plain.value))
    assert raised.guarantee is plain.guarantee is gs.Guarantee.EXACT
    raised.verify()


def test_a_constant_keeps_the_methods_of_a_potts_model():
    result = gs.partition(CLUB, cost=cut() + 2, unary=np.eye(3)[np.arange(34) % 3] * -4)
    assert (result.method, result.guarantee) == ("expansion moves", gs.Guarantee.EXACT)


def test_a_function_that_is_undefined_at_the_best_partition_gets_the_best_of_the_rest():
    assert gs.partition(PATH, 3, cost=log(sum_over_parts(cut()) - 5)).value == 0


@pytest.mark.parametrize("cost", [ncut() + 1, 2 * cut() - 3, 1 - cut(), size() ** 2 + 1], ids=str)
def test_a_constant_lets_no_cost_choose_the_count(cost):
    with pytest.raises(ValueError, match="n_clusters"):
        gs.partition(CLUB, cost=cost)


@pytest.mark.parametrize(
    ("cost", "count"),
    [
        (cut() + mass([1, -1] * 10) ** 2, 1),
        (cut() + (size() - 20) ** 2, 1),
        (mass([1] * 20) ** 2, 20),
    ],
    ids=str,
)
def test_a_start_does_not_fix_a_count_that_the_cost_can_choose(cost, count):
    for start in None, np.arange(20) // 7:
        assert len(gs.partition(nx.path_graph(20), cost=cost, start=start).clusters) == count


def test_a_constant_does_not_dress_up_a_trivial_bound():
    triples = [{i, (i + 1) % 40, (i + 7) % 40} for i in range(40)]
    methods = [method for method in gs.METHODS if method.key != "branch_and_cut"]
    cost = costs.connectivity(triples)
    result = gs.partition(nx.empty_graph(40), 4, cost=cost, imbalance=0, methods=methods)
    assert result.guarantee is gs.Guarantee.HEURISTIC


def test_modularity_is_read_once_for_graphs_of_any_weight(monkeypatch):
    gs.evaluate_partition(costs.modularity(), PATH, THREE)
    monkeypatch.delattr("graphseg.costs.partition.memory.partition_cost")
    parts = [range(10), range(10, 20), range(20, 34)]
    club = nx.karate_club_graph()
    value = gs.evaluate_partition(costs.modularity(), club, parts)
    assert value == pytest.approx(-nx.community.modularity(club, parts))


def test_a_kept_reading_holds_no_graph():
    graph = gs.as_graph(PATH)
    own = costs.atom("own", lambda _, held=graph: costs.Form(nodes=held.degrees))
    gs.evaluate_partition(cut() / own, graph, THREE)
    gs.evaluate_partition(7 * costs.modularity(), graph, THREE)
    weights = weakref.ref(graph.weights)
    del graph, own
    gc.collect()
    assert weights() is None
