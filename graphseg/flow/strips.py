"""Runs of consecutive nodes that few arcs leave. They fit the cache, and threads can share them."""

import itertools

import numpy as np

from graphseg._arrays import Array
from graphseg.flow.network import Network

_SPREAD = np.arange(500) * 0.6180339887 % 1


def sample(count: int) -> Array:
    """Return positions whose steps cannot fall in with the rows of a grid."""
    return (_SPREAD * count).astype(int)


def spans(network: Network) -> Array:
    """Return how far apart the numbers of two neighbours are, for a sample of the arcs."""
    arcs = sample(len(network.head))
    heads, tails = network.head[arcs], network.head[network.reverse[arcs]]
    return np.asarray(abs(heads.astype(int) - tails))


def strips(n_nodes: int, least: int) -> list[range]:
    """Divide the nodes evenly into runs of at least this many, or else into one."""
    bounds = np.linspace(0, n_nodes, 1 + max(n_nodes // least, 1)).astype(int).tolist()
    return [range(*ends) for ends in itertools.pairwise(bounds)]
