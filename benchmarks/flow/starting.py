"""Programs that run in a new process, with an empty cache of compiled code.

python benchmarks/flow/starting.py [--runs N]

This times a user's first minute, beside that of an earlier release. It needs a clone's history.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "0.2.0"
RELEASE_COMMIT = "668cbb2"

FIRST_MINUTE = {
    "the README's first example": "import networkx as nx, graphseg as gs; "
    "from graphseg.costs import cut, volume; cost = cut() / volume() + cut() / ~volume(); "
    "gs.minimize(cost, nx.les_miserables_graph()).verify()",
    "a proved partition": "import networkx as nx, graphseg as gs; "
    "gs.partition(nx.karate_club_graph(), 3)",
}
_PAIR = "import graphseg as gs; graph = gs.as_graph([[0, 1.5], [1.5, 0]]); "
PROGRAMS = {
    "min_cut": _PAIR + "gs.min_cut(graph, 0, 1)",
    "parametric_cut": _PAIR + "gs.parametric_cut(graph, [0, 4], 1)",
    "a first photo": "import skimage.data, graphseg as gs; photo = skimage.data.astronaut(); "
    "gs.figure_ground(photo); gs.segment(photo)",
    **FIRST_MINUTE,
}
NO_PREFETCH = "import graphseg._jit as jit; jit.prefetch = jit.step(lambda array, index: None)\n"


def numbers_from(program, times=1, source=ROOT):
    """Run a program some times with one new cache, and return the numbers that it prints.

    `source` is the folder from which it imports graphseg.
    """
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(source)}
        folder = Path(__file__).parent
        command = [sys.executable, "-c", program]
        outputs = [subprocess.check_output(command, env=env, cwd=folder) for _ in range(times)]
    return [float(word) for output in outputs for word in output.split()]


def seconds(program, times=1, source=ROOT):
    """Return the seconds from the first import to the answer, in each run."""
    timed = (
        f"from time import perf_counter as now; began = now()\n{program}\nprint(now() - began)\n"
        f"assert gs.__file__.startswith({str(source)!r}), gs.__file__"
    )
    return numbers_from(timed, times, source)


def export(commit, folder):
    """Write the package as it was at a commit into a folder."""
    archive = subprocess.check_output(["git", "archive", commit, "graphseg"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def first_minute(runs):
    """Print the best of some first runs, in which the two versions take turns."""
    with tempfile.TemporaryDirectory() as release:
        export(RELEASE_COMMIT, release)
        sources = ROOT, Path(release)
        for source in sources:  # Python's own bytecode, which an installer writes too
            subprocess.check_call([sys.executable, "-m", "compileall", "-q", source / "graphseg"])
        for name, program in FIRST_MINUTE.items():
            times = [[seconds(program, 1, source)[0] for source in sources] for _ in range(runs)]
            now, before = map(min, zip(*times, strict=True))
            print(f"{name:28}{now:.1f} s, in {RELEASE} {before:.1f} s: {now / before:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2)
    first_minute(parser.parse_args().runs)
