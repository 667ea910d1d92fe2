"""The running sums of each block of a partition, and what moving one node does to them.

A move has two sides: the node leaves one block and joins another. `try_move` fills a trial row for
each side, in time by the node's degree, and `make_move` copies those to the two blocks. A loop over
the sides has `score` inlined once, where two calls would compile it twice.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.hypergraph import add_changes, count_groups, move_pins
from graphseg.solve.methods.search.program import (
    COST,
    FIRST_SLACK,
    UNDEFINED,
    Program,
    coupling,
    score,
)

LEAVING = 0
JOINING = 1
N_SIDES = 2
# The `parts` of a set's blocks: its complement, which pays nothing, and then itself.
SET_PARTS = np.array([0.0, 1.0])
# A coupled sum that falls to this share of a change in it is 0 but for rounding.
CANCELLED = 1e-11


class Rank(NamedTuple):
    """How good some labels are. The least is the best."""

    faults: int  # blocks that have no cost, and pieces that should not be apart
    violation: float
    cost: float
    ties: tuple[float, ...] = ()  # what decides between equal costs

    @property
    def infeasibility(self) -> tuple[int, float]:
        """The rank without the cost."""
        return self.faults, self.violation

    @property
    def is_feasible(self) -> bool:
        """Whether every block has a cost and meets the constraints."""
        return not (self.faults or self.violation)


class BlockSums(NamedTuple):
    """A partition. `sums` and `values` have a row for each block, and then the two trial rows."""

    labels: Array
    counts: Array
    parts: Floats  # how many parts a block is to become
    sums: Floats  # the cuts, then the masses
    values: Floats  # the cost, the slacks and the coupled terms; all 0 for an empty block
    totals: Floats  # each coupled term's sum over the blocks, then the coupling
    cell: Array
    group_counts: Array  # by group and block: how many members; no rows if they are counted anew
    group_operations: int  # what groups add to a trial move

    @property
    def block_values(self) -> Floats:
        """The `values` without the trial rows."""
        return self.values[:-N_SIDES]

    def rank(self, graph: CoarseGraph, program: Program) -> Rank:
        """Add up the blocks."""
        costs = np.append(self.block_values[:, COST], self.totals[-1])
        is_defined = costs < UNDEFINED
        cost = costs[is_defined].sum()
        if graph.unary.size:
            cost += graph.unary[np.arange(len(self.labels)), self.labels].sum()
        violation = -np.minimum(program.slacks(self.block_values), 0).sum()
        return Rank(int(np.count_nonzero(~is_defined)), float(violation), float(cost))


def block_sums(
    graph: CoarseGraph,
    program: Program,
    labels: Array,
    parts: Floats,
    offsets: Floats | None = None,
) -> tuple[BlockSums, Mask]:
    """Return the sums for a copy of some labels, and which nodes lie on a boundary.

    Each block may have a row of `offsets`, from which its sums begin.
    """
    n_blocks = len(parts)
    n_values = len(program.outputs) - 1
    labels = labels.astype(np.int32)
    sums = np.zeros((n_blocks + N_SIDES, graph.n_columns))
    group_counts, group_operations = count_groups(graph.groups, labels, sums[:n_blocks])
    if offsets is not None:
        sums[:n_blocks] += offsets
    blocks = BlockSums(
        labels=labels,
        counts=np.zeros(n_blocks, np.int32),
        parts=parts,
        sums=sums,
        values=np.zeros((n_blocks + N_SIDES, n_values)),
        totals=np.zeros(n_values - program.n_slacks),
        cell=np.zeros(n_blocks, np.int32),
        group_counts=group_counts,
        group_operations=group_operations,
    )
    on_boundary = np.empty(len(labels), bool)
    _add_up(graph, program, blocks, on_boundary)
    return blocks, on_boundary


@kernel
def _add_up(graph: CoarseGraph, program: Program, blocks: BlockSums, on_boundary: Mask) -> None:
    labels, sums, totals = blocks.labels, blocks.sums, blocks.totals
    n_cuts = graph.weight.shape[1]
    for u in range(len(labels)):
        block = unsigned(labels[u])
        blocks.counts[block] += 1
        blocks.cell[block] = graph.cell[u]
        for k in range(graph.mass.shape[1]):
            sums[block, n_cuts + k] += graph.mass[u, k]
        has_cut_arc = False
        for k in range(n_cuts):
            cut = 0.0
            for a in range(graph.first[u], graph.first[u + 1]):
                is_cut = labels[graph.head[a]] != block
                cut += graph.weight[a, k] * is_cut  # a branch here could not be predicted
                has_cut_arc |= is_cut
            if k < n_cuts - graph.n_grouped:
                sums[block, k] += cut
        on_boundary[u] = has_cut_arc

    n_terms = len(totals) - 1
    for block in range(len(blocks.counts)):
        parts = blocks.parts[block] if blocks.counts[block] > 0 else 0.0
        score(program, sums, blocks.values, block, parts)
        for k in range(n_terms):
            totals[k] += blocks.values[block, FIRST_SLACK + program.n_slacks + k]
    for k in range(n_terms):
        program.registers[k - n_terms] = totals[k]
    totals[-1] = coupling(program)


@step
def try_move(graph: CoarseGraph, program: Program, blocks: BlockSums, u: int, target: int) -> float:
    """Fill in the two trial rows, and return the change in the cost."""
    node = unsigned(u)
    home = signed(blocks.labels[node])
    trial = len(blocks.counts)
    for k in range(graph.weight.shape[1] - graph.n_grouped):
        total = to_home = to_target = 0.0
        for a in range(graph.first[node], graph.first[node + 1]):
            weight = graph.weight[a, k]
            label = blocks.labels[graph.head[a]]
            total += weight
            to_home += weight * (label == home)  # branches here could not be predicted
            to_target += weight * (label == target)
        blocks.sums[trial + LEAVING, k] = 2 * to_home - total
        blocks.sums[trial + JOINING, k] = total - 2 * to_target
    change = 0.0
    for side in range(N_SIDES):
        change += try_side(graph, program, blocks, u, target if side == JOINING else home, side)
    return change + coupling_change(program, blocks, home, target)


@step
def try_side(
    graph: CoarseGraph, program: Program, blocks: BlockSums, u: int, block: int, side: int
) -> float:
    """Return what it costs a block that a node leaves it or joins it.

    That side's trial row comes in with the change in each cut of edges, and is filled in.
    """
    sums = blocks.sums
    node = unsigned(u)
    old = unsigned(block)
    new = unsigned(len(blocks.counts) + side)
    sign = 2 * side - 1
    n_cuts = graph.weight.shape[1]
    if graph.n_grouped:
        for k in range(n_cuts - graph.n_grouped, n_cuts):
            sums[new, k] = 0.0
        add_changes(graph.groups, blocks.labels, blocks.group_counts, node, old, sign, sums, new)
    for k in range(n_cuts):
        sums[new, k] += sums[old, k]
    for k in range(graph.mass.shape[1]):
        sums[new, n_cuts + k] = sums[old, n_cuts + k] + sign * graph.mass[node, k]

    parts = blocks.parts[old] * (blocks.counts[old] + sign > 0)  # 0 if empty, without a branch
    score(program, sums, blocks.values, len(blocks.counts) + side, parts)
    change: float = blocks.values[new, COST] - blocks.values[old, COST]
    if graph.unary.shape[1]:
        change += sign * graph.unary[node, old]
    return change


@step
def coupling_change(program: Program, blocks: BlockSums, home: int, target: int) -> float:
    """Return how the coupling changes if the two trial rows replace these blocks."""
    if len(program.code) == program.n_rows:
        return 0.0
    values = blocks.values
    trial = len(blocks.counts)
    n_terms = len(blocks.totals) - 1
    for k in range(n_terms):
        term = FIRST_SLACK + program.n_slacks + k
        change = values[trial + LEAVING, term] - values[home, term]
        change = change + values[trial + JOINING, term] - values[target, term]
        # A sum that should be 0 must not turn negative by rounding.
        total = blocks.totals[k] + change
        program.registers[k - n_terms] = total if abs(total) > CANCELLED * abs(change) else 0.0
    before: float = blocks.totals[-1]
    return coupling(program) - before


@step
def make_move(graph: CoarseGraph, program: Program, blocks: BlockSums, u: int, target: int) -> None:
    """Make the move that was tried last."""
    home = unsigned(blocks.labels[u])
    if len(blocks.group_counts):
        move_pins(graph.groups, blocks.group_counts, unsigned(u), home, unsigned(target))
    for side in range(N_SIDES):
        old = unsigned(target) if side == JOINING else home
        new = unsigned(len(blocks.counts) + side)
        blocks.counts[old] += 2 * side - 1
        for k in range(blocks.sums.shape[1]):
            blocks.sums[old, k] = blocks.sums[new, k]
        for k in range(blocks.values.shape[1]):
            blocks.values[old, k] = blocks.values[new, k]
    blocks.cell[target] = blocks.cell[home]
    blocks.labels[u] = target

    if len(program.code) > program.n_rows:  # the registers still hold the trial's coupling
        n_terms = len(blocks.totals) - 1
        for k in range(n_terms):
            blocks.totals[k] = program.registers[k - n_terms]
        value = program.registers[program.outputs[-1]]
        blocks.totals[-1] = value if abs(value) < UNDEFINED else UNDEFINED


@step
def violation(values: Floats, row: int, tolerances: Floats) -> float:
    """Return how far a block is beyond its constraints' tolerances; 1 more if it has no cost."""
    at = unsigned(row)
    total = 1.0 if values[at, COST] >= UNDEFINED else 0.0
    for k in range(len(tolerances)):
        total += max(-values[at, FIRST_SLACK + k] - tolerances[k], 0.0)
    return total
