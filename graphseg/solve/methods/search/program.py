"""A cost as bytecode for a register machine, so that one compiled search serves every formula.

A row of code is an operator, the registers of its two operands, and that of its result. The
registers hold, in order:

1. a block's cuts and masses, which are called its columns;
2. a constant and a noise level for each leaf of the formulas;
3. other constants, and the results of the rows;
4. the sum of each coupled term over all the blocks.

In a register, NaN stands for what is undefined.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.operators import OPERATORS, Operator

# Stands for an infinite cost, so that the difference of two is 0 and not NaN.
UNDEFINED = 1e250
# A larger change in a cost is one to or from `UNDEFINED`.
MAX_CHANGE = UNDEFINED / 4
# A block's values are its cost, then its slacks, and then its coupled terms.
COST = 0
FIRST_SLACK = 1

# The operator "denoise" gives its first operand, or 0 if that is no larger than the second.
_OPCODES = {symbol: opcode for opcode, symbol in enumerate([*OPERATORS, "denoise"])}
_ADD = _OPCODES["+"]
_SUBTRACT = _OPCODES["-"]
_MULTIPLY = _OPCODES["*"]
_DENOISE = _OPCODES["denoise"]
# A division by a constant in this range becomes a product.
_MIN_DIVISOR = 1e-300
_MAX_DIVISOR = 1e300


class Program(NamedTuple):
    """What a part pays, its slacks and its coupled terms, from its cuts and masses."""

    code: Array
    registers: Floats
    outputs: Array  # the registers of the cost, of each slack, of each term, and of the coupling
    n_rows: int  # that score a part; the rest give the coupling, from the sums of its terms
    n_slacks: int

    def scores(self, sums: Floats, parts: Floats | None = None) -> Floats:
        """Return the values for each row of cuts and masses, which may stand for several parts."""
        values = np.empty((len(sums), len(self.outputs) - 1))
        _score_rows(self, sums, values, np.ones(len(sums)) if parts is None else parts)
        return values

    def slacks(self, values: Floats) -> Floats:
        """Return the slacks in some rows of values."""
        return values[:, FIRST_SLACK : FIRST_SLACK + self.n_slacks]

    def coupling_at(self, arguments: Floats) -> float:
        """Return the coupling of some sums of its terms."""
        self.registers[-len(arguments) :] = arguments
        return _couple(self)

    def with_leaves(self, n_columns: int, offsets: Floats, noise: Floats) -> "Program":
        """Return a copy in which each leaf has more in its constant, and another noise level."""
        registers = self.registers.copy()
        of_leaves = registers[n_columns : n_columns + 2 * len(offsets)]
        of_leaves[0::2] += offsets
        of_leaves[1::2] = noise
        return self._replace(registers=registers)


class Parameter(Argument):
    """A leaf that is no argument of the coupling, but whose constant is set later."""


class Linear(NamedTuple):
    """A constant plus multiples of columns. It counts as 0 if its size is at most `noise`."""

    constant: float
    factors: Mapping[int, float] = {}
    noise: float | None = None


def assemble(
    leaves: Mapping[Any, Linear],
    n_columns: int,
    objective: Cost,
    slacks: Sequence[Cost] = (),
    terms: Sequence[Cost] = (),
    outer: Cost | None = None,
) -> Program:
    """Compile a part's formulas, and the `outer` function of the sums of the coupled `terms`."""
    assembler = _Assembler(leaves, n_columns, len(terms))
    outputs = [assembler.compile(formula) for formula in (objective, *slacks, *terms)]
    n_rows = len(assembler.rows)
    outputs.append(assembler.new_register(0.0) if outer is None else assembler.compile(outer))

    # The sums of the terms were numbered from the end.
    registers = np.array(assembler.registers + [0.0] * len(terms))
    code = np.array([(*row, result) for row, result in assembler.rows.items()], np.int64)
    code = code.reshape(-1, 4)
    code[:, 1:] %= len(registers)
    return Program(
        code=code.astype(np.uint32),
        registers=registers,
        outputs=(np.array(outputs) % len(registers)).astype(np.uint32),
        n_rows=n_rows,
        n_slacks=len(slacks),
    )


class _Assembler:
    """Code and registers so far. Each method returns the register of what it was asked for."""

    def __init__(self, leaves: Mapping[Any, Linear], n_columns: int, n_terms: int) -> None:
        self.registers = [0.0] * n_columns
        self.rows: dict[tuple[int, int, int], int] = {}  # so a common subexpression has one row
        self._leaves = leaves
        self._n_terms = n_terms
        self._constant_of: dict[Any, int] = {}
        self._loaded: dict[Any, int] = {}
        self._constants: set[int] = set()
        for leaf, linear in leaves.items():
            self._constant_of[leaf] = self.new_register(linear.constant)
            self.new_register(linear.noise or 0.0)
            if not linear.factors and linear.noise is None:
                self._constants.add(self._constant_of[leaf])

    def compile(self, formula: Cost) -> int:
        register: int = formula.fold(self._load, self._emit)
        return register

    def new_register(self, value: float) -> int:
        self.registers.append(value)
        return len(self.registers) - 1

    def _emit(self, symbol: str, *operands: int) -> int:
        left, right = operands[0], operands[-1]
        divides_by_constant = symbol == "/" and right in self._constants
        if divides_by_constant and _MIN_DIVISOR < self.registers[right] < _MAX_DIVISOR:
            symbol = "*"
            right = self.new_register(1 / self.registers[right])
        row = (_OPCODES[symbol], left, right)
        if row not in self.rows:
            self.rows[row] = self.new_register(0.0)
        return self.rows[row]

    def _load(self, leaf: Any) -> int:
        if isinstance(leaf, Argument) and leaf not in self._leaves:
            return leaf.index - self._n_terms
        if leaf not in self._loaded:
            self._loaded[leaf] = self._add_up(self._leaves[leaf], self._constant_of[leaf])
        return self._loaded[leaf]

    def _add_up(self, linear: Linear, constant: int) -> int:
        needs_constant = linear.constant or linear.noise is not None or not linear.factors
        total = constant if needs_constant else None
        for column, factor in linear.factors.items():
            if factor == -1 and total is not None:
                total = self._emit("-", total, column)
                continue
            term = column if factor == 1 else self._emit("*", self.new_register(factor), column)
            total = term if total is None else self._emit("+", total, term)
        assert total is not None
        return total if linear.noise is None else self._emit("denoise", total, constant + 1)


def _dispatcher(
    operators: Sequence[Operator], opcode: int = 0
) -> Callable[[int, float, float], Any]:
    """Return a step that applies the operator with this opcode, or a later one.

    Once it is inlined, that is one chain of tests, made from the table of operators.
    """
    if opcode == len(operators):
        return step(lambda wanted, a, b: np.nan)
    operator = operators[opcode]
    apply_later = _dispatcher(operators, opcode + 1)
    if opcode in (_ADD, _SUBTRACT, _MULTIPLY):  # `_run` has these itself
        return apply_later
    value = step(operator.value)
    is_strict = operator.is_strict
    guarded, allows_zero = operator.domain or (-1, True)  # which operand must not be negative

    def apply(wanted: int, a: float, b: float) -> Any:
        if wanted != opcode:
            return apply_later(wanted, a, b)
        if (a != a) | (b != b):
            if is_strict:
                return np.nan
            return b if a != a else a
        if guarded >= 0:
            operand = b if guarded else a
            if (operand < 0) | ((operand == 0) & (not allows_zero)):
                return np.nan
        return value(a, b)

    return step(apply)


_apply = _dispatcher(list(OPERATORS.values()))


@step
def _run(code: Array, start: int, stop: int, registers: Floats) -> None:
    for row in range(unsigned(start), unsigned(stop)):
        opcode = code[row, 0]
        a = registers[code[row, 1]]
        b = registers[code[row, 2]]
        if opcode == _MULTIPLY:
            result = a * b
        elif opcode <= _SUBTRACT:
            result = a + b if opcode == _ADD else a - b
        elif opcode == _DENOISE:
            result = a if abs(a) > b else 0.0
        else:
            result = _apply(opcode, a, b)
        registers[code[row, 3]] = result


@step
def score(program: Program, sums: Floats, values: Floats, row: int, parts: float) -> None:
    """Fill a row of `values` from that of `sums`, which so many parts share evenly.

    With no parts all is 0. If any output is undefined, the cost is.
    """
    registers = program.registers
    at = unsigned(row)
    share = 1.0 if parts <= 1 else 1 / parts
    for k in range(sums.shape[1]):
        registers[k] = sums[at, k] * share
    _run(program.code, signed(0), program.n_rows, registers)
    is_defined = True
    for k in range(values.shape[1]):
        value = registers[program.outputs[k]] * parts if parts else 0.0
        is_defined &= abs(value) < UNDEFINED
        values[at, k] = value if abs(value) < UNDEFINED else 0.0
    if not is_defined:
        values[at, COST] = UNDEFINED


@step
def coupling(program: Program) -> float:
    """Return the coupling of the sums that are in the last registers."""
    _run(program.code, program.n_rows, len(program.code), program.registers)
    value = program.registers[program.outputs[-1]]
    return value if abs(value) < UNDEFINED else UNDEFINED


@kernel
def _couple(program: Program) -> float:
    return coupling(program)


@kernel
def _score_rows(program: Program, sums: Floats, values: Floats, parts: Floats) -> None:
    for row in range(len(sums)):
        score(program, sums, values, row, parts[row])
