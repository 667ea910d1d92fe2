"""Find the community around one character of Les Misérables, below a volume.

Prints: 'MlleBaptistine', 'MmeMagloire', 'Myriel'
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs
from graphseg.costs import connected, cut, mass, volume

graph = nx.les_miserables_graph()

# The chain holds the sets that grow around the seed. It is quick, and gives every scale at once.
chain = gs.chain(cut() / volume(), graph, include=["Myriel"])
print(chain)
for limit in (100, 400):
    print(f"best of the chain up to volume {limit}:", chain.best(max_volume=limit))

# A search among all sets starts from the chain, and also bounds what it may have missed.
# The ratio itself cares little for the seed: someone else's community, with the seed attached, may
# be cheaper. So the set must be connected, and hold at least half of the seed's neighbours.
friends = mass(dict.fromkeys(graph["Myriel"], 1))
cost = (cut() / volume()).subject_to(volume() <= 100, connected(), friends >= ~friends)
community = gs.minimize(cost, graph, include=["Myriel"])
print(community, sorted(community.nodes))

_, ax = plt.subplots(figsize=(5.6, 3.8), layout="constrained")
gs.plot.partition(graph, community, ax=ax)
plt.savefig("seeded_community.png")
