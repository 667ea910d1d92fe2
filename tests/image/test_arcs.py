"""Directed terms on the graphs of images."""

import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import cut, mass

IMAGE = np.random.default_rng(0).normal(size=(6, 7))


def test_a_layer_has_the_best_height_in_each_column():
    graph = gs.pixel_graph(IMAGE)
    apart = graph.with_weights(np.zeros(graph.n_edges))
    layered = apart.with_arcs(graph.labels[:-1], graph.labels[1:], np.inf)
    found = gs.minimize(cut() + mass(IMAGE), layered)
    best_sums = IMAGE[::-1].cumsum(axis=0).min(axis=0).clip(max=0)
    assert found.value == pytest.approx(best_sums.sum())
    assert IMAGE[layered.to_mask(found)].sum() == pytest.approx(found.value)


def test_old_cuts_stay_and_new_arcs_add():
    graph = gs.pixel_graph(IMAGE)
    twice = graph.with_arcs(1, [2, 42], 5).with_arcs(42, 1, 100)
    inside = np.zeros(IMAGE.shape, bool)
    inside[0, 0] = inside[3, 3] = True
    assert gs.evaluate(cut(), twice, inside) == pytest.approx(
        gs.evaluate(cut(), graph, inside) + 10
    )
    assert gs.evaluate(cut("length"), twice, inside) == 6


def test_loops_and_pixels_without_data_get_no_arcs():
    graph = gs.pixel_graph([[1, 2, 3]], mask=[[True, False, True]])
    directed = graph.with_arcs(graph.labels, graph.labels[0, 0], 1)
    assert (directed.tails.tolist(), directed.heads.tolist()) == ([1], [0])


def test_opposite_arcs_share_their_boundary():
    graph = gs.superpixel_graph(np.zeros((1, 3)), labels=[[5, 7, 9]]).with_arcs(9, 5, 1)
    assert graph.boundary_means(graph.on_faces([[1, 2, 4]])).tolist() == [2, 2, 4, 0, 4]


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        (([1, 2], [1, 2, 3], 1), "one shape"),
        ((1, 43, 1), "unknown node 43"),
        ((1.5, 2, 1), "unknown node 1.5"),
        ((1, 2, -0.001), "negative"),
    ],
)
def test_bad_arcs_are_refused(arcs, message):
    with pytest.raises(ValueError, match=message):
        gs.pixel_graph(IMAGE).with_arcs(*arcs)
