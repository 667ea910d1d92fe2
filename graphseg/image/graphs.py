"""The region graph, and the ways from pixels to its nodes and back."""

import functools
from typing import Any, NamedTuple, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphseg._arrays import Array, Floats, Mask, frozen, sealed
from graphseg._progress import shows_progress
from graphseg.graph import results
from graphseg.graph.core import Graph, NodeSet, NodeValues
from graphseg.graph.edges import pair_keys
from graphseg.graph.foreign import is_frame
from graphseg.graph.weights import as_numbers
from graphseg.image.arrays import regions
from graphseg.image.arrays.grid import edge_spans, grid_edges, squared_differences
from graphseg.image.arrays.resampling import resize_nearest
from graphseg.image.inputs import as_mask, relative_spacing
from graphseg.image.picture import ChannelAxis, Image, Picture, as_picture

# No weight rounds to 0, so that even a lone bright pixel has a volume.
_LARGEST_EXPONENT = 30


# What a solver returns, such as a `Solution`, `Cut`, `Partition` or `ParametricCut`.
AnyResult: TypeAlias = Any


class Naming(NamedTuple):
    """A caller's own labels for the regions 1..n."""

    of_regions: Array  # rising
    of_pixels: Array


class _Survey(NamedTuple):
    """The regions of a graph's nodes, numbered 1..n, and where they touch."""

    numbered: Array
    contacts: regions.Contacts


@attrs.frozen(eq=False, repr=False)
class SuperpixelGraph(Graph):
    """A `Graph` with a node for each region of an image, named by the region's label.

    `superpixel_graph`, `pixel_graph` and `figure_graph` make one. Each node has the attributes
    "area", its number of pixels, and "border", its length along the image's frame or against
    pixels without data. Each edge has the attribute "length", which is that of its boundary.

    You can pass an array of the image's shape wherever node values or a set of nodes are expected.
    Values are summed over each node's pixels, and a mask means the nodes that it touches.

    Attributes
    ----------
    labels : ndarray of int
        The node of each pixel, and 0 where there is no data.

    Examples
    --------
    >>> from graphseg import superpixel_graph
    >>> graph = superpixel_graph(np.zeros((1, 3)), labels=[[5, 5, 9]])
    >>> graph.nodes, graph.areas.tolist(), graph.values(np.array([[1, 2, 4]])).tolist()
    ((5, 9), [2, 1], [3, 4])
    """

    labels: Array = attrs.field(kw_only=True, converter=frozen)
    # What `region_graph` has found already. Only a copy with other weights inherits it.
    _survey: _Survey | None = attrs.field(init=False, default=None)

    @property
    def areas(self) -> Array:
        """The attribute "area" of each node."""
        return self.node_attributes["area"]

    @property
    def lengths(self) -> Array:
        """The attribute "length" of each edge."""
        return self.edge_attributes["length"]

    @property
    def centres(self) -> Floats:
        """The mean coordinates of each node's pixels."""
        return self.means(np.moveaxis(np.indices(self.labels.shape, np.int32), 0, -1))

    @property
    def faces(self) -> Array:
        """The flat indices, as two rows, of all pairs of adjacent pixels in different regions."""
        return self._contacts.faces

    def sums(self, values: ArrayLike) -> Floats:
        """Sum an image over the pixels of each node.

        Parameters
        ----------
        values : array_like
            An array of the image's shape, which may end in an axis of channels.

        Returns
        -------
        ndarray
            A number for each node, or a row if there are channels.

        Raises
        ------
        ValueError
            If the array does not have the image's shape.
        """
        return regions.sums(self._numbered, self._on_pixels(values, channels=True), self.n_nodes)

    def means(self, values: ArrayLike) -> Floats:
        """Average an image over the pixels of each node.

        Parameters
        ----------
        values : array_like
            An array of the image's shape, which may end in an axis of channels.

        Returns
        -------
        ndarray
            A number for each node, or a row if there are channels.

        Raises
        ------
        ValueError
            If the array does not have the image's shape.
        """
        return np.asarray((self.sums(values).T / np.maximum(self.areas, 1)).T)

    def patch_means(self, features: Array) -> Floats:
        """Average the features of patches over the pixels of each node.

        Parameters
        ----------
        features : ndarray
            A vector for each patch of a grid that covers the image, with channels last.

        Returns
        -------
        ndarray
            A row for each node.

        Raises
        ------
        ValueError
            If the array does not have one axis more than the image.
        """
        grid = features.shape[:-1]
        if len(grid) != self.labels.ndim:
            raise ValueError(
                f"features has shape {features.shape}, but needs the image's "
                f"{self.labels.ndim} axes and then one of channels"
            )
        n_patches = np.prod(grid)
        patches = resize_nearest(np.arange(n_patches).reshape(grid), self.labels.shape).ravel()
        nodes = self._numbered.ravel()
        shape = (self.n_nodes + 1, n_patches)
        overlaps = sparse.csr_array((np.ones(len(nodes)), (nodes, patches)), shape=shape)
        totals = overlaps[1:] @ features.reshape(-1, features.shape[-1])
        return np.asarray(totals / np.maximum(self.areas, 1)[:, None])

    def on_faces(self, values: ArrayLike) -> Array:
        """Read an image on the faces, where two pixels of different regions meet.

        Parameters
        ----------
        values : array_like
            An array of the image's shape, such as a map of boundary probabilities.

        Returns
        -------
        ndarray
            For each of `faces`, the larger of the two values beside it.

        Raises
        ------
        ValueError
            If the array does not have the image's shape.
        """
        return np.asarray(np.maximum(*self._on_pixels(values).take(self.faces)))

    def boundary_sums(self, face_values: Array) -> Floats:
        """Sum values over the faces along each edge's boundary.

        Parameters
        ----------
        face_values : ndarray
            A number for each of `faces`, as `on_faces` gives.

        Returns
        -------
        ndarray
            A number for each edge. All faces count alike, whatever the spacing.
        """
        return self._on_edges(np.bincount(self._contacts.of_faces, face_values))

    def boundary_means(self, face_values: Array) -> Floats:
        """Average values over the faces along each edge's boundary.

        Parameters
        ----------
        face_values : ndarray
            A number for each of `faces`, as `on_faces` gives.

        Returns
        -------
        ndarray
            A number for each edge. All faces count alike, whatever the spacing.
        """
        counts = self._on_edges(self._contacts.counts)
        return np.asarray(self.boundary_sums(face_values) / np.maximum(counts, 1))

    def with_arcs(self, tails: ArrayLike, heads: ArrayLike, weights: ArrayLike) -> Self:
        """Return this graph with further arcs, as a directed graph of the same image.

        A set pays for an arc if it has the tail and lacks the head. So an infinite weight says that
        the tail can be in the set only with the head. Each undirected edge becomes two arcs, which
        keeps every cut as it was. Parallel arcs add, and a new one has 0 for each edge attribute.

        Parameters
        ----------
        tails, heads : array_like of int
            The names of the nodes at the ends, such as parts of `labels`. An arc is left out if it
            is a loop, or if an end is the label 0 of a pixel without data.
        weights : array_like
            The weight of each arc. The three arguments are broadcast to one shape.

        Returns
        -------
        SuperpixelGraph
            A directed graph with the same nodes and `labels`.

        Raises
        ------
        ValueError
            If the shapes do not fit, a name is no node's, or a weight is negative or NaN.

        Examples
        --------
        >>> from graphseg import unary_cut
        >>> graph = pixel_graph(np.zeros((1, 4)))
        >>> leftward = graph.with_arcs(graph.labels[:, 1:], graph.labels[:, :-1], np.inf)
        >>> leftward.to_mask(unary_cut(leftward, [[2, 2, -9, 2]])).tolist()
        [[True, True, True, False]]
        """
        try:
            tails, heads, weights = map(np.ravel, np.broadcast_arrays(tails, heads, weights))
        except ValueError:
            shapes = ", ".join(str(np.shape(each)) for each in (tails, heads, weights))
            raise ValueError(f"tails, heads and weights must fit one shape, not {shapes}") from None
        tails, heads = self._positions(tails), self._positions(heads)
        is_kept = (tails >= 0) & (heads >= 0) & (tails != heads)

        def on_all_arcs(old: Array, reversed_old: Array, new: ArrayLike) -> Array:
            added = np.broadcast_to(new, is_kept.shape)[is_kept]
            return np.concatenate([old, added] if self.directed else [old, reversed_old, added])

        attributes = {
            name: on_all_arcs(column, column, weights if name == "weight" else 0)
            for name, column in self.edge_attributes.items()
        }
        return self.from_edges(
            self.nodes,
            on_all_arcs(self.tails, self.heads, tails),
            on_all_arcs(self.heads, self.tails, heads),
            on_all_arcs(self.weights, self.weights, weights),
            directed=True,
            node_attributes=self.node_attributes,
            edge_attributes=attributes,
            node_text=self.node_text,
            labels=self.labels,
        )

    def mask(self, nodes: NodeSet) -> Mask:
        """Convert a set of nodes or of pixels to a mask of the nodes.

        Parameters
        ----------
        nodes : set of nodes or array_like
            Anything that `Graph.mask` takes, or a mask of pixels, which means the nodes that
            it touches.

        Returns
        -------
        ndarray of bool
            True for each node in the set.
        """
        if not is_image(nodes):
            return super().mask(nodes)
        touched = np.zeros(self.n_nodes + 1, dtype=bool)
        touched[self._numbered[as_mask(nodes, self.labels.shape, "a set of pixels")]] = True
        return touched[1:]

    def values(self, values: NodeValues, what: str = "values") -> Array:
        """Convert node values or an image to a number for each node.

        Parameters
        ----------
        values : node values or array_like
            Anything that `Graph.values` takes, or an array of the image's shape, which is summed
            over each node's pixels.
        what : str
            What to call the values in an error message.

        Returns
        -------
        ndarray
            A number for each node.

        Raises
        ------
        ValueError
            If the array has another shape, or a node's sum is NaN.
        """
        if not is_image(values):
            return super().values(values, what)
        pixels = as_numbers(self._on_pixels(values, what), what)
        totals = np.zeros(self.n_nodes + 1, pixels.dtype)
        with np.errstate(invalid="ignore"):
            np.add.at(totals, self._numbered.ravel(), pixels.ravel())
        if np.isnan(totals[1:]).any() and not np.isnan(pixels[self._numbered > 0]).any():
            node = self.nodes[int(np.isnan(totals[1:]).argmax())]
            raise ValueError(
                f"{what} is both +inf and -inf within node {node!r}; "
                "use smaller superpixels, or pixel_graph"
            )
        return super().values(totals[1:], what)

    def to_mask(self, nodes: NodeSet | AnyResult) -> Mask:
        """Paint a set of nodes as a mask of the image.

        Parameters
        ----------
        nodes : set of nodes, Solution or Cut
            The set, in any form that `Graph.mask` takes.

        Returns
        -------
        ndarray of bool
            True on the pixels of the set, in the image's shape.

        Raises
        ------
        ValueError
            If a result belongs to the graph of other regions.

        Examples
        --------
        >>> from graphseg import min_cut
        >>> graph = pixel_graph([[0, 0, 9]])
        >>> graph.to_mask(min_cut(graph, 1, 3)).tolist()
        [[True, True, False]]
        """
        return self._paint(self.mask(self._check_graph(nodes)))

    def to_image(self, values: NodeValues | AnyResult) -> Array:
        """Paint each pixel with the value of its node.

        Parameters
        ----------
        values : node values or result
            Anything that `Graph.values` takes, or a result. A `Solution` or `Cut` gives 1 in its
            set and 0 outside, a `Partition` gives its labels, and a `ParametricCut` its levels.

        Returns
        -------
        ndarray
            An array of the image's shape. A pixel without data gets 0. It gets -1 if 0 is a label
            of the partition, and NaN among levels.

        Raises
        ------
        ValueError
            If a result belongs to the graph of other regions.

        Examples
        --------
        >>> pixel_graph([[0, 0, 9]]).to_image("border").tolist()
        [[3, 2, 3]]
        """
        return self._paint(*paintable(self, self._check_graph(values)))

    def _on_pixels(self, values: Any, what: str = "values", *, channels: bool = False) -> Array:
        """Check that an array has the image's shape, which an axis of channels may follow."""
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            values = np.where(np.ma.getmaskarray(values), np.nan, values)
        pixels = np.asarray(values)
        shape = self.labels.shape
        if pixels.shape != shape and not (channels and pixels.shape[:-1] == shape):
            raise ValueError(f"{what} has shape {pixels.shape}, but the image has {shape}")
        return pixels

    def _check_graph(self, given: Any) -> Any:
        """Refuse the result of another image, whose regions have the same names."""
        other = getattr(given.graph, "labels", None) if results.is_result(given) else None
        if other is not None and not np.array_equal(other, self.labels):
            raise ValueError(f"this result belongs to another graph, {given.graph!r}")
        return given

    def _positions(self, labels: Array) -> Array:
        """Return the position of the node with each label, and -1 for no data."""
        names = np.asarray(self.nodes)
        positions = np.searchsorted(names, labels).clip(max=self.n_nodes - 1)
        is_known = names[positions] == labels
        is_unknown = ~is_known & (labels != 0)
        if is_unknown.any():
            raise ValueError(f"unknown node {labels[is_unknown][0]}; name nodes by their labels")
        return np.where(is_known, positions, -1)

    def _paint(self, values: Array, no_data: Any = 0) -> Array:
        return np.asarray(np.insert(values, 0, no_data)[self._numbered])

    @functools.cached_property
    def _numbered(self) -> Array:
        """The labels as 1..n in the order of the nodes, whose names rise, with 0 for no data."""
        if self._survey is not None:
            return self._survey.numbered
        if (self.nodes[0], self.nodes[-1]) == (1, self.n_nodes):
            numbered = self.labels
        else:
            names = np.asarray(self.nodes)
            numbered = np.searchsorted(names, self.labels) + 1
            if 0 not in names:
                numbered = np.where(self.labels, numbered, 0)
        if not 0 <= numbered.min() <= numbered.max() <= self.n_nodes:
            raise ValueError("a pixel's label must be the name of a node, or 0 for no data")
        return numbered

    @functools.cached_property
    def _contacts(self) -> regions.Contacts:
        if self._survey is not None:
            return self._survey.contacts
        return regions.contacts(self._numbered, self.n_nodes)

    def _on_edges(self, by_boundary: Array) -> Floats:
        """Give each edge the value of its boundary, or 0 if its regions do not touch."""
        return np.append(by_boundary, 0.0)[self._boundary_of_edges]

    @functools.cached_property
    def _boundary_of_edges(self) -> Array:
        """The number of each edge's boundary, or else -1. Opposite arcs share one."""
        keys = pair_keys(self.n_nodes, self.tails, self.heads)
        positions = self._contacts.keys.searchsorted(keys)
        return np.where(np.append(self._contacts.keys, -1)[positions] == keys, positions, -1)


def paintable(graph: Graph, given: NodeValues | AnyResult) -> tuple[Array, Any]:
    """Return a value for each node, and one for the pixels that have no data."""
    if not results.is_result(given):
        return graph.values(given), 0
    values = results.node_values(given, graph, "labels", "levels", "mask")
    if hasattr(given, "levels"):
        return values, np.nan
    if values.dtype.kind in "UO":
        return values, ""
    values = as_numbers(values)
    if hasattr(given, "mask") or values.all():
        return values, 0
    return values, min(values.min(), 0) - 1  # 0 is a label of this partition


def region_graph(
    labels: Array, spacing: Array | None = None, naming: Naming | None = None
) -> SuperpixelGraph:
    """Join the regions 1..n that share a face, by edges that weigh their length.

    `spacing` is from `relative_spacing`.

    Examples
    --------
    >>> graph = region_graph(np.array([[1, 1, 2], [3, 3, 2]]))
    >>> graph.tails.tolist(), graph.heads.tolist(), graph.lengths.tolist()
    ([0, 0, 1], [1, 2, 2], [1, 2, 1])
    """
    areas = regions.areas(labels)
    contacts = regions.contacts(labels, len(areas))
    sizes = contacts.counts
    if spacing is not None:
        face_sizes = regions.face_sizes(contacts.faces, labels.shape, spacing)
        sizes = np.bincount(contacts.of_faces, face_sizes)
    graph = SuperpixelGraph.from_edges(
        range(1, len(areas) + 1) if naming is None else naming.of_regions,
        *np.divmod(contacts.keys, len(areas)),
        sizes,
        node_attributes={"area": areas, "border": regions.borders(labels, spacing)},
        edge_attributes={"length": sizes},
        multiplicities=contacts.counts,
        labels=labels if naming is None else naming.of_pixels,
    )
    numbered = graph.labels if naming is None else labels
    object.__setattr__(graph, "_survey", _Survey(numbered, contacts))
    return graph


def with_labels(graph: SuperpixelGraph, labels: Array) -> SuperpixelGraph:
    """Lay a graph from `region_graph` over its regions at another resolution.

    Areas are counted anew, and may be 0. Weights and lengths stay, and so does every cut.
    """
    areas = np.bincount(labels.ravel(), minlength=graph.n_nodes + 1)[1:]
    attributes = {**graph.node_attributes, "area": areas}
    return attrs.evolve(graph, labels=sealed(labels), node_attributes=attributes)


@shows_progress
def pixel_graph(
    image: Image,
    *,
    spacing: ArrayLike | None = None,
    connectivity: int = 1,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> SuperpixelGraph:
    """Make a graph with a node for each pixel or voxel, joined to its neighbours.

    An edge weighs exp(-d² / 2σ²) / distance, so it is light where the image changes. Here d is the
    change of grey level, CIELAB colour or bands along the edge, and σ² is the mean of d². Its
    "length" is 1 / distance, so ``graph.with_weights("length")`` ignores the image's values.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
    spacing : sequence of float, optional
        A pixel's size along each axis. The default is what a `Picture`'s file declares, or else 1.
        Only the ratios matter, since distances are measured in the pixel's shortest side.
    connectivity : int
        The most axes along which neighbours differ. In a plane, 1 gives 4 neighbours and 2 gives
        8. In a volume, 1, 2 and 3 give 6, 18 and 26.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.
    mask : array_like of bool, optional
        False where there is no data. Those pixels get no node.

    Returns
    -------
    SuperpixelGraph
        Its nodes are numbered from 1, in the order of `ravel`.

    Raises
    ------
    ValueError
        If `spacing` is not a positive number for each axis, or `connectivity` is not from 1 to the
        number of axes.

    References
    ----------
    Boykov and Jolly (2001). Interactive graph cuts for optimal boundary and region segmentation of
    objects in N-D images. ICCV.

    Examples
    --------
    >>> from graphseg import unary_cut
    >>> ball = np.linalg.norm(np.indices((9, 9, 9)) - 4, axis=0) < 3
    >>> volume = ball + np.random.default_rng(0).normal(0, 0.15, ball.shape)
    >>> graph = pixel_graph(volume, channel_axis=None)
    >>> np.array_equal(graph.to_mask(unary_cut(graph, 9 * (0.5 - volume))), ball)
    True
    """
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    spacing = relative_spacing(spacing, picture)
    ndim = len(picture.shape)
    if connectivity not in range(1, ndim + 1):
        raise ValueError(f"connectivity must be from 1 to {ndim}, not {connectivity!r}")
    labels = regions.singletons(picture.has_data)
    tails, heads, weights, lengths = _pixel_edges(picture, labels, spacing, connectivity)
    areas = regions.areas(labels)
    return SuperpixelGraph(
        range(1, len(areas) + 1),
        tails,
        heads,
        weights,
        node_attributes={"area": areas, "border": regions.borders(labels, spacing)},
        edge_attributes={"length": lengths},
        labels=sealed(labels),
    )


def _pixel_edges(
    picture: Picture, labels: Array, spacing: Array | None, connectivity: int
) -> list[Array]:
    """Return tails, heads, weights and lengths, sorted and sealed so that no copy is needed."""
    tails, heads = (labels.take(ends) - 1 for ends in grid_edges(picture.shape, connectivity))
    kept = np.flatnonzero((tails >= 0) & (heads >= 0))
    kept = kept[np.argsort(tails[kept], kind="stable")]
    colours = picture.lab() if picture.n_channels == 3 else picture.values
    squares = squared_differences(colours, connectivity)[kept].astype(np.float64)
    variance = squares.sum() / max(len(squares), 1) or 1
    sides = np.ones(labels.ndim) if spacing is None else spacing
    lengths = 1 / edge_spans(picture.shape, sides, connectivity)[kept]
    weights = lengths * np.exp(-np.minimum(squares / (2 * variance), _LARGEST_EXPONENT))
    return [sealed(column) for column in (tails[kept], heads[kept], weights, lengths)]


def is_image(given: Any) -> bool:
    """Tell an array over pixels from one over nodes, which has one axis."""
    if isinstance(given, list | tuple):
        return bool(given) and np.ndim(given[0]) > 0
    return getattr(given, "ndim", 0) > 1 and not is_frame(given)
