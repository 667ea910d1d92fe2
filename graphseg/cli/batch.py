"""Running tasks: in parallel, skipping finished ones, and going on past a bad file."""

import collections
import contextlib
import functools
import gc
import hashlib
import logging
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from importlib.metadata import version
from pathlib import Path

import attrs
import joblib
from tqdm import tqdm

from graphseg.cli.encoding import as_stored, encoded, fits_png
from graphseg.cli.messages import describe, line, report
from graphseg.cli.methods import Method
from graphseg.cli.naming import DRAWINGS, Task
from graphseg.cli.notes import Stamp, digest, is_changed, is_finished, needs_writing, note_for
from graphseg.cli.writing import check_outputs, identities, write_files

_CONNECT_SECONDS = 10
_KINDS_LISTED = 5


def run_batch(
    method: Method,
    tasks: Sequence[Task],
    passed_over: Sequence[Path],
    *,
    jobs: int,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
) -> int:
    """Run the tasks and return the exit status."""
    request = _request(method)
    quiet = quiet or not tasks[0].in_folder
    calls = (joblib.delayed(_attempt)(method, task, request, overwrite) for task in tasks)
    tally: collections.Counter[str] = collections.Counter()
    with (
        _workers(jobs if len(tasks) > 1 else 1, scheduler),
        tqdm(total=len(tasks), unit="image", leave=False, disable=quiet or None) as progress,
    ):
        try:
            for outcome, cause in joblib.Parallel(return_as="generator_unordered", batch_size=1)(
                calls
            ):
                tally[outcome] += 1
                progress.update()
                if cause:
                    progress.write(line(cause), file=sys.stderr)
        except BrokenExecutor:
            raise OSError(
                "a worker died, perhaps for want of memory; rerun with fewer --jobs"
            ) from None
    if not quiet:
        counts = [f"{tally[each]} {each}" for each in ("done", "skipped", "failed")]
        report(", ".join([*counts, _passed_over(passed_over)] if passed_over else counts))
    return int(tally["failed"] > 0)


def _passed_over(paths: Sequence[Path]) -> str:
    kinds = collections.Counter(
        "hidden" if path.name.startswith(".") else path.suffix.lower() or "other" for path in paths
    )
    listed = [f"{count} {kind}" for kind, count in kinds.most_common(_KINDS_LISTED)]
    return f"{len(paths)} passed over ({', '.join(listed + ['...'] * (len(kinds) > len(listed)))})"


@contextlib.contextmanager
def _workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with joblib.parallel_config(n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask; install graphseg's extra 'dask'") from None
    with Client(scheduler, timeout=_CONNECT_SECONDS), joblib.parallel_config("dask", n_jobs=-1):
        yield


def _attempt(method: Method, task: Task, request: str, overwrite: bool) -> tuple[str, str | None]:
    """Return the outcome of a task, and the cause if it failed or any remark on it."""
    _hush_decoders()
    try:
        return _complete(method, task, request, overwrite)
    except Exception as error:
        return "failed", describe(error, task.source)
    finally:
        if multiprocessing.current_process().name.startswith("LokyProcess"):
            _settle_worker()


def _hush_decoders() -> None:
    """Keep the decoders' own complaints from adding to the one line that a broken file gets."""
    for name in "tifffile", "imagecodecs", "nibabel.global", "PIL.TiffImagePlugin":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL")


@functools.cache
def _settle_worker() -> None:
    """Leave Ctrl-C to the parent, and spare the libraries from joblib's repeated collections."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()


def _complete(method: Method, task: Task, request: str, overwrite: bool) -> tuple[str, str | None]:
    stamp = Stamp(digest(os.fsencode(task.source.resolve())), _content(task.source), request)
    stamps = dict.fromkeys(task.outputs, stamp)
    corrected, remark = _correction(task, stamp, overwrite)
    if corrected:  # what is drawn from it is stale whenever it changes
        stamps |= {name: _drawn_from(corrected, stamp) for name in DRAWINGS if name in stamps}
    names = list(task.outputs)
    if task.in_folder and not overwrite:
        names = [
            name
            for name in names
            if not any(is_finished(path, stamps[name]) for path in task.candidates(name))
        ]
    if not names:
        return "skipped", remark
    contents = {}
    for name, result in method.make(task.source, names, corrected).items():
        path = task.candidates(name)[0 if fits_png(result) and not result.grid.geotags else -1]
        check_outputs([path], task.spared)
        stored = as_stored(result, path)
        data = encoded(result, path, note_for(stored, stamps[name]))
        if overwrite or needs_writing(path, stored, stamps[name], in_folder=task.in_folder):
            contents[path] = data
    write_files(contents)
    return "done", remark


def _correction(task: Task, stamp: Stamp, overwrite: bool) -> tuple[Path | None, str | None]:
    """Find a corrected mask to draw from, or else say that the drawings don't follow one."""
    is_asked_for = "output" in task.outputs
    drawings = [name for name in DRAWINGS if name in task.outputs]
    if not task.in_folder or (is_asked_for and overwrite):
        return None, None
    for mask in task.masks():
        if identities([mask]) & identities([task.source]):
            continue
        # Without their options, drawings can only be found under their usual names.
        beside = [] if drawings else list(task.drawings_beside(mask))
        if not ((drawings or beside) and is_changed(mask)):
            continue
        if drawings and is_finished(mask, stamp):
            return mask, None
        if drawings and not is_asked_for:
            cause = "may have been corrected, but answers another request or has lost its note"
            return None, f"{mask} {cause}; the {' and '.join(drawings)} may not agree with it"
        for path in beside:
            if not is_finished(path, _drawn_from(mask, stamp)):
                return None, f"{mask} was corrected, and {path} may not agree with it"
    return None, None


def _drawn_from(mask: Path, stamp: Stamp) -> Stamp:
    return stamp._replace(request=digest((stamp.request + _content(mask)).encode()))


def _request(method: Method) -> str:
    """Digest all that decides a result, beside the image.

    An option that has a default counts only when given, so that adding one leaves outputs finished.
    """
    options = {
        name: _content(value) if isinstance(value, Path) else value
        for name, value in attrs.asdict(method, filter=lambda f, v: f.eq and v != f.default).items()
    }
    return digest(repr((version("graphseg"), type(method).__name__, options)).encode())


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
