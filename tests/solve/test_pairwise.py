"""A table of costs between labels: its input, its methods, and what is refused."""

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg.costs import apart, connected, cut, ncut, size, together
from graphseg.solve.core.features import Feature
from graphseg.solve.methods.pairwise.check_messages import Messages

STEPS = abs(np.subtract.outer(range(6), range(6)))
TRUNCATED = STEPS.clip(max=2)
PATH = nx.path_graph(3)


def only(key):
    return [method for method in gs.METHODS if method.key == key]


def noisy_grid(side=16):
    rng = np.random.default_rng(0)
    graph = gs.as_graph(nx.grid_2d_graph(side, side))
    return graph.with_weights(rng.random(graph.n_edges)), 3 * rng.random((side**2, 6))


def solved(graph, **options):
    result = gs.partition(graph, **options)
    result.verify()
    return result


def gap(result):
    return (result.value - result.lower_bound) / abs(result.value)


def test_an_edge_pays_for_the_labels_at_its_tail_and_its_head():
    graph = nx.DiGraph([(0, 1, {"weight": 2}), (2, 1, {"weight": 3}), (2, 2, {"weight": 5})])
    table = [[0, 1], [10, 100]]
    assert gs.evaluate_partition(cut(), graph, [0, 1, 0], pairwise=table) == 2 + 3
    assert gs.evaluate_partition(cut(), graph, [1, 0, 1], pairwise=table) == 20 + 30 + 500
    assert (
        gs.evaluate_partition(cut(), graph, [1, 1, 1], pairwise=table, unary=[[0, 7]] * 3) == 1021
    )


def test_an_infinite_factor_counts_only_beside_one_that_is_not_zero():
    graph = gs.Graph.from_edges(3, [0, 1], [1, 2], [np.inf, 0])
    table = [[0, np.inf], [1, 0]]
    assert gs.evaluate_partition(cut(), graph, [0, 0, 1], pairwise=table) == 0
    assert gs.evaluate_partition(cut(), graph, [1, 0, 0], pairwise=table) == np.inf


def test_seeds_alone_are_interpolated_by_a_quadratic_table():
    result = solved(nx.path_graph(6), seeds={0: 5, 5: 0}, pairwise=STEPS**2)
    assert result.labels.tolist() == [5, 4, 3, 2, 1, 0]
    assert result.value == result.lower_bound == 5


def test_frames_are_matched_by_their_labels():
    pd = pytest.importorskip("pandas")
    unary = pd.DataFrame({"sea": [0, 1, 9], "sand": [9, 2, 9], "land": [9, 1, 0]})
    names = ["land", "sea", "sand"]
    table = pd.DataFrame([[0, 9, 1], [9, 0, 1], [1, 1, 0]], names, names)
    assert solved(PATH, unary=unary, pairwise=table).labels.tolist() == ["sea", "sand", "land"]


def test_a_frame_whose_rows_and_columns_differ_is_refused():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(np.eye(2), ["a", "b"], ["a", "c"])
    with pytest.raises(ValueError, match="must be the labels"):
        gs.partition(PATH, pairwise=table)


def test_a_potts_table_is_a_cut():
    graph, unary = noisy_grid(6)
    result = solved(graph, unary=unary, pairwise=0.5 * STEPS.clip(max=1))
    assert Feature.PAIRWISE_TERMS not in result.problem.features
    assert result.value == gs.partition(graph, unary=unary, cost=cut() / 2).value


@pytest.mark.parametrize("table", [0.1 * STEPS, STEPS**1.5, np.where(STEPS < 2, STEPS, np.inf)])
def test_a_convex_table_is_solved_by_layers(table):
    graph, unary = noisy_grid()
    result = solved(graph, unary=unary, pairwise=table, seeds={(0, 0): 5, (4, 4): 0})
    assert result.guarantee == gs.Guarantee.EXACT
    assert "layer" in result.proof


def test_convex_terms_need_no_layers():
    graph, noise = noisy_grid()
    unary = (2 * noise[:, :1] - np.arange(6)) ** 2
    result = solved(graph, unary=unary, pairwise=STEPS**2 / 3, seeds={(0, 0): 5, (4, 4): 0})
    assert result.guarantee == gs.Guarantee.EXACT
    assert "up or down" in result.proof


@pytest.mark.parametrize(
    "table", [TRUNCATED, TRUNCATED**2, np.triu(TRUNCATED) - 3 * np.eye(6, k=2)]
)
def test_moves_end_near_the_bound_of_messages(table):
    graph, unary = noisy_grid()
    result = solved(graph, unary=unary, pairwise=table, methods=only("pairwise"))
    assert "message passing" in result.proof
    assert gap(result) < 0.01


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_the_scale_changes_nothing(scale):
    graph, unary = noisy_grid(8)
    one, other = (
        solved(graph, unary=factor * unary, pairwise=factor * TRUNCATED, methods=only("pairwise"))
        for factor in (1, scale)
    )
    assert other.labels.tolist() == one.labels.tolist()
    assert other.lower_bound == scale * one.lower_bound


def test_branch_and_cut_closes_the_gap_of_an_odd_cycle():
    options = {"graph": nx.cycle_graph(5), "pairwise": np.eye(2)}
    assert solved(**options, methods=only("pairwise")).lower_bound == 0
    result = solved(**options)
    assert (result.value, result.guarantee) == (1, gs.Guarantee.EXACT)
    assert "linear programs" in result.proof


def test_merged_nodes_keep_the_direction_of_their_edges():
    graph, unary = noisy_grid()
    cost = cut().subject_to(together([(0, 0), (0, 1), (15, 15)]))
    table = np.triu(STEPS)
    result = solved(graph, unary=unary, pairwise=table, cost=cost)
    assert result.guarantee == gs.Guarantee.EXACT
    assert result.value == gs.evaluate_partition(cost, graph, result, unary=unary, pairwise=table)


def test_seeds_that_a_limit_on_the_difference_cannot_join_are_proved_infeasible():
    table = np.where(STEPS < 2, 0, np.inf)
    with pytest.raises(gs.InfeasibleError, match="layer") as caught:
        gs.partition(nx.path_graph(300), seeds={0: 0, 3: 5}, pairwise=table)
    assert caught.value.is_proved


def test_a_time_limit_of_nothing_still_gives_labels_and_a_bound():
    graph, unary = noisy_grid()
    assert 0 <= gap(solved(graph, unary=unary, pairwise=TRUNCATED, time_limit=0)) < 1


def test_a_users_method_is_valued_by_the_table_and_may_decline_it():
    mine = gs.Method("mine", lambda *_: [0, 2, 2])
    assert gs.partition(PATH, pairwise=STEPS**2, methods=[mine]).value == 4
    older = mine._replace(supports=~Feature.PAIRWISE_TERMS)
    with pytest.raises(ValueError, match="none of the methods supports pairwise"):
        gs.partition(PATH, pairwise=STEPS**2, methods=[older])


def test_explain_reads_the_table():
    graph, unary = noisy_grid(3)
    assert "structure: a convex table\n" in gs.explain(cut(), graph, unary=unary, pairwise=STEPS)
    assert "not convex" in gs.explain(cut(), graph, unary=unary, pairwise=TRUNCATED)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairwise": np.zeros((2, 3))}, r"shape \(2, 3\)"),
        ({"unary": np.zeros((3, 2))}, "pairwise has 6 labels, but unary has 2"),
        ({"n_clusters": 2}, "pairwise has 6 labels, but n_clusters is 2"),
        ({"pairwise": [[0, np.nan], [1, 0]]}, r"NaN or -inf at \[0, 1\]"),
        ({"pairwise": STEPS * 1e300}, "too large"),
        ({"cost": ncut()}, "the cost must be cut"),
        ({"cost": size()}, "the cost must be cut"),
        ({"graph": nx.Graph([(0, 1, {"sign": -1})]), "cost": cut("sign")}, "no negative weight"),
        ({"graph": [[0, np.inf], [np.inf, 0]], "pairwise": -STEPS}, "pays -inf"),
        ({"graph": nx.path_graph(999), "cost": cut().subject_to(connected())}, "with connected"),
        ({"graph": nx.path_graph(999), "cost": cut().subject_to(apart(0, 1))}, "with apart"),
        ({"graph": nx.path_graph(999), "imbalance": 0.1}, "not supported here with size"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        gs.partition(**{"graph": PATH, "pairwise": STEPS} | change)


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (lambda x: x._replace(messages=x.messages[1:]), "do not fit"),
        (lambda x: x._replace(messages=x.messages + np.inf), "do not fit"),
        (lambda x: x._replace(messages=x.messages * np.nan), "do not fit"),
        (lambda x: x._replace(is_to_head=~x.is_to_head), "add up to less"),
        (lambda x: Messages(x.messages / 2, x.is_to_head), "add up to less"),
    ],
)
def test_forged_messages_are_refused(forge, message):
    graph, unary = noisy_grid(6)
    result = solved(graph, unary=unary, pairwise=TRUNCATED, methods=only("pairwise"))
    with pytest.raises(gs.CertificateError, match=message):
        attrs.evolve(result, certificate=forge(result.certificate)).verify()


def test_an_image_of_seeds_must_leave_a_pixel_free():
    graph = gs.pixel_graph(np.eye(4))
    markers = np.zeros((4, 4), np.uint8)
    markers[0, 0], markers[3, 3] = 1, 2
    with pytest.raises(ValueError, match="leaves no pixel free: here 0 is a label"):
        gs.partition(graph, seeds=markers)
    labels = gs.partition(graph, cost=cut(), seeds=markers.astype(int) - 1).labels
    assert labels[[0, -1]].tolist() == [0, 1]
