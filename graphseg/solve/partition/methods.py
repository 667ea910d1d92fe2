"""Which method divides a graph: expansion moves, the methods for one set, or the search."""

import math

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._errors import NeedsArgumentError
from graphseg.costs import cut
from graphseg.costs.algebra import Cost
from graphseg.costs.normal import normalise
from graphseg.costs.rounding import nearest
from graphseg.costs.structure import is_symmetric
from graphseg.graph.core import Graph
from graphseg.solve.division import Division
from graphseg.solve.driver import checked, solve
from graphseg.solve.partition import bounds
from graphseg.solve.partition.result import Partition
from graphseg.solve.potts import energy, potts
from graphseg.solve.problem import Problem
from graphseg.solve.search.k_way import search_partition
from graphseg.solve.settings import Settings
from graphseg.solve.solution import InfeasibleError
from graphseg.solve.tolerance import falls_short


def divide(
    cost: Cost,
    graph: Graph,
    n_clusters: int | None,
    pins: Array,
    unary: Floats,
    start: Array | None,
    settings: Settings,
) -> Partition:
    """Return the best partition that the method for this structure finds. See `Division`."""
    if graph.directed and not is_symmetric(normalise(cost, graph).objective):
        raise ValueError(
            f"this graph is directed, so {cost.objective} differs between a set and its "
            "complement; to partition by it, drop the directions"
        )
    # The commonest labelling skips the normal form, which takes a while on a photo's pixels.
    is_labelling = unary.size or len(np.unique(pins[pins >= 0])) == n_clusters
    if is_labelling and cost == cut():
        return _by_expansion(graph, pins, unary, start, settings)
    division = Division.pose(cost, graph, n_clusters, pins, unary)
    if cause := bounds.obstacle(division):
        raise _infeasibility(division, cause)
    starts = [] if start is None else [start]
    weights = bounds.cut_weights(division) if is_labelling else None
    if weights is not None and weights.min(initial=0) >= 0:
        free = _by_expansion(graph.with_weights(weights), pins, unary, start, settings)
        if (value := nearest(division.value(free.labels))) < math.inf:
            return Partition(free.labels, value, graph, min(free.lower_bound, value))
        if n_clusters != 2 or unary.size:
            return _by_search(division, [*starts, free.labels], settings, free.lower_bound)
    if n_clusters is None:
        return _as_many_as_fit(division, start, settings)
    if n_clusters == 2 and not unary.size:
        return _in_two(division, starts, settings)
    return _by_search(division, starts, settings)


def needs_count(cause: str) -> NeedsArgumentError:
    """Return the error that asks for the number of clusters."""
    return NeedsArgumentError(cause, ("n_clusters", ...))


def _by_expansion(
    graph: Graph, pins: Array, unary: Floats, start: Array | None, settings: Settings
) -> Partition:
    terms = unary if unary.size else np.zeros((graph.n_nodes, pins.max() + 1))
    limit = None if settings.deadline is None else max(settings.time_left, 0)
    labels, bound = potts(graph, terms, pins, start=start, time_limit=limit)
    return Partition(labels, value := energy(graph, terms, labels), graph, min(bound, value))


def _in_two(division: Division, starts: list[Array], settings: Settings) -> Partition:
    """Minimise over one set what it and its complement pay, with the constraints on both."""
    cost, graph, pins = division.share.normal.cost, division.share.graph, division.pins
    atoms, objective = division.share.normal.atoms, cost.objective
    if not is_symmetric(normalise(objective, graph, atoms).objective):
        objective += ~objective
    both = objective.subject_to(*cost.constraints, *(~held for held in cost.constraints))
    problem = Problem(normalise(both, graph, atoms), pins == 1, pins == 0)
    found = checked(solve(problem, settings, starts=[labels == 1 for labels in starts]))
    return Partition(found.mask.astype(np.int64), found.value, graph, found.lower_bound)


def _as_many_as_fit(division: Division, start: Array | None, settings: Settings) -> Partition:
    """Let the cost choose k. If it would choose 1 or all nodes, keep that of the start."""
    n_nodes = division.share.graph.n_nodes
    whole, choice = nearest(division.value(np.zeros(n_nodes, np.int64))), "one cluster"
    if falls_short(bounds.lower_bound(division), whole):
        found = _by_search(division, [] if start is None else [start], settings)
        if falls_short(found.value, whole):
            if not bounds.may_be_singletons(division, found.labels):
                return found
            choice = "singletons"
    if start is None:
        raise needs_count(
            f"{division.share.normal.cost} is least on {choice} here, so it cannot choose the "
            "number k of clusters, as modularity can"
        )
    cost, graph = division.share.normal.cost, division.share.graph
    return divide(cost, graph, start.max() + 1, division.pins, division.unary, start, settings)


def _by_search(
    division: Division, starts: list[Array], settings: Settings, bound: float = -math.inf
) -> Partition:
    graph, count = division.share.graph, division.n_clusters
    is_forced = count == 1 or (count == graph.n_nodes and not division.may_be_empty)
    if is_forced:
        labels = np.where(division.pins < 0, 0, division.pins)
        if count != 1:
            labels[division.pins < 0] = np.setdiff1d(np.arange(graph.n_nodes), division.pins)
    else:
        bound = max(bound, bounds.lower_bound(division))
        labels = search_partition(division, settings, starts, bound)
    exact = division.value(labels)
    if exact == math.inf:
        raise _infeasibility(division, "there is only one to try" if is_forced else None)
    if not math.isfinite(value := nearest(exact)):
        raise ValueError("the least cost overflows a float; rescale the weights")
    # That a cost is not negative goes without saying.
    bound = value if is_forced else -math.inf if bound == 0 < value else bound
    return Partition(labels, value, graph, min(bound, value))


def _infeasibility(division: Division, proof: str | None) -> InfeasibleError:
    cost, count = division.share.normal.cost, division.n_clusters
    wanted = ", ".join([*map(str, cost.constraints), f"{cost.objective} < inf"])
    wanted += " along with the other clusters of a partition" + f" into {count}" * bool(count)
    if proof:
        return InfeasibleError(f"no set meets {wanted}: {proof}", is_proved=True)
    return InfeasibleError(
        f"no set was found that meets {wanted}; one may exist, and time_limit= searches further"
    )
