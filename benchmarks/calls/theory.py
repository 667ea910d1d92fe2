"""Rows for `graphseg.testing`."""

import itertools
from functools import partial

import hypothesis
import networkx as nx
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rows import Calls, communities, mesh, nodes, row

import graphseg as gs
from graphseg import testing
from graphseg.costs import conductance, cut, ncut, size, volume


def _networkx_ncut(graph, inside):
    return nx.normalized_cut_size(graph, inside, weight="weight")


def _every_set(graph):
    sets = (itertools.combinations(graph, count) for count in range(1, len(graph)))
    return min(_networkx_ncut(graph, set(each)) for each in itertools.chain(*sets))


def _exact_value(name, sizes, cost, reference_name, reference):
    @row(f"testing.{name}", reference_name)
    def _(inputs):
        graph = mesh(inputs.pick(*sizes))
        half = set(range(graph.n_nodes // 2))
        ours = partial(testing.exact_value, cost, graph, half)
        return Calls(nodes(graph), ours, partial(reference, graph.to_networkx(), half))


_exact_value("exact_value", (30, 5000), ncut(), "networkx's Ncut", _networkx_ncut)
_exact_value(
    "optimum", (6, 10), testing.optimum(ncut()), "networkx on every set", lambda x, _: _every_set(x)
)
_exact_value(
    "lambda2",
    (10, 100),
    testing.lambda2(),
    "networkx's spectrum",
    lambda graph, _: nx.normalized_laplacian_spectrum(graph),
)
_exact_value("on", (30, 5000), testing.on(ncut(), ~testing.S), "networkx's Ncut", _networkx_ncut)


@row("testing.brute_force", "networkx on every set")
def _(inputs):
    graph = mesh(inputs.pick(6, 11))
    calls = partial(testing.brute_force, ncut(), graph), partial(_every_set, graph.to_networkx())
    return Calls(nodes(graph), *calls)


@row("testing.find_counterexample", "minimize on each graph")
def _(inputs):
    graphs = [mesh(n_nodes) for n_nodes in range(5, inputs.pick(9, 17))]
    return Calls(
        f"{len(graphs)} graphs",
        partial(testing.find_counterexample, ncut() <= 2 * conductance(), graphs=graphs),
        lambda: [gs.minimize(2 * conductance() - ncut(), graph) for graph in graphs],
    )


def _theorem(name, call):
    """A proof for all graphs, beside a search of some for a counterexample to the same claim."""

    @row(f"testing.{name}", "find_counterexample")
    def _(inputs):
        size_name, sides = inputs.pick(
            ("two atoms", (ncut(), conductance())),
            ("three atoms", (cut() / (volume() + size()), cut() / volume())),
        )
        ours, claim = call(*sides)
        return Calls(size_name, ours, partial(testing.find_counterexample, claim))


_theorem("prove", lambda a, b: (partial(testing.prove, a <= 2 * b), a <= 2 * b))
_theorem("best_constant", lambda a, b: (partial(testing.best_constant, a, b), a <= 2 * b))


@row("testing.submodular", "find_counterexample")
def _(inputs):
    name, cost = inputs.pick(("one atom", cut()), ("three atoms", cut() + volume() - size() ** 2))
    claim = testing.submodular(cost)
    search = partial(testing.find_counterexample, claim, n_random=30)
    return Calls(name, partial(testing.prove, claim), search)


def _strategy(name, ours, reference_name, reference):
    def draw(strategy, count):
        settings = hypothesis.settings(
            max_examples=count, database=None, derandomize=True, deadline=None
        )
        return settings(hypothesis.given(strategy)(lambda example: None))

    @row(f"testing.{name}", reference_name)
    def _(inputs):
        count = inputs.pick(10, 100)
        return Calls(f"{count} examples", draw(ours(), count), draw(reference, count))


_EDGES = st.lists(st.tuples(*[st.integers(0, 7)] * 3), max_size=28)
_TREES = st.recursive(st.integers(), lambda tree: st.tuples(tree, tree), max_leaves=4)
_strategy("graphs", testing.graphs, "lists of triples", _EDGES)
_strategy("costs", testing.costs, "trees of integers", _TREES)
_strategy("subsets", lambda: testing.subsets(communities(50)), "boolean arrays", arrays(bool, 50))
_strategy("wide_weights", testing.wide_weights, "floats", st.floats(0))
