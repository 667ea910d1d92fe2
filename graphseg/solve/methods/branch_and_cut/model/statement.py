"""A program as a certificate states it, and how the checker finds it again in its own model.

The checker takes only numbers from a statement: which variable has each meaning, and which of the
model's rows each stated row is. All its arithmetic is on the model's own coefficients, limits and
ranges. So a false statement can make a check fail, but cannot make it prove more. The stated ranges
and objective are for other checkers, which can then add up each leaf from the certificate alone.
"""

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.costs.numerics.rounding import Exact
from graphseg.solve.certificate.claims import require
from graphseg.solve.certificate.fields import are_indices, have_length, places_among
from graphseg.solve.methods.branch_and_cut.model.numbering import (
    Binaries,
    Stated,
    groups_of,
    names_of,
)
from graphseg.solve.methods.branch_and_cut.model.program import Application, Combination, Program
from graphseg.solve.methods.branch_and_cut.model.rows import ONE, Rows

# Multiplying by this odd number carries each bit of an integer into many higher ones.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF_BITS = np.uint64(32)


class ExactRange(NamedTuple):
    """The values of a variable that is not binary. They are multiples of `step`, unless it is 0."""

    low: Exact
    high: Exact
    step: Exact


class LinearObjective(NamedTuple):
    """No solution costs less than factor·variable + offset."""

    variable: int
    factor: Exact
    offset: Exact


class StatedProgram(NamedTuple):
    """A `Program` as plain data, in which each variable has its meaning.

    Attributes
    ----------
    low, high
        For each variable, its range if it is binary.
    group_sizes, group_members
        The groups to which the keys of binary variables refer, one after another.
    ranges
        Those of the variables that are not binary.
    definitions
        The row that defines each quantity or combination.
    combinations
        For each, the factor of each of its operands.
    """

    low: Floats
    high: Floats
    binaries: tuple[Binaries, ...]
    group_sizes: Array
    group_members: Array
    ranges: dict[int, ExactRange]
    definitions: dict[int, int]
    combinations: dict[int, dict[int, Exact]]
    applications: tuple[Application, ...]
    rows: Rows
    objective: LinearObjective

    @classmethod
    def of(cls, program: Program) -> "StatedProgram":
        """State a program. The large arrays are shared with it."""
        combinations = (each for each in program.relations if isinstance(each, Combination))
        spans, steps = program.spans, program.steps
        return cls(
            low=program.low,
            high=program.high,
            binaries=program.binaries,
            group_sizes=np.fromiter(map(len, program.groups), int),
            group_members=np.fromiter(itertools.chain.from_iterable(program.groups), int),
            ranges={each: ExactRange(*spans[each], steps[each]) for each in spans},
            definitions=dict(program.definitions),
            combinations={each.result: dict(each.factors) for each in combinations},
            applications=tuple(program.applications.values()),
            rows=program.rows,
            objective=LinearObjective(*program.objective),
        )

    def numbers(self) -> Stated:
        """Check that no two meanings share a variable, and return the variable of each."""
        count = len(self.low)
        require(self._has_shape(), "the arrays of the stated program do not fit together")
        by_name: dict[Hashable, int] = {}
        for meaning, keys, variables in self.binaries:
            by_name.update(zip(names_of(meaning, keys), variables.tolist(), strict=True))
        for variable, factors in self.combinations.items():
            by_name[frozenset(factors.items())] = variable
        for variable, symbol, a, b in self.applications:
            by_name[symbol, a, b] = variable
        quantities = sorted(self.ranges.keys() - {ONE, *by_name.values()})

        given = [ONE, *by_name.values(), *quantities]
        are_distinct = are_indices(np.array(given), count) and len(set(given)) == len(given)
        require(are_distinct, "two meanings share a variable, or one has none")
        groups = groups_of(self.group_sizes, self.group_members)
        return Stated(count, by_name, groups, quantities, self._sums(quantities))

    def places_in(self, program: Program) -> Array:
        """Return the program's row for each stated one, or `MISSING`. It has the stated numbers."""
        places = places_among(_digests(program.rows), _digests(self.rows))
        # The last bits of a definition may differ.
        for variable in self.definitions.keys() & program.definitions.keys():
            places[self.definitions[variable]] = program.definitions[variable]
        return places

    def _has_shape(self) -> bool:
        sizes, variables, factors, low, high = self.rows
        return (
            have_length(len(self.low), self.low, self.high)
            and are_indices(self.group_sizes, len(self.group_members) + 1)
            and have_length(int(self.group_sizes.sum()), self.group_members)
            and are_indices(sizes, len(variables) + 1)
            and are_indices(variables, len(self.low))
            and have_length(int(sizes.sum()), variables, factors)
            and have_length(len(sizes), low, high)
            and all(0 <= row < len(sizes) for row in self.definitions.values())
        )

    def _sums(self, quantities: list[int]) -> Rows:
        """Return each quantity's definition without the quantity. One that has none gets 0."""
        is_defined = np.array([each in self.definitions for each in quantities], bool)
        defined = np.array(quantities, int)[is_defined]
        rows = self.rows.select(np.array([self.definitions[each] for each in defined], int))
        sizes = np.zeros(len(quantities), int)
        sizes[is_defined] = rows.sizes
        factors = np.where(rows.variables == defined[rows.owners], 0.0, rows.factors)
        return Rows(sizes, rows.variables, factors, *np.zeros((2, len(sizes))))


def _digests(rows: Rows) -> Array:
    """Return a number for each row, which depends on its entries, in any order, and its limits."""
    of_entries = _mixed(_mixed(rows.variables.astype(np.uint64)) + _bits(rows.factors))
    digests = _mixed(_mixed(_bits(rows.low)) + _bits(rows.high))
    np.add.at(digests, rows.owners, of_entries)
    return digests


def _bits(numbers: Floats) -> Array:
    return (numbers + 0.0).view(np.uint64)  # with no -0.0


def _mixed(words: Array) -> Array:
    for _ in range(2):
        words = (words ^ words >> _HALF_BITS) * _MIXER
    return words
