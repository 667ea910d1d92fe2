"""Minimise a cost, improve a set, or explain how either is done."""

import attrs
import numpy as np

from graphseg._arrays import Seed
from graphseg.costs.algebra import Cost
from graphseg.costs.sums import ONE
from graphseg.graph.convert import GraphLike, as_graph
from graphseg.graph.core import NodeSet
from graphseg.solve.driver import checked, solve
from graphseg.solve.methods import METHODS, core_of
from graphseg.solve.problem import Problem
from graphseg.solve.settings import ENUMERATE_UP_TO, Settings
from graphseg.solve.solution import Solution


def minimize(
    cost: Cost,
    graph: GraphLike,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
    time_limit: float | None = None,
    enumerate_up_to: int = ENUMERATE_UP_TO,
    rng: Seed = 0,
) -> Solution:
    """Find the non-empty set of nodes with the least cost, and say what was proved about it.

    Parameters
    ----------
    cost : Cost
        Its structure decides the method; `explain` tells which.
    graph : graph
    include, exclude : iterable of names, or boolean mask
        Nodes that must be in the set, and nodes that must not.
    proper : bool
        Whether the whole graph is barred.
    weight : str or None
        The edge attribute that holds the weights.
    time_limit : float, optional
        Seconds for which to work on, until the set is proved best. By default a fixed amount of
        work is done, and the answer is the same each time.
    enumerate_up_to : int
        With at most this many free nodes (24 at the most), every set is tried.
    rng : int or Generator
        The seed of the search.

    Returns
    -------
    Solution
        With `nodes`, `mask`, `value`, `lower_bound` and `guarantee`.

    Raises
    ------
    InfeasibleError
        If no set with a finite cost meets the constraints, or none was found.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg.costs import size, within
    >>> minimize(size() / within(), nx.karate_club_graph(), weight=None, proper=False)
    Solution(value=0.1905, 16 of 34 nodes, EXACT)
    """
    settings = Settings.of(rng, time_limit, enumerate_up_to)
    problem = Problem.pose(cost, as_graph(graph, weight), include, exclude, proper)
    return checked(solve(problem, settings))


def improve(
    cost: Cost,
    graph: GraphLike,
    nodes: NodeSet,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
    rng: Seed = 0,
) -> Solution:
    """Return a set that costs no more than `nodes`. The other arguments are as for `minimize`.

    If the cost has an exact method, this is its minimiser. If not, the search starts from `nodes`.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import costs
    >>> improve(costs.ncut(), nx.barbell_graph(12, 0), range(10)).nodes == set(range(12))
    True
    """
    problem = Problem.pose(cost, as_graph(graph, weight), include, exclude, proper)
    start = problem.graph.mask(nodes)
    if not problem.admits(start):
        raise ValueError(
            "the set to improve must not be empty or, if proper, the whole graph, "
            "and must respect include and exclude"
        )
    return checked(solve(problem, attrs.evolve(Settings.of(rng), effort=0), starts=[start]))


def explain(
    cost: Cost,
    graph: GraphLike,
    *,
    include: NodeSet = (),
    exclude: NodeSet = (),
    proper: bool = True,
    weight: str | None = "weight",
    enumerate_up_to: int = ENUMERATE_UP_TO,
) -> str:
    """Say which methods `minimize` would try in turn, and what each promises. Nothing is solved.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import costs
    >>> print(explain(costs.superpixel_cut(), nx.karate_club_graph()))
    cost:      cut/(within + ~within)
    structure: a function of one cut
    method:    a global minimum cut: EXACT if the cost rises with the cut
    or else:   Dinkelbach's iteration, ...
    """
    settings = Settings.of(0, enumerate_up_to=enumerate_up_to)
    problem = Problem.pose(cost, as_graph(graph, weight), include, exclude, proper)
    lines = [("cost", str(cost)), ("structure", _structure(problem.relaxed))]
    for method in METHODS:
        if method.applies(problem, settings):
            lines.append(("or else" if lines[2:] else "method", f"{method.name}: {method.promise}"))
            if method.promise == "EXACT":
                break
    if problem.normal.is_constrained:
        lines.append(("note", "a cut method is exact only if its set meets the constraints"))
    if _favours_everything(problem):
        advice = "seeds (include and exclude) or a volume cap (subject_to) make it useful"
        note = f"the whole graph costs nothing, so nearly everything minimises this; {advice}"
        lines.append(("note", note))
    return "\n".join(f"{name + ':':<11}{text}" for name, text in lines)


def _structure(problem: Problem) -> str:
    if problem.normal.is_opaque:
        return "a function that can only be called"
    cuts, masses = problem.basis.cuts, problem.basis.masses
    if len(cuts) == 1 and not masses:
        return "a function of one cut"
    if core := core_of(problem):
        sums = "a sum" if core.ratio.bottom == ONE else "a ratio of two sums"
        outer = "a function of " if len(core.outer.program) > 1 else ""
        return f"{outer}{sums} of cuts and modular terms"
    return f"a function of {len(cuts)} cut(s) and {len(masses)} modular term(s)"


def _favours_everything(problem: Problem) -> bool:
    if problem.normal.is_opaque or problem.exclude.any() or not problem.basis.masses:
        return False
    return problem.value(np.ones(problem.graph.n_nodes, bool)) == 0
