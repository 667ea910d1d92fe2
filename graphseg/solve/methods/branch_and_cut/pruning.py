"""Round a point to a connected set: the cheapest subtree of a tree that follows the point.

A threshold seldom leaves a connected set, since a point spreads each link over several paths. A
maximum spanning tree picks one of them, and dynamic programming prunes that tree exactly.
"""

import numpy as np

from graphseg._arrays import Array, Floats, Mask


def cheapest_subtree(tails: Array, heads: Array, shares: Floats, costs: Floats) -> Mask:
    """Return a set that some edges connect, given each node's share of the point, and its cost."""
    from scipy import sparse

    n_nodes = len(shares)
    paid = costs.clip(min=0) / (abs(costs).max() or 1)
    # A node is cheap to pass if the point has paid for it. No length is 0, which would be no edge.
    tolls = (1.1 - shares) * (paid + 0.01)
    ends = tails.astype(np.int32), heads.astype(np.int32)
    graph = sparse.csr_array((tolls[tails] + tolls[heads], ends), (n_nodes, n_nodes))
    forest = sparse.csgraph.minimum_spanning_tree(graph)
    root = int(np.lexsort([costs, -shares])[0])
    order, parents = sparse.csgraph.breadth_first_order(forest, root, directed=False)

    # The cost of the best subtree that hangs from each node.
    below = costs.astype(float)
    for node in order[:0:-1].tolist():
        below[parents[node]] += min(below[node], 0.0)
    is_chosen = np.zeros(n_nodes, bool)
    is_chosen[order[below[order].argmin()]] = True
    for node in order[1:].tolist():
        is_chosen[node] |= is_chosen[parents[node]] and below[node] < 0
    return is_chosen
