"""Divide made-up county maps into connected districts, with populations within 0.5% of the mean.

Each seed gives a map of 40 to 105 counties and 3 to 7 districts. The cost is the number of borders
between districts on an even seed, and their length on an odd one. A map gets the default run and,
if that proves nothing, a time limit. Some have no plan, and showing that counts as a proof.

    python benchmarks/districts.py [--seeds 1000 1060] [--limit 20]

The method was tuned on the seeds below 200.
"""

import argparse
import statistics
from typing import NamedTuple

import numpy as np
from reporting import duration, gap, header, row, timed
from scipy.spatial import Delaunay, distance_matrix

import graphseg as gs
from graphseg.costs import connected, cut, mass

TOLERANCE = 0.005


def county_map(seed, n_counties=None, n_districts=None):
    """Return a map, its counties' populations, and a number of districts."""
    rng = np.random.default_rng(seed)
    n_counties = n_counties or int(rng.integers(40, 106))
    n_districts = n_districts or int(rng.integers(3, 8))

    # Counties are more even in area than random points are, so each seat is the farthest of a few.
    shape = np.array([rng.uniform(1, 2), 1])
    seats = rng.random((1, 2)) * shape
    while len(seats) < n_counties:
        tried = rng.random((4, 2)) * shape
        seats = np.vstack([seats, tried[distance_matrix(tried, seats).min(axis=1).argmax()]])
    spacing = np.sqrt(shape.prod() / n_counties)
    distances = distance_matrix(seats, seats) / spacing

    # Neighbours are Delaunay's, but for the long edges along the hull.
    triangles = Delaunay(seats).simplices
    pairs = np.unique(np.sort(triangles[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)), axis=0)
    tails, heads = pairs[distances[tuple(pairs.T)] < 2.2].T
    border_lengths = rng.gamma(3, 10, len(tails))
    weights = border_lengths if seed % 2 else np.ones(len(tails))

    # Log-normal populations, from a smooth field and local noise in equal parts.
    field = np.exp(-((distances / 1.5) ** 2)) @ rng.normal(size=n_counties)
    scores = (field - field.mean()) / field.std() + rng.normal(size=n_counties)
    people = 25_000 * np.exp(rng.uniform(0.8, 1.4) * scores / scores.std())

    # The largest few are metropolitan. No county is larger than a district.
    ranks = np.argsort(-people)
    n_metropolitan = min(int(rng.integers(1, 4)), max(n_districts - 2, 1))
    shares = np.sort(rng.uniform(0.55, 0.98, n_metropolitan))[::-1] / n_districts
    others = ranks[n_metropolitan:]
    for _ in range(20):
        total = people[others].sum() / (1 - shares.sum())
        people[others] = np.minimum(people[others], shares[-1] * total)
    people[ranks[:n_metropolitan]] = shares * total
    return gs.Graph.from_edges(n_counties, tails, heads, weights), np.rint(people), n_districts


def districting(people, n_districts, tolerance=TOLERANCE):
    """Return the cost of a plan."""
    population, mean = mass(people), people.sum() / n_districts
    low, high = np.ceil((1 - tolerance) * mean), np.floor((1 + tolerance) * mean)
    return cut().subject_to(connected(), population >= float(low), population <= float(high))


class Answer(NamedTuple):
    """A plan or the reason why there is none, and the seconds that the call took."""

    result: gs.Partition | gs.InfeasibleError
    seconds: float

    @classmethod
    def of(cls, graph, people, n_districts, time_limit=None):
        def solve():
            cost = districting(people, n_districts)
            try:
                return gs.partition(graph, n_districts, cost=cost, time_limit=time_limit)
            except gs.InfeasibleError as error:
                return error

        return cls(*timed(solve))

    @property
    def has_plan(self):
        return isinstance(self.result, gs.Partition)

    @property
    def is_proved(self):
        if self.has_plan:
            return self.result.guarantee is gs.Guarantee.EXACT
        return self.result.is_proved

    def __str__(self):
        if not self.has_plan:
            return "no plan exists" if self.is_proved else "no plan found"
        value = f"{self.result.value:.6g}"
        return value if self.is_proved else f"{value}, {gap(self.result)}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", nargs=2, type=int, default=(1000, 1060), help="a range")
    parser.add_argument("--limit", type=float, default=20, help="in seconds")
    options = parser.parse_args()

    Answer.of(*county_map(9)).result.verify()  # which compiles the kernels
    header("seed", "counties", "districts", "by default", "at the end", "time", "verify")
    firsts, lasts = [], []
    for seed in range(*options.seeds):
        graph, people, n_districts = county_map(seed)
        first = last = Answer.of(graph, people, n_districts)
        if not first.is_proved:
            last = Answer.of(graph, people, n_districts, options.limit)
        check = duration(timed(last.result.verify)[1]) if last.has_plan else ""
        row(seed, graph.n_nodes, n_districts, first, last, duration(last.seconds), check)
        firsts.append(first)
        lasts.append(last)

    header("maps", "proved by default", "within the limit", "with no plan", "median time")
    row(
        len(lasts),
        sum(each.is_proved for each in firsts),
        sum(each.is_proved for each in lasts),
        sum(each.is_proved and not each.has_plan for each in lasts),
        duration(statistics.median(each.seconds for each in lasts)),
    )


if __name__ == "__main__":
    main()
