import itertools
import math
import time

import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

import graphseg as gs
from graphseg import costs
from graphseg.costs import connected, cut, from_function, mass, size, volume, within
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.branch_and_price import generation
from graphseg.solve.methods.branch_and_price.master import Master
from graphseg.solve.methods.search.options import Mutation, SearchOptions, Start
from graphseg.solve.methods.search.solve import search_with
from graphseg.solve.posing import pose_partition
from graphseg.solve.scheduler import Scheduler

EXACT, BOUNDED, HEURISTIC = gs.Guarantee
CAVES = nx.ring_of_cliques(6, 6)
CLIQUES = {frozenset(range(i, i + 6)) for i in range(0, 36, 6)}
CLUB = gs.as_graph(nx.karate_club_graph(), None)
SEARCH = [method for method in gs.METHODS if method.key == "search"]


def grid(rows, columns):
    return gs.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns)))


def work_of_a_search(problem, options=None, time_limit=None):
    scheduler = Scheduler(problem, Budget.of(0, time_limit))
    scheduler.run([search_with(options or SearchOptions())])
    if time_limit is not None:
        scheduler.go_on()
    assert scheduler.outcome.best.value < math.inf
    return scheduler.workers[0].budget.spent


@pytest.mark.parametrize(
    ("cost", "value"),
    [
        (costs.ncut(), 6 * 2 / 32),
        (costs.ratio_cut(), 6 * 2 / 6),
        (costs.within_ncut(), 6 * 2 / 30),
        (cut(), 6),
        (cut() / within(), 6 * 2 / 30),
        (from_function(lambda graph, mask: graph.leaving(mask).sum()), 12),
    ],
    ids=str,
)
def test_partition_pays_the_cost_that_was_asked_for(cost, value):
    result = gs.partition(CAVES, 6, cost=cost)
    assert (set(result.clusters), result.value) == (CLIQUES, pytest.approx(value))
    assert nx.community.modularity(CAVES, result.clusters) > 0.75


def test_partition_keeps_components_whole_and_repeats_itself():
    triangles = nx.disjoint_union_all([nx.complete_graph(3)] * 9)
    first, second = (gs.partition(triangles, 4) for _ in range(2))
    assert (first.value, first.guarantee) == (0, EXACT)
    assert first.labels.tolist() == second.labels.tolist()


def test_isolated_nodes_get_no_cluster_of_their_own():
    graph = nx.disjoint_union(nx.empty_graph(700), CAVES)
    assert gs.partition(graph, 6).value == pytest.approx(6 * 2 / 32)


def test_weights_far_apart():
    graph = gs.Graph.from_edges(4, [0, 2], [2, 3], [2e10, 8e-12])
    assert gs.partition(graph, 3).value == pytest.approx(3)


@pytest.mark.parametrize(
    ("k", "options", "value"),
    [
        (8, {"cost": cut().subject_to(size() <= 18)}, 48),
        (4, {"cost": cut().subject_to(size() == 36)}, 24),
        (9, {"imbalance": 0}, 48),
        (2, {"imbalance": 0.01}, 12),
    ],
)
def test_balanced_parts_of_a_grid(k, options, value):
    result = gs.partition(grid(12, 12), k, **options)
    assert np.bincount(result.labels).tolist() == [144 // k] * k
    assert result.value <= value


def test_imbalance_rounds_as_the_partitioners_do():
    """The lollipop's head has 23 = 1.15 · 20 nodes, which floats put just above the limit."""
    assert gs.partition(nx.lollipop_graph(23, 16), 2, imbalance=0.15).value == 1
    assert gs.partition(nx.lollipop_graph(24, 15), 2, imbalance=0.15).value > 1


def test_several_node_weights_are_balanced_at_once():
    mesh = grid(20, 20)
    columns = np.arange(400) % 20
    weights = {"weight_1": 1 + 4 * (columns < 5), "weight_2": 1.5 * (columns >= 10)}
    graph = gs.Graph.from_edges(400, mesh.tails, mesh.heads, node_attributes=weights)
    result = gs.partition(graph, 5, imbalance=0.03, methods=SEARCH)
    assert all(np.bincount(result.labels, w).max() <= 1.03 * w.sum() / 5 for w in weights.values())
    assert result.value <= 80  # five bands across the columns
    both = gs.partition(graph, 4, imbalance=0, node_weights=(1, columns < 4), methods=SEARCH)
    assert np.bincount(both.labels, columns < 4).tolist() == [20] * 4
    by_count = gs.partition(graph, 4, imbalance=0, node_weights=1, methods=SEARCH)
    assert (np.bincount(by_count.labels).tolist(), by_count.value) == ([100] * 4, 40)


@pytest.mark.parametrize("k", [2, 5])
def test_constraints_hold_for_every_part_under_any_cost(k):
    graph = nx.barabasi_albert_graph(120, 2, seed=0)
    limits = volume() <= 1.1 * 472 / k, size() >= 100 // k, connected()
    result = gs.partition(graph, k, cost=costs.ratio_cut().subject_to(*limits), methods=SEARCH)
    for part in result.clusters:
        assert nx.volume(graph, part) <= 1.1 * 472 / k
        assert len(part) >= 100 // k
        assert nx.is_connected(graph.subgraph(part))


def test_connected_parts_of_a_graph_in_pieces():
    graph = nx.disjoint_union_all([nx.path_graph(200), *[nx.path_graph(2)] * 5])
    result = gs.partition(graph, 7, cost=costs.ratio_cut().subject_to(connected()))
    assert sorted(map(len, result.clusters)) == [2] * 5 + [100] * 2


def test_a_function_may_be_the_constraint():
    count = from_function(lambda _, mask: mask.sum())
    result = gs.partition(nx.path_graph(30), 3, cost=cut().subject_to(count <= 10))
    assert np.bincount(result.labels).tolist() == [10] * 3


@pytest.mark.parametrize("cost", [costs.ncut(), cut()], ids=str)
def test_a_limit_that_bars_nothing_changes_nothing(cost):
    graph = nx.gnp_random_graph(80, 0.1, seed=0)
    quick = [method for method in gs.METHODS if not method.key.startswith("branch_and")]
    limited = cost.subject_to(size() <= 77)
    free, held = (gs.partition(graph, 4, cost=c, methods=quick) for c in (cost, limited))
    assert (held.labels.tolist(), held.value) == (free.labels.tolist(), free.value)
    assert held.lower_bound == free.lower_bound


@pytest.mark.parametrize(
    ("k", "options", "is_proved", "message"),
    [
        (5, {"cost": cut().subject_to(size() <= 7)}, True, "total of 36"),
        (5, {"cost": cut().subject_to(size() >= 7.5)}, True, "total of 36"),
        (2, {"cost": cut().subject_to(size() <= 17)}, True, "no set meets"),
        (3, {"imbalance": 0, "node_weights": 3 ** np.arange(36.0)}, True, "node 35 alone"),
        (4, {"imbalance": 0, "seeds": dict.fromkeys(range(10), 0)}, True, "seeds of one label"),
        (3, {"seeds": dict.fromkeys(range(35), 0)}, True, "have no seed"),
        (None, {"unary": np.full((36, 3), np.inf)}, True, "infinite term"),
        (1, {"cost": cut().subject_to(size() <= 35)}, True, "total of 36"),
        (7, {"cost": size().subject_to(cut() <= 2)}, False, "no set was found"),
    ],
)
def test_no_admitted_partition_is_an_error(k, options, is_proved, message):
    with pytest.raises(gs.InfeasibleError, match=message) as raised:
        gs.partition(CAVES, k, **options)
    assert raised.value.is_proved == is_proved


def test_pairs_of_parts_are_refined_by_flows():
    only_flows = search_with(SearchOptions(starts=Start(0), mutations=Mutation.FLOWS, moves=False))
    strip = grid(90, 4)
    is_seam = np.isin(strip.heads // 4, [30, 60]) & (strip.heads - strip.tails == 4)
    strip = strip.with_weights(np.where(is_seam, 1, 5))
    rows = np.arange(360) // 4
    start = np.digitize(rows, [29, 61])
    result = gs.partition(strip, 3, imbalance=0.1, start=start, methods=[only_flows])
    assert result.labels.tolist() == (rows // 30).tolist()


def test_starts_that_agree_end_the_search_at_the_best_known_cut():
    digits = load_digits().data
    assert gs.CutClustering(10).fit(digits).value_ == pytest.approx(0.1897, rel=0.02)
    nearest = kneighbors_graph(digits, 10)
    problem = pose_partition(
        read_partition_arguments(gs.as_graph(nearest + nearest.T), 10, costs.ncut())
    )
    unhurried = work_of_a_search(problem, SearchOptions(early_polishing=False))
    assert work_of_a_search(problem) < unhurried / 2


def test_two_parts_are_proved_as_one_set_is():
    parts, best = gs.partition(CLUB, 2), gs.minimize(costs.ncut(), CLUB)
    assert (parts.value, parts.lower_bound, parts.guarantee) == (
        best.value,
        best.lower_bound,
        EXACT,
    )


def test_the_bounds_for_many_parts():
    assert gs.partition(CAVES, 6, cost=cut()).guarantee is EXACT
    ncut = gs.partition(CAVES, 6, methods=[x for x in gs.METHODS if x.key != "branch_and_price"])
    spectrum = nx.normalized_laplacian_spectrum(CAVES)
    assert (ncut.guarantee, ncut.lower_bound) == (BOUNDED, pytest.approx(spectrum[:6].sum()))
    assert gs.partition(CAVES, 6, cost=costs.conductance()).guarantee is EXACT
    assert gs.partition(CAVES, 6, cost=costs.within_ncut()).guarantee is HEURISTIC


@pytest.mark.parametrize("cost", [cut(), 2 * cut(), costs.ncut()], ids=str)
@pytest.mark.parametrize("labels", [(7, 2), (5, 0, 9), ("b", "a", "c")])
def test_seeds_keep_their_labels(cost, labels):
    graph = nx.ring_of_cliques(len(labels), 6)
    result = gs.partition(graph, cost=cost, seeds={6 * i + 3: x for i, x in enumerate(labels)})
    assert result.labels.tolist() == np.repeat(labels, 6).tolist()


def test_clusters_without_a_seed_take_the_free_numbers():
    seeds = np.where(np.arange(36) == 8, 3, -1)
    result = gs.partition(CAVES, 6, seeds=seeds)
    assert (set(result.clusters), result.labels[8], set(result.labels)) == (CLIQUES, 3, {*range(6)})


@pytest.mark.parametrize(
    "cost", [cut(), cut() / 3, costs.ratio_cut(), cut().subject_to(size() <= 3)], ids=str
)
@pytest.mark.parametrize("n_labels", [2, 3])
def test_unary_terms_against_every_labelling(cost, n_labels):
    graph = gs.as_graph(nx.cycle_graph(5))
    unary = np.random.default_rng(1).normal(0, 2, (5, n_labels))
    unary[2, unary[2].argmin()] = np.inf
    result = gs.partition(graph, cost=cost, unary=unary, seeds={0: 1})
    rest = itertools.product(range(n_labels), repeat=4)
    least = min(gs.evaluate_partition(cost, graph, [1, *x], unary=unary) for x in rest)
    assert result.value == pytest.approx(least)
    assert result.lower_bound <= result.value
    assert result.value == pytest.approx(gs.evaluate_partition(cost, graph, result, unary=unary))


def test_an_images_graph_takes_seeds_and_terms_by_pixel():
    image = np.repeat([[0.0, 0, 0, 1, 1, 1]], 4, axis=0)
    graph = gs.pixel_graph(image)
    seeds = np.full(image.shape, -1)
    seeds[0, 0], seeds[3, 5] = 4, 9
    assert (graph.to_image(gs.partition(graph, cost=cut(), seeds=seeds)) == 4 + 5 * image).all()
    terms = np.stack([image, 1 - image], axis=-1)
    assert (graph.to_image(gs.partition(graph, unary=terms)) == image).all()


def test_modularity_chooses_the_number_of_clusters():
    """Brandes et al. proved 0.4198 to be the karate club's best."""
    result = gs.partition(CLUB, cost=costs.modularity())
    assert (len(result.clusters), round(result.value, 4)) == (4, -0.4198)
    assert -result.value == pytest.approx(
        nx.community.modularity(CLUB.to_networkx(), result.clusters)
    )
    assert len(gs.partition(nx.ring_of_cliques(30, 5), cost=costs.modularity()).clusters) == 15


def test_modularity_of_a_directed_graph():
    graph = nx.gnp_random_graph(40, 0.1, seed=0, directed=True)
    result = gs.partition(graph, cost=costs.modularity())
    assert -result.value == pytest.approx(nx.community.modularity(graph, result.clusters))
    assert -result.value >= nx.community.modularity(
        graph, nx.community.louvain_communities(graph, seed=0)
    )


def test_correlation_clustering_finds_the_planted_camps():
    graph = nx.gnp_random_graph(300, 0.2, seed=0)
    camps = np.arange(300) % 7
    signs = {(u, v): 1 if camps[u] == camps[v] else -1 for u, v in graph.edges}
    nx.set_edge_attributes(graph, signs, "sign")
    result = gs.partition(graph, cost=cut("sign"))
    assert (result.labels.tolist(), result.guarantee) == (camps.tolist(), EXACT)
    for edge in list(signs)[::15]:
        graph.edges[edge]["sign"] *= -1
    assert adjusted_rand_score(gs.partition(graph, cost=cut("sign")).labels, camps) > 0.9


def test_a_limit_lets_a_cut_choose_the_number():
    assert set(gs.partition(CAVES, cost=cut().subject_to(size() <= 8)).clusters) == CLIQUES


@pytest.mark.parametrize("cost", [None, cut(), -cut(), size() ** 2], ids=str)
def test_a_cost_that_cannot_choose_asks_for_k(cost):
    with pytest.raises(ValueError, match=r"least on (one cluster|singletons).*n_clusters"):
        gs.partition(CAVES, cost=cost)


def test_a_partition_is_scored_in_any_form():
    graph = nx.path_graph("abcd")
    nx.set_node_attributes(graph, dict(zip("abcd", [5, 5, 2, 2], strict=True)), "team")
    forms = [
        [1, 1, 0, 0],
        np.array([True, True, False, False]),
        list("xxyy"),
        {"d": "u", "c": "u", "b": "v", "a": "v"},
        [{"c", "d"}, {"a", "b"}],
        (list(part) for part in ("ab", "cd")),
        "team",
        gs.partition(graph, 2),
    ]
    assert [gs.evaluate_partition(costs.ncut(), graph, x) for x in forms] == [2 / 3] * len(forms)
    assert gs.evaluate_partition(cut().subject_to(connected()), graph, [0, 1, 1, 0]) == math.inf


def test_a_start_is_improved_and_gives_its_count():
    start = [set(range(i, i + 6)) for i in range(1, 31, 6)] + [{0, *range(31, 36)}]
    assert set(gs.partition(CAVES, start=start).clusters) == CLIQUES
    assert set(gs.partition(CAVES, start=start, imbalance=0).clusters) == CLIQUES
    best = np.arange(900) % 30 // 10 + np.arange(900) // 300 * 3
    assert gs.partition(grid(30, 30), 9, imbalance=0, start=best, time_limit=0).value == 120


def test_a_time_limit_buys_more_work(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    problem = pose_partition(read_partition_arguments(grid(12, 12), 4, cut(), imbalance=0))
    least, usual, most = (work_of_a_search(problem, time_limit=x) for x in (0, None, 10_000))
    assert 2 * least < usual < most


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (0, {}, "from 1 to the 36 nodes"),
        (37, {}, "from 1 to the 36 nodes"),
        (2, {"imbalance": -0.1}, "imbalance must be"),
        (None, {"imbalance": 0.1}, "n_clusters"),
        (2, {"node_weights": 1}, "no imbalance"),
        (2, {"imbalance": 0, "node_weights": -np.ones(36)}, "node 0 is negative"),
        (2, {"seeds": {0: 0, 1: 1, 2: 2}}, "3 labels"),
        (2, {"seeds": {"x": 0}}, "unknown node 'x'"),
        (2, {"seeds": [0, 1]}, "2 labels for 36 nodes"),
        (None, {"seeds": {0: 3}, "unary": np.zeros((36, 3))}, "the label 3"),
        (2, {"unary": np.zeros((36, 3))}, "3 labels"),
        (None, {"unary": np.zeros((3, 36))}, "shape"),
        (None, {"unary": np.full((36, 3), np.nan)}, "NaN"),
        (3, {"start": np.arange(36) % 2}, "2 clusters, not 3"),
        (2, {"start": [{0}, set(range(2, 36))]}, "node 1 in no cluster"),
        (2, {"start": [{0, 1}, set(range(1, 36))]}, "node 1 in two clusters"),
        (3, {"cost": cut() / mass("age")}, "no numeric node attribute"),
    ],
)
def test_bad_arguments_are_named(k, options, message):
    with pytest.raises(ValueError, match=message):
        gs.partition(CAVES, k, **options)


def test_a_cut_of_a_directed_graph_is_refused():
    with pytest.raises(ValueError, match="directed"):
        gs.partition(nx.cycle_graph(6, nx.DiGraph), 3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_clusterer_is_a_scikit_learn_estimator():
    check_estimator(gs.CutClustering(n_clusters=2))
    # One check passes 50 × 2 features whatever the tags say, and another wants that refused.
    check_estimator(
        gs.CutClustering(n_clusters=2, cost=cut(), affinity="precomputed"),
        expected_failed_checks={"check_clustering": "it does not pass a square matrix"},
    )


@pytest.mark.parametrize(
    ("affinity", "mode"),
    [("precomputed", "connectivity"), ("precomputed_nearest_neighbors", "distance")],
)
def test_the_clusterer_takes_a_graph_of_neighbours(affinity, mode):
    points, _ = make_blobs(90, centers=3, cluster_std=2.5, random_state=0)
    given = gs.CutClustering(3, affinity=affinity).fit(kneighbors_graph(points, 10, mode=mode))
    own = gs.CutClustering(3).fit(points)
    assert (given.labels_.tolist(), given.value_) == (own.labels_.tolist(), own.value_)


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "precomputed_nearest_neighbors"])
@pytest.mark.parametrize("count", [0, -1, 1.5])
def test_the_clusterer_needs_a_whole_number_of_neighbours(affinity, count):
    with pytest.raises((TypeError, ValueError), match="n_neighbors"):
        gs.CutClustering(2, affinity=affinity, n_neighbors=count).fit(1 - np.eye(4))


@pytest.mark.parametrize("name", ["cut", "ncut", "modularity", "ratio_cut"])
def test_a_term_keeps_its_meaning_whatever_is_added(name):
    club = nx.karate_club_graph()
    cost = getattr(costs, name)()
    labels = np.arange(34) % 3
    plain = gs.evaluate_partition(cost, club, labels)
    total = gs.evaluate_partition(cost + size() ** 2, club, labels)
    assert total == pytest.approx(plain + 12**2 + 2 * 11**2)


def test_a_formula_of_sums_over_parts():
    variance = costs.sum_over_parts(size() ** 2) / costs.sum_over_parts(1) - 16
    assert gs.evaluate_partition(variance, nx.path_graph(8), [0] * 6 + [1] * 2) == 4
    assert gs.evaluate(costs.sum_over_parts(size() ** 2), nx.path_graph(8), [0, 1]) == 40


def test_the_map_equation_of_the_karate_club():
    result = gs.partition(nx.karate_club_graph(), cost=costs.map_equation(), weight=None)
    assert (round(result.value, 4), len(result.clusters)) == (4.3118, 3)


def test_a_short_path_is_enumerated():
    result = gs.partition(nx.path_graph(6), 3)
    assert (result.value, result.guarantee, result.method) == (7 / 6, EXACT, "enumeration")


@pytest.mark.parametrize("limit", [-5, 99])
def test_a_limit_of_enumeration_out_of_range_is_refused(limit):
    with pytest.raises(ValueError, match="from 0 to 24"):
        gs.partition(nx.path_graph(5), 3, enumerate_up_to=limit)


@pytest.mark.parametrize(
    ("term", "value"),
    [
        (abs(size() - ~size()), 2),
        ((size() - ~size()) ** 2, 4),
        (abs(cut() / size() - cut() / ~size()), 0.25),
        (abs((size() - ~size()) / cut()), 2),
    ],
)
def test_two_parts_pay_a_symmetric_imbalance_once(term, value):
    path = nx.path_graph(6)
    parts = [{0, 1}, {2, 3, 4, 5}]
    assert gs.evaluate_partition(term, path, parts) == gs.evaluate(term, path, parts[0]) == value


def test_an_odd_power_of_an_imbalance_is_not_symmetric():
    parts = [{0}, {1}, {2, 3}]
    assert gs.evaluate_partition((size() - ~size()) ** 3, nx.path_graph(4), parts) == -16


def test_branch_and_price_with_no_column_proves_nothing():
    master = Master(np.eye(2, dtype=bool), 2, np.zeros(3), np.ones(2))
    assert not generation.recentre(master, 1.0, Budget.of(0))
