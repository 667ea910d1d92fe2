"""The outcome of a search for a counterexample, and how it prints."""

import decimal
from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import attrs

from graphseg._counts import counted
from graphseg.costs.algebra import Comparison, Cost
from graphseg.graph.core import Graph
from graphseg.testing.oracle import DIGITS, Exact

MAX_LISTED = 100


class OpenOptimum(NamedTuple):
    """An optimum on a large graph, of which only a lower bound and one set's value are known."""

    graph: Graph
    cost: Cost
    lower_bound: float
    value: float

    def __repr__(self) -> str:
        return f"{self.lower_bound:.6g} ≤ optimum({self.cost}) ≤ {self.value:.6g}"


@attrs.frozen(repr=False)
class Verdict:
    """The outcome of `find_counterexample`. It is true if a counterexample was found.

    Attributes
    ----------
    claim : Inequality or Equality
        The claim as it was given.
    n_graphs, n_sets : int
        How many graphs were tried, and how many sets met `given`. For a claim about two sets the
        count is of pairs, and for one about no set, of graphs.
    graph : Graph or None
        The graph on which the claim fails.
    nodes, other_nodes : frozenset or None
        The sets S and T on which it fails, if the claim speaks of them.
    left, right : Fraction, inf or None
        The two sides of the claim there. Of an inequality, `left` was claimed to be the lesser.
    n_variables : int
        The number of sets that the claim speaks of.
    attributes : tuple of str
        The attributes that the claim names.
    n_undecided : int
        On how many further graphs the claim may hold or fail, since an optimum was not proved.
    open_optima : tuple
        Those optima, each with its `graph`, `cost`, `lower_bound` and `value`. In a counterexample
        they are any of its own graph, and `left` and `right` take each at its `value`.
    """

    claim: Comparison
    n_graphs: int
    n_sets: int
    graph: Graph | None = None
    nodes: frozenset[Hashable] | None = None
    left: Exact | None = None
    right: Exact | None = None
    other_nodes: frozenset[Hashable] | None = None
    n_variables: int = 1
    attributes: tuple[str, ...] = ()
    n_undecided: int = 0
    open_optima: tuple[OpenOptimum, ...] = ()

    def __bool__(self) -> bool:
        return self.graph is not None

    def __repr__(self) -> str:
        if not self.open_optima:
            return self._finding()
        known = _listed([*map(repr, self.open_optima)])
        if self:
            return f"{self._finding()}; only a bound is known, but it fails for any {known}"
        undecided = counted(self.n_undecided, "graph")
        return f"{self._finding()}; undecided on {undecided}, where only a bound is known: {known}"

    def _finding(self) -> str:
        graph, left, right = self.graph, self.left, self.right
        if graph is None or left is None or right is None:
            cases = ("", f"{self.n_sets:,} sets of ", f"{self.n_sets:,} pairs of sets of ")
            n_graphs = self.n_graphs if self.n_variables else self.n_sets
            return f"No counterexample in {cases[self.n_variables]}{counted(n_graphs, 'graph')}"
        digits = next((k for k in range(6, DIGITS) if _rounded(left, k) != _rounded(right, k)), 6)
        sets = " and ".join(
            f"{name} = {{{_listed([repr(u) for u in graph.nodes if u in nodes])}}}"
            for name, nodes in (("S", self.nodes), ("T", self.other_nodes))
            if nodes
        )
        return (
            "Counterexample: the claim says "
            f"{_shown(left, digits)} {self.claim.symbol} {_shown(right, digits)} "
            f"{f'for {sets} of' if sets else 'on'} {_described(graph, self.attributes)}"
        )


def _shown(number: Exact, digits: int) -> str:
    is_short = isinstance(number, Fraction) and number.denominator < 10**4
    return str(number) if is_short else _rounded(number, digits)


def _rounded(number: Exact, digits: int) -> str:
    if not isinstance(number, Fraction):
        return str(number)
    return f"{decimal.Context(prec=digits).divide(number.numerator, number.denominator):g}"


def _described(graph: Graph, attributes: tuple[str, ...]) -> str:
    columns = {"weight": graph.weights} | {
        name: graph.edge_attributes[name] for name in attributes if name in graph.edge_attributes
    }

    def edge(k: int) -> str:
        ends = graph.nodes[graph.tails[k]], graph.nodes[graph.heads[k]]
        values = ", ".join(
            f"{name} {_number(column[k])}"
            for name, column in columns.items()
            if (name, column[k]) != ("weight", 1)
        )
        return f"{ends[0]}{'→' if graph.directed else '-'}{ends[1]}" + f" ({values})" * bool(values)

    masses = (
        f"; {name} = [{_listed([*map(_number, graph.node_attributes[name])])}]"
        for name in attributes
        if name in graph.node_attributes
    )
    edges = _listed([*map(edge, range(graph.n_edges))]) or "none"
    return f"{graph.n_nodes} nodes with edges {edges}{''.join(masses)}"


def _listed(items: list[str]) -> str:
    return ", ".join(items if len(items) <= MAX_LISTED else [*items[:3], "…", items[-1]])


def _number(value: object) -> str:
    return str(value).removesuffix(".0")
