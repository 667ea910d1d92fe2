"""What the image methods have learned, and the files that hold it."""

import functools
import os
from collections.abc import Mapping

import attrs
import numpy as np

from graphseg._arrays import Array, frozen
from graphseg.image.models.archive import SHIPPED, open_archive, read_network, write_archive
from graphseg.image.models.network import Network

# Raise a version whenever the layout of its file or the meaning of any feature changes.
FORMAT_VERSION = 1
EDGE_FORMAT_VERSION = 1
N_TEXTONS = 16
# The networks in each file, and the number of features that each takes.
_NETWORKS = {"gaps": 3, "outline": 82, "glance": 272, "context": 68}
_EDGE_CLASSIFIERS = {"photo": 57, "plain": 36}


def _singles(values: Array) -> Array:
    return frozen(values, np.float32)


@attrs.frozen(eq=False, repr=False)
class ContourModel:
    """The parameters of Pb; made by `fit_contours`.

    Attributes
    ----------
    textons : ndarray
        The filter responses that stand for each kind of texture.
    coefficients : ndarray
        The logistic regression's weight for each cue, and then its intercept.
    """

    textons: Array = attrs.field(converter=_singles)
    coefficients: Array = attrs.field(converter=_singles)

    def __attrs_post_init__(self) -> None:
        for name, shape in (("textons", (N_TEXTONS, 9)), ("coefficients", (9,))):
            array = getattr(self, name)
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite numbers of shape {shape}")

    def __repr__(self) -> str:
        return f"ContourModel({len(self.textons)} textons)"


@attrs.frozen(eq=False, repr=False)
class Model:
    """All trained weights of the figure-ground methods; made by `fit_model` or `load_model`.

    Attributes
    ----------
    contours : ContourModel
        Pb.
    gaps : Network
        For `superpixel_cut`: whether a boundary pixel lies on the figure's outline.
    outline : Network
        Whether the boundary of two regions lies on the figure's outline.
    glance, context : Network
        The two stages of saliency. The first tells whether a region is figure, and the second
        tells it again, given the first stage's answer for all regions.
    """

    contours: ContourModel
    gaps: Network
    outline: Network
    glance: Network
    context: Network

    def __repr__(self) -> str:
        layers = [layer for name in _NETWORKS for layer in getattr(self, name).layers]
        arrays = [self.contours.textons, self.contours.coefficients, *layers]
        return f"Model({sum(array.size for array in arrays):,} weights)"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `load_model`. If that fails, an earlier file stays as it was."""
        networks = {name: getattr(self, name) for name in _NETWORKS}
        write_archive(path, FORMAT_VERSION, attrs.asdict(self.contours) | networks)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is run, and damage is refused.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     shipped_model().save(f"{folder}/model.npz")
    ...     load_model(f"{folder}/model.npz")
    Model(... weights)
    """
    with open_archive(path, FORMAT_VERSION) as arrays:
        networks = {name: read_network(arrays, name, width) for name, width in _NETWORKS.items()}
        return Model(ContourModel(arrays["textons"], arrays["coefficients"]), **networks)


@functools.cache
def shipped_model() -> Model:
    """Return the model that comes with graphseg.

    Examples
    --------
    >>> shipped_model().contours
    ContourModel(16 textons)
    """
    return load_model(SHIPPED / "shipped.npz")


@functools.cache
def shipped_edge_classifiers() -> Mapping[str, Network]:
    """Return the networks of `segment`: "photo", and "plain" for bands and volumes."""
    with open_archive(SHIPPED / "edge_classifiers.npz", EDGE_FORMAT_VERSION) as arrays:
        return {name: read_network(arrays, name, n) for name, n in _EDGE_CLASSIFIERS.items()}
