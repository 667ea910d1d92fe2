"""The backend that networkx calls for ``backend="graphseg"``.

Each function has the name, arguments, results and exceptions of one of networkx's. It declines a
call by raising `NotImplementedError`, and networkx then runs its own code unless the caller named
this backend. `_nx_graphseg` lists the functions for networkx's docstrings.
"""

from graphseg.backend.connectivity import (
    all_pairs_node_connectivity,
    average_node_connectivity,
    edge_connectivity,
    local_edge_connectivity,
    local_node_connectivity,
    minimum_edge_cut,
    minimum_node_cut,
    minimum_st_edge_cut,
    minimum_st_node_cut,
    node_connectivity,
)
from graphseg.backend.conversion import convert_from_nx, convert_to_nx
from graphseg.backend.flows import (
    gomory_hu_tree,
    maximum_flow,
    maximum_flow_value,
    minimum_cut,
    minimum_cut_value,
    stoer_wagner,
)

__all__ = [
    "all_pairs_node_connectivity",
    "average_node_connectivity",
    "convert_from_nx",
    "convert_to_nx",
    "edge_connectivity",
    "gomory_hu_tree",
    "local_edge_connectivity",
    "local_node_connectivity",
    "maximum_flow",
    "maximum_flow_value",
    "minimum_cut",
    "minimum_cut_value",
    "minimum_edge_cut",
    "minimum_node_cut",
    "minimum_st_edge_cut",
    "minimum_st_node_cut",
    "node_connectivity",
    "stoer_wagner",
]
