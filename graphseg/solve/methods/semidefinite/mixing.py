"""The mixing method on one branch, with multipliers for side constraints and triangles.

Each sign becomes a unit vector, and each product of two signs the product of their vectors. The aim
is to raise the least value of the Lagrangian above 0.

1. A *sweep* lowers the Lagrangian: each vector in turn moves against its gradient g.
2. Between sweeps, the multiplier of each violated inequality rises, and the others fall.
3. Once no vector moves, y = -|g| are the dual values, and the Lagrangian is Σy plus its constant.

Nothing here needs to be accurate, so it is done in single precision. Rows are padded with zeros to
a whole number of the processor's lanes.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, single, step, summing_step, unsigned
from graphseg.solve.methods.semidefinite.signs import ANCHOR
from graphseg.solve.methods.semidefinite.triangles import (
    Triangles,
    inherit_triangles,
    subtract_triangles,
    update_triangles,
)

LANES = 8
# So many rows are taken at once. The rank is a multiple of it.
BLOCK = 4
# A vector overshoots its best place by taking away so much of its last: over-relaxation by 1.3
# while the multipliers move, and by 1.8 while they rest.
CAREFUL_OVERSHOOT = single(0.25)
BOLD_OVERSHOOT = single(0.45)
# A gradient shorter than this is noise, and its square could underflow.
LEAST_GRADIENT = 1e-15

# A side constraint's multiplier is counted in its `units`. Plus this offset, it changes by a share:
SIDE_OFFSET = 0.2
# so much for a violation as large as a typical sign's part in the form, and at most so much.
SIDE_RATE = 0.016
MAX_SIDE_CHANGE = 0.4
# A higher multiplier would make the sweeps crawl.
MAX_SIDE_MULTIPLIER = 30


class Branch(NamedTuple):
    """The forms of a case once some signs are merged into the anchor, and their relaxation.

    Attributes
    ----------
    matrices, constants, multipliers
        One for each form. The first multiplier is 1.
    vectors
        A column for each sign.
    duals
        The value y of each sign.
    """

    matrices: Array
    constants: Floats
    multipliers: Floats
    vectors: Array
    duals: Array
    triangles: Triangles


class Scratch(NamedTuple):
    """What all the branches of a case share.

    Attributes
    ----------
    units
        The multiplier at which each form weighs as much as the first.
    gram
        The product of each pair of vectors, by which the multipliers move.
    """

    units: Floats
    gram: Array
    lagrangian: Array
    gradient: Array


def padded(count: int) -> int:
    """Round up to a whole number of lanes."""
    return -(-count // LANES) * LANES


@kernel
def inherit(parent: Branch, child: Branch, fixed: int, sign: int, noise: Array) -> None:
    """Fill a branch of zeros from its parent, whose sign `fixed` is `sign` times the anchor."""
    n = len(child.duals)
    for form in range(len(parent.constants)):
        whole, merged = parent.matrices[form], child.matrices[form]
        for i in range(n):
            _copy_without(whole[i + (i >= fixed)], merged[i], fixed, n)
        for i in range(1, n):
            merged[i, ANCHOR] += sign * whole[fixed, i + (i >= fixed)]
            merged[ANCHOR, i] = merged[i, ANCHOR]
        child.constants[form] = parent.constants[form] + 2 * sign * whole[fixed, ANCHOR]
        child.multipliers[form] = parent.multipliers[form]

    # Vectors that span few dimensions could never leave them, but for the noise.
    for k in range(len(parent.vectors)):
        row = child.vectors[k]
        _copy_without(parent.vectors[k], row, fixed, n)
        for i in range(n):
            row[i] += noise[k, i]
            child.duals[i] += row[i] * row[i]
    for k in range(len(parent.vectors)):
        for i in range(n):
            child.vectors[k, i] /= np.sqrt(child.duals[i])
    inherit_triangles(parent.triangles, child.triangles, fixed, sign < 0)


@step
def _copy_without(source: Array, copy: Array, skipped: int, n: int) -> None:
    for j in range(n):
        copy[j] = source[unsigned(j + (j >= skipped))]


@kernel
def mix(branch: Branch, scratch: Scratch, n_sweeps: int, moves_multipliers: bool) -> float:
    """Make some sweeps, and return an estimate of the Lagrangian's least value.

    If the multipliers move, `gram` must be the branch's, and stays so.
    """
    overshoot = CAREFUL_OVERSHOOT if moves_multipliers else BOLD_OVERSHOOT
    constant = estimate = 0.0
    for sweep in range(n_sweeps):
        if moves_multipliers:
            _update_sides(branch, scratch)
            update_triangles(branch.triangles, scratch.gram)
        if moves_multipliers or sweep == 0:
            constant = _fill_lagrangian(branch, scratch.lagrangian)
        estimate = constant + _sweep(branch.vectors, branch.duals, scratch, overshoot)
        if moves_multipliers:
            fill_gram(branch.vectors, len(branch.duals), scratch.gram)
    return estimate


@step
def _sweep(vectors: Array, duals: Array, scratch: Scratch, overshoot: float) -> float:
    """Move each vector to the best place for it, and a little beyond. Return the sum of y."""
    gradient = scratch.gradient
    total = 0.0
    for i in range(len(duals)):
        _multiply(vectors, scratch.lagrangian[i], gradient)
        squared, along = _products_with(gradient, vectors, i)
        length = np.sqrt(squared)
        duals[i] = -length
        total -= length
        if length > LEAST_GRADIENT:
            # The new vector is a multiple of g + pull·v, whose length follows from those above.
            pull = overshoot * length
            scale = single(-1) / np.sqrt(squared + pull * (along + along + pull))
            for k in range(len(vectors)):
                vectors[k, i] = scale * (gradient[k] + pull * vectors[k, i])
    return total


@summing_step
def _multiply(vectors: Array, row: Array, gradient: Array) -> None:
    """Add up the vectors, each times its entry of a row."""
    for k in range(0, len(vectors), BLOCK):
        row_a, row_b, row_c, row_d = vectors[k], vectors[k + 1], vectors[k + 2], vectors[k + 3]
        a = b = c = d = single(0)
        for j in range(vectors.shape[1]):
            a += row[j] * row_a[j]
            b += row[j] * row_b[j]
            c += row[j] * row_c[j]
            d += row[j] * row_d[j]
        gradient[k], gradient[k + 1], gradient[k + 2], gradient[k + 3] = a, b, c, d


@summing_step
def _products_with(gradient: Array, vectors: Array, i: int) -> tuple[float, float]:
    """Return a gradient's product with itself, and with one vector."""
    squared = along = single(0)
    for k in range(len(vectors)):
        squared += gradient[k] * gradient[k]
        along += gradient[k] * vectors[k, i]
    return squared, along


@kernel
def fill_gram(vectors: Array, n: int, gram: Array) -> None:
    """Work out the product of each pair of vectors."""
    _fill_gram(vectors, n, gram)


@summing_step
def _fill_gram(vectors: Array, n: int, gram: Array) -> None:
    for i in range(n):
        row = gram[i]
        for j in range(vectors.shape[1]):
            row[j] = 0
        for k in range(0, len(vectors), BLOCK):
            row_a, row_b, row_c, row_d = vectors[k], vectors[k + 1], vectors[k + 2], vectors[k + 3]
            a, b, c, d = row_a[i], row_b[i], row_c[i], row_d[i]
            for j in range(vectors.shape[1]):
                row[j] += a * row_a[j] + b * row_b[j] + c * row_c[j] + d * row_d[j]


@summing_step
def _update_sides(branch: Branch, scratch: Scratch) -> None:
    """Scale each side constraint's multiplier, in proportion to its violation."""
    _, n, width = branch.matrices.shape
    for form in range(1, len(branch.multipliers)):
        violation = branch.constants[form]
        typical_part = LEAST_GRADIENT
        for i in range(n):
            part = single(0)
            for j in range(width):
                part += branch.matrices[form, i, j] * scratch.gram[i, j]
            violation += part
            typical_part += abs(part) / n * (i != ANCHOR)
        change = min(max(SIDE_RATE * violation / typical_part, -MAX_SIDE_CHANGE), MAX_SIDE_CHANGE)
        in_units = branch.multipliers[form] / scratch.units[form]
        in_units = min(max(in_units + change * (in_units + SIDE_OFFSET), 0), MAX_SIDE_MULTIPLIER)
        branch.multipliers[form] = in_units * scratch.units[form]


@step
def _fill_lagrangian(branch: Branch, lagrangian: Array) -> float:
    """Add up the Lagrangian's matrix, and return its constant."""
    n_forms, n, width = branch.matrices.shape
    constant = 0.0
    for form in range(n_forms):
        constant += branch.multipliers[form] * branch.constants[form]
        multiplier = single(branch.multipliers[form])
        for i in range(n):
            for j in range(width):
                before = lagrangian[i, j] if form else single(0)
                lagrangian[i, j] = before + multiplier * branch.matrices[form, i, j]
    return constant - subtract_triangles(branch.triangles, lagrangian)
