"""Partitions beside the specialist for each cost, on one thread.

python benchmarks/partitions/specialists.py DATA [large balanced modularity multicut map]

The tables go to standard output. Standard error gets a line for each instance, with our value and
time by default, then the peers', then our value and time when given twice the time of the quickest
peer. Every value is computed here, without graphseg.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for reporting

import instances
import numpy as np
import peers
from measures import edge_cut, map_equation, modularity
from reporting import chosen, duration, header, parser_of, row, timed

import graphseg as gs
from graphseg import costs

IMBALANCE = 0.03
# Only graphs with so many edges are given a time limit.
MIN_EDGES = 20_000
# Equal partitions can differ by this much, from rounding.
TIE = 1e-12


def is_balanced(labels, k):
    return np.bincount(labels).max() <= (1 + IMBALANCE) * np.ceil(len(labels) / k)


def prepared(matrix):
    """Build our graph before the clock starts, as the peers do."""
    if matrix.min() >= 0:
        graph = gs.as_graph(matrix)
    else:
        upper = matrix.tocoo()
        kept = upper.row < upper.col
        signs = {"sign": upper.data[kept]}
        ends = upper.row[kept], upper.col[kept]
        graph = gs.Graph.from_edges(matrix.shape[0], *ends, edge_attributes=signs)
    return graph


def compare(name, matrix, measure, excess, best, quick=None, **options):
    """Print a line. Return our excess over the best and the quick peer, and our share of time."""
    graph = prepared(matrix)
    result, seconds = timed(gs.partition, graph, **options)
    ours, scores = measure(matrix, result.labels), [np.nan] * 3
    scores[0] = excess(ours, best)
    line = f"{name:24}{ours:<10.6g}({seconds:5.2f} s)  best peer {best:<10.6g}{scores[0]:+.4f}"
    if quick and matrix.nnz >= 2 * MIN_EDGES:
        theirs, limit = measure(matrix, quick[0]), 2 * quick[1]
        result, seconds = timed(gs.partition, graph, time_limit=limit, **options)
        scores[1:] = excess(measure(matrix, result.labels), theirs), seconds / limit
        line += (
            f"  in {limit:.3f} s: quick peer {theirs:<10.6g}{scores[1]:+.4f}, took {scores[2]:.2f}x"
        )
    print(line, file=sys.stderr)
    return scores


def share(ours, theirs):
    return (ours - theirs) / (abs(theirs) or 1)


def balanced(graphs):
    for name, matrix, counts in graphs:
        for k in counts:
            solvers = peers.kahip_strong, peers.mtkahypar_quality, peers.kaminpar_strong
            quick = timed(peers.metis, matrix, k, IMBALANCE)
            found = [quick[0], *(solve(matrix, k, IMBALANCE) for solve in solvers)]
            best = min(edge_cut(matrix, labels) for labels in found if is_balanced(labels, k))

            def measure(matrix, labels, k=k, quick=quick):
                assert labels is quick[0] or is_balanced(labels, k)
                return edge_cut(matrix, labels)

            options = {"n_clusters": k, "imbalance": IMBALANCE}
            yield compare(f"{name}, {k}", matrix, measure, share, best, quick, **options)


def communities(graphs):
    for name, matrix, _ in graphs:
        leiden = peers.leiden(matrix)
        best = max(modularity(matrix, leiden(seed, n_iterations=-1)) for seed in range(5))
        quick, cost = timed(leiden), costs.modularity()
        yield compare(name, matrix, modularity, lambda a, b: b - a, best, quick, cost=cost)


def multicuts(graphs):
    for name, matrix in graphs:
        quick = timed(peers.contraction_and_kernighan_lin(matrix))
        best = edge_cut(matrix, quick[0])
        yield compare(name, matrix, edge_cut, share, best, quick, cost=costs.cut("sign"))


def maps(graphs):
    for name, matrix, _ in graphs:
        best = map_equation(matrix, peers.infomap_best_of_five(matrix))
        yield compare(name, matrix, map_equation, share, best, cost=costs.map_equation())


def large(kind):
    matrix = instances.LARGE[kind]()
    result, seconds = timed(gs.partition, matrix, 64, imbalance=IMBALANCE)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    assert is_balanced(result.labels, 64)
    theirs, their_seconds = timed(peers.metis, matrix, 64, IMBALANCE)
    cuts = (f"{edge_cut(matrix, labels):,.0f}" for labels in (result.labels, theirs))
    return kind, *cuts, duration(seconds), f"{gigabytes:.1f} GB", duration(their_seconds)


def summarise(label, scores, form):
    """Print a row of the mean and the worst excess, and return a remark on what that hides."""
    by_default, by_limit, time_taken = (x[~np.isnan(x)] for x in np.transpose(scores))
    cells = [
        f"{summary(x):{form}}".replace("-", "−") if len(x) else ""
        for x in (by_default, by_limit)
        for summary in (np.mean, np.max)
    ]
    row(label, *cells)
    return (
        f"{label}: worse in {(by_default > TIE).sum()} of {len(by_default)} cases by default, "
        f"and in {(by_limit > TIE).sum()} of {len(by_limit)} with a time limit, "
        f"which was overrun by at most {time_taken.max(initial=1) - 1:.0%}."
    )


def run_costs(options, names):
    runs = {
        "balanced": ("balanced cut", balanced, "+.1%"),
        "modularity": ("modularity", communities, "+.4f"),
        "multicut": ("multicut", multicuts, "+.2%"),
        "map": ("map equation", maps, "+.2%"),
    }
    data, remarks = options.data, []
    header(
        "cost", "mean, by default", "worst, by default", "mean, time-limited", "worst, time-limited"
    )
    for name in names:
        label, run, form = runs[name]
        if name == "multicut":
            graphs = (
                (x, make(data)) for x, make in chosen(options, instances.SIGNED[options.half])
            )
        else:
            makers = chosen(options, instances.UNWEIGHTED[options.half])
            graphs = ((x, make(data), counts) for x, (make, *counts) in makers)
        if scores := list(run(graphs)):
            remarks.append(summarise(label, scores, form))
    print("", *remarks, sep="\n")


def run_large(options):
    header(
        "graph", "graphseg's cut", "METIS's cut", "graphseg's time", "peak memory", "METIS's time"
    )
    for kind, _ in chosen(options, instances.LARGE):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            row(*fresh.submit(large, kind).result())


def warm_up():
    """Compile, or load, the kernels."""
    mesh = instances.grid(30, 30)
    gs.partition(mesh, 5, imbalance=IMBALANCE)
    gs.partition(prepared(instances.noise(mesh, 0)), cost=costs.cut("sign"))


if __name__ == "__main__":
    parts = ["large", "balanced", "modularity", "multicut", "map"]
    parser = parser_of(__doc__, parts)
    parser.add_argument("--half", choices=instances.SIGNED, default="report")
    arguments = parser.parse_intermixed_args()
    wanted = arguments.parts or parts
    warm_up()
    # The large ones come first, since a child's peak memory starts at its parent's.
    if "large" in wanted:
        run_large(arguments)
    if others := [name for name in wanted if name != "large"]:
        run_costs(arguments, others)
