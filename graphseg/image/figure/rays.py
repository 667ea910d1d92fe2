"""What a region meets along straight lines. Unlike a path, a ray seldom finds the one gap."""

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.image.figure.features import INSET, RegionFeatures

_N_RAYS = 12
_STOPS = 0.9 * np.linspace(0, 1, 48) ** 1.3


def enclosure(regions: RegionFeatures, paths: Array) -> Floats:
    """Find the strongest boundary on each ray from each region; the rays run on along the frame.

    The columns are the least of these, five more quantiles, the most, then down, up and the mean.
    """
    angles = np.arange(_N_RAYS) * 2 * np.pi / _N_RAYS
    met = _regions_at(regions, np.outer(np.sin(angles), _STOPS), np.outer(np.cos(angles), _STOPS))
    walls = np.sqrt(paths[met[..., 1:], met[..., :-1]].max(axis=-1))
    quantiles = np.sort(walls, axis=1)[:, [0, 1, 2, 3, 5, 8, 11]]
    return np.column_stack([quantiles, walls[:, [3, 9]], walls.mean(axis=1)])


def rings(regions: RegionFeatures, chance: Floats, is_left: Array) -> Floats:
    """Read the chance of figure on three rings around each region, which tells a leg from a shadow.

    Regions left of the figure's middle read theirs mirrored.
    """
    angles, radii = np.arange(8) * np.pi / 4, [0.05, 0.12, 0.25]
    down, across = np.outer(radii, np.sin(angles)), np.outer(radii, np.cos(angles))
    met = _regions_at(regions, down, np.where(is_left[:, None, None], -across, across))
    return np.asarray(chance[met].reshape(len(chance), -1))


def _regions_at(regions: RegionFeatures, down: Array, across: Array) -> Array:
    """Return the region at each offset from each centre, in shares of the height and width."""
    rows, columns = (
        ((centre[:, None, None] + 0.5 + offset) * size).astype(int).clip(INSET, size - 1 - INSET)
        for centre, offset, size in zip(
            regions.centres.T, (down, across), regions.graph.labels.shape, strict=True
        )
    )
    return np.asarray(regions.graph.labels[rows, columns] - 1)
