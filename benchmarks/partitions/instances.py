"""Unweighted graphs without loops, as sparse matrices."""

import networkx as nx
import numpy as np
import scipy.sparse
from scipy import spatial

import graphseg as gs

FILES = ["jagmesh7.mtx", "add20.graph", "4elt.graph", "facebook_combined.txt"]


def from_ends(tails, heads):
    links = tails != heads
    graph = gs.Graph.from_edges(int(max(tails.max(), heads.max())) + 1, tails[links], heads[links])
    return scipy.sparse.csr_array(graph.to_scipy() > 0, dtype=np.int64)


def files(data):
    for name in FILES:
        graph = gs.read_graph(data / "graphs" / name)
        yield name.split(".")[0].split("_")[0], from_ends(graph.tails, graph.heads)


def grid(*shape):
    index = np.arange(np.prod(shape)).reshape(shape)
    views = [np.moveaxis(index, axis, 0) for axis in range(len(shape))]
    return from_ends(*(np.concatenate([x[s].ravel() for x in views]) for s in np.s_[1:, :-1]))


def neighbours(count, dimensions):
    points = np.random.default_rng(0).random((count, dimensions))
    heads = spatial.KDTree(points).query(points, 11)[1][:, 1:].ravel()
    return from_ends(np.repeat(np.arange(count), 10), heads)


def triangulation(count):
    triangles = spatial.Delaunay(np.random.default_rng(0).random((count, 2))).simplices
    return from_ends(triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())


def random_ends(power):
    """A million edges among 200,000 nodes. A power above 1 makes hubs."""
    return from_ends(*(200_000 * np.random.default_rng(0).random((2, 10**6)) ** power).astype(int))


def generated():
    """Graphs on which nothing was tuned."""
    yield "triangulation", triangulation(8000)
    yield "cube", grid(16, 16, 16)
    yield "power law", from_ends(*np.array(nx.powerlaw_cluster_graph(2000, 3, 0.5, 0).edges).T)


LARGE = {
    "grid": lambda: grid(710, 710),
    "neighbours": lambda: neighbours(180_000, 3),
    "hubs": lambda: random_ends(2.5),
    "random": lambda: random_ends(1),
}
