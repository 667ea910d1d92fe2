"""Which problems are balanced cuts of a netlist, and what that netlist is."""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.compile.linear import CUT
from graphseg.costs.compile.sums import Sum
from graphseg.costs.groups import Groups, places, terms_when_whole
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core.features import Feature
from graphseg.solve.core.limits import is_balanced, label_limits, node_limits
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.methods.search.graph import on_a_grid
from graphseg.solve.methods.search.nets.netlist import Netlist, for_two_blocks, netlist_of

SUPPORTS = (
    Feature.SET
    | Feature.PARTITION
    | Feature.SEEDS
    | Feature.GROUPS
    | Feature.INEQUALITIES
    | Feature.LABEL_LIMITS
)
# With fewer nodes, in all or for each block, the general search does as well or better.
MIN_NODES = 200
MIN_NODES_PER_BLOCK = 32
# The cache of gains has an entry for each block, and each node or net.
MAX_CACHE_ENTRIES = 2**26
# A set counts as balanced if neither side may have more than this share of the mass.
MAX_SIDE_SHARE = 0.9


class NetProblem(NamedTuple):
    """Partition a netlist into blocks of at most these masses."""

    netlist: Netlist
    capacities: Floats


class _Rows(NamedTuple):
    """Nets. A block pays nothing for none of a net's pins, and else one of two terms."""

    sizes: Array
    members: Array
    for_some: Floats
    for_all: Floats


@standard_form
def net_problem(problem: Problem) -> NetProblem | None:
    """Return a problem as a netlist, if it is a balanced cut in which hyperedges count most."""
    graph = problem.graph
    n_blocks = problem.n_parts or 1
    if problem.features & ~SUPPORTS or n_blocks == 1:
        return None
    is_linear = isinstance(problem.canonical.objective, Sum)
    has_mostly_nets = problem.n_links > 2 * graph.n_edges
    is_large = graph.n_nodes >= max(MIN_NODES, MIN_NODES_PER_BLOCK * n_blocks)
    if not (is_linear and has_mostly_nets and is_large):
        return None
    limits = _mass_and_capacities(problem)
    if limits is None:
        return None
    rows = _rows(problem)
    if not rows:
        return None
    mass, capacities = limits
    sizes, members, for_some, for_all = map(np.concatenate, zip(*rows, strict=True))
    if (len(mass) + len(sizes)) * len(capacities) > MAX_CACHE_ENTRIES:
        return None

    # In λ > 1 blocks a net pays λ times `for_some`, and in one it pays `for_all`.
    weights = np.column_stack([for_some, for_some - for_all])
    if problem.is_set:  # only one block pays
        weights = np.column_stack([for_some, np.zeros_like(for_some)])
    if not np.isfinite(weights).all() or weights.min(initial=0) < 0:
        return None
    weights = on_a_grid(weights.ravel()).reshape(-1, 2)
    netlist = netlist_of(np.r_[0, sizes.cumsum()], members, weights, mass, problem.fixed)
    if not netlist.n_nets:
        return None
    return NetProblem(for_two_blocks(netlist) if len(capacities) == 2 else netlist, capacities)


def _mass_and_capacities(problem: Problem) -> tuple[Floats, Floats] | None:
    """Return the mass and each block's most, if the constraints ask for nothing else."""
    shared = node_limits(problem)
    own = label_limits(problem) or [[]] * (problem.n_parts or 0)
    n_slacks = len(problem.canonical.slacks) + sum(map(len, problem.label_slacks))
    limits = shared + [limit for of_label in own for limit in of_label]
    if len(limits) < n_slacks or len({limit.column for limit in limits}) != 1:
        return None
    mass = limits[0].mass
    total = mass.sum()
    if limits[0].is_signed or not total > 0:
        return None
    if problem.is_set:
        capacities = [total - max(x.low for x in shared), min(x.high for x in shared)]
    elif any(limit.low > 0 for limit in limits):
        return None
    else:
        capacities = [min(limit.high for limit in shared + of_label) for of_label in own]
    is_even_set = problem.is_set and max(capacities) <= MAX_SIDE_SHARE * total
    if not (is_balanced(problem) or is_even_set) or min(capacities) <= 0:
        return None
    # On one grid, no running sum of masses or of overloads drifts.
    rounded = on_a_grid(np.r_[mass, np.minimum(capacities, total)])
    return rounded[: len(mass)], rounded[len(mass) :]


def _rows(problem: Problem) -> list[_Rows] | None:
    """Return the objective's groups and edges as nets, if it has no other terms."""
    objective = problem.canonical.objective
    assert isinstance(objective, Sum)
    by_members: dict[tuple[bytes, bytes], Groups] = {}
    for side, coefficient in objective.terms.items():
        groups = side.atom.form.groups
        if groups:
            terms = nearest(coefficient) * (~groups if side.complemented else groups).terms
            key = groups.starts.tobytes(), groups.members.tobytes()
            if key in by_members:
                terms = terms + by_members[key].terms
            by_members[key] = groups.with_terms(terms)

    rows = []
    for groups in by_members.values():
        sizes = groups.sizes
        for_none, for_one = groups.terms[groups.offsets], groups.terms[groups.offsets + 1]
        for_all = terms_when_whole(groups)
        is_last = places(sizes) == sizes.repeat(sizes) - 1
        is_flat = np.array_equal(
            np.delete(groups.terms, groups.offsets)[~is_last], for_one.repeat(sizes - 1)
        )
        if not is_flat or (problem.is_set and not np.array_equal(for_all, for_none)):
            return None
        rows.append(_Rows(sizes, groups.members, for_one - for_none, for_all - for_none))

    linear = problem.linear_without_groups
    network = linear.network
    for kind, column, factor, _ in linear.combinations[objective].multiples:
        if kind != CUT:
            return None
        ends = np.column_stack([network.tails, network.heads]).ravel()
        weights = factor * linear.cuts[column]
        rows.append(_Rows(np.full(len(weights), 2), ends, weights, np.zeros_like(weights)))
    return rows
