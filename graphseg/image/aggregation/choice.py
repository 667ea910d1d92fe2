"""Which model segments a picture, given all that the caller has said of it."""

from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphseg._arrays import Array
from graphseg._errors import NeedsArgumentError
from graphseg.image.aggregation.boundary_maps import boundary_map_tree, label_boundary_map
from graphseg.image.aggregation.photos.model import Photo, label_photo, photo_tree
from graphseg.image.aggregation.scans.basins import basins
from graphseg.image.aggregation.scans.classes import label_pixels
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.aggregation.scans.model import refined_tree, scan_tree
from graphseg.image.aggregation.tree import MergeTree, transfer_tree
from graphseg.image.arrays import regions
from graphseg.image.inputs import as_features, as_labels, as_probabilities
from graphseg.image.models.backbone import pretrained_features
from graphseg.image.models.backbone.weights import Folder
from graphseg.image.picture import Picture

ModelName: TypeAlias = Literal["photo", "scan", "dinov2"]

_MAX_PHOTO_LABELS = 1000  # time and memory grow with the square of their number


def default_model(picture: Picture) -> ModelName:
    """Go by the layout: a colour picture is a photo, and grey, bands and volumes are scans."""
    return "photo" if len(picture.shape) == 2 and picture.n_channels == 3 else "scan"


@attrs.frozen(eq=False)
class CheckedInputs:
    """A caller's checked arguments."""

    picture: Picture
    model: ModelName
    leaves: Array | None
    boundaries: Array | None
    features: Array | None
    patches: Array | None

    @classmethod
    def of(
        cls,
        picture: Picture,
        labels: ArrayLike | None,
        boundaries: ArrayLike | None,
        features: ArrayLike | None,
        model: ModelName | None,
        weights: Folder | None,
    ) -> "CheckedInputs":
        """Check the arguments of `segment`."""
        if model is not None and not (isinstance(model, str) and model in get_args(ModelName)):
            raise ValueError(f'the model of segment is "photo", "scan" or "dinov2", not {model!r}')
        if weights is not None and model != "dinov2":
            raise ValueError('weights names the folder of DINOv2, so it needs model="dinov2"')
        if boundaries is not None and not (features is None and model is None):
            raise ValueError("boundaries replaces what features and model say; give only one")
        model = model or default_model(picture)
        if model != "scan":
            picture.require_photo(f"the model {model}")
        if labels is not None:
            labels = regions.connected(regions.renumber(as_labels(labels, picture), picture.mask))
        if boundaries is not None:
            boundaries = np.where(picture.has_data, as_probabilities(boundaries, picture), 1)
        patches = pretrained_features(picture, weights=weights) if model == "dinov2" else None
        if features is not None:
            features = as_features(features, picture.shape, picture.mask)
        if patches is not None:
            patches = as_features(patches, picture.shape, picture.mask)
        return cls(picture, model, labels, boundaries, features, patches)

    def tree(self, min_leaves: int) -> MergeTree:
        """Return a tree with at least so many leaves."""
        if self.leaves is not None and min_leaves > self.leaves.max():
            raise ValueError(
                f"n_segments={min_leaves} is more than the {self.leaves.max()} pieces of labels"
            )
        if self.boundaries is not None:
            return boundary_map_tree(self.boundaries, self.picture, self.leaves, min_leaves)
        if self.model == "scan":
            return scan_tree(self._measure(), self.leaves, min_leaves)
        tree = photo_tree(Photo(self.picture, self.features, self.patches))
        if self.leaves is not None:
            return transfer_tree(tree, self.leaves, _commonest(self.leaves, tree.leaves) - 1)
        if tree.n_leaves >= min_leaves:
            return tree
        measured = self._measure()
        return refined_tree(measured, basins(measured, min_leaves), tree.leaves)

    def labelled(self, markers: Array) -> Array:
        """Give each pixel with data one of the labels in `markers`."""
        if self.boundaries is not None:
            found = label_boundary_map(self.boundaries, self.picture, markers)
        elif self.model == "scan":
            found = label_pixels(self._measure(), markers)
        elif markers.max() > _MAX_PHOTO_LABELS:
            raise NeedsArgumentError(
                f"a photo takes up to {_MAX_PHOTO_LABELS} labels, not {markers.max()}",
                ("model", "scan"),
            )
        else:
            found = label_photo(Photo(self.picture, self.features, self.patches), markers)
        if self.leaves is not None:
            marked = _commonest(self.leaves, markers)
            owners = np.where(marked, marked, _commonest(self.leaves, found))
            found = regions.relabel(self.leaves, owners - 1)
        found = np.where(markers, markers, found)
        return found if self.picture.mask is None else found * self.picture.mask

    def _measure(self) -> Measurements:
        return Measurements.of(self.picture, self.features)


def _commonest(leaves: Array, labels: Array) -> Array:
    """Return the label other than 0 that covers most of each leaf, or 0 if there is none."""
    votes = (labels > 0).ravel().astype(int)
    counts = sparse.coo_array((votes, (leaves.ravel(), labels.ravel())))
    return np.asarray(counts.tocsr().argmax(axis=1)[1:])
