"""Checks of networkx's arguments, which raise its exceptions or decline the call."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
from networkx.algorithms import flow

from graphseg.backend.conversion import Converted

# These all give the same values and cuts, so one solver can stand in for any of them.
_FLOW_FUNCTIONS = (
    flow.boykov_kolmogorov,
    flow.dinitz,
    flow.edmonds_karp,
    flow.preflow_push,
    flow.shortest_augmenting_path,
)


def check_method(flow_func: Any, **networks: Any) -> None:
    """Decline the caller's own algorithm, and any network that the caller wants it to work on."""
    if flow_func is not None and not callable(flow_func):
        raise nx.NetworkXError("flow_func has to be callable.")
    if flow_func is not None and flow_func not in _FLOW_FUNCTIONS:
        raise NotImplementedError("graphseg cannot run a flow_func that is not networkx's own")
    for name, network in networks.items():
        if network is not None:
            raise NotImplementedError(f"graphseg builds its own network, and cannot use {name}=")


def check_nodes(graph: Converted, *nodes: Hashable) -> None:
    """Refuse a node that is not in the graph."""
    for node in nodes:
        if node not in graph.original:
            raise nx.NetworkXError(f"node {node} not in graph")


def check_terminals(graph: Converted, source: Hashable, sink: Hashable) -> None:
    """Refuse the ends of a flow unless they are two nodes of the graph."""
    check_nodes(graph, source, sink)
    if source == sink:
        raise nx.NetworkXError("source and sink are the same node")
