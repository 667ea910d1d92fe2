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
import math
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.algebra import Connected, Cost
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.form import has_any
from graphseg.costs.numerics.rounding import EPSILON, PRECISION, add_down
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.summands import GRID_HEADROOM, SPARE_OPERATIONS, Summands
from graphseg.solve.methods.branch_and_cut.model.atoms import edges_with_a_product, span_of
from graphseg.solve.methods.branch_and_cut.model.encoding import (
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
from graphseg.solve.methods.branch_and_cut.model.polynomials import Monomial, Polynomial
from graphseg.solve.methods.branch_and_cut.model.program import (
    MAX_MAGNITUDE,
    ProgramBuilder,
    Span,
    UnmodelledError,
)
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Forms

# Limits on masses are modelled on at most so many nodes.
MAX_NODES_WITH_LIMITS = 200
# Products of smaller masses could underflow.
MIN_MASS = 1e-140


class _Pairs:
    """A program with a variable for each of some pairs."""

    def __init__(self, problem: Problem, index: PairIndex) -> None:
        self.index = index
        self.builder = ProgramBuilder()
        self.variables = self.builder.binaries(len(index.tails), are_branched_on=True)
        self.fix(*problem.canonical.together.T, 0)
        self.fix(*problem.canonical.apart.T, 1)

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


def model_of_a_signed_cut(problem: Problem) -> Model:
    """Encode a set whose cost is a sum of cuts and masses. Its terms are rounded down."""
    graph = problem.graph
    objective = problem.canonical.objective
    if not (problem.is_undirected and isinstance(objective, Sum)):
        raise UnmodelledError
    energy = problem.canonical.reducer.energy_below(objective)
    unary = add_down(energy.inside, -energy.outside)
    joined = np.flatnonzero((unary != 0) | ~problem.free)
    extra = np.full(len(joined), graph.n_nodes)
    counts = energy.cut != 0
    tails = np.r_[graph.tails[counts], joined]
    heads = np.r_[graph.heads[counts], extra]
    weights = np.r_[energy.cut[counts], unary[joined]]

    pairs = _Pairs(problem, _index(problem, graph.n_nodes + 1, tails, heads))
    for label in 0, 1:
        is_seed = problem.fixed[joined] == label
        pairs.fix(joined[is_seed], extra[is_seed], label)
    is_barred = weights == np.inf
    pairs.fix(tails[is_barred], heads[is_barred], 0)
    cut = pairs.sum_of(np.where(is_barred, 0.0, weights), pairs.are_apart(tails, heads))
    constant = Polynomial.number(energy.constant + exact_sum(energy.outside))
    return pairs.finish(Value(Polynomial.of(cut) + constant), is_two_way=True, connections=[])


def model_of_a_multicut(problem: Problem) -> Model:
    """Encode a partition whose parts each pay cuts, masses and products of two masses."""
    polynomial = quadratic_cost(problem)
    if polynomial is None:
        raise UnmodelledError
    graph = problem.graph
    atoms = list(problem.canonical.atoms.values())
    connected = [side for side in problem.canonical.connected if not side.complemented]
    if needs_all_pairs(problem):
        tails, heads = np.triu_indices(graph.n_nodes, 1)
    else:
        counts = [edges_with_a_product(atoms[monomial[0]]) for monomial in polynomial.terms]
        counts += map(problem.canonical.connecting_edges, connected)
        is_needed = functools.reduce(np.logical_or, counts, np.zeros(graph.n_edges, bool))
        tails, heads = graph.tails[is_needed], graph.heads[is_needed]
    pairs = _Pairs(problem, _index(problem, graph.n_nodes, tails, heads))

    objective = Polynomial()
    for monomial, factor in polynomial.terms.items():
        objective += _total(pairs, [atoms[number] for number in monomial]).times(factor)
    for node in range(graph.n_nodes if _limits(problem) else 0):
        lifting = Lifting(
            pairs.builder, functools.cache(functools.partial(_mass_around, pairs, node))
        )
        for slack in _limits(problem):
            lifting.require(slack)
    connections = [_connection(problem, pairs, side) for side in connected]
    return pairs.finish(Value(objective), is_two_way=False, connections=connections)


@standard_form
def quadratic_cost(problem: Problem) -> Polynomial | None:
    """Return what each part pays, if pairs can hold it. Its symbols number the atoms."""
    if problem.is_set or problem.unary.size or problem.coupling or problem.canonical.groups:
        return None
    atoms = list(problem.canonical.atoms.values())

    def on_leaf(leaf: Cost) -> Polynomial | None:
        if not isinstance(leaf, Sum):
            return None
        polynomial = Polynomial.number(leaf.constant)
        for (atom, complemented), factor in leaf.terms.items():
            term = Polynomial.of(atoms.index(atom))
            if complemented:
                if atom.total is None:
                    return None
                term = Polynomial.number(atom.total) + term.times(-1)
            polynomial += term.times(factor)
        return polynomial

    def is_held(monomial: Monomial) -> bool:
        if len(monomial) == 2:
            return all(_is_a_mass(atoms[number]) for number in monomial)
        return len(monomial) == 1 and _is_zero_outside(atoms[monomial[0]])

    polynomial: Polynomial | None = problem.canonical.objective.fold(on_leaf, _in_polynomials)
    return polynomial if polynomial is not None and all(map(is_held, polynomial.terms)) else None


def _in_polynomials(symbol: str, *operands: Polynomial | None) -> Polynomial | None:
    a, b = operands[0], operands[-1]
    if a is None or b is None:
        return None
    if symbol == "**" and b == Polynomial.number(2):
        symbol, b = "*", a
    match symbol:
        case "+":
            return a + b
        case "-":
            return a + b.times(-1)
        case "*" if a.degree + b.degree <= 2:
            return a * b
        case "/" if not b.degree and b.constant > 0:
            return a.times(1 / b.constant)
    return None


def needs_all_pairs(problem: Problem) -> bool:
    """Tell whether a partition's model has a variable for every pair of nodes."""
    polynomial = quadratic_cost(problem)
    return polynomial is not None and (polynomial.degree == 2 or bool(_limits(problem)))


@standard_form
def _limits(problem: Problem) -> list[Sum]:
    """Return the slacks that are linear in masses."""
    if problem.graph.n_nodes > MAX_NODES_WITH_LIMITS:
        return []
    sums = (slack for slack in problem.canonical.slacks if isinstance(slack, Sum))
    limits = map(without_negligible_terms, sums)
    return [limit for limit in limits if all(_is_a_mass(side.atom) for side in limit.terms)]


def _index(problem: Problem, n_nodes: int, tails: Array, heads: Array) -> PairIndex:
    """Return the pairs of some edges, and those that must be together or apart."""
    more_tails, more_heads = np.r_[problem.canonical.together, problem.canonical.apart].T
    return PairIndex.of(n_nodes, np.r_[tails, more_tails], np.r_[heads, more_heads])


def _is_zero_outside(atom: GraphAtom) -> bool:
    """Tell whether a part pays only for the nodes and edges that it touches."""
    form = atom.form
    return not (
        form.groups or any(map(has_any, (form.constant, form.other_nodes, form.other_edges)))
    )


def _is_a_mass(atom: GraphAtom) -> bool:
    return atom.total is not None and _is_zero_outside(atom)


def _total(pairs: _Pairs, atoms: list[GraphAtom]) -> Polynomial:
    """Return the sum over all the parts of one atom, or of the product of two masses."""
    if len(atoms) == 2:
        return Polynomial.of(_total_product(pairs, *atoms))
    (atom,) = atoms
    form, graph = atom.form, atom.graph
    of_one_part = Polynomial.number(Fraction(form.exact_value(graph, np.ones(graph.n_nodes, bool))))
    if atom.total is not None:
        return of_one_part
    # An edge that is cut lies in no part, and leaves that of its tail and, if undirected, its head.
    are_apart = pairs.are_apart(graph.tails, graph.heads)
    is_barred = np.broadcast_to(np.isinf(form.cut), graph.n_edges)
    pairs.fix(graph.tails[is_barred], graph.heads[is_barred], 0)
    when_cut = np.where(is_barred, 0.0, form.cut if graph.directed else 2 * form.cut)
    if not has_any(form.edges):
        return of_one_part + Polynomial.of(pairs.sum_of(when_cut, are_apart))
    terms = np.r_[when_cut, -np.broadcast_to(form.edges, graph.n_edges)]
    return of_one_part + Polynomial.of(pairs.sum_of(terms, are_apart.followed_by(are_apart)))


def _node_terms(atom: GraphAtom) -> tuple[Floats, float]:
    """Return what each node adds to a mass, and the most by which they are off in all."""
    form, graph = atom.form, atom.graph
    on_edges = np.broadcast_to(form.edges, graph.n_edges)
    nodes = np.r_[np.arange(graph.n_nodes), graph.tails]
    terms = np.r_[np.broadcast_to(form.nodes, graph.n_nodes), on_edges]
    if not graph.directed:
        nodes = np.r_[nodes, graph.heads]
        terms = np.r_[terms[: graph.n_nodes], on_edges / 2, on_edges / 2]
    sizes = abs(terms[terms != 0])
    if not (sizes.min(initial=1) > MIN_MASS and sizes.sum() < math.sqrt(MAX_MAGNITUDE)):
        raise UnmodelledError
    n_additions = np.bincount(nodes).max() - 1
    error = 0.0 if Summands(terms).step else n_additions * EPSILON * float(sizes.sum())
    return np.bincount(nodes, terms, graph.n_nodes), error


def _total_product(pairs: _Pairs, one: GraphAtom, other: GraphAtom) -> int:
    a, error_of_a = _node_terms(one)
    b, error_of_b = _node_terms(other)
    tails, heads = pairs.index.tails, pairs.index.heads
    terms = np.r_[a * b, a[tails] * b[heads] + a[heads] * b[tails]]
    are_together = Forms.constant(np.ones(len(a))).followed_by(1 - Forms.of(pairs.variables))

    size_of_a = abs(a).sum() + error_of_a
    size_of_b = abs(b).sum() + error_of_b
    error = 2 * (error_of_a * size_of_b + error_of_b * size_of_a)
    step = Summands(a).step * Summands(b).step
    if GRID_HEADROOM * size_of_a * size_of_b > step * 2**PRECISION:
        error += SPARE_OPERATIONS * EPSILON * size_of_a * size_of_b
    return pairs.sum_of(terms, are_together, float(error))


def _mass_around(pairs: _Pairs, node: int, side: AtomSide) -> int:
    """Return the variable of a mass on the part that holds a node."""
    terms, error = _node_terms(side.atom)
    nodes = np.arange(len(terms))
    are_together = 1 - pairs.are_apart(nodes, np.full(len(nodes), node))
    return pairs.builder.quantity(terms, are_together, span_of(side.atom), error)


def _connection(problem: Problem, pairs: _Pairs, side: Connected) -> Connection:
    """Two nodes that are together, but not neighbours, need a path of edges that are not cut."""
    graph = problem.graph
    counts = problem.canonical.connecting_edges(side)
    base = PairIndex.of(graph.n_nodes, graph.tails[counts], graph.heads[counts])
    tails = np.r_[base.tails, base.heads]
    heads = np.r_[base.heads, base.tails]
    is_lifted = base.find(pairs.index.tails, pairs.index.heads) < 0
    # The second node of such a pair is the root of the first.
    ends = pairs.index.heads[is_lifted]
    are_together = 1 - Forms.of(pairs.variables[is_lifted])
    demands = Demands(pairs.index.tails[is_lifted], are_together, first_ranks=ends, last_ranks=ends)
    always = Forms.constant(np.ones(graph.n_nodes))
    arcs = 1 - pairs.are_apart(tails, heads)
    return Connection(tails, heads, arcs, always, always, np.arange(graph.n_nodes), demands)
