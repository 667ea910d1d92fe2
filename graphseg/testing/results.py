"""What `prove` and `best_constant` return, and how it prints."""

import math
from collections.abc import Hashable
from fractions import Fraction
from typing import Literal

import attrs

from graphseg.costs.algebra import Comparison, Constraint
from graphseg.graph.core import Graph
from graphseg.testing.oracle import Exact
from graphseg.testing.verdict import Verdict


@attrs.frozen(repr=False)
class Scope:
    """The graphs and sets that a statement covers. It prints as a phrase.

    The graphs have any number of nodes, and finite weights that are not negative. They may have
    loops and be disconnected. The sets are non-empty and proper.

    Attributes
    ----------
    directed : bool
        Whether the graphs are directed.
    signed, unsigned : tuple of str
        The attributes that may have any sign, and those that are not negative.
    given : tuple of constraints
        The constraints that the sets meet, exactly.
    readings : tuple of Fraction
        The fractions that floats in the claim were read as, such as 1/10 for 0.1.
    """

    directed: bool
    signed: tuple[str, ...]
    unsigned: tuple[str, ...]
    given: tuple[Constraint, ...]
    readings: tuple[Fraction, ...] = ()

    def __repr__(self) -> str:
        signs = [f"{x} of any sign" for x in self.signed] + [f"{x} ≥ 0" for x in self.unsigned]
        clauses = [
            f"every {'directed' if self.directed else 'undirected'} graph with finite weights ≥ 0",
            *signs,
            *(f"given {constraint}" for constraint in self.given),
            *(f"reading {float(x)} as {x}" for x in self.readings),
        ]
        return ", ".join(clauses)


@attrs.frozen(repr=False)
class Decision:
    """The outcome of `prove`. It is true only if the claim was proved.

    Attributes
    ----------
    claim : Inequality or Equality
        The claim as it was given.
    status : {"proved", "refuted", "unknown"}
        What was decided.
    scope : Scope
        The graphs and sets in question.
    reason : str
        Why the status is unknown. Otherwise a remark, or empty.
    counterexample : Verdict or None
        If refuted, a graph and sets on which the exact oracle saw the claim fail.
    """

    claim: Comparison
    status: Literal["proved", "refuted", "unknown"]
    scope: Scope
    reason: str = ""
    counterexample: Verdict | None = None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        if self.status == "unknown":
            return f"Unknown: {self.reason}"
        text = f"Proved by z3 for {self.scope}" if self else f"Refuted. {self.counterexample}"
        return f"{text}; {self.reason}" if self.reason else text


@attrs.frozen(repr=False)
class BestConstant:
    """The outcome of `best_constant`. It is true only if a least constant was proved.

    Attributes
    ----------
    value : Fraction, float or None
        The least c with a ≤ c·b. A finite value always holds, even if it is not proved to be the
        least. An irrational constant comes as a float that is the least to about 14 digits. +inf
        says that no constant will do; unless `is_proved`, that was only shown up to a size that
        `reason` gives. -inf says that b is never positive, and that every constant that is low
        enough will do. None says that the answer is unknown.
    is_proved : bool
        Whether z3 proved `value` to be exactly right.
    scope : Scope
        The graphs and sets in question.
    reason : str
        Why there is no constant, or what was left unproved.
    is_attained : bool
        Whether some graph was proved to have a = c·b with b > 0.
    graph : Graph or None
        A graph that attains the constant or comes near it, or that shows why there is none.
    nodes, other_nodes : frozenset or None
        The sets S and T on that graph.
    left, right : Fraction, inf or None
        The values of a and b there, from the exact oracle.
    """

    value: Exact | None
    is_proved: bool
    scope: Scope
    reason: str = ""
    is_attained: bool = False
    graph: Graph | None = None
    nodes: frozenset[Hashable] | None = None
    other_nodes: frozenset[Hashable] | None = None
    left: Exact | None = None
    right: Exact | None = None

    def __bool__(self) -> bool:
        return self.is_proved and isinstance(self.value, Fraction)

    def __repr__(self) -> str:
        if self.value is None:
            return f"Unknown: {self.reason}"
        proof = f"proved by z3 for {self.scope}" if self.is_proved else "not proved"
        if self.value in (math.inf, -math.inf):
            return f"No best constant ({proof}): {self.reason}"
        if not self.is_proved:
            return f"Constant {self.value} for {self.scope}, not proved the least: {self.reason}"
        how = "attained" if self.is_attained else "approached"
        return f"Best constant {self.value}, {how}; {proof}"
