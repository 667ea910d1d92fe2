"""A tabu search for a set S with a low cost(S) - π(S).

Each move flips the node that gives the lowest value, even if that is a rise. The node is then tabu
for a few moves, so that the search does not fall back into the local minimum that it has left.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.program import UNDEFINED, Program, score

# A node that has been flipped is tabu for a random number of moves in this range.
MIN_TENURE = 3
MAX_TENURE = 10
# A search ends after so many moves that find no better set.
MAX_IDLE_MOVES = 25
# A set is better only by more than this share, since its prices are added up with rounding.
MIN_GAIN = 1e-12
# Only one move in so many tries the nodes that are not on the boundary.
FULL_SCAN_PERIOD = 8

# The tenures come from a linear congruential generator, whose low bits are dropped.
_LCG_MULTIPLIER = 1103515245
_LCG_INCREMENT = 12345
_LCG_MODULUS = 2**31
_LCG_LOW_BITS = 16

# The rows of `TabuState.sums` and `scores`.
CURRENT = 0
TRIAL = 1


class PricingProblem(NamedTuple):
    """A cost, the prices of the nodes, and the sets that are admitted."""

    graph: CoarseGraph
    program: Program
    prices: Floats
    apart: Array  # pairs of nodes, of which a set holds at most one
    seeds: Array  # of which a set holds at most one
    max_size: int


class TabuResult(NamedTuple):
    """The best set from each start, and the number of flips that were tried."""

    sets: Mask
    values: Floats  # cost(S) - π(S); +inf if no set was found
    n_trials: int


class TabuState(NamedTuple):
    """The set at which a search stands, and what makes its flips quick to try."""

    inside: Mask
    degrees: Floats
    weight_to_set: Floats  # by node
    tabu_until: Array  # by node: the first move that may flip it again
    n_rivals: Array  # by node: how many in the set it must be apart from
    sums: Floats  # a set's cut, and then its masses
    scores: Floats  # a set's cost, and then the slacks of its constraints


def new_state(pricing: PricingProblem) -> TabuState:
    """Return the working memory of a search."""
    graph = pricing.graph
    n_nodes = len(pricing.prices)
    return TabuState(
        inside=np.empty(n_nodes, bool),
        degrees=np.bincount(graph.tail, graph.weight[:, 0], n_nodes).astype(float),
        weight_to_set=np.empty(n_nodes),
        tabu_until=np.empty(n_nodes, np.int64),
        n_rivals=np.empty(n_nodes, np.int64),
        sums=np.empty((2, 1 + graph.mass.shape[1])),
        scores=np.empty((2, len(pricing.program.outputs) - 1)),
    )


def search_by_tabu(pricing: PricingProblem, starts: Mask, rng: np.random.Generator) -> TabuResult:
    """Search from each start."""
    state = new_state(pricing)
    sets = starts.copy(order="C")
    values = np.full(len(starts), np.inf)
    n_trials = _search_from_each(pricing, state, sets, values, int(rng.integers(_LCG_MODULUS)))
    return TabuResult(sets, values, n_trials)


@kernel
def _search_from_each(
    pricing: PricingProblem, state: TabuState, sets: Mask, values: Floats, random: int
) -> int:
    """Replace each start by the best set that is found from it. Return the number of trials."""
    graph, program, prices, apart, seeds, max_size = pricing
    inside, scores = state.inside, state.scores
    n_trials = 0
    for start in range(len(sets)):
        make_empty(state)
        size = 0
        set_price = 0.0
        for u in range(len(prices)):
            if sets[start, u] and state.n_rivals[u] == 0:
                size += 1
                set_price += prices[u]
                flip(graph, apart, seeds, state, signed(u))

        move = 0
        last_gain = 0
        while move - last_gain < MAX_IDLE_MOVES:
            move += 1
            is_full_scan = move % FULL_SCAN_PERIOD == 1
            least = np.inf
            choice = -1
            for u in range(len(prices)):
                sign = -1 if inside[u] else 1
                is_on_boundary = state.weight_to_set[u] != (state.degrees[u] if inside[u] else 0)
                is_allowed = (state.tabu_until[u] <= move) & (state.n_rivals[u] == 0)
                # These follow no pattern, so they are joined with no branch for each.
                if (is_on_boundary | is_full_scan) & is_allowed & (0 < size + sign <= max_size):
                    n_trials += 1
                    sums_after_flip(graph.mass, state, signed(u), signed(TRIAL))
                    score(program, state.sums, scores, signed(TRIAL), np.float64(1))
                    value = scores[TRIAL, 0] - set_price - sign * prices[u]
                    for k in range(program.n_slacks):
                        value = value if scores[TRIAL, 1 + k] >= 0 else UNDEFINED
                    if value < least:
                        least = value
                        choice = u
            if not least < UNDEFINED / 2:  # wait until some node is no longer tabu
                continue

            sign = -1 if inside[choice] else 1
            size += sign
            set_price += sign * prices[choice]
            flip(graph, apart, seeds, state, signed(choice))
            random = (random * _LCG_MULTIPLIER + _LCG_INCREMENT) % _LCG_MODULUS
            tenure = MIN_TENURE + (random >> _LCG_LOW_BITS) % (MAX_TENURE - MIN_TENURE + 1)
            state.tabu_until[choice] = move + tenure
            if least < values[start] - MIN_GAIN * abs(least):
                values[start] = least
                last_gain = move
                for u in range(len(prices)):
                    sets[start, u] = inside[u]
    return n_trials


@step
def make_empty(state: TabuState) -> None:
    """Start again from the empty set."""
    for u in range(len(state.inside)):
        state.inside[u] = False
        state.weight_to_set[u] = 0.0
        state.tabu_until[u] = 0
        state.n_rivals[u] = 0
    for k in range(state.sums.shape[1]):
        state.sums[CURRENT, k] = 0.0


@step
def sums_after_flip(masses: Floats, state: TabuState, u: int, row: int) -> None:
    """Write into a row the cut and the masses that the set would have with a node flipped."""
    sums = state.sums
    sign = -1.0 if state.inside[u] else 1.0
    sums[row, 0] = sums[CURRENT, 0] + sign * (state.degrees[u] - 2 * state.weight_to_set[u])
    for k in range(masses.shape[1]):
        sums[row, 1 + k] = sums[CURRENT, 1 + k] + sign * masses[u, k]


@step
def flip(graph: CoarseGraph, apart: Array, seeds: Array, state: TabuState, u: int) -> None:
    """Move a node into the set, or out of it."""
    sums_after_flip(graph.mass, state, u, signed(CURRENT))
    sign = -1 if state.inside[u] else 1
    state.inside[u] = not state.inside[u]
    for a in range(graph.first[u], graph.first[u + 1]):
        state.weight_to_set[graph.head[a]] += sign * graph.weight[a, 0]

    is_seed = False
    for seed in seeds:
        is_seed |= seed == u
    if is_seed:
        for seed in seeds:
            if seed != u:
                state.n_rivals[seed] += sign
    for pair in range(len(apart)):
        if apart[pair, 0] == u:
            state.n_rivals[apart[pair, 1]] += sign
        elif apart[pair, 1] == u:
            state.n_rivals[apart[pair, 0]] += sign
