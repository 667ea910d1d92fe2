"""Prove the least normalised cut of Les Misérables, check the proof, and draw it.

Prints: Solution(value=0.1241, 9 of 77 nodes, EXACT)
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs

solution = gs.minimize(gs.costs.ncut(), nx.les_miserables_graph())
solution.verify()
print(solution, "since", solution.proof)

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
gs.plot.floor(solution, ax=ax).set(xlabel="volume")
plt.savefig("proved_ncut.png")
