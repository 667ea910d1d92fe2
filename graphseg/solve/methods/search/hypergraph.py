"""The groups of a cost, as the search takes them. Coarser copies keep their values.

A group has a table of terms, and a block pays the entry for its *count* of the group. A *pin* joins
a node to a group, and has a *share*, which it adds to the count of its node's block. On the finest
graph every share is 1. Contraction adds up the shares of the pins that it merges.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from graphseg._arrays import Array, Floats
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.costs.groups import Groups, places, terms_when_whole

# In a group's stand-in, a member is joined to at most so many later ones, and to fewer if there
# would be more edges than this in all.
MAX_STAND_IN_REACH = 8
MAX_STAND_IN_EDGES = 2_000_000
# Each group's count in each block is kept up to date if there are at most so many such counts, and
# at most so many for each pin that a round of moves would otherwise read.
MAX_COUNTS = 2**26
MAX_COUNTS_PER_READ = 8
# The operations of a trial move for each of the node's pins, which lie far apart in memory.
PIN_OPERATIONS = 4
# Groups of up to so many pins are merged if these are the same.
MAX_MERGED_PINS = 3
MAX_KEY = 2**63 - 1

# The columns of a pin: the node or group at its other end, and its share.
END = 0
SHARE = 1
# The columns of a group's table: where its terms begin, and the cut that they add to.
OFFSET = 0
COLUMN = 1


class CoarseHypergraph(NamedTuple):
    """Groups and their pins, in compressed rows both ways. Pairs share a row, for the cache."""

    first_of_node: Array
    pins_of_nodes: Array
    first_of_group: Array
    pins_of_groups: Array
    tables: Array  # by group
    terms: Floats  # each table's first is 0


class _Batch(NamedTuple):
    """Some groups: a sparse matrix of shares, and each one's column and table of terms."""

    shares: Any
    columns: Array
    lengths: Array
    terms: Floats


_NO_ROWS = np.zeros(1, np.uint32)
_NO_PAIRS = np.zeros((0, 2), np.uint32)
_NO_COUNTS = np.zeros((0, 0), np.int32)
NO_GROUPS = CoarseHypergraph(_NO_ROWS, _NO_PAIRS, _NO_ROWS, _NO_PAIRS, _NO_PAIRS, np.zeros(0))


def finest_hypergraph(
    n_nodes: int, columns: Sequence[Groups], first_column: int, may_merge: bool
) -> tuple[CoarseHypergraph, Floats]:
    """Return the groups of some columns, and the masses that stand for those of one member."""
    whole = sum(columns[1:], columns[0])
    column = first_column + np.repeat(np.arange(len(columns)), [len(x.sizes) for x in columns])
    tables = np.column_stack([whole.offsets, column]).astype(np.uint32)
    ones = np.ones(len(whole.members), np.int64)
    shares = scipy.sparse.csr_array((ones, (whole.owners, whole.members)), (len(tables), n_nodes))
    return _simplified(shares, tables, whole.terms, first_column + len(columns), may_merge)


def contract_groups(
    fine: CoarseHypergraph, parent: Array, n_coarse: int, n_columns: int
) -> tuple[CoarseHypergraph, Floats]:
    """Merge the pins that have one parent. A group with one pin left becomes a mass, by column."""
    n_groups = len(fine.tables)
    groups = np.repeat(np.arange(n_groups), np.diff(fine.first_of_group))
    nodes = parent.take(fine.pins_of_groups[:, END])
    fine_shares = fine.pins_of_groups[:, SHARE].astype(np.int64)
    shares = scipy.sparse.csr_array((fine_shares, (groups, nodes)), (n_groups, n_coarse))
    return _simplified(shares, fine.tables, fine.terms, n_columns)


def _simplified(
    shares: Any, tables: Array, terms: Floats, n_columns: int, may_merge: bool = True
) -> tuple[CoarseHypergraph, Floats]:
    """Turn the groups of one pin into masses, and merge small groups that have the same pins."""
    n_pins = np.diff(shares.indptr)

    single = np.flatnonzero(n_pins == 1)
    pin = shares.indptr[single]
    paid = terms[tables[single, OFFSET] + shares.data[pin]]
    mass = np.zeros((shares.shape[1], n_columns))
    np.add.at(mass, (shares.indices[pin], tables[single, COLUMN]), paid)

    most_merged = MAX_MERGED_PINS if may_merge else 1
    large = np.flatnonzero(n_pins > most_merged)
    lengths = shares[large].sum(axis=1) + 1
    their_terms = terms[tables[large, OFFSET].repeat(lengths) + places(lengths)]
    batches = [_Batch(shares[large], tables[large, COLUMN], lengths, their_terms)]
    for size in range(2, most_merged + 1):
        small = np.flatnonzero(n_pins == size)
        batches.append(_merged(shares[small], size, tables[small], terms))
    return _stacked(batches), mass


def _merged(shares: Any, size: int, tables: Array, terms: Floats) -> _Batch:
    """Add up the groups of so many pins that have the same nodes and column.

    The pins get the shares 1, 2, 4, ..., so that a count tells which of them a block has.
    """
    keys = tables[:, COLUMN].astype(np.int64)
    for nodes in shares.indices.reshape(-1, size).T[::-1]:
        if keys.max(initial=0) >= MAX_KEY // shares.shape[1]:
            _, keys = np.unique(keys, return_inverse=True)
        keys = keys * shares.shape[1] + nodes
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    has_pin = (np.arange(2**size) >> np.arange(size)[:, None]) & 1  # by pin and subset
    counts = shares.data.reshape(-1, size) @ has_pin
    by_subset = terms[tables[:, OFFSET, None] + counts]
    merged = shares[order[firsts]]
    merged.data = np.tile(2 ** np.arange(size), len(firsts))
    return _Batch(
        shares=merged,
        columns=tables[order[firsts], COLUMN],
        lengths=np.full(len(firsts), 2**size),
        terms=np.add.reduceat(by_subset[order], firsts).ravel(),
    )


def _stacked(batches: Sequence[_Batch]) -> CoarseHypergraph:
    by_group = scipy.sparse.vstack([batch.shares for batch in batches], "csr")
    by_node = by_group.tocsc()
    columns = np.concatenate([batch.columns for batch in batches])
    lengths = np.concatenate([batch.lengths for batch in batches])
    return CoarseHypergraph(
        first_of_node=by_node.indptr.astype(np.uint32),
        pins_of_nodes=np.column_stack([by_node.indices, by_node.data]).astype(np.uint32),
        first_of_group=by_group.indptr.astype(np.uint32),
        pins_of_groups=np.column_stack([by_group.indices, by_group.data]).astype(np.uint32),
        tables=np.column_stack([lengths.cumsum() - lengths, columns]).astype(np.uint32),
        terms=np.concatenate([batch.terms for batch in batches]),
    )


def stand_in_edges(groups: Groups) -> tuple[Array, Array, Floats]:
    """Return the clique expansion of each group or, for a large one, a thick ring of its edges.

    The search coarsens along them, and finds neighbouring blocks by them. With these weights, a
    cut that is right for single nodes is right for a whole group too.
    """
    sizes = groups.sizes
    group_weights = _stand_in_weights(groups)
    owners = groups.owners
    place = places(sizes)
    size = sizes[owners]
    tails, heads, weights = [], [], []
    n_further_edges = 0
    for reach in range(1, MAX_STAND_IN_REACH + 1):
        # Opposite members of an even ring would be joined twice.
        at = np.flatnonzero((2 * reach < size) | ((2 * reach == size) & (place < reach)))
        if reach > 1:
            n_further_edges += len(at)
            if n_further_edges > MAX_STAND_IN_EDGES:
                break
        others = at - place[at] + (place[at] + reach) % size[at]
        tails.append(groups.members[at])
        heads.append(groups.members[others])
        weights.append(group_weights[owners[at]])
    return np.concatenate(tails), np.concatenate(heads), np.concatenate(weights)


def token_edges(groups: Groups) -> tuple[Array, Array, Floats]:
    """Return just one edge of each clique expansion. That still tells which blocks are adjacent."""
    has_edge = groups.sizes > 1
    firsts, lasts = groups.starts[:-1][has_edge], groups.starts[1:][has_edge] - 1
    return groups.members[firsts], groups.members[lasts], _stand_in_weights(groups)[has_edge]


def _stand_in_weights(groups: Groups) -> Floats:
    for_one = groups.terms[groups.offsets + 1]
    for_all = terms_when_whole(groups)
    return np.asarray((for_one - for_all / groups.sizes) / np.maximum(groups.sizes - 1, 1))


# The running sums.


def count_groups(groups: CoarseHypergraph, labels: Array, sums: Floats) -> tuple[Array, int]:
    """Add the groups' terms to the blocks' sums.

    Return each group's count in each block, or no rows if counting anew is cheaper. Return also
    the operations that the groups add to a trial move.
    """
    n_groups = len(groups.tables)
    if not n_groups:
        return _NO_COUNTS, 0
    n_blocks = len(sums)
    n_reads = (np.diff(groups.first_of_group) ** 2.0).sum()
    keeps_counts = n_groups * n_blocks <= min(MAX_COUNTS_PER_READ * n_reads, MAX_COUNTS)
    counts = np.zeros((n_groups if keeps_counts else 0, n_blocks), np.int32)
    _count(groups, labels, sums, counts, np.zeros(n_blocks, np.int32))

    operations = PIN_OPERATIONS * len(groups.pins_of_groups)
    if not keeps_counts:
        operations += 2 * n_reads  # for both sides of a move
    return counts, int(operations / len(labels))


@kernel
def _count(
    groups: CoarseHypergraph, labels: Array, sums: Floats, counts: Array, in_block: Array
) -> None:
    first, pins = groups.first_of_group, groups.pins_of_groups
    for group in range(len(groups.tables)):
        for pin in range(first[group], first[group + 1]):
            in_block[labels[pins[pin, END]]] += pins[pin, SHARE]
        # A block pays at its first pin. At any later one its count is 0 again.
        for pin in range(first[group], first[group + 1]):
            block = labels[pins[pin, END]]
            term = groups.terms[groups.tables[group, OFFSET] + in_block[block]]
            sums[block, groups.tables[group, COLUMN]] += term
            if len(counts):
                counts[group, block] += in_block[block]
            in_block[block] = 0


@step
def add_changes(
    groups: CoarseHypergraph,
    labels: Array,
    counts: Array,
    u: int,
    block: int,
    sign: int,
    sums: Floats,
    row: int,
) -> None:
    """Add to a row of sums what a block's groups gain if a node joins it (1) or leaves it (-1)."""
    for pin in range(groups.first_of_node[u], groups.first_of_node[u + 1]):
        group = groups.pins_of_nodes[pin, END]
        count = signed(0)
        if len(counts):
            count = signed(counts[group, block])
        else:
            for other in range(groups.first_of_group[group], groups.first_of_group[group + 1]):
                is_inside = labels[groups.pins_of_groups[other, END]] == block
                count += signed(groups.pins_of_groups[other, SHARE]) * is_inside  # with no branch
        before = groups.tables[group, OFFSET] + count
        after = before + sign * signed(groups.pins_of_nodes[pin, SHARE])
        change = groups.terms[unsigned(after)] - groups.terms[unsigned(before)]
        sums[row, groups.tables[group, COLUMN]] += change


@step
def move_pins(groups: CoarseHypergraph, counts: Array, u: int, home: int, target: int) -> None:
    """Keep the counts up to date."""
    for pin in range(groups.first_of_node[u], groups.first_of_node[u + 1]):
        group = groups.pins_of_nodes[pin, END]
        share = groups.pins_of_nodes[pin, SHARE]
        counts[group, home] -= share
        counts[group, target] += share
