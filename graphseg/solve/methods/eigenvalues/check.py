"""The certificate is empty: the checker bounds the eigenvalues from below by itself.

1. Each part pays at least cut(S) / mass(S), where the weights are rounded down and are not
   negative, and the masses are rounded up and are positive.
2. By Ky Fan's theorem, k parts then pay at least the k least eigenvalues of M^(-1/2)·L·M^(-1/2).
3. None of those is below 0, or below what LAPACK finds less its error.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.compile.structure import as_ratio
from graphseg.costs.numerics.summation import exact_sum
from graphseg.flow.infinities import made_finite
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.eigenvalues import MAX_NODES_OF_DENSE_CHECK, eigenvalues_from_below
from graphseg.solve.certificate.partitions import least_unary_total
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.eigenvalues.form import SUPPORTS


class Eigenvalues(NamedTuple):
    """A sum of cut/mass over k parts is at least that of the k least eigenvalues (Ky Fan)."""

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check Ky Fan's bound, with eigenvalues that are found anew."""
        is_small = problem.graph.n_nodes <= MAX_NODES_OF_DENSE_CHECK
        require(is_small, "the graph is too large for a dense eigenproblem")
        cut_and_mass = _cut_and_mass(problem)
        require(cut_and_mass is not None, "the cost of a part is no cut over a positive mass")
        assert cut_and_mass is not None
        cut, mass = cut_and_mass

        weights = problem.graph.with_weights(made_finite(cut)).to_scipy().toarray()
        np.fill_diagonal(weights, 0)
        laplacian = np.diag(weights.sum(axis=1)) - weights
        normalised = laplacian / np.sqrt(mass) / np.sqrt(mass)[:, None]
        norm = 2 * normalised.diagonal().max()  # since L ⪯ 2·diag(L)
        eigenvalues = eigenvalues_from_below(normalised, norm).clip(0)

        fewest_parts = 1 if problem.may_be_empty else problem.n_parts
        total = exact_sum(eigenvalues[:fewest_parts]) + least_unary_total(problem)
        require(total >= claim, "the eigenvalues are lower than claimed")


def _cut_and_mass(problem: Problem) -> tuple[Floats, Floats] | None:
    """Return the weights and the masses of step 1, or None if a part pays something else."""
    ratio = as_ratio(problem.canonical.objective)
    if ratio is None:
        return None
    reducer = problem.canonical.reducer
    top = reducer.energy_below(ratio.top)
    negated_bottom = reducer.energy_below(ratio.bottom.times(-1))
    mass = -negated_bottom.inside
    if negated_bottom.constant or negated_bottom.outside.any() or negated_bottom.cut.any():
        return None
    if top.is_a_cut and top.cut.min(initial=0) >= 0 and mass.min() > 0:
        return top.cut, mass
    return None
