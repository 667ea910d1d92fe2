"""Any function of one cut and one mass, as a few quadratic forms.

The range of the mass is divided into *cells*, one for each value if there are few. A cell's
*ceiling* is the greatest cut with which a set there can cost less than the target. A *piece* is
some cells, with a line that lies above their ceilings. So a cheap set is in some piece, and has

    cut ≤ intercept + slope·u,   least u of the piece ≤ u ≤ greatest u of the piece.

The coordinate u is the mass, measured from half of all the mass. A *folded* plane takes its square,
so that a set and its complement are in one piece. All of this is quadratic in the signs.

If the cost falls as the cut rises, "the cut" stands for its negative throughout.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.numerics.rounding import EPSILON, Interval
from graphseg.solve.core.intervals import Ranges
from graphseg.solve.methods.semidefinite.polynomials import Polynomial, Variable
from graphseg.solve.methods.semidefinite.signs import Case, Signs

# The piece of a cell in which no set is cheap. Its ceiling is -inf.
NO_PIECE = -1
# More than the error of a coordinate, or of a line of slope 1, which are made of numbers below 1.
COORDINATE_ERROR = 32 * EPSILON


class Pieces(NamedTuple):
    """A ceiling and a piece for each cell, and a slope for each piece in the variables' units."""

    is_falling: bool
    is_folded: bool
    ceilings: Floats
    owners: Array
    slopes: Floats


class Grid(NamedTuple):
    """In each cell, a cut is the cell's offset plus a multiple of `step`, unless that is 0."""

    step: float
    offsets: Floats

    def at_most(self, cuts: Floats) -> Floats:
        """Round a cut in each cell down to the grid."""
        if not self.step:
            return cuts
        multiples = cuts // self.step * self.step
        shifted = multiples + self.offsets
        return np.where(shifted <= cuts, shifted, shifted - self.step)

    def above(self, cuts: Floats) -> Floats:
        """Return the next cut in each cell. A line's error covers what lies between two floats."""
        return self.at_most(cuts) + self.step if self.step else np.nextafter(cuts, np.inf)


@attrs.frozen(eq=False)
class Plane:
    """A cost that depends on this cut and this mass alone."""

    signs: Signs
    cut: Variable
    mass: Variable

    @property
    def n_masses(self) -> float:
        """How many values the mass can take; +inf if they are not whole steps."""
        low, high, _ = self.signs.span(self.mass)
        step = self.signs.step(self.mass)
        return high // step + -low // step + 1 if step else math.inf

    def cells(self, count: int) -> Interval:
        """Return each value of the mass if there are so many, and else equal parts of its range."""
        low, high, _ = self.signs.span(self.mass)
        if count == self.n_masses:
            step = self.signs.step(self.mass)
            values = (high // step - np.arange(count)[::-1]) * step
            return Interval(values, values)
        ends = np.linspace(low, high, count + 1)
        return Interval(ends[:-1], ends[1:])

    def cut_span(self, is_falling: bool) -> Interval:
        """Enclose the cut."""
        low, high, _ = self.signs.span(self.cut)
        return Interval(-high, -low) if is_falling else Interval(low, high)

    def grid(self, cells: Interval) -> Grid:
        """Return the cuts that a set can have. The mass may tell whether its cut is odd or even."""
        mass = self.signs.summands(self.mass)
        are_points = mass.step and np.array_equal(cells.low, cells.high)
        if not (are_points and self.signs.has_parity(self.cut, mass.terms / mass.step)):
            return Grid(self.signs.step(self.cut), np.zeros(len(cells.low)))
        step = self.signs.summands(self.cut).step
        return Grid(2 * step, cells.low / mass.step % 2 * step)

    def least_costs(self, cells: Interval, least_cuts: Floats, is_falling: bool) -> Floats:
        """Bound the cost in each cell, of the sets whose cut is finite and at least so great."""
        most = self.cut_span(is_falling).high
        cuts = Interval(-most, -least_cuts) if is_falling else Interval(least_cuts, most)
        return np.where(least_cuts > most, np.inf, self.enclosure(cuts, cells).low)

    def enclosure(self, cuts: Interval, masses: Interval) -> Interval:
        """Enclose the cost, given the ranges of the cut and of the mass."""
        problem = self.signs.problem
        linear = problem.linear
        mass = self.signs.summands(self.mass)
        total = mass.terms.sum()
        error = mass.error * abs(mass.terms).sum()
        outside = Interval(total - masses.high - error, total - masses.low + error)
        # The objective reads no other column.
        n_masses = len(linear.masses)
        ranges = Ranges([cuts] * len(linear.cuts), [masses] * n_masses, [outside] * n_masses)
        return linear.enclose(problem.canonical.objective, ranges)

    def coordinates(self, cells: Interval, is_folded: bool) -> Interval:
        """Return the range of u in each cell, to within `COORDINATE_ERROR`."""
        centre = float(self.signs.total(self.mass) / 2)
        low, high = (np.array(cells[:2]) - centre) / self.signs.scale(self.mass)
        if not is_folded:
            return Interval(low, high)
        return Interval(np.clip(0, low, high) ** 2, np.maximum(low**2, high**2))

    def cases(self, pieces: Pieces) -> Iterator[Case]:
        """Yield, for each piece, a case that holds the sets that are below its cells' ceilings."""
        signs = self.signs
        ends = np.array(self.coordinates(self.cells(len(pieces.ceilings)), pieces.is_folded)[:2])
        heights = pieces.ceilings.astype(float) / signs.scale(self.cut)
        cut = Polynomial(terms={(self.cut,): Fraction(-1 if pieces.is_falling else 1)})
        centre = signs.total(self.mass) / 2 / Fraction(signs.scale(self.mass))
        u = Polynomial(-centre, {(self.mass,): Fraction(1)})
        u = u * u if pieces.is_folded else u
        other_limits = signs.limits(but=self.mass)

        for piece, slope in enumerate(pieces.slopes.tolist()):
            is_owned: Mask = pieces.owners == piece
            own_ends = ends[:, is_owned]
            intercept = (heights[is_owned] - slope * own_ends).max()
            error = COORDINATE_ERROR * (1 + abs(slope) + abs(intercept))
            line = Polynomial(intercept, radius=error) + u.times(slope)

            past_low = u - Polynomial(own_ends.min() - COORDINATE_ERROR)
            past_high = u - Polynomial(own_ends.max() + COORDINATE_ERROR)
            if not pieces.is_folded:
                within = [past_low * past_high]
            elif own_ends.min() > COORDINATE_ERROR:
                within = [past_high, past_low.times(-1)]
            else:
                within = [past_high]
            yield signs.case([cut - line, *within, *other_limits], [self.cut])


def as_plane(signs: Signs, variables: list[Variable]) -> Plane | None:
    """Return the plane of an objective with these variables, if they are one cut and one mass."""
    if [variable.is_cut for variable in variables] != [False, True]:
        return None
    mass, cut = variables
    plane = Plane(signs, cut, mass)
    # A minimum may have a value although one of its operands cuts an infinite edge.
    infinite = Interval(np.float64(np.inf), np.float64(np.inf), np.True_)
    if (
        signs.summands(cut).has_infinity
        and plane.enclosure(infinite, signs.span(mass)).low < np.inf
    ):
        return None
    return plane
