"""Polynomials in the cuts and masses of a set, with exact coefficients and a bound on their error.

Each variable is scaled so that it lies between -1 and 1 on every set. So no polynomial is larger
than the sum of its coefficients' sizes, and nothing overflows however heavy the weights are.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import attrs

from graphseg.solve.core.summands import common_divisor

# In the signs of the nodes, a mass has degree 1 and a cut has this degree.
QUADRATIC = 2


class Variable(NamedTuple):
    """A column of the problem's linear terms: a cut, or a mass inside the set."""

    is_cut: bool
    column: int


# A product of variables, in sorted order.
Monomial: TypeAlias = tuple[Variable, ...]


def degree(monomial: Monomial) -> int:
    """Return a monomial's degree in the signs of the nodes."""
    return sum(QUADRATIC if variable.is_cut else 1 for variable in monomial)


@attrs.frozen
class Polynomial:
    """A quantity that is within `radius` of ``constant + Σ coefficient·monomial`` on every set."""

    constant: Fraction = attrs.field(default=Fraction(), converter=Fraction)
    terms: Mapping[Monomial, Fraction] = attrs.Factory(dict)
    radius: Fraction = attrs.field(default=Fraction(), converter=Fraction)

    @property
    def amplitude(self) -> Fraction:
        """The most that the terms can add or take away."""
        return sum(map(abs, self.terms.values()), Fraction())

    @property
    def is_a_number(self) -> bool:
        """Whether it is exactly its constant."""
        return not (self.terms or self.radius)

    def __add__(self, other: "Polynomial") -> "Polynomial":
        terms = defaultdict(Fraction, self.terms)
        for monomial, coefficient in other.terms.items():
            terms[monomial] += coefficient
        constant = self.constant + other.constant
        return Polynomial(constant, _nonzero(terms), self.radius + other.radius)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + other.times(-1)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        terms: dict[Monomial, Fraction] = defaultdict(Fraction)
        for own, own_coefficient in [((), self.constant), *self.terms.items()]:
            for monomial, coefficient in [((), other.constant), *other.terms.items()]:
                terms[tuple(sorted(own + monomial))] += own_coefficient * coefficient
        constant = terms.pop(())

        own_size = abs(self.constant) + self.amplitude
        other_size = abs(other.constant) + other.amplitude
        radius = own_size * other.radius + self.radius * (other_size + other.radius)
        return Polynomial(constant, _nonzero(terms), radius)

    def times(self, factor: Fraction | float) -> "Polynomial":
        """Multiply by a number."""
        return self * Polynomial(factor)

    def widened(self, error: Fraction | float) -> "Polynomial":
        """Add to the radius."""
        return attrs.evolve(self, radius=self.radius + Fraction(error))

    def truncated(self) -> "Polynomial":
        """Move the terms that are more than quadratic in the signs into the radius."""
        kept = {each: factor for each, factor in self.terms.items() if degree(each) <= QUADRATIC}
        quadratic = attrs.evolve(self, terms=kept)
        return quadratic.widened(self.amplitude - quadratic.amplitude)

    def step(self, steps: Mapping[Variable, Fraction]) -> Fraction:
        """Return a number of which the terms' sum is a multiple, given those of the variables.

        0 says that none is known.
        """
        own = [
            coefficient * math.prod(steps[variable] for variable in monomial)
            for monomial, coefficient in self.terms.items()
        ]
        return common_divisor(own) if all(own) else Fraction()


def _nonzero(terms: Mapping[Monomial, Fraction]) -> dict[Monomial, Fraction]:
    return {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
