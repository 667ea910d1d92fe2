"""Prove the bound 0 <= C <= Ncut/2 on the superpixel cut C, or refute it, for two meanings of Ncut.

Prints: 0 <= C: Proved by z3 for every undirected graph
Prints: The paper's Ncut: Proved by z3 for every undirected graph
Prints: Its sharp form: Best constant 1/4, attained; proved by z3
Prints: Shi and Malik's Ncut: Refuted. Counterexample: the claim says 1 ≤ 3/4
Prints: The same, if C <= 1/2: Proved by z3
"""

from graphseg import costs
from graphseg.testing import best_constant, prove

c = costs.superpixel_cut()

print("0 <= C:", prove(c >= 0))
print("The paper's Ncut:", prove(c <= costs.within_ncut() / 2))
print("Its sharp form:", best_constant(c, costs.within_ncut()))
print("Shi and Malik's Ncut:", prove(c <= costs.ncut() / 2))
print("The same, if C <= 1/2:", prove(c <= costs.ncut() / 2, given=c <= 0.5))
