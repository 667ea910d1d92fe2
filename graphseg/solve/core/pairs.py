"""Nodes that must be together or apart, and how such constraints can contradict each other.

Being together is transitive, so it divides the nodes into *classes*. The pairs that are apart are
the edges of a graph on those classes, which the labels must colour.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from graphseg._arrays import Array
from graphseg.graph.components import components
from graphseg.solve.core.problem import Problem, standard_form


@standard_form
def classes_of(problem: Problem) -> Array:
    """Return the class of each node, from 0 in order of appearance."""
    return components(problem.graph.n_nodes, *problem.canonical.together.T)


def seeds_of(classes: Array, fixed: Array) -> Array:
    """Return the greatest label of a seed in each class, or -1 if it has none."""
    seeds = np.full(classes.max() + 1, -1, fixed.dtype)
    np.maximum.at(seeds, classes, fixed)
    return seeds


def neighbours_of(pairs: Array) -> defaultdict[int, set[int]]:
    """Return the graph whose edges are some pairs."""
    neighbours = defaultdict(set)
    for u, v in pairs.tolist():
        neighbours[u].add(v)
        neighbours[v].add(u)
    return neighbours


def contradictions(problem: Problem) -> Iterator[str]:
    """Yield reasons why no labels keep the pairs. Each may assume that there was none before."""
    if not problem.canonical.has_pairs:
        return
    classes = classes_of(problem)
    seeds = seeds_of(classes, problem.fixed)
    yield from _against_classes(problem, classes, seeds)
    yield from _against_pairs_apart(problem, classes, seeds)
    if problem.n_parts == 2:
        yield from _against_two_sides(problem, classes, seeds)
    elif problem.n_parts is not None:
        yield from _against_few_labels(problem, classes, problem.n_parts)


def _against_classes(problem: Problem, classes: Array, seeds: Array) -> Iterator[str]:
    names = problem.graph.nodes
    for u in np.flatnonzero(~problem.free & (problem.fixed != seeds[classes])).tolist():
        v = int(np.argmax((classes == classes[u]) & (problem.fixed == seeds[classes[u]])))
        yield f"nodes {names[u]!r} and {names[v]!r} are together, but the seeds part them"

    if problem.unary.size:
        is_barred = np.zeros((len(seeds), problem.unary.shape[1]), bool)
        np.logical_or.at(is_barred, classes, np.isinf(problem.unary))
        is_barred |= (seeds >= 0)[:, None] & (seeds[:, None] != np.arange(is_barred.shape[1]))
        for u in np.flatnonzero(is_barred[classes].all(axis=1)).tolist():
            yield f"no label is open to all the nodes that are together with {names[u]!r}"
    if problem.may_be_empty or problem.n_parts is None:
        return

    needed = [1] if problem.is_set and not problem.proper else np.arange(problem.n_parts)
    if len(np.setdiff1d(needed, seeds)) > np.count_nonzero(seeds < 0):
        empty = "side" if problem.is_as_written else "cluster"
        yield f"so many nodes are together that a {empty} would be left empty"


def _against_pairs_apart(problem: Problem, classes: Array, seeds: Array) -> Iterator[str]:
    names = problem.graph.nodes
    for u, v in problem.canonical.apart.tolist():
        if u == v:
            yield f"node {names[u]!r} cannot be apart from itself"
        elif classes[u] == classes[v]:
            yield f"nodes {names[u]!r} and {names[v]!r} are both together and apart"
        elif seeds[classes[u]] == seeds[classes[v]] >= 0:
            yield f"nodes {names[u]!r} and {names[v]!r} are apart, but the seeds join them"


def _against_two_sides(problem: Problem, classes: Array, seeds: Array) -> Iterator[str]:
    """Give each class a copy for each side. Copies in one component imply each other."""
    count = len(seeds)
    tails, heads = classes[problem.canonical.apart.T]
    copies = components(2 * count, np.r_[tails, tails + count], np.r_[heads + count, heads])
    copies = copies.reshape(2, count)
    names = problem.graph.nodes
    for u in np.flatnonzero((copies[0] == copies[1])[classes]).tolist():
        yield f"the pairs that are apart lead from node {names[u]!r} to an odd cycle"

    seeded = np.flatnonzero(~problem.free)
    sides = problem.fixed[seeded]
    true, false = copies[sides, classes[seeded]], copies[1 - sides, classes[seeded]]
    for u in seeded[np.isin(false, true)].tolist():
        yield f"the pairs and the other seeds put node {names[u]!r} on the other side"


def _against_few_labels(problem: Problem, classes: Array, n_labels: int) -> Iterator[str]:
    """Grow a clique from each class, by the neighbour of the highest degree."""
    neighbours = neighbours_of(classes[problem.canonical.apart])
    for first, common in neighbours.items():
        clique = [first]
        while common and len(clique) + len(common) > n_labels >= len(clique):
            clique.append(max(common, key=lambda other: len(neighbours[other])))
            common = common & neighbours[clique[-1]]
        if len(clique) > n_labels:
            names = [problem.graph.nodes[int(np.argmax(classes == each))] for each in clique]
            yield f"nodes {names} are all apart, which takes {len(clique)} clusters"
