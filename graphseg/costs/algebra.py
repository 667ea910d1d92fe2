"""Costs and constraints as immutable expressions: how they combine, compare and print."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import attrs
import numpy as np

from graphseg.costs.operators import OVER_PARTS, Precedence, look_up
from graphseg.costs.straight_line import Instruction, StraightLineProgram, flatten, run

MAX_PRINTED_NODES = 8


class Expression:
    """What costs and constraints share. They print, hash and pickle by value, at any depth."""

    # Makes a NumPy number on the left of an operator defer to the methods of `Cost`.
    __array_ufunc__ = None

    @functools.cached_property
    def program(self) -> StraightLineProgram:
        """The distinct parts. The operator of each instruction is a `Head`."""
        return flatten(self, _expand)

    @functools.cached_property
    def identity(self) -> Any:
        """What two expressions share just if they are equal."""
        return self.program

    def leaves(self) -> Iterator["Cost"]:
        """Yield the leaves of this expression.

        Yields
        ------
        Cost
            Each distinct number, atom and function.
        """
        return (entry for entry in self.program if isinstance(entry, Cost))

    def fold(self, on_leaf: Callable[[Any], Any], on_operator: Callable[..., Any]) -> Any:
        """Compute something from the leaves up.

        Parameters
        ----------
        on_leaf : callable
            Gives the result for a leaf.
        on_operator : callable
            Gives the result for an operator, from its symbol and the results for its operands.

        Returns
        -------
        object
            The result for the whole expression.
        """
        return run(self.program, on_leaf, lambda head, *parts: on_operator(head.symbol, *parts))

    def __eq__(self, other: object) -> Any:
        if other is self:
            return True
        # Unequal hashes settle it before two different leaves can be compared into a constraint.
        is_alike = type(other) is type(self) and hash(other) == hash(self)
        return is_alike and self.identity == other.identity  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((type(self).__name__, self.identity))

    def __getstate__(self) -> dict[str, Any]:
        derived = ("program", "identity", "_hash", "_separated")
        return {name: field for name, field in vars(self).items() if name not in derived}


class Cost(Expression):
    """A function of a set S of nodes, written without reference to any graph.

    Costs combine with each other and with numbers by ``+ - * / **``, `abs`, `sqrt`, `log`,
    `minimum` and `maximum`, and ``~c`` is c on the complement of S. Comparing costs with ``<=``,
    ``>=`` or ``==`` makes a constraint, which has no truth value. Only ``==`` of two identical
    formulas gives True, so test for that with ``(a == b) is True``. A cost is immutable, hashes and
    pickles by value, and prints as its formula.

    A cost is +inf where it is undefined, as a ratio is where its denominator is not positive. So is
    every cost that has such a part, except a minimum. A fractional power is undefined for a
    negative base, and ``c ** -p`` means ``1 / c ** p``.

    Examples
    --------
    >>> from graphseg.costs import cut, size
    >>> cut() / (size() * ~size())
    cut/(size*~size)
    """

    def __add__(self, other: "Cost | float") -> "Cost":
        return combine("+", self, other)

    def __radd__(self, other: float) -> "Cost":
        return combine("+", other, self)

    def __sub__(self, other: "Cost | float") -> "Cost":
        return combine("-", self, other)

    def __rsub__(self, other: float) -> "Cost":
        return combine("-", other, self)

    def __mul__(self, other: "Cost | float") -> "Cost":
        return combine("*", self, other)

    def __rmul__(self, other: float) -> "Cost":
        return combine("*", other, self)

    def __truediv__(self, other: "Cost | float") -> "Cost":
        return combine("/", self, other)

    def __rtruediv__(self, other: float) -> "Cost":
        return combine("/", other, self)

    def __pow__(self, exponent: float) -> "Cost":
        number = as_cost(exponent)
        if not isinstance(number, Number):
            raise TypeError(f"the exponent of a cost must be a number, not {exponent!r}")
        if number.value < 0:
            return 1 / self**-number.value
        if number.value == 0:
            return 0 * self + 1  # which is undefined wherever the base is
        if number.value == 1:
            return self
        return combine("**" if number.value.is_integer() else "power", self, number)

    def __neg__(self) -> "Cost":
        return -1 * self

    def __abs__(self) -> "Cost":
        return combine("abs", self)

    def __invert__(self) -> "Cost":
        return Complement("~", (self,))

    def __le__(self, other: "Cost | float") -> "Inequality":
        return Inequality("≤", (self, as_cost(other)))

    def __ge__(self, other: "Cost | float") -> "Inequality":
        return Inequality("≤", (as_cost(other), self))

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError("costs cannot be compared with < or >; use <= or >=, as in size() <= 19")

    __gt__ = __lt__

    def __eq__(self, other: object) -> Any:
        """Return True if the two are the same formula, and else a constraint."""
        if isinstance(other, CanonicalLeaf):
            return False
        if not (isinstance(other, Cost) or (isinstance(other, Real) and math.isfinite(other))):
            return NotImplemented
        return super().__eq__(other) or Equality("=", (self, as_cost(other)))

    def __ne__(self, other: object) -> Any:
        same = self.__eq__(other)
        if isinstance(same, Equality):
            raise TypeError(
                "a != b is no constraint; write abs(a - b) >= 1, or another margin. To tell "
                "whether two formulas differ, write (a == b) is not True"
            )
        return same is not True

    __hash__ = Expression.__hash__

    def subject_to(self, *constraints: "Constraint | bool") -> "Cost":
        """Restrict this cost to the sets that meet some constraints.

        A comparison is met where both its sides are defined and it fails by at most 2⁻⁴⁶ of the
        size that they would have if their terms did not cancel. This allows for the rounding of
        constants such as 0.6.

        Parameters
        ----------
        *constraints : Inequality, Equality, connected(), together() or apart()
            The constraints, as separate arguments. Python's ``and`` and ``or`` cannot join them.
            ``~constraint`` applies one to the complement of the set.

        Returns
        -------
        Cost
            The same cost where every constraint is met, and +inf elsewhere.

        Raises
        ------
        TypeError
            If an argument is not a constraint.

        Examples
        --------
        >>> from graphseg.costs import connected, cut, size
        >>> cut().subject_to(size() == 10, connected())
        cut subject to size = 10, connected
        """
        for constraint in constraints:
            if constraint is not True and not isinstance(constraint, Constraint):
                hint = "; call it" if callable(constraint) else ""
                raise TypeError(f"expected a constraint such as a <= b, not {constraint!r}{hint}")
        added = tuple(constraint for constraint in constraints if constraint is not True)
        if not added:
            return self
        earlier = self.operands if isinstance(self, Constrained) else (self,)
        return Constrained("subject to", earlier + added)

    @property
    def objective(self) -> "Cost":
        """The cost without its constraints."""
        return self._separated.objective

    @property
    def constraints(self) -> tuple["Constraint", ...]:
        """The constraints on this cost, but for those in a minimum or a function over parts."""
        return tuple(dict.fromkeys(self._separated.constraints))

    @functools.cached_property
    def _separated(self) -> "_Separated":
        return run(self.program, lambda leaf: _Separated(leaf, leaf, ()), _separate_constraints)


class CanonicalLeaf(Cost):
    """A leaf of a canonical formula. No user compares these, so ``==`` gives a plain bool."""

    __eq__ = Expression.__eq__
    __hash__ = Expression.__hash__


class Constraint(Expression):
    """A condition on a set. It has no truth value, so ``and`` and ``or`` cannot drop it."""

    def __bool__(self) -> bool:
        raise TypeError(
            f"'{self}' has no truth value without a graph, so it cannot be joined by and, or or "
            "not, nor chained; give two constraints, as in subject_to(size() >= 2, size() <= 5)"
        )

    def __invert__(self) -> "Constraint":
        raise NotImplementedError


@attrs.frozen(eq=False, repr=False, slots=False)
class Number(Cost):
    """A constant."""

    value: float

    @functools.cached_property
    def identity(self) -> Any:
        """The value, as text, since numbers as common as -1 and -2 have the same hash."""
        return float(self.value + 0.0).hex()

    def __repr__(self) -> str:
        return repr(self.value).removesuffix(".0")


@attrs.frozen(eq=False, repr=False, slots=False)
class Atom(Cost):
    """A sum over nodes, edges and groups: ``form(graph, *arguments)`` gives its `Form`."""

    name: str
    form: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    follows_edges: bool = False  # a subgraph then gets terms of its own, not a share of these

    @functools.cached_property
    def identity(self) -> Any:
        """The name, the function and the arguments' values."""
        return self.name, *map(_hashable, (self.form, *self.arguments))

    def __repr__(self) -> str:
        shown = [x if isinstance(x, str) else "…" for x in self.arguments if x is not None]
        return f"{self.name}({', '.join(shown)})" if shown else self.name


@attrs.frozen(eq=False, repr=False, slots=False)
class Function(Cost):
    """A Python function of a graph and a mask, of which nothing is known."""

    function: Callable[..., float]

    @functools.cached_property
    def identity(self) -> Any:
        """The function."""
        return _hashable(self.function)

    def __repr__(self) -> str:
        return f"{getattr(self.function, '__name__', 'function')}(S)"


@attrs.frozen(eq=False, repr=False, slots=False)
class Connected(Constraint):
    """The constraint that S, or its complement, induces a connected subgraph.

    Make one with `connected`.

    Parameters
    ----------
    complemented : bool
        Whether it is the complement that must be connected.
    attribute : str, optional
        Only the edges on which this attribute is not zero count. By default all do.
    """

    complemented: bool = False
    attribute: str | None = None

    @functools.cached_property
    def identity(self) -> Any:
        """The side and the edges."""
        return self.complemented, self.attribute

    def __invert__(self) -> "Connected":
        return Connected(not self.complemented, self.attribute)

    def __repr__(self) -> str:
        text = "connected" if self.attribute is None else f"connected({self.attribute})"
        return f"~{text}" if self.complemented else text


@attrs.frozen(eq=False, repr=False, slots=False)
class Pairing(Constraint):
    """A constraint on whether some nodes share a side or a part. It is its own complement."""

    nodes: tuple[Hashable, ...]

    @functools.cached_property
    def identity(self) -> Any:
        """The nodes, in any order."""
        return frozenset(self.nodes)

    def __invert__(self) -> "Pairing":
        return self


class Together(Pairing):
    """The constraint that some nodes share a side, or a part. Make one with `together`.

    Parameters
    ----------
    nodes : tuple
        Their names.
    """

    def __repr__(self) -> str:
        shown = [repr(node) for node in self.nodes[:MAX_PRINTED_NODES]]
        if len(self.nodes) > MAX_PRINTED_NODES:
            shown.append("…")
        return f"together([{', '.join(shown)}])"


class Apart(Pairing):
    """The constraint that two nodes share no side, or no part. Make one with `apart`.

    Parameters
    ----------
    nodes : tuple
        Their two names.
    """

    def __repr__(self) -> str:
        return f"apart{self.nodes!r}"


@attrs.frozen(eq=False, repr=False, slots=False)
class Compound(Expression):
    """A symbol, applied to other expressions."""

    symbol: str
    operands: tuple[Any, ...]

    def __repr__(self) -> str:
        return run(self.program, _print_leaf, _print_compound).text

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.program,)


class Head(NamedTuple):
    """A `Compound` without its operands."""

    cls: type[Compound]
    symbol: str

    def applied_to(self, operands: Iterable[Any]) -> Any:
        """Return the compound that has these operands."""
        return self.cls(self.symbol, tuple(operands))


class Operation(Cost, Compound):
    """A row of the table of operators, applied to one cost or two."""


class Complement(Cost, Compound):
    """A cost on the nodes that are not in S."""

    def __invert__(self) -> Cost:
        cost: Cost = self.operands[0]
        return cost


class Constrained(Cost, Compound):
    """A cost, followed by some constraints."""


class Comparison(Constraint, Compound):
    """A constraint for `Cost.subject_to`, or a claim for `testing` to check."""

    @property
    def left(self) -> Cost:
        """The first side: of an inequality, the lesser."""
        side: Cost = self.operands[0]
        return side

    @property
    def right(self) -> Cost:
        """The second side."""
        side: Cost = self.operands[1]
        return side

    def __invert__(self) -> "Comparison":
        return type(self)(self.symbol, (~self.left, ~self.right))


class Inequality(Comparison):
    """The constraint or claim ``left <= right``. Make one by comparing costs with ``<=`` or ``>=``.

    Parameters
    ----------
    symbol : str
        Always "≤".
    operands : tuple of Cost
        The lesser side and the greater, which are also `left` and `right`.
    """


class Equality(Comparison):
    """The constraint or claim ``left == right``. Make one by comparing two costs with ``==``.

    For two identical formulas, ``==`` gives True instead.

    Parameters
    ----------
    symbol : str
        Always "=".
    operands : tuple of Cost
        The two sides, which are also `left` and `right`.
    """

    def __bool__(self) -> bool:
        # A dict compares two keys whose hashes collide, and must learn that they differ.
        return hash(self.left) != hash(self.right) and super().__bool__()


def as_cost(value: object) -> Cost:
    """Return a cost as it is and a finite number as a constant; refuse all else."""
    if isinstance(value, Cost):
        return value
    if not isinstance(value, Real):
        hint = f"; call it: {getattr(value, '__name__', 'f')}()" if callable(value) else ""
        raise TypeError(f"expected a cost or a number, not {type(value).__name__}{hint}")
    if not math.isfinite(value):
        raise ValueError(f"a number in a cost cannot be NaN or infinite, as {value} is")
    return Number(float(value))


def combine(symbol: str, *operands: object) -> Cost:
    """Apply a row of the table of operators."""
    look_up(symbol)
    return Operation(symbol, tuple(map(as_cost, operands)))


def symbols_of(cost: Cost) -> set[str]:
    """Return the symbols of a cost's operators."""
    return {entry.operator.symbol for entry in cost.program if isinstance(entry, Instruction)}


class _Separated(NamedTuple):
    """An expression, and the same as an objective with its constraints apart."""

    whole: Any
    objective: Cost
    constraints: tuple[Constraint, ...]


def _separate_constraints(head: Head, *operands: _Separated) -> _Separated:
    """Move constraints outward, as far as a minimum, which can do without either operand."""
    first, last = operands[0], operands[-1]
    whole = head.applied_to(operand.whole for operand in operands)
    if head.cls is Constrained:
        return _Separated(whole, first.objective, first.constraints + whole.operands[1:])
    if head.cls is Complement:
        mirrored = tuple(~constraint for constraint in first.constraints)
        return _Separated(whole, ~first.objective, mirrored)

    lets_constraints_out = (
        head.cls is Operation and look_up(head.symbol).is_strict and head.symbol not in OVER_PARTS
    )
    if not (lets_constraints_out and (first.constraints or last.constraints)):
        return _Separated(whole, whole, ())
    constraints = first.constraints
    if last.constraints is not constraints:  # a shared part must not double them at each use
        constraints += last.constraints
    objective = head.applied_to(operand.objective for operand in operands)
    return _Separated(whole, objective, constraints)


def _expand(part: Expression) -> tuple[Head, tuple[Any, ...]] | None:
    return (Head(type(part), part.symbol), part.operands) if isinstance(part, Compound) else None


def _rebuild(program: StraightLineProgram) -> Any:
    return run(program, lambda leaf: leaf, lambda head, *operands: head.applied_to(operands))


def _hashable(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.shape, (argument + 0.0).tobytes()
    if isinstance(argument, dict):
        return frozenset(argument.items())
    return argument if isinstance(argument, Hashable) else id(argument)


class _Printed(NamedTuple):
    """The text of an expression, and how tightly it binds."""

    text: str
    precedence: Precedence

    def bracketed_below(self, precedence: int) -> str:
        """Return the text, in brackets if it binds less tightly than this."""
        return f"({self.text})" if self.precedence < precedence else self.text


def _print_leaf(leaf: Expression) -> _Printed:
    text = repr(leaf)
    return _Printed(text, Precedence.PREFIX if text.startswith("-") else Precedence.CALL)


def _print_compound(head: Head, *operands: _Printed) -> _Printed:
    symbol = head.symbol
    if head.cls is Complement:
        return _Printed("~" + operands[0].bracketed_below(Precedence.PREFIX), Precedence.PREFIX)
    if head.cls is Constrained:
        constraints = ", ".join(operand.text for operand in operands[1:])
        return _Printed(f"{operands[0].text} {symbol} {constraints}", Precedence.CONSTRAINT)
    if issubclass(head.cls, Comparison):
        left, right = (operand.bracketed_below(Precedence.SUM) for operand in operands)
        return _Printed(f"{left} {symbol} {right}", Precedence.CONSTRAINT)

    precedence = look_up(symbol).precedence
    if precedence == Precedence.CALL:
        shown = operands[:1] if symbol in OVER_PARTS else operands
        arguments = ", ".join(operand.bracketed_below(Precedence.SUM) for operand in shown)
        return _Printed(f"{symbol}({arguments})", precedence)
    # All but a power group from the left, where an equal precedence needs no brackets.
    tighter = precedence + 1
    left = operands[0].bracketed_below(tighter if precedence == Precedence.POWER else precedence)
    right = operands[1].bracketed_below(tighter)
    sign = f" {symbol} " if precedence == Precedence.SUM else symbol
    return _Printed(left + sign + right, precedence)
