"""From a point of the program to labels, which may improve the incumbent."""

import math

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.graph.components import components, two_colouring
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.methods.branch_and_cut.form import node_costs
from graphseg.solve.methods.branch_and_cut.model.encoding import CutGraph, Model
from graphseg.solve.methods.branch_and_cut.pruning import cheapest_subtree
from graphseg.solve.methods.search.options import LOCAL_OPTIONS
from graphseg.solve.methods.search.solve import QUICK_ROUNDS, SEARCH, default_work, search

# A random rounding draws its threshold from this range.
THRESHOLDS = 0.1, 0.7
_LOCAL = attrs.evolve(LOCAL_OPTIONS, rounds=QUICK_ROUNDS, flow_improve=False, relaxation=False)


def rounded(problem: Problem, model: Model, point: Floats, is_whole: bool) -> list[Array]:
    """Return labels near a point."""
    if model.labels is None:
        graph = model.cut_graph
        is_cut = graph.is_cut.at(point)
        if graph.is_two_way:
            sides = nearest_sides(graph, is_cut)
            return [sides[:-1] != sides[-1]]  # the last node is outside the set
        is_uncut = is_cut < 0.5
        return [components(graph.n_nodes, graph.tails[is_uncut], graph.heads[is_uncut])]

    shares = point[model.labels]
    if not problem.is_set:
        return [shares.argmax(axis=1)]
    if is_whole:
        mask = shares[:, 0] > 0.5
        return [mask, ~mask] if model.is_mirrored else [mask]
    subtree = _subtree(problem, model, shares[:, 0])
    if subtree is not None:
        return [subtree]
    return [] if problem.is_opaque else [Sweep.along(problem, -shares[:, 0]).best()]


def _subtree(problem: Problem, model: Model, shares: Floats) -> Mask | None:
    """Return a connected set near a point, if the set must be one, and each node has a cost."""
    costs = node_costs(problem)
    if costs is None:
        return None
    for side, connection in zip(problem.canonical.connected, model.connections, strict=True):
        if not side.complemented:
            return cheapest_subtree(connection.tails, connection.heads, shares, costs)
    return None


def nearest_sides(graph: CutGraph, is_cut: Floats) -> Mask:
    """Return two sides that follow a fractional cut on a forest of its least fractional edges."""
    doubts = np.minimum(is_cut, 1 - is_cut)
    return two_colouring(graph.n_nodes, graph.tails, graph.heads, is_cut > 0.5, doubts)


def polish(best: Incumbent, model: Model, point: Floats, budget: Budget) -> Steps[None]:
    """Round a point at random, and let a brief local search repair and improve that."""
    problem = best.problem
    if model.labels is None or not SEARCH.applies(problem, is_timed=False):
        return
    shares = point[model.labels]
    if problem.is_set:
        labels = _subtree(problem, model, shares[:, 0])
        if labels is None:
            labels = shares[:, 0] > budget.rng.uniform(*THRESHOLDS)
    else:
        labels = (shares * budget.rng.uniform(*THRESHOLDS, shares.shape)).argmax(axis=1)
    nearby = Incumbent(problem)
    nearby.offer(labels)
    brief = budget.child(math.inf)
    brief.effort = work.POLISHING / default_work(problem)
    yield from search(nearby, brief, _LOCAL)
    budget.charge(work.QUICK_PASS_SETUP)
    best.offer(nearby.labels)
