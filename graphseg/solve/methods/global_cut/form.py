"""The standard form: a function of one cut, with no negative weight."""

from fractions import Fraction

import numpy as np

from graphseg.costs.compile.energy import CutEnergy
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import is_a_signed_cut
from graphseg.solve.methods.ratio.form import is_of_a_sum, may_be_lopsided

SUPPORTS = (
    Feature.SET
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
)


def is_of_one_cut(problem: Problem) -> bool:
    """Tell whether the objective is a function of one cut, and no plain sum."""
    if problem.relaxed.is_opaque or is_of_a_sum(problem):
        return False
    linear = problem.relaxed.linear
    return len(linear.cuts) == 1 and not linear.masses and linear.cuts[0].min() >= 0


def energy_of_the_cut(problem: Problem) -> CutEnergy:
    """Return the objective's one cut, as an energy with no other terms."""
    no_terms = np.zeros(problem.graph.n_nodes)
    return CutEnergy(Fraction(), no_terms, no_terms, problem.relaxed.linear.cuts[0])


def accepts(problem: Problem) -> bool:
    """Tell whether the problem has the form, and a minimum cut may be of use to it."""
    return may_be_lopsided(problem) and not is_a_signed_cut(problem) and is_of_one_cut(problem)
