"""The image kernels against the plainest code that computes the same."""

import itertools
import math
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage import measure

import graphseg as gs
from graphseg.graph.components import components
from graphseg.image.arrays.grid import grid_edges
from graphseg.image.boundaries.pb import NORMALS, half_disc_differences
from graphseg.image.graphs import region_graph
from graphseg.image.picture import as_picture
from graphseg.image.superpixels.watershed import watershed

SHAPES = array_shapes(min_dims=2, max_dims=3, max_side=5)


@given(arrays(np.int32, SHAPES, elements=st.integers(0, 4)).filter(np.any))
def test_every_face_is_counted_once(labels):
    shared = Counter()
    outer = Counter()
    padded = np.pad(labels, 1)
    for pixel in np.argwhere(padded):
        for step in [*np.eye(labels.ndim, dtype=int), *-np.eye(labels.ndim, dtype=int)]:
            here = padded[tuple(pixel)]
            there = padded[tuple(pixel + step)]
            if there == 0:
                outer[here] += 1
            elif here < there:
                shared[here - 1, there - 1] += 1
    graph = region_graph(labels)
    edges = zip(graph.tails, graph.heads, strict=True)
    assert dict(zip(edges, graph.lengths, strict=True)) == shared
    assert graph.values("border").tolist() == [outer[i + 1] for i in range(labels.max())]


@given(
    arrays(np.int64, SHAPES, elements=st.integers(0, 40)),
    st.sampled_from([np.int8, np.uint8, np.uint32, np.int64, np.uint64]),
    st.sampled_from(["least", "greatest", "spread"]),
)
def test_boundary_means_are_those_of_the_faces_whatever_the_labels(steps, dtype, place):
    limits = np.iinfo(dtype)
    name = {
        "least": lambda step: limits.min + step,
        "greatest": lambda step: limits.max - step,
        "spread": lambda step: limits.min + (limits.max - limits.min) // 40 * step,
    }[place]
    labels = np.array([name(step) for step in steps.ravel().tolist()], dtype).reshape(steps.shape)
    values = np.random.default_rng(0).random(labels.shape)
    expected = defaultdict(list)
    for here, there in zip(*grid_edges(labels.shape), strict=True):
        pair = tuple(sorted(labels.flat[[here, there]].tolist()))
        if pair[0] != pair[1]:
            expected[pair].append(values.flat[[here, there]].max())
    built = gs.superpixel_graph(values, labels=labels, channel_axis=None)
    assert built.nodes == tuple(sorted(set(labels.ravel().tolist())))
    for graph in (built, built.with_edge_attributes()):  # the copy finds its faces anew
        names = graph.nodes
        pairs = [(names[u], names[v]) for u, v in zip(graph.tails, graph.heads, strict=True)]
        assert pairs == sorted(expected)
        means = [np.mean(expected[pair]) for pair in pairs]
        assert graph.boundary_means(graph.on_faces(values)) == pytest.approx(means)


def test_regions_that_all_touch_outgrow_the_first_room_for_boundaries():
    labels = np.random.default_rng(0).integers(1, 101, (40, 40, 40))
    graph = region_graph(labels)
    ends = np.sort(labels.ravel()[np.array(grid_edges(labels.shape))], axis=0)
    expected = Counter(map(tuple, (ends[:, ends[0] != ends[1]].T - 1).tolist()))
    assert len(expected) == 100 * 99 // 2
    assert (
        dict(zip(zip(graph.tails, graph.heads, strict=True), graph.lengths, strict=True))
        == expected
    )


@given(st.integers(0, 99))
def test_the_weights_of_a_grey_image_are_those_of_its_lab_colours(seed):
    rng = np.random.default_rng(seed)
    picture = as_picture(rng.random((9, 8)) ** 3, mask=rng.random((9, 8)) < 0.9)
    graph = gs.superpixel_graph(picture, labels=rng.integers(1, 9, (9, 8)))
    means = graph.means(picture.lab())
    distances = np.linalg.norm(means[graph.tails] - means[graph.heads], axis=1)
    expected = graph.lengths * np.exp(-distances / np.average(distances, weights=graph.lengths))
    assert graph.weights == pytest.approx(expected, rel=1e-5)


@given(SHAPES, st.integers(1, 6), st.integers(0, 99))
def test_a_watershed_gives_few_connected_regions(shape, count, seed):
    heights = np.random.default_rng(seed).integers(4, size=len(grid_edges(shape)[0])) / 3
    labels = watershed(shape, heights, count)
    assert labels.min() == 1
    assert measure.label(labels, connectivity=1).max() == labels.max() <= count


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 8), st.integers(0, 99))
def test_half_disc_differences_are_chi_square_distances(height, width, radius, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=(height, width), dtype=np.uint8)
    votes = np.array([[90, 30, 0], [0, 60, 90]])  # large enough for the running totals to wrap
    turn, row, column = rng.integers((len(NORMALS), height, width))
    patch = np.pad(levels, radius, "symmetric")[row:, column:][: 2 * radius + 1, : 2 * radius + 1]
    down, across = np.indices(patch.shape) - radius
    side = np.round(across * np.cos(NORMALS[turn]) + down * np.sin(NORMALS[turn]), 6)
    disc = np.hypot(down, across) < radius + 0.5
    one, other = (votes[:, patch[disc & half]].mean(axis=1) / 90 for half in (side > 0, side < 0))
    expected = ((one - other) ** 2 / (one + other + 1e-12)).sum() / 2
    assert abs(half_disc_differences(levels, votes, radius)[turn, row, column] - expected) < 1e-5


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9))))
def test_components_are_networkxs_in_order_of_appearance(edges):
    graph = nx.empty_graph(10)
    graph.add_edges_from(edges)
    found = components(10, *np.array(edges, int).reshape(-1, 2).T)
    parts = [set(np.flatnonzero(found == part).tolist()) for part in range(found.max() + 1)]
    assert parts == sorted(nx.connected_components(graph), key=min)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=4)).filter(np.any), st.data())
def test_a_pixel_graph_has_boykov_and_jollys_weights(mask, data):
    connectivity = data.draw(st.integers(1, mask.ndim))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    spacing = rng.uniform(0.1, 9, mask.ndim)
    picture = as_picture(rng.random(mask.shape), channel_axis=None, mask=mask)
    squares = {}
    distances = {}
    for (i, one), (j, other) in itertools.combinations(enumerate(np.argwhere(mask)), 2):
        if np.abs(one - other).max() == 1 and np.count_nonzero(one - other) <= connectivity:
            squares[i, j] = float(picture.values[*one, 0] - picture.values[*other, 0]) ** 2
            distances[i, j] = math.dist(one * spacing, other * spacing) / spacing.min()
    variance = sum(squares.values()) / max(len(squares), 1) or 1
    expected = {e: math.exp(-squares[e] / (2 * variance)) / distances[e] for e in squares}
    graph = gs.pixel_graph(picture, spacing=spacing, connectivity=connectivity)
    edges = zip(graph.tails.tolist(), graph.heads.tolist(), strict=True)
    assert dict(zip(edges, graph.weights, strict=True)) == pytest.approx(expected, rel=1e-4)
