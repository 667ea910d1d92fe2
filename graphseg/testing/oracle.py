"""Costs in exact rationals, straight from their definitions. No solver's code is used."""

import decimal
import functools
import itertools
import math
import operator
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphseg.costs.algebra import Atom, Connected, Cost, Function, Number, as_cost
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeSet

# A Fraction, or math.inf.
Exact: TypeAlias = Fraction | float
Membership: TypeAlias = tuple[bool, ...]

MOST_NODES = 16
# The share of its terms by which a limit may be missed, and still be met.
ALLOWANCE = Fraction(1, 2**46)


def _irrational(name: str, *operands: Fraction) -> Fraction:
    context = decimal.Context(prec=80)
    numbers = (context.divide(x.numerator, x.denominator) for x in operands)
    return Fraction(getattr(context, name)(*numbers))


ARITHMETIC: dict[str, Callable[[Any, Any], Exact]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b > 0 else math.inf,
    "**": operator.pow,
    "power": lambda a, p: _irrational("power", a, p) if a >= 0 else math.inf,
    "sqrt": lambda a, _: _irrational("sqrt", a) if a >= 0 else math.inf,
    "log": lambda a, _: _irrational("ln", a) if a > 0 else math.inf,
    "abs": lambda a, _: abs(a),
    "maximum": max,
}


def exact_value(
    cost: Cost, graph: GraphLike, nodes: NodeSet, *, weight: str | None = "weight"
) -> Exact:
    """Return the cost of a set as a `Fraction`, or `math.inf`.

    Logarithms and roots are taken to 80 digits.

    Examples
    --------
    >>> from graphseg import costs
    >>> exact_value(costs.ncut(), [[0, 1, 1], [1, 0, 1], [1, 1, 0]], {0})
    Fraction(3, 2)
    """
    graph = as_graph(graph, weight)
    return _compile(cost, graph)(tuple(graph.mask(nodes).tolist()))


def brute_force(
    cost: Cost,
    graph: GraphLike,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
) -> tuple[Exact, frozenset[Hashable]]:
    """Try every set that `minimize` admits. Return the least cost and a smallest set that has it.

    The graph may have at most 16 nodes that are neither included nor excluded.

    Examples
    --------
    >>> from graphseg import costs
    >>> brute_force(costs.cut(), [[0, 5, 0], [5, 0, 2], [0, 2, 0]])
    (Fraction(2, 1), frozenset({2}))
    """
    graph = as_graph(graph, weight)
    pins = zip(graph.mask(include), graph.mask(exclude), strict=True)
    choices = [
        [x for x in (True, False) if not (outside if x else inside)] for inside, outside in pins
    ]
    if math.prod(map(len, choices)) > 2**MOST_NODES:
        raise ValueError(f"brute force takes at most {MOST_NODES} free nodes")
    sets = [s for s in itertools.product(*choices) if any(s) and not (proper and all(s))]
    if not sets:
        raise ValueError("no set meets the constraints")
    value = _compile(cost, graph)
    best = min(sets, key=lambda s: (value(s), sum(s)))
    return value(best), graph.names(np.array(best))


def _compile(cost: Cost, graph: Graph) -> Callable[[Membership], Exact]:
    """Return the cost as a function of a set. Each part is computed on it and on its complement."""

    @functools.cache
    def terms(atom: Atom) -> Any:
        return atom.form(graph, *atom.arguments)

    def value(s: Membership) -> Exact:
        sides = s, tuple(not x for x in s)

        def on_leaf(leaf: Any) -> list[Any]:
            return [_leaf(leaf, terms, graph, side) for side in sides]

        def on_step(symbol: str, *operands: list[Any]) -> list[Any]:
            if symbol == "~":
                return operands[0][::-1]
            return [_step(symbol, *side) for side in zip(*operands, strict=True)]

        result: Exact = as_cost(cost).fold(on_leaf, on_step)[0].value
        return result

    return value


class _Part(NamedTuple):
    """A value, and the size that it would have if nothing in it cancelled."""

    value: Exact
    size: Exact


def _leaf(leaf: Any, terms: Callable[[Atom], Any], graph: Graph, s: Membership) -> _Part | bool:
    match leaf:
        case Number(constant):
            return _plain(Fraction(constant))
        case Function(function):
            value = float(function(graph, np.array(s)))
            return _plain(Fraction(value) if math.isfinite(value) else math.inf)
        case Atom():
            return _sum(terms(leaf), graph, s)
        case Connected(complemented):
            return _is_connected(graph, {u for u, x in enumerate(s) if x != complemented})
    raise TypeError(f"expected a cost, not {type(leaf).__name__}")


def _step(symbol: str, *parts: Any) -> _Part | bool:
    if symbol == "subject to":
        return _plain(parts[0].value if all(parts[1:]) else math.inf)
    (a, size_a), (b, size_b) = parts[0], parts[-1]
    if symbol == "minimum":
        return _plain(min(a, b))
    if symbol in ("≤", "="):
        if math.inf in (a, b):
            return False
        return bool((a - b if symbol == "≤" else abs(a - b)) <= ALLOWANCE * (size_a + size_b))
    if symbol not in ARITHMETIC:
        raise ValueError(f"the oracle does not know the operator {symbol!r}")
    if math.inf in (a, b) or (value := ARITHMETIC[symbol](a, b)) == math.inf:
        return _plain(math.inf)
    if symbol in ("+", "-", "*"):
        return _Part(value, size_a * size_b if symbol == "*" else size_a + size_b)
    return _Part(value, size_a / b) if symbol == "/" else _plain(value)


def _plain(value: Exact) -> _Part:
    return _Part(value, value if value >= 0 else -value)


def _sum(form: Any, graph: Graph, s: Membership) -> _Part:
    def term(terms: Any, index: int) -> float:
        return float(terms[index] if np.ndim(terms) else terms)

    terms = [
        form.constant,
        *(term(form.nodes if x else form.other_nodes, i) for i, x in enumerate(s)),
    ]
    for edge, (u, v) in enumerate(zip(graph.tails.tolist(), graph.heads.tolist(), strict=True)):
        if s[u] == s[v]:
            terms.append(term(form.edges if s[u] else form.other_edges, edge))
        elif s[u] or not graph.directed:
            terms.append(term(form.cut, edge))
    if math.inf in terms:
        return _plain(math.inf)
    exact = [Fraction(x) for x in terms if x]
    return _Part(sum(exact, Fraction()), sum(map(abs, exact), Fraction()))


def _is_connected(graph: Graph, nodes: set[int]) -> bool:
    edges = [
        {u, v} & nodes for u, v in zip(graph.tails.tolist(), graph.heads.tolist(), strict=True)
    ]
    reached = set(itertools.islice(nodes, 1))
    for _ in nodes:
        reached = reached.union(*(edge for edge in edges if edge & reached))
    return reached == nodes
