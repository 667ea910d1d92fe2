"""Primal heuristics: partitions from the master's solution."""

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_price.master import MIN_SUPPORT_WEIGHT, Master
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.leiden import leiden
from graphseg.solve.methods.search.multilevel import Multilevel
from graphseg.solve.methods.search.objective import Objective

# Costs in floats that differ by less than this share are taken to be equal.
MIN_IMPROVEMENT = 1e-12
# The rounds of annealing with which a rounded solution is improved.
ANNEALING_ROUNDS = 100
# A column's chance of being taken falls as this power of the share of its nodes that are left.
OVERLAP_POWER = 3


def offer_if_integral(master: Master, best: Incumbent) -> None:
    """Offer the master's solution, if it is a partition that seems to beat the best."""
    is_chosen = master.integral_solution()
    if is_chosen is None:
        return
    n_parts = best.problem.n_parts
    if n_parts and is_chosen.sum() != n_parts:
        return
    if master.costs[is_chosen].sum() < best.value - MIN_IMPROVEMENT * abs(best.value):
        best.offer(labels_of(best.problem, master.masks[is_chosen]))


def round_and_improve(
    master: Master,
    graph: CoarseGraph,
    objective: Objective,
    best: Incumbent,
    budget: Budget,
    n_roundings: int,
) -> bool:
    """Round a fractional solution at random, and search from there. Tell whether that gained."""
    value_before = best.value
    n_parts = best.problem.n_parts
    shares = np.ones(n_parts) if n_parts else None
    search = Multilevel(graph, objective, shares, budget, ANNEALING_ROUNDS)
    for _ in range(n_roundings):
        labels = labels_of(best.problem, _random_cover(master, n_parts, budget.rng))
        found = search.improve(labels) if n_parts else leiden(search, labels)
        best.offer(found.labels)
    return best.value < value_before


def _random_cover(master: Master, n_parts: int | None, rng: np.random.Generator) -> Mask:
    """Take columns until they cover the nodes, and prefer heavy ones that overlap little."""
    is_used = master.weights > MIN_SUPPORT_WEIGHT
    masks = master.masks[is_used]
    noise = rng.exponential(size=len(masks))
    chances = master.weights[is_used] * noise / masks.sum(axis=1) ** OVERLAP_POWER
    taken: list[int] = []
    is_left = np.ones(masks.shape[1], bool)
    while is_left.any() and len(taken) < (n_parts or len(masks)):
        n_left = (masks & is_left).sum(axis=1)
        column = (n_left**OVERLAP_POWER * chances).argmax()
        taken.append(column)
        is_left &= ~masks[column]
    return np.asarray(masks[taken])


def labels_of(problem: Problem, parts: Mask) -> Array:
    """Put each node in the first part that holds it. A part with seeds takes their label."""
    part_of = parts.argmax(axis=0)
    is_seed = ~problem.free
    label_of_part = np.full(len(parts), -1)
    label_of_part[part_of[is_seed]] = problem.fixed[is_seed]
    has_no_seed = label_of_part < 0
    unused_labels = np.setdiff1d(np.arange(len(parts)), label_of_part)
    label_of_part[has_no_seed] = unused_labels[: np.count_nonzero(has_no_seed)]
    return np.asarray(label_of_part[part_of])
