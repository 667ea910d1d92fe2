"""Find the planes that a point violates, and where to split a range if no plane cuts it off.

A relation w = f(a, b) is relaxed only on the sides on which the program would gain from a wrong w.
The candidates there are the tangent at the point, the tangents at the corners of the region, and
the secants through three corners. They include the convex or concave envelope of every operator
but an odd power.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.operators import NEITHER, look_up
from graphseg.solve.methods.branch_and_cut.model.boxes import Region
from graphseg.solve.methods.branch_and_cut.model.inequalities import (
    NO_PLANES,
    Planes,
    least_heights,
)
from graphseg.solve.methods.branch_and_cut.model.program import Application, Combination, Program

# A point is *spurious* if it would leave the region, were the relations met. These are the shares
# of a value by which it must do so: for tight planes, for a split, and where the point is whole.
SPURIOUS_FOR_PLANES = 1e-3
SPURIOUS_FOR_A_SPLIT = 1e-2
SPURIOUS_IF_WHOLE = 1e-9
# The share of its result's size by which a plane must cut a spurious point off, and any other.
TIGHT = 1e-5
LOOSE = 1e-2
# A variable's size is taken as at least this share of its range.
MIN_SIZE = 1e-3
# A range is not split once it has only this share of its width left.
MIN_WIDTH = 1e-9
# A split lies at least this share of the range from its ends, unless the point is a solution.
MIN_SPLIT_SHARE = 0.2
# A steeper plane, relative to the variables' sizes, would spoil the program's conditioning.
MAX_RELATIVE_SLOPE = 1e7


class _Gap(NamedTuple):
    """How far a point lies on the wrong side of a relation, as a share of its result's size."""

    share: float
    result: int
    side: int


class PlaneSearch:
    """The nonlinear relations of a program, but for some that are left to the objective."""

    def __init__(self, program: Program, root: Region, left_out: Collection[int]) -> None:
        """Work out on which sides each relation is needed."""
        self._program = program
        self._root = root
        sides = _needed_sides(program, root)
        self._needed = [
            (result, side * (-1 if relation.symbol == "/" else 1))
            for result, relation in program.applications.items()
            for side in sorted(sides.get(result, ()))
            if result not in left_out
        ]
        computed = {relation.result for relation in program.relations}
        self._quantities = [
            variable for variable in program.definitions if variable not in computed
        ]
        rows = [program.definitions[variable] for variable in self._quantities]
        self._definitions = program.rows.select(np.array(rows, int))

    @property
    def n_needed(self) -> int:
        """The number of relations and sides that are needed."""
        return len(self._needed)

    def _is_spurious(self, point: Floats, region: Region, tolerance: float) -> bool:
        values = point.copy()
        values[self._quantities] -= self._definitions.at(point)
        with np.errstate(all="ignore"):
            for relation in self._program.relations:
                if isinstance(relation, Combination):
                    terms = relation.factors.items()
                    value = sum(float(factor) * values[variable] for variable, factor in terms)
                else:
                    value = look_up(relation.symbol).value(values[relation.a], values[relation.b])
                low, high = region.low[relation.result], region.high[relation.result]
                room = tolerance * abs(value)
                if not low - room <= value <= high + room:
                    return True
                values[relation.result] = value
        return False

    def violated(self, point: Floats, region: Region, is_whole: bool) -> Planes:
        """Return the deepest plane of each relation that a point misses by enough."""
        if not self._gaps(point, TIGHT):
            return NO_PLANES
        margin = SPURIOUS_IF_WHOLE if is_whole else SPURIOUS_FOR_PLANES
        tolerance = TIGHT if self._is_spurious(point, region, margin) else LOOSE
        found = []
        for gap in self._gaps(point, tolerance):
            relation = self._program.applications[gap.result].without_division
            a, b = point[relation.a], point[relation.b]
            slopes = self._candidates(relation, a, b, region)
            heights = least_heights(relation, np.full(len(slopes), gap.side), slopes, region)
            violations = heights - gap.side * (point[relation.result] - slopes @ (a, b))
            if violations.max(initial=0) > tolerance * self._size(relation.result, point):
                best = slopes[[violations.argmax()]]
                found.append(Planes(np.array([gap.result]), np.array([gap.side]), best))
        return Planes.joined([NO_PLANES, *found])

    def split(self, point: Floats, region: Region, is_whole: bool) -> tuple[int, float] | None:
        """Return an operand whose range lets a spurious point pass, and where to split it."""
        margin = SPURIOUS_IF_WHOLE if is_whole else SPURIOUS_FOR_A_SPLIT
        if not (self._needed and self._is_spurious(point, region, margin)):
            return None
        for gap in sorted(self._gaps(point, TIGHT), reverse=True):
            relation = self._program.applications[gap.result].without_division
            variable = max(relation.a, relation.b, key=lambda each: self._width(each, region))
            if self._width(variable, region) > MIN_WIDTH:
                low, high = region.low[variable], region.high[variable]
                inset = (MIN_WIDTH if is_whole else MIN_SPLIT_SHARE) * (high - low)
                return variable, float(np.clip(point[variable], low + inset, high - inset))
        return None

    def _gaps(self, point: Floats, tolerance: float) -> list[_Gap]:
        gaps = []
        with np.errstate(all="ignore"):
            for result, side in self._needed:
                relation = self._program.applications[result].without_division
                value = look_up(relation.symbol).value(point[relation.a], point[relation.b])
                share = side * (value - point[relation.result]) / self._size(relation.result, point)
                if share > tolerance:
                    gaps.append(_Gap(float(share), result, side))
        return gaps

    def _candidates(self, relation: Application, a: float, b: float, region: Region) -> Floats:
        operator = look_up(relation.symbol)
        assert operator.tangents is not None
        a_low, a_high = region.low[relation.a], region.high[relation.a]
        b_low, b_high = region.low[relation.b], region.high[relation.b]
        x = np.array([a_low, a_low, a_high, a_high, a])
        y = np.array([b_low, b_high, b_low, b_high, b])
        slopes = np.zeros((len(x) + 4, 2))
        with np.errstate(all="ignore"):
            slopes[: len(x), 0], slopes[: len(x), 1] = operator.tangents.gradient(x, y)
            corners = operator.value(x, y)[:4].reshape(2, 2)
            slopes[len(x) :, 0] = np.tile(corners[1] - corners[0], 2) / (a_high - a_low)
            if relation.a != relation.b and b_low < b_high:
                slopes[len(x) :, 1] = np.repeat(corners[:, 1] - corners[:, 0], 2) / (b_high - b_low)
            rises = abs(slopes) @ (max(-a_low, a_high), max(-b_low, b_high))
        result_size = max(-self._root.low[relation.result], self._root.high[relation.result])
        return np.asarray(slopes[rises <= MAX_RELATIVE_SLOPE * result_size])

    def _size(self, variable: int, point: Floats) -> float:
        """Return a variable's size at a point, which is never taken as much less than its range."""
        width = self._root.high[variable] - self._root.low[variable]
        return float(abs(point[variable]) + MIN_SIZE * width) or 1.0

    def _width(self, variable: int, region: Region) -> float:
        """Return the share of its range at the root that a variable has left."""
        at_root = self._root.high[variable] - self._root.low[variable]
        return float((region.high[variable] - region.low[variable]) / (at_root or 1.0))


def _needed_sides(program: Program, root: Region) -> dict[int, set[int]]:
    """Return for each variable 1 if the program would gain by lowering it, and -1 if by raising."""
    sides: dict[int, set[int]] = {program.objective.variable: {1}}
    for variable, side in program.limited:
        sides.setdefault(variable, set()).add(side)
    for relation in reversed(program.relations):
        if isinstance(relation, Combination):
            directions = [
                (each, 1 if factor > 0 else -1) for each, factor in relation.factors.items()
            ]
        else:
            intervals = (root.spans[each].interval for each in (relation.a, relation.b))
            signs = look_up(relation.symbol).monotonicity(*intervals)
            directions = list(zip((relation.a, relation.b), signs, strict=True))
        for side in sides.get(relation.result, set()):
            for operand, direction in directions:
                needed = {1, -1} if direction == NEITHER else {side * direction}
                sides.setdefault(operand, set()).update(needed)
    return sides
