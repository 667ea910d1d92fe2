"""Prove the Cheeger constants of some named graphs, and set them beside Cheeger's inequality.

The constant h is the least conductance, and the inequality says that λ2/2 ≤ h ≤ √(2·λ2).

Prints: Tutte: h = 1/15, EXACT
Prints: Paley 37: h = 4/9, EXACT
"""

from fractions import Fraction

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs

graphs = {
    "Tutte": nx.tutte_graph(),
    "karate club": nx.karate_club_graph(),
    "Pappus": nx.pappus_graph(),
    "5-cube": nx.hypercube_graph(5),
    "Tutte–Coxeter": nx.LCF_graph(30, [-13, -9, 7, -7, 9, 13], 5),
    "Petersen": nx.petersen_graph(),
    "Kneser (7, 3)": nx.kneser_graph(7, 3),
    "Paley 37": nx.Graph(nx.paley_graph(37)),
}

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
for name, graph in graphs.items():
    solution = gs.minimize(gs.costs.conductance(), graph, weight=None)
    solution.verify()
    h = Fraction(solution.value).limit_denominator(10_000)
    print(f"{name}: h = {h}, {solution.guarantee.name}")

    second = sorted(nx.normalized_laplacian_spectrum(graph, weight=None))[1]
    ends = second / 2, (2 * second) ** 0.5
    (bar,) = ax.plot(ends, [name, name], color="0.8", linewidth=7, solid_capstyle="butt")
    (dot,) = ax.plot(solution.value, name, "o", color="tab:green")

ax.legend([bar, dot], ["from λ2/2 to √(2·λ2)", "h, proved"], loc="lower right")
ax.set(xlabel="conductance", xlim=0)
plt.savefig("cheeger_constants.png")
