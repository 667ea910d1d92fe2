"""The moves for quadratic costs, and transcription, against exact values of whole partitions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphseg as gs
from graphseg.costs import cut, modularity, size, sum_over_parts
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.search.multicut import transcribe
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS
from graphseg.solve.methods.search.quadratic import move_nodes
from graphseg.solve.methods.search.solve import _multilevel
from graphseg.solve.posing import pose_partition

N_NODES = 7
LABELS = st.lists(st.integers(0, 3), min_size=N_NODES, max_size=N_NODES).map(np.array)
MULTICUTS = [cut("sign"), -3 * cut("sign")]
WITH_MASSES = [modularity(), modularity(2.5), cut() + sum_over_parts(size() ** 2) / 4]


@st.composite
def graphs(draw):
    pairs = st.sampled_from(list(itertools.combinations(range(N_NODES), 2)))
    ends = draw(st.lists(pairs, min_size=1, max_size=14, unique=True))
    signs = np.array([draw(st.sampled_from([-5, -2, -1, 1, 2, 4])) for _ in ends])
    tails, heads = np.transpose(ends)
    return gs.Graph.from_edges(N_NODES, tails, heads, abs(signs), edge_attributes={"sign": signs})


def searched(cost, graph):
    problem = pose_partition(read_partition_arguments(graph, None, cost))
    return problem, _multilevel(Incumbent(problem), Budget.of(0), DEFAULT_OPTIONS)


@given(graphs(), st.sampled_from(MULTICUTS + WITH_MASSES), LABELS, LABELS)
def test_the_factors_give_the_difference_of_any_two_partitions(graph, cost, one, other):
    problem, multilevel = searched(cost, graph)
    columns, (of_edges, of_masses) = multilevel.graph, multilevel.objective.quadratic

    def paid(labels):
        is_cut = labels[columns.tail] != labels[columns.head]
        masses = np.bincount(labels, columns.mass.sum(axis=1))
        return (of_edges * columns.weight[is_cut].sum() + of_masses * (masses**2).sum()) / 2

    expected = problem.value(one) - problem.value(other)
    assert paid(one) - paid(other) == pytest.approx(expected, abs=1e-9)


@given(graphs(), st.sampled_from(MULTICUTS), LABELS, st.integers(0, 3))
def test_no_single_move_gains_after_a_multicuts_moves(graph, cost, start, n_sweeps):
    problem, multilevel = searched(cost, graph)
    quadratic, order = multilevel.objective.quadratic, np.arange(N_NODES)
    heat = np.full(n_sweeps, 2.0)
    labels, _ = move_nodes(multilevel.graph, quadratic, start, order, np.inf, heat, multilevel.rng)
    value = problem.value(labels)
    for node, label in itertools.product(order, [*set(labels), N_NODES]):
        assert problem.value(np.where(order == node, label, labels)) >= value


@given(graphs(), st.sampled_from(WITH_MASSES), LABELS)
def test_greedy_moves_never_lose(graph, cost, start):
    problem, multilevel = searched(cost, graph)
    quadratic, order = multilevel.objective.quadratic, np.arange(N_NODES)
    cold = np.zeros(0)
    labels, _ = move_nodes(multilevel.graph, quadratic, start, order, np.inf, cold, multilevel.rng)
    assert problem.value(labels) <= problem.value(start)


@given(graphs(), st.sampled_from(MULTICUTS), LABELS, LABELS)
def test_transcription_is_no_worse_than_either_partition(graph, cost, one, other):
    problem, multilevel = searched(cost, graph)
    child = transcribe(multilevel, one, other).labels
    assert problem.value(child) <= min(problem.value(one), problem.value(other))
