"""Pb, the probability of a boundary (Martin, Fowlkes and Malik, 2004)."""

import attrs
import numpy as np
from scipy import ndimage, special

from graphseg._arrays import Array, Floats
from graphseg.image.boundaries.cues import nearest, oriented_cues, texture_responses
from graphseg.image.boundaries.halfdiscs import NORMALS
from graphseg.image.models import ContourModel, shipped_model
from graphseg.image.picture import ChannelAxis, Image, as_picture


@attrs.frozen(eq=False, repr=False)
class Contours:
    """The strength and direction of the boundaries in a photo, from `contours`.

    Attributes
    ----------
    strength : ndarray
        The probability of a boundary at or beside each pixel.
    normal : ndarray
        The angle across the boundary, from 0 to π, from the column axis towards the row axis.
    cues : ndarray, shape (rows, columns, 8)
        The changes of L, a, b and texture across the boundary, each at a small and a large radius.
    textons : ndarray of int
        The kind of texture at each pixel.
    """

    strength: Array
    normal: Floats
    cues: Array
    textons: Array

    def __repr__(self) -> str:
        return f"Contours(shape={self.strength.shape})"

    def thinned(self) -> Array:
        """Thin the contours by non-maximum suppression.

        Returns
        -------
        ndarray
            The strength where it peaks along the normal, and 0 elsewhere.
        """
        here = np.indices(self.strength.shape)
        step = np.stack([np.sin(self.normal), np.cos(self.normal)])
        ahead, behind = (
            ndimage.map_coordinates(self.strength, there, order=1, mode="nearest")
            for there in (here + step, here - step)
        )
        return np.where((self.strength > ahead) & (self.strength >= behind), self.strength, 0)


def contours(
    image: Image, *, model: ContourModel | None = None, channel_axis: ChannelAxis = "auto"
) -> Contours:
    """Find the probability of a boundary (Pb), and its direction, at each pixel of a photo.

    Parameters
    ----------
    image : array_like or Picture
        A grey or colour photo. The cues look 8 pixels around and take 500 bytes a pixel, so
        shrink a large photo first.
    model : ContourModel, optional
        A detector from `fit_contours`. The default is the embedded one.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. See `Picture` for the default.

    Returns
    -------
    Contours
        Maps of the photo's size.

    Raises
    ------
    ValueError
        If the image is a volume or has bands.

    References
    ----------
    Martin, Fowlkes and Malik (2004). Learning to detect natural image boundaries using local
    brightness, color, and texture cues. IEEE TPAMI 26(5).

    Examples
    --------
    >>> step = np.tile(np.arange(30) >= 15, (30, 1))
    >>> strength = contours(step).strength[15]
    >>> int(strength.argmax()) in (14, 15), bool(strength[0] < 0.01)
    (True, True)
    """
    picture = as_picture(image, channel_axis=channel_axis)
    picture.require_photo("contours")
    return detect(picture.lab(), model or shipped_model().contours)


def detect(lab: Array, model: ContourModel) -> Contours:
    """Compute Pb for a CIELAB image."""
    textons = nearest(texture_responses(lab[..., 0]), model.textons)
    cues = oriented_cues(lab, textons)
    np.sqrt(cues, out=cues)
    logits = np.tensordot(model.coefficients[:-1], cues, axes=1)
    best = logits.argmax(axis=0)
    chosen = best.ravel() * best.size + np.arange(best.size)
    return Contours(
        special.expit(logits.max(axis=0) + model.coefficients[-1]),
        NORMALS[best],
        cues.reshape(len(cues), -1)[:, chosen].T.reshape(*best.shape, -1),
        textons,
    )
