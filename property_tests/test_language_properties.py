"""Pairs, connectivity by an attribute, maxima over the parts and shares, against brute force."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import testing
from graphseg.costs import (
    apart,
    connected,
    cut,
    max_over_parts,
    size,
    sum_over_parts,
    together,
    volume,
)

BOUNDS = [method for method in gs.METHODS if method.key != "enumeration"]
WEIGHTS = st.integers(0, 4) | st.sampled_from([0.1, 0.3, 1e-9])
GRAPHS = testing.graphs(3, 5, weights=WEIGHTS, edge_attributes=["a"])
# Of these, one is summed over the parts, and the maximum of another is added.
TERMS = [cut(), cut("a"), cut() / volume(), size() ** 2 - cut(), 0 * size()]


def settings_for(share):
    return settings(max_examples=max(int(settings().max_examples * share), 1))


def solved(solve, **options):
    """Return a verified result, or the error that says there is none."""
    try:
        result = solve(**options)
    except gs.InfeasibleError as error:
        return error
    result.verify()
    return result


def check_against(least, solve):
    exact = solved(solve)
    if least == math.inf:
        assert isinstance(exact, gs.InfeasibleError) and exact.is_proved
    else:
        assert exact.value == pytest.approx(float(least), rel=1e-9, abs=1e-15)
        assert exact.lower_bound <= float(least) + 1e-9 * abs(least)
    rough = solved(solve, methods=BOUNDS, enumerate_up_to=0)
    if isinstance(rough, gs.InfeasibleError):
        assert least == math.inf or not rough.is_proved
    else:
        margin = 1e-9 * abs(least)
        assert rough.lower_bound - margin <= least <= rough.value + margin


@settings_for(0.2)
@given(st.data(), st.booleans())
def test_a_set_with_pairs_is_that_of_brute_force(data, directed):
    graph = data.draw(
        testing.graphs(4, 7, weights=WEIGHTS, directed=directed, edge_attributes=["a"])
    )
    cost = data.draw(testing.costs(2, edge_attributes=["a"], paired_nodes=4))
    options = data.draw(st.sampled_from([{}, {"include": [0]}, {"exclude": [1], "proper": False}]))
    least, _ = testing.brute_force(cost, graph, **options)
    check_against(least, lambda **more: gs.minimize(cost, graph, **options, **more))


@st.composite
def partitions(draw):
    graph = draw(GRAPHS)
    node = st.integers(0, graph.n_nodes - 1)
    pairs = st.lists(st.tuples(node, node).filter(lambda pair: pair[0] != pair[1]), max_size=2)
    k = draw(st.sampled_from([3, 2, None]))
    options = {}
    if k and draw(st.booleans()):
        options |= {"shares": [3, 1, 2][:k], "imbalance": draw(st.sampled_from([0, 0.5]))}
    if k and draw(st.booleans()):
        options["seeds"] = {0: draw(st.integers(0, k - 1))}
    if k and draw(st.integers(0, 3)) == 3:
        options["unary"] = np.resize([0.1, 2, 0.3, 0, 1], (graph.n_nodes, k))
    sides = st.sampled_from([connected("a"), connected(), ~connected("a")])
    return graph, k, options, draw(pairs), draw(pairs), draw(st.lists(sides, max_size=2))


@settings_for(0.2)
@given(partitions(), st.sampled_from(TERMS), st.sampled_from(TERMS), st.sampled_from([1, 0, -1]))
def test_a_partition_is_that_of_brute_force(drawn, summed, greatest, sign):
    graph, k, options, joined, parted, sides = drawn
    n = graph.n_nodes
    objective = sum_over_parts(summed)
    if sign:
        objective += sign * max_over_parts(greatest)
    pairs = [together(pair) for pair in joined] + [apart(*pair) for pair in parted]
    cost = objective.subject_to(*pairs, *sides, size() <= n - 1)

    of_part = {}
    for mask in itertools.product([False, True], repeat=n):
        paid = testing.exact_value(summed.subject_to(*sides, size() <= n - 1), graph, mask)
        of_part[mask] = paid, testing.exact_value(greatest, graph, mask) if sign else 0

    def value(labels):
        if any(labels[u] != labels[v] for u, v in joined):
            return math.inf
        if any(labels[u] == labels[v] for u, v in parted):
            return math.inf
        if any(labels[u] != label for u, label in options.get("seeds", {}).items()):
            return math.inf
        if k and len(set(labels)) < k and "unary" not in options:
            return math.inf
        for label, share in enumerate(shares := options.get("shares", [])):
            most = (1 + options["imbalance"]) * math.ceil(Fraction(n * share, sum(shares)))
            if labels.count(label) > most:
                return math.inf
        masks = (tuple(own == label for own in labels) for label in set(labels))
        paid, terms = zip(*map(of_part.get, masks), strict=True)
        if math.inf in paid + terms:
            return math.inf
        rows = options.get("unary", np.zeros((n, n)))
        return sum(paid) + sign * max(terms) + sum(map(Fraction, rows[range(n), labels]))

    least = min(map(value, itertools.product(range(k or n), repeat=n)))
    check_against(least, lambda **more: gs.partition(graph, k, cost=cost, **options, **more))
