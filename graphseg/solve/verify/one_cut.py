"""Check a bound that rests on the least value of one cut, sum or ratio."""

import math
from collections.abc import Callable
from fractions import Fraction

import attrs
import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.reduction import Reduced
from graphseg.costs.rounding import Exact, Interval, nearest
from graphseg.costs.structure import Core
from graphseg.costs.sums import ONE
from graphseg.flow.cuts import unary_cut
from graphseg.flow.infinities import made_finite
from graphseg.solve.problem import Problem
from graphseg.solve.verify.regions import require, spans, stays_above


def check_least_cut(problem: Problem, least: Exact, claim: float) -> None:
    """Check that no cut is lighter than `least`, and no heavier one costs less than claimed."""
    basis, nothing = problem.basis, np.zeros(problem.graph.n_nodes)
    require(len(basis.cuts) == 1 and not basis.masses, "the cost is no function of one cut")
    _check_sum(problem, Reduced(Fraction(), nothing, nothing, basis.cuts[0]), least)
    span = spans(basis, problem)[0][0]
    _check_outer(lambda cut: basis.enclose(problem.normal.formula, [[cut]]), span, least, claim)


def check_least_ratio(problem: Problem, core: Core, least: Exact, claim: float) -> None:
    """Check that no ratio is lower than `least`, and that no higher one costs less than claimed."""
    (top, bottom), lowered = core.ratio, problem.normal.reducer.lowered
    basis = problem.normal.basis_of(core.ratio.formula)
    span = basis.enclose(core.ratio.formula, spans(basis, problem))
    if least > span.low and bottom == ONE:
        _check_sum(problem, lowered(top), least)
    elif least > span.low:
        _check_sum(problem, lowered(core.ratio.excess_over(least)), Fraction())
    if not core.least(least) >= claim:
        _check_outer(core.enclose, span, least, claim)


def _check_sum(problem: Problem, terms: Reduced, least: Exact) -> None:
    """Divide the admitted sets by pins, until each part's minimum cut is not a trivial set."""
    require(terms.cut.min(initial=0) >= 0, "an edge is rewarded for being cut")
    terms, network = terms.without_negative_nodes(), problem.normal.reducer.network
    weighted = network.with_weights(made_finite(terms.cut, float(abs(terms.unary).sum())))
    parts = [problem]
    while parts:
        part = parts.pop()
        cut = unary_cut(weighted, part.pinned(terms.unary))
        cut.verify()
        is_infinite = np.isinf(terms.cut[network.leaving(cut.mask)]).any()
        if is_infinite or terms.value(network, cut.mask) >= least:
            continue
        require(not problem.admits(cut.mask), "a minimum cut is lower than the proof needs")
        if part.free.any():
            node = np.arange(network.n_nodes) == part.free.argmax()
            halves = [
                attrs.evolve(part, include=part.include | node),
                attrs.evolve(part, exclude=part.exclude | node),
            ]
            # The half that still holds the trivial set waits, so that few parts are kept.
            parts += halves if cut.mask.any() else halves[::-1]


def _check_outer(
    outer: Callable[[Interval], Interval], span: Interval, least: Exact, claim: float
) -> None:
    def lows(boxes: Floats) -> Floats:
        return np.asarray(outer(Interval(boxes[2], boxes[3], span.doubtful)).low)

    low = max(nearest(least), float(span.low))
    box = np.array([[0, 0, low, max(low, span.high) if low < math.inf else low]]).T
    require(stays_above(claim, box, lows), "the least cut or ratio does not give the bound")
