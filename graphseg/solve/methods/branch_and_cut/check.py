"""The bound that multipliers of a program's rows give a branch, whoever found them.

Take any multipliers y for the rows low ≤ A·z ≤ high, and let ρ = c - Aᵀy be the reduced costs.
Then every point z of a box has

    c·z = y·A·z + ρ·z ≥ Σ min(y·low, y·high) + Σ min(ρ·(z's low end), ρ·(z's high end)).

With c picking the objective's variable, that is a lower bound. With c = 0, a positive right side
shows that the box holds no point: y is then a *Farkas ray*. The sums allow for their rounding
(Neumaier and Shcherbina, 2004), so the multipliers need not be accurate.

The checker builds the model again, in the certificate's numbers, and finds the stated rows in it.
It validates each inequality, and works out each leaf's box. It solves no program. Where a leaf
fixes every node, it takes the exact cost of those labels.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import EPSILON, TINY, Exact
from graphseg.solve.certificate.branching import Branching, leaves
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.fields import MISSING, are_indices, have_length
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import MAX_TERM, Problem
from graphseg.solve.core.summands import SPARE_OPERATIONS
from graphseg.solve.methods.branch_and_cut.form import SUPPORTS, n_label_variables
from graphseg.solve.methods.branch_and_cut.model.boxes import Box, Boxes, Decision
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.inequalities import Cycles, Planes, Separators
from graphseg.solve.methods.branch_and_cut.model.pairs import needs_all_pairs
from graphseg.solve.methods.branch_and_cut.model.program import Program, UnmodelledError
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.methods.branch_and_cut.model.rows import Rows
from graphseg.solve.methods.branch_and_cut.model.statement import StatedProgram
from graphseg.solve.parallel.sharing import check_leaves

# The checker builds no larger model. That is several times what the solver tries.
MAX_CHECKED_VARIABLES = 2_000_000


class LinearDuals(NamedTuple):
    """The proof of a bound on the branch at some depth of a leaf's path.

    Attributes
    ----------
    cutoff
        Only the solutions that cost less are considered, so the bound is at most this.
    rows
        The stated rows are numbered from 0, and then those of the cuts. Plane i has -1 - i.
    is_ray
        Whether the multipliers show that no such solution exists.
    """

    depth: int
    cutoff: Exact
    rows: Array = np.zeros(0, int)
    multipliers: Floats = np.zeros(0)
    is_ray: bool = False


class LinearTree(NamedTuple):
    """A tree for one model. Decision i is whether ``variables[i]`` is above ``thresholds[i]``."""

    program: StatedProgram
    tree: Branching
    variables: Array
    thresholds: Floats
    cuts: tuple[Cycles | Separators, ...]
    planes: Planes
    leaves: dict[int, LinearDuals]


class LinearTrees(NamedTuple):
    """A tree for each of a problem's models, after the two fields of their `Recipe`."""

    is_by_pairs: bool
    order: Array
    trees: tuple[LinearTree, ...]

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check the bound of each leaf."""
        for model, tree in zip(self._models(problem), self.trees, strict=True):
            program = model.program
            rows = Rows.stacked([program.rows, *(cuts.rows(model) for cuts in tree.cuts)])
            of_cuts = np.arange(len(program.rows.sizes), len(rows.sizes))
            places = np.r_[tree.program.places_in(program), of_cuts]
            require(tree.planes.fit(program), "the planes are not of the model's relations")
            shared = _Shared(problem, model, rows, places, tree.planes, claim)
            check_leaves(_check_branches, shared, _proved_branches(tree))

    def _models(self, problem: Problem) -> list[Model]:
        """Build the model of each tree, in its numbers."""
        n_nodes = problem.graph.n_nodes
        has_each_node = np.array_equal(np.sort(self.order), np.arange(n_nodes))
        is_an_order = are_indices(self.order, n_nodes) and has_each_node
        require(is_an_order, "the roots are in no order of all the nodes")
        if self.is_by_pairs:
            size: float = math.comb(n_nodes, 2) if needs_all_pairs(problem) else problem.n_links
        else:
            size = n_label_variables(problem)
        require(size <= MAX_CHECKED_VARIABLES, "the problem is too large for a linear model")

        stated = [tree.program.numbers() for tree in self.trees]
        try:
            models = Recipe(self.is_by_pairs, self.order).models(problem, stated)
        except UnmodelledError:
            models = []
        require(0 < len(models) == len(self.trees), "the trees are not those of the cost's models")
        return models


class _Shared(NamedTuple):
    """What the leaves of one tree are checked against. The rows have been validated."""

    problem: Problem
    model: Model
    rows: Rows
    places: Array  # by the certificate's number of a row: its place in `rows`, or `MISSING`
    planes: Planes
    claim: float


def _proved_branches(proof: LinearTree) -> Iterator[tuple[list[Decision], LinearDuals]]:
    """Yield the branches that have the proofs of the leaves."""
    require(
        are_indices(proof.tree.decisions, len(proof.variables))
        and are_indices(proof.variables, len(proof.program.low))
        and have_length(len(proof.variables), proof.thresholds),
        "a decision is on no variable",
    )
    variables, thresholds = proof.variables.tolist(), proof.thresholds.tolist()
    seen: set[tuple[int, ...]] = set()  # an ancestor that several leaves rest on is proved once
    for number, path in leaves(proof.tree):
        require(number in proof.leaves, "a leaf has no multipliers")
        duals = proof.leaves[number]
        path = path[: duals.depth]
        key = tuple(2 * decision + side for decision, side in path)
        if key not in seen:
            seen.add(key)
            yield [Decision(variables[i], thresholds[i], bool(side)) for i, side in path], duals


def _check_branches(
    shared: _Shared, branches: Iterable[tuple[list[Decision], LinearDuals]]
) -> None:
    problem, model, all_rows, places, all_planes, claim = shared
    program = model.program
    boxes = Boxes(model)
    ends = all_rows.sizes.cumsum()

    def bound_of(box: Box | None, duals: LinearDuals) -> Exact:
        if box is None:
            return duals.cutoff
        solutions = fixed_labels(model, box)
        if solutions is not None:
            return min(least_cost(problem, solutions), duals.cutoff)
        has_one_each = have_length(len(duals.rows), duals.rows, duals.multipliers)
        require(has_one_each and duals.rows.dtype.kind == "i", "the multipliers have no rows")
        is_plane = duals.rows < 0
        used = places[duals.rows[~is_plane]]
        require(MISSING not in used, "a row with a multiplier is not one of the model's")
        rows = all_rows.select(used, ends)
        if is_plane.any():
            planes = all_planes.select(-1 - duals.rows[is_plane])
            rows = Rows.stacked([rows, planes.rows(program, box.region)])
        multipliers = np.r_[duals.multipliers[~is_plane], duals.multipliers[is_plane]]
        return proved_bound(program, box, rows, multipliers, duals)

    for decisions, duals in branches:
        box = boxes.of(decisions, duals.cutoff)
        require(bound_of(box, duals) >= claim, "the multipliers prove less than the bound")


def fixed_labels(model: Model, box: Box) -> list[Array] | None:
    """Return the only solutions that a box can stand for, if it leaves no node a choice."""
    if model.labels is None:
        return None
    low, high = box.low[model.labels], box.high[model.labels]
    if model.cut_graph.is_two_way:
        if (low < high).any():
            return None
        mask = low[:, 0] > 0
        return [mask, ~mask] if model.is_mirrored else [mask]
    has_a_choice = ~low.any(axis=1) & (high.sum(axis=1) > 1)
    return None if has_a_choice.any() else [(low + high).argmax(axis=1)]


def least_cost(problem: Problem, solutions: list[Array]) -> Exact:
    """Return the least cost of those solutions that are admitted."""
    return min(map(problem.exact_value, filter(problem.admits, solutions)), default=math.inf)


def proved_bound(
    program: Program, box: Box, rows: Rows, multipliers: Floats, duals: LinearDuals
) -> Exact:
    """Return what multipliers prove of the cost in a box, up to the cutoff."""
    variable, factor, offset = program.objective
    costs = np.zeros(program.n_variables)
    costs[variable] = 0.0 if duals.is_ray else 1.0
    least = _least_sum(costs, box, rows, multipliers)
    if least > (0.0 if duals.is_ray else box.high[variable]):
        return duals.cutoff
    if duals.is_ray:
        least = -math.inf
    span = box.region.spans[variable]
    low = span.within(least, math.inf, program.steps[variable]).low
    return min(factor * low + offset, duals.cutoff)


def _least_sum(costs: Floats, box: Box, rows: Rows, multipliers: Floats) -> float:
    """Return a number that costs·z is not below, for any z in a box that meets some rows."""
    n_variables = len(costs)
    with np.errstate(all="ignore"):
        products = rows.factors * multipliers.repeat(rows.sizes)
        reduced = costs - np.bincount(rows.variables, products, n_variables)
        sizes = costs + np.bincount(rows.variables, abs(products), n_variables)
        counts = np.bincount(rows.variables, minlength=n_variables)
        errors = (counts + SPARE_OPERATIONS) * EPSILON * sizes + counts * TINY

        at_low = reduced * box.low - errors * abs(box.low)
        at_high = reduced * box.high - errors * abs(box.high)
        limits = np.where(multipliers > 0, rows.low, np.where(multipliers < 0, rows.high, 0.0))
        of_rows = multipliers * limits
        of_rows -= EPSILON * abs(of_rows)
        terms = np.concatenate([np.minimum(at_low, at_high), of_rows])
    if not abs(terms).max() < MAX_TERM:  # as when one is NaN
        return -math.inf
    total = math.fsum(terms[terms != 0].tolist())
    # The sum is rounded once, and a product may have underflowed.
    return total - (2 * EPSILON * abs(total) + TINY * bool(len(multipliers)))
