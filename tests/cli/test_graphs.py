import csv
import io
import subprocess
import sys

import attrs
import pytest

import graphseg as gs
from graphseg.cli import main
from graphseg.costs import named

DIMACS = f"p max 3 2\nn 1 s\nn 3 t\na 1 2 {2**54}\na 2 3 {2**53 + 1}\n"
TRIANGLES = """from,to,weight
007,7,5
7,NA,5
NA,007,5
NA,=1+1,1
=1+1,"é,x",5
"é,x",-3,5
-3,=1+1,5
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flow.max").write_text(DIMACS)
    (tmp_path / "links.csv").write_text(TRIANGLES, encoding="utf-8")
    (tmp_path / "km.csv").write_text("from,to,km\na,b,3\n")


def test_maxflow_prints_the_exact_value():
    done = subprocess.run(
        [sys.executable, "-m", "graphseg", "maxflow", "flow.max"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{2**53 + 1}\n", "")


def test_maxflow_takes_any_graph_and_writes_the_cut(tmp_path, capsys):
    assert main(["maxflow", "links.csv", "--source", "7", "--sink=-3", "--cut", "cut.csv"]) == 0
    assert capsys.readouterr().out == "1\n"
    rows = (tmp_path / "cut.csv").read_text(encoding="utf-8").splitlines()
    assert rows[:5] == ["node,side", "007,source", "7,source", "NA,source", "'=1+1,sink"]


def test_numbers_that_are_not_used_as_weights_are_mentioned(tmp_path, capsys):
    gml = "graph [ directed 1 node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 km 9 ] ]"
    (tmp_path / "a.gml").write_text(gml)
    command = ["maxflow", "a.gml", "--source", "1", "--sink", "2"]
    assert main(command) == 0
    assert "'km'" in capsys.readouterr().err
    assert main([*command, "--weight", "km"]) == 0
    assert capsys.readouterr() == ("9\n", "")


@pytest.mark.parametrize("cost", ["ncut", "ratio-cut", "conductance", "within_ncut"])
def test_partition_keeps_names_and_defuses_formulas(capsys, cost):
    assert main(["partition", "links.csv", "-k", "2", "--cost", cost]) == 0
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["node", "cluster"]
    clusters = {frozenset(node for node, each in rows if each == cluster) for cluster in "01"}
    assert clusters == {frozenset({"007", "7", "NA"}), frozenset({"'=1+1", "é,x", "-3"})}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("partition absent.csv -k 2 -o out.csv", "absent.csv: No such file"),
        ("partition km.csv -k 2 -o out.csv", "may be weights; say "),
        ("partition links.csv -k 7 -o out.csv", "links.csv: "),
        ("partition flow.max -k 2 --delimiter ,", "'delimiter' does not apply"),
        ("partition links.csv -k 2 --cost cut-ratio:a,b", "no numeric edge attribute 'a'"),
        ("partition links.csv -k 2 -o ./links.csv", "never overwritten"),
        ("partition links.csv -k 2 -o links.csv/out.csv", "links.csv/out.csv: "),
        ("partition links.csv -o out.csv", "as modularity can; say -k"),
        ("partition links.csv --imbalance 0.03", "say -k"),
        ("partition links.csv -k 2 --imbalance -1", "imbalance must be"),
        ("partition links.csv -k 2 --time-limit nan", "time_limit must be"),
        ("partition links.csv -k 2 --node-weight age", "--imbalance"),
        ("partition links.csv -k 2 -o links.part.2", "numbered from 0 or 1"),
        ("maxflow links.csv", "--source"),
        ("maxflow flow.max --sink 9", "unknown node"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(tmp_path, capsys, command, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_partition_drops_directions_and_says_so(tmp_path, capsys):
    (tmp_path / "web.txt").write_text("# Directed graph\n1 2\n2 1\n2 3\n3 4\n4 3\n")
    for options, is_told in ([], True), (["--undirected"], False):
        assert main(["partition", "web.txt", "-k", "2", *options]) == 0
        out, err = capsys.readouterr()
        assert out.split() == ["node,cluster", "1,0", "2,0", "3,1", "4,1"]
        assert ("directions were dropped" in err) == is_told


def test_a_cost_takes_attribute_names_and_the_ends_can_be_named(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("note,p,q,gap,km\nx,a,b,1,9\nx,b,c,1,1\nx,c,d,9,1\n")
    command = ["partition", "a.csv", "-k", "2", "--ends", "p", "q", "--unweighted", "--cost"]
    for cost, clusters in ("cut-ratio:gap,km", "0111"), ("cut-ratio:km,gap", "0001"):
        assert main([*command, cost]) == 0
        assert "".join(row[-1] for row in capsys.readouterr().out.split()[1:]) == clusters


def test_a_new_named_cost_needs_no_change_to_the_command(monkeypatch):
    seen = []

    def scaled(factor=1):
        seen.append(factor)
        return factor * named.ncut()

    scaled.__module__ = named.__name__
    monkeypatch.setattr(named, "scaled", scaled, raising=False)
    assert main(["partition", "links.csv", "-k", "2", "--cost", "scaled:0.5"]) == 0
    assert seen == [0.5]


@pytest.mark.parametrize(
    ("cost", "cause"),
    [("cut-ratio", "cut-ratio:A,B"), ("ncut:2", "expected ncut"), ("x", "closure")],
)
def test_a_bad_cost_shows_what_is_expected(capsys, cost, cause):
    with pytest.raises(SystemExit):
        main(["partition", "links.csv", "-k", "2", "--cost", cost])
    assert cause in capsys.readouterr().err


def test_maxflow_takes_capacities_before_weights(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("from,to,weight,capacity\ns,t,2,7\n")
    for options, value in ([], "7\n"), (["--weight", "weight"], "2\n"):
        assert main(["maxflow", "a.csv", "--source", "s", "--sink", "t", *options]) == 0
        assert capsys.readouterr().out == value


def test_imbalance_weighs_a_files_nodes_and_reports_on_standard_error(tmp_path, capsys):
    (tmp_path / "path.graph").write_text("5 4 010\n4 2\n1 1 3\n1 2 4\n1 3 5\n1 4\n")
    assert main(["partition", "path.graph", "-k", "2", "--imbalance", "0", "-o", "p.part.2"]) == 0
    assert (tmp_path / "p.part.2").read_text() == "0\n1\n1\n1\n1\n"
    summary = "graphseg: path.graph: 2 clusters, cut 1, balance 1.000; cost 1, EXACT\n"
    assert capsys.readouterr() == ("", summary)


def test_bare_labels_are_in_the_order_of_the_nodes_numbers(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("3 1\n1 4\n4 3\n4 0\n0 2\n2 5\n5 0\n")
    assert main(["partition", "a.txt", "--cost", "modularity", "--output-format", "metis"]) == 0
    labels = capsys.readouterr().out.split()
    assert [label == labels[0] for label in labels] == [True, False, True, False, False, True]


def test_correlation_clustering_of_a_column_of_signs(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("from,to,sign\na,b,1\nb,c,-1\nc,d,1\nd,e,-1\ne,a,-1\n")
    assert main(["partition", "a.csv", "--unweighted", "--cost", "cut:sign"]) == 0
    out, err = capsys.readouterr()
    assert out.split()[1:] == ["a,0", "b,0", "c,1", "d,1", "e,2"]
    assert "cost -3, EXACT" in err


# Cut-net splits the first hyperedge in three, and connectivity cuts the next two instead.
CIRCUIT = "4 6 1\n6 1 2 3 4\n1 3 5\n1 4 6\n18 1 2\n"


@pytest.mark.parametrize(
    ("options", "summary"),
    [
        ("a.hgr", "cut-net 8, connectivity 8, balance 1.000; cost 8"),
        ("a.hgr --cost connectivity --imbalance 0", "cut-net 8, connectivity 8"),
        ("a.hgr --cost cut-net --imbalance 0", "cut-net 6, connectivity 12, balance 1.000; cost 6"),
        ("a.txt --format hmetis --unweighted", "cut-net 1, connectivity 2"),
    ],
)
def test_a_hypergraph_is_partitioned(tmp_path, capsys, options, summary):
    for name in "a.hgr", "a.txt":
        (tmp_path / name).write_text(CIRCUIT)
    assert main(["partition", *options.split(), "-k", "3", "-o", "a.part.3"]) == 0
    assert summary in capsys.readouterr().err
    assert sorted((tmp_path / "a.part.3").read_text().split()) == list("001122")


def test_the_node_weights_of_a_hypergraph_are_balanced(tmp_path, capsys):
    (tmp_path / "a.hgr").write_text("2 4 11\n3 1 2 3\n5 3 4\n1\n1\n2\n4\n")
    assert main(["partition", "a.hgr", "-k", "2", "--imbalance", "0"]) == 0
    assert capsys.readouterr().out.split() == ["node,cluster", "1,0", "2,0", "3,0", "4,1"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("partition a.hgr -k 2 --cost ncut", "cut-net or connectivity"),
        ("partition a.hgr -k 2 --weight km", "do not apply to a hypergraph"),
        ("partition a.hgr -k 2 --header", "does not apply to the format hmetis"),
        ("partition links.csv -k 2 --cost cut-net", "is for a hypergraph"),
        ("maxflow a.hgr --source 1 --sink 2", "a flow needs a graph"),
    ],
)
def test_graphs_and_hypergraphs_are_not_mixed_up(tmp_path, capsys, command, cause):
    (tmp_path / "a.hgr").write_text(CIRCUIT)
    assert main(command.split()) == 1
    assert cause in capsys.readouterr().err


def test_partition_passes_its_jobs_on_and_writes_the_best_so_far_after_ctrl_c(
    tmp_path, monkeypatch, capsys
):
    partition = gs.partition

    def interrupted(*arguments, **options):
        assert options["n_jobs"] == -1
        raise gs.Interrupted(partition(*arguments, **options))

    assert main(["partition", "links.csv", "-k", "2", "-o", "whole.csv"]) == 0
    monkeypatch.setattr(gs, "partition", interrupted)
    assert main(["partition", "links.csv", "-k", "2", "-o", "best.csv", "--jobs", "-1"]) == 130
    assert (tmp_path / "best.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert capsys.readouterr().err.endswith("EXACT\ngraphseg: interrupted\n")


def test_a_saved_partition_is_verified(capsys):
    arguments = ["partition", "links.csv", "--imbalance", "0", "--shares", "1,2", "--save"]
    assert main([*arguments, "out/proof.npz"]) == 0
    capsys.readouterr()
    assert main(["verify", "out/proof.npz"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "graph:       6 nodes, 7 edges",
        "cost:        cut subject to size ≤ 4",
        "part 0:      size ≤ 2",
        "part 1:      size ≤ 4",
        "among:       all partitions into 2 clusters",
        "answer:      2 clusters",
        "value:       10.0",
        "lower bound: 10.0",
        "claimed:     EXACT",
        "VERIFIED: the value and the lower bound hold, so the answer is optimal.",
    ]
    assert main([*arguments, "links.csv"]) == main([*arguments, "km.csv"]) == 1
    assert "must end in .npz" in capsys.readouterr().err


def test_verify_says_what_fails_and_what_only_the_file_defines(capsys):
    impostor = gs.costs.atom("cut\x1b[2J", lambda graph: gs.costs.Form(nodes=1))
    solution = gs.minimize(impostor, gs.read_graph("links.csv"), include=["7"])
    attrs.evolve(solution, value=0.5, lower_bound=0.5).save("proof.npz")
    assert main(["verify", "proof.npz"]) == 1
    printed = capsys.readouterr().out
    assert "own atoms:   cut [2J (defined by their terms in the file)" in printed
    assert "with 1 node fixed" in printed
    assert printed.endswith("NOT VERIFIED: 0.5 is not the cost of the result.\n")

    gs.n_best(gs.costs.ncut(), solution.graph, 2)[1].save("second.npz")
    assert main(["verify", "second.npz"]) == 0
    printed = capsys.readouterr().out
    assert "except 1 earlier set" in printed
    assert "optimal" not in printed

    assert main(["verify", "links.csv"]) == 1
    assert "links.csv: this is no result" in capsys.readouterr().err
