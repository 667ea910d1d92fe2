"""What a method leaves behind, so that its bound can be checked without it."""

from typing import NamedTuple, TypeAlias

from graphseg._arrays import Array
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


class Relaxation(NamedTuple):
    """cut(S) ≥ the cut in `network` + curvature · mass(S) · mass(~S) / (the total mass).

    The columns are those of the problem's basis; a mass of None is the number of nodes.
    """

    cut_column: int
    mass_column: int | None
    network: Graph | None
    curvature: float = 0.0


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
