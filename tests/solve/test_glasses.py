"""Annealing on the graph itself, for costs that are linear in signed edges."""

import itertools

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import _clock
from graphseg.costs import cut, mass
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.cooling import BATCH_OPERATIONS, QUENCH, Cooling
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, Start
from graphseg.solve.methods.search.recombination import combine
from graphseg.solve.methods.search.solve import _multilevel
from graphseg.solve.methods.search.starts import flat_annealing
from graphseg.solve.methods.search.strategies import strategy_for


def multilevel_of(problem, time_limit=None):
    return _multilevel(Incumbent(problem), Budget.of(0, time_limit), DEFAULT_OPTIONS)


def signed_graph(n_nodes, tails, heads, weights):
    return gs.Graph.from_edges(n_nodes, tails, heads, edge_attributes={"w": weights})


def planted(edges, n_camps):
    """Edges attract within hidden camps, and repel between them. Return the least cut too."""
    tails, heads = np.sort(np.array(edges)).T
    camp = np.random.default_rng(0).integers(n_camps, size=heads.max() + 1)
    weights = np.where(camp[tails] == camp[heads], 1.0, -1.0)
    return signed_graph(len(camp), tails, heads, weights), weights[weights < 0].sum()


def lattice(side):
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side)).edges


def test_renormalisation_removes_the_domain_walls_that_a_quick_anneal_leaves():
    graph, optimum = planted(nx.random_labeled_tree(3000, seed=0).edges, 2)
    multilevel = multilevel_of(Problem.of_set(cut("w"), graph)).but(rounds=4)
    assert flat_annealing(multilevel).rank.cost == optimum


def test_two_sets_that_are_wrong_in_different_places_combine_into_the_best():
    graph, optimum = planted(lattice(30), 2)
    multilevel = multilevel_of(Problem.of_set(cut("w"), graph))
    right = flat_annealing(multilevel).labels
    one = multilevel.rate(right ^ (np.arange(900) < 200))
    other = multilevel.rate(1 - right ^ (np.arange(900) > 600))
    assert min(one.rank.cost, other.rank.cost) > optimum
    assert combine(multilevel, one, other).rank.cost == optimum


def test_fields_and_seeds_count():
    """On a path whose edges repel, a seed sets the alternation, and a heavy node breaks it."""
    path = signed_graph(41, range(40), range(1, 41), -np.ones(40))
    cost = cut("w") + mass(np.where(np.arange(41) == 40, 5.0, 0.0))
    found = flat_annealing(multilevel_of(Problem.of_set(cost, path, include=[0])))
    assert (found.rank.cost, found.labels[0], found.labels[40]) == (-39, 1, 0)


@pytest.mark.parametrize(
    ("edges", "n_clusters"),
    [
        (list(itertools.combinations(range(80), 2)), None),
        (nx.random_regular_graph(9, 200, 0).edges, 4),
    ],
    ids=["dense", "sparse"],
)
def test_the_heat_bath_finds_planted_clusters(edges, n_clusters):
    graph, optimum = planted(edges, 4)
    problem = gs.partition(graph, n_clusters, cost=cut("w"), time_limit=0).problem
    assert Start.FLAT_ANNEALING in strategy_for(problem, DEFAULT_OPTIONS).starts
    assert flat_annealing(multilevel_of(problem)).rank.cost == optimum


def test_a_constrained_or_unsigned_cut_is_no_glass():
    graph, _ = planted(lattice(5), 2)
    for cost in cut(), cut("w").subject_to(gs.costs.size() == 9), cut("w") / gs.costs.size():
        starts = strategy_for(Problem.of_set(cost, graph), DEFAULT_OPTIONS).starts
        assert Start.FLAT_ANNEALING not in starts


def test_cooling_that_would_be_late_skips_sweeps_and_still_ends_cold(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(_clock, "now", lambda: seconds[0])
    multilevel = multilevel_of(Problem.of_set(cut("w"), planted(lattice(5), 2)[0]), time_limit=100)
    temperatures = []
    for batch in Cooling(8.0, 1.0, 10_000).batches(multilevel, BATCH_OPERATIONS):
        temperatures += batch.tolist()
        seconds[0] += len(batch)
    assert 50 < len(temperatures) <= 100 + len(QUENCH)
    assert temperatures == sorted(temperatures, reverse=True)
    assert temperatures[-len(QUENCH) - 1] < 1.3
