"""Connected districts within tight limits. The optima come from trying all 2²⁴ sets as parts."""

import functools
import math

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import connected, cut, mass
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.methods.branch_and_price.check import least_total
from graphseg.solve.methods.lagrangian import check_branches
from graphseg.solve.methods.lagrangian.branching import log
from graphseg.solve.methods.lagrangian.subproblem import FIXED_OUT, FREE
from graphseg.solve.methods.listing import branch
from graphseg.solve.methods.listing.check import ListingTree
from graphseg.solve.methods.listing.solve import LISTING

MAP = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(3, 10))
OPTIMA = {0: 26, 1: 21, 7: 27, 8: 26, 16: 26}  # by the seed of the populations
NO_PLAN = 5


def people_of(seed):
    return np.rint(1000 * np.random.default_rng(seed).lognormal(0, 0.8, len(MAP)))


def solve(seed, weight=1, **options):
    people = people_of(seed)
    population, mean = mass(people), people.sum() / 4
    cost = cut().subject_to(connected(), population >= 0.99 * mean, population <= 1.01 * mean)
    graph = weight * nx.to_scipy_sparse_array(MAP)
    return gs.partition(graph, 4, cost=cost, **{"methods": [LISTING]} | options)


plan_of = functools.cache(solve)


def assert_proved(plan, optimum):
    assert plan.guarantee is gs.Guarantee.EXACT
    assert plan.value == pytest.approx(optimum, rel=1e-12)
    assert isinstance(plan.certificate, ListingTree)
    plan.verify()


@pytest.mark.parametrize("seed", OPTIMA)
def test_the_best_plan_is_found_and_proved_with_no_start(seed):
    assert_proved(plan_of(seed), OPTIMA[seed])


def test_the_default_methods_prove_a_plan_that_only_connectivity_makes_best():
    assert_proved(solve(8, methods=None), OPTIMA[8])


@pytest.mark.parametrize("weight", [1e-30 / 3, 1e30 / 3])
def test_the_scale_of_the_weights_does_not_matter(weight):
    assert_proved(solve(8, weight), OPTIMA[8] * weight)


def test_a_limit_may_be_written_as_a_distance_from_the_mean():
    people = people_of(8)
    cost = cut().subject_to(connected(), abs(4 * mass(people) / people.sum() - 1) <= 0.01)
    assert_proved(gs.partition(MAP, 4, cost=cost, methods=[LISTING]), OPTIMA[8])


def test_a_map_with_no_plan_is_proved_to_have_none():
    with pytest.raises(gs.InfeasibleError, match="connected parts") as raised:
        solve(NO_PLAN)
    assert raised.value.is_proved


def test_the_tree_branches_if_the_gap_may_not_widen(monkeypatch):
    for name in "WIDENING_WORK", "BLIND_WIDENING_WORK", "LAST_STEPS":
        monkeypatch.setattr(branch, name, 0)
    plan = solve(8)
    assert len(plan.certificate.leaves) > 1
    assert_proved(plan, OPTIMA[8])


@pytest.mark.parametrize("seed", [7, 8])
@pytest.mark.parametrize("depth_share", [0.5, 1])
def test_the_checker_finds_the_best_plan_within_a_gap(seed, depth_share):
    plan = plan_of(seed)
    (leaf,) = plan.certificate.leaves.values()
    gap = float(plan.value - least_total(plan.problem, leaf.priced)) + 1e-6
    wider = plan.certificate._replace(leaves={0: leaf._replace(gap=gap, depth=depth_share * gap)})
    check_bound(plan.problem, plan.value, wider)
    with pytest.raises(gs.CertificateError, match="cheaper partition"):
        check_bound(plan.problem, plan.value + 1, wider)


def test_a_plan_refutes_the_claim_that_there_is_none():
    plan = plan_of(8)
    with pytest.raises(gs.CertificateError, match="gap ends below"):
        check_bound(plan.problem, math.inf, plan.certificate)


def ended_by(action):
    """Forge a log that ends the first branch below the root which was split."""

    def forge(rows):
        row = np.flatnonzero(rows.actions >= 0)[1]
        rows.actions[row] = action
        return row

    return forge


def ruling_out_too_much(rows):
    row = np.flatnonzero(rows.actions == log.NARROWED)[0]
    rows.states[row, (rows.states[row] == FREE).argmax()] = FIXED_OUT
    return row


@pytest.mark.parametrize(
    "forge", [ended_by(log.SEVERED), ended_by(log.CLOSED), ruling_out_too_much]
)
def test_a_log_that_misjudges_what_is_within_reach_is_refused(forge, monkeypatch):
    plan, search_tree = plan_of(8), check_branches.search_tree

    def forged(*given, **options):
        batch = next(search_tree(*given, **options))
        last = forge(batch.log)
        yield batch._replace(log=log.BranchLog(*(column[: last + 1] for column in batch.log)))

    monkeypatch.setattr(check_branches, "search_tree", forged)
    with pytest.raises(gs.CertificateError, match="does not prove what the search took"):
        plan.verify()
