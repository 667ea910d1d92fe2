"""Simulated annealing of the nodes on the blocks' boundaries.

A round proposes to each such node the block of a neighbour. By the Metropolis rule, a move that
costs Δ is made with probability min(1, exp(-Δ / T)). The temperature T falls quadratically to 0.

Constraints are soft. A block pays a penalty for what it violates. Its weight rises in each round in
which the block violates the constraint, and falls in the others; near the end it only rises. A node
that a penalty holds back may still swap with one that would go the other way.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.blocks import (
    JOINING,
    N_SIDES,
    BlockSums,
    make_move,
    try_move,
    violation,
)
from graphseg.solve.methods.search.connectivity import (
    Connectivity,
    is_constrained,
    keeps_connected,
    new_search_memory,
)
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.objective import Objective
from graphseg.solve.methods.search.program import COST, FIRST_SLACK, MAX_CHANGE, Program
from graphseg.solve.methods.search.randomness import exponential_quantiles, new_random, random_below

# ---- The schedule

# The number of trial moves that set the scales of the temperature and of the violations.
N_PROBES = 96
# Rounds at temperature 0 follow, while they gain or a constraint is violated, up to this many.
MAX_COLD_ROUNDS = 50
# A gain counts from this share of the first temperature.
MIN_COLD_GAIN = 1e-6
# No round begins, and no round goes on, after these multiples of the allowed operations.
LAST_ROUND_OVERRUN = 1.25
MAX_OVERRUN = 2
# Cooling is slow from this many rounds. The budget ratio is the share of them that is affordable.
SLOW_COOLING_ROUNDS = 40
# The first temperature falls with the budget ratio to this power.
TEMPERATURE_EXPONENT = 0.7

# With more rounds than this, a graph counts as that much larger in the wait for Ctrl-C.
BRIEF_ROUNDS = 1000

# ---- The proposals

# One proposal in this many is of any block, and one visit in this many is to any node.
RANDOM_MOVE_PERIOD = 16
# Each round activates so many more random nodes.
MIN_RANDOM_NODES = 8
# Below this budget ratio, all proposals but one in so many are of the most strongly linked block.
GREEDY_THRESHOLD = 0.6
GREEDY_PERIOD = 4
# Ordered pairs of blocks are hashed into this many slots, for swaps.
N_SLOTS = 4096
SLOT_STRIDE = 67
# The stages of a proposal.
MOVE = 0
SWAP = 1
UNDO = 2
NOBODY = -1

# ---- The penalties

# In a round, a weight grows by this share, and by so much over all the rounds and so many more.
MIN_WEIGHT_GROWTH = 0.05
TOTAL_WEIGHT_GROWTH = 8
WEIGHT_GROWTH_ROUNDS = 20
# A weight falls half as fast at first, and no longer after this share of the cooling.
LAST_WEIGHT_DECAY = 0.8
MAX_WEIGHT = 1e200

# ---- The operations that are counted

TYPICAL_VISIT_OPERATIONS = 30
BASE_VISIT_OPERATIONS = 10
CONNECTIVITY_OPERATIONS = 50

# Quantiles of the exponential distribution. A move may cost up to T times a random one.
_EXPONENTIALS = exponential_quantiles(2048)


class Schedule(NamedTuple):
    """How to anneal, in units that suit any cost and any graph."""

    temperature: float  # at first, as a share of the median uphill move
    rounds: int
    max_operations: float  # cooling is hastened to end within about so many
    tolerance: float  # how far a constraint may be violated, as a share of what one move changes


class Annealed(NamedTuple):
    """The cheapest labels within the tolerances, if any were, and what it took."""

    labels: Array | None
    tolerances: Floats
    operations: float


class _Cooling(NamedTuple):
    temperature: float  # at first, in the units of the cost
    rounds: int
    max_operations: float
    may_be_empty: bool
    connected: Connectivity


class _Penalties(NamedTuple):
    units: Floats  # by slack: what one move changes
    tolerances: Floats
    weights: Floats  # by block and slack


class _NodeList(NamedTuple):
    """Distinct free nodes. The kernel keeps their number."""

    nodes: Array
    is_listed: Mask


class _Swaps(NamedTuple):
    """By slot: the node that would most cheaply go from one block to the other, and its cost."""

    nodes: Array
    costs: Floats


class _AnnealingMemory(NamedTuple):
    active: _NodeList  # the nodes to visit
    best: Array
    moved: _NodeList  # since the best labels were saved
    swaps: _Swaps
    search: Array  # for `keeps_connected`
    random: Array
    links: Floats  # by block, for `_heaviest_block`; empty unless the proposals are greedy


def anneal(
    graph: CoarseGraph,
    objective: Objective,
    blocks: BlockSums,
    on_boundary: Mask,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Annealed:
    """Anneal some blocks in place. Fixed nodes stay, and what must be connected stays so."""
    program = objective.program
    n_blocks = len(blocks.counts)
    is_active = on_boundary & (graph.fixed < 0)
    if graph.unary.size or not is_active.any():
        is_active = graph.fixed < 0
    nodes = np.flatnonzero(is_active)
    if len(nodes) == 0 or n_blocks < 2:
        return Annealed(None, np.zeros(program.n_slacks), 0)

    visit = TYPICAL_VISIT_OPERATIONS + blocks.group_operations + graph.n_arcs / graph.n_nodes
    budget_ratio = min(schedule.max_operations / (SLOW_COOLING_ROUNDS * len(nodes) * visit), 1)
    is_greedy = budget_ratio < GREEDY_THRESHOLD and n_blocks > 2 and objective.gradient[0] > 0
    memory = _AnnealingMemory(
        active=_NodeList(np.empty(graph.n_nodes, np.uint32), is_active),
        best=blocks.labels.copy(),
        moved=_NodeList(np.empty(graph.n_nodes, np.uint32), np.zeros(graph.n_nodes, bool)),
        swaps=_Swaps(np.zeros(N_SLOTS, np.int64), np.full(N_SLOTS, np.inf)),
        search=new_search_memory(graph, objective.connected),
        random=new_random(rng),
        links=np.zeros(n_blocks if is_greedy else 0),
    )
    memory.active.nodes[: len(nodes)] = nodes

    sample = nodes[rng.integers(len(nodes), size=N_PROBES)]
    changes = np.zeros((N_PROBES, FIRST_SLACK + program.n_slacks))
    _probe(graph, program, blocks, sample, memory.random, changes)
    typical_cost, units = _scales(changes)

    # On a small budget, start colder and with higher penalty weights.
    weights = np.full((n_blocks, len(units)), typical_cost / 2 / budget_ratio**2)
    penalties = _Penalties(units, schedule.tolerance * units, weights)
    cooling = _Cooling(
        temperature=schedule.temperature * typical_cost * budget_ratio**TEMPERATURE_EXPONENT,
        rounds=schedule.rounds,
        max_operations=float(schedule.max_operations),
        may_be_empty=objective.may_be_empty,
        connected=objective.connected,
    )
    size = graph.n_arcs * max(schedule.rounds / BRIEF_ROUNDS, 1)
    was_feasible, operations = in_background_if_large(
        size, lambda: _cool(graph, program, blocks, memory, len(nodes), cooling, penalties)
    )
    return Annealed(memory.best if was_feasible else None, penalties.tolerances, operations)


def _scales(changes: Floats) -> tuple[float, Floats]:
    """Return the median uphill move, and the mean change in each slack."""
    changes = np.where(abs(changes) < MAX_CHANGE, changes, 0)
    costs = changes[:, COST]
    uphill = np.sort(costs[costs > 0] if costs.max() > 0 else -costs[costs < 0])
    median = uphill[len(uphill) // 2] if len(uphill) else 1.0
    slacks = changes[:, FIRST_SLACK:]
    units = slacks.sum(axis=0) / np.maximum(np.count_nonzero(slacks, axis=0), 1)
    return median, np.where(units > 0, units, 1.0)


@kernel
def _probe(
    graph: CoarseGraph,
    program: Program,
    blocks: BlockSums,
    sample: Array,
    random: Array,
    changes: Floats,
) -> None:
    """Note the change in the cost, and the larger change in each slack, of a move of each node."""
    n_blocks = len(blocks.counts)
    for i in range(len(sample)):
        u = sample[i]
        home = signed(blocks.labels[u])
        target = _neighbouring_block(graph.first, graph.head, blocks.labels, blocks.cell, u, random)
        if target < 0:
            target = _other_block(home, n_blocks, random)
        changes[i, COST] = try_move(graph, program, blocks, u, target)
        for side in range(N_SIDES):
            block = target if side == JOINING else home
            # The slacks of an empty block are 0, and say nothing of a move.
            is_never_empty = blocks.counts[block] + side > 1
            for k in range(FIRST_SLACK, changes.shape[1]):
                change = abs(blocks.values[n_blocks + side, k] - blocks.values[block, k])
                if (change > changes[i, k]) & is_never_empty:
                    changes[i, k] = change


@kernel
def _cool(
    graph: CoarseGraph,
    program: Program,
    blocks: BlockSums,
    memory: _AnnealingMemory,
    n_active: int,
    cooling: _Cooling,
    penalties: _Penalties,
) -> tuple[bool, int]:
    """Return whether any state was within the tolerances, and the operations that were made."""
    first, head, fixed = graph.first, graph.head, graph.fixed
    labels, counts, values, cell = blocks.labels, blocks.counts, blocks.values, blocks.cell
    active, random = memory.active, memory.random
    n_blocks = len(counts)
    score_operations = len(program.code) + 2 * blocks.sums.shape[1]
    visit_operations = BASE_VISIT_OPERATIONS + blocks.group_operations + N_SIDES * score_operations
    operations = n_rounds = n_cold_rounds = n_moved = signed(0)
    cost = 0.0  # counted from the start's
    best_cost = np.inf  # of a state within the tolerances
    cost_to_beat = np.inf  # for another cold round

    while operations <= LAST_ROUND_OVERRUN * cooling.max_operations:
        if n_cold_rounds > 0:
            has_stalled = cost_to_beat <= best_cost < np.inf
            if has_stalled or n_cold_rounds >= min(MAX_COLD_ROUNDS, 2 + cooling.rounds // 2):
                break
        n_rounds += 1
        progress = max(n_rounds / (cooling.rounds + 1), operations / cooling.max_operations)
        if progress < 1:
            temperature = cooling.temperature * (1 - progress) * (1 - progress)
        else:
            temperature = 0.0
            n_cold_rounds += 1
        n_violating = _update_weights(values, penalties, progress, temperature, cooling.rounds)
        if n_rounds == 1 and n_violating == 0:
            best_cost = cost
        cost_to_beat = best_cost - MIN_COLD_GAIN * cooling.temperature
        for _ in range(MIN_RANDOM_NODES + n_active // RANDOM_MOVE_PERIOD):
            n_active = _enlist(active, n_active, random_below(len(labels), random), fixed)

        position = 0
        for _ in range(n_active):
            if position == n_active or operations > MAX_OVERRUN * cooling.max_operations:
                break
            u = signed(active.nodes[position])
            home = signed(labels[u])
            degree = signed(first[u + 1] - first[u])
            operations += visit_operations + degree * graph.weight.shape[1]

            # Propose a block. A node that is no longer on a boundary leaves the list.
            target = _neighbouring_block(first, head, labels, cell, u, random)
            if target < 0:
                n_active -= 1
                active.nodes[position] = active.nodes[n_active]
                active.is_listed[u] = False
            else:
                position += 1
                if len(memory.links) > 0 and random_below(signed(GREEDY_PERIOD), random) > 0:
                    operations += degree
                    target = _heaviest_block(graph, blocks, memory.links, u, target)
            if target < 0 or (
                n_blocks > 2 and random_below(signed(RANDOM_MOVE_PERIOD), random) == 0
            ):
                target = _other_block(home, n_blocks, random)
            is_in_another_cell = (cell[target] != cell[home]) & (counts[target] > 0)
            must_stay = (counts[home] == 1) & (not cooling.may_be_empty)
            if is_in_another_cell | must_stay:
                continue

            # MOVE takes u to the target. If u has a partner, SWAP takes that to u's home. If that
            # fails, UNDO takes u back. They share a loop so that `try_move` and `make_move`, which
            # are most of this kernel's code, are compiled once and not three times.
            allowance = temperature * _EXPONENTIALS[random_below(len(_EXPONENTIALS), random)]
            partner = NOBODY
            for stage in range(MOVE, UNDO + 1):
                node = partner if stage == SWAP else u
                source = signed(labels[node])
                destination = target if stage == MOVE else home
                change = try_move(graph, program, blocks, node, destination)
                penalty = _penalty_change(values, source, destination, penalties)

                is_accepted = (stage == UNDO) | (change + penalty <= allowance)
                may_swap = (stage == MOVE) & (len(penalties.units) > 0) & (change < MAX_CHANGE)
                if may_swap & (not is_accepted):
                    spare = allowance - change if penalty > 0 else -np.inf
                    partner = _find_partner(memory.swaps, labels, u, target, change, spare)
                    is_accepted = partner != NOBODY
                if is_accepted & (stage != UNDO) & is_constrained(cooling.connected):
                    operations += CONNECTIVITY_OPERATIONS
                    is_accepted = keeps_connected(
                        graph,
                        labels,
                        cooling.connected,
                        counts[destination],
                        node,
                        destination,
                        memory.search,
                        operations,
                    )

                if is_accepted:
                    allowance -= change + penalty
                    # A step to or from an undefined cost adds nothing.
                    cost += change if abs(change) < MAX_CHANGE else 0.0
                    n_violating += _more_violating(
                        values, source, destination, penalties.tolerances
                    )
                    make_move(graph, program, blocks, node, destination)
                    n_active = _enlist(active, n_active, node, fixed)
                    for a in range(first[node], first[node + 1]):
                        if labels[head[a]] != destination:
                            n_active = _enlist(active, n_active, signed(head[a]), fixed)
                    n_moved = _enlist(memory.moved, n_moved, node, fixed)
                    if (n_violating == 0) & (cost <= best_cost):
                        _save_best(memory.best, labels, memory.moved, n_moved)
                        best_cost = cost
                        n_moved = 0

                needs_next_stage = is_accepted if stage == MOVE else not is_accepted
                if (partner == NOBODY) | (not needs_next_stage):
                    break
    return best_cost < np.inf, operations


# The penalties.


@step
def _update_weights(
    values: Floats, penalties: _Penalties, progress: float, temperature: float, rounds: int
) -> int:
    """Adjust the penalty weights, and return the number of blocks that violate something."""
    weights, tolerances = penalties.weights, penalties.tolerances
    growth = 1.0
    if progress < 1:
        growth = MIN_WEIGHT_GROWTH + TOTAL_WEIGHT_GROWTH / (rounds + WEIGHT_GROWTH_ROUNDS)
    decay = growth * max(0.0, (1 - progress / LAST_WEIGHT_DECAY) / 2)
    n_violating = 0
    for block in range(len(weights)):
        n_violating += violation(values, block, tolerances) > 0
        for k in range(len(tolerances)):
            if values[block, FIRST_SLACK + k] >= -tolerances[k]:
                weights[block, k] = max(weights[block, k] / (1 + decay), temperature / 2)
            elif weights[block, k] < MAX_WEIGHT:
                weights[block, k] *= 1 + growth
    return n_violating


@step
def _penalty_change(values: Floats, source: int, destination: int, penalties: _Penalties) -> float:
    """Return how much more two blocks would pay for their violations, after the trial move.

    A violation of x typical moves pays x (1 + 2x) / (2 + x) times the weight. That slope steepens
    fourfold over the first few nodes, which keeps a block from running away.
    """
    total = 0.0
    for side in range(N_SIDES):
        block = destination if side == JOINING else source
        trial = len(values) - N_SIDES + side
        change = 0.0
        for k in range(len(penalties.units)):
            for sign in range(-1, 2, 2):  # less the penalty before, plus that after
                row = unsigned(trial if sign > 0 else block)
                excess = -values[row, FIRST_SLACK + k] - penalties.tolerances[k]
                if excess > 0:
                    x = excess / penalties.units[k]
                    change += sign * penalties.weights[block, k] * x * (1 + 2 * x) / (2 + x)
        total += change
    return total


@step
def _more_violating(values: Floats, source: int, destination: int, tolerances: Floats) -> int:
    """Return how many more blocks would violate something, after the trial move."""
    count = 0
    for side in range(N_SIDES):
        count += violation(values, len(values) - N_SIDES + side, tolerances) > 0
        count -= violation(values, destination if side == JOINING else source, tolerances) > 0
    return count


# The proposals.


@step
def _find_partner(
    swaps: _Swaps, labels: Array, u: int, target: int, change: float, spare: float
) -> int:
    """Return a node that would go the other way for what u can spare. If there is none, u waits."""
    home = labels[u]
    back = (SLOT_STRIDE * target + home) & (N_SLOTS - 1)
    if (swaps.costs[back] <= spare) & (labels[swaps.nodes[back]] == target):
        swaps.costs[back] = np.inf
        return signed(swaps.nodes[back])

    there = (SLOT_STRIDE * home + target) & (N_SLOTS - 1)
    is_stale = (swaps.nodes[there] == u) | (labels[swaps.nodes[there]] != home)
    if is_stale | (change <= swaps.costs[there]):
        swaps.nodes[there] = u
        swaps.costs[there] = change
    return NOBODY


@step
def _neighbouring_block(
    first: Array, head: Array, labels: Array, cell: Array, u: int, random: Array
) -> int:
    """Return the first other block of u's cell after a random arc, or -1 if there is none."""
    start = signed(first[u])
    degree = signed(first[u + 1] - first[u])
    offset = random_below(degree, random)
    for _ in range(degree):
        label = labels[head[np.uint64(start + offset)]]
        if label != labels[u] and cell[label] == cell[labels[u]]:
            return signed(label)
        offset = offset + 1 if offset + 1 < degree else 0
    return -1


@step
def _heaviest_block(
    graph: CoarseGraph, blocks: BlockSums, links: Floats, u: int, target: int
) -> int:
    """Return the other block of u's cell to which it has the most weight; of equals, `target`."""
    labels, cell = blocks.labels, blocks.cell
    node = unsigned(u)
    for a in range(graph.first[node], graph.first[node + 1]):
        links[unsigned(labels[graph.head[a]])] += graph.weight[a, 0]
    best = unsigned(target)
    most = links[best]
    for a in range(graph.first[node], graph.first[node + 1]):
        block = unsigned(labels[graph.head[a]])
        if (links[block] > most) & (cell[block] == cell[best]) & (block != labels[node]):
            best = block
            most = links[block]
        links[block] = 0
    return signed(best)


@step
def _other_block(home: int, n_blocks: int, random: Array) -> int:
    other = random_below(n_blocks - 1, random)
    return other + 1 if other >= home else other


# The lists of nodes.


@step
def _enlist(listed: _NodeList, count: int, u: int, fixed: Array) -> int:
    """Append a free node to a list unless it is there. Return the list's length."""
    if listed.is_listed[u] or fixed[u] >= 0:
        return count
    listed.nodes[count] = u
    listed.is_listed[u] = True
    return count + 1


@step
def _save_best(best: Array, labels: Array, moved: _NodeList, n_moved: int) -> None:
    for i in range(n_moved):
        u = moved.nodes[i]
        best[u] = labels[u]
        moved.is_listed[u] = False
