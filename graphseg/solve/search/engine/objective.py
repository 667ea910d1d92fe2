"""A cost as a small program, so that one compiled search serves every formula."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.costs.algebra import Cost, Operation
from graphseg.costs.basis import CUT, OUTSIDE
from graphseg.costs.operators import NEITHER, OPERATORS, RISES, Operator, look_up
from graphseg.costs.sums import ONE, Sum
from graphseg.solve.bounds.ranges import formula_range
from graphseg.solve.problem import Problem
from graphseg.solve.search.engine.levels import Level

# Stands for infinity, so that the difference of two infinite costs is 0 and not NaN.
UNDEFINED = 1e250
# Terms that cancel to this share of their totals have cancelled altogether.
NOISE = 2e-13
MOST_OUTER_FUNCTIONS = 8


class Objective(NamedTuple):
    """What a cluster pays, and its slack in each constraint, given its cuts and masses.

    Register k starts as ``constant[k]`` plus the terms from ``first[k]`` on, each a `factor` times
    a `column`. Each step (operator, left, right) then fills the next register.
    """

    constant: Floats
    first: Array
    column: Array
    factor: Floats
    noise: Floats
    steps: Array
    outputs: Array  # the registers of what is minimised, of each slack, and last of the whole cost
    first_scored: int  # 1 for a set, whose complement is cluster 0 and pays nothing
    may_be_empty: bool
    connected: Mask  # whether cluster 0 must be, and whether the others must

    @property
    def length(self) -> int:
        """About how many operations score a cluster."""
        return len(self.constant) + len(self.column) + 3 * len(self.steps)

    def scores(self, sums: Floats) -> Floats:
        """Return the cost and the slacks for each row of cuts and masses."""
        values = np.empty((len(sums), len(self.outputs) - 1))
        _score_rows(self, sums, values, self.new_registers())
        return values

    def new_registers(self) -> Floats:
        """Return the memory that `score` works in."""
        return np.zeros(len(self.constant) + len(self.steps))


def compile_objective(
    problem: Problem, level: Level, is_set: bool, may_be_empty: bool = False
) -> Objective:
    """Return the cost of one set, or of each cluster, over the columns of the finest level."""
    normal, limits = problem.normal, list(_infinite_edge_limits(problem, level))
    goal = _without_outer_functions(problem) if is_set else normal.objective
    formulas = goal, *normal.slacks, normal.objective
    leaves = dict.fromkeys(leaf for formula in formulas for leaf in formula.leaves())
    totals = np.r_[np.abs(level.weight).sum(axis=0), np.abs(level.mass).sum(axis=0)]
    sums = [_in_columns(problem, level, leaf) for leaf in leaves] + limits
    registers: dict[Any, int] = {leaf: k for k, leaf in enumerate(leaves)}
    steps: list[tuple[int, int, int]] = []

    def add_step(symbol: str, *operands: int) -> int:
        if (entry := (list(OPERATORS).index(symbol), operands[0], operands[-1])) not in registers:
            registers[entry] = len(sums) + len(steps)
            steps.append(entry)
        return registers[entry]

    outputs = [formula.fold(registers.__getitem__, add_step) for formula in formulas]
    outputs[1:1] = range(len(leaves), len(sums))
    sides = [held.complemented for held in normal.connected]
    return Objective(
        constant=np.array([each.constant for each in sums]),
        first=np.cumsum([0, *(len(each.factors) for each in sums)]).astype(np.uint32),
        column=np.array([k for each in sums for k in each.factors], np.uint32),
        factor=np.array([x for each in sums for x in each.factors.values()], float),
        noise=np.array([each.noise(totals) for each in sums]),
        steps=np.array(steps, np.uint32).reshape(-1, 3),
        outputs=np.array(outputs, np.uint32),
        first_scored=int(is_set),
        may_be_empty=may_be_empty,
        connected=np.array([is_set in sides, False in sides]),
    )


def find_pull(level: Level, objective: Objective, sums: Floats) -> Floats:
    """Return the cost's slope in each cut, at a cluster with these sums."""
    totals = np.abs(level.weight).sum(axis=0)
    nudges = 2.0**-12 * np.where(sums[: len(totals)], abs(sums[: len(totals)]), totals)
    if len(totals) ** 2 * objective.length > 1e9 or not nudges.all():
        return level.pull
    rows = np.tile(sums, (len(totals) + 1, 1))
    rows[1:, : len(totals)] += np.diag(nudges)
    costs = objective.scores(rows)[:, 0]
    slopes = (costs[1:] - costs[0]) / (nudges / nudges.max())
    return slopes / abs(slopes).max() if slopes.any() and costs.max() < UNDEFINED else level.pull


class _Linear(NamedTuple):
    """A constant plus multiples of columns."""

    constant: float
    factors: dict[int, float]
    can_cancel: bool

    def noise(self, totals: Floats) -> float:
        sizes = (abs(factor) * totals[column] for column, factor in self.factors.items())
        return float(NOISE * sum(sizes)) if self.can_cancel else 0.0


def _in_columns(problem: Problem, level: Level, leaf: Any) -> _Linear:
    if not leaf.terms:
        return _Linear(float(np.clip(leaf.constant, -UNDEFINED, UNDEFINED)), {}, False)
    (low, high, _), multiples, _ = problem.basis.combinations[leaf]
    constant, factors = float(low / 2 + high / 2), Counter[Any]()
    can_cancel = bool(constant) or len(multiples) > 1 or problem.graph.directed
    for kind, column, factor, _ in multiples:
        if kind == CUT:
            factors.update(dict.fromkeys(_cut_columns(problem, level, column), factor))
        else:
            factors.update({level.weight.shape[1] + column: -factor if kind == OUTSIDE else factor})
            constant += factor * level.mass[:, column].sum() if kind == OUTSIDE else 0
    return _Linear(constant, dict(factors), can_cancel)


def _cut_columns(problem: Problem, level: Level, cut: int) -> list[int]:
    surplus = level.weight.shape[1] + len(problem.basis.masses) + cut
    return [cut, surplus] if problem.graph.directed else [cut]


def _infinite_edge_limits(problem: Problem, level: Level) -> Iterator[_Linear]:
    """Yield slacks that bar the edges which were infinite, as a cost may reward heavy ones."""
    for cut in np.flatnonzero(level.heavy < np.inf).tolist():

        def is_barred(leaf: Sum, cut: int = cut) -> bool:
            return any(x[:2] == (CUT, cut) for x in problem.basis.combinations[leaf].multiples)

        def spread(symbol: str, *operands: bool) -> bool:
            return any(operands) if look_up(symbol).is_strict else all(operands)

        if problem.normal.formula.fold(is_barred, spread):
            factors = dict.fromkeys(_cut_columns(problem, level, cut), -1.0)
            yield _Linear(level.heavy[cut], factors, False)


def _without_outer_functions(problem: Problem) -> Cost:
    """Return the part of the objective that the rest is a monotonic function of, with that sign."""
    formula, direction = problem.normal.objective, RISES
    for _ in range(MOST_OUTER_FUNCTIONS):
        if not isinstance(formula, Operation):
            break
        parts = formula.operands
        varying = [k for k, part in enumerate(parts) if not isinstance(part, Sum) or part.terms]
        if (
            len(varying) != 1
            or not look_up(formula.symbol).is_strict
            or formula.symbol == "maximum"
        ):
            break
        spans = [formula_range(problem, part) for part in parts]
        way = look_up(formula.symbol).monotonicity(spans[0], spans[-1])[varying[0]]
        if way == NEITHER:
            break
        formula, direction = parts[varying[0]], direction * way
    return formula if direction == RISES else Operation("*", (ONE.times(-1), formula))


def _compile_table(rows: Sequence[Operator], code: int = 0) -> Callable[[int, float, float], Any]:
    """Return a function that applies row number `code` or a later one, as one chain of tests."""
    if code == len(rows):
        return step(lambda operator, a, b: UNDEFINED)
    row, later = rows[code], _compile_table(rows, code + 1)
    value, is_strict = step(row.value), row.is_strict
    guarded, has_zero = row.domain or (-1, True)

    def apply(operator: int, a: float, b: float) -> Any:
        if operator != code:
            return later(operator, a, b)
        limited = 1.0 if guarded < 0 else b if guarded else a
        is_outside = (limited < 0) | ((limited == 0) & (not has_zero))
        if is_outside | (is_strict & ((a >= UNDEFINED) | (b >= UNDEFINED))):
            return UNDEFINED
        return value(a, b)

    return step(apply)


_apply = _compile_table(list(OPERATORS.values()))


@step
def score(objective: Objective, sums: Floats, values: Floats, row: int, registers: Floats) -> None:
    """Fill a row of `values` from that of `sums`. If any output is undefined, the cost is."""
    constant, first, column, factor, noise, steps, outputs, _, _, _ = objective
    for k in range(len(constant)):
        total = constant[k]
        for j in range(first[k], first[k + 1]):
            total += factor[j] * sums[row, column[j]]
        registers[k] = total if abs(total) > noise[k] else 0.0
    for i in range(len(steps)):
        result = _apply(steps[i, 0], registers[steps[i, 1]], registers[steps[i, 2]])
        registers[len(constant) + i] = result if abs(result) < UNDEFINED else UNDEFINED
    is_defined = registers[outputs[-1]] < UNDEFINED
    for k in range(values.shape[1]):
        values[row, k] = registers[outputs[k]]
        is_defined &= values[row, k] < UNDEFINED
    if not is_defined:
        values[row, 0] = UNDEFINED


@kernel
def _score_rows(objective: Objective, sums: Floats, values: Floats, registers: Floats) -> None:
    for row in range(len(sums)):
        score(objective, sums, values, row, registers)
