"""Cuts, masses and their polynomials as quadratic forms xᵀAx in signs.

Sign 0 is the *anchor*, and each free node has one more. A free node is in the set if it has the
anchor's sign. A seed takes the anchor's sign, or the opposite one. With x₀ = 1,

    [u is in S] = (1 + x_u) / 2,   [u is in S and v is not] = (1 + x_u - x_v - x_u·x_v) / 4.

A term of lower degree is multiplied by x₀ or by x₀², so every form is the same at x and at -x.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.numerics.rounding import EPSILON, Interval, nearest, round_down
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.core.limits import mass_limits
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.summands import Summands
from graphseg.solve.methods.semidefinite.polynomials import Monomial, Polynomial, Variable

ANCHOR = 0
# The roundings in a form's entry, besides those in adding up its edges, nodes and monomials.
SPARE_ROUNDINGS = 16
# A form's terms add up to at most 1, so a constant of this size decides its sign on every set.
DECISIVE_CONSTANT = 2
# The anchor's row counts as an error if it is this small.
NEGLIGIBLE = 1e-8
# The limits on any further masses are left out, since each takes a dense matrix or three.
MAX_LIMITED_MASSES = 4


class Case(NamedTuple):
    """The sets whose signs meet ``xᵀAx + constant ≤ 0``, for each of some forms.

    The first form comes from the cost, and the others are *side constraints*.

    Attributes
    ----------
    matrices : float array, (forms, signs, signs)
        Each is symmetric with a zero diagonal, and its entries' sizes add up to at most about 1.
    is_even
        Whether no form involves the anchor. Turning all other signs over then changes nothing.
    """

    matrices: Floats
    constants: Floats
    is_even: bool


class Signs:
    """The signs of a problem's sets, and its variables as functions of those."""

    def __init__(self, problem: Problem) -> None:
        """Number the free nodes from 1."""
        self.problem = problem
        self.count = 1 + int(problem.free.sum())
        self._places = np.cumsum(problem.free) * problem.free
        self._polarities = np.where(problem.exclude, -1.0, 1.0)
        self._summands: dict[Variable, Summands] = {}
        self._scales: dict[Variable, float] = {}
        self._forms: dict[Monomial, Floats] = {}

    def unfixed(self) -> Floats:
        """Return the signs of a tree's root: 1 for the anchor, and 0 for each that is free."""
        return np.eye(1, self.count, ANCHOR).ravel()

    def sets(self, signs: Array, is_even: bool) -> list[Mask]:
        """Return the set with these signs, and the one for which it also stands in an even case."""
        mask = signs[self._places] * self._polarities == signs[ANCHOR]
        return [mask, mask ^ self.problem.free] if is_even else [mask]

    # The variables.

    def summands(self, variable: Variable) -> Summands:
        """Return the terms of a cut or a mass. Only the finite ones count in a variable."""
        if variable not in self._summands:
            linear = self.problem.linear
            columns = linear.cuts if variable.is_cut else linear.masses
            self._summands[variable] = Summands(columns[variable.column])
        return self._summands[variable]

    def scale(self, variable: Variable) -> float:
        """Return the power of two by which a cut or a mass is divided, to give its variable."""
        if variable not in self._scales:
            # Weights often add up to about 1, where a rounded sum could fall on either side.
            total = round_down(exact_sum(abs(self.summands(variable).finite)))
            self._scales[variable] = math.ldexp(2.0, math.frexp(total)[1])
        return self._scales[variable]

    def polynomial(self, variable: Variable) -> Polynomial:
        """Return a cut or a mass in its own units."""
        return Polynomial(terms={(variable,): Fraction(self.scale(variable))})

    def total(self, mass: Variable) -> Fraction:
        """Return the mass of all the nodes."""
        return exact_sum(self.summands(mass).terms)

    def step(self, variable: Variable) -> float:
        """Return a number of which a cut or a mass is always a multiple, or 0."""
        has_even_degrees = variable.is_cut and self.has_parity(variable, 0.0)
        return self.summands(variable).step * (2 if has_even_degrees else 1)

    def has_parity(self, cut: Variable, node_terms: Floats | float) -> bool:
        """Tell whether a cut, counted in its terms' steps, is odd just when a sum over the set is.

        The degrees in S add up to its cut plus twice the weight inside.
        """
        network = self.problem.linear.network
        summands = self.summands(cut)
        if network.directed or not summands.step:
            return False
        weights = np.tile(summands.finite / summands.step, 2)
        degrees = np.bincount(np.r_[network.tails, network.heads], weights, network.n_nodes)
        return not ((degrees - node_terms) % 2).any()

    def span(self, variable: Variable) -> Interval:
        """Enclose a cut or a mass, on the sets that respect the seeds and the limits on it."""
        summands = self.summands(variable)
        held, terms = 0.0, summands.finite
        if not variable.is_cut:
            held, terms = terms[self.problem.include].sum(), terms[self.problem.free]
        span = summands.widened(held + terms[terms < 0].sum(), held + terms[terms > 0].sum())

        low, high, _ = span
        for limit in mass_limits(self.problem, may_be_signed=True):
            if Variable(False, limit.column) == variable:
                low, high = np.clip([limit.low, limit.high], low, high)
        return Interval(float(low), float(high))

    # The forms.

    def limits(self, but: Variable | None = None) -> list[Polynomial]:
        """Return polynomials that are not positive where the masses are within their limits.

        (mass - low)·(mass - high) says it all. But if the range is narrow, only a huge multiplier
        on that could pull the mass there, so the two ends get their own. A range about half of all
        the mass needs no pull, and is left even. A certificate's multipliers follow these
        polynomials, so the masses are in the order of their terms.
        """
        limits = mass_limits(self.problem, may_be_signed=True)
        for limit in limits:
            low, high, _ = self.span(Variable(False, limit.column))
            if limit.high < low or high < limit.low:
                return [Polynomial(1)]  # no set meets them
        counts = Counter(Variable(False, limit.column) for limit in limits)
        polynomials = []
        masses = (mass for mass in counts if mass != but)
        in_order = sorted(masses, key=lambda mass: self.summands(mass).terms.tolist())
        for mass in in_order[:MAX_LIMITED_MASSES]:
            low, high, _ = self.span(mass)
            too_light = Polynomial(low) - self.polynomial(mass)
            too_heavy = self.polynomial(mass) - Polynomial(high)
            polynomials.append((too_light * too_heavy).times(-1))
            is_central = abs(low + high - self.total(mass)) < NEGLIGIBLE * self.scale(mass)
            if counts[mass] > 1 and not is_central:
                polynomials += [too_light, too_heavy]
        return polynomials

    def case(self, polynomials: Sequence[Polynomial], cuts: Iterable[Variable]) -> Case:
        """Return the case in which no polynomial is positive, and some cuts are finite."""
        forms = [self._normalised(polynomial) for polynomial in polynomials]
        is_infinite = np.any([np.isinf(self.summands(cut).terms) for cut in cuts], axis=0)
        if is_infinite.any():
            forms.append(self._of_cut(is_infinite / is_infinite.sum()))
        matrices = np.array(forms)

        n_terms = len(self._places) + self.problem.linear.network.n_edges + self.count
        n_terms += sum(len(polynomial.terms) for polynomial in polynomials)
        error = (1 + DECISIVE_CONSTANT) * (n_terms + SPARE_ROUNDINGS) * EPSILON
        constants = np.trace(matrices, axis1=1, axis2=2) - error
        diagonal = np.arange(self.count)
        matrices[:, diagonal, diagonal] = 0

        through_anchor = 2 * abs(matrices[:, ANCHOR]).sum(axis=1)
        is_even = bool(through_anchor.max() < NEGLIGIBLE)
        if is_even:
            matrices[:, ANCHOR, :] = matrices[:, :, ANCHOR] = 0
            constants -= through_anchor
        return Case(matrices, constants, is_even)

    def _normalised(self, polynomial: Polynomial) -> Floats:
        """Return the form of a polynomial less its radius, divided by its amplitude."""
        unit = polynomial.amplitude or Fraction(1)
        constant = (polynomial.constant - polynomial.radius) / unit
        matrix = np.zeros((self.count, self.count))
        matrix[ANCHOR, ANCHOR] = np.clip(nearest(constant), -DECISIVE_CONSTANT, DECISIVE_CONSTANT)
        for monomial, coefficient in polynomial.terms.items():
            if monomial not in self._forms:
                self._forms[monomial] = self._of_monomial(monomial)
            matrix += float(coefficient / unit) * self._forms[monomial]
        return matrix

    def _of_monomial(self, monomial: Monomial) -> Floats:
        factors = [self.summands(each).finite / self.scale(each) for each in monomial]
        if monomial[0].is_cut:
            return self._of_cut(factors[0])
        vectors = [self._of_mass(terms) for terms in factors]
        if len(vectors) == 1:
            vectors.append(self.unfixed())
        return _symmetrised(np.outer(*vectors))

    def _of_mass(self, terms: Floats) -> Floats:
        """Return the vector a for which the mass is x₀·aᵀx."""
        vector = self._linear(terms / 2)
        vector[ANCHOR] += terms.sum() / 2
        return vector

    def _of_cut(self, weights: Floats) -> Floats:
        network = self.problem.linear.network
        tails, heads = network.tails, network.heads
        # An undirected edge is two arcs, whose linear terms cancel.
        shares = weights / (4 if network.directed else 2)
        entries = self._places[tails] * self.count + self._places[heads]
        products = -shares * self._polarities[tails] * self._polarities[heads]
        matrix = np.bincount(entries, products, self.count**2).astype(float)
        matrix = matrix.reshape(self.count, self.count)
        matrix[ANCHOR, ANCHOR] += shares.sum()
        if network.directed:
            leaving = np.bincount(tails, shares, network.n_nodes)
            entering = np.bincount(heads, shares, network.n_nodes)
            matrix[ANCHOR] += self._linear((leaving - entering).astype(float))
        return _symmetrised(matrix)

    def _linear(self, terms: Floats) -> Floats:
        """Turn a factor for each node's sign into one for each sign."""
        return np.bincount(self._places, terms * self._polarities, self.count).astype(float)


def _symmetrised(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2
