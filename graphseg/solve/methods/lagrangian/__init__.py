"""Depth-first branch and bound, with a minimum cut and Lagrange multipliers at each branch.

The method seeks one set, under a cost made of cuts and *masses*, which are sums over the set's
nodes. To prove that no set costs less than a target t, that claim is rewritten as the subproblem

    cut(S) + unary(S) + constant + Σ H(x(S)) - z(S)² ≥ 0   for all non-empty S,

where each H is convex, each x is a mass, and z is a mass plus an offset. For a ratio top / bottom
this is top - t·bottom ≥ 0, and a limit on a mass is an H that is infinite outside the limit. A
tangent of each H, whose slope is a Lagrange multiplier, and a secant of z² can only lower the left
side. They leave a cut plus unary terms, which a maximum flow minimises. If that minimum is
negative, a branch fixes a node or splits the range of z, and goes on from its parent's flow.

Branch and price asks the same question with a price on each node, added to the target. Only then is
z needed. So the claim is always that no set costs less than its *price*, and a set that does is
*violating*.

The certificate holds the prices and how the claim was divided into subproblems, but no tree.

In the order to read them:

- `form` says which problems the method accepts.
- `subproblem` holds the inequality, which `rewriting` builds from a cost, with `linear_part`.
- `branching` searches the tree of one subproblem.
- `pricing` builds and searches subproblems until the claim is settled. `pairs` adds the decisions
  of branch and price.
- `connectivity` restricts a subproblem to connected sets, for the method `listing`.
- `solve` proves the best value. A tree proves its target or nothing, so `targets` spends a share
  of the work on lower ones.
- `check` runs the tree again, and `check_branches` recomputes each branch's bound from its flow.
"""
