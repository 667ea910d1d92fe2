"""The bound of the root alone, for a cost that is a polynomial.

A target changes only the constant of such a form. So the root is relaxed once, and its estimate
tells which target its dual values may refute. That is tried with a small margin, and then a wider.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.method import Attempt, pauses
from graphseg.solve.methods.semidefinite.check import Refutation, SemidefiniteTrees
from graphseg.solve.methods.semidefinite.mixing import Branch
from graphseg.solve.methods.semidefinite.ratios import Ratio
from graphseg.solve.methods.semidefinite.relaxation import SWEEPS_PER_ROUND, Relaxation

PROOF = "no set costs less, by a semidefinite program"
# The first margin, as a share of Σ|y|, and its growth after each failure.
FIRST_MARGIN = 0.002
MARGIN_GROWTH = 2
MAX_TRIALS = 6
# The vectors have settled when a round changes the estimate by less than this share of the margin.
SETTLED = 0.1
MAX_SETTLING_ROUNDS = 20
# Side constraints get so many rounds. Triangles get so many at first, and then ever more.
FIRST_ROUNDS = 10
ROUNDS_GROWTH = 1.5


class Root:
    """The relaxation of a polynomial, with no sign fixed."""

    def __init__(self, polynomial: Ratio, best: Incumbent, budget: Budget) -> None:
        """Set up the case of the sets that are cheaper than the best, whose cost is finite."""
        self._polynomial = polynomial
        self._best = best
        self._budget = budget
        self._ceiling = polynomial.ceiling(best.value)
        self._relaxation = Relaxation(polynomial.case(best.value), budget)
        self._branch = self._relaxation.root()

    def plain_bound(self) -> Steps[Attempt]:
        """Return the bound with no triangles."""
        has_sides = len(self._branch.multipliers) > 1
        yield from self._ascend(FIRST_ROUNDS * has_sides, adds_triangles=False)
        return (yield from self._certify())

    def better_bounds(self, n_stages: int) -> Iterator[Attempt]:
        """Yield bounds with triangles, after ever more rounds."""
        for stage in range(n_stages):
            n_rounds = round(FIRST_ROUNDS * ROUNDS_GROWTH**stage)
            yield from pauses(self._ascend(n_rounds, adds_triangles=True))
            yield (yield from pauses(self._certify()))

    def _ascend(self, n_rounds: int, adds_triangles: bool) -> Steps[None]:
        relaxation, branch = self._relaxation, self._branch
        separating = adds_triangles * work.triangle_separation(len(branch.duals))
        for _ in range(n_rounds):
            yield from self._budget.wait_for(separating + relaxation.round_work(branch))
            if adds_triangles:
                relaxation.separate(branch)
            relaxation.ascend(branch)

    def _settle(self, branch: Branch, margin: float) -> Steps[float]:
        """Sweep until the estimate hardly falls, and return it."""
        estimate = math.inf
        for _ in range(MAX_SETTLING_ROUNDS):
            yield from self._budget.wait_for()
            before, estimate = estimate, self._relaxation.sweep(branch, SWEEPS_PER_ROUND)
            if before - estimate < SETTLED * margin:
                break
        return estimate

    def _certify(self) -> Steps[Attempt]:
        """Offer a rounded set, and prove a target a little below the estimate."""
        polynomial, relaxation = self._polynomial, self._relaxation
        branch = relaxation.at_rest(self._branch)
        signs = polynomial.signs
        margin = FIRST_MARGIN * float(abs(branch.duals).sum())
        for _ in range(MAX_TRIALS):
            estimate = yield from self._settle(branch, margin)
            if not math.isfinite(estimate):
                break
            self._best.offer(*signs.sets(relaxation.rounded(branch)[0], relaxation.case.is_even))

            ceiling = self._ceiling + Fraction(estimate - margin) * polynomial.top.amplitude
            target = min(polynomial.bound_above(ceiling), self._best.value)
            if not target > self._best.lower_bound:
                break
            sizes = signs.count, len(branch.multipliers)
            yield from self._budget.wait_for(work.dense_setup(*sizes) + work.dual_check(*sizes, 0))
            self._budget.charge(work.dense_setup(*sizes))
            duals = relaxation.refutation(branch, signs.unfixed(), polynomial.case(target))
            if duals is not None:
                refutation = Refutation(Branching.of_root(), {ROOT: duals})
                return Attempt(None, target, PROOF, SemidefiniteTrees(target, None, (refutation,)))
            margin *= MARGIN_GROWTH
        return Attempt()
