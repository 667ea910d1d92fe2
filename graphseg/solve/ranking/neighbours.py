"""Sets that differ from a listed one in a few nodes. They give a low cutoff before any branching.

A *flip* moves one node to the other side. The *loosest* nodes are those whose flips cost least.
"""

import functools

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.algebra import Connected
from graphseg.costs.form import Form
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.family import Family
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.black_box.climbing import affordable_calls
from graphseg.solve.ranking.shortlist import Shortlist

# For exchanges, every subset is tried of so many loose nodes on each side.
N_LOOSE = 6
N_LOOSE_FOR_A_FUNCTION = 4


def offer_neighbours(shortlist: Shortlist, budget: Budget) -> None:
    """Offer the neighbours of each listed set, the cheapest set first, until none is new."""
    shortlist.finder = "moves from another listed set"
    visited: set[bytes] = set()
    while shortlist.is_open and (budget.time_left > 0 or not shortlist.is_full):
        masks = (entry.mask for entry in shortlist.entries)
        mask = next((mask for mask in masks if mask.tobytes() not in visited), None)
        if mask is None:
            return
        visited.add(mask.tobytes())
        _offer_around(mask, shortlist, budget)


def _offer_around(mask: Mask, shortlist: Shortlist, budget: Budget) -> None:
    problem = shortlist.problem
    nodes, costs = _loosest_first(problem, mask, budget, shortlist.n)
    for node, cost in zip(nodes[: shortlist.n], costs, strict=False):
        if cost < shortlist.value:
            shortlist.offer(_flipped(mask, node))

    # A constraint may bar every flip, and yet allow an exchange. A function may hold a constraint.
    has_function = problem.canonical.has_function
    if not (problem.canonical.is_constrained or has_function):
        return
    count = N_LOOSE_FOR_A_FUNCTION if has_function else N_LOOSE
    is_held = np.ones(len(mask), bool)
    is_held[nodes[mask[nodes]][:count]] = False
    is_held[nodes[~mask[nodes]][:count]] = False
    branch = problem.restricted(include=mask & is_held, exclude=~mask & is_held)
    if has_function:
        shortlist.offer_by_calling(branch, budget)
    else:
        shortlist.offer_every_set(branch)


def _loosest_first(problem: Problem, mask: Mask, budget: Budget, n: int) -> tuple[Array, Floats]:
    """Return the nodes that are worth flipping, and the objective after each flip."""
    graph = problem.graph
    is_cut = mask[graph.tails] != mask[graph.heads]
    on_boundary = np.zeros(len(mask), bool)
    on_boundary[graph.tails[is_cut]] = on_boundary[graph.heads[is_cut]] = True

    nodes = np.flatnonzero(problem.free)
    if any(not constraint.complemented for constraint in problem.canonical.connected):
        nodes = nodes[mask[nodes] | on_boundary[nodes]]
    if problem.relaxed.canonical.has_function:
        boundary_first = nodes[np.argsort(~on_boundary[nodes], kind="stable")]
        called: list[float] = []
        for node in boundary_first[: n + affordable_calls(graph) // n]:
            if len(called) >= n and budget.time_left <= 0:
                break
            flipped = _flipped(mask, node)
            called.append(problem.relaxed.value(flipped) if problem.admits(flipped) else np.inf)
        nodes = boundary_first[: len(called)]
        costs = np.array(called)
    else:
        costs = _Flips(problem.relaxed, mask).enclosure.low[nodes]
    order = np.argsort(costs, kind="stable")
    return nodes[order], costs[order]


def _flipped(mask: Mask, node: int) -> Mask:
    flipped = mask.copy()
    flipped[node] = not mask[node]
    return flipped


@attrs.frozen(eq=False, slots=False)
class _Flips(Family):
    """Member i is a set with node i flipped. It is taken to be connected, so costs may be low."""

    centre: Mask

    @functools.cached_property
    def sizes(self) -> Array:
        return np.count_nonzero(self.centre) + np.where(self.centre, -1, 1)

    def mask(self, member: int) -> Mask:
        return _flipped(self.centre, member)

    def is_connected(self, constraint: Connected) -> Mask:
        return np.ones(len(self.centre), bool)

    def add_up(self, form: Form, complemented: bool) -> Floats:
        graph = self.problem.graph
        side = self.centre ^ complemented
        step = np.where(side, -1, 1)
        sums = np.full(len(side), form.value(graph, side))
        sums += step * (form.nodes - form.other_nodes)

        is_loop = graph.tails == graph.heads
        for has_tail, has_head, terms in form.by_ends(graph, complemented=False):
            tail_fits = side[graph.tails] == has_tail
            head_fits = side[graph.heads] == has_head
            paid = terms * (tail_fits & head_fits)
            paid_after_tail = terms * (~tail_fits & (head_fits ^ is_loop))
            paid_after_head = terms * (tail_fits & ~head_fits)
            sums += np.bincount(graph.tails, paid_after_tail - paid, len(side))
            sums += np.bincount(graph.heads, (paid_after_head - paid) * ~is_loop, len(side))

        if groups := form.groups:
            current = (groups.offsets + groups.counts(side))[groups.owners]
            changes = groups.terms[current + step[groups.members]] - groups.terms[current]
            sums += np.bincount(groups.members, changes, len(side))
        return np.asarray(sums)
