"""Train the edge classifiers of `segment`, on BSDS train and made-up mosaics.

python -m training.edges DATA
"""

import argparse
from pathlib import Path

import joblib
import numpy as np

from graphseg.image.aggregation.fitting import as_example, fit_edge_classifier
from graphseg.image.models.archive import SHIPPED, write_archive
from graphseg.image.models.model import EDGE_FORMAT_VERSION
from graphseg.image.picture import as_picture
from graphseg.image.regions import connected
from training import datasets
from training.mosaics import mosaic

OUTPUT = SHIPPED / "edge_classifiers.npz"
N_MOSAICS = 300
MOSAIC_WEIGHT = 0.5
# The spatial axes and channels of the mosaics, for each classifier.
FORMS = {"photo": [(2, 1), (2, 3)], "plain": [(2, 2), (2, 5), (2, 12), (3, 1), (3, 1), (3, 3)]}


def example(image, truths, weight=1):
    return as_example(as_picture(image, channel_axis=-1), truths, weight)


def photo_example(path):
    return example(*datasets.read_bsds(path))


def plain_example(path):
    """Pass a photo off, at half its size, as a grey volume of one plane or as bands."""
    image, truths = datasets.read_bsds(path)
    image = image[:-1, :-1].reshape(image.shape[0] // 2, 2, -1, 2, 3).mean(axis=(1, 3))
    truths = [truth[:-1:2, :-1:2] for truth in truths]
    grey = image.mean(axis=-1, keepdims=True)
    if int(path.stem) % 3 == 0:
        return example(grey[None], [truth[None] for truth in truths])
    return example(np.dstack([image, grey]), truths)


def mosaic_example(seed, kind):
    image, labels = mosaic(np.random.default_rng(seed), *FORMS[kind][seed % len(FORMS[kind])])
    return example(image, [connected(labels + 1)], MOSAIC_WEIGHT)


def examples_of(kind, data, memory):
    from_path = memory.cache(photo_example if kind == "photo" else plain_example)
    made_up = [memory.cache(mosaic_example)(seed, kind) for seed in range(N_MOSAICS)]
    return [*map(from_path, datasets.bsds(data, "train")), *made_up]


def retrain(data, output=OUTPUT, cache=None):
    memory = joblib.Memory(cache, verbose=0)
    networks = {kind: fit_edge_classifier(examples_of(kind, data, memory)) for kind in FORMS}
    write_archive(output, EDGE_FORMAT_VERSION, networks)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds bsds/")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    parser.add_argument("--cache", type=Path, help="a folder to keep the examples in between runs")
    options = parser.parse_args()
    retrain(options.data, options.output, options.cache)


if __name__ == "__main__":
    main()
