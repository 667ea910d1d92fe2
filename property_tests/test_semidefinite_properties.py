"""The semidefinite method on any small graph, against the exact oracle."""

import itertools
import math

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, minimum, size, sqrt, within
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.methods.semidefinite.check import cases_of, fails_a_form
from graphseg.solve.methods.semidefinite.form import read_form
from graphseg.solve.methods.semidefinite.pieces import choose_pieces
from graphseg.solve.methods.semidefinite.plane import Plane
from graphseg.solve.methods.semidefinite.solve import SEMIDEFINITE
from graphseg.solve.scheduler import Scheduler
from graphseg.testing.claims import place
from graphseg.testing.oracle import Oracle

N_NODES = 6
SUBSETS = np.array(list(itertools.product([False, True], repeat=N_NODES)))
COSTS = [
    -cut(),
    within("s") + mass("m"),
    cut() + mass("m") * ~size(),
    cut("s") / size(),
    costs.ncut(),
    costs.modularity(),
    costs.conductance(),
    costs.expansion(),
    -cut() / minimum(size(), ~size()),
    cut("s") + 3 * sqrt(size()),
    minimum(cut(), 2 * size()),
]
CONSTRAINTS = [[], [], [size() == 2], [size() == 3], [mass("m") >= 0], [costs.connected()]]
SEEDS = [([], []), ([], []), ([0], []), ([], [1]), ([0], [1, 4])]


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    tails, heads = rng.integers(N_NODES, size=(2, rng.integers(1, 16)))
    pool = [[1.0], [0.0, 1, 2, 5], rng.random(20), 10 ** rng.uniform(-9, 9, 20), [1e100, 3e100]]
    pool = pool[rng.integers(len(pool))]
    weights = rng.choice(pool, len(tails))
    if rng.random() < 0.2:
        weights[0] = np.inf
    graph = gs.Graph.from_edges(
        N_NODES,
        tails,
        heads,
        weights,
        directed=rng.random() < 0.3,
        node_attributes={"m": rng.choice(pool, N_NODES) * rng.choice([-1, 2], N_NODES)},
        edge_attributes={"s": rng.choice(pool, len(tails)) * rng.choice([-1, 1], len(tails))},
    )
    cost = COSTS[rng.integers(len(COSTS))].subject_to(*CONSTRAINTS[rng.integers(len(CONSTRAINTS))])
    try:
        problem = Problem.of_set(
            cost, graph, *SEEDS[rng.integers(len(SEEDS))], rng.random() < 0.7, 0
        )
    except ValueError:  # an infinite edge in a volume
        assume(False)
    assume(SEMIDEFINITE.applies(problem, is_timed=False))
    masks = np.array(list(filter(problem.admits, SUBSETS)))
    values = Oracle(graph).evaluate(place(cost), masks).values
    return problem, masks, [math.inf if value is None else value for value in values]


@given(problems(), st.floats(0, 1))
def test_every_set_below_a_target_is_in_a_case(posed, quantile):
    problem, masks, values = posed
    finite = sorted(value for value in values if value < math.inf)
    assume(finite)
    target = math.nextafter(float(finite[int(quantile * (len(finite) - 1))]), math.inf)
    form = read_form(problem)
    pieces = choose_pieces(form, target) if isinstance(form, Plane) else None
    cases = list(cases_of(form, target, pieces))
    for mask in masks[[value < target for value in values]]:
        signs = np.r_[1.0, np.where(mask[problem.free], 1, -1)]
        assert not all(fails_a_form(case, signs) for case in cases)


@settings(max_examples=settings().max_examples // 2)
@given(problems())
def test_the_method_alone_proves_the_optimum(posed):
    problem, _, values = posed
    scheduler = Scheduler(problem, Budget.of(0))
    scheduler.run([SEMIDEFINITE])
    _, bound, _, certificate = scheduler.outcome.proved
    assert bound <= min(values) or math.isclose(bound, min(values), rel_tol=1e-15)
    assert not falls_short(bound, float(min(values)))
    check_bound(problem, bound, certificate)
