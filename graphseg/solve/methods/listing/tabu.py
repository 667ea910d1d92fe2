"""A tabu search for a connected set S with a low cost(S) - π(S), within limits that may be tight.

Between tight limits, hardly any flip leads from one part to another. So the search may leave them,
for a penalty, while its set stays connected. A flip that gives the best part so far is always made.
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._jit import kernel, signed, step
from graphseg.solve.methods.branch_and_price.tabu import (
    MIN_GAIN,
    TRIAL,
    PricingProblem,
    TabuResult,
    TabuState,
    flip,
    make_empty,
    new_state,
    sums_after_flip,
)
from graphseg.solve.methods.search.program import UNDEFINED, score

# A node that has been flipped is tabu for a random number of moves in this range.
MIN_TENURE = 2
MAX_TENURE = 9
# So many tenures are drawn beforehand.
N_TENURES = 1021
# A search ends after so many moves that find no better part.
MAX_IDLE_MOVES = 50


class Links(NamedTuple):
    """The arcs by which a set must be connected, in compressed rows."""

    first: Array
    head: Array


class _Walk(NamedTuple):
    n_linked: Array  # by node: how many of its links lead into the set
    queue: Array
    seen_at: Array  # by node: the last test of connectivity that reached it


def search_connected(
    pricing: PricingProblem, links: Links, penalties: Floats, starts: Mask, rng: np.random.Generator
) -> TabuResult:
    """Search from each start, with its own row of `penalties` for a unit of each slack."""
    walk = _Walk(*np.zeros((3, len(pricing.prices)), np.int64))
    sets = starts.copy(order="C")
    values = np.full(len(starts), np.inf)
    tenures = rng.integers(MIN_TENURE, MAX_TENURE + 1, N_TENURES)
    state = new_state(pricing)
    n_trials = _search_from_each(pricing, links, penalties, tenures, state, walk, sets, values)
    return TabuResult(sets, values, n_trials)


@kernel
def _search_from_each(
    pricing: PricingProblem,
    links: Links,
    penalties: Floats,
    tenures: Array,
    state: TabuState,
    walk: _Walk,
    sets: Mask,
    values: Floats,
) -> int:
    """Replace each start by the best part that is found from it. Return the number of trials."""
    graph, program, prices, _, _, max_size = pricing
    inside, scores = state.inside, state.scores
    n_trials = 0
    for start in range(len(sets)):
        make_empty(state)
        walk.n_linked[:] = 0
        size = 0
        set_price = 0.0
        for u in range(len(prices)):
            if sets[start, u] and state.n_rivals[u] == 0:
                size += 1
                set_price += prices[u]
                _flip_with_links(pricing, links, state, walk, signed(u))

        move = 0
        last_gain = 0
        while move - last_gain < MAX_IDLE_MOVES:
            move += 1
            least = np.inf
            choice = -1
            is_record = False
            for u in range(len(prices)):
                sign = -1 if inside[u] else 1
                is_allowed = (state.tabu_until[u] <= move) & (state.n_rivals[u] == 0)
                if (walk.n_linked[u] > 0) & is_allowed & (0 < size + sign <= max_size):
                    n_trials += 1
                    sums_after_flip(graph.mass, state, signed(u), signed(TRIAL))
                    score(program, state.sums, scores, signed(TRIAL), np.float64(1))
                    value = scores[TRIAL, 0] - set_price - sign * prices[u]
                    penalty = 0.0
                    for k in range(program.n_slacks):
                        penalty -= penalties[start, k] * min(scores[TRIAL, 1 + k], 0.0)
                    is_part = (penalty == 0) & (value < UNDEFINED / 2)
                    beats = is_part & (value < values[start] - MIN_GAIN * abs(value))
                    if beats > is_record or (beats == is_record and value + penalty < least):
                        least = value + penalty
                        choice = u
                        is_record = beats
            if not least < UNDEFINED / 2:  # wait until some node is no longer tabu
                continue

            state.tabu_until[choice] = move + tenures[n_trials % len(tenures)]
            if inside[choice] and _is_a_cut_node(links, inside, walk, signed(choice), n_trials):
                continue
            sign = -1 if inside[choice] else 1
            size += sign
            set_price += sign * prices[choice]
            _flip_with_links(pricing, links, state, walk, signed(choice))
            if is_record:
                values[start] = least
                last_gain = move
                for u in range(len(prices)):
                    sets[start, u] = inside[u]
    return n_trials


@step
def _flip_with_links(
    pricing: PricingProblem, links: Links, state: TabuState, walk: _Walk, u: int
) -> None:
    flip(pricing.graph, pricing.apart, pricing.seeds, state, u)
    for a in range(links.first[u], links.first[u + 1]):
        walk.n_linked[links.head[a]] += 1 if state.inside[u] else -1


@step
def _is_a_cut_node(links: Links, inside: Mask, walk: _Walk, u: int, stamp: int) -> bool:
    """Tell whether the set falls apart without a node. `stamp` differs from call to call."""
    n_linked, queue, seen_at = walk
    seen_at[u] = stamp
    queue[0] = u
    for a in range(links.first[u], links.first[u + 1]):
        if inside[links.head[a]]:
            queue[0] = links.head[a]
    seen_at[queue[0]] = stamp
    n_done, n_queued = 0, 1
    n_missing = n_linked[u]
    while n_done < n_queued and n_missing:
        v = queue[n_done]
        n_done += 1
        for a in range(links.first[v], links.first[v + 1]):
            w = links.head[a]
            n_missing -= w == u
            if inside[w] and seen_at[w] != stamp:
                seen_at[w] = stamp
                queue[n_queued] = w
                n_queued += 1
    return n_missing > 0  # type: ignore[no-any-return]
