"""The search alone: no enumeration, and no branch and bound to make up for it."""

import itertools
import time
import tracemalloc
from typing import NamedTuple

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs
from graphseg.costs import connected, cut, from_function, mass, size, volume, within
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.coarsening import coarsen
from graphseg.solve.methods.search.graph import finest_graph
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, LOCAL_OPTIONS, Mutation, Start
from graphseg.solve.methods.search.solve import default_work, search_with
from graphseg.solve.methods.table import is_built_in
from graphseg.solve.scheduler import Scheduler

BLACK_BOX = [method for method in gs.METHODS if method.key == "black_box"]
ONLY_MOVES = attrs.evolve(LOCAL_OPTIONS, flows=False, flow_improve=False)
CLUB = gs.as_graph(nx.karate_club_graph(), None)
NOVEL = gs.as_graph(nx.les_miserables_graph(), None)
MESH = gs.as_graph(nx.random_geometric_graph(300, 0.11, seed=1))


class Searched(NamedTuple):
    mask: np.ndarray
    value: float
    work: float


def search(cost, graph, starts=(), options=DEFAULT_OPTIONS, time_limit=None, rng=0, **seeds):
    problem = Problem.of_set(cost, gs.as_graph(graph), **seeds)
    scheduler = Scheduler(problem, Budget.of(rng, time_limit), starts)
    scheduler.run([search_with(options), *BLACK_BOX])
    best = scheduler.outcome.best
    return Searched(best.mask(), best.value, sum(x.budget.spent for x in scheduler.workers))


def grid(rows, columns):
    return gs.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns)))


def caves(count, clique):
    """Cliques in a ring, built without networkx, as there are many."""
    pairs = np.array([*itertools.combinations(range(clique), 2), (0, clique + 1)]).T
    tails, heads = ((ends + clique * np.arange(count)[:, None]).ravel() for ends in pairs)
    return gs.Graph.from_edges(count * clique, tails, heads % (count * clique))


@pytest.mark.parametrize(
    ("cost", "graph", "optimum"),
    [
        (costs.ncut(), CLUB, 10 / 39),
        (costs.conductance(), CLUB, 5 / 39),
        (cut().subject_to(size() == 17), CLUB, 10),
        (costs.ncut(), NOVEL, 1524 / 11155),
        (costs.conductance(), NOVEL, 31 / 253),
        (cut().subject_to(size() == 38), NOVEL, 26),
        (cut().subject_to(size() == 200), grid(20, 20), 20),
        (cut().subject_to(size() == 36), grid(20, 20), 12),
        (cut().subject_to(volume() == 34), nx.cycle_graph(60), 2),
        (-cut(), grid(60, 60), -2 * 59 * 60),
        (-cut(), nx.cycle_graph(41), -40),
        (-cut(), nx.complete_graph(30), -225),
        (cut() / costs.minimum(size(), ~size()), nx.cycle_graph(40, nx.DiGraph), 1 / 20),
        (cut().subject_to(size() == 12), nx.gn_graph(50, seed=0), 0),
    ],
    ids=lambda given: str(given)[:40],
)
def test_proven_optima_are_found(cost, graph, optimum):
    # Which eigenvectors of a symmetric graph start the search depends on the machine.
    _, median, worst = sorted(search(cost, graph, rng=rng).value for rng in range(3))
    assert median == pytest.approx(optimum)
    assert worst == pytest.approx(optimum, rel=0.1)


def test_a_planted_clique_needs_swaps():
    graph = nx.gnp_random_graph(200, 0.3, seed=0)
    graph.add_edges_from(itertools.combinations(range(0, 200, 14), 2))
    mask, value, _ = search((-within()).subject_to(size() == 15), graph)
    assert (np.flatnonzero(mask).tolist(), value) == (list(range(0, 200, 14)), -15 * 14)


def test_peeling_finds_a_clique_that_no_eigenvector_marks():
    graph = nx.circulant_graph(1500, [1, 2, 3])
    graph.add_edges_from(itertools.combinations(range(1000, 1500, 50), 2))
    only_sweeps = attrs.evolve(LOCAL_OPTIONS, sweeps=True, moves=False, flows=False)
    mask, _, _ = search((-within()).subject_to(size() == 10), graph, options=only_sweeps)
    assert np.flatnonzero(mask).tolist() == list(range(1000, 1500, 50))


def test_a_planted_signed_partition():
    graph = nx.random_regular_graph(3, 3000, 0)
    camp = np.random.default_rng(0).random(3000) < 0.3
    signs = {(u, v): 1 if camp[u] == camp[v] else -1 for u, v in graph.edges}
    nx.set_edge_attributes(graph, signs, "sign")
    assert search(cut("sign"), graph).value == -list(signs.values()).count(-1)


def test_coarsening_keeps_apart_what_the_cost_wants_apart():
    signs = np.where(np.arange(99) % 10 == 9, -1, 1)
    path = gs.Graph.from_edges(100, range(99), range(1, 100), edge_attributes={"sign": signs})
    graph = finest_graph(Problem.of_set(cut("sign"), path))
    rng = np.random.default_rng(0)
    for _ in range(8):
        graph, _ = coarsen(graph, graph.weight.ravel(), np.zeros(graph.n_nodes, int), 1, rng)
    assert graph.size == pytest.approx([10] * 10)


@pytest.mark.parametrize(
    "limit",
    [size() >= 1, volume() <= 2500, connected(), from_function(lambda _, mask: mask.sum()) >= 2],
    ids=str,
)
def test_a_constraint_that_the_free_answer_meets_changes_nothing(limit):
    free, held = (search(c, MESH) for c in (costs.ncut(), costs.ncut().subject_to(limit)))
    assert (held.mask.tolist(), held.value) == (free.mask.tolist(), free.value)


@pytest.mark.parametrize(
    "function", [costs.log, costs.sqrt, lambda c: c**9, lambda c: -1 / c, lambda c: 1e9 + c]
)
def test_an_increasing_function_gives_as_good_a_set(function):
    graph = nx.gnp_random_graph(300, 0.04, seed=0)  # where the search's luck would show
    plain, wrapped = (search(c, graph).mask for c in (costs.ncut(), function(costs.ncut())))
    # A longer formula counts as more work, so the two searches may end at different sets.
    values = [gs.evaluate(costs.ncut(), graph, mask) for mask in (plain, wrapped)]
    assert values[1] == pytest.approx(values[0], rel=0.02)


def test_a_start_far_from_its_constraint_is_repaired():
    start = np.arange(900) < 870
    mask, value, _ = search(cut().subject_to(size() == 300), grid(30, 30), [start], LOCAL_OPTIONS)
    assert mask.sum() == 300
    assert value < 35  # the best corner; a straight cut is 30


def test_two_masses_at_once():
    odd = mass(np.arange(400) % 20 < 10)
    assert search(cut().subject_to(size() == 200, odd == 100), grid(20, 20)).value == 20


@pytest.mark.parametrize(
    ("cost", "seeds", "optimum"),
    [
        (cut().subject_to(connected()), {"include": [0, 5], "exclude": [3]}, 3),
        (cut().subject_to(~connected()), {"exclude": [0, 5], "include": [3]}, 3),
        ((-cut()).subject_to(connected(), ~connected(), size() <= 2), {}, -6),
        ((size() + 0 * cut()).subject_to(connected()), {"include": [0, 35]}, 11),
    ],
    ids=str,
)
def test_connectivity(cost, seeds, optimum):
    assert search(cost, grid(6, 6), **seeds).value == optimum


def test_a_rewarded_cut_still_avoids_infinite_edges():
    weights = np.where(np.arange(59) % 3 == 0, np.inf, 1)
    assert search(-cut(), gs.Graph.from_edges(60, range(59), range(1, 60), weights)).value == -39


def test_weights_far_apart():
    weights = np.where(np.arange(59) < 30, 1e12, 1e-12)
    weights[45] = 1e-20
    path = gs.Graph.from_edges(60, range(59), range(1, 60), weights)
    best = min(gs.evaluate(costs.ncut(), path, range(k)) for k in range(1, 60))
    assert search(costs.ncut(), path).value <= best


def test_a_function_in_a_constraint():
    count = from_function(lambda _, mask: mask.sum())
    assert search(cut().subject_to(count == 23), nx.cycle_graph(90)).value == 2


def test_a_function_under_an_equality_swaps_nodes():
    worth = np.random.default_rng(0).permutation(24)
    cost = from_function(lambda _, mask: worth[mask].sum()).subject_to(size() == 5)
    assert search(cost, nx.complete_graph(24)).value == 10


def test_a_long_formula_gets_fewer_moves():
    cost = sum(cut() / (size() + k) + cut() / (~size() + k) for k in range(400))
    found = search(cost, caves(8, 6))
    assert found.mask.sum() == 24
    assert found.work < 3 * default_work(Problem.of_set(cost, caves(8, 6)))


def test_the_clock_ends_the_search(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    hurried = search(costs.ncut(), MESH, time_limit=0)
    assert hurried.value < np.inf
    assert hurried.work < search(costs.ncut(), MESH).work / 2


def test_coarsening_moves_whole_cliques():
    """Two heavy cliques are on the wrong sides. No single node can leave one."""
    ring = caves(60, 12)
    ring = ring.with_weights(np.where(ring.tails // 12 == ring.heads // 12, 100, 1))
    start = np.isin(np.arange(720) // 12, [*range(10), *range(11, 30), 45])
    assert gs.evaluate(cut(), ring, start) == 6
    found = search(costs.ratio_cut(), ring, [start], ONLY_MOVES)
    assert found.value == pytest.approx(4 / 360, rel=0.01)


@pytest.mark.parametrize(
    ("flows", "flow_improve", "n_nodes"),
    [(True, False, 150), (False, True, 150), (False, False, 140)],
)
def test_each_kind_of_flow_finds_a_seam_with_no_moves(flows, flow_improve, n_nodes):
    options = attrs.evolve(LOCAL_OPTIONS, moves=False, flows=flows, flow_improve=flow_improve)
    strip = grid(60, 5)
    strip = strip.with_weights(np.where((strip.tails < 150) & (strip.heads >= 150), 1, 4))
    found = search(costs.ncut(), strip, [np.arange(300) < 140], options)
    assert np.flatnonzero(found.mask).tolist() == list(range(n_nodes))


def test_one_v_cycle_straightens_a_diagonal():
    start = np.arange(400) % 20 + np.arange(400) // 20 < 19
    found = search(costs.ratio_cut(), grid(20, 20), [start], ONLY_MOVES)
    assert found.value < 0.75 * gs.evaluate(costs.ratio_cut(), grid(20, 20), start)


def test_a_search_with_options_is_built_in():
    method = search_with(ONLY_MOVES)
    assert is_built_in(method)
    assert method.key == "search"


@pytest.mark.parametrize("switch", [Start.DEEP_BISECTION, Start.GROWING, Mutation.V_CYCLE], ids=str)
def test_the_other_heuristics_serve_if_one_is_off(switch):
    field = "starts" if isinstance(switch, Start) else "mutations"
    options = attrs.evolve(DEFAULT_OPTIONS, sweeps=False, **{field: ~switch})
    assert search(cut().subject_to(size() == 17), CLUB, options=options).value == 10


def test_a_community_is_the_seeds_own():
    """A far, nearly isolated clique plus the seed has the lower ratio, and is not connected."""
    graph = nx.ring_of_cliques(8, 8)
    graph.add_edges_from((node, 8 * far + node) for node in {*range(8)} - {3} for far in (2, 4))
    capped = (cut() / volume()).subject_to(volume() <= 72)
    assert gs.minimize(capped, graph, include=[3]).nodes.isdisjoint(graph[3])
    assert gs.minimize(capped.subject_to(connected()), graph, include=[3]).nodes == set(range(8))


def test_a_community_takes_work_by_its_own_size():
    cost = costs.conductance().subject_to(volume() <= 40, connected())
    small, large = (search(cost, caves(count, 6), include=[602]) for count in (400, 4000))
    assert np.flatnonzero(large.mask).tolist() == list(range(600, 606))
    assert large.work == pytest.approx(small.work, rel=0.5)


def test_a_chain_finds_a_community_without_sweeping_the_graph():
    chain = gs.chain(costs.conductance(), caves(4000, 6), include=[602])

    def peak_memory_of(call):
        tracemalloc.start()
        call()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    found = chain.best(max_volume=40)
    assert (found.nodes, found.value) == (set(range(600, 606)), 2 / 32)
    assert peak_memory_of(lambda: chain.best(max_volume=40)) < peak_memory_of(chain.best) / 2


@pytest.mark.parametrize("cost", [costs.ncut(), cut() / volume(), costs.within_ncut()], ids=str)
@pytest.mark.parametrize("limit", [300, 9000])
def test_the_best_within_a_limit_is_a_set_of_the_whole_chain(cost, limit):
    graph = grid(100, 100)
    graph = graph.with_weights(np.random.default_rng(0).random(graph.n_edges))
    chain = gs.chain(cost, graph, include=[5050])
    best = chain.best(max_volume=limit)
    place = np.where(chain.volumes <= limit, chain.values, np.inf).argmin()
    assert (best.nodes, best.value) == (chain[place].nodes, chain.values[place])


def test_an_outward_chain_goes_on_where_the_walk_fades():
    weights = np.where(np.arange(999) == 700, 0.01, 1)
    path = gs.Graph.from_edges(1000, range(999), range(1, 1000), weights)
    assert gs.chain(costs.ncut(), path, include=[0]).best().nodes == set(range(701))
