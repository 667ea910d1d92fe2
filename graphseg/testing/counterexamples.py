"""The search for a small graph and set on which a claimed inequality fails."""

import itertools
import math
from collections.abc import Hashable, Iterator

import attrs
import networkx as nx
import numpy as np

from graphseg._arrays import Floats, Mask, Seed
from graphseg.costs.algebra import Atom, Cost, Inequality
from graphseg.graph.core import Graph
from graphseg.solve.enumeration import Subsets, subset
from graphseg.solve.problem import Problem
from graphseg.testing.oracle import Exact, exact_value

# networkx's atlas has every graph of up to 7 nodes. Those of up to 6 are its first 209.
ATLAS_SIZE = 209


@attrs.frozen(repr=False)
class Verdict:
    """The outcome of `find_counterexample`. It is true if one was found.

    Attributes
    ----------
    claim : Inequality
    n_graphs, n_sets : int
        How much was searched.
    graph : Graph or None
    nodes : frozenset or None
    left, right : Fraction, inf or None
        The two sides of the claim on that set.
    """

    claim: Inequality
    n_graphs: int
    n_sets: int
    graph: Graph | None = None
    nodes: frozenset[Hashable] | None = None
    left: Exact | None = None
    right: Exact | None = None

    def __bool__(self) -> bool:
        return self.graph is not None

    def __repr__(self) -> str:
        if self.graph is None or self.nodes is None:
            return f"No counterexample in {self.n_sets:,} sets of {self.n_graphs:,} graphs"
        columns = (x.tolist() for x in (self.graph.tails, self.graph.heads, self.graph.weights))
        edges = ", ".join(
            f"{u}-{v}" + f" (weight {w})" * (w != 1) for u, v, w in zip(*columns, strict=True)
        )
        return (
            f"Counterexample: {self.left} > {self.right} for S = {set(self.nodes)} "
            f"of {self.graph.n_nodes} nodes with edges {edges or 'none'}"
        )


def find_counterexample(
    claim: Inequality, *, given: Inequality | None = None, n_random: int = 300, rng: Seed = 0
) -> Verdict:
    """Look for a graph and a non-empty proper set on which ``left <= right`` fails.

    Every unweighted graph of 2 to 6 nodes is tried, the smallest first, and then random weighted
    ones of up to 8 nodes, some with loops. Attributes that the costs name get random values. A
    failure is confirmed in exact rationals, and one with an infinite left side is reported only if
    there is no other. Finding none proves nothing about other graphs.

    Parameters
    ----------
    claim : Inequality
        Written as ``cost <= cost`` or ``cost >= cost``.
    given : Inequality, optional
        Only sets that meet this count.
    n_random : int
        The number of random graphs.
    rng : int or Generator

    Examples
    --------
    >>> from graphseg.costs import ncut, superpixel_cut
    >>> find_counterexample(superpixel_cut() <= ncut() / 2)
    Counterexample: 1 > 3/4 for S = {0} of 3 nodes with edges 0-1, 0-2, 1-2
    """
    if not isinstance(claim, Inequality):
        raise TypeError(f"expected a claim such as `a <= b`, not {type(claim).__name__}")
    n_graphs = n_sets = 0
    degenerate = None
    costs = [claim.left, claim.right, *([given.left, given.right] if given is not None else [])]
    for graph in _graphs(costs, n_random, np.random.default_rng(rng)):
        problems = [Problem.pose(cost, graph) for cost in costs]
        n_graphs, n_sets = n_graphs + 1, n_sets + 2**graph.n_nodes - 2
        # Floats pick the suspects, and rationals decide.
        values = [next(Subsets.blocks(problem)).enclosure.low[1:-1] for problem in problems]
        is_suspect = _exceeds(*values[:2]) & (np.isfinite(values[0]) | (degenerate is None))
        if given is not None:
            is_suspect &= ~_exceeds(*values[2:])
        for bits in 1 + np.flatnonzero(is_suspect):
            mask = subset(problems[0], int(bits))
            left, right, *condition = (exact_value(cost, graph, mask) for cost in costs)
            if left > right and not (condition and condition[0] > condition[1]):
                verdict = Verdict(claim, n_graphs, n_sets, graph, graph.names(mask), left, right)
                if left < math.inf:
                    return verdict
                degenerate = degenerate or verdict
    return degenerate or Verdict(claim, n_graphs, n_sets)


def _exceeds(left: Floats, right: Floats) -> Mask:
    return left > right + 1e-13 * np.abs(right)


def _graphs(costs: list[Cost], n_random: int, rng: np.random.Generator) -> Iterator[Graph]:
    atoms = [leaf for cost in costs for leaf in cost.leaves() if isinstance(leaf, Atom)]
    names = sorted({name for atom in atoms for name in atom.arguments if isinstance(name, str)})

    def build(n_nodes: int, edges: list[tuple[int, int]], weighted: bool) -> Graph:
        def draw(count: int) -> np.ndarray:
            return rng.integers(1, rng.choice([3, 10, 1000]), count)

        tails, heads = np.array(edges, int).reshape(-1, 2).T
        return Graph.from_edges(
            n_nodes,
            tails,
            heads,
            weights=draw(len(edges)) if weighted else None,
            node_attributes={name: draw(n_nodes) for name in names},
            edge_attributes={name: draw(len(edges)) for name in names},
        )

    for plain in nx.graph_atlas_g()[2:ATLAS_SIZE]:
        yield build(len(plain), list(plain.edges), weighted=False)
    for n_nodes in sorted(rng.integers(2, 9, n_random).tolist()):
        has_loops = rng.random() < 0.2
        pairs = (itertools.combinations_with_replacement if has_loops else itertools.combinations)(
            range(n_nodes), 2
        )
        density = rng.uniform(0.3, 1)
        yield build(n_nodes, [pair for pair in pairs if rng.random() < density], weighted=True)
