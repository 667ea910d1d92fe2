"""Which starts and mutations suit a problem. Those that pay on its graph then get the most work."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from graphseg.costs.compile.sums import Sum
from graphseg.solve.core import work
from graphseg.solve.core.features import Feature
from graphseg.solve.core.limits import is_balanced
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import MAX_DEFAULT_PAIRS
from graphseg.solve.methods.search.nets.form import net_problem
from graphseg.solve.methods.search.objective import is_a_glass
from graphseg.solve.methods.search.options import Mutation, SearchOptions, Start
from graphseg.solve.methods.search.potts import FEW_BLOCKS
from graphseg.solve.methods.search.spectral import SPECTRAL_NODES

# A multicut's iterations are cheap, and crossover gains from starts that differ in many places.
MULTICUT_PATIENCE = 10
MULTICUT_NEAR_SHARE = 0.25

_Heuristic = TypeVar("_Heuristic", bound=Start | Mutation)


class Strategy(NamedTuple):
    """The heuristics for one kind of problem."""

    # These two are repeated. The cheapest mutation comes first, and the most robust start last.
    starts: tuple[Start, ...]
    mutations: tuple[Mutation, ...] = ()
    # The starts that are made once, before all else. With none, the first of `starts` is.
    initial: tuple[Start, ...] = ()
    # The starts that are made only if the initial ones leave no feasible solution.
    fallback: tuple[Start, ...] = ()
    # If there are any, the starts are reliable. Once several nearly agree, only these are left.
    polishing: tuple[Start | Mutation, ...] = ()
    # Each of those may fail to gain so many times in a row.
    polishing_patience: int = 1
    # Two partitions nearly agree if they differ on at most this share of the nodes.
    near_share: float = 0.03
    # Polishing begins only after the first of these works, and ends by the second.
    polishing_span: tuple[float, float] = (work.SEARCH_BEFORE_POLISHING, math.inf)
    # In extra time, these are made too, with ever more rounds of annealing.
    slow: tuple[Start | Mutation, ...] = ()


def strategy_for(problem: Problem, options: SearchOptions) -> Strategy:
    """Return the heuristics that suit a problem, and that the options allow."""
    if not (options.starts or options.mutations):
        return Strategy(starts=())
    suited = _with_slow_annealing(problem, _suited_to(problem))

    def allowed(heuristics: tuple[_Heuristic, ...]) -> tuple[_Heuristic, ...]:
        return tuple(each for each in heuristics if options.allows(each))

    return suited._replace(
        starts=allowed(suited.starts),
        mutations=allowed(suited.mutations),
        initial=allowed(suited.initial),
        fallback=allowed(suited.fallback),
        polishing=allowed(suited.polishing) if options.early_polishing else (),
        slow=allowed(suited.slow),
    )


def is_a_lifted_multicut(problem: Problem) -> bool:
    """Tell whether it is a multicut whose parts must only be connected, by some of the edges."""
    canonical = problem.canonical
    if problem.n_parts is not None or canonical.slacks or canonical.has_pairs:
        return False
    has_base_edges = any(each.attribute is not None for each in canonical.connected)
    return has_base_edges and problem.cut_weights is not None


def _suited_to(problem: Problem) -> Strategy:
    if problem.n_parts is None:
        return _for_any_number_of_parts(problem)
    if problem.unary.size:
        return Strategy(
            initial=(Start.CHEAPEST_LABELS, Start.ONE_LABEL),
            starts=(Start.GROWING,),
            mutations=(Mutation.V_CYCLE,),
        )
    if net_problem(problem) is not None:
        return _for_a_netlist(problem)
    if is_balanced(problem):
        return _for_balanced_parts(problem)
    if problem.is_set:
        return _for_a_set(problem)
    return _for_unbalanced_parts(problem, problem.n_parts)


def _for_any_number_of_parts(problem: Problem) -> Strategy:
    mutations = (Mutation.LEIDEN, Mutation.LEIDEN_IN_REGIONS, Mutation.ANNEALED_LEIDEN)
    if Feature.MAXIMUM_OVER_PARTS in problem.features:  # which only annealing follows
        return Strategy((Start.LEIDEN, Start.AGGLOMERATION), (Mutation.V_CYCLE, *mutations))
    if problem.coupling:  # agglomeration rates a merge by its own two clusters alone
        return Strategy((Start.LEIDEN,), mutations)
    if is_a_lifted_multicut(problem):
        return Strategy(
            starts=(Start.UNLIFTED_AGGLOMERATION,),
            mutations=(Mutation.LEIDEN, Mutation.LEIDEN_IN_REGIONS, Mutation.UNLIFTED_LEIDEN),
            polishing=(Mutation.LEIDEN_IN_REGIONS, Mutation.UNLIFTED_LEIDEN),
        )
    is_a_multicut = problem.cut_weights is not None
    if is_a_multicut and _is_large_sparse_and_free(problem):
        return Strategy(
            initial=(Start.GRADED_CONTRACTION,) * 3,
            starts=(Start.GRADED_CONTRACTION, Start.AGGLOMERATION, Start.LEIDEN),
            mutations=(Mutation.THERMAL_CYCLE, *mutations),
            polishing=(Start.GRADED_CONTRACTION, Mutation.THERMAL_CYCLE),
            polishing_patience=MULTICUT_PATIENCE,
            near_share=MULTICUT_NEAR_SHARE,
            polishing_span=(0.0, work.POLISHING_A_MULTICUT.of(problem.n_links)),
        )
    if is_a_multicut:
        return Strategy((Start.AGGLOMERATION, Start.LEIDEN), mutations)
    return Strategy((Start.LEIDEN, Start.AGGLOMERATION), mutations)


def _is_large_sparse_and_free(problem: Problem) -> bool:
    """Tell whether a multicut has no constraint, is no dense glass, and is too large to prove."""
    has_infinite_edges = any(x.never_cut is not None for x in problem.canonical.atoms.values())
    if problem.canonical.is_constrained or has_infinite_edges or _has_few_blocks(problem):
        return False
    return problem.graph.n_edges > MAX_DEFAULT_PAIRS


def _for_balanced_parts(problem: Problem) -> Strategy:
    if _is_seeded(problem):
        return Strategy(
            starts=(Start.GROWING,),
            mutations=(Mutation.V_CYCLE, Mutation.FLOWS),
            fallback=(Start.BIN_PACKING,),
        )
    initial = [Start.DEEP_BISECTION]
    if problem.canonical.connected:
        initial.append(Start.BIN_PACKING)
    mutations = [Mutation.FLOWS, Mutation.V_CYCLE]
    if problem.n_parts not in (1, 2):
        mutations += [Mutation.REPARTITION_PAIRS, Mutation.REPARTITION_REGIONS]
    return Strategy(
        initial=tuple(initial),
        starts=(Start.RECURSIVE_BISECTION, Start.COMPONENT_PACKING, Start.DEEP_BISECTION),
        mutations=tuple(mutations),
        fallback=(Start.BIN_PACKING,),
    )


def _for_a_netlist(problem: Problem) -> Strategy:
    if problem.n_parts == 2:
        return Strategy(
            starts=(Start.DEEP_BISECTION,),
            mutations=(Mutation.FLOWS, Mutation.V_CYCLE),
            fallback=(Start.BIN_PACKING,),
        )
    return Strategy(
        initial=(Start.DEEP_BISECTION,),
        starts=(Start.RECURSIVE_BISECTION, Start.DEEP_BISECTION),
        mutations=(Mutation.FLOWS, Mutation.V_CYCLE, Mutation.REPARTITION_REGIONS),
        fallback=(Start.BIN_PACKING,),
    )


def _for_a_set(problem: Problem) -> Strategy:
    if _is_seeded(problem):
        return Strategy((Start.GROWING,))
    if problem.canonical.is_constrained:
        return Strategy((Start.GROWING, Start.DEEP_BISECTION), (Mutation.V_CYCLE,))
    if _pays_just_for_edges(problem):
        return Strategy((Start.GROWING,), (Mutation.GAUGE_TRANSFORMATION,))
    return Strategy((Start.GROWING,))


def _for_unbalanced_parts(problem: Problem, n_parts: int) -> Strategy:
    if _is_seeded(problem):
        return Strategy(
            initial=(Start.AGGLOMERATION,),
            starts=(Start.GROWING, Start.AGGLOMERATION),
            mutations=(Mutation.V_CYCLE, Mutation.SPLIT_AND_MERGE),
            fallback=(Start.BIN_PACKING,),
        )
    general = Strategy(
        initial=(Start.AGGLOMERATION,),
        starts=(Start.DEEP_BISECTION, Start.AGGLOMERATION, Start.GROWING),
        mutations=(
            Mutation.SPLIT_AND_MERGE,
            Mutation.V_CYCLE,
            Mutation.FLOWS,
            Mutation.REPARTITION_REGIONS,
        ),
        fallback=(Start.BIN_PACKING,),
    )
    maxima = problem.coupling.terms if problem.coupling and any(problem.coupling.is_maximum) else ()
    if all(isinstance(formula, Sum) for formula in (problem.canonical.objective, *maxima)):
        return general

    # What is left are ratios such as Ncut, of which eigenvectors solve a relaxation.
    spectral = (Start.SPECTRAL,) if 4 * n_parts <= SPECTRAL_NODES else ()
    if problem.canonical.is_constrained or maxima:
        return general._replace(initial=(*general.initial, *spectral))
    return general._replace(
        initial=(Start.GRADUAL_AGGLOMERATION, *spectral, Start.GRADUAL_AGGLOMERATION),
        starts=(Start.GRADUAL_AGGLOMERATION, *general.starts),
        polishing=(Mutation.FLOWS, Mutation.V_CYCLE),
    )


def _is_seeded(problem: Problem) -> bool:
    return not problem.free.all()


def _pays_just_for_edges(problem: Problem) -> bool:
    """Tell whether a set pays just for its edges, with no node that stands for unary terms."""
    objective = problem.canonical.objective
    if not (problem.is_undirected and isinstance(objective, Sum)):
        return False
    energy = problem.canonical.reducer.energy_below(objective)
    return np.array_equal(energy.inside, energy.outside)


def _with_slow_annealing(problem: Problem, strategy: Strategy) -> Strategy:
    """Add annealing on the graph itself. It is quick enough for the default run only on a glass."""
    if _has_few_blocks(problem) and is_a_glass(problem):
        first = (Start.FLAT_ANNEALING,) if problem.is_set else strategy.starts[:1]
        others = (each for each in strategy.mutations if each is not Mutation.ANNEALED_LEIDEN)
        return strategy._replace(
            initial=strategy.initial or first,
            starts=(Start.FLAT_ANNEALING, *strategy.starts),
            mutations=(Mutation.REHEATING, *others),
            slow=(Start.FLAT_ANNEALING, Mutation.REHEATING),
        )
    if net_problem(problem) is not None:  # whose V-cycles anneal far faster than `reheating`
        return strategy._replace(slow=(Mutation.V_CYCLE,))
    if Mutation.ANNEALED_LEIDEN in strategy.mutations:
        return strategy._replace(slow=(Mutation.ANNEALED_LEIDEN,))
    slow = [Mutation.REHEATING]
    if Mutation.REPARTITION_REGIONS in strategy.mutations:
        slow.append(Mutation.ANNEALED_REGIONS)
    return strategy._replace(slow=tuple(slow))


def _has_few_blocks(problem: Problem) -> bool:
    """Tell whether `potts` is likely to keep its table. A dense graph has few clusters."""
    graph = problem.graph
    degree = 2 * graph.n_edges / graph.n_nodes
    n_blocks = problem.n_parts or math.sqrt(graph.n_nodes) + FEW_BLOCKS
    return n_blocks <= max(FEW_BLOCKS, degree)
