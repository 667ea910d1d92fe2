"""Find the roof dual, and solve the components that are narrow enough to eliminate."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._counts import counted
from graphseg.costs.numerics.rounding import round_down
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.method import Attempt, Bounding, Method, cut_off_when_late
from graphseg.solve.methods.roof_dual.check import Component, RoofDual
from graphseg.solve.methods.roof_dual.elimination import eliminate, narrow_order, table_entries
from graphseg.solve.methods.roof_dual.form import SUPPORTS, SignedCut, accepts, signed_cut_of
from graphseg.solve.methods.roof_dual.persistency import DECIDED, Persistency, persistency

# If one component has more than this share of the free nodes, the problem is no easier than it was.
MAX_SHARE_LEFT = 0.9


class Roof(NamedTuple):
    """The labels of all nodes outside the wide components, and a bound with no residual of those."""

    labels: Mask
    bound: Fraction
    certificate: RoofDual
    wide: list[Array]  # the nodes of each, the smallest first

    def simplifies(self, problem: Problem) -> bool:
        """Tell whether what is left is better solved in place of the whole problem."""
        n_left = max(map(len, self.wide), default=0)
        return bool(n_left <= MAX_SHARE_LEFT * np.count_nonzero(problem.free))

    def attempt(
        self, labels: Mask | None, gain: Fraction = Fraction(), bounded: tuple[Component, ...] = ()
    ) -> Attempt:
        """State the bound, to which some of the wide components may add a gain."""
        proof = "roof duality gives the bound"
        if bounded:
            proof += f", with proofs for {counted(len(bounded), 'component')}"
        certificate = self.certificate._replace(components=bounded)
        return Attempt(labels, round_down(self.bound + gain), proof, certificate)


@cut_off_when_late
def by_roof_dual(problem: Problem, best: Incumbent, budget: Budget) -> Attempt:
    """Bound the cost, and offer the labels unless few are decided."""
    roof = roof_of(problem)
    return roof.attempt(roof.labels if roof.simplifies(problem) else None)


@standard_form
def roof_of(problem: Problem) -> Roof:
    """Return all that the flow and elimination find."""
    cut = signed_cut_of(problem)
    found = persistency(cut)
    eliminated, wide = _narrow_and_wide(cut, found)
    labels = found.labels
    bound = cut.roof(found.flows)
    if len(eliminated):
        (narrow,) = cut.residuals(found.flows, [eliminated])
        labels[eliminated], least = eliminate(narrow)
        bound += least
    return Roof(labels, bound, RoofDual(found.flows, eliminated), wide)


def _narrow_and_wide(cut: SignedCut, found: Persistency) -> tuple[Array, list[Array]]:
    """Return the nodes to eliminate, in order, and those of each other component."""
    left = np.flatnonzero(found.component != DECIDED)
    if not len(left):
        return left, []
    component = found.component[left]
    (residual,) = cut.residuals(found.flows, [left])
    order = narrow_order(residual, component)
    works = work.TABLE_ENTRY * np.bincount(component[order], table_entries(residual, order))

    cheapest_first = np.argsort(works, kind="stable")
    is_narrow = np.empty(len(works), bool)
    is_narrow[cheapest_first] = works[cheapest_first].cumsum() <= work.ELIMINATION.of(len(cut.tails))
    is_eliminated = is_narrow[component[order]]
    others = order[~is_eliminated]
    starts = np.flatnonzero(np.diff(component[others], prepend=DECIDED))
    wide = [np.sort(nodes) for nodes in np.split(left[others], starts)[1:]]
    return left[order[is_eliminated]], sorted(wide, key=len)


ROOF_DUAL = Method(
    name="roof duality",
    run=by_roof_dual,
    accepts=accepts,
    promise="EXACT if what one flow leaves undecided is narrow, or the other methods prove it",
    key="roof_dual",
    supports=SUPPORTS,
    bounding=Bounding.IGNORES_CONSTRAINTS,
)
