"""Random numbers for kernels, whose generator is one integer that the caller holds."""

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg._jit import signed, step


def new_random(rng: np.random.Generator) -> Array:
    """Return the state of a generator for `random_below`."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@step
def random_below(limit: int, random: Array) -> int:
    """Draw a random integer, from the top 31 bits of Knuth's linear congruential generator."""
    # Unlike `*` and `+`, these wrap around with no warning when Numba is disabled.
    product = np.multiply(random[0], np.uint64(6364136223846793005))
    random[0] = np.add(product, np.uint64(1442695040888963407))
    return (signed(random[0] >> np.uint64(64 - 31)) * limit) >> 31


def exponential_quantiles(count: int) -> Floats:
    """Return a table in which a random entry is an exponential variate."""
    return -np.log(np.arange(0.5, count) / count)
