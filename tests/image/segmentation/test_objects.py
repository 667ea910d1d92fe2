"""Objects in micrographs: blurred, textured, unevenly lit, dark or bright, and touching."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data, segmentation

import graphseg as gs
from graphseg import metrics


def grain(shape, sigma, blur=0):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), blur)
    return sigma * field / field.std()


def discs(count, radius=9, pitch=32):
    """Label count × count discs in rows."""
    y, x = np.indices((count * pitch,) * 2)
    is_inside = np.hypot(y % pitch - pitch / 2, x % pitch - pitch / 2) < radius
    return is_inside * (1 + y // pitch * count + x // pitch)


def stained(truth, blur=2):
    brightness = np.append(0, np.linspace(30, 90, truth.max()))
    return ndimage.gaussian_filter(brightness[truth], blur)


def assert_found(labels, truth, n_others=1):
    """Each object is a segment, and there are so many other segments."""
    for name in range(1, truth.max() + 1):
        own = np.bincount(labels[truth == name]).argmax()
        assert metrics.iou(labels == own, truth == name) > 0.65
    assert labels.max() == truth.max() + n_others


@pytest.mark.parametrize("sign", [1, -1])
def test_blurred_nuclei_are_found_under_uneven_light_and_correlated_noise(sign):
    truth = discs(5)
    image = stained(truth) + np.linspace(0, 100, len(truth)) + grain(truth.shape, 3, blur=1)
    assert_found(gs.segment(sign * image), truth)


def test_large_nuclei_hardly_above_the_noise_are_found():
    truth = discs(3, radius=20, pitch=70)
    assert_found(
        gs.segment(ndimage.gaussian_filter(1.0 * (truth > 0), 2) + grain(truth.shape, 0.8)), truth
    )


def test_blurred_noise_alone_is_one_segment():
    assert gs.segment(grain((200, 200), 1, blur=2)).max() == 1


def test_dark_and_bright_objects_are_found_together():
    truth = discs(4)
    image = ndimage.gaussian_filter(np.sign(truth) * (-1.0) ** truth, 2)
    assert_found(gs.segment(image + grain(truth.shape, 0.04)), truth)


@pytest.mark.parametrize("spot", [0, 1.6])
def test_a_spot_within_a_nucleus_is_part_of_it(spot):
    truth = discs(3, radius=16, pitch=50)
    image = stained(truth, blur=0) * np.where(discs(3, radius=4, pitch=50), spot, 1)
    assert_found(gs.segment(ndimage.gaussian_filter(image, 2) + grain(truth.shape, 3)), truth)


def test_nuclei_are_found_within_a_well():
    truth = np.pad(discs(3), 52)
    is_well = np.hypot(*np.indices(truth.shape) - 100) < 72
    image = ndimage.gaussian_filter(200.0 * is_well, 2) + stained(truth) + grain(truth.shape, 2)
    assert_found(gs.segment(image), truth, n_others=2)


@pytest.mark.parametrize("shape", [(70, 90), (36, 36, 60)])
def test_touching_nuclei_part_at_their_neck(shape):
    places = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2
    shift = 8 * np.eye(len(shape))[-1]
    left, right = (np.linalg.norm(places + move, axis=-1) for move in (shift, -shift))
    truth = (np.minimum(left, right) < 10) * (1 + (right < left))
    image = ndimage.gaussian_filter(50.0 * (truth > 0), 1) + grain(shape, 3)
    assert_found(gs.segment(image, channel_axis=None), truth)


def test_a_network_of_vessels_is_not_parted():
    y, x = np.indices((200, 200))
    vessels = (abs(y - 100) < 4) | (abs(x % 66 - 33) < 4)
    vessels &= np.maximum(abs(y - 100), abs(x - 100)) < 85
    labels = gs.segment(ndimage.gaussian_filter(50.0 * vessels, 1) + grain(y.shape, 3))
    assert metrics.iou(labels == labels[100, 99], vessels) > 0.85


def test_a_real_cell_leaves_its_smooth_ground_whole():
    labels = gs.segment(data.cell()[200:550, 150:])
    assert labels.max() <= 3 and 10_000 < np.count_nonzero(labels == labels[175, 280]) < 14_000


def test_real_coins_are_found_however_they_are_stored():
    file = io.BytesIO()
    Image.fromarray(data.coins()).save(file, "JPEG", quality=90)
    for image in data.coins(), 255 - data.coins(), np.asarray(Image.open(file)):
        areas = np.bincount(gs.segment(image).ravel())[1:]
        assert np.count_nonzero((areas > 900) & (areas < 3500)) == 24
        assert len(areas) < 30


def test_a_wider_field_has_the_same_nuclei():
    truth = discs(3)
    image = stained(truth) + grain(truth.shape, 3, blur=1)
    assert gs.segment(np.tile(image, (4, 4))).max() == 16 * 9 + 1


def test_the_tree_keeps_the_clearest_nuclei_longest():
    truth = discs(3)
    labels = gs.merge_tree(stained(truth) + grain(truth.shape, 2)).cut(4)
    assert_found(labels, (truth - 6).clip(0))


def centres(truth):
    markers = np.zeros_like(truth)
    for name, place in enumerate(
        ndimage.center_of_mass(truth, truth, range(1, truth.max() + 1)), 1
    ):
        markers[tuple(np.round(place).astype(int))] = name
    return markers


def test_a_label_for_each_of_over_a_thousand_nuclei():
    truth = discs(33, radius=4.5, pitch=15)
    markers = np.where(centres(truth), truth + 1, 0)
    markers[0, 0] = 1
    labels = gs.segment(stained(truth, blur=1) + grain(truth.shape, 3), markers=markers)
    assert (labels == truth + 1).mean() > 0.95


def test_labels_meet_on_the_membranes_between_cells():
    y, x = np.indices((120, 120))
    cells = 1 + y // 30 * 4 + (x + 5 * np.sin(y / 9)).clip(0, 119).astype(int) // 30
    walls = ndimage.binary_dilation(segmentation.find_boundaries(cells), iterations=2)
    image = ndimage.gaussian_filter(-60.0 * walls, 1) + grain(y.shape, 12, blur=1.5)
    assert (gs.segment(image, markers=centres(cells)) == cells).mean() > 0.92
