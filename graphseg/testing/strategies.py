"""Hypothesis strategies for graphs, sets of nodes and costs."""

import math
from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Mask
from graphseg.costs import Cost
from graphseg.graph.core import Graph
from graphseg.testing.formulas import WIDE, Grammar

try:
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError(
        "graphseg's strategies need the extra 'testing': pip install hypothesis"
    ) from error

SMALL_INTEGERS = st.integers(0, 9)


def wide_weights(*, infinite: bool = True) -> st.SearchStrategy[float]:
    """Draw a weight from 1e-12 to 1e12, or zero, or +inf.

    Round values are common, so that sums tie and cancel.

    Parameters
    ----------
    infinite : bool
        Whether +inf may be drawn.

    Returns
    -------
    SearchStrategy of float
        A Hypothesis strategy, for the argument `weights` of `graphs`.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(wide_weights(), math.isinf)
    inf
    """
    rounded = st.sampled_from([*WIDE, *[0.0, math.inf if infinite else 1.0] * 6])
    return rounded | st.integers(-12_000, 12_000).map(lambda power: 10 ** (power / 1000))


@st.composite
def graphs(
    draw: st.DrawFn,
    min_nodes: int = 2,
    max_nodes: int = 8,
    *,
    weights: st.SearchStrategy[float] = SMALL_INTEGERS,
    directed: bool = False,
    loops: bool = True,
    node_attributes: Sequence[str] = (),
    edge_attributes: Sequence[str] = (),
) -> Graph:
    """Draw a graph on the nodes 0..n-1. It may be disconnected, and have isolated nodes.

    Parameters
    ----------
    min_nodes, max_nodes : int
        The least and the greatest number of nodes.
    weights : SearchStrategy
        The strategy for each weight. The default draws whole numbers from 0 to 9; see also
        `wide_weights`.
    directed : bool
        Whether the graph is directed.
    loops : bool
        Whether it may have loops.
    node_attributes, edge_attributes : sequence of str
        The names of attributes to draw. Their values are finite `weights`, and about half of the
        attributes have both signs.

    Returns
    -------
    SearchStrategy of Graph
        A Hypothesis strategy.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(graphs(), lambda graph: graph.n_nodes > 2).n_nodes
    3
    """
    n_nodes = draw(st.integers(min_nodes, max_nodes))
    node = st.integers(0, n_nodes - 1)
    # Short lists are the likeliest, and would leave most graphs in pieces.
    count = draw(st.integers(0, 3 * n_nodes))
    drawn = draw(st.lists(st.tuples(node, node, weights), min_size=count, max_size=count))
    if draw(st.booleans()):
        drawn += [(draw(st.integers(0, v - 1)), v, draw(weights)) for v in range(1, n_nodes)]
    edges = [edge for edge in drawn if loops or edge[0] != edge[1]]
    tails, heads, values = ([edge[k] for edge in edges] for k in range(3))

    def column(length: int) -> list[float]:
        signs = st.sampled_from([1, -1] if draw(st.booleans()) else [1])
        sizes = (draw(weights) for _ in range(length))
        return [draw(signs) * (x if x < math.inf else 1) for x in sizes]

    return Graph.from_edges(
        n_nodes,
        tails,
        heads,
        values,
        directed=directed,
        node_attributes={name: column(n_nodes) for name in node_attributes},
        edge_attributes={name: column(len(edges)) for name in edge_attributes},
    )


def subsets(graph: Graph, *, proper: bool = True) -> st.SearchStrategy[Mask]:
    """Draw a non-empty set of a graph's nodes.

    Parameters
    ----------
    graph : Graph
        The graph whose nodes are drawn.
    proper : bool
        Whether the set must leave out at least one node.

    Returns
    -------
    SearchStrategy of bool array
        A Hypothesis strategy for masks in node order.

    Examples
    --------
    >>> from hypothesis import find
    >>> find(subsets(Graph.from_edges(2, [0], [1])), lambda mask: mask[1])
    array([False,  True])
    """
    nodes = st.sets(st.integers(0, graph.n_nodes - 1), min_size=1, max_size=graph.n_nodes - proper)
    return nodes.map(lambda chosen: np.isin(np.arange(graph.n_nodes), list(chosen)))


@st.composite
def costs(
    draw: st.DrawFn,
    max_atoms: int = 4,
    *,
    node_attributes: Sequence[str] = (),
    edge_attributes: Sequence[str] = (),
    volumes: bool = True,
    functions: bool = False,
    groups: bool = True,
    paired_nodes: int = 0,
) -> Cost:
    """Draw a cost with any atom, operator and constraint, for any graph on the nodes 0..n-1.

    Its masses and its own atoms have terms of either sign from 1e-12 to 1e12, zero and, in a cut,
    infinite. Its limits are often the value on some set, so that they bind or are just met. They
    may also leave no set.

    Parameters
    ----------
    max_atoms : int
        The most atoms to draw for the objective.
    node_attributes, edge_attributes : sequence of str
        Further names that atoms may use. Give the same ones to `graphs`.
    volumes : bool
        Whether to use `volume` and `within`, which refuse a graph with an infinite edge.
    functions : bool
        Whether to use `from_function`, which is never certified.
    groups : bool
        Whether to use `cliques`, `node_boundary` and hyperedges, with penalties of any shape.
    paired_nodes : int
        `together` and `apart` may name so many first nodes, which the graph must then have.

    Returns
    -------
    SearchStrategy of Cost
        A Hypothesis strategy.

    Examples
    --------
    >>> from hypothesis import find
    >>> "/" in str(find(costs(), lambda cost: "/" in str(cost)))
    True
    """

    def pick(options: Sequence[object]) -> object:
        return options[draw(st.integers(0, len(options) - 1))]

    grammar = Grammar(
        pick, node_attributes, edge_attributes, volumes, functions, groups, paired_nodes
    )
    return grammar.cost(max_atoms)
