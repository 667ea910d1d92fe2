"""A model rounded down to integers, in which flows have no error."""

import math
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg._jit import kernel, signed, step
from graphseg.costs.numerics.rounding import TINY
from graphseg.flow.locality import localised
from graphseg.flow.network import SOURCE_SIDE, new_network
from graphseg.flow.push_relabel import maximise_flow
from graphseg.flow.sums import finite_sum
from graphseg.graph.arcs import Arcs, link
from graphseg.solve.core import work
from graphseg.solve.core.problem import MAX_TERM
from graphseg.solve.methods.pairwise.form import Model

# A node's edges pay less than 2 to this power, which leaves room for 64 times as much.
STRENGTH_BITS = 57
# No edge of an optimum pays more than a known energy. Edges are capped at this multiple of that.
EDGE_CAP = 2.0
# Nor does a node pay more than its edges could. Terms are capped at this multiple of the most.
UNARY_CAP = 4


class Links(NamedTuple):
    """Edges that are no loops. Each is a pair of arcs, of which `forward` goes from its tail."""

    arcs: Arcs
    tails: Array
    heads: Array
    forward: Array

    @classmethod
    def along(cls, arcs: Arcs, forward: Array) -> "Links":
        """Return the edges that run along some arcs."""
        tails = arcs.head[arcs.reverse[forward]]
        return cls(arcs, tails, arcs.head[forward], forward.astype(np.uint32))

    @classmethod
    def between(cls, n_nodes: int, tails: Array, heads: Array) -> "Links":
        """Return some edges in their own order, even if they are parallel."""
        return cls.along(*link(n_nodes, *(sealed(end.astype(np.int32)) for end in (tails, heads))))

    def on_arcs(self, values: Array) -> Array:
        """Give both arcs of each edge its value."""
        spread = np.empty(len(self.arcs.head), values.dtype)
        spread[self.forward] = spread[self.arcs.reverse[self.forward]] = values
        return spread

    def strength(self, values: Floats) -> float:
        """Return the greatest sum of some values over the edges of one node."""
        n_nodes = len(self.arcs.first) - 1
        at_tails, at_heads = (np.bincount(end, values, n_nodes) for end in (self.tails, self.heads))
        return float((at_tails + at_heads).max())

    def source_side(self, residual: Array, excess: Array) -> Mask:
        """Make a flow on these arcs a maximum one, in place. Return the smallest source side."""
        network = new_network(self.arcs, residual, excess)
        maximise_flow(network, margin=0)
        return np.asarray(network.side == SOURCE_SIDE)


class IntegerModel(NamedTuple):
    """A model in whole units. An edge pays the whole part of weight·entry, up to the `cap`."""

    links: Links
    weights: Floats  # even numbers
    table: Floats
    cap: float
    unary: Array  # by label, then by node

    @property
    def is_potts(self) -> bool:
        """Whether each edge pays its weight between any two labels."""
        return not len(self.table)

    @property
    def sweep_work(self) -> float:
        """The work of a minimum cut for each label."""
        n_labels, n_nodes = self.unary.shape
        return work.cut_for_each_label(n_labels, n_nodes, len(self.weights))

    def energy(self, labels: Array) -> int:
        """Return the energy of a labelling, in units."""
        on_nodes = self.unary[labels, np.arange(len(labels))]
        return int(finite_sum(self.on_edges(labels), on_nodes))

    def on_edges(self, labels: Array) -> Array:
        """Return what each edge pays."""
        costs = np.empty(len(self.weights), np.int64)
        _fill_edge_costs(self, labels, costs)
        return costs


@step
def edge_cost(model: IntegerModel, edge: int, at_tail: int, at_head: int) -> int:
    """Return what an edge pays for two labels."""
    if not len(model.table):
        return signed(model.weights[edge]) * (at_tail != at_head)
    return signed(min(model.weights[edge] * model.table[at_tail, at_head], model.cap))


@kernel
def _fill_edge_costs(model: IntegerModel, labels: Array, costs: Array) -> None:
    links = model.links
    for edge in range(len(costs)):
        costs[edge] = edge_cost(model, edge, labels[links.tails[edge]], labels[links.heads[edge]])


class Rounding(NamedTuple):
    """A model in units of 2**-shift. No labelling of a Potts model costs more than in floats."""

    model: IntegerModel
    nodes: Array | slice  # the graph's nodes, in the model's order
    shift: int


def round_to_integers(model: Model, known_energy: float) -> Rounding:
    """Round a model whose least term at each node is 0, given the energy of some labelling.

    Weights and terms that no optimum pays, the infinite ones among them, are lowered to a size
    that none pays either. They then take no digits from the rest.
    """
    cap = EDGE_CAP * known_energy
    links, weights, nodes = _links_of(model)
    weights, table = _made_finite(weights, model.edges.table, cap)
    most_paid = np.minimum(weights * (1 if model.is_potts else table.max()), cap)
    strength = links.strength(most_paid) or known_energy
    unary = np.minimum(model.unary[nodes].T, UNARY_CAP * strength, order="C")

    _, exponent = math.frexp(strength)
    shift = STRENGTH_BITS - exponent
    with np.errstate(over="ignore"):
        half_weights = np.floor(np.ldexp(weights, shift - 1)).clip(max=MAX_TERM)
    unary = np.ldexp(unary, shift, out=unary).astype(np.int64)
    cap = math.ldexp(min(cap, strength), shift)
    return Rounding(IntegerModel(links, 2 * half_weights, table, cap, unary), nodes, shift)


def _links_of(model: Model) -> tuple[Links, Floats, Array | slice]:
    """Return the edges and their weights, and the graph's nodes in the order that those use."""
    if model.is_potts:  # whose certificate has nothing on the edges, so they may be rearranged
        arcs, capacities, nodes = localised(model.graph.arcs, model.graph.capacities)
        links = Links.along(arcs, np.flatnonzero(arcs.head > arcs.head[arcs.reverse]))
        return links, capacities[links.forward].astype(float), nodes
    tails, heads, weights, _ = model.edges
    return Links.between(model.graph.n_nodes, tails, heads), weights, slice(None)


def _made_finite(weights: Floats, table: Floats, cap: float) -> tuple[Floats, Floats]:
    """Lower the factors whose products all exceed a cap, and scale the table to at most 1."""
    if not len(table):
        return np.minimum(weights, cap), table
    with np.errstate(over="ignore"):
        lightest = weights.min(initial=np.inf)
        table = np.minimum(
            table, np.clip(cap / lightest, TINY, MAX_TERM) if lightest < np.inf else 1
        )
        _, exponent = math.frexp(table.max())
        table = np.ldexp(table, -exponent)
        least_entry = table.min(initial=1, where=table > 0)
        return np.minimum(np.ldexp(weights, exponent), min(cap / least_entry, MAX_TERM)), table
