"""A partition whose cost is linear, as a Potts glass: annealing by the heat-bath rule.

A node's *field* for a block is what it saves by being there: the weight of its edges to the block,
less its unary term. All the fields are kept in a table, so a visit reads no edge, and only a move
does. That pays where the blocks are few beside a node's edges, as on a dense signed graph.

A visit gives a node each block with a probability in proportion to exp(field / T). It takes the
block with the greatest field + T·G, where each G is a Gumbel variate, and so needs no exponential.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.methods.search.cooling import (
    N_NOISE_OFFSETS,
    Cooling,
    field_strengths,
    sweeps_for,
)
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.randomness import exponential_quantiles, new_random, random_below

# The table is kept if there are at most so many blocks, or as many as a node has arcs.
FEW_BLOCKS = 16
# The graph is held as a full matrix, which vector instructions add faster, from this density.
DENSE_SHARE = 0.2
ENTRIES_PER_OPERATION = 12
# The share of the visits that move a node, on average over a cooling.
TYPICAL_MOVE_RATE = 0.15

# The labels are molten while the visits move this share of the nodes that they would at random.
MOLTEN_RATE = 0.5
# That temperature is sought from the median field down, in so many steps of this ratio at most.
MAX_PROBES = 60
PROBE_RATIO = 0.92
SWEEPS_PER_PROBE = 2
# Cooling ends at this share of it.
COLD = 0.2


class _Glass(NamedTuple):
    """The couplings, in compressed rows or else in a full matrix, and the state of the nodes."""

    first: Array
    head: Array
    weight: Floats
    full: Floats  # no rows unless the graph is dense
    free: Array  # the nodes that are visited
    labels: Array
    fields: Floats  # by block and node
    noise: Floats
    random: Array


def anneal_potts(multilevel: Multilevel, start: Found, heat: float = 1.0) -> Found:
    """Anneal some labels, unless they have too many blocks. The `heat` is 1 for molten."""
    graph = multilevel.graph
    blocks, _ = multilevel.sums(graph, start.labels)
    n_blocks = len(blocks.counts)
    # Both blocks at the ends of an edge pay for it.
    couplings = 2 * multilevel.objective.couplings(graph)
    strengths = field_strengths(couplings)
    degree = couplings.nnz / graph.n_nodes
    if n_blocks > max(FEW_BLOCKS, degree) or not len(strengths):
        return start

    is_dense = degree >= DENSE_SHARE * graph.n_nodes
    fields = couplings @ np.eye(n_blocks)[blocks.labels]
    if graph.unary.size:
        fields -= graph.unary
    glass = _Glass(
        first=couplings.indptr.astype(np.uint32),
        head=couplings.indices.astype(np.uint32),
        weight=couplings.data,
        full=couplings.toarray() if is_dense else np.empty((0, 0)),
        free=np.flatnonzero(graph.fixed < 0).astype(np.uint32),
        labels=blocks.labels,
        fields=np.ascontiguousarray(fields.T),
        noise=-np.log(
            multilevel.rng.permutation(exponential_quantiles(N_NOISE_OFFSETS + n_blocks))
        ),
        random=new_random(multilevel.rng),
    )
    multilevel.charge((n_blocks + 4) * couplings.nnz / 4)
    move_operations = graph.n_nodes / ENTRIES_PER_OPERATION if is_dense else degree / 2
    visit_operations = 1 + n_blocks / 4

    def sweep(glass: _Glass, temperatures: Floats) -> int:
        n_moves = _sweep(glass, temperatures)
        n_visits = len(temperatures) * len(glass.free)
        multilevel.charge(n_visits * visit_operations + n_moves * move_operations)
        return n_moves

    # A copy is cooled quickly, to find the temperature at which the labels begin to freeze.
    probe = glass._replace(labels=glass.labels.copy(), fields=glass.fields.copy())
    molten = float(np.median(strengths))
    random_moves = SWEEPS_PER_PROBE * min(len(glass.free), len(strengths)) * (1 - 1 / n_blocks)
    for _ in range(MAX_PROBES):
        n_moves = sweep(probe, np.full(SWEEPS_PER_PROBE, molten))
        if n_moves <= MOLTEN_RATE * random_moves or multilevel.budget.time_left <= 0:
            break
        molten *= PROBE_RATIO

    operations = graph.n_nodes * (visit_operations + TYPICAL_MOVE_RATE * move_operations)
    cold = COLD * molten
    cooling = Cooling(cold / COLD**heat, cold, sweeps_for(multilevel, operations))
    for temperatures in cooling.batches(multilevel, operations):
        sweep(glass, temperatures)
    return multilevel.rate(multilevel.admitted(graph, glass.labels))


@kernel
def _sweep(glass: _Glass, temperatures: Floats) -> int:
    """Visit each free node once at each temperature. Return the number of moves."""
    n_moves = 0
    for temperature in temperatures:
        for u in glass.free:
            target = _drawn_block(glass, u, temperature)
            if target != glass.labels[u]:
                _move(glass, u, target)
                n_moves += 1
    return n_moves


@step
def _drawn_block(glass: _Glass, u: int, temperature: float) -> int:
    offset = unsigned(random_below(signed(N_NOISE_OFFSETS), glass.random))
    best = unsigned(0)
    greatest = -np.inf
    for block in range(unsigned(len(glass.fields))):
        field = glass.fields[block, u] + temperature * glass.noise[offset + block]
        best = block if field > greatest else best
        greatest = max(field, greatest)
    return best


@step
def _move(glass: _Glass, u: int, target: int) -> None:
    fields, full = glass.fields, glass.full
    home = unsigned(glass.labels[u])
    glass.labels[u] = target
    if len(full):
        for v in range(len(full)):
            fields[home, v] -= full[u, v]
        for v in range(len(full)):
            fields[target, v] += full[u, v]
        return
    for a in range(glass.first[u], glass.first[u + 1]):
        fields[home, glass.head[a]] -= glass.weight[a]
        fields[target, glass.head[a]] += glass.weight[a]
