"""Check the bound of some messages, by one pass over the edges.

Give one end of each edge any message m, which is a number for each of its labels. Give the other
end, for each label b, the least of weight·table[a, b] - m[a] over the labels a. The edge then pays
at least what its two ends receive for their labels. So no labelling costs less than the sum, over
the nodes, of the least *belief*: a unary term plus all that the node receives for that label.

The checker reads the problem itself, and lowers each number by more than it will be rounded.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask, read_only
from graphseg._jit import kernel, signed, step
from graphseg.costs.numerics.rounding import EPSILON, TINY, Exact
from graphseg.costs.numerics.summation import exact_sum
from graphseg.solve.certificate.claims import require
from graphseg.solve.core.features import Feature
from graphseg.solve.core.pairwise import PairwiseTerms, greatest_finite_energy
from graphseg.solve.core.problem import MAX_TERM, Problem
from graphseg.solve.methods.pairwise.check import unary_with_seeds
from graphseg.solve.methods.pairwise.form import SUPPORTS

# More than the relative error of the few operations that make one term of a belief.
MARGIN = 4 * EPSILON
# More than the ratio by which any sum of positive floats is rounded.
CLEARLY_ABOVE = 1.001


class _Tables(NamedTuple):
    """A table and its transpose. Outside a band of each row, all entries are the greatest."""

    entries: Floats
    starts: Array
    stops: Array
    greatest: float

    @classmethod
    def of(cls, table: Floats) -> "_Tables":
        entries = np.array([table, table.T])
        is_lower = entries < table.max()
        stops = len(table) - is_lower[..., ::-1].argmax(axis=2)
        return cls(entries, is_lower.argmax(axis=2), stops, float(table.max()))


class Messages(NamedTuple):
    """A message for each edge of the pairwise terms that is no loop, and which end receives it."""

    messages: Floats  # by edge, then by label
    is_to_head: Mask

    @classmethod
    def of_zeros(cls, links: PairwiseTerms) -> "Messages":
        """Return the messages that prove no more than the least terms."""
        n_links = len(links.weights)
        return cls(np.zeros((n_links, len(links.table))), np.zeros(n_links, bool))

    @property
    def supports(self) -> Feature:
        """The features that the check understands."""
        return SUPPORTS

    def check(self, problem: Problem, claim: float) -> None:
        """Check that the least beliefs add up to the claim."""
        require(self.bound(problem) >= claim, "the least beliefs add up to less than the bound")

    def bound(self, problem: Problem) -> Exact:
        """Return what the messages prove, rounded up if every energy is a whole number."""
        edges = problem.pairwise
        require(edges is not None and self._fit(edges), "the messages do not fit the problem")
        assert edges is not None
        unary = unary_with_seeds(problem)

        # What is left once these least terms are taken off is never negative.
        terms = np.minimum(unary, MAX_TERM, out=unary.copy(), where=unary < np.inf)
        least_terms = terms.min(axis=1)
        least_entry = edges.table.min(initial=0)
        if np.isinf(least_terms).any():
            return math.inf
        total: Exact = exact_sum(least_terms)
        if least_entry:
            total += Fraction(least_entry) * exact_sum(edges.weights)
        raised = edges._replace(table=edges.table - least_entry)
        terms -= least_terms[:, None]
        rest = self._bound_above_zero(raised, terms)
        if rest == math.inf:
            return rest
        total += rest

        arrays = edges.table, edges.weights, unary
        is_whole = all((array == np.floor(array)).all() for array in arrays)
        return Fraction(math.ceil(total)) if is_whole else total

    def _fit(self, edges: PairwiseTerms) -> bool:
        n_links = np.count_nonzero(edges.tails != edges.heads)
        messages = self.messages
        has_shape = messages.shape == (n_links, len(edges.table))
        has_ends = self.is_to_head.shape == (n_links,) and self.is_to_head.dtype == bool
        size = max(messages.max(initial=0), -messages.min(initial=0))
        return bool(has_shape and has_ends and size <= MAX_TERM)

    def _bound_above_zero(self, edges: PairwiseTerms, unary: Floats) -> Exact:
        """Bound an energy with no negative term. Above every finite energy, that is +inf."""
        greatest = greatest_finite_energy(edges, unary)
        least_beliefs = self._beliefs(edges, unary).min(axis=1)
        if np.isinf(least_beliefs).any():
            return math.inf
        underflow = 4 * (len(unary) + len(edges.weights)) * Fraction(math.ulp(0))
        total = max(exact_sum(least_beliefs) - underflow, Fraction())
        return total if total <= CLEARLY_ABOVE * greatest + TINY else math.inf

    def _beliefs(self, edges: PairwiseTerms, unary: Floats) -> Floats:
        """Return a lower bound on each belief, where no term and no entry is negative."""
        tails, heads, weights, table = edges
        degrees = np.bincount(np.r_[tails, heads], minlength=len(unary))
        errors = MARGIN + EPSILON * degrees  # relative, of each term in a node's sums
        beliefs: Floats = unary * (1 - errors[:, None])
        weights = np.minimum(weights, MAX_TERM) * (1 - MARGIN)

        is_loop = tails == heads
        looped = tails[is_loop]
        with np.errstate(over="ignore"):
            on_loops = np.outer(weights[is_loop] * (1 - errors[looped]), table.diagonal())
        np.add.at(beliefs, looped, on_loops)
        # An edge bars a label whose row or column is all infinite.
        beliefs[np.ix_(tails, np.isinf(table).all(axis=1))] = np.inf
        beliefs[np.ix_(heads, np.isinf(table).all(axis=0))] = np.inf

        _receive(
            np.array([tails[~is_loop], heads[~is_loop]], np.int64),
            weights[~is_loop],
            _Tables.of(table),
            Messages(read_only(np.asarray(self.messages, float)), read_only(self.is_to_head)),
            errors,
            beliefs,
            np.empty(len(table)),
        )
        return beliefs


@kernel
def _receive(
    ends: Array,
    weights: Floats,
    tables: _Tables,
    given: Messages,
    errors: Floats,
    beliefs: Floats,
    reply: Floats,
) -> None:
    """Add each message to the beliefs of one end, and what it leaves to those of the other."""
    for edge in range(len(weights)):
        end = signed(given.is_to_head[edge])
        u, v = ends[end, edge], ends[1 - end, edge]
        message = given.messages[edge]
        _fill_reply(tables, end, weights[edge], message, reply)
        for label in range(len(reply)):
            beliefs[u, label] += message[label] - errors[u] * abs(message[label])
            beliefs[v, label] += reply[label] * (1 - math.copysign(errors[v], reply[label]))


@step
def _fill_reply(tables: _Tables, end: int, weight: float, message: Floats, reply: Floats) -> None:
    """Find the least of weight·table[a, b] - message[a] for each b."""
    most = message[0]
    for amount in message:
        most = max(most, amount)
    # No greatest entry of the table gives less than this, so only each row's band is left.
    by_greatest = weight * tables.greatest - (most + MARGIN * abs(most))
    for b in range(len(reply)):
        reply[b] = by_greatest
    for a in range(len(message)):
        taken = message[a] + MARGIN * abs(message[a])
        band = slice(tables.starts[end, a], tables.stops[end, a])
        row, replies = tables.entries[end, a][band], reply[band]
        for b in range(len(row)):
            replies[b] = min(replies[b], weight * row[b] - taken)
