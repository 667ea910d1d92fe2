"""The semidefinite tree by itself, on graphs whose optima are known."""

import math

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, size
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.semidefinite.check import (
    SemidefiniteDuals,
    SemidefiniteTrees,
    is_refuted,
)
from graphseg.solve.methods.semidefinite.form import read_form
from graphseg.solve.methods.semidefinite.pieces import choose_pieces
from graphseg.solve.methods.semidefinite.signs import Case
from graphseg.solve.methods.semidefinite.solve import SEMIDEFINITE

NO_TRIANGLES = np.zeros((0, 3), int), np.zeros(0)


def alone(cost, graph, **options):
    result = gs.minimize(cost, graph, methods=[SEMIDEFINITE], enumerate_up_to=0, **options)
    assert isinstance(result.certificate, SemidefiniteTrees)
    result.verify()
    return result


@pytest.mark.parametrize(
    ("cost", "graph", "optimum"),
    [
        (-cut(), nx.petersen_graph(), -12),
        (-cut(), nx.complete_graph(31), -15 * 16),
        (-cut(), nx.dodecahedral_graph(), -24),
        (costs.expansion(), nx.hypercube_graph(5), 1),
        (cut().subject_to(size() == 16), nx.hypercube_graph(5), 16),
        (costs.ncut(), nx.barbell_graph(15, 0), 2 / 211),
        (costs.modularity(), nx.Graph(nx.karate_club_graph().edges), -29 / 78),
        (cut() + (size() - 9) ** 2, nx.cycle_graph(30), 2),
    ],
)
def test_a_known_optimum_is_found_and_proved(cost, graph, optimum):
    result = alone(cost, graph)
    assert result.guarantee is gs.Guarantee.EXACT
    assert result.value == pytest.approx(optimum, rel=1e-12)


@pytest.mark.parametrize("cost", [costs.ncut(), costs.conductance(), -cut()], ids=str)
def test_a_dense_graph_is_proved_by_default(cost):
    result = gs.minimize(cost, nx.gnp_random_graph(40, 0.5, seed=1))
    assert result.guarantee is gs.Guarantee.EXACT
    assert isinstance(result.certificate, SemidefiniteTrees)
    result.verify()


def test_a_sparse_graph_is_left_to_the_other_methods_first():
    sparse, dense = nx.grid_2d_graph(12, 12), nx.gnp_random_graph(60, 0.5, seed=0)
    problems = (Problem.of_set(costs.ncut(), gs.as_graph(graph)) for graph in (sparse, dense))
    assert [SEMIDEFINITE.plan(problem).delay < math.inf for problem in problems] == [False, True]


def test_the_root_of_a_large_graph_gives_the_semidefinite_bound():
    """Where all edges are alike, that is n·λmax / 4. With even degrees, all cuts are even."""
    graph = nx.cartesian_product(nx.cycle_graph(19), nx.cycle_graph(19))
    semidefinite = 361 * (4 + 4 * math.cos(math.pi / 19)) / 4
    result = alone(-cut(), graph)
    assert not len(result.certificate.refutations[0].tree.parents)
    assert -result.lower_bound == semidefinite // 2 * 2
    assert -result.value >= 0.87 * semidefinite  # which random hyperplanes give


@pytest.mark.parametrize(
    "other", [costs.volume(), costs.mass(np.arange(30))], ids=["same", "other"]
)
def test_limits_that_no_set_meets_are_proved_so(other):
    cost = cut().subject_to(size() >= 20, other <= 100)
    with pytest.raises(gs.InfeasibleError) as refusal:
        alone(cost, nx.random_regular_graph(6, 30, seed=0))
    assert refusal.value.is_proved


def test_the_ceilings_use_the_parity_of_a_cut():
    """In a cubic graph, a cut is odd just when its set is."""
    plane = read_form(Problem.of_set(costs.expansion(), gs.as_graph(nx.petersen_graph())))
    assert choose_pieces(plane, 1.3).ceilings[1:6].tolist() == [1, 2, 3, 4, 5]
    assert choose_pieces(plane, 1.6).ceilings[1:6].tolist() == [1, 2, 3, 6, 7]


@pytest.mark.parametrize("n", [3, 10, 49, 300])
def test_a_form_that_is_zero_somewhere_is_never_refuted(n):
    """(Σx)² is 0 for some vectors, and its exact dual values make a singular matrix."""
    matrix = (1 - np.eye(n)) / n**2
    duals = SemidefiniteDuals(np.full(n, -1 / n**2), np.ones(1), *NO_TRIANGLES)

    def is_refuted_with(excess):
        case = Case(matrix[None], np.array([1 / n + excess]), is_even=False)
        return is_refuted(case, np.eye(1, n).ravel(), duals)

    assert is_refuted_with(1e-8)
    assert not any(map(is_refuted_with, [1e-14, 1e-16, 0, -1e-16, -1e-9]))


@pytest.mark.parametrize("negated", [(0, 0, 0), (0, 1, 0), (1, 0, 1)])
def test_a_triangle_proves_its_own_inequality_and_no_more(negated):
    polarities = 1 - 2 * np.array(negated)
    matrix = (np.outer(polarities, polarities) - np.eye(3)) / 8  # (ab + bc + ca) / 4
    duals = SemidefiniteDuals(
        np.zeros(3), np.ones(1), 2 * np.arange(3)[None] + negated, np.array([0.25])
    )
    cases = (Case(matrix[None], np.array([0.25 + excess]), False) for excess in (1e-8, 0))
    assert [is_refuted(case, np.eye(1, 3).ravel(), duals) for case in cases] == [True, False]
