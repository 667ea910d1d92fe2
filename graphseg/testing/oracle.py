"""Costs in exact rationals, straight from their definitions. No solver's code is used."""

import decimal
import functools
import itertools
import math
import operator
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from graphseg._arrays import Floats, Mask, sealed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Apart, Atom, Connected, Cost, Function, Number, Pairing, as_cost
from graphseg.costs.form import Form, edge_values
from graphseg.costs.straight_line import Instruction, StraightLineProgram, run
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph, NodeSet
from graphseg.testing.claims import SAME, Lambda2, Optimum, Placed, place
from graphseg.testing.eigenvalue import SIMPLE, second_eigenvalue

# A Fraction, or math.inf.
Exact: TypeAlias = Fraction | float

MAX_NODES, BLOCK, DIGITS = 16, 256, 80
# The share of its terms by which a limit may be missed, and still be met.
ALLOWANCE = Fraction(1, 2**46)

# Each gives None where it is undefined.
RATIONAL: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "sum_over_parts": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b.numerator > 0 else None,
    "**": operator.pow,
    "abs": lambda a, _: abs(a),
    "maximum": max,
    "max_over_parts": max,
}
IRRATIONAL: dict[str, Callable[[decimal.Context, Any, Any], Any]] = {
    "power": lambda context, a, p: context.power(a, p) if a >= 0 else None,
    "sqrt": lambda context, a, _: context.sqrt(a) if a >= 0 else None,
    "log": lambda context, a, _: context.ln(a) if a > 0 else None,
    "xlogx": lambda context, a, _: None if a < 0 else a and context.multiply(a, context.ln(a)),
}


def exact_value(
    cost: Cost, graph: GraphLike, nodes: NodeSet, *, weight: str | None = "weight"
) -> Exact:
    """Compute the cost of a set in exact rationals, with none of the solver's arithmetic.

    Parameters
    ----------
    cost : Cost
        The cost to evaluate. It may contain `optimum` and `lambda2`.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    nodes : iterable of nodes, or bool array
        The set, by name or as a mask in node order.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.

    Returns
    -------
    Fraction or float
        The value, or ``math.inf`` where it is undefined. Logarithms and roots have 80 digits.

    Examples
    --------
    >>> from graphseg import costs
    >>> exact_value(costs.ncut(), [[0, 1, 1], [1, 0, 1], [1, 1, 0]], {0})
    Fraction(3, 2)
    """
    graph = as_graph(graph, weight)
    (value,) = Oracle(graph).evaluate(place(as_cost(cost)), graph.mask(nodes)[None]).values
    return math.inf if value is None else value


@shows_progress
def brute_force(
    cost: Cost,
    graph: GraphLike,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
) -> tuple[Exact, frozenset[Hashable]]:
    """Minimise a cost by trying every set in exact rationals, as a check on `minimize`.

    Parameters
    ----------
    cost : Cost
        The cost to minimise.
    graph : graph-like
        The graph, in any form that `as_graph` takes.
    include, exclude : iterable of nodes, or bool array
        The nodes that must be in the set, and those that must not.
    proper : bool
        Whether the set must leave out at least one node.
    weight : str or None
        The edge attribute that holds the weights, as in `as_graph`. With None every edge weighs 1.

    Returns
    -------
    value : Fraction or float
        The least cost, or ``math.inf`` if no set has a finite one.
    nodes : frozenset
        A set with that cost and the fewest nodes.

    Raises
    ------
    ValueError
        If more than 16 nodes are neither included nor excluded, or those leave no set to choose.

    Examples
    --------
    >>> from graphseg import costs
    >>> brute_force(costs.cut(), [[0, 5, 0], [5, 0, 2], [0, 2, 0]])
    (Fraction(2, 1), frozenset({2}))
    """
    graph = as_graph(graph, weight)
    sets = _admitted(graph.mask(include), graph.mask(exclude), proper)
    value, mask = Oracle(graph).least(as_cost(cost), sets)
    return math.inf if value is None else value, graph.names(mask)


class Values(NamedTuple):
    """A part of a cost on each of some sets, with None where it is undefined.

    Its `magnitudes`, if asked for, are the sizes that it would have if nothing in it cancelled.
    """

    values: list[Any]
    magnitudes: list[Any]


@attrs.frozen
class Oracle:
    """Evaluates on one graph, with irrational numbers to so many `digits`.

    If there is a `shortlist`, it gives sets among which is a cost's minimiser.
    """

    graph: Graph
    digits: int = DIGITS
    shortlist: Callable[[Cost], Mask] | None = None
    _terms: dict[Atom, tuple[Form, Floats, list[int], int]] = attrs.field(factory=dict, init=False)
    _constants: dict[Cost, Fraction | None] = attrs.field(factory=dict, init=False)

    def evaluate(
        self,
        program: StraightLineProgram,
        s: Mask,
        t: Mask | None = None,
        *,
        magnitudes: bool = False,
    ) -> Values:
        """Run what `place` gives, on each row of `s` and the same row of `t`."""
        magnitudes |= any(isinstance(x, Instruction) and x.operator in ("≤", "=") for x in program)

        def on_leaf(leaf: Placed) -> Values:
            if t is None and leaf.nodes.uses_t:
                raise ValueError("only a claim for find_counterexample can speak of the set T")
            masks = leaf.nodes.of(s, s if t is None else t)
            if isinstance(leaf.part, Atom):
                return self._add_up(leaf.part, masks, magnitudes)
            return plain(self._leaf(leaf.part, masks))

        def on_step(symbol: str, *columns: Values) -> Values:
            if symbol == SAME:
                return columns[0]
            values = self._step(symbol, *columns)
            if not magnitudes or symbol in ("≤", "=", "subject to"):
                return plain(values)
            rows = zip(values, *columns[0], *columns[-1], strict=True)
            return Values(
                values, [None if row[0] is None else _magnitude(symbol, *row) for row in rows]
            )

        def plain(values: list[Any]) -> Values:
            return Values(values, [x and abs(x) for x in values] if magnitudes else [])

        return run(program, on_leaf, on_step)

    def least(self, cost: Cost, sets: Mask) -> tuple[Fraction | None, Mask]:
        """Return the least value on some sets, and the first of the smallest sets that have it."""
        program, sets = place(cost), sets[np.argsort(sets.sum(axis=1), kind="stable")]
        blocks = (sets[start : start + BLOCK] for start in range(0, len(sets), BLOCK))
        values = (x for block in blocks for x in self.evaluate(program, block).values)
        defined = ((x, mask) for x, mask in zip(values, sets, strict=True) if x is not None)
        return min(defined, key=operator.itemgetter(0), default=(None, sets[0]))

    def constant(self, leaf: Optimum | Lambda2) -> Fraction | None:
        """Return a number that belongs to the graph as a whole."""
        if leaf not in self._constants:
            if isinstance(leaf, Lambda2):
                value = second_eigenvalue(self.graph, leaf.normalized)
                if self.digits < DIGITS and value.denominator > SIMPLE:
                    value *= 1 + Fraction(1, 10 ** (self.digits // 2))  # as if rounded
                self._constants[leaf] = value
            else:
                nobody = np.zeros(self.graph.n_nodes, bool)
                sets = self.shortlist(leaf.cost) if self.shortlist else _admitted(nobody, nobody)
                self._constants[leaf] = self.least(leaf.cost, sets)[0]
        return self._constants[leaf]

    def _leaf(self, leaf: Any, masks: Mask) -> list[Any]:
        match leaf:
            case Number(value):
                return [Fraction(value)] * len(masks)
            case Optimum() | Lambda2():
                return [self.constant(leaf)] * len(masks)
            case Function(function):
                values = (float(function(self.graph, sealed(mask.copy()))) for mask in masks)
                return [Fraction(x) if math.isfinite(x) else None for x in values]
            case Connected() | Pairing():
                return list(meet(leaf, self.graph, masks))
        raise TypeError(f"expected a cost, not {type(leaf).__name__}")

    def _add_up(self, atom: Atom, masks: Mask, magnitudes: bool) -> Values:
        if atom not in self._terms:
            terms = all_terms(form := atom.form(self.graph, *atom.arguments), self.graph)
            ratios = [x.as_integer_ratio() for x in terms[np.isfinite(terms) & (terms != 0)]]
            unit = max((denominator for _, denominator in ratios), default=1)
            self._terms[atom] = form, terms, [p * (unit // q) for p, q in ratios], unit
        form, terms, wholes, unit = self._terms[atom]
        paid, is_finite = paid_terms(form, self.graph, masks), np.isfinite(terms)
        rows = paid[:, is_finite & (terms != 0)].tolist()
        is_undefined = np.count_nonzero(paid[:, ~is_finite], axis=1).tolist()

        def sums(numbers: list[int]) -> list[Any]:
            return [
                None if undefined else Fraction(sum(itertools.compress(numbers, row)), unit)
                for row, undefined in zip(rows, is_undefined, strict=True)
            ]

        values = sums(wholes)
        may_cancel = magnitudes and min(wholes, default=0) < 0
        return Values(values, sums([abs(x) for x in wholes]) if may_cancel else values)

    def _step(self, symbol: str, *columns: Values) -> list[Any]:
        if symbol == "subject to":
            rows = zip(*(column.values for column in columns), strict=True)
            return [value if all(met) else None for value, *met in rows]
        a, b = columns[0], columns[-1]
        if symbol in ("≤", "="):
            return list(map(functools.partial(_is_met, symbol), *a, *b))
        pairs = zip(a.values, b.values, strict=True)
        if symbol == "minimum":
            return [y if x is None else x if y is None else min(x, y) for x, y in pairs]
        if symbol not in RATIONAL | IRRATIONAL:
            raise ValueError(f"the oracle does not know the operator {symbol!r}")
        apply = RATIONAL.get(symbol) or functools.partial(_irrational, symbol, self.digits)
        return [None if x is None or y is None else apply(x, y) for x, y in pairs]


def all_terms(form: Form, graph: Graph) -> Floats:
    """Return the terms of a form, in the order of `paid_terms`."""
    fields = form.constant, form.nodes, form.other_nodes, form.cut, form.edges, form.other_edges
    lengths = 1, *[graph.n_nodes] * 2, *[graph.n_edges] * 3
    plain = [np.full(n, x, float) for x, n in zip(fields, lengths, strict=True)]
    return np.concatenate([*plain, form.groups.terms if form.groups else []])


def paid_terms(form: Form, graph: Graph, masks: Mask) -> Mask:
    """Tell, with a row for each set, which of a form's terms it pays."""
    tails, heads = masks[:, graph.tails], masks[:, graph.heads]
    leaves = tails & ~heads if graph.directed else tails != heads
    always = np.ones((len(masks), 1), bool)
    paid = [always, masks, ~masks, leaves, tails & heads, ~(tails | heads)]
    if groups := form.groups:
        for start, end in itertools.pairwise(groups.starts):
            inside = masks[:, groups.members[start:end]].sum(axis=1)
            paid.append(inside[:, None] == np.arange(end - start + 1))
    return np.hstack(paid)


def meet(constraint: Connected | Pairing, graph: Graph, masks: Mask) -> Iterator[bool]:
    """Tell for each set whether it meets a constraint that is no comparison."""
    if isinstance(constraint, Connected):
        return are_connected(graph, masks, constraint.attribute)
    rows = masks[:, [graph.index(node) for node in constraint.nodes]].tolist()
    return ((len(set(sides)) == 2) == isinstance(constraint, Apart) for sides in rows)


def are_connected(graph: Graph, masks: Mask, attribute: str | None = None) -> Iterator[bool]:
    """Tell for each set whether its edges, or those with an attribute, join all its nodes."""
    neighbours: list[set[int]] = [set() for _ in graph.nodes]
    edges = slice(None) if attribute is None else edge_values(graph, attribute) != 0
    for u, v in zip(graph.tails[edges].tolist(), graph.heads[edges].tolist(), strict=True):
        neighbours[u].add(v)
        neighbours[v].add(u)
    for row in masks.tolist():
        unreached = set(itertools.compress(itertools.count(), row))
        reached = [unreached.pop()] if unreached else []
        for u in reached:
            reached += neighbours[u] & unreached
            unreached -= neighbours[u]
        yield not unreached


def _admitted(include: Mask, exclude: Mask, proper: bool = True) -> Mask:
    """Return the sets as rows, those that hold the earlier nodes first."""
    free = ~(include | exclude)
    if (n_free := int(free.sum())) > MAX_NODES:
        raise ValueError(f"brute force takes at most {MAX_NODES} free nodes")
    sets = np.tile(include, (2**n_free, 1))
    sets[:, free] = np.arange(2**n_free)[:, None] >> np.arange(n_free)[::-1] & 1 == 0
    sets = sets[sets.any(axis=1) & ~(proper & sets.all(axis=1))]
    if not len(sets) or (include & exclude).any():
        raise ValueError("no set meets the constraints")
    return sets


def _is_met(symbol: str, a: Any, size_a: Any, b: Any, size_b: Any) -> bool:
    if a is None or b is None:
        return False
    return bool((symbol == "≤" and a <= b) or abs(a - b) <= ALLOWANCE * (size_a + size_b))


@functools.lru_cache(4096)
def _irrational(symbol: str, digits: int, *operands: Fraction) -> Fraction | None:
    context = decimal.Context(prec=digits)
    numbers = (context.divide(x.numerator, x.denominator) for x in operands)
    result = IRRATIONAL[symbol](context, *numbers)
    return None if result is None else Fraction(result)


def _magnitude(symbol: str, value: Any, a: Any, size_a: Any, b: Any, size_b: Any) -> Any:
    """Return how far a defined value moves, to first order, if a and b move by their sizes."""
    if symbol in ("minimum", "maximum"):
        return min(size for x, size in ((a, size_a), (b, size_b)) if x == value)
    rules: dict[str, Callable[[], Any]] = {
        "+": lambda: size_a + size_b,
        "sum_over_parts": lambda: size_a + size_b,
        "max_over_parts": lambda: max(size_a, size_b),
        "-": lambda: size_a + size_b,
        "*": lambda: size_a * abs(b) + abs(a) * size_b - abs(value),
        "/": lambda: size_a / b,
        "**": lambda: size_a * abs(a) ** (b - 1),
        "abs": lambda: size_a,
        "log": lambda: size_a / a + abs(value),
    }
    return rules[symbol]() if symbol in rules else abs(value)
