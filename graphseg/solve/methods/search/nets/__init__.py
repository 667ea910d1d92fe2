"""Multilevel partitioning of a hypergraph into blocks of limited mass.

A hyperedge is called a *net* here, and its members are its *pins*. A net that meets λ blocks pays

    per_block · (λ - 1) + if_cut · [λ > 1].

That covers the connectivity, the cut-net cost, the sum of external degrees and a graph's edges. The
general search evaluates each move anew, since it knows nothing of its formula. This cost is linear,
so the gains of all moves can be kept up to date, and a minimum cut minimises it.

1. `form` reads such a problem as a `netlist` and the capacities of its blocks.
2. `clustering` chooses the nodes that a coarser netlist merges.
3. `gains` caches what each move gains. `fm` refines two blocks by it (Fiduccia and Mattheyses,
   1982), and `annealing` any number.
4. `flows` moves the boundary of two blocks to a balanced minimum cut, as FlowCutter does (Hamann
   and Strasser, 2018; Gottesbüren, Hamann, Schlag and Wagner, 2020).
5. `cycles` composes these into V-cycles, and `starts` into partitions from nothing.
"""
