"""A part's cost as a polynomial of degree 2: cuts, masses, and products of two masses."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.sums import Sum
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.methods.branch_and_cut.model.polynomials import Polynomial


class Terms(NamedTuple):
    """What a part pays for its nodes, and for the edges of the reducer's network that leave it.

    Over all the parts of any partition, that is off by at most `error`.
    """

    nodes: Floats
    cut: Floats
    error: float
    is_a_mass: bool


class Quadratic(NamedTuple):
    """A polynomial with no constant, whose symbols number some terms."""

    polynomial: Polynomial
    symbols: list[Terms]


@standard_form
def quadratic_cost(problem: Problem) -> Quadratic | None:
    """Return what each part of a partition pays, if it is such a polynomial."""
    canonical = problem.canonical
    if problem.is_set or problem.unary.size or problem.coupling or canonical.groups:
        return None
    symbols: list[Terms] = []
    known: dict[Sum, Polynomial] = {}

    def on_leaf(leaf: Cost) -> Polynomial | None:
        if not isinstance(leaf, Sum):
            return None
        # Taking a factor out keeps whole weights whole.
        factor = next(filter(None, leaf.terms.values()), Fraction(1))
        varying = Sum(terms=leaf.terms).times(1 / factor)
        if leaf.terms and varying not in known:
            constant, terms = terms_of(problem, varying)
            known[varying] = Polynomial.of(len(symbols)) + Polynomial.number(constant)
            symbols.append(terms)
        return known.get(varying, Polynomial()).times(factor) + Polynomial.number(leaf.constant)

    polynomial: Polynomial | None = canonical.objective.fold(on_leaf, _apply)
    if polynomial is None or polynomial.constant:
        return None
    factors = (symbol for monomial in polynomial.terms if len(monomial) == 2 for symbol in monomial)
    are_masses = all(symbols[symbol].is_a_mass for symbol in factors)
    return Quadratic(polynomial, symbols) if are_masses else None


def terms_of(problem: Problem, total: Sum) -> tuple[Fraction, Terms]:
    """Return a sum's value on the empty set, and its terms."""
    below = problem.canonical.reducer.energy_below(total)
    negated = problem.canonical.reducer.energy_below(total.times(-1))
    constant, nodes, _, _ = below.without_outside()
    is_finite = below.cut < math.inf

    def gap(low: Floats, negated_high: Floats) -> Fraction:
        return -exact_sum(np.r_[low, negated_high])

    of_the_cut = gap(below.cut[is_finite], negated.cut[is_finite])
    # Any number of parts pay for a node that is outside them.
    of_the_rest = gap(below.outside, negated.outside) - below.constant - negated.constant
    of_the_nodes = gap(below.inside, negated.inside) + gap(
        nodes, np.r_[-below.inside, below.outside]
    )
    error = of_the_nodes + 2 * of_the_cut + problem.graph.n_nodes * of_the_rest
    is_a_mass = not (of_the_cut or below.cut.any())
    return constant, Terms(nodes, below.cut, 2 * float(error), is_a_mass)


def _apply(symbol: str, *operands: Polynomial | None) -> Polynomial | None:
    a, b = operands[0], operands[-1]
    if a is None or b is None:
        return None
    if symbol == "**" and b == Polynomial.number(2):
        symbol, b = "*", a
    match symbol:
        case "+":
            return a + b
        case "-":
            return a + b.times(-1)
        case "*" if a.degree + b.degree <= 2:
            return a * b
        case "/" if not b.degree and b.constant > 0:
            return a.times(1 / b.constant)
    return None
