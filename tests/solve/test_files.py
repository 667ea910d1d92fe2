"""Results as files: what comes back, what is refused, and the files of earlier releases."""

import datetime
import hashlib
import io
import json
import pickle
import zipfile
from fractions import Fraction
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs
from graphseg.costs import cut, mass, size, volume
from graphseg.costs.operators import OPERATORS
from graphseg.solve.files import archive, records
from graphseg.solve.files.contents import CERTIFICATES
from graphseg.solve.files.expressions import MAKERS

KEPT = Path(__file__).parent / "saved"
PATH = nx.path_graph(6)
UNARY = np.random.default_rng(0).normal(size=(6, 3))
TABLE = [[0, 1, np.inf], [2, 0, 1], [4, 1, 0]]
BODY = ("manifest", "bool", "float64", "int64", "uint16", "uint32", "uint8")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "proof.npz"


def through(file, result):
    result.save(file)
    return gs.load(file)


def rewrite(file, change, is_signed=True):
    """Change a file's manifest and arrays as a careful forger would, by the format's page alone."""
    members = dict(np.load(file))
    manifest = json.loads(members["manifest"].tobytes())
    change(manifest, members)
    members["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    members["lengths"] = np.array([len(members[name]) for name in BODY])
    if is_signed:
        digest = hashlib.sha256(b"".join(members[name].tobytes() for name in BODY)).digest()
        members["sha256"] = np.frombuffer(digest, np.uint8)
    np.savez(file, **members)


def numbers(members, reference):
    name, start, shape = reference["array"]
    return members[name][start : start + np.prod(shape)]


def kinds_in(value):
    if isinstance(value, dict):
        return kinds_in(tuple(value.values()))
    own = {type(value)} if hasattr(value, "_fields") else set()
    return own.union(*map(kinds_in, value)) if isinstance(value, tuple) else own


# ---- What comes back

RESULTS = {
    "seeds": lambda: gs.minimize(cut() / size(), PATH, include=[1], exclude=[4]),
    "the whole graph": lambda: gs.minimize(size() / costs.within(), PATH, proper=False),
    "every operator": lambda: gs.minimize(
        costs.maximum(costs.sqrt(cut()), costs.log(~volume(loops_twice=True))) ** 1.5
        + costs.minimum(abs(size() - 2) ** 2, costs.xlogx(size())) / (3 * mass(range(1, 7))),
        PATH,
    ),
    "every constraint": lambda: gs.minimize(
        cut().subject_to(
            size() == 3,
            volume() >= 2,
            ~costs.connected(),
            costs.together([0, 1]),
            costs.apart(0, 5),
        ),
        PATH,
    ),
    "a lambda in a penalty": lambda: gs.minimize(
        costs.hypercut([[0, 1, 2], [2, 3, 4, 5]], penalty=lambda k, n: k * (n - k)) / size(), PATH
    ),
    "an improved set": lambda: gs.improve(costs.ncut(), PATH, [0]),
    "the third best": lambda: gs.n_best(costs.ncut(), PATH, 3)[2],
    "a set of a chain": lambda: gs.chain(cut() / size(), PATH, exclude=[5])[0],
    "named labels": lambda: gs.partition(PATH, seeds={0: "left", 3: "=mid", 5: "right"}),
    "two named labels": lambda: gs.partition(PATH, seeds={0: 7, 5: "b"}),
    "two parts": lambda: gs.partition(PATH, 2),
    "one part": lambda: gs.partition(PATH, 1),
    "any number": lambda: gs.partition(PATH, cost=costs.modularity()),
    "the number of the start": lambda: gs.partition(PATH, start=[0, 0, 1, 1, 2, 2]),
    "shares": lambda: gs.partition(PATH, imbalance=0, shares=[3, 1, 2]),
    "two shares": lambda: gs.partition(PATH, imbalance=0, shares=[1, 2]),
    "a table": lambda: gs.partition(nx.DiGraph(PATH), unary=UNARY, pairwise=TABLE, seeds={0: 2}),
    "more labels than nodes": lambda: gs.partition(nx.path_graph(2), unary=UNARY[:2]),
    "over parts": lambda: gs.partition(
        PATH, 3, cost=costs.max_over_parts(size()) + costs.sum_over_parts(~cut()) ** 2
    ),
    "nets": lambda: gs.partition(PATH, 3, cost=costs.connectivity([[0, 1, 5], [2, 3]])),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_whole(name, file):
    result = RESULTS[name]()
    loaded = through(file, result)
    loaded.verify()
    assert (repr(loaded), repr(loaded.problem)) == (repr(result), repr(result.problem))
    for field in "value", "lower_bound", "method", "proof":
        assert getattr(loaded, field) == getattr(result, field)
    answer = "mask" if isinstance(result, gs.Solution) else "labels"
    assert getattr(loaded, answer).tolist() == getattr(result, answer).tolist()
    assert loaded.problem.features == result.problem.features

    # The problem is the same on other labels too.
    n_labels = 2 if result.problem.is_set else result.problem.n_parts or 6
    for labels in np.random.default_rng(0).integers(n_labels, size=(20, result.graph.n_nodes)):
        assert loaded.problem.admits(labels) == result.problem.admits(labels)
        if result.problem.admits(labels):
            assert loaded.problem.value(labels) == result.problem.value(labels)

    saved_once = np.load(file)["sha256"]
    loaded.save(file)
    assert np.array_equal(np.load(file)["sha256"], saved_once)


def test_names_and_attributes_keep_their_types(file):
    names = [7, "7", 7.5, (7, ("é\ud800", None)), frozenset({1, "a"}), b"\0", 2**70, np.inf, False]
    names.append(Fraction(1, 3))
    graph = nx.path_graph(names)
    nx.set_edge_attributes(graph, 2**60 + 1, "length")
    nx.set_node_attributes(graph, 0.1, "area")
    nx.set_node_attributes(graph, "=cmd", "note")
    result = gs.minimize((cut() / mass("area")).subject_to(costs.apart(7, b"\0")), graph)
    loaded = through(file, result)
    loaded.verify()
    assert [(type(x), x) for x in loaded.graph.nodes] == [(type(x), x) for x in names]
    assert nx.utils.graphs_equal(loaded.graph.to_networkx(), result.graph.to_networkx())
    assert loaded.graph.edge_attributes["length"].tolist() == [2**60 + 1] * 9
    assert loaded.graph.node_text["note"].tolist() == ["=cmd"] * 10


def test_an_atom_is_saved_as_it_was_evaluated(file):
    rng = np.random.default_rng(0)
    noise = costs.atom("cut", lambda graph: costs.Form(nodes=rng.random(graph.n_nodes)))
    loaded = through(file, gs.minimize(cut() - noise, PATH))
    loaded.verify()
    with pytest.raises(ValueError, match="only on the graph of that result"):
        gs.evaluate(loaded.problem.cost, nx.cycle_graph(6), [0])


def test_a_function_leaves_the_answer_and_no_proof(file):
    is_odd = costs.from_function(lambda _, mask: mask.sum() % 2) == 1
    result = gs.minimize(costs.ncut().subject_to(is_odd), PATH, include=[0])
    assert result.guarantee is gs.Guarantee.EXACT
    loaded = through(file, result)
    assert (loaded.nodes, loaded.value, loaded.unchecked_bound) == ({0, 1, 2}, 0.4, 0.4)
    assert loaded.guarantee is gs.Guarantee.HEURISTIC
    with pytest.raises(gs.CertificateError, match="no cost to check"):
        loaded.verify()
    assert repr(through(file, loaded)) == repr(loaded)


def test_a_certificate_of_a_users_class_is_left_out_with_a_warning(file):
    class Trusted:
        supports = ~gs.Feature(0)

        def check(self, problem, claim):
            """Accept any claim."""

    result = attrs.evolve(gs.minimize(cut(), PATH), certificate=Trusted())
    with pytest.warns(UserWarning, match="cannot hold a Trusted") as caught:
        loaded = through(file, result)
    assert caught[0].filename == __file__
    assert (loaded.guarantee, loaded.unchecked_bound) == (gs.Guarantee.HEURISTIC, 1)
    loaded.verify()


def test_a_formula_too_long_to_print_is_saved(file):
    cost = cut()
    for _ in range(60):
        cost = cost + cost
    assert through(file, gs.minimize(cost, PATH)).value == 2**60


def test_every_operator_can_be_saved():
    assert set(OPERATORS) - set(MAKERS) == {"where"}  # which only slacks use


# ---- Whole or not at all


def test_a_failure_leaves_the_old_file(file, monkeypatch):
    result = gs.minimize(cut(), PATH)
    result.save(file)
    before = file.read_bytes()
    dates = nx.path_graph([datetime.date(2020, 1, day) for day in (1, 2, 3)])
    with pytest.raises(ValueError, match=r"cannot hold the name datetime\.date"):
        gs.minimize(cut(), dates).save(file)

    def fill_the_disk(draft, **_):
        draft.write(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        result.save(file)
    monkeypatch.setattr(records, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="more than the limit"):
        result.save(file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]


# ---- What is refused


def test_other_files_are_refused(file):
    with pytest.raises(FileNotFoundError):
        gs.load(file)
    for contents in b"", b"1 2\n", pickle.dumps(gs.minimize(cut(), PATH)):
        file.write_bytes(contents)
        with pytest.raises(ValueError, match=r"proof\.npz: this is no result.*not a zip"):
            gs.load(file)
    np.savez(file, version=1, weights=np.ones(3))
    with pytest.raises(ValueError, match="an archive of something else"):
        gs.load(file)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"version": np.array([2])}, "version 2, and this graphseg reads 1"),
        ({"extra": np.zeros(1)}, "members must be just"),
        ({"float64": np.array([print], object)}, "member float64 is not"),
        ({"uint8": np.zeros(10**7, np.uint8)}, "member uint8 is not"),
        ({"lengths": np.array([2**40, 0, 0, 0, 0, 0, 0])}, "limit of 128 MiB"),
        ({"lengths": np.array([9, 0, 2**62, 0, 0, 0, 0])}, "limit of 4 GiB"),
        ({"lengths": np.array([9, 0, 2**62, -(2**62), 0, 0, 0])}, "negative length"),
    ],
)
def test_a_member_that_was_replaced_is_refused(members, message, file):
    gs.minimize(cut(), PATH).save(file)
    np.savez_compressed(file, **{**np.load(file), **members})
    with pytest.raises(ValueError, match=message):
        gs.load(file)


def test_a_header_that_states_a_huge_array_is_refused_before_any_is_made(file):
    gs.minimize(cut(), PATH).save(file)
    with zipfile.ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()}
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (2**50,)}
    )
    with zipfile.ZipFile(file, "w") as new:
        for name, contents in (members | {"uint8.npy": header.getvalue()}).items():
            new.writestr(name, contents)
    with pytest.raises(ValueError, match="member uint8 is not"):
        gs.load(file)


def test_any_change_fails_the_checksum(file):
    gs.minimize(cut(), PATH).save(file)
    rewrite(file, lambda manifest, _: manifest.update(cost_text="ncut"), is_signed=False)
    with pytest.raises(ValueError, match="changed after it was saved"):
        gs.load(file)


def lighten_an_edge(manifest, members):
    numbers(members, manifest["graph"]["weights"])[0] = 0


def free_the_seeds(manifest, members):
    numbers(members, manifest["answer"]["fixed"])[:] = -1


@pytest.mark.parametrize(
    "change",
    [
        lighten_an_edge,
        free_the_seeds,
        lambda manifest, _: manifest.update(value=0.2, lower_bound=0.2),
        lambda manifest, _: manifest["entries"][1].update(name="volume"),
    ],
)
def test_a_forgery_with_a_right_checksum_fails_to_verify(change, file):
    gs.minimize(cut() / size(), PATH, exclude=[0, 1]).save(file)
    rewrite(file, lambda *_: None)
    gs.load(file).verify()
    if change is lighten_an_edge:  # of which the set now has a cheaper rival
        gs.minimize(costs.ncut(), PATH).save(file)
    rewrite(file, change)
    with pytest.raises(gs.CertificateError):
        gs.load(file).verify()


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["record"], "Popen", "unknown kind 'Popen'"),
        (["value"], "0", "field value of a SavedResult has the wrong type"),
        (["value"], np.nan, "NaN, which is no JSON"),
        (["lower_bound"], 99, "below its lower bound"),
        (["certificate"], None, "has no certificate"),
        (["certificate"], {"record": "Constant", "value": 1}, "field certificate"),
        (["certificate"], {"record": "MinCut"}, "just the fields cut"),
        (["cost"], -1, "entry -1 is no cost"),
        (["entries", 0], {"record": "Applied", "symbol": "abs", "operands": [0]}, "before it"),
        (["entries", 1], {"record": "Applied", "symbol": "eval", "operands": []}, "operator"),
        (["graph", "nodes"], {"range": [0, 10**8, 1]}, "not one for 100,000,000 nodes"),
        (["graph", "tails"], {"array": ["int64", 0, [10**12]]}, "numbers that it lacks"),
        (["graph", "tails"], {"array": ["int64", 0, [10**10, 0]]}, "numbers that it lacks"),
        (["answer", "unary"], {"array": ["int64", 0, [6, 3]]}, "field unary"),
        (["answer", "n_parts"], 10**9, "3 labels"),
        (["answer", "names"], [0, 1, 1], "one name"),
        (["answer", "label_limits"], [[0]], "number of clusters"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_refused(path, value, message, file):
    def change(manifest, _):
        *outer, last = path
        for key in outer:
            manifest = manifest[key]
        manifest[last] = value

    gs.partition(PATH, unary=UNARY, cost=2 * cut()).save(file)
    rewrite(file, change)
    with pytest.raises(ValueError, match=message):
        gs.load(file)


# ---- The files of earlier releases. None of these may be deleted or written again.


@pytest.mark.parametrize("path", sorted(KEPT.glob("*/*.npz")), ids=lambda path: path.stem)
def test_a_kept_file_opens_and_verifies(path):
    value, lower_bound = json.loads((path.parent / "claims.json").read_text())[path.stem]
    loaded = gs.load(path)
    assert (loaded.value, loaded.lower_bound) == (value, lower_bound)
    if path.stem != "function":  # which has no cost to check
        loaded.verify()


def test_each_kind_of_record_is_in_a_kept_file():
    kept = [records.decoded(archive.read_archive(path)) for path in KEPT.glob("*/*.npz")]
    assert kinds_in(tuple(kept)) == set(records.record_kinds().values())


def test_no_field_is_named_like_a_kind_of_json_object():
    keys = {"record", "array", "mapping", "fraction", "infinity", "range", "set", "bytes"}
    assert not any(keys & set(kind._fields) for kind in records.record_kinds().values())


def test_each_certificate_can_be_saved():
    classes = {kind for kind in tuple.__subclasses__() if kind.__module__.startswith("graphseg.")}
    assert {kind for kind in classes if hasattr(kind, "supports") and hasattr(kind, "check")} == {
        *CERTIFICATES
    }
