"""Every method of `minimize` against brute force in rationals, with enumeration turned off."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cut, mass, size, volume, within

WIDE = st.floats(-9, 9).map(lambda exponent: 10**exponent)
GRAPHS = (
    testing.graphs() | testing.graphs(weights=st.floats(0.01, 10)) | testing.graphs(weights=WIDE)
)
NAMED = st.sampled_from([costs.ncut(), costs.ratio_cut(), costs.conductance(), costs.within_ncut()])
TRACTABLE = st.sampled_from(
    [
        cut(),
        cut() - 2 * size(),
        cut() + 0.5 * size(),
        0.25 * volume() - within(),
        costs.superpixel_cut(),
        cut() * cut() + cut(),
        cut() / volume(),
        cut() / ~size(),
        size() / within(),
        -within() / size(),
        2 * (cut() + size()) / volume() + 1,
    ]
)


@st.composite
def constraints(draw, graph, both=False):
    nodes = draw(st.permutations(range(graph.n_nodes)))
    n_in = draw(st.integers(int(both), min(2, graph.n_nodes - 1)))
    n_out = draw(st.integers(int(both), 1))
    return {
        "include": nodes[:n_in],
        "exclude": nodes[n_in : n_in + n_out],
        "proper": draw(st.booleans()),
    }


def checked(cost, graph, options, enumerate_up_to=0):
    """Solve, and check everything that the solution claims."""
    optimum, _ = testing.brute_force(cost, graph, **options)
    if optimum == math.inf:
        with pytest.raises(gs.InfeasibleError):
            gs.minimize(cost, graph, enumerate_up_to=enumerate_up_to, **options)
        reject()
    solution = gs.minimize(cost, graph, enumerate_up_to=enumerate_up_to, **options)
    assert solution.nodes >= set(options["include"])
    assert solution.nodes.isdisjoint(options["exclude"])
    assert 0 < len(solution.nodes) <= graph.n_nodes - options["proper"]
    actual = testing.exact_value(cost, graph, solution.mask)
    assert solution.value == pytest.approx(float(actual), rel=1e-9, abs=1e-12 * ("-" in str(cost)))
    slack = 2e-9 * abs(optimum) + 1e-12 * ("-" in str(cost)) if optimum < math.inf else 0
    assert solution.lower_bound <= optimum + slack
    if solution.guarantee is gs.Guarantee.EXACT:
        assert actual <= optimum + slack
    return solution


@given(testing.costs(), testing.graphs(), st.data())
def test_no_guarantee_is_stronger_than_the_truth(cost, graph, data):
    checked(cost, graph, data.draw(constraints(graph)))


@given(NAMED, GRAPHS, st.data())
def test_bounds_on_the_hard_costs_hold(cost, graph, data):
    checked(cost, graph, data.draw(constraints(graph)))


@given(TRACTABLE, GRAPHS, st.data())
def test_tractable_costs_are_exact(cost, graph, data):
    solution = checked(cost, graph, data.draw(constraints(graph)))
    assert solution.guarantee is gs.Guarantee.EXACT


@given(testing.graphs(directed=True, weights=st.sampled_from([0, 1, 2, 7, 0.5])), st.data())
def test_directed_sums_and_ratios_are_exact(graph, data):
    terms = data.draw(st.lists(st.integers(-4, 4), min_size=graph.n_nodes, max_size=graph.n_nodes))
    cost = data.draw(st.sampled_from([cut(), cut() + mass(terms), (cut() + mass(terms)) / size()]))
    assert checked(cost, graph, data.draw(constraints(graph))).guarantee is gs.Guarantee.EXACT


@given(testing.graphs(weights=st.sampled_from([1, 2, 3, math.inf])), st.data())
def test_infinite_edges_are_never_cut(graph, data):
    cost = data.draw(st.sampled_from([cut(), cut() - size(), cut() / size(), costs.ratio_cut()]))
    options = data.draw(constraints(graph))
    if testing.brute_force(cost, graph, **options)[0] < math.inf:
        assert checked(cost, graph, options).value < math.inf
    else:
        with pytest.raises(ValueError, match="infinite"):
            gs.minimize(cost, graph, enumerate_up_to=0, **options)


@given(testing.graphs() | testing.graphs(weights=st.floats(0.01, 10)), st.data())
def test_a_convex_denominator_between_seeds_is_exact(graph, data):
    cost = data.draw(st.sampled_from([cut() / volume() ** 2, cut() / ~(size() ** 3)]))
    solution = checked(cost, graph, data.draw(constraints(graph, both=True)))
    assert solution.guarantee is gs.Guarantee.EXACT


@given(testing.costs(), testing.graphs(), st.data())
def test_enumeration_finds_a_smallest_minimiser(cost, graph, data):
    options = data.draw(constraints(graph))
    solution = checked(cost, graph, options, enumerate_up_to=20)
    assert solution.guarantee is gs.Guarantee.EXACT
    assert len(solution.nodes) == len(testing.brute_force(cost, graph, **options)[1])


@given(testing.costs(), testing.graphs(max_nodes=12), st.data())
def test_improve_never_makes_a_set_worse(cost, graph, data):
    start = data.draw(testing.subsets(graph))
    before = gs.evaluate(cost, graph, start)
    assume(before < math.inf)
    assert gs.improve(cost, graph, start).value <= before


@given(NAMED | st.sampled_from([cut(), size() / within()]), testing.graphs(), st.integers(-60, 60))
def test_scaling_the_weights_changes_no_set(cost, graph, exponent):
    assume(testing.brute_force(cost, graph)[0] < math.inf)
    scaled = graph.with_weights(graph.weights * 2.0**exponent)
    first, second = (gs.minimize(cost, g, enumerate_up_to=0) for g in (graph, scaled))
    assert (first.nodes, first.guarantee) == (second.nodes, second.guarantee)


@given(testing.graphs(max_nodes=12), st.data())
def test_a_partition_has_k_clusters_and_their_cost(graph, data):
    k = data.draw(st.integers(1, graph.n_nodes))
    result = gs.partition(graph, k)
    assert sorted(set(result.labels)) == list(range(k))
    paid = sum(testing.exact_value(cut() / volume(), graph, cluster) for cluster in result.clusters)
    assert result.value == pytest.approx(float(paid))
    assert (paid < math.inf) == (np.count_nonzero(graph.degrees) >= k)


@given(testing.graphs(max_nodes=10))
def test_a_hierarchy_is_a_linkage_whose_top_is_the_best_cut(graph):
    tree = gs.hierarchy(graph)
    assert is_valid_linkage(tree)
    assert is_monotonic(tree)
    top = gs.evaluate(costs.ncut(), graph, fcluster(tree, 2, "maxclust") == 1)
    assert top == pytest.approx(float(testing.brute_force(costs.ncut(), graph)[0]))
