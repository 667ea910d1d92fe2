"""The superpixel cut of Yang and Rosenhahn (2016), as published."""

import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array, Mask, sealed
from graphseg._counts import check_count
from graphseg.flow.parametric import parametric_cut
from graphseg.image.figure.hypothesis import Hypothesis, is_blank
from graphseg.image.models import Model
from graphseg.image.picture import ChannelAxis, Image, as_picture
from graphseg.image.resampling import resize_nearest
from graphseg.image.superpixels import SuperpixelGraph, superpixel_graph
from graphseg.image.superpixels.slic import N_SEGMENTS

#: Larger photos are shrunk to this, about the size of those that Pb was fitted on.
PAPER_PIXELS = 160_000


def superpixel_cut(
    image: Image,
    *,
    n_hypotheses: int = 10,
    n_segments: int = N_SEGMENTS,
    model: Model | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> list[Hypothesis]:
    """Separate figure from ground by the method of Yang and Rosenhahn (2016).

    Each edge between SLIC superpixels weighs the part of their boundary that no contour
    supports. The hypotheses are the nested minimisers of cut(S) + border(S) - μ·volume(S), as μ
    grows. `figure_ground` gives a far better first hypothesis.

    Parameters
    ----------
    image : array_like
        A grey or colour photo.
    n_hypotheses : int
        The most hypotheses to return.
    n_segments : int
        About how many superpixels to use.
    model : Model, optional
        From `fit_model` or `load_model`; by default the shipped one.
    channel_axis : int, None or "auto"
        The axis of the colours.
    mask : array_like of bool, optional
        False where there is no data. Those pixels are never figure.

    Returns
    -------
    list of Hypothesis
        Best first, scored by volume / (volume + cut + border). If there is no figure, the one
        hypothesis has an empty mask.

    Examples
    --------
    >>> square = np.pad(np.ones((60, 60)), 30)
    >>> superpixel_cut(square)[0]
    Hypothesis(score=1.00, 25% of 120×120)
    """
    check_count(n_hypotheses, "n_hypotheses")
    picture = as_picture(image, channel_axis=channel_axis, mask=mask)
    picture.require_photo("superpixel_cut")
    photo = picture.shrunk(PAPER_PIXELS)
    no_figure = [Hypothesis(np.zeros(picture.shape, dtype=bool), 0.0)]
    if is_blank(photo.values):
        return no_figure
    graph = superpixel_graph(photo, n_segments, weights="gaps", model=model, spacing=(1, 1))
    hypotheses = []
    for nodes, score in nested_figures(graph, graph.degrees)[:n_hypotheses]:
        figure = resize_nearest(graph.to_mask(nodes), picture.shape)
        if picture.mask is not None:
            figure &= picture.mask
        hypotheses.append(Hypothesis(sealed(figure), score))
    return hypotheses or no_figure


def nested_figures(graph: SuperpixelGraph, sizes: Array) -> list[tuple[Mask, float]]:
    """Return the minimisers of cut + border - μ·size, smallest first, each with its score.

    With degrees for `sizes` this is the superpixel cut, and with areas superpixel closure.
    The last minimiser, which takes all that has a size, is no figure and is left out.
    """
    border = graph.node_attributes["border"]
    chain = parametric_cut(graph, border, sizes)
    figures = []
    for level in chain.breakpoints[:-1]:
        nodes = chain.levels <= level
        gap = graph.weights[nodes[graph.tails] != nodes[graph.heads]].sum() + border[nodes].sum()
        figures.append((nodes, float(sizes[nodes].sum() / (sizes[nodes].sum() + gap))))
    return figures
