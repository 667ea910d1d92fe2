"""Look for violated inequalities of each family, and add them to the relaxation."""

import numpy as np

from graphseg._arrays import Floats
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.branch_and_cut.cuts.cycles import violated_cycles
from graphseg.solve.methods.branch_and_cut.cuts.planes import PlaneSearch
from graphseg.solve.methods.branch_and_cut.cuts.separators import SeparatorSearch
from graphseg.solve.methods.branch_and_cut.model.boxes import Region
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.relaxation import Relaxation
from graphseg.solve.methods.branch_and_cut.rounding import nearest_sides

# Cycles are sought only if some edge is cut by this much more than its ends' labels explain.
MIN_EXCESS = 1e-4


class Separation:
    """The searches of one model."""

    def __init__(self, model: Model, relaxation: Relaxation, root: Region) -> None:
        """Prepare each search."""
        self._model = model
        self._relaxation = relaxation
        self.planes = PlaneSearch(model.program, root, left_out=relaxation.quotients.results)
        self._separators = [SeparatorSearch(each) for each in model.connections]

    def add_planes(self, point: Floats, region: Region, is_whole: bool, budget: Budget) -> int:
        """Add violated planes, and count them."""
        budget.charge(work.planes(self.planes.n_needed))
        return self._relaxation.add_planes(self.planes.violated(point, region, is_whole))

    def add_cuts(self, point: Floats, budget: Budget) -> int:
        """Add violated separators and cycles, and count them."""
        n_added = 0
        for search in self._separators:
            separators, n_arcs = search.violated(point)
            budget.charge(work.separation(len(point), n_arcs))
            n_added += self._relaxation.add_cuts(separators)

        graph = self._model.cut_graph
        is_cut = graph.is_cut.at(point).clip(0, 1)
        if not self._may_violate_a_cycle(point, is_cut):
            return n_added
        sides = nearest_sides(graph, is_cut) if graph.is_two_way else np.zeros(graph.n_nodes, bool)
        cycles, n_arcs = violated_cycles(graph, is_cut, sides, budget.rng.permutation(len(is_cut)))
        budget.charge(work.separation(len(is_cut), n_arcs))
        return n_added + self._relaxation.add_cuts(cycles)

    def _may_violate_a_cycle(self, point: Floats, is_cut: Floats) -> bool:
        """The distances between the nodes' shares of the labels meet every cycle inequality."""
        graph, labels = self._model.cut_graph, self._model.labels
        if labels is None:
            return len(is_cut) > 0
        shares = point[labels]
        if graph.is_two_way:
            inside = np.append(shares, 0.0)  # for the extra node
            shares = np.column_stack([inside, 1 - inside])
        distances = abs(shares[graph.tails] - shares[graph.heads]).sum(axis=1) / 2
        return bool((is_cut - distances).max(initial=0) > MIN_EXCESS)
