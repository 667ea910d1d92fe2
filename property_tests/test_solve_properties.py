"""`minimize`, and each of its methods by itself, against brute force in rationals."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cut, mass, size, volume, within
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.hull.check_cut_bounds import checked_cut_bound
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.router import Router, RoutingSizes
from graphseg.solve.methods.ratio.check import check_sum

FINITE = st.sampled_from(
    [st.integers(0, 9), st.floats(0.01, 10), testing.wide_weights(infinite=False)]
)
GRAPHS = FINITE.flatmap(lambda weights: testing.graphs(weights=weights))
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
        costs.sqrt(cut() / size()),
    ]
)
FEWER = settings(max_examples=settings().max_examples // 2)


@st.composite
def seeds(draw, graph):
    nodes = draw(st.permutations(range(graph.n_nodes)))
    n_in = draw(st.integers(0, min(2, graph.n_nodes - 1)))
    n_out = draw(st.integers(0, 1))
    return {
        "include": nodes[:n_in],
        "exclude": nodes[n_in : n_in + n_out],
        "proper": draw(st.booleans()),
    }


@st.composite
def problems(draw):
    """Any cost, on any small graph, with any seeds."""
    is_finite = draw(st.booleans())
    names = {"node_attributes": "m", "edge_attributes": "s"}
    weights = draw(FINITE) if is_finite else testing.wide_weights()
    graph = draw(testing.graphs(2, 6, weights=weights, directed=draw(st.booleans()), **names))
    return draw(testing.costs(volumes=is_finite, **names)), graph, draw(seeds(graph))


def checked(cost, graph, options, enumerate_up_to=0):
    """Solve, check everything that the solution claims, and tell whether it is proved."""
    optimum, _ = testing.brute_force(cost, graph, **options)
    try:
        solution = gs.minimize(cost, graph, enumerate_up_to=enumerate_up_to, **options)
    except gs.InfeasibleError as error:
        assert optimum == math.inf
        return error.is_proved
    assert solution.nodes >= set(options["include"])
    assert solution.nodes.isdisjoint(options["exclude"])
    assert solution.mask.any()
    assert not (options["proper"] and solution.mask.all())
    assert solution.value == float(testing.exact_value(cost, graph, solution.mask))
    assert solution.lower_bound <= float(optimum)
    solution.verify()
    return solution.guarantee is gs.Guarantee.EXACT


@FEWER
@given(problems())
def test_no_guarantee_is_stronger_than_the_truth(problem):
    checked(*problem)


@given(st.data(), st.booleans(), st.sampled_from([0, 1, 3]))
def test_the_checker_takes_the_least_sum_and_nothing_above_it(data, directed, spread):
    graph = data.draw(testing.graphs(2, 7, weights=st.integers(0, 9), directed=directed))
    terms = st.lists(st.integers(-spread, spread), min_size=graph.n_nodes, max_size=graph.n_nodes)
    cost = cut() + mass(data.draw(terms))
    options = data.draw(seeds(graph))
    optimum, _ = testing.brute_force(cost, graph, **options)
    problem = Problem.of_set(cost, graph, **options)
    reduced = problem.canonical.reducer.energy_below(problem.canonical.objective)
    check_sum(problem, reduced, optimum)
    with pytest.raises(gs.CertificateError):
        check_sum(problem, reduced, optimum + Fraction(1, 2**60))


@FEWER
@given(NAMED, GRAPHS, st.data())
def test_the_hard_costs_are_proved_by_branching(cost, graph, data):
    assert checked(cost, graph, data.draw(seeds(graph)))


@given(TRACTABLE, GRAPHS, st.data())
def test_tractable_costs_are_exact(cost, graph, data):
    assert checked(cost, graph, data.draw(seeds(graph)))


@FEWER
@given(testing.graphs(directed=True, weights=st.sampled_from([0, 1, 2, 7, 0.5])), st.data())
def test_directed_sums_and_ratios_need_only_flows(graph, data):
    terms = data.draw(st.lists(st.integers(-4, 4), min_size=graph.n_nodes, max_size=graph.n_nodes))
    cost = data.draw(st.sampled_from([~cut(), cut() + mass(terms), (cut() + mass(terms)) / size()]))
    options = data.draw(seeds(graph))
    solution = gs.minimize(cost, graph, enumerate_up_to=0, **options)
    assert solution.lower_bound == float(testing.brute_force(cost, graph, **options)[0])
    assert "branch" not in solution.proof


@FEWER
@given(testing.graphs(weights=st.sampled_from([1, 2, 3, math.inf])), st.data())
def test_infinite_edges_are_never_cut(graph, data):
    cost = data.draw(st.sampled_from([cut(), cut() - size(), cut() / size(), costs.ratio_cut()]))
    assert checked(cost, graph, data.draw(seeds(graph)))


@FEWER
@given(problems())
def test_enumeration_finds_a_smallest_minimiser(problem):
    cost, graph, options = problem
    assert checked(*problem, enumerate_up_to=22)
    optimum, nodes = testing.brute_force(cost, graph, **options)
    if optimum < math.inf:
        assert len(gs.minimize(cost, graph, **options).nodes) == len(nodes)


@FEWER
@given(GRAPHS, st.data(), st.integers(2, 8), st.booleans())
def test_no_cut_lies_below_a_routing(graph, data, width, is_electrical):
    terms = st.sampled_from([0, 1, 1, 2.5, 1e-9, 1e6])
    masses = np.array(data.draw(st.lists(terms, min_size=graph.n_nodes, max_size=graph.n_nodes)))
    problem = Problem.of_set(cut() / mass(masses), graph)
    assume(problem.is_one_cut_and_mass)
    (plain,) = plain_bounds(problem, math.inf)
    (weights,) = problem.linear.cuts
    (masses,) = problem.linear.masses
    reducer = problem.canonical.reducer
    sizes = RoutingSizes(max_all_pairs=0, electrical_width=width, path_width=width)
    if not is_electrical:
        sizes = sizes._replace(max_separator=0)
    router = Router(plain, reducer.stars, masses, np.random.default_rng(0), sizes)
    for _ in range(2):
        if router.can_improve:
            router.improve(data.draw(st.sampled_from([1e-3, 1, 1e3])))
    assume(router.curvature)
    bound = router.cut_bound()
    bound = checked_cut_bound(bound, reducer, weights, masses)
    for bits in range(2**graph.n_nodes):
        inside = (bits >> np.arange(graph.n_nodes)) & 1 == 1
        parabola = bound.curvature * masses[inside].sum() * masses[~inside].sum() / masses.sum()
        leaving = graph.leaving(inside)
        assert bound.weights[leaving].sum() + parabola - bound.shortfall <= weights[leaving].sum()


@FEWER
@given(NAMED | TRACTABLE, testing.graphs(max_nodes=12), st.data())
def test_improve_never_makes_a_set_worse(cost, graph, data):
    start = data.draw(testing.subsets(graph))
    before = gs.evaluate(cost, graph, start)
    assume(before < math.inf)
    assert gs.improve(cost, graph, start).value <= before


@FEWER
@given(NAMED | st.sampled_from([cut(), size() / within()]), testing.graphs(), st.integers(-60, 60))
def test_scaling_the_weights_changes_no_set(cost, graph, exponent):
    assume(testing.brute_force(cost, graph)[0] < math.inf)
    scaled = graph.with_weights(graph.weights * 2.0**exponent)
    first, second = (gs.minimize(cost, g, enumerate_up_to=0) for g in (graph, scaled))
    assert (first.nodes, first.guarantee) == (second.nodes, second.guarantee)


@given(testing.graphs(max_nodes=10))
def test_a_hierarchy_is_a_linkage_whose_top_is_the_best_cut(graph):
    tree = gs.hierarchy(graph)
    assert is_valid_linkage(tree)
    assert is_monotonic(tree)
    top = gs.evaluate(costs.ncut(), graph, fcluster(tree, 2, "maxclust") == 1)
    assert top == pytest.approx(nearest(testing.brute_force(costs.ncut(), graph)[0]))
