"""What each switch of the search gains: the change in cost and in work when it is turned off.

python benchmarks/partitions/ablation.py DATA [balanced ncut ...] [--only TEXT ...] [--half report]

A cell is the change in one graph's mean cost over the seeds, so a positive figure is a loss. The
row "other seeds" has every switch on, and shows the noise. Work is counted, and not timed.
The kinds that begin with "extra" go on from one default run, as a time limit does.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

sys.path.append(str(Path(__file__).parents[1]))  # for reporting

import attrs
import instances
import numpy as np
import scipy.sparse
from reporting import chosen, header, parser_of, row

import graphseg as gs
from graphseg import _clock, costs
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.search.options import LOCAL_OPTIONS, Mutation, SearchOptions, Start
from graphseg.solve.methods.search.solve import evolve_a_population, search
from graphseg.solve.methods.search.strategies import strategy_for
from graphseg.solve.posing import pose_partition

N_PARTS = 8
MANY_PARTS = 64
IMBALANCE = 0.03
EXTRA_WORK = 4.0
ALL_ON = SearchOptions()


def listed(half, name):
    return instances.UNWEIGHTED[half][name][0]


# Each half has its smallest graphs, and smaller ones from its generators.
UNWEIGHTED = {
    "tuning": {
        "jagmesh7": listed("tuning", "jagmesh7"),
        "add20": listed("tuning", "add20"),
        "planted": lambda _: instances.planted(1500, 5000, 20, 0.3),
        "sparse random": lambda _: instances.random_ends(3000, 2600),
        "roads": lambda _: instances.roads(4000),
    },
    "report": {
        "netscience": listed("report", "netscience"),
        "digits": listed("report", "digits"),
        "graded mesh": lambda _: instances.triangulation(instances.uniform(3000, 2) ** 3),
        "R-MAT": lambda _: instances.kronecker(11, 4000),
    },
}
LARGER = {
    "tuning": {name: listed("tuning", name) for name in ("hep-th", "4elt")},
    "report": {name: listed("report", name) for name in ("strip", "tetrahedra")},
}
SIGNED = {
    "tuning": {
        "cells, 2-D": lambda _: instances.cells(instances.uniform(1500, 2), 25, 1.0),
        "noisy grid": lambda _: instances.noise(instances.grid(40, 40), 0),
        "noisy planted": lambda _: instances.noise(instances.planted(500, 3000, 10, 0.3), 0.1),
    },
    "report": {
        "cells, 3-D": lambda _: instances.cells(instances.uniform(1000, 3), 25, 1.2),
        "noisy cube": lambda _: instances.noise(instances.grid(10, 10, 10), 0.2),
    },
}
DENSE = {
    "tuning": {"complete": lambda _: instances.noise(complete(200), 0)},
    "report": {"half complete": lambda _: instances.noise(instances.random_ends(250, 20_000), 0)},
}


def complete(n_nodes):
    return scipy.sparse.csr_array(1 - np.eye(n_nodes))


def with_signs(matrix):
    upper = scipy.sparse.triu(matrix).tocoo()
    attributes = {"sign": upper.data}
    return gs.Graph.from_edges(matrix.shape[0], *upper.coords, edge_attributes=attributes)


def largest_component(matrix):
    """A ratio is 0 on any component, which would leave nothing to search for."""
    _, component = scipy.sparse.csgraph.connected_components(matrix)
    nodes = component == np.bincount(component).argmax()
    return gs.as_graph(matrix[nodes][:, nodes])


def balanced(matrix, n_parts=N_PARTS):
    return pose_partition(
        read_partition_arguments(gs.as_graph(matrix), n_parts, costs.cut(), imbalance=IMBALANCE)
    )


def many_parts(matrix):
    return balanced(matrix, MANY_PARTS)


def hypergraph(matrix):
    """The column-net model: each node and its neighbours are one hyperedge."""
    neighbours = np.split(matrix.indices, matrix.indptr[1:-1])
    nets = [[node, *others.tolist()] for node, others in enumerate(neighbours) if len(others)]
    graph = gs.Graph.from_edges(matrix.shape[0], [], [])
    return pose_partition(
        read_partition_arguments(graph, N_PARTS, costs.connectivity(nets), imbalance=IMBALANCE)
    )


def ncut(matrix):
    return pose_partition(
        read_partition_arguments(largest_component(matrix), N_PARTS, costs.ncut())
    )


def seeded(matrix):
    graph = largest_component(matrix)
    seeds = {label * graph.n_nodes // N_PARTS: label for label in range(N_PARTS)}
    return pose_partition(read_partition_arguments(graph, None, costs.ncut(), seeds=seeds))


def unary(matrix):
    terms = instances.uniform(matrix.shape[0], N_PARTS) / matrix.shape[0]
    return pose_partition(
        read_partition_arguments(gs.as_graph(matrix), None, costs.ncut(), unary=terms)
    )


def modularity(matrix):
    return pose_partition(read_partition_arguments(gs.as_graph(matrix), None, costs.modularity()))


def multicut(matrix):
    return pose_partition(read_partition_arguments(with_signs(matrix), None, costs.cut("sign")))


def one_set(matrix):
    return Problem.of_set(costs.ncut(), largest_component(matrix))


def limited_set(matrix):
    graph = largest_component(matrix)
    limit = costs.size() == graph.n_nodes // 3
    return Problem.of_set(costs.conductance().subject_to(limit), graph)


def signed_set(matrix):
    return Problem.of_set(costs.cut("sign"), with_signs(matrix))


class Kind(NamedTuple):
    """A kind of problem, and the switches that bear on it beside its starts and mutations."""

    pose: Callable
    graphs: dict
    switches: tuple[str, ...]
    n_graphs: int | None = None  # of each half; by default all
    is_extra: bool = False  # whether the switches are those of the population


OF_PARTITIONS = ("recombination", "gain_weighting")
KINDS = {
    "balanced": Kind(balanced, UNWEIGHTED, ("flows", *OF_PARTITIONS)),
    "larger-balanced": Kind(balanced, LARGER, ("flows", *OF_PARTITIONS)),
    "many-parts": Kind(many_parts, UNWEIGHTED, ("flows", *OF_PARTITIONS), n_graphs=1),
    "ncut": Kind(ncut, UNWEIGHTED, ("early_polishing", *OF_PARTITIONS)),
    "larger-ncut": Kind(ncut, LARGER, ("early_polishing", *OF_PARTITIONS)),
    "signed": Kind(signed_set, SIGNED, ("sweeps", "flows")),
    "set": Kind(one_set, UNWEIGHTED, ("sweeps", "flows", "flow_improve")),
    "multicut": Kind(multicut, SIGNED, OF_PARTITIONS),
    "dense": Kind(multicut, DENSE, ()),
    "modularity": Kind(modularity, UNWEIGHTED, OF_PARTITIONS, n_graphs=3),
    "limited": Kind(limited_set, UNWEIGHTED, ("relaxation", "sweeps", "flows"), n_graphs=3),
    "hypergraph": Kind(hypergraph, UNWEIGHTED, ("flows", *OF_PARTITIONS), n_graphs=1),
    "seeded": Kind(seeded, UNWEIGHTED, (), n_graphs=2),
    "unary": Kind(unary, UNWEIGHTED, (), n_graphs=1),
    "extra-balanced": Kind(many_parts, UNWEIGHTED, OF_PARTITIONS, n_graphs=2, is_extra=True),
    "extra-modularity": Kind(modularity, LARGER, OF_PARTITIONS, is_extra=True),
}


def ablations(kind, problem):
    """Return the options that each lack one switch, by the name of that."""
    strategy = strategy_for(problem, ALL_ON)
    used = strategy.initial + strategy.starts + strategy.mutations
    if kind.is_extra:
        used = strategy.slow
    options = {f"start {x.name}": SearchOptions(starts=~x) for x in Start if x in used}
    for mutation in Mutation:
        if mutation in used:
            options[f"mutation {mutation.name}"] = SearchOptions(mutations=~mutation)
    for switch in kind.switches:
        options[switch] = attrs.evolve(ALL_ON, **{switch: False})
    if kind.is_extra:
        options["all"] = LOCAL_OPTIONS
    return {name.lower().replace("_", " "): each for name, each in options.items()}


def default_run(problem, options, seed):
    best = Incumbent(problem)
    budget = Budget.of(seed)
    without_pause(search(best, budget, options))
    return best, budget


@functools.cache
def default_labels(problem):
    best, _ = default_run(problem, ALL_ON, seed=0)
    return best.labels


def extra_run(problem, options, seed):
    """Evolve a population, on a clock that reads the work done."""
    best = Incumbent(problem)
    best.offer(default_labels(problem))
    with mock.patch.object(_clock, "now", lambda: 0.0):
        budget = Budget.of(seed, EXTRA_WORK)
    budget.begin_extra_time()
    with mock.patch.object(_clock, "now", lambda: budget.spent):
        without_pause(evolve_a_population(best, budget, options))
    return best, budget


def mean_cost_and_work(kind, problem, options, seeds):
    run = extra_run if kind.is_extra else default_run
    runs = [run(problem, options, seed) for seed in seeds]
    return np.mean([(best.value, budget.spent) for best, budget in runs], axis=0)


def report(name, arguments):
    kind = KINDS[name]
    graphs = list(kind.graphs[arguments.half].items())[: kind.n_graphs]
    problems = {label: kind.pose(make(arguments.data)) for label, make in graphs}

    def measure(options, seeds):
        runs = [mean_cost_and_work(kind, each, options, seeds) for each in problems.values()]
        return np.transpose(runs)

    seeds = range(arguments.seeds)
    base_costs, base_work = measure(ALL_ON, seeds)
    runs = {"other seeds": (ALL_ON, range(arguments.seeds, 2 * arguments.seeds))}
    for switch, options in ablations(kind, next(iter(problems.values()))).items():
        runs[switch] = (options, seeds)

    header(f"{name}: turned off", *problems, "mean", "work")
    for label, run in chosen(arguments, runs):
        new_costs, new_work = measure(*run)
        changes = (new_costs - base_costs) / abs(base_costs)
        cells = [f"{change:+.2%}" for change in (*changes, changes.mean())]
        row(label, *cells, f"{new_work.sum() / base_work.sum() - 1:+.0%}")


if __name__ == "__main__":
    parser = parser_of(__doc__, KINDS)
    parser.add_argument("--half", choices=list(UNWEIGHTED), default="tuning")
    parser.add_argument("--seeds", type=int, default=3, help="how many, for each cell")
    parsed = parser.parse_intermixed_args()
    for part in parsed.parts or KINDS:
        report(part, parsed)
