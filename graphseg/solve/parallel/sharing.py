"""Divide a list of tasks between the caller and the other jobs."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from graphseg.flow.certificate import CertificateError, refusing_malformed_data
from graphseg.solve.parallel.jobs import Batch, current_jobs

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_Leaf = TypeVar("_Leaf")
_Result = TypeVar("_Result")
# Checks some leaves of a problem's tree, and raises `CertificateError` at a wrong one.
_Check: TypeAlias = Callable[[_Shared, Iterable[_Leaf]], None]

# The caller waits for the others so many times as long as its own tasks took, and so many seconds.
PATIENCE_FACTOR = 5
PATIENCE_SECONDS = 10.0
# Past a deadline it waits only this share of that time, and then does the tasks in haste.
GRACE_SHARE = 0.25
# A checker works alone for so many seconds, and then sends about so many seconds' leaves at a time.
CHECKING_ALONE = 0.2
CHECKING_SLICE = 0.4


def map_over_jobs(
    function: Callable[[_Shared, _Task], _Result],
    shared: _Shared,
    tasks: Sequence[_Task],
    prefer: str,
    time_left: float,
) -> list[_Result]:
    """Return ``function(shared, task)`` for each task. That does not depend on who did which."""
    jobs = current_jobs()
    n_idle = jobs.n_idle if len(tasks) > 1 else 0
    if not n_idle:
        return [function(shared, task) for task in tasks]

    n_own = max(len(tasks) // (1 + n_idle), 1)
    batch = jobs.send(function, shared, tasks[n_own:], prefer)
    began = time.monotonic()
    results = [function(shared, task) for task in tasks[:n_own]]
    seconds = time.monotonic() - began
    until_deadline = max(time_left - seconds, 0.0) + GRACE_SHARE * seconds
    patience = min(PATIENCE_FACTOR * seconds + PATIENCE_SECONDS, until_deadline)
    for task, result in zip(tasks[n_own:], batch.results(patience), strict=True):
        results.append(function(shared, task) if result is None else result)
    return results


def check_leaves(check: _Check[_Shared, _Leaf], shared: _Shared, leaves: Iterable[_Leaf]) -> None:
    """Check every leaf. One that another job does not confirm in time, the caller checks itself."""
    check(shared, _own_leaves(check, shared, iter(leaves)))


def _own_leaves(
    check: _Check[_Shared, _Leaf], shared: _Shared, leaves: Iterator[_Leaf]
) -> Iterator[_Leaf]:
    """Yield the leaves that the caller is to check. Between them, send others out."""
    jobs = current_jobs()
    began = time.monotonic()
    batch: Batch[bool] | None = None
    slices: list[list[_Leaf]] = []

    def unconfirmed(patience: float) -> Iterator[_Leaf]:
        verdicts: list[bool | None] = [] if batch is None else batch.results(patience)
        for sent, holds in zip(slices, verdicts, strict=True):
            if not holds:
                yield from sent

    for n_checked, leaf in enumerate(leaves, 1):
        yield leaf
        seconds = time.monotonic() - began
        is_out = batch is not None and not batch.future.done()
        if seconds < CHECKING_ALONE or is_out or not jobs.n_idle:
            continue
        yield from unconfirmed(patience=0.0)
        size = 1 + int(n_checked * CHECKING_SLICE / seconds)
        slices = [list(itertools.islice(leaves, size)) for _ in range(jobs.count - 1)]
        slices = [sent for sent in slices if sent]
        batch = jobs.send(_hold, shared, [(check, sent) for sent in slices]) if slices else None
    yield from unconfirmed(patience=CHECKING_SLICE)


def _hold(shared: _Shared, task: tuple[_Check[_Shared, _Leaf], list[_Leaf]]) -> bool:
    check, leaves = task
    try:
        with refusing_malformed_data():
            check(shared, leaves)
    except CertificateError:
        return False
    return True
