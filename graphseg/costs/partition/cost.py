"""What a cost means for a partition.

A constant counts once, and a `sum_over_parts` says outright what each part pays. The other terms
are written for one set, and `shares` reads them. So the value of a partition P is

    Σ each(S) + outer(Σ terms[0](S), Σ terms[1](S), ...),

where every sum is over the parts S of P, and the second summand is the `Coupling`. In that, a
`max_over_parts` has a maximum in place of its sum.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import attrs

from graphseg.costs.algebra import (
    Atom,
    Comparison,
    Complement,
    Cost,
    Head,
    Inequality,
    Number,
    Operation,
    as_cost,
    symbols_of,
)
from graphseg.costs.atoms import size
from graphseg.costs.canonical import Canonical
from graphseg.costs.compile.formulas import (
    Argument,
    complement,
    formula_of,
    guarded,
    is_a_constant_leaf,
    is_a_number,
    join,
    written,
)
from graphseg.costs.compile.structure import expanded_terms
from graphseg.costs.compile.sums import GraphAtom, Sum
from graphseg.costs.constraints import slacks
from graphseg.costs.operators import MAX_OVER_PARTS, OVER_PARTS
from graphseg.costs.partition.ambiguity import AmbiguousTermsError
from graphseg.costs.partition.shares import share_out
from graphseg.costs.straight_line import run
from graphseg.graph.core import Graph


class Coupling(NamedTuple):
    """What is not a sum over the parts, but a function of such sums.

    In `outer` and `slacks`, ``Argument(i)`` is the sum of ``terms[i]`` over the parts or, if
    ``is_maximum[i]``, its greatest value on a part that is not empty.
    """

    terms: tuple[Cost, ...]
    outer: Cost
    slacks: tuple[Cost, ...]
    is_maximum: tuple[bool, ...]

    @property
    def joins(self) -> list[str]:
        """The operator that joins the parts' values of each term."""
        return ["maximum" if is_maximum else "+" for is_maximum in self.is_maximum]

    @property
    def formula(self) -> Cost:
        """The outer function, made undefined wherever a slack is negative."""
        return guarded(self.outer, self.slacks)

    def without_slacks(self) -> "Coupling | None":
        """Return the outer function alone, or None if that is 0."""
        return None if self.outer == Sum() else self._replace(slacks=())


class PartitionCost(NamedTuple):
    """What each part pays and must meet, any coupling, and the terms that are paid in full."""

    each: Canonical
    coupling: Coupling | None
    unpaired: list[Cost]
    label_slacks: tuple[tuple[Cost, ...], ...] = ()  # what the part of each label must also meet

    def on_two_parts(self) -> Canonical:
        """Return what a set and its complement pay together, with the constraints on both."""
        each = self.each
        coupling = self.coupling
        both_slacks = [*each.slacks, *map(complement, each.slacks)]
        objective = formula_of(each.cost.objective, each.graph, each.atoms)
        for term in self.unpaired:
            objective = join("+", objective, complement(term))
        if coupling:
            mirrored = map(complement, coupling.terms)
            totals = dict(enumerate(map(join, coupling.joins, coupling.terms, mirrored)))
            both_slacks += [_substituted(slack, totals) for slack in coupling.slacks]
        if self.label_slacks:
            of_complement, of_set = self.label_slacks
            both_slacks += [*of_set, *map(complement, of_complement)]
        sides = dict.fromkeys([*each.connected, *(~side for side in each.connected)])
        both_slacks = list(dict.fromkeys(both_slacks))
        return attrs.evolve(
            each, objective=objective, slacks=tuple(both_slacks), connected=tuple(sides)
        )


class _OverParts(NamedTuple):
    """What a `sum_over_parts` or a `max_over_parts` takes on each part."""

    term: Cost
    is_maximum: bool


def partition_cost(
    cost: Cost,
    graph: Graph,
    is_in_two: bool = False,
    known: dict[Atom, GraphAtom] | None = None,
    label_limits: Sequence[Sequence[Comparison]] = (),
) -> PartitionCost:
    """Share a cost out among the parts, of which there may be exactly two.

    Some atoms may be `known` on the graph already. Each label may have limits of its own.
    """
    cost = as_cost(cost)
    atoms = dict(known or {})
    formula = functools.partial(formula_of, graph=graph, atoms=atoms)
    sums: dict[_OverParts, int] = {}  # the number of the argument that stands for each

    terms = _sort_terms(cost, sums, formula)
    try:
        shares = share_out(terms.of_one_set, terms.complemented, atoms, is_in_two)
    except AmbiguousTermsError as error:
        raise _ambiguity(error, atoms) from None

    # A multiple of a sum over the parts is again such a sum. All else couples the parts.
    paid: list[Cost] = []
    outer: list[Cost] = []
    for term in terms.of_all_parts:
        multiple = as_scaled_argument(term)
        if multiple is None:
            outer.append(term)
        elif multiple.argument is not None:
            over_parts = list(sums)[multiple.argument]
            if over_parts.is_maximum:
                outer.append(term)
            else:
                paid.append(join("*", Sum(multiple.factor), formula(over_parts.term)))
        elif multiple.factor:  # a constant, of which each node brings an even share
            n_inside = formula(size())
            n_nodes = join("+", n_inside, ~n_inside)
            paid.append(join("*", Sum(multiple.factor), join("/", n_inside, n_nodes)))

    own_slacks, joint_slacks = _sort_slacks(cost, sums, formula)
    coupling = _coupling(outer, joint_slacks, list(sums), formula)
    label_slacks = tuple(
        tuple(formula(slack) for limit in limits for slack in slacks(limit))
        for limits in label_limits
    )
    objective = _added([*paid, *shares.shared, *shares.unpaired])
    each = Canonical.of(cost, graph, objective, own_slacks, atoms)
    if graph.directed:
        _check_directed_terms(each, shares.unpaired)
    return PartitionCost(each, coupling, shares.unpaired, label_slacks)


def is_of_sums_alone(cost: Cost) -> bool:
    """Tell whether all of a cost's atoms lie inside a `sum_over_parts` or a `max_over_parts`."""
    leaves = _without_sums(cost, {}).leaves()
    return all(isinstance(leaf, Argument | Number) for leaf in leaves)


class _ObjectiveTerms(NamedTuple):
    """The terms of an objective, as formulas."""

    of_one_set: list[Cost]
    complemented: list[Cost]  # the summands that were written under a ~
    of_all_parts: list[Cost]  # constants, and functions of sums over the parts


def _sort_terms(
    cost: Cost, sums: dict[_OverParts, int], formula: Callable[[Cost], Cost]
) -> _ObjectiveTerms:
    """Separate an objective's terms for one set from its terms for the whole partition."""
    result = _ObjectiveTerms(of_one_set=[], complemented=[], of_all_parts=[])
    for summand, factor in _summands(_without_sums(cost.objective, sums)).items():
        scaled = join("*", Sum(factor), formula(summand))
        terms = expanded_terms(scaled)
        result.of_all_parts.extend(term for term in terms if _is_of_sums(term, cost))
        if _has_sum(scaled):
            result.of_one_set.extend(term for term in terms if not _has_sum(term))
        else:
            result.of_one_set.append(scaled)  # whole, since its share depends on how it is written
        if isinstance(summand, Complement):
            result.complemented.append(scaled)
    return result


def _sort_slacks(
    cost: Cost, sums: dict[_OverParts, int], formula: Callable[[Cost], Cost]
) -> tuple[list[Cost], list[Cost]]:
    """Return the slacks that each part must meet, and those of the sums over all parts."""
    own: list[Cost] = []
    joint: list[Cost] = []
    for constraint in cost.constraints:
        if not isinstance(constraint, Comparison):
            continue
        for written_slack in slacks(_on_each_part(constraint)):
            slack = formula(_without_sums(written_slack, sums))
            if _has_sum(slack) and _is_of_sums(slack, constraint):
                joint.append(slack)
            else:
                own.append(slack)
    return own, joint


def _on_each_part(constraint: Comparison) -> Comparison:
    """Write max_over_parts(g) ≤ c as g ≤ c, which every part must meet by itself."""
    left, right = constraint.left, constraint.right
    is_of_a_maximum = isinstance(left, Operation) and left.symbol == MAX_OVER_PARTS
    if not (isinstance(constraint, Inequality) and is_of_a_maximum and is_a_number(right)):
        return constraint
    assert isinstance(left, Operation)
    term: Cost = left.operands[0]
    return term <= right


def _coupling(
    outer: list[Cost],
    joint_slacks: list[Cost],
    summed: list[_OverParts],
    formula: Callable[[Cost], Cost],
) -> Coupling | None:
    """Return the coupling, if there is one. It keeps only the arguments that it uses."""
    if not (outer or joint_slacks):
        return None
    used = _used_sums([*outer, *joint_slacks])
    renumbered = {old: Argument(new) for new, old in enumerate(used)}
    return Coupling(
        terms=tuple(formula(summed[index].term) for index in used),
        outer=_substituted(_added(outer), renumbered),
        slacks=tuple(_substituted(slack, renumbered) for slack in joint_slacks),
        is_maximum=tuple(summed[index].is_maximum for index in used),
    )


def _ambiguity(error: AmbiguousTermsError, atoms: dict[Atom, GraphAtom]) -> ValueError:
    text = " + ".join(str(written(term, atoms)) for term in error.terms)
    return ValueError(
        f"{text} can be read in two ways on a partition: {error}; "
        "say with sum_over_parts what each cluster pays"
    )


def _check_directed_terms(each: Canonical, unpaired: list[Cost]) -> None:
    """Refuse a cut that is in no pair, since it may be meant to count arcs in either direction."""
    for term in unpaired:
        if each.linear_terms_of(term).cuts:
            raise ValueError(
                f"this graph is directed, so {written(term, each.atoms)} differs between a set "
                "and its complement; drop the directions, or say with sum_over_parts what each "
                "cluster pays"
            )


def _without_sums(cost: Cost, sums: dict[_OverParts, int]) -> Cost:
    """Replace each sum or maximum over the parts by an `Argument`, and number it."""
    if OVER_PARTS.keys().isdisjoint(symbols_of(cost)):
        return cost

    def on_operator(head: Head, *operands: Any) -> Any:
        if head.symbol not in OVER_PARTS:
            return head.applied_to(operands)
        if _has_sum(operands[0]):
            raise ValueError(
                "for a partition, one max_over_parts or sum_over_parts cannot lie inside another"
            )
        over_parts = _OverParts(operands[0], is_maximum=head.symbol == MAX_OVER_PARTS)
        return Argument(sums.setdefault(over_parts, len(sums)))

    plain: Cost = run(cost.program, lambda leaf: leaf, on_operator)
    return plain


class _Summed(NamedTuple):
    """A cost, and the factor of each summand if it is a sum or a multiple."""

    whole: Cost
    summands: dict[Cost, Fraction] | None = None

    def times(self, factor: Fraction | int) -> dict[Cost, Fraction]:
        summands = self.summands or {self.whole: Fraction(1)}
        return {summand: own * factor for summand, own in summands.items()}


def _summands(cost: Cost) -> dict[Cost, Fraction]:
    """Return the costs that a cost adds up as it is written, each with its factor."""

    def on_operator(head: Head, *operands: _Summed) -> _Summed:
        symbol = head.symbol
        a, b = operands[0], operands[-1]
        whole = head.applied_to(operand.whole for operand in operands)
        if symbol in ("+", "-"):
            summands = dict(a.summands or a.times(1))
            for summand, factor in b.times(1 if symbol == "+" else -1).items():
                summands[summand] = summands.get(summand, 0) + factor
            return _Summed(whole, summands)
        if symbol == "~":
            return _Summed(whole, {~summand: factor for summand, factor in a.times(1).items()})
        if symbol == "*" and isinstance(a.whole, Number):
            return _Summed(whole, b.times(Fraction(a.whole.value)))
        if symbol == "*" and isinstance(b.whole, Number):
            return _Summed(whole, a.times(Fraction(b.whole.value)))
        if symbol == "/" and isinstance(b.whole, Number) and b.whole.value > 0:
            return _Summed(whole, a.times(1 / Fraction(b.whole.value)))
        return _Summed(whole)

    return run(cost.program, _Summed, on_operator).times(1)


def _added(terms: list[Cost]) -> Cost:
    terms = sorted(terms, key=lambda term: not isinstance(term, Sum))  # so that the sums gather
    return functools.reduce(functools.partial(join, "+"), terms) if terms else Sum()


def _has_sum(formula: Cost) -> bool:
    return any(isinstance(leaf, Argument) for leaf in formula.leaves())


def _is_of_sums(formula: Cost, source: object) -> bool:
    """Tell whether a formula depends on the parts through their sums alone. Refuse a mixture."""
    leaves = formula.leaves()
    is_of_sums = all(isinstance(leaf, Argument) or is_a_constant_leaf(leaf) for leaf in leaves)
    if not is_of_sums and _has_sum(formula):
        raise ValueError(
            f"{source} combines a max_over_parts or a sum_over_parts with a cost of one part; "
            "put that in one too"
        )
    return is_of_sums


class ScaledArgument(NamedTuple):
    """A factor times one argument or, with none, a constant."""

    argument: int | None
    factor: Fraction


def as_scaled_argument(formula: Cost) -> ScaledArgument | None:
    """Return a formula in arguments and constants as a multiple, if it is one."""

    def on_leaf(leaf: Argument | Sum) -> ScaledArgument:
        if isinstance(leaf, Argument):
            return ScaledArgument(leaf.index, Fraction(1))
        return ScaledArgument(None, leaf.constant)

    def on_operator(symbol: str, *operands: ScaledArgument | None) -> ScaledArgument | None:
        a, b = operands[0], operands[-1]
        if a is None or b is None:
            return None
        if symbol == "*" and a.argument is None:
            return ScaledArgument(b.argument, a.factor * b.factor)
        if symbol == "*" and b.argument is None:
            return ScaledArgument(a.argument, a.factor * b.factor)
        if symbol == "/" and b.argument is None and b.factor > 0:
            return ScaledArgument(a.argument, a.factor / b.factor)
        return None

    multiple: ScaledArgument | None = formula.fold(on_leaf, on_operator)
    return multiple


def _used_sums(formulas: list[Cost]) -> list[int]:
    leaves = (leaf for formula in formulas for leaf in formula.leaves())
    return sorted({leaf.index for leaf in leaves if isinstance(leaf, Argument)})


def _substituted(formula: Cost, arguments: Mapping[int, Cost]) -> Cost:
    def on_leaf(leaf: Cost) -> Cost:
        return arguments[leaf.index] if isinstance(leaf, Argument) else leaf

    result: Cost = formula.fold(on_leaf, join)
    return result
