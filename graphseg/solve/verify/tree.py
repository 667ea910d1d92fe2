"""Check a bound at every leaf of a tree of pins."""

import functools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.rounding import Interval
from graphseg.flow.parametric import parametric_cut
from graphseg.solve.evidence import Branching, Relaxation
from graphseg.solve.problem import Problem
from graphseg.solve.verify.every_set import check_every_set
from graphseg.solve.verify.regions import finite, require, spans, stays_above
from graphseg.solve.verify.relaxations import check_relaxation

# A leaf that the floors do not clear is enumerated, if it has at most this many free nodes.
MOST_FREE = 16


def check_tree(problem: Problem, tree: Branching, claim: float) -> None:
    """Check the relaxations once, and then the leaves, which between them hold every set."""
    basis = problem.basis
    planes: dict[tuple[int, int | None], list[Relaxation]] = {}
    for relaxation in tree.relaxations:
        cut, mass = basis.cuts[relaxation.cut_column], _mass(problem, relaxation)
        check_relaxation(relaxation, basis.network, cut, mass)
        planes.setdefault((relaxation.cut_column, relaxation.mass_column), []).append(relaxation)
    for leaf in _leaves(problem, tree):
        ways = [leaf]
        if tree.anchor >= 0:
            ways.append(attrs.evolve(leaf, include=leaf.exclude, exclude=leaf.include))
        if leaf.free.any() and _is_cleared(leaf, list(planes.values()), claim, len(ways) > 1):
            continue
        where = f"{leaf.include.sum()} nodes pinned in and {leaf.exclude.sum()} out"
        require(leaf.free.sum() <= MOST_FREE, f"the bound is not proved with {where}")
        for way in ways:
            check_every_set(way, claim)
    if tree.anchor >= 0:
        require(problem.free.all() and not problem.graph.directed, "the sets have no mirror images")
        check_every_set(attrs.evolve(problem, include=problem.free), claim)


def _leaves(problem: Problem, tree: Branching) -> Iterator[Problem]:
    splits = dict(zip(tree.parents.tolist(), enumerate(tree.nodes.tolist()), strict=True))
    positions = np.arange(problem.graph.n_nodes)
    waiting = [(0, attrs.evolve(problem, exclude=problem.exclude | (positions == tree.anchor)))]
    while waiting:
        branch, part = waiting.pop()
        if branch not in splits:
            yield part
            continue
        number, node = splits.pop(branch)
        require(part.free[node], "a node is pinned twice")
        waiting.append(
            (2 * number + 1, attrs.evolve(part, exclude=part.exclude | (positions == node)))
        )
        waiting.append(
            (2 * number + 2, attrs.evolve(part, include=part.include | (positions == node)))
        )


def _is_cleared(
    leaf: Problem, planes: list[list[Relaxation]], claim: float, mirrored: bool
) -> bool:
    """Tell whether the ranges alone, or the floors of any one cut and mass, prove the claim."""
    ranges = spans(leaf.basis, leaf)
    if _low(leaf, ranges, mirrored) >= claim:
        return True
    for relaxations in planes:
        outflows = []
        for relaxation in relaxations:
            outflows.append(_outflow(leaf, relaxation))
            floors = list(zip(relaxations, outflows, strict=False))
            if all(_clears_side(leaf, ranges, floors, side, claim, mirrored) for side in (1, 2)):
                return True
    return False


def _clears_side(
    leaf: Problem,
    ranges: list[list[Interval]],
    floors: Sequence[tuple[Relaxation, Floats]],
    side: int,
    claim: float,
    mirrored: bool,
) -> bool:
    """Check the sets that have (side 1) or lack (side 2) x of the free mass, up to half of it."""
    first = floors[0][0]
    mass, span = _mass(leaf, first), ranges[0][first.cut_column]
    own = leaf.include if side == 1 else leaf.exclude
    free, fixed, rest = mass[leaf.free], mass[own].sum(), mass[~own].sum()
    curves = [_knapsack(outflow * (3 - 2 * side), mass, own, leaf.free) for _, outflow in floors]
    x_step, y_step = _step(mass), _step(finite(leaf.basis.cuts[first.cut_column]))

    def shrink(boxes: Floats) -> Floats:
        x_low, x_high, y_low, y_high = boxes
        if x_step:
            x_low, x_high = np.ceil(x_low / x_step) * x_step, np.floor(x_high / x_step) * x_step
        for (relaxation, _), (masses, cuts) in zip(floors, curves, strict=True):
            hull = np.interp(np.clip(masses[cuts.argmin()], x_low, x_high), masses, cuts)
            arch = np.minimum(
                *((fixed + x) * ((rest - x) / (fixed + rest)) for x in (x_low, x_high))
            )
            arch = np.maximum(relaxation.curvature * arch - relaxation.shortfall, 0)
            y_low = np.fmax(y_low, (np.maximum(hull, 0) + arch) * (1 - 1e-13))
        if y_step:
            y_low, y_high = (
                np.ceil(y_low / y_step - 1e-9) * y_step,
                np.floor(y_high / y_step) * y_step,
            )
        # Above every finite cut there are only infinite ones, if any.
        is_over = y_low > y_high + 1e-12 * abs(y_high)
        y_low, y_high = np.where(is_over, np.inf, [y_low, np.maximum(y_low, y_high)])
        return np.array([x_low, x_high, y_low, y_high])[
            :, (x_low <= x_high) & (span.doubtful | ~is_over)
        ]

    def lows(boxes: Floats) -> Floats:
        boxed = [list(kind) for kind in ranges]
        boxed[0][first.cut_column] = Interval(boxes[2], boxes[3], span.doubtful)
        if first.mass_column is not None:
            boxed[side][first.mass_column] = Interval(fixed + boxes[0], fixed + boxes[1])
            boxed[3 - side][first.mass_column] = Interval(rest - boxes[1], rest - boxes[0])
        return _low(leaf, boxed, mirrored)

    boxes = [
        [free[free > 0].min(initial=np.inf), free.sum() / 2 * (1 + 1e-12), span.low, span.high]
    ]
    if own.any() or not free.all() or (side == 2 and not leaf.proper):
        boxes.append([0, 0, span.low, span.high])
    return stays_above(
        claim, np.array([box for box in boxes if box[0] <= box[1]]).reshape(-1, 4).T, lows, shrink
    )


def _low(leaf: Problem, ranges: list[list[Interval]], mirrored: bool) -> Floats:
    ways = [ranges, [ranges[0], ranges[2], ranges[1]]][: 1 + mirrored]
    lows = (leaf.basis.enclose(leaf.normal.formula, way).low for way in ways)
    return np.asarray(functools.reduce(np.minimum, lows))


def _mass(problem: Problem, relaxation: Relaxation) -> Floats:
    column = relaxation.mass_column
    return np.ones(problem.graph.n_nodes) if column is None else problem.basis.masses[column]


def _outflow(leaf: Problem, relaxation: Relaxation) -> Floats:
    """Return the net flow out of each node, whose sum over any set is at most its cut."""
    network, outflow = relaxation.network, np.zeros(leaf.graph.n_nodes)
    if network is not None:
        flow = parametric_cut(network, leaf.pinned(0.0), _mass(leaf, relaxation)).certificate
        flow = np.minimum(
            np.maximum(flow, -network.weights * (not network.directed)), network.weights
        )
        np.add.at(outflow, leaf.basis.network.tails, flow)
        np.subtract.at(outflow, leaf.basis.network.heads, flow)
    return outflow


def _knapsack(gains: Floats, mass: Floats, pinned: Mask, free: Mask) -> tuple[Floats, Floats]:
    """Return the corners of the least sum of gains, as a function of the free mass taken."""
    start = math.fsum(gains[pinned]) + gains[free & (mass == 0) & (gains < 0)].sum()
    gains, mass = gains[free & (mass > 0)], mass[free & (mass > 0)]
    with np.errstate(over="ignore"):
        order = np.argsort(gains / mass)
    return np.r_[0, mass[order].cumsum()], np.r_[start, gains[order]].cumsum()


def _step(terms: Floats) -> float:
    """Return the terms' greatest common divisor, if no sum of them is rounded; else 0."""
    shift = 51 - math.frexp(abs(terms).sum())[1]
    whole = np.ldexp(terms, shift)
    if (np.ldexp(np.round(whole), -shift) != terms).any():
        return 0.0
    return math.ldexp(int(np.gcd.reduce(whole.astype(np.int64), initial=0)), -shift)
