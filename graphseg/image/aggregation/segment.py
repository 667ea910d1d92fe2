"""The default segmentation: a merge tree over superpixels, cut at one height or by markers."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from graphseg._arrays import Array
from graphseg._counts import check_count
from graphseg._progress import shows_progress
from graphseg.image.aggregation.choice import CheckedInputs, ModelName
from graphseg.image.aggregation.tree import MergeTree
from graphseg.image.inputs import as_markers, relative_spacing
from graphseg.image.models.backbone.weights import Folder
from graphseg.image.picture import ChannelAxis, Image, Picture, as_picture, count_data


@shows_progress
def segment(
    image: Image,
    n_segments: int | None = None,
    *,
    markers: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    features: ArrayLike | None = None,
    model: ModelName | None = None,
    weights: Folder | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> Array:
    """Split an image or volume into connected segments, or label it from markers.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
    n_segments : int, optional
        Exactly how many segments to make. By default the number is chosen for the image.
    markers : array_like of int, optional
        Strokes, in the image's shape: positive labels (up to 1,000 on a photo), and 0 for
        unmarked. Marked pixels keep their label, and every other pixel gets one of those labels.
        A label is a class, so it may come out in several pieces.
    labels : array_like of int, optional
        Your own superpixels. Each connected piece of one stays whole, except for its marked pixels.
    boundaries : array_like, optional
        Your own probability that each pixel lies on a boundary, used in place of the image's
        values. Regions merge in the order of the mean probability between them, by default up to ½.
        Markers spread until they meet at the strongest boundaries.
    spacing : sequence of float, optional
        A pixel's size along each axis. The default is what a `Picture`'s file declares, or else 1.
        Smoothing, the areas of boundaries and distances follow it, but a photo's contours and
        mean shift are found in pixels.
    features : array_like, optional
        Vectors for each pixel, or for each patch of a grid that covers the image, with channels
        last. They add a boundary where they change much more than is usual between neighbours.
        With markers, a label also goes to regions whose features are like those of its marks.
    model : {"photo", "scan", "dinov2"}, optional
        By default a colour picture is a photo, and a grey picture, a volume or bands are a scan.
        "dinov2" is the model of photos with `pretrained_features`. It needs the ``pretrained``
        extra, and downloads 88 MB once.
    weights : str or path, optional
        A folder with the ``model.safetensors`` of facebook/dinov2-small, in place of a download.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.
    mask : array_like of bool, optional
        False where there is no data. Markers there are ignored.

    Returns
    -------
    ndarray of int32
        Labels from 1, or those of `markers` (as int64 if they need it), with 0 where there is no
        data.

    Raises
    ------
    ValueError
        If `n_segments` is more than the pixels or the pieces of `labels`, or fewer than the
        separate areas of the mask. If it is given with `markers`, or `boundaries` with `features`
        or `model`. If a label of `markers` lies only on pixels without data. If a volume or bands
        are to be read as a photo.
    ImportError, OSError
        If the pretrained model is asked for, and its extra or its weights are missing.

    See Also
    --------
    merge_tree : The segmentations at every scale, and how they are found.

    Notes
    -----
    On a photo, markers label the leaves of the merge tree. A leaf that holds several labels is
    first split by geodesic distance. A classifier then scores each leaf for each label, from random
    walks and barriers on the tree, nearness, colour and texture. Those scores are the unary terms
    of a Potts model, which `partition` solves with the marked leaves as seeds. A few very bright or
    dark things are clipped beforehand, unless a label needs them.

    On a scan, every pixel takes the label with the nearest mean, after as much blur as the labels'
    contrast needs. A label gets two means if one would misread its own marks. Labels that look
    alike spread from their marks by geodesic distance, and so do all labels if more than six look
    alike. Edges, membranes and necks are costly to cross, so touching objects part there.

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
    if markers is not None and n_segments is not None:
        raise ValueError("give n_segments or markers, not both: markers set the labels")
    if n_segments is not None:
        check_count(n_segments, "n_segments")
        n_pixels = count_data(picture)
        if n_segments > n_pixels:
            raise ValueError(
                f"n_segments={n_segments} is more than the {n_pixels} pixels with data"
            )
    inputs = CheckedInputs.of(picture, labels, boundaries, features, model, weights)

    if markers is None:
        tree = inputs.tree(min_leaves=int(n_segments or 1))
        return tree.cut(n_segments)
    names, numbered = as_markers(markers, picture)
    return np.asarray(names[inputs.labelled(numbered)])


@shows_progress
def merge_tree(
    image: Image,
    *,
    labels: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    features: ArrayLike | None = None,
    model: ModelName | None = None,
    weights: Folder | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> MergeTree:
    """Find the nested segmentations from which `segment` chooses one.

    Parameters
    ----------
    image : array_like or Picture
        An image or a volume, in grey, in colour or with any number of bands.
    labels : array_like of int, optional
        Your own superpixels. Their connected pieces become the leaves of the tree.
    boundaries, spacing, features, model, weights, channel_axis, mask : optional
        As for `segment`. Pixels without data belong to no leaf.

    Returns
    -------
    MergeTree
        Its `cut` gives the segmentation at any scale, without further work on the image.

    Raises
    ------
    ValueError
        If an array does not fit the image, if `boundaries` is given with `features` or `model`, or
        if a volume or bands are to be read as a photo.
    ImportError, OSError
        If the pretrained model is asked for, and its extra or its weights are missing.

    Notes
    -----
    **Photos.** A photo is divided into superpixels in four ways: by three watersheds, of which the
    first gives the 600 leaves, and by mean shift. A Transfer Cut of the pixels against those layers
    gives 33 eigenvectors, which place each leaf on a sphere. A classifier scores each boundary from
    those coordinates, the contours along it, and the colour, texture, size and shape of its sides.
    Regions merge across the weakest boundaries, and the rest are scored again. The scores of a
    region under 1/3,000 of the picture are lowered in proportion, so that specks merge first. A
    photo of over 160,000 pixels is shrunk first, and its boundaries are then moved to the edges of
    the full picture.

    A merge lowers the entropy H of the segmentation, and its mutual information I with the truth.
    The classifier predicts ΔI / ΔH, so a merge that scores below ½ is expected to lower the
    variation of information. The default height of 0.4 was chosen by cross-validation on the
    training split of BSDS500.

    **Scans.** A scan is read at full resolution, with each channel in units of its noise. Of more
    than 9 channels, the first 9 principal components are used. The leaves are the catchment basins
    of the gradient, merged to a mean of at least 24 pixels.

    Objects are the connected level sets, bright or dark, whose outlines are steepest against their
    ground. Each has a threshold of its own, and a clump of round objects is parted at its necks.
    Other boundaries stay if they are steps between flat regions, and gain 7 nats for each pixel
    face in Mumford and Shah's piecewise-constant model. Both kinds lie above the height ½, in the
    order of their gain.

    References
    ----------
    Mumford and Shah (1989). Optimal approximations by piecewise smooth functions and associated
    variational problems. Communications on Pure and Applied Mathematics 42(5).

    Examples
    --------
    >>> stripes = np.tile(np.repeat([0, 40, 255], 10), (30, 1))
    >>> tree = merge_tree(stripes)
    >>> tree.cut(3)[0, ::10].tolist(), tree.cut(2)[0, ::10].tolist()
    ([1, 2, 3], [1, 1, 2])
    """
    picture = _with_spacing(as_picture(image, channel_axis=channel_axis, mask=mask), spacing)
    inputs = CheckedInputs.of(picture, labels, boundaries, features, model, weights)
    return inputs.tree(min_leaves=1)


def _with_spacing(picture: Picture, spacing: ArrayLike | None) -> Picture:
    sides = relative_spacing(spacing, picture)
    return attrs.evolve(picture, spacing=None if sides is None else tuple(sides.tolist()))
