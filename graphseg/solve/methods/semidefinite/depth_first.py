"""Depth-first branch and bound on the signs of one case.

A branch is relaxed in a few *rounds*. After each, it is closed if its dual values refute it, and
split if its estimate is not rising fast enough to get there. A child starts from its parent's
vectors, multipliers and triangles, so an early split wastes little.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.semidefinite.check import Duals, Refutation, fails_a_form
from graphseg.solve.methods.semidefinite.form import INSIDE, OUTSIDE
from graphseg.solve.methods.semidefinite.mixing import Branch
from graphseg.solve.methods.semidefinite.relaxation import SAFETY, Relaxation
from graphseg.solve.methods.semidefinite.signs import ANCHOR, Case, Signs

MIN_ROUNDS = 2
MAX_ROUNDS = 4
# So many sweeps, with the multipliers at rest, come before the first round and before each test.
SETTLING_SWEEPS = 2
# The sign to fix has the greatest y²·(this - cosine²): it weighs much, and is far from decided.
UNDECIDED = 1.4
# Hyperplanes are tried at one split in so many.
SPLITS_PER_ROUNDING = 4
# The search gives up once its dual values take so many bytes.
MAX_BYTES = 300_000_000
BYTES_PER_LEAF = 600


class _Waiting(NamedTuple):
    """A branch that is yet to be relaxed: its number and signs, and how it comes from its parent."""

    number: int
    signs: Floats
    parent: Branch | None = None
    fixed: int = ANCHOR
    sign: int = 1


class Search:
    """The tree of one case. It offers to the incumbent the sets of the case that it meets."""

    def __init__(self, signs: Signs, case: Case, best: Incumbent, budget: Budget) -> None:
        """Start with the root, which is open."""
        self.share_closed = 0.0  # of all the vectors of signs
        self._signs = signs
        self._case = case
        self._best = best
        self._budget = budget
        self._relaxation = Relaxation(case, budget)
        self._stack = [_Waiting(ROOT, signs.unfixed())]
        self._splits: list[tuple[int, int]] = []
        self._duals: dict[int, Duals] = {}
        self._n_bytes = 0

    def refute(self, target: float) -> Steps[Refutation | None]:
        """Prove that the case has no set below a target. Give up once any such set is known."""
        while self._stack:
            yield from self._budget.wait_for()
            self._process(self._stack.pop())
            if self._best.exact_value < target or self._n_bytes > MAX_BYTES:
                return None
        parents, decisions = np.array(self._splits, np.int64).reshape(-1, 2).T
        return Refutation(Branching(parents, decisions), self._duals)

    def _process(self, waiting: _Waiting) -> None:
        number, signs, parent, fixed, sign = waiting
        relaxation = self._relaxation
        self._budget.charge(work.SEMIDEFINITE_BRANCH)
        n_free = len(signs) - np.count_nonzero(signs)
        if n_free:
            branch = relaxation.root() if parent is None else relaxation.child(parent, fixed, sign)
            duals = self._relax(branch, signs)
            if duals is None:
                self._split(number, signs, branch)
                return
            self._duals[number] = duals
            self._n_bytes += BYTES_PER_LEAF + sum(part.nbytes for part in duals)
        elif not fails_a_form(self._case, signs, SAFETY):
            self._offer(signs)
        self.share_closed += 0.5 ** (len(signs) - 1 - n_free - self._case.is_even)

    def _relax(self, branch: Branch, signs: Floats) -> Duals | None:
        """Return dual values that refute a branch, if a few rounds find any."""
        relaxation = self._relaxation
        estimate = relaxation.sweep(branch, SETTLING_SWEEPS)
        for n_rounds in range(1, MAX_ROUNDS + 1):
            before = estimate
            relaxation.separate(branch)
            estimate = relaxation.ascend(branch)
            if estimate > 0:
                is_positive = relaxation.sweep(branch, SETTLING_SWEEPS) > 0
                if is_positive and (duals := relaxation.refutation(branch, signs)):
                    return duals
            elif n_rounds >= MIN_ROUNDS and estimate - before < -estimate:
                break
        return None

    def _split(self, number: int, signs: Floats, branch: Branch) -> None:
        """Fix a sign. The side to which its vector leans goes first."""
        free = np.flatnonzero(signs == 0)
        cosines = self._relaxation.cosines(branch)[1:]
        chosen = int(np.argmax(branch.duals[1:] ** 2 * (UNDECIDED - cosines**2)))
        sides = [OUTSIDE, INSIDE] if cosines[chosen] > 0 else [INSIDE, OUTSIDE]
        if self._case.is_even and number == ROOT:
            sides = [INSIDE]
        for side in sides:
            child_signs = signs.copy()
            sign = child_signs[free[chosen]] = 1 if side == INSIDE else -1
            child = 2 * len(self._splits) + 1 + side
            self._stack.append(_Waiting(child, child_signs, branch, 1 + chosen, sign))

        if len(self._splits) % SPLITS_PER_ROUNDING == 0:
            rounded, is_in_case = self._relaxation.rounded(branch)
            if is_in_case:
                completed = signs.copy()
                completed[free] = rounded[1:]
                self._offer(completed)
        self._splits.append((number, int(free[chosen])))

    def _offer(self, signs: Floats) -> None:
        masks = self._signs.sets(signs, self._case.is_even)
        self._budget.charge(len(masks) * work.exact_value(self._signs.problem.n_links))
        self._best.offer(*masks)
