import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import linalg, sparse

from graphseg.spectral.transfer import singular, transfer_cut, transfer_eigenpairs

matrices = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=9),
    elements=st.sampled_from([0, 0, 0, 1, 2, 0.3, 7]),
    fill=st.nothing(),
).filter(np.any)
counts = st.integers(1, 9)


def check_against_the_whole_graph(matrix, count):
    n_rows, n_columns = matrix.shape
    whole = np.block([[np.zeros((n_rows,) * 2), matrix], [matrix.T, np.zeros((n_columns,) * 2)]])
    degrees = np.diag(whole.sum(axis=1))
    used = np.ix_(*[whole.any(axis=1)] * 2)
    expected = linalg.eigvalsh((degrees - whole)[used], degrees[used])

    pairs = transfer_eigenpairs(matrix, count)
    vectors = np.vstack([pairs.row_vectors, pairs.column_vectors])
    assert pairs.values == pytest.approx(expected[expected < 1 - 1e-6][:count], abs=1e-8)
    assert np.allclose((degrees - whole) @ vectors, degrees @ vectors * pairs.values, atol=1e-6)
    assert np.allclose(vectors.T @ degrees @ vectors, np.eye(len(pairs.values)), atol=1e-6)


@given(matrices, counts)
def test_the_eigenpairs_are_the_whole_graphs(matrix, count):
    check_against_the_whole_graph(matrix, count)


@pytest.mark.parametrize(
    ("fill", "dense"), [(0, 0), (0, 10**6), (10**6, 0)], ids=["products", "dense", "factors"]
)
@given(matrix=matrices, count=counts, copies=st.integers(2, 6))
def test_so_are_those_of_each_sparse_solver(fill, dense, matrix, count, copies):
    # Copies that share a row have repeated eigenvalues, which Lanczos is apt to miss.
    repeated = np.vstack([np.kron(np.eye(copies), matrix), np.tile(matrix[0], copies)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(singular, "DENSE_COLUMNS", 0)
        patch.setattr(singular, "FILL", fill)
        patch.setattr(singular, "DENSE_ENTRIES", dense)
        patch.setattr(singular, "_is_well_connected", lambda _: not fill)
        check_against_the_whole_graph(repeated, count)


@given(matrices, st.data())
def test_merging_identical_rows_changes_nothing(matrix, data):
    copies = data.draw(arrays(int, len(matrix), elements=st.integers(1, 4)))
    repeated = transfer_eigenpairs(np.repeat(matrix, copies, axis=0), 9)
    merged = transfer_eigenpairs(matrix * copies[:, None], 9)
    assert repeated.values == pytest.approx(merged.values, abs=1e-8)
    # Inner products of the points ignore the signs and rotations that eigenvectors leave free.
    one = np.vstack([repeated.row_vectors, repeated.column_vectors])
    other = np.vstack([np.repeat(merged.row_vectors, copies, axis=0), merged.column_vectors])
    assert np.allclose(one @ one.T, other @ other.T, atol=1e-6)


@given(matrices, st.integers(1, 4), st.integers(-300, 300))
def test_labels_are_complete_and_survive_scaling(matrix, count, power):
    assume(count <= np.linalg.matrix_rank(matrix, tol=1e-3))
    result = transfer_cut(matrix, count)
    labels = np.r_[result.row_labels, result.column_labels]
    assert ((labels >= 0) == np.r_[matrix.any(axis=1), matrix.any(axis=0)]).all()
    assert list(dict.fromkeys(labels[labels >= 0])) == list(range(count))
    scaled = transfer_cut(sparse.csr_array(matrix * 2.0**power), count)
    assert (np.r_[scaled.row_labels, scaled.column_labels] == labels).all()
