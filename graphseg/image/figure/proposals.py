"""Sets of regions that could be the figure: parametric chains, and their connected parts."""

import numpy as np
from scipy import special

from graphseg._arrays import Array, Floats, Mask
from graphseg.flow.parametric import parametric_cut
from graphseg.image.figure.features import RegionFeatures
from graphseg.image.figure.saliency import Saliency
from graphseg.image.graphs import SuperpixelGraph
from graphseg.image.regions import components

_SMALLEST = 0.002  # of the image's area
_GROWTH = 1.08  # from one member of a chain to the next that is kept
_N_SEEDS = 5


def proposals(graph: SuperpixelGraph, saliency: Saliency) -> Mask:
    """Return distinct sets of regions, one a row.

    Each chain holds the minimisers of cut(S) + ground(S) - λ·figure(S), where figure and ground
    are the areas that the regions' logits expect. Infinite logits pin a region.
    """
    regions, logits, paths = saliency.regions, saliency.logits, saliency.paths
    sizes = graph.values("figure") + graph.values("ground")
    chance = special.expit(logits)
    pins = np.where(np.isinf(logits), -logits, 0)
    marked = logits == np.inf
    chains = [(stiffness, chance) for stiffness in (0.1, 1, 5)]
    # A seed's chain grows one object, which need not be the likeliest.
    chains += [
        (1, (0.9 * chance + 0.1) * np.exp(-paths[seed] / 0.25))
        for seed in _seeds(regions, chance, paths)
    ]
    pool = [marked if marked.any() else logits > 0]
    for stiffness, wanted in chains:
        offset = sizes * (1 - wanted) / stiffness + pins
        levels = parametric_cut(graph, offset, sizes * wanted / stiffness, threads=1).levels
        for nodes in _thinned_chain(levels, regions.areas):
            parts = _parts(graph, nodes)
            if marked.any():  # the user has said which objects are meant
                pool.append(np.isin(parts, parts[marked]))
            else:
                pool += [nodes, parts == np.bincount(parts, regions.areas * nodes).argmax()]
    distinct = np.array(list({nodes.tobytes(): nodes for nodes in pool}.values()))
    return np.asarray(distinct[distinct.any(axis=1)])


def _seeds(regions: RegionFeatures, chance: Floats, paths: Array) -> list[int]:
    """Pick regions amid much likely figure, with boundaries between them."""
    reach = np.exp(-paths / 0.15)
    unclaimed, seeds = regions.areas * chance, []
    for _ in range(_N_SEEDS):
        seeds.append(int(np.argmax(chance * (reach @ unclaimed))))
        unclaimed = unclaimed * (1 - np.sqrt(reach[seeds[-1]]))
    return seeds


def _thinned_chain(levels: Floats, areas: Floats) -> list[Mask]:
    """Return the members of a chain, without those that hardly differ from the last."""
    steps, step_of = np.unique(levels, return_inverse=True)
    sizes = np.cumsum(np.bincount(step_of, areas))
    kept, least = [], _SMALLEST
    for step, size in zip(steps, sizes, strict=True):
        if least <= size and step < np.inf and step != steps[-1]:
            kept.append(levels <= step)
            least = size * _GROWTH + _SMALLEST
    return kept


def _parts(graph: SuperpixelGraph, nodes: Mask) -> Array:
    """Label the connected parts of a set; each node outside it is a part of its own."""
    inside = nodes[graph.tails] & nodes[graph.heads]
    return components(graph.n_nodes, graph.tails[inside], graph.heads[inside])
