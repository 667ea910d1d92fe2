"""A user's own heuristics and bounds."""

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs

CLUB = gs.as_graph(nx.karate_club_graph(), None)
EXACT, BOUNDED, HEURISTIC = gs.Guarantee


def giving(answer):
    return gs.Method("mine", lambda problem, best, budget: answer)


def test_a_heuristic_alone_proves_nothing():
    result = gs.minimize(costs.ncut(), CLUB, methods=[giving({0, 1, 2})])
    assert (result.nodes, result.guarantee, result.method) == ({0, 1, 2}, HEURISTIC, "mine")


def test_a_heuristic_before_the_defaults_keeps_their_proof():
    best = gs.minimize(costs.ncut(), CLUB)
    result = gs.minimize(costs.ncut(), CLUB, methods=[giving(best.nodes), *gs.METHODS])
    assert (result.nodes, result.guarantee, result.method) == (best.nodes, EXACT, "mine")


@pytest.mark.parametrize("k", [2, 3])
def test_a_heuristic_gives_a_partition_in_any_form(k):
    clusters = [set(range(part, 34, k)) for part in range(k)]
    assert gs.partition(CLUB, k, methods=[giving(clusters)]).clusters == clusters


@pytest.mark.parametrize(("excess", "verdict"), [(0, "unchecked"), (1, "false")])
def test_a_bound_with_no_certificate_is_never_exact(excess, verdict):
    bound = gs.evaluate(costs.ncut(), CLUB, {0, 1, 2}) + excess
    result = gs.minimize(costs.ncut(), CLUB, methods=[giving(gs.Attempt({0, 1, 2}, bound))])
    assert (result.guarantee, result.unchecked_bound) == (HEURISTIC, bound)
    assert result.proof.endswith(verdict)
    result.verify()


def test_a_bound_with_a_certificate_is_checked():
    best = gs.minimize(costs.ncut(), CLUB)
    true = gs.Attempt(best.mask, best.value, certificate=best.certificate)
    assert gs.minimize(costs.ncut(), CLUB, methods=[giving(true)]).guarantee is EXACT
    with pytest.raises(gs.CertificateError):
        gs.minimize(costs.ncut(), CLUB, methods=[giving(true._replace(lower_bound=0.5))])


def test_labels_that_break_a_constraint_are_repaired_by_the_search():
    lopsided = giving(np.minimum(np.arange(34), 2))
    result = gs.partition(CLUB, 3, imbalance=0, methods=[lopsided, *gs.METHODS])
    assert np.bincount(result.labels).max() == 12


def test_a_method_is_asked_whether_it_applies():
    never = giving({0})._replace(accepts=lambda problem: not problem.is_set)
    assert "mine" not in gs.explain(costs.ncut(), CLUB, methods=[never, *gs.METHODS])
    assert "mine" in gs.explain(costs.ncut(), CLUB, n_clusters=3, methods=[never])


def test_an_answer_that_ignores_the_seeds_gets_them():
    options = {"include": [33], "exclude": [1], "methods": [giving({0, 1, 2})]}
    result = gs.minimize(costs.ncut(), CLUB, **options)
    assert (result.nodes, result.method) == ({0, 2, 33}, "mine")


def test_a_method_gets_no_credit_for_the_set_that_replaces_its_infeasible_one():
    cost = costs.ncut().subject_to(costs.size() <= 2)
    result = gs.minimize(cost, CLUB, methods=[giving({0, 1, 2})])
    assert (len(result.nodes), result.method) == (1, "a smallest or a largest set")
