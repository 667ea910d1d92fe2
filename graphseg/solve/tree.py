"""Branch and bound, best first. The tree asks a relaxation for a bound, and knows nothing else."""

import array
import heapq
import math
from typing import Any, Protocol, TypeAlias

import attrs
import numpy as np

from graphseg._progress import report_figures
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.core.budget import Budget, Steps, at_each_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.tolerance import falls_short

# The open branches of a tree this large take about 300 MB.
MAX_BRANCHES = 4_000_000

# From the root down: each decision, which only the relaxation understands, and the side taken.
Path: TypeAlias = list[tuple[int, int]]


@attrs.define
class Node:
    """A branch that is being bounded. It starts with its parent's bound, and any witness of it."""

    path: Path
    bound: float
    witness: Any = None

    def raise_bound(self, bound: float, witness: Any = None) -> None:
        """Keep a bound if it is higher."""
        if bound > self.bound:
            self.bound = bound
            self.witness = witness


class NodeRelaxation(Protocol):
    """A source of lower bounds. It offers to the incumbent whatever solutions it meets."""

    def bound(self, node: Node, budget: Budget) -> Steps[int | None]:
        """Raise a node's bound. Return the decision on which to split it, or None to close it."""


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
        self._decisions = array.array("q")
        # Open branches, as bounds and negated numbers. Among equal bounds the newest branch goes
        # first, which finds solutions where bounds say nothing.
        self._heap: list[tuple[float, int]] = [(-math.inf, 0)]
        # Those of the plunge, with rising bounds. The last stays there while it is bounded, so it
        # is not lost if that is given up.
        self._stack: list[tuple[float, int]] = []
        self._least_closed = math.inf
        self._witnesses: dict[int, Any] = {}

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
        return min([*self._heap[:1], *self._stack[:1]], default=(math.inf,))[0]

    def branching(self) -> Branching:
        """Return the tree as it stands."""
        return Branching(*np.array([self._parents, self._decisions], np.int64))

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
        self._stack.append(self._take_next())
        bound, negated = self._stack[-1]
        number = -negated
        node = Node(self._path(number), bound, self._witnesses.get(number))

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

    def _take_next(self) -> tuple[float, int]:
        """Take the newest branch of the plunge that is low enough, or else the lowest of all."""
        least, value = self._least_open, self._best.value
        highest = least + self._plunge * (value - least) if self._plunge else -math.inf
        while self._stack:
            branch = self._stack.pop()
            if not branch[0] > highest and falls_short(branch[0], value):
                return branch
            heapq.heappush(self._heap, branch)
        return heapq.heappop(self._heap)

    def _split(self, number: int, node: Node, decision: int) -> None:
        self._parents.append(number)
        self._decisions.append(decision)
        self._witnesses.pop(number, None)
        n_splits = len(self._parents)
        for child in (2 * n_splits - 1, 2 * n_splits):
            self._stack.append((node.bound, -child))
            self._keep_witness(child, node)

    def _keep_witness(self, number: int, node: Node) -> None:
        if node.witness is not None:
            self._witnesses[number] = node.witness

    def _path(self, number: int) -> Path:
        path = []
        while number:
            split, side = divmod(number - 1, 2)
            path.append((self._decisions[split], side))
            number = self._parents[split]
        return path[::-1]
