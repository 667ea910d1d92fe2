"""Labelling beside gco's moves: energy, proven gap and time.

NUMBA_NUM_THREADS=1 python benchmarks/labelling.py DATA [--split val] [--photos 3] [--only TEXT]
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import gco
import numpy as np
from reporting import header, row
from scipy.cluster.vq import kmeans2
from skimage import color, data, transform

import graphseg as gs

# gco takes 32-bit terms of at most ten million. Both solvers get the same integers.
SCALE = 1000


class Energy(NamedTuple):
    graph: gs.Graph
    unary: np.ndarray
    table: np.ndarray
    seeds: np.ndarray | None = None

    def of(self, labels):
        graph = self.graph
        on_edges = graph.weights * self.table[labels[graph.tails], labels[graph.heads]]
        return self.unary[np.arange(len(labels)), labels].sum() + on_edges.sum()


def grid(shape, weights):
    """Join axis neighbours, with weights that are a function of the two arrays of ends."""
    index = np.arange(shape[0] * shape[1]).reshape(shape[:2])
    tails = np.r_[index[:-1].flat, index[:, :-1].flat]
    heads = np.r_[index[1:].flat, index[:, 1:].flat]
    return gs.Graph.from_edges(index.size, tails, heads, weights(tails, heads).round().astype(int))


def contrast_graph(lab, strength):
    """The weights fall with contrast (Boykov and Jolly)."""
    pixels = lab.reshape(-1, 3)

    def weights(tails, heads):
        contrast = ((pixels[tails] - pixels[heads]) ** 2).sum(axis=1)
        return strength * (0.1 + np.exp(-contrast / (2 * contrast.mean())))

    return grid(lab.shape, weights)


def steps(n_labels):
    return abs(np.subtract.outer(np.arange(n_labels), np.arange(n_labels)))


def potts(n_labels):
    return steps(n_labels).clip(max=1)


def palette(lab, n_labels):
    """A label is a colour, and a pixel pays its distance from it, in units of the mean least."""
    pixels = lab.reshape(-1, 3)
    centres, _ = kmeans2(pixels[::37], n_labels, minit="++", seed=0)
    distance = np.linalg.norm(pixels[:, None] - centres, axis=2)
    return centres, (SCALE * distance / distance.min(axis=1).mean()).round()


def colours(lab, n_labels, smoothness):
    _, unary = palette(lab, n_labels)
    return Energy(contrast_graph(lab, smoothness * SCALE), unary, potts(n_labels))


def colour_distances(lab, n_labels):
    """An edge pays the distance between two colours, which is a metric with no order."""
    lab = lab[::2, ::2]
    centres, unary = palette(lab, n_labels)
    table = np.ceil(np.linalg.norm(centres[:, None] - centres, axis=2)).astype(int)
    return Energy(contrast_graph(lab, 2 * SCALE / table.mean()), unary, table)


def random_table(lab, n_labels):
    """The table is symmetric and 0 on its diagonal, but no metric."""
    lab = lab[::2, ::2]
    table = np.triu(np.random.default_rng(0).integers(1, 20, (n_labels, n_labels)), 1)
    return Energy(contrast_graph(lab, SCALE / 10), palette(lab, n_labels)[1], table + table.T)


def strokes(lab, n_labels):
    """The multiway cut: no terms, and a square of pinned pixels for each label."""
    lab, rng = lab[::2, ::2], np.random.default_rng(0)
    seeds = np.full(lab.shape[:2], -1)
    for label in range(n_labels):
        top, left = (rng.integers(side - 20) for side in seeds.shape)
        seeds[top : top + 20, left : left + 20] = label
    unary = np.zeros((seeds.size, n_labels))
    return Energy(contrast_graph(lab, SCALE), unary, potts(n_labels), seeds.ravel())


def inpainting(lab, table, weight):
    """Restore grey levels from noise, and across two bands where nothing is seen."""
    n_labels = len(table)
    clean = lab[::2, ::2, 0] / 100 * (n_labels - 1)
    noisy = np.round(clean + np.random.default_rng(0).normal(0, 2.5, clean.shape))
    unary = (noisy.clip(0, n_labels - 1)[..., None] - np.arange(n_labels)) ** 2
    unary[60:72, 20:140] = unary[20:140, 100:108] = 0
    graph = grid(clean.shape, lambda tails, _: np.full(len(tails), weight))
    return Energy(graph, unary.reshape(-1, n_labels), table)


def stereo(shrinking, truncation=4):
    """Middlebury's motorcycle: census costs, and a linear table that may be truncated."""
    left, right = (
        transform.downscale_local_mean(color.rgb2gray(view[:, :740]), shrinking)
        for view in data.stereo_motorcycle()[:2]
    )
    n_labels = 64 // shrinking

    def census(grey):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(grey, 2, "edge"), (5, 5))
        return windows < grey[..., None, None]

    own, other = census(left), census(right)
    unary = np.stack([(own != np.roll(other, d, 1)).sum((2, 3)) for d in range(n_labels)], -1)
    unary[:, np.less.outer(np.arange(left.shape[1]), np.arange(n_labels))] = 8
    graph = grid(left.shape, lambda u, v: np.where(abs(left.flat[u] - left.flat[v]) < 0.04, 4, 2))
    table = steps(n_labels).clip(max=truncation)
    return Energy(graph, unary.clip(max=12).reshape(-1, n_labels), table)


ON_PHOTOS = {
    "Potts, 8 labels": lambda lab: colours(lab, 8, 1),
    "Potts, 16 labels, smoother": lambda lab: colours(lab, 16, 4),
    "multiway cut of 8": lambda lab: strokes(lab, 8),
    "colour distances, 16 labels": lambda lab: colour_distances(lab, 16),
    "random table, 16 labels": lambda lab: random_table(lab, 16),
    "inpainting, truncated linear": lambda lab: inpainting(lab, steps(32).clip(max=10), 4),
    "inpainting, truncated quadratic": lambda lab: inpainting(lab, steps(32).clip(max=5) ** 2, 2),
    "inpainting, linear": lambda lab: inpainting(lab, steps(32), 4),
    "inpainting, quadratic": lambda lab: inpainting(lab, steps(32) ** 2, 1),
}


def with_gco(energy):
    """Make expansion moves if the table is a metric, and else swaps."""
    graph, unary, table, seeds = energy
    if seeds is not None:
        barred = (seeds[:, None] >= 0) & (seeds[:, None] != np.arange(len(table)))
        unary = np.where(barred, 2 * graph.strength, unary)
    is_metric = (table <= (table[:, :, None] + table).min(axis=1)).all()
    arrays = np.column_stack([graph.tails, graph.heads]), graph.weights, unary, table
    return gco.cut_general_graph(
        *(np.ascontiguousarray(array, np.int32) for array in arrays),
        algorithm="expansion" if is_metric else "swap",
        down_weight_factor=1,
    )


def with_graphseg(energy):
    return gs.partition(energy.graph, unary=energy.unary, pairwise=energy.table, seeds=energy.seeds)


def timed(solve, energy):
    began = time.process_time()
    return solve(energy), time.process_time() - began


def compare(energy):
    """Return our energy's excess over gco's, our gap, our time, and its ratio to gco's."""
    theirs, their_time = timed(with_gco, energy)
    result, our_time = timed(with_graphseg, energy)
    ours = energy.of(result.labels)
    excess = ours / energy.of(theirs) - 1
    return excess, 1 - result.lower_bound / ours, our_time, our_time / their_time


def span(values, form):
    ends = dict.fromkeys(f"{end:{form}}" for end in (min(values), max(values)))
    return " to ".join(ends).replace("-", "−")


def compile_kernels():
    lab = np.random.default_rng(0).random((240, 240, 3)) * 100
    for energy in colours(lab[:20], 3, 1), random_table(lab, 6), stereo(20, None):
        with_graphseg(energy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--photos", type=int, default=3)
    parser.add_argument("--only", nargs="*", default=[""], help="parts of the problems' names")
    arguments = parser.parse_args()
    files = sorted((arguments.data / "bsds/images" / arguments.split).glob("*.jpg"))
    photos = [color.rgb2lab(gs.read_image(file)) for file in files[: arguments.photos]]
    problems = {name: map(pose, photos) for name, pose in ON_PHOTOS.items()}
    problems["stereo, truncated linear, 16 and 32 labels"] = map(stereo, [4, 2])
    problems["stereo, linear, 16 labels"] = map(stereo, [4], [None])

    compile_kernels()
    header("problem", "energy relative to gco's", "proved gap", "seconds", "time relative to gco's")
    for name, energies in problems.items():
        if any(text in name for text in arguments.only):
            columns = np.transpose([compare(energy) for energy in energies])
            row(name, *map(span, columns, [".3%", ".3%", ".1f", ".2f"]))
