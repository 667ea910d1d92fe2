"""Choose the connected reserve of the greatest value, on a grid of valuable and costly sites.

Prints: guarantee: EXACT
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg.costs import connected, mass

sites = nx.grid_2d_graph(10, 16)
rng = np.random.default_rng(4)
is_valuable = rng.random((10, 16)) < 0.1
value = np.where(is_valuable, rng.integers(5, 25, (10, 16)), -rng.integers(1, 10, (10, 16)))

reserve = gs.minimize((-mass(value.ravel())).subject_to(connected()), sites)
print(f"value: {-reserve.value:g}")
print(f"guarantee: {reserve.guarantee.name}")

_, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
plt.colorbar(ax.imshow(value, cmap="PiYG", vmin=-25, vmax=25), label="value")
chosen = sites.subgraph(reserve.nodes)
nx.draw(chosen, {(y, x): (x, y) for y, x in chosen}, ax, node_size=25, node_color="k", width=2)
plt.savefig("connected_subgraph.png")
