"""The schedule that `spins` and `potts` share.

A sweep visits every node once. The temperature falls geometrically from sweep to sweep, and the
last few sweeps quench it to 0.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphseg import _clock
from graphseg._arrays import Floats
from graphseg.solve.methods.search.multilevel import Multilevel, round_operations

# A round of a V-cycle's annealing takes about as long as this many sweeps.
SWEEPS_PER_ROUND = 16
# The temperatures of the last sweeps, as shares of the coldest one before them.
QUENCH = np.array([0.8, 0.6, 0.4, 0.2, 0.0, 0.0])
# A kernel makes about this many operations between two looks at the clock.
BATCH_OPERATIONS = 3e6
# Cooling that would end too late is hastened to end within this share of the time left.
HASTY_SHARE = 0.8

# A visit reads a run of a table of noise, from one of so many places.
N_NOISE_OFFSETS = 2**12


class Cooling(NamedTuple):
    """The first and the last temperature before the quench, and the number of sweeps."""

    hot: float
    cold: float
    n_sweeps: int

    def batches(self, multilevel: Multilevel, sweep_operations: float) -> Iterator[Floats]:
        """Yield the temperatures of some sweeps at a time. Skip some if the deadline asks it."""
        per_batch = 1 + int(BATCH_OPERATIONS / sweep_operations)
        began = _clock.now()
        n_made = 0
        done = 0.0  # the sweeps that were made or skipped
        stride = 1.0
        while done < self.n_sweeps and multilevel.budget.time_left > 0:
            sweeps = np.arange(done, min(done + stride * per_batch, self.n_sweeps), stride)
            yield self.hot * (self.cold / self.hot) ** (sweeps / self.n_sweeps)
            n_made += len(sweeps)
            done += stride * per_batch

            seconds_needed = (_clock.now() - began) * (self.n_sweeps - done) / n_made
            seconds_left = multilevel.budget.time_left
            is_late = 0 < seconds_left < seconds_needed
            stride = seconds_needed / (HASTY_SHARE * seconds_left) if is_late else 1.0
        yield self.cold * QUENCH


def sweeps_for(multilevel: Multilevel, sweep_operations: float) -> int:
    """Return the sweeps that the rounds come to. A large graph gets fewer, as in a V-cycle."""
    affordable = round_operations(multilevel.graph.n_arcs) / sweep_operations
    return int(multilevel.rounds * min(SWEEPS_PER_ROUND, affordable))


def field_strengths(couplings: Any) -> Floats:
    """Return the root mean square of each node's field at random labels, where that is not 0."""
    norms = np.sqrt(couplings.power(2).sum(axis=1))
    return np.asarray(norms[norms > 0])
