"""The search of a whole problem: near its seeds, without its constraints, and then with them."""

import functools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from graphseg.costs.canonical import canonicalise
from graphseg.costs.compile.sums import GraphAtom, Sum
from graphseg.costs.form import Form
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.limits import is_a_balanced_cut, is_balanced, limit_tightness
from graphseg.solve.core.problem import Problem
from graphseg.solve.core.signed_cuts import MAX_DEFAULT_PAIRS, is_a_signed_cut
from graphseg.solve.method import Attempt, Method, Plan, pauses
from graphseg.solve.methods.pairwise.form import is_a_potts_model
from graphseg.solve.methods.search.evolution import Evolution, can_start_from, offer_smaller_side
from graphseg.solve.methods.search.flows import flow_improve
from graphseg.solve.methods.search.form import SUPPORTS, accepts
from graphseg.solve.methods.search.graph import finest_graph
from graphseg.solve.methods.search.islands import evolve
from graphseg.solve.methods.search.locality import surroundings
from graphseg.solve.methods.search.multilevel import Multilevel
from graphseg.solve.methods.search.nets.form import net_problem
from graphseg.solve.methods.search.objective import compile_objective
from graphseg.solve.methods.search.options import DEFAULT_OPTIONS, LOCAL_OPTIONS, SearchOptions
from graphseg.solve.methods.search.population import Population
from graphseg.solve.methods.search.shares import shares_of
from graphseg.solve.methods.search.strategies import is_a_lifted_multicut, strategy_for
from graphseg.solve.methods.search.sweeps import sweep_cuts

# So many of the offers that failed a constraint are repaired.
MAX_REPAIRED_STARTS = 2
MAX_FLOW_IMPROVEMENTS = 3
# The rounds of annealing in the quick pass. On more links, no pass is quick.
QUICK_ROUNDS = 8
MAX_QUICK_LINKS = 200_000
# A search without the constraints ends after this share of its work, if its answer fails them.
RELAXED_SHARE = 0.1
# A partition of up to so many links needs little search, and one of more is seldom proved.
MAX_EASY_LINKS = 2000
MAX_PROVABLE_LINKS = 10_000
# The search's priority while it gains, and when it is idle. A proof has about 1.
PRIORITIES_IF_EASY = 0.4, 0.04
PRIORITIES_IF_PROVABLE = 4.0, 0.06
PRIORITIES_IF_LARGE = 10.0, 1.0
# A large hypergraph's bound soon stops rising, while its starts gain seldom and much.
PRIORITIES_OF_A_NETLIST = 10.0, 6.0
# Its priority in extra time while the gap is wide, from so many nodes or links.
EXTRA_PRIORITY = 24.0
HOPELESS_NODES = 1000
HOPELESS_LINKS = 20_000


def by_search(
    problem: Problem, best: Incumbent, budget: Budget, options: SearchOptions = DEFAULT_OPTIONS
) -> Iterator[Attempt]:
    """Search until that converges. In extra time, evolve a population up to the deadline."""
    is_solved_by_expansion = is_a_potts_model(problem) and not problem.canonical.is_constrained
    if is_solved_by_expansion and best.value < math.inf:
        return  # single moves cannot improve what expansion moves leave
    if options.quick_pass and _may_be_proved(problem) and problem.n_links <= MAX_QUICK_LINKS:
        yield from pauses(_pass_quickly(best, budget, options))
        yield Attempt()
        options = attrs.evolve(options, sweeps=False)  # which have been made
        yield from pauses(budget.wait_for())
    yield from pauses(search(best, budget, options))

    has_choice = not problem.is_set or problem.free.sum() > 1
    if has_choice and budget.time_left < math.inf:
        yield from pauses(budget.wait_for_extra_time())
        yield from pauses(budget.wait_for(work.search_setup(problem.n_links)))
        yield from pauses(evolve_a_population(best, budget, options))


def search(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[None]:
    """Offer the best labels that are found for the incumbent's problem."""
    problem = best.problem
    if problem.is_set and problem.free.sum() < 2:
        best.offer(problem.cheapest())
        return
    if problem.is_set and options.locality:
        is_found = yield from _search_near_the_seeds(best, budget, options)
        if is_found:
            return
    if problem.is_as_written and budget.is_too_late_for(work.search_setup(problem.n_links)):
        is_found = yield from _search_by_the_edges(best, budget, options)
        if is_found:
            return
    # A bare cut is least on tiny parts, so a search without its balance would be wasted.
    # A lifted multicut has a start that does without its constraint.
    may_relax = not (is_a_balanced_cut(problem) or is_a_lifted_multicut(problem))
    if options.relaxation and problem.canonical.is_constrained and may_relax:
        is_found = yield from _search_without_constraints(best, budget, options)
        if is_found:
            return
    yield from _evolve(best, budget, options)


def _pass_quickly(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[None]:
    """Find fair labels with little annealing, so that the proofs can begin at once."""
    brief = budget.child(math.inf)
    brief.effort = work.QUICK_PASS / default_work(best.problem)
    hasty = attrs.evolve(options, rounds=QUICK_ROUNDS, flow_improve=False)
    yield from search(best, brief, hasty)
    budget.charge(work.QUICK_PASS_SETUP)


def sweep(best: Incumbent, budget: Budget) -> None:
    """Offer the best sets along some orders, which compiles none of the search."""
    problem = best.problem
    graph = finest_graph(problem)
    best.offer(*sweep_cuts(problem, graph, compile_objective(problem, graph), budget))


def default_work(problem: Problem) -> float:
    """Return the most work that the search does with no `time_limit`."""
    # A group's members count twice, since flows refine little there and more starts are needed.
    n_arcs = 2 * (2 * problem.n_links - problem.graph.n_edges)
    if _is_plain_set(problem):
        return work.search_of_a_set(n_arcs)
    return work.search_of_a_partition(n_arcs)


def _is_plain_set(problem: Problem) -> bool:
    return problem.is_set and not is_a_balanced_cut(problem)


def _needs_little_search(problem: Problem) -> bool:
    """Tell whether the search, or a proof itself, is likely to find the best labels soon."""
    if _is_plain_set(problem) or problem.n_links <= MAX_EASY_LINKS:
        return True
    return problem.graph.n_edges <= MAX_DEFAULT_PAIRS and is_a_signed_cut(problem)


def _may_be_proved(problem: Problem) -> bool:
    return problem.n_links <= MAX_PROVABLE_LINKS or _needs_little_search(problem)


def _search_near_the_seeds(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[bool]:
    """Search only where a small connected set must lie. Tell whether that found one."""
    near = surroundings(best.problem)
    if near is None:
        return False
    nearby = Incumbent(near.problem)
    for _ in _evolve(nearby, budget, options):
        best.offer(near.lifted(nearby.mask()))
        yield
    found = near.lifted(nearby.mask())
    best.offer(found)
    return best.problem.value(found) < math.inf


def _search_by_the_edges(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[bool]:
    """Count the cut edges in place of a node boundary, which is quicker. Tell if that served."""
    problem = best.problem
    atoms = problem.canonical.atoms
    n_cut_edges = GraphAtom(Form(cut=1.0), problem.graph)
    replaced = {atom: n_cut_edges for atom in atoms if atom.follows_edges}
    if not replaced:
        return False
    canonical = canonicalise(problem.cost, problem.graph, atoms | replaced)
    by_edges = Incumbent(attrs.evolve(problem, canonical=canonical, core=None))
    by_edges.offer(*best.candidates)
    for _ in _evolve(by_edges, budget, options):
        best.offer(by_edges.labels)
        yield
    best.offer(by_edges.labels)
    return best.value < math.inf


def _search_without_constraints(
    best: Incumbent, budget: Budget, options: SearchOptions
) -> Steps[bool]:
    """Tell whether the answer to the bare cost meets the constraints. If not, keep it to repair."""
    problem = best.problem
    relaxed = Incumbent(problem.relaxed)
    relaxed.offer(*best.candidates)
    relaxed.lower_bound = best.lower_bound

    def is_feasible() -> bool:
        return relaxed.labels is not None and problem.value(relaxed.labels) < math.inf

    own = budget.child(math.inf)
    for _ in _evolve(relaxed, own, options):
        if is_feasible():
            best.offer(relaxed.labels)
        elif own.spent > RELAXED_SHARE * default_work(problem) or budget.time_left <= 0:
            break
        yield
    if relaxed.labels is None:
        return False
    if is_feasible():
        best.offer(relaxed.labels)
        return True
    to_repair = [relaxed.labels, ~relaxed.labels] if problem.is_set else [relaxed.labels]
    best.infeasible_starts = to_repair + best.infeasible_starts
    best.offer(relaxed.labels)
    return False


def _evolve(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[None]:
    """Start from the incumbent's labels and from sweeps, evolve them, and finish a set by flows."""
    problem = best.problem
    is_plain_set = _is_plain_set(problem)
    budget = budget.child(default_work(problem) * budget.effort)
    multilevel = _multilevel(best, budget, options)
    if is_plain_set and options.sweeps:
        best.offer(*sweep_cuts(problem, multilevel.graph, multilevel.objective, budget))

    given = [
        labels.astype(np.int32)
        for labels in (best.labels, *best.infeasible_starts[:MAX_REPAIRED_STARTS])
        if labels is not None and can_start_from(labels, multilevel)
    ]
    strategy = strategy_for(problem, options)
    evolution = Evolution(multilevel, strategy, _fixed_cost(problem), best.lower_bound)
    yield from evolve(evolution, given, best)

    if is_plain_set and options.flow_improve:
        _improve_by_flows(best, multilevel)


def evolve_a_population(best: Incumbent, budget: Budget, options: SearchOptions) -> Steps[None]:
    """Offer ever better labels for the incumbent's problem, up to the deadline."""
    multilevel = _multilevel(best, budget, options)
    yield from Population(multilevel, strategy_for(best.problem, options), best).run()


def _multilevel(best: Incumbent, budget: Budget, options: SearchOptions) -> Multilevel:
    """Set the V-cycles up, with the edges' attraction read at some typical labels."""
    problem = best.problem
    nets = net_problem(problem)
    graph = finest_graph(problem, is_thin=nets is not None)
    objective = compile_objective(problem, graph)
    multilevel = Multilevel(
        graph,
        objective,
        parts=None if problem.n_parts is None else np.ones(problem.n_parts),
        budget=budget,
        rounds=options.rounds,
        options=options,
        fill=limit_tightness(problem) if is_balanced(problem) else 1.0,
        shares=shares_of(problem, graph),
        nets=nets,
    )
    if _is_plain_set(problem):
        best.offer(problem.cheapest())
        typical = best.mask()
    else:
        typical = np.arange(graph.n_nodes) % (problem.n_parts or 2)
    blocks, _ = multilevel.sums(graph, typical)
    if objective.maxima:
        objective = objective._replace(program=objective.maxima.linearised(graph, blocks))
    return multilevel.but(objective=objective.oriented(graph, blocks.sums[1]))


def _improve_by_flows(best: Incumbent, multilevel: Multilevel) -> None:
    """Alternate FlowImprove and a V-cycle, while the flow gains."""
    budget = multilevel.budget
    for _ in range(MAX_FLOW_IMPROVEMENTS):
        improved = None
        if budget.time_left > 0:
            with budget.cut_off(best.problem.n_links):
                improved = flow_improve(best.problem, best.mask())
        if improved is None:
            break
        best.offer(improved)
        offer_smaller_side(best, multilevel.improve(improved.astype(int)).labels)


def _fixed_cost(problem: Problem) -> float:
    """Return what groups pay even if none is split, which can dwarf what the search may change."""
    canonical = problem.canonical
    if problem.is_as_written or not (canonical.groups and isinstance(canonical.objective, Sum)):
        return 0.0
    everything = np.ones(problem.graph.n_nodes, bool)
    return nearest(canonical.value_of(canonical.objective, everything))


def plan(problem: Problem) -> Plan:
    """Give way to the proofs where they may succeed. The search keeps to `default_work` itself."""
    if _needs_little_search(problem):
        gaining, idle = PRIORITIES_IF_EASY
    elif _may_be_proved(problem):
        gaining, idle = PRIORITIES_IF_PROVABLE
    elif net_problem(problem):
        gaining, idle = PRIORITIES_OF_A_NETLIST
    else:
        gaining, idle = PRIORITIES_IF_LARGE
    return Plan(
        has_shortcut=False,
        gaining_priority=gaining,
        idle_priority=idle,
        extra_priority=_extra_priority(problem),
    )


def _extra_priority(problem: Problem) -> float:
    """Claim most of a time limit on a large problem, whose gains are rare but go on for long."""
    if _is_plain_set(problem) and not is_a_signed_cut(problem):
        return 0.0
    size = max(problem.graph.n_nodes / HOPELESS_NODES, problem.n_links / HOPELESS_LINKS)
    return EXTRA_PRIORITY * min(size, 1.0) ** 3


SEARCH = Method(
    name="a multilevel search",
    run=by_search,
    accepts=accepts,
    key="search",
    supports=SUPPORTS,
    plan=plan,
)


def search_with(options: SearchOptions) -> Method:
    """Return the search with other options, for the argument `methods`."""
    return SEARCH._replace(run=functools.partial(by_search, options=options))


LOCAL_SEARCH = search_with(LOCAL_OPTIONS)
