"""Prove the least normalised cut of Les Misérables, check the proof, and draw it."""

import sys

import networkx as nx
from matplotlib import pyplot

import graphseg as gs

solution = gs.minimize(gs.costs.ncut(), nx.les_miserables_graph())
solution.verify()
print(solution, "since", solution.proof)

figure, ax = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
gs.plot.floor(solution, ax=ax).set(xlabel="volume")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "proved_ncut.png", dpi=110)
