"""Unequal shares, maxima over the parts and lifted multicuts, each beside its plain problem.

    python benchmarks/variants.py [--nodes N] [--seed S]

The graphs are Delaunay triangulations of random points. Times are those of the processor.
"""

import argparse
import itertools
import time
from typing import Any

import numpy as np
from scipy import spatial

import graphseg as gs
from graphseg.costs import connected, cut, max_over_parts, volume

IMBALANCE = 0.03
# A volume has an object for so many regions, and its edges' costs are ±1 plus this much noise.
REGIONS_PER_OBJECT = 40
NOISE = 1.5
# A lifted edge joins a region to one of its nearest others, by rank.
LIFTED_RANKS = 20, 80


def delaunay_edges(points: np.ndarray) -> np.ndarray:
    """Return a row for each edge, with the lower end first."""
    simplices = np.sort(spatial.Delaunay(points).simplices, axis=1)
    corners = itertools.combinations(range(simplices.shape[1]), 2)
    return np.unique(np.concatenate([simplices[:, pair] for pair in corners]), axis=0)


def region_graph(n_nodes: int, rng: np.random.Generator, noise: float = NOISE) -> gs.Graph:
    """Return the regions of a volume, with about as many lifted edges as base ones."""
    points = rng.random((n_nodes, 3))
    objects = spatial.KDTree(rng.random((n_nodes // REGIONS_PER_OBJECT, 3))).query(points)[1]
    base = delaunay_edges(points)
    nearest = spatial.KDTree(points).query(points, LIFTED_RANKS[1])[1]
    starts = rng.integers(n_nodes, size=len(base))
    lifted = np.column_stack([starts, nearest[starts, rng.integers(*LIFTED_RANKS, len(base))]])
    tails, heads = np.concatenate([base, lifted]).T
    costs = np.where(objects[tails] == objects[heads], 1, -1) + noise * rng.normal(size=len(tails))
    attributes = {"cost": costs, "base": np.arange(len(tails)) < len(base)}
    return gs.Graph.from_edges(n_nodes, tails, heads, edge_attributes=attributes)


def compare(name: str, graph: gs.Graph, plain: dict[str, Any], variant: dict[str, Any]) -> None:
    """Print the variant's value, that of the plain problem's answer, and the ratio of the times."""
    results, seconds = [], []
    for options in plain, variant:
        began = time.process_time()
        results.append(gs.partition(graph, **options))
        seconds.append(time.process_time() - began)
    cost = variant.get("cost", cut()).objective
    own, beside = results[1].value, gs.evaluate_partition(cost, graph, results[0])
    print(f"| {name} | {own:.5g} | {beside:.5g} | {seconds[1] / seconds[0]:.2f} |", flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    mesh = gs.Graph.from_edges(options.nodes, *delaunay_edges(rng.random((options.nodes, 2))).T)
    balanced = {"n_clusters": 8, "imbalance": IMBALANCE}
    worst_conductance = {"n_clusters": 8, "cost": max_over_parts(cut() / volume())}
    gs.partition(mesh, **balanced)  # so that the kernels are loaded

    print("| problem | value | on the plain problem's answer | time over the plain problem's |")
    print("|---|---|---|---|")
    compare("shares of 1 to 4", mesh, balanced, {**balanced, "shares": [1, 2, 3, 4] * 2})
    compare("min-max cut", mesh, balanced, {**balanced, "cost": max_over_parts(cut())})
    compare("worst conductance", mesh, {"n_clusters": 8}, worst_conductance)
    multicut = cut("cost")
    lifted = multicut.subject_to(connected("base"))
    regions = region_graph(options.nodes, rng)
    compare("lifted multicut", regions, {"cost": multicut}, {"cost": lifted})


if __name__ == "__main__":
    main()
