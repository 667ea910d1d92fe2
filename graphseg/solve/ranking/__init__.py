"""The n cheapest sets, by one tree of branches that they all share.

A *shortlist* holds the n cheapest sets that are known, and the cost of its last is the *cutoff*. A
branch fixes some nodes. One that holds a listed set is split with no bound, since none could reach
the cutoff. Any other is bounded, and closed if its bound reaches the cutoff. So the tree has a path
down to each listed set, and the branches beside it are the subproblems of Lawler and Murty. Nodes
on which the listed sets agree are fixed first, so that the paths share most of their length.

In the order in which to read them:

- `symmetry` tells when a set and its complement count once.
- `shortlist` keeps the sets, and `neighbours` fills it before any branching.
- `branches` bounds a branch, and `cover` joins those bounds. `solve` puts it all together.
- `result` is a set whose bound leaves the earlier ones out, and `solve.sparing` checks it.

Murty (1968). An algorithm for ranking all the assignments in order of increasing cost.
Lawler (1972). A procedure for computing the K best solutions to discrete optimization problems and
its application to the shortest path problem.
"""
