"""Partitions beside METIS, KaHIP, Mt-KaHyPar, Leiden, scikit-learn and networkx.

python benchmarks/partitions/run.py DATA [PART ...]

The parts are balanced, generated, modularity, ncut, bisection, digits, global, and large:KIND for
each of grid, neighbours, hubs and random.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import instances
import networkx as nx
import numpy as np
import peers
import scipy.sparse
from sklearn.cluster import spectral_clustering
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

import graphseg as gs
from graphseg import costs

IMBALANCE = 0.03


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def between(matrix, labels):
    """The weight between each two clusters, computed without graphseg."""
    members = scipy.sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    return (members.T @ matrix @ members).toarray()


def edge_cut(matrix, labels):
    return (matrix.sum() - between(matrix, labels).trace()) / 2


def ncut(matrix, labels):
    weights = between(matrix, labels)
    return (1 - weights.diagonal() / weights.sum(axis=1)).sum()


def modularity(matrix, labels):
    shares = between(matrix, labels) / matrix.sum()
    return shares.trace() - (shares.sum(axis=1) ** 2).sum()


def is_balanced(labels, k):
    return np.bincount(labels).max() <= (1 + IMBALANCE) * np.ceil(len(labels) / k)


def graphseg(matrix, k, imbalance):
    labels = gs.partition(matrix, k, imbalance=imbalance).labels
    assert is_balanced(labels, k)
    return labels


def balanced(graphs):
    print("cut (seconds); * is out of balance")
    solvers, ratios = (graphseg, peers.metis, peers.kahip_strong, peers.mtkahypar_quality), []
    for name, matrix in graphs:
        for k in (8, 32):
            labels, seconds = zip(*(timed(f, matrix, k, IMBALANCE) for f in solvers), strict=True)
            cuts = [edge_cut(matrix, each) for each in labels]
            ratios.append((cuts[0] / min(cuts[1:]), seconds[0] / seconds[2]))
            cells = (
                f"{f.__name__} {cut:.0f}{'' if is_balanced(each, k) else '*'} ({took:.2f})"
                for f, cut, each, took in zip(solvers, cuts, labels, seconds, strict=True)
            )
            over = "cut/best {:.3f}  time/KaHIP {:.2f}".format(*ratios[-1])
            print(f"{name:14}k={k:<3}", *cells, over, sep="  ", flush=True)
    print("mean", np.mean(ratios, axis=0).round(3), "worst", np.max(ratios, axis=0).round(3))


def large(kind):
    matrix = instances.LARGE[kind]()
    ours, seconds = timed(graphseg, matrix, 64, IMBALANCE)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    theirs, their_seconds = timed(peers.metis, matrix, 64, IMBALANCE)
    return (
        f"{kind}, {matrix.nnz // 2:,} edges: cut {edge_cut(matrix, ours):.0f} in {seconds:.1f} s "
        f"and {megabytes:.0f} MB; METIS {edge_cut(matrix, theirs):.0f} in {their_seconds:.1f} s"
    )


def communities(graphs):
    for name, matrix in graphs:
        ours, seconds = timed(gs.partition, matrix, cost=costs.modularity())
        runs = [timed(peers.leiden, matrix, seed) for seed in range(5)]
        best = max(modularity(matrix, labels) for labels, _ in runs)
        print(
            f"{name:14}modularity {modularity(matrix, ours.labels):.5f}, {len(ours.clusters)} "
            f"clusters ({seconds:.1f}); Leiden's best of five {best:.5f} "
            f"({sum(took for _, took in runs):.1f})",
            flush=True,
        )


def normalised(graphs):
    print("Ncut (seconds); each peer's best of three settings, with degrees as node weights")
    for name, matrix in graphs:
        degrees, slacks = np.diff(matrix.indptr), (0.03, 0.2, 0.9)
        for k in (2, 8):
            ours, seconds = timed(gs.partition, matrix, k)
            runs = {
                "METIS": [peers.metis(matrix, k, slack, degrees) for slack in slacks],
                "KaHIP": [peers.kahip_strong(matrix, k, slack, degrees) for slack in slacks],
                "scikit-learn": [
                    spectral_clustering(matrix * 1.0, n_clusters=k, assign_labels=x, random_state=0)
                    for x in ("kmeans", "discretize", "cluster_qr")
                ],
            }
            cells = (
                f"{peer} {min(ncut(matrix, x) for x in found if len(set(x)) == k):.5f}"
                for peer, found in runs.items()
            )
            own = f"graphseg {ncut(matrix, ours.labels):.5f} ({seconds:.1f})"
            print(f"{name:14}k={k}", own, *cells, sep="  ", flush=True)


def bisection():
    for kind in ("grid", "neighbours"):
        matrix = instances.LARGE[kind]()
        runs = (peers.metis(matrix, 2, slack, np.diff(matrix.indptr)) for slack in (0.03, 0.2, 0.9))
        ours, theirs = gs.partition(matrix, 2).labels, min(ncut(matrix, x) for x in runs)
        print(f"{kind}: 2-way Ncut {ncut(matrix, ours):.5f}; METIS {theirs:.5f}", flush=True)


def digits():
    print("mean accuracy on the unlabelled digits over five draws; 10 neighbours")
    images, truth = load_digits(return_X_y=True)
    nearest = kneighbors_graph(images, 10)
    graph = nearest + nearest.T
    solvers = {
        "ncut": lambda seeds: gs.partition(graph, cost=costs.ncut(), seeds=seeds).labels,
        "cut": lambda seeds: gs.partition(graph, cost=costs.cut(), seeds=seeds).labels,
    } | {
        f"LabelSpreading, alpha {alpha}": lambda seeds, alpha=alpha: (
            LabelSpreading("knn", n_neighbors=10, alpha=alpha, max_iter=1000)
            .fit(images, seeds)
            .transduction_
        )
        for alpha in (0.2, 0.99)
    }
    for count in (1, 5, 20):
        draws = np.full((5, len(truth)), -1)
        for seeds, rng in zip(draws, np.random.default_rng(1).spawn(5), strict=True):
            for digit in range(10):
                seeds[rng.choice(np.flatnonzero(truth == digit), count, replace=False)] = digit
        for name, solve in solvers.items():
            runs = [timed(solve, seeds) for seeds in draws]
            right = np.array([labels for labels, _ in runs]) == truth
            seconds = np.mean([took for _, took in runs])
            print(f"{count} of each, {name}: {right[draws < 0].mean():.1%} ({seconds:.2f})")


def global_cut():
    rng = np.random.default_rng(0)
    for name, graph in {
        "small world": nx.connected_watts_strogatz_graph(2000, 10, 0.1, seed=0),
        "cycle": nx.cycle_graph(2000),
    }.items():
        nx.set_edge_attributes(graph, {edge: rng.uniform(1, 2) for edge in graph.edges}, "weight")
        ours, seconds = timed(gs.minimize, costs.cut(), graph)
        (value, _), peer_seconds = timed(nx.stoer_wagner, graph)
        assert np.isclose(ours.value, value)
        print(
            f"{name}, 2,000 nodes: {1e3 * seconds:.0f} ms, "
            f"{peer_seconds / seconds:.0f}x faster than stoer_wagner"
        )


def warm_up():
    """Compile, or load, the kernels."""
    mesh = instances.grid(15, 15)
    for k, cost in (2, costs.ncut()), (2, costs.cut()), (3, costs.ncut()):
        gs.partition(mesh, k, cost=cost)
    gs.partition(mesh, cost=costs.cut(), seeds={0: 0, 99: 1, 200: 2})
    peers.mtkahypar_quality(mesh, 2, IMBALANCE)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = Path(sys.argv[1])
    parts = {
        "balanced": lambda: balanced(instances.files(data)),
        "generated": lambda: balanced(instances.generated()),
        "modularity": lambda: communities([*instances.files(data), *instances.generated()]),
        "ncut": lambda: normalised(instances.files(data)),
        "bisection": bisection,
        "digits": digits,
        "global": global_cut,
    }
    warm_up()
    # The large ones come first, since a child's peak memory starts at its parent's.
    for part in sys.argv[2:] or [*(f"large:{kind}" for kind in instances.LARGE), *parts]:
        if part.startswith("large:"):
            # A process of its own shows the peak memory.
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(fresh.submit(large, part.removeprefix("large:")).result(), flush=True)
        else:
            parts[part]()
