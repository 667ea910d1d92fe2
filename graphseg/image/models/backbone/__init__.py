"""DINOv2-small (Oquab et al., 2023), a pretrained network that describes a photo's patches."""

from graphseg.image.models.backbone.patches import pretrained_features
from graphseg.image.models.backbone.weights import Folder, load_weights

__all__ = ["Folder", "load_weights", "pretrained_features"]
