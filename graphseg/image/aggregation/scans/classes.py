"""From markers to a label for each pixel: by appearance, and among look-alikes by distance."""

import math

import numpy as np

from graphseg._arrays import Array, Mask
from graphseg.image.aggregation.scans.appearance import Appearance
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.aggregation.scans.model import scan_tree
from graphseg.image.arrays import regions
from graphseg.image.arrays.geodesic import geodesic_voronoi

# Labels stand for single objects if there are more than so many, or so many that look like another.
_MAX_CLASSES = 1000
_MAX_LOOK_ALIKES = 6
_TARGET_CONTRAST = 9  # values are blurred until the classes are so many deviations apart
_MAX_BLUR = 2
# The cost of a step grows with this power of its slope, and falls with that of its depth.
_SLOPE_AND_DEPTH_POWER = 6
_MAX_STEP_RATIO = 30  # before that power is taken
_OUTLINE_FACTOR = 1000  # on the boundaries that are found without markers
_FINE_BLUR = 0.6  # for the edges of single objects, which keeps the gaps between them open
_MIN_SLOPE = 0.1
# Membranes show between these blurs. They run along most boundaries, and cover little of the area.
_MEMBRANE_BLURS = (1.5, 8)
_MIN_MEMBRANE_LENGTH = 0.5
_MAX_MEMBRANE_AREA = 0.48


def label_pixels(measured: Measurements, markers: Array) -> Array:
    """Give each pixel with data one of the labels in `markers`, which run from 1."""
    is_marked = markers > 0
    marks = markers[is_marked]
    if marks.max() > _MAX_CLASSES:
        return _label_objects(measured, markers)
    model = Appearance.of(measured.values[is_marked], marks)
    is_alike = np.bincount(model.of_labels)[model.of_labels] > 1
    if is_alike.sum() > _MAX_LOOK_ALIKES:
        return _label_objects(measured, markers)

    # A Gaussian of width σ averages about (2σ·√π)^dimensions pixels.
    samples = (_TARGET_CONTRAST / max(model.contrast, 1)) ** 2
    blur = samples ** (1 / markers.ndim) / math.sqrt(4 * math.pi)
    smooth = measured.smoothed(min(blur, _MAX_BLUR)).values
    model = Appearance.of(smooth[is_marked], marks, model.of_labels)
    classes = model.classify(smooth)
    classes[is_marked] = model.of_labels[marks - 1]
    _, firsts, sizes = np.unique(model.of_labels, return_index=True, return_counts=True)
    labels = regions.relabel(classes + 1, firsts)
    if sizes.max() == 1:
        return labels

    costs = _slope_costs(measured.edge_slopes())
    for name in np.flatnonzero(sizes > 1):
        area = (classes == name) & measured.has_data
        labels[area] = _spread(measured, markers * area, area, costs)[area]
    return labels


def _label_objects(measured: Measurements, markers: Array) -> Array:
    """Spread each label up to membranes if there are any, and otherwise up to edges."""
    if (labels := _between_membranes(measured, markers)) is not None:
        return labels
    segments = scan_tree(measured, None, 1).cut()
    is_outline = regions.near_a_boundary(segments)
    costs = _slope_costs(measured.smoothed(_FINE_BLUR).slopes() + _MIN_SLOPE)
    costs[is_outline] *= _OUTLINE_FACTOR
    # A segment that holds one label alone takes it, except on its outline.
    holders, held = np.unique([segments[markers > 0], markers[markers > 0]], axis=1)
    owners = np.zeros(segments.max() + 1, np.int32)
    owners[holders] = held * (np.bincount(holders)[holders] == 1)
    seeds = np.where(is_outline | (markers > 0), markers, owners[segments])
    return _spread(measured, seeds, measured.has_data, costs)


def _between_membranes(measured: Measurements, markers: Array) -> Array | None:
    """Spread up to the lines that are least like the marks; None unless they are thin ridges."""
    fine, coarse = (measured.smoothed(blur).values for blur in _MEMBRANE_BLURS)
    direction = (coarse[markers > 0] - fine[markers > 0]).mean(axis=0)
    levels = fine @ direction
    heights = levels - coarse @ direction
    costs = np.exp((2 * heights / (heights.std() or 1)).clip(-20, 20))
    labels = _spread(measured, markers, measured.has_data, costs)
    faces = regions.faces(labels * measured.has_data)
    ridges = levels.take(faces).max(axis=0)
    sides = (regions.sums(markers, levels) / regions.areas(markers))[labels.take(faces) - 1]
    is_ridge = ridges - sides.max(axis=0) > np.ptp(sides, axis=0) / 2
    if is_ridge.sum() <= _MIN_MEMBRANE_LENGTH * len(ridges):
        return None
    halfway = (np.median(ridges) + np.median(sides)) / 2
    return labels if (levels[measured.has_data] > halfway).mean() < _MAX_MEMBRANE_AREA else None


def _slope_costs(slopes: Array) -> Array:
    ratios = slopes / np.median(slopes)
    return np.asarray(ratios.clip(max=_MAX_STEP_RATIO) ** _SLOPE_AND_DEPTH_POWER)


def _spread(measured: Measurements, markers: Array, area: Mask, costs: Array) -> Array:
    """Give each pixel the geodesically nearest label. Narrow places of the area cost more."""
    if not area.all():
        depths = (
            geodesic_voronoi(~area, 1.0, measured.spacing, rounds=1)[0].astype(np.float32) + 0.5
        )
        deepest = np.percentile(depths[markers > 0], 90)
        costs = 1 + costs  # or a path along gentle slopes would pass a neck for nothing
        costs *= (deepest / depths).clip(1, _MAX_STEP_RATIO) ** _SLOPE_AND_DEPTH_POWER
    return geodesic_voronoi(markers, costs, measured.spacing)[1]
