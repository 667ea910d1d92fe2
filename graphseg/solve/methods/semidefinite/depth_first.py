"""Depth-first branch and bound on the signs of one case.

A branch gets just two *rounds*, each of which adds triangles and then moves the multipliers for a
few sweeps. Unless its dual values then refute it, it is split. A child starts from its parent's
vectors, multipliers and triangles, so the ascent goes on down the tree, and little of it is wasted.
Both children are relaxed at once, and the search goes on in the one with the lower estimate.
"""

import functools
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps, without_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.methods.semidefinite.check import Refutation, SemidefiniteDuals, fails_a_form
from graphseg.solve.methods.semidefinite.form import INSIDE, OUTSIDE, read_form
from graphseg.solve.methods.semidefinite.mixing import Branch
from graphseg.solve.methods.semidefinite.relaxation import SAFETY, Relaxation
from graphseg.solve.methods.semidefinite.signs import Case, Signs
from graphseg.solve.parallel.lending import Lender, dealt, grafted

# For each round: after it, a proof is tried if the estimate is above this share of Σ|y|.
LEADS = 0.01, 0.0
# A proof is tried so many times, each after so many sweeps with the multipliers at rest.
N_TRIALS = 2
SETTLING_SWEEPS = 16
# The sign to fix has the greatest y²·(this - cosine²): it weighs much, and is far from decided.
UNDECIDED = 1.4
# Hyperplanes are tried at one split in so many.
SPLITS_PER_ROUNDING = 4
# The search gives up once its dual values take so many bytes.
MAX_BYTES = 300_000_000
BYTES_PER_LEAF = 600
# The most open branches that are lent to one job at a time.
MAX_LENT = 4


class _Open(NamedTuple):
    """A branch that was not refuted, and the place among its free signs of the one to fix."""

    number: int
    signs: Floats
    branch: Branch
    estimate: float
    chosen: int


class _Subtrees(NamedTuple):
    """What a borrower has grown from the branches that it was lent."""

    n_splits_when_lent: int
    splits: list[tuple[int, int]]
    duals: dict[int, SemidefiniteDuals]
    open: list[_Open]
    n_bytes: int
    share_closed: float


class Search:
    """The tree of one case. It offers to the incumbent the sets of the case that it meets."""

    def __init__(self, signs: Signs, case: Case, best: Incumbent, budget: Budget) -> None:
        """Prepare the relaxation."""
        self.share_closed = 0.0  # of all the vectors of signs
        self._signs = signs
        self._case = case
        self._best = best
        self._budget = budget
        self._relaxation = Relaxation(case, budget)
        self._splits: list[tuple[int, int]] = []
        self._first_split = 0  # a borrower numbers its splits on from the lender's
        self._stack: list[_Open] = []
        self._lender: Lender[_Open, _Subtrees] = Lender(best)
        self._duals: dict[int, SemidefiniteDuals] = {}
        self._n_bytes = 0
        self._spent_before = budget.spent

    @property
    def spent(self) -> float:
        """The work done so far."""
        return self._budget.spent - self._spent_before

    def refute(self, target: float) -> Steps[Refutation | None]:
        """Prove that the case has no set below a target. Give up once any such set is known."""
        yield from self._budget.wait_for()
        self._stack = self._visit(ROOT, self._signs.unfixed(), self._relaxation.root())
        if not (yield from self._close_all(target)):
            return None
        parents, decisions = np.array(self._splits, np.int64).reshape(-1, 2).T
        return Refutation(Branching(parents, decisions), self._duals)

    def _close_all(self, target: float) -> Steps[bool]:
        """Split the open branches until none is left. Tell whether it came to that."""
        while True:
            self._collect()
            if self._best.exact_value < target or self._n_bytes >= MAX_BYTES:
                return False
            if not self._stack:
                return True
            if n_borrowers := self._lender.n_borrowers(self._budget):
                self._lend(n_borrowers, target)
            children = self._split(self._stack.pop())
            self._stack += sorted(children, key=lambda child: -child.estimate)
            yield from self._budget.wait_for()

    def _split(self, parent: _Open) -> list[_Open]:
        """Fix a sign both ways, and return the children that stay open."""
        decision = int(np.flatnonzero(parent.signs == 0)[parent.chosen])
        first_child = 2 * (self._first_split + len(self._splits)) + 1
        self._splits.append((parent.number, decision))
        is_mirrored = self._case.is_even and parent.number == ROOT

        children = []
        for side in [INSIDE] if is_mirrored else [OUTSIDE, INSIDE]:
            signs = parent.signs.copy()
            signs[decision] = sign = 1 if side == INSIDE else -1
            branch = self._relaxation.child(parent.branch, 1 + parent.chosen, sign)
            children += self._visit(first_child + side, signs, branch)
        return children

    def _visit(self, number: int, signs: Floats, branch: Branch) -> list[_Open]:
        """Relax the newest branch. Return it if it stays open, and else nothing."""
        self._budget.charge(work.SEMIDEFINITE_BRANCH)
        if signs.all():
            if not fails_a_form(self._case, signs, SAFETY):
                self._offer(signs)
        else:
            estimate, duals = self._relax(branch, signs)
            if duals is None:
                self._round(branch, signs)
                cosines = self._relaxation.cosines(branch)
                scores = branch.duals**2 * (UNDECIDED - cosines**2)
                return [_Open(number, signs, branch, estimate, int(scores[1:].argmax()))]
            self._duals[number] = duals
            self._n_bytes += BYTES_PER_LEAF + sum(part.nbytes for part in duals)
        depth = len(signs) - len(branch.duals)
        self.share_closed += 0.5 ** (depth - self._case.is_even)
        return []

    def _relax(self, branch: Branch, signs: Floats) -> tuple[float, SemidefiniteDuals | None]:
        """Return a branch's estimate, and dual values that refute it if its rounds find any."""
        relaxation = self._relaxation
        for lead in LEADS:
            relaxation.separate(branch)
            estimate = relaxation.ascend(branch)
            if not estimate > lead * abs(branch.duals).sum():
                continue
            settled = relaxation.at_rest(branch)
            for _ in range(N_TRIALS):
                if relaxation.sweep(settled, SETTLING_SWEEPS) <= 0:
                    break
                if duals := relaxation.refutation(settled, signs):
                    return estimate, duals
        return estimate, None

    def _round(self, branch: Branch, signs: Floats) -> None:
        """Now and then, offer a set that a hyperplane cuts from a branch's vectors."""
        if len(self._splits) % SPLITS_PER_ROUNDING:
            return
        rounded, is_in_case = self._relaxation.rounded(branch)
        if is_in_case:
            completed = signs.copy()
            completed[signs == 0] = rounded[1:]
            self._offer(completed)

    def _offer(self, signs: Floats) -> None:
        masks = self._signs.sets(signs, self._case.is_even)
        self._budget.charge(len(masks) * work.exact_value(self._signs.problem.n_links))
        self._best.offer(*masks)

    # Lending.

    def _lend(self, n_borrowers: int, target: float) -> None:
        """Of the branches that are nearest to the root, keep one job's share and lend the rest."""
        n_dealt = min((1 + n_borrowers) * MAX_LENT, len(self._stack) - 1)
        if not n_dealt:
            return
        hands = dealt(self._stack[:n_dealt], 1 + n_borrowers)
        lent = hands[:n_borrowers]
        self._stack[:n_dealt] = hands[n_borrowers] if len(hands) > n_borrowers else []
        grow = functools.partial(Search._grow_lent, self._case, target, len(self._splits))
        self._lender.lend(lent, [functools.partial(grow, hand) for hand in lent], self._budget)

    @classmethod
    def _grow_lent(
        cls,
        case: Case,
        target: float,
        n_splits: int,
        roots: list[_Open],
        best: Incumbent,
        budget: Budget,
    ) -> _Subtrees:
        """Grow some branches of another job's tree, until they are closed or the time is up."""
        form = read_form(best.problem)
        assert form is not None
        search = cls(form.signs, case, best, budget)
        search._first_split = n_splits
        search._stack = roots
        without_pause(search._close_all(target))
        return _Subtrees(
            n_splits_when_lent=n_splits,
            splits=search._splits,
            duals=search._duals,
            open=search._stack,
            n_bytes=search._n_bytes,
            share_closed=search.share_closed,
        )

    def _collect(self) -> None:
        """Graft on the subtrees that have come back, and reopen the branches that were lost."""
        for branches, subtrees in self._lender.collect(self._budget, is_idle=not self._stack):
            self._stack += branches if subtrees is None else self._graft(subtrees)
            # The deepest goes next, so that few branches are open at a time.
            self._stack.sort(key=lambda each: np.count_nonzero(each.signs))

    def _graft(self, subtrees: _Subtrees) -> list[_Open]:
        """Add a borrower's splits and dual values, and return the branches that it left open."""
        renumbered = functools.partial(
            grafted, n_splits_when_lent=subtrees.n_splits_when_lent, n_splits_now=len(self._splits)
        )
        self._splits += [(renumbered(parent), decision) for parent, decision in subtrees.splits]
        self._duals |= {renumbered(number): duals for number, duals in subtrees.duals.items()}
        self._n_bytes += subtrees.n_bytes
        self.share_closed += subtrees.share_closed
        return [each._replace(number=renumbered(each.number)) for each in subtrees.open]
