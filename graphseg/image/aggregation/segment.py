"""The default segmentation: a merge tree over superpixels, cut at one height or by markers."""

from typing import Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from graphseg._arrays import Array
from graphseg._counts import check_count
from graphseg.image.aggregation.agglomeration import agglomerate, edge_classifier
from graphseg.image.aggregation.classifiers import shipped_classifier
from graphseg.image.aggregation.cues import is_photo, pixel_cues
from graphseg.image.aggregation.features import leaf_statistics, with_embeddings, with_patches
from graphseg.image.aggregation.labelling import Strengths, label_leaves
from graphseg.image.aggregation.markers import as_markers, separate, shrink_markers, windowed
from graphseg.image.aggregation.splitting import split
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.aggregation.tree import MergeTree, joining_heights
from graphseg.image.features import as_features
from graphseg.image.graphs import SuperpixelGraph, region_graph
from graphseg.image.inputs import relative_spacing
from graphseg.image.models import Network
from graphseg.image.models.backbone import pretrained_features
from graphseg.image.models.backbone.weights import Folder
from graphseg.image.picture import ChannelAxis, Image, Picture, as_picture
from graphseg.image.preprocessing import count_data
from graphseg.image.regions import relabel
from graphseg.image.resampling import resize_by_area
from graphseg.image.superpixels.upsampling import upsample_regions

MAX_PIXELS = {2: 160_000, 3: 500_000}  # by dimension: larger pictures are segmented at this size


def segment(
    image: Image,
    n_segments: int | None = None,
    *,
    markers: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    features: ArrayLike | None = None,
    model: Literal["dinov2"] | None = None,
    weights: Folder | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> Array:
    """Split an image into connected segments, much as a person would, or label it from markers.

    Parameters
    ----------
    image : array_like
        An image or volume: grey, colour or bands.
    n_segments : int, optional
        Exactly how many segments; by default, as many as the image seems to have.
    markers : array_like of int, optional
        Scribbles, of the image's shape: up to 1000 positive labels, and 0 for unmarked. Marked
        pixels keep their label, and every other pixel gets one of those labels. A label is a
        class, so it may come out in several pieces.
    spacing : sequence of float, optional
        A pixel's size along each axis; by default what the image's file declares, or else 1.
    features : array_like, optional
        Vectors for each pixel, or for each patch of a grid that covers the image, with channels
        last. Where they change sharply there is a boundary, even if the image shows none.
    model : "dinov2", optional
        Judge a photo's boundaries with its `pretrained_features` too.
    weights : path, optional
        A folder with the ``model.safetensors`` of facebook/dinov2-small, in place of a download.
    channel_axis : int, None or "auto"
        The axis of the channels.
    mask : array_like of bool, optional
        False where there is no data. Markers there are ignored.

    Returns
    -------
    ndarray of int32
        Labels 1..k in order of appearance, or those of `markers` (as int64 if they need it), with
        0 where there is no data.

    Raises
    ------
    ValueError
        If `n_segments` is more than the pixels, or fewer than the separate areas of the mask.

    See Also
    --------
    merge_tree : The segmentations at every scale, for the price of one.

    Examples
    --------
    >>> step = np.tile(np.arange(24) >= 11, (24, 1))
    >>> segment(step)[0, 9:13].tolist()
    [1, 1, 2, 2]
    >>> int(segment(step, 5).max())
    5
    >>> markers = np.zeros((24, 24), int)
    >>> markers[20, 2], markers[3, 15] = 7, 4
    >>> segment(step, markers=markers)[0, 9:13].tolist()
    [7, 7, 4, 4]
    """
    picture = _with_spacing(as_picture(image, channel_axis=channel_axis, mask=mask), spacing)
    if markers is not None:
        if n_segments is not None:
            raise ValueError("give n_segments or markers, not both: markers set the labels")
        names, numbered = as_markers(markers, picture)
        return np.asarray(names[_from_markers(picture, numbered, features, model, weights)])
    if n_segments is not None:
        check_count(n_segments, "n_segments")
        n_pixels = count_data(picture)
        if n_segments > n_pixels:
            raise ValueError(
                f"n_segments={n_segments} is more than the {n_pixels} pixels with data"
            )
    tree = merge_tree(picture, features=features, model=model, weights=weights)
    if n_segments is not None and n_segments > tree.n_leaves:
        return split(tree.leaves, int(n_segments))
    return tree.cut(n_segments)


def merge_tree(
    image: Image,
    *,
    spacing: ArrayLike | None = None,
    features: ArrayLike | None = None,
    model: Literal["dinov2"] | None = None,
    weights: Folder | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> MergeTree:
    """Find the nested segmentations that `segment` chooses from. The arguments are as there.

    Examples
    --------
    >>> stripes = np.tile(np.repeat([0, 40, 255], 10), (30, 1))
    >>> tree = merge_tree(stripes)
    >>> tree.cut(3)[0, ::10].tolist(), tree.cut(2)[0, ::10].tolist()
    ([1, 2, 3], [1, 1, 2])
    """
    picture = _with_spacing(as_picture(image, channel_axis=channel_axis, mask=mask), spacing)
    small = picture.shrunk(MAX_PIXELS[len(picture.shape)])
    leaves, statistics, network = _measure(picture, small, features, model, weights)
    tree = MergeTree(leaves.labels, *agglomerate(statistics, edge_classifier(network)))
    if small is picture:
        return tree
    return _carried_over(tree, *upsample_regions(leaves.labels, small, picture))


def _from_markers(
    picture: Picture,
    markers: Array,
    features: ArrayLike | None,
    model: str | None,
    weights: Folder | None,
) -> Array:
    small = picture.shrunk(MAX_PIXELS[len(picture.shape)])
    marks = shrink_markers(markers, small.shape)
    leaves, statistics, network = _measure(
        picture, windowed(small, marks), features, model, weights, marks
    )
    strengths = Strengths.of(leaves, statistics, edge_classifier(network))
    labels = label_leaves(leaves, statistics, strengths, marks, relative_spacing(None, small))
    pieces = leaves.labels
    if small is not picture:
        pieces, origins = upsample_regions(pieces, small, picture)
        labels = labels[origins]
    return np.where(markers, markers, relabel(pieces, labels - 1))


def _measure(
    picture: Picture,
    small: Picture,
    features: ArrayLike | None,
    model: str | None,
    weights: Folder | None,
    markers: Array | None = None,
) -> tuple[SuperpixelGraph, RegionStatistics, Network]:
    """Return the leaves of the shrunk picture, their statistics, and the classifier for those."""
    if model is not None and not (isinstance(model, str) and model == "dinov2"):
        raise ValueError(f'the model of segment is "dinov2" or None, not {model!r}')
    if weights is not None and model is None:
        raise ValueError('weights names the folder of DINOv2, so it needs model="dinov2"')

    def on_cells(vectors: ArrayLike) -> Array:
        checked = as_features(vectors, picture.shape, picture.mask)
        return resize_by_area(checked, np.minimum(checked.shape[:-1], small.shape).tolist())

    vectors = None if features is None else on_cells(features)
    patches = None if model is None else on_cells(pretrained_features(picture, weights=weights))
    cues = pixel_cues(small, vectors)
    if markers is not None:
        cues = attrs.evolve(
            cues, layers=[separate(cues.layers[0], markers, small), *cues.layers[1:]]
        )
    leaves, statistics = leaf_statistics(cues)
    if vectors is not None:
        statistics = with_embeddings(statistics, leaves, vectors)
    if patches is not None:
        statistics = with_patches(statistics, leaves, patches)
        if markers is not None and vectors is None:  # for comparing each leaf with the marked ones
            statistics = with_embeddings(statistics, leaves, patches)
    return (
        leaves,
        statistics,
        shipped_classifier(model or ("photo" if is_photo(small) else "plain")),
    )


def _with_spacing(picture: Picture, spacing: ArrayLike | None) -> Picture:
    sides = relative_spacing(spacing, picture)
    return attrs.evolve(picture, spacing=None if sides is None else tuple(sides.tolist()))


def _carried_over(tree: MergeTree, leaves: Array, origins: Array) -> MergeTree:
    """Merge full-size leaves where they touch, at the heights at which their origins merge."""
    graph = region_graph(leaves)
    heights = joining_heights(tree, origins[graph.tails], origins[graph.heads])
    order = np.argsort(heights, kind="stable")
    ends = np.array([graph.tails, graph.heads], np.int32)[:, order]
    ranks = sparse.coo_array((np.arange(1, len(order) + 1), tuple(ends)), shape=(len(origins),) * 2)
    kept = np.sort(minimum_spanning_tree(ranks).data).astype(int) - 1
    return MergeTree(leaves, ends.T[kept], heights[order[kept]])
