"""The default figure-ground method: learned saliency, parametric cuts, and a cut of the pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import sealed
from graphseg._counts import check_count
from graphseg.costs import Cost
from graphseg.image.figure.figure_graph import at_full_size, crop, estimate_saliency, saliency_graph
from graphseg.image.figure.hints import Hints, as_hints
from graphseg.image.figure.hypothesis import Figure, Hypothesis, is_blank, minimisers
from graphseg.image.figure.proposals import diverse, proposals, scores
from graphseg.image.figure.refinement import refiner
from graphseg.image.figure.saliency import Saliency
from graphseg.image.models import Model, shipped_model
from graphseg.image.picture import ChannelAxis, Image, as_picture


def figure_ground(
    image: Image,
    *,
    cost: Cost | None = None,
    n_hypotheses: int = 10,
    foreground: ArrayLike | None = None,
    background: ArrayLike | None = None,
    box: Sequence[int] | None = None,
    features: ArrayLike | None = None,
    model: Model | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> list[Hypothesis]:
    """Find the main object or objects of a photo.

    It cuts the photo's `figure_graph`, and moves the outline of each set onto the nearest edge.

    Parameters
    ----------
    image : array_like
        A grey or colour photo of any size.
    cost : Cost, optional
        By default, the chains of ``(w * cut() + mass("ground")) / mass("figure")`` for three
        weights w, and five that grow from seeds, are pooled and ranked by saliency. A ratio of your
        own gives its chain, cheapest first. Any other cost gives its minimiser, and the side that
        holds less of the frame is the figure, unless scribbles, `box` or `mask` fix a side. Masses
        may be arrays of the image's shape. Constraints hold for the regions, before outlines move.
    n_hypotheses : int
        The most hypotheses to return.
    foreground, background : array_like of bool, optional
        Scribbles, at the image's size: pixels that every hypothesis includes, or excludes.
        With `foreground`, the figure is the objects that it touches. Probabilities and labels
        are refused.
    box : (top, left, bottom, right), optional
        Every hypothesis lies within ``image[top:bottom, left:right]``.
    features : array_like, optional
        Your own vectors, such as spectral bands or a network's embeddings, for each pixel or for
        each patch of a grid that covers the image, with channels last. Cuts are cheap where they
        change, and what differs from the image's frame in them is likelier to be figure.
    model : Model, optional
        From `fit_model` or `load_model`; by default the shipped one.
    channel_axis : int, None or "auto"
        The axis of the colours.
    mask : array_like of bool, optional
        False where there is no data. Those pixels are never figure.

    Returns
    -------
    list of Hypothesis
        Distinct masks, best first. If there is no figure, as in an image of one colour, the one
        hypothesis holds only the `foreground`, if any.

    Examples
    --------
    >>> rows, columns = np.indices((80, 120))
    >>> disc = np.hypot(rows - 40, columns - 70) < 20
    >>> best = figure_ground(np.where(disc, 0.8, 0.3))[0]
    >>> np.array_equal(best.mask, disc)
    True
    """
    check_count(n_hypotheses, "n_hypotheses")
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    picture.require_photo("figure_ground")
    hints = as_hints(picture, foreground, background, box)
    photo, vectors = crop(picture, features, hints)
    if cost is None and is_blank(photo.values) and is_blank(vectors):
        return [Hypothesis(hints.least(), 0.0)]

    saliency = estimate_saliency(photo, vectors, hints, model or shipped_model())
    pixels = refiner(photo.lab(), vectors, hints.pins(photo.shape))
    hypotheses, seen = [], set()
    for nodes, score, solution in _ranked_figures(cost, saliency, hints):
        coarse = saliency.regions.graph.to_mask(nodes)
        figure = pixels.refine(coarse)
        if cost is not None and not figure.any():  # however thin, it is what was asked for
            figure = coarse
        if figure.tobytes() in seen or not figure.any():
            continue
        seen.add(figure.tobytes())
        hypotheses.append(Hypothesis(sealed(hints.enforce(figure)), score, solution))
        if len(hypotheses) == n_hypotheses:
            break
    return hypotheses or [Hypothesis(hints.least(), 0.0)]


def _ranked_figures(cost: Cost | None, saliency: Saliency, hints: Hints) -> list[Figure]:
    """Cut the regions' graph, and list the sets best first, without those much like a better."""
    graph = saliency_graph(saliency)
    if cost is None:
        pool = proposals(graph, saliency)
        figures = list(map(Figure, pool, scores(saliency, pool)))
    else:
        figures = minimisers(cost, at_full_size(graph, hints), *saliency.pins)
    pool = np.reshape([figure.nodes for figure in figures], (-1, graph.n_nodes))
    merits = np.array([figure.score for figure in figures])
    return [figures[index] for index in diverse(pool, merits, saliency.regions.areas)]
