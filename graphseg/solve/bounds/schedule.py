"""How a proof shares its work out: a small tree first, then routing and larger trees in turns."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.solve.bounds.budget import Budget
from graphseg.solve.bounds.relaxations import plain_relaxations, spectral_relaxation
from graphseg.solve.bounds.routing.router import Router
from graphseg.solve.bounds.tree import Tree
from graphseg.solve.evidence import Branching, Relaxation
from graphseg.solve.problem import Problem
from graphseg.solve.settings import Settings
from graphseg.solve.tolerance import falls_short

# The default work is about that of the search: a base, so much for each edge, and a most.
BASE_WORK, EDGE_WORK, MOST_WORK = 0.6, 6e-5, 3.0
# Most proofs need no more than this many branches, which come before anything else.
FIRST_BRANCHES = 100
# A branch with so few free nodes is enumerated.
ENUMERATED = 14


class Proof(NamedTuple):
    """The best set, and the best bound with the tree that proves it."""

    mask: Mask
    lower_bound: float
    evidence: Branching | None


def prove(problem: Problem, start: Mask, settings: Settings) -> Proof:
    """Raise a bound, and improve a set, until they meet or the work or time is spent."""
    work = min(BASE_WORK + EDGE_WORK * problem.graph.n_edges, MOST_WORK) * settings.proof_effort
    with Budget(work, settings) as budget:
        prover = _Prover(problem, start, settings, budget)
        plain = plain_relaxations(problem, prover.value)
        tree = prover.plant(plain)
        if plain and plain[0].mass_column is not None and not problem.graph.directed:
            prover.grow(tree, min(FIRST_BRANCHES * tree.work, budget.left / 4, MOST_WORK / 3))
            tree = prover.route(tree, problem.basis.masses[plain[0].mass_column])
        prover.grow(tree, math.inf)
    return prover.proof


class _Prover:
    """Keeps the best set and the best bound of several trees."""

    def __init__(self, problem: Problem, start: Mask, settings: Settings, budget: Budget) -> None:
        self.problem, self.settings, self.budget = problem, settings, budget
        self.proof, self.value = Proof(start, -math.inf, None), problem.value(start)

    @property
    def is_open(self) -> bool:
        return bool(falls_short(self.proof.lower_bound, self.value))

    def plant(self, relaxations: Sequence[Relaxation]) -> Tree:
        enumerated = min(self.settings.enumerate_up_to, ENUMERATED)
        return Tree(self.problem, relaxations, self.proof.mask, enumerated)

    def grow(self, tree: Tree, work: float) -> None:
        """Grow a tree by at most this much work."""
        stop = self.budget.spent + work - tree.work
        while (
            self.is_open
            and tree.can_grow
            and self.budget.spent <= stop
            and self.budget.take(tree.work)
        ):
            tree.grow()
            self.budget.show(tree.value, max(tree.bound, self.proof.lower_bound))
        self._record(tree)

    def route(self, tree: Tree, mass: Floats) -> Tree:
        """Alternate routing with trees on what it leaves, in growing turns. Return the last."""
        network = tree.relaxations[0].network
        is_moderate = network is not None and 1e-250 < network.weights.max() < 1e250
        if not (
            self.is_open and is_moderate and self.budget.take(5e-7 * self.problem.graph.n_edges)
        ):
            return tree
        plain, budget = list(tree.relaxations), self.budget
        router, spectral, turn = Router(plain[0], mass, self.settings.rng), None, 0.0
        while self.is_open:
            before, is_first = router.curvature, not turn
            turn = 2 * turn or 4 * router.work
            stop = budget.spent + min(turn, 0.7 * budget.left if is_first else math.inf)
            while (
                router.can_improve
                and budget.spent + router.work <= stop
                and budget.take(router.work)
            ):
                router.improve(self._sparsest(plain[0], mass))
                if router.curvature > before and router.work > 1:
                    self._bound_by(router.relaxation())
            if is_first:
                guess = self.proof.mask + self.settings.rng.normal(size=len(mass)) / 4
                useful = 1.01 * router.curvature, self._sparsest(plain[0], mass)
                spectral = spectral_relaxation(plain[0], mass, guess, useful, budget)
            second = spectral.curvature if spectral else 0.0
            if router.curvature <= before and not (is_first and spectral):
                break
            parabolas = [spectral] if spectral else []
            self._bound_by(router.relaxation() if router.curvature > second else parabolas[0])
            if router.curvature:
                parabolas.append(router.relaxation(self._best_curvature(plain[0], mass)))
            tree = self.plant(parabolas + plain)
            self.grow(tree, min(turn / 2, FIRST_BRANCHES * tree.work / 2, MOST_WORK))
        return tree

    def _bound_by(self, parabola: Relaxation) -> None:
        """Take what a parabola proves with no flow and no branching, which costs little."""
        root = self.plant([parabola._replace(network=None)])
        root.grow()
        self._record(root)

    def _record(self, tree: Tree) -> None:
        if tree.value < self.value:
            self.proof, self.value = self.proof._replace(mask=tree.best), tree.value
        if tree.bound > self.proof.lower_bound:
            self.proof = Proof(self.proof.mask, tree.bound, tree.evidence())
        self.budget.show(self.value, self.proof.lower_bound)

    def _best_curvature(self, plain: Relaxation, mass: Floats) -> float:
        """Return the most that a tree should take of a routing.

        Pins act only through the weights that it leaves. So it pays to leave a gap of about the
        share of the best cut that one node's edges make.
        """
        network = plain.network
        assert network is not None
        cut = float(network.weights @ network.leaving(self.proof.mask))
        gap = min(0.7 * float(network.degrees.mean()) / cut, 0.12) if cut else 0.0
        return self._sparsest(plain, mass) * (1 - gap)

    def _sparsest(self, plain: Relaxation, mass: Floats) -> float:
        """Return the curvature of the parabola through the best set, or through a single node."""
        network, mask = plain.network, self.proof.mask
        assert network is not None
        cuts = np.r_[network.weights[network.leaving(mask)].sum(), network.degrees]
        inside, outside = np.r_[mass[mask].sum(), mass], np.r_[mass[~mask].sum(), mass.sum() - mass]
        with np.errstate(all="ignore"):
            curvatures = cuts / inside + cuts / outside
        return float(curvatures.min(initial=1e300, where=curvatures > 0))
