"""Proofs of composed costs, beside HiGHS's own branch and cut on the same model.

    python benchmarks/composed.py DATA [families highs] [--only TEXT ...] [--seed SEED]

`families` solves problems of the kinds that researchers pose, on made-up graphs. `highs` gives
the same problems to our tree alone and to HiGHS's MILP solver. Both start from the optimum, and
HiGHS also gets every inequality that our proof used.
"""

import functools
import math
import statistics
from collections import Counter

import highspy
import networkx as nx
import numpy as np
from reporting import Proof, chosen, duration, header, parser_of, peer_cell, row, timed, two_digits

import graphseg as gs
from graphseg import costs
from graphseg.costs import connected, cut, hypercut, mass, size, sum_over_parts, volume, within
from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.branch_and_cut.check import LinearTrees
from graphseg.solve.methods.branch_and_cut.model.boxes import Boxes
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.methods.branch_and_cut.model.rows import Rows
from graphseg.solve.methods.branch_and_cut.objective import Quotients
from graphseg.solve.scheduler import Scheduler

LIMIT = 10
BRANCH_AND_CUT = [method for method in gs.METHODS if method.key == "branch_and_cut"]


def network(n_nodes, rng, kind):
    """Return a connected graph, with two layers and signs on its edges."""
    seed = int(rng.integers(10**6))
    if kind == "social":
        graph = nx.powerlaw_cluster_graph(n_nodes, 2, 0.6, seed=seed)
    else:
        graph = nx.random_geometric_graph(n_nodes, math.sqrt(2.3 / n_nodes), seed=seed)
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    graph = nx.convert_node_labels_to_integers(graph)
    for _, _, data in graph.edges(data=True):
        data.update(a=rng.integers(1, 4), b=rng.integers(1, 4), sign=rng.choice([-1, 1, 1]))
        data.update(base=int(rng.random() < 0.7))
    return graph


def families(seed):
    """Return the arguments of `minimize` or `partition`, by the name of each problem."""
    rng = np.random.default_rng(seed)
    social, small = network(90, rng, "social"), network(45, rng, "social")
    plane, large = network(120, rng, "plane"), network(300, rng, "plane")
    arcs = nx.gnp_random_graph(70, 0.06, seed=seed, directed=True)
    hyperedges = [(v + rng.choice(12, rng.integers(2, 6), replace=False)) % 48 for v in range(72)]
    hyperedges = [set(each.tolist()) for each in hyperedges]
    pins = mass(Counter(node for each in hyperedges for node in each))
    west = mass([x < 0.4 for _, (x, _) in plane.nodes(data="pos")]) / size()
    people = mass(np.rint(100 * rng.lognormal(0, 0.8, len(plane))))
    score = mass(np.rint(rng.normal(6, 10, len(large))))
    real_score = mass(rng.normal(1, 4, len(large)))
    conductances = [cut(x) / costs.minimum(volume(x), ~volume(x)) for x in "ab"]
    ncuts = [cut(x) / volume(x) + cut(x) / ~volume(x) for x in "ab"]
    rivals = [costs.apart(*rng.choice(len(small), 2, replace=False).tolist()) for _ in range(10)]
    districts = abs(people - ~people) <= 0.01 * (people + ~people)
    sets = {
        "fair Ncut": (plane, costs.ncut().subject_to(abs(west - ~west) <= 0.2)),
        "maximum-weight connected subgraph": (large, score.subject_to(connected())),
        "connected figure, real weights": (large, (cut() / 2 + real_score).subject_to(connected())),
        "densest connected 20 nodes": (social, (-within()).subject_to(size() == 20, connected())),
        "two connected districts": (plane, cut().subject_to(districts, connected(), ~connected())),
        "largest bond": (small, (-cut()).subject_to(connected(), ~connected())),
        "ratio of two cuts": (social, costs.cut_ratio("a", "b")),
        "greater of two conductances": (plane, costs.maximum(*conductances)),
        "sum of two Ncuts": (small, ncuts[0] + ncuts[1]),
        "densest signed subgraph": (social, -within("sign") / size()),
        "maximum bisection": (social, (-cut()).subject_to(size() == 45)),
        "edges without triangles": (social, (3 * costs.cliques(3) - within()) / size()),
        "directed cut of 20 nodes at most": (arcs, (-cut()).subject_to(size() <= 20)),
        "hypergraph conductance": (
            nx.empty_graph(48),
            hypercut(hyperedges) / costs.minimum(pins, ~pins),
        ),
    }
    spans = sum_over_parts(hypercut(hyperedges, penalty=lambda inside, _: inside > 0))
    partitions = {
        "hypergraph in 3 parts": (nx.empty_graph(48), spans.subject_to(size() <= 17), 3),
        "least worst cut of 3 parts": (
            small,
            costs.max_over_parts(cut()).subject_to(size() >= 10),
            3,
        ),
        "modularity with rivals apart": (small, costs.modularity().subject_to(*rivals), None),
        "multicut in 3 parts": (social, cut("sign"), 3),
        "multicut of 8 nodes at most": (small, cut("sign").subject_to(size() <= 8), None),
        "lifted multicut": (plane, cut("sign").subject_to(connected("base")), None),
    }
    calls = {name: functools.partial(gs.minimize, cost, g) for name, (g, cost) in sets.items()}
    for name, (graph, cost, n_clusters) in partitions.items():
        calls[name] = functools.partial(gs.partition, graph, n_clusters, cost=cost)
    return calls


def by_default(options):
    header("problem", "nodes", "value", "time to prove it", "`verify()`")
    for name, solve in chosen(options, families(options.seed)):
        solve()  # which compiles
        proof = Proof.of(solve, LIMIT)
        _, seconds = timed(proof.result.verify)
        n_nodes = proof.result.problem.graph.n_nodes
        row(name, n_nodes, f"{proof.result.value:.6g}", proof, duration(seconds))


def by_our_tree(result):
    """Return the certificate of branch and cut alone, from a result's labels, and its seconds."""
    problem = result.problem.innermost
    labels = result.mask if hasattr(result, "mask") else result.labels
    scheduler = Scheduler(problem, Budget.of(0, LIMIT), [np.asarray(labels)])
    _, seconds = timed(lambda: (scheduler.run(BRANCH_AND_CUT), scheduler.go_on()))
    return scheduler.outcome, seconds


def by_highs(problem, certificate: LinearTrees):
    """Return whether HiGHS ends on the model of a proof, and its seconds; None if it is no MILP."""
    (model,) = Recipe(certificate.is_by_pairs, certificate.order).models(problem)
    (tree,) = certificate.trees
    program = model.program
    root = Boxes(model).region(min(duals.cutoff for duals in tree.leaves.values()))
    if root is None or not program.is_binary[tree.variables].all():
        return None
    used = np.unique(np.concatenate([duals.rows for duals in tree.leaves.values()]))
    with_cuts = Rows.stacked([program.rows, *(cuts.rows(model) for cuts in tree.cuts)])
    planes = tree.planes.select(-1 - used[used < 0]).rows(program, root)
    rows = Rows.stacked(
        [program.rows, with_cuts.select(used[used >= len(program.rows.low)]), planes]
    )

    # A ratio has Dinkelbach's objective, as in our tree.
    quotients = Quotients.of(program, root)
    objective = np.zeros(program.n_variables)
    if quotients.numbers:
        goals = quotients.planes(root).rows(program, root)
        objective -= goals.combined(np.ones(len(goals.low)), program.n_variables)
    else:
        objective[program.objective.variable] = 1

    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, "time_limit": float(LIMIT)}.items():
        highs.setOptionValue(name, value)
    columns = np.arange(program.n_variables, dtype=np.int32)
    highs.addVars(len(columns), root.low, root.high)
    highs.changeColsCost(len(columns), columns, objective)
    whole = program.branched.astype(np.int32)
    highs.changeColsIntegrality(len(whole), whole, np.ones(len(whole), np.uint8))
    starts = (rows.sizes.cumsum() - rows.sizes).astype(np.int32)
    entries = len(rows.factors), starts, rows.variables.astype(np.int32), rows.factors
    highs.addRows(len(rows.low), rows.low, rows.high, *entries)
    _, seconds = timed(highs.run)
    return highs.getModelStatus() != highspy.HighsModelStatus.kTimeLimit, seconds


def beside_highs(options, calls=None):
    header("problem", "our tree", "HiGHS", "ratio")
    ratios = []
    for name, solve in chosen(options, calls or families(options.seed)):
        outcome, seconds = by_our_tree(solve())
        if outcome.best.is_open:
            row(name, f"over {LIMIT} s", "", "")
            continue
        peer = by_highs(outcome.best.problem, outcome.proved.certificate)
        if peer is None:
            row(name, duration(seconds), "not linear", "")
            continue
        ratios.append(peer[1] / seconds)
        row(name, duration(seconds), peer_cell(*peer, LIMIT), two_digits(ratios[-1]))
    print(
        f"\nThe geometric mean of {len(ratios)} ratios is {statistics.geometric_mean(ratios):.2g}."
    )


PARTS = {"families": by_default, "highs": beside_highs}

if __name__ == "__main__":
    parser = parser_of(__doc__, PARTS)
    parser.add_argument("--seed", type=int, default=0, help="of the made-up problems")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments)
