import pickle
from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy.cluster import hierarchy
from skimage import data, measure

import graphseg as gs
from graphseg import metrics
from graphseg.image.aggregation import MergeTree, merge_tree
from graphseg.image.aggregation.photos.cues import pixel_cues
from graphseg.image.aggregation.photos.features import edge_classifier, spectral_coordinates
from graphseg.image.aggregation.scans.measurements import Measurements
from graphseg.image.aggregation.statistics import RegionStatistics
from graphseg.image.graphs import region_graph
from graphseg.image.picture import as_picture

STEP = np.repeat([[1] * 11 + [2] * 13], 24, axis=0)
GREY = np.where(STEP == 1, 60, 180).astype(np.uint8)
RGB = np.dstack([GREY] * 3)
QUARTERS = np.kron([[0, 1], [2, 3]], np.ones((48, 48), int))
PHOTO = data.astronaut()[::6, ::6]


def assert_connected(labels, count):
    assert np.unique(labels[labels > 0]).tolist() == list(range(1, count + 1))
    assert measure.label(labels, connectivity=1).max() == count


def noisy(image, sigma):
    return (image + np.random.default_rng(0).normal(0, sigma, image.shape)).clip(0, 1)


@pytest.mark.parametrize("n_segments", [None, 2])
@pytest.mark.parametrize(
    "image",
    [
        GREY,
        RGB,
        RGB / 255,
        RGB.astype(np.float32),
        RGB.astype(np.uint16) * 257,
        np.dstack([RGB, np.full_like(GREY, 255)]),
        GREY.astype(np.uint16) + 30_000,
        STEP == 1,
    ],
)
def test_a_step_gives_its_two_sides(image, n_segments):
    assert (gs.segment(image, n_segments) == STEP).all()


def test_a_photo_is_split_into_its_things():
    labels = gs.segment(PHOTO)
    things = {
        "wall": [(4, 16), (24, 58)],
        "head": [(12, 36), (22, 38)],
        "suit": [(52, 20), (72, 20)],
        "helmet": [(72, 66), (80, 56)],
        "flag": [(8, 2), (14, 2)],
    }
    found = [{int(labels[spot]) for spot in spots} for spots in things.values()]
    assert [len(segments) for segments in found] == [1] * len(things)
    assert len(set.union(*found)) == len(things)


def faint_quarters():
    return noisy(np.array([0.35, 0.5, 0.65, 0.45])[QUARTERS], 0.03)


def test_a_step_hardly_above_the_noise_is_found():
    # Local cues alone merge the two quarters on the right: it takes the Transfer Cut.
    assert metrics.covering(gs.segment(faint_quarters(), model="photo"), QUARTERS) > 0.97


def test_transfer_cut_coordinates_are_far_apart_only_across_true_boundaries():
    cues = pixel_cues(as_picture(faint_quarters()))
    layers = [region_graph(layer) for layer in cues.layers]
    leaves = layers[0]
    quarter = leaves.means(np.eye(4)[QUARTERS]).argmax(axis=1)
    across = quarter[leaves.tails] != quarter[leaves.heads]
    for rows in spectral_coordinates(layers, cues):
        steps = np.linalg.norm(rows[leaves.tails] - rows[leaves.heads], axis=1)
        assert np.median(steps[across]) > 0.5 > 2 * np.median(steps[~across])


def test_a_photo_gives_the_same_labels_whatever_its_type():
    labels = gs.segment(PHOTO)
    assert_connected(labels, labels.max())
    for other in (PHOTO / 255, PHOTO.astype(np.uint16) * 257):
        assert (gs.segment(other) == labels).all()
    assert (gs.segment(np.moveaxis(PHOTO, -1, 0), channel_axis=0) == labels).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (30, 20), (3, 8, 8)])
@pytest.mark.parametrize("colour", [[0], [200, 30, 90], [1, 2, 3, 4, 5]])
def test_one_colour_is_one_segment(shape, colour):
    assert (gs.segment(np.full((*shape, len(colour)), colour), channel_axis=-1) == 1).all()


@pytest.mark.parametrize("shape", [(60, 60, 3), (12, 20, 20, 1)])
def test_noise_is_one_segment(shape):
    assert gs.segment(noisy(np.full(shape, 0.5), 0.03)).max() == 1


@pytest.mark.parametrize("n_segments", [1, 2, 7, 300, 2000, PHOTO.size // 3])
def test_exactly_the_segments_asked_for(n_segments):
    assert_connected(gs.segment(PHOTO, n_segments), n_segments)


def test_more_segments_than_regions_still_respect_the_edges():
    labels = gs.segment(GREY, 9)
    assert_connected(labels, 9)
    assert metrics.gce(labels, STEP) == 0


@pytest.mark.parametrize("n_bands", [2, 6, 40])
def test_any_one_band_can_tell_segments_apart(n_bands):
    quarters = np.kron([[1, 2], [3, 4]], np.ones((24, 24), int))
    bands = np.full((48, 48, n_bands), 0.3)
    bands[:, 24:, 0] = bands[24:, :, -1] = 0.7
    assert metrics.covering(gs.segment(noisy(bands, 0.02), channel_axis=-1), quarters) > 0.98


def test_a_ball_is_found_in_a_noisy_volume():
    ball = np.linalg.norm(np.indices((30, 30, 30)) - 14, axis=0) < 9
    labels = gs.segment(noisy(0.3 + 0.4 * ball, 0.05), channel_axis=None)
    assert labels.max() == 2
    assert metrics.iou(labels == 2, ball) > 0.95


def test_no_segment_of_a_brain_is_a_speck():
    nibabel = pytest.importorskip("nibabel")
    scan = nibabel.load(Path(nibabel.__file__).parent / "tests/data/example4d.nii.gz")
    labels = gs.segment(scan.get_fdata()[..., 0], 6, channel_axis=None)
    assert_connected(labels, 6)
    assert np.bincount(labels.ravel())[1:].min() >= labels.size // 3000


def test_a_speck_merges_first_however_sure_the_classifier_is():
    labels = np.repeat([[1, 2]], 150, axis=1).repeat(100, axis=0)
    labels[50, 50] = 3
    graph = region_graph(labels)
    sums = np.column_stack([graph.areas, graph.node_attributes["border"]])
    lengths = np.tile(graph.lengths[:, None], 2)
    statistics = RegionStatistics(
        graph=graph, boundary_sums=lengths, region_sums=sums, moments=sums
    )
    between_halves, round_speck = edge_classifier(lambda rows: np.array([0, 40]))(statistics)
    assert (between_halves, round_speck) == pytest.approx((0.5, 0.1))


@pytest.mark.parametrize("shape", [(48, 48), (6, 24, 24)])
@pytest.mark.parametrize("side", [1, 6])
def test_features_add_a_boundary_that_the_image_does_not_show(shape, side):
    *_, rows, columns = np.indices(shape)
    is_low = rows >= shape[-2] // 2
    is_right = columns >= shape[-1] // 2
    features = 1e-6 * is_low[(slice(None, None, side),) * len(shape)]
    labels = gs.segment(is_right, features=features, channel_axis=None)
    assert metrics.voi(labels, 2 * is_low + is_right) == 0


def test_constant_features_and_square_pixels_change_nothing():
    labels = gs.segment(PHOTO, features=np.ones((5, 5, 12)), spacing=(0.3, 0.3))
    assert (labels == gs.segment(PHOTO)).all()


def test_thick_slices_are_not_blurred_together_and_their_faces_count_for_less():
    volume = np.zeros((6, 10, 10))
    volume[3:] = 1
    picture = attrs.evolve(as_picture(volume, channel_axis=None), spacing=(20, 1, 1))
    measured = Measurements.of(picture)
    assert measured.smoothed(2).values == pytest.approx(measured.values, abs=1e-3)
    assert region_graph(1 + volume.astype(int), measured.spacing).lengths == pytest.approx([5])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"spacing": (1, 1, 1)}, "each of the 2 spatial axes"),
        ({"features": np.ones((30, 30))}, "features must be"),
        ({"model": "dino"}, '"photo", "scan" or "dinov2"'),
        ({"weights": "folder", "model": "photo"}, 'needs model="dinov2"'),
    ],
)
def test_bad_options_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        gs.segment(GREY, **arguments)


@pytest.mark.parametrize("sigma", [0, 0.05])
@pytest.mark.parametrize(
    ("shape", "height"),
    [((24, 24, 3), 0.4), ((24, 24, 1), 0.5), ((24, 24, 2), 0.5), ((4, 9, 9, 3), 0.5)],
)
def test_the_layout_chooses_the_model_whatever_the_noise(shape, height, sigma):
    image = noisy(np.linspace(0.2, 0.8, shape[-1]) * np.ones(shape), sigma)
    assert merge_tree(image, channel_axis=-1).height == height  # which is 0.4 for photos


def test_the_caller_overrules_the_layout():
    assert merge_tree(GREY, model="photo").height == 0.4
    assert merge_tree(PHOTO, model="scan").height == 0.5
    with pytest.raises(ValueError, match="model photo needs a grey or colour photo, not a volume"):
        gs.segment(np.stack([GREY] * 5), model="photo", channel_axis=None)


def test_more_segments_than_a_photo_has_leaves_divide_those_leaves():
    assert metrics.gce(gs.segment(PHOTO, 900), merge_tree(PHOTO).leaves) == 0


def test_a_stack_needs_its_channel_axis():
    stack = np.stack([GREY] * 5)
    assert (gs.segment(stack, channel_axis=None) == np.stack([STEP] * 5)).all()
    with pytest.raises(ValueError, match="channel_axis"):
        gs.segment(stack)


def test_nan_is_refused_unless_masked():
    image = GREY / 255
    image[3, 4] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        gs.segment(image)
    assert (gs.segment(image, mask=~np.isnan(image)) == STEP * ~np.isnan(image)).all()


def test_areas_that_a_mask_parts_stay_apart():
    mask = np.ones((24, 24), bool)
    mask[12] = False
    tree = merge_tree(GREY, mask=mask)
    assert_connected(tree.cut(), 4)
    assert_connected(tree.cut(height=1), 2)
    assert hierarchy.is_valid_linkage(tree.linkage())
    with pytest.raises(ValueError, match="2 separate areas"):
        gs.segment(GREY, 1, mask=mask)


@pytest.mark.parametrize(
    ("n_segments", "word"), [(0, "positive"), (2.5, "integer"), (577, "576 pixels")]
)
def test_impossible_counts_are_refused(n_segments, word):
    with pytest.raises(ValueError, match=word):
        gs.segment(GREY, n_segments)


def test_the_tree_holds_every_scale():
    tree = pickle.loads(pickle.dumps(merge_tree(PHOTO)))
    assert (tree.cut() == gs.segment(PHOTO)).all()
    for count in (5, 20):
        scipys = hierarchy.cut_tree(tree.linkage(), count)[tree.leaves - 1, 0]
        assert metrics.voi(scipys, tree.cut(count)) == 0
    scipys = hierarchy.fcluster(tree.linkage(), 0.2, "distance")[tree.leaves - 1]
    assert metrics.voi(scipys, tree.cut(height=0.2)) == 0
    with pytest.raises(ValueError, match="not both"):
        tree.cut(3, height=0.5)


def test_a_shrunk_picture_gets_its_full_size_edges_back(large_photo):
    photo, disc = large_photo
    mask = np.ones(disc.shape, bool)
    mask[:, 700] = False  # too thin to survive shrinking
    labels = gs.segment(photo, 3, mask=mask)
    assert_connected(labels, 3)
    assert ((labels > 0) == mask).all()
    assert metrics.iou(labels == labels[280, 280], disc) > 0.998


def test_the_pretrained_model_finds_things_and_drawn_shapes(published):
    labels = gs.segment(PHOTO, model="dinov2")
    assert labels[52, 20] == labels[72, 20] != labels[4, 16]
    assert metrics.voi(labels, gs.segment(PHOTO)) > 0.1
    assert (gs.segment(RGB, model="dinov2") == STEP).all()
    with pytest.raises(ValueError, match="needs a grey or colour photo"):
        gs.segment(np.stack([GREY] * 5), model="dinov2", channel_axis=None)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([[0, 1], [1, 10**7]], "from 0 to 2"),
        ([[0, 1], [-1, 2]], "from 0 to 2"),
        ([[0, 1], [1, 0]], "still apart"),
        ([[0, 1]], "for each height"),
    ],
)
def test_a_tree_that_is_built_by_hand_is_checked(pairs, cause):
    with pytest.raises(ValueError, match=cause):
        MergeTree([[1, 2, 3]], pairs, [0.1, 0.2])
