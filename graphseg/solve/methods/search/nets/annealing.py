"""Simulated annealing of any number of blocks, on cached gains.

In each round, each node may lose up to T times an exponential variate by a move, which is the
Metropolis rule. T falls to 0. A node remembers the least that a move would lose it, until its pulls
change, so the many nodes that will not move cost one comparison each.

Capacities are soft. A block pays a price for each unit of its overload, which rises in each round
that it ends overloaded, and falls in the others.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._background import in_background_if_large
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.nets.gains import Blocks, Rated, move, overload, tally
from graphseg.solve.methods.search.nets.netlist import Netlist

# Rounds at temperature 0 follow: this many, and up to so many while a block is overloaded.
MIN_COLD_ROUNDS = 2
MAX_COLD_ROUNDS = 30
# A price changes by these factors in a round. After this share of the cooling it only rises.
PRICE_RISE = 1.3
PRICE_FALL = 0.9
LAST_PRICE_FALL = 0.8
# The typical loss of a move is that of so many random nodes.
N_PROBES = 2000
# No node is looked at whose move would lose more than so many times the temperature.
MAX_LOSS = 7.0
# So many exponential variates are used in turn. It is a prime, so that no round repeats another.
N_VARIATES = 4099
# Looking at so many nodes that will not move takes as long as reading one pin.
SKIPS_PER_READ = 8
NO_BLOCK = -1


class Cooling(NamedTuple):
    """How to anneal."""

    temperature: float  # at first, as a share of the typical loss of a move
    rounds: int
    max_reads: float  # cooling is hastened to end within about so many


class _Memory(NamedTuple):
    least_loss: Floats  # by node; -inf if it is not known, and inf if the node is fixed
    prices: Floats  # by block
    variates: Floats
    best: Array
    moved: Array  # a list of the nodes that have moved since the best labels were saved
    has_moved: Mask


def refine_by_annealing(
    netlist: Netlist, labels: Array, capacities: Floats, cooling: Cooling, rng: np.random.Generator
) -> tuple[Rated, int]:
    """Return labels that are no worse, and the number of nets and pins that were read."""
    n_nodes = netlist.n_nodes
    blocks, cost = tally(netlist, labels, capacities)
    typical_loss = _typical_loss(blocks, rng)
    memory = _Memory(
        least_loss=np.where(netlist.fixed < 0, -np.inf, np.inf),
        prices=np.full(len(capacities), typical_loss / 2 * n_nodes / (blocks.loads.sum() or 1)),
        variates=np.minimum(rng.exponential(size=N_VARIATES), MAX_LOSS),
        best=blocks.labels.copy(),
        moved=np.empty(n_nodes + 1, np.uint32),
        has_moved=np.zeros(n_nodes, bool),
    )
    cooling = cooling._replace(temperature=cooling.temperature * typical_loss)
    excess, cost, n_reads = in_background_if_large(
        netlist.n_pins, lambda: _cool(netlist, blocks, memory, cooling, cost)
    )
    return Rated(excess, cost, memory.best), n_reads


def _typical_loss(blocks: Blocks, rng: np.random.Generator) -> float:
    """Return the median loss of a node's best move, among some nodes that another block pulls."""
    nodes = rng.integers(len(blocks.labels), size=N_PROBES)
    pulls = blocks.pulls[nodes]
    at_home = np.arange(len(nodes)), blocks.labels[nodes]
    own = pulls[at_home]
    pulls[at_home] = 0
    other = pulls.max(axis=1)
    losses = abs(own - other)
    for sample in losses[(losses > 0) & (other > 0)], losses[losses > 0]:
        if len(sample):
            return float(np.median(sample))
    return 1.0


@kernel
def _cool(
    netlist: Netlist, blocks: Blocks, memory: _Memory, cooling: Cooling, cost: float
) -> tuple[float, float, int]:
    """Return the overload and the cost of the best labels, and the reads."""
    labels, pulls, prices = blocks.labels, blocks.pulls, memory.prices
    n_blocks = len(prices)
    n_reads = n_moved = n_rounds = n_cold_rounds = n_draws = signed(0)
    best = np.inf, cost
    while n_cold_rounds < (MAX_COLD_ROUNDS if best[0] > 0 else MIN_COLD_ROUNDS):
        n_rounds += 1
        progress = min(max(n_rounds / (cooling.rounds + 1), n_reads / cooling.max_reads), 1.0)
        temperature = cooling.temperature * (1 - progress)
        n_cold_rounds += progress == 1
        excess = 0.0
        for block in range(n_blocks):
            excess += overload(blocks, block)
            if overload(blocks, block) > 0:
                prices[block] *= PRICE_RISE
            elif progress < LAST_PRICE_FALL:
                prices[block] *= PRICE_FALL
        if n_rounds == 1:
            best = excess, cost

        n_reads += len(labels) // SKIPS_PER_READ
        for u in range(len(labels)):
            home = labels[u]
            relief = prices[home] * min(overload(blocks, home), netlist.mass[u])
            if memory.least_loss[u] > MAX_LOSS * temperature + relief:
                continue
            n_draws = n_draws + 1 if n_draws + 1 < N_VARIATES else 0
            allowance = temperature * memory.variates[n_draws] + relief
            n_reads += 1
            if memory.least_loss[u] > allowance or blocks.sizes[home] == 1:
                continue
            target = _choose_block(netlist, blocks, memory, u, allowance, n_draws)
            n_reads += 2 + n_blocks // 2
            if target == NO_BLOCK:
                continue

            cost += pulls[u, home] - pulls[u, target]
            excess -= overload(blocks, home) + overload(blocks, target)
            n_touched, reads = move(netlist, blocks, u, target)
            excess += overload(blocks, home) + overload(blocks, target)
            n_reads += reads + n_touched
            memory.least_loss[u] = -np.inf
            for i in range(n_touched):
                v = blocks.touched[i]
                blocks.is_touched[v] = False
                memory.least_loss[v] = -np.inf if netlist.fixed[v] < 0 else np.inf

            memory.moved[n_moved] = u
            n_moved += not memory.has_moved[u]
            memory.has_moved[u] = True
            if (excess, cost) <= best:
                best = excess, cost
                for i in range(n_moved):
                    memory.best[memory.moved[i]] = labels[memory.moved[i]]
                    memory.has_moved[memory.moved[i]] = False
                n_moved = 0
    return best[0], best[1], n_reads


@step
def _choose_block(
    netlist: Netlist, blocks: Blocks, memory: _Memory, u: int, allowance: float, draw: int
) -> int:
    """Return the block that a node loses least by, within an allowance. Note its least loss."""
    node = unsigned(u)
    home = blocks.labels[node]
    n_blocks = len(memory.prices)
    choice = NO_BLOCK
    least_loss = np.inf
    first = draw % n_blocks  # so that ties fall differently each time
    for i in range(n_blocks):
        block = unsigned(first + i - n_blocks * (first + i >= n_blocks))
        if block == home:
            continue
        loss = blocks.pulls[node, home] - blocks.pulls[node, block]
        least_loss = min(least_loss, loss)
        if loss <= allowance:
            excess = blocks.loads[block] + netlist.mass[node] - blocks.capacities[block]
            loss += memory.prices[block] * min(max(excess, 0.0), netlist.mass[node])
            if loss <= allowance:
                choice = signed(block)
                allowance = loss
    memory.least_loss[node] = least_loss
    return choice
