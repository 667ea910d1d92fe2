"""Bounds from a proof that is all or nothing: while the best value is open, prove lower targets.

The work is spent in growing stages. In each, the proof of the best value goes on from where it
paused. A share of the stage then bisects the relative gap, to find the highest target that a short
proof reaches. So there is some bound early on, and most of the work still goes to the optimum.

The target of a gap g is value - g·|value|.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

from graphseg.solve.core import work
from graphseg.solve.core.budget import Budget, Steps
from graphseg.solve.core.incumbent import Incumbent
from graphseg.solve.method import Attempt, pauses

# The total work by the end of each default stage, as shares of the default work. Later ones double.
DEFAULT_STAGES = 1 / 16, 1 / 4, 1.0
# Whoever sets a time limit wants the proof, so in extra time the targets get less of each stage.
EXTRA_TIME_FACTOR = 0.4
# A stage tries this gap first, and none outside the range.
FIRST_GAP = 0.05
LEAST_GAP = 1e-5
GREATEST_GAP = 20
# The gap grows at most so much after a failure, and shrinks at most so much after a success.
MAX_GROWTH = 4
MAX_SHRINKING = 3
# The bisection ends when a proved gap is within this factor of a failed one.
PRECISION = 1.3
MAX_TARGETS = 13
# One target may take this share of the work that is left for targets.
TARGET_SHARE = 0.4

# The gaps of a proof that begins with no bound near. Each takes a few times the work of the last.
WIDE_GAPS = 0.45, 0.15, FIRST_GAP

# Given a target and a budget, a proof that no solution costs less. A failure has no certificate.
TargetProof: TypeAlias = Callable[[float, Budget], Steps[Attempt]]


def prove_in_stages(
    prove_best: Callable[[Budget], Steps[Attempt]],
    prove_target: TargetProof,
    best: Incumbent,
    budget: Budget,
    default_work: float,
    share_for_targets: float,
) -> Iterator[Attempt]:
    """Yield the attempts at lower targets, and the proof of the best value if that ends."""
    of_proof = budget.child(0.0)
    proof = prove_best(of_proof)
    for stage in _stages(max(default_work * budget.effort, work.SHORTEST_TURN)):
        share = share_for_targets * (EXTRA_TIME_FACTOR if budget.is_extra_time else 1)
        of_proof.allowed += (1 - share) * stage
        attempt = yield from pauses(of_proof.spend_on(proof))
        if attempt is not None and attempt.certificate is not None:
            yield attempt
            return
        # A proof that has ended in vain leaves the targets all of its work.
        for_targets = share * stage if attempt is None else budget.left
        yield from _bisect_the_gap(prove_target, best, budget.child(for_targets))
        if attempt is not None:
            return


def prove_wide_gaps(prove: TargetProof, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Yield ever higher bounds, each with all the work that it needs, until one fails.

    On a large graph a stage's share is too little for any target. Yet none is harder to prove than
    the best value, so that proof would seldom have ended sooner.
    """
    for gap in WIDE_GAPS:
        target = _target(best.value, gap)
        if best.lower_bound < target:
            attempt = yield from pauses(prove(target, budget))
            if attempt.certificate is None:
                return
            yield attempt


def _target(value: float, gap: float) -> float:
    return value - gap * abs(value)


def _stages(default_work: float) -> Iterator[float]:
    """Yield the work of each stage."""
    for before, after in itertools.pairwise([0.0, *DEFAULT_STAGES]):
        yield (after - before) * default_work
    for doublings in itertools.count():
        yield 2.0**doublings * default_work


def _bisect_the_gap(prove: TargetProof, best: Incumbent, budget: Budget) -> Iterator[Attempt]:
    """Try for bounds ever nearer to the best value, and above any that is known."""
    value = best.value
    proved = (value - best.lower_bound) / abs(value) if value else math.inf
    failed = LEAST_GAP
    gap = min(FIRST_GAP, proved / MAX_SHRINKING)
    for _ in range(MAX_TARGETS):
        left = budget.allowed - budget.spent
        if left <= 0 or proved < PRECISION * failed or not LEAST_GAP < gap < GREATEST_GAP:
            return
        of_target = budget.child(TARGET_SHARE * left)
        steps = prove(_target(value, gap), of_target)
        attempt = yield from pauses(of_target.spend_on(steps))
        if attempt is not None and attempt.certificate is not None:
            yield attempt
            proved = gap
            gap = max(math.sqrt(failed * proved), proved / MAX_SHRINKING)
        else:
            failed = gap
            gap = min(math.sqrt(failed * proved), failed * MAX_GROWTH)
