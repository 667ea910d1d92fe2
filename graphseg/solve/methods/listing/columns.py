"""List every part whose reduced cost is below a depth, by the Lagrangian tree.

Those are the sets that violate the prices once σ is raised by the depth. At a depth of 0 this is
exact pricing.
"""

from typing import NamedTuple

import numpy as np

from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.methods.lagrangian.branching.search import search_tree
from graphseg.solve.methods.lagrangian.check import Priced, subproblems
from graphseg.solve.methods.lagrangian.pricing import even_breaks
from graphseg.solve.methods.lagrangian.rewriting import Prices, RewritingError
from graphseg.solve.methods.listing.check import SETS_PER_BATCH, raised_by
from graphseg.solve.methods.listing.parts import Columns, Parts

# Where the cost is not convex in its mass, the range of that is halved so often.
N_HALVINGS = 3
# A list has at most so many entries, which is a byte for each part and node.
MAX_ENTRIES = 100_000_000
# It is broken off once so many parts undercut the prices.
ENOUGH_UNDERCUTTING = 30


class Listing(NamedTuple):
    """All the parts below a depth; or only some, if the first has a negative reduced cost."""

    columns: Columns
    depth: float
    priced: Priced
    n_arcs: int  # that the tree visited

    @property
    def undercuts(self) -> bool:
        """Whether some part may cost less than its price."""
        return bool(self.columns.costs.min(initial=0) < 0)


def list_parts(parts: Parts, prices: Prices, depth: float, budget: Budget) -> Steps[Listing | None]:
    """Return the list, or None if it is too long or flows cannot take the prices."""
    try:
        priced = Priced(prices.base, prices.nodes, even_breaks(parts.part, prices, N_HALVINGS))
        return (yield from _list(parts, priced, depth, budget))
    except RewritingError:
        return None


def _list(parts: Parts, priced: Priced, depth: float, budget: Budget) -> Steps[Listing | None]:
    graph = parts.part.graph
    size = graph.n_nodes + 2 * graph.n_edges
    batches: list[Columns] = []
    n_arcs = 0
    n_entries = 0
    n_undercutting = 0

    def so_far() -> Listing:
        return Listing(Columns.in_order(graph.n_nodes, batches), depth, priced, n_arcs)

    for subproblem in subproblems(parts.part, raised_by(priced, depth), parts.pairs):
        budget.charge(work.subproblem_setup(size))
        connected = subproblem._replace(connectivity=parts.connectivity)
        for batch in search_tree(connected, n_wanted=SETS_PER_BATCH):
            found = parts.priced(batch.candidates, Prices(priced.base, priced.nodes)).below(depth)
            batches.append(found)
            n_arcs += batch.n_arcs
            n_entries += found.masks.size
            budget.charge(work.lagrangian_branches(batch.n_arcs, 0, size))
            budget.charge(work.reduced_costs(len(batch.candidates), graph.n_edges))
            n_undercutting += np.count_nonzero(found.costs < 0)
            if n_undercutting >= ENOUGH_UNDERCUTTING:
                return so_far()
            if n_entries > MAX_ENTRIES:
                return None
            yield from budget.wait_for()
        if not batch.is_last:  # the tree has outgrown its stack
            return None
    return so_far()
