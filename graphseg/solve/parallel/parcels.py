"""What many tasks share is pickled once, sent to a cluster once, and unpickled once by each job."""

import collections
import contextlib
import pickle
import threading
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import cloudpickle

# A worker keeps so many parcels, and forgets the one that it has not used for the longest.
MAX_KEPT = 4


class Parcel(NamedTuple):
    """A pickled object, and the key under which workers keep it."""

    key: str
    pickled: bytes

    @classmethod
    def of(cls, shared: object) -> "Parcel":
        """Pack an object, which may hold a user's lambda."""
        return cls(f"graphseg-{uuid.uuid4().hex}", cloudpickle.dumps(shared))


class Copies:
    """The unpacked copies of a parcel. No two threads use one copy at a time."""

    def __init__(self, pickled: bytes) -> None:
        """Unpack nothing yet."""
        self._pickled = pickled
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


# On a worker of a cluster, by their keys: the parcels that it has been sent in advance.
DELIVERED: dict[str, bytes] = {}
_KEPT: collections.OrderedDict[str, Copies] = collections.OrderedDict()
_LOCK = threading.Lock()


def receive(key: str, pickled: bytes | None) -> Copies:
    """Return this process's copies of a parcel, which comes with a task or has been delivered."""
    with _LOCK:
        if key not in _KEPT:
            _KEPT[key] = Copies(pickled or DELIVERED[key])
        _KEPT.move_to_end(key)
        if len(_KEPT) > MAX_KEPT:
            _KEPT.popitem(last=False)
        return _KEPT[key]


def forget(key: str) -> None:
    """Free this process's copies of a parcel."""
    with _LOCK:
        _KEPT.pop(key, None)
        DELIVERED.pop(key, None)
