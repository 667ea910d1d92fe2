"""Rewrite the claim that no set costs less than its price, as a Lagrangian subproblem.

The price of a set is σ + π(S), where π(S) is the sum of its nodes' prices. Each of top and bottom
is a `Sum`, which is linear in cuts and masses. The three rewritings are tried in this order:

    top / bottom ≥ σ           by clearing the denominator; likewise top ≥ σ + π(S)
    top / m ≥ σ + π(S)         by a difference of squares, if m is a mass
    A(m)·Y + B(m) ≥ σ + π(S)   by a convex envelope, if Y is a cut plus unary terms

A constraint that limits a mass becomes a convex term. The convex envelope also heeds any other
constraint on m alone. The rest are left out, which can only make the proof harder.

Soundness rests on one rule, for the checker uses this file too: *every violating set must fail the
subproblem's inequality*. So terms are rounded down and ranges outwards. Other sets may fail it as
well, which only costs time, since `is_violating` judges each set in exact arithmetic.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.compile.energy import CutEnergy, padded
from graphseg.costs.compile.structure import as_ratio
from graphseg.costs.compile.sums import ONE, Sum
from graphseg.costs.form import has_any
from graphseg.costs.numerics.rounding import EPSILON, Exact, Interval, add_down, enclose, round_down
from graphseg.costs.numerics.summation import exact_sum
from graphseg.costs.operators import apply_interval
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.summands import Summands
from graphseg.solve.methods.lagrangian.linear_part import Affine, split_off_linear_part
from graphseg.solve.methods.lagrangian.subproblem import FREE, ConvexTerm, Subproblem

# Within these sizes, the terms can be scaled to the integers of a flow without overflow.
MIN_BIG_M = 1e-100
MAX_BIG_M = 1e100
MAX_CONVEX_VALUE = 1e150
# The share of a step by which a constant is raised, where all sums are multiples of that step.
NEARLY_A_STEP = Fraction(999, 1000)

# The corners of the convex term that stands for v².
N_SQUARE_CORNERS = 8192
# A chord of v² over a cell of width h lies at most h²/4 above it. This leaves room for rounding.
CHORD_DIVISOR = 3.99
# The corners reach beyond the range of v by this share of its size.
RANGE_MARGIN = 1e-9
# Rounding moves z² - v² by less than this share of the square of the sizes that make z and v.
SQUARES_ERROR = 16 * EPSILON
# In choosing α, prices that cancel still count for this share of their sizes.
MIN_PRICE_SHARE = 1 / 8

# The convex envelope is tried on each of the first so many masses.
MAX_MASSES = 3
# It is built from so many points.
N_POINTS = 4096
# So many are enough to see whether it can be built.
N_TRIAL_POINTS = 4
# It has a gap if it lies below some point by this share of their size.
MAX_ENVELOPE_GAP = 1e-9
# So it has if A is replaced by its least value, and varies by more than this factor.
MAX_FACTOR_SPREAD = 1.02


class Prices(NamedTuple):
    """A set's price is `base`, which is σ, plus the prices π of its nodes if they have any."""

    base: float
    nodes: Floats | None = None

    def of(self, mask: Mask) -> Exact:
        """Return the price of one set."""
        of_nodes = 0 if self.nodes is None else exact_sum(self.nodes[mask])
        return Fraction(self.base) + of_nodes

    def total(self, n_parts: int | None) -> Fraction:
        """Return π(V) + k·σ. If the number of parts is free, k is 0."""
        assert self.nodes is not None
        return exact_sum(self.nodes) + (n_parts or 0) * Fraction(self.base)


class Rewriting(NamedTuple):
    """A subproblem whose inequality implies the claim."""

    subproblem: Subproblem | None  # None if no set in the range has a cost
    mass: Floats | None = None  # the m of a convex envelope, which is then the last convex term
    has_gap: bool = False  # whether a narrower range of that mass would give a tighter inequality


class RewritingError(ValueError):
    """The cost does not have the form that a subproblem needs."""


def is_violating(problem: Problem, prices: Prices, together: Array, mask: Mask) -> bool:
    """Tell, in exact arithmetic, whether a set is admitted and costs less than its price."""
    splits_a_pair = (mask[together[:, 0]] != mask[together[:, 1]]).any()
    if splits_a_pair or not problem.admits(mask):
        return False
    return problem.canonical.value_of(problem.canonical.formula, mask) < prices.of(mask)


def can_rewrite(problem: Problem, has_node_prices: bool) -> bool:
    """Tell whether claims about the cost can be rewritten."""
    nodes = np.zeros(problem.graph.n_nodes) if has_node_prices else None
    try:
        rewrite(problem, Prices(0.0, nodes), n_points=N_TRIAL_POINTS)
    except RewritingError:
        return False
    return True


def rewrite(
    problem: Problem,
    prices: Prices,
    low: float = -math.inf,
    high: float = math.inf,
    n_points: int = N_POINTS,
) -> Rewriting:
    """Rewrite the claim. A convex envelope covers only the sets whose mass lies in a range."""
    if problem.is_opaque:
        raise RewritingError("the cost holds a function")
    ratio = as_ratio(problem.canonical.objective)
    limits = _limits_by_column(problem)
    all_limits = list(limits.values())
    if any(limit.xs[0] > limit.xs[-1] for limit in all_limits):
        return Rewriting(None)

    if ratio is not None:
        if prices.nodes is None or ratio.bottom == ONE:
            return _by_clearing_the_denominator(
                problem, ratio.top, ratio.bottom, prices, all_limits
            )
        mass = _as_mass(problem, ratio.bottom)
        if mass is not None:
            return _by_a_difference_of_squares(problem, ratio.top, mass, prices, all_limits)

    for column, mass in enumerate(problem.linear.masses[:MAX_MASSES]):
        least = max(low, _least_mass(problem, mass))
        most = high
        if column in limits:
            least = max(least, limits[column].xs[0])
            most = min(most, limits[column].xs[-1])
        table = _tabulate(mass, least, most, n_points)
        affine = split_off_linear_part(problem, column, table.cells)
        if affine is not None:
            other_limits = [limit for other, limit in limits.items() if other != column]
            return _by_a_convex_envelope(problem, affine, table, prices, other_limits)
    raise RewritingError("the cost is not linear in one cut")


# ---- The first rewriting


def _by_clearing_the_denominator(
    problem: Problem, top: Sum, bottom: Sum, prices: Prices, limits: list[ConvexTerm]
) -> Rewriting:
    """Write top / bottom ≥ σ as top - σ·bottom ≥ 0 (Dinkelbach, 1967).

    A quotient has a value only where its bottom is positive. Nodes may have prices only if the
    bottom is 1, and then π(S) is a unary term.
    """
    difference = top.plus(bottom.times(-Fraction(prices.base)))
    energy = _less_node_prices(_energy_below(problem, difference), prices)
    return Rewriting(_subproblem(problem, _tightened_by_integrality(energy), limits))


def _tightened_by_integrality(energy: CutEnergy) -> CutEnergy:
    """Raise the constant c, if the other terms always add up to a multiple of some step h.

    For a multiple s of h, s + c ≥ 0 exactly when s + h·(⌊c/h⌋ + θ) ≥ 0, whatever θ is in [0, 1).
    A θ near 1 gives every bound almost a whole step to spare.
    """
    step = Fraction(Summands(np.r_[energy.inside, energy.cut]).step)
    if not step:
        return energy
    return energy._replace(constant=step * (math.floor(energy.constant / step) + NEARLY_A_STEP))


# ---- The second rewriting


def _as_mass(problem: Problem, total: Sum) -> Floats | None:
    """Return the nodes' terms, to rounding, if a sum is a mass with no negative term."""
    energy = problem.canonical.reducer.energy_below(total)
    if energy.constant or has_any(energy.outside) or has_any(energy.cut):
        return None
    if energy.inside.min() < 0 or not energy.inside.any():
        return None
    return energy.inside


def _by_a_difference_of_squares(
    problem: Problem, top: Sum, mass: Floats, prices: Prices, limits: list[ConvexTerm]
) -> Rewriting:
    """Write top / m ≥ p as top - m·p ≥ 0, where p = σ + π(S).

    For any α > 0,

        m·p = z² - v²,   where z = (α·m + p/α)/2 and v = (α·m - p/α)/2.

    So top + v² - z² ≥ 0, where v² is a convex term.

    A part's price falls as its mass grows, so if α makes the two halves of z equally large they
    mostly cancel. The range of z is then narrow, and its secant is close.
    """
    assert prices.nodes is not None
    energy = _energy_below(problem, top)
    price_sizes = abs(prices.nodes).sum()
    price_scale = max(
        abs(prices.nodes.sum()), MIN_PRICE_SHARE * price_sizes, MIN_PRICE_SHARE * abs(prices.base)
    )
    alpha = math.sqrt(price_scale / mass.sum() or 1)
    # σ adds the offset to the z of every set, and takes it off its v.
    z = (alpha * mass + prices.nodes / alpha) / 2
    v = (alpha * mass - prices.nodes / alpha) / 2
    offset = prices.base / alpha / 2

    size = alpha * mass.sum() + price_sizes / alpha + abs(offset)
    energy = energy._replace(constant=energy.constant - Fraction(SQUARES_ERROR * size**2))
    convex = [*limits, _below_the_square(v, offset)]
    return Rewriting(_subproblem(problem, energy, convex, z, offset))


def _below_the_square(mass: Floats, centre: float) -> ConvexTerm:
    """Return a convex term that is at most (mass - centre)² on every set: its chords, lowered."""
    least, most = _range_of(mass)
    margin = RANGE_MARGIN * (abs(mass).sum() + abs(centre) or 1)
    xs = np.linspace(least - margin, most + margin, N_SQUARE_CORNERS)
    cell_width = xs[1] - xs[0]
    chord_error = cell_width**2 / CHORD_DIVISOR
    return ConvexTerm(mass, xs, (xs - centre) ** 2 - chord_error)


# ---- The third rewriting


class _Table(NamedTuple):
    """Points in the range of a mass. Each has a cell, on which a function of it is bounded."""

    mass: Floats
    xs: Array
    cells: Interval


def _tabulate(mass: Floats, low: float, high: float, n_points: int) -> _Table:
    """Return all the values of a mass in a range if they are few, and else evenly spaced points.

    The cell of such a point reaches to both its neighbours. So if each point gets a function's
    least value on its cell, the line between two points lies below the function.
    """
    least, most = _range_of(mass)
    low = max(low, least)
    high = min(high, most)
    step = Summands(mass).step
    if step and (high - low) / step < n_points:
        xs = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        return _Table(mass, xs, Interval(xs, xs))
    xs = np.unique(np.linspace(low, high, n_points if low <= high else 0))
    previous = np.r_[xs[:1], xs[:-1]]
    following = np.r_[xs[1:], xs[-1:]]
    return _Table(mass, xs, Interval(previous, following))


def _by_a_convex_envelope(
    problem: Problem, affine: Affine, table: _Table, prices: Prices, limits: list[ConvexTerm]
) -> Rewriting:
    """Write A(m)·Y + B(m) ≥ σ + π(S) as Y - π(S) + H(m) ≥ 0, where A must be positive.

    If A is 1, H is the lower convex envelope of B - σ. If nodes have no prices, the claim can be
    divided by A, and H is that of (B - σ) / A. Otherwise A is replaced by its least value.
    """
    linear = Sum() if affine.linear is None else affine.linear
    factor = affine.enclosed_factor
    rest = apply_interval("-", affine.rest, enclose(Fraction(prices.base)))
    has_cost = np.broadcast_to((rest.low < np.inf) & (factor.low < np.inf), table.xs.shape)
    if not has_cost.any():
        return Rewriting(None)

    def at_points(values: Floats) -> Floats:
        return np.asarray(np.broadcast_to(values, table.xs.shape)[has_cost])

    least_factor = float(at_points(factor.low).min())
    if not least_factor > 0:
        raise RewritingError("the factor of the cut may not be positive")
    if affine.factor is not None:
        if prices.nodes is None:
            rest = apply_interval("/", rest, factor)
        else:
            linear, rest = _with_a_constant_factor(problem, linear, factor, rest, least_factor)

    xs = table.xs[has_cost]
    ys = at_points(rest.low)
    if not np.isfinite(ys).all():
        raise RewritingError("the cost has no lower bound near some mass")
    envelope = _lower_convex_envelope(table.mass, xs, ys)
    energy = _less_node_prices(_energy_below(problem, linear), prices)
    subproblem = _subproblem(problem, energy, [*limits, envelope])

    gap = (ys - np.interp(xs, envelope.xs, envelope.ys)).max()
    has_gap = gap > MAX_ENVELOPE_GAP * abs(ys).max()
    if prices.nodes is not None:
        has_gap |= at_points(factor.high).max() > MAX_FACTOR_SPREAD * least_factor
    return Rewriting(subproblem, table.mass, has_gap=bool(has_gap) and len(xs) > 1)


def _with_a_constant_factor(
    problem: Problem, linear: Sum, factor: Interval, rest: Interval, least_factor: float
) -> tuple[Sum, Interval]:
    """Return the two terms on the right of A·Y + B ≥ a·Y + (B + (A - a)·y).

    This holds if a ≤ A and y ≤ Y. No cut is negative, so the negative unary terms give a y.
    """
    exact_factor = Fraction(least_factor)
    energy = _energy_below(problem, linear)
    least_linear = enclose(min(energy.constant + exact_sum(energy.inside.clip(max=0)), Fraction()))
    if least_linear.low:
        surplus = apply_interval("-", factor, enclose(exact_factor))
        rest = apply_interval("+", rest, apply_interval("*", surplus, least_linear))
    return linear.times(exact_factor), rest


def _lower_convex_envelope(mass: Floats, xs: Floats, ys: Floats) -> ConvexTerm:
    """Return the greatest convex function below some points, whose xs rise.

    Its slopes are the isotonic regression of theirs, so its corners are where the blocks begin.
    """
    from scipy.optimize import isotonic_regression  # which is slow to import

    if len(xs) == 1:
        return ConvexTerm(mass, xs, ys)
    widths = np.diff(xs)
    corners = isotonic_regression(np.diff(ys) / widths, weights=widths).blocks
    return ConvexTerm(mass, xs[corners], ys[corners])


# ---- What the rewritings share


def _limits_by_column(problem: Problem) -> dict[int, ConvexTerm]:
    """Return, for each mass that is limited, the term that is 0 within its limits.

    If they admit no set, its first corner lies beyond its last.
    """
    ranges: dict[int, tuple[float, float]] = {}
    for limit in mass_limits(problem, may_be_signed=True):
        low, high = ranges.get(limit.column, _range_of(limit.mass))
        low = max(low, limit.low, _least_mass(problem, limit.mass))
        high = min(high, limit.high)
        ranges[limit.column] = low, high

    terms = {}
    for column, (low, high) in ranges.items():
        xs = np.array([low] if low == high else [low, high], float)
        terms[column] = ConvexTerm(problem.linear.masses[column], xs, np.zeros(len(xs)))
    return terms


def _least_mass(problem: Problem, mass: Floats) -> float:
    """Return a least mass that rules out the very many sets of auxiliary nodes alone."""
    if problem.canonical.groups and mass.min() > 0:
        return float(mass.min())
    return -math.inf


def _range_of(mass: Floats) -> tuple[float, float]:
    """Return the least and the greatest mass of any set, with room for rounding."""
    low, high, _ = Summands(mass).span
    return float(low), float(high)


def _energy_below(problem: Problem, total: Sum) -> CutEnergy:
    """Return terms that add up to at most a sum, with none for the nodes outside the set."""
    energy = problem.canonical.reducer.energy_below(total)
    if energy.cut.min(initial=0) < 0:
        raise RewritingError("an edge is rewarded for being cut")
    return energy.without_outside()


def _less_node_prices(energy: CutEnergy, prices: Prices) -> CutEnergy:
    if prices.nodes is None:
        return energy
    return energy._replace(inside=add_down(energy.inside, -prices.nodes))


def _subproblem(
    problem: Problem,
    energy: CutEnergy,
    convex: Sequence[ConvexTerm],
    z: Floats | None = None,
    z_offset: float = 0.0,
) -> Subproblem:
    """Put the terms on the cost's network, whose auxiliary nodes are free and weigh nothing."""
    network = problem.canonical.reducer.weighted(energy.cut)
    fixed = np.full(network.n_nodes, FREE, problem.fixed.dtype)
    fixed[: problem.graph.n_nodes] = problem.fixed
    subproblem = Subproblem(
        network=network,
        unary=padded(energy.inside, network),
        constant=round_down(energy.constant),
        convex=tuple(term._replace(mass=padded(term.mass, network)) for term in convex),
        z=np.zeros(network.n_nodes) if z is None else padded(z, network),
        z_offset=z_offset,
        fixed=fixed,
    )
    highest = max((abs(term.ys).max() for term in convex), default=0)
    with np.errstate(all="ignore"):
        if not (MIN_BIG_M < subproblem.big_m < MAX_BIG_M and highest <= MAX_CONVEX_VALUE):
            raise RewritingError("the terms are too large or too small")
    return subproblem
