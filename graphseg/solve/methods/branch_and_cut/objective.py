"""What the linear program minimises.

Mostly that is the objective's variable. If the objective rises with one quotient a/b, or with the
greatest of a few, the cutoff keeps each below some t. The program then minimises the sum of the
a - t·b, as in Dinkelbach's method, and a positive minimum shows that the branch is empty. That
guides the search far better than the quotient's own relaxation does.

Either way, multiples of the rows that define the costed variables are taken off the costs. That
moves the costs to the binary variables, and spares the program those rows, which are dense.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.operators import RISES, look_up
from graphseg.solve.methods.branch_and_cut.model.boxes import Region
from graphseg.solve.methods.branch_and_cut.model.inequalities import Planes
from graphseg.solve.methods.branch_and_cut.model.program import Combination, Program
from graphseg.solve.methods.branch_and_cut.model.rows import ONE


class Quotients(NamedTuple):
    """The quotients with which the objective rises, and every result on the way from them to it."""

    numbers: list[int]  # of their variables
    results: set[int]

    @classmethod
    def of(cls, program: Program, root: Region) -> "Quotients":
        """Find them. There are none unless the objective depends on nothing else."""
        relations = {relation.result: relation for relation in program.relations}
        found = cls([], set())
        waiting = [program.objective.variable]
        while waiting:
            relation = relations.get(waiting.pop())
            if relation is None:
                return cls([], set())
            found.results.add(relation.result)
            if isinstance(relation, Combination):
                operands = [variable for variable in relation.factors if variable != ONE]
                rises = len(operands) == 1 and relation.factors[operands[0]] > 0
            elif relation.symbol == "/":
                found.numbers.append(relation.result)
                continue
            elif relation.symbol == "maximum":
                operands, rises = [relation.a, relation.b], True
            else:
                a, b = root.spans[relation.a].interval, root.spans[relation.b].interval
                has_one_operand = relation.a == relation.b or b.low == b.high
                operands = [relation.a]
                rises = has_one_operand and look_up(relation.symbol).monotonicity(a, b)[0] == RISES
            if not rises:
                return cls([], set())
            waiting += operands
        return found

    def planes(self, region: Region) -> Planes:
        """Return the planes t·b - a ≥ 0."""
        highs = region.high[self.numbers]
        slopes = np.column_stack([np.zeros(len(highs)), highs])
        return Planes(np.array(self.numbers, int), np.full(len(highs), -1), slopes)


class MovedCosts(NamedTuple):
    """Costs, after these multiples of these rows were taken off them."""

    costs: Floats
    rows: Array
    multipliers: Floats


def moved_down(program: Program, costs: Floats) -> MovedCosts:
    """Move the cost of each variable that a row defines to the variables that define it."""
    costs = costs.copy()
    ends = program.rows.sizes.cumsum()
    taken = {}
    for variable, row in reversed(list(program.definitions.items())):
        if costs[variable]:
            taken[row] = costs[variable]
            definition = program.rows.select(np.array([row]), ends)
            costs[definition.variables] -= taken[row] * definition.factors
    return MovedCosts(costs, np.fromiter(taken, int), np.fromiter(taken.values(), float))


def needed_definitions(program: Program, quotients: Quotients) -> Array:
    """Return the rows that define the variables which are limited, or are in a nonlinear row."""
    needed = {variable for variable, _ in program.limited}
    for relation in reversed(program.relations):
        if isinstance(relation, Combination):
            if relation.result in needed:
                needed.update(relation.factors)
            continue
        has_planes = relation.result not in quotients.results or relation.result in needed
        if has_planes or (relation.symbol == "/" and len(quotients.numbers) > 1):
            needed.update(relation.operands)
    return np.array([row for each, row in program.definitions.items() if each in needed], int)
