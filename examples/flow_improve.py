"""Improve a rough guess at a cluster by MQI and by FlowImprove. Each is a ratio, solved exactly.

Prints: MQI is EXACT, and FlowImprove is EXACT
Prints: each lowers the conductance: True
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

import graphseg as gs
from graphseg.costs import conductance, cut, mass, volume

points, _ = make_blobs(450, centers=[(0, 0), (5, 0), (2.5, 4.3)], random_state=4)
nearest = kneighbors_graph(points, 8)
graph = gs.as_graph(nearest.maximum(nearest.T))
guess = np.linalg.norm(points - (1.3, 0), axis=1) < 2.6

# MQI finds the best subset of the guess.
mqi = gs.minimize(cut() / volume(), graph, exclude=~guess)

# FlowImprove may also add nodes, whose degrees then count against the set.
penalty = graph.degrees[guess].sum() / graph.degrees[~guess].sum()
overlap = mass(graph.degrees * np.where(guess, 1, -penalty))
flow_improve = gs.minimize(cut() / overlap, graph)
print(f"MQI is {mqi.guarantee.name}, and FlowImprove is {flow_improve.guarantee.name}")

sets = {"guess": guess, "MQI": mqi.mask, "FlowImprove": flow_improve.mask}
scores = {name: gs.evaluate(conductance(), graph, mask) for name, mask in sets.items()}
print("each lowers the conductance:", scores["guess"] > scores["MQI"] > scores["FlowImprove"])

_, axes = plt.subplots(1, 3, figsize=(8, 2.9), layout="constrained")
for ax, (name, mask) in zip(axes, sets.items(), strict=True):
    gs.plot.partition(graph, mask, positions=points, ax=ax)
    ax.set_title(f"{name}: conductance {scores[name]:.3f}", size=10)
plt.savefig("flow_improve.png")
