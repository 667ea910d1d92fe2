"""A set whose cost is linear, as a spin glass: annealing of many replicas, and renormalisation.

Give each node a spin s = ±1. Up to a constant and a positive factor the cost is the energy -sᵀJs,
where the coupling J of two nodes is what cutting their edge costs. A last spin stands for the
complement: its couplings are what the nodes pay for being in the set, and it absorbs the fixed
nodes. Turning every spin over changes nothing.

`REPLICAS` states are annealed side by side by the Metropolis rule. A node's spins in all of them
lie in one row, so vector instructions flip them in about the time of two single ones.

Good states differ by clusters that turn over as a whole, which single flips seldom achieve. So
adjacent nodes whose relative sign is the same in a few states are merged, and that smaller spin
glass is annealed in turn. It holds every one of those states. This is the genetic renormalisation
of Houdayer and Martin (1999), and the analogue for signed edges of KaHIP's combination.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, single, unsigned
from graphseg.graph.components import components
from graphseg.solve.methods.search.cooling import (
    N_NOISE_OFFSETS,
    Cooling,
    field_strengths,
    sweeps_for,
)
from graphseg.solve.methods.search.multilevel import Found, Multilevel
from graphseg.solve.methods.search.randomness import exponential_quantiles, new_random, random_below

REPLICAS = 32
# A spin glass freezes between these shares of its strong fields and of its median field.
HOT = 0.42
COLD = 0.1
# The strong fields are the root mean square, without what lies above this quantile.
OUTLIER_QUANTILE = 0.99
# The best state is renormalised with so many others at a time.
N_MATES = 4
# A renormalised spin glass gets at most so many sweeps, and this share of the original's.
MAX_RENORMALISED_SWEEPS = 300
RENORMALISED_SHARE = 0.25
# If so many replicas tie for the best, annealing alone has solved the spin glass.
AGREEING_REPLICAS = 8

NODE_OPERATIONS = 2
RATING_OPERATIONS_PER_ARC = 12
MERGING_OPERATIONS_PER_ARC = 14
SETUP_OPERATIONS = 100_000


def anneal_spins(multilevel: Multilevel, start: Found | None = None, heat: float = 1.0) -> Found:
    """Anneal from random spins, or from a set. The `heat` is from 0 for cold to 1 for molten."""
    couplings = _spin_glass(multilevel)
    n_sweeps = sweeps_for(multilevel, _sweep_operations(couplings))
    given = None if start is None else _spins_of(multilevel, start)
    states = _annealed(multilevel, couplings, n_sweeps, given, heat)
    if given is not None:
        states = [given, *states]

    best = states[0]
    n_sweeps = min(int(RENORMALISED_SHARE * n_sweeps), MAX_RENORMALISED_SWEEPS)
    for i in range(1, len(states), N_MATES):
        best = _renormalised(multilevel, couplings, [best, *states[i : i + N_MATES]], n_sweeps)
        if not multilevel.budget.can_afford(0):
            break
    return _as_found(multilevel, best)


def renormalise(multilevel: Multilevel, parents: Sequence[Found]) -> Found:
    """Return the best set that is found by turning over clusters on which some sets agree."""
    couplings = _spin_glass(multilevel)
    states = [_spins_of(multilevel, parent) for parent in parents]
    n_sweeps = sweeps_for(multilevel, _sweep_operations(couplings))
    return _as_found(multilevel, _renormalised(multilevel, couplings, states, n_sweeps))


# From sets to spins, and back.


def _spin_glass(multilevel: Multilevel) -> Any:
    """Return the couplings of the free nodes and of the complement's spin, the largest being 1."""
    graph, slopes = multilevel.graph, multilevel.objective.slopes
    assert slopes is not None
    edges = multilevel.objective.couplings(graph)
    fields = scipy.sparse.csr_array(graph.mass @ slopes[graph.n_cuts :, None])
    whole = scipy.sparse.block_array([[edges, fields], [fields.T, None]], format="coo")

    is_free = np.append(graph.fixed < 0, False)
    spin = np.where(is_free, is_free.cumsum() - 1, is_free.sum())
    couplings = _merged(multilevel, whole, spin, np.append(np.where(graph.fixed == 1, -1, 1), 1))
    return couplings / abs(couplings.data).max() if couplings.nnz else couplings


def _spins_of(multilevel: Multilevel, found: Found) -> Array:
    is_inside = np.append(found.labels[multilevel.graph.fixed < 0] == 1, False)
    return np.where(is_inside, -1, 1).astype(np.int8)


def _as_found(multilevel: Multilevel, spins: Array) -> Found:
    labels = multilevel.graph.fixed.copy()
    labels[labels < 0] = spins[:-1] != spins[-1]
    return multilevel.rate(multilevel.admitted(multilevel.graph, labels))


# Renormalisation.


def _renormalised(
    multilevel: Multilevel, couplings: Any, states: Sequence[Array], n_sweeps: int
) -> Array:
    """Return a state that is no worse than any of some states."""
    best = min(states, key=lambda spins: _energy(couplings, spins))
    if len(states) == 1 or multilevel.budget.time_left <= 0:
        return best
    arcs = couplings.tocoo()
    # Two nodes keep their relative sign if they differ from the best state in the same states.
    pattern = 2 ** np.arange(len(states)) @ (np.array(states) != best)
    is_rigid = pattern[arcs.row] == pattern[arcs.col]
    cluster = components(len(best), arcs.row[is_rigid], arcs.col[is_rigid])
    coarse = _merged(multilevel, arcs, cluster, best)

    # Fewer states agree on more, so each level is smaller than the last.
    annealed = _annealed(multilevel, coarse, n_sweeps)[: len(states) // 2]
    unchanged = np.ones(coarse.shape[0], np.int8)
    if len(states) > 2:
        annealed = [_renormalised(multilevel, coarse, [unchanged, *annealed], n_sweeps)]
    flips = min([unchanged, *annealed], key=lambda spins: _energy(coarse, spins))
    return np.asarray(best * flips[cluster])


def _merged(multilevel: Multilevel, arcs: Any, cluster: Array, signs: Array) -> Any:
    """Return the couplings of clusters, where a node's spin is its sign times its cluster's."""
    multilevel.charge(SETUP_OPERATIONS + MERGING_OPERATIONS_PER_ARC * arcs.nnz)
    between = np.flatnonzero(cluster[arcs.row] != cluster[arcs.col])
    tails, heads = arcs.row[between], arcs.col[between]
    weights = arcs.data[between] * signs[tails] * signs[heads]
    shape = (cluster.max() + 1,) * 2
    couplings = scipy.sparse.csr_array((weights, (cluster[tails], cluster[heads])), shape)
    couplings.eliminate_zeros()
    return couplings


def _energy(couplings: Any, spins: Array) -> float:
    return -float((spins * (couplings @ spins)).sum())


# Annealing.


def _annealed(
    multilevel: Multilevel,
    couplings: Any,
    n_sweeps: int,
    start: Array | None = None,
    heat: float = 1.0,
) -> list[Array]:
    """Return the replicas' last states, the best first; or the best alone, if many agree."""
    rng = multilevel.rng
    strengths = field_strengths(couplings)
    if not len(strengths):
        return [np.ones(couplings.shape[0], np.int8)]
    strong = np.minimum(strengths, np.quantile(strengths, OUTLIER_QUANTILE, method="lower"))
    hot = HOT * np.sqrt(np.mean(strong**2))
    cold = COLD * float(np.median(strengths))
    cooling = Cooling(cold * (hot / cold) ** heat, cold, n_sweeps)

    if start is None:
        spins = 2 * rng.integers(2, size=(couplings.shape[0], REPLICAS), dtype=np.int8) - 1
    else:
        spins = np.repeat(start[:, None], REPLICAS, axis=1)
    first, head = couplings.indptr.astype(np.uint32), couplings.indices.astype(np.uint32)
    weight = couplings.data.astype(np.float32)
    noise = rng.permutation(exponential_quantiles(N_NOISE_OFFSETS + REPLICAS)).astype(np.float32)
    fields = np.empty(REPLICAS, np.float32)
    random = new_random(rng)
    operations = _sweep_operations(couplings)
    for temperatures in cooling.batches(multilevel, operations):
        _sweep(first, head, weight, spins, fields, temperatures, noise, random)
        multilevel.charge(len(temperatures) * operations)

    if multilevel.budget.time_left <= 0:
        return [spins[:, 0].copy()]
    states = np.ascontiguousarray(spins.T)
    energies = np.array([_energy(couplings, each) for each in states])
    multilevel.charge(2 * SETUP_OPERATIONS + RATING_OPERATIONS_PER_ARC * operations)
    is_solved = np.count_nonzero(energies == energies.min()) >= AGREEING_REPLICAS
    return list(states[np.argsort(energies, kind="stable")[: 1 if is_solved else REPLICAS]])


def _sweep_operations(couplings: Any) -> float:
    return float(couplings.nnz + NODE_OPERATIONS * couplings.shape[0])


@kernel
def _sweep(
    first: Array,
    head: Array,
    weight: Array,
    spins: Array,
    fields: Array,
    temperatures: Floats,
    noise: Array,
    random: Array,
) -> None:
    """Flip each spin whose field holds it by at most T times an exponential variate.

    The loops over the replicas have no branch, so that they become vector instructions.
    Single precision fits twice as many in each, and no error builds up, as each field is new.
    """
    replicas = range(np.uint64(len(fields)))
    for temperature in temperatures:
        for u in range(len(spins)):
            offset = np.uint64(random_below(signed(N_NOISE_OFFSETS), random))
            for r in replicas:
                fields[r] = -single(temperature) * noise[offset + r] * spins[u, r]
            for a in range(first[u], first[u + 1]):
                v = unsigned(head[a])
                coupling = weight[a]
                for r in replicas:
                    fields[r] += coupling * spins[v, r]
            for r in replicas:
                spins[u, r] = spins[u, r] if fields[r] * spins[u, r] > 0 else -spins[u, r]
