"""How the work of a proof is shared out."""

from collections.abc import Sequence

import numpy as np

from graphseg._arrays import Mask
from graphseg.costs.rounding import Interval
from graphseg.flow.infinities import made_finite
from graphseg.solve.bounds.ranges import Column, Pins, column_ranges
from graphseg.solve.bounds.tree import Tree
from graphseg.solve.evidence import Branching, Relaxation
from graphseg.solve.problem import Problem
from graphseg.solve.settings import Settings

WORK = 3_000_000


def plain_relaxations(problem: Problem, value: float) -> list[Relaxation]:
    """Pair the first cut that a flow can take with each of the first few masses."""
    basis = problem.basis
    cut = next((k for k, terms in enumerate(basis.cuts) if terms.min() >= 0), None)
    if cut is None:
        return []
    weights = np.minimum(made_finite(basis.cuts[cut]), 1024 * _heaviest_cut(problem, cut, value))
    network = basis.network.with_weights(weights)
    masses: Sequence[int | None] = [k for k, terms in enumerate(basis.masses) if terms.min() >= 0][
        :3
    ]
    return [Relaxation(cut, mass, network) for mass in masses or [None]]


def _heaviest_cut(problem: Problem, column: int, value: float) -> float:
    """Return a cut above which no set beats a value. Far heavier edges would only add rounding."""
    basis, pins = problem.basis, Pins(problem.include, problem.exclude, not problem.proper)
    cuts, masses = ([Column(terms) for terms in kind] for kind in (basis.cuts, basis.masses))
    ranges = column_ranges(basis.network, cuts, masses, pins)
    _, most, doubtful = ranges[0][column]
    trials = most * 0.25 ** np.arange(100)
    ranges[0][column] = Interval(trials, most, doubtful)
    is_too_heavy = basis.enclose(problem.normal.formula, ranges).low >= value
    return float(trials.min(initial=np.inf, where=is_too_heavy & (trials > 0)))


def prove(problem: Problem, start: Mask, settings: Settings) -> tuple[Mask, float, str, Branching]:
    """Return the best set, a bound, its source in words, and the evidence."""
    relaxations = plain_relaxations(problem, problem.value(start))
    tree = Tree(problem, relaxations, start, min(settings.enumerate_up_to, 14))
    work = (problem.graph.n_edges + 300 * len(problem.normal.formula.program) + 3000) * max(
        1, len(relaxations)
    )
    left = max(1, WORK // work)
    while tree.can_grow and (left > 0 if settings.deadline is None else settings.time_left > 0):
        tree.grow()
        left -= 1
    return tree.best, tree.bound, "branch and bound", tree.evidence()
