"""Moving a candidate's outline onto the nearest edge, by a cut of the pixel grid."""

import attrs
import numpy as np
from scipy import ndimage

from graphseg._arrays import Array, Mask
from graphseg.flow.cuts import unary_cut
from graphseg.graph.core import Graph
from graphseg.image.figure.colours import N_COLOURS, blur, colour_bins, log_ratio
from graphseg.image.grid import grid_edges, squared_differences
from graphseg.image.resampling import resize

_BAND = 0.015  # how far the outline is blurred, as a share of the image's side
_FEATURE_CONTRAST = 40  # the CIELAB distance that one standard deviation of features counts as
_LOYALTY = 1.5  # the logit for keeping the candidate's answer, away from its outline
_SMOOTHNESS = 0.03  # times the image's side in pixels


@attrs.frozen(eq=False, repr=False)
class Refiner:
    """What all of a photo's pixel cuts share.

    Attributes
    ----------
    graph : Graph
        Neighbouring pixels, joined less firmly the more they differ.
    colours : ndarray of int
        Each pixel's colour bin.
    pins : ndarray of int
        1 where a pixel must be figure, -1 where it must be ground, and 0 elsewhere.
    """

    graph: Graph
    colours: Array
    pins: Array

    def refine(self, candidate: Mask) -> Mask:
        """Return the best figure near a candidate, which may have another resolution."""
        sigma = _BAND * np.sqrt(candidate.size)
        sharp = resize(candidate, self.pins.shape)
        soft = resize(ndimage.gaussian_filter(candidate.astype(np.float32), sigma), sharp.shape)
        inside = np.bincount(self.colours.ravel(), sharp.ravel(), N_COLOURS)
        outside = np.bincount(self.colours.ravel(), 1 - sharp.ravel(), N_COLOURS)
        colour = log_ratio(blur(inside), blur(outside))[self.colours]
        gain = _LOYALTY * (sharp + soft - 1) + colour
        # Only the outline may move, which also keeps the cut small.
        settled = (np.abs(sharp - soft) < 0.02) & (np.abs(soft - 0.5) > 0.4)
        gain[settled] = (soft[settled] - 0.5) * np.inf
        gain[self.pins != 0] = self.pins[self.pins != 0] * np.inf
        return unary_cut(self.graph, -gain.ravel()).mask.reshape(gain.shape)


def refiner(lab: Array, features: Array, pins: Array) -> Refiner:
    """Prepare the cuts of a CIELAB photo with standardised features, if any."""
    vectors = np.concatenate([lab, _FEATURE_CONTRAST * features], axis=-1)
    changes = squared_differences(vectors).astype(np.float64)
    typical = changes.sum() / max(len(changes), 1) + 1e-6
    weights = _SMOOTHNESS * np.sqrt(pins.size) * (0.05 + 1 / (1 + changes / typical))
    graph = Graph.from_edges(pins.size, *grid_edges(pins.shape), weights)
    return Refiner(graph, colour_bins(lab), pins)
