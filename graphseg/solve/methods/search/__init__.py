"""Multilevel local search, for any formula and any number of parts. It proves nothing.

A partition costs the sum over its blocks of f(the block's cuts and masses), and a set is two blocks
of which one pays. Moving a node changes the sums of two blocks, in time by its degree, and
contracting nodes of one block changes none. So the methods of graph partitioning serve for any f.

1. The cost. `objective` compiles f and the constraints into a `program`, over the columns of a
   `graph` and its `hypergraph`. `blocks` keeps the sums up to date as nodes move. Further columns
   stand for `pairs` and unequal `shares`, and a maximum over the parts is smoothed, in `maxima`.
2. The V-cycle of `multilevel` (Karypis and Kumar, 1998). `coarsening` contracts clusters, and
   `initial`, `bisection` or `agglomeration` (Keuper et al., 2015) partitions the coarsest graph.
   Each finer one is refined by simulated `annealing` and rebalanced by `greedy` moves, which both
   keep `connectivity`. Minimum cuts in bands around the boundaries follow, in `flows`. Where the
   cost chooses the number of parts, `leiden` (Traag, Waltman and van Eck, 2019) coarsens. A
   `quadratic` cost has faster moves there, and a `multicut` its own start and recombination.
3. A *glass*, whose cost is linear in signed edges, is also annealed with no coarsening: as `spins`
   if it is a set, and else as a `potts` model. They share their `cooling` and `randomness`.
4. The outer loop of `evolution`. It repeats the `starts` and `mutations` that `strategies` picks,
   and keeps the best of each by `recombination`, on two `islands` if the graph is large. The
   switches are in `options`. In the extra time of a time limit, a `population` of diverse `members`
   has `offspring` by the same means. Islands and offspring are `tasks` that other jobs can take.
5. One set also starts from `sweeps` of `spectral` and PageRank vectors (Andersen, Chung and Lang,
   2006), and ends with FlowImprove (Andersen and Lang, 2008). A small one around seeds is sought in
   their neighbourhood, by `locality`.
6. A balanced cut of a hypergraph has faster V-cycles of its own, in `nets`.

`solve` puts these together.
"""
