"""The search for a small graph, and sets on it, where a claim fails."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from numbers import Integral
from typing import Any, TypeAlias

import attrs
import networkx as nx
import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Mask, Seed
from graphseg._progress import shows_progress
from graphseg.costs.algebra import Comparison, Constraint
from graphseg.costs.numerics.rounding import Interval, enclose
from graphseg.costs.operators import apply_interval
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import Graph
from graphseg.solve.core.tolerance import TOLERANCE
from graphseg.testing.claims import Optimum, place
from graphseg.testing.eigenvalue import is_in_one_piece
from graphseg.testing.optima import SolvedScreen
from graphseg.testing.question import Failure, Question, with_failure
from graphseg.testing.samples import Sampler
from graphseg.testing.screen import Part, Screen, comparison
from graphseg.testing.verdict import OpenOptimum, Verdict

# All the sets of so many nodes can be tried, or all the pairs of sets of half as many.
MAX_NODES = 22
# On a built-in graph of more nodes than this, an optimum is not found by trying every set.
QUICK_NODES = 12
# The least tolerance for optima that the solver has proved, with room for the claim's operations.
SOLVER_TOLERANCE = Fraction(10 * TOLERANCE)
# The oracle is given so many suspects at a time.
BATCH = 64

# A graph, and the sets to try on it; None for all.
Trial: TypeAlias = tuple[Screen, Array | None]


@shows_progress
def find_counterexample(
    claim: Comparison,
    *,
    given: Constraint | Iterable[Constraint] | None = None,
    graphs: GraphLike | Iterable[GraphLike] | None = None,
    connected: bool = False,
    directed: bool = False,
    signed: Collection[str] | None = None,
    tolerance: float = 1e-12,
    n_random: int = 300,
    max_nodes: int = MAX_NODES,
    time_limit: float | None = None,
    weight: str | None = "weight",
    rng: Seed = 0,
) -> Verdict:
    """Look for a graph and a non-empty proper set, or two, on which a claim fails.

    Every unweighted graph of 2 to 6 nodes is tried, the smallest first, and then random ones of up
    to 8 nodes, with whole or fractional weights and some with loops. Last come paths, cycles,
    stars, barbells, lollipops and grids of up to 22 nodes. Attributes that the costs name get
    random values. Finding no counterexample proves nothing about other graphs; `prove` may.

    Parameters
    ----------
    claim : Inequality or Equality
        A comparison with ``<=``, ``>=`` or ``==`` of any costs, `optimum`, `lambda2` and `on`.
    given : constraint or iterable of constraints, optional
        Only the sets that meet these count, as in `Cost.subject_to`.
    graphs : graph-like, or iterable of them, optional
        Your own graphs, to try in place of the built-in ones. They may have up to 22 nodes, or 11
        for a claim about two sets. A claim about no set, such as one of optima and λ2, has no such
        limit.
    connected : bool
        Whether to try only graphs that edges of positive weight hold together.
    directed : bool
        Whether the built-in graphs are directed. The first are then all those of 2 to 4 nodes.
    signed : collection of str, optional
        The attributes whose random values may be zero or negative. By default those of the nodes
        may, and ``()`` keeps all positive.
    tolerance : float
        The claim may be missed by this share of its larger side, whose terms are added without
        their signs. That allows for constants such as 0.1 and for the floats of `from_function`.
        With 0, every set on which the claim is tight needs exact arithmetic, which is slower.
    n_random : int
        The number of random graphs.
    max_nodes : int
        The most nodes of a built-in graph, from 2 to 22.
    time_limit : float, optional
        The seconds that `minimize` gets for each optimum of a graph of over 22 nodes.
    weight : str or None
        The edge attribute that holds the weights of `graphs`.
    rng : int or numpy.random.Generator
        The seed of the random graphs and attributes.

    Returns
    -------
    Verdict
        True if the claim failed, and then with the graph, the sets and both sides.

    Raises
    ------
    TypeError
        If `claim` is not a comparison of costs, or `given` is not a constraint.
    ValueError
        If a graph is too large, a cost does not fit it, or an argument is out of range.

    Notes
    -----
    Every set is tried on the small graphs and on your own. On paths and the other families, one set
    is tried for each value that `cut`, `volume`, `within`, `size` and `mass` can have together,
    which is equivalent. If the claim has other parts or two sets, or there are over 8,192 such
    sets, only the first k nodes and their complement are tried, for each k. A built-in graph of
    over 12 nodes is skipped if an `optimum` would need every set.

    On a graph of over 22 nodes, an optimum comes from `minimize`, and its proof is verified. That
    is good to a relative 10⁻⁹, so the tolerance there is at least 10⁻⁸. If only a bound is proved,
    the graph counts if the claim holds, or fails, wherever the optimum may lie. Otherwise the
    verdict lists it as undecided.

    Interval arithmetic clears the sets on which the claim certainly holds. The others are settled
    in exact rationals, with logarithms and roots to 80 digits and λ2 to about 30. A gap counts only
    if it stays within a factor of two when those have half as many digits, so ``log(sqrt(x)**2 / x)
    == 0`` holds at any tolerance. A failure with an infinite side is reported only if there is no
    other.

    Examples
    --------
    >>> from graphseg.costs import ncut, superpixel_cut
    >>> find_counterexample(superpixel_cut() <= ncut() / 2)
    Counterexample: the claim says 1 ≤ 3/4 for S = {0} of 3 nodes with edges 0-1, 0-2, 1-2
    """
    if not (isinstance(n_random, Integral) and n_random >= 0):
        raise ValueError(f"n_random must be a whole number, not {n_random!r}")
    if not (isinstance(max_nodes, Integral) and 2 <= max_nodes <= MAX_NODES):
        raise ValueError(
            f"max_nodes must be a whole number from 2 to {MAX_NODES}, not {max_nodes!r}"
        )
    question = Question.pose(claim, given, tolerance)
    if graphs is not None:
        own = _own_graphs(graphs, weight, connected)
        return _search(question, _in_full(question, own, time_limit))
    on_nodes, on_edges = question.attributes()
    signs, generator = question.signed(signed, on_nodes), np.random.default_rng(rng)
    sampler = Sampler(generator, on_nodes, on_edges, signs, connected, directed, max_nodes)
    small = _in_full(question, sampler.small(n_random))
    return _search(question, itertools.chain(small, _in_short(question, sampler.families())))


def _in_full(
    question: Question, graphs: Iterable[Graph], time_limit: float | None = None
) -> Iterator[Trial]:
    n_variables = question.n_variables()
    optima = [leaf.part for leaf in question.leaves() if isinstance(leaf.part, Optimum)]
    for graph in graphs:
        if graph.n_nodes * n_variables > MAX_NODES:
            raise ValueError(
                f"every set is tried, so a graph for this claim may have at most "
                f"{MAX_NODES // n_variables} nodes, not {graph.n_nodes}"
            )
        needs_the_solver = optima and graph.n_nodes > MAX_NODES
        yield SolvedScreen(graph, optima, time_limit) if needs_the_solver else Screen(graph), None


def _in_short(question: Question, graphs: Iterable[Graph]) -> Iterator[Trial]:
    """Try sets that stand for all the others, or else the prefixes and their complements."""
    optima = [place(part.cost) for part in question.parts() if isinstance(part, Optimum)]
    programs = question.left, question.right, question.given
    for graph in graphs:
        screen = Screen(graph, is_regular=True)
        if graph.n_nodes > QUICK_NODES and any(screen.representatives(x) is None for x in optima):
            continue
        sets = screen.representatives(*programs) if question.n_variables() == 1 else None
        prefixes = (1 << np.arange(1, graph.n_nodes)) - 1
        yield screen, np.r_[prefixes, screen.full - prefixes] if sets is None else sets


def _search(as_posed: Question, trials: Iterable[Trial]) -> Verdict:
    tally, degenerate = as_posed.verdict(0, 0), None
    for screen, sets in trials:
        question = as_posed
        open_optima: tuple[OpenOptimum, ...] = ()
        if isinstance(screen, SolvedScreen):
            question = attrs.evolve(question, tolerance=max(question.tolerance, SOLVER_TOLERANCE))
            open_optima = tuple(screen.open_optima.values())
        if open_optima and not _is_decided(question, screen):
            listed = tally.open_optima + open_optima
            tally = attrs.evolve(tally, n_undecided=tally.n_undecided + 1, open_optima=listed)
            continue

        tally = attrs.evolve(tally, n_graphs=tally.n_graphs + 1)
        for s, t in screen.cases(tally.n_variables, sets):
            is_met = _meets_given(question, screen, s, t)
            if not is_met.any():
                continue
            tally = attrs.evolve(tally, n_sets=tally.n_sets + int(is_met.sum()))
            for failure in _failures(question, screen, s[is_met], t[is_met], bool(degenerate)):
                found = with_failure(tally, screen.graph, failure)
                found = attrs.evolve(found, open_optima=open_optima)
                if math.inf not in (failure.left, failure.right):
                    return found
                degenerate = degenerate or found
    return degenerate or tally


def _is_decided(question: Question, screen: Screen) -> bool:
    """Tell whether a claim about no set has one outcome, wherever its optima may lie."""
    ((s, t),) = screen.cases(0)
    given = screen.enclose(question.given, s, t).value
    if given.low == np.inf or not _suspects(question, screen, s, t, finite=False).any():
        return True
    a, b = screen.enclose(question.left, s, t), screen.enclose(question.right, s, t)
    is_doubtful = given.maybe_undefined | a.value.maybe_undefined | b.value.maybe_undefined
    return bool(_within_tolerance(question, a, b).low == np.inf and not is_doubtful)


def _meets_given(question: Question, screen: Screen, s: Array, t: Array) -> Mask:
    low, _, maybe_undefined, _ = np.broadcast_arrays(*screen.enclose(question.given, s, t).value, s)
    is_met: Mask = low < np.inf
    for batch in _batches(is_met & maybe_undefined):
        column = screen.oracle.evaluate(question.given, *(screen.masks(x[batch]) for x in (s, t)))
        is_met[batch] = [value is not None for value in column.values]
    return is_met


def _failures(
    question: Question, screen: Screen, s: Array, t: Array, finite: bool
) -> Iterator[Failure]:
    """Yield the failures, though if `finite` perhaps not those with an infinite side."""
    for batch in _batches(_suspects(question, screen, s, t, finite)):
        masks = screen.masks(s[batch]), screen.masks(t[batch])
        yield from question.failures(screen.oracle, screen.coarse_oracle, *masks)


def _suspects(question: Question, screen: Screen, s: Array, t: Array, finite: bool) -> Mask:
    a, b = screen.enclose(question.left, s, t), screen.enclose(question.right, s, t)
    may_fail = _within_tolerance(question, a, b).maybe_undefined
    no_a, no_b = a.value.low == np.inf, b.value.low == np.inf
    is_excused = no_a | no_b if finite else no_b & (no_a | (question.claim.symbol == "≤"))
    return np.broadcast_to(may_fail & ~is_excused, s.shape)


def _within_tolerance(question: Question, a: Part, b: Part) -> Interval:
    """Enclose the claim as a constraint on its two sides: 0 where it is met, and else undefined."""
    larger = apply_interval("maximum", a.magnitude, b.magnitude)
    allowed = apply_interval("*", larger, enclose(question.tolerance))
    return comparison(question.claim.symbol, a, b, allowed)


def _own_graphs(graphs: Any, weight: str | None, connected: bool) -> Iterator[Graph]:
    is_matrix = scipy.sparse.issparse(graphs) or getattr(graphs, "ndim", 0) == 2
    is_one = is_matrix or isinstance(graphs, nx.Graph) or not isinstance(graphs, Iterable)
    for given in [graphs] if is_one else graphs:
        graph = as_graph(given, weight)
        if graph.n_nodes >= 2 and (not connected or is_in_one_piece(graph)):
            yield graph


def _batches(is_chosen: Mask) -> Iterator[Array]:
    chosen = np.flatnonzero(is_chosen)
    return (chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH))
