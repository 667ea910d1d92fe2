"""The constraints of connectivity on a set, as the tree and its checker take them."""

import numpy as np

from graphseg._arrays import sealed
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.graph.arcs import link
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.lagrangian.subproblem import Connectivity, ConvexTerm


def connectivity_of(problem: Problem, more_limits: list[ConvexTerm]) -> Connectivity:
    """Return a layer for each way in which the set must be connected, and its tightest limit.

    Constraints on the complement are left out.
    """
    graph, canonical = problem.graph, problem.canonical
    firsts = []
    heads = np.zeros(0, np.uint32)
    for constraint in canonical.connected:
        if not constraint.complemented:
            counts = canonical.connecting_edges(constraint) & (graph.tails != graph.heads)
            arcs, _ = link(graph.n_nodes, sealed(graph.tails[counts]), sealed(graph.heads[counts]))
            firsts.append(arcs.first + len(heads))
            heads = np.r_[heads, arcs.head]

    mass, capacity = np.ones(graph.n_nodes), float(graph.n_nodes)
    limits = [(limit.mass, limit.high) for limit in mass_limits(problem)]
    limits += [(term.mass, term.xs[-1]) for term in more_limits if term.mass.min() >= 0]
    for terms, high in limits:
        if high / terms.sum() < capacity / mass.sum():
            mass, capacity = terms.astype(float), float(high)
    return Connectivity(
        first=np.array(firsts, np.uint32).reshape(-1, graph.n_nodes + 1),
        head=heads,
        mass=mass,
        capacity=capacity,
        noise=float(EPSILON * (graph.n_nodes + 1) * mass.sum()),
    )
