"""`n_jobs`: the same answers, subtrees that verify, and workers that fail."""

import os
import threading
import time

import joblib
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import cut, modularity, ncut
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search import islands
from graphseg.solve.methods.search.options import Mutation, SearchOptions
from graphseg.solve.methods.search.population import Population
from graphseg.solve.methods.search.solve import search_with
from graphseg.solve.parallel import jobs, lending, sharing
from graphseg.solve.parallel.jobs import Jobs, using_jobs

SEARCH = [method for method in gs.METHODS if method.key == "search"]
MESH = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(14, 30))


def only(*keys):
    return [method for method in gs.METHODS if method.key in keys]


@pytest.fixture
def batches(monkeypatch):
    """The batches that are sent out."""
    sent = []
    send = Jobs.send

    def recording(*arguments):
        sent.append(send(*arguments))
        return sent[-1]

    monkeypatch.setattr(Jobs, "send", recording)
    yield sent
    for batch in sent:  # so that the next test finds the jobs idle
        batch.results(patience=60)


def n_done(batches):
    return sum(result is not None for batch in batches for result in batch.results(patience=60))


@pytest.fixture
def brief_islands(monkeypatch):
    """Islands on any graph, in a search of a tenth of the work."""
    monkeypatch.setattr(islands, "MIN_ARCS", 0)
    monkeypatch.setattr(islands, "WORK_BEFORE_ISLANDS", 0.0)
    monkeypatch.setattr(islands, "SHORTEST_EPOCH", 0.02)
    monkeypatch.setattr(islands, "SURPRISE", 1)
    monkeypatch.setattr(islands, "STEEP_GAIN", np.inf)
    monkeypatch.setattr("graphseg.solve.methods.search.solve.default_work", lambda problem: 0.25)


@pytest.fixture
def eager_lending(monkeypatch):
    """Trees lend at once, for a moment, to threads, and wait for them."""
    monkeypatch.setattr(lending, "WORK_BEFORE_LENDING", 0.0)
    monkeypatch.setattr(lending, "SHORTEST_LOAN", 0.03)
    monkeypatch.setattr(lending, "LONGEST_LOAN", 0.03)
    monkeypatch.setattr(lending, "GRACE", 60.0)
    with joblib.parallel_config("threading"):
        yield


@pytest.mark.parametrize("n_jobs", [0, 1.5, True, "2"])
def test_a_wrong_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be a number of jobs"):
        gs.minimize(ncut(), nx.path_graph(4), n_jobs=n_jobs)


def test_a_tiny_problem_sends_nothing(batches):
    gs.minimize(ncut(), nx.karate_club_graph(), n_jobs=-1, time_limit=60).verify()
    assert not batches


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 6, "imbalance": 0.03},
        {"cost": modularity()},
        {"shares": [3, 1, 2], "imbalance": 0.05, "seeds": {0: 0, 100: 1, 200: 2}},
    ],
)
def test_the_search_gives_the_same_answer_for_any_number_of_jobs(options, brief_islands, batches):
    alone = gs.partition(MESH, methods=SEARCH, **options)
    assert not batches
    for n_jobs in 2, 5:
        together = gs.partition(MESH, methods=SEARCH, n_jobs=n_jobs, **options)
        assert np.array_equal(together.labels, alone.labels)
    assert n_done(batches) >= 2


@pytest.mark.parametrize(("steep_gain", "splits"), [(np.inf, True), (-1.0, False)])
def test_the_search_splits_only_once_its_mutations_gain_little(
    steep_gain, splits, brief_islands, monkeypatch
):
    were_all_tried = []
    epoch = islands._epoch

    def recording(evolution, *arguments):
        mutations = [x for x in evolution.ready_arms() if isinstance(x.heuristic, Mutation)]
        were_all_tried.append(all(arm.virtual_time > 0 for arm in mutations))
        return epoch(evolution, *arguments)

    monkeypatch.setattr(islands, "_epoch", recording)
    monkeypatch.setattr(islands, "STEEP_GAIN", steep_gain)
    gs.partition(MESH, 6, imbalance=0.03, methods=SEARCH)
    assert set(were_all_tried) == ({True} if splits else set())


def test_other_jobs_breed_for_the_population(batches, monkeypatch):
    generation = Population._generation

    def until_bred(*arguments):
        if n_done(batches) >= 3:
            raise KeyboardInterrupt
        return generation(*arguments)

    monkeypatch.setattr(Population, "_generation", until_bred)
    monkeypatch.setattr("graphseg.solve.methods.search.solve.default_work", lambda problem: 0.05)
    default = gs.partition(MESH, 6, imbalance=0.03, methods=SEARCH)
    with pytest.raises(gs.Interrupted) as caught:
        gs.partition(MESH, 6, imbalance=0.03, methods=SEARCH, time_limit=120, n_jobs=2)
    assert caught.value.result.value <= default.value


TREES = {
    "hull": (ncut(), nx.gnp_random_graph(22, 0.3, 1)),
    "branch_and_cut": (ncut(), nx.gnp_random_graph(28, 0.3, 1)),
    "semidefinite": (-cut(), nx.gnp_random_graph(80, 0.5, 2)),
}


@pytest.mark.parametrize("key", TREES)
def test_a_tree_with_grafted_subtrees_proves_the_optimum(key, eager_lending, batches):
    cost, graph = TREES[key]
    options = {"methods": only("search", key), "time_limit": 120, "enumerate_up_to": 12}
    found = gs.minimize(cost, graph, n_jobs=3, **options)
    results = [result for batch in batches for result in batch.results(patience=60)]
    assert any(hasattr(first, "n_splits_when_lent") for first, *_ in results)
    assert found.guarantee is gs.Guarantee.EXACT
    found.verify()
    assert found.value == gs.minimize(cost, graph, time_limit=120).value


def test_the_cycles_that_other_jobs_add_are_renumbered(eager_lending, batches, monkeypatch):
    monkeypatch.setattr(lending, "SHORTEST_LOAN", 2.0)  # since the first program takes a while
    monkeypatch.setattr(lending, "LONGEST_LOAN", 2.0)
    graph = nx.gnp_random_graph(25, 0.6, 1)
    found = gs.minimize(-cut(), graph, methods=only("branch_and_cut"), time_limit=120, n_jobs=3)
    subtrees = [result[0] for batch in batches for result in batch.results(patience=60)]
    assert any(each.findings.cuts for each in subtrees)
    assert found.guarantee is gs.Guarantee.EXACT
    found.verify()


def test_a_borrower_knows_the_incumbent_and_improves_it(eager_lending):
    def grow(best, budget):
        known = best.value
        best.offer(np.arange(4) < 2)
        budget.charge(0.5)
        return known

    best = Incumbent(Problem.of_set(ncut(), gs.as_graph(nx.path_graph(4))))
    best.offer(np.arange(4) < 1)
    lender = lending.Lender(best)
    with using_jobs(2):
        lender.lend([["branch"]], [grow], budget := Budget.of(0, 60))
        assert lender.collect(budget, is_idle=True) == [(["branch"], 1 + 1 / 5)]
    assert (best.value, budget.spent) == (2 / 3, 0.5)


def test_no_branch_is_lent_without_a_time_limit(eager_lending, batches):
    found = gs.minimize(*TREES["semidefinite"], n_jobs=2, methods=only("search", "semidefinite"))
    assert len(found.certificate.refutations[0].duals) > 20
    assert not batches


@pytest.mark.parametrize("key", ["branch_and_cut", "semidefinite"])
def test_the_branches_of_jobs_that_fail_are_taken_back(key, eager_lending, monkeypatch):
    monkeypatch.setattr(jobs, "_work", lambda *_: 1 / 0)
    with pytest.warns(RuntimeWarning, match="the other jobs failed.*ZeroDivisionError"):
        found = gs.minimize(*TREES[key], methods=only("search", key), time_limit=120, n_jobs=2)
    assert found.guarantee is gs.Guarantee.EXACT
    found.verify(n_jobs=1)


def test_a_problem_that_cannot_be_pickled_is_solved_by_one_job(eager_lending):
    cost, graph = TREES["branch_and_cut"]
    graph = nx.relabel_nodes(graph, {0: threading.Lock()})
    with pytest.warns(RuntimeWarning, match="cannot pickle"):
        found = gs.minimize(cost, graph, methods=only("branch_and_cut"), time_limit=120, n_jobs=2)
    assert found.guarantee is gs.Guarantee.EXACT


def _refuse(wrong, leaves):
    for leaf in leaves:
        time.sleep(1e-3)  # so that batches come back before the caller has finished
        if leaf == wrong:
            raise gs.CertificateError(f"leaf {leaf}")


@pytest.mark.parametrize("wrong", [0, 1, 2, 3, 57, 99])
def test_a_wrong_leaf_is_found_whoever_checks_it(wrong, monkeypatch, batches):
    monkeypatch.setattr(sharing, "CHECKING_ALONE", 0.0)
    monkeypatch.setattr(sharing, "CHECKING_SLICE", 1e-9)
    with joblib.parallel_config("threading"), using_jobs(3):
        with pytest.raises(gs.CertificateError, match=f"leaf {wrong}$"):
            sharing.check_leaves(_refuse, wrong, range(100))
        assert batches or wrong == 0


@pytest.mark.parametrize("key", TREES)
def test_verify_shares_the_leaves_among_the_jobs_of_the_call(key, monkeypatch, batches):
    monkeypatch.setattr(sharing, "CHECKING_ALONE", 0.0)
    monkeypatch.setattr(lending, "WORK_BEFORE_LENDING", 1e9)
    methods = only("search", key)
    found = gs.minimize(*TREES[key], methods=methods, time_limit=120, enumerate_up_to=12, n_jobs=2)
    batches.clear()  # of the search
    with joblib.parallel_config("threading"):
        found.verify(n_jobs=1)
        assert not batches
        found.verify()
        assert n_done(batches) and all(batches[0].results())


def test_a_cluster_gets_the_problem_once_and_may_lose_a_worker(brief_islands, batches, monkeypatch):
    distributed = pytest.importorskip("distributed")
    one_search = search_with(SearchOptions(quick_pass=False))
    options = {"n_clusters": 6, "imbalance": 0.03, "methods": [one_search]}
    alone = gs.partition(MESH, **options)
    monkeypatch.setattr(sharing, "PATIENCE_SECONDS", 120.0)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        delivered = []
        register, send = client.register_plugin, Jobs.send

        def counting(*arguments, **keywords):
            delivered.append(arguments)
            return register(*arguments, **keywords)

        def losing_a_worker(self, function, shared, tasks, prefer):
            if len(batches) == 1:
                tasks = [(_die_once(task[0]), *task[1:]) for task in tasks]
            return send(self, function, shared, tasks, prefer)

        monkeypatch.setattr(client, "register_plugin", counting)
        monkeypatch.setattr(Jobs, "send", losing_a_worker)
        before = set(client.run(os.getpid).values())
        with joblib.parallel_config("dask"):
            together = gs.partition(MESH, **options)
        assert len(before - set(client.run(os.getpid).values())) == 1

    assert np.array_equal(together.labels, alone.labels)
    assert n_done(batches) == len(batches) >= 2
    assert len(delivered) == 1


def _die_once(function):
    def dying(*arguments):
        import distributed

        client = distributed.get_client()
        if not client.get_metadata("has died", False):
            client.set_metadata("has died", True)
            os._exit(1)
        return function(*arguments)

    return dying
