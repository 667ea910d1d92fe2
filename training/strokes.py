"""Train the stroke classifier, on simulated corrections of both models' held-out answers.

python -m training.strokes DATA
"""

import argparse
from pathlib import Path

import numpy as np

from graphseg.image.figure.fitting import N_FOLDS, held_out
from graphseg.image.figure.hints import as_hints, resize_mask
from graphseg.image.figure.scene import as_scene
from graphseg.image.figure.strokes.fitting import fit_strokes
from graphseg.image.figure.superpixel_cut import PAPER_PIXELS
from graphseg.image.models.archive import SHIPPED, write_archive
from graphseg.image.models.model import STROKE_FORMAT_VERSION, as_model
from graphseg.image.picture import as_picture
from graphseg.image.regions import connected
from training import datasets
from training.mosaics import mosaic

OUTPUT = SHIPPED / "stroke_classifier.npz"
MODELS = (None, "dinov2")
# A user may want what is not salient. These show it any segment of a photo, or of a mosaic.
N_SEGMENTS, N_MOSAICS = 50, 70


def any_segments(labels, rng):
    """Pick one segment or two, the larger ones more often."""
    parts = connected(labels + 1)
    odds = np.sqrt(np.bincount(parts.ravel()))
    return np.isin(parts, rng.choice(len(odds), rng.integers(1, 3), p=odds / odds.sum()))


def examples(data, rng):
    """Yield scenes with their truths and folds, shuffled. Photos keep the models' own folds."""
    pairs = datasets.training_pairs(data)
    paths = datasets.bsds(data, "train")
    for index in rng.permutation(len(pairs) + N_SEGMENTS + N_MOSAICS).tolist():
        names = [MODELS[index % 2]]
        if index < len(pairs):
            (image, truth), names = datasets.read_pair(*pairs[index]), MODELS
        elif index < len(pairs) + N_SEGMENTS:
            image, truths = datasets.read_bsds(paths[index - len(pairs)])
            truth = any_segments(truths[0], rng)
        else:
            image, labels = mosaic(rng, 2, rng.choice([1, 3]))
            truth = any_segments(labels, rng)
        picture, fold = as_picture(image).shrunk(PAPER_PIXELS), index % N_FOLDS
        for name in names:
            scene = as_scene(picture, as_hints(picture), held_out(as_model(name), fold))
            yield scene, resize_mask(truth, picture.shape), fold


def retrain(data):
    network = fit_strokes(examples(data, np.random.default_rng(0)))
    write_archive(OUTPUT, STROKE_FORMAT_VERSION, {"strokes": network})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m training.strokes", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with bsds/, ecssd/ and horses/")
    retrain(parser.parse_args().data)
