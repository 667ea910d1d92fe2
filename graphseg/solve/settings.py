"""How much work a solve may do."""

import math
import time
from numbers import Real

import attrs
import numpy as np

from graphseg._arrays import Seed

ENUMERATE_UP_TO, MOST_ENUMERATED = 22, 24


@attrs.frozen(kw_only=True)
class Settings:
    """The seed and the limits of one call. Without a `deadline`, nothing looks at the clock.

    Attributes
    ----------
    enumerate_up_to : int
        With at most this many free nodes, every set may be tried.
    effort : float
        Scales the number of the search's starts. With 0 it only improves the sets it is given.
    proof_effort : float
        Scales the work of branch and bound.
    deadline : float or None
        On the clock of `time.monotonic`.
    """

    rng: np.random.Generator
    enumerate_up_to: int = ENUMERATE_UP_TO
    effort: float = 1.0
    proof_effort: float = 1.0
    deadline: float | None = None

    @classmethod
    def of(
        cls, rng: Seed, time_limit: float | None = None, enumerate_up_to: int = ENUMERATE_UP_TO
    ) -> "Settings":
        """Check a user's arguments, and start the clock."""
        if not 0 <= enumerate_up_to <= MOST_ENUMERATED:
            raise ValueError(
                f"enumerate_up_to must be from 0 to {MOST_ENUMERATED}, not {enumerate_up_to}"
            )
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}")
        return cls(
            rng=np.random.default_rng(rng),
            enumerate_up_to=enumerate_up_to,
            deadline=None if time_limit is None else time.monotonic() + time_limit,
        )

    @property
    def time_left(self) -> float:
        """The seconds until the deadline; infinite if there is none."""
        return math.inf if self.deadline is None else self.deadline - time.monotonic()
