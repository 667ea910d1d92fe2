"""The listing of connected parts, against a table of all sets that networkx and the oracle fill."""

import functools
import itertools
import math
from unittest import mock

import attrs
import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import graphseg as gs
from graphseg.costs import connected, cut, mass, size, sqrt, sum_over_parts, volume
from graphseg.costs.canonical import Canonical
from graphseg.solve.api.arguments import read_partition_arguments
from graphseg.solve.certificate.claims import check_bound
from graphseg.solve.core.budget import Budget, without_pause
from graphseg.solve.methods.lagrangian.rewriting import Prices
from graphseg.solve.methods.listing import branch
from graphseg.solve.methods.listing.check import ListedParts
from graphseg.solve.methods.listing.check_covers import REMAINDER, packings
from graphseg.solve.methods.listing.columns import list_parts
from graphseg.solve.methods.listing.covers import CoverSearch
from graphseg.solve.methods.listing.parts import Columns, Parts
from graphseg.solve.methods.listing.solve import LISTING
from graphseg.solve.posing import pose_partition
from graphseg.solve.scheduler import Scheduler
from graphseg.testing.claims import place
from graphseg.testing.oracle import Oracle

SHARES = [cut() / 2, cut() / 2, cut() / volume(), cut() / sqrt(size()), cut() + size() ** 2 / 4]
SOME = settings(max_examples=settings().max_examples // 3)
# Far more than any rounding, as a share of the dearest part.
MARGIN = 1e-7


class Case:
    """A ring with chords, a cost with limits, and the cost of every set that may be a part."""

    def __init__(self, seed, has_layers=False):
        rng = self.rng = np.random.default_rng(seed)
        n_nodes = self.n_nodes = int(rng.integers(7, 11))
        self.n_parts = [3, 3, 4, None][rng.integers(4)]
        ring = [(u, (u + 1) % n_nodes) for u in range(n_nodes)]
        chords = [(u, v) for u, v in itertools.combinations(range(n_nodes - 1), 2) if v > u + 1]
        self.edges = np.array(ring + [pair for pair in chords if rng.random() < 0.2])
        choices = [[1], [1, 2, 5], rng.random(50) + 0.1][rng.integers(3)]
        weights = rng.choice(choices, len(self.edges)) * rng.choice([1, 1, 1e-9, 1e9])
        is_directed = rng.random() < 0.2
        self.graph = gs.Graph.from_edges(n_nodes, *self.edges.T, weights, directed=is_directed)

        people = rng.lognormal(0, 0.6, n_nodes) * 10
        people = people.round() if rng.random() < 0.5 else people
        mean, tolerance = people.sum() / (self.n_parts or 3), rng.choice([0.1, 0.25, 0.6])
        low, high = float((1 - tolerance) * mean), float((1 + tolerance) * mean)
        self.seeds = {0: 0, 2: 0, 5: 1} if self.n_parts and rng.random() < 0.25 else None
        share = SHARES[rng.integers(len(SHARES))]
        constraints = [connected(), mass(people) >= low, mass(people) <= high]
        if rng.random() < 0.3:
            constraints[1:] = [abs(mass(people) - float(mean)) <= float(tolerance * mean)]
        constraints += [~connected()] * (rng.random() < 0.2)
        cost = sum_over_parts(share).subject_to(*constraints)
        arguments = read_partition_arguments(self.graph, self.n_parts, cost, seeds=self.seeds)
        self.problem = pose_partition(arguments)

        # With layers there is a second constraint, and each of them lacks some edges.
        canonical = self.problem.canonical
        self.sides = (*canonical.connected, *[connected()] * has_layers)
        self.problem = attrs.evolve(
            self.problem, canonical=attrs.evolve(canonical, connected=self.sides)
        )
        self.layers = {
            id(side): rng.random(len(self.edges)) >= 0.1 * has_layers for side in self.sides
        }

        masks = (np.arange(1, 2**n_nodes)[:, None] >> np.arange(n_nodes)) & 1 == 1
        masks = masks[(masks @ people >= low - 1e-12) & (masks @ people <= high + 1e-12)]
        self.masks = masks[np.array([self.is_part(mask) for mask in masks], bool)]
        assume(len(self.masks))
        self.values = np.array(Oracle(self.graph).evaluate(place(share), self.masks).values, float)
        self.margin = MARGIN * self.values.max()

    def is_part(self, mask):
        if self.seeds and (mask[0] != mask[2] or (mask[0] and mask[5])):
            return False
        edges = np.column_stack([self.graph.tails, self.graph.heads])
        return all(
            is_connected(mask ^ side.complemented, edges[self.connecting_edges(side)])
            for side in self.sides
        )

    def connecting_edges(self, side):
        return self.layers[id(side)]

    def optimum(self):
        bits = (self.masks @ (1 << np.arange(self.n_nodes))).tolist()

        @functools.cache
        def least(left, n_parts):
            if not left:
                return math.inf if n_parts else 0
            return min(
                (
                    value + least(left - part, n_parts and n_parts - 1)
                    for part, value in zip(bits, self.values, strict=True)
                    if part & left == part and part & left & -left and n_parts != 0
                ),
                default=math.inf,
            )

        return least(2**self.n_nodes - 1, self.n_parts)


def is_connected(mask, edges):
    inside = nx.empty_graph(np.flatnonzero(mask).tolist())
    inside.add_edges_from(edges[mask[edges].all(axis=1)].tolist())
    return nx.number_connected_components(inside) <= 1


def rows(masks):
    return {mask.tobytes() for mask in masks}


CASES = st.integers(0, 10**6).map(Case)


@SOME
@given(CASES, st.sampled_from([1, 1, 0.01]), st.sampled_from([0, branch.WIDENING_WORK]))
def test_the_optimum_is_found_and_proved_from_nothing(case, effort, widening):
    """With no work for widening, the tree must branch."""
    optimum = case.optimum()
    scheduler = Scheduler(case.problem, Budget.of(0, effort=effort))
    with mock.patch.multiple(branch, WIDENING_WORK=widening, LAST_STEPS=widening):
        scheduler.run([LISTING])
    best, (_, bound, _, certificate) = scheduler.outcome.best, scheduler.outcome.proved
    assert len(scheduler.workers) == 1
    assert bound - case.margin <= optimum <= best.value + case.margin
    assert not best.is_open or effort < 1
    if bound > -math.inf:
        check_bound(case.problem, bound, certificate)
    if optimum < math.inf:
        with pytest.raises(gs.CertificateError):
            check_bound(case.problem, optimum + case.margin, certificate)


@SOME
@given(st.integers(0, 10**6), st.booleans())
def test_both_lists_hold_just_the_parts_below_the_depth(seed, has_layers):
    """The prices are wild, so that paths are dear."""
    case = Case(seed, has_layers)
    with mock.patch.object(Canonical, "connecting_edges", case.connecting_edges):
        check_lists(case)


def check_lists(case):
    rng, parts, masks, values = case.rng, Parts(case.problem, []), case.masks, case.values
    node_prices = rng.normal(size=case.n_nodes) * values.max() * rng.choice([0.1, 1])
    reduced = values - masks @ node_prices
    prices = Prices(reduced.min() - case.margin, node_prices)
    reduced -= prices.base
    depth = float(rng.choice(reduced)) + case.margin

    listing = without_pause(list_parts(parts, prices, depth, Budget.of(0).child(9)))
    assert listing.is_complete
    for columns in listing.columns, ListedParts(listing.priced, depth, 0).listed(parts):
        assert rows(columns.masks) == rows(masks[reduced < depth])
        truth = dict(zip(map(np.ndarray.tobytes, masks), reduced, strict=True))
        for mask, cost in zip(*columns, strict=True):
            assert 0 <= truth[mask.tobytes()] - cost < case.margin


@SOME
@given(CASES, st.booleans())
def test_both_searches_find_every_packing_below_the_limit(case, leaves_a_part):
    rng, parts = case.rng, Parts(case.problem, [])
    listed = rng.permutation(case.masks)[:25]
    columns = Columns(listed, np.sort(rng.random(len(listed))))
    limit = rng.uniform(1, 3)
    is_part = rows(case.masks)

    def counts(chosen, rest):
        has_number = case.n_parts in (None, len(chosen) + leaves_a_part)
        return has_number and (rest.tobytes() in is_part if leaves_a_part else not rest.any())

    def extend(chosen, rest, total):
        if counts(chosen, rest):
            yield frozenset(rows(listed[chosen]))
        for column in range(max(chosen, default=-1) + 1, len(listed)):
            if rest[listed[column]].all() and total + columns.costs[column] < limit:
                yield from extend(
                    [*chosen, column], rest & ~listed[column], total + columns.costs[column]
                )

    expected = set(extend([], np.ones(case.n_nodes, bool), 0))

    search, found = CoverSearch(parts, columns, leaves_a_part), set()
    while not search.has_ended:
        for chosen, rest, _ in zip(*search.advance(limit)[0], strict=True):
            if counts(chosen[chosen >= 0], rest):
                found.add(frozenset(rows(listed[chosen[chosen >= 0]])))
    assert found == expected

    found = set()
    for batch, _ in packings(parts, columns, limit, leaves_a_part):
        for labels in batch:
            chosen = labels == np.arange(labels.max() + 1)[:, None]
            if counts(chosen, labels == REMAINDER):
                found.add(frozenset(rows(chosen)))
    assert found == expected
