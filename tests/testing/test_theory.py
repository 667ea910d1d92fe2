import functools
import math
import pickle
import random
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import graphseg as gs
from graphseg import costs, testing
from graphseg.costs import connected, cut, from_function, log, mass, size, sqrt, volume, within
from graphseg.costs.algebra import Atom, Connected, Operation
from graphseg.costs.operators import OPERATORS
from graphseg.costs.straight_line import Instruction
from graphseg.testing import S, T, find_counterexample, lambda2, on, optimum, submodular
from graphseg.testing.claims import place
from graphseg.testing.formulas import WIDE, Grammar
from graphseg.testing.samples import Sampler
from graphseg.testing.screen import Screen

PATH = nx.path_graph(4)
FEW = [*nx.graph_atlas_g()[2:19], gs.Graph.from_edges(3, [0, 1], [1, 2], [0.1, 7e5])]


def test_the_papers_bound_fails_for_shi_and_maliks_ncut_only():
    c = costs.superpixel_cut()
    found = find_counterexample(c <= 0.5 * costs.ncut())
    assert (found.graph.n_nodes, found.graph.n_edges, found.left, found.right) == (3, 3, 1, 0.75)
    none = find_counterexample(c <= 0.25 * costs.within_ncut(), n_random=50, max_nodes=6)
    assert not none
    assert none.n_graphs == 207 + 50
    assert find_counterexample(c <= 0.24 * costs.within_ncut())
    assert not find_counterexample(c <= 0.5 * costs.ncut(), given=c <= 0.5, n_random=0, max_nodes=5)


@pytest.mark.parametrize(
    "claim",
    [
        cut() * cut() >= cut(),
        mass("m") >= size(),
        mass("m") >= 0,
        cut("a") <= cut("b") + mass("area"),
        optimum(mass("m")) >= 0,
    ],
    ids=str,
)
def test_weights_may_be_fractions_and_masses_negative(claim):
    found = find_counterexample(claim)
    sides = (testing.exact_value(x, found.graph, found.nodes or {0}) for x in claim.operands)
    assert (found.left, found.right) == tuple(sides)
    assert found.left > found.right


def test_signs_can_be_chosen():
    assert not find_counterexample(mass("m") + cut("s") >= 0, signed=(), n_random=9, max_nodes=4)
    assert find_counterexample(cut("s") >= 0, signed=["s"])
    with pytest.raises(ValueError, match="does not name"):
        find_counterexample(cut("s") >= 0, signed=["z"])


def test_the_attribute_weight_is_the_weights():
    assert not find_counterexample(cut("weight") == cut(), n_random=9, max_nodes=4)


def test_the_attribute_that_connects_a_set_gets_values_too():
    by_road = costs.connected("road")
    assert not find_counterexample(costs.within() >= 0, given=by_road, n_random=9, max_nodes=4)
    assert find_counterexample(size() <= 1, given=by_road, signed=["road"])
    least = testing.optimum(cut().subject_to(by_road))
    assert not find_counterexample(least >= 0, n_random=9, max_nodes=4)


def test_a_counterexample_shows_its_attributes():
    columns = {"node_attributes": {"m": [-1, 0.5], "x": [0, 0]}, "edge_attributes": {"a": [3]}}
    graph = gs.Graph.from_edges("uv", [0], [1], [2], directed=True, **columns)
    assert str(find_counterexample(cut("a") <= mass("m"), graphs=graph)) == (
        "Counterexample: the claim says 3 ≤ -1 "
        "for S = {'u'} of 2 nodes with edges u→v (weight 2, a 3); "
        "m = [-1, 0.5]"
    )


@pytest.mark.parametrize(
    ("given", "count"),
    [
        (None, 14),
        (size() == 2, 6),
        (connected(), 9),
        ([size() == 2, connected()], 3),
        ((connected(), ~connected()), 6),
        (0.1 * 3 * size() <= 0.3, 4),
        (cut() / (size() - 1) <= 9, 10),
        (cut() <= optimum(cut()), 6),
        (1 / (size() + 1e-30 - size()) <= 1, 0),
        (on(size(), S & T) == 0, 50),
    ],
    ids=str,
)
def test_only_the_sets_that_meet_given_count(given, count):
    assert find_counterexample(cut() >= 1, given=given, graphs=PATH).n_sets == count


def test_a_function_is_called_only_on_the_sets_that_count():
    second = from_function(lambda graph, mask: np.flatnonzero(mask)[1])
    assert not find_counterexample(second >= 1, given=size() >= 2, graphs=FEW)
    assert find_counterexample(second <= 2, given=size() >= 2, graphs=FEW).nodes == {0, 3}


def test_a_tolerance_is_relative():
    claim, light = cut() * (1 + 1e-9) <= cut(), gs.Graph.from_edges(2, [0], [1], [1e-200])
    assert find_counterexample(claim, graphs=light)
    assert not find_counterexample(claim, graphs=FEW, tolerance=1e-8)
    assert not find_counterexample(0.1 * 3 * size() == 0.3 * size(), graphs=FEW)
    assert find_counterexample(0.1 * 3 * size() == 0.3 * size(), graphs=FEW, tolerance=0)


def test_no_failure_is_lost_to_rounding():
    assert find_counterexample(size() + 1e-30 <= size(), graphs=PATH, tolerance=0)
    assert find_counterexample(log(size() + 1e-30) <= log(size()), graphs=PATH, tolerance=0)
    assert find_counterexample(1 / (size() + 1e-30 - size()) <= 1, graphs=PATH).left < math.inf


@pytest.mark.parametrize("tolerance", [1e-12, 0])
@pytest.mark.parametrize(
    "claim",
    [
        volume() - cut() - within() == 0,
        costs.ncut() == ~costs.ncut(),
        log(size() * ~size()) == log(size()) + log(~size()),
        log(sqrt(size()) ** 2 / size()) == 0,
        abs(sqrt(volume()) - volume() ** 0.5) <= 0,
    ],
    ids=str,
)
def test_true_equalities_are_not_reported(claim, tolerance):
    assert not find_counterexample(claim, graphs=FEW, tolerance=tolerance)


def test_a_false_equality_fails_either_way():
    assert "1 = 2 for S = {0}" in str(find_counterexample(size() == 2 * size()))
    assert "2 = 1 for S = {0}" in str(find_counterexample(2 * size() == size()))


def test_an_infinite_side_is_the_last_resort():
    assert find_counterexample(cut() / volume() <= 1, graphs=FEW).left == math.inf
    assert find_counterexample(cut() / volume() <= 0.9, graphs=FEW).left == 1
    assert not find_counterexample(cut() / volume() <= 1, graphs=FEW, connected=True)


def test_only_connected_graphs():
    assert find_counterexample(cut() >= 1e-30, n_random=0)
    none = find_counterexample(cut() >= 1e-30, connected=True, n_random=20, max_nodes=6)
    assert (bool(none), none.n_graphs) == (False, 1 + 2 + 6 + 21 + 112 + 20)


def test_cheegers_inequality_and_its_tight_side():
    h, search = optimum(costs.conductance()), functools.partial(find_counterexample, connected=True)
    assert not search(lambda2() / 2 <= h, graphs=FEW, tolerance=0)
    assert not search(h <= sqrt(lambda2() * (2 - lambda2())), graphs=nx.cycle_graph(8))
    assert str(search(lambda2() / 1.999 <= h)).endswith("on 2 nodes with edges 0-1")


def test_a_long_path_shows_that_cheegers_root_is_needed():
    found = find_counterexample(
        optimum(costs.conductance()) <= 2 * lambda2(), connected=True, n_random=0
    )
    assert nx.is_isomorphic(found.graph.to_networkx(), nx.path_graph(11))
    assert (found.left, found.right) == (
        Fraction(1, 9),
        pytest.approx(2 - 2 * math.cos(math.pi / 10)),
    )


def test_the_families_reach_22_nodes():
    sampler = Sampler(np.random.default_rng(0), [], [], (), False, False, 22)
    largest = [graph.to_networkx() for graph in sampler.families() if graph.n_nodes == 22]
    expected = [nx.path_graph(22), nx.cycle_graph(22), nx.star_graph(21), nx.barbell_graph(11, 0)]
    expected += [nx.lollipop_graph(11, 11), nx.ladder_graph(11)]
    assert all(nx.is_isomorphic(*pair) for pair in zip(largest, expected, strict=True))


def test_a_familys_sets_are_not_only_prefixes():
    # Every other node of a path or a cycle of 8.
    given = [size() == 4, ~size() == 4, within() + ~within() == 0]
    assert find_counterexample(cut() <= 6, given=given, n_random=0).left == 7


def test_a_function_is_tried_on_the_prefixes_of_a_family():
    count = from_function(lambda graph, mask: mask.sum())
    assert find_counterexample(count <= 7, n_random=0).graph.n_nodes == 9


def test_directed_graphs_on_request():
    found = find_counterexample(cut() == ~cut(), directed=True)
    assert (
        str(found) == "Counterexample: the claim says 1 = 0 for S = {0} of 2 nodes with edges 0→1"
    )
    none = find_counterexample(cut() >= 0, directed=True, n_random=0, max_nodes=4)
    assert none.n_graphs == 3 + 16 + 218
    assert find_counterexample(size() <= 4, directed=True, n_random=0).graph.directed


def test_an_option_of_an_atom_is_no_attribute():
    assert find_counterexample(costs.modularity() >= 0).attributes == ()


def test_lambda2_has_its_known_values():
    def value(graph, **options):
        return testing.exact_value(lambda2(**options), graph, {0})

    assert value(nx.complete_graph(7)) == Fraction(7, 6)
    assert value(nx.petersen_graph(), normalized=False) == 2
    assert value(gs.Graph.from_edges(3, [0, 1], [1, 2], [1, 0])) == 0
    assert not find_counterexample(abs(lambda2(normalized=False) - 2 + sqrt(2)) <= 0, graphs=PATH)
    club = nx.karate_club_graph()
    assert value(club) == pytest.approx(nx.normalized_laplacian_spectrum(club)[1], rel=1e-12)
    # Three pairs in a row. Floats cannot tell λ2 from λ3, which is three times as large.
    wide = gs.Graph.from_edges(6, range(5), range(1, 6), [1e12, 1e-12, 1e12, 1e-12, 1e12])
    assert value(wide) == pytest.approx(0.5e-24, rel=1e-15, abs=0)


def test_claims_about_two_sets():
    assert find_counterexample(submodular(cut()), graphs=PATH).n_sets == 14**2
    assert not find_counterexample(submodular(-within()), graphs=FEW)
    found = find_counterexample(submodular(sqrt(cut())))
    s, t = found.nodes, found.other_nodes
    f = functools.partial(gs.evaluate, sqrt(cut()), found.graph)
    assert f(s | t) + f(s & t) > f(s) + f(t)
    assert not find_counterexample(~on(size(), S ^ T) == on(~size(), S - T | T - S), graphs=PATH)
    assert pickle.loads(pickle.dumps(found)).claim == found.claim


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: find_counterexample(cut()), "expected a claim"),
        (lambda: find_counterexample(cut() != size()), "no constraint"),
        (lambda: find_counterexample(cut() >= 0, given=cut()), "expected a constraint"),
        (lambda: find_counterexample(cut() >= 0, tolerance=-1), "tolerance"),
        (lambda: find_counterexample(cut() >= 0, max_nodes=23), "from 2 to 22"),
        (lambda: find_counterexample(cut() >= 0, graphs=nx.path_graph(23)), "at most 22"),
        (lambda: find_counterexample(submodular(cut()), graphs=nx.path_graph(12)), "at most 11"),
        (lambda: find_counterexample(lambda2() >= 0, graphs=nx.DiGraph(PATH)), "undirected"),
        (lambda: optimum(on(cut(), T)), "one set"),
        (lambda: testing.exact_value(on(cut(), T), PATH, {0}), "the set T"),
        (lambda: testing.exact_value(Operation("?", (cut(), cut())), PATH, {0}), "not know"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_oracle_takes_a_long_sum():
    cost = sum(mass({0: k}) for k in range(5000)) + cut()
    assert testing.brute_force(cost, PATH, include=[0]) == (4999 * 2500 + 1, {0})


@pytest.mark.parametrize(("miss", "is_met"), [(2.0**-45, True), (2.0**-44, False)])
def test_the_oracle_meets_a_limit_to_rounding(miss, is_met):
    cost = cut().subject_to(mass([1, -1, miss, 0]) <= 0)
    values = testing.exact_value(cost, PATH, {0, 1, 2}), gs.evaluate(cost, PATH, {0, 1, 2})
    assert values == (1 if is_met else math.inf,) * 2


def test_the_grammar_has_the_whole_language():
    grammar = Grammar(random.Random(0).choice)
    entries = [entry for _ in range(500) for entry in grammar.cost(4).program]
    symbols = {entry.operator[1] for entry in entries if isinstance(entry, Instruction)}
    assert symbols == set(OPERATORS) - {"where"} | {"~", "≤", "=", "subject to"}
    assert {x.complemented for x in entries if isinstance(x, Connected)} == {False, True}
    names = {entry.name for entry in entries if isinstance(entry, Atom)}
    assert names >= {"cut", "volume", "within", "size", "mass"}


def test_the_oracle_the_screen_and_evaluate_agree():
    rng = random.Random(1)
    for _ in range(120):
        ends = [rng.choices(range(4), k=6) for _ in "uv"]
        weights = rng.choices(rng.choice([WIDE, range(4)]), k=6)
        graph = gs.Graph.from_edges(4, *ends, weights, directed=rng.random() < 0.3)
        cost, screen = Grammar(rng.choice, functions=True).cost(4), Screen(graph)
        sets = np.array(rng.sample(range(1, 15), 3))
        span = screen.enclose(place(cost), sets, sets).value
        for mask, low, high, maybe_undefined, _ in zip(
            screen.masks(sets), *np.broadcast_arrays(*span, sets), strict=True
        ):
            exact = testing.exact_value(cost, graph, mask)
            assert gs.evaluate(cost, graph, mask) == pytest.approx(float(exact), 1e-15, 1e-50)
            assert maybe_undefined if exact == math.inf else float(low) <= exact <= float(high)


@pytest.mark.parametrize("n", [64, 100])
def test_lambda2_takes_a_hundred_nodes(n):
    assert find_counterexample(lambda2() <= 0, graphs=nx.path_graph(n))


def test_only_the_strategies_need_hypothesis():
    program = (
        "import sys; sys.modules['hypothesis'] = None; from graphseg.testing import *; "
        "print(prove.__name__); from graphseg.testing import graphs"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "prove\n"
    assert "extra 'testing'" in done.stderr
