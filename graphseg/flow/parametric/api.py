"""`parametric_cut` and its result: the checks on its terms, and how they are put to the solver."""

import functools
import math
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Floats, Mask, frozen, read_only, sealed
from graphseg._jit import kernel
from graphseg._progress import shows_progress
from graphseg.flow.certificate import check_certificate, find_certificate, refusing_malformed_data
from graphseg.flow.infinities import without_infinite_arcs
from graphseg.flow.locality import localised
from graphseg.flow.parametric.blocks import Blocks
from graphseg.flow.parametric.solver import find_levels
from graphseg.flow.workers import check_threads
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeValues, check_on_nodes
from graphseg.graph.weights import are_multiples, as_exact_floats

# Levels below this come so near the least float that they could not be told apart.
TINY_LEVEL = 2.0**-700
# The offsets and weights of such a problem are multiplied by this while it is solved.
MAGNIFICATION = 2.0**400
# Slopes and levels must stay below this, which leaves room for their sums.
OVERFLOW_LIMIT = 1e290
# Terms are like small integers if they are multiples of one power of two, of up to so many bits.
SMALL_INTEGER_BITS = 20
# `Blocks.grain` is this share of that power of two, so that sums of its multiples are exact.
RELATIVE_GRAIN = 2.0**-30


@attrs.frozen(eq=False, repr=False)
class ParametricCut:
    """The smallest minimiser of cut(S) + offset(S) - λ·slope(S), for every λ.

    Attributes
    ----------
    levels : float array
        For each node, the λ above which it is in S; -inf for always and +inf for never.
    graph : Graph
        The graph that was cut.
    offset, slope : float array
        The terms of the nodes, in node order.
    """

    levels: Floats = attrs.field(converter=frozen)
    graph: Graph
    offset: Floats = attrs.field(converter=frozen)
    slope: Floats = attrs.field(converter=frozen)

    def __attrs_post_init__(self) -> None:
        check_on_nodes(self.graph, levels=self.levels, offset=self.offset, slope=self.slope)

    @functools.cached_property
    def breakpoints(self) -> Floats:
        """The finite values of λ at which S grows, strictly increasing."""
        return sealed(np.unique(self.levels[np.isfinite(self.levels)]))

    @functools.cached_property
    def certificate(self) -> Floats:
        """A flow on each edge of `graph`, from tail to head, that proves every set optimal."""
        return find_certificate(self.graph, self.offset, self.slope, self.levels)

    def at(self, parameter: float) -> Mask:
        """Return the smallest minimiser at one value of λ.

        Parameters
        ----------
        parameter : float
            The value of λ.

        Returns
        -------
        bool array
            A mask of the nodes whose level is strictly below it.

        Raises
        ------
        ValueError
            If `parameter` is NaN.

        Examples
        --------
        >>> parametric_cut([[0, 1], [1, 0]], [0, 6], [1, 1]).at(3)
        array([ True, False])
        """
        if math.isnan(parameter):
            raise ValueError("λ is NaN")
        if parameter == -math.inf:
            return np.isneginf(self.levels)
        return self.levels < parameter

    @shows_progress
    def verify(self) -> None:
        """Check the levels against the certificate, one flow that proves all the sets at once.

        Raises
        ------
        CertificateError
            If the certificate does not prove the result.

        Examples
        --------
        >>> parametric_cut([[0, 1], [1, 0]], [0, 6], [1, 1]).verify()
        """
        with refusing_malformed_data():
            check_certificate(self.graph, self.offset, self.slope, self.levels, self.certificate)

    def __repr__(self) -> str:
        return f"ParametricCut({len(self.levels)} nodes, {len(self.breakpoints)} breakpoints)"


@shows_progress
def parametric_cut(
    graph: GraphLike,
    offset: NodeValues,
    slope: NodeValues,
    *,
    weight: str | None = "weight",
    threads: int | None = None,
) -> ParametricCut:
    """Minimise cut(S) + the sum of ``offset[i] - λ·slope[i]`` over S, for every λ at once.

    The minimisers are nested and grow with λ, so one number for each node, its level, describes
    them all.

    Parameters
    ----------
    graph : graph-like
        The graph, in any form that `as_graph` takes. It may be directed.
    offset : array_like, mapping, str or number
        Each node's term at λ = 0, of any sign: an array in node order, a mapping from nodes, the
        name of a node attribute, or one number for all. -inf fixes a node in S and +inf out of it.
    slope : array_like, mapping, str or number
        How fast each node's term falls with λ. It is finite and not negative, and may be zero.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.
    threads : int, optional
        The most threads to use; by default as many as Numba would. The result does not depend on
        it.

    Returns
    -------
    ParametricCut
        The `levels` of the nodes, the `breakpoints`, and the set `at` any λ.

    Raises
    ------
    ValueError
        If a slope is negative or infinite, a term is NaN, every cut is infinite, λ would overflow,
        or an integer is too large to be exact as a float.

    Notes
    -----
    Each level is a ratio of compensated sums, so small integers give correctly rounded levels. With
    floats, the sets are optimal for terms that differ from the given ones by rounding errors
    relative to the weights at each node. Levels within a relative 1e-14 or so of each other may
    merge. The tests hold the result to a relative 1e-8 where weights, offsets and slopes all range
    from 1e-9 to 1e9. If large terms cancel exactly at a node, a term below their rounding error
    cannot decide its level; `unary_cut` at that λ can.

    References
    ----------
    Gallo, Grigoriadis and Tarjan (1989). A fast parametric maximum flow algorithm and applications.
    SIAM Journal on Computing 18(1).

    Examples
    --------
    >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> chain = parametric_cut(path, offset=[0, 4, 4], slope=1)
    >>> chain.breakpoints, chain.levels
    (array([1. , 3.5]), array([1. , 3.5, 3.5]))
    """
    check_threads(threads)
    graph = as_graph(graph, weight)
    offsets = frozen(as_exact_floats(graph.values(offset, "offset"), "offset"))
    slopes = frozen(as_exact_floats(graph.values(slope, "slope"), "slope"))
    extremes = _Extremes(*_extremes(offsets, slopes))
    if not 0 <= extremes.min_slope <= extremes.max_slope < math.inf:
        node = int(((slopes < 0) | (slopes == np.inf)).argmax())
        raise ValueError(
            "a slope cannot be negative or infinite, "
            f"but node {graph.nodes[node]!r} has {slopes[node]}"
        )
    capacities, terms, strength = without_infinite_arcs(graph, offsets)
    capacities = as_exact_floats(capacities, "weights")
    is_tiny = 0 < strength + extremes.max_offset < TINY_LEVEL * extremes.max_slope
    if is_tiny:
        capacities = capacities * MAGNIFICATION
        terms = terms * MAGNIFICATION
        strength *= MAGNIFICATION
        extremes = extremes._replace(max_offset=extremes.max_offset * MAGNIFICATION)
    arcs, capacities, nodes = localised(graph.arcs, sealed(capacities))
    blocks = _new_blocks(
        graph, capacities, read_only(terms[nodes]), read_only(slopes[nodes]), strength, extremes
    )
    find_levels(arcs, blocks, threads, can_guess=extremes.min_slope > 0)
    levels = np.empty(len(offsets))
    levels[nodes] = blocks.level / MAGNIFICATION if is_tiny else blocks.level
    return ParametricCut(sealed(levels), graph, offsets, slopes)


class _Extremes(NamedTuple):
    max_offset: float  # of the finite ones, in magnitude
    min_slope: float
    min_positive_slope: float
    max_slope: float


@kernel
def _extremes(offset: Floats, slope: Floats) -> tuple[float, float, float, float]:
    """Return the fields of `_Extremes`, as if there were one more node, with a slope of 1."""
    max_offset = 0.0
    min_slope = min_positive_slope = max_slope = 1.0
    for u in range(len(offset)):
        magnitude = abs(offset[u])
        max_offset = max(max_offset, magnitude if magnitude < np.inf else 0.0)
        min_slope = min(min_slope, slope[u])
        max_slope = max(max_slope, slope[u])
        min_positive_slope = min(min_positive_slope, slope[u] if slope[u] > 0 else 1.0)
    return max_offset, min_slope, min_positive_slope, max_slope


def _new_blocks(
    graph: Graph,
    capacities: Floats,
    offset: Floats,
    slope: Floats,
    strength: float,
    extremes: _Extremes,
) -> Blocks:
    """Return a problem that is not yet divided."""
    n_nodes = len(offset)
    max_offset = strength + extremes.max_offset  # whichever arcs are frozen
    levels_fit = max_offset * n_nodes < OVERFLOW_LIMIT * extremes.min_positive_slope
    if not levels_fit or extremes.max_slope > OVERFLOW_LIMIT:
        raise ValueError("the offsets and weights are too large for the slopes: λ would overflow")
    spacing = _spacing(max_offset)
    has_integer_terms = are_multiples(capacities, spacing) and are_multiples(offset, spacing)
    # A node with no slope can be indifferent over an interval. Only exact sums keep it out.
    needs_exact_sums = has_integer_terms and extremes.min_slope == 0
    return Blocks(
        capacity=capacities,
        symmetric=not graph.directed,
        is_integer=has_integer_terms and are_multiples(slope, _spacing(extremes.max_slope)),
        grain=spacing * RELATIVE_GRAIN if needs_exact_sums else 0.0,
        max_term=2.0 * strength or 1.0,
        slope=slope,
        offset=offset.copy(),
        offset_error=np.zeros(n_nodes),
        is_frozen=np.zeros(len(capacities), bool),
        order=np.empty(n_nodes, np.uint32),
        end=np.zeros(n_nodes, np.uint32),
        earlier_order=np.empty(n_nodes, np.uint32),
        block_start=np.empty(n_nodes, np.uint32),
        level=np.empty(n_nodes),
        max_level=np.empty(n_nodes),
    )


def _spacing(largest: float) -> float:
    """Return the power of two whose multiples, up to `largest`, are like small integers."""
    _, exponent = math.frexp(largest)
    return max(math.ldexp(1, exponent - SMALL_INTEGER_BITS), math.ulp(0))
