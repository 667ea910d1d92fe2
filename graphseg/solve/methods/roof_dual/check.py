"""Check the roof dual of a flow, and the least residual of some disjoint parts of the graph.

No residual is negative, so those of all other edges may be left out. The bound therefore holds for
any flow within the capacities and for any parts, whether or not the other nodes are persistent.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array
from graphseg._background import in_background_if_large
from graphseg._jit import kernel
from graphseg.solve.certificate.claims import Certificate, check_bound, require
from graphseg.solve.certificate.fields import are_indices, have_length, places_among
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.roof_dual.form import (
    MAX_WIDTH,
    SUPPORTS,
    SignedCut,
    accepts,
    signed_cut_in,
    signed_cut_of,
)


class Component(NamedTuple):
    """Some nodes, and a bound on the problem that their residual is `posed` as."""

    nodes: Array
    bound: float
    certificate: Certificate


class RoofDual(NamedTuple):
    """A flow between some pairs of nodes, nodes to eliminate in order, and other components.

    The flows are whole numbers of a `unit`. Each tail is below its head.
    """

    unit: float
    tails: Array
    heads: Array
    flows: Array
    eliminated: Array
    components: tuple[Component, ...] = ()

    @classmethod
    def of(cls, cut: SignedCut, flows: Array, eliminated: Array) -> "RoofDual":
        """Take a flow on each edge of a signed cut."""
        return cls(cut.unit, cut.tails, cut.heads, flows, eliminated)

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check that the bounds add up to the claim, and then that of each component."""
        require(accepts(problem), "the cost is no signed cut plus masses")
        cut = self._signed_cut(problem)
        flows = self._flows_on(cut)
        along, against = abs(cut.cut_costs)
        is_within = ((-against <= flows) & (flows <= along)).all()
        require(is_within, "the roof's flow is not within the capacities")
        parts = [self.eliminated, *(each.nodes for each in self.components)]
        require(
            all(are_indices(each, cut.n_nodes) for each in parts), "a component is not of nodes"
        )
        require(np.bincount(np.concatenate(parts)).max(initial=0) <= 1, "the components overlap")

        narrow, *residuals = cut.residuals(flows, parts)
        total = cut.roof(flows) + _least_value(narrow)
        for component, residual in zip(self.components, residuals, strict=True):
            require(math.isfinite(component.bound), "a component has no finite bound")
            total += residual.constant + Fraction(component.bound)
        require(total >= claim, "the roof dual and the components do not add up to the claim")
        for component, residual in zip(self.components, residuals, strict=True):
            check_bound(residual.posed(), component.bound, component.certificate)

    def _signed_cut(self, problem: Problem) -> SignedCut:
        """Round the cost down to the stated unit. The integers have room for one more bit."""
        cut = signed_cut_of(problem)
        is_a_power_of_two = math.frexp(self.unit)[0] == 1 / 2
        require(is_a_power_of_two and 2 * self.unit >= cut.unit, "the roof's unit does not fit")
        return cut if self.unit == cut.unit else signed_cut_in(problem, self.unit)

    def _flows_on(self, cut: SignedCut) -> Array:
        """Return the flow on each edge of a signed cut. One that is not listed has none."""
        n_nodes = cut.n_nodes
        are_pairs = are_indices(self.tails, n_nodes) and are_indices(self.heads, n_nodes)
        has_one_each = have_length(len(self.tails), self.heads, self.flows)
        is_whole = self.flows.dtype == np.int64
        require(are_pairs and has_one_each and is_whole, "the roof's flow is not on pairs of nodes")
        listed, wanted = (
            each.tails.astype(np.int64) * n_nodes + each.heads for each in (self, cut)
        )
        return np.append(self.flows, 0)[places_among(listed, wanted)]


def _least_value(cut: SignedCut) -> Fraction:
    """Minimise over the labels of one node after another, each once all its edges are counted."""
    if not cut.n_nodes:
        return cut.constant
    nodes = np.arange(cut.n_nodes)
    counted_at = np.maximum(cut.tails, cut.heads)
    done_at = nodes.copy()
    np.maximum.at(done_at, cut.tails, counted_at)
    np.maximum.at(done_at, cut.heads, counted_at)
    widths = nodes + 1 - np.searchsorted(np.sort(done_at), nodes)
    require(widths.max() <= MAX_WIDTH, "the order of elimination is too wide")

    edges = np.column_stack([counted_at, cut.tails, cut.heads, *cut.cut_costs])
    edges = edges[np.argsort(counted_at)]
    table = np.zeros(2 ** widths.max(), np.int64)
    pending = np.empty(MAX_WIDTH, np.int64)
    rises = np.empty(cut.n_nodes, np.int64)
    in_background_if_large(
        (2**widths).sum(), lambda: _minimise(cut.unary, edges, done_at, table, pending, rises)
    )
    return cut.plus(rises)


@kernel
def _minimise(
    unary: Array, edges: Array, done_at: Array, table: Array, pending: Array, rises: Array
) -> None:
    """Write by how much each node raises the least cost with all the pending nodes outside.

    Bit i of an index of the table is the label of pending node i. Its entries are costs less that.
    """
    n_pending = edge = 0
    for node in range(len(unary)):
        for index in range(1 << n_pending):
            table[index + (1 << n_pending)] = table[index] + unary[node]
        pending[n_pending] = node
        n_pending += 1

        while edge < len(edges) and edges[edge, 0] == node:
            tail = head = 0
            for i in range(n_pending):
                tail |= (pending[i] == edges[edge, 1]) << i
                head |= (pending[i] == edges[edge, 2]) << i
            only_tail, only_head = edges[edge, 3], edges[edge, 4]
            for index in range(1 << n_pending):
                inside = index & (tail | head)
                table[index] += only_tail * (inside == tail) + only_head * (inside == head)
            edge += 1

        # A node that is done gives its bit to the last pending node.
        for i in range(n_pending - 1, -1, -1):
            if done_at[pending[i]] == node:
                n_pending -= 1
                own, last = 1 << i, 1 << n_pending
                for index in range(2 * last):
                    if not index & own:
                        least = min(table[index], table[index | own])
                        table[index ^ (last | own) if index & last else index] = least
                pending[i] = pending[n_pending]

        rises[node] = table[0]
        for index in range(1 << n_pending):
            table[index] -= rises[node]
