"""Unary terms plus a table of costs between labels: moves by minimum cuts, and a dual bound.

No weight is negative. The energy of a labelling x is

    Σ unary[i, x(i)] over the nodes + Σ weight(i, j)·table[x(i), x(j)] over the edges.

A *Potts model* has 1 in the table for any two labels that differ, so its edges pay a cut. A
multiway cut is the case where seeds, which are nodes with a given label, take the place of unary
terms. Other constraints are left out, which can only lower the bound.

One minimum cut minimises a Potts model of two labels, and any energy whose table is convex in the
difference of the labels. Otherwise a *move* lets any set of nodes take the labels proposed to them,
and finds the best such set by a minimum cut. The lower bound is a dual of the linear relaxation. A
Potts model has a flow for each label, and any other table has a message on each edge. The dual
proposes the labels from which the moves start.

The certificate is a price for each node of a Potts model, and else the messages. A Potts model of
two labels needs none.

In the order to read them:

- `form` reads the model, and `integers` rounds it down.
- `moves` improves the labels of the rounded model. `label_flows` or `messages` bounds it, and
  `primal_dual` alternates the two.
- `scaling` rounds again whenever the energy has fallen far, and brings the results back to floats.
- `layers` solves a convex table, and `convex` does so sooner if the unary terms are convex too.
- `solve` is the entry, and holds the Potts model of two labels.
- `check` and `check_messages` work out the two bounds afresh, on the problem in floats.

Boykov, Veksler and Zabih (2001). Fast approximate energy minimization via graph cuts.
"""
