"""A cost on a graph with its seeds: what every method is given."""

import functools
from collections.abc import Iterable

import attrs
import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.algebra import Cost
from graphseg.costs.basis import Basis
from graphseg.costs.normal import Normal, normalise
from graphseg.costs.rounding import Exact, nearest
from graphseg.graph.core import Graph, NodeSet


@attrs.frozen(eq=False, slots=False)
class Problem:
    """Minimise a normal form over the *admitted* sets.

    Those hold `include`, avoid `exclude`, are not empty and, if `proper`, are not the whole graph.
    One that fails a constraint of the cost is admitted, and costs +inf.
    """

    normal: Normal
    include: Mask
    exclude: Mask
    proper: bool = True

    @classmethod
    def pose(
        cls,
        cost: Cost,
        graph: Graph,
        include: NodeSet = (),
        exclude: NodeSet = (),
        proper: bool = True,
    ) -> "Problem":
        """Check a user's arguments, and that they leave some set to choose."""
        inside, outside = graph.mask(include), graph.mask(exclude)
        if (both := inside & outside).any():
            raise ValueError(
                f"node {graph.nodes[int(both.argmax())]!r} is both included and excluded"
            )
        if graph.n_nodes < 1 + proper:
            kind = "non-empty proper" if proper else "non-empty"
            raise ValueError(f"a graph of {graph.n_nodes} node(s) has no {kind} subset")
        if outside.all():
            raise ValueError("every node is excluded, which leaves only the empty set")
        if proper and inside.all():
            raise ValueError("every node is included, which leaves no proper subset")
        return cls(normalise(cost, graph), inside, outside, proper)

    @property
    def graph(self) -> Graph:
        """The graph."""
        return self.normal.graph

    @property
    def basis(self) -> Basis:
        """The cuts and masses in the objective, and then those in the constraints."""
        return self.normal.basis

    @functools.cached_property
    def relaxed(self) -> "Problem":
        """The same problem without its constraints."""
        if not self.normal.is_constrained:
            return self
        return attrs.evolve(self, normal=self.normal.relaxed())

    @functools.cached_property
    def free(self) -> Mask:
        """The nodes that may be on either side."""
        return ~(self.include | self.exclude)

    @property
    def is_one_cut_and_mass(self) -> bool:
        """Whether the cost depends on one cut and one mass, with no negative term."""
        cuts, masses = self.basis.cuts, self.basis.masses
        is_small = not self.normal.is_opaque and len(cuts) == len(masses) == 1
        return is_small and all(terms.min() >= 0 for terms in cuts + masses)

    def pinned(self, terms: Floats | float) -> Floats:
        """Return unary terms that are infinite where a node has no choice."""
        return np.where(self.include, -np.inf, np.where(self.exclude, np.inf, terms))

    def admits(self, mask: Mask) -> bool:
        """Tell whether a set respects the seeds, and is not trivial."""
        trivial = not mask.any() or (self.proper and mask.all())
        return not (trivial or (self.include & ~mask).any() or (self.exclude & mask).any())

    def value(self, mask: Mask) -> float:
        """Return the cost of a set."""
        return nearest(self.normal.value(mask))

    def best(self, *masks: Mask) -> Mask:
        """Return the cheapest admitted set of these and the extremes; of equals, the smallest."""
        ranked = [*self._ranked(filter(self.admits, masks)), *self._ranked_extremes]
        return min(ranked, key=lambda entry: entry[:2])[2]

    def extremes(self) -> tuple[Mask, Mask]:
        """Return a smallest and a largest admitted set."""
        small, large = self.include.copy(), ~self.exclude
        if not small.any():
            small[self.free.argmax()] = True
        if self.proper and large.all():
            large[self.free.argmax()] = False
        return small, large

    @functools.cached_property
    def _ranked_extremes(self) -> list[tuple[Exact, int, Mask]]:
        return self._ranked(self.extremes())

    def _ranked(self, masks: Iterable[Mask]) -> list[tuple[Exact, int, Mask]]:
        distinct = {mask.tobytes(): mask for mask in masks}.values()
        return [(self.normal.value(mask), int(np.count_nonzero(mask)), mask) for mask in distinct]
