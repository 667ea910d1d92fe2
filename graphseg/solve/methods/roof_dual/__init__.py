"""Roof duality: a bound on a signed cut plus masses by one flow, which also decides many nodes.

Let x and y tell whether the ends of an edge are in the set. For any *flow* φ with |φ| ≤ |w|,

    w·[x ≠ y] ≥ φ·(x - y)            if w ≥ 0,
    w·[x ≠ y] ≥ φ·(x + y - 1) + w    if w < 0.

With the right side for each edge the cost is linear, so each node takes its cheaper label. The
greatest such bound is the *roof dual*. It comes from a maximum flow on the doubled graph, which has
a node for each x and one for each 1 - x.

What an edge costs beyond its right side is its *residual*, which is never negative. Some nodes can
be labelled so that no residual at them is paid, whatever the others do. These labels are
*persistent*: some minimiser has them. The other nodes fall into components, and the least cost is
the roof dual plus the least residual of each. Constraints are left out, which can only lower that.

`form` writes the cost in integers, `persistency` finds the flow and the components, and
`elimination` solves the narrow ones. `solve` puts these together. The wide components go to the
call's other methods, in `solve/components.py`. `check` adds the bounds up, and needs no labels.

Hammer, Hansen and Simeone (1984). Roof duality, complementation and persistency in quadratic 0-1
optimization. Kolmogorov and Rother (2007). Minimizing nonsubmodular functions with graph cuts.
"""
