"""Check a bound at every leaf of a tree that fixes nodes.

1. Each cut bound holds for every set. See `check_cut_bounds`.
2. Every set lies in some leaf or, given an anchor, is the whole graph or the complement of a set in
   some leaf. The two have the same cuts, and their masses inside and outside are exchanged.
3. At a leaf, take any flow within a cut bound's weights, and let b be its net flow out of each
   node. The cut of S in those weights is at least b(S), and at least -b(~S). Among all sides with a
   given mass, the least such sum is at least that of a fractional knapsack: a convex curve.
4. The set or its complement has at most half of the free mass. Call that the light side, and its
   free mass x. Then the set's point (x, cut) lies above the curve of 3 plus the bound's parabola.
   The other cuts and masses lie in their ranges, and each sum is a multiple of its terms' divisor.
5. So the claim holds at the leaf if the formula meets it throughout that region, for each choice of
   the light side. Where that is not shown, the leaf's sets are tried one by one.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.compile.energy import padded
from graphseg.costs.compile.linear import NEARLY_PROPORTIONAL
from graphseg.costs.numerics.rounding import PRECISION, Interval
from graphseg.flow.parametric import parametric_cut
from graphseg.solve.certificate.branching import Branching, Leaf, leaves, with_nodes_fixed
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.regions import Boxes, finite, spans, stays_above
from graphseg.solve.core.features import Feature
from graphseg.solve.core.intervals import Ranges
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.enumeration.check_sets import check_every_set
from graphseg.solve.methods.hull.check_cut_bounds import SUM_ROUNDING, checked_cut_bound
from graphseg.solve.methods.hull.form import SUPPORTS, CutBound
from graphseg.solve.parallel.sharing import check_leaves

# A leaf that the cut bounds do not clear is enumerated, if it has at most this many free nodes.
MAX_ENUMERATED_IN_A_LEAF = 16
# The height of a curve is lowered by this share, for its rounding.
CURVE_ROUNDING = 1e-13
# A height is raised to the next multiple of the cuts' divisor only from this share of one above it.
DIVISOR_MARGIN = 1e-9
# Terms whose total has at most so many bits on some grid are added up with no rounding.
EXACT_BITS = PRECISION - 2


class HullTree(NamedTuple):
    """A tree whose splits fix a node out and in, at each of whose leaves the cut bounds suffice.

    If there is an `anchor`, the root fixes it out, and each set stands for its complement too.
    The `cuts` and `masses` are the terms that the cut bounds speak of. The checker finds them
    among the problem's, in whatever order and units it has them.
    """

    anchor: int | None
    tree: Branching
    cut_bounds: tuple[CutBound, ...] = ()
    cuts: tuple[Floats, ...] = ()
    masses: tuple[Floats, ...] = ()

    @classmethod
    def of(
        cls, problem: Problem, anchor: int | None, tree: Branching, cut_bounds: Sequence[CutBound]
    ) -> "HullTree":
        """Return a tree whose cut bounds speak of a problem's own columns."""
        linear = problem.linear
        return cls(anchor, tree, tuple(cut_bounds), tuple(linear.cuts), tuple(linear.masses))

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check all the leaves, which between them hold every set."""
        self.check_at(leaves(self.tree), problem, claim)

    def check_at(self, some: Iterable[Leaf], problem: Problem, claim: float) -> None:
        """Check the cut bounds once, and then the claim at some leaves."""
        require(not problem.is_opaque, "a function has no bound")
        cut_bounds = tuple(self._checked(problem, bound) for bound in self.cut_bounds)

        if self.anchor is not None:
            is_symmetric = problem.canonical.reducer.is_symmetric
            require(problem.free.all() and is_symmetric, "the sets have no mirror images")
            whole_graph = problem.restricted(include=problem.free, exclude=~problem.free)
            check_every_set(whole_graph, claim)

        for_leaves = HullTree(self.anchor, self.tree, cut_bounds)
        check_leaves(_check_leaves, (problem, for_leaves, claim), some)

    def _checked(self, problem: Problem, bound: CutBound) -> CutBound:
        """Restate a cut bound in the problem's columns, and check it. It then needs no witness."""
        linear = problem.linear
        cut_column, factor = _find_multiple(self.cuts[bound.cut_column], linear.cuts)
        bound = bound.times(factor)._replace(cut_column=cut_column)
        if bound.mass_column is not None:
            mass_column, factor = _find_multiple(self.masses[bound.mass_column], linear.masses)
            bound = bound._replace(mass_column=mass_column, curvature=bound.curvature / factor)
        reducer = problem.canonical.reducer
        checked = checked_cut_bound(bound, reducer, linear.cuts[cut_column], _mass(problem, bound))
        return checked._replace(witness=None)


def _check_leaves(shared: tuple[Problem, HullTree, float], some: Iterable[Leaf]) -> None:
    problem, proof, claim = shared
    by_columns: dict[tuple[int, int | None], list[CutBound]] = {}
    for bound in proof.cut_bounds:
        by_columns.setdefault(bound.columns, []).append(bound)

    at_the_root = [] if proof.anchor is None else [(proof.anchor, 0)]
    for _, path in some:
        at_leaf = with_nodes_fixed(problem, at_the_root + path)
        leaf = _LeafSets(at_leaf, has_mirror_images=proof.anchor is not None)
        if not (at_leaf.free.any() and _is_cleared(leaf, list(by_columns.values()), claim)):
            _check_by_enumeration(leaf, claim)


class _LeafSets(NamedTuple):
    """The sets that a leaf's problem admits, and perhaps their complements."""

    problem: Problem
    has_mirror_images: bool

    def least_cost(self, ranges: Ranges) -> Floats:
        """Bound the cost of those whose cuts and masses lie in some ranges."""
        linear = self.problem.linear
        formula = self.problem.canonical.formula
        low = linear.enclose(formula, ranges).low
        if self.has_mirror_images:
            low = np.minimum(low, linear.enclose(formula, ranges.mirrored()).low)
        return np.asarray(low)


def _find_multiple(terms: Floats, columns: list[Floats]) -> tuple[int, float]:
    """Return the column that is a positive multiple of some terms, and its factor."""
    largest = finite(terms).max()
    factors = [finite(column).max() / largest if largest > 0 else 1.0 for column in columns]
    errors = [
        _relative_error(factor * terms, column) if factor > 0 else np.inf
        for factor, column in zip(factors, columns, strict=True)
    ]
    require(min(errors, default=np.inf) <= NEARLY_PROPORTIONAL, "the cost has no such cut or mass")
    closest = int(np.argmin(errors))
    return closest, float(factors[closest])


def _relative_error(terms: Floats, column: Floats) -> float:
    differs = terms != column
    with np.errstate(all="ignore"):
        errors = abs(terms[differs] / column[differs] - 1)
    return float(np.nan_to_num(errors, nan=np.inf).max(initial=0))


def _check_by_enumeration(leaf: _LeafSets, claim: float) -> None:
    problem = leaf.problem
    where = f"{problem.include.sum()} nodes fixed in and {problem.exclude.sum()} out"
    is_small = problem.free.sum() <= MAX_ENUMERATED_IN_A_LEAF
    require(is_small, f"the bound is not proved with {where}")
    check_every_set(problem, claim)
    if leaf.has_mirror_images:
        check_every_set(problem.restricted(include=problem.exclude, exclude=problem.include), claim)


def _is_cleared(leaf: _LeafSets, planes: list[list[CutBound]], claim: float) -> bool:
    """Tell whether the ranges alone, or the bounds of any one cut and mass, prove the claim."""
    ranges = spans(leaf.problem.linear, leaf.problem)
    if leaf.least_cost(ranges) >= claim:
        return True
    for cut_bounds in planes:
        # Each bound takes a flow, so they are added only until they suffice.
        flows = []
        for bound in cut_bounds:
            flows.append(_BoundFlow(bound, _net_outflow(leaf.problem, bound)))
            regions = (_Region(leaf, ranges, flows, set_is_light) for set_is_light in (True, False))
            if all(region.meets(claim) for region in regions):
                return True
    return False


class _BoundFlow(NamedTuple):
    """A cut bound, and the b of step 3."""

    bound: CutBound
    net_outflow: Floats


class _ConvexCurve(NamedTuple):
    """The corners of a convex, piecewise linear function."""

    x: Floats
    y: Floats

    def least_in(self, x_low: Floats, x_high: Floats) -> Floats:
        """Return the least value on each interval, which is nearest to the lowest corner."""
        nearest = np.clip(self.x[self.y.argmin()], x_low, x_high)
        return np.asarray(np.interp(nearest, self.x, self.y))


class _Region:
    """The points of step 4 for one choice of the light side: x is its free mass, and y the cut."""

    def __init__(
        self, leaf: _LeafSets, ranges: Ranges, flows: Sequence[_BoundFlow], set_is_light: bool
    ) -> None:
        """Take some bounds that share their columns."""
        problem = leaf.problem
        network = problem.linear.network
        self._leaf = leaf
        self._ranges = ranges
        self._set_is_light = set_is_light
        self._cut_column, self._mass_column = flows[0].bound.columns
        self._cut_range = ranges.cuts[self._cut_column]

        mass = _mass(problem, flows[0].bound)
        held = problem.include if set_is_light else problem.exclude
        self._free_masses = mass[problem.free]
        self._held_mass = mass[held].sum()
        self._other_mass = mass[~held].sum()  # that of the heavy side, if x is 0
        may_be_empty = not set_is_light and not problem.proper
        self._may_take_no_mass = held.any() or may_be_empty or (self._free_masses == 0).any()
        self._mass_divisor = _exact_divisor(mass)
        self._cut_divisor = _exact_divisor(finite(problem.linear.cuts[self._cut_column]))

        free = ~padded(~problem.free, network)  # auxiliary nodes are free too
        self._curves = []
        for bound, net_outflow in flows:
            terms = net_outflow if set_is_light else -net_outflow
            knapsack = _knapsack(terms, padded(mass, network), padded(held, network), free)
            self._curves.append((bound, knapsack))

    def meets(self, claim: float) -> bool:
        """Tell whether the formula is proved to meet a claim throughout the region."""
        masses = self._free_masses
        lightest = masses[masses > 0].min(initial=np.inf)
        half = masses.sum() / 2 * (1 + SUM_ROUNDING)
        cut = self._cut_range
        cover = []
        if lightest <= half:
            cover.append((lightest, half, cut.low, cut.high))
        if self._may_take_no_mass:
            cover.append((0, 0, cut.low, cut.high))
        return stays_above(claim, Boxes.of(cover), self._least_cost, self._shrink)

    def _least_cost(self, boxes: Boxes) -> Floats:
        cut = Interval(boxes.y_low, boxes.y_high, self._cut_range.maybe_undefined)
        ranges = self._ranges.with_cut(self._cut_column, cut)
        if self._mass_column is not None:
            light = Interval(self._held_mass + boxes.x_low, self._held_mass + boxes.x_high)
            heavy = Interval(self._other_mass - boxes.x_high, self._other_mass - boxes.x_low)
            if self._set_is_light:
                ranges = ranges.with_mass(self._mass_column, inside=light, outside=heavy)
            else:
                ranges = ranges.with_mass(self._mass_column, inside=heavy, outside=light)
        return self._leaf.least_cost(ranges)

    def _shrink(self, boxes: Boxes) -> Boxes:
        """Remove what lies below a curve, or between the values that a sum can take."""
        x_low, x_high, y_low, y_high = boxes
        if self._mass_divisor:
            x_low = np.ceil(x_low / self._mass_divisor) * self._mass_divisor
            x_high = np.floor(x_high / self._mass_divisor) * self._mass_divisor

        # The parabola is concave, so it is least at one end.
        product = np.minimum(self._mass_product(x_low), self._mass_product(x_high))
        for bound, knapsack in self._curves:
            hull = np.maximum(knapsack.least_in(x_low, x_high), 0)
            parabola = np.maximum(bound.curvature * product - bound.shortfall, 0)
            y_low = np.fmax(y_low, (hull + parabola) * (1 - CURVE_ROUNDING))

        if self._cut_divisor:
            y_low = np.ceil(y_low / self._cut_divisor - DIVISOR_MARGIN) * self._cut_divisor
            y_high = np.floor(y_high / self._cut_divisor) * self._cut_divisor

        # Above every finite cut there are only infinite ones, if any.
        has_no_finite_cut = y_low > y_high + SUM_ROUNDING * abs(y_high)
        y_high = np.where(has_no_finite_cut, np.inf, np.maximum(y_low, y_high))
        y_low = np.where(has_no_finite_cut, np.inf, y_low)
        has_a_cut = self._cut_range.maybe_undefined | ~has_no_finite_cut
        return Boxes(x_low, x_high, y_low, y_high).where((x_low <= x_high) & has_a_cut)

    def _mass_product(self, x: Floats) -> Floats:
        """Return mass(S)·mass(~S) / (all mass)."""
        total = self._held_mass + self._other_mass
        return np.asarray((self._held_mass + x) * ((self._other_mass - x) / total))


def _mass(problem: Problem, bound: CutBound) -> Floats:
    if bound.mass_column is None:
        return np.ones(problem.graph.n_nodes)
    return problem.linear.masses[bound.mass_column]


def _net_outflow(leaf: Problem, bound: CutBound) -> Floats:
    """Return the b of step 3. The flow is clipped to the weights, so its source needs no trust."""
    outflow = np.zeros(leaf.linear.network.n_nodes)
    if bound.weights is None:
        return outflow
    network = leaf.linear.network.with_weights(bound.weights)
    mass = padded(_mass(leaf, bound), network)
    flow = parametric_cut(network, leaf.on_network(0.0), mass).certificate
    flow = np.clip(flow, 0 if network.directed else -network.weights, network.weights)
    np.add.at(outflow, network.tails, flow)
    np.subtract.at(outflow, network.heads, flow)
    return outflow


def _knapsack(terms: Floats, mass: Floats, held: Mask, free: Mask) -> _ConvexCurve:
    """Return the least sum of a side's terms, as a function of the free mass that it takes.

    It has the `held` nodes, takes any node with no mass that lowers the sum, and then takes the
    others, or fractions of them, in the order of their terms per unit of mass.
    """
    with_no_mass = math.fsum(terms[held]) + terms[free & (mass == 0) & (terms < 0)].sum()
    is_item = free & (mass > 0)
    item_terms = terms[is_item]
    item_masses = mass[is_item]
    with np.errstate(over="ignore"):
        order = np.argsort(item_terms / item_masses)
    return _ConvexCurve(
        x=np.r_[0, item_masses[order].cumsum()], y=np.r_[with_no_mass, item_terms[order]].cumsum()
    )


def _exact_divisor(terms: Floats) -> float:
    """Return the terms' greatest common divisor, if no sum of them is rounded; else 0."""
    _, exponent_of_total = math.frexp(abs(terms).sum())
    shift = EXACT_BITS - exponent_of_total
    on_grid = np.ldexp(terms, shift)
    if (np.ldexp(np.round(on_grid), -shift) != terms).any():
        return 0.0
    return math.ldexp(int(np.gcd.reduce(on_grid.astype(np.int64), initial=0)), -shift)
