"""A maximum over k parts is at least their mean, which is a sum of what each part pays."""

from fractions import Fraction

import attrs

from graphseg.costs.compile.formulas import join
from graphseg.costs.compile.structure import expanded_terms
from graphseg.costs.compile.sums import Sum
from graphseg.costs.partition.cost import as_scaled_argument
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem, standard_form


@standard_form
def averaged(problem: Problem) -> Problem | None:
    """Return the relaxation with means, if the coupling is a sum of positive multiples of maxima.

    It drops the constraints on the coupling.
    """
    coupling = problem.coupling
    if Feature.MAXIMUM_OVER_PARTS not in problem.features or problem.may_be_empty:
        return None
    assert coupling is not None and problem.n_parts is not None
    objective = problem.canonical.objective
    for term in expanded_terms(coupling.outer):
        multiple = as_scaled_argument(term)
        if multiple is None or multiple.argument is None or multiple.factor <= 0:
            return None
        if not coupling.is_maximum[multiple.argument]:
            return None
        share = Sum(multiple.factor / Fraction(problem.n_parts))
        mean = join("*", share, coupling.terms[multiple.argument])
        objective = mean if objective == Sum() else join("+", objective, mean)
    canonical = attrs.evolve(problem.canonical, objective=objective)
    return attrs.evolve(problem, canonical=canonical, coupling=None, core=None)
