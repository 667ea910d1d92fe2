"""The passes from a cost, as it is written, to the forms that methods read.

`canonical.canonicalise` runs the first two, and the rest run on demand. In the order to read them:

- `sums`: each atom's terms on one graph, and linear combinations of atoms;
- `formulas`: a cost as operations on such sums;
- `structure`: whether a formula is a ratio, monotone or symmetric;
- `energy`: a sum as the unary and pairwise terms that a minimum cut can minimise;
- `gadgets` and `stars`: terms on groups as auxiliary nodes, for cuts and for routings;
- `linear`: the distinct cuts and masses on which a formula depends;
- `rationals`: a formula's exact values on many sets at once;
- `contraction`: the same atoms on a graph whose nodes are merged.
"""
