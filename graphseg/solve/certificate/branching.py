"""The shape of a branch-and-bound tree, as certificates hold it.

A split divides a branch's solutions in two by a decision, such as whether a node is in the set. A
leaf is a branch that is not split. Every solution lies in some leaf, so a bound that holds at each
leaf holds for all. That is true of any arrays, since the walk below starts from the root, takes
both sides of every split that it meets, and uses each split at most once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.problem import Problem

ROOT = 0


class Branching(NamedTuple):
    """A tree of decisions. Split k divides branch ``parents[k]`` into 2k + 1 and 2k + 2."""

    parents: Array
    decisions: Array

    @classmethod
    def of_root(cls) -> "Branching":
        """Return a tree with no split."""
        return cls(np.zeros(0, int), np.zeros(0, int))


class Leaf(NamedTuple):
    """A branch that is not split, with each decision on the way to it and the side taken."""

    number: int
    path: list[tuple[int, int]]


def leaves(tree: Branching) -> Iterator[Leaf]:
    """Yield the leaves, depth first."""
    are_lists = all(each.ndim == 1 and each.dtype.kind in "iu" for each in tree)
    require(are_lists, "a tree is not two lists of integers")
    splits = enumerate(tree.decisions.tolist())
    split_of = dict(zip(tree.parents.tolist(), splits, strict=True))
    stack: list[tuple[int, list[tuple[int, int]]]] = [(ROOT, [])]
    while stack:
        branch, path = stack.pop()
        if branch not in split_of:
            yield Leaf(branch, path)
            continue
        split, decision = split_of.pop(branch)
        for side in (0, 1):
            stack.append((2 * split + 1 + side, [*path, (decision, side)]))


def with_nodes_fixed(problem: Problem, path: list[tuple[int, int]]) -> Problem:
    """Return the problem of a branch, in a tree whose splits fix a node out and in."""
    if not path:
        return problem
    include = problem.include.copy()
    exclude = problem.exclude.copy()
    for node, is_inside in path:
        is_free = 0 <= node < len(include) and not (include[node] or exclude[node])
        require(is_free, "a node is fixed twice")
        if is_inside:
            include[node] = True
        else:
            exclude[node] = True
    return problem.restricted(include, exclude)
