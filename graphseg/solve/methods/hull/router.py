"""Mix rounds of routing, each steered away from the edges that the earlier ones crowd.

An edge's *congestion* is its load over its weight. Divided by the greatest congestion, the flows
fit within the weights, and prove a curvature of 2 / (greatest congestion · all mass). So the aim is
a mixture of rounds with the least congestion, which is the maximum concurrent flow problem.

Electrical flows come first, with lower conductances on the crowded edges in each round. Then come
shortest paths, under lengths that are exponential in the congestion. After each round, a linear
program finds the best mixture of all so far.

Shahrokhi and Matula (1990). The maximum concurrent flow problem.
Christiano, Kelner, Mądry, Spielman and Teng (2011). Electrical flows, Laplacian systems, and faster
approximation of maximum flow in undirected graphs.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.optimize

from graphseg._arrays import Floats
from graphseg.costs.compile.stars import Stars
from graphseg.costs.numerics.rounding import EPSILON
from graphseg.solve.core import work
from graphseg.solve.methods.hull.form import CutBound, Routing
from graphseg.solve.methods.hull.routing.electrical import ElectricalRound
from graphseg.solve.methods.hull.routing.graph import RoutingGraph
from graphseg.solve.methods.hull.routing.paths import Steering, TreeRound
from graphseg.solve.methods.hull.routing.rounds import Round, carry

# ---- What is routed

# Edges lighter than this share of the heaviest would swamp a solve. Leaving them out is safe.
MIN_RELATIVE_WEIGHT = 1e-14
# There is no routing if this share of the mass is out of reach.
MAX_UNROUTED_SHARE = 1e-9
# Leaving a share ε of the mass out lowers 2μ(1 - μ) by less than this times ε.
ERROR_PER_UNROUTED_SHARE = 4
# A round is dropped if its flows miss this share of the mass.
MAX_ROUND_ERROR = 1e-3
# A load is rounded by at most this for each node, and for so many more terms in each round.
LOAD_ROUNDING = 8 * EPSILON
ROUNDED_TERMS_PER_ROUND = 64

# ---- When to stop

# Rounds of one kind end when so many in a row gain less than this share between them.
GAIN_WINDOW = 4
MIN_GAIN_IN_WINDOW = 0.008
MIN_PATH_ROUNDS = 9
MAX_ELECTRICAL_ROUNDS = 11
# All end at this many, or past the first few when their loads fill this many floats, or their trees
# have this many nodes in all.
MAX_ROUTING_ROUNDS = 60
MIN_ROUTING_ROUNDS = 2
MAX_STORED_LOADS = 30_000_000
MAX_STORED_TREE_NODES = 1_000_000_000
# They also end at this share of the curvature that a known set allows.
NEARLY_TIGHT = 0.999

# ---- Electrical rounds

# A hub takes no more mass than loads its own edges to this share of a tight routing's congestion.
HUB_SHARE = 0.05
# A conductance is divided by a power of its edge's crowding, which counts as at least this.
MIN_CROWDING = 0.7
CROWDING_EXPONENT = 1.5
# It stays above this share of the edge's weight.
MIN_RELATIVE_CONDUCTANCE = 1e-6

# ---- Rounds of shortest paths

# Round k replaces this share of the routing, over √k.
FIRST_PATH_STEP = 0.15
# Its lengths are exp(sharpness · congestion / greatest congestion), where the sharpness grows.
BASE_SHARPNESS = 20
SHARPNESS_PER_ROUND = 2
# With no routing yet, the congestion is measured against that of a tight one.
OPENING_SHARPNESS = 2.5

# ---- The mixture

# The linear program is solved at most so many times, with so many more edges each time.
MAX_MIXTURE_SOLVES = 4
EDGES_PER_SOLVE = 150
# This keeps it bounded if a round loads none of those edges.
MAX_ROUND_FACTOR = 10


class RoutingSizes(NamedTuple):
    """Which kinds of round a graph's size allows, and how many children their clusters have."""

    # There are no electrical rounds if a breadth-first search gets wider than this. Their factors
    # hold a dense block of about that size.
    max_separator: int = 3000
    # In an electrical round, every node is a hub while nodes times edges are at most this.
    max_all_pairs: int = 40_000_000
    electrical_width: int = 96
    path_width: int = 256


DEFAULT_SIZES = RoutingSizes()


class _CarriedRound(NamedTuple):
    drawn: Round
    congestion: Floats
    error: float


class Router:
    """A routing that improves round by round, for a plain cut bound's weights and mass."""

    def __init__(
        self,
        plain: CutBound,
        stars: Stars,
        mass: Floats,
        rng: np.random.Generator,
        sizes: RoutingSizes = DEFAULT_SIZES,
    ) -> None:
        """Start with no routing."""
        assert plain.weights is not None
        self._plain = plain
        self._stars = stars
        self._total_mass = float(mass.sum())
        self._rng = rng
        self._sizes = sizes

        graph = stars.weighted(plain.weights)
        is_heavy = graph.weights > MIN_RELATIVE_WEIGHT * graph.weights.max(initial=0)
        edges = np.flatnonzero(is_heavy & (graph.tails != graph.heads))
        self._edges = edges
        self._network = RoutingGraph.of(
            graph.n_nodes, graph.tails[edges], graph.heads[edges], graph.weights[edges], mass
        )
        hops = self._network.hops
        self._unrouted_share = float(mass[np.isinf(hops[: len(mass)])].sum()) / self._total_mass
        self._separator_size = int(np.bincount(hops[hops < np.inf].astype(int)).max())

        # The rounds that were kept, their best mixture, and its congestion.
        self._rounds: list[_CarriedRound] = []
        self._mixture = np.zeros(0)
        self._congestion = np.zeros(len(edges))
        # The `_scale` after each round that was tried.
        self._scales: list[float] = []
        self._is_done = False

        # What steers the next round: conductances, or a running mean of the congestion.
        self._is_electrical = self._separator_size <= sizes.max_separator
        self._conductances = self._network.graph.weights
        self._mean_congestion = self._congestion
        self._n_path_rounds = 0

    @property
    def can_improve(self) -> bool:
        """Whether another round is worth its time."""
        if self._is_done or not self._unrouted_share < MAX_UNROUTED_SHARE:
            return False
        has_two_ends = int(np.count_nonzero(self._network.share)) > 1
        max_rounds = min(
            MAX_ROUTING_ROUNDS,
            MAX_STORED_LOADS / (1 + len(self._edges)),
            MAX_STORED_TREE_NODES / (self._sizes.path_width * self._network.graph.n_nodes),
        )
        return has_two_ends and len(self._scales) < max(max_rounds, MIN_ROUTING_ROUNDS)

    @property
    def round_work(self) -> float:
        """The work of the next round, in the units of `Budget`."""
        if self._is_electrical:
            return work.electrical_round(len(self._edges), self._width, self._separator_size)
        return work.shortest_path_round(len(self._edges), self._width)

    @property
    def curvature(self) -> float:
        """The factor of mass(S)·mass(~S) / (all mass) that the routing proves of every cut."""
        return 2 * self._scale / self._total_mass * (1 - self._rounding)

    def cut_bound(self, max_curvature: float = math.inf) -> CutBound:
        """Return a parabola of at most some curvature, on top of the weights that it leaves."""
        assert self._plain.weights is not None
        reduction = min(1.0, max_curvature / self.curvature)
        scale = self._scale * reduction
        used_share = np.zeros(self._stars.graph.n_edges)
        used_share[self._edges] = self._rounding + self._congestion * scale
        share_left = np.maximum(1 - self._stars.on_network(used_share), 0)

        error = float(self._mixture @ [each.error for each in self._rounds])
        error += ERROR_PER_UNROUTED_SHARE * self._unrouted_share
        mixed = np.flatnonzero(self._mixture)
        rounds = tuple(self._rounds[k].drawn for k in mixed)
        factors = self._mixture[mixed] * scale
        return self._plain._replace(
            weights=self._plain.weights * share_left,
            curvature=self.curvature * reduction,
            shortfall=2 * scale * error,  # doubled, since the checker rounds differently
            witness=Routing(self._edges, rounds, factors),
        )

    def improve(self, max_curvature: float) -> None:
        """Add a round. No routing can prove more than `max_curvature`, which some set has."""
        tight_congestion = 2 / (max_curvature * self._total_mass)
        steering = None if self._is_electrical else self._next_steering(tight_congestion)
        drawn = self._draw(steering, tight_congestion)
        load, error = carry(self._network, drawn)
        congestion = self._network.congestion(load)
        is_kept = error < MAX_ROUND_ERROR
        if is_kept:
            self._mix_in(_CarriedRound(drawn, congestion, error))
        self._scales.append(self._scale)

        is_tight = self._scale * tight_congestion > NEARLY_TIGHT
        self._is_done = is_tight or (self._has_stalled and self._n_path_rounds >= MIN_PATH_ROUNDS)
        if steering is not None:
            past = (1 - steering.step) * self._mean_congestion
            self._mean_congestion = past + steering.step * congestion
        elif is_kept and not self._has_stalled and len(self._rounds) < MAX_ELECTRICAL_ROUNDS:
            self._lower_conductances(congestion, tight_congestion)
        else:
            self._is_electrical = False
            self._mean_congestion = self._congestion

    def _draw(self, steering: Steering | None, tight_congestion: float) -> Round:
        network = self._network
        # A generator of its own leaves later choices the same, however many hubs are drawn.
        rng = np.random.default_rng(int(self._rng.integers(2**63)))
        if steering is not None:
            return TreeRound.drawn(network, steering, self._width, rng)
        capacity = HUB_SHARE * tight_congestion * network.graph.degrees
        return ElectricalRound.drawn(network, self._conductances, capacity, self._width, rng)

    def _next_steering(self, tight_congestion: float) -> Steering:
        if self._rounds:
            self._n_path_rounds += 1
            step = FIRST_PATH_STEP / self._n_path_rounds**0.5
            sharpness = (BASE_SHARPNESS + SHARPNESS_PER_ROUND * self._n_path_rounds) * self._scale
        else:
            step = 1.0
            sharpness = OPENING_SHARPNESS / tight_congestion
        return Steering(self._mean_congestion, step, sharpness)

    def _mix_in(self, carried: _CarriedRound) -> None:
        start = np.r_[self._mixture, 0.0] if self._rounds else np.ones(1)
        self._rounds.append(carried)
        congestions = np.array([each.congestion for each in self._rounds])
        self._mixture = _best_mixture(congestions, start)
        self._congestion = self._mixture @ congestions

    def _lower_conductances(self, last_congestion: Floats, tight_congestion: float) -> None:
        """Steer the next round from the edges that the last one, and the mixture, crowd."""
        weights = self._network.graph.weights
        crowded = max(2 * tight_congestion, 1 / self._scale)
        crowding = (last_congestion + self._congestion) / crowded
        lowered = self._conductances / np.maximum(crowding, MIN_CROWDING) ** CROWDING_EXPONENT
        within_weights = lowered / (lowered / weights).max()
        self._conductances = np.maximum(within_weights, MIN_RELATIVE_CONDUCTANCE * weights)

    @property
    def _has_stalled(self) -> bool:
        earlier = self._scales[-1 - GAIN_WINDOW] if len(self._scales) > GAIN_WINDOW else 0.0
        return self._scale <= (1 + MIN_GAIN_IN_WINDOW) * earlier

    @property
    def _scale(self) -> float:
        """The factor that makes the load just fit within the weights."""
        return 1 / float(self._congestion.max()) if self._rounds else 0.0

    @property
    def _width(self) -> int:
        """The most children that a cluster has in the next round."""
        n_nodes = self._network.n_own
        if not self._is_electrical:
            return min(n_nodes, self._sizes.path_width)
        if n_nodes * len(self._edges) <= self._sizes.max_all_pairs:
            return n_nodes
        return self._sizes.electrical_width

    @property
    def _rounding(self) -> float:
        """More than the relative rounding of any load, or of the masses' shares."""
        n_terms = self._network.graph.n_nodes + ROUNDED_TERMS_PER_ROUND * MAX_ROUTING_ROUNDS
        return LOAD_ROUNDING * n_terms


def _best_mixture(congestions: Floats, start: Floats) -> Floats:
    """Return the shares of some rounds, each a row, under which the greatest congestion is least.

    This is row generation: a linear program on the most crowded edges gives the shares, and the
    edges that it overlooks are added.
    """
    n_rounds, n_edges = congestions.shape
    if n_rounds == 1:
        return start
    n_added = min(EDGES_PER_SOLVE, n_edges)
    edges = np.zeros(0, int)
    best = mixture = start
    for _ in range(MAX_MIXTURE_SOLVES):
        congestion = mixture @ congestions
        if congestion.argmax() in edges:
            break
        edges = np.union1d(edges, np.argpartition(-congestion, n_added - 1)[:n_added])
        # The largest sum of factors whose congestion is at most 1, normalised, is that mixture.
        factors = scipy.optimize.linprog(
            c=-np.ones(n_rounds),
            A_ub=congestions[:, edges].T / congestion.max(),
            b_ub=np.ones(len(edges)),
            bounds=(0, MAX_ROUND_FACTOR),
        ).x
        if factors is None or not factors.sum() > 0:
            break
        factors = np.maximum(factors, 0)
        mixture = factors / factors.sum()
        if (mixture @ congestions).max() < (best @ congestions).max():
            best = mixture
    return best
