"""Cut the karate club so that both sides hold about the same share of the officer's followers.

Prints: best: Solution(value=0.1909, 16 of 34 nodes, EXACT)
Prints: fair: Solution(value=0.4306, 9 of 34 nodes, EXACT)
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs
from graphseg.costs import mass, ncut, size

club = nx.karate_club_graph()
followers = [node for node, side in club.nodes(data="club") if side == "Officer"]
share = mass(dict.fromkeys(followers, 1)) / size()

costs = {"best": ncut(), "fair": ncut().subject_to(abs(share - ~share) <= 0.1)}
places = nx.spring_layout(club, seed=1)
_, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for ax, (name, cost) in zip(axes, costs.items(), strict=True):
    solution = gs.minimize(cost, club)
    print(f"{name}: {solution}")
    gs.plot.partition(club, solution, positions=places, ax=ax)
    ax.scatter(*zip(*(places[n] for n in followers), strict=True), s=170, fc="none", ec="k")
    ax.set_title(f"the {name} cut, with the followers circled")
plt.savefig("fair_cut.png")
