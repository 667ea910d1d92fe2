"""The instances in DATA/records: their published values, and each as a call of graphseg."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import graphseg as gs
from graphseg.costs import cut, cut_net, mass, size, sum_over_parts, within


class Published(NamedTuple):
    """A value from the literature, and whether it is a proved optimum."""

    value: int
    is_optimal: bool


def _published(optima, others=()):
    found = {name: Published(value, True) for name, value in optima.items()}
    return found | {name: Published(value, False) for name, value in dict(others).items()}


# The Biq Mac library (Wiegele) and Gset (Helmberg and Rendl), as KULeuven-MICAS/openising has them.
BIQ_MAC = _published(
    {
        "g05_60.0": 536,
        "g05_80.0": 929,
        "g05_100.0": 1430,
        "pm1d_80.0": 227,
        "pm1s_100.0": 127,
        "pw01_100.0": 2019,
        "ising2.5-100_5555": 2_460_049,
        "t3g7_5555": 28_302_918,
    }
)
QUBOS = _published({"be100.1.sparse": -19_412, "bqp250-1.sparse": -45_607})
GSET = _published(
    {"G32.txt": 1410},
    {"G1.txt": 11_624, "G14.txt": 3063, "G22.txt": 13_359, "G55.txt": 10_289, "G72.txt": 7008},
)
# The leaderboard of TILOS-AI-Institute/HypergraphPartitioning, which allows a side this percentage.
CIRCUIT_PERCENT = 52
CIRCUITS = _published(
    {},
    {
        "ibm01": 203,
        "ibm02": 326,
        "ibm01.weight": 216,
        "ibm02.weight": 266,
        "sparcT1_core": 978,
        "stereo_vision": 181,
    },
)
# PACE 2021, with the values of KaPoCE.
EDITING = _published(
    {
        "exact019": 298,
        "exact029": 509,
        "exact034": 785,
        "exact084": 2249,
        "exact099": 650,
        "exact139": 5514,
    }
)
CLIQUE_SIZE = 57
CLIQUE = _published({"heur176": math.comb(CLIQUE_SIZE, 2)})


class Posed(NamedTuple):
    """A call that takes `time_limit=`. The published value is `sign` times its cost."""

    solve: Callable
    sign: int = 1


def quadratic(data, name):
    """Return a cost and a graph: the negative of a cut, or xᵀQx for a triangle of Q."""
    with (data / "records" / name).open() as lines:
        n = int(lines.readline().split()[0])
        entries = np.loadtxt(lines)
    (tails, heads), weights = entries[:, :2].T.astype(int) - 1, entries[:, 2]
    if name not in QUBOS:
        return -cut("q"), gs.Graph.from_edges(n, tails, heads, edge_attributes={"q": weights})
    is_edge = tails != heads
    diagonal = np.bincount(tails[~is_edge], weights[~is_edge], n)
    pairs = {"q": weights[is_edge]}
    graph = gs.Graph.from_edges(n, tails[is_edge], heads[is_edge], edge_attributes=pairs)
    return within("q") + mass(diagonal), graph


def as_quadratic(data, name):
    solve = functools.partial(gs.minimize, *quadratic(data, name))
    return Posed(solve, sign=1 if name in QUBOS else -1)


def netlist(data, name):
    """Return a circuit's nets, as lists of positions, and the weight of each node."""
    graph, edges, _ = gs.read_hypergraph(data / "records" / f"{name}.hgr")
    weights = graph.node_attributes.get("weight", np.ones(graph.n_nodes, int))
    return [[node - 1 for node in edge] for edge in edges], np.asarray(weights, int)


def circuit_imbalance(weights):
    """Return the leaderboard's limit as an imbalance, which counts from a half rounded up."""
    total = int(weights.sum())
    return (CIRCUIT_PERCENT * total // 100 + 0.5) / math.ceil(total / 2) - 1


def circuit_cut(edges, weights, labels):
    """Check a bisection by the leaderboard's rule, and count the nets that it cuts."""
    assert 100 * np.bincount(labels, weights).max() <= CIRCUIT_PERCENT * weights.sum()
    return sum(len(set(labels[edge])) > 1 for edge in edges)


def bisection(edges, weights):
    graph = gs.Graph.from_edges(len(weights), [], [])
    balance = {"imbalance": circuit_imbalance(weights), "node_weights": weights}
    return functools.partial(gs.partition, graph, 2, cost=cut_net(edges), **balance)


def as_bisection(data, name):
    return Posed(bisection(*netlist(data, name)))


def as_editing_formula(data, name):
    graph = gs.read_graph(data / "records" / f"{name}.gr")
    edits = sum_over_parts(cut() / 2 + size() * (size() - 1) / 2 - within() / 2)
    return Posed(functools.partial(gs.partition, graph, cost=edits))


def as_signed_cut(data, name):
    graph = gs.read_graph(data / "records" / f"{name}.gr")
    tails, heads = np.triu_indices(graph.n_nodes, 1)
    is_edge = graph.to_scipy().toarray()[tails, heads] > 0
    signs = {"sign": np.where(is_edge, 1, -1)}
    complete = gs.Graph.from_edges(graph.n_nodes, tails, heads, edge_attributes=signs)
    # The constant counts the missing edges, of which the cut ones need no edit.
    edits = cut("sign") + int(np.count_nonzero(~is_edge))
    return Posed(functools.partial(gs.partition, complete, cost=edits))


def as_densest_set(data, name):
    graph = gs.read_graph(data / "records" / f"{name}.gr")
    cost = (-within() / 2).subject_to(size() == CLIQUE_SIZE)
    return Posed(functools.partial(gs.minimize, cost, graph), sign=-1)
