"""Nested candidates: the minimisers of a parametric cut, or the sets that grow around seeds."""

import functools
import math
from collections.abc import Sequence
from typing import overload

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask, sealed
from graphseg._errors import InfeasibleError
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Cost
from graphseg.costs.numerics.rounding import nearest
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeSet
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.sweep import Sweep
from graphseg.solve.nested_sets import (
    SizeLimits,
    best_nearby,
    finite_members,
    nested_sets,
    parametric_objective,
    values_of,
)
from graphseg.solve.posing import check_worth_solving
from graphseg.solve.result import Solution


@attrs.frozen(eq=False, repr=False, slots=False)
class Chain(Sequence[Solution]):
    """Nested sets with finite costs, the smallest first, as `chain` returns them.

    It is a sequence. Each item is a `Solution` with an exact value and no lower bound. The sets are
    found when they are first needed.

    Attributes
    ----------
    values : array of float
        The cost of each set.
    volumes : array of float
        The sum of the degrees in each set.
    sizes : array of int
        The number of nodes in each set.
    masks : array of bool, of shape (sets, nodes)
        The sets, one in each row.
    """

    _problem: Problem

    @functools.cached_property
    @shows_progress
    def _sweep(self) -> Sweep:
        return nested_sets(self._problem)

    @functools.cached_property
    def _members(self) -> Array:
        """The numbers, in the sweep, of the sets that the chain lists."""
        return finite_members(self._sweep)

    @functools.cached_property
    def values(self) -> Floats:
        """The cost of each set."""
        return sealed(values_of(self._sweep, self._members))

    @functools.cached_property
    def volumes(self) -> Floats:
        """The sum of the degrees in each set."""
        sweep = self._sweep
        gains = np.bincount(sweep.ranks, sweep.problem.graph.degrees, sweep.count)
        return sealed(gains.cumsum()[self._members])

    @functools.cached_property
    def sizes(self) -> Array:
        """The number of nodes in each set."""
        return sealed(self._sweep.sizes[self._members])

    @functools.cached_property
    def masks(self) -> Mask:
        """The sets, one in each row, without the work of finding their costs."""
        return sealed(self._sweep.ranks <= self._members[:, None])

    @shows_progress
    def best(self, *, max_volume: float = math.inf, max_size: float = math.inf) -> Solution:
        """Return the cheapest set within these limits.

        Sets that grow around seeds are followed only as far as the limits.

        Parameters
        ----------
        max_volume : float
            The most that the degrees in the set may add up to.
        max_size : float
            The most nodes that the set may have.

        Returns
        -------
        Solution
            The best of the chain's sets. A set outside the chain may cost less.

        Raises
        ------
        InfeasibleError
            If the chain has no set within the limits.

        Examples
        --------
        >>> import networkx as nx
        >>> from graphseg import costs
        >>> caves = nx.ring_of_cliques(6, 5)
        >>> sorted(chain(costs.conductance(), caves, include=[7]).best(max_size=8).nodes)
        [5, 6, 7, 8, 9]
        """
        limits = SizeLimits(max_volume, max_size)
        nearby = best_nearby(self._problem, limits)
        if nearby is not None:
            value = self._problem.value(nearby)
            if value < math.inf:
                return self._solution(nearby, value)

        if not len(self):
            raise InfeasibleError("no set was found: the chain is empty")
        is_allowed = np.zeros(self._sweep.count, bool)
        is_allowed[self._members] = limits.allows_volume(self.volumes) & (self.sizes <= max_size)
        member = self._sweep.least(is_allowed).member
        if member is None:
            raise InfeasibleError(
                f"no set was found within the limits: the smallest has volume {self.volumes[0]:g} "
                f"and size {self.sizes[0]}"
            )
        return self._item(member)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> list[Solution]: ...
    def __getitem__(self, index: int | slice) -> Solution | list[Solution]:
        if isinstance(index, slice):
            return [self._item(member) for member in self._members[index]]
        return self._item(self._members[index])

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        span = f" of {self.sizes[0]} to {self.sizes[-1]} nodes" if len(self) else ""
        return f"Chain({len(self)} sets{span})"

    def _item(self, member: int) -> Solution:
        return self._solution(self._sweep.mask(member), nearest(self._sweep.value(member)))

    def _solution(self, mask: Mask, value: float) -> Solution:
        return Solution(mask, value=value, problem=self._problem, method="a set of the chain")


@shows_progress
def chain(
    cost: Cost,
    graph: GraphLike,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    weight: str | None = "weight",
) -> Chain:
    """Find a sequence of nested sets, each a good candidate for its size.

    The form of the cost and the seeds decide which sets these are:

    - For a ratio top / bottom of a cut and sums over nodes, they minimise top - λ·bottom, for
      every λ. One of them minimises the ratio itself, unless the whole graph does.
    - With nodes both included and excluded, any cost of one cut and one mass gives the minimisers
      of cut - λ·mass.
    - Otherwise nodes join the included ones in the order of their personalised PageRank. This
      also goes for a bare cut / mass with nothing excluded, whose minimisers would leap to the
      whole graph.

    Sets that fail a constraint are left out.

    Parameters
    ----------
    cost : Cost
        The cost of a set. It may not hold a Python function.
    graph : graph
        Anything that `as_graph` takes.
    include : iterable of nodes, or boolean mask
        Nodes that every set holds.
    exclude : iterable of nodes, or boolean mask
        Nodes that no set holds.
    weight : str or None
        The edge attribute that holds the weights. With None, every edge weighs 1.

    Returns
    -------
    Chain
        The sets, the smallest first, with their costs, sizes and volumes.

    Raises
    ------
    ValueError
        If the cost holds a Python function. Also if nothing is included, unless the cost is a
        ratio as above whose denominator has terms of one sign.

    References
    ----------
    Gallo, Grigoriadis and Tarjan (1989). A fast parametric maximum flow algorithm and
    applications. SIAM Journal on Computing 18(1).

    Andersen, Chung and Lang (2006). Local graph partitioning using PageRank vectors. FOCS.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import costs
    >>> chain(costs.ncut(), nx.barbell_graph(4, 0), include=[0], exclude=[7]).sizes
    array([1, 4, 7])
    """
    problem = Problem.of_set(cost, as_graph(graph, weight), include, exclude)
    check_worth_solving(problem)
    if problem.canonical.is_opaque:
        raise ValueError(f"a chain needs a cost made of atoms, but {cost} holds a function")
    if not problem.include.any() and parametric_objective(problem) is None:
        raise ValueError(
            f"a chain needs a node in `include` to grow from, since {cost} is not "
            "a ratio of a cut and modular terms whose denominator has one sign"
        )
    return Chain(problem)


def has_chain(cost: Cost, graph: GraphLike) -> bool:
    """Tell whether a cost is a ratio, which `chain` takes without seeds.

    Examples
    --------
    >>> from graphseg import costs
    >>> has_chain(costs.cut() / costs.size(), [[0, 1], [1, 0]])
    True
    """
    problem = Problem.of_set(cost, as_graph(graph), proper=False)
    return parametric_objective(problem) is not None
