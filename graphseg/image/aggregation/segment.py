"""The default segmentation: a merge tree over superpixels, cut at one height."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from graphseg._arrays import Array
from graphseg._counts import check_count
from graphseg.image.aggregation.agglomeration import agglomerate, edge_classifier
from graphseg.image.aggregation.cues import is_photo
from graphseg.image.aggregation.features import leaf_statistics
from graphseg.image.aggregation.splitting import split
from graphseg.image.aggregation.tree import MergeTree, joining_heights
from graphseg.image.graphs import region_graph
from graphseg.image.models.model import shipped_edge_classifiers
from graphseg.image.picture import ChannelAxis, Image, as_picture
from graphseg.image.preprocessing import count_data
from graphseg.image.superpixels.upsampling import upsample_regions

MAX_PIXELS = {2: 160_000, 3: 500_000}  # by dimension: larger pictures are segmented at this size


def segment(
    image: Image,
    n_segments: int | None = None,
    *,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> Array:
    """Split an image into connected segments, much as a person would.

    Parameters
    ----------
    image : array_like
        An image or volume: grey, colour or bands.
    n_segments : int, optional
        Exactly how many segments; by default, as many as the image seems to have.
    channel_axis : int, None or "auto"
        The axis of the channels.
    mask : array_like of bool, optional
        False where there is no data.

    Returns
    -------
    ndarray of int32
        Labels 1..k in order of appearance, with 0 where there is no data.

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
    """
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    if n_segments is not None:
        check_count(n_segments, "n_segments")
        n_pixels = count_data(picture)
        if n_segments > n_pixels:
            raise ValueError(
                f"n_segments={n_segments} is more than the {n_pixels} pixels with data"
            )
    tree = merge_tree(picture)
    if n_segments is not None and n_segments > tree.n_leaves:
        return split(tree.leaves, int(n_segments))
    return tree.cut(n_segments)


def merge_tree(
    image: Image, *, channel_axis: ChannelAxis = "auto", mask: ArrayLike | None = None
) -> MergeTree:
    """Find the nested segmentations that `segment` chooses from.

    Parameters
    ----------
    image : array_like
        An image or volume: grey, colour or bands.
    channel_axis : int, None or "auto"
        The axis of the channels.
    mask : array_like of bool, optional
        False where there is no data.

    Examples
    --------
    >>> stripes = np.tile(np.repeat([0, 40, 255], 10), (30, 1))
    >>> tree = merge_tree(stripes)
    >>> tree.cut(3)[0, ::10].tolist(), tree.cut(2)[0, ::10].tolist()
    ([1, 2, 3], [1, 1, 2])
    """
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    small = picture.shrunk(MAX_PIXELS[len(picture.shape)])
    leaves, statistics = leaf_statistics(small)
    network = shipped_edge_classifiers()["photo" if is_photo(small) else "plain"]
    tree = MergeTree(leaves, *agglomerate(statistics, edge_classifier(network)))
    if small is picture:
        return tree
    return _carried_over(tree, *upsample_regions(leaves, small, picture))


def _carried_over(tree: MergeTree, leaves: Array, origins: Array) -> MergeTree:
    """Merge full-size leaves where they touch, at the heights at which their origins merge."""
    graph = region_graph(leaves)
    heights = joining_heights(tree, origins[graph.tails], origins[graph.heads])
    order = np.argsort(heights, kind="stable")
    ends = np.array([graph.tails, graph.heads], np.int32)[:, order]
    ranks = sparse.coo_array((np.arange(1, len(order) + 1), tuple(ends)), shape=(len(origins),) * 2)
    kept = np.sort(minimum_spanning_tree(ranks).data).astype(int) - 1
    return MergeTree(leaves, ends.T[kept], heights[order[kept]])
