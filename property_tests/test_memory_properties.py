"""A reading that is carried over from other graphs is the one that a fresh reading gives."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, minimum, size, volume, within
from graphseg.costs.partition.cost import partition_cost
from graphseg.solve.core.problem import Problem

TOTAL = volume() + ~volume()
TERMS = [
    cut(),
    cut("sign"),
    costs.ncut(),
    costs.ratio_cut(),
    costs.conductance(),
    costs.modularity(),
    cut() / TOTAL,
    cut() / (volume("sign") + ~volume("sign")),
    cut() / (within() + ~within()),
    cut() / (mass("m") + ~mass("m")),
    costs.sqrt(volume() / TOTAL),
    volume() ** 2 / TOTAL,
    # A pair, but only where the total is 4.
    minimum(volume(), TOTAL) + ~minimum(volume(), 4),
    size() ** 2 + 3,
    TOTAL,
]


@st.composite
def partitions(draw):
    n_nodes = draw(st.integers(3, 5))
    node = st.integers(0, n_nodes - 1)
    weight = st.sampled_from([1, 1, 1, 2, 2, 0, 0.3, math.inf])
    edges = draw(
        st.lists(st.tuples(node, node, weight, st.integers(-2, 2)), min_size=1, max_size=4)
    )
    tails, heads, weights, signs = zip(*edges, strict=True)
    graph = gs.Graph.from_edges(
        n_nodes,
        tails,
        heads,
        weights,
        directed=draw(st.integers(0, 3)) == 0,
        node_attributes={"m": np.arange(n_nodes) + draw(st.integers(-1, 1))},
        edge_attributes={"sign": signs},
    )
    return graph, np.arange(n_nodes) % draw(st.integers(2, 3))


def fresh_value(cost, graph, labels):
    reading = partition_cost(cost, graph, is_in_two=labels.max() == 1)
    free = np.full(len(labels), -1)
    return Problem.of_partition(reading, None, free, np.zeros((0, 0))).value(labels)


def outcome(evaluate, *arguments):
    try:
        return evaluate(*arguments)
    except ValueError as error:
        return str(error)


@given(
    st.lists(st.sampled_from(TERMS), min_size=1, max_size=2),
    st.lists(partitions(), min_size=5, max_size=5),
)
def test_a_value_does_not_depend_on_the_graphs_before(terms, cases):
    cost = sum(terms[1:], terms[0])
    for case in cases:
        assert outcome(gs.evaluate_partition, cost, *case) == outcome(fresh_value, cost, *case)
