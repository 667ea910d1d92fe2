"""As many leaves as a picture needs: catchment basins, merged where noise hides their borders."""

import math

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, step
from graphseg.graph.components import components, find_root
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.arrays import regions
from graphseg.image.arrays.grid import volume_shape

# The relief between two pixels is their mean slope, and this share of their difference. A larger
# share would make basins along a blurred edge, and with none a line of one pixel would be lost.
_DIFFERENCE_SHARE = 0.2
# Leaves merge down to this mean area whatever it costs, which bounds the memory of later steps,
_MIN_MEAN_AREA = 24
_FEW_LEAVES = 256  # unless they are so few.
# Merges that noise explains go on to this mean area, or until a round leaves this share of them.
_MAX_MEAN_AREA = 100
_STALLED_SHARE = 0.85
_LEAVES_PER_SEGMENT = 4


def basins(measured: Measurements, min_leaves: int) -> Array:
    """Label connected regions from 1; at least so many, if there are that many pixels."""
    values = measured.values.reshape(-1, measured.values.shape[-1])
    has_data = measured.has_data
    shape = np.array(volume_shape(measured.shape))
    leaves = drain(values, measured.slopes(), has_data.astype(np.int32)).ravel()
    if leaves.max() < min_leaves:
        leaves = regions.singletons(has_data.ravel())
    count = int(leaves.max())
    areas = regions.areas(leaves).astype(float)
    sums = regions.sums(leaves, values)
    max_count = max(areas.sum() / _MIN_MEAN_AREA, _FEW_LEAVES)
    # Noise alone seldom gives two regions a higher Ward's cost, which follows χ².
    noise_cost = values.shape[1] + 4 * math.sqrt(2 * values.shape[1]) + 4
    while count * _MAX_MEAN_AREA > areas.sum():
        costs = np.full(count, np.inf)
        nearest = np.arange(count)
        _find_nearest(leaves, shape, sums / areas[:, None], areas, costs, nearest)
        limit = noise_cost
        if count > max_count:
            share = min(1 - max_count / count, 0.5)
            limit = max(limit, np.quantile(costs, share, method="lower"))
        # Only the smaller of two regions chooses, so that none bridges two large ones.
        moving = np.flatnonzero((costs <= limit) & (areas <= areas[nearest]))
        group = components(count, moving, nearest[moving])
        before = count
        count = int(group.max()) + 1
        if count <= _LEAVES_PER_SEGMENT * (min_leaves - 1):
            break
        areas = np.bincount(group, areas)
        sums = regions.sums(group + 1, sums)
        leaves = regions.relabel(leaves, group)
        if count > _STALLED_SHARE * before:
            break
    return leaves.reshape(measured.shape)


def drain(values: Array, relief: Array, zones: Array) -> Array:
    """Label the catchment basins within each zone but 0. Rows of `values` add to the relief."""
    labels = np.arange(zones.size, dtype=np.int32)
    _drain(values, relief.ravel(), zones.ravel(), np.array(volume_shape(zones.shape)), labels)
    return labels.reshape(zones.shape)


@kernel
def _drain(values: Array, slopes: Array, zones: Array, shape: Array, parent: Array) -> None:
    """Join each pixel to its lowest neighbour, and turn `parent` into labels."""
    pixel = signed(-1)
    for place in np.ndindex((shape[0], shape[1], shape[2])):
        pixel += 1
        if not zones[pixel]:
            continue
        least = np.inf
        target = pixel
        stride = 1
        for axis in range(2, -1, -1):
            for move in range(-1, 2, 2):
                other = pixel + move * stride
                if 0 <= place[axis] + move < shape[axis] and zones[other] == zones[pixel]:
                    difference = math.sqrt(_squared_distance(values, pixel, other))
                    relief = _DIFFERENCE_SHARE * difference + slopes[other] / 2
                    if relief < least:
                        least = relief
                        target = other
            stride *= shape[axis]
        one = find_root(parent, pixel)
        two = find_root(parent, target)
        parent[max(one, two)] = min(one, two)
    # Every parent comes before its children, so it has its label by the time that they need it.
    count = 0
    for pixel in range(len(parent)):
        if parent[pixel] != pixel:
            parent[pixel] = parent[parent[pixel]]
        elif zones[pixel]:
            count += 1
            parent[pixel] = count
        else:
            parent[pixel] = 0


@kernel
def _find_nearest(
    leaves: Array, shape: Array, means: Floats, areas: Floats, costs: Floats, nearest: Array
) -> None:
    """Find for each region the neighbour that adds the least squared error by merging with it."""
    pixel = signed(-1)
    for place in np.ndindex((shape[0], shape[1], shape[2])):
        pixel += 1
        one = signed(leaves[pixel] - 1)
        stride = 1
        for axis in range(2, -1, -1):
            other = signed(leaves[pixel - stride] - 1) if place[axis] else one
            stride *= shape[axis]
            if one != other and min(one, other) >= 0:
                weight = areas[one] * areas[other] / (areas[one] + areas[other])
                cost = weight * _squared_distance(means, one, other)
                if cost < costs[one]:
                    costs[one] = cost
                    nearest[one] = other
                if cost < costs[other]:
                    costs[other] = cost
                    nearest[other] = one


@step
def _squared_distance(rows: Array, one: int, other: int) -> float:
    total = 0.0
    for channel in range(rows.shape[1]):
        total += (rows[one, channel] - rows[other, channel]) ** 2
    return total
