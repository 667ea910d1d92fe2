"""Proven optima, beside HiGHS on a mixed-integer program of the same problem.

python benchmarks/proofs.py DATA [small large photos million expander] [--only NAME ...]
"""

import argparse
import resource
import time
from pathlib import Path

import networkx as nx
import numpy as np
import scipy.sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import graphseg as gs
from graphseg import costs

FILES = {
    "football": "football.gml",
    "jagmesh7": "jagmesh7.mtx",
    "add20": "add20.graph",
    "facebook": "facebook_combined.txt",
    "4elt": "4elt.graph",
}
BUILT_IN = {
    "karate": nx.karate_club_graph,
    "davis": nx.davis_southern_women_graph,
    "lesmis": nx.les_miserables_graph,
}
BISECTED = {"karate", "lesmis", "football", "jagmesh7"}


def plain(graph):
    """Return a graph with no loops and no weights."""
    graph = gs.as_graph(graph, None)
    links = graph.tails != graph.heads
    return gs.Graph.from_edges(graph.n_nodes, graph.tails[links], graph.heads[links])


def cost_of(name, graph):
    if name == "bisection":
        return costs.cut().subject_to(costs.size() == graph.n_nodes // 2)
    return getattr(costs, name)()


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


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
        list(np.linspace(0, total, 200 if name == "ncut" else 2)),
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
        if name != "ncut" or volume in volumes:
            raise AssertionError("HiGHS found a better set than graphseg proved least")
        volumes.append(volume)
    return False


def table(graphs, options):
    print("graph, cost: optimum | by default | with a time limit | verify() | HiGHS")
    for label, graph in graphs.items():
        for name in ["ncut", "conductance", *["bisection"] * (label in BISECTED)]:
            if options.costs and name not in options.costs:
                continue
            cost = cost_of(name, graph)
            solution, seconds = timed(gs.minimize, cost, graph)
            cells = [f"{factor(solution)} in {seconds:.2f} s", ""]
            if solution.guarantee is not gs.Guarantee.EXACT:
                solution, seconds = timed(gs.minimize, cost, graph, time_limit=options.limit)
                cells[1] = f"{factor(solution)} in {seconds:.1f} s"
            cells.append(f"{timed(solution.verify)[1]:.2f} s" if options.verify else "")
            if options.peer_limit:
                is_proved, peer = timed(highs, name, graph, solution.value, options.peer_limit)
                cells.append(
                    f"{'done' if is_proved else 'not done'} in {peer:.1f} s, {peer / seconds:.0f}×"
                )
            optimum = gs.testing.exact_value(cost, graph, solution.mask)
            print(f"{label}, {name}: {optimum} | {' | '.join(cells)}", flush=True)


def factor(solution):
    if solution.guarantee is gs.Guarantee.BOUNDED:
        return f"{solution.value / solution.lower_bound:.4f}×"
    return solution.guarantee.name


def small(options):
    graphs = {name: plain(make()) for name, make in BUILT_IN.items()}
    graphs |= {f"{name}, weighted": gs.as_graph(BUILT_IN[name]()) for name in ("karate", "lesmis")}
    table(graphs, options)


def large(options):
    files = {name: file for name, file in FILES.items() if name in (options.only or FILES)}
    table({x: plain(gs.read_graph(options.data / "graphs" / y)) for x, y in files.items()}, options)


def photos(options):
    files = sorted((options.data / "bsds/images/val").glob("*.jpg"))
    graphs = [gs.superpixel_graph(gs.read_image(file)) for file in files]
    for name in ("ncut", "conductance"):
        solutions, seconds = zip(
            *(timed(gs.minimize, cost_of(name, x), x) for x in graphs), strict=True
        )
        n_exact = sum(solution.guarantee is gs.Guarantee.EXACT for solution in solutions)
        print(
            f"{name}: {n_exact} of {len(graphs)} EXACT; "
            f"median {np.median(seconds):.3f} s, most {max(seconds):.3f} s"
        )
        for solution in solutions if options.verify else ():
            solution.verify()


def million(options):
    index = np.arange(708**2).reshape(708, 708)
    tails, heads = (
        np.r_[index[:-1].flat, index[:, :-1].flat],
        np.r_[index[1:].flat, index[:, 1:].flat],
    )
    report("708×708 grid", gs.Graph.from_edges(index.size, tails, heads), options)


def expander(options):
    report(
        "Barabási–Albert, 10,000 nodes", plain(nx.barabasi_albert_graph(10_000, 3, seed=0)), options
    )


def report(label, graph, options):
    solution, seconds = timed(gs.minimize, costs.ncut(), graph, time_limit=options.limit)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{label}: {factor(solution)} in {seconds:.0f} s and {peak:.2f} GB; {solution.proof}")


def main():
    parts = {part.__name__: part for part in (small, large, photos, million, expander)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--only", nargs="+", choices=FILES, help="of the large graphs")
    parser.add_argument("--costs", nargs="+", choices=["ncut", "conductance", "bisection"])
    parser.add_argument("--limit", type=float, default=60, help="our time_limit, in seconds")
    parser.add_argument("--peer-limit", type=float, default=5, help="HiGHS's; 0 leaves it out")
    parser.add_argument("--verify", action="store_true", help="check and time each proof")
    options = parser.parse_args()
    for graph in (nx.grid_2d_graph(14, 18), nx.random_regular_graph(8, 150, seed=0)):
        gs.minimize(costs.ncut(), graph)  # to compile, or to load what is compiled
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
