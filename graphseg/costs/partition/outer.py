"""A cost as a rising function of a simpler one, its core. Both have the same minimisers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphseg.costs.algebra import Atom, Cost, Operation
from graphseg.costs.compile.formulas import formula_of, is_a_number
from graphseg.costs.compile.linear import sign_range
from graphseg.costs.compile.structure import ARGUMENT, is_symmetric
from graphseg.costs.compile.sums import GraphAtom, Sum
from graphseg.costs.numerics.rounding import Interval
from graphseg.costs.operators import NEITHER, OVER_PARTS, RISES, apply_interval, look_up
from graphseg.costs.partition.cost import is_of_sums_alone
from graphseg.graph.core import Graph

# At most so many operations are taken off, since each needs the range of all that is left.
MAX_LAYERS = 8
# A minimum and a maximum have flat stretches, and the operands of the others are no arguments.
_NEVER_PEELED = "minimum", "maximum", "where", *OVER_PARTS


class Layer(NamedTuple):
    """An operation with one operand that is not a constant, and whether it rises with that."""

    operation: Operation
    position: int
    direction: int

    @property
    def operand(self) -> Cost:
        """The operand that varies."""
        operand: Cost = self.operation.operands[self.position]
        return operand

    @property
    def is_affine(self) -> bool:
        """Whether it only adds a constant, or multiplies by one."""
        symbol = self.operation.symbol
        return symbol in ("+", "-", "*") or (symbol == "/" and self.position == 0)

    def applied_to(self, operand: Cost) -> Cost:
        """Return the same operation on another operand."""
        operands = list(self.operation.operands)
        operands[self.position] = operand
        return Operation(self.operation.symbol, tuple(operands))


def monotonic_layers(formula: Cost, range_of: Callable[[Cost], Interval]) -> Iterator[Layer]:
    """Yield, from the outside in, the operations that only rise or only fall with what is left."""
    for _ in range(MAX_LAYERS):
        if not isinstance(formula, Operation) or formula.symbol in _NEVER_PEELED:
            return
        operands = formula.operands
        varying = [k for k, operand in enumerate(operands) if not is_a_number(operand)]
        if len(varying) != 1:
            return
        (position,) = varying
        spans = [range_of(operand) for operand in operands]
        direction = look_up(formula.symbol).monotonicity(spans[0], spans[-1])[position]
        if direction == NEITHER:
            return
        layer = Layer(formula, position, direction)
        yield layer
        formula = layer.operand


class Split(NamedTuple):
    """An objective as outer(core). `outer` is a canonical formula in `ARGUMENT`, and rises."""

    outer: Cost
    core: Cost


def split_outer_function(
    objective: Cost,
    graph: Graph,
    atoms: dict[Atom, GraphAtom],
    is_in_two: bool,
    only_shifts: bool,
) -> Split | None:
    """Take the outer function off a partition's objective or, if `only_shifts`, its constants."""

    def range_of(cost: Cost) -> Interval:
        span: Interval = formula_of(cost, graph, atoms).fold(_leaf_range, apply_interval)
        return span

    def has_one_value(cost: Cost) -> bool:
        """Tell whether a function of this cost applies to its total, and not to each part."""
        if is_of_sums_alone(cost):
            return True
        return is_in_two and is_symmetric(formula_of(cost, graph, atoms))

    layers = []
    direction = RISES
    for layer in monotonic_layers(objective, range_of):
        if not (layer.is_affine or has_one_value(layer.operand)):
            break
        if only_shifts and layer.operation.symbol not in ("+", "-"):
            break
        layers.append(layer)
        direction *= layer.direction
    if not layers:
        return None
    core = layers[-1].operand if direction == RISES else -layers[-1].operand
    if (core == objective) is True:
        return None
    outer = ARGUMENT if direction == RISES else -ARGUMENT
    for layer in reversed(layers):
        outer = layer.applied_to(outer)
    return Split(formula_of(outer, graph, atoms), core)


def _leaf_range(leaf: Cost) -> Interval:
    return sign_range(leaf) if isinstance(leaf, Sum) else Interval(-np.inf, np.inf)
