"""Data augmentation: altered copies of a photo, so that a model learns fewer of a set's habits."""

import numpy as np

from graphseg._arrays import Array, Mask


def augment(rgb: Array, mask: Mask, rng: np.random.Generator) -> tuple[Array, Mask]:
    """Frame the photo anew, and change its exposure and colours."""
    rgb, mask = (_widened if rng.random() < 0.3 else _cropped)(rgb, mask, rng)
    return _recoloured(rgb, rng), mask


def _cropped(rgb: Array, mask: Mask, rng: np.random.Generator) -> tuple[Array, Mask]:
    """Crop at random, so that the figure often lies off the middle or runs out of the frame."""
    height, width = mask.shape
    for _ in range(10):
        top, left, bottom, right = (0.4 * rng.random(4) ** 2 * (mask.shape * 2)).astype(int)
        window = np.s_[top : height - bottom, left : width - right]
        if mask[window].sum() >= 0.6 * mask.sum() and mask[window].mean() < 0.65:
            return rgb[window], mask[window]
    return rgb, mask


def _widened(rgb: Array, mask: Mask, rng: np.random.Generator) -> tuple[Array, Mask]:
    """Mirror the photo outwards, which gives smaller figures, or several."""
    margins = []
    for axis, size in enumerate(mask.shape):
        occupied = np.asarray(mask.any(axis=1 - axis))
        clear = np.array([occupied.argmax(), occupied[::-1].argmax()])
        whole_copy = rng.random(2) < (0.05, 0.2)[axis]
        margins.append(np.where(whole_copy, size, clear * rng.uniform(0.3, 1, 2)).astype(int))
    return np.pad(rgb, np.array([*margins, (0, 0)]), "symmetric"), np.pad(
        mask, margins, "symmetric"
    )


def _recoloured(rgb: Array, rng: np.random.Generator) -> Array:
    if rng.random() < 0.15:
        rgb = rgb[..., rng.permutation(3)]
    grey = rgb.mean(axis=-1, keepdims=True)
    tinted = (grey + (rgb - grey) * rng.uniform(0.6, 1.3)) * rng.uniform(0.92, 1.08, 3)
    rgb = grey.repeat(3, axis=-1) if rng.random() < 0.15 else tinted
    if rng.random() < 0.2:
        rgb = rgb + (rgb.mean() - rgb) * rng.uniform(0, 0.6)
    return np.asarray(rgb.clip(0, 1) ** rng.uniform(0.75, 1.3), dtype=np.float32)
