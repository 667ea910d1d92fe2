"""The graph that the search works on. Coarser copies keep the values of all cuts and masses."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from graphseg._arrays import Array, Floats, read_only
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, unsigned
from graphseg.costs.algebra import Connected
from graphseg.costs.compile.sums import AtomSide
from graphseg.costs.groups import Groups
from graphseg.flow.infinities import made_finite
from graphseg.graph.weights import are_multiples
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.methods.search.hypergraph import (
    NO_GROUPS,
    CoarseHypergraph,
    contract_groups,
    finest_hypergraph,
    stand_in_edges,
    token_edges,
)

# The size of a node with no mass, where the mean is 1.
MIN_SIZE = 1e-6
# A column's total has so many bits on its grid, which leaves a float room for sums of a few totals.
GRID_BITS = 49
# A grid with a finer step than 2 to minus this is too near underflow to be tested.
MAX_GRID_SHIFT = 1000
NO_COLUMN = -1


class CoarseGraph(NamedTuple):
    """Compressed rows, with a column of `weight` for each cut and of `mass` for each mass.

    Each column is rounded to a grid on which all its sums are exact, so running sums never drift.
    """

    first: Array
    head: Array
    weight: Floats
    mass: Floats
    unary: Floats  # by node and label; no columns if there are no terms
    fixed: Array  # the label that a node must have, or -1
    size: Floats  # what coarsening keeps even, and spectral methods normalise by
    cell: Array  # a node joins only blocks whose nodes are of its own cell
    # So many last columns of both kinds are sums over `groups`. Their weights only stand in for
    # those, and their masses are the groups that lie within one node.
    n_grouped: int = 0
    groups: CoarseHypergraph = NO_GROUPS

    @property
    def n_nodes(self) -> int:
        """The number of nodes. Kernels cannot read this or the other properties."""
        return len(self.size)

    @property
    def n_arcs(self) -> int:
        """Twice the number of edges."""
        return len(self.head)

    @property
    def n_cuts(self) -> int:
        """The number of columns of `weight`."""
        return int(self.weight.shape[1])

    @property
    def n_columns(self) -> int:
        """The number of cuts and masses."""
        return self.n_cuts + int(self.mass.shape[1])

    @property
    def tail(self) -> Array:
        """The node that each arc leaves."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(self.first))

    def column_totals(self) -> Floats:
        """Return the sum of the absolute values in each cut, and then in each mass."""
        return np.concatenate([np.abs(self.weight).sum(axis=0), np.abs(self.mass).sum(axis=0)])

    def along(self, column: int) -> "CoarseGraph":
        """Return the graph of the arcs that have a weight in a column; with `NO_COLUMN`, of all."""
        if column == NO_COLUMN:
            return self
        is_kept = self.weight[:, column] != 0
        first = np.r_[0, is_kept.cumsum()][self.first].astype(np.uint32)
        return self._replace(first=first, head=self.head[is_kept], weight=self.weight[is_kept])

    def matrix(self, values: Array) -> Any:
        """Return a sparse matrix with a value for each arc, and no entry where that is 0."""
        rows = values.astype(np.float64), self.head.astype(np.int32), self.first.astype(np.int32)
        matrix = scipy.sparse.csr_array(rows, shape=(self.n_nodes, self.n_nodes))
        matrix.eliminate_zeros()
        return matrix


class ExtraColumns(NamedTuple):
    """The columns that stand for constraints. They follow the cost's own, and precede the groups'.

    A column that the problem has no use for is `NO_COLUMN`.
    """

    # Among the cuts: how many edges count in each of `attributes`, and how many pairs there are.
    attributes: list[str | None]
    first_connecting: int
    together: int
    apart: int
    # Among the masses: how many nodes each is apart from, and 0 for each limit of a label.
    apart_degree: int
    first_allowance: int


@standard_form
def extra_columns(problem: Problem) -> ExtraColumns:
    """Number the columns that stand for constraints."""
    canonical = problem.canonical
    linear = problem.linear_without_groups
    n_cuts = len(_own_cuts(problem))
    n_masses = len(linear.masses) + (n_cuts if problem.graph.directed else 0)
    attributes = list(dict.fromkeys(each.attribute for each in canonical.connected))
    if attributes == [None] and not canonical.has_pairs:
        attributes = []  # since every arc counts
    has_together, has_apart = len(canonical.together) > 0, len(canonical.apart) > 0
    first_of_pairs = n_cuts + len(attributes)
    return ExtraColumns(
        attributes,
        first_connecting=n_cuts if attributes else NO_COLUMN,
        together=first_of_pairs if has_together else NO_COLUMN,
        apart=first_of_pairs + has_together if has_apart else NO_COLUMN,
        apart_degree=n_masses if has_apart else NO_COLUMN,
        first_allowance=n_masses + has_apart if problem.label_slacks else NO_COLUMN,
    )


def _own_cuts(problem: Problem) -> list[Floats]:
    linear = problem.linear_without_groups
    if linear.cuts or grouped_sides(problem):
        return linear.cuts
    return [np.ones(linear.network.n_edges)]


def finest_graph(problem: Problem, is_thin: bool = False) -> CoarseGraph:
    """Return the graph itself. A cost with no cut gets the graph's edges to coarsen by.

    On a directed graph, each cut is an undirected one plus a mass. Those masses follow the others.
    If the graph `is_thin`, a single edge stands in for each group, and no groups are merged.
    """
    linear = problem.linear_without_groups
    graph = linear.network
    sides = grouped_sides(problem)
    weights = []
    masses: list[Array] = [on_a_grid(mass) for mass in linear.masses]
    for cut in _own_cuts(problem):
        on_arcs = graph.on_arcs(on_a_grid(made_finite(cut)))
        if graph.directed:
            # What leaves a set is half of what crosses, plus half its nodes' out- less in-degrees.
            back = on_arcs[graph.arcs.reverse]
            masses.append(np.bincount(graph.arcs.head, (back - on_arcs) / 2, graph.n_nodes))
            on_arcs = (on_arcs + back) / 2
        weights.append(on_arcs)

    canonical = problem.canonical
    attributes = extra_columns(problem).attributes
    for attribute in attributes:
        counts = canonical.connecting_edges(Connected(attribute=attribute))
        on_arcs = problem.graph.on_arcs(counts.astype(float))
        weights.append(np.maximum(on_arcs, on_arcs[graph.arcs.reverse]))
    if len(canonical.apart):
        masses.append(np.bincount(canonical.apart.ravel(), minlength=graph.n_nodes))
    if problem.label_slacks:
        masses += [np.zeros(graph.n_nodes) for _ in problem.label_slacks[0]]

    shares = [abs(mass) / abs(mass).mean() for mass in linear.masses] or [np.ones(graph.n_nodes)]
    plain = CoarseGraph(
        first=graph.arcs.first.copy(),
        head=graph.arcs.head.copy(),
        weight=np.column_stack(weights) if weights else np.zeros((len(graph.arcs.head), 0)),
        mass=np.reshape(masses, (-1, graph.n_nodes)).T.astype(float, order="C"),
        unary=np.array(problem.unary, float, order="C").reshape(graph.n_nodes, -1),
        fixed=problem.fixed.astype(np.int32),
        size=np.maximum(sum(shares) / len(shares), MIN_SIZE),
        cell=np.zeros(graph.n_nodes, np.int32),
    )
    pairs = [rows for rows in (canonical.together, canonical.apart) if len(rows)]
    if pairs:
        edges = [(rows[:, 0], rows[:, 1], np.ones(len(rows))) for rows in pairs]
        plain = _with_edges(plain, edges, keeps_edges=False)
    if not sides:
        return plain
    keeps_edges = bool(canonical.connected and not attributes)
    return _with_groups(plain, list(sides.values()), keeps_edges, is_thin)


def grouped_sides(problem: Problem) -> dict[AtomSide, Groups]:
    """Return the terms on groups in a problem's sums. Each entry gets a column."""
    sides = {}
    for leaf in problem.linear_without_groups.combinations:
        for side in leaf.terms:
            groups = side.atom.form.groups
            if groups:
                sides[side] = ~groups if side.complemented else groups
    return sides


def _with_groups(
    plain: CoarseGraph, terms: list[Groups], keeps_edges: bool, is_thin: bool
) -> CoarseGraph:
    """Add a column for each term on groups."""
    columns = [_from_zero(groups) for groups in terms]
    edges = map(token_edges if is_thin else stand_in_edges, columns)
    simple = _with_edges(plain, edges, keeps_edges)
    groups, mass = finest_hypergraph(plain.n_nodes, columns, plain.n_cuts, may_merge=not is_thin)
    return simple._replace(
        mass=np.hstack([plain.mass, mass[:, plain.n_cuts :]]), n_grouped=len(columns), groups=groups
    )


def _with_edges(
    plain: CoarseGraph, edges: Iterable[tuple[Array, Array, Floats]], keeps_edges: bool
) -> CoarseGraph:
    """Add a column for each of some lists of tails, heads and weights.

    Where every arc connects a block, the graph `keeps_edges`: it loses none, and gets no new one.
    """
    n_nodes = plain.n_nodes
    tail = plain.tail

    # The graph's own edges and those of each list have weights in their own columns only.
    kept = np.flatnonzero((tail < plain.head) & (plain.weight.any(axis=1) | keeps_edges))
    ends = [(tail[kept], plain.head[kept])]
    weights = [plain.weight[kept]]
    for tails, heads, values in edges:
        ends.append((tails, heads))
        weights.append(values[:, None])
    tails, heads = np.hstack(ends, dtype=np.int64)
    weight = scipy.linalg.block_diag(*weights)
    if keeps_edges:
        is_edge = np.isin(tails * n_nodes + heads, tail * np.int64(n_nodes) + plain.head)
        tails, heads, weight = tails[is_edge], heads[is_edge], weight[is_edge]

    tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    order = np.argsort(tails, kind="stable")
    multigraph = plain._replace(
        first=np.r_[0, np.bincount(tails, minlength=n_nodes).cumsum()].astype(np.uint32),
        head=heads[order].astype(np.uint32),
        weight=np.ascontiguousarray(weight[order % max(len(weight), 1)]),
    )
    return contract(multigraph, np.arange(n_nodes), n_nodes)


def _from_zero(groups: Groups) -> Groups:
    """Take from each group's terms what it pays for a block that has none of it."""
    for_none = groups.terms[groups.offsets].repeat(groups.sizes + 1)
    return groups.with_terms(on_a_grid(groups.terms - for_none))


def on_a_grid(terms: Floats) -> Floats:
    """Round to about 15 digits of the total, and keep what is not zero from becoming so."""
    shift = GRID_BITS - math.frexp(abs(terms).sum())[1]
    if shift < MAX_GRID_SHIFT and are_multiples(read_only(terms), 2.0**-shift):
        return terms
    units = np.rint(np.ldexp(terms, shift))
    return np.ldexp(np.where(units == 0, np.sign(terms), units), -shift)


# Contraction.


def renumbered(labels: Array) -> tuple[Array, int]:
    """Close the gaps that unused labels leave. Return the labels and their number."""
    numbers = np.cumsum(np.bincount(labels) > 0, dtype=np.int32)
    return (numbers - 1).take(labels), int(numbers[-1])


def on_coarse_nodes(values: Array, parent: Array) -> Array:
    """Return the value of the last member of each coarse node."""
    coarse = np.empty(parent.max() + 1, values.dtype)
    coarse[parent] = values
    return coarse


def contract(graph: CoarseGraph, parent: Array, n_coarse: int) -> CoarseGraph:
    """Merge the nodes that have one parent. Any of them that are fixed must have one label."""
    coarse = CoarseGraph(
        first=np.zeros(n_coarse + 1, np.uint32),
        head=np.empty(graph.n_arcs, np.uint32),
        weight=np.empty(graph.weight.shape),
        mass=np.zeros((n_coarse, graph.mass.shape[1])),
        unary=np.zeros((n_coarse, graph.unary.shape[1])),
        fixed=np.full(n_coarse, -1, np.int32),
        size=np.zeros(n_coarse),
        cell=np.zeros(n_coarse, np.int32),
    )
    parent = parent.astype(np.int32, copy=False)
    first_member = np.full(n_coarse, -1, np.int32)
    next_member = np.empty(len(parent), np.int32)
    arc_to = np.full(n_coarse, -1, np.int32)
    in_background_if_large(
        graph.n_arcs, lambda: _contract(graph, parent, coarse, first_member, next_member, arc_to)
    )
    if graph.n_grouped:
        groups, mass = contract_groups(graph.groups, parent, n_coarse, graph.n_cuts)
        coarse.mass[:, -graph.n_grouped :] += mass[:, -graph.n_grouped :]
        coarse = coarse._replace(n_grouped=graph.n_grouped, groups=groups)
    n_arcs = coarse.first[-1]
    return coarse._replace(head=coarse.head[:n_arcs], weight=coarse.weight[:n_arcs])


@kernel
def _contract(
    graph: CoarseGraph,
    parent: Array,
    coarse: CoarseGraph,
    first_member: Array,
    next_member: Array,
    arc_to: Array,
) -> None:
    """Add up the nodes of each parent, and the arcs between each two parents.

    A parent's members form a linked list. `arc_to` holds the latest coarse arc into each parent.
    """
    for u in range(len(parent) - 1, -1, -1):
        p = unsigned(parent[u])
        next_member[u] = first_member[p]
        first_member[p] = u
        coarse.size[p] += graph.size[u]
        coarse.fixed[p] = max(coarse.fixed[p], graph.fixed[u])
        coarse.cell[p] = graph.cell[u]
        for k in range(graph.mass.shape[1]):
            coarse.mass[p, k] += graph.mass[u, k]
        for k in range(graph.unary.shape[1]):
            coarse.unary[p, k] += graph.unary[u, k]

    n_arcs = 0
    for p in range(len(arc_to)):
        start = n_arcs
        u = first_member[p]
        while u >= 0:
            for a in range(graph.first[unsigned(u)], graph.first[unsigned(u + 1)]):
                q = unsigned(parent[graph.head[a]])
                if q == p:
                    continue
                # No branch could predict whether an arc is new, so both cases take one path.
                is_new = arc_to[q] < start
                arc = unsigned(n_arcs if is_new else arc_to[q])
                n_arcs += is_new
                arc_to[q] = arc
                coarse.head[arc] = q
                # Most graphs have one cut, which is spared the loop.
                so_far = 0.0 if is_new else coarse.weight[arc, 0]
                coarse.weight[arc, 0] = graph.weight[a, 0] + so_far
                for k in range(1, graph.weight.shape[1]):
                    so_far = 0.0 if is_new else coarse.weight[arc, k]
                    coarse.weight[arc, k] = graph.weight[a, k] + so_far
            u = next_member[unsigned(u)]
        coarse.first[p + 1] = n_arcs
