"""Division of a graph into clusters: balanced, labelled, or as many as fit."""

import math
from collections.abc import Iterable

from numpy.typing import ArrayLike

from graphseg._arrays import Seed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost, as_cost
from graphseg.costs.partition.memory import recalled_cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeValues
from graphseg.graph.labels import Parts, Seeds, as_partition
from graphseg.solve.api.arguments import read_label_choices, read_partition_arguments
from graphseg.solve.api.tables import with_table
from graphseg.solve.cluster_count import split_into_pieces
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem
from graphseg.solve.driver import as_methods, solve
from graphseg.solve.interruption import keeping_the_best
from graphseg.solve.method import Method
from graphseg.solve.outcome import Outcome
from graphseg.solve.parallel.jobs import using_jobs
from graphseg.solve.posing import check_table_is_supported, check_worth_solving, pose_partition
from graphseg.solve.result import Partition


@shows_progress
def partition(
    graph: GraphLike,
    n_clusters: int | None = None,
    *,
    cost: Cost | None = None,
    imbalance: float | None = None,
    node_weights: NodeValues | tuple[NodeValues, ...] | None = None,
    shares: ArrayLike | None = None,
    seeds: Seeds | None = None,
    unary: ArrayLike | None = None,
    pairwise: ArrayLike | None = None,
    start: Parts | None = None,
    weight: str | None = "weight",
    time_limit: float | None = None,
    enumerate_up_to: int = ENUMERATE_UP_TO,
    methods: Iterable[Method] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Partition:
    """Divide the nodes into clusters with a low total cost, and say what was proved about it.

    A cost is written for one set, and is read term by term for a partition. Of a pair g + ~g each
    cluster pays g, so `ncut` becomes the sum of cut/volume. Of a term that is the same on a set and
    its complement it pays half, so `cut` becomes the weight between clusters. It pays any other
    term in full, and a constant counts once. A cost that could be read in two ways is refused;
    `costs.sum_over_parts` states the sum directly, and `explain` shows the reading.
    Every cluster meets the cost's constraints.

    Parameters
    ----------
    graph : graph-like
        The graph, in any form that `as_graph` takes. If it is directed, each cut in the cost must
        be in a pair g + ~g, as in modularity, or in a `sum_over_parts`, or pay by `pairwise`.
    n_clusters : int, optional
        The number of clusters. By default it is the number of `shares`, or of labels in `unary`,
        `pairwise` or `seeds`. With none, the cost decides. Only if it would choose one cluster or
        single nodes on every graph, as `ncut` would, are there as many as in `start`. A number
        above that of the seeds' labels, which must then be integers, adds clusters without a seed.
    cost : Cost, optional
        The cost to minimise. The default is ``costs.ncut()``, but ``costs.cut()`` with `imbalance`,
        `unary` or `pairwise`.
    imbalance : float, optional
        No cluster weighs more than (1 + imbalance) · ⌈total weight / n_clusters⌉, so 3% is 0.03.
        The share is not rounded up unless the weights are whole numbers. An imbalance that would
        let one cluster hold everything is refused.
    node_weights : str, mapping or array_like, or a tuple of several, optional
        The weights that `imbalance` balances, in any form that `costs.mass` takes; 1 counts nodes.
        The default is the node attribute "weight", or "weight_1", "weight_2" and so on, as a METIS
        file gives them, or else 1.
    shares : sequence of float, optional
        With `imbalance`, cluster i gets shares[i] / sum(shares) of the total weight in place of an
        even share, and keeps the label i. If `seeds` or `unary` name the labels, the shares follow
        the order of those: rising for `seeds`, and by column for `unary`.
    seeds : mapping, pandas Series or int array, optional
        Nodes that keep a given label, which may be a number or a string. An array has a label for
        each node, or -1 for none. On a graph made from an image it may be given by pixel, and must
        then leave some pixel free.
    unary : array_like or DataFrame of shape (nodes, labels), optional
        What each node pays for each label. +inf forbids a label, and a label may go unused. A
        DataFrame's index names the nodes, and its columns name the labels. On a graph made from an
        image it may be given by pixel.
    pairwise : array_like or DataFrame of shape (labels, labels), optional
        Each edge of the cut pays its weight times ``pairwise[a, b]``, where a is the label of its
        tail and b of its head, even if they are equal. The tail of an undirected edge is the end
        that comes first among the nodes. +inf forbids two labels on an edge of positive weight. The
        cost must be ``cut()`` or ``cut("name")``. A constraint other than `together` needs a
        problem that is small enough for branch and cut.
    start : partition, optional
        A partition to improve, in any form that `evaluate_partition` takes. The result costs no
        more.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    time_limit : float, optional
        Go on for this many seconds, or until the result is proved best. Compiling does not count
        towards it. A large graph can overrun a short limit, by a few passes over its edges. By
        default a fixed amount of work is done, and the answer is the same each time.
    enumerate_up_to : int
        Every partition may be tried if at most this many nodes have no seed. With more than two
        clusters, that is done on at most 14 such nodes, and only if the work is small.
    methods : iterable of Method, optional
        The methods to try, in order; by default `METHODS`. With ``[mine, *METHODS]``, the built-in
        ones improve and bound the answer of your own.
    rng : int or numpy.random.Generator
        The seed of the search.
    n_jobs : int, optional
        How many cores to use, through joblib; -1 means all. The default is one, unless
        ``joblib.parallel_config`` says otherwise. Without `time_limit`, the answer is the same for
        any number.

    Returns
    -------
    Partition
        The best partition found, as `labels` and `clusters`, with its `value`, a proven
        `lower_bound` on the optimum, and the `guarantee` that follows from those two.

    Raises
    ------
    InfeasibleError
        If no partition with a finite cost meets the constraints, or none was found.
    ValueError
        If the arguments disagree about the number of clusters, or that number is needed and not
        given. Also if the cost can be read in two ways, or if it, the seeds or the terms do not fit
        the graph, or no method takes `pairwise` with this cost.
    Interrupted
        On Ctrl-C. It holds the best result so far, with its bound.

    References
    ----------
    Boykov, Veksler and Zabih (2001). Fast approximate energy minimization via graph cuts. IEEE
    TPAMI 23(11).

    Ishikawa (2003). Exact optimization for Markov random fields with convex priors. IEEE TPAMI
    25(10).

    Kolmogorov (2006). Convergent tree-reweighted message passing for energy minimization. IEEE
    TPAMI 28(10).

    Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected
    communities. Scientific Reports 9.

    Examples
    --------
    >>> import networkx as nx
    >>> partition(nx.ring_of_cliques(3, 4), 3).labels
    array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2])
    >>> from graphseg.costs import cut
    >>> partition(nx.barbell_graph(3, 0), cost=cut(), seeds={0: 7, 5: 2}).labels
    array([7, 7, 7, 2, 2, 2])
    """
    budget = Budget.of(rng, time_limit)
    methods = as_methods(methods)

    def as_result(outcome: Outcome) -> Partition:
        if outcome.best.problem.n_parts is None and outcome.best.value < math.inf:
            split_into_pieces(outcome.best)
        return outcome.partition(arguments.names)

    with using_jobs(n_jobs), keeping_the_best(as_result):
        arguments = read_partition_arguments(
            as_graph(graph, weight),
            n_clusters,
            cost,
            imbalance=imbalance,
            node_weights=node_weights,
            shares=shares,
            seeds=seeds,
            unary=unary,
            pairwise=pairwise,
            start=start,
            enumerate_up_to=enumerate_up_to,
        )
        problem = pose_partition(arguments)
        check_worth_solving(problem)
        check_table_is_supported(problem, methods, is_timed=time_limit is not None)

        starts = [] if arguments.start is None else [arguments.start]
        return as_result(solve(problem, budget, methods, starts))


@shows_progress
def evaluate_partition(
    cost: Cost,
    graph: GraphLike,
    parts: Parts,
    *,
    unary: ArrayLike | None = None,
    pairwise: ArrayLike | None = None,
    weight: str | None = "weight",
) -> float:
    """Return the cost of a partition, read as `partition` reads it.

    Parameters
    ----------
    cost : Cost
        The cost to evaluate.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    parts : partition
        A label for each node in order, a mapping from nodes to labels, the name of a node
        attribute, a collection of sets of nodes, or a result of graphseg's or igraph's, whose nodes
        are matched by name.
    unary : array_like or DataFrame of shape (nodes, labels), optional
        What each node pays for each label, as in `partition`.
    pairwise : array_like or DataFrame of shape (labels, labels), optional
        What an edge of the cut pays for the labels at its ends, as in `partition`.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.

    Returns
    -------
    float
        The value; +inf if the cost is undefined on a cluster, or a cluster fails a constraint.

    Raises
    ------
    ValueError
        If a node is in no cluster or in two, `unary` or `pairwise` lacks a label, or the cost can
        be read in two ways or does not fit the graph.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg.costs import cut
    >>> evaluate_partition(cut(), nx.path_graph("abcd"), [{"a"}, {"b", "c"}, {"d"}])
    2.0
    """
    graph = as_graph(graph, weight)
    choices = read_label_choices(graph, unary=unary, pairwise=pairwise)
    cost, edges = with_table(as_cost(cost), graph, choices.table)
    given = as_partition(graph, parts, "the partition")
    labels = choices.numbered(given, "the partition")

    is_in_two = len(given.names) == 2 and not choices.unary.size
    reading = recalled_cost(cost, graph, is_in_two)
    problem = Problem.of_partition(reading, None, choices.fixed, choices.unary, pairwise=edges)
    return problem.value(labels)
