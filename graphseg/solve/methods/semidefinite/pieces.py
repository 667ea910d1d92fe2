"""Choose the pieces of a plane: find the ceilings, and cover them closely with a few lines."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import Interval
from graphseg.solve.methods.semidefinite.plane import NO_PIECE, Pieces, Plane

MAX_CELLS = 4096
MAX_PIECES = 24
# A cut that takes no whole steps has its ceilings found by so many halvings.
MAX_HALVINGS = 20
# A line may pass above a ceiling by so many times what moving one node does to the cut. A closer
# fit needs steeper lines, on which the mixing method is slow.
SLACK = 6
# But the tree must visit each set in between, so at most by this share of the highest ceiling.
MAX_RELATIVE_SLACK = 0.08


class _Line(NamedTuple):
    """A line above the ceilings of some cells, how far above, and where it is best split."""

    cells: Array
    slope: float
    excess: float
    bend: float


def choose_pieces(plane: Plane, target: float) -> Pieces:
    """Return pieces that hold every set that costs less than a target."""
    signs = plane.signs
    problem = signs.problem
    cells = plane.cells(int(np.clip(plane.n_masses, 1, MAX_CELLS)))
    is_falling = _is_falling(plane, cells)
    ceilings = _ceilings(plane, cells, target, is_falling)
    is_folded = bool(problem.free.all()) and not problem.graph.directed

    scale = signs.scale(plane.cut)
    weights = signs.summands(plane.cut).finite / scale
    one_move = np.sqrt(2 * (weights @ weights) / problem.graph.n_nodes)
    heights = ceilings / scale
    highest = abs(heights).max(initial=0, where=heights > -np.inf)
    slack = min(SLACK * one_move, MAX_RELATIVE_SLACK * highest) + plane.grid(cells).step / scale
    lines = _lines(plane.coordinates(cells, is_folded), heights, slack)

    owners = np.full(len(ceilings), NO_PIECE)
    for piece, line in enumerate(lines):
        owners[line.cells] = piece
    slopes = np.array([line.slope for line in lines])
    return Pieces(is_falling, is_folded, ceilings, owners, slopes)


def _is_falling(plane: Plane, cells: Interval) -> bool:
    """Tell whether, in most cells, a moderate cut costs less than a light one."""
    low, high, _ = plane.cut_span(is_falling=False)
    cuts = low + (high - low) * np.array([[0.1], [0.4]])
    light, moderate = plane.enclosure(Interval(cuts, cuts), cells).low
    return bool(np.count_nonzero(moderate < light) > np.count_nonzero(moderate > light))


def _ceilings(plane: Plane, cells: Interval, target: float, is_falling: bool) -> Floats:
    """Bisect the cut in all cells at once. No set is cheap whose cut is above `highs`."""
    least, most, _ = plane.cut_span(is_falling)
    lows = np.full(len(cells.low), least)
    highs = np.full(len(cells.low), most)
    has_a_cheap_set = plane.least_costs(cells, lows, is_falling) < target

    grid = plane.grid(cells)
    for _ in range(MAX_HALVINGS):
        middles = (lows + highs) / 2
        is_ceiling = plane.least_costs(cells, grid.above(middles), is_falling) >= target
        lows = np.where(is_ceiling, lows, middles)
        highs = np.where(is_ceiling, middles, highs)
        if (grid.above(lows) >= highs).all():
            break
    return np.where(has_a_cheap_set, grid.at_most(highs), -np.inf)


def _lines(coordinates: Interval, heights: Floats, slack: float) -> list[_Line]:
    """Begin with one line, and split the loosest until all are close to their ceilings."""
    ends = np.array(coordinates[:2])
    middles = ends.mean(axis=0)

    def secant(cells: Array) -> _Line:
        # A cell's mirror image may have a lower ceiling, which is then of no account.
        places, place_of = np.unique(middles[cells], return_inverse=True)
        tops = np.full(len(places), -np.inf)
        np.maximum.at(tops, place_of, heights[cells])
        slope = (tops[-1] - tops[0]) / (places[-1] - places[0]) if len(places) > 1 else 0.0
        levels = tops - slope * places
        inner = places[np.clip(np.argmax(abs(levels - levels[0])), 0, max(len(places) - 2, 0))]
        return _Line(cells, slope, np.ptp(levels), inner)

    cells = np.flatnonzero(heights > -np.inf)
    lines = [secant(cells)] if len(cells) else []
    while 0 < len(lines) < MAX_PIECES:
        loosest = max(range(len(lines)), key=lambda piece: lines[piece].excess)
        line = lines[loosest]
        if line.excess <= slack:
            break
        cells = line.cells
        is_before = middles[cells] <= line.bend
        lines[loosest : loosest + 1] = secant(cells[is_before]), secant(cells[~is_before])
    return lines
