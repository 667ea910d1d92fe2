import numpy as np

import graphseg as gs
from graphseg.flow.global_cut import new_tree, send
from graphseg.flow.network import new_network


def test_a_search_ends_once_it_grows_only_behind_a_full_arc():
    n_nodes = 1000
    path = gs.Graph.from_edges(n_nodes, np.arange(n_nodes - 1), np.arange(1, n_nodes))
    excess = np.r_[0.0, np.full(n_nodes - 1, -1.0)]
    network = new_network(path.arcs, path.capacities.astype(float), excess)
    sent, size, met_deficit = send(network, new_tree(path.arcs), 0, 0.0, 2.0)
    assert (sent, met_deficit) == (1.0, True)
    assert size <= 4
