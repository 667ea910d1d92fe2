"""`minimize` from a start, and `improve` on large graphs and under a time limit."""

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import cut, from_function, mass, ncut, size, together, volume, within
from graphseg.solve import improvement
from graphseg.solve.scheduler import Worker

CLUB = nx.karate_club_graph()
BEST = gs.minimize(ncut(), CLUB)
# Cliques of ten nodes in a ring, of which the start is most of the first, and a stray node.
RING = gs.as_graph(nx.ring_of_cliques(300, 10))
NEAR_A_CLIQUE = [*range(8), 15]
SMALL_CUT = (cut() / volume()).subject_to(size() <= 12)


@pytest.fixture
def sizes_solved(monkeypatch):
    """Count the ring as huge, and list the number of nodes of each problem that is solved."""
    sizes = []
    solve = improvement.solve

    def noting(problem, *arguments, **options):
        sizes.append(problem.graph.n_nodes)
        return solve(problem, *arguments, **options)

    monkeypatch.setattr(improvement, "MAX_LINKS_SEARCHED_ANYWAY", 0)
    monkeypatch.setattr(improvement, "solve", noting)
    return sizes


@pytest.mark.parametrize(
    "cost",
    [
        ncut(),
        ncut().subject_to(size() >= 10, together([0, 1])),
        from_function(lambda graph, mask: -float(np.array_equal(mask, BEST.mask))),
    ],
)
@pytest.mark.parametrize("options", [{}, {"time_limit": 0}, {"methods": []}])
def test_no_result_costs_more_than_the_start(cost, options):
    found = gs.minimize(cost, CLUB, start=BEST, **options)
    assert found.value <= gs.evaluate(cost, CLUB, BEST.mask)


def test_the_seeds_of_a_start_are_moved_to_their_sides():
    found = gs.minimize(ncut(), CLUB, include=[5], exclude=[0], start=[0, 1], methods=[])
    assert (found.nodes, found.method) == ({1, 5}, "the start")


def test_a_start_that_fails_a_constraint_is_not_returned():
    assert len(gs.minimize(ncut().subject_to(size() <= 6), CLUB, start=BEST).nodes) <= 6


@pytest.mark.parametrize("start", [[], range(34)])
def test_a_trivial_start_is_refused(start):
    with pytest.raises(ValueError, match="start must not be empty"):
        gs.minimize(ncut(), CLUB, start=start)


def test_a_small_set_in_a_huge_graph_is_improved_in_its_neighbourhood(sizes_solved):
    found = gs.improve(SMALL_CUT, RING, NEAR_A_CLIQUE, include=[3], exclude=[12])
    assert found.nodes == set(range(10))
    assert max(sizes_solved) < RING.n_nodes / 2


def test_a_set_that_keeps_growing_gets_the_whole_graph(sizes_solved):
    assert len(gs.improve(ncut(), RING, NEAR_A_CLIQUE).nodes) > RING.n_nodes / 3
    assert sizes_solved[0] < sizes_solved[-1] == RING.n_nodes


@pytest.mark.parametrize("cost", [size() / within(), cut() + mass(np.sin(np.arange(3000)) * 9)])
def test_an_exact_method_still_gets_the_whole_graph(cost, sizes_solved):
    assert gs.improve(cost, RING, NEAR_A_CLIQUE).guarantee is gs.Guarantee.EXACT


def test_a_cut_of_zero_is_proved_best_on_a_large_graph_too():
    graph = nx.disjoint_union(nx.complete_graph(80), nx.complete_graph(80))
    assert gs.improve(ncut(), graph, range(70)).guarantee is gs.Guarantee.EXACT


def test_a_time_limit_lets_improve_prove_its_set():
    graph = gs.as_graph(nx.barbell_graph(80, 0))
    assert gs.improve(ncut(), graph, range(70)).guarantee is gs.Guarantee.HEURISTIC
    proved = gs.improve(ncut(), graph, range(70), time_limit=600)
    assert (proved.guarantee, proved.n_moved) == (gs.Guarantee.EXACT, 10)
    proved.verify()


def test_with_no_time_improve_is_no_worse_than_its_start():
    found = gs.improve(SMALL_CUT, RING, NEAR_A_CLIQUE, time_limit=0)
    assert found.value <= gs.evaluate(SMALL_CUT, RING, NEAR_A_CLIQUE)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gs.improve(SMALL_CUT, RING, NEAR_A_CLIQUE, time_limit=600),
        lambda: gs.minimize(SMALL_CUT, RING, start=NEAR_A_CLIQUE),
    ],
)
def test_ctrl_c_at_once_gives_the_start_back(call, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Worker, "take_turn", interrupted)
    with pytest.raises(gs.Interrupted) as caught:
        call()
    assert caught.value.result.nodes == set(NEAR_A_CLIQUE)
    assert type(caught.value.__cause__) is KeyboardInterrupt
