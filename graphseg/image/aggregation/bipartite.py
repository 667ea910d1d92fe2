"""The bipartite graph of pixels and layers of superpixels."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from graphseg._arrays import Array, Floats
from graphseg.graph.bipartite import BipartiteGraph


def link_block(count: int, tails: Array, heads: Array, weights: Floats) -> sparse.csr_array:
    """Return one layer's block of S: its links in both directions, and 1 on the diagonal."""
    links = sparse.coo_array((weights, (tails, heads)), shape=(count, count))
    return (links + links.T + sparse.eye_array(count)).tocsr()


def stack_layers(
    layers: Sequence[Array], blocks: Sequence[sparse.csr_array], alpha: float
) -> BipartiteGraph:
    """Stack α·A, which says what superpixels each pixel is in, on the blocks of S."""
    offsets = np.cumsum([0, *(block.shape[0] for block in blocks)], dtype=np.int32)
    labels = np.stack([layer.ravel() for layer in layers], axis=1)
    has_data = labels[:, 0] > 0
    columns = (labels.compress(has_data, axis=0) + (offsets[:-1] - 1)).ravel()
    starts = np.append(0, np.cumsum(has_data) * len(layers))
    members = sparse.csr_array(
        (np.full(len(columns), float(alpha)), columns, starts), shape=(len(labels), offsets[-1])
    )
    return BipartiteGraph(sparse.vstack([members, sparse.block_diag(blocks, "csr")], "csr"))
