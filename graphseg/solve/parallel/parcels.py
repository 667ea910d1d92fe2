"""What many tasks share is pickled once, and a worker keeps it under a key.

A task names only the key. A worker that does not know it, because it is new, says so and gets the
task again with the contents. So a cluster may lose and gain workers at any time.
"""

import collections
import contextlib
import pickle
import threading
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from graphseg._arrays import Array

# A worker keeps so many parcels, and forgets the one that it has not used for the longest.
MAX_KEPT = 4


class Parcel(NamedTuple):
    """A pickled object. It is an array, since joblib sends one to each worker once in a batch."""

    key: str
    contents: Array

    @classmethod
    def of(cls, shared: object) -> "Parcel":
        """Pack an object, which may hold a user's lambda."""
        return cls(uuid.uuid4().hex, np.frombuffer(cloudpickle.dumps(shared), np.uint8))


class Copies:
    """The unpacked copies of a parcel. No two threads use one copy at a time."""

    def __init__(self, contents: Array) -> None:
        """Unpack nothing yet."""
        self._pickled = contents.tobytes()
        self._idle: list[Any] = []

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[Any]:
        """Lend an idle copy, with all that earlier tasks have cached in it, or a new one."""
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = pickle.loads(self._pickled)
        yield copy
        self._idle.append(copy)


_KEPT: collections.OrderedDict[str, Copies] = collections.OrderedDict()
_LOCK = threading.Lock()


def receive(key: str, contents: Array | None) -> Copies | None:
    """Return this process's copies of a parcel, unless it has never been given the contents."""
    with _LOCK:
        if key not in _KEPT:
            if contents is None:
                return None
            _KEPT[key] = Copies(contents)
        _KEPT.move_to_end(key)
        if len(_KEPT) > MAX_KEPT:
            _KEPT.popitem(last=False)
        return _KEPT[key]


def forget(key: str) -> None:
    """Free a parcel that threads of this process have used."""
    with _LOCK:
        _KEPT.pop(key, None)
