"""What it means to meet a constraint.

A comparison a ≤ b is met where its *slack*, b - a + ALLOWANCE·(‖a‖ + ‖b‖), is defined and not
negative. The *magnitude* ‖a‖ is the size that a would have if its terms did not cancel. It is
carried through each operator to first order, as in a running error analysis.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.costs.algebra import (
    Apart,
    Atom,
    Comparison,
    Connected,
    Constraint,
    Cost,
    Equality,
    Head,
    Number,
    Operation,
    Pairing,
    Together,
)
from graphseg.costs.form import Form, edge_values
from graphseg.costs.straight_line import run
from graphseg.graph.components import components
from graphseg.graph.core import Graph
from graphseg.graph.names import weight_name

# 0.6·10 is not 6 in floats. A limit is met if it fails by at most this share of its terms.
ALLOWANCE = 2.0**-46


def connected(attribute: str | None = None) -> Connected:
    """The constraint that S induces a connected subgraph.

    Inside a `minimum`, only enumeration can prove a result that depends on it.

    Parameters
    ----------
    attribute : str, optional
        The name of an edge attribute. Only the edges on which it is not zero then count. By default
        every edge inside S counts, whatever its weight. Directions never matter. A graph is refused
        if some of its edges lack the attribute.

    Returns
    -------
    constraint
        An argument for `Cost.subject_to`. ``~connected()`` asks the same of the complement.

    Raises
    ------
    TypeError
        If `attribute` is not a name.

    Examples
    --------
    >>> from graphseg.costs import ncut
    >>> ncut().subject_to(connected("road"), ~connected())
    cut/volume + cut/~volume subject to connected(road), ~connected
    """
    if not isinstance(attribute, str | None):
        raise TypeError(
            f"connected takes the name of an edge attribute, not a {type(attribute).__name__}"
        )
    return Connected(attribute=attribute)


def together(nodes: Iterable[Hashable]) -> Together:
    """The constraint that some nodes are all in S or all outside it, or all in one part.

    It cannot lie inside a `minimum`, a `sum_over_parts` or a `max_over_parts`.

    Parameters
    ----------
    nodes : iterable of nodes
        The nodes, by name.

    Returns
    -------
    constraint
        An argument for `Cost.subject_to`.

    Raises
    ------
    TypeError
        If `nodes` is no collection of names. Whether a graph has them is checked when the cost is
        used on it.

    Examples
    --------
    >>> from graphseg.costs import cut
    >>> cut().subject_to(together(["a", "b", "c"]))
    cut subject to together(['a', 'b', 'c'])
    """
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise TypeError(f"together takes a collection of nodes, not {nodes!r}")
    return Together(tuple(dict.fromkeys(map(_as_name, nodes))))


def apart(u: Hashable, v: Hashable) -> Apart:
    """The constraint that just one of two nodes is in S, or that they are in different parts.

    It cannot lie inside a `minimum`, a `sum_over_parts` or a `max_over_parts`.

    Parameters
    ----------
    u, v : node
        The nodes, by name.

    Returns
    -------
    constraint
        An argument for `Cost.subject_to`.

    Raises
    ------
    TypeError
        If `u` or `v` cannot be the name of a node.

    Examples
    --------
    >>> from graphseg.costs import cut
    >>> cut().subject_to(apart(0, 33))
    cut subject to apart(0, 33)
    """
    return Apart((_as_name(u), _as_name(v)))


def _as_name(node: Any) -> Hashable:
    """Refuse the entries of a mask, which would be taken for the nodes 0 and 1."""
    if isinstance(node, bool | np.bool_) or not isinstance(node, Hashable):
        raise TypeError(f"together and apart take nodes by name, and {node!r} is none")
    name: Hashable = node.item() if isinstance(node, np.generic) else node
    return name


def pairs_of(constraints: Iterable[Constraint], kind: type[Pairing], graph: Graph) -> Array:
    """Return rows of two positions: the first node of each such constraint, with each other."""
    pairs = []
    for constraint in constraints:
        if isinstance(constraint, kind):
            positions = [graph.index(node) for node in constraint.nodes]
            pairs += [(positions[0], other) for other in positions[1:]]
    return np.array(pairs, np.int64).reshape(-1, 2)


def connecting_edges(graph: Graph, constraint: Connected) -> Mask:
    """Return the edges that count in a constraint of connectivity."""
    if constraint.attribute is None:
        return np.ones(graph.n_edges, bool)
    values = edge_values(graph, constraint.attribute)
    if weight_name(graph.edge_attributes, constraint.attribute) in graph.incomplete_attributes:
        raise ValueError(
            f"some edges lack the attribute of {constraint}; give each edge that must not count a 0"
        )
    is_nan = np.isnan(values)
    if is_nan.any():
        edge = graph.edge_name(int(is_nan.argmax()))
        raise ValueError(f"the attribute of {constraint} is missing or NaN at edge {edge}")
    return np.asarray(values != 0)


def connecting_ends(graph: Graph, constraint: Connected) -> tuple[Array, Array]:
    """Return the tails and the heads of those edges."""
    if constraint.attribute is None:
        return graph.tails, graph.heads
    edges = connecting_edges(graph, constraint)
    return graph.tails[edges], graph.heads[edges]


def is_connected(graph: Graph, mask: Mask, constraint: Connected) -> bool:
    """Tell whether a set meets a constraint of connectivity. An empty side does."""
    side = mask ^ constraint.complemented
    inside = graph.inside(side) & connecting_edges(graph, constraint)
    component = components(graph.n_nodes, graph.tails[inside], graph.heads[inside])[side]
    return bool((component == component[:1]).all())


def slacks(comparison: Comparison) -> list[Cost]:
    """Return costs that are defined and not negative just where a comparison is met."""
    left, right = comparison.left, comparison.right
    gaps = [right - left, left - right] if isinstance(comparison, Equality) else [right - left]
    return [gap + ALLOWANCE * (_magnitude(left) + _magnitude(right)) for gap in gaps]


class _Measured(NamedTuple):
    """An expression and its magnitude, which is None for a constraint."""

    expression: Any
    magnitude: Any


def _magnitude(cost: Cost) -> Cost:
    """Return the size that a cost would have if its terms did not cancel."""
    magnitude: Cost = run(cost.program, _measure_leaf, _measure_compound).magnitude
    return magnitude


def _measure_leaf(leaf: Any) -> _Measured:
    if isinstance(leaf, Atom):
        return _Measured(leaf, Atom(leaf.name, _absolute_form, (leaf,), leaf.follows_edges))
    if isinstance(leaf, Number):
        return _Measured(leaf, Number(abs(leaf.value)))
    return _Measured(leaf, abs(leaf) if isinstance(leaf, Cost) else None)


def _measure_compound(head: Head, *operands: _Measured) -> _Measured:
    whole = head.applied_to(operand.expression for operand in operands)
    magnitudes = tuple(operand.magnitude for operand in operands)
    if head.cls is Operation:
        return _Measured(whole, _propagated(whole, magnitudes))
    if head.symbol == "~":
        return _Measured(whole, ~magnitudes[0])
    return _Measured(whole, abs(whole) if isinstance(whole, Cost) else None)


def _propagated(whole: Operation, magnitudes: tuple[Cost, ...]) -> Cost:
    """Return how far an operation moves, to first order, if each operand moves by its magnitude."""
    a: Cost = whole.operands[0]
    b: Cost = whole.operands[-1]
    of_a, of_b = magnitudes[0], magnitudes[-1]
    match whole.symbol:
        case "+" | "-":
            return of_a + of_b
        case "sum_over_parts" | "max_over_parts":
            return Operation(whole.symbol, magnitudes)
        case "*" if isinstance(a, Number) or isinstance(b, Number):
            return of_a * of_b  # the same as below, but it leaves a linear limit linear
        case "*":
            return of_a * abs(b) + abs(a) * of_b - abs(whole)
        case "/":
            return of_a / b
        case "**" if isinstance(b, Number):
            return of_a * abs(a) ** (b.value - 1)
        case "abs":
            return of_a
        case "log":
            return of_a / a + abs(whole)
        case "minimum":
            return _of_the_chosen(magnitudes, (whole - a, whole - b))
        case "maximum":
            return _of_the_chosen(magnitudes, (a - whole, b - whole))
    return abs(whole)


def _of_the_chosen(magnitudes: tuple[Cost, ...], gaps: tuple[Cost, Cost]) -> Cost:
    """Return the magnitude of the operand whose gap is zero, and not negative."""
    candidates = (Operation("where", pair) for pair in zip(magnitudes, gaps, strict=True))
    return Operation("minimum", tuple(candidates))


def _absolute_form(graph: Graph, atom: Atom) -> Form:
    form: Form = atom.form(graph, *atom.arguments)
    absolute = {name: np.abs(np.asarray(terms, float)) for name, terms in form.terms().items()}
    return form.with_terms(absolute)
