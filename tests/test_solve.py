import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import dendrogram, fcluster
from sklearn.utils.estimator_checks import check_estimator

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, size, volume, within

EXACT, BOUNDED, HEURISTIC = gs.Guarantee
BARBELL = nx.barbell_graph(12, 4)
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
        (cut() / volume() ** 2, SEEDS, "parametric chain", EXACT, 1 / 141**2),
        (cut() / volume() + cut() / ~volume(), {}, "search", EXACT, 2 / 137),
        (cut() * (1 / ~size() + 1 / size()), {}, "search", EXACT, 2 / 14),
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
    text = gs.explain(cost, BARBELL, **options)
    assert method in text
    assert guarantee.name in text


def test_a_ratio_of_two_cuts_is_searched_and_bounded():
    cycle = nx.cycle_graph(30)
    nx.set_edge_attributes(cycle, {(3, 4): 5, (17, 18): 9}, "length")
    solution = gs.minimize(costs.cut_ratio("weight", "length"), cycle)
    assert (solution.value, solution.guarantee) == (pytest.approx(2 / 14), BOUNDED)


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


@pytest.mark.parametrize(
    ("cost", "value"),
    [
        (costs.ncut(), 6 * 2 / 32),
        (costs.ratio_cut(), 6 * 2 / 6),
        (costs.within_ncut(), 6 * 2 / 30),
        (cut(), 6),
        (cut() / within(), 6 * 2 / 30),
        (costs.from_function(lambda graph, mask: graph.leaving(mask).sum()), 12),
    ],
    ids=str,
)
def test_partition_pays_the_cost_that_was_asked_for(cost, value):
    result = gs.partition(CAVES, 6, cost=cost)
    assert (set(result.clusters), result.value) == (CLIQUES, pytest.approx(value))
    assert nx.community.modularity(CAVES, result.clusters) > 0.75


def test_partition_keeps_components_whole_and_repeats_itself():
    triangles = nx.disjoint_union_all([nx.complete_graph(3)] * 3)
    first, second = (gs.partition(triangles, 2) for _ in range(2))
    assert first.value == 0
    assert first.labels.tolist() == second.labels.tolist()


def test_isolated_nodes_get_no_cluster_of_their_own():
    graph = nx.disjoint_union(nx.empty_graph(700), CAVES)
    assert gs.partition(graph, 6).value == pytest.approx(6 * 2 / 32)


@pytest.mark.parametrize("k", [0, 37])
def test_partition_needs_a_possible_k(k):
    with pytest.raises(ValueError, match="from 1 to the 36 nodes"):
        gs.partition(CAVES, k)


def test_scipy_cuts_and_draws_the_hierarchy():
    tree = gs.hierarchy(CAVES)
    labels = fcluster(tree, 6, "maxclust")
    assert {frozenset(np.flatnonzero(labels == k).tolist()) for k in range(1, 7)} == CLIQUES
    assert sorted(dendrogram(tree, no_plot=True)["leaves"]) == list(range(36))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_clusterer_is_a_scikit_learn_estimator():
    check_estimator(gs.CutClustering(n_clusters=2))
    precomputed = gs.CutClustering(6, affinity="precomputed").fit(nx.to_scipy_sparse_array(CAVES))
    assert precomputed.labels_.tolist() == np.repeat(range(6), 6).tolist()
