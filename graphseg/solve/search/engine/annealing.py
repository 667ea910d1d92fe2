"""Simulated annealing of the nodes on the clusters' boundaries.

A round offers each such node the cluster of a neighbour. The move is made if it lowers the cost,
or else with a chance that falls with the temperature.

Constraints are soft. A cluster pays a fine for what it violates, at a price which rises in each
round that it does and falls in each that it doesn't; near the end it only rises. That is the slope
which repairs a set. A node that a fine holds back may still swap with one that wants to go the
other way. The result is the cheapest state that violated nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, step
from graphseg.solve.search.engine.connectivity import keeps_connected
from graphseg.solve.search.engine.levels import Level
from graphseg.solve.search.engine.moves import Tally, is_barred, make_move, new_tally, try_move
from graphseg.solve.search.engine.objective import UNDEFINED, Objective

# The number of trial moves that set the scales of the temperature and of the violations.
PROBES = 96
# One offer in this many is of any cluster, and one visit in this many is to any node.
STRANGERS = 16
# Rounds at temperature 0 follow, while they gain or a constraint is violated, up to this many.
COLD_ROUNDS = 50
# Pairs of clusters are hashed into this many slots, for swaps.
SLOTS = 4096
# Metropolis's rule: a move is made if it costs no more than the temperature times one of these.
_EXPONENTIALS = -np.log(np.arange(0.5, 2048) / 2048)
# In a kernel this widens an index, so that each step is compiled for one type.
_whole = cast(Callable[[Any], int], np.int64)


class Plan(NamedTuple):
    """How to anneal, in units that suit any cost and any level."""

    heat: float  # the first temperature, as a share of the median uphill move
    rounds: int
    most_work: float  # cooling is hastened to end within about this many operations
    leniency: float  # how far a constraint may be violated, as a share of what one move changes


class Annealed(NamedTuple):
    """The best labels, and the operations that were spent."""

    labels: Array
    work: float


class _Schedule(NamedTuple):
    temperature: float
    rounds: int
    most_work: float
    visit_work: int


class _Fines(NamedTuple):
    units: Floats  # by slack: what one move changes
    allowances: Floats
    prices: Floats  # by cluster and slack


class _Memory(NamedTuple):
    active: Array  # the nodes to visit
    is_active: Mask
    best: Array
    moved: Array  # the nodes that have moved since the best labels were saved
    has_moved: Mask
    waiting: Array  # by slot: the node that would most gladly go from one cluster to the other
    asking: Floats  # what its move would cost
    marks: Array  # with `queue`, for `keeps_connected`
    queue: Array
    random: Array


def anneal(
    level: Level,
    objective: Objective,
    labels: Array,
    n_clusters: int,
    plan: Plan,
    rng: np.random.Generator,
) -> Annealed:
    """Return labels that are no worse. Pins hold, and what must be connected stays so."""
    tally, on_boundary = new_tally(level, objective, labels, n_clusters)
    is_active = on_boundary & (level.pins < 0)
    if level.unary.size or not is_active.any():
        is_active = level.pins < 0
    n_nodes, nodes = len(labels), np.flatnonzero(is_active)
    if len(nodes) == 0:
        return Annealed(tally.labels, 0)
    active, moved, queue = np.empty((3, n_nodes), np.uint32)
    active[: len(nodes)], random = nodes, rng.integers(2**63, size=1, dtype=np.uint64)
    saved = tally.labels.copy(), moved, np.zeros(n_nodes, bool)
    swaps = np.zeros(SLOTS, np.int64), np.full(SLOTS, np.inf)
    memory = _Memory(active, is_active, *saved, *swaps, np.zeros(n_nodes, np.int64), queue, random)

    changes = np.zeros((PROBES, tally.values.shape[1]))
    _probe(level, objective, tally, nodes[rng.integers(len(nodes), size=PROBES)], random, changes)
    scale, units = _scales(changes)
    fines = _Fines(units, plan.leniency * units, np.full((n_clusters, len(units)), scale / 2))
    visit_work = 10 + 2 * (objective.length + tally.sums.shape[1])
    schedule = _Schedule(plan.heat * scale, plan.rounds, float(plan.most_work), visit_work)

    before = tally.rank(level)
    was_feasible, work = _cool(level, objective, tally, memory, len(nodes), schedule, fines)
    is_closer = not was_feasible and tally.rank(level) < before
    return Annealed(tally.labels if is_closer else memory.best, work)


def _scales(changes: Floats) -> tuple[float, Floats]:
    """Return the median uphill move, and the mean change in each slack."""
    changes = np.where(abs(changes) < UNDEFINED / 4, changes, 0)
    costs, slacks = changes[:, 0], changes[:, 1:]
    uphill = np.sort(costs[costs > 0] if costs.max() > 0 else -costs[costs < 0])
    units = slacks.sum(axis=0) / np.maximum(np.count_nonzero(slacks, axis=0), 1)
    return uphill[len(uphill) // 2] if len(uphill) else 1.0, np.where(units > 0, units, 1.0)


@kernel
def _probe(
    level: Level, objective: Objective, tally: Tally, sample: Array, random: Array, changes: Floats
) -> None:
    """Note the change in the cost, and the larger change in each slack, of a move of each node."""
    labels, counts, _, values, _ = tally
    for i in range(len(sample)):
        u = sample[i]
        target = _neighbouring_cluster(level.first, level.head, labels, u, random)
        if target < 0:
            target = _other_cluster(_whole(labels[u]), len(counts), random)
        changes[i, 0] = try_move(level, objective, tally, u, target)
        for side in range(2):
            old, new = target if side else labels[u], len(counts) + side
            changes[i, 0] += values[new, 0] - values[old, 0]
            for k in range(1, values.shape[1]):
                change = abs(values[new, k] - values[old, k])
                if (change > changes[i, k]) & (counts[old] + side > 1):
                    changes[i, k] = change


@kernel
def _cool(
    level: Level,
    objective: Objective,
    tally: Tally,
    memory: _Memory,
    n_active: int,
    schedule: _Schedule,
    fines: _Fines,
) -> tuple[bool, int]:
    """Return whether any state was feasible, and the work done."""
    first, head, pins, connected = level.first, level.head, level.pins, objective.connected
    labels, counts, _, values, _ = tally
    active, is_active, best, moved, has_moved, waiting, asking, marks, queue, random = memory
    n_clusters, allowances = len(counts), fines.allowances
    n_moved = work = n_rounds = n_cold = _whole(0)
    least, earlier, terms = np.inf, np.inf, 0.0
    while n_cold == 0 or (n_cold < COLD_ROUNDS and (least < earlier or least == np.inf)):
        if work > schedule.most_work * (1.5 if least < np.inf else 4):
            break
        n_rounds += 1
        progress = max(n_rounds / (schedule.rounds + 1), work / schedule.most_work)
        n_cold += progress >= 1
        temperature = schedule.temperature * (1 - progress) * (1 - progress) * (progress < 1)
        total, n_barred = _reprice(values, fines, progress, temperature, schedule.rounds)
        total += terms
        if n_rounds == 1 and n_barred == 0:
            least = total
        earlier = least - 1e-9 * abs(least)
        for _ in range(8 + n_active // STRANGERS):
            n_active = _enlist(active, is_active, n_active, _below(len(labels), random), pins)
        i = 0
        for _ in range(n_active):
            if i == n_active or work > 4 * schedule.most_work:
                break
            u = _whole(active[i])
            home, i = _whole(labels[u]), i + 1
            work += schedule.visit_work + _whole(first[u + 1] - first[u]) * level.weight.shape[1]
            target = _neighbouring_cluster(first, head, labels, u, random)
            if target < 0:
                i, n_active = i - 1, n_active - 1
                active[i], is_active[u] = active[n_active], False
            if target < 0 or (n_clusters > 2 and _below(_whole(STRANGERS), random) == 0):
                target = _other_cluster(home, n_clusters, random)
            if counts[home] == 1 and not objective.may_be_empty:
                continue
            # The move; if it is half of a swap, the other half; and if that fails, the way back.
            limit, partner = temperature * _EXPONENTIALS[_below(len(_EXPONENTIALS), random)], -1
            for leg in range(3):
                node, to = partner if leg == 1 else u, home if leg else target
                source = _whole(labels[node])
                change = term = try_move(level, objective, tally, node, to)
                fine = 0.0
                for side in range(2):
                    change += values[n_clusters + side, 0] - values[to if side else source, 0]
                    fine += _fine(values, to if side else source, n_clusters + side, fines)
                is_made = (leg == 2) | (change + fine <= limit)
                if (leg == 0) & (len(allowances) > 0) & (not is_made):
                    spare = limit - change if fine > 0 else -np.inf
                    partner = _partner(waiting, asking, labels, u, target, change, spare)
                    is_made = partner >= 0
                if is_made & (leg < 2) & (connected[0] | connected[1]):
                    work += 50
                    is_made = keeps_connected(
                        first, head, labels, connected, counts[to], node, to, marks, queue, work
                    )
                if is_made:
                    for side in range(2):
                        old, new = to if side else source, n_clusters + side
                        n_barred += is_barred(values, new, allowances)
                        n_barred -= is_barred(values, old, allowances)
                        total += _defined(values[new, 0]) - _defined(values[old, 0])
                    total, terms, limit = total + term, terms + term, limit - change - fine
                    make_move(tally, node, to)
                    n_active = _enlist(active, is_active, n_active, node, pins)
                    for a in range(first[node], first[node + 1]):
                        if labels[head[a]] != to:
                            n_active = _enlist(active, is_active, n_active, _whole(head[a]), pins)
                    n_moved = _enlist(moved, has_moved, n_moved, node, pins)
                    if (n_barred == 0) & (total <= least):
                        for j in range(n_moved):
                            best[moved[j]], has_moved[moved[j]] = labels[moved[j]], False
                        least, n_moved = total, 0
                if (partner < 0) | (is_made == (leg > 0)):
                    break
    return least < np.inf, work


@step
def _reprice(
    values: Floats, fines: _Fines, progress: float, temperature: float, rounds: int
) -> tuple[float, int]:
    """Adjust the prices. Return the sum of the defined costs, and the number of barred clusters."""
    _, allowances, prices = fines
    pace = 0.05 + 8 / (rounds + 20) if progress < 1 else 1.0
    fall = 1 + pace * max(0.0, 0.5 - progress / 1.6)
    total, n_barred = 0.0, 0
    for cluster in range(len(prices)):
        total += _defined(values[cluster, 0])
        n_barred += is_barred(values, cluster, allowances)
        for k in range(len(allowances)):
            if values[cluster, 1 + k] >= -allowances[k]:
                prices[cluster, k] = max(prices[cluster, k] / fall, temperature / 2)
            elif prices[cluster, k] < 1e200:
                prices[cluster, k] *= 1 + pace
    return total, n_barred


@step
def _defined(cost: float) -> float:
    return cost if cost < UNDEFINED else 0.0


@step
def _fine(values: Floats, cluster: int, trial: int, fines: _Fines) -> float:
    """Return how much more a cluster would pay for its violations.

    The slope steepens fourfold over the first few nodes, which keeps a cluster from running away.
    """
    units, allowances, prices = fines
    fine = 0.0
    for k in range(len(units)):
        for side in range(2):
            violation = -values[trial if side else cluster, 1 + k] - allowances[k]
            if violation > 0:
                nodes = violation / units[k]
                fine += (2 * side - 1) * prices[cluster, k] * nodes * (1 + 2 * nodes) / (2 + nodes)
    return fine


@step
def _partner(
    waiting: Array, asking: Floats, labels: Array, u: int, target: int, change: float, spare: float
) -> int:
    """Return a node that would go the other way for what u can spare, or else -1: u then waits."""
    home = labels[u]
    there, back = (67 * home + target) & (SLOTS - 1), (67 * target + home) & (SLOTS - 1)
    if (asking[back] <= spare) & (labels[waiting[back]] == target):
        asking[back] = np.inf
        return waiting[back]  # type: ignore[no-any-return]
    is_better = (change <= asking[there]) | (waiting[there] == u) | (labels[waiting[there]] != home)
    if is_better & (change < UNDEFINED / 2):
        waiting[there], asking[there] = u, change
    return -1


@step
def _neighbouring_cluster(first: Array, head: Array, labels: Array, u: int, random: Array) -> int:
    """Return the first other label after a random arc, or -1 if there is none."""
    start, degree = _whole(first[u]), _whole(first[u + 1] - first[u])
    offset = _below(degree, random)
    for _ in range(degree):
        label = labels[head[np.uint64(start + offset)]]
        if label != labels[u]:
            return _whole(label)
        offset = offset + 1 if offset + 1 < degree else 0
    return -1


@step
def _other_cluster(home: int, n_clusters: int, random: Array) -> int:
    other = _below(n_clusters - 1, random)
    return other + (other >= home)


@step
def _enlist(nodes: Array, is_listed: Mask, count: int, u: int, pins: Array) -> int:
    """Append a free node to a list unless it is there. Return the list's length."""
    if is_listed[u] or pins[u] >= 0:
        return count
    nodes[count], is_listed[u] = u, True
    return count + 1


@step
def _below(limit: int, random: Array) -> int:
    """Draw a whole number, by Knuth's linear congruential generator."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return _whole(random[0] >> np.uint64(33)) * limit >> 31
