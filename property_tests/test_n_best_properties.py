"""`n_best` against a list of every set, with its cost in rationals."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import connected, cut, size, together, volume, within
from graphseg.solve.core.problem import Problem
from graphseg.solve.ranking.neighbours import _Flips

NAMES = {"node_attributes": "m", "edge_attributes": "s"}
FEWER = settings(max_examples=settings().max_examples // 2)
WEIGHTS = st.integers(0, 9)


def symmetric_costs(n_nodes):
    """By their shape, and not."""
    return st.sampled_from(
        [
            costs.ncut(),
            costs.conductance(),
            cut(),
            -cut(),
            cut() / (size() * (n_nodes - size())),
            volume() - within(),
            cut().subject_to(size() >= 2, size() <= n_nodes - 2),
            cut().subject_to(connected(), ~connected()),
            costs.ratio_cut().subject_to(together([0, 1])),
            costs.from_function(lambda graph, mask: graph.weights @ graph.leaving(mask)),
        ]
    )


def every_value(cost, graph, include=(), exclude=(), proper=True):
    """Return the finite cost of each admitted set, by its mask as a tuple."""
    values = {}
    for bits in itertools.product([False, True], repeat=graph.n_nodes):
        mask = np.array(bits)
        is_trivial = not mask.any() or (proper and mask.all())
        if not is_trivial and mask[list(include)].all() and not mask[list(exclude)].any():
            values[bits] = float(testing.exact_value(cost, graph, mask))
    return {bits: value for bits, value in values.items() if value < math.inf}


def checked(cost, graph, n, enumerate_up_to, **options):
    """List some sets, and check all that each claims against what the earlier ones leave."""
    left = every_value(cost, graph, **options)
    try:
        listed = gs.n_best(cost, graph, n, enumerate_up_to=enumerate_up_to, **options)
    except gs.InfeasibleError:
        assert not left
        return []
    for solution in listed:
        solution.verify()
        assert solution.lower_bound <= min(left.values())
        assert solution.value == pytest.approx(min(left.values()), rel=1e-9, abs=0)
        assert left.pop(tuple(solution.mask)) == solution.value
        other = tuple(~solution.mask)
        if solution.counts_complements_once and other in left:
            assert left.pop(other) == pytest.approx(solution.value, rel=1e-9, abs=0)
    assert len(listed) == n or not left
    return listed


@FEWER
@given(st.data(), st.booleans(), st.integers(1, 9), st.sampled_from([0, 2, 22]))
def test_the_list_is_that_of_brute_force(data, directed, n, enumerate_up_to):
    graph = data.draw(testing.graphs(2, 5, weights=WEIGHTS, directed=directed, **NAMES))
    options = {
        "include": data.draw(st.sampled_from([(), (), (0,)])),
        "exclude": data.draw(st.sampled_from([(), (), (1,)])),
        "proper": data.draw(st.booleans()),
    }
    checked(data.draw(testing.costs(**NAMES)), graph, n, enumerate_up_to, **options)


@given(st.data(), st.integers(2, 9), st.sampled_from([0, 2, 22]), st.booleans())
def test_a_set_and_its_complement_count_once_under_a_symmetric_cost(data, n, limit, proper):
    graph = data.draw(testing.graphs(2, 6, weights=WEIGHTS))
    cost = data.draw(symmetric_costs(graph.n_nodes))
    for solution in checked(cost, graph, n, limit, proper=proper):
        assert solution.counts_complements_once
        assert solution.problem.is_opaque or solution.guarantee is gs.Guarantee.EXACT


@FEWER
@given(st.data(), st.booleans())
def test_the_cost_of_each_flip_is_enclosed_closely(data, directed):
    graph = data.draw(testing.graphs(3, 6, weights=WEIGHTS, directed=directed, **NAMES))
    groups = costs.connectivity([[0, 1, 2], [1, 2]])
    cost = data.draw(st.sampled_from([cut(), ~cut() + ~volume(), within() - ~within() * 3, groups]))
    flips = _Flips(Problem.of_set(cost, graph), graph.mask(data.draw(testing.subsets(graph))))
    for node, low in enumerate(flips.enclosure.low):
        if flips.problem.admits(flips.mask(node)):
            true = float(testing.exact_value(cost, graph, flips.mask(node)))
            assert low == pytest.approx(true, abs=1e-9)
