"""A partition whose number of clusters is left to its cost.

Some costs cannot choose that number: a cut is least on one cluster, whatever the graph. Those that
can may still leave a cluster in several pieces, where it costs nothing to split it.
"""

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.algebra import Atom, Cost
from graphseg.costs.atoms import cut, size
from graphseg.costs.compile.sums import Sum
from graphseg.costs.form import pays_inside
from graphseg.costs.numerics.rounding import Interval, enclose, nearest
from graphseg.costs.operators import apply_interval
from graphseg.graph.components import pieces
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.parts import PartitionEvaluator
from graphseg.solve.core.problem import Problem, standard_form
from graphseg.solve.core.ranges import formula_range
from graphseg.solve.core.sweep import Sweep

# Stands for any value. It is finite, so that its product with 0 is 0.
_ANY_VALUE = Interval(np.float64(-1e50), np.float64(1e50))
# Costs per node count as equal if they differ by this share.
PER_NODE_TOLERANCE = 1e-12
# The pieces of a cluster cost no more than the whole if they exceed it by at most this share.
SPLIT_TOLERANCE = 1e-14


@standard_form
def trivial_choice(problem: Problem) -> str | None:
    """Name the trivial partition that a cost would choose on any graph, if there is one."""
    problem = problem.innermost
    if problem.canonical.is_constrained or problem.coupling or problem.is_opaque:
        return None
    if _favours_one_part(problem):
        return "one cluster"
    if _favours_singletons(problem):
        return "singletons"
    return None


def _favours_one_part(problem: Problem) -> bool:
    """Tell whether, as for a cut or Ncut, no part can gain and one that cuts nothing is free."""
    objective = problem.canonical.objective
    if problem.cut_weights is not None and not _has_only(cut(), problem):
        return False  # a cut in an attribute may be signed on another graph
    on_any_graph = objective.fold(_on_a_whole_graph, apply_interval)
    if not on_any_graph.low == on_any_graph.high == 0:
        return False
    one_part = np.zeros(problem.graph.n_nodes, int)
    return problem.value(one_part) == 0 and bool(formula_range(problem, objective).low >= 0)


def _on_a_whole_graph(leaf: Sum) -> Interval:
    """Enclose a sum on all the nodes of any graph, where it cuts nothing and leaves nothing out."""
    for atom, complemented in leaf.terms:
        form = ~atom.form if complemented else atom.form
        if form.groups:  # whose terms may cancel those of the nodes, as in a node boundary
            is_paid = form.value(atom.graph, np.ones(atom.graph.n_nodes, bool)) != 0
        else:
            is_paid = form.constant != 0 or pays_inside(form)
        if is_paid:
            return _ANY_VALUE
    return enclose(leaf.constant)


def _favours_singletons(problem: Problem) -> bool:
    """Tell whether the cost rewards every cut edge, or is least per node on parts of one node."""
    if _has_only(cut(), problem):
        objective = problem.canonical.objective
        return isinstance(objective, Sum) and sum(objective.terms.values()) < 0
    if not _has_only(size(), problem):
        return False
    n_nodes = problem.graph.n_nodes
    by_size = Sweep.along(problem.one_part(proper=False), np.arange(n_nodes)).enclosure
    if by_size.maybe_undefined[1]:
        return False
    of_one_node = by_size.high[1]
    per_node = by_size.low[1:] / np.arange(1, n_nodes + 1)
    return bool((per_node >= of_one_node - PER_NODE_TOLERANCE * abs(of_one_node)).all())


def _has_only(atom: Cost, problem: Problem) -> bool:
    """Tell whether a cost is written in no atom but this one."""
    atoms = (leaf for leaf in problem.cost.leaves() if isinstance(leaf, Atom))
    return all(each.identity == atom.identity for each in atoms)


def split_into_pieces(best: Incumbent) -> None:
    """Split the best clusters into their connected pieces, wherever that costs nothing."""
    problem = best.problem
    assert best.labels is not None
    split = pieces(problem.graph, best.labels)
    if split.max() + 1 == np.count_nonzero(np.bincount(best.labels)):
        return
    exact_value = problem.exact_value(split)
    if nearest(exact_value) > best.value:
        split = _split_where_free(problem.innermost, best.labels, split)
        exact_value = problem.exact_value(split)
    if nearest(exact_value) <= best.value:
        best.labels = split
        best.exact_value = exact_value
        best.value = nearest(exact_value)


def _split_where_free(problem: Problem, labels: Array, piece_labels: Array) -> Array:
    """Split just those clusters whose pieces together pay no more than they do."""
    whole = PartitionEvaluator.of(problem.canonical, labels)
    split = PartitionEvaluator.of(problem.canonical, piece_labels)
    cluster_of_piece = np.empty(split.n_parts, int)
    cluster_of_piece[piece_labels] = whole.labels
    before = _payments(whole)
    after = np.bincount(cluster_of_piece, _payments(split))
    is_free = after <= before + SPLIT_TOLERANCE * abs(before)
    return np.where(is_free[whole.labels], whole.n_parts + piece_labels, whole.labels)


def _payments(parts: PartitionEvaluator) -> Floats:
    """Return what each part pays."""
    values = parts.values(parts.canonical.formula)
    return np.array([nearest(value) for value in values.tolist()])
