"""A grammar of the whole cost language, from which any source of choices can draw."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from graphseg._arrays import Mask
from graphseg.costs import (
    Cost,
    Form,
    Groups,
    apart,
    cliques,
    connected,
    cut,
    from_function,
    log,
    mass,
    max_over_parts,
    maximum,
    minimum,
    node_boundary,
    size,
    sqrt,
    sum_over_parts,
    together,
    volume,
    within,
    xlogx,
)
from graphseg.costs.algebra import Atom, Constraint
from graphseg.graph.core import Graph
from graphseg.testing.oracle import exact_value

# In each list the simplest choice is first, since Hypothesis shrinks that way.
SMALL = (1, 2, 3, 0, 0.5, 0.1, 7)
WIDE = (1.0, 0.0, *(float(f"{lead}e{power}") for power in range(-12, 12) for lead in (1, 3)), 1e12)
NUMBERS = (2, 0.5, 3, -1, 1, 0, 0.1, -2.5, 1e-12, 1e12)
EXPONENTS = (2, 3, 0.5, 1.5, -1, -2, -0.5, 0)
SHARES = (0.5, 0.6, 0.2, 0.4, 1 / 3, 2 / 3, 0.25, 1)
FIELDS = ("nodes", "cut", "edges", "other_nodes", "other_edges", "constant")
JOINS = (*[operator.truediv, operator.add] * 2, operator.sub, operator.mul, minimum, maximum)
# Of a group: all or nothing, concave, concave but for rounding, convex, and neither.
PENALTIES: dict[str, Callable[[Any, Any], Any]] = {
    "split": lambda inside, total: (inside > 0) & (inside < total),
    "fewer": lambda inside, total: np.minimum(inside, total - inside),
    "pairs": lambda inside, total: inside * (total - inside) / total,
    "met": lambda inside, _: inside > 0,
    "root": lambda inside, _: np.sqrt(inside),
    "skewed": lambda inside, total: np.minimum(0.3 * inside, 0.7 * (total - inside) + 0.1) - 1,
    "all": np.equal,
    "square": lambda inside, _: inside**2,
    "odd": lambda inside, _: inside % 2,
}
COMPARISONS = (operator.le, operator.ge, operator.le, operator.ge, operator.eq)


@attrs.frozen
class Grammar:
    """Writes costs, making each choice by `pick`. The other fields are as for `testing.costs`.

    Examples
    --------
    >>> import random
    >>> isinstance(Grammar(random.Random(0).choice).cost(4), Cost)
    True
    """

    pick: Callable[[Sequence[Any]], Any]
    node_attributes: Sequence[str] = ()
    edge_attributes: Sequence[str] = ()
    volumes: bool = True
    functions: bool = False
    groups: bool = True
    paired_nodes: int = 0

    def cost(self, max_atoms: int) -> Cost:
        """Return a formula in at most so many atoms, and up to three constraints on it."""
        objective = self._formula(self.pick(range(1, max_atoms + 1)))
        count = self.pick((0, 0, 0, 0, 1, 1, 2, 3))
        return objective.subject_to(*(self._constraint() for _ in range(count)), *self.pairs())

    def pairs(self) -> list[Constraint]:
        """Return a few constraints that nodes be together or apart."""
        nodes = range(self.paired_nodes)
        if len(nodes) < 2:
            return []
        kinds: list[Callable[[], Constraint]] = [
            lambda: together([self.pick(nodes) for _ in range(self.pick((2, 2, 3)))]),
            lambda: apart(u := self.pick(nodes), self.pick([v for v in nodes if v != u])),
        ]
        return [self.pick(kinds)() for _ in range(self.pick((0, 1, 2, 3)))]

    def _one_in(self, count: int) -> bool:
        return bool(self.pick(range(count)) == count - 1)

    def _formula(self, n_atoms: int, is_nested: bool = False) -> Cost:
        """A power or a constraint holds no other, which keeps values within the floats."""
        exponent = self.pick(EXPONENTS) if not is_nested and self._one_in(8) else 1
        is_nested |= exponent != 1
        if n_atoms == 1:
            formula = self._atom()
        else:
            join, split = self.pick(JOINS), self.pick(range(1, n_atoms))
            a, b = (self._formula(count, is_nested) for count in (split, n_atoms - split))
            if join is minimum and not is_nested and self._one_in(2):
                a = a.subject_to(self._constraint())
            formula = join(a, b)
        while self._one_in(4):
            formula = self._changed(formula)
        return formula**exponent

    def _changed(self, formula: Cost) -> Cost:
        changes = (
            lambda: ~formula,
            lambda: self.pick(JOINS)(formula, self.pick(NUMBERS)),
            lambda: self.pick(JOINS)(self.pick(NUMBERS), formula),
            lambda: self.pick((operator.add, operator.sub, minimum, maximum))(formula, ~formula),
            lambda: self.pick((operator.neg, abs))(formula),
            lambda: self.pick((sqrt, log, xlogx, sum_over_parts, max_over_parts))(formula),
        )
        changed: Cost = self.pick(changes)()
        return changed

    def _atom(self) -> Cost:
        on_edges = (cut, cut, volume, within) if self.volumes else (cut,)
        names = (None, None, None, "weight", *self.edge_attributes, *self.edge_attributes)
        kinds: list[Callable[[], Cost]] = [
            *[lambda: self.pick(on_edges)(self.pick(names))] * 6,
            *[size] * 2,
            lambda: mass({0: self._terms(1)[0]}),
            lambda: self._repeating("nodes"),
            lambda: self._repeating("cut"),
            lambda: self._repeating(self.pick(FIELDS), self.pick(FIELDS)),
            *[self._on_groups] * 2 * self.groups,
            *[lambda: mass(self.pick(self.node_attributes))] * 2 * bool(self.node_attributes),
            *[lambda: from_function(_spread)] * 2 * self.functions,
        ]
        atom: Cost = self.pick(kinds)()
        return ~atom if self._one_in(5) else atom

    def _on_groups(self) -> Cost:
        kinds: list[Callable[[], Cost]] = [
            node_boundary,
            lambda: cliques(self.pick((3, 2, 4, 1))),
            *[self.hyperedges] * 4,
        ]
        atom: Cost = self.pick(kinds)()
        return atom

    def hyperedges(self) -> Cost:
        """Return an atom like `hypercut`, whose groups wrap around the nodes of any graph."""
        members = tuple(
            tuple(self.pick(range(14)) for _ in range(self.pick((3, 2, 4, 6, 9, 1))))
            for _ in range(self.pick((1, 2, 4, 8)))
        )
        weights = tuple(map(abs, self._terms(len(members))))
        penalty = self.pick(("split", "split", *PENALTIES))
        return Atom(f"groups({members}, {penalty}, {weights})", _Wrapped(members, penalty, weights))

    def _terms(self, count: int) -> tuple[float, ...]:
        sizes, signs = self.pick((SMALL, WIDE)), self.pick(((1,), (1, -1)))
        return tuple(self.pick(sizes) * self.pick(signs) for _ in range(count))

    def _repeating(self, *fields: str) -> Cost:
        """Return a user's atom whose terms repeat along the nodes or edges of any graph."""
        patterns = {field: self._terms(self.pick((2, 3, 5))) for field in fields}
        if "cut" in patterns and self._one_in(4):
            patterns["cut"] = (*patterns["cut"], math.inf)
        name = ", ".join(f"{field}={list(terms)}" for field, terms in patterns.items())
        return Atom(f"repeating({name})", _Repeating(tuple(patterns.items())))

    def _constraint(self) -> Constraint | bool:
        if self._one_in(5):
            names = (None, None, "weight", *self.edge_attributes)
            sides = [each for name in names for each in (connected(name), ~connected(name))]
            side: Constraint = self.pick(sides)
            return side
        part = self._formula(self.pick((1, 1, 2)), is_nested=True) if self._one_in(2) else size()
        limits = (
            lambda: self.pick((2, 1, 3, 4)),
            lambda: self.pick(SHARES) * (part + ~part),
            *[lambda: self._value_somewhere(part)] * 2,
            lambda: ~part,
            self._atom,
        )
        comparison: Constraint | bool = self.pick(COMPARISONS)(part, self.pick(limits)())
        return comparison

    def _value_somewhere(self, part: Cost) -> Cost:
        """Return a constant that some set meets only to rounding, on any graph."""
        pattern = (1, 0, *(self.pick((0, 1)) for _ in range(3)))[:: self.pick((1, -1))]
        return Atom(f"value({part}, repeating {list(pattern)})", _ValueOn(part, pattern))


@attrs.frozen
class _Repeating:
    patterns: tuple[tuple[str, tuple[float, ...]], ...]

    def __call__(self, graph: Graph) -> Form:
        def repeated(field: str, terms: tuple[float, ...]) -> Any:
            length = graph.n_nodes if field.endswith("nodes") else graph.n_edges
            return terms[0] if field == "constant" else np.resize(np.array(terms, float), length)

        return Form(**{field: repeated(field, terms) for field, terms in self.patterns})


@attrs.frozen
class _Wrapped:
    members: tuple[tuple[int, ...], ...]
    penalty: str
    weights: tuple[float, ...]

    def __call__(self, graph: Graph) -> Form:
        members = [[node % graph.n_nodes for node in group] for group in self.members]
        return Form(groups=Groups.of(members, PENALTIES[self.penalty], self.weights))


@attrs.frozen
class _ValueOn:
    cost: Cost
    pattern: tuple[int, ...]

    def __call__(self, graph: Graph) -> Form:
        value = exact_value(self.cost, graph, np.resize(self.pattern, graph.n_nodes) == 1)
        return Form(constant=float(value) if -1e200 < value < 1e200 else 0.0)


def _spread(graph: Graph, mask: Mask) -> float:
    """The distance between the first node of a set and its last."""
    return float(np.ptp(np.flatnonzero(mask))) if mask.any() else math.inf
