"""The search under a time limit, beside a plain annealer, VieClus and its own default run.

python benchmarks/partitions/time_limits.py DATA [cuts clusters ...] [--seconds 20]

DATA holds graphs/ and records/.
"""

import contextlib
import functools
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for reporting

import instances
import networkx as nx
import numba
import numpy as np
import scipy.sparse
from reporting import chosen, header, parser_of, row, timed

import graphseg as gs
from graphseg import costs

GSET = "G1", "G14", "G22", "G32", "G55", "G72"
MESHES = {"4elt": "4elt.graph", "jagmesh7": "jagmesh7.mtx"}
MESH_PARTS = (8, 16, 32, 64)
IMBALANCE = 0.03

# The plain annealer cools linearly between these shares of the root mean square field.
CUT_TEMPERATURES = (0.45, 0.05)
CLUSTER_TEMPERATURES = (0.18, 0.03)
N_CLUSTERS = 16
TRIAL_SWEEPS = 2000
QUENCH_SWEEPS = 200


# The plain annealer: the Metropolis rule, with the cost of each move kept up to date.


@numba.njit(cache=True)
def anneal_cut(first, head, weight, temperatures, seed):
    """Look for the heaviest cut."""
    np.random.seed(seed)  # noqa: NPY002
    n = len(first) - 1
    spin, field = np.ones(n), np.zeros(n)
    for u in range(n):
        field[u] = weight[first[u] : first[u + 1]].sum()
    for temperature in temperatures:
        for u in range(n):
            if is_accepted(-spin[u] * field[u], temperature):
                spin[u] = -spin[u]
                for a in range(first[u], first[u + 1]):
                    field[head[a]] += 2 * weight[a] * spin[u]
    return spin > 0


@numba.njit(cache=True)
def anneal_clusters(matrix, temperatures, seed):
    """Look for the clusters with the least weight between them."""
    np.random.seed(seed)  # noqa: NPY002
    n = len(matrix)
    labels, links = np.zeros(n, np.int64), np.zeros((N_CLUSTERS, n))
    links[0] = matrix.sum(axis=0)
    for temperature in temperatures:
        for u in range(n):
            home, target = labels[u], np.random.randint(N_CLUSTERS)  # noqa: NPY002
            if home != target and is_accepted(links[home, u] - links[target, u], temperature):
                labels[u] = target
                for v in range(n):
                    links[home, v] -= matrix[u, v]
                    links[target, v] += matrix[u, v]
    return labels


@numba.njit(inline="always")
def is_accepted(cost, temperature):
    if cost <= 0 or cost > 20 * temperature:
        return cost <= 0
    return np.random.random() < np.exp(-cost / temperature)  # noqa: NPY002


def plain_annealing(anneal, matrix, shares, seconds, n_runs):
    """Return the cuts of some runs that share the time. A trial, which is free, sets the sweeps."""
    hot, cold = np.multiply(shares, np.sqrt(matrix.power(2).sum() / matrix.shape[0]))

    def run(n_sweeps, seed):
        return anneal(np.r_[np.linspace(hot, cold, n_sweeps), np.zeros(QUENCH_SWEEPS)], seed)

    run(1, 0)
    _, trial_seconds = timed(run, TRIAL_SWEEPS, 0)
    sweeps_per_second = (TRIAL_SWEEPS + QUENCH_SWEEPS) / trial_seconds
    n_sweeps = int(sweeps_per_second * seconds / n_runs)
    edges = scipy.sparse.triu(matrix).tocoo()
    runs = (run(n_sweeps, seed) for seed in range(n_runs))
    return [edges.data @ (labels[edges.row] != labels[edges.col]) for labels in runs]


# The instances.


def gset(name, data):
    graph = gs.read_graph(data / "records" / f"{name}.txt", format="rudy", weight=None)
    weights = graph.edge_attributes["weight"]
    upper = scipy.sparse.csr_array((weights, (graph.tails, graph.heads)), (graph.n_nodes,) * 2)
    return upper + upper.T


def with_random_signs(matrix):
    rng = np.random.default_rng(7)
    return instances.with_signs(matrix, lambda tails, _: rng.choice([-1.0, 1.0], len(tails)))


def complete(n_nodes, draw):
    matrix = scipy.sparse.csr_array(1 - np.eye(n_nodes))
    rng = np.random.default_rng(n_nodes + 7)
    return instances.with_signs(matrix, lambda tails, _: draw(rng, len(tails)).astype(float))


def as_signed_graph(matrix):
    upper = scipy.sparse.triu(matrix).tocoo()
    return gs.Graph.from_edges(matrix.shape[0], *upper.coords, edge_attributes={"w": upper.data})


CUTS = {name: functools.partial(gset, name) for name in GSET} | {
    "random, degree 6, ±1": lambda _: with_random_signs(instances.random_ends(8000, 24_000)),
    "cubic, Gaussian": lambda _: instances.noise(
        instances.from_networkx(nx.random_regular_graph(3, 10_000, 0)), 0
    ),
}
CLUSTERS = {
    "300 nodes, −5 to 5": lambda: complete(300, lambda rng, size: rng.integers(-5, 6, size)),
    "400 nodes, ±1": lambda: complete(400, lambda rng, size: rng.choice([-1, 1], size)),
    "500 nodes, Gaussian": lambda: complete(500, lambda rng, size: rng.normal(size=size)),
}
COMMUNITIES = {
    "hep-th": lambda data: instances.from_file(data, "hep-th.graph"),
    "4elt": lambda data: instances.from_file(data, "4elt.graph"),
    "add20": lambda data: instances.from_file(data, "add20.graph"),
    "facebook": lambda data: instances.from_file(data, "facebook_combined.txt"),
    "ca-AstroPh": lambda data: astro_physics(data),
    "power law": instances.UNWEIGHTED["report"]["power law"][0],
}


def astro_physics(data):
    graph = gs.read_graph(data / "records" / "heur176.gr")
    return instances.from_ends(graph.tails, graph.heads)


# The parts.


def cuts(options):
    header("maximum cut", "by default", "time-limited", "plain annealer")
    for label, make in chosen(options, CUTS):
        matrix = scipy.sparse.csr_array(make(options.data), dtype=float)
        solve = functools.partial(gs.minimize, -costs.cut("w"), as_signed_graph(matrix))
        default, limited = solve(), solve(time_limit=options.seconds)
        anneal = functools.partial(anneal_cut, matrix.indptr, matrix.indices, matrix.data)
        (plain,) = plain_annealing(anneal, matrix, CUT_TEMPERATURES, options.seconds, n_runs=1)
        figures = (f"{value:,.6g}" for value in (-default.value, -limited.value, plain))
        row(label, *figures)


def clusters(options):
    """On these graphs the annealer does better with many short runs than with a long one."""
    header("complete graph", "by default", "time-limited", "plain annealer, best of 10 runs")
    for label, make in chosen(options, CLUSTERS):
        matrix = make()
        solve = functools.partial(gs.partition, as_signed_graph(matrix), cost=costs.cut("w"))
        anneal = functools.partial(anneal_clusters, matrix.toarray())
        plain = plain_annealing(anneal, matrix, CLUSTER_TEMPERATURES, options.seconds, n_runs=10)
        values = solve().value, solve(time_limit=options.seconds).value, min(plain)
        row(label, *(f"{value:,.6g}" for value in values))


@contextlib.contextmanager
def silenced():
    """Drop what compiled code prints."""
    standard_output = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(standard_output, 1)
        os.close(standard_output)


def modularity(options):
    import vieclus

    header("modularity", "by default", "time-limited", "VieClus")
    for label, make in chosen(options, COMMUNITIES):
        matrix = make(options.data)
        graph = gs.as_graph(matrix)
        sizes = np.ones(graph.n_nodes, int)
        rows = [x.tolist() for x in (sizes, matrix.indptr, matrix.data, matrix.indices)]
        with silenced():
            _, labels = vieclus.cluster(*rows, time_limit=options.seconds)
        solve = functools.partial(gs.partition, graph, cost=costs.modularity())
        theirs = gs.evaluate_partition(costs.modularity(), graph, np.array(labels))
        values = solve().value, solve(time_limit=options.seconds).value, theirs
        row(label, *(f"{-value:.6f}" for value in values))


def meshes(options):
    header("balanced cut", *(f"{n_parts} parts" for n_parts in MESH_PARTS), "mean gain")
    for label, file in chosen(options, MESHES):
        graph = gs.as_graph(instances.from_file(options.data, file))
        solve = functools.partial(gs.partition, graph, cost=costs.cut(), imbalance=IMBALANCE)
        pairs = [(solve(k).value, solve(k, time_limit=options.seconds).value) for k in MESH_PARTS]
        gain = np.mean([1 - limited / default for default, limited in pairs])
        row(label, *(f"{old:,.0f} to {new:,.0f}" for old, new in pairs), f"{gain:.2%}")


PARTS = {part.__name__: part for part in (cuts, clusters, modularity, meshes)}

if __name__ == "__main__":
    parser = parser_of(__doc__, PARTS)
    parser.add_argument("--seconds", type=float, default=20.0, help="the time limit of each run")
    parsed = parser.parse_intermixed_args()
    for name in parsed.parts or PARTS:
        PARTS[name](parsed)
