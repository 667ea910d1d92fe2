"""Draw six connected districts with short borders, whose populations are within 2% of the mean.

Prints: every district is connected: True
Prints: every population is within 2% of the mean: True
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg.costs import connected, cut, mass

# A made-up county of 18 by 24 precincts, with two towns.
county = nx.grid_2d_graph(18, 24)
y, x = np.indices((18, 24))
towns = np.exp(-np.hypot(x - 5, y - 5) / 2) + np.exp(-np.hypot(x - 17, y - 12) / 2) / 2
people = np.rint(100 + 3000 * towns).ravel()

population, mean = mass(people), people.sum() / 6
cost = cut().subject_to(connected(), population >= 0.98 * mean, population <= 1.02 * mean)
plan = gs.partition(county, 6, cost=cost)

print(plan)
is_connected = all(nx.is_connected(county.subgraph(nodes)) for nodes in plan.clusters)
is_equal = abs(np.bincount(plan.labels, people) / mean - 1).max() <= 0.02
print(f"every district is connected: {is_connected}")
print(f"every population is within 2% of the mean: {is_equal}")

_, ax = plt.subplots(figsize=(5.6, 4.2), layout="constrained")
ax.imshow(plan.labels.reshape(x.shape), cmap="Set3")
ax.scatter(x, y, s=people / 25, color="0.2", linewidths=0)
ax.set_axis_off()
plt.savefig("districts.png")
