"""The work that a proof may still do, and the line that shows how it is going."""

import math
from typing import Self

from tqdm import tqdm

from graphseg.solve.settings import Settings


class Budget:
    """Work is in nominal seconds, estimated from sizes, so that it is the same on every run.

    With a deadline, only the clock limits it.
    """

    def __init__(self, work: float, settings: Settings) -> None:
        """Allow this much work, unless the settings have a deadline."""
        self._work, self._settings = work, settings
        self._line: tqdm | None = None
        self.spent, self._last = 0.0, (0.0, 0.0)

    @property
    def left(self) -> float:
        """What may still be spent."""
        has_deadline = self._settings.deadline is not None
        return self._settings.time_left if has_deadline else self._work - self.spent

    def take(self, work: float) -> bool:
        """Spend some work, if there is that much left."""
        left, (before, last) = self.left, self._last
        # Under a deadline, the last step shows how much slower than nominal this machine is.
        pace = min(max((before - left) / last, 1), 3) if last > 0.1 else 1
        if is_affordable := work * (1 if self._settings.deadline is None else pace) <= left:
            self.spent, self._last = self.spent + work, (left, work)
        return is_affordable

    def show(self, value: float, bound: float) -> None:
        """On a terminal, show where a long run stands."""
        if self._line is not None:
            gap = (value - bound) / abs(value) if value and math.isfinite(value) else math.inf
            text = f"value {value:.6g}, bound {bound:.6g}, gap {gap:.2%}"
            self._line.set_description_str(text, refresh=False)
            self._line.update()

    def __enter__(self) -> Self:
        if self._settings.deadline is not None:
            layout = "{desc} [{elapsed}]"
            self._line = tqdm(bar_format=layout, delay=1, miniters=1, leave=False, disable=None)
        return self

    def __exit__(self, *_: object) -> None:
        if self._line is not None:
            self._line.close()
