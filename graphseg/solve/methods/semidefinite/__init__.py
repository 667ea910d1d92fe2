"""Branch and bound with a semidefinite bound, for dense graphs, expanders and signed cuts.

Write a set as signs x. A cut of any weights, a mass, and a product of two masses are quadratic
forms in x. So the sets that cost less than a target lie in a few *cases*, in each of which

    xᵀAx + constant ≤ 0,   for each of a few forms.

A case is empty if a sum of multiples of its forms, the *Lagrangian* xᵀCx + c, is positive at all
signs. Multiples of triangle inequalities, which all signs meet, may be added. Since x_i² = 1,

    xᵀCx + c ≥ Σy + c   for any y that makes C - Diag(y) positive semidefinite.

The best y and multipliers solve a semidefinite program. The mixing method finds good ones, and a
Cholesky factorisation tests them. Where that fails, a branch fixes one sign. Constraints that are
no limits on masses are left out, until a branch is a single set, whose exact cost then decides.

In the order in which to read them:

- `polynomials` and `signs` turn cuts and masses into forms. `ratios` and `plane` are the two ways
  to turn a cost into cases, between which `form` chooses. `pieces` divides a plane.
- `check` has the test of a leaf. It is all that must be right: the rest only looks for its data.
- `mixing` and `triangles` relax one branch, and `depth_first` searches the tree of a case.
- `root` bounds a polynomial with no tree, which is all that a large graph allows.
- `solve` proves the best value, and meanwhile lower targets.

Goemans and Williamson (1995). Improved approximation algorithms for maximum cut and satisfiability
problems using semidefinite programming.
Rendl, Rinaldi and Wiegele (2010). Solving Max-Cut to optimality by intersecting semidefinite and
polyhedral relaxations.
Wang, Chang and Kolter (2017). The mixing method: low-rank coordinate descent for semidefinite
programming with diagonal constraints.
"""
