"""Minimise a cost over sets, or improve one set."""

from collections.abc import Iterable

import attrs
import numpy as np

from graphseg._arrays import Mask, Seed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeSet
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import ENUMERATE_UP_TO, Problem
from graphseg.solve.driver import as_methods, solve
from graphseg.solve.improvement import improved
from graphseg.solve.interruption import keeping_the_best
from graphseg.solve.method import Method
from graphseg.solve.outcome import Outcome
from graphseg.solve.parallel.jobs import using_jobs
from graphseg.solve.posing import check_worth_solving
from graphseg.solve.result import Solution


@shows_progress
def minimize(
    cost: Cost,
    graph: GraphLike,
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
) -> Solution:
    """Find the non-empty set of nodes with the least cost, and say what was proved about it.

    The structure of the cost decides which methods run, and `explain` lists them. They run in turn
    until a lower bound meets the best set, or the work is spent.

    Parameters
    ----------
    cost : Cost
        The cost to minimise, with any constraints from `Cost.subject_to`.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    include, exclude : iterable of nodes, or bool array
        The nodes that must be in the set, and those that must not.
    proper : bool
        Whether the set must leave out at least one node.
    start : iterable of nodes, or bool array, optional
        A set to improve. The result costs no more. Nodes of `include` and `exclude` are first moved
        to their sides, and the search tries to repair a start that fails a constraint.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    time_limit : float, optional
        Go on for this many seconds, or until the result is proved best. Compiling does not count
        towards it. A large graph can overrun a short limit, by a few passes over its edges. By
        default a fixed amount of work is done, and the answer is the same each time.
    enumerate_up_to : int
        Every set may be tried if at most this many nodes are neither included nor excluded. The
        most allowed is 24.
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
    Solution
        The best set found, as `nodes` and `mask`, with its `value`, a proven `lower_bound` on the
        optimum, and the `guarantee` that follows from those two.

    Raises
    ------
    InfeasibleError
        If no set with a finite cost meets the constraints, or none was found.
    ValueError
        If `include` and `exclude` leave no set to choose, the cost does not fit the graph, or the
        least cost is outside the range of floats. The last also applies to a part of the cost, if
        the set was not proved best.
    Interrupted
        On Ctrl-C. It holds the best result so far, with its bound.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg.costs import size, within
    >>> minimize(size() / within(), nx.karate_club_graph(), weight=None, proper=False)
    Solution(value=0.1905, 16 of 34 nodes, EXACT)
    """
    budget = Budget.of(rng, time_limit)
    with using_jobs(n_jobs), keeping_the_best(Outcome.solution):
        graph = as_graph(graph, weight)
        problem = Problem.of_set(cost, graph, include, exclude, proper, enumerate_up_to)
        check_worth_solving(problem)
        return solve(problem, budget, as_methods(methods), as_starts(problem, start)).solution()


def as_starts(problem: Problem, start: NodeSet | None) -> list[Mask]:
    """Check the argument `start`, and move each seed to its own side."""
    if start is None:
        return []
    mask = np.where(problem.free, problem.graph.mask(start), problem.include)
    if not problem.admits(mask):
        raise ValueError("start must not be empty or, if proper, the whole graph")
    return [mask]


@shows_progress
def improve(
    cost: Cost,
    graph: GraphLike,
    nodes: NodeSet,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
    time_limit: float | None = None,
    rng: Seed = 0,
) -> Solution:
    """Find a set that costs no more than a given one.

    The search starts from `nodes`, but the result is the best set found, however far away. If the
    cost has an exact method, that is its minimiser. To stay near `nodes`, fix some with `include`
    and `exclude`, or limit the moves: with ``inside = mass(dict.fromkeys(nodes, 1))``, the number
    of nodes that change sides is ``size() - inside + ~inside``.

    On more than 5,000 edges, a hard cost with no signed terms gets no proof unless there is a
    `time_limit`. On more than 200,000, a small set is then searched for only in its neighbourhood,
    for as long as it stays small, so that the time depends little on the size of the graph.

    Parameters
    ----------
    cost : Cost
        The cost to lower, with any constraints from `Cost.subject_to`.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    nodes : iterable of nodes, or bool array
        The set to improve.
    include, exclude : iterable of nodes, or bool array
        The nodes that must be in the set, and those that must not.
    proper : bool
        Whether the set must leave out at least one node.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    time_limit : float, optional
        Then go on from the improved set as `minimize` would: for this many seconds in all, or until
        the result is proved best.
    rng : int or numpy.random.Generator
        The seed of the search.

    Returns
    -------
    Solution
        As from `minimize`. Its `n_moved` counts the nodes that have joined or left the set.

    Raises
    ------
    InfeasibleError
        If no set with a finite cost meets the constraints, or none was found.
    ValueError
        If `nodes` is empty or breaks `include`, `exclude` or `proper`, and as for `minimize`.
    Interrupted
        On Ctrl-C. It holds the best result so far, with its bound.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import costs
    >>> improve(costs.ncut(), nx.barbell_graph(12, 0), range(10)).nodes == set(range(12))
    True
    """
    budget = Budget.of(rng, time_limit)

    def as_result(outcome: Outcome) -> Solution:
        return _as_solution(start, outcome)

    with keeping_the_best(as_result):
        graph = as_graph(graph, weight)
        problem = Problem.of_set(cost, graph, include, exclude, proper)
        check_worth_solving(problem)
        start = graph.mask(nodes)
        if not problem.admits(start):
            raise ValueError(
                "the set to improve must not be empty or, if proper, the whole graph, "
                "and must respect include and exclude"
            )
        return as_result(improved(problem, start, budget))


def _as_solution(start: Mask, outcome: Outcome) -> Solution:
    mask = _nearer_side(outcome.best, start)
    n_moved = int(np.count_nonzero(mask != start))
    return attrs.evolve(outcome.solution(), mask=mask, n_moved=n_moved)


def _nearer_side(best: Incumbent, start: Mask) -> Mask:
    """Return the best set, or its complement if that costs the same and is nearer to the start."""
    problem = best.problem
    mask = best.mask()
    is_far = 2 * np.count_nonzero(mask != start) > len(mask)
    if is_far and problem.admits(~mask) and problem.exact_value(~mask) == best.exact_value:
        return ~mask
    return mask
