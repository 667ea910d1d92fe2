"""What the search did at each branch, for the checker to follow."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats

# What became of a branch. Any other action is the node on which it was split.
CLOSED = -1  # its bound is not negative
CANDIDATE = -2  # it holds one set, which is handed back
SPLIT_Z = -3  # its range of z was split
SEVERED = -4  # the nodes that are fixed in cannot be connected
NARROWED = -5  # the nodes that are out of their reach were fixed out, which leaves one child


class BranchLog(NamedTuple):
    """A row for each branch, in the order of the search and in the units of the flow.

    Of the two children of a branch, that with the node inside or with the higher z comes first.
    """

    actions: Array
    z_splits: Floats  # where the range of z was split, if it was
    multipliers: Floats
    states: Array  # by node, after fixing by reduced costs
    residuals: Array  # by arc, if both its ends were free


def new_log(n_rows: int, n_multipliers: int, n_nodes: int, n_arcs: int) -> BranchLog:
    """Return room for so many branches. With none, nothing is recorded."""
    return BranchLog(
        actions=np.empty(n_rows, np.int64),
        z_splits=np.empty(n_rows),
        multipliers=np.empty((n_rows, n_multipliers)),
        states=np.empty((n_rows, n_nodes), np.int8),
        residuals=np.empty((n_rows, n_arcs), np.int64),
    )
