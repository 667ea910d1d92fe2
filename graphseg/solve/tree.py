"""Branch and bound, best first. The tree asks a relaxation for a bound, and knows nothing else."""

import array
import functools
import heapq
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np

from graphseg._arrays import Array
from graphseg._progress import report_figures
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.certificate.branching import ROOT, Branching
from graphseg.solve.core.budget import Budget, Steps, at_each_pause, without_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.parallel.lending import Lender, dealt, grafted

# The open branches of a tree this large take about 300 MB.
MAX_BRANCHES = 4_000_000
# The most open branches that are lent to one job at a time.
MAX_LENT = 32

# From the root down: each decision, which only the relaxation understands, and the side taken.
Path: TypeAlias = list[tuple[Any, int]]
# An open branch: its bound, and its negated number.
_Open: TypeAlias = tuple[float, int]


@attrs.define
class Node:
    """A branch that is being bounded. It starts with its parent's bound, and any witness of it."""

    path: Path
    bound: float
    witness: Any = None
    number: int = ROOT

    def raise_bound(self, bound: float, witness: Any = None) -> None:
        """Keep a bound if it is higher."""
        if bound > self.bound:
            self.bound = bound
            self.witness = witness


class NodeRelaxation(Protocol):
    """A source of lower bounds. It offers to the incumbent whatever solutions it meets."""

    def bound(self, node: Node, budget: Budget) -> Steps[Any]:
        """Raise a node's bound. Return the decision on which to split it, or None to close it."""


@runtime_checkable
class Replicable(NodeRelaxation, Protocol):
    """A relaxation of which other jobs can work with replicas, so that its tree can lend."""

    def replica(self) -> Callable[[Incumbent], "Replicable"]:
        """Return a function that can be pickled, and that makes the relaxation as it is now."""

    def findings(self) -> Any:
        """Return what a replica's witnesses rest on, beyond what it began with."""

    def absorb(self, findings: Any) -> Callable[[Any], Any]:
        """Take a replica's findings. Return a function that makes its witnesses valid here."""


class _Subtrees(NamedTuple):
    """What a borrower has grown from the branches that it was lent."""

    n_splits_when_lent: int
    parents: "array.array[int]"
    decisions: list[Any]
    open: list[_Open]
    least_closed: float
    witnesses: dict[int, Any]
    findings: Any


class Tree:
    """A tree that grows at the branch with the least bound. Its `bound` holds at every pause.

    It may also *plunge*: go on depth first, for as long as the bounds stay within a share of the
    gap. That suits a relaxation which starts from its last solution.
    """

    def __init__(self, relaxation: NodeRelaxation, best: Incumbent, plunge: float = 0.0) -> None:
        """Start with the root, which is open."""
        self._relaxation = relaxation
        self._best = best
        self._plunge = plunge
        self._parents = array.array("q")
        self.decisions: list[Any] = []
        # A borrower's tree has several roots, and numbers its splits on from the lender's.
        self._roots: dict[int, Path] = {ROOT: []}
        self._first_split = 0
        # Among equal bounds the newest branch goes first, which finds solutions where bounds say
        # nothing.
        self._heap: list[_Open] = [(-math.inf, ROOT)]
        # Those of the plunge, with rising bounds. The last stays there while it is bounded, so it
        # is not lost if that is given up.
        self._stack: list[_Open] = []
        self._least_closed = math.inf
        self._witnesses: dict[int, Any] = {}
        self._lender: Lender[_Open, _Subtrees] = Lender(best)
        self._may_lend = isinstance(relaxation, Replicable)

    @property
    def bound(self) -> float:
        """The least bound of any branch."""
        cost = round_down(self._best.exact_value)
        return min(self._least_closed, cost, self._least_open)

    @property
    def can_grow(self) -> bool:
        """Whether some branch is still open, and may be split."""
        has_room = 2 * len(self._parents) < MAX_BRANCHES
        is_open = self._best.is_open and falls_short(self._least_open, self._best.value)
        return has_room and bool(is_open)

    @property
    def _least_open(self) -> float:
        """The least bound of an open branch. The first list that is lent begins with the lowest."""
        lent = self._lender.lent
        return min(self._least_at_hand, lent[0][0][0]) if lent else self._least_at_hand

    @property
    def _least_at_hand(self) -> float:
        return min([*self._heap[:1], *self._stack[:1]], default=(math.inf,))[0]

    @property
    def _has_work_at_hand(self) -> bool:
        return bool(falls_short(self._least_at_hand, self._best.value))

    def branching(self, decisions: Array | None = None) -> Branching:
        """Return the tree as it stands. If its decisions are no numbers, give one for each."""
        numbers = self.decisions if decisions is None else decisions
        return Branching(np.array(self._parents, np.int64), np.array(numbers, np.int64))

    def witnesses(self) -> dict[int, Any]:
        """Return, by the number of each leaf, the witness of its bound."""
        return dict(self._witnesses)

    def grow(self, budget: Budget) -> Steps[None]:
        """Process branches until all are closed."""
        while self.can_grow:
            yield from self.process(budget)
            report_figures(self._best.value, max(self.bound, self._best.lower_bound))

    def process(self, budget: Budget) -> Steps[None]:
        """Bound the next open branch, and close or split it."""
        if self._lender.lent:
            self._collect(budget)
            if not self._has_work_at_hand:
                return
        if self._may_lend and (n_borrowers := self._lender.n_borrowers(budget)):
            self._lend(n_borrowers, budget)

        self._stack.append(self._take_next())
        bound, negated = self._stack[-1]
        number = -negated
        node = Node(self._path(number), bound, self._witnesses.get(number), number)

        def record_progress() -> None:
            """At a pause, give the branch the bound that it has so far."""
            self._keep_witness(number, node)
            self._stack[-1] = node.bound, negated

        decision = yield from at_each_pause(self._relaxation.bound(node, budget), record_progress)
        self._stack.pop()
        if decision is None or not falls_short(node.bound, self._best.value):
            self._keep_witness(number, node)
            self._least_closed = min(self._least_closed, node.bound)
        else:
            self._split(number, node, decision)

    def _take_next(self) -> _Open:
        """Take the newest branch of the plunge that is low enough, or else the lowest of all."""
        least, value = self._least_at_hand, self._best.value
        highest = least + self._plunge * (value - least) if self._plunge else -math.inf
        while self._stack:
            branch = self._stack.pop()
            if not branch[0] > highest and falls_short(branch[0], value):
                return branch
            heapq.heappush(self._heap, branch)
        return heapq.heappop(self._heap)

    def _split(self, number: int, node: Node, decision: Any) -> None:
        self._parents.append(number)
        self.decisions.append(decision)
        self._witnesses.pop(number, None)
        n_splits = self._first_split + len(self._parents)
        for child in (2 * n_splits - 1, 2 * n_splits):
            self._stack.append((node.bound, -child))
            self._keep_witness(child, node)

    def _keep_witness(self, number: int, node: Node) -> None:
        if node.witness is not None:
            self._witnesses[number] = node.witness

    def _path(self, number: int) -> Path:
        path = []
        while number not in self._roots:
            split, side = divmod(number - 1, 2)
            path.append((self.decisions[split - self._first_split], side))
            number = self._parents[split - self._first_split]
        return self._roots[number] + path[::-1]

    # Lending.

    def _lend(self, n_borrowers: int, budget: Budget) -> None:
        """Of the lowest open branches, keep one job's share, and deal the others out."""
        assert isinstance(self._relaxation, Replicable)
        n_jobs = 1 + n_borrowers
        # The branches of a plunge count too, but for the newest.
        for branch in self._stack[:-1]:
            heapq.heappush(self._heap, branch)
        del self._stack[:-1]
        lowest: list[_Open] = []
        while self._heap and len(lowest) < n_jobs * MAX_LENT:
            if not falls_short(self._heap[0][0], self._best.value):
                break
            lowest.append(heapq.heappop(self._heap))

        kept, *lent = dealt(lowest, n_jobs) or [[]]
        for branch in kept:
            heapq.heappush(self._heap, branch)
        if lent:
            replica = self._relaxation.replica()
            grow = functools.partial(Tree._grow_lent, replica, self._plunge, len(self._parents))
            growers = [functools.partial(grow, self._nodes(branches)) for branches in lent]
            self._lender.lend(lent, growers, budget)

    def _nodes(self, branches: list[_Open]) -> dict[int, Node]:
        return {
            -negated: Node(self._path(-negated), bound, self._witnesses.get(-negated))
            for bound, negated in branches
        }

    @classmethod
    def _grow_lent(
        cls,
        replica: Callable[[Incumbent], Replicable],
        plunge: float,
        n_splits: int,
        roots: dict[int, Node],
        best: Incumbent,
        budget: Budget,
    ) -> _Subtrees:
        """Grow some branches of another job's tree, until they are closed or the time is up."""
        relaxation = replica(best)
        tree = cls(relaxation, best, plunge)
        tree._first_split = n_splits
        tree._roots = {number: node.path for number, node in roots.items()}
        tree._heap = sorted((node.bound, -number) for number, node in roots.items())
        for number, node in roots.items():
            tree._keep_witness(number, node)
        without_pause(tree.grow(budget))
        return _Subtrees(
            n_splits_when_lent=n_splits,
            parents=tree._parents,
            decisions=tree.decisions,
            open=tree._heap + tree._stack,
            least_closed=tree._least_closed,
            witnesses=tree._witnesses,
            findings=relaxation.findings(),
        )

    def _collect(self, budget: Budget) -> None:
        """Graft on the subtrees that have come back, and reopen the branches that were lost."""
        for branches, subtrees in self._lender.collect(budget, is_idle=not self._has_work_at_hand):
            for branch in branches if subtrees is None else self._graft(subtrees):
                heapq.heappush(self._heap, branch)

    def _graft(self, subtrees: _Subtrees) -> list[_Open]:
        """Add a borrower's splits and witnesses, and return the branches that it left open."""
        assert isinstance(self._relaxation, Replicable)
        renumbered = functools.partial(
            grafted, n_splits_when_lent=subtrees.n_splits_when_lent, n_splits_now=len(self._parents)
        )
        for parent in map(renumbered, subtrees.parents):
            self._parents.append(parent)
            self._witnesses.pop(parent, None)
        self.decisions += subtrees.decisions
        self._least_closed = min(self._least_closed, subtrees.least_closed)
        translated = self._relaxation.absorb(subtrees.findings)
        for number, witness in subtrees.witnesses.items():
            self._witnesses[renumbered(number)] = translated(witness)
        return [(bound, -renumbered(-negated)) for bound, negated in subtrees.open]
