"""Large multicuts, and which costs get the moves for quadratic ones."""

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import cut, map_equation, modularity, size, sum_over_parts
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.search import starts
from graphseg.solve.methods.search.multicut import graded_contraction, transcribe
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, Start
from graphseg.solve.methods.search.solve import _multilevel
from graphseg.solve.posing import pose_partition


def multilevel_of(cost, graph):
    problem = pose_partition(read_partition_arguments(gs.as_graph(graph), None, cost))
    return _multilevel(Incumbent(problem), Budget.of(0), DEFAULT_OPTIONS)


def test_thousands_of_frustrated_squares_are_all_solved(monkeypatch):
    # A square must cut its edge of -4 and its edge of 1, or else nothing.
    n_squares = 4100
    tails = np.arange(4 * n_squares)
    heads = tails + np.tile([1, 1, 1, -3], n_squares)
    signs = {"sign": np.tile([3, 1, 2, -4], n_squares)}
    graph = gs.Graph.from_edges(len(tails), tails, heads, edge_attributes=signs)
    made = []

    def counted(multilevel):
        made.append(multilevel)
        return graded_contraction(multilevel)

    monkeypatch.setitem(starts.STARTS, Start.GRADED_CONTRACTION, counted)
    assert gs.partition(graph, cost=cut("sign")).value == -3 * n_squares
    assert made


def test_transcription_takes_each_side_of_one_cluster_from_another_parent():
    signs = {"sign": [-1, 5, 5, 5, -2]}
    path = gs.Graph.from_edges(6, range(5), range(1, 6), edge_attributes=signs)
    one, other = np.array([1, 0, 0, 0, 0, 0]), np.array([0, 0, 0, 0, 0, 1])
    assert transcribe(multilevel_of(cut("sign"), path), one, other).rank.cost == -3


@pytest.mark.parametrize(
    "cost",
    [
        map_equation(),
        modularity().subject_to(size() <= 9),
        cut() + sum_over_parts(size() ** 3),
        cut() - sum_over_parts(size() ** 2),
        sum_over_parts(cut() * size() - size() ** 2),
        sum_over_parts(cut() + size() ** 2 + 1),
    ],
)
def test_other_costs_keep_their_program(cost):
    assert multilevel_of(cost, nx.karate_club_graph()).objective.quadratic is None
