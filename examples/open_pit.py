"""Find the most profitable open pit, and then the best pit for every price of the metal.

Prints: at a price of 6: Solution(value=-141.7, 285 of 2700 nodes, EXACT)
Prints: 285 blocks have a level below 6
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg.costs import cut, mass

# A made-up section through two bodies of ore. Each block costs 1 to dig.
depth, x = np.indices((30, 90))
metal = np.exp(-(np.hypot((x - 32) / 7, (depth - 9) / 4) ** 2))
metal += np.exp(-(np.hypot((x - 58) / 5, (depth - 21) / 4) ** 2))

# A block can be dug only with the three above it, so no pit may cut these arcs.
slopes = nx.DiGraph()
slopes.add_nodes_from(np.ndindex(metal.shape))
for row, column in np.ndindex(metal.shape):
    above = [(row - 1, column + step) for step in (-1, 0, 1)]
    slopes.add_edges_from((((row, column), up) for up in above if up in slopes), weight=np.inf)

profit = mass(6 * metal.ravel() - 1)
pit = gs.minimize(cut() - profit, slopes)
print(f"at a price of 6: {pit}")

# A block's level is the price above which it belongs to the best pit.
prices = gs.parametric_cut(slopes, offset=1, slope=metal.ravel()).levels
print(f"{(prices < 6).sum()} blocks have a level below 6")

_, ax = plt.subplots(figsize=(8, 3), layout="constrained")
ax.imshow(metal, cmap="YlOrBr")
for price, colour in {4: "C0", 6: "black", 12: "C2"}.items():
    floor = (prices < price).reshape(metal.shape).sum(axis=0)
    ax.stairs(floor - 0.5, np.arange(91) - 0.5, baseline=None, color=colour, label=str(price))
ax.legend(title="price", loc="lower left")
ax.set(ylabel="depth")
plt.savefig("open_pit.png")
