"""From a photo to the graph that `figure_ground` cuts."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from graphseg._arrays import Array, Floats
from graphseg.image.features import as_features
from graphseg.image.figure import evidence
from graphseg.image.figure.affinities import conductances, neighbourhoods
from graphseg.image.figure.features import region_features, working_shape
from graphseg.image.figure.hints import Hints, as_hints
from graphseg.image.figure.outline import outline_features
from graphseg.image.figure.saliency import Saliency, two_stage_logits
from graphseg.image.graphs import SuperpixelGraph, with_labels
from graphseg.image.grid import grid_edges
from graphseg.image.models import Model, shipped_model
from graphseg.image.picture import ChannelAxis, Image, Picture, as_picture
from graphseg.image.preprocessing import fill_no_data
from graphseg.image.resampling import resize

#: Outlines are cut at up to this many pixels, and enlarged from there.
FINE_PIXELS = 300_000
# The whole photo weighs as much as a cut of this many times its side, along no outline.
_PHOTO_WEIGHT = 10


def figure_graph(
    image: Image,
    *,
    features: ArrayLike | None = None,
    model: Model | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> SuperpixelGraph:
    """Return the graph of about 400 regions that `figure_ground` cuts.

    An edge weighs its length, and far less where the figure's outline is likely. The node
    attributes "figure" and "ground" split a region's size by its probability of being figure. They
    are scaled so that ``cut() + mass("ground") - mass("figure")`` is a balanced cost.

    `labels` and "area" are at the image's size. Lengths count in pixels of a copy with 60,000, so
    a cost means the same at any resolution. A region that lies where there is no data, or between
    the pixels of a small image, has area 0.

    Parameters
    ----------
    image, features, model, channel_axis, mask
        As for `figure_ground`.

    Returns
    -------
    SuperpixelGraph

    Examples
    --------
    >>> disc = np.hypot(*(np.indices((80, 120)) - 40)) < 20
    >>> graph = figure_graph(np.where(disc, 0.8, 0.3))
    >>> likely = graph.to_mask(graph.values("figure") > graph.values("ground"))
    >>> bool((likely == disc).mean() > 0.99)
    True
    """
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    picture.require_photo("figure_graph")
    hints = as_hints(picture)
    saliency = estimate_saliency(*crop(picture, features, hints), hints, model or shipped_model())
    return at_full_size(saliency_graph(saliency), hints)


def crop(picture: Picture, features: ArrayLike | None, hints: Hints) -> tuple[Picture, Array]:
    """Return the hints' window, shrunk and without gaps, and the user's features on its pixels.

    If there are no features, their array has no channels.
    """
    known = None if picture.mask is None else picture.mask[hints.window]
    photo = Picture(picture.values[hints.window], known).shrunk(FINE_PIXELS)
    if known is not None and known.any():
        cover = resize(known, photo.shape)
        photo = Picture(fill_no_data(photo.values, cover >= 0.99 * cover.max()))
    if features is None:
        return photo, np.zeros((*photo.shape, 0), dtype=np.float32)
    vectors = evidence.leading_components(as_features(features, picture.shape, picture.mask))
    return photo, resize(vectors, photo.shape, hints.shares)


def estimate_saliency(photo: Picture, vectors: Array, hints: Hints, model: Model) -> Saliency:
    """Divide a photo from `crop` into regions, and classify their boundaries and then them."""
    shape = working_shape(photo.shape)
    barred = hints.barred_on(shape)
    tails, heads = grid_edges(shape)
    # No region should straddle the box or the rim of the data.
    relief = (barred.take(tails) != barred.take(heads)).astype(np.float64)
    has_features = vectors.size > 0
    if has_features:
        vectors = resize(vectors, shape)
        relief += evidence.feature_relief(vectors)
    regions = region_features(photo.rgb(), model.contours, relief)
    marks = np.sign(regions.graph.sums(hints.scribbles(shape)))
    outside = regions.graph.means(barred.astype(np.float32)) > 0.5

    outline = special.expit(model.outline(outline_features(regions)))
    if has_features:
        means = regions.graph.means(vectors)
        outline = evidence.feature_outline(regions, outline, means)
    around = neighbourhoods(regions, outline)

    def guide(logits: Floats) -> Floats:
        if has_features:
            logits = evidence.feature_logits(regions, logits, means, marks)
        logits = evidence.scribble_logits(regions, logits, around.paths, marks)
        return np.select([marks > 0, (marks < 0) | outside], [np.inf, -np.inf], logits)

    # This is the one step that says what is figure. All that follows needs only its logits.
    logits = two_stage_logits(model, regions, around, guide)
    return Saliency(regions, outline, around.paths, logits)


def saliency_graph(saliency: Saliency) -> SuperpixelGraph:
    """Put the outline on the regions' graph as weights, and the logits as "figure" and "ground"."""
    regions, chance = saliency.regions, special.expit(saliency.logits)
    side = math.sqrt(regions.graph.labels.size)
    sizes = _PHOTO_WEIGHT * side * regions.areas
    masses = {"figure": sizes * chance, "ground": sizes * (1 - chance)}
    return attrs.evolve(
        regions.graph,
        weights=side * conductances(regions, saliency.outline, softness=0.15),
        node_attributes={**regions.graph.node_attributes, **masses},
    )


def at_full_size(graph: SuperpixelGraph, hints: Hints) -> SuperpixelGraph:
    """Lay a graph of the hints' window over the whole image."""
    return with_labels(graph, hints.enlarge_labels(graph.labels))
