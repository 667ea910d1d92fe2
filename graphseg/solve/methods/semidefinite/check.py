"""The certificate: a target, any pieces of the plane, and for each case a tree with dual values.

1. Every set that costs less than the claim is in some case. For a ratio, that is how the case is
   made. For a plane, interval arithmetic confirms each cell's ceiling.
2. At each leaf, the fixed signs are merged into the anchor. With the leaf's multipliers, that gives
   a Lagrangian xᵀCx + c in n signs, which is not positive on any set of the case.
3. Let δ = (Σy + c - allowance) / n. If C - Diag(y) + δ·I has a Cholesky factor, then the Lagrangian
   is at least the allowance at all signs, less what was lost to rounding. So the leaf is empty.
4. A leaf with no free sign needs no dual values. It fails some form, or its set is not cheap.

The allowance. Let `size` be 1 plus the multipliers and the sizes of y. The entries and constant of
a form add up to at most 3 in size, and those of a triangle to 4. Each number in step 3 is a sum of
fewer than K = N² + (inequalities) + 64 such terms, for N signs in all, which errs by less than K·ε
of their sizes in any order. A factor that exists in floats is exact for a matrix whose entry (i, j)
is off by less than (n + 2)·ε·√(a_ii·a_jj), which on signs makes at most K·ε·trace (Higham, Accuracy
and Stability of Numerical Algorithms, chapters 4 and 10). The trace is below 5·size.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._factors import has_cholesky_factor
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.solve.certificate.branching import Branching, Leaf, leaves
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.fields import are_indices, have_length
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.semidefinite.form import INSIDE, OUTSIDE, SUPPORTS, read_form
from graphseg.solve.methods.semidefinite.plane import Pieces, Plane
from graphseg.solve.methods.semidefinite.ratios import Ratio
from graphseg.solve.methods.semidefinite.signs import ANCHOR, Case
from graphseg.solve.parallel.sharing import check_leaves

# The checker builds no larger matrix.
MAX_CHECKED_SIGNS = 5000
SPARE_TERMS = 64
# The allowance is this times K·ε·size, which is more than both kinds of error together.
ERROR_GROWTH = 16
# For each corner of a triangle, the next.
NEXT_CORNER = [1, 2, 0]


class SemidefiniteDuals(NamedTuple):
    """The proof that a leaf is empty. Its signs are the anchor, and then the free ones in order.

    Attributes
    ----------
    values
        The number y of each sign.
    multipliers
        One for each form of the case.
    triangles : int array, (triangles, 3)
        Each has the literals a, b, c of an inequality ab + bc + ca ≥ -1. A literal is twice a
        sign's number, plus 1 if the sign is negated.
    triangle_multipliers
        One for each of those.
    """

    values: Array
    multipliers: Floats
    triangles: Array
    triangle_multipliers: Array


class Refutation(NamedTuple):
    """A tree whose decisions fix the signs of a case, and dual values by the number of the leaf."""

    tree: Branching
    duals: dict[int, SemidefiniteDuals]


class SemidefiniteTrees(NamedTuple):
    """No set costs less than a target, since every case that could hold one is refuted."""

    target: float
    pieces: Pieces | None
    refutations: tuple[Refutation, ...]

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Make the cases anew, and check each leaf."""
        require(self.target >= claim, "the semidefinite proof has a lower target than is claimed")
        form = read_form(problem)
        require(form is not None, "the cost is no quadratic form, nor one of a cut and a mass")
        assert form is not None
        n_signs = form.signs.count
        require(n_signs <= MAX_CHECKED_SIGNS, "the problem is too large for dense matrices")
        if isinstance(form, Plane):
            assert self.pieces is not None
            _check_pieces(form, self.pieces, claim)
        cases = cases_of(form, self.target, self.pieces)
        for case, refutation in zip(cases, self.refutations, strict=True):
            require(are_indices(refutation.tree.decisions, n_signs), "a decision is on no sign")
            with_duals = (
                (leaf, refutation.duals.get(leaf.number)) for leaf in leaves(refutation.tree)
            )
            check_leaves(_check_leaves, (problem, case, claim), with_duals)


def cases_of(form: Ratio | Plane, target: float, pieces: Pieces | None) -> Iterable[Case]:
    """Return cases that hold every set below a target, if any pieces have the right ceilings."""
    if isinstance(form, Ratio):
        return [form.case(target)]
    assert pieces is not None
    return form.cases(pieces)


def _check_pieces(plane: Plane, pieces: Pieces, claim: float) -> None:
    has_shape = have_length(len(pieces.ceilings), pieces.ceilings, pieces.owners)
    require(has_shape and pieces.slopes.ndim == 1, "the pieces do not fit their cells")
    cells = plane.cells(len(pieces.ceilings))
    is_owned = np.isin(pieces.owners, range(len(pieces.slopes)))
    least_cut = plane.cut_span(pieces.is_falling).low
    above_ceilings = plane.grid(cells).above(np.where(is_owned, pieces.ceilings.astype(float), 0))
    uncovered = np.where(is_owned, above_ceilings, least_cut)
    is_dear = plane.least_costs(cells, uncovered, pieces.is_falling) >= claim
    is_whole = len(is_dear) > 0 and np.isfinite(uncovered).all()
    require(is_whole and is_dear.all(), "a cheap set may lie above a ceiling, or in no piece")


def _check_leaves(
    shared: tuple[Problem, Case, float], some: Iterable[tuple[Leaf, SemidefiniteDuals | None]]
) -> None:
    problem, case, claim = shared
    form = read_form(problem)
    assert form is not None
    for (_, path), duals in some:
        if case.is_even and path and path[0][1] == OUTSIDE:
            continue  # the other side of the first split has its mirror image
        signs = np.zeros(form.signs.count)
        for decision, side in path:
            signs[decision] = 1 if side == INSIDE else -1
        signs[ANCHOR] = 1

        if not signs.all():
            is_empty = duals is not None and is_refuted(case, signs, duals)
            require(is_empty, "a leaf's dual values do not make its matrix semidefinite")
        elif not fails_a_form(case, signs):
            masks = filter(problem.admits, form.signs.sets(signs, case.is_even))
            is_dear = all(problem.exact_value(mask) >= claim for mask in masks)
            require(is_dear, "a leaf of the semidefinite tree is a cheaper set")


def fails_a_form(case: Case, signs: Floats, safety: float = 1) -> bool:
    """Tell whether some signs are surely not in a case, by so many allowances."""
    values = case.matrices @ signs @ signs + case.constants
    return bool(values.max() > safety * _allowance(len(signs), n_inequalities=1, size=1))


def is_refuted(case: Case, signs: Floats, duals: SemidefiniteDuals, safety: float = 1) -> bool:
    """Tell whether dual values prove a branch empty, by so many allowances. A free sign is 0."""
    require(
        have_length(len(case.constants), duals.multipliers)
        and have_length(len(duals.triangles), duals.triangle_multipliers)
        and have_length(1 + int(np.count_nonzero(signs == 0)), duals.values),
        "a leaf's dual values do not fit its case",
    )
    multipliers = np.concatenate([duals.multipliers, duals.triangle_multipliers], dtype=float)
    require(multipliers.min() >= 0, "a multiplier of a form or a triangle is negative")
    matrix, constant = _merged(case, signs, duals.multipliers)
    n = len(matrix)
    if len(duals.triangles):
        weights = multipliers[len(duals.multipliers) :]
        matrix -= _triangles_matrix(duals.triangles, weights, n)
        constant -= weights.sum()

    values = duals.values.astype(float)
    size = 1 + multipliers.sum() + abs(values).sum()
    allowance = _allowance(len(signs), len(multipliers), size)
    shift = (values.sum() + constant - safety * allowance) / n
    matrix.flat[:: n + 1] += shift - values
    return has_cholesky_factor(matrix.T)


def _merged(case: Case, signs: Floats, multipliers: Floats) -> tuple[Floats, float]:
    """Add up multiples of the forms, and merge the fixed signs. Return a matrix and a constant."""
    n_forms, count, _ = case.matrices.shape
    whole = (multipliers @ case.matrices.reshape(n_forms, -1)).reshape(count, count)
    to_fixed = whole @ signs
    is_kept = signs == 0
    is_kept[ANCHOR] = True
    matrix = whole.compress(is_kept, axis=0).compress(is_kept, axis=1)
    matrix[ANCHOR, :] = matrix[:, ANCHOR] = to_fixed[is_kept]
    matrix[ANCHOR, ANCHOR] = 0
    return matrix, float(signs @ to_fixed + multipliers @ case.constants)


def _triangles_matrix(triangles: Array, weights: Floats, n: int) -> Floats:
    """Return the matrix of Σ weight·(ab + bc + ca)."""
    literals = np.ascontiguousarray(triangles.reshape(len(weights), len(NEXT_CORNER)).T, np.int64)
    require(literals.min() >= 0 and literals.max() < 2 * n, "a triangle has a corner out of range")
    partners = literals[NEXT_CORNER]
    entries = (literals >> 1) * n + (partners >> 1)
    halves = (0.5 - ((literals ^ partners) & 1)) * weights
    matrix = np.bincount(entries.ravel(), halves.ravel(), n * n).reshape(n, n)
    return np.asarray(matrix + matrix.T, float)


def _allowance(n_signs: int, n_inequalities: int, size: float) -> float:
    return ERROR_GROWTH * (n_signs**2 + n_inequalities + SPARE_TERMS) * EPSILON * size
