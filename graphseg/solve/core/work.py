"""Every timing coefficient: what each step takes, and what each method gets by default.

The unit is a nominal second, which is about one second of a core of 2024. The estimates decide only
how much is tried, and never whether a bound holds. A *link* is an edge, or a member of a group.
"""

import math
from typing import NamedTuple

# ---- The clock

# The seconds that a unit of work is taken to last, at least and at most.
FASTEST_PACE = 0.5
SLOWEST_PACE = 3.0
# A method's own pace is known once it has done this much work. A step may be this much faster.
PACE_KNOWN_AFTER = 0.1
PACE_MARGIN = 0.8


def grace(n_links: float) -> float:
    """Return the seconds by which a step that has begun may overrun: a pass of the search."""
    return 0.25 + 1e-6 * n_links


def pass_over(n_links: float) -> float:
    """Estimate a few array operations on all the links, as in setting a method up."""
    return 2e-7 * n_links


def gadget_network(n_members: int) -> float:
    """Estimate reducing groups to a network with auxiliary nodes, as all bounds on them do."""
    return 1.2e-6 * n_members


# ---- The scheduler

SHORTEST_TURN = 0.02
LONGEST_TURN = 1.0
# A method that is only a last resort begins after the others have done this much work.
HEAD_START = 0.06
# Most graphs that the hull's tree can prove at all, it proves within this much.
HULL_HEAD_START = 0.3
# Branch and cut waits this long beside a tree of flows that is about as good.
RIVALS_HEAD_START = 0.4
# Most districts that pricing can prove without their connectivity, it proves within this much.
LISTING_HEAD_START = 0.35


# ---- Default work


class Allowance(NamedTuple):
    """The default work of a method: a base, and so much for each link up to a maximum."""

    base: float
    per_link: float
    most: float

    def of(self, n_links: int) -> float:
        """Return the work for a graph."""
        return min(self.base + self.per_link * n_links, self.most)


HULL_TREE = Allowance(base=0.6, per_link=6e-5, most=3.0)
LAGRANGIAN_TREE = Allowance(base=1.3, per_link=3.2e-5, most=4.2)
LAGRANGIAN_TREE_WITH_ONE_MASS = 0.6
BRANCH_AND_CUT = Allowance(base=1.2, per_link=1.5e-4, most=math.inf)
BRANCH_AND_CUT_AS_A_LAST_RESORT = 0.2
BRANCH_AND_PRICE = 2.2
LISTING = 3.0
SEMIDEFINITE_TREE = 1.2
CHAIN_PROOF = 2.0
LABELLING_RETRIES = 0.4
RETRIES_IN_A_NARROW_GAP = 0.02
QUICK_PASS = 0.01
BLACK_BOX_CLIMB = 1.0


def search_of_a_set(n_arcs: int) -> float:
    """Return the most work of a default search, for a set with no balance to keep."""
    return min(max(2e-6 * n_arcs, 0.7), 4.0)


def search_of_a_partition(n_arcs: int) -> float:
    """Return the most work of a default search, for a partition or a balanced cut."""
    return min(max(4e-5 * n_arcs, 3.0), 15.0)


# ---- The search

KERNEL_OPERATION = 3e-9
NETLIST_READ = 5e-9
# Compiling the objective and making the sweeps, which take longer than the quick pass's kernels.
QUICK_PASS_SETUP = 0.012
# The search may end once the last half of its work, and this much more, has gained nothing.
IDLE_SEARCH = 0.3
# Starts that nearly agree end the restarts only after this much work.
SEARCH_BEFORE_POLISHING = 0.06
# A multicut whose starts nearly agree gets about thirty of them.
POLISHING_A_MULTICUT = Allowance(base=0.15, per_link=1.2e-5, most=math.inf)
# In extra time, the seconds of the population's first epoch, and the most work of one offspring.
FIRST_EPOCH = 20.0
LONGEST_OFFSPRING = 30.0


def search_setup(n_links: int) -> float:
    """Estimate building the search's graph, and its first V-cycle."""
    return 0.01 + 1e-6 * n_links


def kernel_call(n_operations: float, n_arcs: int) -> float:
    """Estimate a kernel of the search. On a graph that no cache holds, it waits for memory."""
    slowness = min(1 + n_arcs / 8e6, 2.5)
    return (n_operations * slowness + 50_000) * KERNEL_OPERATION


def netlist_step(n_reads: float) -> float:
    """Estimate a step of a V-cycle on a netlist, which reads so many nets and pins."""
    return 5e-5 + NETLIST_READ * n_reads


def projections(n_arcs: int, n_levels: int) -> float:
    """Estimate carrying labels up through the levels of a V-cycle, with no refinement."""
    return 3 * KERNEL_OPERATION * n_arcs + 2e-4 * n_levels


def refined_bisection(n_arcs: int) -> float:
    """Estimate one multilevel bisection, with its refinement by flows."""
    return 5e-3 + 6e-7 * n_arcs


def coarsening_of_groups(n_pins: int) -> float:
    """Estimate contracting some groups on every level of a V-cycle."""
    return 5e-7 * n_pins


def coarse_eigenvectors(n_arcs: int) -> float:
    """Estimate the eigenvectors of a coarse graph, and smoothing them on the finer ones."""
    return 5e-7 * n_arcs


def leiden_iteration(n_arcs: int) -> float:
    """Estimate all the levels of the Leiden method, from single nodes."""
    return 6e-7 * n_arcs


def annealing_round(n_arcs: int) -> float:
    """Estimate a round of annealing, with its share of the V-cycles around it."""
    return 3e-7 * (n_arcs + 5000)


def first_cycles(n_arcs: int) -> float:
    """Estimate the first few V-cycles of a search."""
    return 0.1 + 1e-6 * n_arcs


def black_box_call(n_nodes: int, n_edges: int) -> float:
    """Estimate a user's function that looks at the whole graph."""
    return 2e-9 * (n_nodes + n_edges)


# ---- Costs between labels

# In the grace after a time limit, a unary term counts as this share of a link.
LINKS_PER_UNARY_TERM = 0.05


def cut_for_each_label(n_labels: int, n_nodes: int, n_edges: int) -> float:
    """Estimate a warm-started minimum cut for each label."""
    return 2e-8 * n_labels * (2 * n_edges + n_nodes)


def layered_cut(n_arcs: int) -> float:
    """Estimate building a graph with a layer for each label, and its minimum cut."""
    return 6e-7 * n_arcs


def message_pass(n_labels: int, n_nodes: int, n_edges: int) -> float:
    """Estimate sending a message along each edge, for which a few rows of the table count."""
    return 1e-4 + 3e-9 * n_labels * (1 + n_labels / 64) * (n_edges + n_nodes)


# ---- Roof duality

TABLE_ENTRY = 4e-10
ELIMINATION = Allowance(base=0.05, per_link=1e-6, most=1.0)
# The other methods get so much for all the components, and so much before the next has its visit.
COMPONENTS = Allowance(base=6.0, per_link=2e-5, most=15.0)
VISIT_TO_A_COMPONENT = 0.25
# The least that a turn counts as, with its share of posing the component.
TURN_ON_A_COMPONENT = 5e-3


def roof_dual_without_flow(n_edges: int) -> float:
    """Estimate the strong components and the order of elimination."""
    return 6e-7 * n_edges


# ---- The hull's tree


def hull_branch(n_edges: int, n_flows: int, n_columns: int, formula_length: int) -> float:
    """Estimate the bound of one branch: parametric cuts, ranges, and the formula on boxes."""
    flow = n_edges * 2e-8 * math.log2(2 + n_edges) + 5e-4 + 1e-4 * formula_length
    column_range = 1e-4 + 1e-8 * n_edges
    return n_flows * flow + n_columns * column_range + 3e-5 * formula_length


def routing_setup(n_edges: int) -> float:
    """Estimate building the graph on which mass is routed."""
    return 5e-7 * n_edges


def shortest_path_round(n_edges: int, n_hubs: int) -> float:
    """Estimate a round of routing along shortest paths."""
    size = n_edges + 2
    return 0.02 + n_hubs * (size * 4e-9 * math.log2(size) + 5e-5)


def electrical_round(n_edges: int, n_hubs: int, separator_size: int) -> float:
    """Estimate a round of electrical routing: a sparse factorisation, and a solve for each hub."""
    size = n_edges + 2
    fill = size * (math.log2(size) / 15) ** 5
    return 0.01 + fill * (n_hubs * 1e-8 + 3.5e-6) + separator_size**3 * 1e-10


def typical_round(n_edges: int) -> float:
    """Estimate a round of routing, before its kind and its hubs are known."""
    return electrical_round(n_edges, n_hubs=100, separator_size=0)


def eigenvalue_estimate(n_entries: int) -> float:
    """Estimate the iteration that approximates λ2."""
    return 0.005 + 1e-6 * n_entries


def sparse_elimination(n_entries: int) -> float:
    """Estimate the sparse part of the factorisation that certifies λ2."""
    return 2e-6 * n_entries


def largest_cholesky(work: float) -> float:
    """Return the order of the largest dense matrix that can be factorised in some work."""
    return float((max(work, 0) / 1.5e-11) ** (1 / 3))


# ---- The Lagrangian tree, which also prices columns exactly


def subproblem_setup(network_size: int) -> float:
    """Estimate building a Lagrangian subproblem, on so many nodes and arcs."""
    return 2e-3 + 1e-7 * network_size


def lagrangian_branches(n_arcs_visited: int, n_candidates: int, network_size: int) -> float:
    """Estimate a call of the tree's kernel, and the exact values of the sets that it returns."""
    return 4e-5 + 1e-8 * n_arcs_visited + n_candidates * (2e-4 + 1e-8 * network_size)


# ---- The semidefinite tree, whose matrices have a row for each of n signs

# What a branch takes in Python, and what finding the ceilings of a plane takes.
SEMIDEFINITE_BRANCH = 5e-5
CEILINGS = 5e-3


def semidefinite_root(n: int) -> float:
    """Return the default work for the root alone: enough to settle it, and to try a few bounds."""
    return sweeps(n, rank=32, n_sweeps=200) + 3 * (dense_setup(n, 1) + dual_check(n, 1, 0)) + 0.1


def dense_setup(n: int, n_forms: int) -> float:
    """Estimate building the matrices of a case."""
    return n_forms * (3e-4 + 2e-8 * n**2)


def sweeps(n: int, rank: int, n_sweeps: int) -> float:
    """Estimate sweeps of the mixing method, and the products of the vectors that they leave."""
    return (n_sweeps + 1) * 4e-11 * rank * n * (n + 80)


def ascent_step(n: int, rank: int, n_forms: int, n_triangles: int) -> float:
    """Estimate a sweep, with an update of the multipliers."""
    return sweeps(n, rank, 1) + 2e-10 * n_forms * n**2 + 8e-9 * n_triangles


def triangle_separation(n: int) -> float:
    """Estimate a search for violated triangle inequalities."""
    return 7e-11 * n**2 * (n + 150)


def dual_check(n: int, n_forms: int, n_triangles: int) -> float:
    """Estimate adding up a Lagrangian, and factorising it."""
    return 6e-5 + 1e-11 * n**3 + (8e-9 + 1e-9 * n_forms) * n**2 + 3e-8 * n_triangles


def exact_value(n_links: int) -> float:
    """Estimate the cost of one set, in rationals."""
    return 1e-4 + 1e-8 * n_links


# ---- Branch and price


def first_master(n_nodes: int, n_edges: int) -> float:
    """Estimate the first columns of a master problem, and its first solution."""
    return 0.02 + 3e-9 * n_nodes**3 + 5e-5 * n_edges


def newton_step(n_nodes: int, n_columns: int) -> float:
    """Estimate a step of the master problem's interior-point method."""
    return 8e-4 + 2e-8 * n_nodes**2 + 2e-11 * n_nodes**3 + 1e-6 * n_columns


def tabu_search(n_trials: int) -> float:
    """Estimate heuristic pricing, from the number of moves that it tried."""
    return 1e-3 + 5e-8 * n_trials


# ---- The listing of connected parts


def branch_setup(n_links: int) -> float:
    """Estimate the pricer and the first columns of a branch."""
    return 3e-3 + 2e-5 * n_links


def reduced_costs(n_sets: int, n_links: int) -> float:
    """Estimate testing and pricing some sets in intervals."""
    return 5e-4 + 2e-8 * n_sets * n_links if n_sets else 0.0


def exact_partition(n_links: int) -> float:
    """Estimate the exact cost of a partition."""
    return 5e-4 + pass_over(n_links)


def cover_search(n_operations: int) -> float:
    """Estimate a call of the search for exact covers."""
    return 5e-5 + 2e-9 * n_operations


# ---- Branch and cut

PROGRAM_BRANCH = 5e-4
# The search is given this much to repair and improve one rounded point.
POLISHING = 0.01


def planes(n_relations: int) -> float:
    """Estimate a search for violated planes."""
    return 1.5e-4 * n_relations


def linear_model(n_variables: float) -> float:
    """Estimate building a model, and handing its program to HiGHS."""
    return 5e-3 + 4e-6 * n_variables


def simplex(n_pivots: int, n_rows: int, n_variables: int, n_entries: int) -> float:
    """Estimate a warm-started run of the dual simplex method, and the search for violated rows."""
    size = n_rows + n_variables
    # The basis fills in over a long run.
    fill = min(1 + n_pivots / 400, 2.0)
    return 3e-4 + 4e-7 * size + n_pivots * fill * (1e-5 + 1.3e-8 * size + 1e-9 * n_entries)


def pivots_in_a_run(n_rows: int, n_variables: int, n_entries: int) -> int:
    """Return how many pivots are made between two chances to pause."""
    each = simplex(1, n_rows, n_variables, n_entries) - simplex(0, n_rows, n_variables, n_entries)
    return max(round(0.1 / each), 100)


def separation(n_edges: int, n_arcs_visited: int) -> float:
    """Estimate a search for violated cycles or separators, and adding them to the program."""
    return 6e-4 + 3e-7 * n_edges + 6e-9 * n_arcs_visited


def rounding_a_point(n_links: int) -> float:
    """Estimate turning a point of the program into labels, and their exact cost."""
    return 1e-3 + 2e-7 * n_links


# ---- The shared tree of `n_best`

# Its default work for each set that is wanted.
TREE_PER_RANKED_SET = 1.0
# The most work for proving the cutoff in one branch.
PROVING_A_CUTOFF = 1.0
# What a call of all the methods takes beyond the work that they count, and what a function adds.
SOLVE_SETUP = 5e-3
CALLING_PER_NODE = 1e-3
# The work for each node of the graph, in posing a branch and choosing where to split it.
POSING_PER_NODE = 5e-7
