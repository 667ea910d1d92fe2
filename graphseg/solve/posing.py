"""From the checked arguments of `partition` to its problem."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from graphseg._arrays import Array, Floats
from graphseg._errors import NeedsArgumentError
from graphseg.costs.algebra import Atom, Cost, Inequality
from graphseg.costs.compile.sums import GraphAtom
from graphseg.costs.partition.cost import partition_cost
from graphseg.costs.partition.outer import split_outer_function
from graphseg.graph.core import Graph
from graphseg.solve.cluster_count import trivial_choice
from graphseg.solve.core.constraints import obstacle
from graphseg.solve.core.pairwise import PairwiseTerms
from graphseg.solve.core.problem import CostCore, Problem
from graphseg.solve.driver import reduced
from graphseg.solve.method import Bounding, Method
from graphseg.solve.methods.table import is_built_in
from graphseg.solve.outcome import MAX_NAMED_CONSTRAINTS, infeasibility


class PartitionArguments(NamedTuple):
    """The arguments of `partition`, checked, with their defaults filled in.

    Attributes
    ----------
    cost
        The cost, with the constraints that `imbalance` stands for.
    n_clusters
        The number that was given, or that other arguments imply. None leaves it to the cost.
    names
        The caller's name for each label from 0. It is empty if the caller named none.
    fixed
        The label of each seed, and -1 for any other node.
    unary
        What each node pays for each label. It has no columns if there are no such terms.
    start
        The labels to improve, with each seed at its own, if any were given.
    label_limits
        The limits on each label's part that unequal `shares` stand for.
    pairwise
        What the edges pay by a table, if they do. The cost then has only its constraints.
    """

    graph: Graph
    cost: Cost
    n_clusters: int | None
    names: Array
    fixed: Array
    unary: Floats
    start: Array | None
    enumerate_up_to: int
    label_limits: tuple[tuple[Inequality, ...], ...] = ()
    pairwise: PairwiseTerms | None = None

    @property
    def is_in_two(self) -> bool:
        """Whether there are exactly two clusters. With unary terms, one could be empty."""
        return self.n_clusters == 2 and not self.unary.size


def pose_partition(arguments: PartitionArguments) -> Problem:
    """Return a call's problem. Where the cost cannot choose how many clusters, a start does."""
    problem = _problem_with_core(arguments, {})
    if arguments.start is None or problem.n_parts is not None or not trivial_choice(problem):
        return problem
    n_started = int(arguments.start.max()) + 1
    if n_started == 2:  # which is another kind of problem, with its own reading of the cost
        return _problem_with_core(arguments._replace(n_clusters=2), problem.canonical.atoms)
    return _with_n_parts(problem, n_started)


def check_worth_solving(problem: Problem) -> None:
    """Refuse a problem whose answer is trivial on any graph, or that has none."""
    choice = trivial_choice(problem) if problem.n_parts is None else None
    if choice:
        raise NeedsArgumentError(
            f"{problem.cost} is least on {choice}, so it cannot choose the number k of "
            "clusters, as modularity can",
            ("n_clusters", ...),
        )
    reason = obstacle(problem)
    if reason:
        raise infeasibility(problem, reason)


def check_table_is_supported(problem: Problem, methods: Sequence[Method], is_timed: bool) -> None:
    """Refuse a table of costs between labels, if no method takes it with the constraints."""
    if problem.pairwise is None:
        return
    solved = reduced(problem)
    is_constrained = solved.relaxed is not solved

    def serves(method: Method) -> bool:
        if not is_built_in(method):
            return method.applies(problem, is_timed)
        keeps_constraints = method.bounding is Bounding.USES_CONSTRAINTS
        return method.applies(solved, is_timed) and (keeps_constraints or not is_constrained)

    if any(map(serves, methods)):
        return
    if not is_constrained:
        raise ValueError("none of the methods supports pairwise, a table of costs between labels")
    constraints = ", ".join(map(str, problem.cost.constraints[:MAX_NAMED_CONSTRAINTS]))
    raise ValueError(
        f"pairwise is not supported here with {constraints}: only branch and cut takes a table "
        "with such constraints, on a small problem, or on a somewhat larger one under a time_limit"
    )


def _problem_with_core(arguments: PartitionArguments, known: dict[Atom, GraphAtom]) -> Problem:
    """Pose the cost, and also its core if it is a rising function of a simpler one."""
    cost = arguments.cost
    problem = _problem_of(cost, arguments, known)
    atoms = dict(problem.canonical.atoms)
    # Unary terms stand outside any function of the cost, so only a constant can be taken off.
    only_shifts = arguments.unary.size > 0
    split = split_outer_function(
        cost.objective, arguments.graph, atoms, arguments.is_in_two, only_shifts
    )
    if split is None:
        return problem
    of_core = _problem_of(split.core.subject_to(*cost.constraints), arguments, atoms)
    return attrs.evolve(problem, core=CostCore(of_core, split.outer))


def _problem_of(cost: Cost, arguments: PartitionArguments, known: dict[Atom, GraphAtom]) -> Problem:
    """Pose one cost, of whose atoms some may be `known` on the graph."""
    reading = partition_cost(
        cost, arguments.graph, arguments.is_in_two, known, arguments.label_limits
    )
    problem = Problem.of_partition(
        reading,
        arguments.n_clusters,
        arguments.fixed,
        arguments.unary,
        arguments.enumerate_up_to,
        arguments.pairwise,
    )
    return attrs.evolve(problem, label_limits=arguments.label_limits)


def _with_n_parts(problem: Problem, n_parts: int) -> Problem:
    """Settle the number of parts, of a problem and of its core."""
    core = problem.core
    if core is not None:
        core = core._replace(problem=_with_n_parts(core.problem, n_parts))
    return attrs.evolve(problem, n_parts=n_parts, core=core)
