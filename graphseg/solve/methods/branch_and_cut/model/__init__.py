"""A problem as a linear program. The checker builds it again, so it is part of what a proof trusts.

Every variable has a meaning: given a solution, it has one value. Every row and every range holds
for those values, with an allowance for rounding. So each solution is a point of the program, and
leaving a row out is always safe.

In the order to read them:

- `rows`: linear forms and rows.
- `numbering`: the meanings of variables, and their numbers.
- `program`: variables, and the relations that define some of them by others.
- `polynomials` and `lifting`: a formula as such variables.
- `encoding`: what any encoding of the solutions by binary variables provides.
- `labels`, with `atoms` and `symmetry`: a variable for each node and label.
- `label_pairs`: for a table of costs between labels, one for each edge and pair of labels.
- `pairs`, with `quadratic`: a variable for each pair of nodes, which tells whether they are apart.
- `recipe`: which of those models a proof uses.
- `statement`: a program as a certificate holds it.
- `boxes`: the ranges of the variables in one branch.
- `inequalities`: the rows that are added only where they are violated.
"""
