"""Branch and bound, its lower bounds, and the checker that must catch them when they are wrong."""

import io
import itertools
import pickle
from fractions import Fraction

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, size, sqrt, volume
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.boxes import BoxTable
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import solve
from graphseg.solve.methods.hull import lower_hull, plane, relaxation
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.check_cut_bounds import checked_cut_bound
from graphseg.solve.methods.hull.cut_bounds import plain_bounds
from graphseg.solve.methods.hull.parabolas import Parabolas
from graphseg.solve.methods.hull.router import Router, RoutingSizes
from graphseg.solve.methods.hull.routing.electrical import ElectricalRound
from graphseg.solve.methods.hull.routing.paths import TreeRound
from graphseg.solve.methods.hull.solve import by_range
from graphseg.spectral.second_eigenvalue import second_exceeds

EXACT = gs.Guarantee.EXACT
CLUB = nx.karate_club_graph()
NOVEL = nx.les_miserables_graph()
DAVIS = nx.davis_southern_women_graph()
EXPANDER = nx.random_regular_graph(8, 150, seed=0)
MESH = nx.grid_2d_graph(14, 18)
# Its best Ncut cuts 14 edges, between halves with a volume of 472 each.
MESH_NCUT = 28 / 472

TREE = [method for method in gs.METHODS if method.key == "hull"]


def proved(cost, graph, *starts):
    """Branch and bound alone, by default from the worst of starts."""
    problem = Problem.of_set(cost, gs.as_graph(graph), enumerate_up_to=0)
    outcome = solve(problem, Budget.of(0), TREE, starts)
    return outcome.solution()


def check_ncut_of_a_parabola(problem, parabola):
    """A parabola's curvature bounds the Ncut, with no branching, and nothing higher passes."""
    root = HullTree.of(problem, None, Branching.of_root(), [parabola])
    check_bound(problem, 0.99 * parabola.curvature, root)
    with pytest.raises(gs.CertificateError, match="not proved"):
        check_bound(problem, 1.1 * parabola.curvature, root)


@pytest.mark.parametrize(
    ("graph", "weight", "ncut", "conductance"),
    [
        (CLUB, None, (10, 39), (5, 39)),
        (CLUB, "weight", (21, 110), (1, 10)),
        (DAVIS, None, (178, 511), (2, 11)),
        (NOVEL, None, (1524, 11155), (31, 253)),
        (NOVEL, "weight", (205, 1652), (1, 10)),
    ],
    ids=["club", "weighted club", "Davis", "novel", "weighted novel"],
)
def test_known_optima_are_proved_by_default(graph, weight, ncut, conductance):
    for cost, optimum in ((costs.ncut(), ncut), (costs.conductance(), conductance)):
        solution = gs.minimize(cost, graph, weight=weight)
        assert (solution.value, solution.guarantee) == (float(Fraction(*optimum)), EXACT)
        pickle.loads(pickle.dumps(solution)).verify()


@pytest.mark.parametrize(("graph", "width"), [(CLUB, 10), (NOVEL, 26)])
def test_a_bisection_is_proved_from_no_start(graph, width):
    solution = proved(cut().subject_to(size() == len(graph) // 2), gs.as_graph(graph, None))
    assert (solution.value, solution.guarantee) == (width, EXACT)
    solution.verify()


def test_a_mesh_is_proved_by_a_routing():
    solution = gs.minimize(costs.ncut(), MESH)
    assert (solution.value, solution.guarantee) == (pytest.approx(MESH_NCUT), EXACT)
    assert "routing" in solution.proof
    solution.verify()


@pytest.mark.parametrize(
    ("sizes", "kind"),
    [
        (RoutingSizes(), ElectricalRound),
        (RoutingSizes(max_all_pairs=0, electrical_width=12), ElectricalRound),
        (RoutingSizes(max_separator=0), TreeRound),
    ],
    ids=["electrical", "nested", "paths"],
)
def test_each_kind_of_routing_comes_close_and_is_checked(sizes, kind):
    problem = Problem.of_set(costs.ncut(), gs.as_graph(MESH))
    (plain,) = plain_bounds(problem, MESH_NCUT)
    (volumes,) = problem.linear.masses
    stars = problem.canonical.reducer.stars
    router = Router(plain, stars, volumes, np.random.default_rng(0), sizes)
    for _ in range(4):
        router.improve(MESH_NCUT)

    parabola = router.cut_bound()._replace(weights=None)
    assert {type(each) for each in parabola.witness.rounds} == {kind}
    assert MESH_NCUT / 1.6 < parabola.curvature <= MESH_NCUT
    check_ncut_of_a_parabola(problem, parabola)


def test_lambda_two_alone_bounds_an_expander():
    problem = Problem.of_set(costs.ncut(), gs.as_graph(EXPANDER))
    (plain,) = plain_bounds(problem, np.inf)
    parabolas = Parabolas(Incumbent(problem), plain, Budget.of(0))
    parabolas.start()
    assert parabolas.certify_eigenvalue()

    second = np.sort(nx.normalized_laplacian_spectrum(EXPANDER))[1]
    assert 0.97 * second < parabolas.highest().curvature < second
    check_ncut_of_a_parabola(problem, parabolas.highest())


def test_an_expander_is_bounded_by_lambda_two_at_least():
    second = np.sort(nx.normalized_laplacian_spectrum(EXPANDER))[1]
    solution = gs.minimize(costs.ncut(), EXPANDER)
    assert 0.97 * second < solution.lower_bound < solution.value
    assert "λ2" in solution.proof
    solution.verify()


def test_lambda_two_is_certified_past_the_dense_size():
    graph = gs.as_graph(nx.barabasi_albert_graph(1100, 3, seed=0))
    second = np.sort(nx.normalized_laplacian_spectrum(graph.to_networkx()))[1]
    matrix = graph.to_scipy().astype(float)
    verdicts = [second_exceeds(matrix, graph.degrees, x * second, 800) for x in (0.9999, 1.0001)]
    assert verdicts == [True, False]
    assert second_exceeds(matrix, graph.degrees, second / 2, 100) is None


def test_a_time_limit_buys_a_proof_that_the_default_lacks():
    problem = Problem.of_set(costs.conductance(), gs.as_graph(NOVEL, None))
    first, second = (solve(problem, Budget.of(0, effort=0.003), TREE).best for _ in range(2))
    assert first.is_open
    assert (first.value, first.lower_bound) == (second.value, second.lower_bound)
    assert not solve(problem, Budget.of(0, 600, effort=0.003), TREE).best.is_open


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize("stream", [Terminal, Notebook, io.StringIO])
def test_the_work_ends_with_the_time_and_shows_its_gap_to_whoever_watches(stream, monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr("time.monotonic", lambda: next(clock) / 20)
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock) / 20)
    stderr = stream()
    monkeypatch.setattr("sys.stderr", stderr)
    solution = gs.minimize(costs.ncut(), EXPANDER, methods=TREE, time_limit=10)
    assert 0 < solution.lower_bound < 0.99 * solution.value
    if stream is io.StringIO:
        assert not stderr.getvalue()
    else:
        assert f"bound {solution.lower_bound:.6g}, gap" in stderr.getvalue()


@pytest.mark.parametrize("limit", [-1, float("nan"), "5"])
def test_a_time_limit_is_a_number_of_seconds(limit):
    with pytest.raises(ValueError, match="time_limit"):
        gs.minimize(cut(), CLUB, time_limit=limit)


def test_a_cost_of_many_cuts_and_masses_on_22_nodes_is_exact():
    graph = nx.gnm_random_graph(22, 60, seed=0)
    rng = np.random.default_rng(0)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, rng.normal(size=60), strict=True)), "sign")
    cost = cut("sign") / sqrt(volume()) + abs(mass(rng.normal(size=22))) - costs.log(cut())
    enumerated = gs.minimize(cost, graph)
    assert enumerated.guarantee is EXACT
    branched = gs.minimize(cost, graph, enumerate_up_to=14, time_limit=600)
    assert (branched.value, branched.guarantee) == (enumerated.value, EXACT)


@pytest.mark.parametrize(
    "cost",
    [cut(), cut() / size(), costs.superpixel_cut(), costs.ncut(), costs.log(costs.expansion())],
    ids=str,
)
@pytest.mark.parametrize("graph", [nx.barbell_graph(4, 2), CLUB], ids=["enumerated", "club"])
def test_verify_refuses_a_claim_about_a_worse_set(cost, graph):
    solution = gs.minimize(cost, graph)
    solution.verify()
    worse = np.arange(len(graph)) % 2 == 0
    value = gs.evaluate(cost, graph, worse)
    for forged in (
        attrs.evolve(solution, mask=worse),
        attrs.evolve(solution, lower_bound=solution.value + 1),
        attrs.evolve(solution, mask=worse, value=value, lower_bound=value),
        attrs.evolve(solution, certificate=None),
    ):
        with pytest.raises(gs.CertificateError):
            forged.verify()


# Each of these breaks the solver, and returns a start that it will then wrongly prove best.


def raise_the_hull(monkeypatch, optimum):
    least_cut = lower_hull.Knapsack.least_cut
    monkeypatch.setattr(
        lower_hull.Knapsack, "least_cut", lambda *given: 1.5 * least_cut(*given) + 2
    )
    return flipped(optimum, node=11)


def forget_the_complements(monkeypatch, optimum):
    monkeypatch.setattr(relaxation, "is_symmetric", lambda formula: True)
    return flipped(~optimum, node=33)


def skip_the_sets_with_free_mass(monkeypatch, optimum):
    monkeypatch.setattr(plane, "split_x", lambda *_: BoxTable.zeros(0))
    return flipped(optimum, node=11)


def flipped(mask, node):
    return mask ^ (np.arange(len(mask)) == node)


@pytest.mark.parametrize(
    "fault", [raise_the_hull, forget_the_complements, skip_the_sets_with_free_mass]
)
def test_verify_catches_a_broken_bound(fault, monkeypatch):
    cost = cut() / volume() + 0.01 * cut() / ~size() - mass({33: 1})
    optimum = proved(cost, CLUB)
    optimum.verify()

    start = fault(monkeypatch, optimum.mask)
    # The tree must not stumble on the optimum, which would cap its bound.
    monkeypatch.setattr(relaxation.HullRelaxation, "_offer", lambda *_: None)
    broken = proved(cost, CLUB, start)
    assert broken.lower_bound > optimum.value
    with pytest.raises(gs.CertificateError):
        broken.verify()


def test_a_partition_in_two_has_the_same_bound():
    solution = gs.minimize(costs.ncut(), NOVEL)
    parts = gs.partition(NOVEL, 2)
    assert (parts.value, parts.lower_bound) == (solution.value, solution.lower_bound)


def test_a_range_allows_for_the_rounding_of_a_large_constant():
    cost = 2 + mass([1e-6, 10, 1e-3])
    problem = Problem.of_set(cost, gs.as_graph(nx.path_graph(3)))
    assert by_range(problem).lower_bound <= 2 + Fraction(1e-6)


def test_cut_bounds_are_found_in_any_order_and_unit():
    solution = gs.minimize(costs.ncut(), MESH)
    tree = solution.certificate
    (cut,), (volumes,) = tree.cuts, tree.masses
    restated = [
        bound.times(3)._replace(cut_column=1, mass_column=1, curvature=3 / 7 * bound.curvature)
        for bound in tree.cut_bounds
    ]
    columns = {"cuts": (cut.cumsum(), 3 * cut), "masses": (volumes**2, 7 * volumes)}
    check_bound(solution.problem, solution.value, tree._replace(cut_bounds=restated, **columns))


def test_a_slight_overload_lowers_a_cut_bound_by_as_much():
    problem = Problem.of_set(costs.ncut(), gs.as_graph(MESH))
    (plain,), (cut,), (volumes,) = (
        plain_bounds(problem, np.inf),
        problem.linear.cuts,
        problem.linear.masses,
    )
    checked = checked_cut_bound(plain.times(1 + 1e-10), problem.canonical.reducer, cut, volumes)
    assert checked.weights == pytest.approx(cut, rel=1e-14, abs=0)
