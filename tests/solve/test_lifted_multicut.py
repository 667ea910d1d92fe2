"""The search of a lifted multicut, whose own heuristics leave the constraint out for a while."""

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import connected, cut
from graphseg.solve.methods.search.options import Mutation, SearchOptions, Start
from graphseg.solve.methods.search.solve import search_with

LIFTED = cut("cost").subject_to(connected("base"))
ONLY_THE_START = search_with(
    SearchOptions(starts=Start.UNLIFTED_AGGLOMERATION, mutations=Mutation(0))
)


def test_lifted_edges_join_groups_whose_base_edges_all_repel():
    """No single merge along the path gains, but each five nodes together do."""
    graph = nx.disjoint_union_all([nx.complete_graph(5)] * 8)
    nx.set_edge_attributes(graph, 2, "cost")
    nx.set_edge_attributes(graph, 0, "base")
    nx.add_path(graph, range(40), cost=-1, base=1)
    result = gs.partition(graph, cost=LIFTED, methods=ONLY_THE_START)
    assert np.array_equal(result.labels, np.arange(40) // 5)


def test_a_cluster_that_only_lifted_edges_join_is_split():
    graph = nx.path_graph(30)
    nx.set_edge_attributes(graph, -5, "cost")
    nx.set_edge_attributes(graph, 1, "base")
    graph.add_edges_from(((u, u + 15) for u in range(15)), cost=1, base=0)
    result = gs.partition(graph, cost=LIFTED, methods=ONLY_THE_START)
    assert result.value == 15 - 5 * 29


def test_an_edge_that_lacks_the_mark_is_not_taken_to_connect(tmp_path):
    lifted = nx.Graph()
    lifted.add_edges_from(["ab", "bc"], cost=-2, base=1)
    lifted.add_edge("a", "c", cost=3)
    cost = cut("cost").subject_to(connected("base"))
    nx.write_graphml(lifted, tmp_path / "lifted.graphml")
    for graph in lifted, list(lifted.edges(data=True)), gs.read_graph(tmp_path / "lifted.graphml"):
        with pytest.raises(ValueError, match=r"some edges lack the attribute of connected\(base"):
            gs.partition(graph, cost=cost)

    mended = gs.as_graph(lifted).with_edge_attributes(base=[1, 0, 1])
    assert gs.partition(mended, cost=cost).value == -1


def test_new_weights_leave_no_edge_without_one():
    path = nx.path_graph(3)
    path.edges[0, 1]["weight"] = 2
    graph = gs.as_graph(path)
    assert graph.incomplete_attributes == {"weight"}
    largest = (-gs.costs.size()).subject_to(connected("weight"))
    assert gs.minimize(largest, graph.with_weights([0, 1])).nodes == {1, 2}
