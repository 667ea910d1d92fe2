"""Whatever happens to a file, it is refused with a clear error, or what it verifies is true."""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg import testing

KEPT = sorted((Path(__file__).parents[1] / "tests/solve/saved").glob("*/*.npz"))
# These verify at once. A forged file has no limit on the time that its check takes.
QUICK = [path for path in KEPT if path.stem.startswith("small")]
BODY = ("manifest", "bool", "float64", "int64", "uint16", "uint32", "uint8")
ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 2**31, 2**70, 0.5, 1e308, "", "+", [], [0], {}]
ODD_VALUES += [{"infinity": 1}, {"infinity": -1}, {"fraction": [1, 0]}, {"array": ["bool", 0, [0]]}]
ODD_NUMBERS = {"float64": [np.nan, np.inf, -np.inf, -1, 0, 1e308], "int64": [-2, -1, 0, 1, 2**40]}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "proof.npz"


def places_in(value):
    """Yield each container of a manifest with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def least_by_trying_all(problem):
    n_nodes = problem.graph.n_nodes
    n_labels = 2 if problem.is_set else problem.n_parts or n_nodes
    labellings = map(np.array, itertools.product(range(n_labels), repeat=n_nodes))
    return min(map(problem.value, filter(problem.admits, labellings)))


@given(st.sampled_from(KEPT), st.data())
def test_damaged_bytes_are_refused_or_change_nothing(file, kept, data):
    contents = bytearray(kept.read_bytes())
    at = data.draw(st.integers(0, len(contents) - 1))
    n_lost = data.draw(st.sampled_from([0, 1, 8, len(contents)]))
    contents[at : at + n_lost] = data.draw(st.binary(max_size=8))
    file.write_bytes(contents)
    try:
        loaded = gs.load(file)
    except ValueError as error:
        assert "this is no result that graphseg can read" in str(error)
    else:
        loaded.save(file)
        gs.load(kept).save(file.with_name("whole.npz"))
        assert (np.load(file)["sha256"] == np.load(file.with_name("whole.npz"))["sha256"]).all()


@settings(max_examples=4 * settings().max_examples)
@given(st.sampled_from(QUICK), st.data())
def test_a_forgery_is_refused_or_is_true(file, kept, data):
    members = dict(np.load(kept))
    manifest = json.loads(members["manifest"].tobytes())
    pool = data.draw(st.sampled_from([None, *(name for name in ODD_NUMBERS if members[name].size)]))
    if pool is None:
        container, key = data.draw(st.sampled_from(list(places_in(manifest))))
        container[key] = data.draw(st.sampled_from(ODD_VALUES))
    else:
        at = data.draw(st.integers(0, len(members[pool]) - 1))
        members[pool][at] = data.draw(st.sampled_from(ODD_NUMBERS[pool]))
    members["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    members["lengths"] = np.array([len(members[name]) for name in BODY])
    digest = hashlib.sha256(b"".join(members[name].tobytes() for name in BODY)).digest()
    np.savez(file, **members | {"sha256": np.frombuffer(digest, np.uint8)})

    try:
        loaded = gs.load(file)
        with np.errstate(all="ignore"):
            loaded.verify()
    except ValueError as error:
        assert isinstance(error, gs.CertificateError) or "this is no result" in str(error)
    else:
        if type(loaded) in (gs.Solution, gs.Partition):
            least = least_by_trying_all(loaded.problem)
            assert loaded.lower_bound <= least + 1e-9 * abs(least)


@settings(max_examples=settings().max_examples // 2)
@given(testing.costs(), testing.graphs(max_nodes=7))
def test_any_cost_comes_back_with_the_same_values(file, cost, graph):
    try:
        solution = gs.minimize(cost, graph)
    except ValueError:  # there is no set with a finite cost
        return
    solution.save(file)
    loaded = gs.load(file)
    loaded.verify()
    for mask in map(np.array, itertools.product([False, True], repeat=graph.n_nodes)):
        assert loaded.problem.value(mask) == solution.problem.value(mask)
