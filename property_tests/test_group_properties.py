"""The reduction of groups to cuts, the routing through them and the search's running sums."""

import math
import random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import testing
from graphseg.costs import cliques, cut, hypercut, mass, node_boundary, size, sum_over_parts
from graphseg.costs.compile.energy import padded
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.methods.enumeration.check_sets import enclosures
from graphseg.solve.methods.enumeration.sets import Subsets, subset
from graphseg.solve.methods.hull.check_cut_bounds import checked_cut_bound
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.router import Router
from graphseg.solve.methods.search.blocks import block_sums
from graphseg.solve.methods.search.graph import contract, finest_graph, renumbered
from graphseg.solve.methods.search.greedy import move_greedily
from graphseg.solve.methods.search.objective import compile_objective
from graphseg.solve.posing import pose_partition
from graphseg.testing.formulas import PENALTIES, Grammar

FEWER = settings(max_examples=settings().max_examples // 2)
GRAPHS = st.booleans().flatmap(lambda directed: testing.graphs(2, 7, directed=directed))
CONCAVE = st.sampled_from(["split", "fewer", "pairs", "met", "root", "skewed"])
ANY_SHAPE = st.integers().map(lambda seed: Grammar(random.Random(seed).choice).hyperedges())


@st.composite
def hypercuts(draw, graph, penalties=CONCAVE):
    edge = st.lists(st.integers(0, graph.n_nodes - 1), min_size=2, max_size=9).map(set)
    edges = draw(st.lists(edge, min_size=1, max_size=8))
    weights = [draw(st.sampled_from([1, 2, 0.1, 7.3])) for _ in edges]
    return hypercut(edges, weights, PENALTIES[draw(penalties)])


def all_sets(n_nodes):
    return np.arange(2**n_nodes)[:, None] >> np.arange(n_nodes) & 1 == 1


@FEWER
@given(GRAPHS, st.data(), st.booleans(), st.booleans())
def test_a_submodular_sum_is_least_at_a_minimum_cut(graph, data, is_complemented, proper):
    term = data.draw(hypercuts(graph) | st.sampled_from([node_boundary(), -cliques(3)]))
    terms = [data.draw(st.integers(-3, 3)) for _ in graph.nodes]
    cost = (~term if is_complemented else term) + cut() / 4 + mass(terms) + 100
    flows = [method for method in gs.METHODS if method.key == "ratio"]
    solution = gs.minimize(cost, graph, proper=proper, methods=flows)
    optimum, _ = testing.brute_force(cost, graph, proper=proper)
    assert solution.lower_bound <= float(optimum) == pytest.approx(solution.lower_bound, rel=1e-12)
    solution.verify()


@FEWER
@given(GRAPHS, ANY_SHAPE, st.sampled_from([1, -1, 0.3]))
def test_the_network_lies_below_a_term_of_any_shape(graph, atom, factor):
    canonical = Problem.of_set(cost := factor * atom + ~atom / 2, graph).canonical
    terms, network = canonical.reducer.energy_below(canonical.objective), canonical.reducer.network
    for mask in all_sets(graph.n_nodes)[:: 1 + 2**graph.n_nodes // 12]:
        # Each auxiliary node goes to the side on which it cuts fewer arcs.
        sides = padded(mask, network)
        entering = np.bincount(network.heads, sides[network.tails], network.n_nodes)
        leaving = np.bincount(network.tails, ~sides[network.heads], network.n_nodes)
        sides = np.r_[mask, (leaving < entering)[graph.n_nodes :]]
        gap = testing.exact_value(cost, graph, mask) - terms.value(network, sides)
        assert 0 <= gap <= 1e-12 * sum(abs(x.terms).sum() for x in canonical.groups)


@FEWER
@given(testing.graphs(3, 6), st.data())
def test_no_set_lies_below_a_routing_through_groups(graph, data):
    term = data.draw(hypercuts(graph, st.sampled_from(["pairs", "fewer", "split"])))
    problem = Problem.of_set((top := term + cut() / 16) / size(), graph)
    assume(problem.is_one_cut_and_mass)
    (plain,), reducer = plain_bounds(problem, math.inf), problem.canonical.reducer
    router = Router(plain, reducer.stars, np.ones(graph.n_nodes), np.random.default_rng(0))
    assume(router.can_improve)
    router.improve(1.0)
    bound, (weights,) = router.cut_bound(), problem.linear.cuts
    checked_cut_bound(bound, reducer, weights, np.ones(graph.n_nodes))
    (multiple,) = problem.linear.combinations[problem.canonical.objective.operands[0]].multiples
    left = reducer.network.with_weights(bound.weights)
    for mask in all_sets(graph.n_nodes)[::2]:
        kept = gs.unary_cut(left, padded(np.where(mask, -np.inf, np.inf), left)).value
        arch = bound.curvature * mask.sum() * (~mask).sum() / len(mask) - bound.shortfall
        assert multiple.factor * (kept + arch) <= testing.exact_value(top, graph, mask) + 1e-9


@FEWER
@given(GRAPHS, ANY_SHAPE, st.booleans())
def test_sweeps_enumeration_and_the_checker_add_groups_up(graph, atom, is_seeded):
    cost = atom + 2 * ~atom + ~node_boundary()
    problem = Problem.of_set(cost, graph, [0] * is_seeded, proper=False)
    for family in (*Subsets.blocks(problem), Sweep.along(problem, np.arange(graph.n_nodes) % 3.0)):
        for member in range(0, len(family.sizes), 1 + len(family.sizes) // 9):
            assert family.value(member) == testing.exact_value(cost, graph, family.mask(member))
    ((_, (low, high, _)),) = enclosures(problem, problem.canonical.formula)
    for bits in range(0, len(low), 5):
        assert low[bits] <= testing.exact_value(cost, graph, subset(problem, bits)) <= high[bits]


@FEWER
@given(GRAPHS, ANY_SHAPE, st.data(), st.booleans())
def test_running_sums_follow_the_cost_through_contraction_and_moves(graph, atom, data, are_kept):
    share = atom - 3 * ~node_boundary() + cut() - size() ** 2
    problem = pose_partition(read_partition_arguments(graph, None, sum_over_parts(share)))
    fine = finest_graph(problem)
    objective = compile_objective(problem, fine)
    numbers = st.integers(0, 4)
    parent, count = renumbered(np.array([data.draw(numbers) for _ in graph.nodes]))
    coarse = contract(fine, parent, count)
    labels = np.array([data.draw(numbers) for _ in range(count)])
    blocks, _ = block_sums(coarse, objective.program, labels, np.ones(5))
    if not are_kept:  # then each trial move counts the groups anew
        blocks = blocks._replace(group_counts=np.zeros((0, 5), np.int32))
    move_greedily(coarse, objective, blocks, np.arange(count), 1e4)
    labels = blocks.labels[parent]
    truth = sum(testing.exact_value(share, graph, labels == x) for x in set(labels))
    scale = 100 + sum(abs(x.terms).sum() for x in problem.canonical.groups)
    assert blocks.rank(coarse, objective.program).cost == pytest.approx(truth, abs=1e-11 * scale)
