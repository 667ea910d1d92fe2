"""`minimize`, `explain` and `chain`, on problems with known answers."""

import math
import pickle
import random

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import dendrogram, fcluster

import graphseg as gs
from graphseg import costs
from graphseg.costs import connected, cut, log, mass, minimum, size, sqrt, volume, within

EXACT, BOUNDED, HEURISTIC = gs.Guarantee
BARBELL = nx.barbell_graph(12, 4)
CLUB = nx.karate_club_graph()
CAVES = nx.ring_of_cliques(6, 6)
CLIQUES = {frozenset(range(i, i + 6)) for i in range(0, 36, 6)}
SEEDS = {"include": [0], "exclude": [27]}


@pytest.mark.parametrize(
    ("cost", "options", "method", "guarantee", "value"),
    [
        (cut() - size() / 2, {}, "a minimum cut", EXACT, 2 - 27 / 2),
        (costs.superpixel_cut(), {}, "global minimum cut", EXACT, 1 / 272),
        (cut() / (1 + cut()), {}, "global minimum cut", EXACT, 1 / 2),
        (cut() / volume(), SEEDS, "Dinkelbach", EXACT, 1 / 141),
        (cut() / volume() ** 2, SEEDS, "branch and bound", EXACT, 1 / 141**2),
        (cut() / volume() + cut() / ~volume(), {}, "branch and bound", EXACT, 2 / 137),
        (cut() * (1 / ~size() + 1 / size()), {}, "branch and bound", EXACT, 2 / 14),
        (
            costs.from_function(lambda g, mask: gs.evaluate(costs.ncut(), g, mask)),
            {},
            "search",
            HEURISTIC,
            2 / 137,
        ),
    ],
    ids=str,
)
def test_the_structure_decides_the_method_and_the_guarantee(
    cost, options, method, guarantee, value
):
    solution = gs.minimize(cost, BARBELL, **options)
    assert (solution.value, solution.guarantee) == (pytest.approx(value), guarantee)
    assert method in solution.method
    assert method in gs.explain(cost, BARBELL, **options)
    solution.verify()


def test_explain_solves_nothing(monkeypatch):
    monkeypatch.setattr("graphseg.flow.cuts.smallest_minimiser", None)
    monkeypatch.setattr("graphseg.flow.parametric.api.find_levels", None)
    text = gs.explain(log(cut() / volume()), BARBELL, **SEEDS)
    assert "structure: a function of a ratio" in text
    assert "method:    Dinkelbach" in text


@pytest.mark.parametrize("inner", [cut(), cut() / size(), costs.ncut()], ids=str)
@pytest.mark.parametrize(
    "outer", [log, sqrt, lambda c: c**3 + c, lambda c: -(c**-2), lambda c: c + 1e6], ids=range(5)
)
def test_an_increasing_function_keeps_the_method_and_the_guarantee(inner, outer):
    plain, wrapped = (gs.minimize(cost, BARBELL) for cost in (inner, outer(inner)))
    assert (wrapped.method, wrapped.guarantee) == (plain.method, EXACT)
    assert gs.evaluate(inner, BARBELL, wrapped.mask) == plain.value


@pytest.mark.parametrize("cost", [log(cut()), sqrt(cut()) - 1, cut() ** 2 - 1], ids=str)
def test_a_least_value_of_zero_is_proved_too(cost):
    solution = gs.minimize(cost, nx.path_graph(200))
    assert (solution.value, solution.lower_bound) == (0, 0)
    solution.verify()


def test_a_ratio_of_two_cuts_is_proved():
    cycle = nx.cycle_graph(30)
    nx.set_edge_attributes(cycle, {(3, 4): 5, (17, 18): 9}, "length")
    solution = gs.minimize(costs.cut_ratio("weight", "length"), cycle)
    assert (solution.value, solution.guarantee) == (pytest.approx(2 / 14), EXACT)


def test_a_guarantee_does_not_depend_on_the_scale_of_the_weights():
    for scale in (1, 0.5, 2.0**70):
        solution = gs.minimize(costs.ncut(), scale * np.array([[1, 1], [1, 0]]), enumerate_up_to=0)
        assert (solution.value, solution.guarantee) == (1.5, EXACT)


def test_a_function_is_not_certified_even_when_every_set_was_tried():
    solution = gs.minimize(
        costs.from_function(lambda _, mask: abs(mask.sum() - 2)), nx.path_graph(4)
    )
    assert (solution.value, solution.guarantee) == (0, HEURISTIC)


def test_a_new_atom_is_solved_by_its_structure():
    hubs = costs.atom("hubs", lambda graph: costs.Form(nodes=graph.degrees > 11))
    solution = gs.minimize((cut() + size()) / hubs, BARBELL)
    assert (solution.value, solution.guarantee) == (13, EXACT)


def test_several_weights_and_masses_in_one_cost():
    path = nx.path_graph(30)
    nx.set_edge_attributes(path, {(9, 10): 0}, "toll")
    cost = (cut() + 3 * cut("toll") + mass(np.arange(30) >= 10)) / mass(np.arange(30))
    solution = gs.minimize(cost, path, exclude=[29])
    assert (solution.nodes, solution.value, solution.guarantee) == (set(range(10)), 1 / 45, EXACT)


@pytest.mark.parametrize("seed", range(4))
def test_the_global_minimum_cut_agrees_with_stoer_wagner(seed):
    graph = nx.connected_caveman_graph(8, 10) if seed % 2 else nx.random_regular_graph(4, 80, seed)
    weights = np.random.default_rng(seed).uniform(1, 2, graph.number_of_edges())
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    assert gs.minimize(cut(), graph).value == pytest.approx(nx.stoer_wagner(graph)[0])


def test_explain_warns_of_a_cost_that_wants_everything():
    assert "nearly everything" in gs.explain(cut() / volume(), BARBELL)
    assert "nearly everything" not in gs.explain(cut() / volume(), BARBELL, **SEEDS)


@pytest.mark.parametrize("call", [gs.partition, gs.explain])
@pytest.mark.parametrize(
    ("cost", "n_clusters", "message"),
    [
        (costs.ncut(), None, "cannot choose the number"),
        (cut().subject_to(size() <= 5), 3, "limits cannot add up"),
    ],
    ids=str,
)
def test_explain_refuses_what_partition_refuses(call, cost, n_clusters, message):
    with pytest.raises(ValueError, match=message):
        call(cost=cost, graph=CLUB, n_clusters=n_clusters)


@pytest.mark.parametrize("n_clusters", [2, 3])
@pytest.mark.parametrize("cost", [costs.ncut(), 2 * costs.ncut() + 1], ids=str)
def test_a_start_poses_the_same_problem_as_its_number_of_clusters(cost, n_clusters):
    start = np.arange(34) % n_clusters
    assert gs.explain(cost, CLUB, start=start) == gs.explain(cost, CLUB, n_clusters=n_clusters)


def test_a_community_below_a_volume():
    capped = (cut() / volume()).subject_to(volume() <= 40)
    assert gs.minimize(capped, CAVES, include=[8]).nodes == set(range(6, 12))
    chain = gs.chain(cut() / volume(), CAVES, include=[8])
    assert chain.best(max_volume=40).nodes == set(range(6, 12))
    assert chain.values.tolist() == pytest.approx([candidate.value for candidate in chain])
    with pytest.raises(ValueError, match="smallest has volume 5"):
        chain.best(max_volume=1)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (BARBELL, {"include": [1], "exclude": [1]}, "node 1 is both"),
        (BARBELL, {"include": BARBELL}, "no proper subset"),
        (BARBELL, {"exclude": ["x"]}, "unknown node 'x'"),
        (nx.empty_graph(1), {}, "no non-empty proper subset"),
    ],
)
def test_impossible_problems_are_refused(graph, options, message):
    with pytest.raises(ValueError, match=message):
        gs.minimize(costs.ratio_cut(), graph, **options)


def test_scipy_cuts_and_draws_the_hierarchy():
    tree = gs.hierarchy(CAVES)
    labels = fcluster(tree, 6, "maxclust")
    assert {frozenset(np.flatnonzero(labels == k).tolist()) for k in range(1, 7)} == CLIQUES
    assert sorted(dendrogram(tree, no_plot=True)["leaves"]) == list(range(36))


@pytest.mark.parametrize("enumerate_up_to", [0, 22])
@pytest.mark.parametrize(("share", "right"), [(0.6, 1 / 6), (0.2, 1 / 2)])
def test_a_limit_that_is_just_met(share, right, enumerate_up_to):
    cost = (cut() / size()).subject_to(size() <= share * (size() + ~size()))
    solution = gs.minimize(cost, nx.path_graph(10), enumerate_up_to=enumerate_up_to)
    assert (solution.value, solution.guarantee) == (right, EXACT)


def tree_with_one_heavy_edge():
    tree = nx.balanced_tree(2, 4)
    nx.set_edge_attributes(tree, 1e-8, "weight")
    tree[14][30]["weight"] = 1e8
    return tree


def path_with_an_infinite_edge(n_nodes):
    path = nx.path_graph(n_nodes)
    path[0][1]["weight"] = math.inf
    return path


RANDOM_MASSES = [random.Random(k).randint(1, 10**6) for k in range(25)]


@pytest.mark.parametrize(
    ("cost", "graph", "witness"),
    [
        (~mass([1e-5, 1e-12] + [1] * 22 + [1e12]), nx.path_graph(25), set(range(25)) - {1}),
        (within() + ~within(), tree_with_one_heavy_edge(), {0, 3, 4, 5, 6, *range(15, 31)}),
        (
            (mass(RANDOM_MASSES) - sum(RANDOM_MASSES[::3])) ** 2 / 10**6 - minimum(cut(), 1000),
            path_with_an_infinite_edge(25),
            range(0, 25, 3),
        ),
        (costs.ncut() + 1e10, CLUB, gs.minimize(costs.ncut(), CLUB).nodes),
    ],
    ids=["a huge shared term", "cancellation", "a finite cost of an infinite cut", "a shift"],
)
def test_no_bound_passes_a_known_set(cost, graph, witness):
    assert gs.minimize(cost, graph).lower_bound <= gs.evaluate(cost, graph, witness)


def test_a_set_may_cut_an_infinite_edge_inside_a_minimum():
    cost = minimum(cut(), 3).subject_to(size() == 7)
    path = path_with_an_infinite_edge(40)
    tree = [method for method in gs.METHODS if method.key == "hull"]
    alone = gs.minimize(cost, path, include=[0], exclude=[1], methods=tree)
    assert alone.lower_bound <= gs.minimize(cost, path, include=[0], exclude=[1]).value == 3


@pytest.mark.parametrize("power", [600, -600])
def test_overflow_is_an_error_and_no_proof(power):
    graph = gs.as_graph(CLUB)
    cost = cut() * (volume() + ~volume()) / (volume() * ~volume())
    with pytest.raises(ValueError, match="overflow"):
        gs.minimize(cost, graph.with_weights(graph.weights * 2.0**power), include=[0], exclude=[33])


def test_a_chain_refuses_a_cost_that_overflows():
    graph = gs.as_graph(BARBELL).with_weights([1e200] * BARBELL.number_of_edges())
    with pytest.raises(ValueError, match="overflows"):
        len(gs.chain(cut() * volume(), graph, **SEEDS))


@pytest.mark.parametrize("cost", [size() / within(), costs.ncut(), cut() / volume() ** 2], ids=str)
@pytest.mark.parametrize("options", [{}, {"include": [0], "exclude": [33]}], ids=["free", "seeded"])
def test_a_limit_that_bars_nothing_changes_nothing(cost, options):
    free, held = (gs.minimize(c, CLUB, **options) for c in (cost, cost.subject_to(size() >= 1)))
    assert (held.value, held.guarantee) == (free.value, EXACT)


@pytest.mark.parametrize(
    ("cost", "graph", "message", "is_proved"),
    [
        (cut().subject_to(size() >= 99), CLUB, "no set meets 99 ≤ size", True),
        (cut().subject_to(size() == 7.5), CLUB, "no set meets", True),
        (costs.ncut(), nx.empty_graph(30), "no set meets", True),
        (cut(), [[0, math.inf], [math.inf, 0]], r"no set meets .* infinite edge \(0, 1\)", True),
        (cut().subject_to(connected(), size() == 2), nx.empty_graph(60), "no set meets", True),
        (cut().subject_to(costs.from_function(lambda *_: 1) <= 0), CLUB, "no set was found", False),
    ],
)
def test_no_result_is_infinite(cost, graph, message, is_proved):
    with pytest.raises(gs.InfeasibleError, match=message) as caught:
        gs.minimize(cost, graph)
    assert pickle.loads(pickle.dumps(caught.value)).is_proved == is_proved


@pytest.mark.parametrize(
    ("cost", "graph", "value"),
    [
        (cut().subject_to(size() == 15), nx.cycle_graph(30), 2),
        (costs.expansion(), nx.cycle_graph(4, create_using=nx.DiGraph), 1 / 2),
        (costs.ncut(), nx.cycle_graph(30, create_using=nx.DiGraph), 2 / 15),
        (-cut(), nx.grid_2d_graph(20, 20), -760),
        (sum(cut() for _ in range(5000)), nx.path_graph(30), 5000),
        (-cut().subject_to(connected(), ~connected()), nx.cycle_graph(22), -2),
        (minimum(costs.ratio_cut().subject_to(connected()), 5), nx.path_graph(6), 2 / 3),
    ],
    ids=["=", "directed", "directed Ncut", "max-cut", "long", "connected", "in a minimum"],
)
def test_known_optima_are_proved(cost, graph, value):
    solution = gs.minimize(cost, graph)
    assert (solution.value, solution.guarantee) == (pytest.approx(value), EXACT)


@pytest.mark.parametrize(
    ("options", "pull"), [({}, 0), ({"include": [5]}, -np.inf), ({"exclude": [5]}, np.inf)], ids=str
)
def test_the_chain_of_a_ratio_is_its_parametric_cut(options, pull):
    rng = np.random.default_rng(0)
    grid = gs.as_graph(nx.grid_2d_graph(6, 6))
    graph = gs.Graph.from_edges(36, grid.tails, grid.heads, rng.random(60))
    border, area = 3 * rng.random((2, 36))
    cost = (cut() + mass(border)) / mass(area)
    chain = gs.chain(cost, graph, **options)
    offset = border.copy()
    offset[5] += pull
    levels = gs.parametric_cut(graph, offset, area).levels
    expected = [levels <= level for level in np.unique(levels) if (levels > level).any()]
    assert len(expected) > 3
    assert np.array_equal(chain.masks, expected)
    assert chain.values.tolist() == [gs.evaluate(cost, graph, mask) for mask in expected]


@pytest.mark.parametrize("cost", [size() / within(), cut() / size()], ids=str)
def test_the_chain_of_a_ratio_holds_its_minimiser(cost):
    assert gs.chain(cost, CLUB).best().value == gs.minimize(cost, CLUB).value


def test_the_densest_subgraph_of_a_large_graph_with_float_weights_is_proved():
    rng = np.random.default_rng(0)
    n_nodes = 20_000
    tails = np.arange(n_nodes).repeat(4)
    heads = (tails + rng.integers(1, 9, len(tails))) % n_nodes
    graph = gs.Graph.from_edges(n_nodes, tails, heads, rng.random(len(tails)))
    found = gs.minimize(size() / within(), graph, proper=False)
    assert (found.guarantee, found.proof) == (EXACT, "no cut has a lower ratio")
    found.verify()
