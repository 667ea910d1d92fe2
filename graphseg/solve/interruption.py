"""Ctrl-C ends a call, but does not lose what it has found and proved."""

import contextlib
from collections.abc import Callable, Iterator

from graphseg.solve.outcome import Outcome
from graphseg.solve.result import Partition, Solution


class Interrupted(KeyboardInterrupt):
    """Ctrl-C has stopped `minimize`, `improve`, `n_best` or `partition`.

    Parameters
    ----------
    result : Solution or Partition, optional
        The best result so far, with the lower bound that had been proved. It is None if there was
        no solution yet, and is kept as an attribute. From `n_best` it is the list so far.

    Notes
    -----
    At a prompt or in a notebook, an error that was not caught is in ``sys.last_value``, so the
    result is ``sys.last_value.result``.
    """

    def __init__(self, result: Solution | Partition | None = None) -> None:
        """Store the result."""
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        if self.result is None:
            return "no solution had been found"
        return f"the best so far is in this error's .result: {self.result!r}"


class Unfinished(KeyboardInterrupt):
    """Carries the outcome from the driver to the public call, which knows what to make of it."""

    def __init__(self, outcome: Outcome) -> None:
        """Store the outcome."""
        super().__init__()
        self.outcome = outcome


@contextlib.contextmanager
def keeping_the_best(as_result: Callable[[Outcome], Solution | Partition]) -> Iterator[None]:
    """Turn an unfinished run into `Interrupted`. Its cause shows where the run was stopped."""
    try:
        yield
    except Unfinished as unfinished:
        try:
            result = as_result(unfinished.outcome)
        except ValueError:  # there is no solution, or none whose cost a float can state
            result = None
        raise Interrupted(result) from unfinished.__cause__
    except KeyboardInterrupt as ctrl_c:
        raise Interrupted from ctrl_c
