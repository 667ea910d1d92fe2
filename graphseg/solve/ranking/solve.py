"""Solve for the best set, grow the shared tree, and state what it proves of each listed set."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg._counts import counted
from graphseg._progress import report_stage
from graphseg.costs.numerics.rounding import TINY, nearest, round_down
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.method import Method
from graphseg.solve.methods.black_box.climbing import affordable_calls
from graphseg.solve.outcome import Outcome
from graphseg.solve.ranking.branches import Branches
from graphseg.solve.ranking.check import Reason, SparingTree
from graphseg.solve.ranking.neighbours import offer_by_calling, offer_neighbours
from graphseg.solve.ranking.result import RankedSolution
from graphseg.solve.ranking.shortlist import Entry, Shortlist
from graphseg.solve.ranking.symmetry import is_symmetric_by_shape, seems_symmetric
from graphseg.solve.result import Guarantee
from graphseg.solve.tree import Path, Tree

# The default work of the tree for each set that is wanted, and its least number of such shares.
WORK_PER_SET = 1.5
MIN_SHARES = 5
# If the best set is not proved and the list is full, the tree only seeks better sets, with less.
SHARE_WITHOUT_A_PROOF = 0.15


class Ranking:
    """The list that follows a best set. Its `solutions` hold at any time, also after Ctrl-C."""

    def __init__(self, outcome: Outcome, n: int) -> None:
        """Begin with what the methods have found and proved of all sets."""
        self._first = first = outcome.solution()
        problem = first.problem
        self.shortlist = Shortlist(problem, n, seems_symmetric(problem, first.mask))
        self.shortlist.lower_bound = first.lower_bound
        self.shortlist.finder = first.method
        self.shortlist.offer(first.mask)
        self.is_exhausted = False  # whether there is sure to be no further set
        self._grown: tuple[Tree, Branches] | None = None

    def extend(self, methods: Sequence[Method], budget: Budget, starts: Sequence[Array]) -> None:
        """Find the other sets, and prove what the work or the time allows."""
        shortlist = self.shortlist
        problem = shortlist.problem
        report_stage("the next best sets")
        shortlist.finder = "the start"
        shortlist.offer(*starts)
        if shortlist.n == 1:
            return
        n_free = int(problem.free.sum())
        if problem.canonical.has_function and 2**n_free <= affordable_calls(problem.graph):
            shortlist.finder = "enumeration"
            offer_by_calling(shortlist, problem, budget)
            self.is_exhausted = True
            return

        offer_neighbours(shortlist, budget)
        branches = Branches(shortlist, self._anchor(), methods, self._first.certificate)
        tree = Tree(branches, shortlist)
        self._grown = tree, branches
        allowed = self._default_work() if budget.deadline is None else math.inf
        # A proof has a branch beside the path for nearly every node.
        if n_free * branches.least_work < allowed or not shortlist.is_full:
            without_pause(tree.grow(budget.child(allowed)))
            offer_neighbours(shortlist, budget)
        self.is_exhausted = not (tree.can_grow or branches.has_unsettled)

    def solutions(self) -> list[RankedSolution]:
        """Return the listed sets, each with the best bound on all sets but the earlier ones."""
        entries = self.shortlist.entries
        masks = np.array([entry.mask for entry in entries])
        cover = None if self._grown is None else _Cover(*self._grown)
        return [self._solution(entry, masks[:k], cover) for k, entry in enumerate(entries)]

    def _anchor(self) -> int | None:
        problem = self.shortlist.problem
        if not is_symmetric_by_shape(problem):
            return None
        return int(problem.graph.degrees.argmax())

    def _default_work(self) -> float:
        is_hopeless = self.shortlist.is_full and self._first.guarantee is not Guarantee.EXACT
        allowed = WORK_PER_SET * max(self.shortlist.n, MIN_SHARES)
        return SHARE_WITHOUT_A_PROOF * allowed if is_hopeless else allowed

    def _solution(self, entry: Entry, earlier: Array, cover: "_Cover | None") -> RankedSolution:
        first = self._first
        value = nearest(entry.value)
        if entry.value != value and not TINY <= abs(value) < math.inf:
            raise ValueError("a listed cost overflows or underflows a float; rescale the weights")

        bound = first.lower_bound
        proof = first.proof
        certificate = None if first.certificate is None else _at_the_root(first.certificate)
        # As for one set, a bound that only says that a cut is not negative is not stated.
        is_higher = cover is not None and cover.bound > bound and (cover.bound or not value > 0)
        if cover is not None and is_higher and falls_short(bound, value):
            bound = min(cover.bound, round_down(entry.value))
            certificate = cover.proving(bound)
            n_leaves = counted(len(certificate.tree.parents) + 1, "branch")
            but = f" but the {len(earlier)} earlier" if len(earlier) else ""
            proof = f"no set{but} costs less in a tree of {n_leaves}"
        return RankedSolution(
            mask=entry.mask,
            earlier=earlier,
            counts_complements_once=self.shortlist.counts_complements_once,
            value=value,
            problem=first.problem,
            method=entry.finder,
            lower_bound=value if bound >= round_down(entry.value) else bound,
            proof=proof,
            certificate=certificate,
            unchecked_bound=first.unchecked_bound,
        )


def _at_the_root(certificate: Certificate) -> SparingTree:
    return SparingTree(None, Branching.of_root(), np.zeros(1, np.int64), (certificate,), ())


@attrs.define
class _Cover:
    """The branches that have proofs of their own, as far as they cover all sets."""

    _tree: Tree
    _branches: Branches
    _split_of: dict[int, int] = attrs.field(init=False)
    bound: float = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        parents = self._tree.branching().parents.tolist()
        self._split_of = {parent: split for split, parent in enumerate(parents)}
        self.bound = self._tree.bound if self._branches.proofs else -math.inf

    def proving(self, bound: float) -> SparingTree:
        """Return the tree, cut back to the first branches whose own proofs reach a bound."""
        parents: list[int] = []
        decisions: list[int] = []
        reasons: dict[int, int] = {}
        certificates: list[Certificate] = []
        # Each branch has its number in the grown tree, and one in the tree that is cut back.
        stack: list[tuple[int, int, Path]] = [(ROOT, ROOT, [])]
        while stack:
            grown, number, path = stack.pop()
            proof = self._branches.proofs.get(tuple(path))
            if proof is None or proof.bound < bound:
                split = self._split_of[grown]
                node = self._tree.decisions[split]
                for side in (0, 1):
                    children = 2 * split + 1 + side, 2 * len(parents) + 1 + side
                    stack.append((*children, [*path, (node, side)]))
                parents.append(number)
                decisions.append(node)
            elif isinstance(proof.reason, Reason):
                reasons[number] = proof.reason
            else:
                reasons[number] = len(certificates)
                certificates.append(proof.reason)

        by_number = np.zeros(2 * len(parents) + 1, np.int64)
        by_number[list(reasons)] = list(reasons.values())
        tree = Branching(np.array(parents, np.int64), np.array(decisions, np.int64))
        cut_bounds = self._branches.cut_bounds if Reason.CUT_BOUNDS in reasons.values() else ()
        return SparingTree(self._branches.anchor, tree, by_number, tuple(certificates), cut_bounds)
