import math
import pickle

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cut, mass, size, volume, within


@pytest.fixture
def graph():
    """a - b - c - d, with a loop at a."""
    graph = nx.Graph([("a", "a", {"weight": 4})])
    for u, v, weight, length in [("a", "b", 3, 1), ("b", "c", 1, 4), ("c", "d", 2, 1)]:
        graph.add_edge(u, v, weight=weight, length=length)
    nx.set_node_attributes(graph, dict(zip("abcd", [1, 2, 3, 4], strict=True)), "area")
    nx.set_node_attributes(graph, 0.5, "border")
    return graph


@pytest.mark.parametrize(
    ("cost", "value"),
    [
        (cut(), 1),
        (cut("length"), 4),
        (volume(), 11),
        (~volume(), 5),
        (within(), 10),
        (~within(), 4),
        (size() ** 3, 8),
        (mass("area"), 3),
        (mass({"b": 5, "d": 9}), 5),
        (~mass([1, 2, 3, 4]), 7),
        (~(size() - 3 * mass("area")), -19),
        (np.float64(6) / size() - 1, 2),
        (costs.minimum(2.5, 1 / (size() - 2)), 2.5),
        (-(1 / (size() - 2)), math.inf),
        (cut().subject_to(volume() <= 11), 1),
        (cut().subject_to(size() >= 3), math.inf),
        (~costs.from_function(lambda graph, mask: graph.degrees[mask].max()), 3),
        (costs.ratio_cut(), 1),
        (costs.cut_ratio("weight", "length"), 1 / 4),
        (costs.ncut(), 1 / 11 + 1 / 5),
        (costs.within_ncut(), 1 / 10 + 1 / 4),
        (costs.conductance(), 1 / 5),
        (costs.superpixel_cut(), 1 / 14),
        (costs.closure(), 2 / 3),
    ],
    ids=str,
)
def test_values_worked_out_by_hand(graph, cost, value):
    assert gs.evaluate(cost, graph, {"a", "b"}) == pytest.approx(value)
    assert testing.exact_value(cost, graph, {"a", "b"}) == pytest.approx(value)


def test_an_empty_sum_is_exactly_zero_however_it_is_written():
    star = nx.Graph([(0, k, {"weight": w}) for k, w in enumerate([0.1, 0.2, 0.3, 1e9], 1)])
    for inside in (within(), volume() - cut()):
        assert gs.evaluate(size() / inside, star, {0}) == math.inf


def test_costs_print_with_the_brackets_that_they_need():
    assert (
        str((cut() - (size() - 1)) / (2 * ~(volume() + 0.5)))
        == "(cut - (size - 1))/(2*~(volume + 0.5))"
    )


def test_costs_are_values():
    values = np.array([1.0, 2.0])
    cost = cut() / mass(values) + mass({"a": 1})
    values[0] = 9
    assert {cost, pickle.loads(pickle.dumps(cost))} == {cut() / mass([1, 2]) + mass({"a": 1})}


@pytest.mark.parametrize(
    ("cost", "value"),
    [(cut(), 4), (~cut(), 8), (volume(), 7), (~volume(), 24), (within(), 3), (~within(), 16)],
    ids=str,
)
def test_on_a_directed_graph_a_volume_is_of_out_degrees(cost, value):
    arcs = gs.Graph.from_edges(4, [0, 1, 1, 2, 2], [1, 0, 2, 0, 3], [1, 2, 4, 8, 16], directed=True)
    assert gs.evaluate(cost, arcs, {0, 1}) == testing.exact_value(cost, arcs, {0, 1}) == value


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (mass("height"), "no numeric node attribute 'height'"),
        (mass({"z": 1}), "unknown node 'z'"),
        (mass([1, 2, 3, np.inf]), "infinite or NaN at node 'd'"),
        (cut("toll"), "no numeric edge attribute 'toll'"),
        (costs.atom("short", lambda graph: costs.Form(cut=[1, 2])), "short has cut of shape"),
    ],
)
def test_an_atom_that_does_not_fit_the_graph_is_named(graph, cost, message):
    with pytest.raises(ValueError, match=message):
        gs.evaluate(cost, graph, {"a"})


def test_slips_of_the_pen_are_caught():
    with pytest.raises(TypeError, match=r"call it: volume\(\)"):
        cut() / volume
    with pytest.raises(TypeError, match="chained"):
        cut().subject_to(2 <= size() <= 5)


def test_the_papers_bound_fails_for_shi_and_maliks_ncut_only():
    c = costs.superpixel_cut()
    found = testing.find_counterexample(c <= 0.5 * costs.ncut())
    assert (found.graph.n_nodes, found.graph.n_edges, found.left, found.right) == (3, 3, 1, 0.75)
    none = testing.find_counterexample(c <= 0.25 * costs.within_ncut(), n_random=50)
    assert not none
    assert none.n_graphs == 207 + 50
    assert testing.find_counterexample(c <= 0.24 * costs.within_ncut())
    assert not testing.find_counterexample(c <= 0.5 * costs.ncut(), given=c <= 0.5, n_random=0)


def test_a_claim_may_name_attributes():
    assert testing.find_counterexample(cut("a") <= cut("b") + mass("area"))
