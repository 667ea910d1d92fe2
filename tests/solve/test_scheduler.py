"""Turns, budgets and features. Time is a clock that work drives, so no test measures any."""

import copy
import math
import runpy
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import _clock, costs
from graphseg.costs import connected, cut, size, within
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import solve
from graphseg.solve.method import Attempt, Plan, pauses
from graphseg.solve.scheduler import Scheduler

CLUB = gs.as_graph(nx.karate_club_graph(), None)
EXPANDER = gs.as_graph(nx.random_regular_graph(6, 120, seed=0))
GRID = gs.as_graph(nx.grid_2d_graph(20, 20))
PROBLEM = Problem.of_set(costs.ncut(), CLUB)
HALF = np.arange(34) < 17
STEP = 0.01
SEARCH, EIGENVALUES = (x for x in gs.METHODS if x.key in ("search", "eigenvalues"))


@pytest.fixture
def clock(monkeypatch):
    """Each unit of work takes a second, and nothing else takes any time."""
    seconds, charge = [0.0], Budget.charge

    def ticking(budget, work):
        seconds[0] += work * (budget._parent is None)
        charge(budget, work)

    monkeypatch.setattr(Budget, "charge", ticking)
    monkeypatch.setattr(_clock, "now", lambda: seconds[0])
    return seconds


def stepping(name, log, gains=False, **plan):
    """A method of endless small steps. Each may close a tenth of the gap to the club's optimum."""

    def run(problem, best, budget):
        bound = -1.0
        while True:
            yield from pauses(budget.wait_for(STEP))
            budget.charge(STEP)
            log.append(name)
            if gains:
                bound += (best.value - bound) / 10
                yield Attempt(None, bound, "steps", certificate=name)

    fields = {"work": 1.0, "has_shortcut": False} | plan
    return gs.Method(name, run, plan=lambda problem: Plan(**fields))


def scheduled(*methods, time_limit=None, starts=(HALF,)):
    scheduler = Scheduler(PROBLEM, Budget.of(0, time_limit), starts)
    scheduler.run(methods)
    return scheduler


def test_each_method_gets_its_default_work_and_no_more():
    log = []
    scheduled(stepping("a", log, work=0.505), stepping("b", log, work=0.205))
    assert (log.count("a"), log.count("b")) == (50, 20)
    assert "b" in log[:10]


def test_work_goes_to_the_method_that_gains():
    log, plan = [], {"gaining_priority": 10.0, "idle_priority": 0.1}
    scheduled(stepping("idle", log, **plan), stepping("gaining", log, gains=True, **plan))
    assert log[:100].count("gaining") > 70


def test_a_delayed_method_waits_for_the_others_and_gets_no_credit_for_that():
    log = []
    scheduled(stepping("late", log, delay=0.3), stepping("early", log))
    first = log.index("late")
    assert 30 <= first < 45
    assert "early" in log[first : first + 20]


def test_a_method_that_needs_a_solution_never_runs_without_one():
    log = []
    scheduled(stepping("proof", log, needs_solution=True), stepping("other", log), starts=())
    assert set(log) == {"other"}


def test_extra_time_goes_on_from_the_default_run_and_ends_at_the_deadline(clock):
    default, timed = [], []
    scheduled(*(stepping(x, default, work=w) for x, w in [("a", 0.3), ("b", 0.2), ("c", 0)]))
    began = clock[0]
    methods = (stepping(x, timed, work=w) for x, w in [("a", 0.3), ("b", 0.2), ("c", 0)])
    scheduled(*methods, time_limit=2).go_on()
    assert timed[: len(default)] == default
    assert "c" in timed
    assert "c" not in default
    assert clock[0] - began == pytest.approx(2, abs=2 * STEP)


@pytest.mark.parametrize(("gains", "least", "most"), [(True, 0.9, 1.0), (False, 0.5, 0.7)])
def test_an_extra_priority_fades_if_nothing_is_gained_in_extra_time(gains, least, most, clock):
    log = []

    def run(problem, best, budget):
        for _ in stepping("claimant", log).run(problem, best, budget):
            is_new = gains and budget.is_extra_time
            yield Attempt(None, -1.0 if is_new else -2.0, "a wide gap", certificate="claimant")

    plan = Plan(work=0.1, has_shortcut=False, extra_priority=24)
    claimant = gs.Method("claimant", run, plan=lambda problem: plan)
    scheduled(claimant, stepping("other", log, work=0), time_limit=10).go_on()
    assert least < log.count("claimant") / len(log) < most


def test_a_mesh_too_large_for_a_default_proof_is_bounded_in_extra_time(clock, monkeypatch):
    monkeypatch.setattr("graphseg.solve.methods.search.solve.default_work", lambda problem: 0.1)
    methods = [method for method in gs.METHODS if method.key in ("search", "branch_and_price")]
    result = gs.partition(nx.triangular_lattice_graph(20, 40), 3, methods=methods, time_limit=3)
    assert "dual prices" in result.proof
    assert result.lower_bound >= 0.54 * result.value


def test_extra_time_does_not_end_when_work_is_overestimated(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(_clock, "now", lambda: seconds[0])

    def run(problem, best, budget):
        yield from pauses(budget.wait_for_extra_time())
        while True:
            yield from pauses(budget.wait_for())
            budget.charge(100)
            seconds[0] += 0.25

    scheduled(gs.Method("fast", run), time_limit=2).go_on()
    assert seconds[0] == 2


def test_a_cost_that_is_proved_does_not_wait_for_its_core(clock):
    cost = costs.sum_over_parts(cut() / costs.volume()) + 1e12
    result = gs.partition(EXPANDER, 3, cost=cost, methods=[SEARCH, EIGENVALUES], time_limit=50)
    assert result.guarantee is gs.Guarantee.EXACT
    assert clock[0] < 5


def test_a_child_charges_its_parent_and_its_steps_can_be_resumed():
    def count_to_ten(budget):
        for _ in range(10):
            yield from budget.wait_for(1)
            budget.charge(1)
        return "ten"

    parent = Budget.of(0)
    child = parent.child(4.5)
    steps = count_to_ten(child)
    assert (without_pause(child.spend_on(steps)), parent.spent) == (None, 4)
    child.allowed = math.inf
    assert (without_pause(child.spend_on(steps)), parent.spent) == ("ten", 10)


OPEN_CALLS = {
    "Ncut": lambda **x: gs.minimize(costs.ncut(), EXPANDER, **x),
    "densest": lambda **x: gs.minimize((-within()).subject_to(size() == 30), EXPANDER, **x),
    "connected": lambda **x: gs.minimize((-cut()).subject_to(connected(), ~connected()), GRID, **x),
    "modularity": lambda **x: gs.partition(EXPANDER, cost=1 + costs.modularity(), **x),
    "Potts": lambda **x: gs.partition(
        GRID, unary=np.random.default_rng(0).random((400, 6)) * 3, **x
    ),
}


@pytest.mark.parametrize("name", OPEN_CALLS)
def test_with_the_defaults_time_neither_value_nor_bound_is_worse(name, clock):
    problem = OPEN_CALLS[name](time_limit=0).problem
    began = clock[0]
    default = solve(problem, Budget.of(0, effort=0.1)).best
    assert default.is_open
    seconds = clock[0] - began
    for factor in 1.1, 2:
        timed = solve(problem, Budget.of(0, factor * seconds + 0.02, effort=0.1)).best
        assert timed.value <= default.value
        assert timed.lower_bound >= default.lower_bound


def test_the_lagrangian_tree_proves_an_ncut_that_the_hull_leaves_open():
    graph = nx.planted_partition_graph(4, 27, 0.35, 0.03, seed=1)
    by_flows = [method for method in gs.METHODS if method.key != "semidefinite"]
    without = [method for method in by_flows if method.key != "lagrangian"]
    assert gs.minimize(costs.ncut(), graph, methods=without).guarantee is gs.Guarantee.BOUNDED
    solution = gs.minimize(costs.ncut(), graph, methods=by_flows)
    assert solution.guarantee is gs.Guarantee.EXACT
    assert "Lagrange" in solution.proof
    solution.verify()


def test_a_generator_is_moved_on_and_its_copy_gives_the_same_answer():
    drawn = []
    spy = gs.Method("spy", lambda problem, best, budget: drawn.append(budget.rng.random()))
    rng = np.random.default_rng(0)
    for given in copy.deepcopy(rng), rng, rng:
        gs.minimize(cut(), CLUB, methods=[spy], rng=given)
    assert drawn[0] == drawn[1] != drawn[2]


def test_what_one_method_draws_does_not_change_what_another_does():
    drawn = []
    spy = gs.Method("spy", lambda problem, best, budget: drawn.append(budget.rng.random()))
    gs.minimize(cut(), CLUB, methods=[spy, spy])
    assert drawn[0] == drawn[1]


def test_the_keys_of_the_methods_are_stable():
    assert {method.key for method in gs.METHODS} == {
        "enumeration",
        "global_cut",
        "ratio",
        "roof_dual",
        "pairwise",
        "each_part",
        "search",
        "black_box",
        "hull",
        "lagrangian",
        "branch_and_price",
        "listing",
        "branch_and_cut",
        "eigenvalues",
        "semidefinite",
    }


@pytest.mark.parametrize("method", gs.METHODS, ids=lambda method: method.key)
def test_a_method_declines_a_feature_that_it_does_not_list(method):
    seeded = Problem.of_set(costs.ncut(), CLUB, include=[0])
    eager = method._replace(accepts=lambda _: True, supports=method.supports | gs.Feature.SET)
    assert eager.applies(seeded, is_timed=True)
    lacking = eager._replace(supports=eager.supports & ~gs.Feature.SEEDS)
    assert not lacking.applies(seeded, is_timed=True)


@pytest.mark.parametrize(
    ("problem", "features"),
    [
        (
            lambda: gs.minimize(cut(), nx.path_graph(3, nx.DiGraph), include=[0]),
            "SET|SEEDS|DIRECTED",
        ),
        (lambda: gs.minimize(costs.hypercut([range(4)]), nx.path_graph(5)), "SET|GROUPS"),
        (lambda: gs.partition(nx.path_graph(3), unary=np.eye(3)), "PARTITION|UNARY_TERMS"),
        (lambda: gs.partition(nx.path_graph(4), cost=costs.map_equation()), "PARTITION|COUPLING"),
        (
            lambda: gs.minimize(costs.from_function(lambda *_: 1), nx.path_graph(3)),
            "SET|BLACK_BOX",
        ),
        (
            lambda: gs.minimize(cut().subject_to(size() <= 2, connected()), nx.path_graph(4)),
            "SET|INEQUALITIES|CONNECTIVITY",
        ),
    ],
)
def test_a_problem_has_the_features_of_its_call(problem, features):
    assert problem().problem.features.name == features


@pytest.fixture(scope="module")
def own_bound():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_bound.py"))


def test_a_users_bound_joins_the_built_in_search(own_bound):
    search = [method for method in gs.METHODS if method.key == "search"]
    graph = nx.complete_graph(30)
    solution = gs.minimize(-cut(), graph, methods=[own_bound["EIGENVALUE"], *search])
    assert (solution.value, solution.lower_bound) == (-225, pytest.approx(-225, rel=1e-7))
    solution.verify()


def test_a_users_certificate_is_checked_and_only_on_what_it_supports(own_bound):
    true = gs.minimize(-cut(), CLUB, methods=[own_bound["EIGENVALUE"]])
    certificate = own_bound["GreatestEigenvalue"]
    with pytest.raises(gs.CertificateError, match="some eigenvalue is greater"):
        attrs.evolve(true, certificate=certificate(0.99 * true.certificate.ceiling)).verify()
    directed = gs.minimize(-cut(), nx.path_graph(4, nx.DiGraph), methods=[own_bound["EIGENVALUE"]])
    assert directed.guarantee is gs.Guarantee.HEURISTIC
    with pytest.raises(gs.CertificateError, match="no certificate for such a problem"):
        attrs.evolve(directed, lower_bound=-9, certificate=certificate(9.0)).verify()


def test_a_users_checker_that_passes_a_false_bound_is_caught_by_a_cheaper_set():
    class Careless:
        supports = gs.Feature.SET

        def check(self, problem, claim):
            pass

    boast = gs.Method("boast", lambda *_: gs.Attempt({0, 1, 2}, 99.0, certificate=Careless()))
    with pytest.raises(gs.CertificateError, match="check is wrong"):
        gs.minimize(costs.ncut(), CLUB, methods=[boast])
