"""A claim with its hypotheses, checked as it enters, and what it means for it to fail."""

import math
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

import attrs

from graphseg._arrays import Mask
from graphseg.costs.algebra import Atom, Comparison, Connected, Constraint, Number
from graphseg.costs.straight_line import StraightLineProgram
from graphseg.graph.core import Graph
from graphseg.testing.claims import CONSTANTS, Optimum, Placed, place
from graphseg.testing.oracle import Exact, Oracle
from graphseg.testing.verdict import Verdict


class Failure(NamedTuple):
    """Sets on which a claim fails, and its two sides there."""

    s: Mask
    t: Mask
    left: Exact
    right: Exact


@attrs.frozen
class Question:
    """A claim's two sides as programs, and one that is defined just where `given` is met."""

    claim: Comparison
    hypotheses: tuple[Constraint, ...]
    left: StraightLineProgram
    right: StraightLineProgram
    given: StraightLineProgram
    tolerance: Fraction

    @classmethod
    def pose(cls, claim: Any, given: Any, tolerance: float = 0) -> "Question":
        """Check what a caller gave."""
        held = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
        if any(part is True for part in (claim, *held)):
            raise TypeError(
                "expected a claim or a constraint, not True, "
                "which == gives for the same formula twice"
            )
        if not isinstance(claim, Comparison):
            raise TypeError(f"expected a claim such as `a <= b`, not {type(claim).__name__}")
        if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
            raise ValueError(f"tolerance must be finite and not negative, not {tolerance!r}")
        left, right, met = map(place, (claim.left, claim.right, Number(0.0).subject_to(*held)))
        return cls(claim, tuple(held), left, right, met, Fraction(float(tolerance)))

    def leaves(self) -> list[Placed]:
        """Return the leaves of the claim and of its hypotheses."""
        return [x for x in (*self.left, *self.right, *self.given) if isinstance(x, Placed)]

    def parts(self) -> list[Any]:
        """Return the leaves without their sets, and with those inside each optimum."""
        parts = [x.part for x in self.leaves()]
        for part in parts:
            if isinstance(part, Optimum):
                parts += [x.part for x in place(part.cost) if isinstance(x, Placed)]
        return parts

    def n_variables(self) -> int:
        """Return the number of sets of which it speaks."""
        sets = [x.nodes for x in self.leaves() if not isinstance(x.part, CONSTANTS)]
        return bool(sets) + any(nodes.uses_t for nodes in sets)

    def attributes(self) -> tuple[list[str], list[str]]:
        """Return the names of the node attributes in it, and of the edge attributes."""
        parts = self.parts()
        atoms = (part for part in parts if isinstance(part, Atom))
        # An atom's later arguments are options.
        names = {
            (x, a.name == "mass") for a in atoms for x in a.arguments[:1] if isinstance(x, str)
        }
        names |= {(x.attribute, False) for x in parts if isinstance(x, Connected) and x.attribute}
        on_edges = sorted(name for name, is_mass in names if not is_mass and name != "weight")
        return sorted(name for name, is_mass in names if is_mass), on_edges

    def signed(self, chosen: Collection[str] | None, default: Collection[str]) -> set[str]:
        """Return the attributes that may be negative, from a caller's `signed`."""
        signs = set(default if chosen is None else [chosen] if isinstance(chosen, str) else chosen)
        if unknown := signs.difference(*self.attributes()):
            raise ValueError(f"signed= has {sorted(unknown)}, which the claim does not name")
        return signs

    def failures(self, oracle: Oracle, coarse: Oracle, s: Mask, t: Mask) -> Iterator[Failure]:
        """Yield the rows of `s` and `t` on which it fails. `coarse` has half as many digits."""
        for k, (left, right, excess) in enumerate(self.sides(oracle, s, t)):
            if excess > 0:
                # A gap that only comes from rounding irrationals changes with the digits.
                ((_, _, rough),) = self.sides(coarse, s[k : k + 1], t[k : k + 1])
                if excess <= 2 * rough <= 4 * excess:
                    yield Failure(s[k], t[k], left, right)

    def sides(self, oracle: Oracle, s: Mask, t: Mask) -> Iterator[tuple[Exact, Exact, Exact]]:
        """Yield the two sides, and by how much more than the tolerance the claim is missed."""
        a, b = (oracle.evaluate(side, s, t, magnitudes=True) for side in (self.left, self.right))
        is_equality = self.claim.symbol == "="
        for left, size_a, right, size_b in zip(*a, *b, strict=True):
            if left is None or right is None:
                fails = left is not right and (left is None or is_equality)
                left, right = (math.inf if side is None else side for side in (left, right))
                yield left, right, math.inf if fails else 0
            else:
                gap = abs(left - right) if is_equality else left - right
                yield left, right, gap - self.tolerance * max(size_a, size_b)

    def verdict(self, n_graphs: int, n_sets: int) -> Verdict:
        """Return the verdict that so many graphs and sets held no counterexample."""
        on_nodes, on_edges = self.attributes()
        names = tuple(dict.fromkeys(on_nodes + on_edges))
        return Verdict(
            self.claim, n_graphs, n_sets, n_variables=self.n_variables(), attributes=names
        )


def with_failure(tally: Verdict, graph: Graph, failure: Failure) -> Verdict:
    """Put a counterexample into a verdict."""
    return attrs.evolve(
        tally,
        graph=graph,
        nodes=graph.names(failure.s) if tally.n_variables else None,
        other_nodes=graph.names(failure.t) if tally.n_variables == 2 else None,
        left=failure.left,
        right=failure.right,
    )
