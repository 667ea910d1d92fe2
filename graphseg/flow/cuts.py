"""One minimum cut: between two nodes, or with a term on every node."""

import functools
from collections.abc import Hashable
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask, frozen, read_only, sealed
from graphseg._jit import kernel
from graphseg._progress import shows_progress
from graphseg.flow.certificate import (
    CertificateError,
    check_certificate,
    find_certificate,
    refusing_malformed_data,
)
from graphseg.flow.infinities import without_infinite_arcs
from graphseg.flow.locality import localised
from graphseg.flow.scaling import (
    ScaledProblem,
    adopt_flow,
    scale_to_integers,
    smallest_minimiser,
    with_terms,
)
from graphseg.flow.sums import cut_cost
from graphseg.flow.workers import check_threads
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeValues, check_on_nodes
from graphseg.graph.names import CAPACITY
from graphseg.graph.weights import as_exact_floats

# `_is_supply_greater` strides over a large graph by up to n_terms / 2**SAMPLE_BITS nodes.
SAMPLE_BITS = 11
# Fibonacci hashing varies the strides: the multiplier is 2**HASH_BITS over the golden ratio.
HASH_BITS = 16
HASH_MULTIPLIER = 40503
HASH_MASK = 2**HASH_BITS - 1


class _SolverState(NamedTuple):
    """A cut's problem as the solver has it. With sign -1, its arcs are reversed too."""

    problem: ScaledProblem
    nodes: Array | slice  # the graph's nodes, in the solver's order


@attrs.frozen(eq=False, repr=False)
class Cut:
    """The smallest set S that minimises cut(S) + unary(S), from `min_cut` or `unary_cut`.

    Attributes
    ----------
    value : int or float
        The least cost, without the infinite terms of fixed nodes. It is an exact Python integer if
        the input is integers.
    mask : bool array
        S, in node order.
    graph : Graph
        The graph that was cut.
    unary : array
        The term of each node. From `min_cut` it is -inf at the source, +inf at the sink and 0
        elsewhere.
    """

    value: float
    mask: Mask = attrs.field(converter=frozen)
    graph: Graph
    unary: Array = attrs.field(converter=frozen)
    _state: _SolverState | None = None

    def __attrs_post_init__(self) -> None:
        check_on_nodes(self.graph, mask=self.mask, unary=self.unary)

    @functools.cached_property
    def nodes(self) -> frozenset[Hashable]:
        """S, by name."""
        return self.graph.names(self.mask)

    @functools.cached_property
    def certificate(self) -> Floats:
        """A flow on each edge of `graph`, from tail to head, that proves `value` to be least."""
        solved = None if self._state is None else self._state.problem
        return find_certificate(self.graph, *self._as_chain(), solved)

    @shows_progress
    def verify(self) -> None:
        """Check the set and its value against the certificate.

        The check is exact for integers, and otherwise holds to within the rounding of the largest
        terms. The certificate is computed when it is first needed, which takes about as long as one
        more cut.

        Raises
        ------
        CertificateError
            If the certificate does not prove the result.

        Examples
        --------
        >>> min_cut([[0, 2], [0, 0]], 0, 1).verify()
        """
        with refusing_malformed_data():
            check_certificate(self.graph, *self._as_chain(), self.certificate)
            if self.value != cut_cost(self.graph, self.unary, self.mask):
                raise CertificateError(f"{self.value} is not the cost of the set")

    def _as_chain(self) -> tuple[Array, Floats, Floats]:
        """Return the offsets, slopes and levels of a family in which λ changes nothing."""
        slopes = np.zeros(len(self.mask))
        levels = np.where(self.mask, -np.inf, np.inf)
        return self.unary, slopes, levels

    def __repr__(self) -> str:
        return f"Cut(value={self.value}, {self.mask.sum()} of {len(self.mask)} nodes)"


@shows_progress
def min_cut(
    graph: GraphLike, source: Hashable, sink: Hashable, *, weight: str | None = CAPACITY
) -> Cut:
    """Find the lightest set of edges whose removal leaves no path from source to sink.

    The set is a minimiser in exact arithmetic on the capacities as given, however far apart their
    sizes are.

    Parameters
    ----------
    graph : graph-like
        The graph, in any form that `as_graph` takes. It may be directed.
    source, sink : hashable
        The names of the two terminals.
    weight : str or None
        The edge attribute that holds the capacities. The default is "capacity", and an edge that
        lacks it has no limit. If no edge has one, the weights are found as in `as_graph`. With None
        every edge has a capacity of 1.

    Returns
    -------
    Cut
        Its `value` is the weight of those edges, and its `nodes` are the smallest source side.

    Raises
    ------
    ValueError
        If a terminal is unknown, the two are the same node, or a path of infinite capacity joins
        them.

    References
    ----------
    Goldberg and Tarjan (1988). A new approach to the maximum-flow problem. Journal of the ACM
    35(4).

    Examples
    --------
    >>> cut = min_cut([[0, 5, 0], [0, 0, 2], [0, 0, 0]], source=0, sink=2)
    >>> cut.value, cut.nodes
    (2, frozenset({0, 1}))
    """
    graph = as_graph(graph, weight)
    s, t = graph.index(source), graph.index(sink)
    if s == t:
        raise ValueError(f"the source and the sink are the same node, {source!r}")
    unary = np.zeros(graph.n_nodes)
    unary[s] = -np.inf
    unary[t] = np.inf
    return unary_cut(graph, sealed(unary))


@shows_progress
def unary_cut(
    graph: GraphLike,
    unary: NodeValues,
    *,
    weight: str | None = "weight",
    start: Cut | None = None,
    threads: int | None = None,
) -> Cut:
    """Minimise cut(S) + the sum of ``unary[i]`` over S, the empty and the full set included.

    The set is a minimiser in exact arithmetic on the numbers as given, however far apart their
    sizes are.

    Parameters
    ----------
    graph : graph-like
        The graph, in any form that `as_graph` takes. It may be directed.
    unary : array_like, mapping or str
        What each node pays for being in S, of any sign: an array in node order, a mapping from
        nodes, or the name of a node attribute. -inf fixes a node in S and +inf out of it.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    start : Cut, optional
        An earlier cut of a graph with the same edges; its terms and weights may differ. The solver
        goes on from that cut's flow, and gives the same answer, sooner if little has changed.
    threads : int, optional
        The most threads to use on a large grid with a term at most nodes; by default as many as
        Numba would use. The result does not depend on it.

    Returns
    -------
    Cut
        The smallest minimiser, and its cost without the infinite terms.

    Raises
    ------
    ValueError
        If `unary` does not fit the graph or has a NaN, every cut is infinite, `start` is a cut of
        other edges, or an integer above 2⁵³ would be rounded by mixing it with floats.
    TypeError
        If `start` is not a `Cut`.

    References
    ----------
    Goldberg and Tarjan (1988). A new approach to the maximum-flow problem. Journal of the ACM
    35(4).

    Boykov and Kolmogorov (2004). An experimental comparison of min-cut/max-flow algorithms for
    energy minimization in vision. IEEE TPAMI 26(9).

    Kohli and Torr (2007). Dynamic graph cuts for efficient inference in Markov random fields. IEEE
    TPAMI 29(12).

    Examples
    --------
    >>> cut = unary_cut([[0, 3, 0], [3, 0, 1], [0, 1, 0]], [-5, 1, 2])
    >>> cut
    Cut(value=-3, 2 of 3 nodes)
    >>> unary_cut(cut.graph, [-5, 4, 2], start=cut)
    Cut(value=-2, 1 of 3 nodes)
    """
    check_threads(threads)
    graph = as_graph(graph, weight)
    terms = graph.values(unary, "unary")
    if graph.weights.dtype.kind == "f":
        terms = as_exact_floats(terms, "unary")
    terms = frozen(terms)
    state = _new_state(graph, terms) if start is None else _resumed_state(graph, terms, start)
    mask = np.empty(len(terms), bool)
    mask[state.nodes] = smallest_minimiser(state.problem, threads)
    return Cut(cut_cost(graph, terms, mask), sealed(mask), graph, terms, state)


def _new_state(graph: Graph, unary: Array, sign: int | None = None) -> _SolverState:
    """Set up a problem with no flow. With sign -1, flow runs from the sink side to the source."""
    capacities, terms, strength = without_infinite_arcs(graph, unary)
    arcs, capacities, nodes = localised(graph.arcs, capacities)
    terms = terms[nodes]
    if sign is None:
        # Excess that cannot be delivered costs the most time, so the side with less of it pushes.
        sign = -1 if _is_supply_greater(*arcs, capacities, read_only(terms)) else 1
    if sign < 0 and graph.directed:
        capacities = capacities[arcs.reverse]
    return _SolverState(scale_to_integers(arcs, capacities, terms, strength, sign), nodes)


def _resumed_state(graph: Graph, unary: Array, start: Cut) -> _SolverState:
    """Set up a problem with the flow of an earlier cut."""
    if not isinstance(start, Cut):
        raise TypeError(f"start must be an earlier Cut, not {type(start).__name__}")
    if not _have_same_edges(start.graph, graph):
        raise ValueError(
            f"start is a cut of {start.graph}, whose edges are not those of this graph"
        )
    earlier = start._state
    if earlier is None:
        return _new_state(graph, unary)
    if _are_equal(start.graph.weights, graph.weights) and graph.strength < np.inf:
        return _SolverState(with_terms(earlier.problem, unary[earlier.nodes]), earlier.nodes)
    state = _new_state(graph, unary, earlier.problem.sign)
    adopt_flow(state.problem, earlier.problem)
    return state


def _have_same_edges(one: Graph, other: Graph) -> bool:
    return (
        one.n_nodes == other.n_nodes
        and one.directed == other.directed
        and _are_equal(one.tails, other.tails)
        and _are_equal(one.heads, other.heads)
    )


def _are_equal(one: Array, other: Array) -> bool:
    return one is other or (one.dtype == other.dtype and np.array_equal(one, other))


@kernel
def _is_supply_greater(
    first: Array, head: Array, reverse: Array, capacities: Array, unary: Array
) -> bool:
    """Estimate whether more flow could leave the negative terms than enter the positive ones.

    A term counts only as far as its arcs to nodes of another sign could carry it.
    """
    n_terms = 0
    for term in unary:
        n_terms += term != 0
    max_skip = n_terms >> SAMPLE_BITS
    surplus = 0.0
    u = 0
    while u < len(unary):
        if unary[u] != 0:
            sign = 1 if unary[u] > 0 else -1
            capacity = 0.0
            for a in range(first[u], first[u + 1]):
                if float(unary[head[a]]) * sign <= 0:
                    capacity += capacities[a if sign < 0 else reverse[a]]
            surplus -= sign * min(abs(float(unary[u])), capacity)
        # Strides vary, so that the sample cannot fall in with the rows of a grid.
        hashed = (u * HASH_MULTIPLIER) & HASH_MASK
        u += 1 + ((hashed * max_skip) >> HASH_BITS)
    return surplus > 0
