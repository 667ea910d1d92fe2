"""Parts of the search that run side by side, each with a budget and random numbers of its own."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search.multilevel import Multilevel
from graphseg.solve.parallel.sharing import map_over_jobs

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_Function: TypeAlias = Callable[[Multilevel, _Task], _Result]


def side_by_side(
    function: _Function[_Task, _Result],
    multilevel: Multilevel,
    tasks: Sequence[_Task],
    allowed: float = math.inf,
) -> list[_Result]:
    """Return ``function(multilevel, task)`` for each task, and charge the work of all.

    Each may do so much work. The results do not depend on the number of jobs.
    """
    budget = multilevel.budget
    calls = [(function, task, budget.for_a_task(allowed)) for task in tasks]
    # The kernels release the GIL, and threads need not load them again.
    done = map_over_jobs(_do, multilevel, calls, prefer="threads", time_left=budget.time_left)
    budget.charge(sum(work for _, work in done))
    return [result for result, _ in done]


def _do(
    multilevel: Multilevel, call: tuple[_Function[_Task, _Result], _Task, Budget]
) -> tuple[_Result, float]:
    function, task, budget = call
    spent_before = budget.spent
    result = function(multilevel.but(budget=budget), task)
    return result, budget.spent - spent_before
