"""Rows for results as files, beside a pickle that is compressed as much."""

import gzip
import pickle

from rows import Calls, nodes, row

import graphseg as gs
from graphseg.costs import cut, mass

# The level of zlib that NumPy's archives have.
LEVEL = 6


def _solution(inputs):
    return gs.minimize(cut() + mass(inputs.grid.unary), inputs.grid.graph())


def _pickled(solution, file):
    file.write_bytes(gzip.compress(pickle.dumps(solution), LEVEL))


@row("Result.save", "a gzipped pickle")
def _(inputs):
    solution, file = _solution(inputs), inputs.folder / "result"
    calls = lambda: solution.save(file), lambda: _pickled(solution, file)
    return Calls(nodes(solution.graph), *calls)


@row("load", "a gzipped pickle")
def _(inputs):
    solution = _solution(inputs)
    solution.save(ours := inputs.folder / "result.npz")
    _pickled(solution, theirs := inputs.folder / "result.gz")
    calls = lambda: gs.load(ours), lambda: pickle.loads(gzip.decompress(theirs.read_bytes()))
    return Calls(nodes(solution.graph), *calls)
