"""A set of nodes, its cost, and what was proved about it."""

import enum
import functools
import math
from collections.abc import Hashable

import attrs

from graphseg._arrays import Mask, frozen
from graphseg.graph.core import Graph
from graphseg.solve.evidence import Evidence
from graphseg.solve.problem import Problem
from graphseg.solve.tolerance import TOLERANCE, falls_short
from graphseg.solve.verify import verify


class InfeasibleError(ValueError):
    """No set with a finite cost meets the constraints, or none was found.

    Attributes
    ----------
    is_proved : bool
        Whether there is certainly none.
    """

    def __init__(self, message: str, is_proved: bool = False) -> None:
        """Store the message and what is known."""
        super().__init__(message)
        self.is_proved = is_proved


class Guarantee(enum.Enum):
    """What a solution's lower bound says about its value."""

    EXACT = "no set costs less"
    BOUNDED = "no set costs less than the lower bound"
    HEURISTIC = "nothing was proved"

    @classmethod
    def of(cls, value: float, lower_bound: float) -> "Guarantee":
        """EXACT if the bound meets the value, BOUNDED if there is a lower one, else HEURISTIC."""
        if lower_bound == -math.inf:
            return cls.HEURISTIC
        return cls.BOUNDED if falls_short(lower_bound, value, TOLERANCE) else cls.EXACT

    def __repr__(self) -> str:
        return f"Guarantee.{self.name}"


@attrs.frozen(eq=False, repr=False)
class Solution:
    """A set of nodes, its cost, and a proven lower bound on the cost of every admitted set.

    Attributes
    ----------
    mask : bool array
        The set, in node order.
    value : float
        Always finite.
    lower_bound : float
        -inf if nothing was proved.
    method : str
        How the set was found.
    proof : str
        Where the bound comes from.
    """

    mask: Mask = attrs.field(converter=frozen)
    value: float
    lower_bound: float
    method: str
    proof: str
    problem: Problem
    evidence: Evidence | None = None

    @property
    def graph(self) -> Graph:
        """The graph."""
        return self.problem.graph

    @functools.cached_property
    def nodes(self) -> frozenset[Hashable]:
        """The set, by name."""
        return self.graph.names(self.mask)

    @property
    def guarantee(self) -> Guarantee:
        """EXACT if the bound meets the value, BOUNDED if there is a lower one, else HEURISTIC."""
        return Guarantee.of(self.value, self.lower_bound)

    def verify(self) -> None:
        """Check the value and the bound with code that shares nothing with the search.

        Raises
        ------
        CertificateError
            If either fails.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphseg as gs
        >>> gs.minimize(gs.costs.ncut(), nx.karate_club_graph()).verify()
        """
        verify(self.problem, self.mask, self.value, self.lower_bound, self.evidence)

    def __repr__(self) -> str:
        bound = f" ≥ {self.lower_bound:.4g}" if self.guarantee is Guarantee.BOUNDED else ""
        size = f"{self.mask.sum()} of {len(self.mask)} nodes"
        return f"Solution(value={self.value:.4g}, {size}, {self.guarantee.name}{bound})"
