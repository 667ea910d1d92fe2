"""Merging the identical rows of a sparse matrix, which leaves its normalised cuts as they are."""

import numpy as np
from scipy import sparse

from graphseg._arrays import Array
from graphseg._jit import kernel, step


def merge_twins(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Array]:
    """Add up each group of identical rows; return the sums, and the group of each row."""
    width = max(2 * matrix.shape[0] - 1, 1).bit_length()
    group, firsts = np.empty((2, matrix.shape[0]), np.int32)
    rows = matrix.indptr, matrix.indices, matrix.data.view(np.int64)
    n_groups = _group_rows(*rows, np.zeros(1 << width, np.int32), width, group, firsts)
    merged = matrix[firsts[:n_groups]]
    merged.data *= np.repeat(np.bincount(group), np.diff(merged.indptr))
    return merged, group


@kernel
def _group_rows(
    starts: Array,
    columns: Array,
    bits: Array,
    table: Array,
    width: int,
    group: Array,
    firsts: Array,
) -> int:
    """Number the distinct rows in order of appearance, and return how many they are.

    Each of the hash table's 2**width slots holds 1 + a group, whose first row is in `firsts`.
    """
    n_groups = 0
    for row in range(len(group)):
        code = 0
        for entry in range(starts[row], starts[row + 1]):
            code = (code ^ (code >> 29) ^ bits[entry] ^ columns[entry]) * 0x5851F42D4C957F2D
        slot = (code >> (64 - width)) & (len(table) - 1)
        while table[slot] and not _are_twins(starts, columns, bits, row, firsts[table[slot] - 1]):
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            firsts[n_groups] = row
            n_groups += 1
            table[slot] = n_groups
        group[row] = table[slot] - 1
    return n_groups


@step
def _are_twins(starts: Array, columns: Array, bits: Array, row: int, other: int) -> bool:
    if starts[row + 1] - starts[row] != starts[other + 1] - starts[other]:
        return False
    offset = starts[other] - starts[row]
    for entry in range(starts[row], starts[row + 1]):
        if columns[entry] != columns[entry + offset] or bits[entry] != bits[entry + offset]:
            return False
    return True
