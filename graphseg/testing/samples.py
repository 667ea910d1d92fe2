"""The small graphs on which a claim is tried."""

import itertools
from collections.abc import Collection, Iterator, Sequence

import attrs
import networkx as nx
import numpy as np

from graphseg._arrays import Array
from graphseg.graph.core import Graph

# networkx's atlas has every graph of up to 7 nodes. Those of up to 6 are its first 209.
ATLAS_SIZE = 209


@attrs.frozen
class Sampler:
    """Draws graphs with these attributes. Those that are `signed` may be zero or negative."""

    rng: np.random.Generator
    node_attributes: Sequence[str]
    edge_attributes: Sequence[str]
    signed: Collection[str]
    connected: bool

    def graphs(self, n_random: int) -> Iterator[Graph]:
        """Yield every unweighted graph of 2 to 6 nodes, and then random ones of up to 8."""
        for plain in nx.graph_atlas_g()[2:ATLAS_SIZE]:
            if not self.connected or nx.is_connected(plain):
                yield self._build(plain, weighted=False)
        for n_nodes in sorted(self.rng.integers(2, 9, n_random).tolist()):
            plain = self._random(n_nodes)
            while self.connected and not nx.is_connected(plain):
                plain = self._random(n_nodes)
            yield self._build(plain, weighted=True)

    def _random(self, n_nodes: int) -> nx.Graph:
        pairs = list(itertools.combinations(range(n_nodes), 2))
        pairs += [(u, u) for u in range(n_nodes)] * (self.rng.random() < 0.2)
        density, plain = self.rng.uniform(0.3, 1), nx.empty_graph(n_nodes)
        plain.add_edges_from(pair for pair in pairs if self.rng.random() < density)
        return plain

    def _build(self, plain: nx.Graph, weighted: bool) -> Graph:
        def columns(names: Sequence[str], count: int) -> dict[str, Array]:
            return {name: self._values(count, name in self.signed) for name in names}

        tails, heads = np.array(list(plain.edges), int).reshape(-1, 2).T
        return Graph.from_edges(
            len(plain),
            tails,
            heads,
            weights=self._values(len(tails), is_signed=False) if weighted else None,
            node_attributes=columns(self.node_attributes, len(plain)),
            edge_attributes=columns(self.edge_attributes, len(tails)),
        )

    def _values(self, count: int, is_signed: bool) -> Array:
        """Draw whole numbers or binary fractions, which are alike or far apart in size."""
        rng = self.rng
        values: Array = rng.integers(1, rng.choice([3, 10, 1000]), count)
        if (kind := rng.random()) < 0.35:
            values = values * 2.0 ** -rng.choice([1, 2, 4, 10, 20])
        elif kind < 0.6:
            values = values * 2.0 ** rng.integers(-10, 11, count)
        if is_signed and rng.random() < 0.75:
            values = values * rng.choice([1, -1, 0], count, p=[0.5, 0.4, 0.1])
        return values
