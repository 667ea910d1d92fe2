"""Check that no set costs less than its price.

The ranges of the mass cover all sets, and so do the cases of the pairs. In each, a violating set
would fail the inequality of the subproblem. `check_branches` lists every set that may fail it, and
each of those is judged here in exact arithmetic.

The checker trusts the code that builds the subproblems, which it shares with the solver:
`rewriting`, `linear_part`, `subproblem` and `pairs`. It does not trust `branching`, but runs it
again, so a check takes at least as long as the trees of the proof did.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.lagrangian.check_branches import unproved_sets
from graphseg.solve.methods.lagrangian.form import SUPPORTS
from graphseg.solve.methods.lagrangian.pairs import NO_PAIRS, Pairs, cases
from graphseg.solve.methods.lagrangian.rewriting import Prices, can_rewrite, is_violating, rewrite
from graphseg.solve.methods.lagrangian.subproblem import (
    Subproblem,
    relaxed_to_heaviest_edges,
    with_pairs_together,
)


class Priced(NamedTuple):
    """No set costs less than `base`, plus the prices of its `nodes` if there are any.

    A Lagrangian tree shows this for each range of the mass between the `breaks`. If it is
    `by_heaviest_edges`, each node's heaviest edges stand in for the cut.
    """

    base: float
    nodes: Floats | None
    breaks: Floats
    by_heaviest_edges: bool = False

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    @property
    def prices(self) -> Prices:
        """The prices alone."""
        return Prices(self.base, self.nodes)

    def check(self, problem: Problem, claim: float) -> None:
        """Check a bound that is the same price for every set."""
        require(self.nodes is None and self.base >= claim, "the price is below the bound")
        check_prices(problem, self, NO_PAIRS)


def check_prices(problem: Problem, priced: Priced, pairs: Pairs) -> None:
    """Check that no set which respects some pairs costs less than its price."""
    require_flows_to_price(problem, priced)
    prices = priced.prices
    for subproblem in subproblems(problem, priced, pairs):
        for with_auxiliary_nodes in itertools.chain.from_iterable(unproved_sets(subproblem)):
            mask = with_auxiliary_nodes[: problem.graph.n_nodes]
            is_cheaper = is_violating(problem, prices, pairs.together, mask)
            require(not is_cheaper, "a set costs less than its price")


def require_flows_to_price(problem: Problem, priced: Priced) -> None:
    """Check that `subproblems` can be built."""
    is_finite = np.isfinite([priced.base, *priced.breaks]).all()
    require(
        is_finite and can_rewrite(problem, has_node_prices=priced.nodes is not None),
        "flows cannot price this cost",
    )


def subproblems(problem: Problem, priced: Priced, pairs: Pairs) -> Iterator[Subproblem]:
    """Yield inequalities, of which each violating set that respects the pairs fails one."""
    for low, high in itertools.pairwise([-math.inf, *sorted(priced.breaks), math.inf]):
        subproblem = rewrite(problem, priced.prices, low, high).subproblem
        if subproblem is None:  # no set in this range has a cost
            continue
        if priced.by_heaviest_edges:
            subproblem = relaxed_to_heaviest_edges(subproblem) or subproblem
        subproblem = with_pairs_together(subproblem, pairs.together)
        for fixed in cases(subproblem.fixed, pairs):
            yield subproblem._replace(fixed=fixed)
