"""Each method that gives a bound, by itself, from a poor incumbent, against the exact oracle."""

import functools
import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import cut, mass, size, sum_over_parts, volume, within
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Bounding
from graphseg.solve.posing import pose_partition
from graphseg.solve.scheduler import Scheduler
from graphseg.testing.claims import place
from graphseg.testing.oracle import Oracle

# The whole graph is the best set for this one, if it is allowed.
FALLING = (cut() + 1) / size() ** 2
ANY_FORMULA = [FALLING, costs.conductance(), costs.within_ncut(), cut() * mass("m") - size()]
OF_SETS = {
    "enumeration": ANY_FORMULA,
    "global_cut": [costs.superpixel_cut(), costs.sqrt(cut() / (1 + within() + ~within()))],
    "ratio": [
        cut() + mass("m"),
        0.25 * volume() - within(),
        size() / within(),
        (cut() + 1) / volume(),
    ],
    "branch_and_cut": [
        *ANY_FORMULA,
        -cut(),
        cut("s") + mass("m"),
        costs.ncut().subject_to(abs(mass("m") / size() - ~(mass("m") / size())) <= 3),
        (cut("s") + mass("m")).subject_to(costs.connected()),
    ],
    "roof_dual": [-cut(), cut("s") + mass("m")],
    "lagrangian": [
        (-within()).subject_to(size() <= 4),
        ((cut() + 1) / volume()).subject_to(size() >= 3),
        cut() + mass("m") + (size() - 8) ** 2,
        cut() + mass("m") + 3 * costs.sqrt(size()),
        costs.ncut(),
    ],
    "semidefinite": [*ANY_FORMULA[:3], costs.ncut(), -cut(), (-within()).subject_to(size() <= 4)],
    "hull": [*ANY_FORMULA, costs.ncut()],
}
# What each of three parts pays.
OF_PARTITIONS = {
    "enumeration": [cut() / volume(), size() / (1 + within())],
    "pairwise": [cut() / 2],
    "each_part": [cut() / 2, cut("s") / 2, cut() / size() + 1],
    "branch_and_price": [cut() / volume(), cut() + volume() ** 2 / 64],
    "branch_and_cut": [cut("s") / 2, cut() / size(), cut() + volume() ** 2 / 64],
    "eigenvalues": [cut() / volume(), cut() / size()],
}
METHODS = {method.key: method for method in gs.METHODS}
SUBSETS = np.array(list(itertools.product([False, True], repeat=8)))
EFFORTS = st.sampled_from([1, 1, 0.02, 0.003])
FEW = settings(max_examples=settings().max_examples // 8)


@st.composite
def graphs(draw, n_nodes):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    tails, heads = np.triu_indices(n_nodes, 1)
    kept = (rng.random(len(tails)) < 0.4) | (heads == tails + 1)
    weights = rng.choice(draw(st.sampled_from([[1], [1, 2, 5], rng.random(50) + 0.1])), kept.sum())
    return gs.Graph.from_edges(
        n_nodes,
        tails[kept],
        heads[kept],
        weights,
        node_attributes={"m": rng.choice([-5, -2, 1, 3], n_nodes) + np.arange(n_nodes) / 8},
        edge_attributes={"s": weights * np.r_[-1, rng.choice([-1, 1], len(weights) - 1)]},
    )


def check(key, problem, values, effort):
    """Run a method from the worst labels. With all its work, it must prove something."""
    finite = {labels: value for labels, value in values.items() if value < math.inf}
    optimum, worst = min(finite.values()), np.array(max(finite, key=finite.get))
    scheduler = Scheduler(problem, Budget.of(0, effort=effort), [worst])
    scheduler.run([METHODS[key]])
    assert len(scheduler.workers) == 1
    _, bound, _, certificate = scheduler.outcome.proved
    assert bound <= optimum
    assert bound > -math.inf or effort < 1
    if bound > -math.inf:
        check_bound(problem, bound, certificate)
    with pytest.raises(gs.CertificateError):
        check_bound(problem, float(optimum) + 1e-3 * (1 + abs(float(optimum))), certificate)


def test_every_method_that_gives_a_bound_is_tried():
    assert {x.key for x in gs.METHODS if x.bounding is not Bounding.NONE} == {
        *OF_SETS,
        *OF_PARTITIONS,
        "listing",  # which needs constraints, and has test_listing_properties.py
    }


@pytest.mark.parametrize("proper", [True, False])
@pytest.mark.parametrize("key", OF_SETS)
@FEW
@given(graph=graphs(8), effort=EFFORTS, data=st.data())
def test_a_bound_on_sets(key, proper, graph, effort, data):
    cost = data.draw(st.sampled_from(OF_SETS[key]))
    seeds = data.draw(st.sampled_from([([], []), ([], []), ([0], []), ([], [1]), ([0], [1])]))
    problem = Problem.of_set(cost, graph, *seeds, proper, 22 if key == "enumeration" else 0)
    masks = np.array(list(filter(problem.admits, SUBSETS)))
    exact = Oracle(graph).evaluate(place(cost), masks).values
    values = {tuple(x): value for x, value in zip(masks, exact, strict=True) if value is not None}
    check(key, problem, values, effort)


@pytest.mark.parametrize("key", OF_PARTITIONS)
@FEW
@given(graph=graphs(6), effort=EFFORTS, is_seeded=st.booleans(), data=st.data())
def test_a_bound_on_partitions(key, graph, effort, is_seeded, data):
    share = data.draw(st.sampled_from(OF_PARTITIONS[key]))
    seeds = {0: 0, 2: 1, 5: 2} if is_seeded or key == "pairwise" else None
    problem = pose_partition(read_partition_arguments(graph, 3, sum_over_parts(share), seeds=seeds))
    assume(METHODS[key].applies(problem, is_timed=False))
    paid = functools.cache(lambda mask: testing.exact_value(share, graph, list(mask)))
    values = {
        labels: sum(paid(tuple(x == k for x in labels)) for k in range(3))
        for labels in itertools.product(range(3), repeat=6)
        if problem.admits(np.array(labels))
    }
    check(key, problem, values, effort)
