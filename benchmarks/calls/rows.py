"""The table of rows, and the small and the large inputs that they share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import attrs
import igraph
import numpy as np
from flow import instances as flows
from partitions import instances as graphs

import graphseg as gs
from training import datasets


class Calls(NamedTuple):
    """Our call and the reference's, on an input that is ready. A command is a list of words."""

    input: str
    ours: Callable | list
    reference: Callable | list


class Row(NamedTuple):
    """`name` begins with the public name that the row times, up to any comma."""

    name: str
    reference: str
    prepare: Callable[["Inputs"], Calls]


ROWS: list[Row] = []


def row(name, reference):
    return lambda prepare: ROWS.append(Row(name, reference, prepare))


@attrs.frozen(slots=False)
class Inputs:
    data: Path
    folder: Path  # for the files that rows write
    is_large: bool

    def pick(self, small, large):
        return large if self.is_large else small

    @functools.cached_property
    def grid(self):
        """One cut on the pixels of a photo; if large, on a million."""
        return flows.dense(flows.photo(self.data, self.pick(0.1, 2.55)))

    @functools.cached_property
    def network(self):
        """A graph with communities of skewed sizes."""
        return communities(self.pick(500, 100_000))

    @functools.cached_property
    def searched(self):
        """A network on which a whole search is still brief."""
        return communities(self.pick(200, 3000))

    @functools.cached_property
    def path(self):
        return datasets.bsds(self.data, "val")[0]

    @functools.cached_property
    def photo(self):
        return self._shrunk(datasets.read_bsds(self.path)[0])

    @functools.cached_property
    def truths(self):
        return [self._shrunk(truth) for truth in datasets.read_bsds(self.path)[1]]

    def _shrunk(self, image):
        step = self.pick(4, 1)
        return image[::step, ::step].copy()


def communities(n_nodes):
    """Return a connected graph, since a cut between components needs no work."""
    planted = graphs.planted(n_nodes, 5 * n_nodes, round(n_nodes**0.5 / 3), 0.2)
    return gs.as_graph(planted + graphs.grid(planted.shape[0]))


def mesh(n_nodes):
    return gs.as_graph(graphs.triangulation(graphs.uniform(n_nodes, 2)))


def as_igraph(graph):
    return igraph.Graph(graph.n_nodes, np.column_stack([graph.tails, graph.heads]).tolist())


def nodes(graph):
    return f"{graph.n_nodes:,} nodes"


def pixels(image):
    return f"{image.shape[0]:,} × {image.shape[1]:,} pixels"
