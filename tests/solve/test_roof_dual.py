"""Roof duality, and the components that it leaves to the other methods."""

import functools

import attrs
import networkx as nx
import numpy as np
import pytest
from skimage import data

import graphseg as gs
from graphseg.costs import cut, mass, size
from graphseg.solve.core import work
from graphseg.solve.method import Plan

ROOF, ENUMERATION, SEARCH = (
    next(x for x in gs.METHODS if x.key == key) for key in ("roof_dual", "enumeration", "search")
)


@pytest.fixture
def no_elimination(monkeypatch):
    monkeypatch.setattr(work, "ELIMINATION", work.Allowance(0, 0, 0))


def cliques(*sizes):
    """The maximum cut of a clique of n nodes has n² // 4 edges."""
    return nx.disjoint_union_all(map(nx.complete_graph, sizes))


@functools.cache
def two_cliques():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "ELIMINATION", work.Allowance(0, 0, 0))
        return gs.minimize(-cut(), cliques(13, 14), methods=[ENUMERATION, ROOF])


def test_a_non_submodular_energy_on_a_photo_is_solved():
    grey = data.camera()[::2, ::2] / 255
    graph = gs.pixel_graph(grey)
    contrast = abs(grey.ravel()[graph.tails] - grey.ravel()[graph.heads])
    unary = 0.5 - grey + np.random.default_rng(0).normal(0, 0.3, grey.shape)
    result = gs.minimize(cut("s") + mass(unary), graph.with_edge_attributes(s=0.4 - 3 * contrast))
    assert (result.method, result.guarantee) == (ROOF.name, gs.Guarantee.EXACT)
    assert result.value == pytest.approx(-11029.3023, abs=1e-4)
    result.verify()


def test_thousands_of_tiny_components_need_no_other_method():
    tails = np.arange(15_000)
    pentagons = gs.Graph.from_edges(15_000, tails, tails - tails % 5 + (tails + 1) % 5)
    result = gs.minimize(-cut(), pentagons, methods=ROOF)
    assert (result.value, result.lower_bound) == (-12_000, -12_000)
    result.verify()


def test_wide_components_go_to_the_methods_of_the_call():
    result = two_cliques()
    assert (result.value, result.guarantee) == (-42 - 49, gs.Guarantee.EXACT)
    assert [len(each.nodes) for each in result.certificate.components] == [13, 14]
    result.verify()


def test_the_work_for_elimination_follows_the_whole_graph(monkeypatch):
    graph = nx.disjoint_union(nx.complete_graph(5), nx.path_graph(200))
    asked = []

    class Recording(work.Allowance):
        def of(self, n_links):
            asked.append(n_links)
            return super().of(n_links)

    monkeypatch.setattr(work, "ELIMINATION", Recording(*work.ELIMINATION))
    assert gs.minimize(-cut(), graph, methods=ROOF).lower_bound == -205
    assert set(asked) == {209}


def test_a_search_of_the_components_keeps_the_bound_of_the_flow(no_elimination):
    result = gs.minimize(-cut(), cliques(5, 6), methods=[ROOF, SEARCH])
    assert (result.value, result.lower_bound) == (-15, -25)
    result.verify()


def test_a_time_limit_lets_further_methods_prove_the_components(no_elimination):
    only_if_timed = ENUMERATION._replace(plan=lambda _: Plan(work=0, has_shortcut=False))
    methods = [ROOF, only_if_timed]
    assert gs.minimize(-cut(), cliques(5, 6), methods=methods).lower_bound == -25
    result = gs.minimize(-cut(), cliques(5, 6), methods=methods, time_limit=600)
    assert (result.lower_bound, len(result.certificate.components)) == (-15, 2)


def test_many_components_get_labels_even_if_few_get_a_visit(no_elimination, monkeypatch):
    monkeypatch.setattr(work, "COMPONENTS", work.Allowance(0.01, 0, 1))
    result = gs.minimize(-cut(), cliques(*[3] * 40), methods=[ROOF, SEARCH])
    assert (result.value, result.lower_bound) == (-80, -120)
    assert "components" in result.method


@pytest.mark.parametrize("other", [ENUMERATION, SEARCH], ids=lambda method: method.key)
def test_the_whole_problem_is_solved_if_the_best_set_is_empty(no_elimination, other):
    """Each ring is frustrated, and so a component. The next best set is one whole ring."""
    ring = nx.cycle_graph(5)
    nx.set_edge_attributes(ring, 200, "s")
    ring.edges[0, 1]["s"] = -100
    result = gs.minimize(cut("s") + size(), nx.disjoint_union(ring, ring), methods=[ROOF, other])
    assert (result.value, result.method) == (5, other.name)


def test_the_bound_holds_under_a_constraint_that_the_labels_fail():
    limited = (-cut()).subject_to(size() <= 3)
    result = gs.minimize(limited, nx.cycle_graph(31), methods=[ROOF, SEARCH])
    assert (result.value, result.lower_bound) == (-6, -30)
    result.verify()


def test_a_problem_of_which_nothing_is_decided_is_searched_as_before():
    graph = nx.gnm_random_graph(120, 900, seed=0)
    result = gs.minimize(-cut(), graph, methods=[ROOF, SEARCH])
    assert result.lower_bound == -900
    assert result.nodes == gs.minimize(-cut(), graph, methods=SEARCH).nodes


def test_each_component_needs_its_own_proof():
    true = two_cliques()
    first, second = true.certificate.components
    forged = true.certificate._replace(components=(first._replace(bound=-41.0), second))
    with pytest.raises(gs.CertificateError, match="costs less"):
        attrs.evolve(true, certificate=forged).verify()
