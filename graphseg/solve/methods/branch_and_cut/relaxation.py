"""The linear relaxation of a branch: the program with the rows found so far, and what it proves."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import Exact
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.methods.branch_and_cut.check import LinearDuals, proved_bound
from graphseg.solve.methods.branch_and_cut.model.boxes import Box, Region
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.inequalities import (
    NO_PLANES,
    Cycles,
    Planes,
    Separators,
)
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Rows
from graphseg.solve.methods.branch_and_cut.objective import (
    Quotients,
    moved_down,
    needed_definitions,
)
from graphseg.solve.methods.branch_and_cut.simplex import Simplex, Solved, Status

# A variable that is not binary is measured in units of which its range holds about so many.
UNITS_IN_A_RANGE = 16
# A row of the model is added if a point misses it by more than this.
MIN_VIOLATION = 1e-6


class Pool(NamedTuple):
    """The rows that have joined a program and are in use, for a replica to begin with."""

    rows: Rows
    numbers: Array
    n_rows: int  # that have been numbered, without the planes
    planes: Planes


class NewRows(NamedTuple):
    """The cuts and planes that a replica has found, and how many had numbers before."""

    cuts: list[Cycles | Separators]
    size_of_cuts: int
    planes: Planes
    n_rows_before: int
    n_planes_before: int


class Relaxation:
    """One linear program, which all branches share. A model's row joins it once it is violated."""

    def __init__(self, model: Model, root: Region, pool: Pool | None = None) -> None:
        """Start with the rows that define variables, the other equations, and any pool."""
        self._model = model
        program = model.program
        self.quotients = Quotients.of(program, root)
        self.cuts: list[Cycles | Separators] = []
        self.planes = NO_PLANES
        self.size_of_cuts = 0
        self._n_rows = len(program.rows.low)
        self._region = root
        rows = program.rows
        self._ends = rows.sizes.cumsum()
        compressed = rows.factors, rows.variables, np.append(0, self._ends)
        self._matrix = scipy.sparse.csr_array(compressed, (self._n_rows, program.n_variables))

        sizes = np.maximum(abs(root.low), abs(root.high)) / UNITS_IN_A_RANGE
        is_unscaled = program.is_binary.copy()
        is_unscaled[ONE] = True
        self._simplex = Simplex(np.where(is_unscaled, 1.0, sizes))
        self._is_waiting = np.ones(self._n_rows, bool)
        self._is_waiting[list(program.definitions.values())] = False
        equations = np.flatnonzero(self._is_waiting & (program.rows.high < np.inf))
        self._add_model_rows(np.r_[needed_definitions(program, self.quotients), equations], True)

        if pool is not None:
            self._simplex.add(pool.rows, pool.numbers)
            self._mark_waiting(pool.numbers, False)
            self._n_rows = pool.n_rows
            self.planes = pool.planes
        self._n_rows_at_first = self._n_rows
        self._n_planes_at_first = len(self.planes.sides)
        self.aim_below(root)

    def aim_below(self, root: Region) -> None:
        """Set the costs, given the root's region under a cutoff.

        A branch whose program costs more than `limit` has no solution below that cutoff.
        """
        program = self._model.program
        costs = np.zeros(program.n_variables)
        if self.quotients.numbers:
            planes = self.quotients.planes(root)
            rows = planes.rows(program, root)
            numbers = self._number_planes(planes)
            costs -= rows.combined(np.ones(len(numbers)), program.n_variables)
            self.limit = -float(rows.low.sum())
            if len(numbers) > 1:
                self._simplex.add(rows, numbers, is_permanent=True)
        else:
            rows, numbers = Rows.none(), np.zeros(0, int)
            costs[program.objective.variable] = 1.0
            self.limit = float(root.high[program.objective.variable])
        moved = moved_down(program, costs)
        self._simplex.set_costs(moved.costs)
        # Every proof but a Farkas ray has the rows that were taken off the costs.
        self._moved = Rows.stacked([program.rows.select(moved.rows), rows])
        self._moved_numbers = np.r_[moved.rows, numbers]
        self._moved_multipliers = np.r_[moved.multipliers, np.ones(len(numbers))]
        self._update_planes(root)

    def enter(self, box: Box) -> None:
        """Move to another branch."""
        self._simplex.set_box(box.low, box.high)
        if box.region is not self._region:
            self._update_planes(box.region)

    def solve(self, budget: Budget, stops_at_limit: bool = True) -> Steps[Solved]:
        """Solve the program as it stands."""
        return self._simplex.solve(self.limit if stops_at_limit else math.inf, budget)

    def proof(self, solved: Solved, box: Box, duals: LinearDuals) -> tuple[Exact, LinearDuals]:
        """Return the bound that a solve proves, and some duals with its multipliers filled in."""
        simplex = self._simplex
        used = np.flatnonzero(solved.multipliers)
        rows = simplex.rows.select(used)
        numbers = simplex.numbers[used]
        multipliers = solved.multipliers[used]
        if solved.status is not Status.INFEASIBLE:
            rows = Rows.stacked([rows, self._moved])
            numbers = np.append(numbers, self._moved_numbers)
            multipliers = np.append(multipliers, self._moved_multipliers)
        is_ray = solved.status is Status.INFEASIBLE or bool(self.quotients.numbers)
        duals = duals._replace(
            rows=numbers.astype(np.int32), multipliers=multipliers, is_ray=is_ray
        )
        return proved_bound(self._model.program, box, rows, multipliers, duals), duals

    # Each of these returns the number of rows that it added.

    def add_violated_rows(self, point: Floats) -> int:
        """Add those of the model's rows that a point violates."""
        numbers = np.flatnonzero((self._matrix @ point < -MIN_VIOLATION) & self._is_waiting)
        self._add_model_rows(numbers)
        return len(numbers)

    def add_cuts(self, cuts: Cycles | Separators) -> int:
        """Add some cycles or separators."""
        if cuts.n_rows:
            rows = cuts.rows(self._model)
            self.size_of_cuts += len(rows.factors)
            self._simplex.add(rows, self._n_rows + np.arange(cuts.n_rows))
            self._n_rows += cuts.n_rows
            self.cuts.append(cuts)
        return cuts.n_rows

    def add_planes(self, planes: Planes) -> int:
        """Add some planes."""
        if len(planes.sides):
            rows = planes.rows(self._model.program, self._region)
            self._simplex.add(rows, self._number_planes(planes))
        return len(planes.sides)

    def drop_old_rows(self, max_age: int) -> None:
        """Drop the rows that have had no multiplier for so many solves."""
        self._mark_waiting(self._simplex.drop_old_rows(max_age), True)

    # Replicas.

    def pool(self) -> Pool:
        """Return the rows that a new relaxation would lack."""
        places = np.flatnonzero(~self._simplex.is_permanent)
        rows = self._simplex.rows.select(places)
        return Pool(rows, self._simplex.numbers[places], self._n_rows, self.planes)

    def new_rows(self) -> NewRows:
        """Return what has been numbered here."""
        planes = self.planes.select(np.arange(self._n_planes_at_first, len(self.planes.sides)))
        return NewRows(
            self.cuts, self.size_of_cuts, planes, self._n_rows_at_first, self._n_planes_at_first
        )

    def absorb(self, new: NewRows) -> Callable[[Array], Array]:
        """Number a replica's rows after those here. Return the map from its numbers to these."""
        row_shift = self._n_rows - new.n_rows_before
        plane_shift = len(self.planes.sides) - new.n_planes_before
        self.cuts += new.cuts
        self.size_of_cuts += new.size_of_cuts
        self._n_rows += sum(cuts.n_rows for cuts in new.cuts)
        self._number_planes(new.planes)

        def renumbered(numbers: Array) -> Array:
            is_new_row = numbers >= new.n_rows_before
            is_new_plane = numbers < -new.n_planes_before
            shifts = row_shift * is_new_row - plane_shift * is_new_plane
            return np.asarray(numbers + shifts, np.int32)

        return renumbered

    def _mark_waiting(self, numbers: Array, is_waiting: bool) -> None:
        is_of_the_model = (numbers >= 0) & (numbers < len(self._is_waiting))
        self._is_waiting[numbers[is_of_the_model]] = is_waiting

    def _add_model_rows(self, numbers: Array, is_permanent: bool = False) -> None:
        if len(numbers):
            self._simplex.add(
                self._model.program.rows.select(numbers, self._ends), numbers, is_permanent
            )
            self._is_waiting[numbers] = False

    def _number_planes(self, planes: Planes) -> Array:
        numbers = -1 - len(self.planes.sides) - np.arange(len(planes.sides))
        self.planes = Planes.joined([self.planes, planes])
        return numbers

    def _update_planes(self, region: Region) -> None:
        """Raise or lower each plane to where it touches its relation in a region."""
        self._region = region
        program = self._model.program
        places = np.flatnonzero(self._simplex.numbers < 0)
        planes = self.planes.select(-1 - self._simplex.numbers[places])
        self._simplex.set_row_lows(places, planes.heights(program, region))
