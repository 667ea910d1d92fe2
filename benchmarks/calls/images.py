"""Rows for images, their measures and their plots."""

import io
from functools import partial

import networkx as nx
import numpy as np
from flow import instances as flows
from matplotlib.figure import Figure
from PIL import Image
from rows import Calls, mesh, nodes, pixels, row
from scipy import ndimage
from segmentation.bsds import slic_ncut
from skimage import color, graph, metrics, segmentation
from sklearn.metrics import rand_score

import graphseg as gs


def _on_the_photo(name, ours, reference_name, reference):
    @row(name, reference_name)
    def _(inputs):
        photo = inputs.photo
        return Calls(pixels(photo), partial(ours, photo), partial(reference, photo))


def _slic_graph(photo):
    return graph.rag_mean_color(photo, segmentation.slic(photo, 200))


def _grabcut(photo):
    import cv2

    cv2.setNumThreads(1)
    box = 2, 2, photo.shape[1] - 4, photo.shape[0] - 4
    cv2.grabCut(photo, None, box, None, None, 5, cv2.GC_INIT_WITH_RECT)


def _five_layers(photo):
    return [segmentation.felzenszwalb(photo, 100 * scale) for scale in range(1, 6)]


def _transformer_products(_):
    """The matrix products of DINOv2-small on 529 patches, without those of attention."""
    tokens = np.ones((530, 384), np.float32)
    weights = np.ones((384, 12 * 384), np.float32)
    for _ in range(12):
        tokens @ weights


_SLIC_GRAPH = ("slic, rag_mean_color", _slic_graph)
_SLIC_NCUT = ("slic, cut_normalized", slic_ncut)
_on_the_photo(
    "pixel_graph", gs.pixel_graph, "NumPy, in grey", lambda x: flows.grid(color.rgb2gray(x))
)
_on_the_photo("superpixel_graph", gs.superpixel_graph, *_SLIC_GRAPH)
_on_the_photo("figure_graph", gs.figure_graph, *_SLIC_GRAPH)
_on_the_photo("superpixel_cut", gs.superpixel_cut, *_SLIC_GRAPH)
_on_the_photo("figure_ground", gs.figure_ground, "OpenCV's GrabCut", _grabcut)
_on_the_photo("segment", gs.segment, *_SLIC_NCUT)
_on_the_photo("merge_tree", gs.merge_tree, *_SLIC_NCUT)
_on_the_photo("sas", partial(gs.sas, n_segments=10), *_SLIC_NCUT)


def _boundary_means(values, labels):
    regions = gs.superpixel_graph(values, labels=labels, channel_axis=None)
    return regions.boundary_means(regions.on_faces(values))


def _edge_map_features(values, labels):
    from bioimage_cpp.graph import features, region_adjacency_graph

    regions = region_adjacency_graph(labels, number_of_threads=1)
    return features.edge_map_features(regions, labels, values, number_of_threads=1)


def _on_regions(name, ndim, smoothing):
    """The regions are the watershed of noise, so more smoothing makes fewer of them."""

    @row(f"superpixel_graph, boundary means of {name}", "bioimage-cpp")
    def _(inputs):
        shape = (round(inputs.pick(2**15, 2**21) ** (1 / ndim)),) * ndim
        noise = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
        labels = segmentation.watershed(ndimage.gaussian_filter(noise[0], smoothing))
        arrays = ndimage.gaussian_filter(noise[1], 1), labels.astype(np.uint32)
        size = f"{labels.max():,} regions in {' × '.join(map(str, shape))}"
        return Calls(size, partial(_boundary_means, *arrays), partial(_edge_map_features, *arrays))


_on_regions("a finely divided volume", 3, smoothing=1)
_on_regions("a volume", 3, smoothing=3)
_on_regions("a coarsely divided volume", 3, smoothing=12)
_on_regions("a finely divided image", 2, smoothing=1)
_on_regions("a coarsely divided image", 2, smoothing=40)
_on_the_photo("bipartite_graph", gs.bipartite_graph, "felzenszwalb, five times", _five_layers)
_on_the_photo(
    "pretrained_features", gs.pretrained_features, "its dense layers", _transformer_products
)


def _reading(name):
    @row(name, "Pillow")
    def _(inputs):
        photo = np.tile(inputs.photo, inputs.pick(1, (4, 4, 1)))
        file = inputs.folder / "read.jpg"
        Image.fromarray(photo).save(file)
        ours = partial(getattr(gs, name), file)
        return Calls(pixels(photo), ours, lambda: np.asarray(Image.open(file)))


_reading("read_image")
_reading("read_picture")


def _measure(name, reference_name, reference, of=lambda labels: labels):
    @row(f"metrics.{name}", reference_name)
    def _(inputs):
        pair = [of(labels) for labels in inputs.truths[:2]]
        ours = getattr(gs.metrics, name)
        return Calls(pixels(pair[0]), partial(ours, *pair), partial(reference, *pair))


def _distances(*pair):
    return [ndimage.distance_transform_edt(~segmentation.find_boundaries(x)) for x in pair]


def _odd(labels):
    return labels % 2 == 1


_measure("pri", "rand_score", lambda a, b: rand_score(a.ravel(), b.ravel()))
_measure("voi", "variation_of_information", metrics.variation_of_information)
_measure("gce", "contingency_table", metrics.contingency_table)
_measure("covering", "contingency_table", metrics.contingency_table)
_measure("bde", "two distance transforms", _distances)
_measure("boundary_f", "two distance transforms", _distances)
_measure("match_boundaries", "two distance transforms", _distances)
_measure("iou", "NumPy", lambda a, b: (a & b).sum() / (a | b).sum(), _odd)
_measure("accuracy", "NumPy", lambda a, b: (a == b).mean(), _odd)


def _rendered(draw, *arguments, **options):
    """Return a call that draws on new axes, and renders them."""

    def render():
        figure = Figure()
        draw(*arguments, ax=figure.add_subplot(), **options)
        figure.savefig(io.BytesIO(), format="raw")

    return render


def _over_the_photo(name, find):
    @row(f"plot.{name}", "imshow of mark_boundaries")
    def _(inputs):
        photo = inputs.photo
        labels = inputs.truths[0]
        plain = _rendered(lambda ax: ax.imshow(segmentation.mark_boundaries(photo, labels)))
        return Calls(pixels(photo), _rendered(getattr(gs.plot, name), photo, find(photo)), plain)


_over_the_photo("superpixels", gs.superpixel_graph)
_over_the_photo("hypotheses", gs.figure_ground)
_over_the_photo("segmentation", gs.segment)


@row("plot.partition", "networkx's draw")
def _(inputs):
    drawn = mesh(inputs.pick(100, 5000))
    places = np.random.default_rng(0).random((drawn.n_nodes, 2))
    labels = np.arange(drawn.n_nodes) % 4
    peer = _rendered(nx.draw, drawn.to_networkx(), places, node_color=labels, node_size=10)
    return Calls(nodes(drawn), _rendered(gs.plot.partition, drawn, labels, positions=places), peer)


@row("plot.envelope", "a line through the breakpoints")
def _(inputs):
    drawn = inputs.network
    chain = gs.parametric_cut(drawn, 20 * np.random.default_rng(0).normal(size=drawn.n_nodes), 1)
    plain = _rendered(lambda ax: ax.plot(chain.breakpoints, "o-"))
    return Calls(nodes(drawn), _rendered(gs.plot.envelope, chain), plain)


@row("plot.floor", "a scatter of 12,000 points")
def _(inputs):
    solution = gs.minimize(gs.costs.ncut(), mesh(inputs.pick(30, 300)))
    plain = _rendered(lambda ax: ax.scatter(*np.random.default_rng(0).random((2, 12_000))))
    return Calls(nodes(solution.graph), _rendered(gs.plot.floor, solution), plain)
