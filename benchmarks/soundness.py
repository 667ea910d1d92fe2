"""Run each method by itself on random small problems, against the exact oracle.

    python benchmarks/soundness.py 100000 [--first SEED] [--method KEY]

A problem is a set or a partition, of a graph that is directed or not, with seeds or none. Most have
2 to 7 nodes, and one in twenty has 8 to 14. Its cost is drawn as `testing.costs` draws one, or is a
named one, or a plain one on groups. Nodes may have to be together or apart, and a partition may pay
for its worst part, or have unequal shares. The weights run from 1e-12 to 1e12, zero and infinite.
Each method starts from a random answer, and every method must give some bound in the run.

One problem in forty is too large to enumerate instead. It has 20 to 60 nodes, seeds, connectivity
constraints and a planted solution, which no bound may exceed. It goes through the public call.
"""

import argparse
import collections
import functools
import itertools
import math
import random
import sys
import warnings
from fractions import Fraction

import attrs
import networkx as nx
import numpy as np

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import connected, cut, mass, size, sum_over_parts, volume, within
from graphseg.costs.algebra import Apart
from graphseg.costs.numerics.rounding import nearest
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.constraints import obstacle
from graphseg.solve.core.problem import Problem
from graphseg.solve.method import Bounding
from graphseg.solve.posing import pose_partition
from graphseg.solve.scheduler import Scheduler
from graphseg.testing.claims import place
from graphseg.testing.formulas import WIDE, Grammar
from graphseg.testing.oracle import Oracle

WEIGHTS = [range(5), [1], WIDE, [*WIDE[:20], *[math.inf] * 3], [1, 2, 3, math.inf], [0.1, 0.2, 0.7]]
NAMED = [
    costs.ratio_cut(),
    costs.expansion(),
    costs.ncut(),
    costs.conductance(),
    costs.modularity(),
]
FAIR = mass("a") / size()
# Sets with a second mass, and signed cuts with terms.
SECOND = [
    (cut() / mass("a")).subject_to(size() == 3),
    (cut() / size()).subject_to(mass("m") >= 1),
    (-within("a")).subject_to(size() <= 3),
    (-within("a") / size()).subject_to(size() >= 3),
    cut() + mass("m") + 2 * costs.sqrt(size()),
    cut() + mass("m") + (size() - 3) ** 2,
    cut("s") + mass("m"),
    cut("s"),
    # Products, sums of ratios and connectivity, which branch and cut relaxes in its own ways.
    (cut("a") / size() + cut("a") / ~size()).subject_to(abs(FAIR - ~FAIR) <= 0.3),
    costs.maximum(cut("a") / size(), cut("s") / ~size()),
    costs.minimum(cut("a") / size(), mass("m") / ~mass("a")),
    cut("a") / size() + cut("s") / mass("a"),
    mass("m") * cut("s") - costs.xlogx(size()),
    mass("m").subject_to(connected()),
    cut("s").subject_to(connected(), ~connected("a")),
    cut("s").subject_to(size() == ~size()),
]
# What a part pays under the costs that have bounds of their own.
SHARES = [cut() / 2, cut("s") / 2, cut() / size(), cut("s") + mass("m") * ~size()]
SHARES_OF_VOLUMES = [cut() / volume(), cut() + volume() ** 2 / 64]
# The shapes in which flows can take a term on groups.
ON_GROUPS = [
    lambda x: x,
    lambda x: (x + 1) ** 3,
    lambda x: x + 0.3 * mass("m"),
    lambda x: x / size(),
    lambda x: size() / -x,
    lambda x: x / costs.minimum(size(), ~size()),
    lambda x: x / size() + ~(x / size()),
    lambda x: x / costs.sqrt(size()),
    lambda x: x + mass("m") + 2 * costs.sqrt(size()),
    lambda x: (x / mass("a")).subject_to(size() == 3),
    lambda x: x.subject_to(size() <= 3, mass("m") >= 1),
]
# The search proves nothing, and the checker is slow. They get one problem in so many.
SEARCHED, VERIFIED = 50, 2
PLANTED = 40
IMBALANCE = 0.25
# A shorter run may miss a method by chance.
MIN_COUNT = 1000


def draw_graph(rng):
    n_nodes = rng.randint(8, 14) if rng.random() < 0.05 else rng.randint(2, 7)
    n_edges, pool = rng.randint(0, 3 * n_nodes), rng.choice(WEIGHTS)

    def signed(count):
        return [rng.choice([1, 1, -1]) * min(rng.choice(pool), 1e12) for _ in range(count)]

    return gs.Graph.from_edges(
        n_nodes,
        *(np.array(rng.choices(range(n_nodes), k=n_edges), int) for _ in range(2)),
        rng.choices(pool, k=n_edges),
        directed=rng.random() < 0.25,
        node_attributes={"m": signed(n_nodes), "a": np.abs(signed(n_nodes))},
        edge_attributes={"s": signed(n_edges), "a": np.abs(signed(n_edges))},
    )


def draw_groups(rng, grammar):
    others = [costs.node_boundary(), -costs.cliques(3), cut() + grammar.hyperedges()]
    return rng.choice([grammar.hyperedges()] * 4 + others)


def draw_set(rng, graph, grammar):
    """Return a problem, its optimum, and a function that gives the true cost of an answer."""
    cost, n_nodes = grammar.cost(rng.randint(2, 4)), graph.n_nodes
    if rng.random() < 0.1:
        cost = rng.choice(NAMED if grammar.volumes else NAMED[:2])
    elif rng.random() < 0.25:
        cost = rng.choice(SECOND).subject_to(*grammar.pairs())
    elif rng.random() < 0.25:
        cost = rng.choice(ON_GROUPS)(draw_groups(rng, grammar)).subject_to(*cost.constraints)
    nodes, n_in = rng.sample(range(n_nodes), n_nodes), min(rng.choice([0, 0, 1, 2]), n_nodes - 1)
    seeds = nodes[:n_in], nodes[n_in : n_in + rng.randint(0, 1)], rng.random() < 0.7
    options = dict(zip(("include", "exclude", "proper"), seeds, strict=True))
    optimum, _ = testing.brute_force(cost, graph, **options)
    truth = functools.partial(testing.exact_value, cost, graph)
    return Problem.of_set(cost, graph, *seeds), optimum, truth


def draw_partition(rng, graph, grammar):
    """As `draw_set`. The optimum comes from the oracle's value of every part."""
    n_nodes, drawn = graph.n_nodes, grammar.cost(rng.randint(1, 3))
    while "_over_parts" in str(drawn):
        drawn = grammar.cost(2)
    if rng.random() < 0.15:  # as for districts
        drawn = drawn.subject_to(connected(), size() <= rng.randint(2, n_nodes))
    usual = SHARES + SHARES_OF_VOLUMES if grammar.volumes else SHARES
    share = drawn.objective if rng.random() < 0.5 else rng.choice(usual)
    if rng.random() < 0.1:
        share = rng.choice(ON_GROUPS)(draw_groups(rng, grammar)).objective
    count, seeds, unary = rng.choice([None, *range(1, min(n_nodes, 5) + 1)]), None, None
    if count and n_nodes <= 10 and rng.random() < 0.3:
        seeds = dict(zip(rng.sample(range(n_nodes), count), range(count), strict=True))
    if count and n_nodes <= 10 and rng.random() < 0.2:
        unary = np.reshape(
            rng.choices([0.0, 1.0, -2.0, 0.3, 1e9], k=n_nodes * count), (n_nodes, count)
        )
    shares = rng.choices([1, 2, 3], k=count) if count and rng.random() < 0.15 else None
    is_coupled = unary is None and rng.random() < 0.1  # by a function that rises
    is_of_the_worst = unary is None and rng.random() < 0.15
    cost = costs.max_over_parts(share) if is_of_the_worst else sum_over_parts(share)
    cost = (cost**3 if is_coupled else cost).subject_to(*drawn.constraints)
    balance = {"shares": shares, "imbalance": IMBALANCE} if shares else {}
    arguments = read_partition_arguments(graph, count, cost, seeds=seeds, unary=unary, **balance)
    posed = pose_partition(arguments)

    masks = np.arange(2**n_nodes)[:, None] >> np.arange(n_nodes) & 1 == 1
    on_a_part = (each for each in drawn.constraints if not isinstance(each, Apart))
    program = place(share.subject_to(*on_a_part))
    values = [math.inf if x is None else x for x in Oracle(graph).evaluate(program, masks).values]
    values[0] = math.inf if count and unary is None else 0
    apart = posed.canonical.apart.tolist()

    @functools.cache
    def paid(label, part):
        if any((part >> node & 1) != (own == label) for node, own in (seeds or {}).items()):
            return math.inf
        if any(part >> u & part >> v & 1 for u, v in apart):
            return math.inf
        if shares and part.bit_count() > largest_size(n_nodes, shares, label):
            return math.inf
        return values[part] + sum(map(Fraction, () if unary is None else unary[masks[part], label]))

    def joined(payments):
        return max(payments) if is_of_the_worst else sum(payments)

    @functools.cache
    def least(label, rest):
        if label + 1 == count:
            return paid(label, rest)
        if not (count or rest):
            return -math.inf if is_of_the_worst else 0
        first = rest & -rest if seeds is None and unary is None and shares is None else 0
        bits = [(0, 1 << i) for i in range(n_nodes) if (rest ^ first) >> i & 1]
        parts = (first + sum(chosen) for chosen in itertools.product(*bits))
        parts = [part for part in parts if paid(label, part) < math.inf]
        later = label + bool(count)
        options = (joined([paid(label, x), least(later, rest ^ x)]) for x in parts)
        return min(options, default=math.inf)

    def truth(labels):
        parts = ((int(k), int((labels == k) @ 2 ** np.arange(n_nodes))) for k in np.unique(labels))
        return joined(itertools.starmap(paid, parts)) ** (1 + 2 * is_coupled)

    return posed, least(0, 2**n_nodes - 1) ** (1 + 2 * is_coupled), truth


def largest_size(n_nodes, shares, label):
    return (1 + IMBALANCE) * math.ceil(Fraction(n_nodes * shares[label], sum(shares)))


def faults(seed, runs, methods):
    """Yield what is wrong with any method on one problem."""
    graph = draw_graph(rng := random.Random(seed))
    has_volumes = bool(np.isfinite(graph.weights).all())
    paired_nodes = graph.n_nodes if rng.random() < 0.15 else 0
    grammar = Grammar(rng.choice, ["m"], ["s"], volumes=has_volumes, paired_nodes=paired_nodes)
    kind, draw = ("partitions", draw_partition) if seed % 3 == 0 else ("sets", draw_set)
    whole, optimum, truth = draw(rng, graph, grammar)
    if obstacle(whole):
        yield from ["a feasible problem is refused"] * (optimum < math.inf)
        return
    for method in methods:
        problem = attrs.evolve(whole, enumerate_up_to=22 * (method.key == "enumeration"))
        is_a_search = method.bounding is Bounding.NONE
        if (is_a_search and seed % SEARCHED) or not method.applies(problem, is_timed=False):
            continue
        # Half of the trees are stopped early.
        budget = Budget.of(seed, effort=seed % 2 or (seed % 7 + 1) / 400)
        runs[f"{kind}: {method.key}"] += 1
        scheduler = Scheduler(problem, budget)
        best = scheduler.outcome.best
        for _ in range(20):
            labels = budget.rng.integers(problem.n_parts or 3, size=graph.n_nodes)
            best.offer(np.where(problem.free, labels, problem.fixed))
            if best.value < math.inf:
                break
        try:
            scheduler.run([method])
            _, bound, _, certificate = scheduler.outcome.proved
        except gs.InfeasibleError:
            bound, certificate = math.inf, None
        if bound > -math.inf:
            runs[f"bounds: {method.key}"] += 1
        if not best.is_open:
            runs[f"proofs: {method.key}"] += 1
        if not bound <= optimum:
            yield f"{method.key} bounds {nearest(optimum)} by {bound}"
        if best.labels is not None and best.value != nearest(truth(best.labels)):
            yield f"{method.key} gives {best.value}, not {nearest(truth(best.labels))}"
        if seed // 2 % VERIFIED == 0 and certificate is not None and bound > -math.inf:
            runs["verify()"] += 1
            check_bound(problem, bound, certificate)


def draw_planted(rng):
    """Return a connected graph, its division into connected parts, and constraints that hold."""
    n_nodes, seed = rng.randint(20, 60), rng.randrange(10**6)
    graph = nx.barabasi_albert_graph(n_nodes, 1, seed=seed)
    if rng.random() < 0.7:
        graph.add_edges_from(nx.random_geometric_graph(n_nodes, 0.2, seed=seed).edges)
    centres = rng.sample(range(n_nodes), rng.randint(2, 7))
    parts = list(nx.voronoi_cells(graph, centres).values())
    constraints = [connected()]
    if all(nx.is_connected(graph.subgraph(set(graph) - part)) for part in parts):
        constraints = rng.choice([constraints, [~connected()], [connected(), ~connected()]])
    return graph, parts, constraints


def planted_faults(seed, runs):
    """Yield what is wrong with the answer to a problem with seeds and connectivity."""
    graph, parts, constraints = draw_planted(rng := random.Random(seed))
    share = rng.choice([cut(), cut() / volume(), cut() + volume() ** 2 / 64])
    share = share.subject_to(*constraints)
    # The labels with seeds come first, so that the others take the numbers that are left.
    seeds = {
        node: label
        for label, part in enumerate(parts[: rng.randint(1, len(parts))])
        for node in rng.sample(sorted(part), min(rng.randint(1, 2), len(part)))
    }
    hasty = gs.Method("haste", lambda problem, best, budget: setattr(budget, "effort", 0.1))
    cost = sum_over_parts(share.objective).subject_to(*constraints)
    result = gs.partition(graph, len(parts), cost=cost, seeds=seeds, methods=[hasty, *gs.METHODS])
    runs["planted partitions"] += 1

    def truth(clusters):
        return nearest(sum(testing.exact_value(share, graph, nodes) for nodes in clusters))

    if result.value != truth(result.clusters) or len(result.clusters) != len(parts):
        yield f"{result} does not cost {truth(result.clusters)}"
    if any(result.labels[node] != label for node, label in seeds.items()):
        yield "a seed has lost its label"
    if result.lower_bound > truth(parts):
        yield f"{result.lower_bound} bounds the planted {truth(parts)}"
    result.verify()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--method", help="the key of the only method to run")
    arguments = parser.parse_args()
    methods = [method for method in gs.METHODS if arguments.method in (None, method.key)]
    warnings.simplefilter("error", RuntimeWarning)
    runs, n_faults = collections.Counter(), 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        try:
            is_planted = seed % PLANTED == 1 and not arguments.method
            found = list(planted_faults(seed, runs) if is_planted else faults(seed, runs, methods))
        except Exception as error:
            found = [repr(error)]
        for fault in found:
            n_faults += 1
            print(f"seed {seed}: {fault}", flush=True)
    provers = {method.key for method in methods if method.bounding is not Bounding.NONE}
    for name in sorted(provers) if arguments.count >= MIN_COUNT else ():
        if not runs[f"bounds: {name}"]:
            n_faults += 1
            print(f"{name} never gave a bound")
    print(f"{n_faults} faults in {arguments.count:,} problems", *sorted(runs.items()), sep="\n")
    sys.exit(n_faults > 0)


if __name__ == "__main__":
    main()
