"""Segmentation by aggregating superpixels.

`sas` is the 2012 method: a Transfer Cut of the `bipartite` graph of pixels and `layers`.

`segment` is the default. `choice` runs the model of `photos`, of `scans` or of
`boundary_maps`. Each model divides the image into superpixels, gathers their `statistics`, and
scores their boundaries. `agglomeration` then merges them into a `tree`, which is cut at one height.
Given markers, the model labels the pixels instead.
"""

from graphseg.image.aggregation.bipartite import ImageBipartiteGraph
from graphseg.image.aggregation.layers import felzenszwalb_layers, mean_shift_layers
from graphseg.image.aggregation.sas import bipartite_graph, sas
from graphseg.image.aggregation.segment import merge_tree, segment
from graphseg.image.aggregation.tree import MergeTree

__all__ = [
    "ImageBipartiteGraph",
    "MergeTree",
    "bipartite_graph",
    "felzenszwalb_layers",
    "mean_shift_layers",
    "merge_tree",
    "sas",
    "segment",
]
