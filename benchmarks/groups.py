"""Costs on groups: ratios by flows, proofs of conductance, and partitions beside Mt-KaHyPar.

python benchmarks/groups.py DATA [flows proofs partitions race] [--only TEXT ...]

Each call is made on a small input first, to compile it.
"""

import collections
import functools
import itertools
import multiprocessing
import resource

import mtkahypar
import networkx as nx
import numpy as np
from published import CIRCUITS, bisection, circuit_cut, circuit_imbalance, netlist
from reporting import (
    Proof,
    chosen,
    duration,
    header,
    parser_of,
    row,
    timed,
)
from scipy import spatial

import graphseg as gs
from graphseg.costs import cliques, connectivity, cut_net, hypercut, mass, minimum, size

IMBALANCE = 0.03
# In the race with Mt-KaHyPar, graphseg gets so many times its time.
HANDICAP = 5
RACE_SEEDS = range(5)


def planted(n_nodes, n_edges, n_blocks, mixing, seed):
    """Hyperedges of 2 to 6 nodes from one block or, at the rate `mixing`, from anywhere."""
    rng = np.random.default_rng(seed)
    blocks = np.array_split(rng.permutation(n_nodes), n_blocks)
    pools = (n_nodes if rng.random() < mixing else blocks[i % n_blocks] for i in range(n_edges))
    return [rng.choice(pool, rng.integers(2, 7), replace=False).tolist() for pool in pools]


def circuit(n_nodes, n_edges, seed):
    """Nets in the plane, whose sizes and reaches have heavy tails."""
    rng = np.random.default_rng(seed)
    tree = spatial.KDTree(points := rng.random((n_nodes, 2)))
    edges = []
    for driver in np.arange(n_edges) % n_nodes:
        n_sinks, reach = min(rng.zipf(2.2), 60), (1 + rng.pareto(1.8)) / n_nodes**0.5
        targets = points[driver] + rng.normal(0, reach * n_sinks**0.5, (n_sinks, 2))
        edges.append(sorted({int(driver), *tree.query(targets)[1].tolist()}))
    return [edge for edge in edges if len(edge) > 1]


def from_file(data, name):
    graph = gs.read_graph(data / "graphs" / name)
    return nx.Graph(gs.Graph.from_edges(graph.n_nodes, graph.tails, graph.heads).to_networkx())


def neighbourhoods(graph):
    """The column-net model of a sparse matrix."""
    return [sorted({node, *graph[node]}) for node in graph]


def maximal_cliques(graph):
    return [edge for edge in nx.find_cliques(graph) if len(edge) > 1]


def edgeless(edges):
    return nx.empty_graph(1 + max(map(max, edges)))


def densest(scale):
    graph = nx.powerlaw_cluster_graph(scale // 6, 6, 0.9, seed=1)
    count = int(gs.evaluate(cliques(3), graph, graph.nodes))
    return count, Proof.of(lambda: gs.minimize(size() / cliques(3), graph))


def seeded_circuit(scale):
    edges = circuit(scale // 2, int(1.1 * scale), 1)
    graph = edgeless(edges)
    seeds = {"include": edges[0], "exclude": set(range(0, len(graph), 50)) - set(edges[0])}
    return len(edges), Proof.of(lambda: gs.minimize(hypercut(edges) / size(), graph, **seeds))


def report_flows(label, case):
    case(2000)
    count, proof = case(100_000)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    row(label, f"{count:,}", proof, f"{memory:.2f} GB")


def flows(options):
    cases = {
        "most triangles per node": densest,
        "seeded `hypercut / size()`, circuit": seeded_circuit,
    }
    header("ratio", "groups", "time to prove", "peak memory")
    for case in chosen(options, cases):
        # A process of its own has a peak memory of its own.
        process = multiprocessing.Process(target=report_flows, args=case)
        process.start()
        process.join()


def conductance(edges):
    volume = mass(collections.Counter(itertools.chain(*edges)))
    return hypercut(edges) / minimum(volume, ~volume)


def largest_component(edges):
    links = nx.Graph((edge[0], node) for edge in edges for node in edge)
    number = {x: i for i, x in enumerate(max(nx.connected_components(links), key=len))}
    return [[number[x] for x in edge] for edge in edges if edge[0] in number]


def least_conductance(edges):
    return Proof.of(functools.partial(gs.minimize, conductance(edges), edgeless(edges)))


def proofs(options):
    hypergraphs = {
        "2 planted blocks, 5% mixed": planted(600, 1800, 2, 0.05, 1),
        "netscience's maximal cliques": maximal_cliques(from_file(options.data, "netscience.gml")),
        "circuit": circuit(300, 600, 1),
        "random": planted(300, 600, 1, 0, 1),
    }
    least_conductance(largest_component(planted(120, 240, 2, 0.05, 0)))
    header("hypergraph", "nodes", "hyperedges", "time to prove the conductance")
    for name, whole in chosen(options, hypergraphs):
        edges = largest_component(whole)
        row(name, len(edgeless(edges)), f"{len(edges):,}", least_conductance(edges))


def objectives(edges):
    """Return each of Mt-KaHyPar's objectives as a cost."""
    return {"SOED": 2 * hypercut(edges), "KM1": connectivity(edges), "CUT": cut_net(edges)}


def peer(library, edges, n_nodes, k, objective, seed, imbalance=IMBALANCE, node_weights=None):
    context = library.context_from_preset(mtkahypar.PresetType.DEFAULT)
    context.set_partitioning_parameters(k, imbalance, getattr(mtkahypar.Objective, objective))
    context.logging = False
    mtkahypar.set_seed(seed)
    weights = () if node_weights is None else (node_weights, [1] * len(edges))
    hypergraph = library.create_hypergraph(context, n_nodes, len(edges), edges, *weights)
    found = hypergraph.partition(context)
    return found.get_partition(), getattr(found, objective.lower())()


def compare(library, edges, k, objective):
    """Return our value over the peer's median, our time and the peer's."""
    graph, cost = edgeless(edges), objectives(edges)[objective]
    ours, seconds = timed(gs.partition, graph, k, cost=cost, imbalance=IMBALANCE)
    runs = [timed(peer, library, edges, len(graph), k, objective, seed) for seed in range(3)]
    (labels, value), peer_seconds = sorted(runs, key=lambda run: run[0][1])[1]
    assert gs.evaluate_partition(cost, graph, labels) == value
    return ours.value / max(value, 1), seconds, peer_seconds


def partitions(options):
    hypergraphs = {
        "circuit": circuit(10_000, 15_000, 1),
        "16 planted blocks": planted(10_000, 20_000, 16, 0.1, 1),
        "random": planted(10_000, 10_000, 1, 0, 1),
        "4elt's neighbourhoods": neighbourhoods(from_file(options.data, "4elt.graph")),
        "hep-th's maximal cliques": maximal_cliques(from_file(options.data, "hep-th.graph")),
        "ibm02": netlist(options.data, "ibm02")[0],
        "sparcT1_core": netlist(options.data, "sparcT1_core")[0],
    }
    cases = {
        "2 parts": (2, "CUT"),
        "8 parts, external degrees": (8, "SOED"),
        "8 parts, connectivity": (8, "KM1"),
        "8 parts, cut-net": (8, "CUT"),
    }
    library, runs = mtkahypar.initialize(1, False), []
    compare(library, circuit(500, 600, 0), 8, "SOED")
    header("hypergraph", *cases)
    for name, edges in chosen(options, hypergraphs):
        runs += (found := [compare(library, edges, *case) for case in cases.values()])
        row(name, *(f"{ratio:.2f}" for ratio, *_ in found))
    ours, theirs = (f"{duration(min(x))} to {duration(max(x))}" for x in np.transpose(runs)[1:])
    print(f"\nMt-KaHyPar took {theirs}, and graphseg {ours}.")


def race(options):
    """Bisect circuits by their leaderboard's rule, in a few times what Mt-KaHyPar takes."""
    library = mtkahypar.initialize(1, False)
    bisection(circuit(2000, 2500, 0), np.ones(2000, int))(time_limit=1)
    header("circuit", "Mt-KaHyPar", "its time", f"graphseg in {HANDICAP} times that")
    for name, _ in chosen(options, CIRCUITS):
        edges, weights = netlist(options.data, name)
        problem = library, edges, len(weights), 2, "CUT"
        balance = circuit_imbalance(weights), weights.tolist()
        runs = [timed(peer, *problem, seed, *balance) for seed in RACE_SEEDS]
        seconds = np.median([seconds for _, seconds in runs])
        theirs = np.median([value for (_, value), _ in runs])
        solve = functools.partial(bisection(edges, weights), time_limit=HANDICAP * seconds)
        ours = np.median([circuit_cut(edges, weights, solve(rng=k).labels) for k in RACE_SEEDS])
        row(name, f"{theirs:,.0f}", duration(seconds), f"{ours:,.0f}")


if __name__ == "__main__":
    parts = {"flows": flows, "proofs": proofs, "partitions": partitions, "race": race}
    arguments = parser_of(__doc__, parts).parse_intermixed_args()
    for part in arguments.parts or parts:
        parts[part](arguments)
