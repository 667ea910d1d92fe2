"""A bound on the sets that respect some fixed nodes, from the lower hull of their (mass, cut).

A branch with few free nodes is enumerated. Any other gets the greatest bound of any plane, where a
plane is one cut, one mass, and the cut bounds between them. It is split at a node of the hull's
segment under the cheapest point: the hull mixes two sets there, and fixing a node on which they
differ rules that mixture out.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Mask
from graphseg.costs.compile.structure import is_symmetric
from graphseg.flow.infinities import made_finite
from graphseg.graph.core import Graph
from graphseg.solve.core import work
from graphseg.solve.core.boxes import Lowest
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.ranges import ColumnTerms, FixedNodes
from graphseg.solve.core.summands import Summands
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.methods.enumeration.sets import best_subset
from graphseg.solve.methods.hull.branching_rules import most_attached, most_central
from graphseg.solve.methods.hull.form import CutBound
from graphseg.solve.methods.hull.lower_hull import Hull, find_hull
from graphseg.solve.methods.hull.plane import BranchRanges, Curve, MassCutPlane, PlaneAxes
from graphseg.solve.tree import Node, Path

# A further plane that has gained nothing at so many branches in a row is idle.
IDLE_AFTER = 6
# The corners of a hull are tried as solutions at each of so many first branches.
BRANCHES_WITH_CORNERS = 24
# Idle planes, and the corners at later branches, are tried at one branch in so many.
RETRY_PERIOD = 6
# A bound has stalled if it closes no more than one part in so many of its parent's gap.
PARTS_OF_A_GAP = 20
# So many sets that rounding leaves in doubt get an exact value, in a branch that is enumerated.
EXACT_VALUES_IN_A_BRANCH = 16


class _BranchBound(NamedTuple):
    """A branch's lower bound, and the node on which to split it, if any."""

    bound: float
    decision: int | None = None


class _BoundWithNetwork(NamedTuple):
    """A cut bound that has weights, and the network with those weights."""

    bound: CutBound
    network: Graph


@attrs.define
class _PlaneBounds:
    """The cut bounds between one cut and one mass."""

    axes: PlaneAxes
    parabolas: list[Curve] = attrs.Factory(list)  # of those with no weights, which take no flow
    weighted: list[_BoundWithNetwork] = attrs.Factory(list)
    branches_without_gain: int = 0


class HullRelaxation:
    """A decision is a node, which its two sides fix out of the set and in it.

    With no seeds and symmetric cuts, an `anchor` is fixed outside and each set also stands for
    its complement, which halves the tree. `may_mirror` turns that off.
    """

    def __init__(
        self,
        best: Incumbent,
        cut_bounds: Sequence[CutBound],
        enumerate_up_to: int,
        may_mirror: bool = True,
    ) -> None:
        """Branches with at most `enumerate_up_to` free nodes are enumerated."""
        problem = best.problem
        self.problem = problem
        self.best = best
        self.cut_bounds = tuple(cut_bounds)
        self.enumerate_up_to = enumerate_up_to
        self._columns = ColumnTerms.of(problem.linear)
        self._planes = self._group_by_plane()
        self.guide = self._guiding_network()
        self._n_branches = 0

        self.anchor: int | None = None
        self._has_mirror_images = False
        if may_mirror and problem.free.all() and problem.canonical.reducer.is_symmetric:
            self.anchor = int(self.guide.degrees[: problem.graph.n_nodes].argmax())
            # A mirror image that is sure to cost the same needs no bound of its own.
            canonical = problem.canonical
            costs_the_same = is_symmetric(canonical.formula) and not canonical.connected
            self._has_mirror_images = not costs_the_same
            if not problem.proper:
                # The whole graph mirrors the empty set, which no branch holds.
                best.offer(np.ones(problem.graph.n_nodes, bool))

    @functools.cached_property
    def branch_work(self) -> float:
        """The work of bounding one branch."""
        return work.hull_branch(
            n_edges=self.problem.linear.network.n_edges,
            n_flows=sum(bound.weights is not None for bound in self.cut_bounds),
            n_columns=len(self._columns.cuts) + len(self._columns.masses),
            formula_length=len(self.problem.canonical.formula.program),
        )

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Bound the sets that a branch admits, and choose a node of the graph to branch on."""
        yield from budget.wait_for(self.branch_work)
        budget.charge(self.branch_work)
        return self.bound_now(node)

    def bound_now(self, node: Node) -> int | None:
        """Do the same with no regard to a budget."""
        bound, decision = self._bound(self._fixed_by(node.path), parent_bound=node.bound)
        node.raise_bound(bound)
        return decision

    def replica(self) -> Callable[[Incumbent], "HullRelaxation"]:
        """Return a function that makes this relaxation for another job's incumbent."""
        return functools.partial(
            HullRelaxation, cut_bounds=self.cut_bounds, enumerate_up_to=self.enumerate_up_to
        )

    def findings(self) -> None:
        """Return nothing, since a branch has no witness."""

    def absorb(self, findings: None) -> Callable[[None], None]:
        """Leave the witnesses as they are."""
        return lambda witness: witness

    def _group_by_plane(self) -> list[_PlaneBounds]:
        planes: dict[tuple[int, int | None], _PlaneBounds] = {}
        for bound in self.cut_bounds:
            if bound.columns not in planes:
                planes[bound.columns] = _PlaneBounds(self._axes_of(bound))
            plane = planes[bound.columns]
            if bound.weights is None:
                plane.parabolas.append(Curve(None, bound.curvature, bound.shortfall))
            else:
                network = self._columns.network.with_weights(bound.weights)
                plane.weighted.append(_BoundWithNetwork(bound, network))
        return list(planes.values())

    def _axes_of(self, bound: CutBound) -> PlaneAxes:
        if bound.mass_column is None:
            mass = Summands(np.ones(self.problem.graph.n_nodes))
        else:
            mass = self._columns.masses[bound.mass_column]
        cut = self._columns.cuts[bound.cut_column]
        return PlaneAxes(cut, mass, bound.cut_column, bound.mass_column)

    def _guiding_network(self) -> Graph:
        """Return weights that tell how strongly each edge draws its ends to the same side."""
        network, cuts, _ = self._columns
        if self.cut_bounds and self.cut_bounds[-1].weights is not None:
            return network.with_weights(self.cut_bounds[-1].weights)
        terms = cuts[0].terms if cuts else np.zeros(network.n_edges)
        return network.with_weights(abs(made_finite(terms)))

    def _fixed_by(self, path: Path) -> FixedNodes:
        include = self.problem.include.copy()
        exclude = self.problem.exclude.copy()
        if self.anchor is not None:
            exclude[self.anchor] = True
        for node, is_inside in path:
            if is_inside:
                include[node] = True
            else:
                exclude[node] = True
        return FixedNodes(include, exclude, may_be_full=not self.problem.proper)

    def _bound(self, fixed: FixedNodes, parent_bound: float) -> _BranchBound:
        if np.count_nonzero(fixed.free) <= self.enumerate_up_to:
            bound = self._enumerate(fixed)
        else:
            ranges = self._columns.ranges(fixed)
            branch = BranchRanges(self.problem.canonical, fixed, ranges, self._has_mirror_images)
            if self._planes:
                return self._best_of_planes(branch, parent_bound)
            bound = float(branch.least_cost(ranges))
        return _BranchBound(bound, most_attached(self.guide, self._columns.masses, fixed))

    def _best_of_planes(self, branch: BranchRanges, parent_bound: float) -> _BranchBound:
        self._n_branches += 1
        first, *others = self._planes
        highest = self._bound_in_plane(branch, first, parent_bound)
        for plane in others:
            if not self._leaves_room(highest.bound):
                break
            if plane.branches_without_gain >= IDLE_AFTER and not self._is_time_to_retry:
                continue
            found = self._bound_in_plane(branch, plane, parent_bound)
            if found.bound <= highest.bound:
                plane.branches_without_gain += 1
            else:
                plane.branches_without_gain = 0
                highest = found
        return highest

    def _bound_in_plane(
        self, branch: BranchRanges, bounds: _PlaneBounds, parent_bound: float
    ) -> _BranchBound:
        """Add the curves of one plane, until they close a branch or run out.

        At most two have weights: what a routing leaves of the cut, and then the plain cut.
        """
        plane = MassCutPlane(branch, bounds.axes)
        curves = list(bounds.parabolas)
        if not bounds.weighted:
            return _BranchBound(plane.min_cost(curves, self.best.value).bound)

        first = bounds.weighted[0]
        first_hull, (bound, box) = self._add_hull(plane, curves, first)
        if box is None or not self._leaves_room(bound):
            return _BranchBound(bound)
        candidates = plane.segment(first_hull, box)

        if len(bounds.weighted) > 1:
            # If the routing's bound has stopped rising, some set lies on it whose true cut is
            # heavier. Only the plain hull sees that, once enough nodes are fixed on both its sides.
            plain = bounds.weighted[1]
            chord = plane.chord(plain.network, box)
            if not bound > parent_bound + (self.best.value - parent_bound) / PARTS_OF_A_GAP:
                candidates = plane.side(first_hull, box, is_inside=chord.rises)
            if chord.height > box.y_low:  # or else the plain hull cannot cut the box off
                plain_hull, (plain_bound, box) = self._add_hull(plane, curves, plain)
                if box is not None and plain_bound > bound:
                    segment = plane.segment(plain_hull, box)
                    rises = plain_hull.levels[segment][0] > 0
                    on_one_side = segment & plane.side(first_hull, box, is_inside=rises)
                    candidates = on_one_side if on_one_side.any() else segment
                bound = max(bound, plain_bound)
        return _BranchBound(bound, most_central(first.network, branch.fixed, candidates))

    def _add_hull(
        self, plane: MassCutPlane, curves: list[Curve], weighted: _BoundWithNetwork
    ) -> tuple[Hull, Lowest]:
        """Append a cut bound's curve to the others, and bound the cost above them all."""
        hull = find_hull(weighted.network, plane.axes.mass, plane.fixed)
        curves.append(Curve(hull, weighted.bound.curvature, weighted.bound.shortfall))
        lowest = plane.min_cost(curves, self.best.value)
        is_early = self._n_branches < BRANCHES_WITH_CORNERS or self.best.value == math.inf
        if (is_early or self._is_time_to_retry) and self._leaves_room(lowest.bound):
            self._offer(plane.best_corner(curves, self.best.value))
        return hull, lowest

    def _enumerate(self, fixed: FixedNodes) -> float:
        problems = [self.problem.restricted(fixed.include, fixed.exclude)]
        if self._has_mirror_images:
            problems.append(self.problem.restricted(include=fixed.exclude, exclude=fixed.include))
        least = math.inf
        for problem in problems:
            found, bound = best_subset(problem, self.best.exact_value, EXACT_VALUES_IN_A_BRANCH)
            self._offer(found)
            least = min(least, bound)
        return least

    def _offer(self, found: Mask | None) -> None:
        if found is None:
            return
        self.best.offer(found)
        if self._has_mirror_images:
            self.best.offer(~found)

    def _leaves_room(self, bound: float) -> bool:
        """Tell whether a branch with this bound may hold a better set than the best."""
        return bool(falls_short(bound, self.best.value))

    @property
    def _is_time_to_retry(self) -> bool:
        return self._n_branches % RETRY_PERIOD == 0
