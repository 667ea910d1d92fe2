"""The atoms from which costs are written."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask, frozen
from graphseg.costs.algebra import Atom, Cost, Function
from graphseg.costs.form import Form, edge_values
from graphseg.graph.coerce import by_name
from graphseg.graph.core import Graph, NodeValues
from graphseg.graph.weights import as_numbers


def cut(weight: str | None = None) -> Cost:
    """The total weight of the edges that leave S.

    In a directed graph, only the arcs from S to its complement count. A set that cuts an edge of
    infinite weight costs +inf.

    Parameters
    ----------
    weight : str, optional
        The name of an edge attribute, of any sign, to use in place of the graph's weights.

    Returns
    -------
    Cost
        The weight of the cut.

    Raises
    ------
    TypeError
        If `weight` is not a name.

    Examples
    --------
    >>> cut() / cut("length")
    cut/cut(length)
    """
    return Atom("cut", _cut, _arguments(weight))


def volume(weight: str | None = None, *, loops_twice: bool = False) -> Cost:
    """The sum of the weighted degrees in S, or of the out-degrees if the graph is directed.

    It can only be used on a graph whose weights are all finite.

    Parameters
    ----------
    weight : str, optional
        The name of an edge attribute, of any sign, to use in place of the graph's weights.
    loops_twice : bool
        Whether an undirected loop counts at both its ends, as in modularity. By default it counts
        once, as in a row sum of the weight matrix.

    Returns
    -------
    Cost
        The volume of the set.

    Raises
    ------
    TypeError
        If `weight` is not a name.

    Examples
    --------
    >>> cut() / volume()
    cut/volume
    """
    return Atom("volume", _volume, _arguments(weight, loops_twice))


def within(weight: str | None = None, *, loops_twice: bool = False) -> Cost:
    """The sum of the weights over ordered pairs of nodes in S, which equals volume - cut.

    An undirected edge inside S therefore counts twice, and an arc once. It can only be used on a
    graph whose weights are all finite.

    Parameters
    ----------
    weight : str, optional
        The name of an edge attribute, of any sign, to use in place of the graph's weights.
    loops_twice : bool
        Whether an undirected loop counts at both its ends, as in modularity. By default it counts
        once, as in a row sum of the weight matrix.

    Returns
    -------
    Cost
        The weight inside the set.

    Raises
    ------
    TypeError
        If `weight` is not a name.

    Examples
    --------
    >>> size() / within()
    size/within
    """
    return Atom("within", _within, _arguments(weight, loops_twice))


def size() -> Cost:
    """The number of nodes in S.

    Returns
    -------
    Cost
        The size of the set.

    Examples
    --------
    >>> cut() - 2 * size()
    cut - 2*size
    """
    return Atom("size", _size)


def mass(values: NodeValues) -> Cost:
    """The sum over S of a number on each node.

    Parameters
    ----------
    values : str, mapping, pandas Series or array_like
        The name of a node attribute, a mapping from nodes to numbers, or an array in node order. A
        node that a mapping leaves out has 0. The numbers are finite, and may have any sign.

    Returns
    -------
    Cost
        The mass of the set.

    Raises
    ------
    ValueError
        If an array does not hold real numbers. Whether the values fit a graph is checked when the
        cost is used on it.

    Examples
    --------
    >>> cut() / mass("area")
    cut/mass(area)
    """
    values = by_name(values)
    if not isinstance(values, str | dict):
        values = frozen(as_numbers(values, "a mass"))
    return Atom("mass", _mass, (values,))


def atom(name: str, form: Callable[[Graph], Form]) -> Cost:
    """Make a new atom from its terms on nodes, edges and groups.

    The solver reads the structure of those terms, so the atom has the same methods and guarantees
    as a built-in one.

    Parameters
    ----------
    name : str
        The name under which the atom prints.
    form : callable
        Takes a `Graph`, and returns the atom's terms on it as a `Form`.

    Returns
    -------
    Cost
        The atom.

    Examples
    --------
    >>> atom("leaves", lambda graph: Form(nodes=graph.degrees == 1)) / size()
    leaves/size
    """
    return Atom(name, form)


def from_function(function: Callable[[Graph, Mask], float]) -> Cost:
    """Make a cost from any Python function of a set.

    The solver can only call such a cost, so it searches by moving single nodes and proves nothing.
    Prefer `atom` if the function is a sum over nodes, edges or groups.

    Parameters
    ----------
    function : callable
        Takes a `Graph` and a boolean mask of the set in node order, and returns a number.

    Returns
    -------
    Cost
        The function as a cost, which combines with all others.

    Examples
    --------
    >>> def spread(graph, mask):
    ...     return np.ptp(graph.degrees[mask])
    >>> cut() + from_function(spread)
    cut + spread(S)
    """
    return Function(function)


class DegreeAtoms(NamedTuple):
    """Three atoms in the same weights, of which volume = within + cut on every set."""

    volume: Atom
    within: Atom
    cut: Atom


def degree_atoms(atom: Atom) -> DegreeAtoms | None:
    """Return the atoms that go with a `volume` or a `within`, and None for any other atom."""
    if atom.form not in (_volume, _within):
        return None
    return DegreeAtoms(
        Atom("volume", _volume, atom.arguments),
        Atom("within", _within, atom.arguments),
        Atom("cut", _cut, atom.arguments[:1]),
    )


def is_in_weights(atom: Atom) -> bool:
    """Tell whether an atom is a `cut`, a `volume` or a `within`."""
    return atom.form in (_cut, _volume, _within)


def is_named(atom: Atom) -> bool:
    """Tell whether an atom is one of this module's, and takes all its numbers from the graph."""
    if atom.form is _mass:
        return isinstance(atom.arguments[0], str)
    return atom.form is _size or is_in_weights(atom)


def _arguments(weight: str | None, loops_twice: bool = False) -> tuple[str | None, ...]:
    """Return an atom's arguments. The option is given in words, since they are also printed."""
    if not isinstance(weight, str | None):
        raise TypeError(
            f"weight is the name of an edge attribute, not a {type(weight).__name__}; "
            "put the values on the graph, as with Graph.with_weights"
        )
    return (weight, "loops twice") if loops_twice else (weight,)


def _cut(graph: Graph, weight: str | None) -> Form:
    return Form(cut=edge_values(graph, weight))


def _within(graph: Graph, weight: str | None, loops: str = "") -> Form:
    return Form(edges=_from_both_ends(graph, edge_values(graph, weight), loops))


def _volume(graph: Graph, weight: str | None, loops: str = "") -> Form:
    weights = edge_values(graph, weight)
    return Form(edges=_from_both_ends(graph, weights, loops), cut=weights)


def _from_both_ends(graph: Graph, weights: Floats, loops: str) -> Floats:
    """Count each edge twice, but an arc once, and a loop once unless `loops` says otherwise."""
    if graph.directed:
        return weights
    if loops:
        return weights * 2
    n_ends = 1 + (graph.tails != graph.heads).view(np.int8)  # a view, to spare a copy
    return np.asarray(weights * n_ends)


def _size(graph: Graph) -> Form:
    return Form(nodes=1.0)


def _mass(graph: Graph, values: NodeValues) -> Form:
    return Form(nodes=graph.values(values, "the mass"))
