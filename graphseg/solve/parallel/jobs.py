"""The jobs of a call, and the batch of tasks that the others do while the caller works on."""

import contextlib
import contextvars
import functools
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from numbers import Integral
from typing import Any, Generic, TypeVar

import cloudpickle

from graphseg._background import POLL_SECONDS
from graphseg.solve.parallel import parcels
from graphseg.solve.parallel.parcels import Parcel

_Shared = TypeVar("_Shared")
_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# A batch is given up after so many seconds. joblib would wait for ever for a task that Dask drops.
TIMEOUT = 900.0
# The caller goes on alone once so many batches in a row have failed.
MAX_FAILURES = 3

# Batches go out one at a time, even those of different calls: a Dask backend can run only one.
_ONE_BATCH = threading.Lock()


class Batch(Generic[_Result]):
    """Some tasks that have been sent out."""

    def __init__(self, n_tasks: int) -> None:
        """Begin with no result."""
        self.future: Future[list[_Result | None]] = Future()
        self._n_tasks = n_tasks

    def results(self, patience: float = 0.0) -> list[_Result | None]:
        """Wait at most so many seconds. A task that has failed or is late gives None."""
        end = time.monotonic() + patience
        while not self.future.done() and time.monotonic() < end:
            wait([self.future], POLL_SECONDS)
        if self.future.done() and self.future.exception() is None:
            return self.future.result()
        return [None] * self._n_tasks


class Jobs:
    """The jobs of one call. Nothing is imported or started until a task is worth sending."""

    def __init__(self, n_jobs: int | None) -> None:
        """Check the argument `n_jobs`."""
        is_whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
        if n_jobs is not None and not (is_whole and n_jobs != 0):
            raise ValueError(
                f"n_jobs must be a number of jobs, or -1 for one on each core, not {n_jobs!r}"
            )
        self.asked = n_jobs
        # By its id: each shared object, which keeps that id in use, and its parcel.
        self._parcels: dict[int, tuple[object, Parcel]] = {}
        self._delivered: dict[str, Any] = {}  # by a parcel's key, the Dask client that has sent it
        self._failures: list[BaseException] = []

    @functools.cached_property
    def count(self) -> int:
        """The number of jobs, with the caller's own."""
        may_be_configured = "joblib" in sys.modules
        if self.asked == 1 or (self.asked is None and not may_be_configured):
            return 1
        import joblib

        return max(int(joblib.effective_n_jobs(self.asked)), 1)

    @property
    def n_idle(self) -> int:
        """The number of other jobs that could take a task now."""
        if self.count == 1 or _ONE_BATCH.locked() or len(self._failures) >= MAX_FAILURES:
            return 0
        return self.count - 1

    def send(
        self,
        function: Callable[[_Shared, _Task], _Result],
        shared: _Shared,
        tasks: Sequence[_Task],
        prefer: str = "processes",
    ) -> Batch[_Result]:
        """Begin ``function(shared, task)`` for each task, on copies, and return at once.

        Threads are to be preferred if the function spends its time in kernels.
        """
        import joblib

        batch: Batch[_Result] = Batch(len(tasks))
        batch.future.add_done_callback(self._note_outcome)
        try:
            if id(shared) not in self._parcels:
                self._parcels[id(shared)] = shared, Parcel.of(shared)
            # They are pickled now, since the caller goes on to change what they are made of.
            calls = [cloudpickle.dumps((function, task)) for task in tasks]
        except (TypeError, pickle.PicklingError) as error:
            batch.future.set_exception(error)
            return batch
        _, parcel = self._parcels[id(shared)]
        # joblib reads its configuration from the thread that makes this.
        parallel = joblib.Parallel(
            self.count, prefer=prefer, batch_size=1, timeout=TIMEOUT, initializer=_ignore_ctrl_c
        )
        backend, _ = joblib.parallel.get_active_backend()
        client = getattr(backend, "client", None)  # which Dask's backend has
        arguments = batch.future, parallel, client, calls, parcel
        threading.Thread(target=self._attend, args=arguments, daemon=True).start()
        return batch

    def close(self) -> None:
        """Free what was shared, and say if the other jobs were of no use."""
        if self._parcels:
            threading.Thread(target=self._free, daemon=True).start()
        if len(self._failures) >= MAX_FAILURES:
            message = f"the other jobs failed, so one did their work: {self._failures[-1]!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _attend(
        self,
        future: Future[list[Any]],
        parallel: Any,
        client: Any,
        calls: list[bytes],
        parcel: Parcel,
    ) -> None:
        """Run some calls, on a thread that only waits for them."""
        from joblib import delayed

        try:
            with _ONE_BATCH:
                if client is not None and parcel.key not in self._delivered:
                    from graphseg.solve.parallel.cluster import Delivery

                    client.register_plugin(Delivery(parcel))
                    self._delivered[parcel.key] = client
                    # If the cluster shrinks to one thread, joblib runs the calls here.
                    parcels.DELIVERED[parcel.key] = parcel.pickled
                pickled = parcel.pickled if client is None else None
                results = parallel(delayed(_work)(call, parcel.key, pickled) for call in calls)
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(results)

    def _free(self) -> None:
        """Free the parcels once any last batch has ended. The call does not wait for that."""
        with _ONE_BATCH:
            for _, parcel in self._parcels.values():
                parcels.forget(parcel.key)
        for key, client in self._delivered.items():
            with contextlib.suppress(Exception):  # the client may have been closed meanwhile
                client.unregister_worker_plugin(key)

    def _note_outcome(self, future: Future[Any]) -> None:
        error = future.exception()
        self._failures = [] if error is None else [*self._failures, error]


_JOBS = contextvars.ContextVar("jobs", default=Jobs(1))  # noqa: B039 (one job has no state)


@contextlib.contextmanager
def using_jobs(n_jobs: int | None) -> Iterator[None]:
    """Give so many jobs to whatever this thread runs in a block. A task has just one."""
    jobs = Jobs(n_jobs)
    token = _JOBS.set(jobs)
    try:
        yield
    finally:
        _JOBS.reset(token)
        jobs.close()


def current_jobs() -> Jobs:
    """Return the jobs of the running call."""
    return _JOBS.get()


def _work(call: bytes, key: str, pickled: bytes | None) -> Any:
    function, task = pickle.loads(call)
    with parcels.receive(key, pickled).borrowed() as shared:
        return function(shared, task)


def _ignore_ctrl_c() -> None:
    """A terminal sends it to the workers too, and it is the caller's to answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
