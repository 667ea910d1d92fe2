"""Branch and cut for any composed cost, from a linear model that is made automatically.

The solution is encoded by binary variables. Each cut, mass or term on groups is then a weighted sum
of them, and each nonlinear operation in the formula gets a variable of its own. Dropping
integrality, and relaxing each operation to some planes, leaves a linear program. Rows are added to
it only where its solution violates them:

- those that tie an edge's or a group's variable to its nodes;
- planes on either side of an operation: tangents, secants and McCormick's inequalities;
- cycle inequalities, which matter where a cut edge is rewarded;
- separator inequalities, for connectivity.

The tree asks whether any solution costs less than the incumbent. A branch fixes a binary variable
or, if the planes are what is loose, splits the range of an operand. Where every node is fixed, the
exact cost closes the leaf. So the method is exact for any formula, however loose its relaxation.

A bound rests on the program's duals alone, so it holds however inexact they are. The certificate
is the program and the tree, with the added inequalities, and multipliers for each leaf.

In the order to read them:

- `form` says which problems are taken, and `model` builds their programs.
- `check` works out what multipliers prove, for the solver as well as for the checker.
- `relaxation` keeps the linear program of a branch, with `objective` and `simplex`.
- `cuts` finds violated inequalities, and `cutting_planes` alternates that with solving.
- `branching` picks the next decision, and `rounding` and `pruning` turn points into solutions.
- `solve` chooses the encoding and grows the tree, and `planning` says when it runs.

Barahona and Mahjoub (1986). On the cut polytope.
McCormick (1976). Computability of global solutions to factorable nonconvex programs.
"""
