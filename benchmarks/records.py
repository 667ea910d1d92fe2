"""Every instance with a published value: our value, our bound and the time, beside that value.

python benchmarks/records.py DATA [biq_mac qubos gset ...] [--only TEXT ...] [--seconds 20]

Each result is saved, loaded and verified. With --keep, a set or a bisection that is better than the
published one, and than any in benchmarks/solutions, is written there with a side on each line.
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import published
from reporting import chosen, duration, header, parser_of, row, timed, two_digits

import graphseg as gs

SOLUTIONS = Path(__file__).parent / "solutions"
PARTS = {
    "biq_mac": ("maximum cut", published.BIQ_MAC, published.as_quadratic),
    "qubos": ("least xᵀQx", published.QUBOS, published.as_quadratic),
    "gset": ("maximum cut", published.GSET, published.as_quadratic),
    "circuits": ("least cut nets", published.CIRCUITS, published.as_bisection),
    "editing": ("fewest edits, as a formula", published.EDITING, published.as_editing_formula),
    "signed": ("fewest edits, as a signed cut", published.EDITING, published.as_signed_cut),
    "clique": ("most edges among 57 nodes", published.CLIQUE, published.as_densest_set),
}


def through_a_file(result):
    """Return the seconds to load and verify a saved result, and the file's kilobytes."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(path := Path(folder, "proof.npz"))
        _, seconds = timed(lambda: gs.load(path).verify())
        return seconds, path.stat().st_size / 1000


def keep_if_best(name, result, sign):
    path = SOLUTIONS / f"{name}.part.gz"
    sides = result.mask if sign < 0 else result.labels
    if not path.exists() or result.value < result.problem.value(np.loadtxt(path, int)):
        np.savetxt(path, sides, "%d")


def table(options, title, instances, pose):
    header(title, "nodes", "published", "graphseg", "bound", "time", "check", "file")
    for file, (value, is_optimal) in chosen(options, instances):
        name = file.removesuffix(".txt").removesuffix(".sparse")
        solve, sign = pose(options.data, file)
        result, seconds = timed(solve, time_limit=options.seconds)
        checking, kilobytes = through_a_file(result)

        gain = sign * value - result.value
        assert not (is_optimal and gain > 0) and result.lower_bound <= sign * value
        ours = f"{sign * result.value:,.0f}" + (" (better)" * (gain > 0) + " (worse)" * (gain < 0))
        if result.guarantee is gs.Guarantee.BOUNDED:  # every cost here is a whole number
            bound = f"{sign * math.ceil(result.lower_bound):,}"
        else:
            bound = "proved" if result.guarantee is gs.Guarantee.EXACT else "none"
        listed = f"{value:,}" + "\\*" * is_optimal
        times = duration(seconds), duration(checking)
        size = (
            f"{two_digits(kilobytes)} kB"
            if kilobytes < 1000
            else f"{two_digits(kilobytes / 1000)} MB"
        )
        row(name, f"{result.graph.n_nodes:,}", listed, ours, bound, *times, size)
        if options.keep and gain > 0:
            keep_if_best(name, result, sign)


if __name__ == "__main__":
    parser = parser_of(__doc__, PARTS)
    parser.add_argument("--seconds", type=float, default=20.0, help="the time limit of each run")
    parser.add_argument("--keep", action="store_true", help="keep what beats a published value")
    parsed = parser.parse_intermixed_args()
    for part in parsed.parts or PARTS:
        table(parsed, *PARTS[part])
