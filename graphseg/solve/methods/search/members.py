"""The members of a population: who becomes a parent, and who makes room for an offspring.

The distance of two partitions is the number of edges that just one of them cuts. An offspring
replaces the nearest member that is no better, as in KaHIP (Sanders and Schulz, 2012). That is
mostly its own parent, so one good family does not crowd out the others.
"""

import bisect
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Mask
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.multilevel import Found

# Distances are measured on a sample of at most about this many edges.
MAX_SAMPLED_EDGES = 100_000
# A parent is the best of so many members, which are drawn at random.
TOURNAMENT_SIZE = 2


class _Member(NamedTuple):
    found: Found
    is_cut: Mask  # by sampled edge


class Members:
    """Distinct partitions of a graph, the best first."""

    def __init__(self, graph: CoarseGraph) -> None:
        """Begin with none."""
        tail = graph.tail
        edges = np.flatnonzero(tail < graph.head)
        sample = edges[:: 1 + len(edges) // MAX_SAMPLED_EDGES]
        self._tails, self._heads = tail[sample], graph.head[sample]
        self._members: list[_Member] = []

    def __len__(self) -> int:
        return len(self._members)

    @property
    def median(self) -> Found | None:
        """The last of the better half, if there is any member."""
        return self._members[(len(self) - 1) // 2].found if self._members else None

    def admit(self, found: Found, may_grow: bool) -> None:
        """Add some labels if there is room and they are new. Otherwise they may replace others."""
        is_cut = found.labels[self._tails] != found.labels[self._heads]
        distances = [np.count_nonzero(is_cut != member.is_cut) for member in self._members]
        ranks = [member.found.rank for member in self._members]
        place = bisect.bisect_left(ranks, found.rank)
        if 0 in distances[:place]:
            return
        if not may_grow or 0 in distances:
            if place == len(self):
                return
            del self._members[place + int(np.argmin(distances[place:]))]
        self._members.insert(place, _Member(found, is_cut))

    def keep_best(self, count: int) -> None:
        """Drop all the other members."""
        del self._members[count:]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Found, ...]:
        """Return the winners of up to so many tournaments, which are distinct, the best first."""
        places = list(range(len(self)))
        winners: list[int] = []
        while places and len(winners) < count:
            winners.append(places.pop(rng.integers(len(places), size=TOURNAMENT_SIZE).min()))
        return tuple(self._members[place].found for place in sorted(winners))
