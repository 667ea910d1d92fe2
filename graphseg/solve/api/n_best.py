"""The cheapest few sets, in order."""

import warnings
from collections.abc import Iterable
from typing import Any

from graphseg._arrays import Seed
from graphseg._counts import check_count, counted
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeSet
from graphseg.solve.api.minimize import as_starts
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem
from graphseg.solve.driver import as_methods, solve
from graphseg.solve.interruption import Interrupted, keeping_the_best
from graphseg.solve.method import Method
from graphseg.solve.outcome import Outcome
from graphseg.solve.parallel.jobs import using_jobs
from graphseg.solve.posing import check_worth_solving
from graphseg.solve.ranking.result import RankedSolution
from graphseg.solve.ranking.solve import Ranking

# The best set may take this share of a time limit, if others are wanted too.
SHARE_OF_THE_BEST = 0.6


@shows_progress
def n_best(
    cost: Cost,
    graph: GraphLike,
    n: int,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    start: NodeSet | None = None,
    weight: str | None = "weight",
    time_limit: float | None = None,
    enumerate_up_to: int = ENUMERATE_UP_TO,
    methods: Iterable[Method] | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> list[RankedSolution]:
    """List the n cheapest sets in rising order, and say what was proved about each.

    The bound of each holds for all sets but the earlier ones. So the optimum is unique if the
    second's `lower_bound` is above the first's `value`.

    Under a symmetric cost, a set and its complement count once, as the smaller of the two. Seeds
    break the symmetry, and so does a constraint that treats the two sides differently.

    Parameters
    ----------
    cost : Cost
        The cost to minimise, with any constraints from `Cost.subject_to`.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    n : int
        How many sets to list.
    include, exclude, proper, start, weight : optional
        As in `minimize`.
    time_limit, enumerate_up_to, methods, rng, n_jobs : optional
        As in `minimize`. The time limit is for the whole list.

    Returns
    -------
    list of RankedSolution
        The sets, of which there are fewer than n if fewer have a finite cost. A warning says if the
        list is short and more may exist.

    Raises
    ------
    InfeasibleError
        If no set with a finite cost meets the constraints, or none was found.
    ValueError
        If n is no positive integer, and as for `minimize`.
    Interrupted
        On Ctrl-C. Its `result` is the list so far, or None if that is empty.

    References
    ----------
    Lawler (1972). A procedure for computing the K best solutions to discrete optimization problems
    and its application to the shortest path problem. Management Science 18(7).

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg.costs import ncut
    >>> best, second = n_best(ncut(), nx.path_graph(6), 2)
    >>> second
    RankedSolution(value=0.4762, 2 of 6 nodes, after 1 set, EXACT)
    >>> second.lower_bound > best.value
    True
    """
    check_count(n, "n")
    budget = Budget.of(rng, time_limit)
    share = SHARE_OF_THE_BEST if n > 1 else 1.0
    of_the_best = Budget.of(rng, None if time_limit is None else share * time_limit)
    methods = as_methods(methods)

    def as_list(outcome: Outcome) -> Any:
        return Ranking(outcome.solution()).solutions()

    with using_jobs(n_jobs):
        with keeping_the_best(as_list):
            graph = as_graph(graph, weight)
            problem = Problem.of_set(cost, graph, include, exclude, proper, enumerate_up_to)
            check_worth_solving(problem)
            starts = as_starts(problem, start)
            ranking = Ranking(solve(problem, of_the_best, methods, starts).solution())
        try:
            may_be_more = n == 1 or ranking.extend(n, methods, budget, starts)
        except KeyboardInterrupt as ctrl_c:
            so_far: Any = ranking.solutions()
            raise Interrupted(so_far) from ctrl_c
        solutions = ranking.solutions()

    if len(solutions) < n and may_be_more:
        found = counted(len(solutions), "set")
        message = f"found only {found}; more may exist, and time_limit= searches further"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return solutions
