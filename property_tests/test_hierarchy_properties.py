"""Every cut of a hierarchy, against enumeration of the subgraph that it cuts."""

import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, to_tree

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cut, size, volume, within

COSTS = {
    "ncut": costs.ncut(),
    "conductance": costs.conductance(),
    "no cut": size() * ~size() * -1,
    "a total": cut() - 20 * size() * ~size() / (size() + ~size()),
    "both sides": (cut() + 1) / (within() + 2 * ~within() + ~volume() + 1),
}


@pytest.mark.parametrize("name", COSTS)
@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_each_cut_is_the_best_of_its_part_and_the_cheapest_waiting(name, seed):
    rng, cost = np.random.default_rng(seed), COSTS[name]
    weights = np.triu(rng.integers(1, 9, (7, 7)) * (rng.random((7, 7)) < 0.7))
    weights = weights + weights.T + np.eye(7, k=1, dtype=int) + np.eye(7, k=-1, dtype=int)

    def paid(tree):
        nodes = tree.pre_order()
        part, side = (
            gs.as_graph(weights[np.ix_(nodes, nodes)]),
            np.isin(nodes, tree.left.pre_order()),
        )
        value = min(gs.evaluate(cost, part, side), gs.evaluate(cost, part, ~side))
        assert value == math.inf or value == pytest.approx(
            float(testing.brute_force(cost, part)[0])
        )
        return value

    waiting = {(root := to_tree(gs.hierarchy(weights, cost=cost))).id: (root, paid(root))}
    while waiting:
        tree, value = waiting.pop(max(waiting))
        assert all(value <= other + 1e-9 for _, other in waiting.values())
        waiting |= {t.id: (t, paid(t)) for t in (tree.left, tree.right) if not t.is_leaf()}


@pytest.mark.parametrize("weight", [1, 1e-12])
def test_cliques_are_found_among_shuffled_nodes(weight):
    """With the fainter links, running sums will not do, and each part is posed as a problem."""
    caves = nx.to_numpy_array(nx.ring_of_cliques(8, 6))
    clique = np.arange(48) // 6
    caves[clique[:, None] != clique] *= weight
    order = np.random.default_rng(0).permutation(48)
    labels = fcluster(gs.hierarchy(caves[np.ix_(order, order)]), 8, "maxclust")
    assert len(set(zip(labels, clique[order], strict=True))) == len(set(labels)) == 8


def test_a_run_of_single_nodes_ends_where_a_cheaper_cut_appears():
    """Four faint leaves go first, under a cost that favours them, and then the bridge."""
    graph = nx.barbell_graph(10, 0)
    graph.add_weighted_edges_from((0, 20 + k, 0.001 * (k + 1)) for k in range(4))
    labels = fcluster(gs.hierarchy(graph, cost=cut()), 6, "maxclust")
    assert sorted(np.bincount(labels)[1:]) == [1, 1, 1, 1, 10, 10]
