"""Every switch of the search and its main tuning constants, so that each can be measured.

benchmarks/partitions/ablation.py turns the switches off in turn.
"""

import enum

import attrs


class Start(enum.Flag):
    """The ways to find labels from nothing. `starts` describes each."""

    GROWING = enum.auto()
    DEEP_BISECTION = enum.auto()
    RECURSIVE_BISECTION = enum.auto()
    COMPONENT_PACKING = enum.auto()
    AGGLOMERATION = enum.auto()
    GRADUAL_AGGLOMERATION = enum.auto()
    UNLIFTED_AGGLOMERATION = enum.auto()
    GRADED_CONTRACTION = enum.auto()
    SPECTRAL = enum.auto()
    LEIDEN = enum.auto()
    BIN_PACKING = enum.auto()
    CHEAPEST_LABELS = enum.auto()
    ONE_LABEL = enum.auto()
    FLAT_ANNEALING = enum.auto()


class Mutation(enum.Flag):
    """The ways to change the best labels so far. `mutations` describes each."""

    V_CYCLE = enum.auto()
    FLOWS = enum.auto()
    REPARTITION_PAIRS = enum.auto()
    REPARTITION_REGIONS = enum.auto()
    ANNEALED_REGIONS = enum.auto()
    SPLIT_AND_MERGE = enum.auto()
    GAUGE_TRANSFORMATION = enum.auto()
    REHEATING = enum.auto()
    LEIDEN = enum.auto()
    LEIDEN_IN_REGIONS = enum.auto()
    ANNEALED_LEIDEN = enum.auto()
    UNLIFTED_LEIDEN = enum.auto()
    THERMAL_CYCLE = enum.auto()


@attrs.frozen(kw_only=True)
class SearchOptions:
    """What the search may do. A switch that is on applies only to the problems that it suits.

    Examples
    --------
    >>> options = SearchOptions(starts=~Start.SPECTRAL, flows=False)
    >>> Start.GROWING in options.starts
    True
    """

    starts: Start = ~Start(0)
    mutations: Mutation = ~Mutation(0)
    # Where a proof may follow, begin with a pass that anneals little.
    quick_pass: bool = True
    # Look for a small connected set in the neighbourhood of its seeds.
    locality: bool = True
    # Search without the constraints first.
    relaxation: bool = True
    # Start a set from sweep cuts, and finish it by FlowImprove.
    sweeps: bool = True
    flow_improve: bool = True
    # Refine by moves of single nodes, and by minimum cuts between adjacent blocks.
    moves: bool = True
    flows: bool = True
    # Combine each new partition with the best one. Otherwise the better of the two is kept.
    recombination: bool = True
    # Give more work to the starts and mutations that have gained more.
    gain_weighting: bool = True
    # Where the starts are reliable, only polish once several have nearly agreed.
    early_polishing: bool = True

    # The rounds of annealing on the finest graph.
    rounds: float = 60
    # A V-cycle draws its first temperature from this range, as a share of the median uphill move.
    min_temperature: float = 0.15
    max_temperature: float = 0.45
    # A gain counts from this share of the cost. Each arm may fail to gain so many times in a row.
    min_gain: float = 1e-3
    patience: int = 2
    # The same where the cost chooses the number of parts. Most of such a cost is the same in all
    # good partitions, and iterations are cheap.
    clustering_min_gain: float = 1e-4
    clustering_patience: int = 5
    # The search ends when so many starts in a row reach the best cost on their own.
    agreeing_starts: int = 3

    def allows(self, heuristic: Start | Mutation) -> bool:
        """Tell whether a start or a mutation is switched on."""
        if isinstance(heuristic, Start):
            return heuristic in self.starts
        return heuristic in self.mutations


DEFAULT_OPTIONS = SearchOptions()
# These only improve the labels that the search is given.
LOCAL_OPTIONS = SearchOptions(
    starts=Start(0), mutations=Mutation(0), quick_pass=False, locality=False, sweeps=False
)
