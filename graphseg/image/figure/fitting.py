"""Fitting a figure-ground model to photos and their masks.

Each photo is seen in several views. Those after the first are augmented: framed and coloured anew
at random, so that the model learns fewer of a data set's habits.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from graphseg._arrays import Array, Floats, Mask, Seed
from graphseg._counts import check_count
from graphseg._progress import shows_progress
from graphseg.image.arrays.resampling import resize_by_area, resize_mask
from graphseg.image.boundaries.gaps import gap_features
from graphseg.image.boundaries.pb import detect_contours
from graphseg.image.figure.affinities import find_neighbourhoods
from graphseg.image.figure.features import (
    first_stage_features,
    outline_features,
    second_stage_features,
)
from graphseg.image.figure.regions import Regions, find_regions
from graphseg.image.figure.superpixel_cut import PAPER_PIXELS
from graphseg.image.graphs import region_graph
from graphseg.image.models import ContourModel, Model, Network, shipped_model
from graphseg.image.models.backbone import Folder, pretrained_features
from graphseg.image.models.fitting import Recipe, Samples, cross_fit, fit_logistic
from graphseg.image.picture import Image, Picture, as_picture
from graphseg.image.superpixels.slic import slic

#: Photo i is in fold i % N_FOLDS, and member k of each network never sees fold k.
N_FOLDS = 5
_OUTLINE_RECIPE = Recipe(hidden=(64, 32), passes=1.0, noise=0.1, decay=0.3)
_FIRST_STAGE_RECIPE = Recipe(hidden=(96, 32), passes=2.0, noise=0.15, decay=3.0)
_SECOND_STAGE_RECIPE = Recipe(hidden=(48, 24), passes=1.0, noise=0.05, decay=0.5)
_HEAD_RECIPE = Recipe(hidden=(64,), passes=3.0, noise=0.5, decay=0.1)
_MAX_FULLY_SAMPLED = 50  # photos; of more, the gap classifier sees a share of each one's boundaries

# How often each augmentation is made.
_WIDENING_RATE = 0.3  # and otherwise the photo is cropped
_WHOLE_COPY_RATES = (0.05, 0.2)  # of each margin, down and across
_CHANNEL_SWAP_RATE = 0.15
_GREY_RATE = 0.15
_HAZE_RATE = 0.2
# What a crop may do.
_N_CROP_TRIALS = 10
_MAX_CROP = 0.4  # of the height or width, from each side
_MIN_FIGURE_KEPT = 0.6
_MAX_FIGURE_SHARE = 0.65  # of the cropped photo


class MaskedPhoto(NamedTuple):
    """A photo and its true figure."""

    picture: Picture
    figure: Mask


@shows_progress
def fit_model(
    images: Iterable[Image],
    masks: Iterable[ArrayLike],
    *,
    model: Literal["dinov2"] | None = None,
    weights: Folder | None = None,
    n_views: int = 4,
    contours: ContourModel | None = None,
    rng: Seed = 0,
) -> Model:
    """Fit the model of `figure_ground` and `superpixel_cut` to your own kind of photo.

    Parameters
    ----------
    images : iterable of array_like
        At least two grey or colour photos. Tens to hundreds do well.
    masks : iterable of array_like
        For each photo, a mask of its size that is true or not zero on the figure.
    model : "dinov2", optional
        Fit only a small network (the head) on `pretrained_features`, for `figure_ground`, and keep
        the embedded model's other parts. This is quicker, and needs far fewer photos. By default,
        every part of the embedded model except `contours` is fitted.
    weights : str or path, optional
        A folder with the ``model.safetensors`` of facebook/dinov2-small, in place of a download.
    n_views : int
        How many times to see each photo: once as it is, and then cropped and recoloured at
        random. Use 1 if exact colours or places mark your figures.
    contours : ContourModel, optional
        A contour detector from `fit_contours`. The default is the embedded one.
    rng : int or numpy.random.Generator
        The source of randomness.

    Returns
    -------
    Model
        Pass it as ``model=``, or keep it with its `save`.

    Raises
    ------
    ValueError
        If there are fewer than two photos, if a mask does not fit its photo, if no mask shows both
        figure and ground, or if `contours` is given with "dinov2".
    ImportError, OSError
        If the pretrained model is asked for, and its extra or its weights are missing.

    Examples
    --------
    >>> masks = [np.pad(np.ones((20, 20), bool), margin) for margin in (10, 20)]
    >>> fit_model([0.2 + 0.6 * mask for mask in masks], masks, n_views=1)
    Model(... weights)
    """
    check_count(n_views, "n_views")
    if model is not None and model != "dinov2":
        raise ValueError(f'model must be "dinov2" or None, not {model!r}')
    if model is None and weights is not None:
        raise ValueError('weights= is for a pretrained model, such as model="dinov2"')
    if model is not None and contours is not None:
        raise ValueError("contours= is for the embedded model, whose other parts are fitted to it")
    rng = np.random.default_rng(rng)
    examples = as_examples(images, masks)
    folds = np.repeat(np.arange(len(examples)) % N_FOLDS, n_views)
    views = _views(examples, n_views, rng)

    if model is not None:
        if all(figure.all() or not figure.any() for _, figure in examples):
            raise ValueError("the masks show no outline: each is all figure or all ground")
        described = [(pretrained_features(view, weights=weights), figure) for view, figure in views]
        return attrs.evolve(shipped_model(), head=fit_head(described, folds, rng))

    contours = contours or shipped_model().contours
    gaps = fit_gaps(examples, contours)
    divided = []
    truths = []
    for view, figure in views:
        regions = find_regions(view.rgb(), contours)
        divided.append(regions)
        truths.append(regions.means_of(figure))
    outline, glance, context = _fit_networks(divided, truths, folds, rng)
    return Model(contours, gaps, outline, glance, context)


def as_examples(images: Iterable[Image], masks: Iterable[ArrayLike]) -> list[MaskedPhoto]:
    """Check photos and their masks, and shrink both as `superpixel_cut` would."""
    examples = []
    for index, (image, mask) in enumerate(zip(images, masks, strict=True)):
        picture = as_picture(image)
        picture.require_photo("fit_model")
        figure = np.asarray(mask, dtype=bool)
        if figure.shape != picture.shape:
            raise ValueError(
                f"mask {index} has shape {figure.shape}, but its image has {picture.shape}"
            )
        picture = picture.shrunk(PAPER_PIXELS)
        examples.append(MaskedPhoto(picture, resize_mask(figure, picture.shape)))
    if len(examples) < 2:
        raise ValueError(f"fit_model needs at least 2 photos, not {len(examples)}")
    return examples


def fit_head(described: Sequence[tuple[Array, Mask]], folds: Array, rng: Seed = 0) -> Network:
    """Fit the share of each patch that is figure, given each photo's features, mask and fold."""
    tables = [patches.reshape(-1, patches.shape[-1]) for patches, _ in described]
    shares = [resize_by_area(figure, patches.shape[:2]) for patches, figure in described]
    targets = np.concatenate(shares, axis=None)
    samples = Samples(
        rows=np.concatenate(tables, dtype=np.float32),
        targets=targets,
        weights=np.ones(len(targets)),
        folds=np.repeat(folds, [len(table) for table in tables]),
    )
    head, _ = cross_fit(samples, _HEAD_RECIPE, rng)
    return head


def fit_gaps(examples: Sequence[MaskedPhoto], contours: ContourModel) -> Network:
    """Fit the paper's classifier: its positives part figure from ground, snapped to superpixels."""
    rows = []
    classes = []
    stride = math.ceil(len(examples) / _MAX_FULLY_SAMPLED)
    for picture, figure in examples:
        lab = picture.lab()
        graph = region_graph(slic(lab, picture.mask))
        snapped = graph.to_mask(graph.means(figure.astype(np.float32)) > 0.5)
        before, after = snapped.take(graph.faces[:, ::stride])
        # The copy lets the rows in between be freed.
        rows.append(gap_features(graph, detect_contours(lab, contours))[::stride].copy())
        classes.append(before != after)
    if not any(positives.any() for positives in classes):
        raise ValueError("the masks show no outline: each is nearly all figure or all ground")
    return fit_logistic(np.concatenate(rows), np.concatenate(classes))


def _fit_networks(
    views: list[Regions], truths: list[Floats], folds: Array, rng: np.random.Generator
) -> tuple[Network, Network, Network]:
    """Fit each network to the held-out answers of the one before it.

    `truths` has the share of each region that is figure.
    """

    def fit(
        tables: Iterable[Array], targets: list[Array], weights: list[Floats], recipe: Recipe
    ) -> tuple[Network, list[Floats]]:
        counts = [len(each) for each in targets]
        samples = Samples(
            rows=np.concatenate(list(tables)),
            targets=np.concatenate(targets),
            weights=np.concatenate(weights),
            folds=np.repeat(folds, counts),
        )
        network, held_out = cross_fit(samples, recipe, rng)
        return network, np.split(held_out, np.cumsum(counts)[:-1])

    is_outline = [
        (truth[regions.graph.tails] > 0.5) != (truth[regions.graph.heads] > 0.5)
        for regions, truth in zip(views, truths, strict=True)
    ]
    lengths = [regions.lengths for regions in views]
    outline, edge_logits = fit(map(outline_features, views), is_outline, lengths, _OUTLINE_RECIPE)
    outlines = [special.expit(logits) for logits in edge_logits]

    # Neighbourhoods take 7 MB a view, so they are gathered twice and not kept.
    areas = [regions.areas for regions in views]
    tables = map(first_stage_features, views, map(find_neighbourhoods, views, outlines))
    first, logits = fit(tables, truths, areas, _FIRST_STAGE_RECIPE)
    tables = map(second_stage_features, views, map(find_neighbourhoods, views, outlines), logits)
    second, _ = fit(tables, truths, areas, _SECOND_STAGE_RECIPE)
    return outline, first, second


def _views(
    examples: list[MaskedPhoto], n_views: int, rng: np.random.Generator
) -> Iterator[MaskedPhoto]:
    for example in examples:
        yield example
        for _ in range(n_views - 1):
            reframe = _widen if rng.random() < _WIDENING_RATE else _crop
            rgb, figure = reframe(example.picture.rgb(), example.figure, rng)
            yield MaskedPhoto(Picture(_recolour(rgb, rng)), figure)


def _crop(rgb: Array, figure: Mask, rng: np.random.Generator) -> tuple[Array, Mask]:
    """Crop at random, so that the figure often lies off the middle or runs out of the frame."""
    height, width = figure.shape
    for _ in range(_N_CROP_TRIALS):
        shares = _MAX_CROP * rng.random(4) ** 2
        top, left, bottom, right = (shares * (height, width, height, width)).astype(int)
        window = np.s_[top : height - bottom, left : width - right]
        kept = figure[window]
        if kept.sum() >= _MIN_FIGURE_KEPT * figure.sum() and kept.mean() < _MAX_FIGURE_SHARE:
            return rgb[window], kept
    return rgb, figure


def _widen(rgb: Array, figure: Mask, rng: np.random.Generator) -> tuple[Array, Mask]:
    """Mirror the photo outwards, which gives smaller figures, or several."""
    margins = []
    for axis, size in enumerate(figure.shape):
        occupied = np.asarray(figure.any(axis=1 - axis))
        clearances = np.array([occupied.argmax(), occupied[::-1].argmax()])
        is_whole_copy = rng.random(2) < _WHOLE_COPY_RATES[axis]
        ground_only = clearances * rng.uniform(0.3, 1, 2)
        margins.append(np.where(is_whole_copy, size, ground_only).astype(int))
    widened = np.pad(rgb, np.array([*margins, (0, 0)]), "symmetric")
    return widened, np.pad(figure, margins, "symmetric")


def _recolour(rgb: Array, rng: np.random.Generator) -> Array:
    if rng.random() < _CHANNEL_SWAP_RATE:
        rgb = rgb[..., rng.permutation(3)]
    grey = rgb.mean(axis=-1, keepdims=True)
    saturation = rng.uniform(0.6, 1.3)
    white_balance = rng.uniform(0.92, 1.08, 3)
    if rng.random() < _GREY_RATE:
        rgb = grey.repeat(3, axis=-1)
    else:
        rgb = (grey + (rgb - grey) * saturation) * white_balance
    if rng.random() < _HAZE_RATE:
        haze = rng.uniform(0, 0.6)
        rgb = rgb + (rgb.mean() - rgb) * haze
    gamma = rng.uniform(0.75, 1.3)
    return np.asarray(rgb.clip(0, 1) ** gamma, dtype=np.float32)
