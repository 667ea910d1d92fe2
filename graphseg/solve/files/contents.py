"""The records that a file holds.

The names of these classes and of their fields are the format, and so are those of every record that
a certificate holds. Files of all earlier releases must still open, so none may change without a new
version and a migration.
"""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from graphseg._arrays import Array, Floats, Mask
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.certificate.reductions import Averaging, Contraction, OuterFunction, Relaxation
from graphseg.solve.methods.branch_and_cut.check import LinearTrees
from graphseg.solve.methods.branch_and_price.check import PriceTree
from graphseg.solve.methods.each_part.check import EachPart, NegativeEdges
from graphseg.solve.methods.eigenvalues.check import Eigenvalues
from graphseg.solve.methods.enumeration.check import Enumeration
from graphseg.solve.methods.global_cut.check import MinCut
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.listing.check import ListingTree
from graphseg.solve.methods.pairwise.check import LabelPrices
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.ratio.check import MinRatio
from graphseg.solve.methods.roof_dual.check import RoofDual
from graphseg.solve.methods.semidefinite.check import SemidefiniteTrees
from graphseg.solve.sparing import SparingTree

# What may stand where a record has a `Certificate`.
CERTIFICATES = (
    Averaging,
    Contraction,
    EachPart,
    Eigenvalues,
    Enumeration,
    HullTree,
    LabelPrices,
    LinearTrees,
    ListingTree,
    Messages,
    MinCut,
    MinRatio,
    NegativeEdges,
    OuterFunction,
    Priced,
    PriceTree,
    Relaxation,
    RoofDual,
    SemidefiniteTrees,
)

# ---- The cost: a list of entries, each of which refers only to earlier ones


class Constant(NamedTuple):
    """A number."""

    value: float


class StandardAtom(NamedTuple):
    """A cut, volume, within, size or mass, which the graph and these arguments define."""

    name: str
    attribute: str | None = None
    loops_twice: bool = False


class GroupTerms(NamedTuple):
    """The fields of `costs.Groups`."""

    starts: Array
    members: Array
    terms: Floats


class EvaluatedAtom(NamedTuple):
    """Any other atom: how it prints, and the fields of its `costs.Form`."""

    text: str
    constant: float
    nodes: Floats | float
    other_nodes: Floats | float
    cut: Floats | float
    edges: Floats | float
    other_edges: Floats | float
    groups: GroupTerms | None


class LostFunction(NamedTuple):
    """A Python function, of which a file keeps only the name."""

    name: str


class Connectivity(NamedTuple):
    """The constraint `connected`."""

    complemented: bool
    attribute: str | None


class NodesTogether(NamedTuple):
    """The constraint `together`, on the nodes at these positions."""

    nodes: Array


class NodesApart(NamedTuple):
    """The constraint `apart`, on the nodes at these two positions."""

    nodes: Array


class Applied(NamedTuple):
    """An operator, a comparison or "subject to", on the entries at some positions."""

    symbol: str
    operands: tuple[int, ...]


Entry: TypeAlias = (
    Constant
    | StandardAtom
    | EvaluatedAtom
    | LostFunction
    | Connectivity
    | NodesTogether
    | NodesApart
    | Applied
)

# ---- The graph, the answer and the whole


class SavedGraph(NamedTuple):
    """The fields of a `Graph`."""

    nodes: range | tuple[Hashable, ...]
    tails: Array
    heads: Array
    weights: Array
    directed: bool
    node_attributes: dict[str, Array]
    edge_attributes: dict[str, Array]
    node_text: dict[str, tuple[Hashable, ...]]
    multiplicities: Array | None
    has_default_weights: bool
    incomplete_attributes: tuple[str, ...]


class EarlierSets(NamedTuple):
    """The sets that the bound of a `RankedSolution` leaves out."""

    masks: Mask
    counts_complements_once: bool


class SavedSet(NamedTuple):
    """The set that was found, and which sets were admitted."""

    mask: Mask
    fixed: Array
    proper: bool
    n_moved: int | None
    earlier: EarlierSets | None = None


class EdgeTerms(NamedTuple):
    """Each edge of the graph pays its weight times ``table[a, b]``, for the labels at its ends."""

    weights: Floats
    table: Floats


class SavedPartition(NamedTuple):
    """The labels that were found, from 0, and the terms and limits that the cost does not hold."""

    labels: Array
    names: tuple[Hashable, ...]
    n_parts: int | None
    fixed: Array
    unary: Floats | None
    pairwise: EdgeTerms | None
    label_limits: tuple[tuple[int, ...], ...]  # by label, the positions of its inequalities


class SavedResult(NamedTuple):
    """All that a file holds. The entry at position `cost` is the cost, with its constraints."""

    cost_text: str
    value: float
    lower_bound: float
    unchecked_bound: float
    method: str
    proof: str
    written_by: str
    graph: SavedGraph
    entries: tuple[Entry, ...]
    cost: int
    answer: SavedSet | SavedPartition
    certificate: Certificate | SparingTree | None
