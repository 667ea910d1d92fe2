"""Potts labelling beside gco's expansion moves: energy, proven gap and time.

NUMBA_NUM_THREADS=1 python benchmarks/labelling.py DATA [--split val] [--photos 3]
"""

import argparse
import time
from pathlib import Path

import gco
import numpy as np
from reporting import header, row
from scipy.cluster.vq import kmeans2
from skimage import color

import graphseg as gs

# gco takes 32-bit terms of at most ten million. Both solvers get the same integers.
SCALE = 1000


def contrast_graph(lab, smoothness):
    """Join axis neighbours, with weights that fall with contrast (Boykov and Jolly)."""
    index, pixels = np.arange(lab[..., 0].size).reshape(lab.shape[:2]), lab.reshape(-1, 3)
    tails = np.r_[index[:-1].flat, index[:, :-1].flat]
    heads = np.r_[index[1:].flat, index[:, 1:].flat]
    contrast = ((pixels[tails] - pixels[heads]) ** 2).sum(axis=1)
    weights = smoothness * SCALE * (0.1 + np.exp(-contrast / (2 * contrast.mean())))
    return gs.Graph.from_edges(index.size, tails, heads, weights.round().astype(int))


def colours(lab, n_labels, smoothness):
    """A label is a colour, and a pixel pays its distance from it, in units of the mean least."""
    pixels = lab.reshape(-1, 3)
    centres, _ = kmeans2(pixels[::37], n_labels, minit="++", seed=0)
    distance = np.linalg.norm(pixels[:, None] - centres, axis=2)
    unary = (SCALE * distance / distance.min(axis=1).mean()).round()
    return contrast_graph(lab, smoothness), unary, np.full(len(pixels), -1)


def strokes(lab, n_labels):
    """The multiway cut: no terms, and a square of pinned pixels for each label."""
    lab, rng = lab[::2, ::2], np.random.default_rng(0)
    seeds = np.full(lab.shape[:2], -1)
    for label in range(n_labels):
        top, left = (rng.integers(side - 20) for side in seeds.shape)
        seeds[top : top + 20, left : left + 20] = label
    return contrast_graph(lab, 1), np.zeros((seeds.size, n_labels)), seeds.ravel()


PROBLEMS = {
    "8 labels": lambda lab: colours(lab, 8, 1),
    "16 labels, smoother": lambda lab: colours(lab, 16, 4),
    "multiway cut of 8": lambda lab: strokes(lab, 8),
}


def with_gco(graph, unary, seeds):
    labels = np.arange(unary.shape[1])
    barred = (seeds[:, None] >= 0) & (seeds[:, None] != labels)
    terms = np.where(barred, 2 * graph.strength, unary).astype(np.int32)
    edges, weights = np.column_stack([graph.tails, graph.heads]), graph.weights.astype(np.int32)
    differ = (labels[:, None] != labels).astype(np.int32)
    return gco.cut_general_graph(edges, weights, terms, differ, down_weight_factor=1)


def potts(graph, unary, seeds):
    result = gs.partition(graph, unary=unary, seeds=seeds)
    return result.labels, result.lower_bound


def energy(graph, unary, labels):
    crossing = labels[graph.tails] != labels[graph.heads]
    return unary[np.arange(len(labels)), labels].sum() + graph.weights[crossing].sum()


def timed(solve, *problem):
    began = time.process_time()
    return solve(*problem), time.process_time() - began


def compare(graph, unary, seeds):
    """Return our energy's excess over gco's, our gap, our time, and its ratio to gco's."""
    theirs, their_time = timed(with_gco, graph, unary, seeds)
    (labels, bound), our_time = timed(potts, graph, unary, seeds)
    ours = energy(graph, unary, labels)
    excess = ours / energy(graph, unary, theirs) - 1
    return excess, 1 - bound / ours, our_time, our_time / their_time


def span(values, form):
    return f"{min(values):{form}} to {max(values):{form}}".replace("-", "−")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--photos", type=int, default=3)
    arguments = parser.parse_args()
    potts(*colours(np.random.default_rng(0).random((20, 20, 3)), 3, 1))
    files = sorted((arguments.data / "bsds/images" / arguments.split).glob("*.jpg"))
    photos = [color.rgb2lab(gs.read_image(file)) for file in files[: arguments.photos]]
    header("problem", "energy relative to gco's", "proved gap", "seconds", "time relative to gco's")
    for name, pose in PROBLEMS.items():
        columns = np.transpose([compare(*pose(lab)) for lab in photos])
        row(name, *map(span, columns, [".3%", ".3%", ".1f", ".2f"]))
