"""Test the bound 'superpixel cut <= Ncut / 2' for two meanings of Ncut.

Prints: Shi and Malik's Ncut: Counterexample: 1 > 3/4
Prints: The same, if C <= 1/2: No counterexample
Prints: The paper's Ncut, over 4: No counterexample
"""

from graphseg import costs, testing

c = costs.superpixel_cut()

print("Shi and Malik's Ncut:", testing.find_counterexample(c <= costs.ncut() / 2))
print("The same, if C <= 1/2:", testing.find_counterexample(c <= costs.ncut() / 2, given=c <= 0.5))
print("The paper's Ncut, over 4:", testing.find_counterexample(c <= costs.within_ncut() / 4))
