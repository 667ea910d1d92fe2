"""Say how a cost would be minimised."""

from collections.abc import Iterable
from types import EllipsisType
from typing import Any

from graphseg._arrays import Seed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeSet
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem
from graphseg.solve.driver import as_methods
from graphseg.solve.explanation import explanation
from graphseg.solve.method import Method
from graphseg.solve.posing import check_table_is_supported, check_worth_solving, pose_partition


@shows_progress
def explain(
    cost: Cost,
    graph: GraphLike,
    *,
    n_clusters: int | EllipsisType | None = ...,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
    enumerate_up_to: int = ENUMERATE_UP_TO,
    methods: Iterable[Method] | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    **options: Any,
) -> str:
    """Say which methods would be tried in turn, and what each promises.

    Nothing is solved. This explains `minimize`, or `partition` if any argument of that is given.

    Parameters
    ----------
    cost : Cost
        The cost to explain.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    n_clusters : int or None, optional
        If it is given, even as None, `partition` is explained, with what each part pays.
    include, exclude : iterable of nodes, or bool array
        The nodes that must be in the set, and those that must not.
    proper : bool
        Whether the set must leave out at least one node.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    enumerate_up_to : int
        Every set may be tried if at most this many nodes are neither included nor excluded. The
        most allowed is 24.
    methods : iterable of Method, optional
        The methods to consider; by default `METHODS`.
    time_limit : float, optional
        The call's time limit. Some methods run only if there is one.
    rng : int or numpy.random.Generator
        The call's seed, which has no bearing on the methods.
    **options
        The arguments `imbalance`, `node_weights`, `shares`, `seeds`, `unary`, `pairwise` and
        `start` of `partition`.

    Returns
    -------
    str
        Lines to print: the cost, its structure, and each method with its guarantee.

    Raises
    ------
    ValueError
        If `include` or `exclude` is given for a partition, or `minimize` or `partition` would
        refuse the arguments before running any method.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import costs
    >>> print(explain(costs.superpixel_cut(), nx.karate_club_graph()))
    cost:      cut/(within + ~within)
    structure: a function of one cut
    method:    a global minimum cut: EXACT if the cost rises with the cut
    or else:   Dinkelbach's iteration, ...
    >>> print(explain(costs.ncut() + costs.cut(), nx.path_graph(6), n_clusters=3))
    cost:      cut/volume + cut/~volume + cut
    each part: 0.5*cut + cut/volume
    structure: a function of 1 cut and 1 modular term
    method:    enumeration: EXACT
    """
    is_timed = Budget.of(rng, time_limit).deadline is not None
    graph = as_graph(graph, weight)
    if n_clusters is ... and not options:
        problem = Problem.of_set(cost, graph, include, exclude, proper, enumerate_up_to)
    elif graph.mask(include).any() or graph.mask(exclude).any():
        raise ValueError("include and exclude are for a set; a partition takes seeds")
    else:
        count = None if n_clusters is ... else n_clusters
        arguments = read_partition_arguments(
            graph, count, cost, enumerate_up_to=enumerate_up_to, **options
        )
        problem = pose_partition(arguments)
    check_worth_solving(problem)
    methods = as_methods(methods)
    check_table_is_supported(problem, methods, is_timed)
    return explanation(cost, problem, methods, is_timed)
