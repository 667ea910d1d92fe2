"""A problem's cost, as the search takes it: a `Program` over the columns of its graph."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.algebra import Cost, Operation
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.compile.linear import CUT, OUTSIDE
from graphseg.costs.compile.sums import ONE, AtomSide, Sum
from graphseg.costs.groups import Groups
from graphseg.costs.numerics.rounding import Exact, nearest
from graphseg.costs.operators import RISES, apply_exact, look_up
from graphseg.costs.partition.outer import monotonic_layers
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.ranges import formula_range
from graphseg.solve.methods.search.connectivity import Connectivity
from graphseg.solve.methods.search.graph import CoarseGraph, extra_columns, grouped_sides
from graphseg.solve.methods.search.maxima import Maxima
from graphseg.solve.methods.search.pairs import Pairs, pair_slacks
from graphseg.solve.methods.search.program import COST, UNDEFINED, Linear, Program, assemble
from graphseg.solve.methods.search.shares import loosest_slacks

# Terms that cancel to this share of their totals have cancelled altogether.
NOISE = 2e-13
# What the search pays for each unit by which a constraint on sums over the parts is violated.
COUPLED_PENALTY = Sum(Fraction(10**9))
# An infinite weight is made finite, and larger than all others together. Only a cut with such an
# edge has more than this share of the largest weight.
HEAVY_SHARE = 0.3
# The gradient comes from finite differences of this relative size, unless that takes too long.
DIFFERENCE_STEP = 2.0**-12
MAX_GRADIENT_OPERATIONS = 1e9
# A quadratic cost with a factor further from 1 than this is left to its program.
MIN_FACTOR = 1e-100


class Quadratic(NamedTuple):
    """What a partition pays for each unit of weight that it cuts, and of two masses in one part."""

    of_edges: float
    of_masses: float


class Objective(NamedTuple):
    """The program that scores a part, and the rules that moves keep."""

    program: Program
    is_set: bool  # then label 0 is the complement, which pays nothing
    may_be_empty: bool
    connected: Connectivity
    gradient: Floats  # how much the cost rises with each cut
    heavy: Floats  # more weight than this, in each cut, holds an edge that was infinite
    pairs: Pairs = Pairs()
    maxima: Maxima | None = None  # with these, `program` is their tangent
    slopes: Floats | None = None  # by column, if the problem `is_a_glass`
    quadratic: Quadratic | None = None  # if that is all that a free number of parts pay

    @property
    def is_a_glass(self) -> bool:
        """Whether it has the `slopes` that `spins` and `potts` need."""
        return self.slopes is not None

    def affinity(self, graph: CoarseGraph) -> Floats:
        """Return how much the cost wants each arc's ends together; negative for apart."""
        is_plain = len(self.gradient) == 1 and self.gradient[0] == 1
        affinity = graph.weight.reshape(-1) if is_plain else np.dot(graph.weight, self.gradient)
        if self.heavy.min() < np.inf:
            affinity = np.where((graph.weight > self.heavy).any(axis=1), abs(affinity), affinity)
        return np.asarray(affinity)

    def couplings(self, graph: CoarseGraph) -> Any:
        """Return a glass's sparse matrix of what a part pays for each edge that it cuts."""
        assert self.slopes is not None
        return graph.matrix(self._replace(gradient=self.slopes[: graph.n_cuts]).affinity(graph))

    def merging_affinity(self, graph: CoarseGraph) -> Floats:
        """Return the same, but 0 where merging an arc's ends would hide that a block is broken."""
        affinity = self.affinity(graph)
        columns = self.connected.columns
        return affinity * graph.weight[:, columns].all(axis=1) if columns else affinity

    def oriented(self, graph: CoarseGraph, sums: Floats) -> "Objective":
        """Learn which edges attract and which repel, from the slope at a part with these sums."""
        n_cuts = graph.n_cuts
        code = self.program.code
        is_coupled = len(code) > self.program.n_rows
        if is_coupled or n_cuts**2 * len(code) > MAX_GRADIENT_OPERATIONS:
            return self
        scales = abs(sums[:n_cuts])
        if not scales.all():
            scales = np.where(scales, scales, abs(graph.weight).sum(axis=0))
        steps = DIFFERENCE_STEP * scales
        if not steps.all():
            return self

        rows = np.tile(sums, (1 + n_cuts, 1))
        rows[1:, :n_cuts] += np.diag(steps)
        costs = self.program.scores(rows)[:, COST]
        slopes = (costs[1:] - costs[0]) / (steps / steps.max())
        is_known = slopes.any() and costs.max() < UNDEFINED
        return self._replace(gradient=slopes / abs(slopes).max()) if is_known else self


def along_first_cut(n_cuts: int) -> Floats:
    """Return the gradient that is assumed until an objective is `oriented`."""
    return np.eye(1, n_cuts).ravel()


def compile_objective(problem: Problem, graph: CoarseGraph) -> Objective:
    """Return the cost of one set, or of each part, over the columns of the finest graph."""
    goal = _without_outer_functions(problem) if problem.is_set else problem.canonical.objective
    of_labels = loosest_slacks(problem)
    slacks = [slack for slack in problem.canonical.slacks if slack not in of_labels]
    terms = problem.coupling.terms if problem.coupling else ()
    outer = _penalised_coupling(problem)

    formulas = [goal, *slacks, *of_labels, *terms]
    if outer is not None:
        formulas.append(outer)
    sums = dict.fromkeys(x for formula in formulas for x in formula.leaves() if isinstance(x, Sum))
    sides = grouped_sides(problem)
    totals = graph.column_totals()
    leaves: dict[Any, Linear] = {x: _in_columns(problem, graph, x, sides, totals) for x in sums}

    heavy = np.full(graph.n_cuts, np.inf)
    for column, cut in enumerate(problem.linear_without_groups.cuts):
        if cut.max() == np.inf:
            heavy[column] = HEAVY_SHARE * graph.weight[:, column].max()
    # These slacks are leaves of their own. Negative arguments cannot be taken for coupled terms.
    columns = extra_columns(problem)
    linear_slacks = [*_infinite_edge_limits(problem, graph, heavy), *pair_slacks(problem, graph)]
    for column, slack in enumerate(of_labels, graph.n_cuts + columns.first_allowance):
        linear_slacks.append(leaves[slack]._replace(factors={**leaves[slack].factors, column: 1.0}))
    limits = {Argument(-1 - i): limit for i, limit in enumerate(linear_slacks)}
    leaves |= limits
    slacks = [*limits, *slacks]

    maxima = None
    if problem.coupling and outer is not None and any(problem.coupling.is_maximum):
        maxima = Maxima.of(problem.coupling, leaves, graph.n_columns, goal, slacks, outer)
    return Objective(
        program=assemble(leaves, graph.n_columns, goal, slacks, terms, outer),
        is_set=problem.is_set,
        may_be_empty=problem.may_be_empty,
        connected=_connectivity(problem),
        gradient=along_first_cut(graph.n_cuts),
        heavy=heavy,
        pairs=Pairs(columns.together, columns.apart),
        maxima=maxima,
        slopes=_slopes(leaves[goal], graph.n_columns) if is_a_glass(problem) else None,
        quadratic=None if slacks else _quadratic(problem, graph, leaves),
    )


@standard_form
def is_a_glass(problem: Problem) -> bool:
    """Tell whether the cost is linear, rewards some cut edges, and has no constraint but seeds."""
    canonical = problem.canonical
    if canonical.is_constrained or canonical.groups or problem.coupling or problem.label_slacks:
        return False
    if not isinstance(canonical.objective, Sum):
        return False
    return bool(canonical.reducer.energy_below(canonical.objective).cut.min(initial=0) < 0)


def _slopes(linear: Linear, n_columns: int) -> Floats:
    return np.array([linear.factors.get(column, 0.0) for column in range(n_columns)])


def _quadratic(problem: Problem, graph: CoarseGraph, leaves: dict[Any, Linear]) -> Quadratic | None:
    """Return the factors of a clustering's cost, if a part pays a·cut + b·mass² + c·mass, b ≥ 0."""
    is_free = problem.n_parts is None and not problem.canonical.is_constrained
    has_two_columns = graph.n_cuts == 1 and graph.n_columns <= 2 and not graph.n_grouped
    if not (is_free and has_two_columns and problem.free.all()) or problem.coupling:
        return None
    formula = problem.canonical.objective
    if _degree(formula, leaves) > 2:
        return None

    def paid(*sums: int) -> Exact:
        def on_leaf(leaf: Sum) -> Fraction:
            constant, factors, _ = leaves[leaf]
            return Fraction(constant) + sum(Fraction(x) * sums[k] for k, x in factors.items())

        value: Exact = formula.fold(on_leaf, apply_exact)
        return value

    if paid(0, 0) != 0:
        return None
    # Both parts at an edge pay for it, and a square holds each product of two masses twice.
    of_edges, of_masses = 2 * paid(1, 0), paid(0, 1) + paid(0, -1)
    sizes = abs(nearest(of_edges)), nearest(of_masses) if of_masses else 1.0
    is_in_range = all(MIN_FACTOR < size < 1 / MIN_FACTOR for size in sizes)
    return Quadratic(float(of_edges), float(of_masses)) if is_in_range else None


def _degree(formula: Cost, leaves: dict[Any, Linear]) -> float:
    """Return a polynomial's degree, in which a mass counts 1 and the one cut 2; or else +inf."""

    def on_leaf(leaf: Sum) -> tuple[float, float]:
        constant, factors, _ = leaves[leaf]
        return max((1 if k else 2 for k, x in factors.items() if x), default=0), constant

    def on_operator(symbol: str, *operands: tuple[float, float]) -> tuple[float, float]:
        (first, _), (last, number) = operands[0], operands[-1]
        degrees = {
            "+": max(first, last),
            "-": max(first, last),
            "*": first + last,
            "/": math.inf if last else first,
            "**": first * number,
        }
        return degrees.get(symbol, math.inf), math.nan

    degree: float = formula.fold(on_leaf, on_operator)[0]
    return degree


def _without_outer_functions(problem: Problem) -> Cost:
    """Return the part of the objective that the rest is a monotonic function of, with that sign.

    It stays undefined wherever the objective is.
    """
    objective = problem.canonical.objective
    formula = objective
    direction = RISES
    for layer in monotonic_layers(objective, functools.partial(formula_range, problem)):
        formula = layer.operand
        direction *= layer.direction
    if formula is objective:
        return objective
    if direction != RISES:
        formula = Operation("*", (ONE.times(-1), formula))
    return Operation("where", (formula, Operation("abs", (objective,))))


def _penalised_coupling(problem: Problem) -> Cost | None:
    """Return the function of the sums over the parts, plus a penalty for their constraints."""
    if not problem.coupling:
        return None
    outer = problem.coupling.outer
    for slack in problem.coupling.slacks:
        shortfall = Operation("minimum", (slack, Sum()))
        outer = Operation("-", (outer, Operation("*", (COUPLED_PENALTY, shortfall))))
    return outer


def _connectivity(problem: Problem) -> Connectivity:
    columns = extra_columns(problem)
    layers = columns.attributes or [None]
    of_parts = of_complements = 0
    for held in problem.canonical.connected:
        bit = 1 << layers.index(held.attribute)
        if held.complemented:
            of_complements |= bit
        else:
            of_parts |= bit
    if problem.is_set:
        return Connectivity(of_complements, of_parts, first_column=columns.first_connecting)
    return Connectivity(of_parts, of_parts, of_complements, columns.first_connecting)


def _in_columns(
    problem: Problem, graph: CoarseGraph, leaf: Sum, sides: dict[AtomSide, Groups], totals: Floats
) -> Linear:
    """Write a sum in the graph's columns, given the `totals` of those."""
    if not leaf.terms:
        return Linear(min(max(nearest(leaf.constant), -UNDEFINED), UNDEFINED))
    span, multiples, _ = problem.linear_without_groups.combinations[leaf]
    constant = float(span.low / 2 + span.high / 2)
    can_cancel = bool(constant) or len(multiples) > 1 or problem.graph.directed
    factors: defaultdict[int, float] = defaultdict(float)
    for kind, column, factor, _ in multiples:
        if kind == CUT:
            for each in _cut_columns(problem, graph, column):
                factors[each] += factor
        elif kind == OUTSIDE:
            factors[graph.n_cuts + column] -= factor
            constant += factor * graph.mass[:, column].sum()
        else:
            factors[graph.n_cuts + column] += factor

    # Each term on groups is one of the last cuts, plus one of the last masses.
    for from_end, (side, groups) in enumerate(sides.items(), -len(sides)):
        factor = nearest(leaf.terms.get(side, 0))
        if factor:
            factors[graph.n_cuts + from_end] += factor
            factors[graph.n_columns + from_end] += factor
            on_empty_set = factor * groups.terms[groups.offsets].sum()
            constant += on_empty_set
            can_cancel = can_cancel or bool(on_empty_set) or len(factors) > 2

    noise = NOISE * sum(abs(factor) * totals[column] for column, factor in factors.items())
    return Linear(constant, dict(factors), float(noise) if can_cancel else None)


def _cut_columns(problem: Problem, graph: CoarseGraph, cut: int) -> list[int]:
    """Return the columns that add up to a cut. A directed one has a mass too."""
    if not problem.graph.directed:
        return [cut]
    return [cut, graph.n_cuts + len(problem.linear_without_groups.masses) + cut]


def _infinite_edge_limits(problem: Problem, graph: CoarseGraph, heavy: Floats) -> Iterator[Linear]:
    """Yield slacks that bar the edges which were infinite, as a cost may reward heavy ones."""
    for cut in np.flatnonzero(heavy < np.inf).tolist():
        if _is_undefined_with(problem, cut):
            yield Linear(heavy[cut], dict.fromkeys(_cut_columns(problem, graph, cut), -1.0))


def _is_undefined_with(problem: Problem, cut: int) -> bool:
    """Tell whether the cost is undefined wherever a cut is infinite."""

    def on_leaf(leaf: Sum) -> bool:
        multiples = problem.linear_without_groups.combinations[leaf].multiples
        return any(each.kind == CUT and each.column == cut for each in multiples)

    def on_operation(symbol: str, *operands: bool) -> bool:
        return any(operands) if look_up(symbol).is_strict else all(operands)

    return bool(problem.canonical.formula.fold(on_leaf, on_operation))
