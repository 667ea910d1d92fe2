import sys

import numpy as np
import pytest

import graphseg as gs
from graphseg import plot
from graphseg.image import drawing
from graphseg.image.figure import Hypothesis

GREY = np.full((6, 8), 150, np.uint8)
RIGHT = np.indices(GREY.shape)[1] >= 4
YELLOW = [255, 214, 0]


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().add_subplot()


def test_an_overlay_dims_the_ground_and_outlines_the_figure():
    row = drawing.overlay(GREY, RIGHT)[0].tolist()
    assert row == [[50] * 3] * 4 + [YELLOW] + [[150] * 3] * 3


def test_an_overlay_tints_each_label_in_each_plane():
    labels = np.stack([1 + RIGHT, 300 + RIGHT])
    drawn = drawing.overlay(np.stack([GREY] * 2), labels, channel_axis=None)
    assert len(np.unique(drawn[:, 0, [0, -1]].reshape(-1, 3), axis=0)) == 4
    assert ((drawn == YELLOW).all(axis=-1) == (np.arange(8) == 4)).all()


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.uint64])
def test_the_type_of_labels_does_not_change_their_tints(kind):
    labels = 127 * RIGHT
    assert np.array_equal(drawing.overlay(GREY, labels.astype(kind)), drawing.overlay(GREY, labels))


def test_a_cut_out_keeps_the_true_colours_of_a_dim_image():
    dim = np.arange(48, dtype=np.uint8).reshape(6, 8)
    assert np.array_equal(drawing.cut_out(dim, RIGHT)[..., 0], dim * RIGHT)


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(ValueError, match="shape"):
        drawing.overlay(GREY, RIGHT.T)


def test_hypotheses_wrap_after_five(ax):
    plot.hypotheses(GREY, [Hypothesis(RIGHT, 1.0)] * 6, ax=ax)
    assert ax.images[0].get_array().shape == (2 * 270 + 6, 5 * 326 + 6, 3)


def test_superpixels_are_joined_centre_to_centre(ax):
    plot.superpixels(GREY, gs.superpixel_graph(GREY, labels=1 + RIGHT), ax=ax)
    assert ax.collections[0].get_segments()[0].tolist() == [[1.5, 2.5], [5.5, 2.5]]


def test_a_partition_shows_its_cut_edges_apart(ax):
    path = gs.Graph.from_edges("abc", [0, 1], [1, 2])
    plot.partition(path, [0, 0, 1], positions={"c": (2, 0), "a": (0, 0), "b": (1, 0)}, ax=ax)
    kept, cut = (np.array(lines.get_segments()).tolist() for lines in ax.collections[:2])
    assert (kept, cut) == ([[[0, 0], [1, 0]]], [[[1, 0], [2, 0]]])


def test_the_envelope_is_the_least_cost(ax):
    # Node 0 is always inside. Alone it costs 1 - 3, then with node 1 the cost is 2 - 3 + 4 - λ.
    path = gs.Graph.from_edges(3, [0, 1], [1, 2], [1, 2])
    plot.envelope(gs.parametric_cut(path, offset=[-3, 4, 20], slope=[0, 1, 1]), ax=ax)
    at, costs = ax.lines[0].get_data()
    assert at[1:-1].tolist() == [5, 18]
    assert costs.tolist() == pytest.approx([min(-2, 3 - x, 21 - 2 * x) for x in at])


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="plots"):
        plot.segmentation(GREY, RIGHT)
