"""Proved partitions and sets of a given size, beside HiGHS and igraph's optimal modularity.

python benchmarks/partitions/optima.py DATA [networks peers families] [--only TEXT ...]
"""

import functools
import multiprocessing
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for reporting

import igraph
import instances
import networkx as nx
import numpy as np
import programs
import scipy.sparse
from reporting import Proof, chosen, duration, header, parser_of, peer_cell, row, timed
from specialists import IMBALANCE, prepared

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, size, volume, within

SIZES = {
    "karate": (9, 20),
    "Les Misérables": (9, 20),
    "dolphins": (10, 25),
    "polbooks": (10, 30),
    "football": (9, 20),
}
TWO_WAY = costs.ncut(), costs.conductance()


def network(data, name):
    """Return a graph's largest component, without weights."""
    makers = {"karate": nx.karate_club_graph, "Les Misérables": nx.les_miserables_graph}
    if make := makers.get(name):
        return instances.from_networkx(make())
    matrix = instances.from_file(data, f"{name}.gml")
    labels = scipy.sparse.csgraph.connected_components(matrix)[1]
    kept = labels == np.bincount(labels).argmax()
    return matrix[kept][:, kept]


def communities(matrix):
    return functools.partial(gs.partition, matrix, cost=costs.modularity())


def clusters(graph, k, **options):
    return functools.partial(gs.partition, graph, k, **options)


def of_size(cost, matrix, k):
    return functools.partial(gs.minimize, cost.subject_to(size() == k), matrix)


def networks(options):
    def hardest(solves):
        proofs = (Proof.of(solve, options.limit) for solve in solves)
        return max(proofs, key=lambda proof: (not proof.is_exact, proof.seconds), default="")

    counts = dict.fromkeys(SIZES, ((3, 4, 8), (4, 8))) | {
        "netscience": ((3, 4, 8), ()),
        "adjnoun": ((), ()),
    }
    header("graph", "nodes", "best modularity", "time to prove it", "Ncut", "balanced cut")
    for name, (for_ncut, for_balance) in chosen(options, counts):
        matrix = network(options.data, name)
        best = Proof.of(communities(matrix), options.limit)
        ncut = hardest(clusters(matrix, k) for k in for_ncut)
        balanced = hardest(clusters(matrix, k, imbalance=IMBALANCE) for k in for_balance)
        row(name, matrix.shape[0], f"{-best.result.value:.6f}", best, ncut, balanced)


def optimal_modularity(matrix):
    graph = igraph.Graph(np.transpose(scipy.sparse.triu(matrix).nonzero()).tolist())
    return -graph.community_optimal_modularity().modularity


def by_igraph(matrix, seconds):
    """It has no time limit, so it runs in a process that can be stopped."""
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(optimal_modularity, [matrix]).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def least_ratio(matrix, k):
    def by_highs(value, seconds):
        least = programs.sized_set(matrix, k, value, seconds)
        return None if least is None else value + least

    return of_size(cut() / volume(), matrix, k), by_highs, None


def best_modularity(matrix):
    return (
        communities(matrix),
        lambda _, seconds: programs.modularity(matrix, seconds),
        lambda _, seconds: by_igraph(matrix, seconds),
    )


def least_ncut(matrix, k):
    return clusters(matrix, k), functools.partial(programs.ncut, matrix, k), None


def least_balanced_cut(matrix, k):
    def by_highs(_, seconds):
        return programs.balanced(matrix, k, IMBALANCE, seconds)

    return clusters(matrix, k, imbalance=IMBALANCE), by_highs, None


def peers(options):
    def cell(peer, optimum):
        """A peer is given our value and its time limit, and returns its optimum or None."""
        if peer is None:
            return ""
        value, seconds = timed(peer, optimum, options.peer_limit)
        assert value is None or np.isclose(value, optimum, rtol=1e-4), (value, optimum)
        return peer_cell(value is not None, seconds, options.peer_limit)

    problems = {
        "karate, modularity": (best_modularity,),
        "dolphins, modularity": (best_modularity,),
        "football, modularity": (best_modularity,),
        "karate, 3-way Ncut": (least_ncut, 3),
        "karate, 4 balanced parts": (least_balanced_cut, 4),
        "karate, cut/volume of 9 nodes": (least_ratio, 9),
        "football, cut/volume of 20 nodes": (least_ratio, 20),
    }
    header("problem", "graphseg", "HiGHS", "igraph")
    for label, (pose, *count) in chosen(options, problems):
        solve, *others = pose(network(options.data, label.split(",")[0]), *count)
        proof = Proof.of(solve, options.limit)
        row(label, proof, *(cell(peer, proof.result.value) for peer in others))


def photos(options, count):
    return sorted((options.data / "bsds/images/val").glob("*.jpg"))[:count][: options.photos]


def sized_sets(options):
    for name, sizes in SIZES.items():
        matrix = network(options.data, name)
        yield from (of_size(x, matrix, k) for k in sizes for x in (cut() / volume(), -within()))


def photos_in_two(options):
    for file in photos(options, 100):
        graph = gs.superpixel_graph(gs.read_image(file))
        yield from (functools.partial(gs.minimize, x, graph) for x in TWO_WAY)


def photos_in_parts(options):
    for file in photos(options, 50):
        graph = gs.superpixel_graph(gs.read_image(file))
        yield from (clusters(graph, k) for k in (3, 4, 8))
        yield from (communities(graph), clusters(graph, 4, imbalance=IMBALANCE, node_weights=1))


def superpixel_signs(file, count):
    """An edge attracts by its affinity, and repels by half the length of its boundary."""
    graph = gs.superpixel_graph(gs.read_image(file), count)
    signs = {"sign": graph.weights - graph.lengths / 2}
    return gs.Graph.from_edges(graph.n_nodes, graph.tails, graph.heads, edge_attributes=signs)


def multicuts(options):
    for file in photos(options, 100)[::20]:
        yield functools.partial(gs.partition, superpixel_signs(file, 4000), cost=cut("sign"))


def frustration(_):
    matrix = instances.roads(5000)
    sides, rng = instances.uniform(5000) < 0.5, np.random.default_rng(0)
    planted = instances.with_signs(
        matrix, lambda u, v: np.where((sides[u] == sides[v]) ^ (rng.random(len(u)) < 0.05), 1, -1)
    )
    yield functools.partial(gs.minimize, cut("sign"), prepared(planted))


def families(options):
    problems = {
        "five networks: least cut/volume and densest set, at two sizes": sized_sets,
        "photos of 200 superpixels: Ncut and conductance": photos_in_two,
        "photos of 200 superpixels: 3-, 4- and 8-way Ncut, modularity, 4 balanced parts": (
            photos_in_parts
        ),
        "photos of 4,200 superpixels: multicut": multicuts,
        "a sparse signed graph of 5,000 nodes: frustration": frustration,
    }
    header("problems", "proved", "slowest proof")
    for label, pose in chosen(options, problems):
        proofs = [Proof.of(solve) for solve in pose(options)]
        times = [proof.seconds for proof in proofs if proof.is_exact]
        row(label, f"{len(times)} of {len(proofs)}", duration(max(times)) if times else "")


def warm_up():
    """Compile, or load, the kernels."""
    mesh = instances.grid(8, 8)
    gs.partition(mesh, 4).verify()
    gs.partition(mesh, 4, imbalance=IMBALANCE)
    gs.minimize((cut() / volume()).subject_to(size() == 9), mesh).verify()
    gs.partition(prepared(instances.noise(mesh, 0)), cost=cut("sign")).verify()
    gs.minimize(cut("sign"), prepared(instances.noise(mesh, 0))).verify()


if __name__ == "__main__":
    parts = {"networks": networks, "peers": peers, "families": families}
    parser = parser_of(__doc__, parts)
    parser.add_argument("--limit", type=float, default=60, help="our time_limit; 0 leaves it out")
    parser.add_argument("--peer-limit", type=float, default=60, help="each peer's, in seconds")
    parser.add_argument("--photos", type=int, metavar="N", help="use at most N photos")
    arguments = parser.parse_intermixed_args()
    warm_up()
    for part in arguments.parts or parts:
        parts[part](arguments)
