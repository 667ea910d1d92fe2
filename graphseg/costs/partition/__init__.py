"""What a cost, which is written for one set, means on a partition.

- `cost`: the result, which is what each part pays and any function of sums over the parts;
- `shares`: the rules that give a part its share of each term;
- `ambiguity`: the terms that those rules could read in two ways, which are refused;
- `fingerprints`: which terms are equal once they are simplified;
- `memory`: recent readings, which `evaluate_partition` carries over to other graphs;
- `outer`: a monotone function of a whole cost, which is taken off before solving.
"""
