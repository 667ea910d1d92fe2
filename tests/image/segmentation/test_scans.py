"""Scans, maps and a caller's own parts, at full resolution."""

import numpy as np
import pytest
from scipy import ndimage, spatial
from skimage import data, measure, segmentation

import graphseg as gs
from graphseg import metrics
from graphseg.costs import cut


def noise(shape, sigma):
    return np.random.default_rng(0).normal(0, sigma, shape)


def fields(side, count, n_bands):
    rng = np.random.default_rng(0)
    pixels = np.moveaxis(np.indices((side, side)), 0, -1)
    truth = spatial.KDTree(rng.uniform(0, side, (count, 2))).query(pixels)[1]
    return rng.uniform(500, 4000, (count, n_bands))[truth] + noise((side, side, n_bands), 30), truth


@pytest.mark.parametrize("n_bands", [3, 5])
def test_every_field_is_found_with_its_count_or_without(n_bands):
    image, truth = fields(320, 175, n_bands)
    for count in None, 175:
        assert (
            metrics.covering(gs.segment(image, count, model="scan", channel_axis=-1), truth) > 0.98
        )


def test_bands_count_by_their_noise_whatever_their_units():
    image, truth = fields(150, 30, 2)
    image[..., 1] = noise(truth.shape, 2e4)
    assert metrics.covering(gs.segment(image, channel_axis=-1), truth) > 0.85


def test_a_smooth_shading_has_no_boundary():
    ramp = np.linspace(0, 40, 200)[:, None, None] + noise((200, 200, 2), 1)
    assert gs.segment(ramp, channel_axis=-1).max() == 1


@pytest.mark.parametrize("is_textured", [False, True])
def test_an_implant_does_not_hide_soft_tissue(is_textured):
    organ = np.hypot(*(np.indices((160, 160)) - 90)) < 35
    grain = noise((160, 160), 4)
    scan = 40 + 40 * organ + (4 * ndimage.gaussian_filter(grain, 1.5) if is_textured else grain)
    scan[10:16, 10:16] = 3071
    labels = gs.segment(scan)
    assert metrics.iou(labels == labels[90, 90], organ) > 0.95


@pytest.mark.parametrize(
    ("shape", "sigma"), [((90, 90, 90), 10), ((1, 900, 900), 10), ((50,) * 3, 40)]
)
def test_a_thin_vessel_is_followed_far_from_its_marks(shape, sigma):
    z, y, x = np.indices(shape)
    vessel = np.hypot(z - shape[0] // 2, y - shape[1] // 2 - 6 * np.sin(x / 15)) <= 2.5
    markers = (vessel & (x < 5)) + 2 * ((y == 3) & (z == 0))
    image = np.squeeze(100 * vessel + noise(shape, sigma))
    markers = np.squeeze(markers)
    labels = gs.segment(image, markers=markers, channel_axis=None)
    assert metrics.iou(labels == 1, np.squeeze(vessel)) > (0.99 if sigma == 10 else 0.8)


@pytest.mark.parametrize("has_mask", [False, True])
def test_touching_balls_part_at_their_neck(has_mask):
    places = np.moveaxis(np.indices((40, 40, 60)), 0, -1)
    large, small = (((places - (20, 20, x)) ** 2).sum(-1) - r**2 for x, r in ((20, 16), (42, 9)))
    mask = np.minimum(large, small) < 0
    markers = np.zeros(large.shape, int)
    markers[20, 20, 12] = 1
    markers[20, 20, 41] = 2
    if not has_mask:
        markers[0, 0, 0] = 3
    image = 100 * mask + noise(mask.shape, 5)
    labels = gs.segment(image, markers=markers, mask=mask if has_mask else None, channel_axis=None)
    assert metrics.iou(labels == 2, mask & (small < large)) > 0.95


def test_a_background_may_be_both_darker_and_brighter_than_the_object():
    stripes = np.tile(np.arange(60) // 10 % 3, (8, 40, 1))
    markers = np.zeros_like(stripes)
    markers[4, 5, :30] = 1 + stripes[4, 5, :30] % 2
    labels = gs.segment(stripes + noise(stripes.shape, 0.05), markers=markers, channel_axis=None)
    assert (labels == 1 + stripes % 2).all()


def test_a_seed_in_each_of_many_fields():
    image, truth = fields(200, 80, 5)
    markers = np.zeros_like(truth)
    names, first = np.unique(truth, return_index=True)
    markers.flat[first] = names + 1
    assert (gs.segment(image, markers=markers, channel_axis=-1) == truth + 1).mean() > 0.99


@pytest.mark.parametrize("n_bands", [3, 4])
def test_the_callers_superpixels_stay_whole(n_bands):
    photo = data.astronaut()[::6, ::6]
    image = photo[..., np.arange(n_bands) % 3]
    own = segmentation.slic(photo, 80)
    markers = np.zeros_like(own)
    markers[5, 20] = 4
    markers[60, 20] = 9
    for options in {}, {"n_segments": 5}, {"markers": markers}:
        labels = gs.segment(image, labels=own, channel_axis=-1, **options)
        assert 1 < len(np.unique(labels)) < own.max() == measure.label(own * 99 + labels).max()
    with pytest.raises(ValueError, match="pieces of labels"):
        gs.segment(image, 500, labels=own, channel_axis=-1)


def membranes():
    cells = fields(120, 12, 1)[1]
    ridges = ndimage.gaussian_filter(segmentation.find_boundaries(cells) * 1.0, 0.7)
    return (ridges + noise(cells.shape, 0.1)).clip(0, 1), cells


def test_a_boundary_map_takes_the_place_of_the_image():
    boundaries, cells = membranes()
    blank = np.zeros(cells.shape)
    markers = np.zeros_like(cells)
    for cell in range(12):
        markers.flat[ndimage.distance_transform_edt(cells == cell).argmax()] = cell + 1
    for options in {}, {"n_segments": 12}, {"markers": markers}:
        labels = gs.segment(blank, boundaries=boundaries, **options)
        assert labels.max() == 12 and metrics.covering(labels, cells) > 0.9
    assert gs.segment(blank, 9, boundaries=blank).max() == 9


def test_the_multicut_of_a_boundary_map_finds_its_cells():
    boundaries, cells = membranes()
    graph = gs.superpixel_graph(boundaries, labels=segmentation.watershed(boundaries))
    chances = graph.boundary_means(graph.on_faces(boundaries))
    signed = graph.with_edge_attributes(sign=graph.lengths * (0.5 - chances))
    found = gs.partition(signed, cost=cut("sign"))
    assert found.guarantee is gs.Guarantee.EXACT
    assert metrics.covering(signed.to_image(found), cells) > 0.9


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"labels": np.ones((9, 9))}, "labels must be integers"),
        ({"labels": np.ones((3, 3), int)}, r"shape \(9, 9\)"),
        ({"boundaries": np.full((9, 9), 255)}, "from 0 to 1"),
        ({"boundaries": np.eye(9), "features": np.eye(9)}, "give only one"),
    ],
)
def test_bad_parts_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        gs.segment(np.eye(9), **arguments)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"sign": [1]}, "1.*2|2.*1"),
        ({"sign": [1, np.nan]}, "NaN"),
        ({"weight": [1, 2]}, "with_weights"),
    ],
)
def test_bad_edge_attributes_are_refused(attributes, words):
    with pytest.raises(ValueError, match=words):
        graph = gs.pixel_graph([[0, 1, 2]]).with_edge_attributes(**attributes)
        gs.minimize(cut("sign"), graph)


def test_a_boundary_map_leaves_no_specks():
    boundaries, _ = membranes()
    for row in range(10, 110, 12):  # rings as strong as any membrane, round 3×3 pixels
        boundaries[row : row + 5, row : row + 5] = np.pad(np.zeros((3, 3)), 1, constant_values=1)
    labels = gs.segment(boundaries, boundaries=boundaries)
    assert labels.max() >= 12 and np.bincount(labels.ravel())[1:].min() > 20


def test_blurred_fields_do_not_run_together():
    image, truth = fields(160, 40, 4)
    blurred = ndimage.gaussian_filter(image, (2, 2, 0)) + noise(image.shape, 30)
    assert metrics.covering(gs.segment(blurred, channel_axis=-1), truth) > 0.85


def test_a_drawn_phantom_has_its_regions_and_no_others():
    phantom = data.shepp_logan_phantom()
    assert (
        metrics.covering(
            gs.segment(phantom),
            measure.label((phantom * 255).astype(int), background=-1, connectivity=1),
        )
        > 0.99
    )
