"""Run each method by itself on random small problems, against the exact oracle.

    python benchmarks/soundness.py 100000 [--first SEED]

A problem has 2 to 7 nodes, is directed or not, and has seeds or none. Its cost is drawn as
`testing.costs` draws one, or is a named one. Its weights run from 1e-12 to 1e12, zero and infinite.
"""

import argparse
import collections
import math
import random
import sys
import warnings

import attrs
import numpy as np

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs.rounding import nearest, round_down
from graphseg.solve.methods import METHODS
from graphseg.solve.problem import Problem
from graphseg.solve.settings import Settings
from graphseg.solve.verify import verify
from graphseg.testing.formulas import WIDE, Grammar

WEIGHTS = [range(5), [1], WIDE, [*WIDE[:20], *[math.inf] * 3], [1, 2, 3, math.inf], [0.1, 0.2, 0.7]]
NAMED = [
    costs.ratio_cut(),
    costs.expansion(),
    costs.ncut(),
    costs.conductance(),
    costs.modularity(),
]
# The search proves nothing, and the checker is slow. They get one problem in so many.
SEARCHED, VERIFIED = 50, 10


def draw(seed):
    rng = random.Random(seed)
    n_nodes, pool = rng.randint(2, 7), rng.choice(WEIGHTS)
    n_edges = rng.randint(0, 3 * n_nodes)

    def signed(count):
        return [rng.choice([1, 1, -1]) * min(rng.choice(pool), 1e12) for _ in range(count)]

    ends = (np.array(rng.choices(range(n_nodes), k=n_edges), int) for _ in range(2))
    weights = rng.choices(pool, k=n_edges)
    graph = gs.Graph.from_edges(
        n_nodes,
        *ends,
        weights,
        directed=rng.random() < 0.25,
        node_attributes={"m": signed(n_nodes)},
        edge_attributes={"s": signed(n_edges)},
    )
    is_finite = math.inf not in weights
    cost = Grammar(rng.choice, ["m"], ["s"], volumes=is_finite).cost(rng.randint(2, 4))
    if rng.random() < 0.1:
        cost = rng.choice(NAMED if is_finite else NAMED[:2])
    nodes, n_in = rng.sample(range(n_nodes), n_nodes), min(rng.choice([0, 0, 1, 2]), n_nodes - 1)
    seeds = {"include": nodes[:n_in], "exclude": nodes[n_in : n_in + rng.randint(0, 1)]}
    return cost, graph, {**seeds, "proper": rng.random() < 0.7}


def faults(seed, runs):
    """Yield what is wrong with any method on one problem."""
    cost, graph, options = draw(seed)
    optimum, _ = testing.brute_force(cost, graph, **options)
    problem = Problem.pose(cost, graph, **options)
    start = problem.best()
    for method in METHODS:
        settings = Settings.of(seed, enumerate_up_to=22 * (method.name == "enumeration"))
        if ("search" in method.name and seed % SEARCHED) or not method.applies(problem, settings):
            continue
        # Half of the trees are stopped early.
        settings = attrs.evolve(settings, proof_effort=seed % 2 or (seed % 7 + 1) / 400)
        runs[method.name] += 1
        attempt = method.run(problem, settings, [start])
        if not attempt.lower_bound <= optimum:
            yield f"{method.name} bounds {nearest(optimum)} by {attempt.lower_bound}"
        if attempt.mask is None:
            continue
        value = problem.normal.value(attempt.mask)
        if method.name == "enumeration" or seed % VERIFIED == 0:
            truth = testing.exact_value(cost, graph, attempt.mask)
            if not problem.admits(attempt.mask) or nearest(value) != nearest(truth):
                yield f"{method.name} values a set at {nearest(value)}, not {nearest(truth)}"
        if seed % VERIFIED == seed // VERIFIED % 2:
            runs["verify()"] += 1
            bound = min(attempt.lower_bound, round_down(value))
            verify(problem, attempt.mask, nearest(value), bound, attempt.evidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("error", RuntimeWarning)
    runs, n_faults = collections.Counter(), 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        try:
            found = list(faults(seed, runs))
        except Exception as error:
            found = [repr(error)]
        for fault in found:
            n_faults += 1
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{n_faults} faults in {arguments.count:,} problems", *runs.items(), sep="\n")
    sys.exit(n_faults > 0)


if __name__ == "__main__":
    main()
