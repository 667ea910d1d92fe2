"""Cut Les Misérables so that few triangles are split, and compare the cut that splits few edges.

Prints: edges: Solution(value=0.129, 20 of 57 nodes, EXACT)
Prints: triangles: Solution(value=0.06952, 46 of 57 nodes, EXACT)
"""

from collections import Counter
from itertools import chain

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs
from graphseg.costs import conductance, hypercut, mass, minimum

graph = nx.k_truss(nx.les_miserables_graph(), 3)  # the edges that lie in a triangle

# Any other motif works too: list each instance as the collection of its nodes.
triangles = list(nx.simple_cycles(graph, length_bound=3))
volume = mass(Counter(chain(*triangles)))
motif_conductance = hypercut(triangles) / minimum(volume, ~volume)

costs = {"edges": conductance(), "triangles": motif_conductance}
_, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for ax, (name, cost) in zip(axes, costs.items(), strict=True):
    best = gs.minimize(cost, graph, include=["Gavroche"], weight=None)
    print(f"{name}: {best}")
    gs.plot.partition(graph, best, weight=None, ax=ax).set_title(f"least conductance of {name}")
plt.savefig("motif_conductance.png")
