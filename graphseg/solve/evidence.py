"""What a method leaves behind, so that its bound can be checked without it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, TypeAlias

from graphseg._arrays import Array, Floats, Mask
from graphseg.costs.rounding import Exact
from graphseg.costs.structure import Core
from graphseg.graph.core import Graph


class Enumeration(NamedTuple):
    """Every set was tried."""


class LeastRatio(NamedTuple):
    """The objective is a function of one ratio, which is at least this."""

    core: Core
    least: Exact


class LeastCut(NamedTuple):
    """The objective is a function of one cut, which is at least this."""

    least: Exact


class Tier(NamedTuple):
    """One level of nested clusters, and the flows that spread each one's mass over its parent.

    Attributes
    ----------
    parents, hubs : int arrays
        By node, a label of its parent and the node that heads its cluster; -1 if it takes no part.
    is_last : bool array
        Whether the node's cluster is divided no further. Its mass then leaves from its hub.
    turns : int array
        The number of the node's cluster among its parent's children.
    gathering : array
        The flow on each edge, within those last clusters, that brings their mass to their hubs.
    flows
        Blocks with a row for each edge, and a column for each turn: for that child of every parent.
    """

    parents: Array
    hubs: Array
    is_last: Mask
    turns: Array
    gathering: Floats
    flows: Iterable[Floats]


class Round(Protocol):
    """A recipe for flows that spread every node's mass over the whole graph."""

    def tiers(self) -> Iterator[Tier]:
        """Yield the flows, from the whole graph down."""


class Routing(NamedTuple):
    """Rounds on some of the network's edges, and the factor of each one's flows."""

    edges: Array
    rounds: tuple[Round, ...]
    factors: Floats


class Relaxation(NamedTuple):
    """cut(S) ≥ the cut in `network` + max(0, curvature·mass(S)·mass(~S)/(all mass) - shortfall).

    The columns are those of the problem's basis; a mass of None is the number of nodes. A curvature
    comes from its `witness`: a routing, or a graph whose λ2 is higher.
    """

    cut_column: int
    mass_column: int | None
    network: Graph | None
    curvature: float = 0.0
    shortfall: float = 0.0
    witness: Routing | Graph | None = None


class Branching(NamedTuple):
    """A tree of pins, at each of whose leaves the relaxations give the bound.

    Split k divides branch ``parents[k]`` into branch 2k + 1, which pins ``nodes[k]`` out of the
    set, and branch 2k + 2, which pins it in. If there is an `anchor`, the root pins it out, and
    each set stands for its complement too.
    """

    anchor: int
    parents: Array
    nodes: Array
    relaxations: tuple[Relaxation, ...]


Evidence: TypeAlias = Enumeration | LeastRatio | LeastCut | Branching
