"""Ctrl-C keeps the best result so far."""

import pickle

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import cut, modularity, ncut, sqrt, together
from graphseg.solve.scheduler import Worker

GRAPH = nx.gnp_random_graph(70, 0.3, 1)


@pytest.fixture
def ctrl_c_once_bounded(monkeypatch):
    """Ctrl-C comes in the first turn that begins with a solution and a bound."""
    take_turn = Worker.take_turn

    def interrupted(worker, best, turn):
        if np.isfinite(best.value - best.lower_bound) and best.lower_bound != 0:
            raise KeyboardInterrupt
        return take_turn(worker, best, turn)

    monkeypatch.setattr(Worker, "take_turn", interrupted)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gs.minimize(ncut(), GRAPH),
        lambda: gs.minimize(sqrt(ncut()).subject_to(together([0, 1])), GRAPH),
        lambda: gs.improve(ncut(), GRAPH, range(30)),
        lambda: gs.partition(GRAPH, cost=modularity(), time_limit=600),
    ],
)
def test_the_result_so_far_has_a_bound_that_verifies(call, ctrl_c_once_bounded):
    with pytest.raises(gs.Interrupted, match=r"\.result: .*BOUNDED") as caught:
        call()
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert result.guarantee is gs.Guarantee.BOUNDED
    result.verify()


def test_what_the_interrupted_turn_has_offered_is_kept():
    def run(problem, best, budget):
        best.offer(np.array([0, 0, 1, 1, 2, 2]))
        raise KeyboardInterrupt

    with pytest.raises(gs.Interrupted) as caught:
        gs.partition(
            nx.path_graph(6),
            cost=cut(),
            seeds={0: "a", 2: "b", 5: "c"},
            methods=[gs.Method("mine", run)],
        )
    assert "".join(caught.value.result.labels) == "aabbcc"


def test_there_is_no_result_before_the_first_solution():
    def run(problem, best, budget):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="no solution had been found") as caught:
        gs.partition(GRAPH, 3, methods=[gs.Method("mine", run)])
    assert caught.value.result is None
    assert type(caught.value.__cause__) is KeyboardInterrupt


@pytest.mark.parametrize(
    ("call", "arguments"), [(gs.minimize, ()), (gs.improve, ([0],)), (gs.n_best, (2,))]
)
def test_ctrl_c_while_a_set_is_being_posed_leaves_no_result(call, arguments, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("graphseg.solve.core.problem.Problem.of_set", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        call(gs.costs.ncut(), nx.path_graph(4), *arguments)
    assert isinstance(caught.value, gs.Interrupted)
    assert caught.value.result is None
