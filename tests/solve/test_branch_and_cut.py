"""Branch and cut by itself, on each kind of cost that its models hold."""

import itertools
import math
import pickle

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import (
    apart,
    connected,
    cut,
    hypercut,
    mass,
    max_over_parts,
    maximum,
    minimum,
    size,
    sum_over_parts,
    together,
    volume,
    within,
)
from graphseg.costs.algebra import Operation
from graphseg.costs.numerics.rounding import Interval
from graphseg.costs.operators import OPERATORS, OVER_PARTS
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.certificate.branching import leaves
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_cut.model.boxes import Boxes, Decision, Region
from graphseg.solve.methods.branch_and_cut.model.encoding import Demands
from graphseg.solve.methods.branch_and_cut.model.inequalities import least_heights
from graphseg.solve.methods.branch_and_cut.model.lifting import Lifting
from graphseg.solve.methods.branch_and_cut.model.program import Application, ProgramBuilder
from graphseg.solve.methods.branch_and_cut.model.recipe import Recipe
from graphseg.solve.methods.branch_and_cut.model.rows import Forms
from graphseg.solve.posing import pose_partition
from graphseg.solve.scheduler import Scheduler

ALONE = [method for method in gs.METHODS if method.key == "branch_and_cut"]
CLUB = nx.karate_club_graph()


def random_graph(n_nodes, is_whole, directed=False):
    rng = np.random.default_rng(n_nodes)
    tails, heads = np.array(nx.gnm_random_graph(n_nodes, 2 * n_nodes, 1, directed).edges).T

    def draw(low, high, count):
        values = rng.uniform(low, high, count)
        return np.rint(values) if is_whole else values

    return gs.Graph.from_edges(
        n_nodes,
        tails,
        heads,
        draw(1, 5, len(tails)),
        directed=directed,
        node_attributes={"m": draw(-6, 4, n_nodes), "a": draw(0, 3, n_nodes)},
        edge_attributes={"s": draw(-4, 4, len(tails)), "base": np.arange(len(tails)) % 4 > 0},
    )


SHARE = mass("a") / size()
GROUPS = [[0, 1, 2, 3, 4], [2, 5, 7, 8], [1, 6, 8], [0, 4, 5, 6, 7, 8]]
OF_SETS = {
    "fair": costs.ncut().subject_to(abs(SHARE - ~SHARE) <= 0.1),
    "two ratios": cut() / size() + cut("s") / ~volume(),
    "greatest ratio": maximum(cut() / size(), within("s") / ~size()),
    "least ratio": minimum(cut() / size(), 2 + mass("m") / ~size()),
    "product": mass("m") * cut("s") + size() ** 3 / 9,
    "concave": costs.sqrt(cut()) + costs.log(size()) - costs.xlogx(mass("a")) / 4,
    "rewarded maximum": cut() - maximum(volume(), 3 * abs(mass("m"))),
    "connected": (mass("m") + cut("s")).subject_to(connected("base"), ~connected()),
    "pairs": (cut() + mass("m")).subject_to(together([0, 5]), apart(1, 2), connected()),
    "any penalty": hypercut(GROUPS, penalty=lambda c, _: c * 7 % 4) - size() / 3,
    "triangles": (3 * costs.cliques(3) - within()) / size(),
    "signed": cut("s") + mass("m"),
}
OF_PARTITIONS = {
    "balanced": (cut().subject_to(size() <= 3), 3, {}),
    "connected": (cut("s").subject_to(connected(), size() >= 2), 3, {}),
    "worst part": (max_over_parts(cut() / volume()), 3, {}),
    "coupled": (sum_over_parts(cut()) / sum_over_parts(size() ** 2), 3, {}),
    "groups": (sum_over_parts(hypercut([[1, 6, 8], [0, 2, 3, 5]])) + cut("s"), 3, {}),
    "shares": (cut(), 3, {"shares": [4, 3, 2], "imbalance": 0.0}),
    "unary": (cut(), 3, {"unary": np.random.default_rng(0).normal(0, 6, (9, 3))}),
    "seeds": (cut("s"), 3, {"seeds": {0: 0, 1: 1, 2: 2}}),
    "modularity": (costs.modularity().subject_to(size() <= 3, apart(0, 1)), None, {}),
    "lifted": (cut("s").subject_to(connected("base")), None, {}),
}


def reorder_the_builder(patch):
    """Make models as a later release might: all in another order, and with more in them."""
    rng = np.random.default_rng(0)
    binaries, quantity, finish = (
        ProgramBuilder.binaries,
        ProgramBuilder.quantity,
        ProgramBuilder.finish,
    )
    lift, models = Lifting._lift_anew, Recipe.models

    def shuffled_binaries(builder, meaning, *keys, **options):
        binaries(builder, "spare", [builder.numbering.n_variables])
        keys = [each.ravel() for each in np.broadcast_arrays(*keys)]
        order = rng.permutation(len(keys[0]))
        variables = binaries(builder, meaning, *(each[order] for each in keys), **options)
        return variables[np.argsort(order)]

    def shuffled_terms(builder, terms, indicators, *others):
        order = rng.permutation(len(terms))
        return quantity(builder, terms[order], indicators[order], *others)

    def shuffled_rows(builder, objective):
        builder.require(1 - Forms.of(binaries(builder, "last", np.arange(5))))
        program = finish(builder, objective)
        order = rng.permutation(len(program.rows.sizes))
        definitions = {each: np.argsort(order)[row] for each, row in program.definitions.items()}
        return attrs.evolve(program, rows=program.rows.select(order), definitions=definitions)

    def lift_from_the_right(lifting, formula):
        if isinstance(formula, Operation) and formula.symbol in ("+", "-", "*", "/"):
            lifting._lift(formula.operands[1])
        return lift(lifting, formula)

    def backwards(model):
        graph = model.cut_graph
        graph = graph._replace(
            tails=graph.tails[::-1], heads=graph.heads[::-1], is_cut=graph.is_cut[::-1]
        )
        connections = [
            each._replace(demands=Demands(*(field[::-1] for field in each.demands)))
            for each in reversed(model.connections)
        ]
        return model._replace(cut_graph=graph, connections=connections)

    patch.setattr(ProgramBuilder, "binaries", shuffled_binaries)
    patch.setattr(ProgramBuilder, "quantity", shuffled_terms)
    patch.setattr(ProgramBuilder, "finish", shuffled_rows)
    patch.setattr(Lifting, "_lift_anew", lift_from_the_right)
    patch.setattr(Recipe, "models", lambda *given: list(map(backwards, models(*given))))


def assert_proved(result, optimum):
    assert result.guarantee is gs.Guarantee.EXACT
    assert result.value == pytest.approx(optimum, rel=1e-9)
    assert result.proof.startswith("linear programs")
    result.verify()
    with pytest.raises(gs.CertificateError):
        check_bound(result.problem, optimum + 1e-3, result.certificate)
    with pytest.MonkeyPatch.context() as patch:
        reorder_the_builder(patch)
        result.verify()


@pytest.mark.parametrize(("is_whole", "directed"), [(True, False), (False, True)])
@pytest.mark.parametrize("name", OF_SETS)
def test_a_set_is_found_and_proved(name, is_whole, directed):
    graph = random_graph(9, is_whole, directed)
    optimum, _ = testing.brute_force(OF_SETS[name], graph)
    assert_proved(gs.minimize(OF_SETS[name], graph, methods=ALONE), float(optimum))


@pytest.mark.parametrize("name", OF_PARTITIONS)
def test_a_partition_is_found_and_proved(name):
    cost, n_clusters, options = OF_PARTITIONS[name]
    graph = random_graph(9, is_whole=True)
    enumerated = gs.partition(graph, n_clusters, cost=cost, methods=gs.METHODS[:1], **options)
    assert enumerated.guarantee is gs.Guarantee.EXACT
    result = gs.partition(graph, n_clusters, cost=cost, methods=ALONE, **options)
    assert_proved(result, enumerated.value)


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, [0, 0, 0]),
        ({"shares": [1, 3, 5], "imbalance": 0.0}, [0, 1, 1]),
        ({"unary": np.eye(9, 3)}, [0, 1, 1]),
        ({"seeds": {0: 0, 1: 1, 2: 2}}, [0, 1, 1]),
    ],
)
def test_a_node_that_is_denied_a_label_is_denied_just_the_equal_ones(options, left):
    graph = random_graph(9, is_whole=True)
    problem = pose_partition(read_partition_arguments(graph, 3, cut(), **options))
    (model,) = Recipe(False, np.arange(9)).models(problem)
    box = Boxes(model).of([Decision(model.labels[5, 0], 0.5, is_above=False)], math.inf)
    assert box.high[model.labels[5]].tolist() == left


def test_the_fair_cut_of_the_karate_club_is_proved_by_default_and_survives_pickling():
    share = mass({node: CLUB.nodes[node]["club"] == "Officer" for node in CLUB}) / size()
    result = gs.minimize(costs.ncut().subject_to(abs(share - ~share) <= 0.1), CLUB)
    assert_proved(pickle.loads(pickle.dumps(result)), 0.4306171444711199)
    (tree,) = result.certificate.trees
    assert len(tree.leaves) < 50  # which needs the quotients to cancel, and the symmetry


@pytest.mark.parametrize("name", ["two ratios", "product", "connected", "any penalty", "signed"])
def test_a_proof_by_a_builder_with_another_order_holds_for_this_one(name, monkeypatch):
    graph = random_graph(9, is_whole=False)
    with monkeypatch.context() as patch:
        reorder_the_builder(patch)
        result = gs.minimize(OF_SETS[name], graph, methods=ALONE)
    (tree,) = result.certificate.trees
    assert "spare" in {each.meaning for each in tree.program.binaries}
    assert result.guarantee is gs.Guarantee.EXACT
    result.verify()


def test_the_leaves_add_up_from_the_certificate_alone():
    """Each step is as docs/certificates.md gives it, with no model."""
    graph = gs.as_graph(nx.complete_graph(14)).with_weights(np.random.default_rng(1).random(91))
    result = gs.minimize(-cut(), graph, methods=ALONE)
    (proof,) = result.certificate.trees
    program, stated = proof.program, proof.program.rows
    ((meaning, ends, variables),) = program.binaries
    assert meaning == "apart"
    variable_of = dict(zip((ends @ [graph.n_nodes + 1, 1]).tolist(), variables, strict=True))

    matrix = np.zeros((len(stated.sizes), len(program.low)))
    matrix[np.arange(len(matrix)).repeat(stated.sizes), stated.variables] = stated.factors
    rows = list(zip(matrix, stated.low, stated.high, strict=True))
    for starts, pairs, is_odd in proof.cuts:
        for start, stop in itertools.pairwise(starts):
            row = np.zeros(len(program.low))
            np.add.at(
                row, [variable_of[key] for key in pairs[start:stop]], 1 - 2 * is_odd[start:stop]
            )
            rows.append((row, 1 - is_odd[start:stop].sum(), math.inf))

    objective, factor, offset = program.objective
    bounds = []
    for number, path in leaves(proof.tree):
        duals = proof.leaves[number]
        low, high = program.low.copy(), program.high.copy()
        for variable, span in program.ranges.items():
            low[variable], high[variable] = span.low, span.high
        for decision, side in path[: duals.depth]:
            low[proof.variables[decision]] = high[proof.variables[decision]] = side
        reduced, least = np.eye(len(low))[objective], 0.0
        for place, multiplier in zip(duals.rows, duals.multipliers, strict=True):
            row, row_low, row_high = rows[place]
            reduced = reduced - multiplier * row
            least += multiplier * (row_low if multiplier > 0 else row_high)
        least += np.minimum(reduced * low, reduced * high).sum()
        bounds.append(factor * least + offset)
    assert len(bounds) > 1
    assert min(bounds) == pytest.approx(result.value, rel=1e-9)


def test_connectivity_is_paid_for():
    values = np.tile([-5, 2, 2], 12)
    result = gs.minimize(mass(values).subject_to(connected()), nx.path_graph(36), methods=ALONE)
    assert_proved(result, -5 * 12 + 2 * 22)


def test_constraints_that_no_set_meets_are_proved_so():
    cost = cut().subject_to(connected(), ~connected(), size() == 15)
    with pytest.raises(gs.InfeasibleError) as raised:
        gs.minimize(cost, nx.star_graph(29), methods=ALONE)
    assert raised.value.is_proved


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_unit_of_the_weights_does_not_matter(scale):
    graph = random_graph(12, is_whole=False)
    cost = OF_SETS["fair"]
    optimum, _ = testing.brute_force(cost, graph)
    scaled = graph.with_weights(graph.weights * scale)
    assert_proved(gs.minimize(cost, scaled, methods=ALONE), float(optimum))


@pytest.mark.parametrize(
    "symbol", [name for name, row in OPERATORS.items() if row.tangents and name not in OVER_PARTS]
)
def test_a_plane_touches_its_operator_and_does_not_cross_it(symbol):
    operator = OPERATORS[symbol]
    a = Interval(0.1 if operator.domain else -2.0, 3.0)
    exponents = {"**": Interval(3.0, 3.0), "power": Interval(1.5, 1.5)}
    b = exponents.get(symbol, Interval(-1.0, 2.0))
    has_two = symbol in ("*", "minimum", "maximum")
    relation = Application(0, symbol, 1, 2 if has_two or symbol in exponents else 1)
    region = Region({}, np.array([0, a.low, b.low]), np.array([0, a.high, b.high]))
    x, y = np.meshgrid(np.linspace(*a[:2], 1001), np.linspace(*b[:2], 301 if has_two else 1))
    for side, alpha, beta in itertools.product([1, -1], [-1.5, 0.4, 2.0], [0.0, 0.7 * has_two]):
        (height,) = least_heights(relation, np.array([side]), np.array([[alpha, beta]]), region)
        sampled = (side * (operator.value(x, y) - alpha * x - beta * y)).min()
        assert height <= sampled
        assert math.isclose(height, sampled, abs_tol=1e-4)


def test_a_long_solve_pauses_and_a_tree_that_is_stopped_has_a_checked_bound():
    problem = Problem.of_set(-cut(), gs.as_graph(nx.gnm_random_graph(150, 900, seed=0)))
    scheduler = Scheduler(problem, Budget.of(0, effort=0.2))
    turns = list(scheduler.default_turns(ALONE))
    _, bound, _, certificate = scheduler.outcome.proved
    assert len(turns) > 2
    assert -900 < bound < scheduler.outcome.best.value
    check_bound(problem, bound, certificate)
