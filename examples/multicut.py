"""Segment a photo by a multicut of its superpixels, which chooses the number of segments itself.

Prints: the multicut is EXACT
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import color, data

import graphseg as gs
from graphseg.costs import cut

photo = data.coffee()  # Rachel Michetti, CC0
graph = gs.superpixel_graph(photo, 600)

# Neighbours of like colour attract each other, and all others repel.
colours = graph.means(color.rgb2lab(photo))
contrast = np.linalg.norm(colours[graph.tails] - colours[graph.heads], axis=1)
graph = graph.with_edge_attributes(attraction=graph.lengths * (18 - contrast))

segments = gs.partition(graph, cost=cut("attraction"))
print(f"the multicut is {segments.guarantee.name}, with {len(segments.clusters)} segments")

_, axes = plt.subplots(1, 2, figsize=(8, 2.8), layout="constrained")
gs.plot.segmentation(photo, graph.labels, ax=axes[0])
gs.plot.segmentation(photo, 1 + graph.to_image(segments), ax=axes[1])
plt.savefig("multicut.png")
