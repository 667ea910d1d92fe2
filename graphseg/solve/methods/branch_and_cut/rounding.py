"""From a point of the program to labels, which may improve the incumbent."""

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.graph.components import components, two_colouring
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.methods.branch_and_cut.model.encoding import CutGraph, Model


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
    if is_whole or problem.is_opaque:
        masks = [shares[:, 0] > 0.5]
    else:
        masks = [Sweep.along(problem, -shares[:, 0]).best()]
    return [*masks, ~masks[0]] if model.is_mirrored and is_whole else masks


def nearest_sides(graph: CutGraph, is_cut: Floats) -> Mask:
    """Return two sides that follow a fractional cut on a forest of its least fractional edges."""
    doubts = np.minimum(is_cut, 1 - is_cut)
    return two_colouring(graph.n_nodes, graph.tails, graph.heads, is_cut > 0.5, doubts)
