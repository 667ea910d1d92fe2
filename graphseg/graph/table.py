"""Rows of edges on their way to a `Graph`, from any object or file."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Mask
from graphseg._errors import NeedsArgumentError
from graphseg.graph import edges
from graphseg.graph.attributes import Column, Subject
from graphseg.graph.core import MAX_EDGES, Graph
from graphseg.graph.names import DEFAULTS, is_bookkeeping, missing_value, plain, weight_name
from graphseg.graph.weights import as_exact_floats

_FIRST_MERGE = 1 << 20
_MAX_RELATIONS = 1000  # each takes a number for every edge
# Gephi's types of edge, in its tables and in GEXF.
IS_ARC = {"directed": True, "undirected": False, "mutual": False}


class Batch(NamedTuple):
    """Some rows. Each stands for `counts` parallel edges, and holds the sums of their values."""

    tails: Array
    heads: Array
    counts: Array
    columns: dict[str, Array]

    def take(self, rows: Array) -> "Batch":
        """Return some of the rows."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Batch(self.tails[rows], self.heads[rows], self.counts[rows], columns)

    def reversed(self) -> "Batch":
        """Return the rows with their ends exchanged."""
        return self._replace(tails=self.heads, heads=self.tails)

    def merged(self) -> "Batch":
        """Return the rows sorted, and with repeated ones added. Opposite rows stay apart."""
        values = [self.counts, *self.columns.values()]
        tails, heads, counts, *sums = edges.tidied(self.tails, self.heads, True, values)
        return Batch(tails, heads, counts, dict(zip(self.columns, sums, strict=True)))


@attrs.define
class EdgeTable:
    """Edges gathered a batch at a time. Repeated rows are added as they come, to bound memory.

    Attributes
    ----------
    nodes : sequence
    directed : bool
        What the source says of the graph. One row that is an arc makes it true.
    is_listing : bool
        Whether rows have an order of ends even if undirected, and so may list each edge both ways.
    kind, fields
        The class to build, and its other fields.
    relations : set of str
        The attributes that each hold the weights of one kind of edge, and 0 for the other kinds.
    """

    nodes: Sequence[Any] = ()
    directed: bool = False
    is_listing: bool = True
    kind: type[Graph] = Graph
    fields: dict[str, Any] = attrs.Factory(dict)
    faults: dict[str, ValueError] = attrs.Factory(dict)
    relations: set[str] = attrs.Factory(set)
    _has_numbers: dict[str, bool] = attrs.Factory(dict)
    _not_numeric: set[str] = attrs.Factory(set)
    _incomplete: set[str] = attrs.Factory(set)
    _batches: dict[bool, list[Batch]] = attrs.Factory(lambda: {False: [], True: []})
    _odd_type: ValueError | None = None
    _room: int = attrs.Factory(lambda: _FIRST_MERGE)

    def add(
        self,
        tails: Array,
        heads: Array,
        columns: Mapping[str, Column],
        subject: Subject,
        is_arc: Mask | bool | None = None,
        counts: Array | None = None,
    ) -> None:
        """Add rows. By default they are arcs if the table is directed."""
        if self._room < 0:
            self._batches |= {k: [self.rows(k).merged()] for k, x in self._batches.items() if x}
            n_edges = sum(len(each[0].tails) for each in self._batches.values() if each)
            if n_edges > MAX_EDGES:
                raise ValueError(f"a graph may have at most {MAX_EDGES:,} edges")
            self._room = max(_FIRST_MERGE, min(15 * n_edges, MAX_EDGES - n_edges))
        self._room -= len(tails)
        for name, (values, fault, has_numbers, is_incomplete) in columns.items():
            if is_incomplete:
                self._incomplete.add(name)
            self._has_numbers[name] = has_numbers or self._has_numbers.get(name, False)
            if values is None:
                self._not_numeric.add(name)
            elif not fault and not values.min(initial=0) >= 0:
                at = int(np.argmin(values >= 0))
                signed = f"negative ({values[at]}), which only a cost such as cut({name!r}) can use"
                problem = signed if values[at] < 0 else "NaN"
                fault = NeedsArgumentError(f"{subject(at)} is {problem}", ("weight", None))
            if fault:
                self.faults.setdefault(name, fault)
        batch = Batch(
            tails.astype(np.int32),
            heads.astype(np.int32),
            np.broadcast_to(np.int64(1), len(tails)) if counts is None else counts,
            {name: each.values for name, each in columns.items() if each.values is not None},
        )
        arcs = np.broadcast_to(self.directed if is_arc is None else is_arc, len(tails))
        for kind, rows in (True, arcs), (False, ~arcs):
            if rows.any():
                self._batches[kind].append(batch if rows.all() else batch.take(rows))
                self.directed |= kind

    def add_relation(self, name: str, taken: Container[str]) -> None:
        """Note a kind of edge, whose name must be free for an attribute."""
        if name in taken or name == "weight":
            raise ValueError(f"{name!r} names both a kind of edge and an attribute of edges")
        self.relations.add(name)
        if len(self.relations) > _MAX_RELATIONS:
            raise ValueError(f"a file may have at most {_MAX_RELATIONS:,} kinds of edge")

    def rows(self, is_arc: bool) -> Batch:
        """Return all the arcs, or all the undirected edges."""
        self._batches[is_arc] = [self._joined(self._batches[is_arc])]
        return self._batches[is_arc][0]

    def arcs_by_type(self, words: list[str], subject: Subject) -> Mask:
        """Mark the rows that Gephi's Type column calls directed. Other tables have other types."""
        kinds = {word: IS_ARC.get(word.lower()) for word in set(words)}
        if None in kinds.values() and not self._odd_type:
            at = next(i for i, word in enumerate(words) if kinds[word] is None)
            place = subject(at).partition(":")[0]
            cause = f"{place}: the type {words[at][:40]!r} is neither Directed nor Undirected"
            self._odd_type = NeedsArgumentError(cause, ("directed", True), ("directed", False))
        is_arc = np.array([bool(kinds[word]) for word in words], bool)
        if self._odd_type and (self.directed or is_arc.any()):
            raise self._odd_type
        return is_arc

    def unite(self, key: Callable[[Any], Any]) -> None:
        """Make one node of those whose names have the same key, under the first of the names."""
        first: dict[Any, tuple[int, Any]] = {}
        index = np.array(
            [first.setdefault(key(x), (len(first), x))[0] for x in self.nodes], np.int32
        )
        self.nodes = [name for _, name in first.values()]
        for batches in self._batches.values():
            batches[:] = [x._replace(tails=index[x.tails], heads=index[x.heads]) for x in batches]

    def make_arcs(self) -> None:
        """Turn every row so far into an arc."""
        self._batches = {False: [], True: self._batches[True] + self._batches[False]}

    def split_sides(self, left: list[str], right: list[str]) -> None:
        """Name two sides, where tails and heads have been numbered apart."""
        self.nodes = left + right
        self.fields["node_attributes"] = {"bipartite": np.repeat([0, 1], [len(left), len(right)])}
        for batches in self._batches.values():
            batches[:] = [each._replace(heads=each.heads + len(left)) for each in batches]

    def weight_name(self, weight: str | None) -> str | None:
        """Return the attribute that `weight` stands for, once it is known to be sound."""
        # Words under a name such as "value" are not weights, unless the caller says they are.
        names = [
            name
            for name, has_numbers in self._has_numbers.items()
            if has_numbers or weight not in DEFAULTS or plain(name) in ("weight", "capacity")
        ]
        name = weight_name(names, weight)
        if name in self.faults:
            raise self.faults[name]
        if name is None and weight not in (*DEFAULTS, None) and any(self._batches.values()):
            raise ValueError(f"no numeric edge attribute {weight!r}; the graph has {sorted(names)}")
        return name

    def check_unclaimed(self, weight: str | None, place: str = "", is_named: bool = True) -> None:
        """Refuse, in a table of columns, to pass over numbers that may be the weights."""
        numeric = [name for name, has_numbers in self._has_numbers.items() if has_numbers]
        if weight not in (*DEFAULTS, None) and not weight_name(self._has_numbers, weight):
            raise ValueError(f"no column {weight!r}; those with numbers are {numeric}")
        chosen = self.weight_name(weight)
        if not chosen and (name := weight_name(self.faults, weight)):  # such as $5, or all empty
            raise self.faults[name]
        unclaimed = [name for name in numeric if name != chosen and not is_bookkeeping(name)]
        if unclaimed and weight in DEFAULTS and not (chosen and is_named):
            cause = f"{place}column {unclaimed[0]!r} holds numbers that may be weights"
            raise NeedsArgumentError(cause, ("weight", ...), ("weight", None))

    def graph(self, weight: str | None, directed: bool | None = None) -> Graph:
        """Build the graph, which empties the table. The arguments are those of `read_graph`."""
        if directed and not self.directed:
            raise ValueError("this graph says that it is undirected, so it cannot be read as arcs")
        directed = self.directed and directed is not False
        name = self.weight_name(weight)
        arcs, links = self._batches.pop(True), self._batches.pop(False)
        if directed:  # among arcs, an undirected edge is an arc each way
            arcs += [each.take(each.tails != each.heads).reversed() for each in links]
        rows = self._joined(arcs + links)
        del arcs, links
        if name in self.faults:
            raise self.faults[name]
        if self.is_listing and not directed:
            rows = _each_edge_once(rows)
        return self.kind.from_edges(
            self.nodes,
            rows.tails,
            rows.heads,
            rows.columns[name] if name else rows.counts,
            directed=directed,
            edge_attributes=rows.columns,
            multiplicities=None if (rows.counts == 1).all() else rows.counts,
            has_default_weights=weight == "weight",
            incomplete_attributes=(self._incomplete & set(rows.columns)) - self.relations,
            **self.fields,
        )

    def _joined(self, batches: list[Batch]) -> Batch:
        none = np.empty(0, np.int32)
        batches = batches or [Batch(none, none, none.astype(np.int64), {})]
        columns = {}
        for name in [name for name in self._has_numbers if name not in self._not_numeric]:
            missing = missing_value(name, self.relations)
            if any(name not in each.columns and len(each.tails) for each in batches):
                self._incomplete.add(name)
            parts = [
                each.columns[name] if name in each.columns else each.counts * missing
                for each in batches
            ]
            try:
                if any(part.dtype.kind == "f" for part in parts):
                    parts = [as_exact_floats(part, name) for part in parts]
                columns[name] = np.concatenate(parts)
            except ValueError as error:
                self._not_numeric.add(name)
                self.faults.setdefault(name, error)
        tails, heads, counts, _ = zip(*batches, strict=True)
        return Batch(np.concatenate(tails), np.concatenate(heads), np.concatenate(counts), columns)


def _each_edge_once(rows: Batch) -> Batch:
    """If every edge is listed both ways, count once each attribute that is the same both ways."""
    is_up, is_down = rows.tails < rows.heads, rows.tails > rows.heads
    if not is_up.any() or rows.counts.sum(where=is_up) != rows.counts.sum(where=is_down):
        return rows
    up, down = rows.take(is_up).merged(), rows.take(is_down).reversed().merged()
    if not all(map(np.array_equal, up[:3], down[:3])):
        return rows
    loops = rows.take(~is_up & ~is_down).merged()
    # A loop is its own reverse, so some programs write it twice and some once.
    repeats = 1 if (loops.counts % 2).any() else 2
    columns = {}
    for name, values in up.columns.items():
        back, own = down.columns[name], loops.columns[name]
        if not np.array_equal(values, back, equal_nan=True):
            values = values + back
        elif repeats == 2:
            own = own / 2 if own.dtype.kind == "f" or (own % 2).any() else own // 2
        columns[name] = np.append(values, own)
    tails, heads = np.append(up.tails, loops.tails), np.append(up.heads, loops.heads)
    return Batch(tails, heads, np.append(up.counts, loops.counts // repeats), columns)
