import attrs
import numpy as np
import pytest
from skimage import data

import graphseg as gs
from graphseg import metrics
from graphseg.image.picture import as_picture

QUARTERS = np.kron([[3, 900], [41, 7]], np.ones((32, 32), int))
STEP = np.tile(np.arange(24) >= 11, (24, 1))


def clicks(shape, places):
    markers = np.zeros(shape, int)
    for place, label in places.items():
        markers[place] = label
    return markers


def noisy(image, sigma):
    return image + np.random.default_rng(0).normal(0, sigma, image.shape)


def discs(shape, centres, radius):
    places = np.moveaxis(np.indices(shape), 0, -1)
    return [np.linalg.norm(places - centre, axis=-1) < radius for centre in centres]


@pytest.mark.parametrize("n_channels", [1, 3, 6])
def test_one_click_labels_each_quarter_with_the_callers_number(n_channels):
    shades = np.kron([[0, 1], [2, 3]], np.ones((32, 32), int))
    colours = np.array([np.roll([0.1, 0.9, 0.6, 0.35], n) for n in range(n_channels)]).T
    markers = clicks(QUARTERS.shape, {(2, 2): 3, (29, 35): 900, (60, 28): 41, (50, 50): 7})
    labels = gs.segment(noisy(colours[shades], 0.03), markers=markers, channel_axis=-1)
    assert labels.dtype == np.int32
    assert (labels == QUARTERS).mean() > 0.99


def test_strokes_spread_over_the_things_of_a_photo():
    markers = np.zeros((171, 171), int)
    markers[8, 30:45] = markers[40:70, 112] = 1
    markers[25:50, 75] = 2
    markers[100:150, 30] = markers[125, 30:85] = 3
    markers[150, 115:150] = 4
    labels = gs.segment(data.astronaut()[::3, ::3], markers=markers)
    wall, face, suit, helmet = (40, 42), (40, 67), (160, 50), (160, 135)
    assert [labels[spot] for spot in (wall, face, suit, helmet)] == [1, 2, 3, 4]


@pytest.mark.parametrize("shape", [(60, 90), (16, 30, 45)])
def test_an_unmarked_object_joins_the_class_that_it_looks_like(shape):
    places = [(0.5, 0.25, 0.2), (0.5, 0.7, 0.5), (0.5, 0.3, 0.8)]
    centres = np.array(places)[:, -len(shape) :] * shape
    marked, twin, other = discs(shape, centres, shape[-1] / 8)
    truth = 1 + (marked | twin) + 2 * other
    markers = clicks(shape, {(0,) * len(shape): 1})
    markers[tuple(centres[0].astype(int))] = 2
    markers[tuple(centres[2].astype(int))] = 3
    image = noisy(np.array([0, 0.1, 0.9, 0.5])[truth], 0.02)
    labels = gs.segment(image, markers=markers, channel_axis=None)
    assert (labels[twin] == 2).mean() > 0.95
    assert (labels == truth).mean() > 0.99


def test_objects_that_look_alike_keep_their_own_labels():
    left, right = discs((50, 90), [(25, 22), (25, 66)], 15)
    markers = clicks(left.shape, {(2, 2): 1, (25, 22): 2, (25, 66): 3})
    labels = gs.segment(noisy(0.2 + 0.6 * (left | right), 0.02), markers=markers)
    assert (labels == 1 + left + 2 * right).mean() > 0.99


def test_markers_with_no_edge_between_them_meet_half_way():
    labels = gs.segment(np.zeros((20, 40)), markers=clicks((20, 40), {(10, 4): 1, (10, 25): 2}))
    assert (labels == 1 + (np.arange(40) >= 15)).all()


def test_an_object_too_small_for_a_leaf_is_found_from_its_marker():
    volume = np.zeros((20, 40, 40))
    volume[9:11, 20:22, 20] = 1
    markers = clicks(volume.shape, {(0, 0, 0): 1, (9, 20, 20): 2})
    assert (gs.segment(volume, markers=markers, channel_axis=None) == 1 + volume).all()


def test_nearness_follows_the_spacing_which_a_picture_may_declare():
    flat = np.zeros((9, 9, 9))
    markers = clicks(flat.shape, {(4, 0, 0): 1, (0, 8, 0): 2})
    declared = attrs.evolve(as_picture(flat, channel_axis=None), spacing=(2.5, 0.5, 0.5))
    thick = gs.segment(flat, markers=markers, spacing=(5, 1, 1), channel_axis=None)
    cubic = gs.segment(flat, markers=markers, channel_axis=None)
    assert (cubic[0, 0, 0], thick[0, 0, 0]) == (1, 2)
    assert (gs.segment(declared, markers=markers) == thick).all()
    assert (gs.segment(declared, markers=markers, spacing=(3, 3, 3)) == cubic).all()


def test_features_carry_a_label_to_where_the_image_shows_nothing():
    stripes = np.tile(np.arange(60) // 15 % 2, (40, 1))
    markers = clicks(stripes.shape, {(20, 2): 1, (20, 18): 2})
    labels = gs.segment(noisy(np.zeros(stripes.shape), 1), markers=markers, features=stripes)
    assert (labels == 1 + stripes).mean() > 0.98


def test_an_area_that_the_mask_cuts_off_is_labelled_too():
    mask = np.ones(STEP.shape, bool)
    mask[12] = False
    markers = clicks(STEP.shape, {(2, 2): 5, (2, 20): 6, (12, 20): 5})
    assert (gs.segment(STEP, markers=markers, mask=mask) == (5 + STEP) * mask).all()


def test_thin_strokes_survive_shrinking(large_photo):
    photo, disc = large_photo
    markers = clicks(disc.shape, {(280, 281): 8, (7, 790): 2})
    labels = gs.segment(photo, markers=markers)
    assert metrics.iou(labels == 8, disc) > 0.998
    assert np.unique(labels).tolist() == [2, 8]


@pytest.mark.parametrize(
    ("kind", "label"), [(np.uint8, 255), (float, 70_000), (np.uint64, 2**40), (bool, 1)]
)
def test_labels_of_any_type_keep_their_value(kind, label):
    labels = gs.segment(STEP, markers=clicks(STEP.shape, {(0, 0): 1, (0, 23): label}).astype(kind))
    assert (labels == np.where(STEP, label, 1)).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"markers": np.ones((3, 3), int)}, r"shape \(24, 24\)"),
        ({"markers": np.full((24, 24), "a")}, "must be labels"),
        ({"markers": 0 * STEP}, "at least one label"),
        ({"markers": 2 * STEP - 1}, "not -1; leave pixels out with mask="),
        ({"markers": STEP / 2}, "whole numbers.*not 0.5"),
        ({"markers": np.where(STEP, np.nan, 1)}, "not nan"),
        ({"markers": 1 + STEP, "mask": STEP}, "marker 1 lies only on pixels that have no data"),
        ({"markers": 1 + STEP, "n_segments": 2}, "not both"),
        ({"markers": 1 + STEP, "spacing": (1, 0)}, "spacing must be"),
    ],
)
def test_bad_markers_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        gs.segment(STEP, **arguments)


def test_a_scan_takes_more_labels_than_a_photo():
    markers = np.arange(1600).reshape(40, 40)
    assert (gs.segment(np.eye(40), markers=markers) == markers)[markers > 0].all()
    with pytest.raises(ValueError, match="1000 labels, not 1599; say model='scan'"):
        gs.segment(np.eye(40), markers=markers, model="photo")


def test_faint_cells_are_found_beside_a_glare():
    centres = [(y, x) for y in (30, 75, 120) for x in (30, 75, 120)]
    *cells, glare = discs((150, 150), centres, 13)
    is_cell = np.any(cells, axis=0)
    image = noisy(is_cell + 200.0 * glare, 0.1)
    markers = clicks(image.shape, {(5, 5): 1, (100, 52): 1, centres[0]: 2, centres[4]: 2})
    assert metrics.iou((gs.segment(image, markers=markers) == 2) & ~glare, is_cell) > 0.9


def test_interleaved_tissues_are_told_apart_far_from_their_strokes():
    z, y, x = np.indices((24, 40, 40)) / 3
    tissues = 1 + (np.sin(z) * np.cos(y) + np.sin(y) * np.cos(x) + np.sin(x) * np.cos(z) > 0)
    markers = np.zeros_like(tissues)
    markers[12, 8] = tissues[12, 8]
    labels = gs.segment(noisy(tissues, 0.15), markers=markers, channel_axis=None)
    assert (labels == tissues).mean() > 0.95
