"""Search the tree of a subproblem in batches, between which the caller may pause or stop."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.methods.lagrangian.branching.bounding import new_bracket
from graphseg.solve.methods.lagrangian.branching.depth_first import (
    NOT_BEGUN,
    OUT_OF_ROOM,
    SPARE_CANDIDATES,
    TreeMemory,
    explore,
)
from graphseg.solve.methods.lagrangian.branching.log import BranchLog, new_log
from graphseg.solve.methods.lagrangian.branching.reach import new_paths
from graphseg.solve.methods.lagrangian.branching.scaling import scale_to_integers
from graphseg.solve.methods.lagrangian.branching.separators import new_separators
from graphseg.solve.methods.lagrangian.branching.stack import new_fixing, new_stack
from graphseg.solve.methods.lagrangian.subproblem import Subproblem

# A batch visits about so many arcs at most, and its log has about so many entries.
ARCS_PER_BATCH = 2_000_000
# A row of the log counts as its nodes and arcs, and so many entries more.
LOG_ROW_OVERHEAD = 200
# A batch ends once it has found so many candidates, unless the caller asks for more.
ENOUGH_CANDIDATES = 8


class Batch(NamedTuple):
    """What one call of the kernel did."""

    candidates: Mask  # sets that may fail the inequality
    n_arcs: int  # visited, which measures the work
    is_last: bool  # whether every branch is now closed
    log: BranchLog
    unit: float  # of the log's flows and multipliers; that of z is its square root


def search_tree(
    subproblem: Subproblem,
    max_arcs: float = math.inf,
    keeps_log: bool = False,
    n_wanted: int = ENOUGH_CANDIDATES,
) -> Iterator[Batch]:
    """Yield batches of about `max_arcs` at most. If the stack overflows, none `is_last`."""
    scaled = scale_to_integers(subproblem)
    n_nodes = len(scaled.unary)
    n_arcs = len(scaled.capacities)
    n_multipliers = len(scaled.shared.starts) - 1
    n_log_rows = 1 + ARCS_PER_BATCH // (LOG_ROW_OVERHEAD + n_nodes + n_arcs) if keeps_log else 0
    memory = TreeMemory(
        stack=new_stack(subproblem.network.arcs, scaled),
        fixing=new_fixing(subproblem.fixed, n_arcs),
        bracket=new_bracket(n_nodes, n_multipliers),
        paths=new_paths(n_nodes),
        separators=new_separators(n_nodes),
        candidates=np.empty((n_wanted + SPARE_CANDIDATES, n_nodes), bool),
        log=new_log(n_log_rows, n_multipliers, n_nodes, n_arcs),
    )
    arcs_per_batch = int(min(max_arcs, ARCS_PER_BATCH))
    n_open = NOT_BEGUN
    while n_open not in (0, OUT_OF_ROOM):
        connectivity = subproblem.connectivity if len(subproblem.connectivity.first) else None
        n_open, n_candidates, n_branches, n_visited = explore(
            scaled.shared, connectivity, memory, n_open, arcs_per_batch
        )
        yield Batch(
            candidates=memory.candidates[:n_candidates].copy(),
            n_arcs=n_visited,
            is_last=n_open == 0,
            log=BranchLog(*(column[:n_branches] for column in memory.log)),
            unit=scaled.unit,
        )
