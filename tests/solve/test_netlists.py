"""Balanced partitions of hypergraphs, where the answer is known."""

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import connectivity, cut, cut_net, hypercut, size
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search import multilevel
from graphseg.solve.methods.search.nets.cycles import Partitioner
from graphseg.solve.methods.search.nets.flows import balanced_cut
from graphseg.solve.methods.search.nets.gains import tally
from graphseg.solve.methods.search.nets.netlist import netlist_of
from graphseg.solve.methods.search.options import SearchOptions
from graphseg.solve.methods.search.solve import search_with

N_CLUSTERS = 8
CLUSTER = 40
N_NODES = N_CLUSTERS * CLUSTER
NODES = nx.empty_graph(N_NODES)
OPTIONS = SearchOptions(quick_pass=False, relaxation=False, rounds=10, agreeing_starts=1)
BRIEF = {"methods": [search_with(OPTIONS)]}


def clustered_ring():
    """Clusters of overlapping nets. One net joins each to the next, and one has every node."""
    firsts = range(0, N_NODES, CLUSTER)
    inner = [[u + (i + j) % CLUSTER for j in (0, 1, 3, 9)] for u in firsts for i in range(CLUSTER)]
    links = [[u, u + 1, (u + CLUSTER) % N_NODES] for u in firsts]
    return [*inner, *links, list(range(N_NODES))]


RING = clustered_ring()


def netlist(nets, n_nodes):
    starts = np.r_[0, np.cumsum([len(net) for net in nets])]
    weights = np.tile([1.0, 0.0], (len(nets), 1))
    return netlist_of(starts, np.concatenate(nets), weights, np.ones(n_nodes), np.full(n_nodes, -1))


@pytest.fixture
def only_netlists(monkeypatch):
    """Fail if the general refinement is needed."""

    def refuse(*_):
        raise AssertionError("the general refinement ran")

    monkeypatch.setattr(multilevel, "anneal", refuse)


@pytest.mark.parametrize(
    ("cost", "n_parts", "value"),
    [
        (cut_net(RING), 2, 2 + 1),
        (cut_net(RING), 4, 4 + 1),
        (connectivity(RING), 4, 4 + 3),
        (2 * hypercut(RING), 8, 2 * 8 + 8),
    ],
)
def test_a_ring_is_cut_between_its_clusters(only_netlists, cost, n_parts, value):
    assert gs.partition(NODES, n_parts, cost=cost, imbalance=0, **BRIEF).value == value


def test_seeds_and_shares_choose_the_clusters(only_netlists):
    seeds = {5: 0, 4 * CLUSTER + 5: 0, 6 * CLUSTER + 5: 1, 5 * CLUSTER + 5: 2}
    options = {"imbalance": 0, "shares": [5, 2, 1], "seeds": seeds}
    found = gs.partition(NODES, cost=connectivity(RING), **options, **BRIEF)
    assert found.labels.tolist() == np.repeat([0, 0, 0, 0, 0, 2, 1, 1], CLUSTER).tolist()


def test_weights_of_nodes_nets_and_edges_move_the_cut(only_netlists):
    # Cluster 0 weighs as much as three, so its side has three clusters. A heavy net ties it to the
    # next, and an edge to the one before.
    masses = np.where(np.arange(N_NODES) < CLUSTER, 3, 1)
    weights = np.ones(len(RING))
    weights[N_NODES] = 5
    graph = nx.empty_graph(N_NODES)
    graph.add_edge(0, N_NODES - 1)
    cost = cut_net(RING, weights) + cut()
    found = gs.partition(graph, 2, cost=cost, imbalance=0, node_weights=masses, **BRIEF)
    is_with_the_first = found.labels[::CLUSTER] == found.labels[0]
    assert np.flatnonzero(is_with_the_first).tolist() == [0, 1, 7]


def test_a_set_between_two_sizes(only_netlists):
    cost = hypercut(RING).subject_to(size() >= 100, size() <= 130)
    found = gs.minimize(cost, NODES, **BRIEF)
    assert (found.value, found.mask.sum()) == (3, 3 * CLUSTER)


def test_another_penalty_is_left_to_the_general_search(only_netlists):
    with pytest.raises(AssertionError, match="general refinement"):
        cost = hypercut(RING, penalty=lambda inside, total: np.minimum(inside, total - inside))
        gs.partition(NODES, 2, cost=cost, imbalance=0, **BRIEF)


def test_communities_do_not_span_clusters():
    partitioner = Partitioner(np.full(2, N_NODES), Budget.of(0), rounds=0)
    community = partitioner.communities(netlist(RING, N_NODES))
    pairs = np.unique(np.column_stack([community, np.arange(N_NODES) // CLUSTER]), axis=0)
    assert len(pairs) == len(np.unique(community)) < N_NODES / 8


def test_piercing_passes_a_lighter_cut_that_is_not_balanced():
    # A chain of nets, with one net at node 20, two at 46, and three or more elsewhere.
    copies = np.full(99, 3)
    copies[[20, 46]] = 1, 2
    nets = [[u, u + 1] for u in range(99) for _ in range(copies[u])] + [[60, 61, 62]]
    chain = netlist(nets, 100)
    blocks, _ = tally(chain, np.arange(100) >= 52, np.full(2, 55.0))
    labels, _ = balanced_cut(chain, blocks, 0.9, Budget.of(0))
    assert labels.tolist() == (np.arange(100) > 46).tolist()
