"""Find the 16 cliques of a ring by the constant Potts model. Modularity joins them in pairs.

Prints: modularity: Partition(value=-0.8036, 8 clusters, EXACT)
Prints: constant Potts model: Partition(value=-48, 16 clusters, EXACT)
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg.costs import modularity, size, sum_over_parts, within

ring = nx.ring_of_cliques(16, 4)

# A cluster gains 1 for each of its edges, and pays `density` for each pair of its nodes.
density = 0.5
constant_potts = sum_over_parts(density * size() * (size() - 1) / 2 - within() / 2)

clique, corner = np.divmod(list(ring), 4)
points = np.exp(2j * np.pi * clique / 16) * (1 + 0.1 * 1j ** (corner + 1.5))
positions = np.column_stack([points.real, points.imag])

costs = {"modularity": modularity(), "constant Potts model": constant_potts}
_, axes = plt.subplots(1, 2, figsize=(7.4, 3.9), layout="constrained")
for ax, (name, cost) in zip(axes, costs.items(), strict=True):
    communities = gs.partition(ring, cost=cost)
    print(f"{name}: {communities}")
    gs.plot.partition(ring, communities, positions=positions, ax=ax).set_title(name)
plt.savefig("constant_potts.png")
