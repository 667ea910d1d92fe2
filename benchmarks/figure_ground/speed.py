"""Time and memory on one thread, once compiled."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from parts import seconds
from PIL import Image
from threadpoolctl import threadpool_limits

import graphseg as gs
from figure_ground.quality import grabcut
from training import datasets

METHODS = {
    "GrabCut": grabcut,
    "figure_ground": gs.figure_ground,
    "dinov2, first": partial(gs.figure_ground, model="dinov2", n_hypotheses=1),
    "dinov2": partial(gs.figure_ground, model="dinov2"),
    "superpixel_cut": gs.superpixel_cut,
}


def photos(data, chosen):
    """All methods get the same photos at full size: about six of each data set."""
    print("| seconds, and GrabCut's as a multiple | " + " | ".join(METHODS) + " |")
    print("|---" * (1 + len(METHODS)) + "|")
    for folder in ("bsds/images/val", "ecssd/test/images", "horses/images"):
        paths = datasets.photos(data / folder)
        images = [gs.read_image(path) for path in paths[:: len(paths) // 6][:6][chosen]]
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
        for method in METHODS.values():
            method(images[0][::4, ::4].copy())
        means = [
            np.mean([seconds(method, image) for image in images]) for method in METHODS.values()
        ]
        figures = " | ".join(f"{mean:.2f} ({means[0] / mean:.1f})" for mean in means)
        print(f"| {folder} ({len(images)}) | {figures} |", flush=True)


def large(data, chosen):
    """Each method runs in a new process, whose peak includes Python and the photo itself."""
    path = datasets.ecssd(data, "test")[0][0]
    for name in ("figure_ground", "dinov2", "superpixel_cut"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            took, gigabytes = pool.submit(_on_24_megapixels, name, path).result()
        print(f"{name}, 6000×4000, 10 hypotheses: {took:.1f} s, {gigabytes:.2f} GB")


def _on_24_megapixels(name, path):
    photo = Image.open(path).convert("RGB")
    with threadpool_limits(1):
        METHODS[name](np.asarray(photo))
        took = seconds(METHODS[name], np.asarray(photo.resize((6000, 4000))))
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
