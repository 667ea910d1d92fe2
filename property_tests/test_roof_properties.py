"""Roof duality against enumeration in exact rationals, and against its linear program."""

import itertools
import math
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize

import graphseg as gs
from graphseg.costs import cut, mass, size
from graphseg.solve.core import work
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.roof_dual import solve

ROOF, ENUMERATION = (
    [x for x in gs.METHODS if x.key == key] for key in ("roof_dual", "enumeration")
)
WIDE = [5e-324, 1e-200, 1e-9, 0.1, 1.0, 1e9, 1e200]
NUMBERS = {
    "integers": st.integers(-4, 4),
    "tenths": st.integers(-9, 9).map(lambda k: k / 10),
    "wide": st.sampled_from([0, *WIDE, *(-x for x in WIDE)]),
    "infinite": st.sampled_from([-3, -2, -1, 1, 2, 0.5, math.inf]),
}
NO_ELIMINATION = mock.patch.object(work, "ELIMINATION", work.Allowance(0, 0, 0))


@st.composite
def energies(draw, numbers):
    """Return a graph with a negative edge, unary terms, and a seed or -1 for each node."""
    n, directed = draw(st.integers(3, 8)), draw(st.booleans())
    pairs = (itertools.permutations if directed else itertools.combinations)(range(n), 2)
    edges = draw(st.lists(st.sampled_from(list(pairs)), min_size=n, max_size=3 * n, unique=True))
    weights = draw(st.lists(numbers, min_size=len(edges), max_size=len(edges)))
    assume(min(weights) < 0)
    unary = draw(st.lists(st.just(0) | numbers.filter(math.isfinite), min_size=n, max_size=n))
    seeds = draw(st.lists(st.sampled_from([-1] * 8 + [0, 1]), min_size=n - 2, max_size=n - 2))
    graph = gs.Graph.from_edges(
        n, *zip(*edges, strict=True), directed=directed, edge_attributes={"s": weights}
    )
    return graph, np.array(unary, float), np.array([-1, -1, *seeds])


def exact_energies(graph, unary, seeds):
    """Map each set that respects the seeds, with the trivial ones, to its energy."""
    edges = list(zip(graph.tails, graph.heads, graph.edge_attributes["s"].tolist(), strict=True))
    found = {}
    for x in itertools.product(*([seed] if seed >= 0 else [0, 1] for seed in seeds)):
        paid = [w for u, v, w in edges if (x[u] > x[v] if graph.directed else x[u] != x[v])]
        paid += list(itertools.compress(unary, x))
        found[x] = math.inf if math.inf in paid else sum(map(Fraction, paid))
    return found


def roof(graph, unary, seeds):
    problem = Problem.of_set(cut("s") + mass(unary), graph, seeds == 1, seeds == 0)
    return problem, solve.roof_of(problem)


@pytest.mark.parametrize("kind", ["tenths", "wide", "infinite"])
@given(st.data())
def test_the_flow_and_elimination_give_a_true_bound_and_a_minimiser(kind, data):
    graph, unary, seeds = given = data.draw(energies(NUMBERS[kind]))
    values = exact_energies(*given)
    least = min(values.values())
    problem, found = roof(graph, unary, seeds)
    assert found.bound <= least
    found.certificate.check(problem, found.bound)
    with pytest.raises(gs.CertificateError, match="do not add up"):
        found.certificate.check(problem, found.bound + Fraction(1, 2**1100))
    if kind != "wide" and least < math.inf:
        assert values[tuple(found.labels)] == pytest.approx(least, abs=1e-12)
        assert found.bound == pytest.approx(least, abs=1e-12)


@given(energies(NUMBERS["integers"]))
def test_the_flow_alone_gives_the_optimum_of_the_linear_program(given):
    graph, unary, seeds = given
    with NO_ELIMINATION:
        _, found = roof(graph, unary, seeds)

    # Each pair of nodes has a variable z for x·y, with max(x + y - 1, 0) <= z <= min(x, y).
    n = graph.n_nodes
    pairs = list(itertools.combinations(range(n), 2))
    costs, rows = np.r_[unary, np.zeros(len(pairs))], np.eye(n + len(pairs))
    for u, v, w in zip(graph.tails, graph.heads, graph.edge_attributes["s"], strict=True):
        z = rows[n + pairs.index((min(u, v), max(u, v)))]
        costs += w * (rows[u] - z if graph.directed else rows[u] + rows[v] - 2 * z)
    limits = [
        row
        for z, (u, v) in zip(rows[n:], pairs, strict=True)
        for row in (z - rows[u], z - rows[v], rows[u] + rows[v] - z)
    ]
    ranges = [(0, 1) if seed < 0 else (seed, seed) for seed in seeds] + [(0, 1)] * len(pairs)
    program = optimize.linprog(costs, limits, [0, 0, 1] * len(pairs), bounds=ranges)
    assert found.bound == pytest.approx(program.fun, abs=1e-7)


@pytest.mark.parametrize("kind", ["tenths", "infinite"])
@given(st.data(), st.booleans(), st.booleans())
def test_components_lead_to_the_best_admitted_set(kind, data, proper, is_limited):
    graph, unary, seeds = given = data.draw(energies(NUMBERS[kind]))
    most = graph.n_nodes - 2 if is_limited else graph.n_nodes - proper
    least = min(value for x, value in exact_energies(*given).items() if 0 < sum(x) <= most)
    assume(least < math.inf)
    cost = cut("s") + mass(unary)
    with NO_ELIMINATION, mock.patch.object(solve, "MAX_SHARE_LEFT", 1):
        result = gs.minimize(
            cost.subject_to(size() <= most) if is_limited else cost,
            graph,
            include=seeds == 1,
            exclude=seeds == 0,
            proper=proper,
            methods=ROOF + ENUMERATION,
        )
    assert result.guarantee is gs.Guarantee.EXACT
    assert result.value == pytest.approx(least, abs=1e-12)
    assert result.lower_bound <= float(least)
    result.verify()
