"""The flow solver against enumeration in exact rationals, and against networkx on larger graphs."""

import itertools
import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import graphseg as gs
from graphseg.flow import boykov_kolmogorov, locality, over_relaxation, scaling, warm_start
from graphseg.flow.global_cut import nontrivial_cut
from graphseg.flow.network import read_sides
from graphseg.flow.parametric import guess, solver

SMALL_INTEGERS = st.integers(0, 4)
TENTHS = st.integers(0, 9).map(lambda k: k / 10)
POWERS = st.sampled_from([0, 1e-9, 3e-9, 1.0, 1e9, 2e9])
WIDE = st.floats(-9, 9).map(lambda exponent: 10**exponent)
EXTREME = st.sampled_from([0, 5e-324, 1e-200, 1e-30, 0.1, 1.0, 1e30, 1e200])
WITH_INFINITY = st.sampled_from([0, 1, 2, 3, 0.5, math.inf])


@st.composite
def problems(draw, *kinds, pins=True):
    """A graph, signed terms and slopes, all with one kind of number."""
    numbers = draw(st.sampled_from(kinds))
    n = draw(st.integers(2, 7))
    node = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(node, node, numbers), min_size=n - 1, max_size=3 * n))
    graph = gs.Graph.from_edges(n, *zip(*edges, strict=True), directed=draw(st.booleans()))
    finite = numbers.filter(math.isfinite)
    term = finite | finite.map(lambda x: -x)
    if pins and draw(st.booleans()):
        term = st.one_of(term, term, term, st.sampled_from([-math.inf, math.inf]))
    terms = draw(st.lists(term, min_size=n, max_size=n))
    slope = finite.filter(bool) if draw(st.booleans()) else finite
    return graph, terms, draw(st.lists(slope, min_size=n, max_size=n))


@st.composite
def large_graphs(draw):
    """Grids, paths and random graphs, big enough for every heuristic of the kernel to act."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.sampled_from(["grid", "path", "random"]))
    n = 144
    if shape == "random":
        tails, heads = rng.integers(n, size=(2, 3 * n))
    else:
        tails = np.r_[np.arange(n - 1), np.arange(n - 12) if shape == "grid" else [0]]
        heads = np.r_[np.arange(1, n), np.arange(12, n) if shape == "grid" else [1]]
    tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    weights = rng.integers(0, draw(st.sampled_from([2, 10, 100])), len(tails))
    graph = gs.Graph.from_edges(n, tails, heads, weights, directed=draw(st.booleans()))
    terms = rng.integers(-30, 31, n) * (rng.random(n) < draw(st.sampled_from([0.05, 1])))
    return graph, terms, rng.integers(draw(st.integers(0, 1)), 3, n)


def exact_costs(graph, terms):
    """Map each set that respects the pins and cuts no infinite edge to its cost."""
    costs = {}
    edges = list(zip(graph.tails, graph.heads, graph.weights.tolist(), strict=True))
    for inside in itertools.product([False, True], repeat=graph.n_nodes):
        paid = [
            w for u, v, w in edges if inside[u] != inside[v] and (inside[u] or not graph.directed)
        ]
        for term, is_in in zip(terms, inside, strict=True):
            if is_in:
                paid.append(term)
            elif term == -math.inf:
                paid.append(math.inf)
        if math.inf not in paid:
            costs[inside] = sum(Fraction(x) for x in paid if x != -math.inf)
    return costs


def smallest_minimiser(costs):
    return min(costs, key=lambda inside: (costs[inside], sum(inside)))


def at_parameter(costs, slopes, parameter):
    return {
        inside: cost - parameter * sum(map(Fraction, itertools.compress(slopes, inside)))
        for inside, cost in costs.items()
    }


def exact_levels(costs, slopes):
    """Walk the lower envelope of the sets' lines from left to right."""
    mass = {inside: sum(map(Fraction, itertools.compress(slopes, inside))) for inside in costs}
    now = min(costs, key=lambda s: (mass[s], costs[s], sum(s)))
    levels = [-math.inf if i else math.inf for i in now]
    while mass[now] < max(mass.values()):
        steeper = [s for s in costs if mass[s] > mass[now]]
        crossing = {s: (costs[s] - costs[now]) / (mass[s] - mass[now]) for s in steeper}
        now = min(steeper, key=lambda s: (crossing[s], -mass[s], sum(s)))
        levels = [min(x, crossing[now]) if i else x for x, i in zip(levels, now, strict=True)]
    return [float(level) for level in levels]


def networkx_cut(graph, terms):
    """The value and the smallest source side, for integers."""
    network = graph.to_networkx().to_directed().reverse()
    network.add_nodes_from("st")
    for node, term in enumerate(terms.tolist()):
        if term > 0:
            network.add_edge("t", node, weight=term)
        else:
            network.add_edge(node, "s", weight=-term)
    value, (_, side) = nx.minimum_cut(network, "t", "s", capacity="weight")
    return value + terms[terms < 0].sum(), side - {"s"}


def guessing(mending_passes, **sweeps):
    """`parametric_cut`, made to guess even on a small graph."""

    def solve(graph, offsets, slopes):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(solver, "is_worth_guessing", lambda network, _: len(network.head) > 0)
            patch.setattr(solver, "MAX_MENDING_PASSES", mending_passes)
            patch.setattr(guess, "MIN_GUESS_STRIP_NODES", 40)
            patch.setattr(guess, "MIN_GUESS_STRIP_SPANS", 0)
            patch.setattr(guess, "HALO_SPANS", 1)
            for name, value in sweeps.items():
                patch.setattr(over_relaxation, name, value)
            return gs.parametric_cut(graph, offsets, slopes)

    return solve


HALF_A_SWEEP = {"GRID_FACTOR": 0, "LIST_FACTOR": 0, "FINAL_FACTORS": [0.5]}
WAYS = {
    "no guess": gs.parametric_cut,
    "a good guess, on diagonals": guessing(solver.MAX_MENDING_PASSES, MIN_DIAGONAL_FILL=0.01),
    "a bad guess, mended": guessing(100, **HALF_A_SWEEP),
    "a bad guess, dropped": guessing(0.5, **HALF_A_SWEEP),
}
EACH_WAY = pytest.mark.parametrize("parametric_cut", WAYS.values(), ids=WAYS)


@pytest.mark.parametrize("kind", [SMALL_INTEGERS, TENTHS, POWERS, WIDE, EXTREME, WITH_INFINITY])
@given(st.data())
def test_unary_cut_is_the_smallest_exact_minimiser(kind, data):
    graph, terms, _ = data.draw(problems(kind))
    costs = exact_costs(graph, terms)
    if not costs:
        with pytest.raises(ValueError, match="infinite"):
            gs.unary_cut(graph, terms)
        return
    best = smallest_minimiser(costs)
    cut = gs.unary_cut(graph, terms)
    assert tuple(cut.mask) == best
    largest = max(abs(x) for x in [*terms, *graph.weights, 0] if math.isfinite(x))
    assert cut.value == pytest.approx(float(costs[best]), rel=1e-15, abs=1e-30 * largest)
    cut.verify()


@pytest.mark.parametrize("kind", [SMALL_INTEGERS, TENTHS, EXTREME, WITH_INFINITY])
@given(st.data())
def test_a_start_changes_no_answer(kind, data):
    graph, terms, _ = data.draw(problems(kind))
    cut = None
    for _ in range(3):
        costs = exact_costs(graph, terms)
        if costs:
            cut = gs.unary_cut(graph, terms, start=cut)
            assert tuple(cut.mask) == smallest_minimiser(costs)
        terms = data.draw(st.permutations([-terms[0], *terms[1:]]))
        if data.draw(st.booleans()):
            size = graph.n_edges
            graph = graph.with_weights(data.draw(st.lists(kind, min_size=size, max_size=size)))


@given(problems(SMALL_INTEGERS, TENTHS, POWERS, WIDE, WITH_INFINITY))
def test_max_flow_is_valid_and_equals_the_min_cut(problem):
    graph = problem[0]
    costs = exact_costs(graph, [-math.inf, math.inf] + [0] * (graph.n_nodes - 2))
    if not costs:
        with pytest.raises(ValueError, match="infinite"):
            gs.max_flow(graph, 0, 1)
        return
    result = gs.max_flow(graph, 0, 1)
    assert result.value == pytest.approx(float(min(costs.values())), rel=1e-15, abs=0)
    flow = result.flow.toarray()
    assert (flow >= 0).all()
    assert (flow <= graph.to_scipy().toarray()).all()
    expected = np.r_[result.value, -result.value, np.zeros(graph.n_nodes - 2)]
    assert flow.sum(1) - flow.sum(0) == pytest.approx(expected, rel=0, abs=1e-14 * result.value)


@EACH_WAY
@given(problems(SMALL_INTEGERS, WITH_INFINITY))
def test_levels_of_integer_problems_are_correctly_rounded(parametric_cut, problem):
    graph, offsets, slopes = problem
    costs = exact_costs(graph, offsets)
    assume(costs)
    chain = parametric_cut(graph, offsets, slopes)
    assert chain.levels.tolist() == exact_levels(costs, slopes)
    chain.verify()


@EACH_WAY
@given(problems(SMALL_INTEGERS, TENTHS, POWERS, WIDE))
def test_each_set_of_the_chain_is_optimal_on_its_whole_interval(parametric_cut, problem):
    graph, offsets, slopes = problem
    costs = exact_costs(graph, offsets)
    chain = parametric_cut(graph, offsets, slopes)
    chain.verify()
    assert (np.diff(chain.breakpoints) > 0).all()
    assert len(chain.breakpoints) <= graph.n_nodes
    ends = [-1e30, *chain.breakpoints, 1e30]
    previous = np.zeros(graph.n_nodes, bool)
    for low, high in itertools.pairwise(ends):
        mask = chain.at(high)
        assert (mask >= previous).all()
        assert low == -1e30 or mask.sum() > previous.sum()
        previous = mask
        # The envelope is concave, so a line that meets it at both ends lies on it between them.
        for end in (low, high):
            lines = at_parameter(costs, slopes, Fraction(end))
            best = smallest_minimiser(lines)
            differs = mask != best
            touching = graph.weights[differs[graph.tails] | differs[graph.heads]].sum()
            scale = touching + (np.abs(offsets) + abs(end) * np.array(slopes))[differs].sum()
            assert lines[tuple(mask)] - lines[best] <= 1e-9 * scale


@EACH_WAY
@given(st.integers(0, 10**6), st.booleans())
def test_levels_are_accurate_with_weights_from_a_billionth_to_a_billion(
    parametric_cut, seed, directed
):
    rng = np.random.default_rng(seed)
    weights, offsets, slopes = (10 ** rng.uniform(-9, 9, size) for size in (12, 7, 7))
    offsets *= rng.choice([-1, 1], 7)
    graph = gs.Graph.from_edges(7, *rng.integers(7, size=(2, 12)), weights, directed=directed)
    expected = exact_levels(exact_costs(graph, offsets), slopes)
    assert parametric_cut(graph, offsets, slopes).levels == pytest.approx(expected, rel=1e-8, abs=0)


@EACH_WAY
@given(st.integers(0, 10**6))
def test_light_nodes_are_not_hidden_by_a_heavy_one(parametric_cut, seed):
    rng = np.random.default_rng(seed)
    graph = gs.Graph.from_edges(5, range(4), range(1, 5), 1e-9 * rng.random(4))
    offsets, slopes = rng.permutation([1e9, 1e-9, 1e-9, 1e-9, 1e-9]) * rng.uniform(1, 9, (2, 5))
    expected = exact_levels(exact_costs(graph, offsets), slopes)
    assert parametric_cut(graph, offsets, slopes).levels == pytest.approx(expected, rel=1e-12)


@given(problems(SMALL_INTEGERS, TENTHS, WIDE, pins=False), st.booleans(), st.booleans())
def test_nontrivial_cut_is_the_best_of_the_sets_allowed(problem, proper, positive):
    graph, terms, _ = problem
    terms = np.abs(terms) / 8 if positive else np.array(terms, float)
    costs = exact_costs(graph, terms)
    allowed = {s: cost for s, cost in costs.items() if any(s) and not (proper and all(s))}
    found = allowed[tuple(nontrivial_cut(graph, terms, proper))]
    assert found - min(allowed.values()) <= 1e-14 * (graph.strength + np.abs(terms).sum())


@given(st.integers(0, 10**6))
def test_global_cuts_of_clustered_graphs_agree_with_networkx(seed):
    rng = np.random.default_rng(seed)
    graph = nx.ring_of_cliques(int(rng.integers(2, 6)), 7)
    for u, v in graph.edges:
        graph[u][v]["weight"] = rng.random() * (1 if u // 7 == v // 7 else 2)
    mask = nontrivial_cut(gs.as_graph(graph), np.zeros(len(graph)))
    found = nx.cut_size(graph, gs.as_graph(graph).names(mask), weight="weight")
    assert found == pytest.approx(nx.stoer_wagner(graph)[0], rel=1e-12)


@given(large_graphs())
def test_larger_cuts_agree_with_networkx(problem):
    graph, terms, _ = problem
    cut = gs.unary_cut(graph, terms)
    assert (cut.value, cut.nodes) == networkx_cut(graph, terms)


@given(large_graphs(), st.sampled_from([1, 0.1, math.pi]))
def test_trees_in_strips_agree_with_push_relabel(problem, unit):
    graph, terms, _ = problem
    expected = gs.unary_cut(graph, unit * terms)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scaling, "suits_trees", lambda network: len(network.head) > 0)
        patch.setattr(boykov_kolmogorov, "MIN_STRIP_NODES", 30)
        patch.setattr(boykov_kolmogorov, "MIN_STRIP_SPANS", 0)
        cut = gs.unary_cut(graph, unit * terms)
    assert cut.nodes == expected.nodes
    terms = unit * np.r_[-terms[:9], terms[9:]]
    assert gs.unary_cut(graph, terms, start=cut).nodes == gs.unary_cut(graph, terms).nodes


@given(large_graphs())
def test_a_renumbered_cut_agrees_with_networkx(problem):
    graph, terms, _ = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(locality, "_is_scattered", lambda arcs: True)
        patch.setattr(locality, "MAX_FRONTIER", 1)
        cut = gs.unary_cut(graph, terms)
    assert isinstance(cut._state.nodes, np.ndarray)
    assert (cut.value, cut.nodes) == networkx_cut(graph, terms)
    cut.verify()


@given(st.integers(0, 10**6), st.booleans())
def test_the_leaves_of_a_forest_give_it_a_maximum_flow(seed, directed):
    rng = np.random.default_rng(seed)
    children = 1 + np.flatnonzero(rng.random(39) < 0.9)
    tails, heads = rng.permutation(40)[[children, rng.integers(children)]]
    weights = rng.integers(0, 9, 2 * len(tails))
    ends = np.r_[tails, heads], np.r_[heads, tails]
    graph = gs.Graph.from_edges(40, *ends, weights, directed=directed)
    terms = rng.integers(-9, 10, 40)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warm_start, "MIN_NODES", 0)
        patch.setattr(warm_start, "MAX_FOREST_TERM", np.inf)
        patch.setattr(scaling, "maximise_flow", lambda network, _: read_sides(network))
        cut = gs.unary_cut(graph, terms)
    assert (cut.value, cut.nodes) == networkx_cut(graph, terms)


@given(large_graphs(), st.integers(0, 10**6), st.sampled_from([1, 0.1, math.pi]))
def test_a_run_of_repaired_cuts_agrees_with_fresh_ones(problem, seed, unit):
    graph, terms, _ = problem
    rng = np.random.default_rng(seed)
    terms = unit * terms.astype(float)
    if unit == math.pi:  # no ties, so that no node is left in doubt
        graph = graph.with_weights(graph.weights + rng.random(graph.n_edges))
    cut = gs.unary_cut(graph, terms)
    for count in rng.integers(1, 15, 8):
        terms[rng.integers(len(terms), size=count)] = unit * rng.choice(
            [-np.inf, -30, -7, -1, 0, 0, 1, 7, 30, np.inf], count
        )
        cut = gs.unary_cut(graph, terms, start=cut)
        fresh = gs.unary_cut(graph, terms)
        assert (cut.value, cut.nodes) == (fresh.value, fresh.nodes)


@EACH_WAY
@given(large_graphs(), st.integers(-300, 300))
def test_larger_chains_agree_with_single_cuts(parametric_cut, problem, sixteenths):
    graph, offsets, slopes = problem
    chain = parametric_cut(graph, offsets, slopes)
    chain.verify()
    single = gs.unary_cut(graph, offsets - sixteenths / 16 * slopes)
    assert (chain.at(sixteenths / 16) == single.mask).all()


@given(problems(SMALL_INTEGERS, TENTHS, WIDE), st.integers(-200, 200))
def test_scaling_by_a_power_of_two_changes_nothing(problem, exponent):
    graph, offsets, slopes = problem
    scale = 2.0**exponent
    scaled = graph.with_weights(graph.weights * scale), np.multiply(offsets, scale)
    assert gs.unary_cut(*scaled).nodes == gs.unary_cut(graph, offsets).nodes
    levels = gs.parametric_cut(graph, offsets, slopes).levels
    assert (gs.parametric_cut(*scaled, slopes).levels == scale * levels).all()


@given(problems(SMALL_INTEGERS), st.randoms())
def test_relabelling_changes_nothing(problem, random):
    graph, offsets, slopes = problem
    names = random.sample(range(graph.n_nodes), graph.n_nodes)
    position = np.argsort(names)
    ends = position[graph.tails], position[graph.heads]
    shuffled = gs.Graph.from_edges(names, *ends, graph.weights, directed=graph.directed)
    named_offsets = dict(enumerate(offsets))
    named_slopes = dict(enumerate(slopes))
    assert gs.unary_cut(shuffled, named_offsets).nodes == gs.unary_cut(graph, offsets).nodes
    levels = gs.parametric_cut(graph, offsets, slopes).levels
    assert (gs.parametric_cut(shuffled, named_offsets, named_slopes).levels == levels[names]).all()
