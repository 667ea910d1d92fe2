"""The standard form: a formula in cuts and masses, and lower bounds on a cut by a mass."""

from typing import NamedTuple

from graphseg._arrays import Array, Floats
from graphseg.solve.core.features import Feature
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.hull.routing.rounds import Round

SUPPORTS = (
    Feature.SET
    | Feature.SEEDS
    | Feature.DIRECTED
    | Feature.GROUPS
    | Feature.INEQUALITIES
    | Feature.CONNECTIVITY
)


# On at most so many nodes, a short tree goes before the search, which it seldom needs.
SMALL_GRAPH = 100


class Routing(NamedTuple):
    """A weighted sum of rounds, each of which routes all the mass once."""

    edges: Array  # those of the reducer's `Stars` that the flows may use
    rounds: tuple[Round, ...]
    factors: Floats  # of each round's flows


class CutBound(NamedTuple):
    """An inequality between one cut and one mass, which holds for every set S.

        cut(S) ≥ (the cut of S in `weights`)
                 + max(0, curvature·mass(S)·mass(~S) / (all mass) - shortfall)

    A *plain* one has all the cut's weights, and no parabola.

    Attributes
    ----------
    cut_column, mass_column
        Their places in a list: to the solver, the problem's linear terms, and in a certificate its
        own copy of those. A mass of None is the number of nodes.
    weights
        What the parabola leaves of the edges' weights, for a lower hull. None stands for zeros.
    curvature
        The factor of the parabola.
    shortfall
        An additive error, for the mass that a routing's rounded flows fail to deliver.
    witness
        The proof of the parabola: a routing, or the weights of a graph whose λ2 is higher.
    """

    cut_column: int
    mass_column: int | None
    weights: Floats | None
    curvature: float = 0.0
    shortfall: float = 0.0
    witness: Routing | Floats | None = None

    @property
    def columns(self) -> tuple[int, int | None]:
        """The cut and the mass. Bounds that share both are curves in the same plane."""
        return self.cut_column, self.mass_column

    def times(self, factor: float) -> "CutBound":
        """Return the same inequality for a multiple of the cut."""
        witness = self.witness
        if isinstance(witness, Routing):
            witness = witness._replace(factors=witness.factors * factor)
        elif witness is not None:
            witness = witness * factor
        return self._replace(
            weights=None if self.weights is None else self.weights * factor,
            curvature=self.curvature * factor,
            shortfall=self.shortfall * factor,
            witness=witness,
        )


def accepts(problem: Problem) -> bool:
    """Tell whether the constraints are formulas too, so that intervals can enclose them."""
    return not problem.is_opaque


def has_a_chain(problem: Problem) -> bool:
    """Tell whether seeds on both sides make one parametric cut a good bound, and often a proof."""
    is_seeded = bool(problem.include.any() and problem.exclude.any())
    return is_seeded and (problem.is_one_cut_and_mass or problem.relaxed.is_one_cut_and_mass)


def is_small(problem: Problem) -> bool:
    """Tell whether a few branches are likely to suffice."""
    if problem.graph.n_nodes > SMALL_GRAPH or problem.canonical.is_constrained:
        return False
    return problem.is_one_cut_and_mass
