"""A cost as a small program, so that one compiled search serves every formula."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import lean_kernel
from graphseg.costs.basis import CUT, INSIDE
from graphseg.costs.operators import OPERATORS, Operator
from graphseg.costs.sums import Sum
from graphseg.solve.problem import Problem
from graphseg.solve.search.levels import Level

# Stands for infinity, so that the difference of two infinite costs is 0 and not NaN.
UNDEFINED = 1e250


class Objective(NamedTuple):
    """The sum over the scored clusters of a program on each one's cuts and masses.

    The first registers are ``constant + factors @ (cuts, masses)``. Each step (operator, left,
    right) then fills the next register, and the last one is the cost.
    """

    constant: Floats
    factors: Floats
    noise: Floats  # running sums leave rounding errors, so a register this small is zero
    steps: Array
    scored: Mask


def compile_objective(problem: Problem, level: Level, scored: Mask) -> Objective:
    """Return the problem's cost, over the columns of its finest level."""
    basis, formula, n_cuts = problem.basis, problem.normal.formula, level.weight.shape[1]
    registers = {leaf: k for k, leaf in enumerate(formula.leaves())}
    constant = np.zeros(len(registers))
    factors = np.zeros((len(registers), n_cuts + level.mass.shape[1]))
    for k, leaf in enumerate(registers):
        assert isinstance(leaf, Sum)
        span, multiples, _ = basis.combinations[leaf]
        constant[k] = span.low / 2 + span.high / 2
        for kind, column, factor, _ in multiples:
            if kind == CUT:
                factors[k, column] = factor
                if problem.graph.directed:
                    factors[k, n_cuts + len(basis.masses) + column] = factor
            else:
                factors[k, n_cuts + column] += factor if kind == INSIDE else -factor
                constant[k] += 0 if kind == INSIDE else factor * basis.masses[column].sum()
    totals = np.r_[np.abs(level.weight).sum(axis=0), np.abs(level.mass).sum(axis=0)]
    codes, steps = {symbol: code for code, symbol in enumerate(OPERATORS)}, []

    def step(symbol: str, *operands: int) -> int:
        steps.append((codes[symbol], operands[0], operands[-1]))
        return len(factors) + len(steps) - 1

    formula.fold(registers.__getitem__, step)
    return Objective(
        constant,
        factors,
        1e-13 * np.abs(factors) @ totals,
        np.array(steps, np.int64).reshape(-1, 3),
        scored,
    )


def _compile_table(rows: Sequence[Operator], code: int = 0) -> Callable[[int, float, float], Any]:
    """Return a function that applies row number `code` or a later one, as one chain of tests."""
    inline = numba.njit(inline="always", error_model="numpy")
    if code == len(rows):
        return inline(lambda operator, a, b: UNDEFINED)
    row, later = rows[code], _compile_table(rows, code + 1)
    value, is_strict = inline(row.value), row.is_strict
    guarded, has_zero = row.domain or (-1, True)

    def apply(operator: int, a: float, b: float) -> Any:
        if operator != code:
            return later(operator, a, b)
        limited = 1.0 if guarded < 0 else b if guarded else a
        if (is_strict and max(a, b) >= UNDEFINED) or limited < 0 or (limited == 0 and not has_zero):
            return UNDEFINED
        return value(a, b)

    return inline(apply)


_apply = _compile_table(list(OPERATORS.values()))


@lean_kernel
def score(
    constant: Floats, factors: Floats, noise: Floats, steps: Array, sums: Floats, registers: Floats
) -> float:
    """Return the cost of a cluster with these cuts and masses."""
    for k in range(len(constant)):
        total = constant[k]
        for j in range(len(sums)):
            total += factors[k, j] * sums[j]
        registers[k] = total if abs(total) > noise[k] else 0.0
    for i in range(len(steps)):
        result = _apply(steps[i, 0], registers[steps[i, 1]], registers[steps[i, 2]])
        registers[len(constant) + i] = result if abs(result) < UNDEFINED else UNDEFINED
    return registers[-1]  # type: ignore[no-any-return]
