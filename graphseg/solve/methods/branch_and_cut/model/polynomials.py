"""Polynomials with exact coefficients, in which terms can cancel before any gets a variable."""

from collections.abc import Mapping
from fractions import Fraction

import attrs

# The numbers of the symbols that are multiplied, in rising order. A constant has none.
Monomial = tuple[int, ...]


def _without_zeros(terms: Mapping[Monomial, Fraction]) -> dict[Monomial, Fraction]:
    return {monomial: factor for monomial, factor in terms.items() if factor}


@attrs.frozen
class Polynomial:
    """A coefficient for each of some monomials."""

    terms: dict[Monomial, Fraction] = attrs.field(factory=dict, converter=_without_zeros)

    @classmethod
    def of(cls, symbol: int) -> "Polynomial":
        """Return the polynomial that is just one symbol."""
        return cls({(symbol,): Fraction(1)})

    @classmethod
    def number(cls, value: Fraction | int) -> "Polynomial":
        """Return a constant."""
        return cls({(): Fraction(value)})

    @property
    def degree(self) -> int:
        """The most symbols in a monomial."""
        return max(map(len, self.terms), default=0)

    @property
    def constant(self) -> Fraction:
        """The constant term."""
        return self.terms.get((), Fraction())

    def times(self, factor: Fraction | int) -> "Polynomial":
        """Multiply by a number."""
        return Polynomial({monomial: own * factor for monomial, own in self.terms.items()})

    def ratio_to(self, other: "Polynomial") -> Fraction | None:
        """Return the number by which another polynomial gives this one, if there is one."""
        if not self.terms or self.terms.keys() != other.terms.keys():
            return None
        ratios = {factor / other.terms[monomial] for monomial, factor in self.terms.items()}
        return ratios.pop() if len(ratios) == 1 else None

    def __add__(self, other: "Polynomial") -> "Polynomial":
        terms = dict(self.terms)
        for monomial, factor in other.terms.items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return Polynomial(terms)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        terms: dict[Monomial, Fraction] = {}
        for left, left_factor in self.terms.items():
            for right, right_factor in other.terms.items():
                monomial = tuple(sorted(left + right))
                terms[monomial] = terms.get(monomial, 0) + left_factor * right_factor
        return Polynomial(terms)
