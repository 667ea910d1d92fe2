"""Blocks with limits of their own, as for unequal shares.

The limits of all the labels differ only in their constants. So the program has the loosest one,
plus a column in which no node has a mass. There each block begins with its *allowance*: how much
its own constant is less. A block that is to become several has the sum of theirs.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core.limits import label_limits, node_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.graph import CoarseGraph, extra_columns


class Shares(NamedTuple):
    """By block: about what share of the graph it is to get, and the sums that it begins with."""

    sizes: Floats
    offsets: Floats

    def merged(self, owners: Array, parts: Floats) -> "Shares":
        """Return the shares of some unions of blocks, which count as so many parts each."""
        offsets = np.zeros((len(parts), self.offsets.shape[1]))
        np.add.at(offsets, owners, self.offsets)
        offsets *= (parts / np.bincount(owners))[:, None]
        return Shares(np.bincount(owners, self.sizes).astype(float), offsets)


def loosest_slacks(problem: Problem) -> list[Sum]:
    """Return, of each limit that the labels have, the slack with the greatest constant."""
    return [max(slacks, key=lambda slack: slack.constant) for slacks in _by_limit(problem)]


def shares_of(problem: Problem, graph: CoarseGraph) -> Shares | None:
    """Return the shares of a partition's blocks, unless all are alike."""
    if not (problem.reading and problem.reading.label_slacks):
        return None
    offsets = np.zeros((problem.n_parts or 0, graph.n_columns))
    if problem.is_set:  # whose own slacks hold both limits
        share = _share_of_a_set(problem)
        return Shares(np.array([1 - share, share]), offsets)
    if not problem.label_slacks:
        return None

    first_column = graph.n_cuts + extra_columns(problem).first_allowance
    for column, slacks in enumerate(_by_limit(problem), first_column):
        loosest = max(slack.constant for slack in slacks)
        offsets[:, column] = [nearest(slack.constant - loosest) for slack in slacks]
    sizes = np.array([limits[0].high if limits else 1.0 for limits in label_limits(problem)])
    return Shares(sizes / sizes.sum(), offsets)


def _by_limit(problem: Problem) -> list[list[Sum]]:
    by_label = [[x for x in slacks if isinstance(x, Sum)] for slacks in problem.label_slacks]
    return [list(slacks) for slacks in zip(*by_label, strict=True)]


def _share_of_a_set(problem: Problem) -> float:
    """Return the middle of the range of the last mass that is limited, as a share of its total."""
    limits = node_limits(problem)
    limits = [limit for limit in limits if limit.column == limits[-1].column]
    total = limits[0].mass.sum() if limits else 0.0
    if not total:
        return 0.5
    low = max(0.0, *(limit.low for limit in limits))
    high = min(total, *(limit.high for limit in limits))
    return float((low + high) / 2 / total)
