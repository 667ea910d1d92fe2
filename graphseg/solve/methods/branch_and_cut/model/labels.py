"""The encoding by labels: a binary variable tells whether a node is in the set, or has a label.

It holds any formula and any constraint. A constraint whose formula has no model is left out.

A connected set has a *root*, which is its first node in a fixed order. Each of its nodes then has
a path inside the set to a root that comes no later.
"""

import contextlib
import functools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.algebra import Connected, Cost
from graphseg.costs.compile.formulas import Opaque
from graphseg.costs.compile.sums import GraphAtom
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.core.problem import MAX_TERM, Problem
from graphseg.solve.methods.branch_and_cut.model.atoms import Part, edges_with_a_product
from graphseg.solve.methods.branch_and_cut.model.encoding import (
    ConnectedSide,
    Connection,
    CutGraph,
    Demands,
    Model,
    PairIndex,
)
from graphseg.solve.methods.branch_and_cut.model.label_pairs import pairwise_quantity
from graphseg.solve.methods.branch_and_cut.model.lifting import Lifting, Value
from graphseg.solve.methods.branch_and_cut.model.numbering import ROOT, Stated
from graphseg.solve.methods.branch_and_cut.model.polynomials import Polynomial
from graphseg.solve.methods.branch_and_cut.model.program import (
    ProgramBuilder,
    Span,
    UnmodelledError,
)
from graphseg.solve.methods.branch_and_cut.model.rows import Forms
from graphseg.solve.methods.branch_and_cut.model.symmetry import is_mirrored


def model_of_a_set(problem: Problem, objective: Cost, order: Array, stated: Stated) -> Model:
    """Encode a set. The first node in the order is kept outside it, if symmetry allows."""
    canonical = problem.canonical
    builder = ProgramBuilder(stated)
    part = Part(builder, problem.graph, _pairs(problem), label=1)
    lifting = Lifting(builder, part.quantity)
    value = lifting.value(objective)
    _require(lifting, canonical.slacks)

    fixed = problem.fixed.copy()
    mirrored = is_mirrored(problem, objective, part.quantities, builder.spans)
    if mirrored:
        fixed[order[0]] = 0
    for label in 0, 1:
        builder.fix(part.variables[fixed == label], label)
    builder.require_sums(1, part.nodes.added_to(0), plus=-1)
    if problem.proper:
        builder.require_sums(1, (1 - part.nodes).added_to(0), plus=-1)
    _keep_pairs(builder, problem, part)

    connections = [
        _connection(builder, problem, part, side, order, fixed == (0 if side.complemented else 1))
        for side in canonical.connected
    ]
    program = builder.finish(lifting.scaled(value))
    labels = part.variables[:, None]
    return Model(program, labels, _cut_graph_of_a_set(part), connections, is_mirrored=mirrored)


def model_of_a_partition(problem: Problem, order: Array, stated: Stated) -> Model:
    """Encode a partition into a given number of parts."""
    assert problem.n_parts is not None
    n_nodes = problem.graph.n_nodes
    builder = ProgramBuilder(stated)
    pairs = _pairs(problem)
    parts = [Part(builder, problem.graph, pairs, label) for label in range(problem.n_parts)]
    liftings = [Lifting(builder, part.quantity) for part in parts]
    labels = np.column_stack([part.variables for part in parts])

    each_node = (part.nodes.added_to(np.arange(n_nodes)) for part in parts)
    builder.require_sums(n_nodes, *each_node, plus=-1, radius=0.0)
    connections = []
    for label, (part, lifting) in enumerate(zip(parts, liftings, strict=True)):
        is_seed = problem.fixed == label
        is_barred = ~problem.free & ~is_seed
        builder.fix(part.variables[is_seed], 1)
        builder.fix(part.variables[is_barred], 0)
        if not problem.may_be_empty:
            builder.require_sums(1, part.nodes.added_to(0), plus=-1)
        slacks = [*problem.canonical.slacks, *_own_slacks(problem, label)]
        _require(lifting, (slack for slack in slacks if 0 <= _if_empty(problem, slack) < math.inf))
        _keep_pairs(builder, problem, part)
        for side in problem.canonical.connected:
            if not (
                side.complemented and problem.may_be_empty
            ):  # which an empty part need not meet
                seeds = is_barred if side.complemented else is_seed
                connections.append(_connection(builder, problem, part, side, order, seeds))

    value = _objective(builder, problem, parts, liftings)
    if problem.pairwise:
        value = value.plus(Value.of(pairwise_quantity(builder, problem.pairwise, labels)))
    objective = Lifting(builder).scaled(value)
    if problem.granularity and not problem.coupling and objective.factor and not objective.offset:
        builder.steps[objective.variable] = Fraction(problem.granularity) / objective.factor

    # Just one label holds the tail of a cut edge and not its head.
    leaving = (part.indicators(pairs.tails, pairs.heads, True, False) for part in parts)
    cut_graph = CutGraph(*pairs, functools.reduce(Forms.__add__, leaving), is_two_way=False)
    are_equal = problem.free.all() and not (
        problem.unary.size or problem.pairwise or problem.label_slacks
    )
    program = builder.finish(objective)
    return Model(program, labels, cut_graph, connections, has_equal_labels=bool(are_equal))


def _pairs(problem: Problem) -> PairIndex:
    """Return the pairs of neighbours that need a variable."""
    graph = problem.graph
    is_needed = np.zeros(graph.n_edges, bool)
    for atom in problem.canonical.atoms.values():
        is_needed |= edges_with_a_product(atom)
    return PairIndex.of(graph.n_nodes, graph.tails[is_needed], graph.heads[is_needed])


def _require(lifting: Lifting, slacks: Iterable[Cost]) -> None:
    for slack in slacks:
        with contextlib.suppress(UnmodelledError):
            lifting.require(slack)


def _own_slacks(problem: Problem, label: int) -> Sequence[Cost]:
    return problem.label_slacks[label] if problem.label_slacks else ()


def _if_empty(problem: Problem, formula: Cost) -> Fraction | float:
    """Return a formula's value on an unused label, or 0 if every label is used."""
    if not problem.may_be_empty:
        return Fraction()
    if any(isinstance(leaf, Opaque) for leaf in formula.leaves()):
        return math.inf
    return problem.canonical.value_of(formula, np.zeros(problem.graph.n_nodes, bool))


def _keep_pairs(builder: ProgramBuilder, problem: Problem, part: Part) -> None:
    """Keep nodes together and apart. Of two that are apart, a set holds just one."""
    x = part.nodes
    one, other = problem.canonical.together.T
    builder.require(x[one] - x[other], is_equation=True)
    one, other = problem.canonical.apart.T
    builder.require(1 - x[one] - x[other], is_equation=problem.is_set)


def _objective(
    builder: ProgramBuilder, problem: Problem, parts: list[Part], liftings: list[Lifting]
) -> Value:
    """Return what the parts pay by themselves and together, and the nodes for their labels."""

    def on_each_part(formula: Cost) -> list[Value]:
        if _if_empty(problem, formula) != 0:
            raise UnmodelledError  # an unused label pays nothing
        return [lifting.value(formula) for lifting in liftings]

    total = _summed(on_each_part(problem.canonical.objective), parts)
    if problem.unary.size:
        total = total.plus(_unary_terms(builder, problem, parts))
    if problem.coupling is None:
        return total

    variable = Lifting(builder).variable
    arguments = []
    for term, is_maximum in zip(problem.coupling.terms, problem.coupling.is_maximum, strict=True):
        values = on_each_part(term)
        if not is_maximum:
            arguments.append(variable(_summed(values, parts)))
            continue
        variables = [variable(value) for value in values]
        if problem.may_be_empty and min(builder.spans[each].low for each in variables) < 0:
            raise UnmodelledError  # the 0 of an unused label could be the greatest
        arguments.append(
            functools.reduce(functools.partial(builder.application, "maximum"), variables)
        )
    outer = Lifting(builder, arguments=arguments)
    _require(outer, problem.coupling.slacks)
    return total.plus(outer.value(problem.coupling.outer))


def _summed(values: list[Value], parts: list[Part]) -> Value:
    """Add up one formula on all the parts. Their masses add up to a constant."""
    total = functools.reduce(Value.plus, values)
    for side, variable in parts[0].quantities.items():
        factor = values[0].polynomial.terms.get((variable,))
        if factor is None or side.atom.total is None:
            continue
        masses = Polynomial({(part.quantities[side],): -factor for part in parts})
        constant = Polynomial.number(factor * _mass_of_all(side.atom, len(parts)))
        total = total.plus(Value(masses + constant))
    return total


def _mass_of_all(atom: GraphAtom, n_parts: int) -> Fraction:
    """Return the sum of a mass over the parts, which is the same if all but one are empty."""
    everything = np.ones(atom.graph.n_nodes, bool)
    of_all, of_none = (
        atom.form.exact_value(atom.graph, mask) for mask in (everything, ~everything)
    )
    return Fraction(of_all + (n_parts - 1) * of_none)


def _unary_terms(builder: ProgramBuilder, problem: Problem, parts: list[Part]) -> Value:
    variables = np.column_stack([part.variables for part in parts])
    is_barred = problem.unary == np.inf
    builder.fix(variables[is_barred], 0)
    terms = np.where(is_barred, 0.0, problem.unary)
    if abs(terms).max() > MAX_TERM:
        raise UnmodelledError
    span = Span(exact_sum(terms.min(axis=1)), exact_sum(terms.max(axis=1)))
    return Value.of(builder.quantity(terms.ravel(), Forms.of(variables.ravel()), span))


def _cut_graph_of_a_set(part: Part) -> CutGraph:
    n_nodes, tails, heads = part.pairs
    is_cut = part.indicators(tails, heads, True, False) * 2 - part.nodes[tails] + part.nodes[heads]
    return CutGraph(
        n_nodes=n_nodes + 1,
        tails=np.r_[tails, np.arange(n_nodes)],
        heads=np.r_[heads, np.full(n_nodes, n_nodes)],
        is_cut=is_cut.followed_by(part.nodes),
        is_two_way=True,
    )


def _connection(
    builder: ProgramBuilder,
    problem: Problem,
    part: Part,
    side: Connected,
    order: Array,
    is_seed: Array,
) -> Connection:
    """Give a side its root. If some nodes are known to lie in it, the first of them is the root."""
    graph = problem.graph
    nodes = 1 - part.nodes if side.complemented else part.nodes
    ranks = np.argsort(order)
    each_node = np.arange(graph.n_nodes)
    if is_seed.any():
        root = order[is_seed[order].argmax()]
        ranks = (each_node != root).astype(np.int64)
        roots = Forms.constant(ranks == 0)
    else:
        roots = Forms.of(builder.binaries(ROOT, part.label, side.complemented, each_node))
        builder.require(nodes - roots)
        builder.require_sums(1, (-roots).added_to(0), plus=1)

    counts = problem.canonical.connecting_edges(side)
    pairs = PairIndex.of(graph.n_nodes, graph.tails[counts], graph.heads[counts])
    tails = np.r_[pairs.tails, pairs.heads]
    heads = np.r_[pairs.heads, pairs.tails]
    is_inside = not side.complemented
    both_ends = part.indicators(tails, heads, is_inside, is_inside)
    # With no variable for the pair, an arc counts as open if its head is.
    arcs = both_ends.where(part.pairs.find(tails, heads) >= 0, nodes[heads])
    # The smallest separators: each node is the root, or has an open arc.
    is_root = (roots - nodes).added_to(each_node)
    builder.require_sums(graph.n_nodes, is_root, arcs.added_to(tails))
    demands = Demands(each_node, each_node, nodes, np.zeros_like(ranks), ranks)
    name = ConnectedSide(part.label, side.complemented, side.attribute)
    return Connection(name, tails, heads, arcs, nodes, roots, ranks, demands)
