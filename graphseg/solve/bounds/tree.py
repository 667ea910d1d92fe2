"""Branch and bound: pin one node in or out at a time, until each branch has a high floor."""

import array
import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg._jit import kernel
from graphseg.costs.rounding import nearest
from graphseg.costs.structure import is_symmetric
from graphseg.flow.infinities import made_finite
from graphseg.graph.arcs import Arcs
from graphseg.graph.core import Graph
from graphseg.solve.bounds.floors import find_hull
from graphseg.solve.bounds.plane import Axes, Floor, Plane
from graphseg.solve.bounds.ranges import Column, Pins, column_ranges
from graphseg.solve.enumeration import best_subset
from graphseg.solve.evidence import Branching, Relaxation
from graphseg.solve.problem import Problem
from graphseg.solve.tolerance import falls_short

# The open branches of a tree this large take about 300 MB.
MOST_BRANCHES = 4_000_000


class Verdict(NamedTuple):
    """A branch's bound, and the node on which to split it (-1 if it is not to be split)."""

    bound: float
    node: int = -1


class Tree:
    """A search tree that grows one branch at a time, the one with the least bound first.

    At any moment, `bound` holds for all admitted sets. With no seeds on an undirected graph, one
    node is pinned outside and each set also stands for its complement, which halves the tree.
    """

    def __init__(
        self, problem: Problem, relaxations: Sequence[Relaxation], start: Mask, enumerate_up_to: int
    ) -> None:
        """Plant the root. Branches with at most `enumerate_up_to` free nodes are enumerated."""
        self.problem, self.relaxations, self.enumerate_up_to = problem, relaxations, enumerate_up_to
        self.best = problem.best(start)
        self.exact_value = problem.normal.value(self.best)
        basis = problem.basis
        self._cuts, self._masses = (
            [Column(x) for x in kind] for kind in (basis.cuts, basis.masses)
        )
        self._sizes = Column(np.ones(problem.graph.n_nodes))
        self._ties = self._neighbourly_weights()
        self._anchor = -1
        if problem.free.all() and not problem.graph.directed:
            self._anchor = int(self._ties.degrees.argmax())
        is_even = is_symmetric(problem.normal.formula) and not problem.normal.connected
        self._is_mirrored = self._anchor >= 0 and not is_even
        # Split k is of branch `_parents[k]`. Branch 2k + 1 pins `_nodes[k]` out, and 2k + 2 in.
        self._parents, self._nodes = array.array("i"), array.array("i")
        self._open: list[tuple[float, int]] = [(-math.inf, 0)]
        self._closed = math.inf

    @property
    def value(self) -> float:
        """The cost of the best set so far."""
        return nearest(self.exact_value)

    @property
    def bound(self) -> float:
        """The least bound of any branch."""
        return min(self._closed, self._open[0][0] if self._open else math.inf, self.value)

    @property
    def can_grow(self) -> bool:
        """Whether some branch is still open, and there is room to split it."""
        is_open = bool(self._open) and falls_short(self._open[0][0], self.value)
        return is_open and 2 * len(self._nodes) < MOST_BRANCHES

    def evidence(self) -> Branching:
        """Return what a checker needs of the tree as it stands."""
        parents, nodes = np.array([self._parents, self._nodes], np.int32)
        return Branching(self._anchor, parents, nodes, tuple(self.relaxations))

    def grow(self) -> None:
        """Bound the lowest open branch, and close or split it."""
        inherited, key = heapq.heappop(self._open)
        bound, node = self._examine(self._pins(-key))
        bound = max(bound, inherited)
        if node < 0 or not falls_short(bound, self.value):
            self._closed = min(self._closed, bound)
            return
        self._parents.append(-key)
        self._nodes.append(node)
        # Among equal bounds the newest goes first, which finds sets where bounds say nothing.
        for child in (2 * len(self._nodes) - 1, 2 * len(self._nodes)):
            heapq.heappush(self._open, (bound, -child))

    def _pins(self, branch: int) -> Pins:
        sides = self.problem.exclude.copy(), self.problem.include.copy()
        if self._anchor >= 0:
            sides[0][self._anchor] = True
        while branch:
            split, side = divmod(branch - 1, 2)
            sides[side][self._nodes[split]], branch = True, self._parents[split]
        return Pins(sides[1], sides[0], not self.problem.proper)

    def _examine(self, pins: Pins) -> Verdict:
        if np.count_nonzero(pins.free) <= self.enumerate_up_to:
            return Verdict(self._enumerate(pins))
        normal, basis = self.problem.normal, self.problem.basis
        cuts, inside, outside = ranges = column_ranges(
            basis.network, self._cuts, self._masses, pins
        )
        if not self.relaxations:
            ways = [ranges, [cuts, outside, inside]][: 1 + self._is_mirrored]
            bound = min(float(basis.enclose(normal.formula, way).low) for way in ways)
            return Verdict(bound, self._most_decided(pins))
        verdict = Verdict(-math.inf)
        floors: dict[tuple[int, int | None], list[Floor]] = {}
        for relaxation in self.relaxations:
            columns = cut, mass = relaxation.cut_column, relaxation.mass_column
            axes = Axes(
                self._cuts[cut], self._sizes if mass is None else self._masses[mass], *columns
            )
            network = relaxation.network
            hull = None if network is None else find_hull(network, axes.mass, pins)
            known = floors.setdefault(columns, [])
            known.append(Floor(hull, relaxation.curvature))
            if hull is None:
                continue
            plane = Plane(normal, axes, pins, ranges, self._is_mirrored)
            bound, box = plane.least(known, self.value)
            if falls_short(bound, self.value):
                self._offer(plane.best_corner(known, self.value))
            if not falls_short(bound, self.value) or box is None:
                return Verdict(bound)
            if verdict.node < 0:
                level = plane.level_at(hull, box)
                verdict = Verdict(bound, self._most_central(pins, hull.levels == level))
            verdict = verdict._replace(bound=max(bound, verdict.bound))
        return verdict

    def _enumerate(self, pins: Pins) -> float:
        ways = [(pins.include, pins.exclude), (pins.exclude, pins.include)][: 1 + self._is_mirrored]
        bound = math.inf
        for include, exclude in ways:
            branch = attrs.evolve(self.problem, include=include, exclude=exclude)
            found, lower_bound = best_subset(branch, self.exact_value)
            self._offer(found)
            bound = min(bound, lower_bound)
        return bound

    def _offer(self, found: Mask | None) -> None:
        for mask in [] if found is None else [found, ~found][: 1 + self._is_mirrored]:
            if self.problem.admits(mask):
                value = self.problem.normal.value(mask)
                if value < self.exact_value:
                    self.best, self.exact_value = mask, value

    def _neighbourly_weights(self) -> Graph:
        """Return the network, weighted by how strongly each edge ties its ends' fates together."""
        if self.relaxations and self.relaxations[-1].network:
            return self.relaxations[-1].network
        network = self.problem.basis.network
        terms = self._cuts[0].terms if self._cuts else np.zeros(network.n_edges)
        return network.with_weights(abs(made_finite(terms)))

    def _most_central(self, pins: Pins, segment: Mask) -> int:
        """Choose, in one segment of the hull, a heavy node that is far from the pins."""
        ties = self._ties
        return int(
            _choose(ties.arcs, ties.capacities, sealed(pins.free), sealed(segment & pins.free))
        )

    def _most_decided(self, pins: Pins) -> int:
        """Choose the free node with the most weight to the pins, or else the heaviest."""
        network, free = self._ties, pins.free
        score = sum(abs(mass.terms) / abs(mass.terms).sum() for mass in self._masses[:8])
        for ends in (network.tails, network.heads), (network.heads, network.tails):
            weights = (
                network.weights * np.where(free[ends[1]], 0.1, 1) / (network.weights.sum() or 1)
            )
            score = score + np.bincount(ends[0], weights, network.n_nodes)
        return int(np.where(free, score, -1).argmax())


@kernel
def _choose(arcs: Arcs, capacities: Floats, free: Mask, segment: Array) -> int:
    """Return the node with the most (weight in the segment) · √(hops to the nearest pin)."""
    first, head, reverse = arcs
    n_nodes = len(free)
    hops, queue, size = np.empty(n_nodes), np.empty(n_nodes, np.int64), 0
    for u in range(n_nodes):
        hops[u] = n_nodes if free[u] else 0
        if not free[u]:
            queue[size] = u
            size += 1
    for i in range(n_nodes):
        if i == size:
            break
        for a in range(first[queue[i]], first[queue[i] + 1]):
            if hops[head[a]] == n_nodes:
                hops[head[a]], queue[size] = hops[queue[i]] + 1, head[a]
                size += 1
    best, choice = -1.0, -1
    for u in range(n_nodes):
        if segment[u]:
            weight = 0.0
            for a in range(first[u], first[u + 1]):
                weight += segment[head[a]] * (capacities[a] + capacities[reverse[a]])
            if weight * np.sqrt(hops[u]) > best:
                best, choice = weight * np.sqrt(hops[u]), u
    return choice
