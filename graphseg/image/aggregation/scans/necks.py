"""Parting round objects that touch, by a watershed of the depth below their outline."""

import math

import numpy as np
from scipy import ndimage

from graphseg._arrays import Array, Mask
from graphseg._jit import kernel
from graphseg.graph.components import find_root
from graphseg.image.aggregation.scans.basins import drain
from graphseg.image.arrays import regions
from graphseg.image.arrays.geodesic import geodesic_voronoi

# A neck is at most this share as deep as the centres on both sides, less so many pixels.
_MAX_NECK_SHARE = 0.94
_DEPTH_ERROR = 0.1
_MIN_RADIUS = 2
# A clump holds at most so many times its parts' inscribed discs, where a vessel holds more,
_MAX_ELONGATION = 3
# and its necks are at most this share of its outline, where a ground with holes has more.
_MAX_CONTACT = 0.6


def split_at_necks(segments: Array, is_object: Mask, sides: Array) -> Array:
    """Return the segments, with new labels for the parts of each clump of round objects."""
    n_axes = segments.ndim
    count = int(segments.max()) + 1
    is_rim = regions.near_a_boundary(segments) & is_object
    if not is_rim.any():
        return segments
    is_ground = ~is_object & (segments > 0)
    depths = geodesic_voronoi(is_rim | is_ground, 1.0, sides, rounds=1)[0].astype(np.float32)
    depths[is_object] += 0.5  # the outline runs between pixels
    depths = ndimage.gaussian_filter(depths, 1 / sides)
    hills = drain(np.empty((segments.size, 0), np.float32), -depths, segments * is_object)
    radii = np.zeros(hills.max() + 1, np.float32)
    np.maximum.at(radii, hills[is_object], depths[is_object])

    faces = regions.faces(hills)
    faces = faces[:, np.equal(*segments.take(faces))]
    saddles = depths.take(faces).min(axis=0)
    order = np.argsort(-saddles, kind="stable")
    summits = np.arange(len(radii))
    _join_hills(hills.take(faces[:, order]), saddles[order], radii, summits)

    clumps = np.append(0, regions.labels_under(hills, segments))
    unit_ball = math.pi ** (n_axes / 2) / math.gamma(n_axes / 2 + 1) / sides.prod()
    tops = np.unique(summits)
    inscribed = np.bincount(clumps[tops], unit_ball * radii[tops] ** n_axes, count)
    areas = np.bincount(segments[is_object], minlength=count)
    necks = faces[0, np.not_equal(*summits[hills.take(faces)])]
    contacts = np.bincount(segments.take(necks), minlength=count)
    is_clump = areas < _MAX_ELONGATION * (n_axes - 1) * inscribed
    is_clump &= contacts < _MAX_CONTACT * np.bincount(segments[is_rim], minlength=count)
    parts = np.where(is_clump[clumps], count + summits, clumps).astype(np.int32)
    return np.where(is_object, parts[hills], segments)


@kernel
def _join_hills(ends: Array, saddles: Array, radii: Array, summits: Array) -> None:
    """Join hills across each face that is no neck, highest first, and give each its summit."""
    for face in range(len(saddles)):
        lower = find_root(summits, ends[0, face])
        higher = find_root(summits, ends[1, face])
        if radii[lower] > radii[higher]:
            lower, higher = higher, lower
        is_neck = saddles[face] < _MAX_NECK_SHARE * radii[lower] - _DEPTH_ERROR
        if not is_neck or radii[lower] < _MIN_RADIUS:
            summits[lower] = higher
    for hill in range(len(summits)):
        summits[hill] = find_root(summits, hill)
