"""Time limits, Ctrl-C and memory. No test here measures a time."""

import _thread
import itertools
import signal
import threading
import time
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import graphseg as gs
from graphseg import _clock, _factors, _jit
from graphseg.costs import (
    cut,
    from_function,
    hypercut,
    mass,
    minimum,
    ncut,
    node_boundary,
    size,
    sqrt,
    within,
)
from graphseg.costs.compile.gadgets import GroupReducer
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget
from graphseg.solve.driver import solve
from graphseg.solve.posing import pose_partition

GRID = gs.as_graph(nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 9)))
TERMS = np.random.default_rng(0).normal(size=(81, 3))
SMALL = nx.gnm_random_graph(12, 30, seed=0)
EXACT_CALLS = {
    "enumeration": lambda **x: gs.minimize(ncut(), SMALL, **x),
    "a global minimum cut": lambda **x: gs.minimize(sqrt(cut()), GRID, **x),
    "a minimum cut": lambda **x: gs.minimize(cut() + mass(TERMS[:, 0]), GRID, **x),
    "Dinkelbach": lambda **x: gs.minimize(size() / within(), GRID, **x),
    "parametric chain": lambda **x: gs.minimize(
        cut() / size() ** 2, GRID, include=[0], exclude=[80], **x
    ),
    "every partition": lambda **x: gs.partition(SMALL, 3, **x),
    "two labels": lambda **x: gs.partition(GRID, unary=3 * TERMS[:, :2], **x),
    "expansion moves": lambda **x: gs.partition(GRID, unary=TERMS, **x),
}


@pytest.fixture
def hasty_clock(monkeypatch):
    """Each look at the clock finds that a second has passed."""
    seconds = itertools.count()
    monkeypatch.setattr(_clock, "now", lambda: next(seconds))


@pytest.mark.parametrize("name", EXACT_CALLS)
def test_an_exact_method_is_cut_off_and_leaves_an_honest_result(name, hasty_clock):
    best = EXACT_CALLS[name]()
    assert best.guarantee is gs.Guarantee.EXACT
    assert EXACT_CALLS[name](time_limit=0).guarantee is not gs.Guarantee.EXACT
    for limit in 3, 6, 12, 24:
        result = EXACT_CALLS[name](time_limit=limit)
        assert result.lower_bound <= best.value <= result.value
        result.verify()


@pytest.mark.parametrize("n_nodes", [12, 81])
def test_a_slow_function_is_called_only_a_few_times_after_the_limit(n_nodes, hasty_clock):
    calls = []
    count = from_function(lambda _, mask: calls.append(1) or mask.sum())
    gs.minimize((cut() + count).subject_to(count >= 1), nx.path_graph(n_nodes), time_limit=5)
    assert 0 < len(calls) < 100


def test_compiling_puts_the_deadline_off():
    budget, began = Budget.of(0, 100), time.monotonic()
    deadline, paused = budget.deadline, _clock.PAUSES.seconds
    _jit.kernel(eval("lambda x: x + 1"))(1)
    compiling = _clock.PAUSES.seconds - paused
    assert 0 < compiling <= time.monotonic() - began
    assert budget.deadline == pytest.approx(deadline + compiling, abs=1e-6)
    assert budget.time_left == pytest.approx(budget.deadline - time.monotonic(), abs=compiling / 2)


@pytest.fixture
def ctrl_c():
    """Press Ctrl-C once a call has gone to a thread, and see that thread end."""
    before, started, is_over = set(threading.enumerate()), [], threading.Event()

    def press():
        while not is_over.wait(0.3):
            started[:] = set(threading.enumerate()) - before - {presser}
            if started:
                return _thread.interrupt_main()
        return None

    # A shell starts its background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    (presser := threading.Thread(target=press)).start()
    yield
    is_over.set()
    signal.signal(signal.SIGINT, handler)
    for thread in started:
        thread.join(20)
        assert not thread.is_alive()


def test_ctrl_c_cancels_z3(ctrl_c):
    pytest.importorskip("z3")
    from graphseg.testing import S, T, on, prove

    a, b = on(ncut(), S | T), on(ncut(), S & T)
    with pytest.raises(KeyboardInterrupt):
        prove(a * b <= 4 * ncut() * on(ncut(), T) + 7, given=[a <= 2, b <= 2], time_limit=60)


def test_memory_does_not_grow_with_the_pairs_of_labels():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(16, 16))
    pricing = [x for x in gs.METHODS if x.key == "branch_and_price"]

    def peak(n_labels):
        start = np.arange(256) * n_labels // 256
        seeds = {int(np.argmax(start == label)): label for label in range(n_labels)}
        problem = pose_partition(
            read_partition_arguments(gs.as_graph(graph), None, None, seeds=seeds)
        )
        tracemalloc.start()
        try:
            solve(problem, Budget.of(0, effort=0.05), pricing, [start])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(4)
    assert peak(128) < 4 * peak(32)


def test_factors_are_freed_on_the_thread_that_made_them(monkeypatch):
    is_freed, threads = threading.Event(), []

    class Spy:
        def __init__(self, *_, **__):
            threads.append(threading.get_ident())

        def __del__(self):
            threads.append(threading.get_ident())
            is_freed.set()

    monkeypatch.setattr(_factors, "splu", Spy)
    factors = _factors.SymmetricFactors(scipy.sparse.eye_array(20_000))
    assert not is_freed.is_set()
    del factors
    assert is_freed.wait(20)
    assert threads[0] == threads[1] != threading.get_ident()


@pytest.fixture
def all_is_huge(monkeypatch):
    """Under a deadline, no step that cannot be left is expected to end in time."""
    monkeypatch.setattr(Budget, "is_too_late_for", lambda self, work: work > 0 < self.deadline)


def test_groups_get_no_gadgets_when_time_is_short(all_is_huge, monkeypatch):
    monkeypatch.delattr(GroupReducer, "_layout")
    ladder = nx.ladder_graph(150)
    expansion = gs.minimize(node_boundary() / minimum(size(), ~size()), ladder, time_limit=0)
    assert expansion.lower_bound <= 2 / 150 <= expansion.value < 0.1

    triples = hypercut([range(i, i + 3) for i in range(298)])
    halves = gs.partition(nx.empty_graph(300), 2, cost=triples, imbalance=0.1, time_limit=0)
    assert halves.lower_bound <= 2 <= halves.value < 20
    ratio = gs.minimize(triples / minimum(size(), ~size()), nx.empty_graph(300), time_limit=0)
    assert ratio.lower_bound <= 2 / 150 <= ratio.value < 0.2


def test_a_signed_cut_is_sensible_when_time_is_short(all_is_huge, monkeypatch):
    monkeypatch.delattr("graphseg.solve.methods.roof_dual.solve.persistency")
    sides = np.random.default_rng(0).random(81) < 0.5
    signs = np.where(sides[GRID.tails] == sides[GRID.heads], 1, -1)
    result = gs.minimize(cut("sign"), GRID.with_edge_attributes(sign=signs), time_limit=0.05)
    assert result.value == signs[signs < 0].sum()
    result.verify()


@pytest.mark.parametrize("cost", [gs.costs.modularity(), gs.costs.map_equation()])
def test_clusters_are_sensible_when_time_is_short(cost, all_is_huge):
    ring = nx.ring_of_cliques(12, 8)
    cliques = gs.evaluate_partition(cost, ring, np.arange(96) // 8)
    assert gs.partition(ring, cost=cost, time_limit=0).value <= cliques + 0.1 * abs(cliques)


def test_the_deadline_may_fall_between_any_two_looks_at_the_clock(monkeypatch):
    graph = GRID.with_edge_attributes(sign=np.random.default_rng(0).normal(size=GRID.n_edges))
    search = [method for method in gs.METHODS if method.key == "search"]
    for n_looks in range(60):
        seconds = itertools.chain(itertools.repeat(0, 1 + n_looks), itertools.repeat(100))
        monkeypatch.setattr(_clock, "now", seconds.__next__)
        assert gs.partition(graph, cost=cut("sign"), methods=search, time_limit=9).value < 0
