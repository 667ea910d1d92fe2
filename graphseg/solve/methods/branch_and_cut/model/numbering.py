"""Variables are known by their meanings, and a `Numbering` gives each meaning a number.

The solver's numbers follow the order in which its model is built. The checker builds its own model
in the numbers that the certificate states, so that order does not matter. Whatever those are, the
model is valid as long as no two meanings share a number.
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphseg._arrays import Array
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Entries, Rows

# The meanings of binary variables, with their keys. A set has the label 1.
NODE = "node"  # a, u: node u has label a
LEAVING = "leaving"  # a, u, v: node u has label a, and node v does not
COUNT = "count"  # a, g, c: just c members of group g have label a
ROOT = "root"  # a, s, u: node u is the first with label a or, if s is 1, the first without it
LABEL_PAIR = "label pair"  # u, v, a, b: node u has label a, and node v has label b
APART = "apart"  # u, v: these nodes have different labels

# Two quantities are the same if their coefficients differ by at most this share of their sizes.
SAME_QUANTITY = 1e-9
_GOLDEN_RATIO = (1 + 5**0.5) / 2

_Name = TypeVar("_Name", bound=Hashable)


class Binaries(NamedTuple):
    """Binary variables of one meaning, with a row of keys for each."""

    meaning: str
    keys: Array
    variables: Array


def names_of(meaning: str, keys: Array) -> Iterator[Hashable]:
    """Yield the names of some binary variables."""
    return zip(itertools.repeat(meaning), *keys.T.tolist())


def groups_of(sizes: Array, members: Array) -> list[tuple[int, ...]]:
    """Return the members of each group, in rising order."""
    listed = members.tolist()
    ends = itertools.pairwise([0, *sizes.cumsum().tolist()])
    return [tuple(sorted(listed[start:end])) for start, end in ends]


class _Counter(Generic[_Name]):
    """Numbers by name. A new name gets the next number."""

    def __init__(self, numbers: Mapping[_Name, int], count: int) -> None:
        self.numbers = dict(numbers)
        self._n_unnamed = count - len(numbers)

    @property
    def count(self) -> int:
        return len(self.numbers) + self._n_unnamed

    def of(self, names: Iterable[_Name]) -> Array:
        numbers, n_unnamed = self.numbers, self._n_unnamed
        return np.array([numbers.setdefault(name, len(numbers) + n_unnamed) for name in names], int)


class Stated(NamedTuple):
    """Numbers that are given beforehand. They are distinct, above `ONE` and below `n_variables`."""

    n_variables: int = ONE + 1
    by_name: Mapping[Hashable, int] = {}
    groups: Sequence[tuple[int, ...]] = ()
    quantities: Sequence[int] = ()
    sums: Rows = Rows.none()  # the coefficients of each of those, negated as in its definition


NONE_STATED = Stated()


class Numbering:
    """The numbers of one program's variables and groups."""

    def __init__(self, stated: Stated) -> None:
        """Keep the stated numbers for the meanings that they have."""
        self._variables = _Counter(stated.by_name, stated.n_variables)
        groups = {group: number for number, group in enumerate(stated.groups)}
        self._groups = _Counter(groups, len(stated.groups))
        self._stated = stated
        self._ends = stated.sums.sizes.cumsum()
        # Sums that differ are told apart quickly by their values at an irregular point.
        sums = stated.sums
        products = sums.factors * _irregular(sums.variables)
        self._probes = np.bincount(sums.owners, products, len(sums.sizes)).astype(float)

    @property
    def n_variables(self) -> int:
        """The number of variables."""
        return self._variables.count

    @property
    def known_groups(self) -> list[tuple[int, ...]]:
        """The members of each group, by its number."""
        return list(self._groups.numbers)

    def variable(self, name: Hashable) -> int:
        """Return the variable of a name."""
        return int(self.variables([name])[0])

    def variables(self, names: Iterable[Hashable]) -> Array:
        """Return the variable of each name."""
        return self._variables.of(names)

    def groups(self, sizes: Array, members: Array) -> Array:
        """Return the number of each of some groups."""
        return self._groups.of(groups_of(sizes, members))

    def quantity(self, negated: Entries) -> int:
        """Return a variable of its own for a sum: the stated one that is nearest, if any is near.

        The coefficients are sums of floats, whose last bits depend on the order of their terms.
        """
        tolerance = SAME_QUANTITY * abs(negated.factors).sum()
        probe = (negated.factors * _irregular(negated.variables)).sum()
        near = np.flatnonzero(abs(self._probes - probe) <= tolerance).tolist()
        distances = {place: self._distance(place, negated) for place in near}
        nearest = min(near, key=distances.__getitem__, default=None)
        if nearest is None or not distances[nearest] <= tolerance:
            return self.variable(object())
        self._probes[nearest] = np.nan  # so that it is not given out again
        return self._stated.quantities[nearest]

    def _distance(self, place: int, negated: Entries) -> float:
        stated = self._stated.sums.select(np.array([place]), self._ends)
        variables = np.r_[negated.variables, stated.variables]
        return float(abs(np.bincount(variables, np.r_[negated.factors, -stated.factors])).sum())


def _irregular(variables: Array) -> Array:
    return variables * _GOLDEN_RATIO % 1
