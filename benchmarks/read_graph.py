"""Time and memory to read a large edge list, beside pandas with SciPy.

    python benchmarks/read_graph.py FOLDER [--edges 10000000]

The files are written to FOLDER if they are not there. Each read has a process of its own. The peer
does the same work: it reads the table, numbers the names and adds repeated edges into a matrix.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

# A header and a row. There is one node for every ten edges, and the ends are random.
FORMS = {
    "numbers.txt": ("", "{} {}\n"),
    "names.csv": ("source,target,weight\n", "user{},user{},{!r}\n"),
    "repeats.txt.gz": ("", ""),
}


def write(path, n_edges):
    header, row = FORMS[path.name.partition("-")[2]]
    if not row:  # one short row, repeated: a small file that unpacks to a large one
        path.write_bytes(gzip.compress(b"a b\n" * 7 * n_edges))
        return
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(header)
        for size in np.diff(np.linspace(0, n_edges, 21, dtype=int)):
            ends = rng.integers(n_edges // 10, size=(2, size)).tolist()
            file.writelines(map(row.format, *ends, rng.random(size).tolist()))


def graphseg(path):
    import graphseg as gs

    graph = gs.read_graph(path)
    return graph.n_nodes, graph.n_edges, graph.weights.sum()


def pandas(path):
    import pandas as pd
    from scipy import sparse

    table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_csv(path, sep=" ", header=None)
    codes, names = pd.factorize(pd.concat([table.iloc[:, 0], table.iloc[:, 1]]))
    tails, heads = codes.reshape(2, -1)
    weights = table.get("weight", np.ones(len(table)))
    ends = np.minimum(tails, heads), np.maximum(tails, heads)
    matrix = sparse.csr_array((weights, ends), shape=(len(names), len(names)))
    return len(names), matrix.nnz, matrix.sum()


def measure(reader, path):
    """Return the seconds, imports included, the peak gigabytes and what was read."""
    command = [sys.executable, __file__, str(path), "--only", reader]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--files", nargs="*", default=list(FORMS), choices=list(FORMS))
    parser.add_argument("--only", choices=["graphseg", "pandas"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        start = time.perf_counter()
        found = {"graphseg": graphseg, "pandas": pandas}[options.only](options.folder)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(time.perf_counter() - start, peak, *found)
        return
    print("| file | graphseg | pandas and SciPy | time ratio | memory ratio |\n" + "|---" * 5 + "|")
    for name in options.files:
        path = options.folder / f"{options.edges}-{name}"
        if not path.exists():
            write(path, options.edges)
        ours, theirs = measure("graphseg", path), measure("pandas", path)
        np.testing.assert_allclose(ours[2:], theirs[2:], rtol=1e-9)
        costs = (f"{seconds:.1f} s, {peak:.2f} GB" for seconds, peak, *_ in (ours, theirs))
        ratios = (f"{ours[i] / theirs[i]:.2f}" for i in (0, 1))
        print("|", " | ".join([name, *costs, *ratios]), "|", flush=True)


if __name__ == "__main__":
    main()
