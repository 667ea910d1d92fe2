"""What a claim may hold beside costs: a second set, a cost's optimum, and λ2."""

import functools
from typing import Any, NamedTuple

import attrs

from graphseg.costs.algebra import (
    Complement,
    Compound,
    Connected,
    Cost,
    Expression,
    Inequality,
    Number,
    as_cost,
)
from graphseg.costs.straight_line import StraightLineProgram, flatten


@attrs.frozen(repr=False)
class SetExpression:
    """`S`, `T`, or a set made from them by ``| & - ^ ~``.

    Bit 2t + s of `table` tells whether it holds the nodes for which "in S" is s and "in T" is t.

    Examples
    --------
    >>> S - T == ~(~S | T)
    True
    """

    table: int
    text: str = attrs.field(eq=False)

    @property
    def uses_t(self) -> bool:
        """Whether it depends on T."""
        return self.table >> 2 != self.table & 3

    def of(self, s: Any, t: Any) -> Any:
        """Return the set for given masks, or for bit masks, where the unused bits are arbitrary."""
        parts = ~s & ~t, s & ~t, ~s & t, s & t
        held = (part for bit, part in enumerate(parts) if self.table >> bit & 1)
        return functools.reduce(lambda a, b: a | b, held, s & ~s)

    def __or__(self, other: "SetExpression") -> "SetExpression":
        return SetExpression(self.table | other.table, f"({self.text} | {other.text})")

    def __and__(self, other: "SetExpression") -> "SetExpression":
        return SetExpression(self.table & other.table, f"({self.text} & {other.text})")

    def __sub__(self, other: "SetExpression") -> "SetExpression":
        return SetExpression(self.table & ~other.table, f"({self.text} - {other.text})")

    def __xor__(self, other: "SetExpression") -> "SetExpression":
        return SetExpression(self.table ^ other.table, f"({self.text} ^ {other.text})")

    def __invert__(self) -> "SetExpression":
        return SetExpression(self.table ^ 0b1111, f"~{self.text}")

    def __repr__(self) -> str:
        return self.text[1:-1] if self.text.startswith("(") else self.text


S, T = SetExpression(0b1010, "S"), SetExpression(0b1100, "T")


@attrs.frozen(eq=False, repr=False, slots=False)
class On(Cost):
    """A cost, on another set than S."""

    cost: Cost
    nodes: SetExpression

    @functools.cached_property
    def identity(self) -> Any:
        """The cost and the set."""
        return self.cost, self.nodes

    def __repr__(self) -> str:
        return f"on({self.cost}, {self.nodes})"


@attrs.frozen(eq=False, repr=False, slots=False)
class Optimum(Cost):
    """The least value of a cost."""

    cost: Cost

    @functools.cached_property
    def identity(self) -> Any:
        """The cost."""
        return (self.cost,)

    def __repr__(self) -> str:
        return f"optimum({self.cost})"


@attrs.frozen(eq=False, repr=False, slots=False)
class Lambda2(Cost):
    """The second eigenvalue of a Laplacian."""

    normalized: bool

    @functools.cached_property
    def identity(self) -> Any:
        """Which Laplacian."""
        return self.normalized

    def __repr__(self) -> str:
        return "λ2" if self.normalized else "λ2(D - W)"


# The leaves that do not depend on the set.
CONSTANTS = Number, Optimum, Lambda2


def on(cost: Cost, nodes: SetExpression) -> Cost:
    """Take a cost on another set than S, for a claim about two sets.

    `S` and `T` both range over the non-empty proper sets, so ``S & T`` may be empty and ``S | T``
    may be the whole graph.

    Parameters
    ----------
    cost : Cost
        A cost of one set.
    nodes : set expression
        `S`, `T`, or a set made from them by ``| & - ^ ~``.

    Returns
    -------
    Cost
        The cost on that set. Its complement is the cost on ``~nodes``.

    Raises
    ------
    TypeError
        If `nodes` is not made from `S` and `T`.
    ValueError
        If `cost` already contains an `on`.

    Examples
    --------
    >>> from graphseg.costs import cut
    >>> on(cut(), S | T) <= cut() + on(cut(), T)
    on(cut, S | T) ≤ cut + on(cut, T)
    """
    if not isinstance(nodes, SetExpression):
        raise TypeError(f"expected a set made from testing.S and testing.T, not {nodes!r}")
    return On(_of_one_set(cost), nodes)


def optimum(cost: Cost) -> Cost:
    """The least value of a cost on a graph, as a term of a claim.

    ``given=c <= optimum(c)`` makes a claim about the minimisers of c. On a graph of over 22
    nodes, `find_counterexample` takes the value from `minimize`, and verifies its proof.

    Parameters
    ----------
    cost : Cost
        The cost to minimise over all non-empty proper sets, whatever the claim's `given` says.

    Returns
    -------
    Cost
        A term that is the same for every set; +inf if no set has a finite cost.

    Raises
    ------
    ValueError
        If `cost` already contains an `on`.

    Examples
    --------
    >>> from graphseg import costs, testing
    >>> testing.exact_value(optimum(costs.cut()), [[0, 5, 0], [5, 0, 2], [0, 2, 0]], {0})
    Fraction(2, 1)
    """
    return Optimum(_of_one_set(cost))


def lambda2(*, normalized: bool = True) -> Cost:
    """The second smallest eigenvalue of a graph's Laplacian, as a term of a claim.

    It needs an undirected graph of at most 100 nodes with finite weights, and is 0 if the graph is
    disconnected.

    Parameters
    ----------
    normalized : bool
        Whether the Laplacian is I - D⁻¹W. Otherwise it is D - W.

    Returns
    -------
    Cost
        A term that is the same for every set.

    Examples
    --------
    >>> from graphseg import testing
    >>> testing.exact_value(lambda2(), [[0, 1, 1], [1, 0, 1], [1, 1, 0]], {0})
    Fraction(3, 2)
    """
    return Lambda2(bool(normalized))


def submodular(cost: Cost) -> Inequality:
    """The claim that a cost is submodular.

    Parameters
    ----------
    cost : Cost
        A cost of one set. To claim that it is supermodular, pass ``-cost``.

    Returns
    -------
    Inequality
        A claim about two sets, for `prove` or `find_counterexample`.

    Examples
    --------
    >>> from graphseg.costs import cut
    >>> submodular(cut())
    on(cut, S | T) + on(cut, S & T) ≤ on(cut, S) + on(cut, T)
    """
    return on(cost, S | T) + on(cost, S & T) <= on(cost, S) + on(cost, T)


class Placed(NamedTuple):
    """A part of an expression, and the set on which it is taken."""

    part: Any
    nodes: SetExpression


# The symbol of a step that only passes on its operand.
SAME = "same"


def place(expression: Expression) -> StraightLineProgram:
    """Push `~` and `on` down. The leaves of the result are `Placed`, and its operators symbols."""
    known: dict[tuple[int, int], Placed] = {}

    def placed(part: Any, nodes: SetExpression) -> Placed:
        if isinstance(part, Connected) and part.complemented:
            nodes = ~nodes
        nodes = SetExpression(nodes.table, "")  # so that no text grows with the depth
        return known.setdefault((id(part), nodes.table), Placed(part, nodes))

    def expand(entry: Placed) -> tuple[str, list[Placed]] | None:
        part, nodes = entry
        if isinstance(part, On):
            return SAME, [placed(part.cost, part.nodes if nodes == S else ~part.nodes)]
        if isinstance(part, Complement):
            return SAME, [placed(part.operands[0], ~nodes)]
        if isinstance(part, Compound):
            return part.symbol, [placed(operand, nodes) for operand in part.operands]
        return None

    return flatten(placed(expression, S), expand)


def _of_one_set(cost: Cost) -> Cost:
    cost = as_cost(cost)
    if any(isinstance(leaf, On) for leaf in cost.leaves()):
        raise ValueError(f"expected a cost of one set, but {cost} already names its sets")
    return cost
