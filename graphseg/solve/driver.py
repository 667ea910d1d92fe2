"""Run the methods that apply, one after another, until a bound meets the best set."""

import math
from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Mask
from graphseg.costs.operators import look_up
from graphseg.costs.rounding import TINY, nearest, round_down
from graphseg.costs.sums import Sum
from graphseg.solve.methods import METHODS, Attempt, Method
from graphseg.solve.problem import Problem
from graphseg.solve.settings import Settings
from graphseg.solve.solution import Guarantee, InfeasibleError, Solution
from graphseg.solve.tolerance import falls_short


def solve(
    problem: Problem,
    settings: Settings,
    methods: Sequence[Method] = METHODS,
    starts: Sequence[Mask] = (),
) -> Solution:
    """Return the best set and the best bound of some methods. The value may be +inf."""
    best, found = problem.best(*starts), list(starts)
    proven, finder = Attempt(), ""
    for method in methods:
        if not method.applies(problem, settings):
            continue
        attempt = method.run(problem, settings, [best, *found])
        if attempt.mask is not None:
            found.append(attempt.mask)
            before, best = best, problem.best(attempt.mask, best)
            if not finder or not np.array_equal(before, best):
                finder = method.name
        if attempt.lower_bound > proven.lower_bound or proven.evidence is None:
            proven = attempt
        exact = problem.normal.value(best)
        if not falls_short(proven.lower_bound, value := nearest(exact)):
            break
    if proven.lower_bound >= round_down(exact):
        proven = proven._replace(lower_bound=value)
    # That a cost is not negative goes without saying.
    if proven.lower_bound == 0 < value:
        proven = Attempt()
    return Solution(
        best,
        value,
        proven.lower_bound,
        finder or method.name,
        proven.proof,
        problem,
        proven.evidence,
    )


def checked(solution: Solution) -> Solution:
    """Return a solution that can be handed to a user, or raise what is wrong with it."""
    problem, exact = solution.problem, solution.problem.normal.value(solution.mask)
    if exact == math.inf:
        raise _infeasibility(solution)
    if exact and not TINY <= abs(solution.value) < math.inf:
        raise ValueError("the least cost overflows or underflows a float; rescale the weights")
    if solution.guarantee is not Guarantee.EXACT and _leaves_the_floats(problem, solution.mask):
        raise ValueError("part of the cost overflows or underflows a float; rescale the weights")
    return solution


def _infeasibility(solution: Solution) -> InfeasibleError:
    problem, is_proved = solution.problem, solution.lower_bound == math.inf
    cost, graph = problem.normal.cost, problem.graph
    wanted = ", ".join([*map(str, cost.constraints), f"{cost.objective} < inf"])
    message = f"{'no set meets' if is_proved else 'no set was found that meets'} {wanted}"
    for atom in problem.normal.atoms.values():
        if (
            atom.never_cut is not None
            and (cut := atom.never_cut & graph.leaving(solution.mask)).any()
        ):
            message += f"; the infinite edge {graph.edge_name(int(cut.argmax()))} is in the way"
            break
    if not (is_proved or problem.normal.is_opaque):
        message += "; one may exist, and time_limit= searches further"
    return InfeasibleError(message, is_proved)


def _leaves_the_floats(problem: Problem, mask: Mask) -> bool:
    """Tell whether the search, which works in floats, was blind at this set."""

    def on_step(symbol: str, *operands: float) -> float:
        row = look_up(symbol)
        return row.value(operands[0], operands[-1])  # type: ignore[no-any-return]

    def on_leaf(leaf: Sum) -> float:
        return np.float64(nearest(problem.normal.value_of(leaf, mask)))

    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            problem.normal.formula.fold(on_leaf, on_step)
    except FloatingPointError:
        return True
    return False
