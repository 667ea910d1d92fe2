"""Potts labelling against enumeration in exact rationals."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphseg as gs

MOVES = [method for method in gs.METHODS if method.key == "pairwise"]
NUMBERS = {
    "integers": st.integers(0, 5),
    "tenths": st.integers(0, 9).map(lambda k: k / 10),
    "wide": st.sampled_from([0, 5e-324, 1e-200, 1e-9, 0.1, 1.0, 1e9, 1e200]),
    "infinite": st.sampled_from([0, 1, 2, 3, 0.5, math.inf]),
}


@st.composite
def models(draw, numbers):
    n, k = draw(st.integers(2, 5)), draw(st.sampled_from([1, 2, 3, 3, 3, 4]))
    node = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(node, node, numbers), min_size=n, max_size=3 * n))
    term = numbers | numbers.filter(math.isfinite).map(lambda x: -x)
    unary = draw(st.lists(term, min_size=n * k, max_size=n * k))
    seeds = draw(st.lists(st.just(-1) | st.integers(-1, k - 1), min_size=n, max_size=n))
    graph = gs.Graph.from_edges(n, *zip(*edges, strict=True))
    return graph, np.reshape(unary, (n, k)).astype(float), np.array(seeds)


def potts(graph, unary, seeds, **options):
    result = gs.partition(graph, unary=unary, seeds=seeds, methods=MOVES, **options)
    result.verify()
    return result.labels, result.lower_bound


def exact_energies(graph, unary, seeds):
    """Map each labelling of finite energy that respects the seeds to its energy."""
    edges = list(zip(graph.tails, graph.heads, graph.weights.tolist(), strict=True))
    energies = {}
    for labels in itertools.product(*([p] if p >= 0 else range(unary.shape[1]) for p in seeds)):
        paid = [w for u, v, w in edges if labels[u] != labels[v]]
        paid += [row[label] for row, label in zip(unary, labels, strict=True)]
        if math.inf not in paid:
            energies[labels] = sum(map(Fraction, paid))
    return energies


@pytest.mark.parametrize("kind", NUMBERS)
@given(st.data())
def test_the_bound_is_true_and_no_expansion_improves_the_labels(kind, data):
    graph, unary, seeds = data.draw(models(NUMBERS[kind]))
    energies = exact_energies(graph, unary, seeds)
    if not energies:
        with pytest.raises(ValueError, match="infinite"):
            gs.partition(graph, unary=unary, seeds=seeds)
        return
    start = data.draw(st.none() | st.sampled_from(list(energies)))
    labels, bound = potts(graph, unary, seeds, start=start)
    found, least = energies[tuple(labels)], min(energies.values())
    slack = Fraction(np.abs(unary).sum(where=unary < np.inf) + abs(found)) / 10**9
    if unary.shape[1] <= 2:
        assert found - least <= slack / 10**6
        assert bound == pytest.approx(float(found), rel=0, abs=float(slack) / 10**6)
    else:
        assert bound <= float(least)
    # Moves are rounded relative to the energy above the nodes' least terms, which may cancel.
    slack += Fraction(np.abs(unary.min(axis=1)).sum()) / 10**9
    assert start is None or found <= energies[start] + slack
    for other, value in energies.items():
        if len({new for new, old in zip(other, labels, strict=True) if new != old}) == 1:
            assert found <= value + slack


@given(st.integers(0, 10**6))
def test_small_multiway_cuts_are_solved_and_well_bounded(seed):
    rng = np.random.default_rng(seed)
    graph = gs.Graph.from_edges(8, *rng.integers(8, size=(2, 20)), rng.integers(1, 9, 20))
    problem = graph, np.zeros((8, 3)), np.r_[0:3, [-1] * 5]
    energies = exact_energies(*problem)
    labels, bound = potts(*problem)
    assert energies[tuple(labels)] == min(energies.values())

    assert 0.9 * energies[tuple(labels)] <= bound <= energies[tuple(labels)]
