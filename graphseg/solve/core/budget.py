"""How much a method may do, and when it must pause.

Work counts in nominal seconds, which `work.py` estimates from sizes. Methods plan by work alone, so
they take the same steps on every machine, with or without a time limit. The clock only refuses or
shortens a step that could not end in time. So a run with enough time begins as the default run
does.

A computation that may last is a generator of `Steps`. Before each step it waits for its work::

    yield from budget.wait_for(work)
    budget.charge(work)

The wait pauses the generator if its turn is over, or the work cannot be afforded. The scheduler
resumes it in a later turn, if there is one.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Generator
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypeVar

import attrs
import numpy as np

from graphseg import _clock
from graphseg._arrays import Seed
from graphseg.solve.core import work as estimates

_Result = TypeVar("_Result")
_Report = TypeVar("_Report")
# A computation that yields wherever it pauses, and returns its result.
Steps: TypeAlias = Generator[None, None, _Result]


class _Request(NamedTuple):
    """The work for which a paused computation waits, and the budget that it asks."""

    budget: "Budget"
    work: float


@attrs.define(eq=False)
class _Turn:
    """What a method's budget shares with all its children."""

    work_left: float = math.inf
    request: _Request | None = None
    is_extra_time: bool = False
    pace: float = estimates.FASTEST_PACE  # the least seconds that a unit of work will take


@attrs.define(eq=False)
class Budget:
    """The random numbers and the limits of one method.

    Attributes
    ----------
    rng : numpy.random.Generator
        The source of every random choice.
    deadline : float or None
        When to stop, on the clock of `time.monotonic`. Compiling puts it off.
    effort : float
        Scales the work that each method does by default.
    """

    _rng: np.random.Generator
    _end: float | None = None  # on the clock that compiling stops
    effort: float = 1.0
    allowed: float = math.inf
    spent: float = 0.0
    _parent: "Budget | None" = None
    _turn: _Turn = attrs.Factory(_Turn)
    _is_rng_borrowed: bool = False

    @classmethod
    def of(cls, rng: Seed, time_limit: float | None = None, effort: float = 1.0) -> "Budget":
        """Check a user's arguments, and start the clock."""
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}")
        end = None if time_limit is None else _clock.now() + time_limit
        generator = np.random.default_rng(rng)
        if isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
            # Methods draw from copies, so the caller's generator is moved on for its next call.
            generator = np.random.default_rng(generator.integers(2**63))
        return cls(generator, end, effort)

    def for_a_method(self) -> "Budget":
        """Return a new account, whose random numbers do not depend on what other methods draw."""
        return Budget(self.rng, self._end, self.effort, is_rng_borrowed=True)

    def for_a_task(self, allowed: float) -> "Budget":
        """Return a new account, for so much more work by any job. Nothing is charged here."""
        rng = np.random.default_rng(self.rng.integers(2**63))
        turn = _Turn(pace=self._turn.pace)
        return Budget(rng, self._end, self.effort, self.spent + allowed, self.spent, turn=turn)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process has another clock, and nothing of the scheduler.
        seconds = None if self._end is None else self.time_left
        work = self.effort, self.allowed, self.spent
        return _received, (self._rng, seconds, work, self._turn.pace)

    def child(self, allowed: float) -> "Budget":
        """Return a budget for part of the work. What it is charged, this one is charged too."""
        return Budget(self._rng, self._end, self.effort, allowed, parent=self, turn=self._turn)

    @property
    def rng(self) -> np.random.Generator:
        """The source of every random choice."""
        if self._parent is not None:
            return self._parent.rng
        # Copying takes longer than a tiny problem does, and most exact methods never draw.
        if self._is_rng_borrowed:
            self._rng = copy.deepcopy(self._rng)
            self._is_rng_borrowed = False
        return self._rng

    # The clock.

    @property
    def deadline(self) -> float | None:
        """When to stop, on the clock of `time.monotonic`."""
        return None if self._end is None else self._end + _clock.PAUSES.seconds

    @property
    def time_left(self) -> float:
        """The seconds until the deadline; infinite if there is none."""
        return math.inf if self._end is None else self._end - _clock.now()

    def has_time_for(self, work: float) -> bool:
        """Tell whether some work could end before the deadline, if all goes well."""
        return self._turn.pace * work < self.time_left

    def is_too_late_for(self, work: float) -> bool:
        """Tell whether a step that cannot be left would both miss the deadline and be noticed."""
        return work > estimates.grace(n_links=0) and not self.has_time_for(work)

    def cut_off(self, n_links: float) -> contextlib.AbstractContextManager[None]:
        """Leave a block, even in the middle of a flow, once it has overrun the deadline.

        The block must not pause.
        """
        return _clock.cut_off_after(self.time_left + estimates.grace(n_links))

    # The work.

    @property
    def left(self) -> float:
        """The work that may still be done."""
        if self._parent is not None:
            return min(self.allowed - self.spent, self._parent.left)
        return self.time_left if self.is_extra_time else self.allowed - self.spent

    @property
    def spent_by_method(self) -> float:
        """The work of the whole method, of which this budget may be for a part."""
        return self.spent if self._parent is None else self._parent.spent_by_method

    @property
    def affordable(self) -> float:
        """The work of the largest step that fits within both the work and the time."""
        return min(self.left, self.time_left / self._turn.pace)

    def charge(self, work: float) -> None:
        """Count some work as done."""
        self.spent += work
        if self._parent is None:
            self._turn.work_left -= work
        else:
            self._parent.charge(work)

    def can_afford(self, work: float) -> bool:
        """Tell whether a step fits both within the work that is left, and within the time."""
        return work < self.affordable

    # Pausing.

    @property
    def is_extra_time(self) -> bool:
        """Whether the default run has ended, and a time limit lets the method go on."""
        return self._turn.is_extra_time

    def wait_for(self, work: float = 0.0) -> Steps[None]:
        """Pause until it is this method's turn, and it can afford a step of so much work."""
        while self._turn.work_left <= 0 or not self.can_afford(work):
            self._turn.request = _Request(self, work)
            yield

    def wait_for_extra_time(self) -> Steps[None]:
        """End the method's default run. Only a time limit resumes it."""
        while not self.is_extra_time:
            self._turn.request = _Request(self, math.inf)
            yield

    def run_until(self, steps: Steps[_Result], stops: Callable[[], bool]) -> Steps[_Result | None]:
        """Return the result of some steps, or None at a pause where a condition holds.

        The steps can then be resumed, or dropped.
        """
        while True:
            try:
                next(steps)
            except StopIteration as end:
                result: _Result = end.value
                return result
            if not stops():
                yield
            # The condition may also have come true during the pause.
            if stops():
                self._turn.request = None
                return None

    def spend_on(self, steps: Steps[_Result]) -> Steps[_Result | None]:
        """Return the result of some steps, or None once this budget cannot pay for the next."""

        def is_spent() -> bool:
            request = self._turn.request
            return (request.work if request else 0.0) >= self.allowed - self.spent

        return self.run_until(steps, is_spent)

    # For the scheduler.

    @property
    def is_blocked(self) -> bool:
        """Whether the method waits for a step that it cannot afford."""
        request = self._turn.request
        return request is not None and not request.budget.can_afford(request.work)

    def begin_turn(self, work: float, pace: float) -> None:
        """Let the method do so much work before it pauses."""
        self._turn.work_left = work
        self._turn.pace = pace
        self._turn.request = None

    def allow(self, work: float) -> None:
        """Let the method do so much more work in all."""
        self.allowed = self.spent + work
        self._turn.request = None

    def begin_extra_time(self) -> None:
        """From now on, allow as much work as there is time left."""
        self._turn.is_extra_time = True
        self._turn.request = None


def _received(
    rng: np.random.Generator, seconds: float | None, work: tuple[float, float, float], pace: float
) -> Budget:
    end = None if seconds is None else _clock.now() + seconds
    return Budget(rng, end, *work, turn=_Turn(pace=pace))


def at_each_pause(
    steps: Steps[_Result], report: Callable[[], _Report]
) -> Generator[_Report, None, _Result]:
    """Return the result of some steps, and yield a report wherever they pause."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: _Result = end.value
            return result
        yield report()


def without_pause(steps: Steps[_Result]) -> _Result | None:
    """Return the result of some steps, or drop them and return None where they first pause."""
    try:
        next(steps)
    except StopIteration as end:
        result: _Result = end.value
        return result
    return None
