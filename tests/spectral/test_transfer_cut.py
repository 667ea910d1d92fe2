import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import linalg, sparse

from graphseg.graph.biadjacency import as_bipartite
from graphseg.graph.bipartite import BipartiteGraph
from graphseg.spectral.transfer import singular, transfer_cut, transfer_eigenpairs

TWO_TOPICS = np.array([[3, 2, 0, 0], [2, 3, 1, 0], [0, 0, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]])


def planted(n_rows, n_columns, n_blocks, degree=8):
    """Node i is in block i % n_blocks, and nine edges in ten stay in their block."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n_rows), degree)
    blocks = np.where(rng.random(len(rows)) < 0.9, rows, rng.integers(n_blocks, size=len(rows)))
    columns = n_blocks * rng.integers(n_columns // n_blocks, size=len(rows)) + blocks % n_blocks
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_columns))


def dense_values(matrix, count):
    matrix = matrix.toarray()
    normalised = matrix / np.sqrt(np.outer(matrix.sum(axis=1), matrix.sum(axis=0)))
    return 1 - linalg.svdvals(normalised)[:count]


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csc_matrix, BipartiteGraph])
def test_rows_and_columns_are_clustered_together(form):
    result = transfer_cut(form(TWO_TOPICS), 2)
    assert result.row_labels.tolist() == [0, 0, -1, 1, 1]
    assert result.column_labels.tolist() == [0, 0, 1, 1]
    assert result.clusters == [({0, 1}, {0, 1}), ({3, 4}, {2, 3})]


def test_a_wide_matrix_is_solved_on_its_rows():
    result = transfer_cut(TWO_TOPICS.T, 2)
    assert result.row_labels.tolist() == [0, 0, 1, 1]
    assert result.column_labels.tolist() == [0, 0, -1, 1, 1]


def test_untidy_entries_add_without_wrapping():
    entries = np.array([200, 0, 200, 1], np.uint8), np.array([1, 0, 1, 0]), np.array([0, 3, 4])
    untidy = sparse.csr_array(entries)
    assert BipartiteGraph(untidy).to_scipy().toarray().tolist() == [[0, 400], [1, 0]]
    assert BipartiteGraph(untidy).n_edges == 2
    assert untidy.data.tolist() == [200, 0, 200, 1]


def test_a_graph_is_read_only_and_survives_pickling():
    source = sparse.csr_array(TWO_TOPICS.astype(float))
    graph = BipartiteGraph(source, "abcde")
    source.data[:] = 9
    for copy in (graph, pickle.loads(pickle.dumps(graph))):
        assert (copy.matrix.toarray() == TWO_TOPICS).all()
        assert copy.rows == tuple("abcde")
        assert not copy.matrix.data.flags.writeable


@pytest.mark.parametrize("marked", [False, True])
def test_networkx_nodes_keep_their_names(marked):
    graph = nx.Graph()
    likes = [("ann", "tea", 5), ("bo", "tea", 4), ("bo", "gin", 1), ("cy", "gin", 6)]
    graph.add_weighted_edges_from(likes, weight="cups")
    graph.add_node("di")
    if marked:
        nx.set_node_attributes(graph, {n: int(n in ("tea", "gin")) for n in graph}, "bipartite")
    result = transfer_cut(graph, 2, weight="cups")
    assert result.clusters == [({"ann", "bo"}, {"tea"}), ({"cy"}, {"gin"})]
    assert result.row_labels[result.graph.rows.index("di")] == -1
    assert as_bipartite(graph, None).matrix.sum() == 4


@pytest.mark.parametrize("n_clusters", [1, 2, 5])
def test_components_are_not_split_if_there_are_enough(n_clusters):
    result = transfer_cut(np.kron(np.eye(5), [[5, 1], [1, 5]]), n_clusters)
    assert (result.row_labels[::2] == result.row_labels[1::2]).all()
    assert (result.row_labels == result.column_labels).all()
    assert set(result.row_labels) == set(range(n_clusters))


def test_two_large_sides_stay_sparse():
    result = transfer_cut(planted(60_000, 40_000, 4), 4)
    labels = result.row_labels.reshape(-1, 4)
    majority = np.median(labels, axis=0)
    assert len(set(majority)) == 4
    assert (labels == majority).mean() > 0.99


def test_a_long_path_has_its_known_spectrum():
    n = 30_000
    path = sparse.eye_array(n) + sparse.eye_array(n, k=1)
    expected = 1 - np.cos(np.pi * np.arange(4) / (2 * n - 1))
    assert transfer_eigenpairs(path, 4).values == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("strength", [1e-9, 0.1])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(1, 0), (0, 1), (3, 2)])
def test_a_few_dense_rows_or_columns_leave_a_chain_factorised(
    monkeypatch, n_rows, n_columns, strength
):
    matrix = np.eye(403, 400) + np.eye(403, 400, k=-1) + np.eye(403, 400, k=-3)
    noise = strength * np.random.default_rng(0).random(matrix.shape)
    matrix[:n_rows], matrix[:, :n_columns] = noise[:n_rows], noise[:, :n_columns]
    monkeypatch.delattr(singular, "_shifted_gram")
    expected = dense_values(sparse.csr_array(matrix), 4)
    assert transfer_eigenpairs(matrix, 4).values == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "arm", [sparse.eye_array(40) + sparse.eye_array(40, k=1), planted(300, 200, 2)]
)
def test_every_copy_of_a_repeated_eigenvalue_is_found(arm):
    hub = np.tile(np.arange(arm.shape[1]) == 0, (1, 8))
    star = sparse.vstack([sparse.block_diag([arm] * 8), sparse.csr_array(hub)])
    assert transfer_eigenpairs(star, 12).values == pytest.approx(dense_values(star, 12), abs=1e-9)


def test_a_large_matrix_of_low_rank_gives_only_its_rank():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.random((400, 3)) @ rng.random((3, 300)))
    assert transfer_eigenpairs(matrix, 6).values == pytest.approx(dense_values(matrix, 3))


@pytest.mark.parametrize(
    ("graph", "n_clusters", "word"),
    [
        (TWO_TOPICS, 5, "too large"),
        (np.ones((4, 3)), 2, "rank 1"),
        (TWO_TOPICS, 0, "positive integer"),
        (TWO_TOPICS, 2.5, "positive integer"),
        (np.zeros((3, 2)), 1, "no edges"),
        ([[1, -1], [1, 1]], 2, r"\(0, 1\) is negative"),
        ([[1, 1], [np.nan, 1]], 2, r"\(1, 0\) is NaN"),
        ([[1, 1], [1, np.inf]], 2, r"\(1, 1\) is infinite"),
        ([1, 2, 3], 1, "2-D"),
        (nx.cycle_graph(3), 1, "not bipartite"),
        (nx.DiGraph([(0, 1)]), 1, "directed"),
    ],
)
def test_what_has_no_answer_is_refused(graph, n_clusters, word):
    with pytest.raises(ValueError, match=word):
        transfer_cut(graph, n_clusters)


def test_a_well_connected_matrix_is_not_factorised(monkeypatch):
    monkeypatch.delattr(singular, "_inverse_laplacian")
    matrix = planted(2000, 300, 3)
    assert transfer_eigenpairs(matrix, 6).values == pytest.approx(
        dense_values(matrix, 6), abs=1e-12
    )


def test_factors_take_over_where_products_do_not_converge(monkeypatch):
    monkeypatch.setattr(singular, "RESTARTS", 1)
    noise = 1e-9 * planted(400, 400, 1)
    chain = sparse.eye_array(400) + sparse.eye_array(400, k=1) + noise
    assert transfer_eigenpairs(chain, 4).values == pytest.approx(dense_values(chain, 4), abs=1e-12)


@pytest.mark.filterwarnings("error")
def test_tiny_components_are_not_lost_among_many_rows():
    matrix = sparse.block_diag([planted(30_000, 150, 3), np.eye(3)])
    assert transfer_cut(matrix, 4).row_labels.tolist() == [0] * 30_000 + [1, 2, 3]
