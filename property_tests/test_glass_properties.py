"""Annealing of a glass on the graph itself, against enumeration in integers."""

import itertools

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg.costs import cut, mass
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.objective import is_a_glass
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS
from graphseg.solve.methods.search.solve import SEARCH, _multilevel
from graphseg.solve.methods.search.starts import flat_annealing

WEIGHTS = st.integers(-4, 4)


@st.composite
def signed_graphs(draw, directed=False):
    n = draw(st.integers(4, 6))
    pairs = itertools.permutations(range(n), 2) if directed else itertools.combinations(range(n), 2)
    tails, heads = np.array(list(pairs)).T
    weights = np.array(draw(st.lists(WEIGHTS, min_size=len(tails), max_size=len(tails))))
    graph = gs.Graph.from_edges(n, tails, heads, directed=directed, edge_attributes={"w": weights})
    return graph, tails, heads, weights


def annealed(problem, n_runs):
    assume(is_a_glass(problem))
    multilevel = _multilevel(Incumbent(problem), Budget.of(0), DEFAULT_OPTIONS).but(rounds=4)
    return [flat_annealing(multilevel).labels for _ in range(n_runs)]


@settings(max_examples=40)
@given(st.booleans().flatmap(signed_graphs), st.lists(WEIGHTS, min_size=6, max_size=6))
def test_the_spins_give_the_best_set_with_its_seeds(edges, fields):
    graph, tails, heads, weights = edges
    fields = np.array(fields[: graph.n_nodes])

    def cost(labels):
        leaves = labels[tails] > labels[heads] if graph.directed else labels[tails] != labels[heads]
        return weights @ leaves + fields @ labels

    problem = Problem.of_set(cut("w") + mass(fields), graph, include=[0], exclude=[1])
    (labels,) = annealed(problem, n_runs=1)
    others = itertools.product((0, 1), repeat=graph.n_nodes - 2)
    assert labels[:2].tolist() == [1, 0]
    assert cost(labels) == min(cost(np.array([1, 0, *each])) for each in others)


@settings(max_examples=25)
@given(signed_graphs(), st.lists(WEIGHTS, min_size=18, max_size=18))
def test_the_heat_bath_leaves_no_node_that_gains_by_moving(edges, terms):
    graph, tails, heads, weights = edges
    nodes = np.arange(graph.n_nodes)
    # Distinct fractions break the ties, which a last move could otherwise turn into a gain.
    unary = np.reshape(terms, (6, 3))[nodes] + np.arange(3) / 4
    arguments = {"cost": cut("w"), "unary": unary, "methods": [SEARCH], "time_limit": 0}

    def cost(labels):
        return weights @ (labels[tails] != labels[heads]) + unary[nodes, labels].sum()

    labels = min(annealed(gs.partition(graph, **arguments).problem, n_runs=4), key=cost)
    for node, label in itertools.product(nodes, range(3)):
        assert cost(np.where(nodes == node, label, labels)) >= cost(labels)
