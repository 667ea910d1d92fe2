"""Linear forms in a program's variables, and rows that keep such forms within limits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats, Mask

# The variable whose value is always 1. Its multiples are the constants.
ONE = 0


class Entries(NamedTuple):
    """Entries of a sparse matrix. Those at one place add up."""

    rows: Array
    variables: Array
    factors: Floats


@attrs.frozen(eq=False)
class Forms:
    """Some linear forms, each of which is a row of `factors` times a row of `variables`.

    They add and subtract like an array of numbers, so ``1 - x[heads]`` is a form for each edge.
    """

    variables: Array
    factors: Floats

    @classmethod
    def of(cls, variables: Array) -> "Forms":
        """Return the forms that are just these variables."""
        return cls(variables[:, None], np.ones((len(variables), 1)))

    @classmethod
    def constant(cls, values: Floats | Mask) -> "Forms":
        """Return the forms that are just these numbers."""
        return cls.of(np.full(len(values), ONE)) * values

    def at(self, point: Floats) -> Floats:
        """Return their values, given that of each variable."""
        return np.asarray((self.factors * point[self.variables]).sum(axis=1))

    def where(self, condition: Mask, others: "Forms") -> "Forms":
        """Return these forms where a condition holds, and the others elsewhere."""
        return self * condition + others * ~condition

    def followed_by(self, others: "Forms") -> "Forms":
        """Return these forms and then the others."""
        width = max(self.variables.shape[1], others.variables.shape[1])
        variables = np.full((len(self) + len(others), width), ONE)
        factors = np.zeros(variables.shape)
        for place, forms in (slice(len(self)), self), (slice(len(self), None), others):
            variables[place, : forms.variables.shape[1]] = forms.variables
            factors[place, : forms.variables.shape[1]] = forms.factors
        return Forms(variables, factors)

    def added_to(self, rows: Array | int) -> Entries:
        """Return the entries that add each form to a row."""
        places, slots = np.nonzero(self.factors)
        owners = np.broadcast_to(rows, len(self))[places]
        return Entries(owners, self.variables[places, slots], self.factors[places, slots])

    def __len__(self) -> int:
        return len(self.variables)

    def __getitem__(self, index: Any) -> "Forms":
        return Forms(self.variables[index], self.factors[index])

    def __mul__(self, factors: Any) -> "Forms":
        return Forms(self.variables, self.factors * np.reshape(factors, (-1, 1)))

    def __neg__(self) -> "Forms":
        return Forms(self.variables, -self.factors)

    def __add__(self, other: "Forms | int") -> "Forms":
        if not isinstance(other, Forms):
            other = Forms.constant(np.full(len(self), float(other)))
        variables = np.concatenate([self.variables, other.variables], axis=1)
        return Forms(variables, np.concatenate([self.factors, other.factors], axis=1))

    def __sub__(self, other: "Forms | int") -> "Forms":
        return self + -other

    def __rsub__(self, other: int) -> "Forms":
        return -self + other


class Rows(NamedTuple):
    """The inequalities low ≤ A·z ≤ high. The entries of A are listed row by row.

    SciPy's sparse arrays would take several times as long on the few rows of a branch.
    """

    sizes: Array  # the number of entries in each row
    variables: Array
    factors: Floats
    low: Floats
    high: Floats

    @classmethod
    def not_negative(cls, entries: Sequence[Entries], n_rows: int) -> "Rows":
        """Return the rows which say that no sum of these entries is negative."""
        rows, variables, factors = map(np.concatenate, zip(*entries, strict=True))
        width = int(variables.max(initial=0)) + 1
        keys, places = np.unique(rows * width + variables, return_inverse=True)
        sums = np.bincount(places, factors, len(keys)).astype(float, copy=False)
        rows, variables = np.divmod(keys[sums != 0], width)
        sizes = np.bincount(rows, minlength=n_rows)
        return cls(sizes, variables, sums[sums != 0], np.zeros(n_rows), np.full(n_rows, np.inf))

    @classmethod
    def none(cls) -> "Rows":
        """Return no rows."""
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0))

    @classmethod
    def stacked(cls, blocks: Sequence["Rows"]) -> "Rows":
        """Return the rows of one block after another."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @property
    def owners(self) -> Array:
        """The row of each entry."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def select(self, numbers: Array, ends: Array | None = None) -> "Rows":
        """Return some of the rows. The `ends` of all the rows' entries may be known already."""
        ends = self.sizes.cumsum() if ends is None else ends
        sizes = self.sizes[numbers]
        shifts = (ends[numbers] - sizes.cumsum()).repeat(sizes)
        places = np.arange(len(shifts)) + shifts
        low, high = self.low[numbers], self.high[numbers]
        return Rows(sizes, self.variables[places], self.factors[places], low, high)

    def at(self, point: Floats) -> Floats:
        """Return A·z."""
        terms = self.factors * point[self.variables]
        return np.bincount(self.owners, terms, len(self.sizes)).astype(float, copy=False)

    def combined(self, multipliers: Floats, n_variables: int) -> Floats:
        """Return Aᵀy."""
        terms = self.factors * multipliers.repeat(self.sizes)
        return np.bincount(self.variables, terms, n_variables).astype(float, copy=False)
