"""Check a bound that rests on the least value of one cut, sum or ratio.

1. The objective is outer(ratio), as the solver read it.
2. No admitted set has a ratio below r, since top - r·bottom is not negative on a minimum cut.
3. The outer function meets the claim on all of the ratio's range from r on.
"""

import functools
import math
import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Floats, sealed
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.energy import CutEnergy
from graphseg.costs.compile.structure import ARGUMENT, FractionalForm, Ratio, find_fractional_form
from graphseg.costs.compile.sums import ONE, AtomSide, Sum
from graphseg.costs.numerics.rounding import Exact, Interval, enclose, nearest
from graphseg.costs.operators import FALLS, RISES, apply_exact, apply_interval, look_up
from graphseg.flow.cuts import unary_cut
from graphseg.flow.infinities import made_finite
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.regions import Boxes, spans, stays_above
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.ratio.check_nontrivial import check_nontrivial_sets
from graphseg.solve.methods.ratio.form import SUPPORTS

# Two formulas are compared at random points, with coordinates from the multiples of 1 / PRIME.
PRIME = 10**6 + 3
MAX_NUMERATOR = 10**6
# An atom with no known total is drawn at this scale.
ATOM_SCALE = 1000
# Logarithms and roots are rounded, so values that are this near count as equal.
MAX_DIFFERENCE = 1e-30


class MinRatio(NamedTuple):
    """The objective is a function of one ratio, which is at least this.

    That is its leftmost largest part which is a sum or a quotient of two. If the objective falls as
    that part rises, the ratio is its negative.
    """

    ratio: Exact

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check that no ratio is lower than stated, and no higher one costs less than claimed."""
        problem = problem.relaxed
        objective = problem.canonical.objective
        least = self.ratio

        def range_of(formula: Cost) -> Interval:
            linear = problem.canonical.linear_terms_of(formula)
            return linear.enclose(formula, spans(linear, problem))

        form = None if problem.is_opaque else find_fractional_form(objective, range_of)
        require(
            form is not None and _is_same(form, objective), "the cost is no function of one ratio"
        )
        assert form is not None

        span = range_of(form.ratio.formula)
        if not least <= span.low:
            _check_ratio(problem, form.ratio, least)
        elif np.isfinite(span.low):
            least = Fraction(float(span.low))  # below which the outer function need not rise
        if not (_rises(form.outer, span) and claim <= _value(form.outer, least) < math.inf):
            check_outer_function(form.enclose, span, least, claim)


def _value(outer: Cost, ratio: Exact) -> Exact:
    value: Exact = outer.fold(
        lambda leaf: ratio if leaf == ARGUMENT else leaf.constant, apply_exact
    )
    return value


# ---- 1. The form


def _is_same(form: FractionalForm, objective: Cost) -> bool:
    """Compare two formulas where their atoms have random values, of one sign or of both."""
    rng = random.Random(0)
    sides = {side for leaf in objective.leaves() if isinstance(leaf, Sum) for side in leaf.terms}
    for least_numerator in (1, 1, -MAX_NUMERATOR, -MAX_NUMERATOR):
        of_sum = _at_a_random_point(sides, rng, least_numerator)
        expected = objective.fold(of_sum, apply_exact)
        found = _value(form.outer, form.ratio.formula.fold(of_sum, apply_exact))
        if found != expected and not abs(nearest(found) - nearest(expected)) <= MAX_DIFFERENCE:
            return False
    return True


def _at_a_random_point(
    sides: set[AtomSide], rng: random.Random, least_numerator: int
) -> Callable[[Sum], Exact]:
    """Return what gives each sum its value, where each atom's is drawn once."""

    @functools.cache
    def of_atom(side: AtomSide) -> Fraction:
        drawn = Fraction(rng.randint(least_numerator, MAX_NUMERATOR), PRIME)
        # What both sides add up to, such as size + ~size, may have become a constant.
        has_other_side = ~side != side and ~side in sides
        total = side.atom.total if has_other_side else None
        if total is None:
            return ATOM_SCALE * drawn
        if side.complemented:
            return total - of_atom(~side)
        return (total or 1) * drawn

    return lambda leaf: leaf.value(of_atom)


# ---- 2. The least ratio


def _check_ratio(problem: Problem, ratio: Ratio, least: Exact) -> None:
    """Check that no admitted set has a lower ratio."""
    reducer = problem.canonical.reducer
    if ratio.bottom == ONE:
        check_sum(problem, reducer.energy_below(ratio.top), least)
    else:
        check_sum(problem, reducer.energy_below(ratio.excess_over(least)), Fraction())


def check_sum(problem: Problem, energy: CutEnergy, least: Exact) -> None:
    """Check a bound on a sum by one minimum cut, unless that is a trivial set."""
    require(energy.cut.min(initial=0) >= 0, "an edge is rewarded for being cut")
    energy = energy.with_exact_unary()
    finite_cut = made_finite(energy.cut, float(abs(energy.unary).sum()))
    network = problem.canonical.reducer.weighted(finite_cut)
    cut = unary_cut(network, sealed(problem.on_network(energy.unary)))
    cut.verify()

    has_infinite_edges = finite_cut is not energy.cut
    if has_infinite_edges and np.isinf(energy.cut[network.leaving(cut.mask)]).any():
        return  # even the least sum is infinite
    if energy.value(network, cut.mask) >= least:
        return
    is_admitted = problem.admits(cut.mask[: problem.graph.n_nodes])
    require(not is_admitted, "a minimum cut is lower than the proof needs")
    check_nontrivial_sets(problem, energy, least)


# ---- 3. The outer function


class _Trend(NamedTuple):
    """The range of a function of one number, and how it moves as that number rises."""

    span: Interval
    never_falls: bool
    never_rises: bool

    def through(self, direction: int) -> tuple[bool, bool]:
        """Return the same two flags, after an operator that has this monotonicity."""
        if direction == RISES:
            return self.never_falls, self.never_rises
        if direction == FALLS:
            return self.never_rises, self.never_falls
        is_constant = self.never_falls and self.never_rises
        return is_constant, is_constant


def _rises(outer: Cost, span: Interval) -> bool:
    """Tell, by the table of operators alone, whether a function never falls over a range."""

    def on_leaf(leaf: Any) -> _Trend:
        if leaf == ARGUMENT:
            return _Trend(span, never_falls=True, never_rises=False)
        return _Trend(enclose(leaf.constant), never_falls=True, never_rises=True)

    def on_operator(symbol: str, *operands: _Trend) -> _Trend:
        operator = look_up(symbol)
        directions = operator.monotonicity(operands[0].span, operands[-1].span)
        pairs = zip(operands, directions, strict=False)
        effects = [operand.through(direction) for operand, direction in pairs]
        return _Trend(
            apply_interval(symbol, *(operand.span for operand in operands)),
            never_falls=operator.is_strict and all(never_falls for never_falls, _ in effects),
            never_rises=operator.is_strict and all(never_rises for _, never_rises in effects),
        )

    return bool(outer.fold(on_leaf, on_operator).never_falls)


def check_outer_function(
    outer: Callable[[Interval], Interval], span: Interval, least: Exact, claim: float
) -> None:
    """Check that a function meets a claim on all of a range from its least argument on."""

    def least_in(boxes: Boxes) -> Floats:
        return np.asarray(outer(Interval(boxes.y_low, boxes.y_high, span.maybe_undefined)).low)

    low = max(float(span.low), nearest(least))
    high = max(low, span.high) if low < math.inf else low
    # `stays_above` halves boxes in a plane. The argument is their y, and their x stays 0.
    box = Boxes.of([(0, 0, low, high)])
    require(stays_above(claim, box, least_in), "the least cut or ratio does not give the bound")
