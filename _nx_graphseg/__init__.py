"""What networkx is told about the backend, `graphseg.backend`.

Every `import networkx` loads this, so it stands outside the package and imports nothing.
"""

FUNCTIONS = (
    "all_pairs_node_connectivity",
    "average_node_connectivity",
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
)


def get_info() -> dict[str, object]:
    """Describe the backend, for the docstrings of networkx's functions."""
    return {
        "backend_name": "graphseg",
        "project": "graphseg",
        "package": "graphseg",
        "short_summary": "Compiled maximum flows, minimum cuts and connectivity.",
        "functions": {name: {} for name in FUNCTIONS},
    }
