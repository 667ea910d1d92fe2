"""Three families of valid inequalities, as plain data, and the rows that they stand for.

Each family is too large to list. The solver adds the members that a point violates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.numerics.rounding import TINY, Interval
from graphseg.costs.operators import look_up
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.fields import are_indices, have_length, places_among
from graphseg.solve.methods.branch_and_cut.model.boxes import Region
from graphseg.solve.methods.branch_and_cut.model.encoding import ConnectedSide, Model
from graphseg.solve.methods.branch_and_cut.model.program import Application, Program
from graphseg.solve.methods.branch_and_cut.model.rows import Entries, Rows

# Where a node lies, for a separator.
BEYOND = 0
ENCLOSED = 1
SEPARATING = 2

# More than the relative error of a plane's height at one point, and of where that point lies.
PLANE_MARGIN = 2.0**-46


class Cycles(NamedTuple):
    """Cycle inequalities. Cycle i walks ``pairs[starts[i]:starts[i + 1]]``, by their keys.

    No partition cuts just one edge of a cycle C, and no set cuts an odd number of them. So for such
    a subset F, whose edges are marked `is_odd`, and with e telling whether an edge is cut,

        Σ over F of (1 - e) + Σ over C - F of e ≥ 1.
    """

    starts: Array
    pairs: Array
    is_odd: Mask

    @property
    def n_rows(self) -> int:
        """The number of inequalities."""
        return len(self.starts) - 1

    def rows(self, model: Model) -> Rows:
        """Check that the inequalities are valid, and return them."""
        graph = model.cut_graph
        is_odd = self.is_odd != 0
        edges = places_among(graph.keys, self.pairs)
        are_edges = are_indices(edges, len(graph.tails))
        has_starts = are_indices(self.starts, len(edges) + 1)
        require(
            are_edges
            and has_starts
            and have_length(self.starts[-1] - self.starts[0], edges, is_odd),
            "the cycles are no lists of the model's pairs",
        )
        cycle_of = np.repeat(np.arange(self.n_rows), np.diff(self.starts))
        # The edges of a closed walk meet each node an even number of times.
        offsets = graph.n_nodes * cycle_of
        ends = np.sort(np.r_[graph.tails[edges] + offsets, graph.heads[edges] + offsets])
        require(np.array_equal(ends[::2], ends[1::2]), "a cycle is not closed")
        n_odd = np.bincount(cycle_of, is_odd, self.n_rows)
        is_impossible = n_odd % 2 == 1 if graph.is_two_way else n_odd == 1
        require(is_impossible.all(), "a cycle forbids a cut that is possible")

        signed = graph.is_cut[edges] * np.where(is_odd, -1.0, 1.0)
        rows = Rows.not_negative([signed.added_to(cycle_of)], self.n_rows)
        return rows._replace(low=1.0 - n_odd.astype(float))


class Separators(NamedTuple):
    """Separator inequalities, for some demands of one constraint of connectivity.

    Each has a row of `places`, which encloses the demand's node. A path from there to a root ends
    among the enclosed nodes, or meets a separating one, or takes an arc to a node beyond. So

        demand ≤ Σ enclosed roots + Σ separating nodes + Σ arcs from enclosed nodes to those beyond.
    """

    side: ConnectedSide
    demands: Array  # by their keys
    places: Array

    @property
    def n_rows(self) -> int:
        """The number of inequalities."""
        return len(self.demands)

    def rows(self, model: Model) -> Rows:
        """Check that the inequalities are valid, and return them."""
        connections = {each.side: each for each in model.connections}
        require(self.side in connections, "a separator is of a side that need not be connected")
        _, tails, heads, arcs, nodes, roots, ranks, demands = connections[self.side]
        own = places_among(demands.keys, self.demands)
        require(are_indices(own, len(demands.keys)), "a separator has no demand")
        numbers = np.arange(self.n_rows)
        is_enclosed = self.places == ENCLOSED
        is_separating = self.places == SEPARATING
        has_shape = self.places.shape == (self.n_rows, len(nodes))
        require(
            has_shape and is_enclosed[numbers, demands.nodes[own]].all(),
            "a separator does not enclose its node",
        )
        first = demands.first_ranks[own, None]
        last = demands.last_ranks[own, None]
        is_beyond = ~(is_enclosed | is_separating)

        entries = [(-demands.forms[own]).added_to(numbers)]
        for forms, is_counted in (
            (roots, is_enclosed & (first <= ranks) & (ranks <= last)),
            (nodes, is_separating),
            (arcs, is_enclosed[:, tails] & is_beyond[:, heads]),
        ):
            owners, counted = np.nonzero(is_counted)
            entries.append(forms[counted].added_to(owners))
        return Rows.not_negative(entries, self.n_rows)


class Planes(NamedTuple):
    """Planes below (side 1) or above (side -1) the graphs of some relations w = f(a, b).

    A plane says that

        side·(w - α·a - β·b) ≥ the least of side·(f(a, b) - α·a - β·b) over a region.

    That holds for any slopes α and β, and in any region with the right side worked out for it.
    Tangents, secants and McCormick's inequalities are all of this kind. A quotient has the planes
    of its product.
    """

    results: Array  # the variables by which the relations are known
    sides: Array
    slopes: Floats  # a row of α and β for each

    @classmethod
    def joined(cls, blocks: Sequence["Planes"]) -> "Planes":
        """Return the planes of one block after another."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    def fit(self, program: Program) -> bool:
        """Tell whether each plane has a relation of a program, a side and two slopes."""
        count = len(self.sides)
        has_shape = have_length(count, self.results, self.sides) and self.slopes.shape == (count, 2)
        return has_shape and bool(np.isin(self.results, list(program.applications)).all())

    def select(self, numbers: Array) -> "Planes":
        """Return some of the planes."""
        return Planes(*(field[numbers] for field in self))

    def rows(self, program: Program, region: Region) -> Rows:
        """Return the rows that hold in a region."""
        count = len(self.sides)
        require(bool((abs(self.sides) == 1).all()), "a plane is on neither side")
        results, places = np.unique(self.results, return_inverse=True)
        relations = (program.applications[each].without_division for each in results.tolist())
        variables = np.array([[each.result, each.a, each.b] for each in relations], int)[places]
        factors = np.column_stack([np.ones(count), -self.slopes]) * self.sides[:, None]
        entries = Entries(np.arange(count).repeat(3), variables.ravel(), factors.ravel())
        rows = Rows.not_negative([entries], count)
        return rows._replace(low=self.heights(program, region))

    def heights(self, program: Program, region: Region) -> Floats:
        """Return the right sides that hold in a region."""
        heights = np.empty(len(self.sides))
        for result in np.unique(self.results).tolist():
            is_own = self.results == result
            relation = program.applications[result].without_division
            heights[is_own] = least_heights(
                relation, self.sides[is_own], self.slopes[is_own], region
            )
        return heights


NO_PLANES = Planes(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2)))


def least_heights(relation: Application, sides: Array, slopes: Floats, region: Region) -> Floats:
    """Return the least of side·(f - α·a - β·b), which lies at a corner or at a critical point."""
    operator = look_up(relation.symbol)
    assert operator.tangents is not None
    a = Interval(region.low[relation.a], region.high[relation.a])
    b = Interval(region.low[relation.b], region.high[relation.b])
    alpha, beta = slopes.T
    require(relation.a != relation.b or not beta.any(), "a function of one operand has two slopes")

    with np.errstate(all="ignore"):
        points = [(x, y) for x in a[:2] for y in b[:2]]
        points += operator.tangents.critical_points(alpha, a, b)
        x, y = np.empty((2, len(points), len(sides)))
        for number, point in enumerate(points):
            x[number], y[number] = point
        # A point that is NaN becomes a corner.
        x = np.fmin(np.fmax(x, a.low), a.high)
        y = np.fmin(np.fmax(y, b.low), b.high)
        values = operator.value(x, y)
        error = PLANE_MARGIN * (abs(values) + abs(alpha * x) + abs(beta * y)) + TINY
        heights = (sides * (values - alpha * x - beta * y) - error).min(axis=0)
    return np.where(np.isnan(heights), -np.inf, heights)
