"""HiGHS's dual simplex method, on a program that changes a little between solves.

Each solve starts from the last basis. HiGHS's tolerances are absolute, so it is given the variables
in units of their own, and rows and costs that are scaled by powers of two. Nothing outside this
file sees those scales.
"""

import enum
import math
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.methods.branch_and_cut.model.rows import Rows

# The costs are scaled to about this median, and then clipped.
MEDIAN_COST = 16
MAX_COST = 1e15
# A solve stops once it is this far past its limit, in the scaled costs.
LIMIT_MARGIN = 1e-5
# Rows are dropped only if so large a share of them can go, since that costs a new factorisation.
MIN_DROPPED_SHARE = 0.2

_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "solver": "simplex",
    "simplex_strategy": 1,  # dual
    "simplex_scale_strategy": 0,  # none
    "dual_feasibility_tolerance": 1e-9,
}


class Status(enum.Enum):
    """How a solve ended."""

    OPTIMAL = enum.auto()
    PAST_LIMIT = enum.auto()
    INFEASIBLE = enum.auto()
    FAILED = enum.auto()


class Solved(NamedTuple):
    """A solve's last point, its cost, and the rows' multipliers, which may be a Farkas ray."""

    status: Status
    point: Floats
    value: float
    multipliers: Floats


class Simplex:
    """A linear program, whose `rows` each have the number that their owner gave them."""

    def __init__(self, units: Floats) -> None:
        """Start with no row and no cost."""
        import highspy  # which is slow to import

        self._highspy: Any = highspy
        self._highs = self._highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._units = _power_of_two(units)
        self._low, self._high = np.zeros((2, len(units)))
        self._highs.addVars(len(units), self._low, self._high)
        self._cost_unit = 1.0
        self.rows = Rows.none()
        self.numbers = np.zeros(0, int)
        self._row_units = np.zeros(0)
        self._ages = np.zeros(0)

    @property
    def is_permanent(self) -> Mask:
        """Which rows are never dropped."""
        return np.asarray(self._ages == -np.inf)

    def set_costs(self, costs: Floats) -> None:
        """Replace the costs."""
        scaled = costs * self._units
        sizes = abs(scaled[scaled != 0])
        self._cost_unit = (
            float(_power_of_two(np.median(sizes) / MEDIAN_COST)) if len(sizes) else 1.0
        )
        scaled = (scaled / self._cost_unit).clip(-MAX_COST, MAX_COST)
        self._highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), scaled)

    def set_box(self, low: Floats, high: Floats) -> None:
        """Replace the variables' ranges."""
        changed = np.flatnonzero((low != self._low) | (high != self._high)).astype(np.int32)
        units = self._units[changed]
        self._highs.changeColsBounds(
            len(changed), changed, low[changed] / units, high[changed] / units
        )
        self._low, self._high = low, high

    def set_row_lows(self, places: Array, lows: Floats) -> None:
        """Replace the lower limits of some rows, which have no upper ones."""
        is_changed = lows != self.rows.low[places]
        self.rows.low[places] = lows
        for place in places[is_changed].tolist():
            low = self.rows.low[place] / self._row_units[place]
            self._highs.changeRowBounds(place, low, math.inf)

    def add(self, rows: Rows, numbers: Array, is_permanent: bool = False) -> None:
        """Add some rows."""
        if not len(numbers):
            return
        entries = rows.factors * self._units[rows.variables]
        owners = rows.owners
        largest = np.zeros(len(numbers))
        np.maximum.at(largest, owners, abs(entries))
        units = _power_of_two(largest)
        self._highs.addRows(
            len(numbers),
            rows.low / units,
            rows.high / units,
            len(entries),
            (rows.sizes.cumsum() - rows.sizes).astype(np.int32),
            rows.variables.astype(np.int32),
            entries / units[owners],
        )
        self.rows = Rows.stacked([self.rows, rows])
        self.numbers = np.append(self.numbers, numbers)
        self._row_units = np.append(self._row_units, units)
        self._ages = np.append(self._ages, np.full(len(numbers), -np.inf if is_permanent else 0))

    def drop_old_rows(self, max_age: int) -> Array:
        """Drop the rows that have had no multiplier for so many solves. Return their numbers."""
        is_old: Mask = self._ages >= max_age
        if np.count_nonzero(is_old) <= MIN_DROPPED_SHARE * len(is_old):
            return np.zeros(0, int)
        # The basis stays one if only basic rows leave it.
        basis = self._highs.getBasis()
        if not basis.valid:
            return np.zeros(0, int)
        statuses = np.fromiter(map(int, basis.row_status), int, len(is_old))
        is_basic = statuses == int(self._highspy.HighsBasisStatus.kBasic)
        self._ages[is_old & ~is_basic] = 0
        is_old &= is_basic
        dropped = self.numbers[is_old]
        self._highs.deleteRows(len(dropped), np.flatnonzero(is_old).astype(np.int32))
        kept = np.flatnonzero(~is_old)
        self.rows = self.rows.select(kept)
        self.numbers = self.numbers[kept]
        self._row_units = self._row_units[kept]
        self._ages = self._ages[kept]
        return dropped

    def solve(self, limit: float, budget: Budget) -> Steps[Solved]:
        """Pivot until the optimum is reached, or known to cost more than a limit."""
        highs = self._highs
        statuses = self._highspy.HighsModelStatus
        scaled_limit = limit / self._cost_unit
        highs.setOptionValue(
            "objective_bound", scaled_limit + LIMIT_MARGIN + 1e-9 * abs(scaled_limit)
        )
        size = len(self.numbers), len(self._units), len(self.rows.factors)
        # Short runs leave room for a pause, and for Ctrl-C.
        highs.setOptionValue("simplex_iteration_limit", work.pivots_in_a_run(*size))
        status = statuses.kIterationLimit
        while status in (statuses.kIterationLimit, statuses.kTimeLimit):
            yield from budget.wait_for(work.simplex(0, *size))
            # HiGHS's clock adds up all its runs.
            highs.setOptionValue("time_limit", highs.getRunTime() + max(budget.time_left, 0.0))
            highs.run()
            status = highs.getModelStatus()
            info = highs.getInfo()
            budget.charge(work.simplex(max(info.simplex_iteration_count, 0), *size))

        if status == statuses.kInfeasible:
            _, has_ray, ray = highs.getDualRay()
            if has_ray:
                multipliers = self._signed(np.asarray(ray) / self._row_units)
                return Solved(Status.INFEASIBLE, self._low, math.inf, multipliers)
        solution = highs.getSolution()
        if status not in (statuses.kOptimal, statuses.kObjectiveBound) or not solution.dual_valid:
            highs.clearSolver()
            return Solved(Status.FAILED, self._low, -math.inf, np.zeros(len(self.numbers)))
        return Solved(
            status=Status.OPTIMAL if status == statuses.kOptimal else Status.PAST_LIMIT,
            point=(np.array(solution.col_value) * self._units).clip(self._low, self._high),
            value=info.objective_function_value * self._cost_unit,
            multipliers=self._signed(
                np.array(solution.row_dual) * self._cost_unit / self._row_units
            ),
        )

    def _signed(self, multipliers: Floats) -> Floats:
        """Return multipliers without any of a sign that their row cannot take, and age the rows."""
        multipliers[(multipliers < 0) & (self.rows.high == np.inf)] = 0.0
        self._ages += 1
        self._ages[(multipliers != 0) & (self._ages > 0)] = 0
        return multipliers


def _power_of_two(sizes: Any) -> Any:
    """Return the greatest power of two that is not above each size, or any for a size of 0."""
    return np.ldexp(0.5, np.frexp(sizes)[1])
