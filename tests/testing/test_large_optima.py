"""Claims about optima, on graphs that are too large for every set to be tried."""

import functools
from fractions import Fraction

import attrs
import networkx as nx
import pytest

import graphseg as gs
from graphseg.costs import conductance, cut, size, sqrt
from graphseg.testing import find_counterexample, lambda2, optima, optimum

H = optimum(conductance())
RING = nx.cycle_graph(40)


@pytest.fixture
def half_proved(monkeypatch):
    """The solver proves only half of the value, which on the ring is 1/20."""

    @functools.wraps(gs.minimize)
    def minimize(*arguments, **options):
        solution = gs.minimize(*arguments, **options)
        return attrs.evolve(solution, lower_bound=solution.value / 2)

    monkeypatch.setattr(optima, "minimize", minimize)


def test_a_proved_optimum_refutes_a_claim_exactly():
    verdict = find_counterexample(2 * lambda2() >= H, graphs=RING)
    assert verdict.left == Fraction(1, 20)
    assert not verdict.open_optima


def test_cheegers_inequality_survives_where_it_is_tight():
    graphs = [nx.hypercube_graph(5), RING, nx.path_graph(5)]
    for claim in lambda2() / 2 <= H, sqrt(2 * lambda2()) >= H:
        assert str(find_counterexample(claim, graphs=graphs)) == "No counterexample in 3 graphs"


def test_a_proof_is_verified(monkeypatch):
    forged = attrs.evolve(gs.minimize(conductance(), RING), certificate=None)
    monkeypatch.setattr(optima, "minimize", lambda *_, **__: forged)
    with pytest.raises(gs.CertificateError):
        find_counterexample(H >= 0, graphs=RING)


@pytest.mark.usefixtures("half_proved")
def test_a_bound_decides_what_it_can_and_says_so():
    search = functools.partial(find_counterexample, graphs=RING)
    assert str(search(H >= 0.02)) == "No counterexample in 1 graph"
    assert str(search(H >= 0.06)).endswith(
        "it fails for any 0.025 ≤ optimum(" + f"{H.cost}) ≤ 0.05"
    )
    for undecided in search(H >= 0.04), search(H <= 0.04), search(H >= 1, given=H >= 0.04):
        assert not undecided
        assert (undecided.n_graphs, undecided.n_undecided) == (0, 1)
        assert "undecided on 1 graph, where only a bound is known" in str(undecided)


def test_an_optimum_with_no_known_set_is_undecided():
    verdict = find_counterexample(optimum(cut().subject_to(size() >= 50)) <= 9, graphs=RING)
    assert (bool(verdict), verdict.n_undecided) == (False, 1)


def test_what_the_solver_cannot_take_is_refused():
    with pytest.raises(ValueError, match="at most 22 nodes"):
        find_counterexample(conductance() >= H, graphs=RING)
    with pytest.raises(ValueError, match="cannot take the optimum or λ2"):
        find_counterexample(optimum(cut() - lambda2() * size()) <= 9, graphs=RING)
