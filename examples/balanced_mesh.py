"""Share a triangular mesh among 12 processors, with little to communicate, and draw it.

Prints: the largest of 12 parts has at most 3% more than its share: True
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial import Delaunay

import graphseg as gs
from graphseg.costs import connected, cut

# A plate with a hole, meshed more finely towards the hole.
rng = np.random.default_rng(0)
points = 0.2 * 5 ** rng.random(2500) * np.exp(2j * np.pi * rng.random(2500))
mesh = Delaunay(np.column_stack([points.real, points.imag]))
is_kept = abs(points[mesh.simplices].mean(axis=1)) > 0.2

# Triangles are the nodes, and those that share a side are joined.
triangles, sides = np.nonzero(mesh.neighbors > np.arange(len(is_kept))[:, None])
ends = np.array([triangles, mesh.neighbors[triangles, sides]])
tails, heads = (is_kept.cumsum() - 1)[ends[:, is_kept[ends].all(axis=0)]]
graph = gs.Graph.from_edges(is_kept.sum(), tails, heads)

parts = gs.partition(graph, 12, cost=cut().subject_to(connected()), imbalance=0.03)
is_even = np.bincount(parts.labels).max() <= 1.03 * np.ceil(graph.n_nodes / 12)
print(f"{parts.value:.0f} of {graph.n_edges} sides lie between parts")
print(f"the largest of 12 parts has at most 3% more than its share: {is_even}")

_, ax = plt.subplots(figsize=(4.4, 4.4), layout="constrained")
ax.tripcolor(*mesh.points.T, mesh.simplices[is_kept], facecolors=parts.labels, cmap="Paired")
ax.set_axis_off()
plt.savefig("balanced_mesh.png")
