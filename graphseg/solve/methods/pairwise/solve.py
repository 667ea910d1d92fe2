"""Solve a model by one minimum cut if its table allows, and else by moves and their dual."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array
from graphseg.costs.compile.energy import CutEnergy
from graphseg.costs.numerics.rounding import round_down
from graphseg.flow.cuts import unary_cut
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Attempt, Bounding, Method, pauses
from graphseg.solve.methods.pairwise.check import LabelPrices
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.pairwise.convex import by_steepest_descent, slopes_of
from graphseg.solve.methods.pairwise.form import SUPPORTS, Model, accepts, model_of
from graphseg.solve.methods.pairwise.layers import by_layers, layering_of
from graphseg.solve.methods.pairwise.scaling import ScalingSolver


def by_moves(problem: Problem, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Minimise the unary terms plus what the edges pay, whatever the constraints.

    Memory is about 16 bytes for each label and edge, and 32 for each label and node.
    """
    model = model_of(problem)
    if not model.is_potts and model.unary.min(axis=1).max() == np.inf:
        yield _proved_by(problem, None, Messages.of_zeros(model.edges), "a node has no label left")
        return
    solver = ScalingSolver(model, budget)
    if model.is_potts and problem.n_parts == 2:
        best.offer(solver.labels)  # in case the cut overruns a time limit
        attempt = Attempt()
        with budget.cut_off(problem.n_links):
            attempt = _by_one_cut(model)
        yield attempt
        return

    for start in best.candidates:
        solver.offer(start)
    if not model.is_potts:
        for attempt in _if_convex(problem, model, budget):
            solver.offer(attempt.labels)
            yield attempt
    solver.run()
    yield _attempt_of(problem, solver)
    yield from _in_extra_time(problem, solver, budget)


def _if_convex(problem: Problem, model: Model, budget: Budget) -> Iterator[Attempt]:
    """Solve a convex table by flows. If rounding leaves one proof short, the next is tried."""
    slopes = slopes_of(model)
    solved = None
    if slopes is not None:
        with budget.cut_off(problem.n_links):
            solved = by_steepest_descent(model, slopes)
    if solved is not None:
        yield _proved_by(problem, *solved, "a flow shows that no set gains by a step up or down")

    layering = layering_of(model)
    solved = None
    if layering is not None and budget.has_time_for(work.layered_cut(layering.n_arcs)):
        with budget.cut_off(problem.n_links):
            solved = by_layers(model, layering)
    if solved is not None:
        yield _proved_by(problem, *solved, "a maximum flow, through a layer for each label")


def _in_extra_time(problem: Problem, solver: ScalingSolver, budget: Budget) -> Iterator[Attempt]:
    """Carry on the solver's last search, for as long as a time limit allows."""
    search = solver.search
    if search is None:
        return
    yield from pauses(budget.wait_for_extra_time())
    while search.is_open:
        for _ in budget.wait_for(search.round_work):
            solver.take_from_search()
            yield _attempt_of(problem, solver)
        budget.charge(search.round_work)
        with search.cut_off():
            search.retry()
    solver.take_from_search()
    yield _attempt_of(problem, solver)


def _attempt_of(problem: Problem, solver: ScalingSolver) -> Attempt:
    certificate = solver.certificate
    if isinstance(certificate, Messages):
        return _proved_by(problem, solver.labels, certificate, "a dual, by message passing")
    proof = "a Lagrangian dual, with a minimum cut for each label"
    return Attempt(solver.labels, round_down(solver.lower_bound), proof, certificate)


def _proved_by(problem: Problem, labels: Array | None, messages: Messages, proof: str) -> Attempt:
    """Claim just what the checker finds, since messages are made with no care for rounding."""
    return Attempt(labels, round_down(messages.bound(problem)), proof, messages)


def _by_one_cut(model: Model) -> Attempt:
    """Find the nodes of label 1. Terms are rounded down, so the bound holds if they cancel."""
    outside, inside = model.unary.T
    stays_out = np.isinf(inside)
    stays_in = np.isinf(outside)
    # A node with no choice pays its finite term on either side.
    energy = CutEnergy(
        constant=Fraction(),
        inside=np.where(stays_out, outside, inside),
        outside=np.where(stays_in, inside, outside),
        cut=model.graph.weights,
    ).without_negative_nodes()
    unary = np.select([stays_out, stays_in], [np.inf, -np.inf], energy.unary)
    mask = unary_cut(model.graph, unary).mask
    bound = round_down(energy.value(model.graph, mask))
    return Attempt(mask, bound, "a maximum flow meets it", LabelPrices(None))


PAIRWISE = Method(
    name="expansion moves",
    run=by_moves,
    accepts=accepts,
    promise="EXACT for a cut of two labels or a convex table, else BOUNDED by a Lagrangian dual",
    key="pairwise",
    supports=SUPPORTS,
    bounding=Bounding.IGNORES_CONSTRAINTS,
)
