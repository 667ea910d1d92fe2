"""The networkx backend beside networkx's own code, on graphs of 20,000 edges.

Prints networkx's time divided by the backend's: on a graph that is already converted, and on one
that is not. networkx is stopped at a time limit, and ">" marks the ratios that are then too low.
"""

import argparse
import functools
import gc
import math
import signal
import time
import warnings

import networkx as nx
import numpy as np
from networkx.algorithms import connectivity

SHAPES = {
    "grid": lambda: nx.strong_product(nx.path_graph(71), nx.path_graph(72)),
    "scale-free": lambda: nx.barabasi_albert_graph(4005, 5, seed=0),
    "small world": lambda: nx.connected_watts_strogatz_graph(2000, 20, 0.02, seed=0),
    "dense": lambda: nx.gnm_random_graph(700, 20_000, seed=0),
    "directed": lambda: nx.gnm_random_graph(1000, 20_000, seed=0, directed=True),
}
BETWEEN_TWO = [
    nx.maximum_flow,
    nx.maximum_flow_value,
    nx.minimum_cut,
    nx.minimum_cut_value,
    connectivity.local_edge_connectivity,
    connectivity.local_node_connectivity,
    connectivity.minimum_st_edge_cut,
    connectivity.minimum_st_node_cut,
]
WHOLE = [nx.edge_connectivity, nx.node_connectivity, nx.minimum_edge_cut, nx.minimum_node_cut]
UNDIRECTED = [nx.stoer_wagner, nx.gomory_hu_tree]


def calls(graph):
    """Yield each function with its arguments after the graph."""
    nodes = list(graph)
    source = nodes[len(nodes) // 4]
    sink = next(
        node
        for node in nodes[3 * len(nodes) // 4 + 50 :]
        if not graph.has_edge(source, node) and not graph.has_edge(node, source)
    )
    yield from ((function, (source, sink)) for function in BETWEEN_TWO)
    yield nx.all_pairs_node_connectivity, (nodes[:: len(nodes) // 5],)
    yield from ((function, ()) for function in WHOLE + UNDIRECTED * (not graph.is_directed()))


def summary(result):
    """Return what all right answers have in common."""
    if isinstance(result, nx.Graph):
        return sorted(weight for *_, weight in result.edges(data="weight"))
    if isinstance(result, tuple):
        return result[0]
    return len(result) if isinstance(result, set) else result


def best_time(call, before=lambda: None):
    """Return the least time of up to five runs, and the answer."""
    times = []
    while len(times) < 5 and sum(times) < 0.25:
        before()
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), summary(result)


def within(limit, call):
    """Return `best_time`, or the limit and None if that comes first."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        return best_time(call)
    except TimeoutError:
        return limit, None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def compare(function, graph, arguments, limit):
    theirs = functools.partial(function, graph, *arguments)
    ours = functools.partial(theirs, backend="graphseg")
    with_conversion, answer = best_time(ours, graph.__networkx_cache__.clear)
    # Where a call is long, the conversion is lost in the noise.
    converted = with_conversion if with_conversion > 0.25 else best_time(ours)[0]
    # networkx always gets long enough to show whether it is ten times slower.
    peer, expected = within(max(limit, 10.5 * converted), theirs)
    if expected not in (None, answer):
        raise SystemExit(f"{function.__name__} gave {answer}, and networkx {expected}")
    more = ">" * (expected is None)
    ratios = [f"{more}{math.floor(peer / each)}×" for each in (converted, with_conversion)]
    return f"{1000 * converted:.1f} | {more}{1000 * peer:.0f} | {' | '.join(ratios)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--functions", nargs="+", help="names; by default all")
    parser.add_argument("--limit", type=float, default=1.5, help="networkx's seconds for each call")
    options = parser.parse_args()
    nx.config.cache_converted_graphs = True
    warnings.filterwarnings("ignore", "(?s).*cached graph")

    print("| graph | function | graphseg, ms | networkx, ms | converted | with conversion |")
    print("|---|---|---|---|---|---|")
    for shape in options.shapes:
        graph = SHAPES[shape]()
        weights = np.random.default_rng(0).integers(1, 100, graph.number_of_edges()).tolist()
        for (*_, record), weight in zip(graph.edges(data=True), weights, strict=True):
            record.update(capacity=weight, weight=weight)
        nx.maximum_flow(graph, *next(iter(graph.edges)), backend="graphseg")  # loads the kernels
        nx.edge_connectivity(graph, backend="graphseg")
        gc.collect()
        gc.freeze()  # or each side would pay for scanning the libraries that are loaded
        for function, arguments in calls(graph):
            if not options.functions or function.__name__ in options.functions:
                row = compare(function, graph, arguments, options.limit)
                print(f"| {shape} | {function.__name__} | {row} |", flush=True)


if __name__ == "__main__":
    main()
