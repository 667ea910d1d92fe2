"""Branch and price, for a partition whose parts each pay the same cost.

A partition is a choice of columns, one for each part, that covers each node once. The dual of that
program gives each node a price π and each part a price σ. If no part has a negative reduced cost,

    cost(S) - π(S) - σ ≥ 0   for all S,

then no partition into k parts costs less than π(V) + k·σ. Column generation alternates two steps.
The restricted master problem finds prices at which no known column has a negative reduced cost.
Pricing looks for a column that has: first by a tabu search, and then exactly, by the Lagrangian
tree. If the master's solution stays fractional, the tree branches on whether two nodes are
together or apart.

`generation` is that loop, and the place to start. It uses `master`, `columns` for their costs and
the first prices, `heuristic_pricing` with `tabu`, and `rounding` to find partitions on the way. The
certificate holds each leaf's prices, and `check` prices them again.

Pricing ignores `connected()` here, which is faster. Where that constraint binds, or no partition is
known, the method `listing` takes over with this master and these columns.

Ryan and Foster (1981). An integer programming approach to scheduling.
"""
