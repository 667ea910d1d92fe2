"""Add a checked lower bound from outside: no cut weighs more than n·λ/4.

Here λ is the Laplacian's greatest eigenvalue (Mohar and Poljak, 1990). If x is 1 on a set and -1
elsewhere, its cut is xᵀLx/4, and xᵀLx ≤ λ·xᵀx = λ·n.

Prints: no cut weighs more than 524.7, by the greatest eigenvalue
"""

from typing import NamedTuple

import networkx as nx
import numpy as np

import graphseg as gs

MAX_CUT = -gs.costs.cut()
# Seeds and constraints only remove sets, so the bound still holds. With directions it would not.
SUPPORTS = gs.Feature.SET | gs.Feature.SEEDS | gs.Feature.INEQUALITIES | gs.Feature.CONNECTIVITY
MARGIN = 1e-8  # far more than the rounding of a factorisation, relative to λ


def is_a_max_cut(problem):
    return (problem.cost.objective == MAX_CUT) is True and problem.graph.n_nodes <= 5000


def laplacian(graph):
    weights = graph.to_scipy().toarray()
    return np.diag(weights.sum(axis=1)) - weights


class GreatestEigenvalue(NamedTuple):
    """The certificate: a number above every eigenvalue."""

    ceiling: float

    supports = SUPPORTS

    def check(self, problem, claim):
        n_nodes = problem.graph.n_nodes
        if not (is_a_max_cut(problem) and -n_nodes * self.ceiling / 4 >= claim):
            raise gs.CertificateError("the eigenvalue does not give this bound on this cost")
        # The factor exists only if ceiling·I - L is positive definite.
        try:
            shifted = (1 - MARGIN) * self.ceiling * np.eye(n_nodes) - laplacian(problem.graph)
            np.linalg.cholesky(shifted)
        except np.linalg.LinAlgError:
            raise gs.CertificateError("some eigenvalue is greater") from None


def bound_by_the_eigenvalue(problem, best, budget):
    ceiling = (1 + 2 * MARGIN) * np.linalg.eigvalsh(laplacian(problem.graph))[-1]
    bound = -problem.graph.n_nodes * ceiling / 4
    return gs.Attempt(lower_bound=bound, certificate=GreatestEigenvalue(ceiling))


EIGENVALUE = gs.Method(
    "the greatest eigenvalue", bound_by_the_eigenvalue, accepts=is_a_max_cut, supports=SUPPORTS
)

if __name__ == "__main__":
    graph = nx.paley_graph(61).to_undirected()
    search = [method for method in gs.METHODS if method.key == "search"]
    result = gs.minimize(MAX_CUT, graph, methods=[EIGENVALUE, *search])
    result.verify()
    print(f"no cut weighs more than {-result.lower_bound:.1f}, by {result.proof}")
