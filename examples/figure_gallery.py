"""Draw what `figure_ground` finds, with no clicks, in photos that come with scikit-image.

python examples/figure_gallery.py [figures.jpg] [--failures] [--pretrained]
"""

import argparse

import numpy as np
from PIL import Image, ImageOps
from skimage import data

import graphseg as gs
from graphseg.image.drawing import overlay

HEIGHT = 240
GAP = 6


def column(photo, models):
    """The photo above the first hypothesis of each model."""
    figures = [gs.figure_ground(photo, model=model, n_hypotheses=1)[0].mask for model in models]
    size = (round(HEIGHT * photo.shape[1] / photo.shape[0]), HEIGHT)
    drawn = [photo, *(overlay(photo, figure) for figure in figures)]
    panels = [Image.fromarray(panel).convert("RGB") for panel in drawn]
    return np.vstack([ImageOps.expand(panel.resize(size), GAP, "white") for panel in panels])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", nargs="?", default="figures.jpg")
    parser.add_argument("--failures", action="store_true", help="show photos that it gets wrong")
    parser.add_argument("--pretrained", action="store_true", help='add a row for model="dinov2"')
    options = parser.parse_args()
    models = [None, "dinov2"] if options.pretrained else [None]
    if options.failures:
        photos = [data.rocket(), data.chelsea()]
    else:
        photos = [data.astronaut(), data.coffee(), data.camera(), data.coins()]
    gallery = np.hstack([column(photo, models) for photo in photos])
    Image.fromarray(gallery).save(options.output, quality=88)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
