"""Cut out one coin by a star-shaped prior: each pixel needs its neighbour towards a centre.

Prints: any shape: 8 pieces
Prints: star-shaped: 1 piece
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, measure

import graphseg as gs
from graphseg.costs import cut, mass

coins = data.coins()[85:235, 110:310] / 255
centre = np.reshape([110, 95], (2, 1, 1))

pixels = np.indices(coins.shape)
steps = (centre - pixels) / abs(centre - pixels).max(axis=0).clip(min=1)
rows, columns = pixels + steps.round().astype(int)
graph = gs.pixel_graph(coins)
star = graph.with_arcs(graph.labels, graph.labels[rows, columns], np.inf)

# A dark pixel costs more than a bright one gains, so no ray crosses the gap to another coin.
cost = 0.3 * cut() + mass((0.4 - coins).clip(min=-0.04))
_, axes = plt.subplots(1, 2, figsize=(8, 3.3), layout="constrained")
for ax, (name, each) in zip(axes, {"any shape": graph, "star-shaped": star}.items(), strict=True):
    mask = each.to_mask(gs.minimize(cost, each))
    n_pieces = measure.label(mask).max()
    print(f"{name}: {n_pieces} piece{'s' * int(n_pieces > 1)}")
    ax.imshow(coins, cmap="gray")
    ax.contour(mask, [0.5], colors="C1")
    ax.set(title=name, xticks=[], yticks=[])
axes[1].plot(*centre.ravel()[::-1], "+", color="C3", markersize=12)
plt.savefig("star_convexity.png")
