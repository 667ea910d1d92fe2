"""Fine structure at full resolution, each case beside the simplest baseline that suits it.

The images are generated, but for the brain. Each case runs in a process of its own, for its memory.
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import ndimage, spatial
from skimage import filters, segmentation

import graphseg as gs
from graphseg import metrics

from .scans import brain, shipped, strokes


def vessel(side=256):
    z, y, x = np.ogrid[:side, :side, :side]
    truth = np.hypot(y - side / 2 - 25 * np.sin(z / 30), x - side / 2 - z / 8) <= 2.5
    volume = 100 * truth + np.random.default_rng(1).standard_normal(truth.shape, np.float32) * 10
    markers = np.zeros(truth.shape, np.uint8)
    markers[40:46][truth[40:46]] = 1
    markers[60, 5, 5:-5] = 2

    def threshold():
        return 2 - (volume > (volume[markers == 1].mean() + volume[markers == 2].mean()) / 2)

    ours = {"image": volume, "markers": markers, "channel_axis": None}
    return ours, threshold, lambda labels: metrics.iou(labels == 1, truth)


def tissues(seed):
    scan, truth = brain(step=1)
    markers = strokes(truth, seed)

    def nearest_mean():
        return 1 + np.argmin([abs(scan - scan[markers == k].mean()) for k in (1, 2, 3)], axis=0)

    def score(labels):
        return np.mean([metrics.iou(labels == k, truth == k) for k in (2, 3)])

    return {"image": scan, "markers": markers, "channel_axis": None}, nearest_mean, score


def nuclei():
    """Balls of unequal size and brightness that press into each other, with seeds off centre."""
    rng = np.random.default_rng(1)
    shape = (50, 130, 130)
    balls = []
    while len(balls) < 50:
        centre = rng.uniform(10, np.subtract(shape, 10))
        radius = rng.uniform(7, 14)
        gaps = [np.linalg.norm(centre - other) / (radius + own) for other, own in balls]
        if not gaps or 0.75 < min(gaps) < 0.95:
            balls.append((centre, radius))
    places = np.moveaxis(np.indices(shape), 0, -1)
    powers = np.array([((places - c) ** 2).sum(axis=-1) - r**2 for c, r in balls], np.float32)
    mask = powers.min(axis=0) < 0
    markers = np.zeros(shape, int)
    truth = (1 + powers.argmin(axis=0)) * mask
    texture = 60 * ndimage.gaussian_filter(rng.standard_normal(shape), 1.5)
    clean = ndimage.gaussian_filter((rng.uniform(80, 120, 51)[truth] + texture) * mask, 1)
    for label, (centre, radius) in enumerate(balls, 1):
        markers[tuple((centre + rng.uniform(-0.25, 0.25, 3) * radius).astype(int))] = label

    def f1(labels):
        """A nucleus is found if its label's IoU is over 0.9."""
        return np.mean([metrics.iou(labels == k, truth == k) > 0.9 for k in range(1, 51)])

    def watershed():
        return segmentation.watershed(-ndimage.distance_transform_edt(mask), markers, mask=mask)

    image = clean + rng.normal(0, 8, shape)
    return {"image": image, "markers": markers, "mask": mask, "channel_axis": None}, watershed, f1


def fields(side=3000, count=2000, is_counted=True):
    rng = np.random.default_rng(1)
    cells = spatial.KDTree(rng.uniform(0, side, (count, 2)))
    truth = np.array([cells.query(np.c_[np.full(side, y), :side])[1] for y in range(side)], "i4")
    bands = rng.uniform(500, 4000, (count, 5)).astype(np.float32)[truth]
    bands += 30 * rng.standard_normal(bands.shape, np.float32)

    def felzenszwalb():
        warnings.simplefilter("ignore")  # it doubts that five channels are meant
        return segmentation.felzenszwalb(bands / 4000, scale=30, sigma=0, min_size=50)

    ours = {"image": bands, "n_segments": count if is_counted else None, "channel_axis": -1}
    return ours, felzenszwalb, lambda labels: metrics.covering(labels, truth)


def implant():
    scan = np.random.default_rng(1).normal(40, 6, (256, 256))
    organ = np.hypot(*(np.indices(scan.shape) - 140)) < 50
    scan[organ] += 40
    clipped = scan.copy()
    scan[20:26, 20:26] = 3071

    def otsu_without_the_implant():
        return clipped > filters.threshold_otsu(clipped)

    return {"image": scan}, otsu_without_the_implant, lambda x: metrics.iou(x == x[140, 140], organ)


def mirrored(side):
    """Nobody has labelled these nuclei, so the score is the segments for each copy of the field."""
    field = gs.read_image(shipped("mahotas", "demos/data/nuclear.png"))[::2, ::2, 0]
    image = np.pad(field, [(0, side - length) for length in field.shape], "symmetric")

    def threshold():
        return ndimage.label(image > filters.threshold_otsu(image))[0]

    return {"image": image}, threshold, lambda labels: labels.max() * field.size / image.size


def cells(side, pitch=18):
    """Discs in rows, with a label for each and one for the ground."""
    y, x = np.ogrid[:side, :side]
    is_cell = (y % pitch - pitch // 2) ** 2 + (x % pitch - pitch // 2) ** 2 < 40
    image = 80 * is_cell.astype(np.uint8) + np.random.default_rng(1).integers(
        30, size=(side, side), dtype=np.uint8
    )
    markers = np.zeros((side, side), np.int32)
    centres = markers[pitch // 2 :: pitch, pitch // 2 :: pitch]
    centres[:] = 2 + np.arange(centres.size).reshape(centres.shape)
    markers[0] = 1

    def watershed():
        return segmentation.watershed(filters.sobel(image), markers)

    def score(labels):
        truth = np.where(
            is_cell, markers[y - y % pitch + pitch // 2, x - x % pitch + pitch // 2], 1
        )
        return (labels == truth).mean()

    return {"image": image, "markers": markers}, watershed, score


WIDE_CASES = {
    "nuclei mirrored to 1,500², per copy": (mirrored, 1500),
    "nuclei mirrored to 6,000², per copy": (mirrored, 6000),
    "110,889 marked cells in 5,994², accuracy": (cells, 5994),
}
CASES = {
    "a vessel in 119³, IoU": (vessel, 119),
    "a vessel in 256³, IoU": (vessel, 256),
    **{f"the 1 mm brain, draw {seed}, IoU": (tissues, seed) for seed in (7, 8, 9)},
    "50 touching nuclei, F1": (nuclei,),
    "200 fields in 949², no k, covering": (fields, 949, 200, False),
    "2,000 fields in 3,000², no k, covering": (fields, 3000, 2000, False),
    "the same with k": (fields, 3000, 2000, True),
    "an organ beside an implant, IoU": (implant,),
}


def _run(make, *arguments):
    for shape in (9, 9, 9), (9, 9, 5):  # compiles
        small = np.random.default_rng(0).random(shape)
        axis = -1 if shape[-1] == 5 else None
        markers = np.zeros(shape[:axis], int)
        small[4:] += 9
        markers.flat[[0, 1, -1]] = 1, 2, 3
        gs.segment(small, channel_axis=axis)
        gs.segment(small, markers=markers, channel_axis=axis)
    ours, baseline, score = make(*arguments)
    start = time.perf_counter()
    labels = gs.segment(**ours)
    middle = time.perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    theirs = baseline()
    end = time.perf_counter()
    return (
        f"{score(labels):.3f} in {middle - start:.1f} s and {peak:.1f} GB; "
        f"{baseline.__name__} {score(theirs):.3f} in {end - middle:.1f} s"
    )


def wide(data, chosen):
    structure(data, chosen, WIDE_CASES)


def structure(data, chosen, cases=CASES):
    for name, case in list(cases.items())[chosen]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(f"{name:42}{pool.submit(_run, *case).result()}", flush=True)
