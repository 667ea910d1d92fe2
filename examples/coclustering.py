"""Find social circles: co-cluster 18 women and the 14 events that they attended.

The data are from Davis, Gardner and Gardner, "Deep South" (1941), and come with networkx.

Prints: 15 of 89 attendances cross between the circles
"""

import matplotlib.pyplot as plt
import networkx as nx

import graphseg as gs

attendance = nx.davis_southern_women_graph()
result = gs.transfer_cut(attendance, 2)

women, events = result.clusters[0]
crossing = nx.cut_size(attendance, women | events)
print(f"{crossing} of {attendance.number_of_edges()} attendances cross between the circles")

rows = [result.graph.rows[i] for i in result.row_labels.argsort(kind="stable")]
columns = [result.graph.columns[i] for i in result.column_labels.argsort(kind="stable")]
_, ax = plt.subplots(figsize=(6, 4.2), layout="constrained")
ax.imshow(nx.bipartite.biadjacency_matrix(attendance, rows, columns).toarray(), cmap="Blues")
ax.axhline(len(women) - 0.5, color="crimson")
ax.axvline(len(events) - 0.5, color="crimson")
ax.set_yticks(range(len(rows)), rows)
ax.set_xticks(range(len(columns)), columns, rotation=90)
plt.savefig("coclustering.png")
