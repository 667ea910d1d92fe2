"""An algebra of costs on sets of nodes. It knows no solver.

Examples
--------
>>> cut() / volume() + cut() / ~volume() == ncut()
True
"""

from graphseg.costs.algebra import Cost, Equality, Inequality
from graphseg.costs.atoms import atom, cut, from_function, mass, size, volume, within
from graphseg.costs.constraints import apart, connected, together
from graphseg.costs.form import Form
from graphseg.costs.functions import (
    log,
    max_over_parts,
    maximum,
    minimum,
    sqrt,
    sum_over_parts,
    xlogx,
)
from graphseg.costs.group_atoms import cliques, connectivity, cut_net, hypercut, node_boundary
from graphseg.costs.groups import Groups
from graphseg.costs.named import (
    closure,
    conductance,
    cut_ratio,
    expansion,
    map_equation,
    modularity,
    ncut,
    ratio_cut,
    superpixel_cut,
    within_ncut,
)

__all__ = [
    "Cost",
    "Equality",
    "Form",
    "Groups",
    "Inequality",
    "apart",
    "atom",
    "cliques",
    "closure",
    "conductance",
    "connected",
    "connectivity",
    "cut",
    "cut_net",
    "cut_ratio",
    "expansion",
    "from_function",
    "hypercut",
    "log",
    "map_equation",
    "mass",
    "max_over_parts",
    "maximum",
    "minimum",
    "modularity",
    "ncut",
    "node_boundary",
    "ratio_cut",
    "size",
    "sqrt",
    "sum_over_parts",
    "superpixel_cut",
    "together",
    "volume",
    "within",
    "within_ncut",
    "xlogx",
]
