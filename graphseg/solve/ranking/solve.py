"""From the best set to the whole list, and to what is proved of each set in it."""

import math
from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._counts import counted
from graphseg._progress import report_stage
from graphseg.costs.numerics.rounding import nearest, round_down
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.method import Method
from graphseg.solve.methods.black_box.climbing import affordable_calls
from graphseg.solve.outcome import check_fits_a_float, is_trivial, stated_bound
from graphseg.solve.ranking.branches import Branches
from graphseg.solve.ranking.cover import Cover, Proof
from graphseg.solve.ranking.neighbours import offer_neighbours
from graphseg.solve.ranking.result import RankedSolution
from graphseg.solve.ranking.shortlist import Entry, Shortlist
from graphseg.solve.ranking.symmetry import seems_symmetric
from graphseg.solve.result import Guarantee, Solution
from graphseg.solve.tree import Tree

# For the tree's default work, a short list counts as one of so many sets.
MIN_SETS_COUNTED = 6
# If the best set is not proved and the list is full, the tree only seeks better sets, with less.
SHARE_WITHOUT_A_PROOF = 0.2


class Ranking:
    """The list that begins with a best set. Its `solutions` hold at any time, as after Ctrl-C."""

    def __init__(self, first: Solution) -> None:
        """Begin with what the methods have found, and have proved of all sets."""
        self._first = first
        self._shortlist = self._new_shortlist(1, counts_complements_once=False)
        self._grown: tuple[Tree, Branches] | None = None

    def extend(
        self, n: int, methods: Sequence[Method], budget: Budget, starts: Sequence[Array]
    ) -> bool:
        """Seek n sets, and prove what the budget allows. Tell whether there may be any more."""
        report_stage("the next best sets")
        problem = self._first.problem
        is_symmetric = seems_symmetric(problem, self._first.mask, budget)
        self._shortlist = shortlist = self._new_shortlist(n, is_symmetric)
        shortlist.finder = "the start"
        shortlist.offer(*starts)
        offer_neighbours(shortlist, budget)

        n_free = int(problem.free.sum())
        if problem.canonical.has_function and 2**n_free <= affordable_calls(problem.graph):
            shortlist.finder = "enumeration"
            shortlist.offer_by_calling(problem, budget)
            return shortlist.is_full or budget.time_left <= 0

        branches = Branches(shortlist, methods, self._first.certificate)
        tree = Tree(branches, shortlist)
        self._grown = tree, branches
        allowed = self._default_work() if budget.deadline is None else math.inf
        # A proof has a branch beside its paths for nearly every node.
        if n_free * branches.least_work < allowed or not shortlist.is_full:
            without_pause(tree.grow(budget.child(allowed)))
            offer_neighbours(shortlist, budget)
        return shortlist.is_full or tree.can_grow or branches.may_have_missed_a_set

    def solutions(self) -> list[RankedSolution]:
        """Return the listed sets, each with the best bound on all sets but the earlier ones."""
        entries = self._shortlist.entries
        masks = np.array([entry.mask for entry in entries])
        cover = Cover(None, Branching.of_root(), {})
        if self._grown is not None:
            tree, branches = self._grown
            cover = Cover(branches.anchor, tree.branching(), branches.proofs, branches.cut_bounds)
        # Enumeration says nothing of the sets that it has offered, but they cost no less.
        bound = min(cover.bound(), round_down(self._shortlist.exact_value))
        return [self._solution(entry, masks[:k], cover, bound) for k, entry in enumerate(entries)]

    def _new_shortlist(self, n: int, counts_complements_once: bool) -> Shortlist:
        shortlist = Shortlist(self._first.problem, n, counts_complements_once)
        shortlist.lower_bound = self._first.lower_bound
        shortlist.finder = self._first.method
        shortlist.offer(self._first.mask)
        return shortlist

    def _default_work(self) -> float:
        allowed = work.TREE_PER_RANKED_SET * max(self._shortlist.n, MIN_SETS_COUNTED)
        is_hopeless = self._shortlist.is_full and self._first.guarantee is not Guarantee.EXACT
        return SHARE_WITHOUT_A_PROOF * allowed if is_hopeless else allowed

    def _solution(self, entry: Entry, earlier: Mask, cover: Cover, bound: float) -> RankedSolution:
        """State the cover's bound, unless the one on all sets is as good."""
        first = self._first
        check_fits_a_float(entry.value, "a listed cost")
        value = nearest(entry.value)

        is_higher = bound > first.lower_bound and falls_short(first.lower_bound, value)
        if is_higher and not is_trivial(bound, value, first.problem):
            bound = min(bound, round_down(entry.value))
            certificate = cover.proving(first.problem, bound)
            n_leaves = counted(len(certificate.tree.parents) + 1, "branch")
            but = f" but the {len(earlier)} earlier" if len(earlier) else ""
            proof = f"no set{but} costs less in a tree of {n_leaves}"
        else:
            bound = first.lower_bound
            certificate = None
            proof = first.proof
            if first.certificate is not None:
                at_the_root = {ROOT: Proof(bound, first.certificate)}
                certificate = Cover(None, Branching.of_root(), at_the_root).proving(
                    first.problem, bound
                )
        return RankedSolution(
            mask=entry.mask,
            earlier=earlier,
            counts_complements_once=self._shortlist.counts_complements_once,
            value=value,
            problem=first.problem,
            method=entry.finder,
            lower_bound=stated_bound(bound, entry.value),
            proof=proof,
            certificate=certificate,
            unchecked_bound=first.unchecked_bound,
        )
