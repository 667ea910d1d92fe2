"""The readings of recent costs, kept for `evaluate_partition` on the next graph.

Reading a cost is symbolic work, and takes longer than evaluating it on a small graph. In the
built-in atoms, the reading depends on the graph only through

- whether it is directed, and which atoms are symmetric or have an infinite edge;
- the totals that were folded into constants, as that of volume + ~volume is.

So it holds on any graph that agrees in those. A *scale-free* cost, such as modularity, stays the
same if all weights are multiplied by one factor. Its reading also holds on a graph that agrees once
it is scaled so, and the atoms in the weights then get that factor.

Costs with constraints, arrays or a user's functions are read anew, so nothing kept holds a graph.
"""

import functools
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import attrs

from graphseg.costs.algebra import Atom, Complement, Cost, Number, Operation
from graphseg.costs.atoms import is_in_weights, is_named
from graphseg.costs.canonical import Canonical
from graphseg.costs.compile.energy import Reducer
from graphseg.costs.compile.sums import AtomSide, GraphAtom, Sum
from graphseg.costs.operators import OVER_PARTS
from graphseg.costs.partition.cost import PartitionCost, partition_cost
from graphseg.costs.straight_line import Instruction, StraightLineProgram, run
from graphseg.graph.core import Graph

MAX_READINGS = 128
MAX_LENGTH = 200
# The operators that let a common factor of their operands through.
_HOMOGENEOUS = {"+", "-", "~", "abs", "minimum", "maximum", *OVER_PARTS}


class _NamedSum(NamedTuple):
    """A `Sum` that belongs to no graph. A term is an atom, its complementing, and a factor."""

    constant: Fraction
    terms: list[tuple[Atom, bool, Fraction]]


class _Reading(NamedTuple):
    """What each part pays, as a program on named sums, and the totals that went into it."""

    objective: StraightLineProgram
    totals: dict[Atom, Fraction | None]
    is_scale_free: bool


@attrs.define
class _Slot:
    """The latest reading of one cost on one kind of graph."""

    reading: _Reading | None = None


def recalled_cost(cost: Cost, graph: Graph, is_in_two: bool) -> PartitionCost:
    """Return a reading with the values of `partition_cost`, which may list no unpaired terms."""
    if not _may_be_kept(cost):
        return partition_cost(cost, graph, is_in_two)
    atoms = {leaf: GraphAtom.place(leaf, graph) for leaf in cost.leaves() if isinstance(leaf, Atom)}
    kinds = tuple((placed.is_symmetric, placed.never_cut is None) for placed in atoms.values())
    slot = _slot(cost, is_in_two, graph.directed, kinds)

    known = slot.reading
    objective = None if known is None else _on_graph(known, graph, atoms)
    if objective is not None:
        each = Canonical(graph, objective, (), (), cost, atoms, Reducer(graph))
        return PartitionCost(each, coupling=None, unpaired=[])

    reading = partition_cost(cost, graph, is_in_two, atoms)
    # On a directed graph, the weights decide whether an unpaired term is refused.
    if reading.coupling is None and not (graph.directed and reading.unpaired):
        slot.reading = _detached(reading.each)
    return reading


@functools.lru_cache(MAX_READINGS)
def _slot(*key: Hashable) -> _Slot:
    return _Slot()


def _may_be_kept(cost: Cost) -> bool:
    """Tell whether a cost is a short formula in numbers and named atoms."""

    def is_plain(entry: Any) -> bool:
        if isinstance(entry, Instruction):
            return entry.operator.cls in (Operation, Complement)
        return isinstance(entry, Number) or (isinstance(entry, Atom) and is_named(entry))

    return len(cost.program) <= MAX_LENGTH and all(map(is_plain, cost.program))


def _detached(each: Canonical) -> _Reading:
    """Take a fresh reading off its graph."""
    names = {placed: atom for atom, placed in each.atoms.items()}

    def named(leaf: Sum) -> _NamedSum:
        terms = [(names[x.atom], x.complemented, factor) for x, factor in leaf.terms.items()]
        return _NamedSum(leaf.constant, terms)

    return _Reading(
        objective=tuple(named(x) if isinstance(x, Sum) else x for x in each.objective.program),
        # A total is worked out on its first use, so the reading has used no others.
        totals={atom: placed.total for placed, atom in names.items() if "total" in vars(placed)},
        is_scale_free=_degree(each.cost) == 0,
    )


def _on_graph(reading: _Reading, graph: Graph, atoms: dict[Atom, GraphAtom]) -> Cost | None:
    """Return a reading's formula on a graph, if the totals agree. Add any atoms that it needs."""
    for atom in reading.totals.keys() - atoms.keys():
        atoms[atom] = GraphAtom.place(atom, graph)
    scale = _scale(reading, atoms)

    def scaled(atom: Atom, number: Fraction) -> Fraction:
        return number * scale if is_in_weights(atom) else number

    for atom, expected in reading.totals.items():
        total = atoms[atom].total
        if expected != (None if total is None else scaled(atom, total)):
            return None

    def on_leaf(leaf: _NamedSum) -> Cost:
        terms = {AtomSide(atoms[x], side): scaled(x, factor) for x, side, factor in leaf.terms}
        return Sum(leaf.constant, terms)

    formula: Cost = run(reading.objective, on_leaf, lambda head, *parts: head.applied_to(parts))
    return formula


def _scale(reading: _Reading, atoms: Mapping[Atom, GraphAtom]) -> Fraction:
    """Return the positive factor that gives the weights a reading's first total, or else 1."""
    for atom, expected in reading.totals.items():
        total = atoms[atom].total
        if reading.is_scale_free and is_in_weights(atom) and total and expected:
            return abs(expected / total)
    return Fraction(1)


def _degree(cost: Cost) -> int | None:
    """Return d if multiplying the weights by any s > 0 multiplies a cost by s to the power d."""

    def on_leaf(leaf: Cost) -> _Scaling:
        return _Scaling(int(isinstance(leaf, Atom) and is_in_weights(leaf)), leaf)

    def on_operator(symbol: str, *operands: _Scaling) -> _Scaling:
        a, b = operands[0], operands[-1]
        if a.degree is None or b.degree is None:
            return _Scaling(None)
        if symbol in ("*", "/"):
            return _Scaling(a.degree + b.degree if symbol == "*" else a.degree - b.degree)
        if symbol == "**":
            return _Scaling(a.degree * int(b.leaf.value))
        lets_it_through = a.degree == b.degree and (symbol in _HOMOGENEOUS or a.degree == 0)
        return _Scaling(a.degree if lets_it_through else None)

    degree: int | None = cost.fold(on_leaf, on_operator).degree
    return degree


class _Scaling(NamedTuple):
    degree: int | None
    leaf: Any = None  # for an exponent
