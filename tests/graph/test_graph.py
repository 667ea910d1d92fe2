import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import graphseg as gs
from graphseg import costs

MATRIX = np.array([[4, 3, 0], [3, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_round_trip_keeps_names_and_numbers(kind):
    original = kind()
    original.add_node("lonely", area=2.5, colour="red")
    original.add_edge(("a", 1), 7, weight=3, length=0.5)
    original.add_edge(7, "7")
    back = gs.as_graph(original).to_networkx()
    assert back.is_directed() == original.is_directed()
    assert list(back.nodes(data=True)) == [
        ("lonely", {"area": 2.5, "colour": "red"}),
        (("a", 1), {}),
        (7, {}),
        ("7", {}),
    ]
    assert back.edges[("a", 1), 7] == {"weight": 3, "length": 0.5}
    assert back.edges[7, "7"]["weight"] == 1


def test_parallel_edges_add_in_every_attribute():
    graph = gs.as_graph(nx.MultiGraph([(0, 1, {"weight": 2, "toll": 5}), (1, 0, {"toll": 1})]))
    assert (graph.n_edges, graph.weights[0], graph.edge_attributes["toll"][0]) == (1, 3, 6)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_sparse_format_gives_the_same_graph(form):
    graph = gs.as_graph(scipy.sparse.coo_array(MATRIX).asformat(form))
    assert (graph.directed, graph.n_edges) == (False, 3)
    assert graph.degrees.tolist() == [7, 4, 1]
    assert (graph.to_scipy().toarray() == MATRIX).all()


def test_an_untidy_sparse_array_is_read_as_the_tidy_one_and_left_alone():
    data, columns = np.array([200, 0, 100, 150, 150], np.uint8), np.array([1, 0, 1, 0, 0], np.int64)
    matrix = scipy.sparse.csr_array((data, columns, np.array([0, 3, 5], np.int64)))
    assert gs.as_graph(matrix).to_scipy().toarray().tolist() == [[0, 300], [300, 0]]
    assert matrix.data.tolist() == [200, 0, 100, 150, 150]


def test_a_matrix_is_directed_unless_symmetric_within_rounding():
    assert not gs.as_graph([[0, 0.1 + 0.2], [0.3, 0]]).directed
    assert gs.as_graph([[0, 0.31], [0.3, 0]]).directed


def test_a_graph_is_frozen_and_owns_its_arrays_even_after_pickling():
    weights = np.array([2.0])
    graph = gs.Graph.from_edges("ab", [0], [1], weights, node_attributes={"area": [1, 2]})
    weights[0] = 9
    for copy in (graph, pickle.loads(pickle.dumps(graph))):
        assert (copy.weights[0], copy.nodes) == (2, ("a", "b"))
        with pytest.raises(ValueError, match="read-only"):
            copy.node_attributes["area"][0] = 5


def test_the_weight_argument_picks_an_attribute():
    graph = nx.Graph([(0, 1, {"weight": 2, "capacity": 7, "note": -1})])
    for given in (graph, gs.as_graph(graph)):
        values = [
            gs.min_cut(given, 0, 1, weight=name).value for name in ("weight", "capacity", None)
        ]
        assert values == [2, 7, 1]
    assert gs.min_cut(gs.as_graph(graph, "capacity"), 0, 1).value == 7


@pytest.mark.parametrize(
    ("graph", "weight", "message"),
    [
        (nx.path_graph(2), "wieght", "no numeric edge attribute 'wieght'"),
        (nx.Graph([(0, 1, {"weight": "3"})]), "weight", r"\(0, 1\) is '3', not a number"),
        (np.ones((2, 3)), "weight", "square"),
        (np.array([[0, 1j], [1j, 0]]), "weight", "real numbers"),
        (np.array([[0, np.nan], [np.nan, 0]]), "weight", r"\(0, 1\) is NaN"),
        (scipy.sparse.coo_array((10**12, 10**12)), "weight", "at most"),
    ],
)
def test_bad_graphs_are_refused(graph, weight, message):
    with pytest.raises(ValueError, match=message):
        gs.as_graph(graph, weight)


@pytest.mark.parametrize(
    "nodes",
    [
        {"b"},
        iter("b"),
        "b",
        [False, True],
        np.array([False, True]),
        np.array(["b"]),
        {"b": 0}.keys(),
    ],
)
def test_a_set_is_names_or_a_mask(nodes):
    assert gs.Graph.from_edges("ab", [0], [1]).mask(nodes).tolist() == [False, True]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([-1], "unknown node -1"),
        ([True], "3 nodes"),
        ([0, 1, 1], "dtype bool"),
        ([1, -1, 1], "signs > 0"),
    ],
)
def test_bad_sets_are_refused(nodes, message):
    with pytest.raises(ValueError, match=message):
        gs.evaluate(costs.cut(), MATRIX, nodes)


def test_edges_are_marked_by_where_their_ends_lie():
    graph = gs.Graph.from_edges(4, [0, 0, 2, 2], [1, 2, 1, 3], directed=True)
    mask = np.array([True, True, False, False])
    assert graph.inside(mask).tolist() == [True, False, False, False]
    assert graph.leaving(mask).tolist() == [False, True, False, False]
    for method in graph.inside, graph.leaving:
        with pytest.raises(ValueError, match="there are 4 nodes"):
            method(mask[:2])


@pytest.mark.parametrize("head", [2, -1, 2**32 + 1, 0.5, True])
def test_an_end_that_is_no_position_is_refused_and_not_wrapped(head):
    for build in gs.Graph, gs.Graph.from_edges:
        with pytest.raises(ValueError, match="integer positions from 0 to 1"):
            build(2, [0], [head], [1])


def test_a_graph_keeps_its_weights_when_a_view_of_them_changes():
    weights = np.ones(2)
    view = weights[:]
    weights.flags.writeable = False
    graph = gs.Graph.from_edges(3, [0, 1], [1, 2], weights)
    view[0] = 0
    assert graph.weights.tolist() == [1, 1]


def test_errors_suggest_what_was_meant(tmp_path):
    with pytest.raises(ValueError, match="did you mean '1'"):
        gs.minimize(costs.cut(), [("1", "2"), ("2", "3")], include=[1])
    with pytest.raises(ValueError, match=r"did you mean 1\?"):
        gs.as_graph(MATRIX).index("1")
    with pytest.raises(ValueError, match="'club' holds text"):
        gs.minimize(costs.mass("club"), nx.karate_club_graph())
    for path in "e.csv", tmp_path:
        with pytest.raises(TypeError, match="read_graph"):
            gs.minimize(costs.cut(), path)
