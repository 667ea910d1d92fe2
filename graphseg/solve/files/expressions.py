"""Costs and constraints as a list of entries, and back.

Reading goes through the calls that users write, so a file can state only what they could have.
"""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs

from graphseg import costs
from graphseg._arrays import Array, Mask
from graphseg.costs.algebra import (
    Apart,
    Atom,
    Compound,
    Connected,
    Constraint,
    Cost,
    Expression,
    Function,
    Number,
    Together,
    as_cost,
)
from graphseg.costs.atoms import is_named
from graphseg.costs.compile.sums import GraphAtom
from graphseg.costs.form import Form
from graphseg.costs.groups import Groups
from graphseg.costs.operators import OVER_PARTS
from graphseg.costs.straight_line import Instruction, flatten
from graphseg.flow.certificate import CertificateError
from graphseg.graph import coerce
from graphseg.graph.core import Graph
from graphseg.solve.files.contents import (
    Applied,
    Connectivity,
    Constant,
    Entry,
    EvaluatedAtom,
    GroupTerms,
    LostFunction,
    NodesApart,
    NodesTogether,
    StandardAtom,
)

# A formula that uses its parts twice over can be far longer as text than as entries.
MAX_PRINTED_LEAVES = 10_000

MAKERS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "power": operator.pow,
    "abs": abs,
    "~": operator.invert,
    "sqrt": costs.sqrt,
    "log": costs.log,
    "xlogx": costs.xlogx,
    "minimum": costs.minimum,
    "maximum": costs.maximum,
    "sum_over_parts": costs.sum_over_parts,
    "max_over_parts": costs.max_over_parts,
    "≤": operator.le,
    "=": operator.eq,
    "subject to": Cost.subject_to,
}


def text_of(expression: Expression) -> str:
    """Return an expression as it prints, unless that is too long."""
    n_leaves = expression.fold(lambda _: 1, lambda _, *counts: min(sum(counts), MAX_PRINTED_LEAVES))
    if n_leaves < MAX_PRINTED_LEAVES:
        return str(expression)
    return f"a formula of {len(expression.program):,} distinct parts"


# ---- Writing


def as_entries(
    expressions: Sequence[Expression], graph: Graph, atoms: Mapping[Atom, GraphAtom]
) -> tuple[tuple[Entry, ...], tuple[int, ...]]:
    """List the distinct parts of some expressions. Return those, and the position of each whole."""
    *parts, together = flatten(expressions, _operands)
    return tuple(_as_entry(part, graph, atoms) for part in parts), together.operands


def _operands(part: Any) -> tuple[str, Sequence[Any]] | None:
    if not isinstance(part, Expression):
        return "", part
    if not isinstance(part, Compound):
        return None
    # The second operand of a function over parts is only the first one's complement.
    return part.symbol, part.operands[:1] if part.symbol in OVER_PARTS else part.operands


def _as_entry(part: Any, graph: Graph, atoms: Mapping[Atom, GraphAtom]) -> Entry:
    match part:
        case Instruction(symbol, operands) if symbol in MAKERS:
            return Applied(symbol, operands)
        case Number(value):
            return Constant(value)
        case Atom():
            return _as_standard(part) if is_named(part) else _as_evaluated(part, atoms[part].form)
        case Function():
            return LostFunction(repr(part).removesuffix("(S)"))
        case Connected(complemented, attribute):
            return Connectivity(complemented, attribute)
        case Together(nodes):
            return NodesTogether(coerce.positions(graph, nodes))
        case Apart(nodes):
            return NodesApart(coerce.positions(graph, nodes))
    raise ValueError(f"a file cannot hold {part}")


def _as_standard(atom: Atom) -> StandardAtom:
    attribute, *options = atom.arguments or (None,)
    return StandardAtom(atom.name, attribute, loops_twice=bool(options))


def _as_evaluated(atom: Atom, form: Form) -> EvaluatedAtom:
    terms = attrs.asdict(form, recurse=False)
    groups = terms.pop("groups")
    on_groups = groups and GroupTerms(groups.starts, groups.members, groups.terms)
    return EvaluatedAtom(repr(atom), **terms, groups=on_groups)


# ---- Reading


def as_expressions(entries: Sequence[Entry], graph: Graph) -> list[Any]:
    """Return the cost or the constraint that each entry stands for."""
    expressions: list[Any] = []
    for entry in entries:
        expressions.append(_as_expression(entry, graph, expressions))
    return expressions


def is_evaluated(leaf: Cost) -> bool:
    """Tell whether a leaf is an atom that only the terms in a file define, whatever its name."""
    return isinstance(leaf, Atom) and isinstance(leaf.form, _SavedForm)


def _as_expression(entry: Entry, graph: Graph, earlier: list[Any]) -> Any:
    match entry:
        case Constant(value):
            return as_cost(value)
        case StandardAtom():
            atom = _standard_atom(entry)
            if atom is None:
                raise ValueError(f"its cost has the unknown atom {entry.name!r}")
            return atom
        case EvaluatedAtom():
            terms = entry._asdict()
            text = terms.pop("text")
            terms["groups"] = entry.groups and Groups(*entry.groups)
            return costs.atom(text, _SavedForm(Form(**terms), graph))
        case LostFunction(name):
            return costs.from_function(_LostFunction(name))
        case Connectivity(complemented, attribute):
            return Connected(complemented, attribute)
        case NodesTogether(nodes):
            return costs.together(_names(nodes, graph))
        case NodesApart(nodes):
            return costs.apart(*_names(nodes, graph))
        case Applied():
            return _applied(entry, earlier)


def _standard_atom(entry: StandardAtom) -> Cost | None:
    match entry:
        case ("size", None, False):
            return costs.size()
        case ("mass", str(attribute), False):
            return costs.mass(attribute)
        case ("cut", attribute, False):
            return costs.cut(attribute)
        case ("volume", attribute, loops_twice):
            return costs.volume(attribute, loops_twice=loops_twice)
        case ("within", attribute, loops_twice):
            return costs.within(attribute, loops_twice=loops_twice)
    return None


def _applied(entry: Applied, earlier: list[Any]) -> Any:
    symbol, positions = entry
    if symbol not in MAKERS:
        raise ValueError(f"its cost has the unknown operator {symbol!r}")
    if not all(0 <= position < len(earlier) for position in positions):
        raise ValueError("an operator of its cost has an operand that is not listed before it")
    operands = [earlier[position] for position in positions]
    of_costs = operands[:1] if symbol == "subject to" else operands
    expression = MAKERS[symbol](*operands) if all(isinstance(x, Cost) for x in of_costs) else None
    if not isinstance(expression, Cost | Constraint):
        raise ValueError(f"the operator {symbol!r} of its cost has the wrong operands")
    return expression


def _names(positions: Array, graph: Graph) -> list[Hashable]:
    if positions.min(initial=0) < 0:
        raise ValueError("a constraint has a node at a negative position")
    return [graph.nodes[position] for position in positions.tolist()]


@attrs.frozen(eq=False)
class _SavedForm:
    """An atom's terms, which hold on one graph only."""

    form: Form
    graph: Graph

    def __call__(self, graph: Graph) -> Form:
        if graph is not self.graph:
            raise ValueError("an atom from a file is known only on the graph of that result")
        return self.form


class _LostFunction:
    """What stands for a Python function that a file could not keep."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, graph: Graph, mask: Mask) -> float:
        raise CertificateError(
            f"there is no cost to check: it calls the Python function {self.__name__}, which a "
            "file cannot keep"
        )
