"""The nested sets of `chain`: the minimisers of a parametric cut, or a sweep from the seeds.

If no slope is negative, the smallest minimisers of

    cut(S) + offset(S) - μ·slope(S)

grow with μ, and one parametric maximum flow finds them all (Gallo, Grigoriadis and Tarjan, 1989).
For a ratio top / bottom, the sum top - λ·bottom often has that form. Otherwise the nodes join in
the order of their personalised PageRank (Andersen, Chung and Lang, 2006).
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.linear import PROPORTIONAL
from graphseg.costs.compile.rationals import Rationals
from graphseg.costs.compile.sums import AtomSide
from graphseg.costs.constraints import ALLOWANCE
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.methods.ratio.dinkelbach import min_ratio
from graphseg.solve.methods.ratio.form import fractional_form_of
from graphseg.solve.methods.search.locality import (
    Neighbourhood,
    can_be_confined,
    outward_orders,
    outward_sweep,
)


class ParametricObjective(NamedTuple):
    """cut(S) + offset(S) - μ·slope(S), with no negative term in the cut or the slope."""

    cut: Floats
    offset: Floats
    slope: Floats

    @property
    def is_degenerate(self) -> bool:
        """Whether all nodes turn at one μ, so that the minimisers leap to the whole graph."""
        return _is_multiple(self.offset, self.slope)


class SizeLimits(NamedTuple):
    """The most volume, and the most nodes, that a set may have."""

    volume: float
    size: float

    def allows_volume(self, volumes: Floats) -> Mask:
        """Tell which volumes are within the limit, but for rounding."""
        return volumes <= self.volume * (1 + ALLOWANCE)


@standard_form
def parametric_objective(problem: Problem) -> ParametricObjective | None:
    """Write top - λ·bottom as a parametric cut, if the cost is a ratio that allows it."""
    form = fractional_form_of(problem)
    if form is None or not form.ratio.bottom.terms:
        return None
    top = problem.canonical.reducer.energy_below(form.ratio.top)
    bottom = problem.canonical.reducer.energy_below(form.ratio.bottom)
    is_infinite = np.isinf(top.cut + bottom.cut)
    top_cut = np.where(is_infinite, 0, top.cut)
    bottom_cut = np.where(is_infinite, 0, bottom.cut)

    if not bottom_cut.any():
        cut = top_cut
        offset = top.unary
        slope = bottom.unary
    elif _is_multiple(top_cut, bottom_cut):
        # As in size / within, where within = volume - cut. The negated denominator gives the cut,
        # and the slope is the combination of the two sums that has no cut.
        cut = -bottom_cut
        offset = -bottom.unary
        slope = top.unary - _factor(top_cut, bottom_cut) * bottom.unary
    else:
        return None

    if cut.min(initial=0) < 0 or not slope.any() or slope.min() < 0 < slope.max():
        return None
    return ParametricObjective(np.where(is_infinite, np.inf, cut), offset, abs(slope))


def nested_sets(problem: Problem) -> Sweep:
    """Return the sets of a problem's chain, among which some may be equal or barred."""
    objective = parametric_objective(problem)
    has_excluded = problem.exclude.any()
    if objective is not None:
        if has_excluded or not objective.is_degenerate:
            return Sweep.parametric(problem, objective.cut, objective.offset, objective.slope)
        if not problem.include.any():
            return _least_ratio_alone(problem)
    if has_excluded and problem.relaxed.is_one_cut_and_mass:
        linear = problem.relaxed.linear
        return Sweep.parametric(problem, linear.cuts[0], 0.0, linear.masses[0])
    return outward_sweep(problem)


def _least_ratio_alone(problem: Problem) -> Sweep:
    """Return a chain of one set, for a ratio of which every λ gives nothing or everything."""
    form = fractional_form_of(problem)
    assert form is not None
    best, _ = min_ratio(problem.relaxed, form.ratio, problem.relaxed.cheapest())
    assert best is not None
    return Sweep.along(problem, np.where(best, 0, np.inf))


def finite_members(sweep: Sweep) -> Array:
    """Return the numbers of the distinct sets that have a finite cost."""
    low, high, maybe_undefined = sweep.enclosure
    is_finite = low < np.inf
    is_doubtful = is_finite & (maybe_undefined | np.isinf(high) | np.isinf(low))
    for member in np.flatnonzero(is_doubtful).tolist():
        value = sweep.value(member)
        is_finite[member] = value < math.inf
        if is_finite[member] and math.isinf(nearest(value)):
            raise ValueError("the cost of a set overflows a float; rescale the weights")
    has_grown = np.diff(sweep.sizes, prepend=0) > 0
    return np.flatnonzero(is_finite & has_grown)


def values_of(sweep: Sweep, members: Array) -> Floats:
    """Return the floats nearest to the exact costs of many sets, which must be finite."""
    if not len(members):
        return np.zeros(0)

    @functools.cache
    def of_atom(side: AtomSide) -> Rationals:
        return Rationals.from_digits(sweep.tally(side)[:, members])

    of_sum = functools.partial(Rationals.of_sum, of_atom=of_atom, count=len(members))
    exact = sweep.problem.canonical.formula.fold(of_sum, Rationals.apply)
    return np.asarray(exact.top / exact.bottom, float)  # Python rounds a quotient of ints once


def best_nearby(problem: Problem, limits: SizeLimits) -> Mask | None:
    """Return the best set of a sweep from the seeds, if the limits keep that to a few nodes.

    The work then depends on those nodes alone. None means that the whole chain must be found.
    """
    if problem.exclude.any() or not can_be_confined(problem) or min(limits) == math.inf:
        return None
    nodes = _nodes_within(problem, limits)
    if not problem.include.sum() <= len(nodes) < problem.graph.n_nodes / 2:
        return None
    near = Neighbourhood.of(problem, nodes)
    objective = parametric_objective(near.problem)
    if objective is not None and not objective.is_degenerate:
        return None  # the chain is a parametric cut's, and no sweep
    sweep = Sweep.along(near.problem, np.arange(near.problem.graph.n_nodes))
    member = sweep.least().member
    return None if member is None else near.lifted(sweep.mask(member))


def _nodes_within(problem: Problem, limits: SizeLimits) -> Array:
    """Return the nodes in their order from the seeds, as far as the limits allow."""
    for order in outward_orders(problem):
        volumes = problem.graph.degrees[order].cumsum()
        count = int(min(float(limits.allows_volume(volumes).sum()), limits.size))
        if count < len(order):
            break
    return order[: max(count, 0)]


def _factor(terms: Floats, base: Floats) -> float:
    """Return the ratio of two arrays where the second is largest."""
    pivot = abs(base).argmax()
    factor: float = terms[pivot] / base[pivot]
    return factor


def _is_multiple(terms: Floats, base: Floats) -> bool:
    return bool(np.allclose(terms, _factor(terms, base) * base, rtol=PROPORTIONAL, atol=0))
