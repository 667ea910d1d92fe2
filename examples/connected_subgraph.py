"""Choose the connected reserve of the greatest value, on a grid of valuable and costly sites.

Prints: guarantee: EXACT
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg.costs import connected, mass

sites = nx.grid_2d_graph(10, 16)
value = np.rint(np.random.default_rng(3).normal(-9, 10, (10, 16)))

reserve = gs.minimize((-mass(value.ravel())).subject_to(connected()), sites)
print(f"value: {-reserve.value:g}")
print(f"guarantee: {reserve.guarantee.name}")

_, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
plt.colorbar(ax.imshow(value, cmap="PiYG", vmin=-30, vmax=30), label="value")
chosen = sites.subgraph(reserve.nodes)
nx.draw(chosen, {(y, x): (x, y) for y, x in chosen}, ax, node_size=25, node_color="k", width=2)
plt.savefig("connected_subgraph.png")
