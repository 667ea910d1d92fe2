"""Ncut and seeded labels, beside METIS, KaHIP and scikit-learn.

python benchmarks/partitions/run.py DATA [ncut digits] [--only TEXT ...]
"""

import sys
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for reporting

import instances
import numpy as np
import peers
from measures import ncut
from reporting import chosen, duration, header, parser_of, row, timed
from sklearn.cluster import spectral_clustering
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

import graphseg as gs
from graphseg import costs

SLACKS = 0.03, 0.2, 0.9


def by_graphseg(matrix, k):
    return [gs.partition(matrix, k).labels]


def by_metis(matrix, k):
    return [peers.metis(matrix, k, slack, np.diff(matrix.indptr)) for slack in SLACKS]


def by_kahip(matrix, k):
    return [peers.kahip_strong(matrix, k, slack, np.diff(matrix.indptr)) for slack in SLACKS]


def by_scikit_learn(matrix, k):
    return [
        spectral_clustering(matrix * 1.0, n_clusters=k, assign_labels=x, random_state=0)
        for x in ("kmeans", "discretize", "cluster_qr")
    ]


def least_ncut(matrix, k, candidates):
    return f"{min(ncut(matrix, labels) for labels in candidates if len(set(labels)) == k):.4g}"


def normalised(options):
    header("graph", "k", "graphseg", "METIS", "KaHIP", "scikit-learn")
    for name, matrix in chosen(options, dict(instances.files(options.data))):
        for k in (2, 8):
            runs = (
                solve(matrix, k) for solve in (by_graphseg, by_metis, by_kahip, by_scikit_learn)
            )
            row(name * (k == 2), k, *(least_ncut(matrix, k, found) for found in runs))


def digits(options):
    images, truth = load_digits(return_X_y=True)
    nearest = kneighbors_graph(images, 10)
    graph = nearest + nearest.T
    solvers = {
        "`ncut()`": lambda seeds: gs.partition(graph, cost=costs.ncut(), seeds=seeds).labels,
        "`cut()`": lambda seeds: gs.partition(graph, cost=costs.cut(), seeds=seeds).labels,
    } | {
        f"`LabelSpreading`, α = {alpha}": lambda seeds, alpha=alpha: (
            LabelSpreading("knn", n_neighbors=10, alpha=alpha, max_iter=1000)
            .fit(images, seeds)
            .transduction_
        )
        for alpha in (0.2, 0.99)
    }
    draws = np.full((3, 5, len(truth)), -1)
    for count, repeats in zip((1, 5, 20), draws, strict=True):
        for seeds, rng in zip(repeats, np.random.default_rng(1).spawn(5), strict=True):
            for digit in range(10):
                seeds[rng.choice(np.flatnonzero(truth == digit), count, replace=False)] = digit
    header("method", "1 seed per digit", "5 seeds", "20 seeds", "mean time")
    for name, solve in chosen(options, solvers):
        labels, times = zip(*(timed(solve, x) for x in draws.reshape(-1, len(truth))), strict=True)
        is_right = np.reshape(labels, draws.shape) == truth
        shares = np.mean(is_right, axis=(1, 2), where=draws < 0)
        row(name, *(f"{share:.1%}" for share in shares), duration(np.mean(times)))


def warm_up():
    """Compile, or load, the kernels."""
    mesh = instances.grid(15, 15)
    for k, cost in (2, costs.ncut()), (2, costs.cut()), (3, costs.ncut()):
        gs.partition(mesh, k, cost=cost)
    gs.partition(mesh, cost=costs.cut(), seeds={0: 0, 99: 1, 200: 2})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"ncut": normalised, "digits": digits}
    arguments = parser_of(__doc__, parts).parse_intermixed_args()
    warm_up()
    for part in arguments.parts or parts:
        parts[part](arguments)
