"""Regions and their boundaries as sums, which only need adding when regions merge."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from graphseg._arrays import Array
from graphseg.graph.core import Graph
from graphseg.graph.edges import pair_keys


def _no_columns_like(field: str) -> Any:
    return attrs.Factory(lambda self: getattr(self, field)[:, :0], takes_self=True)


@attrs.frozen(eq=False, kw_only=True)
class RegionStatistics:
    """What is known of each region and of each boundary between two.

    Sums are kept as the columns of a few tables, so that one product merges each table.

    Attributes
    ----------
    graph : Graph
        A node for each region, and an edge for each boundary.
    boundary_sums : ndarray
        A row for each boundary: its `lengths`, and then its `cue_sums`.
    region_sums : ndarray
        A row for each region: its `areas`, its `frame_lengths`, and then its `appearance_sums`.
    moments : ndarray
        A row for each region: the sums of any number of channels, and then of their squares.
    profiles : sequence of ndarray
        Each has a row for each region: a histogram, or a sum of spectral coordinates.
    feature_sums : ndarray
        A row for each region: the sums of a caller's features, if there are any.
    """

    graph: Graph
    boundary_sums: Array
    region_sums: Array
    moments: Array = attrs.field(default=_no_columns_like("region_sums"))
    profiles: Sequence[Array] = ()
    feature_sums: Array = attrs.field(default=_no_columns_like("region_sums"))

    @property
    def lengths(self) -> Array:
        """The length of each boundary."""
        return self.boundary_sums[:, 0]

    @property
    def cue_sums(self) -> Array:
        """The sums of cues along each boundary, the chief cue first."""
        return self.boundary_sums[:, 1:]

    @property
    def areas(self) -> Array:
        """The size of each region."""
        return self.region_sums[:, 0]

    @property
    def frame_lengths(self) -> Array:
        """Each region's length on the frame."""
        return self.region_sums[:, 1]

    @property
    def appearance_sums(self) -> Array:
        """The sums of the values whose means describe each region."""
        return self.region_sums[:, 2:]

    @property
    def smaller_sides(self) -> Array:
        """The smaller region at each boundary."""
        tails, heads = self.graph.tails, self.graph.heads
        return np.where(self.areas[tails] <= self.areas[heads], tails, heads)

    def means(self, sums: Array) -> Array:
        """Divide a row of sums for each region by its area."""
        return np.asarray(sums / self.areas[:, None])

    def mean_moments(self) -> tuple[Array, Array]:
        """Return each region's mean of each channel, and its mean square."""
        means, mean_squares = np.split(self.means(self.moments), 2, axis=1)
        return means, mean_squares

    def sum_around(self, edge_values: Array) -> Array:
        """Sum a value for each boundary around each region."""
        ends = np.concatenate([self.graph.tails, self.graph.heads])
        return np.bincount(ends, np.tile(edge_values, 2), self.graph.n_nodes)

    def contract(self, group: Array) -> "RegionStatistics":
        """Return the statistics once region `i` is part of region `group[i]`."""
        n_groups = int(group.max()) + 1
        tails, heads = group[self.graph.tails], group[self.graph.heads]
        is_kept = tails != heads
        keys, new_edges = np.unique(pair_keys(n_groups, tails, heads)[is_kept], return_inverse=True)
        add_regions = summing_matrix(group)
        add_boundaries = summing_matrix(new_edges)
        return RegionStatistics(
            graph=Graph.from_edges(n_groups, keys // n_groups, keys % n_groups),
            boundary_sums=add_boundaries @ self.boundary_sums[is_kept],
            region_sums=add_regions @ self.region_sums,
            moments=add_regions @ self.moments,
            profiles=[add_regions @ profile for profile in self.profiles],
            feature_sums=add_regions @ self.feature_sums,
        )


def summing_matrix(group: Array) -> sparse.csc_array:
    """Return the matrix that adds up the rows of each group."""
    n_rows = len(group)
    n_groups = group.max(initial=-1) + 1
    ones = np.ones(n_rows, np.int8)
    return sparse.csc_array((ones, group, np.arange(n_rows + 1)), shape=(n_groups, n_rows))
