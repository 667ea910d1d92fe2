"""The atoms on groups of nodes: hyperedges, cliques and neighbourhoods."""

import itertools
import operator
from collections.abc import Hashable, Iterable, Mapping, Set
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask, sealed
from graphseg.costs.algebra import Atom, Cost, as_cost
from graphseg.costs.form import Form
from graphseg.costs.functions import sum_over_parts
from graphseg.costs.groups import INCIDENCE_MATRIX, CountFunction, Groups, places, terms_when_whole
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.cliques import list_cliques
from graphseg.graph.coerce import by_name, positions
from graphseg.graph.core import Graph

MAX_CLIQUES = 2_000_000


Hyperedges: TypeAlias = Iterable[Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]]
Weights: TypeAlias = ArrayLike | Mapping[Any, float] | None


def hypercut(
    hyperedges: Hyperedges, weights: Weights = None, penalty: CountFunction | None = None
) -> Cost:
    """The total weight of the hyperedges that S splits.

    With the default penalty, or any that is concave, this reduces to a minimum cut with auxiliary
    nodes. A penalty that bends at every count takes about n² arcs for a hyperedge of n nodes. Past
    4,000,000 such arcs the largest hyperedges are left out of the flows, which weakens the lower
    bound but does not change the value.

    Parameters
    ----------
    hyperedges : iterable of collections of nodes, or a mapping to such collections
        Each hyperedge lists its nodes by name, and a repeated node counts once. The graph must hold
        these nodes, but needs no edges.
    weights : array_like, or mapping with the keys of `hyperedges`, optional
        The weight of each hyperedge. The default is 1.
    penalty : callable, optional
        ``penalty(inside, total)`` takes arrays of the number of a hyperedge's nodes in S and of its
        size, and returns the factor on its weight. It is also called with `inside` equal to 0 and
        to `total`. By default the factor is 1 for a split hyperedge, and otherwise 0.

    Returns
    -------
    Cost
        The sum over the hyperedges of weight times penalty.

    Raises
    ------
    TypeError
        If a hyperedge is not a collection of nodes.
    ValueError
        If a hyperedge is empty, the hyperedges may be masks or the rows of an incidence matrix, a
        weight is missing, negative or infinite, or a penalty is not finite.

    References
    ----------
    Lawler (1973). Cutsets and partitions of hypergraphs. Networks 3(3).

    Veldt, Benson and Kleinberg (2022). Hypergraph cuts with general splitting functions. SIAM
    Review 64(3).

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate
    >>> evaluate(hypercut([{0, 1, 2}, {2, 3}], [5, 7]), nx.empty_graph(4), {0, 1})
    5.0
    """
    hypergraph = _tabulated(hyperedges, weights, _is_split if penalty is None else penalty)
    return Atom("hypercut", _hypercut, (hypergraph,))


def cut_net(hyperedges: Hyperedges, weights: Weights = None) -> Cost:
    """The cut-net objective: the total weight of the hyperedges that meet more than one part.

    On a single set it equals `hypercut`.

    Parameters
    ----------
    hyperedges : iterable of collections of nodes, or a mapping to such collections
        The nodes of each hyperedge, as `hypercut` takes them.
    weights : array_like, or mapping with the keys of `hyperedges`, optional
        The weight of each hyperedge. The default is 1.

    Returns
    -------
    Cost
        The weight of all hyperedges, less the sum over the parts of those that lie wholly inside.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate_partition
    >>> evaluate_partition(cut_net([{0, 1, 2}, {2, 3}], [5, 7]), nx.empty_graph(4), [0, 1, 2, 2])
    5.0
    """
    hypergraph = _tabulated(hyperedges, weights, np.equal)
    uncut = Atom("uncut_nets", _hypercut, (hypergraph,))
    return _total_weight(hypergraph.groups) - sum_over_parts(uncut)


def connectivity(hyperedges: Hyperedges, weights: Weights = None) -> Cost:
    """The connectivity objective: a hyperedge that meets λ parts pays λ − 1 times its weight.

    It is also called km1. On a single set it equals `hypercut`.

    Parameters
    ----------
    hyperedges : iterable of collections of nodes, or a mapping to such collections
        The nodes of each hyperedge, as `hypercut` takes them.
    weights : array_like, or mapping with the keys of `hyperedges`, optional
        The weight of each hyperedge. The default is 1.

    Returns
    -------
    Cost
        The sum over the parts of the weight of the hyperedges that they meet, less that of all.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate_partition
    >>> cost = connectivity([{0, 1, 2}, {2, 3}], [5, 7])
    >>> evaluate_partition(cost, nx.empty_graph(4), [0, 1, 2, 2])
    10.0
    """
    hypergraph = _tabulated(hyperedges, weights, _is_met)
    met = Atom("met_nets", _hypercut, (hypergraph,))
    return sum_over_parts(met) - _total_weight(hypergraph.groups)


def cliques(k: int, *, limit: int = MAX_CLIQUES) -> Cost:
    """The number of k-cliques inside S.

    Weights, directions and loops play no part in a clique.

    Parameters
    ----------
    k : int
        The number of nodes in a clique, so 3 counts triangles.
    limit : int
        The most cliques that a graph may have, since all are held in memory.

    Returns
    -------
    Cost
        The number of cliques whose nodes are all in the set.

    Raises
    ------
    ValueError
        If k is below 1 or, when the cost is used, if the graph has more cliques than `limit`.

    References
    ----------
    Tsourakakis (2015). The k-clique densest subgraph problem. WWW.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate
    >>> evaluate(cliques(3), nx.complete_graph(5), {0, 1, 2, 3})
    4.0
    """
    k = operator.index(k)
    if k < 1:
        raise ValueError(f"a clique has at least 1 node, not {k}")
    return Atom(f"cliques({k})", _Cliques(k, operator.index(limit)))


def node_boundary() -> Cost:
    """The number of nodes outside S that have a neighbour in S.

    Every edge counts, whatever its weight. In a directed graph, only the arcs that leave S do.

    Returns
    -------
    Cost
        The size of the outer boundary of the set.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate
    >>> evaluate(node_boundary(), nx.star_graph(4), {1, 2, 3})
    1.0
    """
    return Atom("node_boundary", _node_boundary, follows_edges=True)


def _is_split(inside: Array, total: Array) -> Mask:
    return (inside > 0) & (inside < total)


def _is_met(inside: Array, total: Array) -> Mask:
    return inside > 0


class _NamedGroups(NamedTuple):
    """Hyperedges that belong to no graph yet. Their members are positions in `names`."""

    names: tuple[Hashable, ...]
    groups: Groups


def _tabulated(hyperedges: Any, weights: Weights, penalty: CountFunction) -> _NamedGroups:
    """Check a caller's hyperedges, and tabulate what each pays."""
    if hasattr(hyperedges, "tocsr"):
        raise ValueError(INCIDENCE_MATRIX)
    given = hyperedges.tolist() if isinstance(hyperedges, np.ndarray) else hyperedges
    if not isinstance(given, Set):  # networkx's edges are a set as well as a mapping
        given = by_name(given)
    factors = by_name(weights)
    if isinstance(factors, dict):
        if not isinstance(given, dict):
            given = dict(enumerate(given))
        missing = [key for key in given if key not in factors]
        if missing:
            raise ValueError(f"hyperedge {missing[0]!r} has no weight")
        factors = [factors[key] for key in given]
    rows = list(map(_listed, given.values() if isinstance(given, dict) else given))
    names = tuple(dict.fromkeys(itertools.chain.from_iterable(rows)))
    if _may_be_incidence_matrix(rows, names):
        raise ValueError(INCIDENCE_MATRIX)
    position = {name: i for i, name in enumerate(names)}
    members = [[position[node] for node in row] for row in rows]
    return _NamedGroups(names, Groups.of(members, penalty, factors))


def _listed(hyperedge: Any) -> tuple[Hashable, ...]:
    if isinstance(hyperedge, str) or not hasattr(hyperedge, "__iter__"):
        raise TypeError(f"a hyperedge is a collection of nodes, not {hyperedge!r}")
    return tuple(hyperedge)


def _may_be_incidence_matrix(rows: list[tuple[Any, ...]], entries: tuple[Any, ...]) -> bool:
    """Tell whether rows may mark nodes and not name them. `entries` are their distinct values.

    Such a matrix cannot be read instead, since either its rows or its columns are the hyperedges.
    """
    kinds = set(map(type, entries))
    if not kinds.isdisjoint([bool, np.bool_]):
        return True
    is_matrix = len(set(map(len, rows))) == 1 and all(issubclass(kind, Real) for kind in kinds)
    if not is_matrix or max(len(rows), len(rows[0])) <= 2:
        return False
    if all(len(set(row)) == len(row) for row in rows):
        return False
    if set(entries) <= {0, 1}:
        return True
    # With weights, each hyperedge holds zeros and one other number.
    is_by_rows = all(len({*row, 0}) == 2 for row in rows)
    is_by_columns = len(rows) > 2 and all(len({*x, 0}) == 2 for x in zip(*rows, strict=True))
    return 0 in entries and (is_by_rows or is_by_columns)


def _total_weight(groups: Groups) -> Cost:
    """Return the sum of what whole groups add.

    It is written in as many floats as make it exact, so that cutting nothing costs 0.
    """
    rest = exact_sum(terms_when_whole(groups))
    total = as_cost(float(rest))
    rest -= Fraction(float(rest))
    while rest:
        total += float(rest)
        rest -= Fraction(float(rest))
    return total


def _hypercut(graph: Graph, hypergraph: _NamedGroups) -> Form:
    names, groups = hypergraph
    members = positions(graph, names)[groups.members]
    # Sort within each group. A Python set's order differs between runs, and must not break ties.
    members = np.sort(groups.owners * graph.n_nodes + members) % graph.n_nodes
    return Form(groups=Groups(groups.starts, members, groups.terms))


@attrs.frozen
class _Cliques:
    k: int
    limit: int

    def __call__(self, graph: Graph) -> Form:
        return Form(groups=Groups.of(list_cliques(graph, self.k, self.limit), np.equal))


def _node_boundary(graph: Graph) -> Form:
    """Count the nodes that are in S or next to it, less those in S.

    Each node leads its group, where the reduction then cancels its own term.
    """
    # The group of a node, its centre, holds it and all that have an arc to it.
    if graph.directed:
        centres, neighbours = graph.heads, graph.tails
    else:
        centres = np.r_[graph.heads, graph.tails]
        neighbours = np.r_[graph.tails, graph.heads]
    is_link = centres != neighbours
    nodes = np.arange(graph.n_nodes)
    owners = np.r_[nodes, centres[is_link]]
    members = np.r_[nodes, neighbours[is_link]][np.argsort(owners, kind="stable")]

    sizes = np.bincount(owners, minlength=graph.n_nodes)
    is_met = places(sizes + 1) > 0
    groups = Groups(np.r_[0, sizes.cumsum()], sealed(members), sealed(is_met.astype(float)))
    return Form(nodes=-1.0, groups=groups)
