"""Depth-first branch and bound on one flow, which proves the inequality of a `Subproblem`.

A tangent of each H and a secant of z² leave a minimum cut, whose value is a lower bound. A branch
is closed when that is not negative. Otherwise it is split, on a node or on the range of z. The sets
that seem to fail the inequality are handed back as *candidates*, for the caller to judge exactly.

`search` is the entry. It takes the subproblem to the integers of a flow with `scaling`, and calls
the kernel in `depth_first`. That keeps the open branches in `stack`, bounds each by `bounding`, and
records what it did in `log` if the checker asks. If only connected sets count, `reach` rules out
the nodes that none of them holds, `separators` guides the branching, and each candidate is a branch
of a single set.
"""
