"""The steps of a V-cycle on a netlist, against costs that are counted from their definition."""

import itertools
from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphseg.solve.core.budget import Budget
from graphseg.solve.methods.search.nets.cycles import Partitioner
from graphseg.solve.methods.search.nets.flows import balanced_cut
from graphseg.solve.methods.search.nets.gains import tally
from graphseg.solve.methods.search.nets.netlist import contract, for_two_blocks, induced, netlist_of


class Case(NamedTuple):
    nets: list
    weights: np.ndarray
    mass: np.ndarray
    fixed: np.ndarray
    labels: np.ndarray
    capacities: np.ndarray

    @property
    def netlist(self):
        starts = np.r_[0, np.cumsum([len(net) for net in self.nets])]
        whole = netlist_of(starts, np.concatenate(self.nets), self.weights, self.mass, self.fixed)
        return for_two_blocks(whole) if len(self.capacities) == 2 else whole

    def cost(self, labels):
        n_met = np.array([len(set(labels[net])) for net in self.nets])
        return self.weights[:, 0] @ (n_met - 1) + self.weights[:, 1] @ (n_met > 1)

    def rank(self, labels):
        loads = np.bincount(labels, self.mass, len(self.capacities))
        return np.maximum(loads - self.capacities, 0).sum(), self.cost(labels)


@st.composite
def cases(draw, most_blocks=4):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_blocks, n_nodes = draw(st.integers(2, most_blocks)), int(rng.integers(4, 90))
    sizes = rng.zipf(1.7, rng.integers(1, 2 * n_nodes)).clip(max=n_nodes)
    nets = [rng.choice(n_nodes, each, replace=False) for each in sizes]
    mass = rng.integers(0, 4, n_nodes) + np.eye(n_nodes)[0]
    labels = rng.permutation(np.arange(n_nodes) % n_blocks)
    fixed = np.where(rng.random(n_nodes) < draw(st.sampled_from([0, 0.2])), labels, -1)
    capacities = np.ceil(mass.sum() / n_blocks * rng.uniform(1, 1.4, n_blocks))
    return Case(nets, rng.integers(0, 4, (len(nets), 2)) / 2, mass, fixed, labels, capacities)


@given(cases())
def test_pulls_give_the_gain_of_each_move(case):
    blocks, cost = tally(case.netlist, case.labels, case.capacities)
    assert cost == case.cost(case.labels)
    for node, target in itertools.product(range(3), range(len(case.capacities))):
        moved = case.labels.copy()
        moved[node] = target
        gain = blocks.pulls[node, target] - blocks.pulls[node, case.labels[node]]
        assert case.cost(moved) == cost - gain


@given(cases())
def test_contraction_keeps_the_cost_and_merges_equal_nets(case):
    parent = 3 * case.labels + np.arange(len(case.labels)) % 3
    coarse = contract(case.netlist, parent, parent.max() + 1)
    labels = np.arange(coarse.n_nodes) % len(case.capacities)
    assert tally(coarse, labels, case.capacities)[1] == case.cost(labels[parent])
    nets = [frozenset(pins) for pins in np.split(coarse.pins, coarse.first_pin[1:])[:-1]]
    assert len(set(nets)) == len(nets)


@given(cases())
def test_two_blocks_alone_pay_what_they_add_to_the_whole(case):
    nodes = np.flatnonzero(case.labels < 2)
    part = induced(case.netlist, nodes, np.arange(2))
    joined = np.where(case.labels < 2, 0, case.labels)
    _, cost = tally(part, case.labels[nodes], case.capacities[:2])
    assert cost == case.cost(case.labels) - case.cost(joined)


@given(cases(), st.sampled_from([3, 200]))
def test_a_v_cycle_keeps_seeds_and_blocks_and_knows_its_cost(case, rounds):
    partitioner = Partitioner(case.capacities, Budget.of(0), rounds)
    found = partitioner.improve(case.netlist, case.labels, case.labels)
    assert found.rank == case.rank(found.labels) <= case.rank(case.labels)
    assert np.array_equal(found.labels[case.fixed >= 0], case.fixed[case.fixed >= 0])
    assert len(set(found.labels)) == len(case.capacities)


@given(cases(most_blocks=2), st.sampled_from([0.3, 0.9]))
def test_a_cut_by_flows_is_balanced_and_lighter(case, share):
    blocks, cost = tally(case.netlist, case.labels, case.capacities)
    labels, _ = balanced_cut(case.netlist, blocks, share, Budget.of(0))
    if labels is not None:
        assert case.rank(labels) < (0, cost)
        assert np.array_equal(labels[case.fixed >= 0], case.fixed[case.fixed >= 0])
