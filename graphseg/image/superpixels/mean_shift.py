"""Edge-aware mean-shift superpixels (Christoudias, Georgescu and Meer, 2002)."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from skimage.color.colorconv import rgb2xyz, xyz2luv

from graphseg._arrays import Array, Floats
from graphseg.graph.components import components
from graphseg.image import regions
from graphseg.image.grid import grid_edges, squared_differences
from graphseg.image.picture import Picture
from graphseg.image.superpixels.merging import merge_alike
from graphseg.image.superpixels.modes import find_modes

RADIUS = {2: 7, 3: 3}  # by dimension: a window holds about 150 samples in either
BRIGHT = 80
SAME_MODE = 0.25
ALIKE = 0.55  # of the colour radius
RANK_SHARE = 0.3
SMOOTH = np.array([1, 4, 6, 4, 1]) / 16
SLOPE = np.array([-1, -2, 0, 2, 1]) / 8


def mean_shift(picture: Picture, settings: Iterable[tuple[float, int]]) -> list[Array]:
    """Return a label image for each pair of a colour radius and a least region size."""
    colours, has_data = _colours(picture), picture.has_data
    weights = has_data * (1 - _edge_confidence(picture.values.mean(axis=-1), has_data))
    layers = []
    for h, min_size in settings:
        bright = math.inf if picture.has_bands else BRIGHT / h
        triples = np.split(colours / h, colours.shape[-1] // 3, axis=-1)
        modes = h * np.concatenate(
            [find_modes(triple, weights, RADIUS[weights.ndim], bright) for triple in triples], -1
        )
        basins = _basins(modes, has_data)
        group = merge_alike(basins, modes, alike=ALIKE * h, min_size=min_size)
        layers.append(regions.relabel(basins, group))
    return layers


def _colours(picture: Picture) -> Array:
    """Return Luv, without gamma decoding as in the original; bands are padded to whole triples."""
    if picture.has_bands:
        return np.pad(picture.lab(), [(0, 0)] * len(picture.shape) + [(0, -picture.n_channels % 3)])
    primaries = rgb2xyz(np.eye(3, dtype=np.float32))
    return np.asarray(xyz2luv(picture.rgb() @ primaries))


def _edge_confidence(grey: Array, has_data: Array) -> Floats:
    """Mix the rank of each pixel's gradient with how well a ramp fits the 5×5 window round it."""
    grey = grey.astype(np.float64)

    def filtered(values: Floats, across: Array, along: Array, axis: int = 0) -> Floats:
        for other in range(grey.ndim):
            values = ndimage.correlate1d(values, along if other == axis else across, other)
        return values

    def steepness(across: Array, along: Array) -> Floats:
        slopes = [filtered(grey, across, along, axis) for axis in range(grey.ndim)]
        return np.asarray(np.linalg.norm(slopes, axis=0))

    gradient = steepness(SMOOTH, SLOPE).round(7)
    _, level, counts = np.unique(gradient[has_data], return_inverse=True, return_counts=True)
    rank = np.zeros(grey.shape)
    rank[has_data] = (np.cumsum(counts) - counts)[level] / len(level)
    flat, ramp = np.full(5, 1 / 5), np.arange(-2, 3) / math.sqrt(50)
    variance = filtered(grey**2, flat, flat) - filtered(grey, flat, flat) ** 2
    fit = steepness(flat, ramp) / np.sqrt(variance + 1e-10)
    return np.asarray(RANK_SHARE * rank + (1 - RANK_SHARE) * fit)


def _basins(modes: Array, has_data: Array) -> Array:
    """Label the sets of pixels that have nearly the same mode and touch, if only at corners."""
    tails, heads = grid_edges(has_data.shape, has_data.ndim)
    # A gap's NaN is near nothing.
    squares = squared_differences(np.where(has_data[..., None], modes, np.nan), has_data.ndim)
    same = squares < SAME_MODE**2
    basins = components(has_data.size, tails[same], heads[same])
    return regions.renumber(basins.reshape(has_data.shape), has_data)
