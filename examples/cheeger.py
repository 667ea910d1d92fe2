"""Test both sides of Cheeger's inequality, λ2/2 <= h <= sqrt(2·λ2), and a bolder upper bound.

Prints: λ2/2 <= h: No counterexample in 192 graphs
Prints: h <= sqrt(2·λ2): No counterexample in 192 graphs
Prints: h <= λ2: Counterexample
"""

from graphseg.costs import conductance, sqrt
from graphseg.testing import find_counterexample, lambda2, optimum

h = optimum(conductance())

print("λ2/2 <= h:", find_counterexample(lambda2() / 2 <= h, connected=True, n_random=50))
print(
    "h <= sqrt(2·λ2):", find_counterexample(h <= sqrt(2 * lambda2()), connected=True, n_random=50)
)
print("h <= λ2:", find_counterexample(h <= lambda2(), connected=True))
