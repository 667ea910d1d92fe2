"""Attributes as columns of numbers. What is wrong with one matters only if it is the weight."""

import reprlib
from collections.abc import Callable, Container, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.names import missing_value
from graphseg.graph.weights import as_numbers

Record: TypeAlias = Mapping[Any, Any]
# The start of a message about one edge's weight, such as "line 7: the weight".
Subject: TypeAlias = Callable[[int], str]


class Column(NamedTuple):
    """An attribute of some edges: its values if all are numbers, and why it can be no weight."""

    values: Array | None
    fault: ValueError | None = None
    has_numbers: bool = True
    is_incomplete: bool = False  # whether a default stands in for some values


def column(values: Sequence[Any], missing: float, subject: Subject) -> Column:
    """Return Python values as a column, with `missing` in place of None."""
    kinds = set(map(type, values))
    if text := {kind for kind in kinds - {type(None)} if not _is_number(kind)}:
        at = next(i for i, value in enumerate(values) if type(value) in text)
        fault = f"{subject(at)} is {reprlib.repr(values[at])}, not a number"
        return Column(None, ValueError(fault), any(map(_is_number, kinds)))
    try:
        numbers = as_numbers([missing if value is None else value for value in values])
    except ValueError as error:  # integers too long for an array, such as identifiers
        return Column(None, error)
    return Column(numbers, None, kinds != {type(None)}, is_incomplete=type(None) in kinds)


def spread(records: Sequence[Record]) -> dict[str, list[Any]]:
    """Turn a dictionary for each item into a list for each attribute, with None for a gap."""
    names = dict.fromkeys(name for record in records for name in record if isinstance(name, str))
    return {name: [record.get(name) for record in records] for name in names}


def edge_columns(
    lists: Mapping[str, Sequence[Any]], subject: Subject, relations: Container[str] = ()
) -> dict[str, Column]:
    """Return the attributes of edges as columns."""
    return {
        name: column(values, missing_value(name, relations), subject)
        for name, values in lists.items()
    }


def node_columns(lists: Mapping[str, Sequence[Any]]) -> dict[str, Array]:
    """Return those attributes of nodes that are numbers, with NaN for a gap."""
    columns = {name: column(values, np.nan, str).values for name, values in lists.items()}
    return {name: values for name, values in columns.items() if values is not None}


def text_columns(lists: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    """Return those attributes of nodes that hold text, with "" for a gap."""
    columns = {}
    for name, values in lists.items():
        others = [kind for kind in set(map(type, values)) - {type(None)} if not _is_number(kind)]
        if others and all(issubclass(kind, str) for kind in others):
            columns[name] = ["" if value is None or value != value else value for value in values]
    return columns


def node_fields(lists: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """Return the attributes of nodes, as the fields of a `Graph`."""
    return {"node_attributes": node_columns(lists), "node_text": text_columns(lists)}


def _is_number(kind: type) -> bool:
    return issubclass(kind, Real | Decimal | np.bool_)
