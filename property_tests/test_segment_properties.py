import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from skimage import measure

import graphseg as gs
from graphseg.image.aggregation import merge_tree
from graphseg.image.aggregation.photos import model as photo_model
from graphseg.image.aggregation.scans.level_sets import Terrain, best_level_sets
from graphseg.image.arrays.geodesic import geodesic_voronoi
from graphseg.image.graphs import region_graph

fewer = settings(max_examples=settings().max_examples // 2)


@st.composite
def masked_images(draw):
    shape = draw(array_shapes(min_dims=2, max_dims=3, max_side=9))
    n_channels = draw(st.sampled_from([1, 3, 5]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    image = rng.integers(draw(st.sampled_from([1, 2, 256])), size=(*shape, n_channels))
    return image, draw(arrays(bool, shape, fill=st.just(True)).filter(np.any))


@fewer
@given(masked_images(), st.sampled_from([12, 10**5]), st.data())
def test_every_possible_count_gives_that_many_connected_segments(case, max_pixels, data):
    image, mask = case
    count = data.draw(st.integers(ndimage.label(mask)[1], int(mask.sum())))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(photo_model, "MAX_PHOTO_PIXELS", max_pixels)
        labels = gs.segment(image, count, channel_axis=-1, mask=mask)
    assert ((labels > 0) == mask).all()
    assert set(labels[mask]) == set(range(1, count + 1))
    assert measure.label(labels, connectivity=1).max() == count


@fewer
@given(masked_images())
def test_merges_join_neighbours_and_end_in_the_areas_of_the_mask(case):
    image, mask = case
    tree = merge_tree(image, channel_axis=-1, mask=mask)
    for n_merges in range(0, len(tree.pairs), max(1, len(tree.pairs) // 8)):
        count = tree.n_leaves - n_merges
        assert measure.label(tree.cut(count), connectivity=1).max() == count
    assert (tree.cut(height=1) == ndimage.label(mask)[0]).all()


@fewer
@given(masked_images())
def test_what_the_mask_hides_changes_nothing(case):
    image, mask = case
    hidden = np.where(mask[..., None], image, np.nan)
    one, other = (gs.segment(x, channel_axis=-1, mask=mask) for x in (image, hidden))
    assert (one == other).all()


@fewer
@given(masked_images(), st.sampled_from([12, 10**5]), st.data())
def test_marked_pixels_keep_their_label_and_all_data_gets_one(case, max_pixels, data):
    image, mask = case
    marks = st.sampled_from([2, 5, 70, 10**6])
    markers = mask * data.draw(arrays(int, mask.shape, elements=marks, fill=st.just(0)))
    markers.flat[mask.argmax()] = 5
    spacing = data.draw(st.tuples(*[st.sampled_from([1, 0.3, 40])] * mask.ndim))
    features = data.draw(st.sampled_from([None, image[::2, ::3]]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(photo_model, "MAX_PHOTO_PIXELS", max_pixels)
        labels = gs.segment(
            image, markers=markers, spacing=spacing, features=features, channel_axis=-1, mask=mask
        )
    assert (labels == markers)[markers > 0].all()
    assert ((labels > 0) == mask).all()
    assert set(labels[mask]) == set(markers[markers > 0])


@fewer
@given(masked_images(), st.integers(1, 6))
def test_sas_labels_exactly_the_data(case, count):
    image, mask = case
    labels = gs.sas(image, count, channel_axis=-1, mask=mask)
    assert ((labels > 0) == mask).all()
    assert set(labels[mask]) == set(range(1, labels.max() + 1))
    assert labels.max() <= count


@fewer
@given(array_shapes(min_dims=2, max_dims=2, min_side=5, max_side=10), st.integers(0, 99))
def test_chosen_parts_are_connected_level_sets_with_their_true_outlines(shape, seed):
    rng = np.random.default_rng(seed)
    levels = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    graph = region_graph(np.arange(1, levels.size + 1).reshape(shape))
    log_slopes = rng.uniform(1, 3, graph.n_edges)
    terrain = Terrain(graph, levels.ravel(), np.ones(levels.size), log_slopes)
    owners, parts = best_level_sets(terrain, 1, np.zeros(levels.size, int))
    for place, area in enumerate(parts.areas):
        own = owners == place + 1
        above = ndimage.label(levels >= levels.ravel()[own].min())[0].ravel()
        assert (own == (above == above[own][0])).all() and area == own.sum()
        on_outline = own[graph.tails] != own[graph.heads]
        assert parts.log_slopes[place] == pytest.approx(log_slopes[on_outline].sum())


@fewer
@given(array_shapes(min_dims=2, max_dims=3, max_side=5), st.integers(0, 99))
def test_geodesic_distances_are_those_of_dijkstra(shape, seed):
    rng = np.random.default_rng(seed)
    places = np.indices(shape).reshape(len(shape), -1).T
    step_costs = rng.integers(1, 30, shape)
    spacing = rng.uniform(1, 3, len(shape))
    seeds = (rng.random(shape) < 0.1) | (step_costs == step_costs.max())
    moves = places[:, None] - places
    steps = (
        np.linalg.norm(moves * spacing, axis=2) * (abs(moves).max(axis=2) == 1) * step_costs.ravel()
    )
    expected = dijkstra(steps, indices=np.flatnonzero(seeds), min_only=True)
    assert geodesic_voronoi(seeds, step_costs, spacing)[0].ravel() == pytest.approx(
        expected, rel=0.02
    )
