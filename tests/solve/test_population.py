"""The population of the search in extra time, on a clock that reads the work done."""

import pickle
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import _clock, costs
from graphseg.costs import connected, cut, size
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.search import population
from graphseg.solve.methods.search.blocks import Rank
from graphseg.solve.methods.search.graph import finest_graph
from graphseg.solve.methods.search.members import Members
from graphseg.solve.methods.search.multilevel import Found
from graphseg.solve.methods.search.offspring import Recipe, offspring
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, Mutation, Start
from graphseg.solve.methods.search.solve import SEARCH, _multilevel
from graphseg.solve.methods.search.strategies import strategy_for

GRID = gs.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6)))
CAVES = gs.as_graph(nx.ring_of_cliques(6, 5))
ROWS_AND_COLUMNS = [*np.arange(36).reshape(6, 6).tolist(), [0, 6], [29, 35]]
AT_ONCE = {"time_limit": 0, "methods": [SEARCH]}
# Each call has its optimum.
CALLS = {
    "balanced": (lambda: gs.partition(GRID, 4, cost=cut(), imbalance=0, **AT_ONCE), 12),
    "shares": (
        lambda: gs.partition(GRID, cost=cut(), shares=[1, 1, 2], imbalance=0, **AT_ONCE),
        9,
    ),
    "connected and seeded": (
        lambda: gs.partition(
            GRID, cost=cut().subject_to(connected()), seeds={0: 0, 5: 1, 35: 2}, **AT_ONCE
        ),
        4,
    ),
    "any number": (
        lambda: gs.partition(CAVES, cost=costs.modularity(), **AT_ONCE),
        1 / 6 - 10 / 11,
    ),
    "a limited set": (lambda: gs.minimize(cut().subject_to(size() == 9), GRID, **AT_ONCE), 6),
    "a glass": (lambda: gs.minimize(-cut(), GRID, **AT_ONCE), -60),
    "hyperedges": (
        lambda: gs.partition(
            GRID, 3, cost=costs.connectivity(ROWS_AND_COLUMNS), imbalance=0, **AT_ONCE
        ),
        0,
    ),
}


@pytest.fixture
def evolve(monkeypatch):
    """Return a function that runs a population from no labels, and lists its recipes."""

    def evolve(problem, seconds, generation_size=1):
        recipes = []

        def noted(multilevel, recipe):
            child = offspring(multilevel, recipe)
            assert all(child.rank <= parent.rank for parent in recipe.parents)
            recipes.append(recipe)
            return child

        monkeypatch.setattr(population, "offspring", noted)
        jobs = SimpleNamespace(n_idle=generation_size - 1)
        monkeypatch.setattr(population, "current_jobs", lambda: jobs)
        monkeypatch.setattr(population, "MAX_OFFSPRING_OF_A_JOB", 1)
        monkeypatch.setattr(_clock, "now", lambda: 0.0)
        budget = Budget.of(0, seconds)
        monkeypatch.setattr(_clock, "now", lambda: budget.spent / generation_size)
        budget.begin_extra_time()
        best = Incumbent(problem)
        multilevel = _multilevel(best, budget, DEFAULT_OPTIONS)
        strategy = strategy_for(problem, DEFAULT_OPTIONS)
        without_pause(population.Population(multilevel, strategy, best).run())
        assert abs(budget.time_left) < 0.1 * seconds
        return best, recipes

    return evolve


@pytest.mark.parametrize("name", CALLS)
def test_a_population_finds_the_optimum_of_each_kind_of_problem(name, evolve):
    call, optimum = CALLS[name]
    best, recipes = evolve(call().problem, seconds=0.2)
    assert best.value == pytest.approx(optimum)
    assert any(isinstance(recipe.heuristic, Mutation) for recipe in recipes)


def test_founders_come_first_and_then_recombination_and_ever_slower_annealing(evolve):
    problem = gs.partition(nx.random_regular_graph(3, 60, 0), 4, imbalance=0, **AT_ONCE).problem
    _, recipes = evolve(problem, seconds=0.4, generation_size=2)
    assert all(isinstance(each.heuristic, Start) and not each.parents for each in recipes[:6])
    assert any(each.heuristic is None and len(each.parents) > 1 for each in recipes)
    assert max(each.rounds for each in recipes) > 4 * DEFAULT_OPTIONS.rounds
    assert [each.heuristic for each in recipes[::2]] == [each.heuristic for each in recipes[1::2]]


def test_each_epoch_has_new_founders(evolve, monkeypatch):
    monkeypatch.setattr(work, "FIRST_EPOCH", 0.1)
    monkeypatch.setattr(population, "MIN_FOUNDERS", 1)
    _, recipes = evolve(CALLS["a limited set"][0]().problem, seconds=0.4)
    is_founder = np.array([False] + [not each.parents for each in recipes])
    assert np.count_nonzero(is_founder[1:] & ~is_founder[:-1]) == 2


def test_an_offspring_depends_on_its_recipe_and_its_random_numbers_alone():
    problem = CALLS["balanced"][0]().problem
    multilevel = _multilevel(Incumbent(problem), Budget.of(0), DEFAULT_OPTIONS)
    recipe = Recipe(Mutation.REHEATING, (multilevel.rate(np.arange(36) % 4),), rounds=5)
    fresh, used = Budget.of(1), Budget.of(1)
    used.charge(100)
    one = offspring(multilevel.but(budget=fresh), recipe)
    other = offspring(multilevel.but(budget=used), pickle.loads(pickle.dumps(recipe)))
    assert np.array_equal(one.labels, other.labels)
    assert used.spent - 100 == pytest.approx(fresh.spent)


def test_an_offspring_replaces_the_nearest_member_that_is_no_better():
    members = Members(finest_graph(gs.minimize(cut(), nx.path_graph(9), **AT_ONCE).problem))

    def admit(cost, *cuts, may_grow=False):
        members.admit(Found(Rank(0, 0.0, cost), np.searchsorted(cuts, range(9))), may_grow)
        return [each.rank.cost for each in members.draw(9, np.random.default_rng(0))]

    admit(1, 0, may_grow=True)
    admit(5, 2, 3, may_grow=True)
    assert admit(7, 5, 6, may_grow=True) == [1, 5, 7]
    assert admit(1, 0, may_grow=True) == [1, 5, 7]  # a copy
    assert admit(8, 7) == [1, 5, 7]
    assert admit(4, 2, 3, 4) == [1, 4, 7]
    assert admit(3, 0, 5) == [1, 3, 4]
