"""The least value of a formula over a region of the plane, by interval branch and bound.

Interval arithmetic bounds the formula in each box. A box whose bound is high enough is closed, and
the others are split, which tightens their bounds. The least bound of any box holds for the whole
region. This works for any formula, and assumes no monotonicity or convexity.

Hansen and Walster (2004). Global Optimization Using Interval Analysis.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.numerics.rounding import HUGE
from graphseg.solve.core.tolerance import threshold

PIECES_PER_SPLIT = 16
MAX_SPLITTING_ROUNDS = 30
# The splitting ends when the bound has been the same in so many rounds.
STALLED_ROUNDS = 4
# Where no proof exists, the bound is brought this close to the least, as a share of the gap.
GAP_ACCURACY = 0.03
# The splitting of a single variable ends when more intervals than this are open.
MAX_OPEN_INTERVALS = 20_000
# Pieces grow geometrically from the low end. If that is 0, from this share of the width.
FIRST_SHARE_FROM_ZERO = 2.0**-30
# The width counts as at most this multiple of that start, so that nothing overflows.
MAX_SPAN_RATIO = 1e300


class Box(NamedTuple):
    """A rectangle, and a tag to which the caller gives a meaning."""

    tag: float
    x_low: float
    x_high: float
    y_low: float
    y_high: float


class BoxTable:
    """Many boxes as the columns of one array, so that a single call can copy or select them.

    The attributes are views of its rows, which are the fields of a `Box`. Write into them in place.
    """

    __slots__ = ("array", "tag", "x_high", "x_low", "y_high", "y_low")

    def __init__(self, array: Floats) -> None:
        """Take an array with a column for each box."""
        self.array = array
        self.tag: Floats = array[0]
        self.x_low: Floats = array[1]
        self.x_high: Floats = array[2]
        self.y_low: Floats = array[3]
        self.y_high: Floats = array[4]

    @classmethod
    def of(cls, box: Box) -> "BoxTable":
        """Return a table of one box."""
        return cls(np.array([box], float).T)

    @classmethod
    def zeros(cls, count: int) -> "BoxTable":
        """Return some boxes whose fields are all 0."""
        return cls(np.zeros((len(Box._fields), count)))

    @classmethod
    def joined(cls, tables: Iterable["BoxTable"]) -> "BoxTable":
        """Return the boxes of some tables, in order."""
        arrays = [table.array for table in tables]
        return cls(np.concatenate(arrays, axis=1)) if arrays else cls.zeros(0)

    def __len__(self) -> int:
        return len(self.tag)

    def box(self, index: int | np.integer) -> Box:
        """Return one box."""
        return Box(*self.array[:, index])

    def where(self, is_chosen: Mask) -> "BoxTable":
        """Return a copy of some of the boxes."""
        return BoxTable(self.array[:, is_chosen])

    def copy(self) -> "BoxTable":
        """Return a copy of all the boxes."""
        return BoxTable(self.array.copy())


class Lowest(NamedTuple):
    """A bound over all the boxes, and the box in which the least value seems to lie."""

    bound: float
    box: Box | None


def min_over(
    boxes: BoxTable,
    lower_bounds: Callable[[BoxTable], Floats],
    value: float,
    max_open: int,
    tighten: Callable[[BoxTable], None] = lambda boxes: None,
) -> Lowest:
    """Bound a formula over some boxes, finely enough to prove `value` if no point costs less.

    `lower_bounds` gives a bound in each box. `tighten` shrinks boxes in place to the part that lies
    in the region, and may leave them empty.
    """
    least_closed = math.inf
    least_at_a_point = math.inf
    lowest_box = None
    history: list[float] = []
    for _ in range(MAX_SPLITTING_ROUNDS):
        tighten(boxes)
        boxes = boxes.where((boxes.x_low <= boxes.x_high) & (boxes.y_low <= boxes.y_high))
        if not len(boxes):
            return Lowest(least_closed, lowest_box)

        in_box, on_bottom, at_point = lower_bounds(_with_probes(boxes, tighten)).reshape(3, -1)
        if at_point.min() < least_at_a_point or lowest_box is None:
            least_at_a_point = at_point.min()
            ranking = at_point if least_at_a_point < math.inf else in_box
            lowest_box = boxes.box(ranking.argmin())

        goal = _goal(value, least_at_a_point)
        is_wide = boxes.x_low < boxes.x_high
        can_gain = is_wide | (on_bottom > in_box)
        is_open = (in_box < goal) & can_gain
        least_closed = min(least_closed, in_box.min(initial=math.inf, where=~is_open))
        history.append(float(min(least_closed, in_box.min())))
        if not 0 < np.count_nonzero(is_open) <= max_open or _has_stalled(history):
            break

        # Splitting y is of no use while even the bottom edge falls short.
        needs_x = is_open & is_wide & (on_bottom < goal)
        needs_y = is_open & ~needs_x
        boxes = BoxTable.joined([split_x(boxes.where(needs_x)), split_y(boxes.where(needs_y))])
    return Lowest(history[-1], lowest_box)


def min_above(
    lower_bounds: Callable[[Floats, Floats], Floats], low: float, high: float, value: float
) -> float:
    """Bound a function of one number, given a bound between any two ends.

    A low end of +inf stands for a number that is never defined, which the bound must allow for.
    """

    def in_boxes(boxes: BoxTable) -> Floats:
        return lower_bounds(boxes.y_low, boxes.y_high) + np.zeros(len(boxes))

    line = Box(tag=0, x_low=0, x_high=0, y_low=low, y_high=max(low, high))
    return min_over(BoxTable.of(line), in_boxes, value, MAX_OPEN_INTERVALS).bound


def split_x(boxes: BoxTable, count: int = PIECES_PER_SPLIT) -> BoxTable:
    """Cut each box into pieces that lie side by side."""
    if not len(boxes):
        return boxes
    pieces = BoxTable(np.repeat(boxes.array, count, axis=1))
    pieces.x_low[:], pieces.x_high[:] = _subintervals(boxes.x_low, boxes.x_high, count)
    return pieces


def split_y(boxes: BoxTable) -> BoxTable:
    """Cut each box into pieces that lie on top of each other."""
    if not len(boxes):
        return boxes
    pieces = BoxTable(np.repeat(boxes.array, PIECES_PER_SPLIT, axis=1))
    pieces.y_low[:], pieces.y_high[:] = _subintervals(boxes.y_low, boxes.y_high, PIECES_PER_SPLIT)
    return pieces


def _subintervals(lows: Floats, highs: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the ends of each interval's pieces: even ones if it is narrow, else growing ones."""
    low, high = lows[:, None], highs[:, None]
    with np.errstate(all="ignore"):
        width = np.minimum(high - low, HUGE)
        scale = np.where(low == 0, width * FIRST_SHARE_FROM_ZERO, abs(low))
        log_growth = np.log1p(np.minimum(width / scale, MAX_SPAN_RATIO))
        ends = low + scale * np.expm1(np.arange(count + 1) / count * log_growth)
    # Whatever was rounded or became NaN, the pieces must cover the interval.
    ends = np.fmin(np.fmax(ends, low), high)
    ends[:, -1:] = high
    return ends[:, :-1].ravel(), ends[:, 1:].ravel()


def _with_probes(boxes: BoxTable, tighten: Callable[[BoxTable], None]) -> BoxTable:
    """Append each box's bottom edge, and then its lowest point on the left.

    The bounds there tell what a split can gain.
    """
    bottoms = boxes.copy()
    bottoms.y_high[:] = bottoms.y_low
    points = boxes.copy()
    points.x_high[:] = points.x_low
    tighten(points)
    points.y_high[:] = points.y_low
    return BoxTable.joined([boxes, bottoms, points])


def _goal(value: float, least_at_a_point: float) -> float:
    """Return the bound at which a box is closed: a proof of `value`, unless a point refutes it."""
    proof = threshold(value)
    if not least_at_a_point < proof:
        return proof
    gap = value - least_at_a_point if value < math.inf else abs(least_at_a_point)
    return least_at_a_point - GAP_ACCURACY * gap


def _has_stalled(bounds: list[float]) -> bool:
    if len(bounds) <= STALLED_ROUNDS:
        return False
    return not bounds[-1] > bounds[-STALLED_ROUNDS] > -math.inf
