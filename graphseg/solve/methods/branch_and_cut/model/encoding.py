"""What an encoding of the solutions provides, besides its program: the graphs that cuts lie in."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.edges import pair_keys
from graphseg.solve.methods.branch_and_cut.model.program import Program
from graphseg.solve.methods.branch_and_cut.model.rows import Forms


class PairIndex(NamedTuple):
    """Distinct pairs of nodes, in rising order. Each tail is below its head."""

    n_nodes: int
    tails: Array
    heads: Array

    @classmethod
    def of(cls, n_nodes: int, tails: Array, heads: Array) -> "PairIndex":
        """Return the pairs that some edges join."""
        keys = np.unique(pair_keys(n_nodes, tails, heads)[tails != heads])
        return cls(n_nodes, *np.divmod(keys, n_nodes))

    def find(self, tails: Array, heads: Array) -> Array:
        """Return the pair that each of some edges joins, or -1 if it is none of these."""
        own = np.append(self.tails * self.n_nodes + self.heads, -1)
        keys = pair_keys(self.n_nodes, tails, heads)
        found = np.searchsorted(own[:-1], keys)
        return np.where(own[found] == keys, found, -1)


class CutGraph(NamedTuple):
    """Pairs of nodes, each with a form that is 1 if a solution separates them.

    A set has a last, extra node, which is outside it. A node is apart from that if it is inside.
    """

    n_nodes: int
    tails: Array
    heads: Array
    is_cut: Forms
    is_two_way: bool  # whether it is of a set, and not of a partition

    @property
    def keys(self) -> Array:
        """The number by which a certificate knows each pair."""
        return pair_keys(self.n_nodes, self.tails, self.heads)


class Demands(NamedTuple):
    """Nodes that need a path to a root, if their form is 1, and the ranks that it may have."""

    keys: Array  # by which a certificate knows each: its node, or the key of its pair
    nodes: Array
    forms: Forms
    first_ranks: Array
    last_ranks: Array


class ConnectedSide(NamedTuple):
    """What must be connected, and by the edges of which attribute. Pairs have no label."""

    label: int | None
    is_complemented: bool
    attribute: str | None


class Connection(NamedTuple):
    """A constraint of connectivity: each demand has a path of open arcs and nodes to an open root.

    No form is negative, and each is at least 1 if its node, root or arc is open.
    """

    side: ConnectedSide
    tails: Array
    heads: Array
    arcs: Forms
    nodes: Forms
    roots: Forms
    ranks: Array
    demands: Demands


class Model(NamedTuple):
    """A problem's program, and how its binary variables encode a solution.

    Attributes
    ----------
    labels
        The variable that gives each node each label, in a row for each node. A set has one column.
        It is None if the variables are of pairs.
    is_mirrored
        Whether each set of the program stands for its complement too.
    has_equal_labels
        Whether a partition stays a solution, at the same cost, when its labels are exchanged.
    """

    program: Program
    labels: Array | None
    cut_graph: CutGraph
    connections: list[Connection]
    is_mirrored: bool = False
    has_equal_labels: bool = False
