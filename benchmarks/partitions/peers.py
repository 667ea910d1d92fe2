"""Other partitioners. Each takes a sparse matrix, uses one thread, and returns labels."""

import functools

import igraph
import kahip
import leidenalg
import mtkahypar
import numpy as np
import pymetis
import scipy.sparse

KAHIP_STRONG = 2


def metis(matrix, k, imbalance, node_weights=None):
    adjacency = pymetis.CSRAdjacency(matrix.indptr, matrix.indices)
    options = pymetis.Options(ufactor=round(1000 * imbalance))
    found = pymetis.part_graph(
        k, adjacency, vweights=node_weights, recursive=False, options=options
    )
    return np.asarray(found[1])


def kahip_strong(matrix, k, imbalance, node_weights=None):
    sizes = np.ones(matrix.shape[0], int) if node_weights is None else node_weights
    parts = (x.tolist() for x in (sizes, matrix.indptr, matrix.data, matrix.indices))
    return np.asarray(kahip.kaffpa(*parts, k, imbalance, True, 0, KAHIP_STRONG)[1])


@functools.cache
def _mtkahypar():
    return mtkahypar.initialize(1, False)


def mtkahypar_quality(matrix, k, imbalance):
    context = _mtkahypar().context_from_preset(mtkahypar.PresetType.QUALITY)
    context.set_partitioning_parameters(k, imbalance, mtkahypar.Objective.CUT)
    context.logging = False
    mtkahypar.set_seed(0)
    edges = _edges(matrix)
    graph = _mtkahypar().create_graph(context, matrix.shape[0], len(edges), edges)
    return np.asarray(graph.partition(context).get_partition())


def leiden(matrix, seed):
    graph, kind = igraph.Graph(matrix.shape[0], _edges(matrix)), leidenalg.ModularityVertexPartition
    return np.asarray(leidenalg.find_partition(graph, kind, n_iterations=-1, seed=seed).membership)


def _edges(matrix):
    return np.column_stack(scipy.sparse.triu(matrix).nonzero()).tolist()
