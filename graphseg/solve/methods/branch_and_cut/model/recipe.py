"""The choices that turn a problem into one of its models. Any choice gives a valid model."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from graphseg._arrays import Array
from graphseg.costs.algebra import Cost, Operation
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.model.labels import model_of_a_partition, model_of_a_set
from graphseg.solve.methods.branch_and_cut.model.numbering import NONE_STATED, Stated
from graphseg.solve.methods.branch_and_cut.model.pairs import (
    model_of_a_multicut,
    model_of_a_signed_cut,
)
from graphseg.solve.methods.branch_and_cut.model.program import UnmodelledError

# A minimum of more operands is modelled as one formula.
MAX_ALTERNATIVES = 4


class Recipe(NamedTuple):
    """Whether the encoding is by pairs, and the order of the nodes as roots."""

    is_by_pairs: bool
    order: Array

    def models(self, problem: Problem, stated: Sequence[Stated] = ()) -> list[Model]:
        """Return models, of which at least one holds each solution at no more than its cost.

        The numbers of each one's variables may be stated.
        """
        numbers = itertools.chain(stated, itertools.repeat(NONE_STATED))
        if self.is_by_pairs:
            model_of = model_of_a_signed_cut if problem.is_set else model_of_a_multicut
            return [model_of(problem, next(numbers))]
        if problem.is_set:
            objectives = _alternatives(problem.canonical.objective)
            return [model_of_a_set(problem, each, self.order, next(numbers)) for each in objectives]
        if problem.n_parts is None:
            raise UnmodelledError
        return [model_of_a_partition(problem, self.order, next(numbers))]


def _alternatives(objective: Cost) -> list[Cost]:
    """Return the operands of a minimum, each of which can be minimised by itself."""
    waiting = [objective]
    found: list[Cost] = []
    while waiting and len(found) + len(waiting) <= MAX_ALTERNATIVES:
        formula = waiting.pop()
        if isinstance(formula, Operation) and formula.symbol == "minimum":
            waiting += reversed(formula.operands)
        else:
            found.append(formula)
    return [objective] if waiting else found
