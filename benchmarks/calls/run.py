"""Time every public function and command beside its peer, or beside the work that it has to do.

python benchmarks/calls/run.py DATA [WORD ...] [--size small|large] [--page FILE]

Peak memory is read from /proc, so this needs Linux. Run it once to compile, and then to measure.
"""

import argparse
import contextlib
import ctypes
import inspect
import io
import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

# Before NumPy and Numba are loaded, and for the commands' processes too.
os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "NUMBA")})
sys.path += map(str, Path(__file__).parents[1:3])  # for the other benchmarks, and training

import commands  # noqa: F401
import cuts  # noqa: F401
import files  # noqa: F401
import images  # noqa: F401
import solving  # noqa: F401
import theory  # noqa: F401
from parts import seconds
from rows import ROWS, Inputs

import graphseg as gs
from graphseg import cli

# A call is repeated for so many seconds, and at least twice unless it takes longer than LONG.
BRIEF, LONG = 0.1, 1.0
# The other public classes hold results or errors, and do no work when they are made.
WORKING_CLASSES = {"Graph", "BipartiteGraph", "CutClustering"}
HEADER = "| call | input | time | beside | ratio | MB |\n|---|---|--:|---|--:|--:|"
# Runs a script, and then reports its process's memory.
LAUNCHER = """import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
exec(sys.argv.pop(1))"""


def public_names():
    names = WORKING_CLASSES | {f"verify: {method.key}" for method in gs.METHODS}
    for module in gs, gs.costs, gs.metrics, gs.plot, gs.testing:
        prefix = f"{module.__name__}.".removeprefix("graphseg.")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            is_own = function.__module__ == module.__name__ and not name.startswith("_")
            if is_own or name in getattr(module, "__all__", ()):
                names.add(prefix + name)
    with contextlib.redirect_stdout(io.StringIO()) as usage, contextlib.suppress(SystemExit):
        cli.main(["--help"])
    listed = re.findall(r"^    (\w+)", usage.getvalue(), re.MULTILINE)
    assert listed, "the help lists no commands"
    return names | {f"graphseg {command}" for command in listed}


def measure(call):
    """Return the least time in seconds, and by how many megabytes memory rose at its peak."""
    if isinstance(call, list):
        return _measure_process(call)
    times = []
    while sum(times) < BRIEF or (len(times) < 2 and times[0] < LONG):
        # The first of several runs may load code, so memory is that of the second.
        if len(times) < 2:
            ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed pages unseen
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            before = _peak(Path("/proc/self/status").read_text())
        times.append(seconds(call))
        if len(times) <= 2:
            rise = _peak(Path("/proc/self/status").read_text()) - before
    return min(times), rise


def _measure_process(script_and_arguments):
    command, ended = [sys.executable, "-c", LAUNCHER, *map(str, script_and_arguments)], []
    time = seconds(lambda: ended.append(subprocess.run(command, capture_output=True, text=True)))
    if ended[0].returncode:
        raise RuntimeError(ended[0].stderr)
    return time, _peak(ended[0].stderr)


def _peak(status):
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def line(row, inputs):
    calls = row.prepare(inputs)
    (time, memory), (other_time, other_memory) = measure(calls.ours), measure(calls.reference)
    shown = f"{_rounded(time)} s" if time >= 0.9995 else f"{_rounded(1000 * time)} ms"
    cells = row.name, calls.input, shown, row.reference, _rounded(time / other_time)
    return f"| {' | '.join(cells)} | {max(memory, 0):.0f}/{max(other_memory, 0):.0f} |"


def _rounded(number):
    return f"{float(f'{number:.2g}'):,g}"


def refresh(page, lines):
    """Replace each row of a page's tables by the new one of the same call and input."""
    new = {tuple(each.split("|")[1:3]): each for each in lines}
    old = page.read_text().splitlines()
    page.write_text("".join(new.get(tuple(x.split("|")[1:3]), x) + "\n" for x in old))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with bsds/")
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--size", choices=["small", "large"], help="run only inputs of this size")
    parser.add_argument("--page", type=Path, help="also refresh the rows of this Markdown file")
    options = parser.parse_intermixed_args()
    has_row = {name for row in ROWS for name in (row.name, row.name.split(",")[0])}
    if missing := public_names() - has_row:
        sys.exit(f"no row times {', '.join(sorted(missing))}")
    if unknown := [x for x in options.words if not any(x in row.name for row in ROWS)]:
        parser.error(f"no row's name holds {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # the peers' advice on their settings
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        sizes = [options.size] if options.size else ["small", "large"]
        inputs, lines = [Inputs(options.data, Path(folder), x == "large") for x in sizes], []
        for row in ROWS:
            if any(word in row.name for word in options.words or [""]):
                for each in inputs:
                    lines.append(line(row, each))
                    print(lines[-1], flush=True)
    if options.page:
        refresh(options.page, lines)


if __name__ == "__main__":
    main()
