"""Objects in micrographs, with markers and without, beside thresholds and watersheds."""

import collections

import numpy as np
from scipy import ndimage, sparse, spatial
from skimage import data as samples
from skimage import filters, measure, morphology, segmentation

import graphseg as gs
from training import scribbles
from training.micrographs import membranes, micrograph

from .scans import shipped

SEED = 1  # the model's constants were chosen on other draws
MIN_AREA = 12  # the peers drop smaller objects, as `segment` does


def ours(image, markers=None):
    return gs.segment(image, markers=markers, channel_axis=None)


def otsu(image):
    smooth = ndimage.gaussian_filter(image.astype(float), 1)
    labels = measure.label(smooth > filters.threshold_otsu(smooth))
    return measure.label(labels * (np.bincount(labels.ravel()) >= MIN_AREA)[labels])


def otsu_and_watershed(image):
    mask = otsu(image) > 0
    depths = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    return segmentation.watershed(
        -depths, measure.label(morphology.h_maxima(depths, 0.5)), mask=mask
    )


def n_found(truth, labels):
    """Count the true objects that some segment overlaps with an IoU over ½."""
    both = sparse.coo_array((np.ones(truth.size), (truth.ravel(), labels.ravel())))
    both.sum_duplicates()
    unions = (
        np.bincount(truth.ravel())[both.row] + np.bincount(labels.ravel())[both.col] - both.data
    )
    return np.count_nonzero((both.data > unions / 2) & (both.row > 0))


def micrographs(data, chosen):
    for n_axes, count in (2, 60), (3, 8):
        drawn = [micrograph(np.random.default_rng([SEED, i]), n_axes) for i in range(count)[chosen]]
        n_true = sum(len(np.unique(truth)) - 1 for _, truth in drawn)
        for method in ours, otsu, otsu_and_watershed:
            results = [(truth, method(image)) for image, truth in drawn]
            found = sum(n_found(*result) for result in results)
            made = sum(labels.max() for _, labels in results)
            print(
                f"{n_axes}-D, {n_true} nuclei: {method.__name__:20}{found} found in {made} segments"
            )

    nuclei = gs.read_image(shipped("mahotas", "demos/data/nuclear.png"))[..., 0]
    real = {
        "nuclei": nuclei,
        "half size": nuclei[::2, ::2],
        "coins": samples.coins(),
        "cell": samples.cell(),
    }
    for name, image in real.items():
        plain, inverted, tiled = (ours(x).max() for x in (image, 255 - image, _mirrored(image)))
        print(
            f"{name:10} {plain} segments, {inverted} inverted, {tiled / 16:.1f} a copy if mirrored "
            f"16 times; Otsu's threshold {otsu(image).max()}"
        )


def _mirrored(image):
    return np.pad(image, [(0, 3 * length) for length in image.shape], "symmetric")


def nearest_mean(image, markers):
    smooth = ndimage.gaussian_filter(image, 1)
    means = ndimage.mean(smooth, markers, range(1, markers.max() + 1))
    return 1 + spatial.KDTree(means[:, None]).query(smooth[..., None])[1]


def edge_watershed(image, markers):
    return segmentation.watershed(ndimage.gaussian_gradient_magnitude(image, 1.5), markers)


def darkness_watershed(image, markers):
    return segmentation.watershed(-ndimage.gaussian_filter(image, 1.5), markers)


def _dots(rng, truth, counts):
    """Mark each label with so many dots, at random in its deeper half."""
    depths = scribbles.depths(truth)
    centres = np.zeros_like(truth)
    for label, count in enumerate(counts, 1):
        own = truth == label
        centres.flat[
            rng.choice(np.flatnonzero(own & (depths >= np.median(depths[own]))), count)
        ] = label
    return truth * (segmentation.expand_labels(centres, 2) == truth)


def marked(data, chosen):
    """Score the mean IoU of the labels but the first."""
    methods = ours, nearest_mean, edge_watershed, darkness_watershed
    scores = collections.defaultdict(list)
    for draw in range(20)[chosen]:
        rng = np.random.default_rng([SEED, draw])
        stained, nuclei = micrograph(rng)
        section, is_wall, cells = membranes(rng)
        tasks = {
            "nuclei as a class": (stained, nuclei > 0, 10, 10),
            "membranes as a class": (section, is_wall, 10, 10),
            "a label for each nucleus": (stained, nuclei, 10, 1),
            "a label for each cell": (section, cells, 1, 1),
        }
        for name, (image, truth, n_first, n_others) in tasks.items():
            truth = 1 + np.unique(truth, return_inverse=True)[1].reshape(image.shape)
            labels = range(2, truth.max() + 1)
            markers = _dots(rng, truth, [n_first] + [n_others] * len(labels))
            results = [method(image, markers) for method in methods]
            scores[name].append(
                [np.mean([gs.metrics.iou(x == k, truth == k) for k in labels]) for x in results]
            )
    print(", ".join(method.__name__ for method in methods))
    for name, rows in scores.items():
        leads = [row[0] - max(row[1:]) for row in rows]
        print(f"{name:26}{np.mean(rows, axis=0).round(3)}, least lead {min(leads):.3f}")
