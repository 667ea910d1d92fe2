"""What is cheap to prove about partitions into more than two."""

import math
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.form import has_any
from graphseg.costs.reduction import Reduced
from graphseg.costs.rounding import exact_sum, round_down
from graphseg.costs.structure import as_ratio
from graphseg.costs.sums import Sum
from graphseg.flow.infinities import made_finite
from graphseg.solve.bounds.ranges import formula_range
from graphseg.solve.division import Division
from graphseg.solve.fractional import least_terms
from graphseg.solve.limits import mass_limits
from graphseg.solve.problem import Problem
from graphseg.spectral.laplacian import lowest_eigenpairs

# Beyond these, a dense eigenproblem and a global minimum cut are no longer cheap.
MOST_NODES, MOST_EDGES = 800, 50_000


def lower_bound(division: Division) -> float:
    """Return the best of the bounds that apply, or -inf. They ignore seeds and constraints."""
    share = division.share.relaxed
    if share.normal.is_opaque:
        return -math.inf
    count = 1 if division.may_be_empty else division.n_clusters or 1
    bound = _of_a_cut(division, count)
    if bound == -math.inf and formula_range(share, share.normal.objective).low >= 0:
        bound = max(0.0, _of_a_ratio(share, count))
    if division.unary.size and bound > -math.inf:
        return round_down(Fraction(bound) + exact_sum(division.unary.min(axis=1)))
    return bound


def cut_weights(division: Division) -> Floats | None:
    """Return the weights, if the objective is just their sum between clusters."""
    normal = division.share.normal
    if not isinstance(normal.objective, Sum) or normal.graph.directed:
        return None
    return _only_cut(normal.reducer.lowered(normal.objective.times(2)))


def obstacle(division: Division) -> str | None:
    """Return a reason why no partition is admitted, if counting finds one."""
    count, pins, graph = division.n_clusters, division.pins, division.share.graph
    if count and not division.may_be_empty:
        unseeded, free = count - len(np.unique(pins[pins >= 0])), np.count_nonzero(pins < 0)
        if unseeded > free:
            return f"{unseeded} clusters have no seed, and {free} nodes are free"
    for mass, least, most in mass_limits(division.share):
        if mass.max() > most:
            return f"node {graph.nodes[int(mass.argmax())]!r} alone is over a limit"
        if np.bincount(pins + 1, mass)[1:].max(initial=0) > most:
            return "the seeds of one label alone are over a limit"
        fewest = count if count and not division.may_be_empty else 1
        if not fewest * least <= mass.sum() <= (count or len(mass)) * most:
            return f"their limits cannot add up to the graph's total of {mass.sum():g}"
    return None


def _only_cut(terms: Reduced) -> Floats | None:
    return None if terms.constant or has_any(terms.inside) or has_any(terms.outside) else terms.cut


def _of_a_cut(division: Division, count: int) -> float:
    """No more than the negative edges can be cut. If none is, each cluster cuts a minimum cut."""
    share, weights = division.share, cut_weights(division)
    if weights is None:
        return -math.inf
    # A balanced cut is far above any minimum cut, which is then not worth its time.
    is_costly = len(weights) > MOST_EDGES or (len(weights) > 1000 and division.is_a_balanced_cut)
    if weights.min(initial=0) < 0 or count == 1 or is_costly:
        return round_down(exact_sum(weights[weights < 0]))
    nothing, proper = (
        np.zeros(share.graph.n_nodes),
        Problem(share.normal, share.include, share.exclude),
    )
    least = least_terms(proper, Reduced(Fraction(), nothing, nothing, weights)).bound
    return round_down(least * count / 2) if least < math.inf else 0.0


def _of_a_ratio(share: Problem, count: int) -> float:
    """The sum of cut/mass over k clusters is at least that of the k least eigenvalues (Ky Fan)."""
    ratio, graph = as_ratio(share.normal.objective), share.graph
    if ratio is None or graph.directed or graph.n_nodes > MOST_NODES:
        return -math.inf
    lowered = share.normal.reducer.lowered
    # The denominator is lowered with its sign changed, so that its rounding cannot raise the bound.
    cut, (constant, negated, *others) = (
        _only_cut(lowered(ratio.top)),
        lowered(ratio.bottom.times(-1)),
    )
    if cut is None or cut.min(initial=0) < 0 or constant or any(map(has_any, others)):
        return -math.inf
    if negated.max() >= 0:
        return -math.inf
    with np.errstate(all="ignore"):
        weights = graph.with_weights(made_finite(cut)).to_scipy().toarray()
        if not 1e-200 < (weights.sum(axis=1) / -negated).max() < 1e200:
            return -math.inf
    return float(lowest_eigenpairs(weights, -negated, count)[0].sum()) * (1 - 1e-12)


def may_be_singletons(division: Division, labels: Array) -> bool:
    """Tell whether single nodes cost no more than these clusters."""
    singletons = np.arange(len(labels))
    # Each cluster's exact value takes some microseconds, so only a near miss is looked into.
    is_near = len(labels) < 5000 or 2 * len(np.unique(labels)) > len(labels)
    return is_near and division.value(singletons) <= division.value(labels)
