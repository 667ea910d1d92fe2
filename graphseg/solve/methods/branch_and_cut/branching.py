"""Which variable to branch on, by pseudo-costs: what branching on each has gained so far.

A variable that has not been branched on is guessed to gain in proportion to its rows, which
follow its degree, or to its weight if it is of a pair.
"""

import math
from typing import NamedTuple

import attrs
import numpy as np

from graphseg._arrays import Array, Floats
from graphseg.solve.methods.branch_and_cut.model.boxes import Box, Decision
from graphseg.solve.methods.branch_and_cut.model.encoding import Model
from graphseg.solve.methods.branch_and_cut.simplex import Solved
from graphseg.solve.tree import Path

# A binary variable within this of 0 or 1 counts as whole.
INTEGRALITY = 1e-6
# In the guess, each node costs this share of the mean more.
EXTRA_NODE_COST = 0.2
# A variable with no row is still guessed to gain this share of the mean.
MIN_IMPORTANCE = 0.01
# A smaller movement of a variable counts as this, or it would make a gain look huge.
MIN_MOVEMENT = 0.1
# The first guess counts as so many observations.
GUESS_WEIGHT = 1.0
# In a score, each side counts as gaining at least this share of the mean.
MIN_GAIN = 0.1


class Split(NamedTuple):
    """A decision, and the variable's value and the program's at the branch that it split."""

    variable: int
    threshold: float
    value: float
    cost: float

    @classmethod
    def at(cls, variable: int, threshold: float, solved: Solved) -> "Split":
        """Return a decision at the point of a solve."""
        return cls(variable, threshold, float(solved.point[variable]), solved.value)


def decisions_of(path: Path) -> list[Decision]:
    """Return what a path decides."""
    return [Decision(split.variable, split.threshold, bool(side)) for split, side in path]


@attrs.define
class PseudoCosts:
    """What branching on each variable has gained, by side and for each unit of movement."""

    gains: Floats
    counts: Floats
    total_gain: float = 0.0
    total_guess: float = 0.0


class Brancher:
    """Chooses the decisions of one tree, by what they have gained."""

    def __init__(self, model: Model, node_costs: Floats | None) -> None:
        """Guess the pseudo-costs. A node of a set may have a cost of its own."""
        self._model = model
        program = model.program
        self._guesses = _importance(model)
        if node_costs is not None and node_costs.any() and model.labels is not None:
            sizes = abs(node_costs) / abs(node_costs).mean()
            self._guesses[model.labels[:, 0]] *= sizes + EXTRA_NODE_COST
        self.learnt = PseudoCosts(*np.zeros((2, 2, program.n_variables)))

    def observe(self, path: Path, cost: float) -> None:
        """Learn from the program's cost at the end of a path."""
        if not path:
            return
        (variable, _, value, before), side = path[-1]
        movement = abs(side - value)
        is_binary = self._model.program.is_binary[variable]
        if is_binary and movement > INTEGRALITY and math.isfinite(cost - before):
            gain = max(cost - before, 0.0) / max(movement, MIN_MOVEMENT)
            self.learnt.gains[side, variable] += gain
            self.learnt.counts[side, variable] += 1
            self.learnt.total_gain += gain
            self.learnt.total_guess += self._guesses[variable]

    def is_whole(self, point: Floats) -> bool:
        """Tell whether a point leaves no variable to branch on."""
        values = point[self._model.program.branched]
        return bool((np.minimum(values, 1 - values) < INTEGRALITY).all())

    def fractional_variable(self, point: Floats) -> int:
        """Return the variable whose two sides promise the greatest product of gains."""
        candidates = self._model.program.branched
        values = point[candidates]
        is_fractional = np.minimum(values, 1 - values) >= INTEGRALITY
        candidates, values = candidates[is_fractional], values[is_fractional]

        learnt = self.learnt
        scale = learnt.total_gain / learnt.total_guess if learnt.total_gain else 1.0
        guesses = GUESS_WEIGHT * scale * self._guesses[candidates]
        per_unit = (learnt.gains[:, candidates] + guesses) / (
            learnt.counts[:, candidates] + GUESS_WEIGHT
        )
        gains = per_unit * np.array([values, 1 - values]) / scale + MIN_GAIN
        return int(candidates[gains.prod(axis=0).argmax()])

    def undecided_variable(self, box: Box, point: Floats) -> int | None:
        """Return a variable of a node that a box leaves a choice, if the encoding is by labels."""
        labels = self._model.labels
        if labels is None:
            return None
        is_open = (box.low[labels] < box.high[labels]) & ~box.low[labels].any(axis=1, keepdims=True)
        candidates = labels[is_open]
        return int(candidates[(self._guesses[candidates] * (1 + point[candidates])).argmax()])


def _importance(model: Model) -> Floats:
    """Return a guess for each variable, with a mean of 1 among those that are branched on."""
    program = model.program
    rows = program.rows
    importance: Array
    if model.labels is None:
        importance = np.bincount(rows.variables, abs(rows.factors), program.n_variables)
    else:
        importance = np.bincount(rows.variables, minlength=program.n_variables).astype(float)
        for connection in model.connections:
            degrees = np.bincount(connection.tails, minlength=len(connection.nodes))
            entries = (connection.nodes * degrees).added_to(0)
            importance[entries.variables] += abs(entries.factors)
    total = importance[program.branched].sum()
    mean = total / len(program.branched) if total else 1.0
    return np.asarray(importance / mean + MIN_IMPORTANCE)
