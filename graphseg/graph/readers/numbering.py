"""A number for each name, in order of appearance. A dict would take most of a file's time."""

import numpy as np

from graphseg._arrays import Array
from graphseg._jit import kernel, prefetch, step
from graphseg.graph.readers.rows import Cells


class Numbering:
    """A hash table with linear probing. Name i is ``text[bounds[i]:bounds[i + 1]]``."""

    def __init__(self) -> None:
        self.count = 0
        self._text, self._bounds = np.empty(0, np.uint8), np.zeros(1, np.int64)
        self._slots = np.empty(0, np.int32)

    def positions(self, cells: Cells) -> Array:
        """Return the number of each cell's name, giving a new name the next."""
        most, size = self.count + len(cells.starts), self._bounds[self.count] + len(cells.text)
        if size > len(self._text):
            self._text = np.pad(self._text, (0, size))
        if 4 * most > len(self._slots):
            known, self.count = self._known(), 0
            self._slots = np.full(4 << most.bit_length(), -1, np.int32)
            self._bounds = np.zeros(len(self._slots) // 4 + 1, np.int64)
            self._enter(known)
        return self._enter(cells)

    def names(self) -> list[str]:
        """Return the names, in order."""
        return self._known().words()

    def _known(self) -> Cells:
        starts, stops = self._bounds[: self.count], self._bounds[1 : self.count + 1]
        return Cells(self._text, starts, stops, starts)

    def _enter(self, cells: Cells) -> Array:
        found, table = (
            np.empty(len(cells.starts), np.int64),
            (self._text, self._bounds, self._slots),
        )
        self.count = _look_up(cells.text, cells.starts, cells.stops, table, self.count, found)
        return found


@kernel
def _look_up(
    text: Array, starts: Array, stops: Array, table: tuple[Array, ...], count: int, found: Array
) -> int:
    names, bounds, slots = table
    for cell in range(len(starts)):  # the FNV-1a hash
        code = np.uint64(0xCBF29CE484222325)
        for at in range(starts[cell], stops[cell]):
            code = (code ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        found[cell] = (code ^ (code >> np.uint64(29))) & np.uint64(len(slots) - 1)
    for cell in range(len(starts)):
        # A look-up waits for memory three times, so each wait begins some cells ahead.
        if cell + 24 < len(starts):
            prefetch(slots, found[cell + 24])
            prefetch(bounds, max(slots[found[cell + 16]], 0))
            prefetch(names, bounds[max(slots[found[cell + 8]], 0)])
        slot, start, length = found[cell], starts[cell], stops[cell] - starts[cell]
        while slots[slot] >= 0:
            if _is_same(text, start, length, names, bounds[slots[slot]], bounds[slots[slot] + 1]):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            for at in range(length):
                names[bounds[count] + at] = text[start + at]
            slots[slot], bounds[count + 1] = count, bounds[count] + length
            count += 1
        found[cell] = slots[slot]
    return count


@step
def _is_same(text: Array, start: int, length: int, names: Array, begin: int, end: int) -> bool:
    if end - begin != length:
        return False
    for at in range(length):  # noqa: SIM110 - Numba compiles no generator
        if text[start + at] != names[begin + at]:
            return False
    return True
