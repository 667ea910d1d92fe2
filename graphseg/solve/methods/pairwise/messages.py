"""A lower bound for any table, by sequential tree-reweighted message passing (TRW-S).

Each edge holds one *message*, which is a number for each label of one of its ends. A node's
*belief* is its unary terms plus the messages that it has received. In a pass, each node in turn
gives an even share of its belief to each edge towards a later node. With h for that share, less the
edge's old message, the later node receives

    message[b] = min over a of h[a] + weight·table[a, b].

No labelling costs less than the sum, over the nodes, of the least of what each has kept. Passes go
forward and backward in turn, and that bound never falls. It may stop short of the linear
relaxation's, but seldom by much.

The minimum needs few rows of the table. Take the node's best label as the *pivot* p. Then a label a
lowers no entry if h[a] - h[p] is at least the weight times max over b of table[p, b] - table[a, b].

Kolmogorov (2006). Convergent tree-reweighted message passing for energy minimization. IEEE TPAMI
28(10).
"""

from typing import NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg._clock import check_time
from graphseg._jit import kernel, signed, step, unsigned
from graphseg.solve.core import work
from graphseg.solve.methods.pairwise.check_messages import Messages
from graphseg.solve.methods.pairwise.integers import IntegerModel, Rounding

FORWARD = 1
BACKWARD = -1
# A round has so many passes each way.
PASSES_IN_A_ROUND = 2
# A pass returns to Python after about this many nodes times labels.
TERMS_IN_A_CALL = 2**20
ROWS_AT_ONCE = 4


class _State(NamedTuple):
    """The messages, and what a pass reads. A *way* is 1 from a tail, and 0 from a head."""

    unary: Floats  # by node, then by label
    edge_of: Array  # by arc
    tables: Floats  # by way, then by the sender's label and the receiver's
    advantages: Floats  # by way, pivot and label: the most by which that row is below the pivot's
    messages: Floats  # by edge, then by label
    is_to_head: Mask  # by edge
    belief: Floats  # of one node
    share: Floats  # of one edge
    rows: Array  # those of the table that may lower its message


class MessagePassing:
    """The messages so far, and the `bound` that they give, in units and but for rounding."""

    residuals = np.zeros((0, 0), np.int64)  # it has no flows for the moves to start from

    def __init__(self, model: IntegerModel) -> None:
        """Start with messages of 0."""
        n_labels = len(model.unary)
        n_edges = len(model.weights)
        tables = np.array([model.table.T, model.table])
        self.model = model
        self.bound = 0
        self._state = _State(
            unary=model.unary.T.astype(float, order="C"),
            edge_of=model.links.on_arcs(np.arange(n_edges, dtype=np.uint32)),
            tables=tables,
            advantages=np.array([[(row - table).max(axis=1) for row in table] for table in tables]),
            messages=np.zeros((n_edges, n_labels)),
            is_to_head=np.zeros(n_edges, bool),
            belief=np.empty(n_labels),
            share=np.empty(n_labels),
            rows=np.empty(n_labels + ROWS_AT_ONCE, np.uint32),
        )

    @property
    def round_work(self) -> float:
        """The work of a round."""
        n_labels, n_nodes = self.model.unary.shape
        return 2 * PASSES_IN_A_ROUND * work.message_pass(n_labels, n_nodes, len(self.model.weights))

    def ascend(self, target: int) -> Array:
        """Make a round of passes, which need no target. Return the labels that they suggest."""
        for _ in range(PASSES_IN_A_ROUND):
            self._pass(FORWARD)
            self.bound = max(self.bound, int(self._pass(BACKWARD)))
        labels = np.empty(len(self._state.unary), np.int64)
        _choose_labels(self.model, self._state, labels)
        return labels

    def certificate(self, rounding: Rounding) -> Messages:
        """Return the messages in the problem's own units."""
        state = self._state
        return Messages(np.ldexp(state.messages, -rounding.shift), state.is_to_head.copy())

    def _pass(self, direction: int) -> float:
        n_labels, n_nodes = self.model.unary.shape
        order = range(n_nodes)[::direction]
        size = max(TERMS_IN_A_CALL // n_labels, 1)
        bound = 0.0
        for start in range(0, n_nodes, size):
            check_time()
            nodes = order[start : start + size]
            bound += _send_all(self.model, self._state, nodes.start, nodes.stop, direction)
        return bound


@kernel
def _send_all(model: IntegerModel, state: _State, start: int, stop: int, direction: int) -> float:
    """Let some nodes send their messages in turn. Return what they add to the bound."""
    arcs = model.links.arcs
    belief = state.belief
    bound = 0.0
    for u in range(start, stop, direction):
        _copy(state.unary[u], belief)
        n_later = 0
        for a in range(arcs.first[u], arcs.first[u + 1]):
            _add(state.messages[state.edge_of[a]], belief)
            n_later += (signed(arcs.head[a]) - u) * direction > 0
        n_earlier = signed(arcs.first[u + 1] - arcs.first[u]) - n_later
        portion = 1 / max(n_earlier, n_later, 1)
        pivot = _best_label(belief)
        bound += (1 - n_later * portion) * belief[pivot]
        for a in range(arcs.first[u], arcs.first[u + 1]):
            if (signed(arcs.head[a]) - u) * direction > 0:
                edge = state.edge_of[a]
                state.is_to_head[edge] = model.links.forward[edge] == a
                bound += _send(model, state, edge, portion, pivot)
    return bound


@step
def _send(model: IntegerModel, state: _State, edge: int, portion: float, pivot: int) -> float:
    """Replace an edge's message. It is lowered by the pivot's share, which is returned."""
    way = signed(state.is_to_head[edge])
    table, advantage = state.tables[way], state.advantages[way, pivot]
    message, share, belief = state.messages[edge], state.share, state.belief
    weight, cap = model.weights[edge], model.cap

    offset = portion * belief[pivot] - message[pivot]
    for a in range(len(share)):
        share[a] = portion * belief[a] - message[a] - offset
    for b in range(len(message)):
        message[b] = _lesser(weight * table[pivot, b], cap)
    rows = state.rows
    n_rows = 0
    for a in range(len(share)):  # always writing, and counting only some, spares a branch
        rows[unsigned(n_rows)] = a
        n_rows += share[a] < weight * advantage[a]
    for i in range(n_rows, n_rows + ROWS_AT_ONCE):
        rows[unsigned(i)] = pivot
    for i in range(0, n_rows, ROWS_AT_ONCE):
        _lower_by_rows(message, share, weight, table, rows[i:])
    return float(offset)


@step
def _lower_by_rows(
    message: Floats, share: Floats, weight: float, table: Floats, rows: Array
) -> None:
    """Take the minimum with four rows in one loop, since loops over labels are short."""
    p, q, r, s = rows[0], rows[1], rows[2], rows[3]
    at_p, at_q, at_r, at_s = share[p], share[q], share[r], share[s]
    for b in range(len(message)):
        one = _lesser(at_p + weight * table[p, b], at_q + weight * table[q, b])
        other = _lesser(at_r + weight * table[r, b], at_s + weight * table[s, b])
        message[b] = _lesser(message[b], _lesser(one, other))


@kernel
def _choose_labels(model: IntegerModel, state: _State, labels: Array) -> None:
    """Label each node, given the labels of the earlier ones and the messages of the later ones."""
    arcs = model.links.arcs
    for u in range(len(labels)):
        _copy(state.unary[u], state.belief)
        for a in range(arcs.first[u], arcs.first[u + 1]):
            v, edge = arcs.head[a], state.edge_of[a]
            if v > u:
                _add(state.messages[edge], state.belief)
                continue
            row = state.tables[signed(model.links.forward[edge] != a), labels[v]]
            for b in range(len(row)):
                state.belief[b] += min(model.weights[edge] * row[b], model.cap)
        labels[u] = _best_label(state.belief)


@step
def _lesser(one: float, other: float) -> float:
    """Return the minimum in one instruction, with no care for NaN."""
    return one if one < other else other


@step
def _copy(terms: Floats, total: Floats) -> None:
    for label in range(len(total)):
        total[label] = terms[label]


@step
def _add(terms: Floats, total: Floats) -> None:
    for label in range(len(total)):
        total[label] += terms[label]


@step
def _best_label(terms: Floats) -> int:
    best, least = 0, terms[0]
    for label in range(len(terms)):
        best = label if terms[label] < least else best
        least = _lesser(terms[label], least)
    return best
