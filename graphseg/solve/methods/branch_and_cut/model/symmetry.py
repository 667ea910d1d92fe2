"""Whether a set may stand for its complement too, so that one node can be kept outside it."""

from collections.abc import Mapping

from graphseg.costs.algebra import Cost
from graphseg.costs.compile.formulas import complement
from graphseg.costs.compile.structure import is_symmetric
from graphseg.costs.compile.sums import AtomSide, Sum
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_cut.model.lifting import without_negligible_terms
from graphseg.solve.methods.branch_and_cut.model.program import Span


def is_mirrored(
    problem: Problem,
    objective: Cost,
    quantities: Mapping[AtomSide, int],
    spans: Mapping[int, Span],
) -> bool:
    """Tell whether the complement of each solution is a point of the program, at the same cost."""
    canonical = problem.canonical
    if not (problem.proper and problem.free.all() and is_symmetric(objective)):
        return False
    if {~side for side in canonical.connected} != set(canonical.connected):
        return False

    def limits_a_mass_evenly(slack: Cost) -> bool:
        """Tell whether all that the program keeps of a slack is a range around half a mass."""
        if not isinstance(slack, Sum):
            return False
        atoms = {side.atom for side in without_negligible_terms(slack).terms}
        if len(atoms) != 1:
            return False
        (atom,) = atoms
        variable = quantities.get(AtomSide(atom))
        return variable is not None and sum(spans[variable]) == atom.total

    slacks = set(canonical.slacks)
    return all(
        complement(slack) in slacks or limits_a_mass_evenly(slack) or is_symmetric(slack)
        for slack in slacks
    )
