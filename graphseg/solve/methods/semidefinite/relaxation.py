"""The steps that a branch of one case can take, each of which charges its work."""

import math

import numpy as np

from graphseg._arrays import Floats
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.semidefinite.check import SemidefiniteDuals, is_refuted
from graphseg.solve.methods.semidefinite.mixing import (
    LEAST_GRADIENT,
    Branch,
    Scratch,
    fill_gram,
    inherit,
    mix,
    padded,
)
from graphseg.solve.methods.semidefinite.signs import ANCHOR, Case
from graphseg.solve.methods.semidefinite.triangles import Triangles, renew_triangles

# The rank is a multiple of the root of the number of signs, rounded up to whole lanes.
RANK_FACTOR = 1.5
MAX_RANK = 32
TRIANGLES_PER_SIGN = 25
SWEEPS_PER_ROUND = 8
# The size of the random numbers that are added to each entry of a child's vectors.
NOISE = 0.06
N_HYPERPLANES = 16
# Rounded signs may seem to miss a side constraint by this much, in single precision.
ROUNDING_SLACK = 1e-7
# Dual values must pass with so many allowances, so that they pass with one on any other machine.
SAFETY = 4


class Relaxation:
    """The memory that the branches of a case share. Only the newest branch can be worked on."""

    def __init__(self, case: Case, budget: Budget) -> None:
        """Allocate for the root, which is the largest branch."""
        self.case = case
        self._budget = budget
        self._n_forms, n, _ = case.matrices.shape
        self._rank = min(padded(math.ceil(RANK_FACTOR * math.sqrt(n))), MAX_RANK)
        self._capacity = TRIANGLES_PER_SIGN * n

        sizes = np.array([abs(matrix).sum() for matrix in case.matrices])
        sizes[sizes < LEAST_GRADIENT] = 1
        gram, lagrangian = np.zeros((2, n, padded(n)), np.float32)
        self._scratch = Scratch(
            sizes[0] / sizes, gram, lagrangian, np.zeros(self._rank, np.float32)
        )
        self._thirds = np.zeros((n, n), np.int16)
        self._loads = np.zeros(n)
        self._noise = NOISE * budget.rng.standard_normal((self._rank, n), np.float32)
        budget.charge(work.dense_setup(n, self._n_forms))

    def root(self) -> Branch:
        """Return the branch in which no sign is fixed, with random vectors."""
        n = len(self._loads)
        root = self._new_branch(n)
        root.matrices[:, :, :n] = self.case.matrices
        root.constants[:] = self.case.constants
        root.multipliers[0] = 1
        vectors = self._budget.rng.standard_normal((self._rank, n))
        root.vectors[:, :n] = vectors / np.linalg.norm(vectors, axis=0)
        return self._begun(root)

    def child(self, parent: Branch, fixed: int, sign: int) -> Branch:
        """Return the branch in which one sign of another is the anchor's, or its negative."""
        child = self._new_branch(len(parent.duals) - 1)
        inherit(parent, child, fixed, sign, self._noise)
        return self._begun(child)

    def at_rest(self, branch: Branch) -> Branch:
        """Return a branch's Lagrangian, with vectors of its own that `sweep` may settle.

        Those of the branch itself lag behind the multipliers, which is what steadies `ascend`.
        """
        triangles = branch.triangles._replace(extrapolated=branch.triangles.multipliers)
        vectors, duals = branch.vectors.copy(), branch.duals.copy()
        return branch._replace(vectors=vectors, duals=duals, triangles=triangles)

    def sweep(self, branch: Branch, n_sweeps: int) -> float:
        """Move the vectors alone, and return an estimate of the Lagrangian's least value."""
        self._budget.charge(work.sweeps(len(branch.duals), self._rank, n_sweeps))
        return mix(branch, self._scratch, n_sweeps, False)

    def separate(self, branch: Branch) -> None:
        """Add some triangles that the vectors violate."""
        self._budget.charge(work.triangle_separation(len(branch.duals)))
        gram, width = self._scratch.gram, branch.vectors.shape[1]
        renew_triangles(branch.triangles, gram, branch.duals, width, self._thirds, self._loads)

    def ascend(self, branch: Branch) -> float:
        """Move the vectors and the multipliers for a round, and return the new estimate."""
        self._budget.charge(self.round_work(branch))
        return mix(branch, self._scratch, SWEEPS_PER_ROUND, True)

    def round_work(self, branch: Branch) -> float:
        """Return the work of `ascend`."""
        sizes = len(branch.duals), self._rank, self._n_forms, int(branch.triangles.n_used[0])
        return SWEEPS_PER_ROUND * work.ascent_step(*sizes)

    def cosines(self, branch: Branch) -> Floats:
        """Return the product of each vector with the anchor's."""
        return self._scratch.gram[ANCHOR, : len(branch.duals)]

    def rounded(self, branch: Branch) -> tuple[Floats, bool]:
        """Return the best signs that random hyperplanes give, and whether they are in the case."""
        n = len(branch.duals)
        normals = self._budget.rng.standard_normal((N_HYPERPLANES, self._rank), np.float32)
        signs = np.copysign(np.float32(1), normals @ branch.vectors[:, :n])
        values = (signs @ branch.matrices[:, :, :n] * signs).sum(axis=2) + branch.constants[:, None]
        meets_sides = (values[1:] <= ROUNDING_SLACK).all(axis=0)
        best = np.lexsort((values[0], ~meets_sides))[0]
        return signs[best] * signs[best, ANCHOR], bool(meets_sides[best] and values[0, best] <= 0)

    def refutation(
        self, branch: Branch, signs: Floats, case: Case | None = None
    ) -> SemidefiniteDuals | None:
        """Return a branch's dual values if they refute it, in this case or one like it."""
        count = branch.triangles.n_used[0]
        multipliers = branch.triangles.extrapolated[:count]
        is_used = multipliers > 0
        triangles = branch.triangles.literals[:count].compress(is_used, axis=0)
        duals = SemidefiniteDuals(
            branch.duals.copy(), branch.multipliers.copy(), triangles, multipliers[is_used]
        )
        self._budget.charge(work.dual_check(len(signs), self._n_forms, len(triangles)))
        return duals if is_refuted(case or self.case, signs, duals, SAFETY) else None

    def _begun(self, branch: Branch) -> Branch:
        """Make a first sweep, which gives the anchor its place and each sign a dual value."""
        self.sweep(branch, 1)
        fill_gram(branch.vectors, len(branch.duals), self._scratch.gram)
        return branch

    def _new_branch(self, n: int) -> Branch:
        return Branch(
            matrices=np.zeros((self._n_forms, n, padded(n)), np.float32),
            constants=np.zeros(self._n_forms),
            multipliers=np.zeros(self._n_forms),
            vectors=np.zeros((self._rank, padded(n)), np.float32),
            duals=np.zeros(n, np.float32),
            triangles=Triangles.empty(self._capacity),
        )
