"""The table of the kinds of constraint, and why counting may show that no partition meets them.

A new kind is a row here and a `Feature`. Methods decline it until they list that feature. Their
bounds still serve, through the relaxation that `Problem.keeping` leaves.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._counts import counted
from graphseg.costs.constraints import connecting_ends
from graphseg.graph.components import components
from graphseg.solve.core.features import Feature
from graphseg.solve.core.limits import Limit, label_limits, node_limits
from graphseg.solve.core.pairs import classes_of, contradictions
from graphseg.solve.core.problem import Problem


class ConstraintKind(NamedTuple):
    """A way to restrict the solutions."""

    feature: Feature
    is_relaxed: bool  # whether the problem is also bounded without it
    obstacles: Callable[[Problem], Iterator[str]]  # reasons why no partition meets it


def obstacle(problem: Problem) -> str | None:
    """Return a reason why no solution is admitted, if counting finds one."""
    if problem.is_as_written:  # the other reasons are about partitions
        return next(contradictions(problem), None)
    kinds = (kind for kind in CONSTRAINT_KINDS if kind.feature in problem.features)
    return next((reason for kind in kinds for reason in kind.obstacles(problem)), None)


def relaxable_constraints(problem: Problem) -> list[Feature]:
    """Return the kinds of constraint that a problem has, and that a relaxation drops."""
    features = (kind.feature for kind in CONSTRAINT_KINDS if kind.is_relaxed)
    return [feature for feature in features if feature in problem.features]


def _fewest_parts(problem: Problem) -> int:
    return 1 if problem.may_be_empty else problem.n_parts or 1


def _most_parts(problem: Problem) -> int:
    return problem.n_parts or problem.graph.n_nodes


def _against_seeds(problem: Problem) -> Iterator[str]:
    fewest = _fewest_parts(problem)
    n_unseeded = fewest - len(np.unique(problem.fixed[~problem.free]))
    n_free = np.count_nonzero(problem.free)
    if fewest > 1 and n_unseeded > n_free:
        yield f"{n_unseeded} clusters have no seed, and {n_free} nodes are free"


def _limits_on_every_part(problem: Problem) -> list[Limit]:
    """Two parts that are posed as a set have the limits of each label among their slacks."""
    limits = node_limits(problem)
    reading = problem.reading
    if not (problem.is_set and reading and reading.label_slacks):
        return limits
    of_every_part = reading.each.slacks
    return [limit for limit in limits if problem.canonical.slacks[limit.position] in of_every_part]


def _against_label_limits(problem: Problem) -> Iterator[str]:
    for label, limits in enumerate(label_limits(problem)):
        for limit in limits:
            if limit.mass[problem.fixed == label].sum() > limit.high:
                yield "the seeds of one label alone are over its share"


def _against_limits(problem: Problem) -> Iterator[str]:
    for limit in _limits_on_every_part(problem):
        if limit.mass.max() > limit.high:
            heaviest = problem.graph.nodes[int(limit.mass.argmax())]
            yield f"node {heaviest!r} alone is over a limit"
        if len(problem.canonical.together):
            class_masses = np.bincount(classes_of(problem), limit.mass)[classes_of(problem)]
            if class_masses.max() > limit.high:
                heaviest = problem.graph.nodes[int(class_masses.argmax())]
                yield f"the nodes that are together with {heaviest!r} are over a limit"
        seeded_masses = np.bincount(problem.fixed + 1, limit.mass)[1:]
        if seeded_masses.max(initial=0) > limit.high:
            yield "the seeds of one label alone are over a limit"
        total = limit.mass.sum()
        if not _fewest_parts(problem) * limit.low <= total <= _most_parts(problem) * limit.high:
            yield f"their limits cannot add up to the graph's total of {total:g}"


def _against_connectivity(problem: Problem) -> Iterator[str]:
    graph = problem.graph
    for constraint in problem.canonical.connected:
        component = components(graph.n_nodes, *connecting_ends(graph, constraint))
        n_components = component.max() + 1
        if n_components == 1:
            continue
        where = "" if constraint.attribute is None else f"by the edges of {constraint}, "
        if not constraint.complemented:
            yield from (where + reason for reason in _against_connected_parts(problem, component))
        # Each part must hold all the components but one, and only two parts can.
        elif _fewest_parts(problem) > (2 if n_components == 2 else 1):
            yield where + "the graph is in pieces, so some cluster's complement is too"


def _against_connected_parts(problem: Problem, component: Array) -> Iterator[str]:
    """A connected part lies in one component, so each component is divided by itself."""
    is_seed = ~problem.free
    placed = np.unique(np.column_stack([problem.fixed[is_seed], component[is_seed]]), axis=0)
    labels, homes = placed.T
    if len(np.unique(labels)) < len(labels):
        yield "the seeds of one label lie in different components of the graph"
    for u, v in problem.canonical.together.tolist():
        if component[u] != component[v]:
            nodes = problem.graph.nodes
            yield f"nodes {nodes[u]!r} and {nodes[v]!r} are together, but in different components"

    # The numbers of parts into which each component may be divided.
    at_most = np.bincount(component).astype(float)
    at_least = np.maximum(np.bincount(homes, minlength=len(at_most)), 1.0)
    for limit in _limits_on_every_part(problem):
        # A limit has a margin for rounding, unless the masses add up with none.
        masses = np.bincount(component, limit.mass)
        if limit.high > 0:
            at_least = np.maximum(at_least, np.ceil(masses / limit.high))
        if limit.low > 0:
            at_most = np.minimum(at_most, np.floor(masses / limit.low))

    is_indivisible = at_least > at_most
    if is_indivisible.any():
        node = problem.graph.nodes[int(is_indivisible[component].argmax())]
        yield f"the component of node {node!r} cannot be divided within the limits"
    if at_least.sum() > _most_parts(problem):
        yield f"the graph's components need at least {counted(int(at_least.sum()), 'cluster')}"
    if at_most.sum() < _fewest_parts(problem):
        yield f"the graph's components can hold at most {counted(int(at_most.sum()), 'cluster')}"


def _none_known(problem: Problem) -> Iterator[str]:
    return iter(())


CONSTRAINT_KINDS = (
    ConstraintKind(Feature.PAIRS, is_relaxed=True, obstacles=contradictions),
    ConstraintKind(Feature.SEEDS, is_relaxed=False, obstacles=_against_seeds),
    ConstraintKind(Feature.INEQUALITIES, is_relaxed=True, obstacles=_against_limits),
    ConstraintKind(Feature.CONNECTIVITY, is_relaxed=True, obstacles=_against_connectivity),
    ConstraintKind(Feature.COUPLED_INEQUALITIES, is_relaxed=True, obstacles=_none_known),
    ConstraintKind(Feature.LABEL_LIMITS, is_relaxed=True, obstacles=_against_label_limits),
)
