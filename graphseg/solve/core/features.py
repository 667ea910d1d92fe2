"""What a problem may have, so that a method or a checker can say what it understands."""

import enum


class Feature(enum.Flag):
    """A trait of a problem. Several are joined by ``|``.

    A `Method` or a `Certificate` lists those that it supports, and is never given a problem with
    another. So it also declines any feature that a later release adds.

    Attributes
    ----------
    SET
        A solution is one set of nodes. Most partitions in two are posed in this way.
    PARTITION
        A solution gives each node a label, and each part pays.
    SEEDS
        Some nodes have fixed labels, from `seeds`, `include` or `exclude`.
    DIRECTED
        The graph is directed.
    GROUPS
        The cost has terms on groups of nodes, such as hyperedges.
    UNARY_TERMS
        Each node pays for its label.
    COUPLING
        The cost or a constraint has a function of sums or maxima over all the parts.
    BLACK_BOX
        The objective has a term that can only be called, such as a Python function.
    INEQUALITIES
        The set, or each part, must meet inequalities, such as a limit on its size.
    CONNECTIVITY
        The set or each part, or its complement, must be connected.
    COUPLED_INEQUALITIES
        Sums over all the parts must meet inequalities.
    PAIRS
        Some nodes must be together, or apart.
    MAXIMUM_OVER_PARTS
        The coupling has a maximum over the parts, in place of a sum.
    LABEL_LIMITS
        Each label has inequalities of its own, as for unequal `shares`.
    PAIRWISE_TERMS
        Each edge pays by a table, for the labels at its ends.

    Examples
    --------
    >>> Feature.SET in Feature.SET | Feature.SEEDS
    True
    """

    SET = enum.auto()
    PARTITION = enum.auto()
    SEEDS = enum.auto()
    DIRECTED = enum.auto()
    GROUPS = enum.auto()
    UNARY_TERMS = enum.auto()
    COUPLING = enum.auto()
    BLACK_BOX = enum.auto()
    INEQUALITIES = enum.auto()
    CONNECTIVITY = enum.auto()
    COUPLED_INEQUALITIES = enum.auto()
    PAIRS = enum.auto()
    MAXIMUM_OVER_PARTS = enum.auto()
    LABEL_LIMITS = enum.auto()
    PAIRWISE_TERMS = enum.auto()
