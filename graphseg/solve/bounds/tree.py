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
from graphseg.costs.rounding import nearest, round_down
from graphseg.costs.structure import is_symmetric
from graphseg.flow.infinities import made_finite
from graphseg.graph.arcs import Arcs
from graphseg.graph.core import Graph
from graphseg.solve.bounds.boxes import Y_LOW, Lowest
from graphseg.solve.bounds.floors import Hull, find_hull
from graphseg.solve.bounds.plane import Axes, Floor, Plane
from graphseg.solve.bounds.ranges import Column, Pins, column_ranges, columns_of
from graphseg.solve.enumeration import best_subset
from graphseg.solve.evidence import Branching, Relaxation
from graphseg.solve.problem import Problem
from graphseg.solve.tolerance import falls_short

# The open branches of a tree this large take about 300 MB.
MOST_BRANCHES = 4_000_000
# A further mass that has gained nothing so many times in a row is tried at one branch in so many.
# So are the corners of a hull, once the tree is past its first branches.
PATIENCE = 6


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
        self._cuts, self._masses = columns_of(problem.basis)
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
        self._planes = [
            (self._axes(*columns), [x for x in relaxations if x[:2] == columns])
            for columns in dict.fromkeys(x[:2] for x in relaxations)
        ]
        self._closed, self._n_examined, self._idle = math.inf, 0, [0] * len(self._planes)

    @property
    def value(self) -> float:
        """The cost of the best set so far."""
        return nearest(self.exact_value)

    @property
    def bound(self) -> float:
        """The least bound of any branch."""
        return min(
            self._closed, self._open[0][0] if self._open else math.inf, round_down(self.exact_value)
        )

    @property
    def can_grow(self) -> bool:
        """Whether some branch is still open, and there is room to split it."""
        is_open = bool(self._open) and falls_short(self._open[0][0], self.value)
        return is_open and 2 * len(self._nodes) < MOST_BRANCHES

    @property
    def work(self) -> float:
        """The work of bounding one branch, in the units of `Budget`."""
        n_flows = sum(relaxation.network is not None for relaxation in self.relaxations)
        n_edges, n_steps = self.problem.graph.n_edges, len(self.problem.normal.formula.program)
        flow = n_edges * 2e-8 * math.log2(2 + n_edges) + (5e-4 + 1e-4 * n_steps)
        return (
            n_flows * flow
            + (len(self._cuts) + len(self._masses)) * (1e-4 + 1e-8 * n_edges)
            + 3e-5 * n_steps
        )

    def evidence(self) -> Branching:
        """Return what a checker needs of the tree as it stands."""
        parents, nodes = np.array([self._parents, self._nodes], np.int32)
        return Branching(self._anchor, parents, nodes, tuple(self.relaxations))

    def grow(self) -> None:
        """Bound the lowest open branch, and close or split it."""
        inherited, key = heapq.heappop(self._open)
        bound, node = self._examine(self._pins(-key), inherited)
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

    def _examine(self, pins: Pins, inherited: float) -> Verdict:
        if np.count_nonzero(pins.free) <= self.enumerate_up_to:
            return Verdict(self._enumerate(pins), self._most_decided(pins))
        normal, basis = self.problem.normal, self.problem.basis
        cuts, inside, outside = ranges = column_ranges(
            basis.network, self._cuts, self._masses, pins
        )
        if not self.relaxations:
            ways = [ranges, [cuts, outside, inside]][: 1 + self._is_mirrored]
            bound = min(float(basis.enclose(normal.formula, way).low) for way in ways)
            return Verdict(bound, self._most_decided(pins))
        self._n_examined += 1
        verdict = Verdict(-math.inf)
        for k, (axes, relaxations) in enumerate(self._planes):
            if k and self._idle[k] >= PATIENCE and self._n_examined % PATIENCE:
                continue
            plane = Plane(normal, axes, pins, ranges, self._is_mirrored)
            own = self._examine_plane(plane, relaxations, inherited)
            is_gain = not own.bound <= verdict.bound
            self._idle[k] = 0 if is_gain else self._idle[k] + 1
            verdict = own if is_gain or not k else verdict
            if not falls_short(verdict.bound, self.value):
                break
        return verdict

    def _examine_plane(
        self, plane: Plane, relaxations: list[Relaxation], inherited: float
    ) -> Verdict:
        """Stack the floors of one cut and one mass, until they close a branch or run out."""
        floors = [Floor(None, x.curvature, x.shortfall) for x in relaxations if not x.network]
        hulled = [(x.network, x) for x in relaxations if x.network]
        if not hulled:
            return Verdict(plane.least(floors, self.value).bound)

        def lowest_with(network: Graph, relaxation: Relaxation) -> tuple[Hull, Lowest]:
            hull = find_hull(network, plane.axes.mass, plane.pins)
            floors.append(Floor(hull, relaxation.curvature, relaxation.shortfall))
            lowest = plane.least(floors, self.value)
            is_young = self._n_examined < 4 * PATIENCE or self.value == math.inf
            if falls_short(lowest.bound, self.value) and (
                is_young or not self._n_examined % PATIENCE
            ):
                self._offer(plane.best_corner(floors, self.value))
            return hull, lowest

        first, (bound, box) = lowest_with(*hulled[0])
        if box is None or not falls_short(bound, self.value):
            return Verdict(bound)
        candidates = plane.segment(first, box)
        if len(hulled) > 1:
            # A routed floor that has stopped rising has met a real set, whose cut it underrates.
            # Only the plain hull gets past that, once both sides of the set have enough pins.
            height, rises = plane.chord(hulled[1][0], box)
            if not bound > inherited + (self.value - inherited) / 20:
                candidates = plane.side(first, box, is_inside=rises)
            if height > box[Y_LOW]:
                plain, (higher, box) = lowest_with(*hulled[1])
                if box is not None and higher > bound:
                    segment = plane.segment(plain, box)
                    near = segment & plane.side(first, box, plain.levels[segment][0] > 0)
                    candidates = near if near.any() else segment
                bound = max(bound, higher)
        return Verdict(bound, _most_central(hulled[0][0], plane.pins, candidates))

    def _axes(self, cut: int, mass: int | None) -> Axes:
        return Axes(self._cuts[cut], self._sizes if mass is None else self._masses[mass], cut, mass)

    def _enumerate(self, pins: Pins) -> float:
        ways = [(pins.include, pins.exclude), (pins.exclude, pins.include)][: 1 + self._is_mirrored]
        bound = math.inf
        for include, exclude in ways:
            branch = attrs.evolve(self.problem, include=include, exclude=exclude)
            found, lower_bound = best_subset(branch, self.exact_value, checks=16)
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

    def _most_decided(self, pins: Pins) -> int:
        """Choose the free node with the most weight to the pins, or else the heaviest."""
        network, free = self._ties, pins.free
        score = sum(abs(mass.terms) / abs(mass.terms).sum() for mass in self._masses[:8])
        for ends in (network.tails, network.heads), (network.heads, network.tails):
            weights = (
                network.weights * np.where(free[ends[1]], 0.1, 1) / (network.weights.sum() or 1)
            )
            score = score + np.bincount(ends[0], weights, network.n_nodes)
        return int(np.where(free, score, -1).argmax()) if free.any() else -1


def _most_central(ties: Graph, pins: Pins, candidates: Mask) -> int:
    """Choose a node that is heavy among the candidates, and far from the pins."""
    memory = np.empty(ties.n_nodes), np.empty(ties.n_nodes, np.int64)
    return int(_choose(ties.arcs, ties.capacities, sealed(pins.free), sealed(candidates), *memory))


@kernel
def _choose(
    arcs: Arcs, capacities: Floats, free: Mask, segment: Array, hops: Floats, queue: Array
) -> int:
    """Return the node with the most (weight in the segment) · √(hops to the nearest pin)."""
    first, head, reverse = arcs
    n_nodes, size = len(free), 0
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
            if weight * math.sqrt(hops[u]) > best:
                best, choice = weight * math.sqrt(hops[u]), u
    return choice
