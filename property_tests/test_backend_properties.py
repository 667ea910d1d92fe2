"""The networkx backend, against networkx's own code and against trying every set."""

import itertools
import math

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networkx.algorithms import connectivity

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*cached graph")
fewer = settings(max_examples=settings().max_examples // 2)

NAMES = [3, "a", (0, 1), 0, 1, frozenset(), "z", -1]
# Sums of these are exact, so networkx makes no rounding error. None leaves the attribute out.
CAPACITIES = [
    [1, 1, 2, 3],
    [0.25, 0.5, 1.0, 2.0**30],
    [1, 2, 0, -1, 2**45 + 1, None, math.inf],
    [0.5, 1.5, 0.0, None],
]


@st.composite
def graphs(draw, kinds=(nx.Graph, nx.DiGraph)):
    graph = draw(st.sampled_from(kinds))()
    graph.add_nodes_from(draw(st.permutations(NAMES))[: draw(st.integers(2, len(NAMES)))])
    rng, capacities = draw(st.randoms(use_true_random=True)), draw(st.sampled_from(CAPACITIES))
    density = draw(st.sampled_from([0.4, 0.2, 0.6, 0.9]))
    for u, v in itertools.product(graph, repeat=2):
        if rng.random() < density:
            capacity = rng.choice(capacities)
            graph.add_edge(u, v, **({} if capacity is None else {"capacity": capacity}))
    return graph


def outcome(function, *arguments, **options):
    try:
        result = function(*arguments, **options)
    except nx.NetworkXException as error:
        return type(error)
    if isinstance(result, nx.Graph):
        return repr(list(result.adjacency()))
    return result, type(result[0] if isinstance(result, tuple) else result)


def assert_same(function, *arguments, **options):
    ours = outcome(function, *arguments, **options, backend="graphseg")
    assert ours == outcome(function, *arguments, **options), function.__name__


def is_connected(graph):
    return (nx.is_strongly_connected if graph.is_directed() else nx.is_connected)(graph)


def proper_subsets(graph):
    return (set(x) for size in range(1, len(graph)) for x in itertools.combinations(graph, size))


@fewer
@given(graphs())
def test_flows_and_cuts_are_networkxs(graph):
    s, t, *_ = graph
    for function in (nx.minimum_cut, nx.minimum_cut_value, nx.maximum_flow_value):
        assert_same(function, graph, s, t)
    assert_same(nx.gomory_hu_tree, graph)
    try:
        expected, their_flows = nx.maximum_flow(graph, s, t)
    except nx.NetworkXUnbounded:
        return
    value, flows = nx.maximum_flow(graph, s, t, backend="graphseg")
    assert value == expected == sum(row.get(t, 0) for row in flows.values())
    assert {u: list(row) for u, row in flows.items()} == {
        u: list(x) for u, x in their_flows.items()
    }
    for u, row in flows.items():
        for v, flow in row.items():
            assert 0 <= flow <= max(graph[u][v].get("capacity", math.inf), 0)
            assert type(flow) is (type(value) if flow else int)
        net = sum(row.values()) - sum(other.get(u, 0) for other in flows.values())
        assert net == {s: value, t: -value}.get(u, 0)


@fewer
@given(graphs((nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph)), st.data())
def test_local_connectivity_is_networkxs(graph, data):
    s, t = (data.draw(st.sampled_from(list(graph))) for _ in "st")
    cutoff = data.draw(st.sampled_from([None, None, 0, 1, 1.5, 3, math.inf]))
    assert_same(connectivity.local_edge_connectivity, graph, s, t, cutoff=cutoff)
    assert_same(connectivity.local_node_connectivity, graph, s, t, cutoff=cutoff)
    assert_same(nx.minimum_edge_cut, graph, s, t)
    assert_same(nx.all_pairs_node_connectivity, graph, list(graph)[:3])
    # Before 3.7, networkx finds no cut if an arc leads back from t to s. In 3.3, no cut is a dict.
    if not graph.has_edge(s, t) and not graph.has_edge(t, s):
        assert_same(nx.minimum_node_cut, graph, s, t)


@fewer
@given(graphs())
def test_global_cuts_are_least(graph):
    """networkx is no oracle here: loops mislead it and, before 3.7, so do directions."""
    n_edges = min(len(list(nx.edge_boundary(graph, side))) for side in proper_subsets(graph))
    assert nx.edge_connectivity(graph, backend="graphseg") == n_edges
    n_nodes = (
        0
        if n_edges == 0
        else next(len(cut) for cut in proper_subsets(graph) if separates(graph, cut))
    )
    assert nx.node_connectivity(graph, backend="graphseg") == n_nodes
    if nx.is_connected(graph.to_undirected()):
        edges = nx.minimum_edge_cut(graph, backend="graphseg")
        assert len(edges) == n_edges
        assert not is_connected(nx.restricted_view(graph, [], edges))
        nodes = nx.minimum_node_cut(graph, backend="graphseg")
        assert len(nodes) == n_nodes
        assert separates(graph, nodes)


def separates(graph, nodes):
    return len(nodes) == len(graph) - 1 or not is_connected(nx.restricted_view(graph, nodes, []))


@fewer
@given(graphs((nx.Graph,)))
def test_stoer_wagner_has_networkxs_value(graph):
    try:
        expected, _ = nx.stoer_wagner(graph, "capacity")
    except (nx.NetworkXError, UnboundLocalError) as error:  # the latter if every cut is infinite
        with pytest.raises(
            nx.NetworkXError if isinstance(error, nx.NetworkXError) else NotImplementedError
        ):
            nx.stoer_wagner(graph, "capacity", backend="graphseg")
        return
    value, (one, other) = nx.stoer_wagner(graph, "capacity", backend="graphseg")
    assert one and other and len(one + other) == len(graph) and {*one, *other} == set(graph)
    assert value == expected == nx.cut_size(graph, one, weight="capacity")
