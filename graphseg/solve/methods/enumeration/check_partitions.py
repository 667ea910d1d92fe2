"""Check a bound on each partition of a few free nodes.

A set of free nodes is a number, with a bit for each.

1. For each label and each set S, c(label, S) is a lower bound on what the label pays if it takes S.
   It is lowered by more than any sum of such bounds will be rounded.
2. Dynamic programming gives the least that a label and all later ones pay for the nodes R:
   least(label, R) = min over S ⊆ R of c(label, S) + least(label + 1, R - S).
3. A depth-first search gives the labels their sets in turn, and drops a choice once what it has
   paid, plus that least for the rest, meets the claim.
4. Each partition that is left must meet the claim by its exact value.

If the labels are alike, each takes the first node that is left, which lists each partition once.
A coupling is no sum over parts. With one, step 3 drops only what is infinite, and interval
arithmetic on the coupled sums and maxima then drops what meets the claim.
"""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel
from graphseg.costs.algebra import Cost
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.compile.sums import Sum
from graphseg.costs.constraints import is_connected
from graphseg.costs.numerics.rounding import EPSILON, Interval, enclose
from graphseg.costs.operators import apply_interval
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.enumeration.check_sets import enclosures

# The checker refuses more nodes, steps of the recurrence, and partitions with a coupling.
MAX_CHECKED_FREE_NODES = 16
MAX_CHECKED_STEPS = 10**9
MAX_CHECKED_PARTITIONS = 10**6
# More than the relative rounding that each node adds to a sum over nodes and parts.
ROUNDING_PER_NODE = 4 * EPSILON
EMPTY_SET = 0


def check_every_partition(problem: Problem, claim: float) -> None:
    """Clear most partitions in floats, and the rest by their exact values."""
    n_free = int(problem.free.sum())
    for labels in _partitions_in_doubt(problem, claim):
        is_below = problem.admits(labels) and problem.exact_value(labels) < claim
        require(not is_below, f"a partition of the {n_free} free nodes costs less than the bound")


def _partitions_in_doubt(problem: Problem, claim: float) -> Iterator[Array]:
    """Yield the labels of each partition that may cost less than a claim."""
    n_nodes = problem.graph.n_nodes
    n_free = int(problem.free.sum())
    if problem.n_parts == 1:
        yield np.zeros(n_nodes, int)
        return
    is_each_node_a_part = problem.n_parts == n_nodes and not problem.may_be_empty
    if is_each_node_a_part and not problem.label_slacks:
        unused_labels = np.setdiff1d(np.arange(n_nodes), problem.fixed)
        yield _with_free_labels(problem, unused_labels[:n_free])
        return

    n_labels = problem.n_parts or n_nodes
    are_alike = n_free == n_nodes and not (problem.unary.size or problem.label_slacks)
    is_small = _is_small(problem, n_free, n_labels, are_alike)
    require(is_small, f"{n_free} free nodes are too many to have been enumerated")
    if are_alike:
        costs = [_low_costs(problem, 0)] * n_labels
    else:
        costs = [_low_costs(problem, label) for label in range(n_labels)]

    in_doubt: Iterable[Array]
    if problem.coupling is None:
        in_doubt = map(np.array, _partitions_below(claim, costs, are_alike))
    else:
        finite = list(_partitions_below(math.inf, costs, are_alike))
        partitions = np.array(finite, int).reshape(-1, n_labels)
        in_doubt = partitions[~(_low_coupled_costs(problem, costs, partitions) >= claim)]
    for parts in in_doubt:
        yield _with_free_labels(problem, _as_masks(parts, n_free).argmax(axis=0))


def _is_small(problem: Problem, n_free: int, n_labels: int, are_alike: bool) -> bool:
    """Tell whether the recurrence, and any list of all the partitions, would end soon."""
    if n_free > MAX_CHECKED_FREE_NODES or n_labels * 3**n_free > MAX_CHECKED_STEPS:
        return False
    if problem.coupling is None:
        return True
    if not are_alike:
        return bool(n_labels**n_free <= MAX_CHECKED_PARTITIONS)
    from scipy.special import stirling2  # which is slow to import

    counts = [n_labels] if problem.n_parts else range(1, n_free + 1)
    return bool(sum(stirling2(n_free, k, exact=True) for k in counts) <= MAX_CHECKED_PARTITIONS)


def _with_free_labels(problem: Problem, free_labels: Array) -> Array:
    labels = problem.fixed.astype(int)
    labels[problem.free] = free_labels
    return labels


def _as_masks(sets: Array, n_free: int) -> Mask:
    """Return a row of bits for each set."""
    return np.asarray((sets[:, None] >> np.arange(n_free)) & 1, bool)


def _enclose_on_parts(problem: Problem, label: int, formula: Cost, if_empty: float = 0) -> Interval:
    """Enclose a formula on each set of free nodes that a label may take."""
    has_label = problem.fixed == label
    part = problem.restricted(include=has_label, exclude=~problem.free & ~has_label)
    low, high, maybe_undefined = np.hstack([span for _, span in enclosures(part, formula)])
    if not has_label.any():
        low[EMPTY_SET] = high[EMPTY_SET] = if_empty
        maybe_undefined[EMPTY_SET] = 0
    return Interval(low, high, maybe_undefined > 0)


def _low_costs(problem: Problem, label: int) -> Floats:
    """Return the c of step 1 for each set. It is +inf for one that the label may not take."""
    costs = _enclose_on_parts(problem, label, problem.canonical_of(label).formula).low
    members = np.tile(problem.fixed == label, (len(costs), 1))
    members[:, problem.free] = _as_masks(np.arange(len(costs)), int(problem.free.sum()))
    has_a_node = members.any(axis=1)
    for u, v in problem.canonical.together:
        costs[members[:, u] != members[:, v]] = np.inf
    for u, v in problem.canonical.apart:
        costs[members[:, u] & members[:, v]] = np.inf
    for constraint in problem.canonical.connected:
        for part in np.flatnonzero((costs < np.inf) & has_a_node):
            if not is_connected(problem.graph, members[part], constraint):
                costs[part] = np.inf

    sizes = abs(costs)
    if problem.unary.size:
        terms = np.where(members, problem.terms_of(label), 0)
        costs = costs + terms.sum(axis=1)
        sizes = sizes + abs(terms).sum(axis=1)
    costs = costs - ROUNDING_PER_NODE * problem.graph.n_nodes * np.where(sizes < np.inf, sizes, 0)
    return np.where(has_a_node | problem.may_be_empty, costs, np.inf)


def _partitions_below(limit: float, costs: list[Floats], are_alike: bool) -> Iterator[list[int]]:
    """Yield the set of each label, wherever their costs may add up to less than a limit."""
    least = _least_costs(costs, are_alike)

    @functools.cache
    def choices(rest: int) -> Array:
        subsets = np.flatnonzero((np.arange(rest + 1) & ~rest) == 0)
        # In rising order, every second subset holds the first node.
        return subsets[1::2] if are_alike and rest else subsets

    def extend(taken: list[int], rest: int, paid: float) -> Iterator[list[int]]:
        label = len(taken)
        if label == len(costs):
            yield taken
            return
        parts = choices(rest)
        own = costs[label][parts]
        later = least[label + 1][rest ^ parts]
        is_barred = (own == np.inf) | (later == np.inf)
        with np.errstate(invalid="ignore"):  # a total that is NaN does not meet the limit
            totals = np.where(is_barred, np.inf, own + later)
            is_in_doubt = (totals < np.inf) & ~(paid + totals >= limit)
        for part in parts[is_in_doubt].tolist():
            yield from extend([*taken, part], rest ^ part, paid + costs[label][part])

    all_free_nodes = len(costs[0]) - 1
    return extend([], all_free_nodes, 0.0)


def _least_costs(costs: list[Floats], are_alike: bool) -> dict[int, Floats]:
    """Return the least of step 2, for each label from 1 on and for one past the last."""
    n_labels = len(costs)
    n_sets = len(costs[0])
    least = {label: np.full(n_sets, np.inf) for label in range(1, n_labels + 1)}
    least[n_labels][EMPTY_SET] = 0
    for label in range(n_labels - 1, 0, -1):
        # If they are alike, the k earlier labels have taken the first k nodes: the k lowest bits.
        stride = min(2**label, n_sets) if are_alike else 1
        _fill_least(costs[label], least[label + 1], stride, are_alike, least[label])
    return least


@kernel
def _fill_least(own: Floats, later: Floats, stride: int, are_alike: bool, least: Floats) -> None:
    """Apply the recurrence of step 2 to each set of nodes that can be left for a label."""
    for rest in range(0, len(least), stride):
        first_node = rest & -rest
        required = first_node if are_alike else EMPTY_SET
        part = rest
        while True:
            is_allowed = (part & required) == required
            if is_allowed and own[part] < np.inf and later[rest ^ part] < np.inf:
                least[rest] = min(least[rest], own[part] + later[rest ^ part])
            if part == EMPTY_SET:
                break
            part = (part - 1) & rest  # the next smaller subset


def _low_coupled_costs(problem: Problem, costs: list[Floats], partitions: Array) -> Floats:
    """Bound the cost of some partitions, a row of sets each, with their coupling."""
    assert problem.coupling is not None
    sets_by_label = partitions.T

    def over_parts(term: Cost, join: str) -> Interval:
        if_empty = 0 if join == "+" else -np.inf
        of_parts = []
        for label, sets in enumerate(sets_by_label):
            low, high, maybe_undefined = _enclose_on_parts(problem, label, term, if_empty)
            of_parts.append(Interval(low[sets], high[sets], maybe_undefined[sets]))
        return functools.reduce(functools.partial(apply_interval, join), of_parts)

    sums = list(map(over_parts, problem.coupling.terms, problem.coupling.joins))

    def on_leaf(leaf: Argument | Sum) -> Interval:
        return sums[leaf.index] if isinstance(leaf, Argument) else enclose(leaf.constant)

    coupled = problem.coupling.formula.fold(on_leaf, apply_interval)
    own = sum(table[sets] for table, sets in zip(costs, sets_by_label, strict=True))
    return np.asarray(apply_interval("+", Interval(own, own), coupled).low)
