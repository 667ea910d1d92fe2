"""Prove the optimum of a QUBO: the least xᵀQx over all vectors of zeros and ones.

Each of 100 sites earns something if it gets a transmitter, and each two transmitters interfere.
The diagonal of Q is a mass, and the rest weighs the edges within the set, which count twice.

Prints: Solution(value=-2625, 43 of 100 nodes, EXACT)
"""

import matplotlib.pyplot as plt
import numpy as np

import graphseg as gs
from graphseg.costs import mass, within

rng = np.random.default_rng(0)
sites = rng.random((100, 2)) * [1.8, 1]
earnings = rng.integers(40, 100, len(sites))
distances = np.linalg.norm(sites[:, None] - sites, axis=2)
q = np.rint(40 / (1 + (distances / 0.1) ** 3))
np.fill_diagonal(q, -earnings)

tails, heads = np.triu_indices(len(q), 1)
graph = gs.Graph.from_edges(len(q), tails, heads, edge_attributes={"q": q[tails, heads]})
solution = gs.minimize(within("q") + mass(q.diagonal()), graph, proper=False)
solution.verify()
print(solution)

x = solution.mask
assert x @ q @ x == solution.value
_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
ax.scatter(*sites.T, s=earnings**2 / 50, c=np.where(x, "tab:green", "0.8"))
ax.set(aspect="equal", xticks=[], yticks=[])
plt.savefig("qubo.png")
