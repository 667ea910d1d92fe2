"""Running tasks: in parallel, skipping finished ones, and going on past a bad file."""

import collections
import contextlib
import functools
import gc
import hashlib
import logging
import multiprocessing
import os
import warnings
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import attrs

from graphseg._progress import progress
from graphseg.cli.encoding import as_stored, encoded, fits_png
from graphseg.cli.messages import describe, line, report
from graphseg.cli.methods import Method
from graphseg.cli.naming import DRAWINGS, Task
from graphseg.cli.notes import (
    SINGLE,
    Stamp,
    digest,
    is_changed,
    is_finished,
    needs_writing,
    note_for,
    stamp_of,
    why_kept,
)
from graphseg.cli.workers import on_cluster, on_processes
from graphseg.cli.writing import check_outputs, identities, write_files

_KINDS_LISTED = 5


class _Report(NamedTuple):
    """What became of one image."""

    outcome: str  # done, skipped or failed
    cause: str | None  # of a failure, or any remark on the files
    account: str | None = None  # which model ran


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
    work = functools.partial(_attempt, method, request=_request(method), overwrite=overwrite)
    results = on_cluster(work, tasks, scheduler) if scheduler else on_processes(work, tasks, jobs)
    in_folder = tasks[0].in_folder
    tally: collections.Counter[str] = collections.Counter()
    with (
        contextlib.closing(results),
        progress("graphseg", quiet=quiet, total=len(tasks) if in_folder else None) as shown,
    ):
        for outcome, cause, account in results:
            tally[outcome] += 1
            shown.n_done += 1
            if account and not quiet:
                shown.write(line(account))
            if cause:
                shown.write(line(cause))
    if in_folder and not quiet:
        counts = [f"{tally[each]} {each}" for each in ("done", "skipped", "failed")]
        report(", ".join([*counts, _passed_over(passed_over)] if passed_over else counts))
    return int(tally["failed"] > 0)


def _passed_over(paths: Sequence[Path]) -> str:
    kinds = collections.Counter(
        "hidden" if path.name.startswith(".") else path.suffix.lower() or "other" for path in paths
    )
    listed = [f"{count} {kind}" for kind, count in kinds.most_common(_KINDS_LISTED)]
    return f"{len(paths)} passed over ({', '.join(listed + ['...'] * (len(kinds) > len(listed)))})"


def _attempt(method: Method, task: Task, request: str, overwrite: bool) -> _Report:
    """Run a task, and report any failure rather than raise it."""
    _hush_decoders()
    try:
        return _complete(method, task, request, overwrite)
    except Exception as error:
        return _Report("failed", describe(error, task.source))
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
    """Spare the libraries from joblib's repeated collections."""
    gc.freeze()


def _complete(method: Method, task: Task, request: str, overwrite: bool) -> _Report:
    marks = method.marks() | {SINGLE} if method.marks() and task.is_single else method.marks()
    stamp = Stamp(digest(os.fsencode(task.source.resolve())), _content(task.source), request, marks)
    stamps = dict.fromkeys(task.outputs, stamp)
    corrected = _correction(method, task, stamp, overwrite)
    remarks = list(_remarks(task, corrected, stamp)) if corrected else []
    if corrected:  # what is drawn from it is stale whenever it changes
        stamps.pop("output", None)
        stamps |= {name: _drawn_from(corrected, stamp) for name in DRAWINGS if name in stamps}
    if task.in_folder and not overwrite:
        for name, wanted in list(stamps.items()):
            paths = task.candidates(name)
            if any(is_finished(path, wanted) for path in paths):
                del stamps[name]
            elif name != "output" and (kept := list(_kept(paths, wanted))):
                remarks += kept
                del stamps[name]
    remark = "; ".join(remarks) or None
    if not stamps:
        return _Report("skipped", remark)
    contents = {}
    made = method.make(task.source, stamps, corrected)
    for name, result in made.outputs.items():
        path = task.candidates(name)[0 if fits_png(result) and not result.grid.geotags else -1]
        check_outputs([path], task.spared)
        stored = as_stored(result, path)
        # What is drawn from a marked mask holds no work of its own.
        data = encoded(result, path, note_for(stored, stamps[name]._replace(marks=marks)))
        hint = " (--previous starts from it)" * (name == "output" and "previous" in method.MARKS)
        if overwrite or needs_writing(
            path, stored, stamps[name], in_folder=task.in_folder, hint=hint
        ):
            contents[path] = data
    write_files(contents)
    return _Report("done", remark, made.account and f"{task.source}: {made.account}")


def _correction(method: Method, task: Task, stamp: Stamp, overwrite: bool) -> Path | None:
    """Find, in a folder, this image's mask or labels as a person has edited or marked them."""
    is_asked_for = "output" in task.outputs
    if not task.in_folder or (is_asked_for and overwrite):
        return None
    for mask in task.masks():
        is_drawn = not task.outputs.keys().isdisjoint(DRAWINGS) or any(task.drawings_beside(mask))
        matters = is_drawn or (is_asked_for and not is_finished(mask, stamp))
        if not matters or identities([mask]) & identities([task.source]):
            continue
        if why_kept(mask, stamp):
            earlier = stamp_of(mask)  # many editors drop the note
            if earlier.content == stamp.content if earlier else method.fits(task.source, mask):
                return mask
    return None


def _remarks(task: Task, corrected: Path, stamp: Stamp) -> Iterator[str]:
    """Say that a correction stands in for what was asked, and what may not agree with it."""
    drawings = [name for name in DRAWINGS if name in task.outputs]
    if not is_finished(corrected, stamp):
        yield f"{corrected} {why_kept(corrected, stamp)}, so it is kept" + (
            f" and used for the {' and '.join(drawings)}" if drawings else ""
        )
    # Without their options, drawings can only be found under their usual names.
    for path in () if drawings else task.drawings_beside(corrected):
        is_twin = stamp_of(path) == stamp_of(corrected) and not is_changed(corrected)
        if not (is_twin or is_finished(path, _drawn_from(corrected, stamp))):
            yield f"{corrected} was corrected, and {path} may not agree with it"


def _kept(paths: Sequence[Path], stamp: Stamp) -> Iterator[str]:
    """Remark on each of these files that may be someone's work on this image."""
    for path in paths:
        if (stamp_of(path) or stamp).content == stamp.content and (cause := why_kept(path, stamp)):
            yield f"{path} {cause}, so it is kept, though it may not agree with the other outputs"


def _drawn_from(mask: Path, stamp: Stamp) -> Stamp:
    request = digest((stamp.request + _content(mask)).encode())
    return stamp._replace(request=request, marks=stamp.marks | (stamp_of(mask) or stamp).marks)


def _request(method: Method) -> str:
    """Digest all that decides a result, beside the image.

    An option is left out if it has its field's default, as in the notes of every release.
    """
    options = {
        name: _content(value) if isinstance(value, Path) else value
        for name, value in attrs.asdict(method, filter=lambda f, v: f.eq and v != f.default).items()
    }
    return digest(repr((version("graphseg"), type(method).__name__, options)).encode())


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
