"""Formulas: costs on one graph, written as operations on sums of atoms.

A formula is a `Cost` with no complement and no constraint in it. Its leaves are `Sum`, `Opaque` or
`Argument`. Complements are pushed down to the atoms, constants are folded, and every linear
combination of atoms becomes one `Sum`.
"""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import attrs

from graphseg._arrays import Mask, sealed
from graphseg.costs.algebra import (
    Atom,
    CanonicalLeaf,
    Comparison,
    Connected,
    Constrained,
    Constraint,
    Cost,
    Expression,
    Function,
    Head,
    Number,
    Operation,
)
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.constraints import is_connected, slacks
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.operators import OVER_PARTS, apply_exact
from graphseg.costs.straight_line import Instruction, run
from graphseg.graph.core import Graph


@attrs.frozen(eq=False, repr=False, slots=False)
class Opaque(CanonicalLeaf):
    """A user's function, on the set or on its complement."""

    function: Callable[[Graph, Mask], float]
    complemented: bool = False

    @functools.cached_property
    def identity(self) -> Any:
        """The function and the side."""
        return id(self.function), self.complemented

    @property
    def connection(self) -> Connected | None:
        """The `connected` inside a minimum for which it stands, unless it is a user's function."""
        if not isinstance(self.function, _Connection):
            return None
        return Connected(self.complemented, self.function.attribute)

    def value(self, graph: Graph, mask: Mask) -> Exact:
        """Call the function, with a mask that it cannot change."""
        value = float(self.function(graph, sealed(mask ^ self.complemented)))
        return Fraction(value) if math.isfinite(value) else math.inf

    def __invert__(self) -> "Opaque":
        return Opaque(self.function, not self.complemented)

    def __repr__(self) -> str:
        if self.connection is not None:
            return repr(self.connection)
        text = repr(Function(self.function))
        return f"~{text}" if self.complemented else text


@attrs.frozen(eq=False, repr=False, slots=False)
class Argument(CanonicalLeaf):
    """A leaf that stands for something that is the same on a set and on its complement."""

    index: int = 0

    @functools.cached_property
    def identity(self) -> Any:
        """The number."""
        return self.index

    def __invert__(self) -> "Argument":
        return self


class _BothSides(NamedTuple):
    """The formulas of a cost and of its complement, so that a ``~`` need only swap them."""

    on_set: Cost
    on_complement: Cost


def formula_of(cost: Cost, graph: Graph, atoms: dict[Atom, GraphAtom]) -> Cost:
    """Return a cost as a formula, and add to `atoms` those of its own that are not there."""

    def on_leaf(leaf: Expression) -> _BothSides:
        formula: Cost
        match leaf:
            case Number(value):
                formula = Sum(Fraction(value))
            case Function(function):
                formula = Opaque(function)
            case Argument():
                formula = leaf
            case Atom():
                if leaf not in atoms:
                    atoms[leaf] = GraphAtom.place(leaf, graph)
                formula = Sum(terms={AtomSide(atoms[leaf]): Fraction(1)})
            case _:
                raise TypeError(f"{type(leaf).__name__} is no known kind of cost; see costs.atom")
        return _BothSides(formula, ~formula)

    def on_operator(symbol: str, *operands: _BothSides) -> _BothSides:
        if symbol == "~":
            return _BothSides(operands[0].on_complement, operands[0].on_set)
        symbol = OVER_PARTS.get(symbol, symbol)
        on_set, on_complement = zip(*operands, strict=True)
        return _BothSides(join(symbol, *on_set), join(symbol, *on_complement))

    formula: Cost = _with_inner_constraints_as_guards(cost).fold(on_leaf, on_operator).on_set
    return formula


def join(symbol: str, *operands: Cost) -> Cost:
    """Apply an operator to formulas, keeping a linear combination of atoms as one `Sum`."""
    a, b = operands[0], operands[-1]
    if symbol == "*" and isinstance(a, Sum) and not a.terms and a.constant == 1:
        return b
    if isinstance(a, Sum) and isinstance(b, Sum):
        if symbol == "+":
            return a.plus(b)
        if symbol == "-":
            return a.plus(b.times(-1))
        if symbol == "*" and not a.terms:
            return b.times(a.constant)
        if symbol == "*" and not b.terms:
            return a.times(b.constant)
        if symbol == "/" and not b.terms and b.constant > 0:
            return a.times(1 / b.constant)
        if not (a.terms or b.terms):
            constant = apply_exact(symbol, a.constant, b.constant)
            if isinstance(constant, Fraction):
                return Sum(constant)
    return Operation(symbol, operands)


def guarded(formula: Cost, guards: Iterable[Cost]) -> Cost:
    """Return a formula that is undefined wherever one of some others is negative."""
    for guard in guards:
        formula = join("where", formula, guard)
    return formula


def complement(formula: Cost) -> Cost:
    """Return a formula on the complement of the set."""
    mirrored: Cost = formula.fold(lambda leaf: ~leaf, join)
    return mirrored


def is_a_number(formula: Cost) -> bool:
    """Tell whether a formula, or a cost, holds nothing but constants."""
    return all(map(is_a_constant_leaf, formula.leaves()))


def is_a_constant_leaf(leaf: Cost) -> bool:
    """Tell whether a leaf of a formula, or of a cost, is a constant."""
    return isinstance(leaf, Number) or (isinstance(leaf, Sum) and not leaf.terms)


def written(formula: Cost, atoms: Mapping[Atom, GraphAtom]) -> Cost:
    """Return a formula as a cost that prints, with the names of its atoms."""
    names = {placed: atom for atom, placed in atoms.items()}

    def on_leaf(leaf: Cost) -> Cost:
        return _written_sum(leaf, names) if isinstance(leaf, Sum) else leaf

    cost: Cost = formula.fold(on_leaf, lambda symbol, *operands: Operation(symbol, operands))
    return cost


def _written_sum(total: Sum, names: Mapping[GraphAtom, Atom]) -> Cost:
    def multiple(factor: Fraction, side: AtomSide) -> Cost:
        atom = ~names[side.atom] if side.complemented else names[side.atom]
        return atom if factor == 1 else nearest(factor) * atom

    cost: Cost | None = Number(nearest(total.constant)) if total.constant else None
    for side, factor in total.terms.items():
        if cost is None:
            cost = multiple(factor, side)
        elif factor > 0:
            cost = cost + multiple(factor, side)
        else:
            cost = cost - multiple(-factor, side)
    return Number(0.0) if cost is None else cost


def _with_inner_constraints_as_guards(cost: Cost) -> Cost:
    """Write the constraints that could not move outside, those within a minimum, with `where`."""
    if not any(isinstance(x, Instruction) and x.operator.cls is Constrained for x in cost.program):
        return cost

    def on_operator(head: Head, *operands: Any) -> Any:
        if head.cls is not Constrained:
            return head.applied_to(operands)
        result, *constraints = operands
        for constraint in constraints:
            for guard in _guards_of(constraint):
                result = Operation("where", (result, guard))
        return result

    plain: Cost = run(cost.program, lambda leaf: leaf, on_operator)
    return plain


def _guards_of(constraint: Constraint) -> list[Cost]:
    """Return costs that are defined and not negative just where a constraint is met."""
    if isinstance(constraint, Comparison):
        return slacks(constraint)
    if not isinstance(constraint, Connected):
        raise ValueError(
            f"{constraint} cannot lie inside a minimum, a sum_over_parts or a max_over_parts; "
            "put it on the whole cost"
        )
    connection = Function(_connection(constraint.attribute))
    return [~connection if constraint.complemented else connection]


@attrs.frozen
class _Connection:
    """The function that is 1 on a connected set, and -1 on any other."""

    attribute: str | None

    def __call__(self, graph: Graph, mask: Mask) -> float:
        return 1 if is_connected(graph, mask, Connected(attribute=self.attribute)) else -1


# Functions are compared by identity, so there is one for each attribute.
_connection = functools.cache(_Connection)
