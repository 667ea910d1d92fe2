"""Tables of costs between labels, against enumeration in exact rationals."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphseg as gs
from graphseg.costs import apart, cut, size, together

MOVES = [method for method in gs.METHODS if method.key == "pairwise"]
NUMBERS = {
    "integers": st.integers(0, 5),
    "tenths": st.integers(0, 9).map(lambda k: k / 10),
    "infinite": st.sampled_from([0, 1, 2, 3, 0.5, math.inf]),
    "wide": st.sampled_from([0, 1e-60, 1e-9, 0.1, 1.0, 1e9, 1e60]),
}


def arrays(numbers, *shape):
    flat = st.lists(numbers, min_size=math.prod(shape), max_size=math.prod(shape))
    return flat.map(lambda values: np.reshape(values, shape).astype(float))


def signed(numbers):
    return numbers | numbers.filter(math.isfinite).map(lambda x: -x)


@st.composite
def convex(draw, numbers, length):
    """A convex sequence that is not negative, and may be infinite at both ends."""
    slopes = np.sort(draw(arrays(signed(numbers), length - 1)).clip(max=9))
    values = np.r_[0, slopes.cumsum()]
    values -= values.min()
    if draw(numbers) == math.inf:
        first, last = sorted(draw(st.tuples(*[st.integers(0, length - 1)] * 2)))
        values[:first] = values[last + 1 :] = math.inf
    return values


@st.composite
def energies(draw, numbers, is_convex=False):
    n, k = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    node = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(node, node, numbers), min_size=1, max_size=3 * n))
    graph = gs.Graph.from_edges(n, *zip(*edges, strict=True), directed=draw(st.booleans()))
    unary = draw(arrays(signed(numbers), n, k))
    if is_convex:
        table = draw(convex(numbers, 2 * k - 1))[np.subtract.outer(range(k), range(k)) + k - 1]
        if draw(st.booleans()):
            unary = np.array([draw(convex(numbers, k)) for _ in range(n)])
    else:
        entries = signed(numbers) if graph.weights.max() < math.inf else numbers
        table = draw(arrays(entries, k, k))
    seeds = draw(st.lists(st.just(-1) | st.integers(-1, k - 1), min_size=n, max_size=n))
    return {"graph": graph, "unary": unary, "pairwise": table, "seeds": np.array(seeds)}


def exact_energies(graph, unary, pairwise, seeds):
    """Map each labelling of finite energy that respects the seeds to its energy."""
    edges = list(zip(graph.tails, graph.heads, graph.weights.tolist(), strict=True))
    found = {}
    for labels in itertools.product(*([p] if p >= 0 else range(len(pairwise)) for p in seeds)):
        factors = [(w, pairwise[labels[u], labels[v]]) for u, v, w in edges]
        factors += [(1, row[label]) for row, label in zip(unary, labels, strict=True)]
        factors = [pair for pair in factors if 0 not in pair]
        if not np.isinf(factors).any():
            found[labels] = sum(Fraction(a) * Fraction(b) for a, b in factors)
    return found


def checked(energy, values, **options):
    """Solve, and check the value and the bound. Return None if no labelling is finite."""
    if not values:
        with pytest.raises(gs.InfeasibleError):
            gs.partition(**energy, **options)
        return None
    result = gs.partition(**energy, **options)
    result.verify()
    assert result.value == float(values[tuple(result.labels)])
    assert result.lower_bound <= float(min(values.values()))
    return result


def is_exact(result):
    """Terms that cancel to 0 leave no room for the rounding of a bound."""
    return result.guarantee == gs.Guarantee.EXACT or result.value - result.lower_bound < 1e-12


@pytest.mark.parametrize("kind", ["integers", "wide"])
@given(st.data())
def test_the_bound_of_messages_is_true(kind, data):
    energy = data.draw(energies(NUMBERS[kind]))
    result = checked(energy, exact_energies(**energy), methods=MOVES)
    assert result.lower_bound > -math.inf


@pytest.mark.parametrize("kind", ["tenths", "infinite"])
@given(st.data())
def test_flows_solve_a_convex_table(kind, data):
    energy = data.draw(energies(NUMBERS[kind], is_convex=True))
    result = checked(energy, exact_energies(**energy), methods=MOVES)
    assert result is None or is_exact(result)
    if result is not None and result.value and len(energy["pairwise"]) > 1:
        assert "flow" in result.proof or result.problem.pairwise is None


@pytest.mark.parametrize("kind", ["tenths", "infinite"])
@given(st.data())
def test_any_small_table_is_solved_under_constraints(kind, data):
    energy = data.draw(energies(NUMBERS[kind]))
    last = energy["graph"].n_nodes - 1
    choices = [((), lambda _: True), ((size() <= 2,), lambda x: np.bincount(x).max() <= 2)]
    if last:
        choices += [((together([0, last]),), lambda x: x[0] == x[-1])]
        choices += [((apart(0, last),), lambda x: x[0] != x[-1])]
    constraints, is_met = data.draw(st.sampled_from(choices))
    values = {x: value for x, value in exact_energies(**energy).items() if is_met(x)}
    result = checked(energy, values, cost=cut().subject_to(*constraints))
    assert result is None or is_exact(result)
