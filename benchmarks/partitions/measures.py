"""The values of a partition of a sparse matrix, computed without graphseg."""

import numpy as np
import scipy.sparse
from scipy.special import xlogy


def cuts_and_volumes(matrix, labels):
    members = scipy.sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    between = members.T @ matrix @ members
    return between.sum(axis=1) - between.diagonal(), between.sum(axis=1)


def edge_cut(matrix, labels):
    return cuts_and_volumes(matrix, labels)[0].sum() / 2


def ncut(matrix, labels):
    return np.divide(*cuts_and_volumes(matrix, labels)).sum()


def modularity(matrix, labels):
    cuts, volumes = (x / matrix.sum() for x in cuts_and_volumes(matrix, labels))
    return 1 - cuts.sum() - volumes @ volumes


def map_equation(matrix, labels):
    exits, visits = (x / matrix.sum() for x in cuts_and_volumes(matrix, labels))
    terms = exits.sum(), exits, matrix.sum(axis=1) / matrix.sum(), exits + visits
    return np.dot([1, -2, -1, 1], [xlogy(x, x).sum() for x in terms]) / np.log(2)
