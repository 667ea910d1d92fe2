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
from graphseg.solve.methods.roof_dual.persistency import DECIDED, persistency

# If one component has more than this share of the free nodes, the problem is no easier than it was.
MAX_SHARE_LEFT = 0.9


class Roof(NamedTuple):
    """Labels that are best outside the wide components, and a bound without their residuals."""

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
    flows, labels, component = persistency(cut)
    bound = cut.roof(flows)
    left = np.flatnonzero(component != DECIDED)
    if not len(left):
        return Roof(labels, bound, RoofDual.of(cut, flows, left), [])

    (residual,) = cut.residuals(flows, [left])
    labels[left] = residual.unary < 0  # a guess, in case no method gets to them
    allowed = work.ELIMINATION.of(problem.n_links)
    order, wide = _narrow_and_wide(residual, component[left], allowed)
    eliminated = left[order]
    if len(eliminated):
        (narrow,) = cut.residuals(flows, [eliminated])
        labels[eliminated], least = eliminate(narrow)
        bound += least
    certificate = RoofDual.of(cut, flows, eliminated)
    return Roof(labels, bound, certificate, [left[nodes] for nodes in wide])


def _narrow_and_wide(cut: SignedCut, component: Array, allowed: float) -> tuple[Array, list[Array]]:
    """Return the nodes that some work can eliminate, in order, and each other component."""
    order = narrow_order(cut, component)
    works = work.TABLE_ENTRY * np.bincount(component[order], table_entries(cut, order))
    cheapest_first = np.argsort(works, kind="stable")
    is_narrow = np.empty(len(works), bool)
    is_narrow[cheapest_first] = works[cheapest_first].cumsum() <= allowed
    is_eliminated = is_narrow[component[order]]
    others = order[~is_eliminated]
    starts = np.flatnonzero(np.diff(component[others], prepend=DECIDED))
    wide = [np.sort(nodes) for nodes in np.split(others, starts)[1:]]
    return order[is_eliminated], sorted(wide, key=len)


ROOF_DUAL = Method(
    name="roof duality",
    run=by_roof_dual,
    accepts=accepts,
    promise="EXACT if what one flow leaves undecided is narrow, or the other methods prove it",
    key="roof_dual",
    supports=SUPPORTS,
    bounding=Bounding.IGNORES_CONSTRAINTS,
)
