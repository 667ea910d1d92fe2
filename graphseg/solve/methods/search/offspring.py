"""One new member of a population, from a recipe. Any thread or process can follow one."""

import math
from typing import NamedTuple

import attrs

from graphseg.solve.methods.search.leiden import until_settled
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.mutations import MUTATIONS
from graphseg.solve.methods.search.options import Mutation, Start
from graphseg.solve.methods.search.recombination import combine, crossover
from graphseg.solve.methods.search.starts import make_start

# The temperatures of an offspring are the usual ones times a factor that is drawn from this range.
TEMPERATURE_FACTORS = (0.8, 2.0)


class Recipe(NamedTuple):
    """A start, which is combined with any parent; a mutation of one; or else their combination."""

    heuristic: Start | Mutation | None
    parents: tuple[Found, ...]  # the best first
    rounds: float  # of annealing


def offspring(multilevel: Multilevel, recipe: Recipe) -> Found:
    """Return labels that are no worse than any parent.

    They depend on the budget's random numbers and its deadline, but not on what it has spent.
    """
    heuristic, parents, rounds = recipe
    multilevel = _for_one_offspring(multilevel, rounds)
    multilevel.charge(0)  # a heuristic that finds nothing to do must still use its share up
    if heuristic is None:
        return combine(multilevel, *parents, always_anneals=True)
    if isinstance(heuristic, Mutation):
        (parent,) = parents
        return crossover(multilevel, parent, MUTATIONS[heuristic](multilevel, parent))

    found = make_start(multilevel, heuristic)
    objective = multilevel.objective
    if objective.is_set and not objective.is_a_glass:
        found = multilevel.refine_by_flows(found)
    if multilevel.parts is None:  # one iteration leaves a start too poor to be a parent
        found = until_settled(multilevel, found.labels)
    if not parents:
        return found
    if not multilevel.budget.has_time_for(multilevel.budget.spent):
        return crossover(multilevel, parents[0], found)
    # Only the start is slow. Its combination has few nodes that may move.
    brief = multilevel.but(rounds=multilevel.options.rounds)
    return combine(brief, *parents, found, always_anneals=True)


def _for_one_offspring(multilevel: Multilevel, rounds: float) -> Multilevel:
    factor = multilevel.rng.uniform(*TEMPERATURE_FACTORS)
    options = attrs.evolve(
        multilevel.options,
        min_temperature=factor * multilevel.options.min_temperature,
        max_temperature=factor * multilevel.options.max_temperature,
    )
    return multilevel.but(budget=multilevel.budget.child(math.inf), rounds=rounds, options=options)
