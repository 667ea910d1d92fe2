"""Segmentation by Aggregating Superpixels (Li, Wu and Chang, CVPR 2012).

Several layers of superpixels are the columns of a bipartite graph. Its rows are the pixels, each
linked to the superpixels that hold it, and then the superpixels again, linked to like neighbours.
The segments are a Transfer Cut of that graph: k-means on the pixels' rows of its lowest
eigenvectors, from a farthest-first start.
"""

import functools
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphseg._arrays import Array, Seed
from graphseg._counts import check_count
from graphseg._progress import shows_progress
from graphseg.image.aggregation.bipartite import ImageBipartiteGraph, link_block, stack_layers
from graphseg.image.aggregation.layers import LayerSource, as_layers, paper_layers
from graphseg.image.arrays import regions
from graphseg.image.graphs import region_graph
from graphseg.image.inputs import as_features
from graphseg.image.picture import ChannelAxis, Image, Picture, as_picture
from graphseg.image.superpixels.merging import cheapest_edges
from graphseg.image.superpixels.upsampling import upsample_regions
from graphseg.spectral.transfer.clusters import farthest_first_labels
from graphseg.spectral.transfer.eigenpairs import transfer_eigenpairs

MAX_SAS_PIXELS = 2**20  # with the paper's layers, larger images are cut at this size
_MIN_LINK_WEIGHT = 1e-5
_SAME_COLOUR_DISTANCE = 1e-4


@shows_progress
def bipartite_graph(
    image: Image,
    layers: Iterable[LayerSource] | None = None,
    *,
    features: ArrayLike | None = None,
    alpha: float = 0.001,
    beta: float = 20.0,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> ImageBipartiteGraph:
    """Make the bipartite graph of an image's pixels and several layers of superpixels.

    This is the graph that `sas` cuts. A pixel is linked to its superpixel in each layer. A
    superpixel is linked to itself, and to the neighbour that is nearest in mean colour.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
    layers : iterable of label images or of functions, optional
        Every distinct value of a label image is a superpixel, 0 included. A function gets the
        image as floats from 0 to 1, channels last, and returns a label image or a list of them.
        The default is `mean_shift_layers` and, unless the image is a volume, `felzenszwalb_layers`.
    features : array_like, optional
        Vectors to compare in place of colours, for each pixel or for each patch of a grid that
        covers the image, with channels last. They weigh the links, and don't change the layers.
    alpha : float
        The weight between a pixel and each superpixel that it lies in.
    beta : float
        A link between superpixels weighs exp(-beta·d), where d is the distance between their mean
        colours, scaled to run from 0 to 1.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.
    mask : array_like of bool, optional
        False where there is no data. Those pixels are rows without edges.

    Returns
    -------
    ImageBipartiteGraph
        Its columns are the superpixels, layer by layer in the order of their labels. Its rows
        are the pixels, in the order of `ravel`, and then the superpixels again. `to_image` paints
        a result back.

    Raises
    ------
    ValueError
        If a layer is not an integer image of the right shape, if `alpha` is not positive, or if
        `beta` is negative.

    References
    ----------
    Li, Wu and Chang (2012). Segmentation using superpixels: a bipartite graph partitioning
    approach. CVPR.

    Examples
    --------
    >>> image = np.array([[0, 0, 255, 255]])
    >>> bipartite_graph(image, [[[1, 1, 2, 2]], [[1, 2, 2, 3]]])
    BipartiteGraph(9 rows, 5 columns, 19 edges)
    """
    if not 0 < alpha < math.inf:
        raise ValueError(f"alpha must be positive and finite, not {alpha}")
    if not 0 <= beta < math.inf:
        raise ValueError(f"beta must be finite and not negative, not {beta}")
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    lab = functools.cache(picture.lab)  # converted once, and only if a step needs it
    vectors = lab() if features is None else as_features(features, picture.shape, picture.mask)
    label_images = paper_layers(picture, lab()) if layers is None else as_layers(layers, picture)
    blocks = [_colour_links(labels, vectors, beta) for labels in label_images]
    return stack_layers(label_images, blocks, alpha)


@shows_progress
def sas(
    image: Image,
    n_segments: int,
    *,
    layers: Iterable[LayerSource] | None = None,
    alpha: float = 0.001,
    beta: float = 20.0,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    rng: Seed | None = None,
) -> Array:
    """Segment an image by Segmentation by Aggregating Superpixels (Li, Wu and Chang, 2012).

    The segments are a Transfer Cut of the image's `bipartite_graph`. `segment` is more accurate,
    needs no `n_segments`, and gives connected segments.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
        With the default layers, one of more than 2²⁰ pixels is cut at that size, and the labels
        are enlarged.
    n_segments : int
        The number of clusters. There are fewer segments if the layers cannot tell that many
        apart, as in an image of one colour. A segment may be in several pieces.
    layers : iterable of label images or of functions, optional
        The layers of superpixels, as for `bipartite_graph`.
    alpha : float
        The weight between a pixel and each superpixel that it lies in.
    beta : float
        A link between superpixels weighs exp(-beta·d), where d is the distance between their mean
        colours, scaled to run from 0 to 1.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.
    mask : array_like of bool, optional
        False where there is no data.
    rng : int or numpy.random.Generator, optional
        Draws the pixel that is the first centre of k-means, for other runs than the authors'. They
        take the top-left pixel. Each further centre is the pixel farthest from those before it.

    Returns
    -------
    ndarray of int32
        Labels from 1, with 0 where there is no data.

    Raises
    ------
    ValueError
        If `n_segments` is not a positive integer, or `bipartite_graph` refuses the other arguments.

    References
    ----------
    Li, Wu and Chang (2012). Segmentation using superpixels: a bipartite graph partitioning
    approach. CVPR.

    Examples
    --------
    >>> step = np.tile(np.arange(24) >= 11, (24, 1))
    >>> sas(step, 2)[0, 9:13].tolist()
    [1, 1, 2, 2]
    """
    check_count(n_segments, "n_segments")
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    small = picture.shrunk(MAX_SAS_PIXELS) if layers is None else picture
    graph = bipartite_graph(small, layers, alpha=alpha, beta=beta)
    pixels = np.flatnonzero(graph.has_data)
    first = pixels[0] if rng is None else np.random.default_rng(rng).choice(pixels)
    labels = np.zeros(small.shape, np.int32)
    labels.flat[pixels] = 1 + farthest_first_labels(
        transfer_eigenpairs(graph, n_segments), pixels, first
    )
    return labels if small is picture else _enlarge(labels, small, picture)


def _enlarge(labels: Array, small: Picture, picture: Picture) -> Array:
    """Carry segments back to the full picture, and number those that survive from 1."""
    pieces = regions.connected(labels)
    enlarged, origins = upsample_regions(pieces, small, picture)
    _, segments = np.unique(regions.labels_under(pieces, labels)[origins], return_inverse=True)
    return regions.relabel(enlarged, segments)


def _colour_links(labels: Array, vectors: Array, beta: float) -> sparse.csr_array:
    """Link each superpixel to the neighbour that is nearest in mean colour, or features."""
    graph = region_graph(labels)
    tails, heads = graph.tails, graph.heads
    is_on_pixels = vectors.shape[:-1] == labels.shape
    means = graph.means(vectors) if is_on_pixels else graph.patch_means(vectors)
    distances = np.linalg.norm(means[tails] - means[heads], axis=1)
    if len(distances) and np.ptp(distances) > _SAME_COLOUR_DISTANCE:
        distances = (distances - distances.min()) / np.ptp(distances)
    else:  # equal distances give no scale: neighbours are either alike or not
        distances = (distances > _SAME_COLOUR_DISTANCE).astype(float)
    nearest = cheapest_edges(graph.n_nodes, tails, heads, distances)
    kept = np.unique(nearest[nearest < len(distances)])
    weights = np.exp(-beta * distances[kept]) + _MIN_LINK_WEIGHT
    return link_block(graph.n_nodes, tails[kept], heads[kept], weights)
