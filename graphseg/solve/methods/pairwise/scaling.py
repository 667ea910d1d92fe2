"""Solve a model in floats, through ever finer roundings to integers.

The unit of a rounding depends on the best energy so far, since that caps the weights. A poor start
may pay a huge weight, and so leave the others few digits. Once it is improved, they get more.
"""

import functools
import math
from fractions import Fraction

import numpy as np

from graphseg._arrays import Array
from graphseg._errors import InfeasibleError
from graphseg.costs.numerics.summation import exact_sum
from graphseg.graph.components import components
from graphseg.solve.core.budget import Budget
from graphseg.solve.core.problem import MAX_TERM
from graphseg.solve.methods.pairwise.check import LabelPrices
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.pairwise.form import Model
from graphseg.solve.methods.pairwise.integers import Rounding, round_to_integers
from graphseg.solve.methods.pairwise.primal_dual import PrimalDual

# Once the energy has fallen by this factor, the model is rounded again, to finer units.
REROUNDING_FACTOR = 2.0**16
# Whole energies are equal if they differ by less than this, and others if by this share.
WHOLE_RESOLUTION = Fraction(999, 1000)
RELATIVE_RESOLUTION = Fraction(1, 2**46)
# The share by which a term may have been rounded up, when its node's least was taken off.
SUBTRACTION_ERROR = Fraction(1, 2**52)


class ScalingSolver:
    """The best labels and the best dual of a model, in floats.

    Attributes
    ----------
    labels
        The best labelling so far. In a Potts model, its energy is finite.
    certificate
        The best prices or messages.
    search
        The search on the last rounding, if there was need of one. It may be carried on.
    """

    def __init__(self, model: Model, budget: Budget) -> None:
        """Start from each node's cheapest label."""
        self._model = model
        self._budget = budget
        self._least_terms = model.unary.min(axis=1)
        with np.errstate(over="ignore"):
            # All energies and bounds here are of this model, where each node's least term is 0.
            self._normalised = model._replace(unary=model.unary - self._least_terms[:, None])
            self.labels = _first_labelling(self._normalised)
            magnitude = np.abs(self._least_terms).sum() + np.abs(model.unary_of(self.labels)).sum()
        if not magnitude < MAX_TERM:
            raise ValueError("the unary terms are too large to add up; to bar a label, use inf")
        self.certificate = _trivial_certificate(model)
        self.search: PrimalDual | None = None
        self._rounding: Rounding | None = None
        self._bound = Fraction(0)

    @property
    def lower_bound(self) -> Fraction:
        """The bound that the prices of a Potts model prove, as it was given."""
        bound = self._bound * (1 - SUBTRACTION_ERROR) + exact_sum(self._least_terms)
        return Fraction(math.ceil(bound)) if self._is_whole else bound

    def offer(self, labels: Array) -> None:
        """Keep some labels if they cost no more, with the best ones wherever theirs are barred."""
        is_allowed = self._model.unary_of(labels) < np.inf
        labels = np.where(is_allowed, labels, self.labels)
        energy = self._normalised.energy(labels)
        if energy <= self._energy:
            self.labels = labels
            self._energy = energy

    def run(self) -> None:
        """Do the default work on ever finer roundings of the model."""
        rounded_for = math.inf
        while 0 < self._finite_energy < rounded_for / REROUNDING_FACTOR:
            rounded_for = self._finite_energy
            rounding = round_to_integers(self._normalised, rounded_for)
            labels = self.labels[rounding.nodes]
            self._rounding = rounding
            self.search = PrimalDual(
                rounding.model, labels, self._resolution(rounding.shift), self._budget
            )
            self.search.run()
            self.take_from_search()
            if self._budget.time_left <= 0:
                break

    def take_from_search(self) -> None:
        """Keep what is better of the search's labels and dual."""
        assert self.search is not None and self._rounding is not None
        dual = self.search.dual

        bound = dual.bound * Fraction(2) ** -self._rounding.shift
        if bound > self._bound:
            self._bound = bound
            self.certificate = dual.certificate(self._rounding)

        labels = np.empty_like(self.labels)
        labels[self._rounding.nodes] = self.search.labels
        energy = self._normalised.energy(labels)
        if energy < self._energy:
            self.labels = labels
            self._energy = energy

    @functools.cached_property
    def _energy(self) -> float:
        return self._normalised.energy(self.labels)

    @property
    def _finite_energy(self) -> float:
        """An energy that the least one does not exceed, unless that is infinite."""
        return self._energy if self._energy < math.inf else self._normalised.greatest_energy()

    @functools.cached_property
    def _is_whole(self) -> bool:
        arrays = self._model.unary, self._model.edges.weights, self._model.edges.table
        return all((terms == np.floor(terms)).all() for terms in arrays)

    def _resolution(self, shift: int) -> int:
        """Return the least difference between two energies that matters, in units of 2**-shift."""
        if self._is_whole:
            resolution = WHOLE_RESOLUTION
        else:
            resolution = Fraction(self._finite_energy) * RELATIVE_RESOLUTION
        return math.ceil(resolution * Fraction(2) ** shift)


def _trivial_certificate(model: Model) -> LabelPrices | Messages:
    if model.is_potts:
        return LabelPrices(np.zeros(model.graph.n_nodes))
    return Messages.of_zeros(model.edges)


def _first_labelling(model: Model) -> Array:
    """Give each node its cheapest label, or each set that a Potts model's infinite edges join."""
    graph = model.graph
    is_infinite = np.isinf(graph.weights)
    if not (model.is_potts and is_infinite.any()):
        return np.asarray(model.unary.argmin(axis=1))
    component = components(graph.n_nodes, graph.tails[is_infinite], graph.heads[is_infinite])
    totals = np.column_stack([np.bincount(component, terms) for terms in model.unary.T])
    has_no_label = totals.min(axis=1)[component] == np.inf
    if has_no_label.any():
        raise InfeasibleError(
            "no set of labels has a finite energy: no one label is open to all the nodes that "
            f"infinite edges join to node {graph.nodes[int(has_no_label.argmax())]!r}",
            is_proved=True,
        )
    return np.asarray(totals.argmin(axis=1)[component])
