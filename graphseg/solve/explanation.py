"""A problem, and the methods that would be tried on it, in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphseg._counts import counted
from graphseg.costs.algebra import Cost, Operation
from graphseg.costs.compile.formulas import Argument, written
from graphseg.costs.compile.sums import ONE
from graphseg.costs.functions import max_over_parts, sum_over_parts
from graphseg.costs.partition.cost import PartitionCost
from graphseg.solve.core.problem import Problem
from graphseg.solve.driver import in_order_of_starting, reduced
from graphseg.solve.method import Method
from graphseg.solve.methods.pairwise.convex import slopes_of
from graphseg.solve.methods.pairwise.form import model_of
from graphseg.solve.methods.pairwise.layers import layering_of
from graphseg.solve.methods.ratio.form import fractional_form_of

HEADING_WIDTH = 11


class _Line(NamedTuple):
    heading: str
    text: str

    def __str__(self) -> str:
        return f"{self.heading}:".ljust(HEADING_WIDTH) + self.text


def explanation(cost: Cost, problem: Problem, methods: Sequence[Method], is_timed: bool) -> str:
    """Return the lines that `explain` prints for a cost, which a call has posed as this problem."""
    lines = [_Line("cost", str(cost))]
    if problem.core:
        problem = problem.core.problem
        lines.append(_Line("core", str(problem.cost.objective)))
    if problem.pairwise:
        lines.append(_Line("each edge", "its weight times the table's entry for its labels"))
    elif problem.reading:
        lines += _payments(problem.reading)
    if problem.reading and problem.reading.label_slacks:
        lines.append(_Line("shares", "each label has a limit of its own"))
    if reduced(problem) is not problem:
        n_nodes = problem.graph.n_nodes
        problem = reduced(problem)
        lines.append(_Line("merged", f"{n_nodes} nodes into {problem.graph.n_nodes}"))
    lines.append(_Line("structure", _structure(problem.relaxed)))
    lines += _promises(problem, methods, is_timed)
    lines += _notes(problem)
    return "\n".join(map(str, lines))


def _payments(reading: PartitionCost) -> Iterator[_Line]:
    """Say what each part of a partition pays, and what they pay together."""
    atoms = reading.each.atoms
    yield _Line("each part", str(written(reading.each.objective, atoms)))
    if reading.coupling is None:
        return
    sums = [
        (max_over_parts if is_maximum else sum_over_parts)(written(term, atoms))
        for term, is_maximum in zip(
            reading.coupling.terms, reading.coupling.is_maximum, strict=True
        )
    ]
    outer = reading.coupling.outer.fold(
        lambda leaf: sums[leaf.index] if isinstance(leaf, Argument) else written(leaf, atoms),
        lambda symbol, *operands: Operation(symbol, operands),
    )
    yield _Line("and once", str(outer))


def _structure(problem: Problem) -> str:
    if problem.pairwise:
        return _structure_of_a_table(problem)
    if problem.is_opaque:
        return "a function that can only be called"
    n_cuts = len(problem.linear.cuts)
    n_masses = len(problem.linear.masses)
    if n_cuts == 1 and n_masses == 0:
        return "a function of one cut"
    form = fractional_form_of(problem) if problem.is_set else None
    if form is None:
        return f"a function of {counted(n_cuts, 'cut')} and {counted(n_masses, 'modular term')}"
    sums = "a sum" if form.ratio.bottom == ONE else "a ratio of two sums"
    outer = "a function of " if len(form.outer.program) > 1 else ""
    return f"{outer}{sums} of cuts and modular terms"


def _structure_of_a_table(problem: Problem) -> str:
    model = model_of(problem)
    if slopes_of(model) is not None:
        return "a convex table, and convex unary terms"
    if layering_of(model) is not None:
        return "a convex table"
    return "a table that is not convex, or has too many layers for one cut"


def _promises(problem: Problem, methods: Sequence[Method], is_timed: bool) -> Iterator[_Line]:
    """List the methods, up to the first that is sure to solve the problem."""
    heading = "method"
    for method in in_order_of_starting(methods, problem, is_timed):
        yield _Line(heading, f"{method.name}: {method.promise}")
        if method.promise == "EXACT":
            return
        heading = "or else"


def _notes(problem: Problem) -> Iterator[_Line]:
    if problem.is_set and problem.canonical.is_constrained:
        yield _Line("note", "a cut method is exact only if its set meets the constraints")
    if problem.is_as_written and _favours_everything(problem):
        yield _Line(
            "note",
            "the whole graph costs nothing, so nearly everything minimises this; "
            "seeds (include and exclude) or a volume cap (subject_to) make it useful",
        )


def _favours_everything(problem: Problem) -> bool:
    if problem.is_opaque or problem.exclude.any() or not problem.linear.masses:
        return False
    return problem.value(np.ones(problem.graph.n_nodes, bool)) == 0
