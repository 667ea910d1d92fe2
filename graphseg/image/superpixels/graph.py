"""An image or volume as a graph of superpixels."""

import functools
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Floats
from graphseg._progress import shows_progress
from graphseg.image.arrays import regions
from graphseg.image.boundaries.gaps import is_edge
from graphseg.image.boundaries.pb import detect_contours
from graphseg.image.graphs import Naming, SuperpixelGraph, region_graph
from graphseg.image.inputs import as_features, as_labels, as_probabilities, relative_spacing
from graphseg.image.models import Model, shipped_model
from graphseg.image.picture import ChannelAxis, Image, as_picture, lightness_sums
from graphseg.image.superpixels.slic import COMPACTNESS, N_SEGMENTS, slic

EdgeWeights: TypeAlias = Literal["gaps"] | ArrayLike | Callable[[SuperpixelGraph], ArrayLike]

# Keeps rounding errors in an image of one colour from counting as contrast.
_MIN_MEAN_DISTANCE = 1e-4


@shows_progress
def superpixel_graph(
    image: Image,
    n_segments: int = N_SEGMENTS,
    *,
    compactness: float = COMPACTNESS,
    labels: ArrayLike | None = None,
    features: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
    weights: EdgeWeights | None = None,
    model: Model | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> SuperpixelGraph:
    """Divide an image or volume into superpixels, and join those that touch.

    An edge weighs its boundary's length times exp(-d/m), where d is the distance between the
    two mean colours and m is the mean of d along all boundaries. One of `features`,
    `boundaries` and `weights` can change that.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
    n_segments : int
        About how many SLIC superpixels to make. If noise leaves fewer than 70% of them, they are
        found again on a smoothed copy.
    compactness : float
        SLIC's preference for square superpixels, in CIELAB units.
    labels : array_like of int, optional
        Your own superpixels, whose values name the nodes. 0 is a label like any other, unless
        some pixels have no data.
    features : array_like, optional
        Vectors to compare in place of colours, for each pixel or for each patch of a grid that
        covers the image, with channels last.
    boundaries : array_like, optional
        The probability p of a boundary at each pixel. An edge then weighs the sum of 1 - p along
        its boundary.
    weights : "gaps", array_like or callable, optional
        A weight for each edge, or a function from the graph to such weights. "gaps" gives those
        of Yang and Rosenhahn, for photos: a boundary's length less its pixels on a contour.
    model : Model, optional
        The model that finds the contours for "gaps". The default is the embedded one.
    spacing : sequence of float, optional
        A pixel's size along each axis. The default is what a `Picture`'s file declares, or else 1.
        The superpixels, their lengths and their borders follow it.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.
    mask : array_like of bool, optional
        False where there is no data. Those pixels belong to no node.

    Returns
    -------
    SuperpixelGraph
        A node for each superpixel, named by its label.

    Raises
    ------
    ValueError
        If more than one of `features`, `boundaries` and `weights` is given, if an array does not
        fit the image, or if "gaps" is asked of a volume or of bands.

    References
    ----------
    Achanta et al. (2012). SLIC superpixels compared to state-of-the-art superpixel methods. IEEE
    TPAMI 34(11).

    Yang and Rosenhahn (2016). Superpixel cut for figure-ground image segmentation. ISPRS Annals
    III-3.

    Examples
    --------
    >>> step = np.tile(np.arange(24) >= 12, (24, 1))
    >>> superpixel_graph(step, 4)
    SuperpixelGraph(4 nodes, 4 edges)
    """
    if sum(source is not None for source in (features, boundaries, weights)) > 1:
        raise ValueError("features, boundaries and weights each set the weights; give only one")
    if not isinstance(model, Model | None):
        raise ValueError(
            f'model is the Model behind weights="gaps", not {model!r}; '
            "for DINOv2, pass features=pretrained_features(image)"
        )
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    spacing = relative_spacing(spacing, picture)
    lab = functools.cache(picture.lab)  # converted once, and only if a step needs it

    if labels is None:
        named = numbered = slic(lab(), picture.mask, n_segments, compactness, spacing)
        names = np.arange(1, numbered.max() + 1, dtype=numbered.dtype)
    else:
        named = as_labels(labels, picture)
        names, numbered = regions.distinct(named, picture.mask)
    graph = region_graph(numbered, spacing, Naming(names, named))

    if boundaries is not None:
        probabilities = as_probabilities(boundaries, picture)
        weights = _gap_lengths(graph, graph.on_faces(probabilities), spacing)
    elif features is not None:
        vectors = as_features(features, picture.shape, picture.mask)
        weights = _similarity_weights(graph, graph.patch_means(vectors))
    elif weights is None and picture.n_channels == 1:
        lightness = lightness_sums(picture, numbered, graph.n_nodes) / graph.areas
        weights = _similarity_weights(graph, lightness[:, None])
    elif weights is None:
        weights = _similarity_weights(graph, graph.means(lab()))
    elif callable(weights):
        weights = weights(graph)
    elif isinstance(weights, str) and weights == "gaps":
        picture.require_photo('weights="gaps"')
        model = model or shipped_model()
        pb = detect_contours(lab(), model.contours)
        weights = _gap_lengths(graph, is_edge(graph, pb, model.gaps), spacing)
    return graph.with_weights(weights)


def _similarity_weights(graph: SuperpixelGraph, means: Floats) -> Floats:
    distances = np.linalg.norm(means[graph.tails] - means[graph.heads], axis=1)
    mean_distance = distances @ graph.lengths / max(graph.lengths.sum(), 1)
    return np.asarray(graph.lengths * np.exp(-distances / max(mean_distance, _MIN_MEAN_DISTANCE)))


def _gap_lengths(graph: SuperpixelGraph, support: Array, spacing: Array | None) -> Floats:
    """Return each boundary's length, less the support, in 0..1, of each of its faces."""
    sizes = regions.face_sizes(graph.faces, graph.labels.shape, spacing)
    return graph.boundary_sums(sizes * (1.0 - support))
