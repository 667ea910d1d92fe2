"""Proved cuts in two, beside HiGHS on a mixed-integer program, and bounds where no proof is found.

python benchmarks/proofs.py DATA [optima bounds] [--only TEXT ...]
"""

import functools
import time

import networkx as nx
import numpy as np
import scipy.sparse
from reporting import Proof, chosen, duration, gap, header, parser_of, peer_cell, row, timed
from scipy.optimize import Bounds, LinearConstraint, milp

import graphseg as gs
from graphseg import costs

SOURCES = {
    "karate": nx.karate_club_graph,
    "Les Misérables": nx.les_miserables_graph,
    "football": "football.gml",
    "jagmesh7": "jagmesh7.mtx",
    "add20": "add20.graph",
    "Facebook": "facebook_combined.txt",
}
BISECTED = {"karate", "Les Misérables", "football", "jagmesh7"}
# HiGHS gets every cost of a graph up to this size. It may use its whole limit on a larger one, so
# it gets just the headline rows of those, unless --every-peer is given.
SMALL, HEADLINES = 100, {("football", "Ncut"), ("Facebook", "Ncut")}


def load(data, source):
    return plain(source() if callable(source) else gs.read_graph(data / "graphs" / source))


def plain(graph):
    """Return a graph with no loops and no weights."""
    graph = gs.as_graph(graph, None)
    links = graph.tails != graph.heads
    return gs.Graph.from_edges(graph.n_nodes, graph.tails[links], graph.heads[links])


def cost_of(name, graph):
    if name == "bisection":
        return costs.cut().subject_to(costs.size() == graph.n_nodes // 2)
    return getattr(costs, name.lower())()


def highs(name, graph, value, seconds):
    """Tell whether HiGHS, given the optimum, proves in time that no set is better.

    The variables are x for each node, y ≥ |x_u - x_v| for each edge, and t, which stands for the
    volumes' term: the smaller for conductance, and their product over the total for Ncut. That is
    concave, so 200 tangents hold t above it, and one more at each set that HiGHS returns.
    """
    n, m, degrees, total = graph.n_nodes, graph.n_edges, graph.degrees, graph.degrees.sum()
    ends = np.tile(np.arange(m), 2), np.r_[graph.tails, graph.heads]
    incidence = scipy.sparse.csr_array((np.repeat([1.0, -1.0], m), ends), (m, n))
    rows = [
        scipy.sparse.hstack([sign * incidence, scipy.sparse.eye_array(m), np.zeros((m, 1))])
        for sign in (1, -1)
    ]
    sizes = (n // 2, n // 2) if name == "bisection" else (1, n - 1)
    fixed = [
        LinearConstraint(scipy.sparse.vstack(rows), 0),
        LinearConstraint(np.r_[np.ones(n), np.zeros(m + 1)], *sizes),
    ]
    upper = np.r_[np.ones(n + m), total]
    upper[degrees.argmax()] = name == "bisection"
    objective = np.r_[np.zeros(n), graph.weights, -value * (name != "bisection")]
    volumes, deadline = (
        list(np.linspace(0, total, 200 if name == "Ncut" else 2)),
        time.perf_counter() + seconds,
    )
    while (left := deadline - time.perf_counter()) > 0:
        slopes = 1 - 2 * np.array(volumes) / total
        tangents = np.hstack(
            [-np.outer(slopes, degrees), np.zeros((len(slopes), m)), np.ones((len(slopes), 1))]
        )
        above = LinearConstraint(
            scipy.sparse.csr_array(tangents), ub=np.array(volumes) ** 2 / total
        )
        result = milp(
            objective,
            constraints=[*fixed, above],
            integrality=np.arange(n + m + 1) < n,
            bounds=Bounds(0, upper),
            options={"time_limit": left, "mip_rel_gap": 0},
        )
        if result.status != 0:
            break
        if result.fun >= value * (name == "bisection") - 1e-6:
            return True
        volume = degrees @ result.x[:n].round()
        if name != "Ncut" or volume in volumes:
            raise AssertionError("HiGHS found a better set than graphseg proved least")
        volumes.append(volume)
    return False


def optima(options):
    header("graph", "nodes", "cost", "optimum", "graphseg", "HiGHS")
    for label, source in chosen(options, SOURCES):
        graph = load(options.data, source)
        for name in ["Ncut", "conductance", *["bisection"] * (label in BISECTED)]:
            solve = functools.partial(gs.minimize, cost_of(name, graph), graph)
            proof, peer, limit = Proof.of(solve, options.limit), "", options.peer_limit
            is_wanted = options.every_peer or graph.n_nodes <= SMALL or (label, name) in HEADLINES
            if limit and is_wanted and proof.is_exact:
                peer = peer_cell(*timed(highs, name, graph, proof.result.value, limit), limit)
            first = (label, f"{graph.n_nodes:,}") if name == "Ncut" else ("", "")
            row(*first, name, f"{proof.result.value:.6g}", proof, peer)


def grid(side):
    index = np.arange(side**2).reshape(side, side)
    tails, heads = (
        np.r_[index[:-1].flat, index[:, :-1].flat],
        np.r_[index[1:].flat, index[:, 1:].flat],
    )
    return gs.Graph.from_edges(index.size, tails, heads)


def bounds(options):
    problems = {
        "4elt, a mesh": ("4elt.graph", 2, 60),
        "708×708 grid": (lambda: grid(708), 2, 75),
        "Barabási–Albert": (lambda: nx.barabasi_albert_graph(10_000, 3, seed=0), 2, 15),
        "jagmesh7, a mesh": ("jagmesh7.mtx", 4, 60),
    }
    header("graph", "nodes", "clusters", "time limit", "gap")
    for label, (source, k, limit) in chosen(options, problems):
        graph, ncut = load(options.data, source), costs.ncut()
        if k == 2:
            result = gs.minimize(ncut, graph, time_limit=limit)
        else:
            result = gs.partition(graph, k, cost=ncut, time_limit=limit)
        row(label, f"{graph.n_nodes:,}", k, duration(limit), gap(result))


def main():
    parts = {"optima": optima, "bounds": bounds}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--limit", type=float, default=60, help="our time_limit for an optimum")
    parser.add_argument("--peer-limit", type=float, default=60, help="HiGHS's; 0 leaves it out")
    parser.add_argument("--every-peer", action="store_true", help="run HiGHS on every row")
    options = parser.parse_intermixed_args()
    for graph in (nx.grid_2d_graph(14, 18), nx.random_regular_graph(8, 150, seed=0)):
        gs.minimize(costs.ncut(), graph)  # to compile, or to load what is compiled
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
