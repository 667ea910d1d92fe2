"""The encoding by pairs: a binary variable e(u, v) tells whether two nodes are apart.

It needs no number of parts, and it has no symmetry. Its rows are nearly all cycle inequalities,
which are added as they are violated. It holds these costs:

- for a set, cuts of any sign plus masses. A node's term lies on its edge to an extra node;
- for a partition, also products of two masses, since

      Σ over the parts S of a(S)·b(S) = Σ over all u and v of a(u)·b(v)·(1 - e(u, v)).

If there is a variable for every pair, the part of node u has the mass Σ a(v)·(1 - e(u, v)), on
which limits can be put. Other constraints, seeds and the number of parts are left out.
"""

import functools
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.algebra import Connected
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.costs.numerics.rounding import EPSILON, PRECISION
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.core import Graph
from graphseg.graph.edges import pair_keys
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.summands import GRID_HEADROOM, SPARE_OPERATIONS, Summands
from graphseg.solve.methods.branch_and_cut.model.encoding import (
    ConnectedSide,
    Connection,
    CutGraph,
    Demands,
    Model,
    PairIndex,
)
from graphseg.solve.methods.branch_and_cut.model.lifting import (
    Lifting,
    Value,
    without_negligible_terms,
)
from graphseg.solve.methods.branch_and_cut.model.numbering import APART, Stated
from graphseg.solve.methods.branch_and_cut.model.polynomials import Polynomial
from graphseg.solve.methods.branch_and_cut.model.program import (
    MAX_MAGNITUDE,
    ProgramBuilder,
    Span,
    UnmodelledError,
)
from graphseg.solve.methods.branch_and_cut.model.quadratic import Terms, quadratic_cost, terms_of
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Forms

# Limits on masses are modelled on at most so many nodes.
MAX_NODES_WITH_LIMITS = 200
# Products of smaller masses could underflow.
MIN_MASS = 1e-140


class _Pairs:
    """A program with a variable for each of some pairs."""

    def __init__(self, problem: Problem, index: PairIndex, stated: Stated) -> None:
        self.index = index
        self.builder = ProgramBuilder(stated)
        self.variables = self.builder.binaries(
            APART, index.tails, index.heads, are_branched_on=True
        )
        for ends, value in (problem.canonical.together, 0), (problem.canonical.apart, 1):
            self.fix(ends[:, 0], ends[:, 1], value)

    def fix(self, tails: Array, heads: Array, value: int) -> None:
        pair = self.index.find(tails, heads)
        self.builder.fix(self.variables[pair[pair >= 0]], value)

    def are_apart(self, tails: Array, heads: Array) -> Forms:
        """Return e(u, v). It is 0 for a loop, and for a pair whose terms cancel."""
        pair = self.index.find(tails, heads)
        return Forms.of(np.append(self.variables, ONE)[pair]) * (pair >= 0)

    def sum_of(self, terms: Floats, indicators: Forms, error: float = 0.0) -> int:
        """Return the variable of a weighted sum."""
        margin = Fraction(error)
        span = Span(exact_sum(terms, terms < 0) - margin, exact_sum(terms, terms > 0) + margin)
        return self.builder.quantity(terms, indicators, span, error)

    def finish(self, objective: Value, is_two_way: bool, connections: list[Connection]) -> Model:
        program = self.builder.finish(Lifting(self.builder).scaled(objective))
        cut_graph = CutGraph(*self.index, Forms.of(self.variables), is_two_way)
        return Model(program, None, cut_graph, connections)


def model_of_a_signed_cut(problem: Problem, stated: Stated) -> Model:
    """Encode a set whose cost is a sum of cuts and masses. Its terms are rounded down."""
    graph = problem.graph
    objective = problem.canonical.objective
    if not (problem.is_undirected and isinstance(objective, Sum)):
        raise UnmodelledError
    energy = problem.canonical.reducer.energy_below(objective).without_outside()
    unary = energy.inside
    joined = np.flatnonzero((unary != 0) | ~problem.free)
    extra = np.full(len(joined), graph.n_nodes)
    counts = energy.cut != 0
    tails = np.r_[graph.tails[counts], joined]
    heads = np.r_[graph.heads[counts], extra]
    weights = np.r_[energy.cut[counts], unary[joined]]

    pairs = _Pairs(problem, _index(problem, graph.n_nodes + 1, tails, heads), stated)
    for label in 0, 1:
        is_seed = problem.fixed[joined] == label
        pairs.fix(joined[is_seed], extra[is_seed], label)
    is_barred = weights == np.inf
    pairs.fix(tails[is_barred], heads[is_barred], 0)
    cut = pairs.sum_of(np.where(is_barred, 0.0, weights), pairs.are_apart(tails, heads))
    constant = Polynomial.number(energy.constant)
    return pairs.finish(Value(Polynomial.of(cut) + constant), is_two_way=True, connections=[])


def model_of_a_multicut(problem: Problem, stated: Stated) -> Model:
    """Encode a partition whose parts each pay cuts, masses and products of two masses."""
    cost = quadratic_cost(problem)
    if cost is None:
        raise UnmodelledError
    graph = problem.graph
    network = problem.canonical.reducer.network
    connected = [side for side in problem.canonical.connected if not side.complemented]
    if needs_all_pairs(problem):
        tails, heads = np.triu_indices(graph.n_nodes, 1)
    else:
        is_weighted = np.zeros(network.n_edges, bool)
        for terms in cost.symbols:
            is_weighted |= terms.cut != 0
        connects = np.zeros(graph.n_edges, bool)
        for side in connected:
            connects |= problem.canonical.connecting_edges(side)
        tails = np.r_[network.tails[is_weighted], graph.tails[connects]]
        heads = np.r_[network.heads[is_weighted], graph.heads[connects]]
    pairs = _Pairs(problem, _index(problem, graph.n_nodes, tails, heads), stated)

    objective = Polynomial()
    for monomial, factor in cost.polynomial.terms.items():
        factors = [cost.symbols[symbol] for symbol in monomial]
        total = (
            _total(pairs, network, *factors)
            if len(factors) == 1
            else _total_product(pairs, *factors)
        )
        objective += total.times(factor)
    _limit_masses(problem, pairs)
    connections = [_connection(problem, pairs, side) for side in connected]
    return pairs.finish(Value(objective), is_two_way=False, connections=connections)


def needs_all_pairs(problem: Problem) -> bool:
    """Tell whether a partition's model has a variable for every pair of nodes."""
    cost = quadratic_cost(problem)
    return cost is not None and (cost.polynomial.degree == 2 or bool(_limits(problem)))


@standard_form
def _limits(problem: Problem) -> list[Sum]:
    """Return the slacks that are linear in masses."""
    if problem.graph.n_nodes > MAX_NODES_WITH_LIMITS:
        return []
    sums = (slack for slack in problem.canonical.slacks if isinstance(slack, Sum))
    limits = map(without_negligible_terms, sums)
    return [limit for limit in limits if all(side.atom.total is not None for side in limit.terms)]


def _index(problem: Problem, n_nodes: int, tails: Array, heads: Array) -> PairIndex:
    """Return the pairs of some edges, and those that must be together or apart."""
    more_tails, more_heads = np.r_[problem.canonical.together, problem.canonical.apart].T
    return PairIndex.of(n_nodes, np.r_[tails, more_tails], np.r_[heads, more_heads])


def _total(pairs: _Pairs, graph: Graph, terms: Terms) -> Polynomial:
    """Return the sum of some terms over all the parts."""
    is_barred = terms.cut == np.inf
    pairs.fix(graph.tails[is_barred], graph.heads[is_barred], 0)
    # An undirected edge that is cut leaves two parts.
    weights = np.where(is_barred, 0.0, terms.cut) * (1 if graph.directed else 2)
    cut = pairs.sum_of(weights, pairs.are_apart(graph.tails, graph.heads), terms.error)
    return Polynomial.of(cut) + Polynomial.number(exact_sum(terms.nodes))


def _total_product(pairs: _Pairs, one: Terms, other: Terms) -> Polynomial:
    """Return the sum of the product of two masses over all the parts."""
    a, b = one.nodes, other.nodes
    sizes = abs(np.r_[a, b])
    if not (sizes.min(initial=1, where=sizes > 0) > MIN_MASS and sizes.max() < MAX_MAGNITUDE):
        raise UnmodelledError
    tails, heads = pairs.index.tails, pairs.index.heads
    terms = np.r_[a * b, a[tails] * b[heads] + a[heads] * b[tails]]
    are_together = Forms.constant(np.ones(len(a))).followed_by(1 - Forms.of(pairs.variables))

    size_of_a = abs(a).sum() + one.error
    size_of_b = abs(b).sum() + other.error
    error = one.error * size_of_b + other.error * size_of_a
    are_products_exact = (
        GRID_HEADROOM * size_of_a * size_of_b < Summands(a).step * Summands(b).step * 2**PRECISION
    )
    if not are_products_exact:
        error += SPARE_OPERATIONS * EPSILON * size_of_a * size_of_b
    return Polynomial.of(pairs.sum_of(terms, are_together, float(error)))


def _limit_masses(problem: Problem, pairs: _Pairs) -> None:
    """Put the limits on the part that holds each node."""
    nodes = np.arange(problem.graph.n_nodes)

    @functools.cache
    def mass(side: AtomSide) -> tuple[Fraction, Terms]:
        return terms_of(problem, Sum(terms={side: Fraction(1)}))

    @functools.cache
    def mass_around(node: int, side: AtomSide) -> int:
        constant, terms = mass(side)
        are_together = 1 - pairs.are_apart(nodes, np.full(len(nodes), node))
        varying = pairs.sum_of(terms.nodes, are_together, terms.error)
        return pairs.builder.combination({varying: Fraction(1), ONE: constant})

    for node in range(len(nodes) if _limits(problem) else 0):
        lifting = Lifting(pairs.builder, functools.partial(mass_around, node))
        for slack in _limits(problem):
            lifting.require(slack)


def _connection(problem: Problem, pairs: _Pairs, side: Connected) -> Connection:
    """Two nodes that are together, but not neighbours, need a path of edges that are not cut."""
    graph = problem.graph
    counts = problem.canonical.connecting_edges(side)
    base = PairIndex.of(graph.n_nodes, graph.tails[counts], graph.heads[counts])
    tails = np.r_[base.tails, base.heads]
    heads = np.r_[base.heads, base.tails]
    is_lifted = base.find(pairs.index.tails, pairs.index.heads) < 0
    # The second node of such a pair is the root of the first.
    starts, ends = pairs.index.tails[is_lifted], pairs.index.heads[is_lifted]
    keys = pair_keys(graph.n_nodes, starts, ends)
    are_together = 1 - Forms.of(pairs.variables[is_lifted])
    demands = Demands(keys, starts, are_together, first_ranks=ends, last_ranks=ends)
    always = Forms.constant(np.ones(graph.n_nodes))
    arcs = 1 - pairs.are_apart(tails, heads)
    name = ConnectedSide(None, side.complemented, side.attribute)
    return Connection(name, tails, heads, arcs, always, always, np.arange(graph.n_nodes), demands)
