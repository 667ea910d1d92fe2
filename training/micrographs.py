"""Made-up micrographs, with blur, texture, uneven light and correlated noise."""

import numpy as np
from scipy import ndimage, spatial


def micrograph(rng, n_axes=2):
    """Return an image, and the labels of its nuclei, some of which touch, on a ground of 0."""
    radius = np.exp(rng.uniform(np.log(5), np.log(26 if n_axes == 2 else 10)))
    shape = (int(max(20 * radius, 200) if n_axes == 2 else 9 * radius),) * n_axes

    def field(grain):
        return _field(rng, shape, grain)

    truth, depths = _nuclei(rng, shape, radius)
    brightness = np.exp(rng.normal(0, rng.uniform(0.1, 0.55), truth.max() + 1))
    brightness[0] = 0
    dome = 1 - rng.uniform(0, 0.6) * (1 - depths)
    chromatin = np.exp(rng.uniform(0.02, 0.25) * field(rng.uniform(0.08, 0.25) * radius))
    spots = field(0.12 * radius) > 1.7  # nucleoli, which are dark, or chromocentres
    chromatin[spots] *= rng.choice([1, 1, 0.5, 2])
    stain = brightness[truth] * dome * chromatin
    image = ndimage.gaussian_filter(stain, rng.uniform(0.6, 1 + radius / 8))
    image += rng.uniform(0, 0.5) * ndimage.gaussian_filter(stain, radius)  # out of focus
    image += 0.25 + rng.uniform(0, 0.03) * field(radius / 2)
    image *= np.exp(rng.uniform(0, 0.3) * field(5 * radius))
    noise = np.exp(rng.uniform(np.log(0.015), np.log(0.25))) * field(rng.choice([0, 0, 0.6, 1]))
    image += noise * np.sqrt(image.clip(0))
    return np.round(image * rng.uniform(25, 100)), truth


def _nuclei(rng, shape, radius):
    """Scatter ellipsoids, some of which press into others. Depths run from 0 to 1 at a centre."""
    places = np.moveaxis(np.indices(shape), 0, -1)
    truth = np.zeros(shape, int)
    depths = np.zeros(shape)
    cover = rng.uniform(0.05, 0.5 if len(shape) == 2 else 0.25)
    for _ in range(3000):
        centre = rng.uniform(0, shape)
        radii = radius * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.15, len(shape)))
        turn = np.linalg.qr(rng.standard_normal((len(shape),) * 2))[0]
        window = tuple(
            slice(max(int(x - radii.max()), 0), int(x + radii.max()) + 1) for x in centre
        )
        own = 1 - (((places[window] - centre) @ turn / radii) ** 2).sum(axis=-1)
        if truth[window][own > 0.3].any() or not (own > 0.5).any():
            continue
        truth[window][own > depths[window]] = truth.max() + 1
        depths[window] = np.maximum(own, depths[window])
        if truth.astype(bool).mean() > cover:
            break
    return truth, depths


def membranes(rng, side=320, n_cells=50):
    """Return something like an electron micrograph, its membranes, and its cells' labels from 1."""

    def field(grain):
        return _field(rng, (side, side), grain)

    places = np.indices((side, side)) + 6 * np.array([field(12), field(12)])
    centres = spatial.KDTree(rng.uniform(0, side, (n_cells, 2)))
    distances, nearest = centres.query(np.moveaxis(places, 0, -1), 2)
    is_wall = distances[..., 1] - distances[..., 0] < rng.uniform(4, 8)
    cells = nearest[..., 0]
    organelles = 50 * (field(6) > 1.4) + 40 * (field(1.5) > 1.6)
    cytoplasm = rng.normal(150, rng.uniform(0, 15), n_cells)[cells] - rng.integers(2) * organelles
    image = ndimage.gaussian_filter(np.where(is_wall, 80 + 15 * field(8), cytoplasm), 1.2)
    return (
        image + rng.uniform(8, 22) * field(1.5) + 12 * field(0) + 8 * field(50),
        is_wall,
        cells + 1,
    )


def _field(rng, shape, grain):
    smooth = ndimage.gaussian_filter(rng.standard_normal(shape), grain, mode="wrap")
    return (smooth - smooth.mean()) / smooth.std()
