"""The operators that are written as calls."""

from graphseg.costs.algebra import Cost, as_cost, combine
from graphseg.costs.operators import MAX_OVER_PARTS, SUM_OVER_PARTS


def minimum(a: Cost | float, b: Cost | float) -> Cost:
    """Return the lesser of two costs.

    Parameters
    ----------
    a, b : Cost or number
        The costs to compare.

    Returns
    -------
    Cost
        Their minimum on each set. Where one is undefined, it is the other.

    Examples
    --------
    >>> from graphseg.costs import size
    >>> minimum(size(), ~size())
    minimum(size, ~size)
    """
    return combine("minimum", a, b)


def maximum(a: Cost | float, b: Cost | float) -> Cost:
    """Return the greater of two costs.

    Parameters
    ----------
    a, b : Cost or number
        The costs to compare.

    Returns
    -------
    Cost
        Their maximum on each set. It is +inf where either is undefined.

    Examples
    --------
    >>> from graphseg.costs import size
    >>> maximum(size() - 10, 0)
    maximum(size - 10, 0)
    """
    return combine("maximum", a, b)


def sqrt(cost: Cost | float) -> Cost:
    """Return the square root of a cost.

    Parameters
    ----------
    cost : Cost or number
        The cost under the root.

    Returns
    -------
    Cost
        The root, which is +inf where `cost` is negative.

    Examples
    --------
    >>> from graphseg.costs import cut, size
    >>> cut() / sqrt(size())
    cut/sqrt(size)
    """
    return combine("sqrt", cost)


def log(cost: Cost | float) -> Cost:
    """Return the natural logarithm of a cost.

    Parameters
    ----------
    cost : Cost or number
        The argument of the logarithm.

    Returns
    -------
    Cost
        The logarithm, which is +inf where `cost` is zero or negative.

    Examples
    --------
    >>> from graphseg.costs import cut, size
    >>> cut() - log(size())
    cut - log(size)
    """
    return combine("log", cost)


def xlogx(cost: Cost | float) -> Cost:
    """Return a cost times its natural logarithm, as entropies need.

    Parameters
    ----------
    cost : Cost or number
        The cost c in c·log(c).

    Returns
    -------
    Cost
        The product, which is 0 where `cost` is 0, and +inf where it is negative.

    Examples
    --------
    >>> from graphseg.costs import size
    >>> xlogx(size())
    xlogx(size)
    """
    return combine("xlogx", cost)


def sum_over_parts(cost: Cost | float) -> Cost:
    """Return the sum of a cost over the parts of a partition.

    Any formula of such sums is a cost that `partition` can minimise. For a partition, one such sum
    cannot lie inside another.

    Parameters
    ----------
    cost : Cost or number
        What each part contributes.

    Returns
    -------
    Cost
        The sum. On a single set it is ``cost + ~cost``.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate_partition
    >>> from graphseg.costs import size
    >>> evaluate_partition(sqrt(sum_over_parts(size() ** 2)), nx.path_graph(5), [0, 0, 1, 1, 2])
    3.0
    """
    return combine(SUM_OVER_PARTS, cost, ~as_cost(cost))


def max_over_parts(cost: Cost | float) -> Cost:
    """Return the greatest value that a cost has on any part of a partition.

    It combines with `sum_over_parts` in any formula, in an objective or in a constraint. For a
    partition, neither can lie inside the other. A label that no node has is no part.

    Parameters
    ----------
    cost : Cost or number
        The value of each part.

    Returns
    -------
    Cost
        The maximum, which is +inf if `cost` is undefined on a part. On a single set it is
        ``maximum(cost, ~cost)``.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphseg import evaluate_partition
    >>> from graphseg.costs import cut
    >>> evaluate_partition(max_over_parts(cut()), nx.path_graph(5), [0, 0, 1, 1, 2])
    2.0
    """
    return combine(MAX_OVER_PARTS, cost, ~as_cost(cost))
