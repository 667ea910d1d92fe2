"""The features of the edge classifier, which tells whether a boundary is the figure's outline."""

import numpy as np

from graphseg._arrays import Array
from graphseg.image.figure.affinities import colour_likeness, diffusion, texture_likeness
from graphseg.image.figure.features import RegionFeatures


def outline_features(regions: RegionFeatures) -> Array:
    """Describe each boundary and its two regions, alike whichever region comes first."""
    tails, heads = regions.graph.tails, regions.graph.heads
    strength = regions.contrast[:, 0]
    near_frame = regions.margins.sum(axis=1)
    unlike_frame = regions.colour_evidence(
        regions.areas - near_frame.clip(max=regions.areas), near_frame
    )
    perimeters = regions.at_regions(regions.lengths) + 1e-6
    # Averages over all that no contour parts from a region stand for the coarser scales.
    surroundings = [diffusion(regions, strength, reach) for reach in (0.05, 0.25)]
    own = np.column_stack([regions.appearance, unlike_frame])
    sides = np.column_stack(
        [
            own,
            surroundings[0] @ own,
            surroundings[1] @ own,
            np.log(regions.areas),
            np.log(perimeters**2 / regions.areas),
            regions.at_regions(regions.lengths * strength) / perimeters,
        ]
    )
    middle = (regions.centres[tails] + regions.centres[heads]) / 2
    shared = [np.sqrt(spread) for spread in surroundings]
    return np.column_stack(
        [
            regions.contrast,
            np.log(regions.lengths),
            np.log(strength / np.average(strength, weights=regions.lengths)),
            middle[:, 0],
            np.abs(middle[:, 1]),
            colour_likeness(regions)[tails, heads],
            texture_likeness(regions)[tails, heads],
            *((root @ root.T)[tails, heads] for root in shared),
            np.sqrt(np.abs(sides[tails] - sides[heads])),
            sides[tails] + sides[heads],
        ]
    ).astype(np.float32)
