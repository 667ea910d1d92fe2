import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage import data, segmentation

import graphseg as gs
from graphseg import metrics
from graphseg.image.aggregation import felzenszwalb_layers, mean_shift_layers
from graphseg.image.superpixels.mean_shift import find_modes
from graphseg.spectral.transfer import transfer_eigenpairs

STEP = np.repeat([[1] * 11 + [2] * 13], 24, axis=0)
GREY = np.where(STEP == 1, 60, 180).astype(np.uint8)
RGB = np.dstack([GREY] * 3)
PHOTO = data.astronaut()[::6, ::6]


def test_the_graph_is_the_papers():
    # Steps of 0.1, 0.6 and 0.2: the middle link is the strongest of neither end.
    bands = np.dstack([[[0, 0.1, 0.7, 0.9]]] * 5)
    layers = [[[0, 7, 40, 1000]], [[1, 1, 2, 2]]]
    graph = gs.bipartite_graph(bands, layers, alpha=0.25, beta=3, channel_axis=-1)
    first, last, lone = np.exp(-3 * np.array([0, 0.2, 1])) + 1e-5
    expected = [
        [0.25, 0, 0, 0, 0.25, 0],
        [0, 0.25, 0, 0, 0.25, 0],
        [0, 0, 0.25, 0, 0, 0.25],
        [0, 0, 0, 0.25, 0, 0.25],
        [1, first, 0, 0, 0, 0],
        [first, 1, 0, 0, 0, 0],
        [0, 0, 1, last, 0, 0],
        [0, 0, last, 1, 0, 0],
        [0, 0, 0, 0, 1, lone],
        [0, 0, 0, 0, lone, 1],
    ]
    assert graph.matrix.toarray() == pytest.approx(np.array(expected), rel=1e-3)


def test_sas_is_k_means_on_the_pixels_rows_from_a_farthest_first_start():
    pairs = transfer_eigenpairs(gs.bipartite_graph(PHOTO), 9)
    rows = pairs.row_vectors[: PHOTO.size // 3]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    centres = rows[:1]
    while len(centres) < 9:
        centres = np.vstack([centres, rows[cdist(rows, centres).min(axis=1).argmax()]])
    for _ in range(30):
        nearest = cdist(rows, centres).argmin(axis=1)
        centres = np.array([rows[nearest == k].mean(axis=0) for k in range(9)])
    labels = gs.sas(PHOTO / 255, 9)
    assert metrics.voi(labels, nearest.reshape(labels.shape)) == 0


def test_a_seed_starts_from_another_pixel():
    layers = felzenszwalb_layers(data.astronaut()[::4, ::4])
    runs = [
        gs.sas(data.astronaut()[::4, ::4], 12, layers=layers, rng=seed) for seed in (0, 0, 1, 2, 3)
    ]
    assert (runs[0] == runs[1]).all() and any((runs[0] != other).any() for other in runs[2:])


@pytest.mark.parametrize("image", [GREY, RGB, RGB / 255, RGB.astype(np.uint16) * 257])
def test_a_step_gives_its_two_sides(image):
    assert (gs.sas(image, 2) == STEP).all()


def test_bands_volumes_and_masks_are_taken():
    assert (gs.sas(np.dstack([GREY] * 5), 2, channel_axis=-1) == STEP).all()
    assert (gs.sas(np.stack([GREY] * 5), 2, channel_axis=None) == STEP).all()
    mask = np.ones((24, 24), bool)
    mask[:3, 5:15] = False
    assert (gs.sas(np.where(mask, GREY, np.nan), 2, mask=mask) == STEP * mask).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 30), (20, 30)])
def test_one_colour_is_one_segment(shape):
    assert (gs.sas(np.full(shape, 90), 3) == 1).all()


def test_layers_may_be_labels_or_functions():
    def slic(image):
        return segmentation.slic(image, 40)

    made = [slic(PHOTO.astype(np.float32) / 255), *felzenszwalb_layers(PHOTO)]
    given = gs.bipartite_graph(PHOTO, [slic, felzenszwalb_layers])
    assert given.shape[1] == sum(layer.max() for layer in made)
    assert (given.matrix != gs.bipartite_graph(PHOTO, made).matrix).nnz == 0


def test_a_large_image_is_cut_small_and_enlarged(monkeypatch):
    step = np.kron(STEP, np.ones((12, 12), int))
    # At the real limit, this takes a quarter of a minute.
    monkeypatch.setattr(sys.modules[gs.sas.__module__], "MAX_SAS_PIXELS", step.size // 2)
    assert metrics.covering(gs.sas(100 * step, 2), step) > 0.97


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"alpha": 0}, "alpha"),
        ({"beta": np.nan}, "beta"),
        ({"layers": []}, "at least one"),
        ({"layers": [STEP[:5]]}, "shape"),
        ({"layers": [STEP / 2]}, "integer"),
    ],
)
def test_bad_options_are_refused(options, word):
    with pytest.raises(ValueError, match=word):
        gs.sas(GREY, 2, **options)


def test_mean_shift_finds_noisy_plateaus():
    quarters = np.kron([[0, 1], [2, 3]], np.ones((20, 25), int))
    palette = np.array([[0.7, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.7], [0.6, 0.6, 0.6]])
    image = palette[quarters] + np.random.default_rng(0).normal(0, 0.01, (40, 50, 3))
    for layer in mean_shift_layers(image):
        assert (layer == quarters + 1).all()


@pytest.mark.parametrize("shape", [(9, 31), (5, 6, 23)])
def test_a_mode_is_where_plain_mean_shift_ends(shape):
    # Nothing can claim the first pixel, so its path is followed to the end.
    rng = np.random.default_rng(1)
    colours = 0.9 * rng.random((*shape, 3))
    weights = rng.random(shape)
    places = np.stack(np.indices(shape), axis=-1) / 4
    points = np.concatenate([places, colours], axis=-1).reshape(weights.size, -1)
    point = points[0]
    step = np.inf
    while step >= 0.01:
        squares = (points - point) ** 2
        inside = (squares[:, :-3].sum(axis=1) < 1) & (squares[:, -3:].sum(axis=1) < 1)
        mean = np.average(points[inside], axis=0, weights=weights.ravel()[inside])
        step = ((mean - point) ** 2).sum()
        point = mean
    mode = find_modes(colours, weights, 4, np.inf).reshape(-1, 3)[0]
    assert mode == pytest.approx(point[-3:], abs=1e-3)
