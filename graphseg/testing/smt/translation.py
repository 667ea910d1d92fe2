"""Costs as ratios of polynomials in the totals: one row for each atom and each operator."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import z3

from graphseg.costs import cut, mass, size, volume, within
from graphseg.costs.algebra import Atom, Number
from graphseg.costs.constraints import ALLOWANCE
from graphseg.costs.straight_line import StraightLineProgram, run
from graphseg.testing.claims import SAME, Placed, SetExpression
from graphseg.testing.eigenvalue import SIMPLE
from graphseg.testing.smt.solver import UndecidedError
from graphseg.testing.smt.totals import WEIGHT, Formula, Real, Totals

# The greatest numerator or denominator of an exponent.
MAX_EXPONENT = 32
# z3 expands products, and its limit hardly counts that work. An operand of a higher degree than
# this becomes a variable.
MAX_DEGREE = 2


class Term(NamedTuple):
    """top/bottom, with a positive bottom where it is defined. A constraint is defined where met."""

    top: Real
    bottom: Real
    is_defined: Formula


class Translation:
    """Translates programs, and gathers what their terms rest on.

    Attributes
    ----------
    auxiliaries, definitions
        Further variables, and formulas that any totals can satisfy by some values of those.
    readings
        The fractions that stand for floats with another value, as 1/10 does for 0.1.
    """

    def __init__(self, totals: Totals) -> None:
        """Start with nothing gathered."""
        self.totals = totals
        self.auxiliaries: list[Real] = []
        self.definitions: list[Formula] = []
        self.readings: dict[float, Fraction] = {}
        self._made: dict[Any, Real] = {}
        self._degrees: dict[Real, int] = {}

    def term(self, program: StraightLineProgram) -> Term:
        """Translate what `place` gives."""
        return run(program, self._leaf, self._step)

    def _leaf(self, leaf: Placed) -> Term:
        part = leaf.part
        if isinstance(part, Number):
            return polynomial(self._number(part.value))
        # A mass of values, and not of a name, belongs to one graph.
        if isinstance(part, Atom) and all(isinstance(x, str | None) for x in part.arguments):
            for atom, row in ATOMS:
                if part.form is atom.form:  # a user's own atom may have any name
                    return polynomial(row(self.totals, leaf.nodes, *part.arguments))
        raise UndecidedError(_outside(part))

    def _step(self, symbol: str, *operands: Term) -> Term:
        if symbol not in OPERATORS:
            raise UndecidedError(_outside(symbol))
        return OPERATORS[symbol](self, *map(self._shortened, operands))

    def _shortened(self, a: Term) -> Term:
        if max(self._degree(a.top), self._degree(a.bottom)) <= MAX_DEGREE:
            return a
        return self._root(a, 1, a.is_defined)

    def _degree(self, x: Real) -> int:
        if x not in self._degrees:
            parts = [self._degree(part) for part in x.children() if z3.is_arith(part)]
            whole = sum(parts) if z3.is_mul(x) else max(parts, default=not z3.is_rational_value(x))
            self._degrees[x] = whole
        return self._degrees[x]

    def _number(self, value: float) -> Real:
        exact, decimal = Fraction(value), Fraction(f"{value:.12g}")
        near = [exact.limit_denominator(SIMPLE), decimal]
        meant = next((x for x in near if abs(x - exact) <= abs(exact) * ALLOWANCE), exact)
        if float(meant) != value:
            # A constraint takes 0.1 * 3 for 3/10, which is another float. A proof must cover both.
            ends = [self.totals.number(x) for x in (exact, meant)]
            return self._auxiliary(value, lambda x: z3.Or(x == ends[0], x == ends[1]))
        if meant != exact:
            self.readings[value] = meant
        return self.totals.number(meant)

    def _auxiliary(self, key: Any, define: Callable[[Real], Formula]) -> Real:
        if key not in self._made:
            self._made[key] = variable = z3.FreshReal("auxiliary", self.totals.context)
            self.auxiliaries.append(variable)
            self.definitions.append(define(variable))
        return self._made[key]

    def root(self, a: Term, degree: int) -> Term:
        """Return the root that is not negative."""
        return self._root(a, degree, z3.And(a.is_defined, a.top >= 0))

    def _root(self, a: Term, degree: int, is_defined: Formula) -> Term:
        def define(x: Real) -> Formula:
            is_root = _raised(x, degree) * a.bottom == a.top
            return z3.Implies(is_defined, is_root if degree == 1 else z3.And(x >= 0, is_root))

        root = self._auxiliary((*(x.sexpr() for x in a), degree), define)
        return polynomial(root)._replace(is_defined=is_defined)

    def power(self, a: Term, exponent: Term) -> Term:
        """Return a to a positive constant power."""
        p = exponent.top.as_fraction() if z3.is_rational_value(exponent.top) else None
        if p is None or max(p.numerator, p.denominator) > MAX_EXPONENT:
            raise UndecidedError(
                f"an exponent must be a ratio of whole numbers up to {MAX_EXPONENT}"
            )
        top, bottom, is_defined = a if p.denominator == 1 else self.root(a, p.denominator)
        return Term(_raised(top, p.numerator), _raised(bottom, p.numerator), is_defined)


def polynomial(value: Real) -> Term:
    """Return a term that is defined everywhere."""
    return Term(value, z3.RealVal(1, value.ctx), z3.BoolVal(True, value.ctx))


def excess(a: Term, b: Term) -> Real:
    """Return a polynomial with the sign of a - b, where both are defined."""
    return _add(a, _negative(b)).top


def product(a: Term, b: Term) -> Term:
    """Return a·b."""
    return Term(a.top * b.top, a.bottom * b.bottom, _both(a, b))


def _both(a: Term, b: Term) -> Formula:
    return z3.And(a.is_defined, b.is_defined)


def _add(a: Term, b: Term) -> Term:
    if z3.eq(*(z3.simplify(x.bottom, som=True, sort_sums=True) for x in (a, b))):
        return Term(a.top + b.top, a.bottom, _both(a, b))  # which keeps the degree down
    return Term(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom, _both(a, b))


def _negative(a: Term) -> Term:
    return a._replace(top=-a.top)


def _reciprocal(a: Term) -> Term:
    return Term(a.bottom, a.top, z3.And(a.is_defined, a.top > 0))


def _raised(x: Real, exponent: int) -> Real:
    return z3.Product(*[x] * exponent)


def _choose(is_first: Formula, a: Term, b: Term, is_defined: Formula) -> Term:
    return Term(z3.If(is_first, a.top, b.top), z3.If(is_first, a.bottom, b.bottom), is_defined)


def _minimum(a: Term, b: Term) -> Term:
    is_first = z3.Or(z3.Not(b.is_defined), z3.And(a.is_defined, excess(a, b) <= 0))
    return _choose(is_first, a, b, z3.Or(a.is_defined, b.is_defined))


def _maximum(a: Term, b: Term) -> Term:
    return _choose(excess(a, b) >= 0, a, b, _both(a, b))


def _where(a: Term, *conditions: Formula) -> Term:
    return a._replace(is_defined=z3.And(a.is_defined, *conditions))


OPERATORS: dict[str, Callable[..., Term]] = {
    SAME: lambda _, a: a,
    "+": lambda _, a, b: _add(a, b),
    "sum_over_parts": lambda _, a, b: _add(a, b),
    "-": lambda _, a, b: _add(a, _negative(b)),
    "*": lambda _, a, b: product(a, b),
    "/": lambda _, a, b: product(a, _reciprocal(b)),
    "**": Translation.power,
    "power": Translation.power,
    "sqrt": lambda translation, a: translation.root(a, 2),
    "abs": lambda _, a: _choose(a.top >= 0, a, _negative(a), a.is_defined),
    "minimum": lambda _, a, b: _minimum(a, b),
    "maximum": lambda _, a, b: _maximum(a, b),
    "max_over_parts": lambda _, a, b: _maximum(a, b),
    "≤": lambda _, a, b: _where(a, b.is_defined, excess(a, b) <= 0),
    "=": lambda _, a, b: _where(a, b.is_defined, excess(a, b) == 0),
    "subject to": lambda _, a, *constraints: _where(a, *(x.is_defined for x in constraints)),
}


def _cut(totals: Totals, nodes: SetExpression, name: str | None) -> Real:
    return totals.between(nodes, ~nodes, WEIGHT if name is None else name)


def _within(totals: Totals, nodes: SetExpression, name: str | None, loops_twice: str = "") -> Real:
    name = WEIGHT if name is None else name
    once = totals.between(nodes, nodes, name)
    if loops_twice and not totals.directed:
        return once + totals.over(nodes, totals.loops[name])
    return once


def _volume(totals: Totals, nodes: SetExpression, name: str | None, loops_twice: str = "") -> Real:
    return _within(totals, nodes, name, loops_twice) + _cut(totals, nodes, name)


ATOMS: list[tuple[Any, Callable[..., Real]]] = [
    (cut(), _cut),
    (within(), _within),
    (volume(), _volume),
    (size(), lambda totals, nodes: totals.over(nodes, totals.sizes)),
    (mass(""), lambda totals, nodes, name: totals.over(nodes, totals.masses[name])),
]


def _outside(part: object) -> str:
    return f"{part} is outside the theory; find_counterexample can test the claim"
