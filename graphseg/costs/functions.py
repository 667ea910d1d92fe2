"""The operators that are written as calls."""

from graphseg.costs.algebra import Cost, combine


def minimum(a: Cost | float, b: Cost | float) -> Cost:
    """Return the lesser of two costs. Where one is undefined, it is the other.

    Examples
    --------
    >>> from graphseg.costs import size
    >>> minimum(size(), ~size())
    minimum(size, ~size)
    """
    return combine("minimum", a, b)


def maximum(a: Cost | float, b: Cost | float) -> Cost:
    """Return the greater of two costs.

    Examples
    --------
    >>> from graphseg.costs import size
    >>> maximum(size() - 10, 0)
    maximum(size - 10, 0)
    """
    return combine("maximum", a, b)


def sqrt(cost: Cost | float) -> Cost:
    """Return the square root of a cost, which is +inf where the cost is negative.

    Examples
    --------
    >>> from graphseg.costs import cut, size
    >>> cut() / sqrt(size())
    cut/sqrt(size)
    """
    return combine("sqrt", cost)


def log(cost: Cost | float) -> Cost:
    """Return the natural logarithm of a cost, which is +inf where the cost is not positive.

    Examples
    --------
    >>> from graphseg.costs import cut, size
    >>> cut() - log(size())
    cut - log(size)
    """
    return combine("log", cost)
