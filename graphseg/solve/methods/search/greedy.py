"""Greedy moves: each node in turn takes the best of its neighbours' blocks.

They are the local moving and the refinement of the Leiden method (Traag, Waltman and van Eck) and,
where a block violates a constraint, the rebalancing of multilevel partitioners. One kernel serves
all of these, so that it is compiled once.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.blocks import (
    JOINING,
    LEAVING,
    N_SIDES,
    BlockSums,
    block_sums,
    coupling_change,
    make_move,
    try_side,
    violation,
)
from graphseg.solve.methods.search.connectivity import (
    Connectivity,
    is_constrained,
    keeps_connected,
    new_search_memory,
)
from graphseg.solve.methods.search.graph import MIN_SIZE, NO_COLUMN, CoarseGraph
from graphseg.solve.methods.search.objective import Objective
from graphseg.solve.methods.search.program import COST, MAX_CHANGE, UNDEFINED, Program

# Which moves a pass makes.
IMPROVE = 0  # any that gains
MERGE = 1  # only that of a node which is alone in its block
REPAIR = 2  # only one that lessens a violation
RATE = 3  # none, but it notes what each repair would cost

MAX_REBALANCING_PASSES = 60
# A move must gain this share of its block's cost, since gains by rounding would go in circles.
ROUNDING_MARGIN = 1e-13
# A repair must mend this share of what leaving its block does.
MIN_REPAIR = 1e-9
# For each block that a node might join, beside the program's operations.
CANDIDATE_OPERATIONS = 6


class _Pass(NamedTuple):
    mode: int
    tolerances: Floats
    max_operations: float = np.inf
    spare: Array = np.empty(0, np.int32)  # blocks that are on offer to any node, one after another
    rates: Floats = np.empty(0)  # by node, for `RATE` to fill
    # These two are the objective's.
    may_be_empty: bool = False
    connected: Connectivity = Connectivity()


class _GreedyMemory(NamedTuple):
    queue: Array  # a ring
    is_queued: Mask
    candidates: Array  # a node's own block, and then those that it might join
    place: Array  # by block: its position in `candidates` from 1, or 0
    links: Floats  # the node's weight to each candidate; in the last row, all its weight
    search: Array  # for `keeps_connected`


def move_greedily(
    graph: CoarseGraph, objective: Objective, blocks: BlockSums, nodes: Array, max_operations: float
) -> float:
    """Move these nodes, and then the neighbours of any that move. Return the operations made."""
    empty = np.flatnonzero(blocks.counts == 0).astype(np.int32)
    rules = _Pass(IMPROVE, np.zeros(objective.program.n_slacks), float(max_operations), empty)
    return _make_pass(graph, objective, blocks, nodes, rules)


def merge_within(
    graph: CoarseGraph, objective: Objective, cells: Array, order: Array
) -> tuple[Array, float]:
    """Let each node that is still alone join the best block in its cell. Count the operations."""
    graph = graph._replace(cell=cells)
    singletons = np.arange(graph.n_nodes)
    blocks, _ = block_sums(graph, objective.program, singletons, np.ones(graph.n_nodes))
    rules = _Pass(MERGE, np.zeros(objective.program.n_slacks))
    operations = _make_pass(graph, objective, blocks, order, rules)
    return blocks.labels, operations


def rebalance(
    graph: CoarseGraph, objective: Objective, blocks: BlockSums, tolerances: Floats
) -> float:
    """Lessen the violations, by the moves that cost least for what they mend. Count operations."""
    program = objective.program

    def violations_of(values: Floats) -> Floats:
        excess = np.maximum(-program.slacks(values) - tolerances, 0)
        return np.asarray(excess.sum(axis=1) + (values[:, COST] >= UNDEFINED))

    lightest = np.where(graph.size > MIN_SIZE, graph.size, np.inf).argmin()
    operations = 0.0
    total_before = np.inf
    for _ in range(MAX_REBALANCING_PASSES):
        violations = violations_of(blocks.block_values)
        if not 0 < violations.sum() < total_before:
            break
        total_before = violations.sum()

        # A node may go to any block that a light one would not harm: first to those that need it.
        grown_sums = blocks.sums[:-N_SIDES].copy()
        grown_sums[:, graph.n_cuts :] += graph.mass[lightest]
        grown = program.scores(grown_sums, blocks.parts)
        harm = violations_of(grown) - violations
        least_slack = program.slacks(grown).min(axis=1, initial=np.inf)
        spare = np.lexsort((-least_slack, harm))[: np.count_nonzero(harm <= 0)]

        some_block_is_short = harm.min() < 0
        nodes = np.flatnonzero((violations > 0)[blocks.labels] | some_block_is_short)
        rates = np.full(graph.n_nodes, np.inf)
        rules = _Pass(RATE, tolerances, spare=spare.astype(np.int32), rates=rates)
        operations += _make_pass(graph, objective, blocks, nodes, rules)

        nodes = np.flatnonzero(rates < np.inf)
        nodes = nodes[np.argsort(rates[nodes])]
        operations += _make_pass(graph, objective, blocks, nodes, rules._replace(mode=REPAIR))
    return operations


def _make_pass(
    graph: CoarseGraph, objective: Objective, blocks: BlockSums, nodes: Array, rules: _Pass
) -> float:
    n_blocks = len(blocks.counts)
    memory = _GreedyMemory(
        queue=np.empty(graph.n_nodes + 1, np.uint32),
        is_queued=graph.fixed >= 0,  # so that fixed nodes never enter
        candidates=np.empty(n_blocks + 1, np.uint32),
        place=np.zeros(n_blocks, np.uint32),
        links=np.zeros((n_blocks + 2, graph.n_cuts)),
        search=new_search_memory(graph, objective.connected),
    )
    free = nodes[graph.fixed[nodes] < 0]
    memory.queue[: len(free)] = free
    memory.is_queued[free] = True
    rules = rules._replace(may_be_empty=objective.may_be_empty, connected=objective.connected)
    return in_background_if_large(
        graph.n_arcs, lambda: _visit(graph, objective.program, blocks, rules, memory, len(free))
    )


@kernel
def _visit(
    graph: CoarseGraph,
    program: Program,
    blocks: BlockSums,
    rules: _Pass,
    memory: _GreedyMemory,
    back: int,
) -> int:
    """Visit the nodes of the queue, which ends at `back`. Return the operations made."""
    first, head = graph.first, graph.head
    labels, counts = blocks.labels, blocks.counts
    queue, is_queued = memory.queue, memory.is_queued
    connected = rules.connected
    per_candidate = CANDIDATE_OPERATIONS + blocks.group_operations // 2 + 2 * len(program.code)
    front = operations = next_spare = signed(0)
    first_visits = back  # which are made whatever the limit
    while front != back and (first_visits > 0 or operations < rules.max_operations):
        first_visits -= 1
        u = signed(queue[front])
        front = front + 1 if front + 1 < len(queue) else 0
        is_queued[u] = False
        home = labels[u]
        is_alone = counts[home] == 1
        may_move = is_alone if rules.mode == MERGE else (rules.may_be_empty or not is_alone)
        if not may_move:
            continue

        offered = rules.spare[next_spare] if next_spare < len(rules.spare) else home
        n_candidates = _list_candidates(graph, blocks, memory, u, offered)
        target, rate = _best_move(graph, program, blocks, rules, memory, u, n_candidates)
        operations += 2 * signed(first[u + 1] - first[u]) + n_candidates * per_candidate
        if rules.mode == RATE:
            rules.rates[u] = rate if target >= 0 else np.inf
            continue

        # A spare block is on offer until it is taken or, in a repair, until it fails a node.
        if rules.mode == IMPROVE:
            if target == offered:
                next_spare += 1
        elif target < 0 and violation(blocks.values, signed(home), rules.tolerances) > 0:
            next_spare += 1
        if target < 0:
            continue
        if is_constrained(connected) and not keeps_connected(
            graph, labels, connected, counts[target], u, target, memory.search, operations
        ):
            continue

        make_move(graph, program, blocks, u, target)
        if rules.mode == IMPROVE:
            for a in range(first[u], first[u + 1]):
                v = head[a]
                if (labels[v] != target) & (not is_queued[v]):
                    queue[back] = v
                    is_queued[v] = True
                    back = back + 1 if back + 1 < len(queue) else 0
    return operations


@step
def _list_candidates(
    graph: CoarseGraph, blocks: BlockSums, memory: _GreedyMemory, u: int, offered: int
) -> int:
    """List the blocks that a node might join, with its weight to each, and return their number."""
    candidates, place, links = memory.candidates, memory.place, memory.links
    node = unsigned(u)
    home = blocks.labels[node]
    own_cell = blocks.cell[home]
    candidates[0] = home
    place[home] = 1
    count = 1
    for k in range(graph.weight.shape[1]):
        total = 0.0
        for j in range(count):
            links[j, k] = 0.0
        for a in range(graph.first[node], graph.first[node + 1]):
            total += graph.weight[a, k]
            block = unsigned(blocks.labels[graph.head[a]])
            if blocks.cell[block] == own_cell:
                if place[block] == 0:
                    candidates[count] = block
                    links[count, k] = 0.0
                    count += 1
                    place[block] = count
                links[unsigned(place[block] - 1), k] += graph.weight[a, k]
        links[-1, k] = total

    is_open = (blocks.cell[offered] == own_cell) | (blocks.counts[offered] == 0)
    if is_open & (place[offered] == 0):
        candidates[count] = offered
        for k in range(graph.weight.shape[1]):
            links[count, k] = 0.0
        count += 1
    for j in range(count):
        place[candidates[j]] = 0
    return count


@step
def _best_move(
    graph: CoarseGraph,
    program: Program,
    blocks: BlockSums,
    rules: _Pass,
    memory: _GreedyMemory,
    u: int,
    n_candidates: int,
) -> tuple[int, float]:
    """Return the best block, whose move is left as the one tried last, or -1; and what it costs.

    Best is the least cost for each unit of violation that it mends, or else the greatest gain.
    """
    if n_candidates == 1:
        return signed(-1), 0.0
    links, values, tolerances = memory.links, blocks.values, rules.tolerances
    home = signed(memory.candidates[0])
    # Where every block must be connected by some of the arcs, only those lead to a block to join.
    connected = rules.connected
    is_asked_of_all = connected.first_block & connected.other_blocks & 1
    column = connected.first_column if is_asked_of_all else NO_COLUMN
    best = 0
    best_cost = 0.0
    is_a_repair = False
    cost_of_leaving = harm_of_leaving = 0.0

    # One loop, in which `try_side` is compiled once, tries leaving home, joining each candidate,
    # and then joining the best again.
    for i in range(n_candidates + 1):
        is_retrial = i == n_candidates
        if is_retrial and (best == 0 or best == i - 1):
            break
        j = best if is_retrial else i
        block = signed(memory.candidates[j])
        if column != NO_COLUMN and i > 0 and blocks.counts[block] > 0 and links[j, column] == 0:
            continue
        side = signed(JOINING if i > 0 else LEAVING)
        trial = len(blocks.counts) + side
        for k in range(graph.weight.shape[1]):
            blocks.sums[trial, k] = (2 * side - 1) * (links[-1, k] - 2 * links[j, k])
        change = try_side(graph, program, blocks, u, block, side)
        harm = violation(values, trial, tolerances) - violation(values, block, tolerances)
        if side == LEAVING:
            cost_of_leaving = change
            if values[home, COST] < UNDEFINED:
                cost_of_leaving += ROUNDING_MARGIN * abs(values[home, COST])
            harm_of_leaving = harm
            continue

        change = change + cost_of_leaving + coupling_change(program, blocks, home, block)
        harm += harm_of_leaving
        if harm < -MIN_REPAIR * abs(harm_of_leaving) and change < MAX_CHANGE:
            if not is_a_repair or change / -harm < best_cost:
                best = j
                best_cost = change / -harm
                is_a_repair = True
        elif (harm <= 0) & (not is_a_repair) & (change < best_cost) & (rules.mode < REPAIR):
            best = j
            best_cost = change
    return signed(memory.candidates[best]) if best else signed(-1), best_cost
