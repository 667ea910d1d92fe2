"""Over-segmentations (`slic`, `watershed`, `mean_shift`), and the graph of one."""

from graphseg.image.graphs import SuperpixelGraph
from graphseg.image.superpixels.graph import superpixel_graph

__all__ = ["SuperpixelGraph", "superpixel_graph"]
