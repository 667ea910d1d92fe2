"""How much work a call may do, and the line that shows how it is going."""

import contextlib
import math
import time
from collections.abc import Iterator
from numbers import Real
from typing import Any

import attrs
import numpy as np

from graphseg._arrays import Seed
from graphseg._console import is_watched


@attrs.define(eq=False)
class Budget:
    """The random numbers and the limits of one call.

    Work counts in nominal seconds, which are estimated from sizes, so that it is the same on every
    run. With a `deadline`, only the clock limits it.

    Attributes
    ----------
    rng : numpy.random.Generator
        The source of every random choice.
    deadline : float or None
        When to stop, on the clock of `time.monotonic`.
    effort : float
        Scales the work that each method does by default.
    """

    rng: np.random.Generator
    deadline: float | None = None
    effort: float = 1.0
    allowed: float = math.inf
    spent: float = 0.0
    _last: tuple[float, float] = (0.0, 0.0)
    _lines: list[Any] = attrs.Factory(list)  # shared by all the budgets of a call

    @classmethod
    def of(cls, rng: Seed, time_limit: float | None = None) -> "Budget":
        """Check a user's arguments, and start the clock."""
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}")
        deadline = None if time_limit is None else time.monotonic() + time_limit
        return cls(np.random.default_rng(rng), deadline)

    @property
    def time_left(self) -> float:
        """The seconds until the deadline; infinite if there is none."""
        return math.inf if self.deadline is None else self.deadline - time.monotonic()

    @property
    def left(self) -> float:
        """The work that may still be done."""
        return self.allowed - self.spent if self.deadline is None else self.time_left

    def share(self, work: float = math.inf, of_time: float = 1.0) -> "Budget":
        """Return a budget for one step: this much work or, with a deadline, a share of the time."""
        deadline = self.deadline
        if deadline is not None and of_time < 1 and deadline < math.inf:
            deadline -= (1 - of_time) * max(self.time_left, 0)
        return Budget(self.rng, deadline, self.effort, work * self.effort, lines=self._lines)

    @contextlib.contextmanager
    def portion(self, share: float) -> Iterator["Budget"]:
        """Lend a share of what is left, and be charged what is spent of it."""
        part = self.share(of_time=share)
        part.allowed = share * (self.allowed - self.spent)
        yield part
        self.spent += part.spent

    def take(self, work: float) -> bool:
        """Spend some work, if there is that much left."""
        left, (before, last) = self.left, self._last
        # Under a deadline, the last step shows how much slower than nominal this machine is.
        pace = min(max((before - left) / last, 1), 3) if last > 0.1 else 1
        if is_affordable := work * (1 if self.deadline is None else pace) <= left:
            self.spent, self._last = self.spent + work, (left, work)
        return is_affordable

    def show(self, value: float = math.nan, bound: float = math.nan) -> None:
        """Under a deadline, show a terminal or a notebook where a run stands, or that it runs."""
        if self.deadline is None or (not self._lines and self.time_left < 1):
            return
        if not self._lines:
            from tqdm import tqdm

            layout = "{desc} [{elapsed}]"
            self._lines.append(
                tqdm(bar_format=layout, delay=1, miniters=1, leave=False, disable=not is_watched())
            )
        gap = (value - bound) / abs(value) if value and math.isfinite(value) else math.inf
        text = f"value {value:.6g}, bound {bound:.6g}, gap {gap:.2%}"
        if not math.isnan(value):
            self._lines[0].set_description_str(text, refresh=False)
        self._lines[0].update()

    def close(self) -> None:
        """Clear the line that `show` wrote."""
        while self._lines:
            self._lines.pop().close()
