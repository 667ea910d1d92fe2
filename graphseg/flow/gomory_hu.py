"""The Gomory-Hu tree, which holds a minimum cut between every two nodes of an undirected graph.

Gusfield (1990). Very simple methods for all pairs network flow analysis. SIAM J. Comput. 19(1).
"""

import numpy as np

from graphseg._arrays import Array
from graphseg.flow.cuts import unary_cut
from graphseg.graph.core import Graph


def gomory_hu_tree(graph: Graph) -> tuple[Array, Array]:
    """Return each node's parent, and the weight of the edge to it. The root is the first node.

    The lightest edge on the tree's path between two nodes splits the tree into the two sides of a
    minimum cut between them, and has that cut's weight.

    Examples
    --------
    >>> gomory_hu_tree(Graph.from_edges(3, [0, 0, 1], [1, 2, 2], [1, 2, 4]))
    (array([0, 2, 0]), array([0, 5, 3]))
    """
    parent, weight = np.zeros(graph.n_nodes, np.int64), np.zeros(graph.n_nodes, graph.weights.dtype)
    cut = None
    for node in range(1, graph.n_nodes):
        above, unary = parent[node], np.zeros(graph.n_nodes)
        unary[above], unary[node] = -np.inf, np.inf
        # Successive nodes often have one parent and lie close, so most of the last flow serves.
        cut = unary_cut(graph, unary, start=cut)
        # The neighbours of `above` in the tree that lie on the node's side move over to the node.
        parent[(parent == above) & ~cut.mask] = node
        if cut.mask[parent[above]]:
            parent[node], weight[node] = above, cut.value
        else:
            parent[node], weight[node] = parent[above], weight[above]
            parent[above], weight[above] = node, cut.value
    return parent, weight
