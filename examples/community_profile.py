"""Plot the network community profile of the karate club: the least conductance at each size.

Prints: proved at 17 of 17 sizes
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs
from graphseg.costs import conductance, size

club = nx.karate_club_graph()
sizes = range(1, 18)
best = [gs.minimize(conductance().subject_to(size() == k), club, weight=None) for k in sizes]

n_proved = sum(community.guarantee is gs.Guarantee.EXACT for community in best)
print(f"proved at {n_proved} of {len(sizes)} sizes")

_, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
ax.plot(sizes, [community.value for community in best], "o-", label="best set")
ax.plot(sizes, [community.lower_bound for community in best], "k+", label="proved lower bound")
ax.set(xlabel="nodes in the set", ylabel="conductance", xticks=sizes, ylim=(0, None))
ax.legend()
plt.savefig("community_profile.png")
