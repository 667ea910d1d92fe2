"""Ask which costs are submodular: f(S | T) + f(S & T) <= f(S) + f(T) for all S and T.

Prints: cut: No counterexample
Prints: sqrt(volume): No counterexample
Prints: within: Counterexample: 2 > 0 for S = {1} and T = {0} of 2 nodes with edges 0-1
"""

from graphseg.costs import cut, sqrt, volume, within
from graphseg.testing import find_counterexample, submodular

for cost in cut(), sqrt(volume()), within():
    print(f"{cost}:", find_counterexample(submodular(cost), n_random=30))
