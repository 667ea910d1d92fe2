"""Unary terms plus a cut: expansion moves, and their dual bound."""

import itertools

import networkx as nx
import numpy as np
import pytest

import graphseg as gs

MOVES = [method for method in gs.METHODS if method.key == "pairwise"]


def energy(graph, unary, labels):
    return gs.evaluate_partition(gs.costs.cut(), graph, labels, unary=unary)


def potts(graph, unary, seeds=None, **options):
    result = gs.partition(graph, unary=unary, seeds=seeds, methods=MOVES, **options)
    result.verify()
    return result.labels, result.lower_bound


def noisy_grid(side=30, n_labels=5):
    rng = np.random.default_rng(0)
    graph = gs.as_graph(nx.grid_2d_graph(side, side))
    graph = graph.with_weights(rng.random(graph.n_edges))
    return graph, rng.normal(size=(side**2, n_labels))


def test_a_grid_is_labelled_within_a_thousandth_of_its_bound():
    graph, unary = noisy_grid()
    labels, bound = potts(graph, unary)
    assert 0 <= energy(graph, unary, labels) - bound < 1e-3 * abs(bound)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_the_scale_changes_nothing(scale):
    graph, unary = noisy_grid(10)
    labels, bound = potts(graph, unary)
    scaled_labels, scaled_bound = potts(graph.with_weights(scale * graph.weights), scale * unary)
    assert scaled_labels.tolist() == labels.tolist()
    assert scaled_bound == scale * bound


def test_a_huge_weight_takes_no_digits_from_the_rest():
    graph, unary = noisy_grid(10)
    results = [
        potts(graph.with_weights(np.where(graph.weights > 0.9, heavy, graph.weights)), unary)
        for heavy in (1e3, 1e100, np.inf)
    ]
    _, first_bound = results[0]
    for labels, bound in results:
        assert energy(graph, unary, labels) == pytest.approx(first_bound, rel=1e-3)
        assert bound == pytest.approx(first_bound, rel=1e-3)


@pytest.mark.parametrize("time_limit", [None, 0, 0.05])
def test_the_bound_stays_below_where_the_relaxation_is_not_tight(time_limit):
    """Three seeds, and a node between each two of them: the relaxation gives 7.5, and cuts 8."""
    edges = [(seed, 3 + other, 2) for seed, other in itertools.permutations(range(3), 2)]
    edges += [(3, 4, 1), (4, 5, 1), (3, 5, 1)]
    tails, heads, weights = np.transpose(edges)
    graph = gs.Graph.from_edges(6, tails, heads, weights / 4)
    unary = np.zeros((6, 3))
    labels, bound = potts(graph, unary, {0: 0, 1: 1, 2: 2}, time_limit=time_limit)
    assert energy(graph, unary, labels) == 8 / 4
    assert (7.4 if time_limit is None else 6) / 4 - 1e-9 < bound <= 7.5 / 4


def test_a_difference_of_terms_that_rounds_up_does_not_lift_the_bound():
    graph = gs.as_graph([[0, 4], [4, 0]])
    unary = np.array([[0, 0, 0], [1.5e-16, -1, 9]])
    labels, bound = potts(graph, unary, np.array([0, -1]), time_limit=1)
    assert labels.tolist() == [0, 0]
    assert -1e-12 < bound <= 1.5e-16


def test_scattered_nodes_keep_their_labels():
    n_nodes = 30_000
    ring = np.random.default_rng(0).permutation(n_nodes)
    truth = np.empty(n_nodes, int)
    truth[ring] = np.arange(n_nodes) // 10_000
    graph = gs.Graph.from_edges(n_nodes, ring, np.roll(ring, 1))
    labels, bound = potts(graph, 1.0 - np.eye(3)[truth])
    assert (labels == truth).all()
    assert bound == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"unary": np.zeros((3, 3))}, r"shape \(3, 3\)"),
        ({"unary": [[0, 0, 0], [0, np.nan, 0]]}, "NaN or -inf at node 1"),
        ({"unary": [[np.inf, 0, 0], [0, 0, 0]]}, "node 0 could take has an infinite term"),
        ({"unary": np.full((2, 3), 1e308)}, "too large"),
        ({"seeds": [0, 3]}, "seeds has the label 3"),
        ({"start": [0, -1]}, "start has the label -1"),
        ({"graph": [[0, 1], [0, 0]]}, "drop the directions"),
    ],
)
def test_bad_input_is_refused(change, message):
    good = {"graph": [[0, 1], [1, 0]], "unary": np.zeros((2, 3)), "seeds": [0, -1]}
    with pytest.raises(ValueError, match=message):
        gs.partition(**good | change)


def test_the_bound_for_two_labels_holds_when_terms_cancel():
    graph = gs.Graph.from_edges(3, [0], [1], [np.inf])
    _, bound = potts(graph, [[-1e17, -1], [0, -1e17], [1e17, 1e17]])
    assert bound <= -1


def test_a_result_keeps_its_own_unary_terms():
    unary = np.random.default_rng(0).random((30, 4))
    result = gs.partition(nx.cycle_graph(30), unary=unary)
    unary *= 2
    result.verify()
    assert result.value == energy(nx.cycle_graph(30), unary / 2, result)


def test_the_moves_draw_from_the_callers_generator():
    unary = np.random.default_rng(0).random((60, 9)) * 12
    rng = np.random.default_rng(0)
    gs.partition(nx.gnp_random_graph(60, 0.12, seed=0), unary=unary, rng=rng)
    assert rng.random() != np.random.default_rng(0).random()
