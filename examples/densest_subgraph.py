"""Find the subgraph with the most weight for each node, exactly.

Prints: density 27.182 (EXACT)
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs
from graphseg.costs import size, within

graph = nx.les_miserables_graph()

# `within` counts each edge from both ends, so the density is half the inverse of this cost.
densest = gs.minimize(size() / within(), graph, proper=False)
print(f"density {0.5 / densest.value:.3f} ({densest.guarantee.name}):", sorted(densest.nodes))

_, ax = plt.subplots(figsize=(5.6, 3.8), layout="constrained")
gs.plot.partition(graph, densest, ax=ax)
plt.savefig("densest_subgraph.png")
