"""List the connected parts that are cheap enough, and search the partitions into them.

This proves districts. Under tight limits and `connected()`, the linear program of branch and price
falls short of the best partition, and local search may find none at all. But few parts are nearly
as good as those of the program's solution. With a price π for each node and σ for a part, let

    r(S) = cost(S) - π(S) - σ ≥ 0   for all parts S.

A partition into k parts costs π(V) + k·σ + Σ r(S). So to find all that lie within a *gap* G of
the prices' total, it is enough to list the parts with r(S) < G. The list grows exponentially with
that limit, its *depth* T. A depth of G/2 will do, since at most one part can then be missing:

1. If no part is missing, the partition is an exact cover by listed parts, with Σ r < G.
2. If one is, it is the *remainder* that the others leave, and they have Σ r < G - T.

The gap grows until it holds the best partition, or more than any partition could cost. Each step
proves a bound, and none needs a solution to start from. Where the list would grow too long, a
Ryan-Foster tree branches on two neighbours, and each branch gets prices of its own.

In the order to read them:

- `solve` grows the tree, and `branch` deepens the list and the search by turns.
- `prices` solves the linear program, with the master of branch and price. It finds connected
  columns with `heuristic_pricing` and `tabu`.
- `columns` lists the parts by the Lagrangian tree, and `parts` bounds their reduced costs.
  `ranges` finds limits on their masses, and the most that a partition can cost.
- `covers` searches the covers and the remainders.
- `check` lists the parts again, and has its own search in `check_covers`.
"""
