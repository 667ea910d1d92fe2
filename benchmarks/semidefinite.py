"""Proofs on dense graphs: random graphs, the Biq Mac library, and bounds on Gset's maximum cuts.

python benchmarks/semidefinite.py DATA [random library alone bounds] [--only TEXT ...]

The instances are in DATA/records. The peer is a plain semidefinite branch and bound, with no
triangle inequalities, no checker and no allowance for rounding, which is given the optimum.
"""

import functools
import statistics

import networkx as nx
import numba
import numpy as np
import published
from reporting import Proof, chosen, duration, gap, header, parser_of, row, timed

import graphseg as gs
from graphseg import costs

LIMIT = 30
N_SEEDS = 5
RANDOM = {
    "Ncut, G(60, 0.5)": (costs.ncut(), 60, 0.5),
    "Ncut, G(80, 0.1)": (costs.ncut(), 80, 0.1),
    "conductance, G(36, 0.5)": (costs.conductance(), 36, 0.5),
    "conductance, G(60, 0.12)": (costs.conductance(), 60, 0.12),
    "conductance, G(60, 0.5)": (costs.conductance(), 60, 0.5),
}
# Maximum cuts of the Biq Mac library that the plain tree finishes.
LIBRARY = {
    name: published.BIQ_MAC[name].value
    for name in ("g05_60.0", "g05_80.0", "pm1d_80.0", "g05_100.0")
}
ALONE = {"expansion, Hoffman–Singleton": (costs.expansion(), nx.hoffman_singleton_graph())}
GSET = dict.fromkeys(["G1.txt", "G14.txt", "G22.txt", "G32.txt"])


def quadratic_form(graph):
    """Return C and c, for which the negative of the cut is xᵀCx + c."""
    weights = graph.edge_attributes["q"].astype(float)
    matrix = np.zeros((graph.n_nodes, graph.n_nodes))
    np.add.at(matrix, (graph.tails, graph.heads), weights / 4)
    return matrix + matrix.T, -weights.sum() / 2


@numba.njit(fastmath=True, error_model="numpy", inline="always")
def norm(vector):
    squared = 0.0
    for entry in vector:
        squared += entry * entry
    return np.sqrt(squared)


@numba.njit(fastmath=True, error_model="numpy")
def mixing_sweep(matrix, vectors, duals):
    """Move each column against its gradient, over-relaxed by 1.5. Return the sum of the duals."""
    rank, n = vectors.shape
    gradient = np.empty(rank)
    for i in range(n):
        for k in range(0, rank, 8):  # eight sums at once, which keeps the processor busy
            a = b = c = d = e = f = g = h = 0.0
            for j in range(n):
                weight = matrix[i, j]
                a, b = a + weight * vectors[k, j], b + weight * vectors[k + 1, j]
                c, d = c + weight * vectors[k + 2, j], d + weight * vectors[k + 3, j]
                e, f = e + weight * vectors[k + 4, j], f + weight * vectors[k + 5, j]
                g, h = g + weight * vectors[k + 6, j], h + weight * vectors[k + 7, j]
            for offset, total in enumerate((a, b, c, d, e, f, g, h)):
                gradient[k + offset] = total
        length = norm(gradient)
        duals[i] = -length
        if length > 0:
            for k in range(rank):
                gradient[k] = -1.5 / length * gradient[k] - 0.5 * vectors[k, i]
            scale = 1 / norm(gradient)
            for k in range(rank):
                vectors[k, i] = scale * gradient[k]
    return duals.sum()


@numba.njit(fastmath=True, error_model="numpy")
def is_definite(matrix, diagonal):
    """Tell whether a matrix with this diagonal has a Cholesky factor."""
    factor = np.empty_like(matrix)
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = diagonal[i] if i == j else matrix[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if i == j and rest <= 0:
                return False
            factor[i, j] = np.sqrt(rest) if i == j else rest / factor[j, j]
    return True


@numba.njit(fastmath=True, error_model="numpy")
def plain_tree(matrix, target, vectors):
    """Prove that xᵀCx ≥ target for all signs, depth first. Return the number of branches."""
    n = len(matrix)
    if n == 1:
        assert target <= 0
        return 1
    duals = np.empty(n)
    before = np.inf
    for sweep in range(100):
        total = mixing_sweep(matrix, vectors, duals)
        if sweep >= 2 and total < target:
            break
        has_settled = abs(before - total) < 0.5 * (total - target)
        if has_settled and is_definite(matrix, (total - target) / n - duals):
            return 1
        before = total

    cosines = (vectors[:, 1:] * vectors[:, :1]).sum(axis=0)
    chosen = 1 + np.argmax(-duals[1:] * (1.15 - np.abs(cosines)))
    kept = np.delete(np.arange(n), chosen)
    merged = np.empty((n - 1, n - 1))
    for i in range(n - 1):
        for j in range(n - 1):
            merged[i, j] = matrix[kept[i], kept[j]]
    n_branches = 1
    for sign in (1.0, -1.0):
        for i in range(1, n - 1):
            merged[0, i] = merged[i, 0] = matrix[0, kept[i]] + sign * matrix[chosen, kept[i]]
        inherited = np.ascontiguousarray(vectors[:, kept])
        n_branches += plain_tree(merged, target - 2 * sign * matrix[0, chosen], inherited)
    return n_branches


def unit_vectors(count, rank):
    vectors = np.random.default_rng(0).normal(size=(count, rank))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def peer(graph, optimum):
    matrix, constant = quadratic_form(graph)
    return plain_tree(matrix, optimum - 0.999 - constant, unit_vectors(len(matrix), 8).T.copy())


def semidefinite_optimum(graph):
    """Return the cut of some vectors, which is just below the semidefinite bound."""
    matrix, constant = quadratic_form(graph)
    vectors = unit_vectors(len(matrix), 32).T.copy()
    for _ in range(200):
        mixing_sweep(matrix, vectors, np.empty(len(matrix)))
    return -constant - np.vdot(vectors @ matrix, vectors)


def random_graphs(options):
    header("problem", f"proved by default, of {N_SEEDS}", "median", "longest")
    for label, (cost, n, density) in chosen(options, RANDOM):
        graphs = (nx.gnp_random_graph(n, density, seed=seed) for seed in range(N_SEEDS))
        proofs = [Proof.of(functools.partial(gs.minimize, cost, graph)) for graph in graphs]
        seconds = [proof.seconds for proof in proofs]
        n_proved = sum(proof.is_exact for proof in proofs)
        row(label, n_proved, duration(statistics.median(seconds)), duration(max(seconds)))


def library(options):
    header("instance", "graphseg", "plain tree", "ratio")
    for name, maximum in chosen(options, LIBRARY):
        cost, graph = published.quadratic(options.data, name)
        proof = Proof.of(functools.partial(gs.minimize, cost, graph), LIMIT)
        assert not proof.is_exact or proof.result.value == -maximum
        _, seconds = timed(peer, graph, float(-maximum))
        row(name, proof, duration(seconds), f"{seconds / proof.seconds:.1f}")


def alone(options):
    """Give all the time to the tree, and to the search that finds its first set."""
    header("problem", "optimum", "the search and the tree alone")
    methods = [method for method in gs.METHODS if method.key in ("search", "semidefinite")]
    for label, (cost, graph) in chosen(options, ALONE):
        proof = Proof.of(functools.partial(gs.minimize, cost, graph, methods=methods), LIMIT)
        row(label, f"{proof.result.value:g}", proof)


def bounds(options):
    header("graph", "nodes", "cut", "bound", "gap", "over the semidefinite bound", "time")
    for name, _ in chosen(options, GSET):
        cost, graph = published.quadratic(options.data, name)
        result, seconds = timed(gs.minimize, cost, graph)
        result.verify()
        excess = -result.lower_bound / semidefinite_optimum(graph) - 1
        figures = (f"{x:,.0f}" for x in (graph.n_nodes, -result.value, -result.lower_bound))
        row(name.removesuffix(".txt"), *figures, gap(result), f"{excess:+.2%}", duration(seconds))


PARTS = {"random": random_graphs, "library": library, "alone": alone, "bounds": bounds}

if __name__ == "__main__":
    options = parser_of(__doc__, PARTS).parse_args()
    cost, graph = published.quadratic(options.data, "g05_60.0")
    peer(graph, gs.minimize(cost, graph).value)  # which compiles both
    gs.minimize(costs.conductance(), nx.gnp_random_graph(40, 0.5, seed=0))
    for part in options.parts or PARTS:
        PARTS[part](options)
