"""For each check that `verify` makes, a forged certificate that fails there."""

import ast
import functools
import pickle
from fractions import Fraction
from pathlib import Path

import attrs
import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs, solve
from graphseg.costs import cut, mass, size, volume
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.certificate import eigenvalues
from graphseg.solve.certificate.branching import Branching
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.certificate.reductions import Averaging, Relaxation
from graphseg.solve.core.problem import Problem
from graphseg.solve.methods.branch_and_cut.check import LinearTrees
from graphseg.solve.methods.each_part.check import NegativeEdges
from graphseg.solve.methods.eigenvalues.check import Eigenvalues
from graphseg.solve.methods.enumeration.check import Enumeration
from graphseg.solve.methods.hull.check import HullTree
from graphseg.solve.methods.hull.form import CutBound, Routing
from graphseg.solve.methods.hull.routing.electrical import ElectricalRound
from graphseg.solve.methods.lagrangian import check_branches as branches
from graphseg.solve.methods.lagrangian.check import Priced
from graphseg.solve.methods.lagrangian.subproblem import ConvexTerm
from graphseg.solve.methods.listing.solve import LISTING
from graphseg.solve.methods.pairwise.check import LabelPrices
from graphseg.solve.methods.ratio import check_nontrivial as nontrivial
from graphseg.solve.methods.ratio.check import MinRatio
from graphseg.solve.methods.roof_dual.check import Component
from graphseg.solve.methods.semidefinite.check import Refutation, SemidefiniteTrees
from graphseg.solve.posing import pose_partition

CLUB, MESH = nx.karate_club_graph(), nx.grid_2d_graph(14, 18)
PATH, RING = nx.path_graph(6), nx.ring_of_cliques(5, 6)
UNARY = np.random.default_rng(0).normal(size=(34, 3)) * 9
SIGNED = gs.Graph.from_edges(20, range(19), range(1, 20), edge_attributes={"s": [1] * 18 + [-1]})
RIVALS = gs.Graph.from_edges(
    30, range(30), [*range(1, 30), 0], edge_attributes={"s": [2] * 29 + [-1]}
)
UNPRICED = [method for method in gs.METHODS if method.key != "branch_and_price"]
SEMIDEFINITE = [method for method in gs.METHODS if method.key == "semidefinite"]
DENSE = nx.gnp_random_graph(26, 0.4, seed=2)
UNROOFED = [method for method in gs.METHODS if method.key != "roof_dual"]
ODD_LIMIT = costs.from_function(lambda _, mask: mask.sum()) <= 9
DISTRICTS = cut().subject_to(costs.connected(), size() >= 8, size() <= 9)
LINEAR = [method for method in gs.METHODS if method.key == "branch_and_cut"]
EVEN = mass(np.arange(34) < 12) / size()
FAIR_CUT = (costs.ncut() + 1).subject_to(abs(EVEN - ~EVEN) <= 0.05)
ONES = np.ones(len(MESH.edges))
NO_SPLITS = Branching(np.zeros(0, int), np.zeros(0, int))
ON_ALL_SIGNS = Branching(np.array([0]), np.arange(1, 31)[None])
LONG = gs.as_graph(nx.path_graph(6000))
RESULTS = {
    "sets": lambda: gs.minimize(costs.ncut(), PATH),
    "one cut": lambda: gs.minimize(costs.superpixel_cut(), CLUB),
    "ratio": lambda: gs.minimize(cut() / size(), CLUB, exclude=[0]),
    "sum": lambda: gs.minimize(cut() - size(), CLUB, exclude=[0]),
    "both sides": lambda: gs.minimize(size() / volume() + ~size() / volume(), CLUB),
    "global": lambda: gs.minimize(cut(), CLUB),
    "tree": lambda: gs.minimize(costs.ncut(), CLUB, weight=None),
    "seeded": lambda: gs.minimize(costs.ncut(), CLUB, include=[0], exclude=[33]),
    "routing": lambda: gs.minimize(costs.ncut(), MESH),
    "function": lambda: gs.minimize(costs.from_function(lambda _, mask: mask.sum()), PATH),
    "odd limit": lambda: gs.minimize(costs.ncut().subject_to(ODD_LIMIT), PATH),
    "partitions": lambda: gs.partition(PATH, 3),
    "each part": lambda: gs.partition(RING, 5, cost=cut()),
    "eigenvalues": lambda: gs.partition(CLUB, 4, methods=UNPRICED),
    "listed": lambda: gs.partition(CLUB, 4, cost=DISTRICTS, methods=[LISTING], weight=None),
    "priced": lambda: gs.partition(CLUB, 4),
    "sized": lambda: gs.minimize((cut() / volume()).subject_to(size() == 17), CLUB, weight=None),
    "multicut": lambda: gs.partition(RIVALS, cost=cut("s")),
    "odd ring": lambda: gs.minimize(-cut(), nx.cycle_graph(31), methods=UNROOFED),
    "roof": lambda: gs.minimize(-cut(), nx.wheel_graph(30)),
    "signed": lambda: gs.partition(SIGNED, cost=cut("s")),
    "prices": lambda: gs.partition(CLUB, unary=UNARY),
    "messages": lambda: gs.partition(CLUB, unary=UNARY, pairwise=[[0, 1, 4], [1, 0, 1], [4, 1, 0]]),
    "two labels": lambda: gs.partition(CLUB, unary=UNARY[:, :2]),
    "shifted": lambda: gs.partition(CLUB, 4, cost=costs.ncut() + 1),
    "relaxed": lambda: gs.partition(CLUB, cost=costs.modularity().subject_to(ODD_LIMIT)),
    "merged": lambda: gs.minimize(costs.ncut().subject_to(costs.together([0, 1])), PATH),
    "dense": lambda: gs.minimize(costs.conductance(), DENSE, methods=SEMIDEFINITE),
    "fair": lambda: gs.minimize(FAIR_CUT, CLUB, methods=LINEAR),
    "absolute": lambda: gs.minimize(cut() + 9 * abs(size() - 17), CLUB, methods=LINEAR),
    "joined": lambda: gs.minimize(
        mass(UNARY[:, 0]).subject_to(costs.connected()), nx.path_graph(34), methods=LINEAR
    ),
    "max cut": lambda: gs.minimize(-cut(), nx.path_graph(30)),
}


@functools.cache
def result(name):
    return RESULTS[name]()


def changed(name, **fields):
    return lambda: attrs.evolve(result(name), **fields)


def with_certificate(name, forge, bound=None):
    def forged():
        true = result(name)
        lower = max(true.lower_bound, true.value - 1) if bound is None else bound
        return attrs.evolve(true, certificate=forge(true.certificate), lower_bound=lower)

    return forged


def worse(name, **fields):
    """The certificate, with the claim that some poor labels are the best."""

    def forged():
        true, nodes = result(name), np.arange(result(name).graph.n_nodes)
        if isinstance(true, gs.Solution):
            labels = {"mask": nodes % 2 == 1}
        else:
            labels = {"labels": nodes % (true.labels.max() + 1)}
        value = true.problem.value(*labels.values())
        own = true.certificate._replace(**fields)
        return attrs.evolve(true, **labels, value=value, lower_bound=value, certificate=own)

    return forged


def with_cut_bound(change):
    def is_routed(bound):
        return isinstance(bound.witness, Routing)

    def forge(tree):
        return tree._replace(
            cut_bounds=(*(change(x) if is_routed(x) else x for x in tree.cut_bounds),)
        )

    return with_certificate("routing", forge)


def with_forests_off_the_graph(bound):
    first, *others = bound.witness.rounds
    levels = [level._replace(forest=level.forest + 3) for level in first.levels]
    rounds = (first._replace(levels=levels), *others)
    return bound._replace(witness=bound.witness._replace(rounds=rounds))


def with_leaves(name, change):
    return with_certificate(
        name, lambda tree: tree._replace(leaves={k: change(x) for k, x in tree.leaves.items()})
    )


def with_program_tree(name, **changes):
    def changed_tree(tree):
        return tree._replace(**{field: f(getattr(tree, field)) for field, f in changes.items()})

    return with_certificate(name, lambda x: x._replace(trees=(*map(changed_tree, x.trees),)))


def with_program(name, **changes):
    def changed_program(program):
        return program._replace(**{key: f(getattr(program, key)) for key, f in changes.items()})

    return with_program_tree(name, program=changed_program)


def posed(graph, n_parts, cost, **options):
    return pose_partition(read_partition_arguments(graph, n_parts, cost, **options))


def on_a_large_problem(pose, certificate):
    class Claim:
        def verify(self):
            check_bound(pose(), 0.0, certificate)

    return Claim


def with_cuts(name, change):
    return with_program_tree(name, cuts=lambda cuts: (*map(change, cuts),))


def worse_than_listed(**fields):
    """The claim that the optimum is higher, which no result can make, with changed leaves."""

    class Claim:
        def verify(self):
            true = with_leaves("listed", lambda x: x._replace(**fields))()
            check_bound(true.problem, true.value + 1, true.certificate)

    return Claim


def with_duals(**changes):
    def changed_duals(duals):
        return duals._replace(**{name: f(getattr(duals, name)) for name, f in changes.items()})

    def changed_tree(tree):
        return tree._replace(duals={k: changed_duals(x) for k, x in tree.duals.items()})

    return with_certificate(
        "dense", lambda x: x._replace(refutations=(*map(changed_tree, x.refutations),))
    )


def enumerated_by_signs():
    """Every leaf of the tree is a single set, and the claim is above the cost of some."""
    true = gs.minimize(-cut(), PATH)
    tree = Branching(np.arange(63), np.log2(np.arange(1, 64)).astype(int) + 1)
    certificate = SemidefiniteTrees(-1.0, None, (Refutation(tree, {}),))
    mask = np.arange(6) < 3
    return attrs.evolve(true, mask=mask, value=-1.0, lower_bound=-1.0, certificate=certificate)


def of_another_cost():
    """The canonical form, and so the proof, are those of Ncut, but the user wrote conductance."""
    true = result("sets")
    canonical = attrs.evolve(true.problem.canonical, cost=cut() / volume())
    return attrs.evolve(true, problem=attrs.evolve(true.problem, canonical=canonical))


def not_monotone():
    """The least ratio is proved, but the cost falls as that ratio rises."""
    true = result("ratio")
    falling = gs.minimize((costs.sqrt(cut() / size()) - 3) ** 2, CLUB, exclude=[0])
    value = falling.problem.value(true.mask)
    fields = {"value": value, "lower_bound": value, "certificate": true.certificate}
    return attrs.evolve(falling, mask=true.mask, **fields)


def with_a_signed_mass():
    true = gs.minimize(cut() * mass(np.arange(34) - 9.0), CLUB, time_limit=0)
    tree = HullTree.of(true.problem, None, NO_SPLITS, [CutBound(0, 0, None)])
    return attrs.evolve(true, lower_bound=true.value, certificate=tree)


FORGERIES = {
    "is trivial, or does not respect the seeds": changed("seeded", mask=np.arange(34) > 9),
    "is not the cost of the result": changed("sets", value=0.5),
    "is not the cost as it was written": of_another_cost,
    "is above the result's own cost": changed("sets", lower_bound=9),
    "has no certificate for such a problem": with_certificate("tree", lambda _: Eigenvalues()),
    "nodes costs less than the bound": worse("sets"),
    "free nodes are too many to have been": with_certificate("tree", lambda _: Enumeration()),
    "free nodes costs less than the bound": worse("partitions"),
    "are too many to have been enumerated": with_certificate(
        "eigenvalues", lambda _: Enumeration()
    ),
    "has a lower target than is claimed": worse("dense"),
    "no quadratic form, nor one of a cut and a mass": with_certificate(
        "odd limit", lambda _: SemidefiniteTrees(9.0, None, ()), bound=0.0
    ),
    "may lie above a ceiling, or in no piece": worse("dense", target=9.0),
    "do not make its matrix semidefinite": with_duals(values=np.zeros_like),
    "do not fit its case": with_duals(multipliers=lambda x: x[1:]),
    "the pieces do not fit": with_certificate(
        "dense", lambda x: x._replace(pieces=x.pieces._replace(owners=x.pieces.owners[:1]))
    ),
    # One decision on all the signs would leave just the whole graph and the empty set.
    "a decision is on no sign": with_certificate(
        "max cut", lambda _: SemidefiniteTrees(0.0, None, (Refutation(ON_ALL_SIGNS, {}),))
    ),
    "a form or a triangle is negative": with_duals(multipliers=np.negative),
    "has a corner out of range": with_duals(triangles=lambda literals: literals + 100),
    "of the semidefinite tree is a cheaper set": enumerated_by_signs,
    "no function of one cut": with_certificate("tree", lambda _: result("one cut").certificate),
    "no function of one ratio": with_certificate("tree", lambda _: result("ratio").certificate),
    "no signed cut plus masses": with_certificate("sum", lambda _: result("roof").certificate),
    "the roof's flow is not within": with_certificate(
        "roof", lambda x: x._replace(flows=x.flows + 2**60)
    ),
    "the roof's unit does not fit": with_certificate("roof", lambda x: x._replace(unit=x.unit / 4)),
    "is not on pairs of nodes": with_certificate("roof", lambda x: x._replace(tails=x.tails - 1)),
    "a component is not of nodes": with_certificate(
        "roof", lambda x: x._replace(eliminated=x.eliminated + 2**32)
    ),
    "the components overlap": with_certificate(
        "roof", lambda x: x._replace(components=(Component(np.arange(2), 0.0, Enumeration()),))
    ),
    "a component has no finite bound": with_certificate(
        "roof", lambda x: x._replace(components=(Component(np.arange(0), np.inf, Enumeration()),))
    ),
    "and the components do not add up": with_certificate(
        "roof", lambda x: x._replace(eliminated=np.arange(0))
    ),
    "order of elimination is too wide": with_certificate(
        "roof", lambda x: x._replace(eliminated=np.arange(30)[::-1])
    ),
    "rewarded for being cut": with_certificate("max cut", lambda _: MinRatio(Fraction(0))),
    "a minimum cut is lower than the proof needs": worse("ratio", ratio=Fraction(99)),
    "other than the trivial ones is lower": worse("global", ratio=Fraction(99)),
    "does not give the bound": not_monotone,
    "a function has no bound": with_certificate(
        "odd limit", lambda _: HullTree(None, NO_SPLITS, ()), bound=0.0
    ),
    "no such cut or mass": with_certificate("routing", lambda x: x._replace(cuts=(ONES.cumsum(),))),
    "no mirror images": with_certificate("seeded", lambda x: x._replace(anchor=5)),
    "not two lists of integers": with_certificate(
        "tree", lambda x: x._replace(tree=Branching(np.array([0]), np.array([True])))
    ),
    "a node is fixed twice": with_certificate(
        "tree", lambda x: x._replace(tree=Branching(np.array([0]), np.array([x.anchor])))
    ),
    "the bound is not proved with": with_certificate("tree", lambda x: x._replace(tree=NO_SPLITS)),
    "needs a mass that is not negative": with_a_signed_mass,
    "a weight is negative, or missing": with_cut_bound(lambda x: x._replace(weights=-ONES)),
    "the shortfall is negative": with_cut_bound(lambda x: x._replace(shortfall=-1.0)),
    "a parabola is unproved": with_cut_bound(lambda x: x._replace(witness=None)),
    "λ2 is lower than claimed": with_cut_bound(lambda x: x._replace(witness=ONES)),
    "more weight than an edge has": with_cut_bound(lambda x: x._replace(weights=ONES / 2)),
    "a flatter parabola": with_cut_bound(lambda x: x._replace(curvature=1.01 * x.curvature)),
    "miss their demands": with_cut_bound(lambda x: x._replace(shortfall=0.0)),
    "an edge that the graph lacks": with_cut_bound(with_forests_off_the_graph),
    "no function of a simpler one": with_certificate(
        "priced", lambda _: result("shifted").certificate
    ),
    "do not number the merged": with_certificate(
        "merged", lambda own: own._replace(parent=np.array([0, 0, 2, 3, 4, 5]))
    ),
    "need not be together": with_certificate(
        "merged", lambda own: own._replace(parent=np.array([0, 0, 0, 1, 2, 3]))
    ),
    "no sum of maxima": with_certificate("partitions", Averaging),
    "does not carry over": worse("shifted"),
    "do not add up to the claim": worse("each part"),
    "the negative edges weigh more": worse("signed"),
    "no cut over a positive mass": with_certificate("each part", lambda _: Eigenvalues()),
    "the eigenvalues are lower than claimed": worse("eigenvalues"),
    "no cut between the parts": with_certificate("eigenvalues", lambda _: NegativeEdges()),
    "the prices do not fit": with_certificate("prices", lambda _: LabelPrices(None)),
    "minimum cuts are lower than the bound needs": worse("prices"),
    "the messages do not fit": with_certificate("prices", lambda _: result("messages").certificate),
    "the least beliefs add up to less": worse("messages"),
    "the price is below the bound": with_certificate("sized", lambda x: x._replace(base=0.0)),
    "a set costs less than its price": with_certificate("sized", lambda x: x._replace(base=0.5)),
    "flows cannot price": with_certificate("max cut", lambda _: result("sized").certificate),
    "on no pair of nodes": with_certificate(
        "priced", lambda x: x._replace(tree=Branching(np.array([0]), np.array([-1])))
    ),
    "has no prices that fit": with_certificate("priced", lambda x: x._replace(leaves={})),
    "add up to less than the bound": with_leaves("priced", lambda x: x._replace(nodes=x.nodes - 1)),
    "too shallow for its gap": with_leaves("listed", lambda x: x._replace(gap=2 * x.depth + 1)),
    "the gap ends below the bound": worse_than_listed(),
    "a part may cost less": with_leaves(
        "listed", lambda x: x._replace(priced=x.priced._replace(base=x.priced.base + 1))
    ),
    "make a cheaper partition": worse_than_listed(depth=2.0, gap=2.0),
    "in no order of all the nodes": with_certificate(
        "multicut", lambda x: x._replace(order=0 * x.order)
    ),
    "not those of the cost's models": with_certificate("multicut", lambda x: x._replace(trees=())),
    "too large for a linear model": on_a_large_problem(
        lambda: posed(LONG, None, costs.modularity()), LinearTrees(True, np.arange(6000), ())
    ),
    "too large for dense matrices": on_a_large_problem(
        lambda: Problem.of_set(-cut(), LONG), SemidefiniteTrees(9.0, None, ())
    ),
    "too large for a dense eigenproblem": on_a_large_problem(
        lambda: posed(LONG, 3, costs.ncut()), Eigenvalues()
    ),
    "the stated program do not fit together": with_program(
        "fair", rows=lambda x: x._replace(sizes=x.sizes + 1)
    ),
    "two meanings share a variable": with_program(
        "fair", binaries=lambda x: (x[0], x[1]._replace(variables=x[1].variables - 1))
    ),
    "is not one of the model's": with_program("fair", rows=lambda x: x._replace(low=x.low + 1)),
    "the multipliers have no rows": with_program_tree(
        "odd ring", leaves=lambda x: {k: x[k]._replace(rows=x[k].rows[:1]) for k in x}
    ),
    "are not of the model's relations": with_program_tree(
        "fair", planes=lambda x: x._replace(results=0 * x.results)
    ),
    # If one mark could stand for all the edges, this would say that none of them is cut.
    "no lists of the model's pairs": with_cuts(
        "multicut", lambda x: x._replace(starts=np.arange(2), is_odd=np.ones(1, bool))
    ),
    "a side that need not be connected": with_cuts(
        "joined", lambda x: x._replace(side=x.side._replace(is_complemented=True))
    ),
    "a separator has no demand": with_cuts("joined", lambda x: x._replace(demands=x.demands + 34)),
    "a leaf has no multipliers": with_program_tree("multicut", leaves=lambda _: {}),
    "a decision is on no variable": with_program_tree("fair", variables=lambda x: -x),
    "a cycle is not closed": with_cuts(
        "multicut", lambda x: x._replace(pairs=np.r_[x.pairs[1], x.pairs[1:]])
    ),
    "forbids a cut that is possible": with_cuts(
        "multicut", lambda x: x._replace(is_odd=np.arange(30) < 3)
    ),
    "does not enclose its node": with_cuts("joined", lambda x: x._replace(places=0 * x.places)),
    "on neither side": with_program_tree("fair", planes=lambda x: x._replace(sides=2 * x.sides)),
    "has two slopes": with_program_tree(
        "absolute", planes=lambda x: x._replace(slopes=x.slopes + 1)
    ),
    "the multipliers prove less": with_program_tree(
        "odd ring", leaves=lambda x: {k: x[k]._replace(multipliers=-x[k].multipliers) for k in x}
    ),
}
# A routing's flows are computed from its clusters, so these forge what that code hands over.
FALSE_FLOWS = {
    "the clusters are not nested": lambda x: x._replace(commodities=0 * x.commodities),
    "a flow leaves its cluster": lambda x: x._replace(gathering=x.gathering + 1),
    "a flow leaves its parent": lambda x: x._replace(parents=np.arange(len(x.parents)) % 2 - 1),
    "a cluster's mass is not spread": lambda x: x._replace(flows=()),
    "stop short of their hubs": lambda x: x._replace(is_last=x.is_last & False),
}

# Likewise the log of a search on flows.
FALSE_LOGS = {
    "flow does not prove what the search took": lambda x: [x._replace(unit=x.unit / 2)],
    "left branches open": lambda x: [],
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_true_certificate_passes_and_so_does_its_file(name, tmp_path):
    result(name).verify()
    assert result(name).lower_bound > -np.inf or name == "function"
    assert b"graphseg.costs" not in pickle.dumps(result(name).certificate)
    if not result(name).problem.canonical.has_function:
        result(name).save(tmp_path / "proof.npz")
        gs.load(tmp_path / "proof.npz").verify()


@pytest.mark.parametrize("message", FORGERIES)
def test_a_forgery_fails_at_its_own_check(message):
    forged = FORGERIES[message]()
    with pytest.raises(gs.CertificateError, match=message):
        forged.verify()


@pytest.mark.parametrize("message", FALSE_FLOWS)
def test_false_flows_fail_at_their_own_check(message, monkeypatch):
    route = ElectricalRound.route
    monkeypatch.setattr(
        ElectricalRound, "route", lambda *given: map(FALSE_FLOWS[message], route(*given))
    )
    with pytest.raises(gs.CertificateError, match=message):
        result("routing").verify()


@pytest.mark.parametrize("message", FALSE_LOGS)
def test_a_false_log_fails_at_its_own_check(message, monkeypatch):
    true, branch = result("sized"), branches.search_tree

    def forged(*given, **options):
        return (x for each in branch(*given, **options) for x in FALSE_LOGS[message](each))

    monkeypatch.setattr(branches, "search_tree", forged)
    with pytest.raises(gs.CertificateError, match=message):
        true.verify()


def claiming_a_cut_of(value, graph):
    problem = gs.minimize(cut(), graph).problem
    return lambda: check_bound(problem, value, MinRatio(Fraction(value)))


def test_flow_that_the_search_sends_beyond_the_capacities_does_not_count(monkeypatch):
    def circulate(network):
        is_onward = network.head == (network.head[network.reverse] + 1) % 6
        network.residual[:] += np.where(is_onward, -8, 8) * network.residual.max()

    check = claiming_a_cut_of(3, nx.cycle_graph(6))
    monkeypatch.setattr(nontrivial, "maximise_flow", circulate)
    with pytest.raises(gs.CertificateError, match="other than the trivial ones"):
        check()


@pytest.mark.parametrize("weights", [[[0, 1], [5, 0]], [[0, 5], [1, 0]]])
def test_a_lower_cut_is_noticed_on_either_side_of_the_first_node(weights):
    claiming_a_cut_of(1, weights)()
    with pytest.raises(gs.CertificateError, match="other than the trivial ones"):
        claiming_a_cut_of(2, weights)()


def test_a_ratio_below_its_range_proves_no_more_than_that_range():
    found = gs.minimize((cut() / size()) ** 2, CLUB, exclude=[0])
    assert isinstance(found.certificate, MinRatio)
    with pytest.raises(gs.CertificateError, match="does not give the bound"):
        check_bound(found.problem, found.value + 1, MinRatio(Fraction(-99)))


@pytest.mark.parametrize(
    ("n_parts", "cost", "options"),
    [
        (5, costs.max_over_parts(cut()), {}),
        (3, costs.max_over_parts(cut()), {"seeds": {0: 0}}),
        (99, cut(), {"unary": np.ones((16, 99))}),
    ],
)
def test_few_nodes_with_too_many_partitions_are_not_enumerated(n_parts, cost, options):
    problem = posed(gs.as_graph(nx.path_graph(16)), n_parts, cost, **options)
    with pytest.raises(gs.CertificateError, match="too many to have been enumerated"):
        check_bound(problem, 0.0, Enumeration())


def test_a_roof_is_read_by_its_own_pairs_and_unit():
    true = result("roof")
    roof = true.certificate
    backwards = {name: getattr(roof, name)[::-1] for name in ("tails", "heads", "flows")}
    attrs.evolve(true, certificate=roof._replace(**backwards)).verify()
    finer = roof._replace(unit=roof.unit / 2, flows=roof.flows * 2)
    attrs.evolve(true, certificate=finer).verify()


def test_prices_that_a_part_undercuts_are_refused():
    shift = np.r_[0.3, np.zeros(32), -0.3]
    with pytest.raises(gs.CertificateError, match="less than its price"):
        with_leaves("priced", lambda x: x._replace(nodes=x.nodes + shift))().verify()


@pytest.mark.parametrize(
    "name",
    ["one cut", "ratio", "sum", "tree", "seeded", "two labels", "sized", "priced", "relaxed"],
)
def test_no_certificate_proves_worse_labels(name):
    with pytest.raises(gs.CertificateError):
        worse(name)().verify()


def test_a_higher_bound_on_the_core_needs_its_own_proof():
    with pytest.raises(gs.CertificateError, match="add up to less"):
        worse("shifted", bound=9.0)().verify()


def test_a_relaxation_proves_nothing_of_a_problem_without_its_constraint():
    limited = result("sized")
    unlimited = Relaxation((), limited.certificate)
    with pytest.raises(gs.CertificateError, match="less than its price"):
        attrs.evolve(limited, certificate=unlimited).verify()


@pytest.mark.parametrize("name", RESULTS)
def test_the_certificate_of_any_other_problem_passes_or_is_a_certificate_error(name):
    true, n_refused = result(name), 0
    for other in [*(result(x).certificate for x in RESULTS), 5, Priced(None, "x", 3)]:
        try:
            attrs.evolve(true, lower_bound=true.value, certificate=other).verify()
        except gs.CertificateError:
            n_refused += 1
    assert n_refused > len(RESULTS) / 2


def damaged(value):
    """Yield copies of a record, each with one field that a stranger might have written."""
    if isinstance(value, np.ndarray):
        yield from (value[:1], value[:0], value[None], value[:, None], 0 * value, value != 0)
        yield from (np.full(value.shape, -1) - value, value + 0.5, value.astype(float) * np.nan)
        yield (
            value.astype(np.int64) + 2**62
            if value.dtype.kind != "f"
            else np.full_like(value, 1e308, float)
        )
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (-1, 2**62)
    elif isinstance(value, float | Fraction):
        yield from map(type(value), (-1e308, -99, 0, 1e308))
        yield from (np.nan, np.inf, -np.inf)
    elif isinstance(value, dict):
        for key in list(value)[-1:]:
            yield from ({**value, key: each} for each in damaged(value[key]))
    elif hasattr(value, "_fields"):
        for name, field in value._asdict().items():
            yield from (value._replace(**{name: each}) for each in damaged(field))
    elif isinstance(value, tuple) and value:
        yield value[1:]
        yield from ((each, *value[1:]) for each in damaged(value[0]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name", ["one cut", "ratio", "roof", "prices", "messages", "each part", "odd ring", "joined"]
)
def test_no_damaged_field_proves_a_false_bound(name):
    true = result(name)
    for certificate in damaged(true.certificate):
        with pytest.raises(gs.CertificateError):
            check_bound(true.problem, true.value + 0.01, certificate)


@pytest.mark.parametrize(
    "forged",
    [
        changed("tree", mask=np.ones(3, bool)),
        changed("priced", labels=np.zeros((34, 2))),
        changed("prices", labels=np.arange(34)),
        lambda: attrs.evolve(gs.min_cut(CLUB, 0, 33), value=None),
        lambda: attrs.evolve(gs.parametric_cut(CLUB, 0, 1), levels=np.full(34, np.nan)),
    ],
)
def test_an_answer_of_the_wrong_shape_is_a_certificate_error(forged):
    with pytest.raises(gs.CertificateError):
        forged().verify()


@pytest.mark.parametrize(
    ("graph", "second"),
    [
        (nx.complete_graph(40), 40),
        (nx.hypercube_graph(7), 2),
        (nx.star_graph(50), 1),
        (nx.cycle_graph(600), 4 * np.sin(np.pi / 600) ** 2),
    ],
)
def test_the_second_eigenvalue_is_never_proved_a_hair_too_high(graph, second):
    graph, ones = gs.as_graph(graph), np.ones(len(graph))
    assert eigenvalues.second_eigenvalue_exceeds(graph, ones, second * (1 - 1e-4))
    for excess in 0, 1e-16, 1e-15, 1e-14, 1e-12, 1e-9, 1e-3:
        assert not eigenvalues.second_eigenvalue_exceeds(graph, ones, second * (1 + excess))


def test_rounding_errors_in_eigenvalues_prove_no_bound():
    """Three components have an Ncut of 0, but their three least eigenvalues come out near it."""
    for seed in range(10):
        parts = [nx.connected_watts_strogatz_graph(9, 4, 0.5, seed=seed + i) for i in range(3)]
        problem = gs.partition(nx.disjoint_union_all(parts), 3).problem
        with pytest.raises(gs.CertificateError, match="eigenvalues are lower"):
            check_bound(problem, 1e-20, Eigenvalues())


def test_every_check_has_a_forgery():
    for path in Path(solve.__file__).parent.rglob("*.py"):
        if path.parent.name == "ranking" or path.stem == "sparing":
            continue  # test_n_best.py has its forgeries
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "require":
                message = ast.unparse(call.args[1])
                assert any(part in message for part in FORGERIES | FALSE_FLOWS | FALSE_LOGS), (
                    message
                )


def test_a_dent_in_a_convex_function_lowers_only_the_tangents_that_reach_it():
    function = ConvexTerm(np.zeros(1), np.arange(5.0), np.array([0, 0, 2, 3, 7.0]))
    assert branches._intercepts(function, np.array([0, 0.5, 1.75, 3])).tolist() == [
        0,
        -0.5,
        -2.75,
        -6,
    ]
