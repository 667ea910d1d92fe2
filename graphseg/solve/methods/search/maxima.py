"""A cost with maxima over the parts.

Most moves change no maximum, so the search would wander on plateaus. It uses three programs:

- Labels are ranked by the cost itself, and equal ones by the next greatest values.
- Moves follow a smooth maximum, which is a sum again. With the greatest value now at `top`,

      smooth = base + width · (Σ x(S)¹⁶)^(1/16),  where  x(S) = max(1 + (g(S) - top) / width, 0).

  The base makes it exact for the present labels. A narrow width is sharp, and a wide one also
  presses on the parts that are not the worst.
- Whatever rates one block at a time, as agglomeration does, takes the mean for the maximum, and the
  tangent for the coupling.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Floats, Mask
from graphseg.costs.algebra import Cost, Operation
from graphseg.costs.compile.formulas import Argument
from graphseg.costs.compile.sums import Sum
from graphseg.costs.partition.cost import Coupling
from graphseg.solve.methods.search.blocks import BlockSums, Rank
from graphseg.solve.methods.search.graph import CoarseGraph
from graphseg.solve.methods.search.program import (
    FIRST_SLACK,
    UNDEFINED,
    Linear,
    Parameter,
    Program,
    assemble,
)

# The power is 2 to this.
N_SQUARINGS = 4
# The tangent comes from finite differences of this relative size.
DIFFERENCE_STEP = 2.0**-12


class Maxima(NamedTuple):
    """The programs of such a cost. The first leaves of the last two are their parameters."""

    is_maximum: Mask
    exact: Program  # whose coupling must be given the maxima in place of the sums
    unconstrained: Program  # the same without the penalties of the coupling's constraints
    smooth: Program  # by term: the floor, the width, its reciprocal, and the base
    tangent: Program  # by term: the slope

    @classmethod
    def of(
        cls,
        coupling: Coupling,
        leaves: Mapping[Any, Linear],
        n_columns: int,
        goal: Cost,
        slacks: Sequence[Cost],
        outer: Cost,
    ) -> "Maxima":
        """Compile the programs, given what `assemble` takes for the cost itself."""
        terms = coupling.terms

        def compiled(parameters: Sequence[Cost], *formulas: Any) -> Program:
            all_leaves = {**dict.fromkeys([*parameters, Sum()], Linear(0.0)), **leaves}
            return assemble(all_leaves, n_columns, formulas[0], slacks, *formulas[1:])

        parameters = [Parameter(i) for i in range(4 * len(terms))]
        smooth_terms = list(terms)
        arguments: dict[Cost, Cost] = {}
        for i in np.flatnonzero(coupling.is_maximum).tolist():
            floor, width, reciprocal, base = parameters[4 * i : 4 * i + 4]
            power = _not_negative((terms[i] - floor) * reciprocal)
            root = _not_negative(Argument(i))
            for _ in range(N_SQUARINGS):
                power = power * power
                root = Operation("sqrt", (root,))
            smooth_terms[i] = power
            arguments[Argument(i)] = base + width * root
        smooth_outer = outer.fold(
            lambda leaf: arguments.get(leaf, leaf),
            lambda symbol, *operands: Operation(symbol, operands),
        )
        slopes = parameters[: len(terms)]
        tangent = functools.reduce(Cost.__add__, map(Cost.__mul__, slopes, terms), goal)
        return cls(
            is_maximum=np.array(coupling.is_maximum),
            exact=compiled((), goal, terms, outer),
            unconstrained=compiled((), goal, terms, coupling.outer),
            smooth=compiled(parameters, goal, smooth_terms, smooth_outer),
            tangent=compiled(slopes, tangent),
        )

    # Each of these takes blocks that were added up by the `exact` program.

    def rank(self, graph: CoarseGraph, blocks: BlockSums) -> Rank:
        """Rank some blocks by the cost itself."""
        terms = self._terms(blocks)
        blocks.totals[-1] = self.exact.coupling_at(self._arguments(blocks))
        ties = -np.sort(-terms[:, self.is_maximum], axis=0)
        return blocks.rank(graph, self.exact)._replace(ties=tuple(ties.ravel().tolist()))

    def smoothed(self, graph: CoarseGraph, blocks: BlockSums, share: float) -> Program:
        """Return the smooth program, whose widths are a share of the terms' sizes."""
        terms = self._terms(blocks)
        top = terms.max(axis=0)
        width = share * _or_one(abs(terms).max(axis=0))
        floor = top - width
        parts = blocks.parts[blocks.counts > 0]
        power = 2**N_SQUARINGS
        norm = (parts @ np.maximum((terms - floor) / width, 0) ** power) ** (1 / power)
        parameters = np.column_stack([floor, width, 1 / width, top - width * norm]).ravel()
        return self.smooth.with_leaves(graph.n_columns, parameters, np.zeros(len(parameters)))

    def linearised(self, graph: CoarseGraph, blocks: BlockSums) -> Program:
        """Return the program in which each block pays its share of the tangent at some blocks."""
        arguments = self._arguments(blocks)
        steps = DIFFERENCE_STEP * _or_one(abs(arguments))
        here = self.unconstrained.coupling_at(arguments)
        there = np.array([self.unconstrained.coupling_at(x) for x in arguments + np.diag(steps)])
        slopes = np.where(np.maximum(here, there) < UNDEFINED, (there - here) / steps, 1.0)
        slopes[self.is_maximum] /= np.count_nonzero(blocks.counts)
        return self.tangent.with_leaves(graph.n_columns, slopes, np.zeros(len(slopes)))

    def _terms(self, blocks: BlockSums) -> Floats:
        """Return the terms of a part, with a row for each block that is not empty."""
        is_used = blocks.counts > 0
        values = blocks.block_values[is_used, FIRST_SLACK + self.exact.n_slacks :]
        return np.asarray(values / blocks.parts[is_used, None])

    def _arguments(self, blocks: BlockSums) -> Floats:
        return np.where(self.is_maximum, self._terms(blocks).max(axis=0), blocks.totals[:-1])


def _not_negative(formula: Cost) -> Cost:
    return Operation("maximum", (formula, Sum()))


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1.0)
