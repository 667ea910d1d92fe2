"""When a set and its complement count once.

The shape of a cost may prove that it is symmetric. Then one node, the *anchor*, is fixed in the
set, which halves the tree. The whole graph, whose complement is no solution, holds the anchor too.

A cost may also be symmetric without that shape, as size·(n - size) is, or a user's function. So it
is tried on some sets, and taken as symmetric unless one of them shows otherwise. No bound rests on
that: a complement is left out only if its own cost has been found to be the same.
"""

from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.tolerance import falls_short
from graphseg.solve.sparing import is_symmetric_by_shape, treats_the_sides_alike

# So many sets are tried, within these limits, as have this many links in all.
MIN_PROBES = 4
MAX_PROBES = 64
PROBED_LINKS = 1_000_000


def seems_symmetric(problem: Problem, likely: Mask, budget: Budget) -> bool:
    """Tell whether a likely set and some others, of all sizes, cost as their complements do."""
    if is_symmetric_by_shape(problem):
        return True
    if not treats_the_sides_alike(problem):
        return False
    # The other constraints are symmetric, and would bar most probes on both sides.
    with_slacks = problem.keeping(range(len(problem.canonical.slacks)))
    proper = (mask for mask in _probes(problem, likely, budget) if mask.any() and not mask.all())
    return all(ties_with_complement(with_slacks, mask) for mask in proper)


def ties_with_complement(problem: Problem, mask: Mask) -> bool:
    """Tell whether a set's complement is admitted, and costs the same but for rounding."""
    if not problem.admits(~mask):
        return False
    own = problem.value(mask)
    other = problem.value(~mask)
    return not (falls_short(own, other) or falls_short(other, own))


def _probes(problem: Problem, likely: Mask, budget: Budget) -> Iterator[Mask]:
    yield likely
    rng = np.random.default_rng(0)
    n_nodes = len(likely)
    n_probes = np.clip(PROBED_LINKS // (1 + problem.n_links), MIN_PROBES, MAX_PROBES)
    for count, size in enumerate(np.linspace(1, n_nodes // 2, n_probes).round()):
        if count < MIN_PROBES or budget.time_left > 0:
            yield rng.permutation(n_nodes) < size
