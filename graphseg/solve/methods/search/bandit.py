"""How the ways to make new labels, the *arms* of a bandit, share the work of a search.

They follow stride scheduling: the arm with the earliest virtual time goes next, and each pull puts
that time off by

    its work / (EXPLORATION + the arm's rate of gain / the best rate).
"""

from collections.abc import Iterable

import attrs

# An arm that gains nothing still gets about this share of the work of the best arm.
EXPLORATION = 0.2


@attrs.define(kw_only=True)
class Arm:
    """Decaying sums of what an arm has gained and of its work."""

    gain: float = 0.0
    work: float = 1e-12  # so that its rate is defined
    virtual_time: float = 0.0

    @property
    def rate(self) -> float:
        """Its gain for each unit of work."""
        return self.gain / self.work

    def record(self, gain: float, work: float, memory: float) -> None:
        """Add a pull to the sums, which keep a share of the past."""
        self.gain = memory * self.gain + gain
        self.work = memory * self.work + work

    def priority(self, arms: Iterable["Arm"], weighs_gains: bool) -> float:
        """Return its weight among some arms."""
        if not weighs_gains:
            return EXPLORATION
        return EXPLORATION + self.rate / (max(each.rate for each in arms) or 1.0)
