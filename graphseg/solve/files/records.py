"""Records as JSON text and one long array for each type of number, and back.

A record is a named tuple. Its annotations say what each field may hold, and every field is checked
against them when it is written and when it is read. So a checker meets only the types that it
expects, and a file can name no class but those that `SavedResult` leads to.

A tuple is a JSON list. What JSON lacks is an object whose first key says what it is.
"""

import functools
import json
import math
import types
import typing
from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from graphseg._arrays import Array, Floats, Mask
from graphseg.solve.certificate.claims import Certificate
from graphseg.solve.files.contents import CERTIFICATES, SavedResult
from graphseg.solve.methods.hull.routing.forests import Exits

# The types that an array may have in a file. It is written as the first that can hold it.
_ARRAY_TYPES: dict[Any, tuple[str, ...]] = {
    Floats: ("float64",),
    Mask: ("bool",),
    Array: ("bool", "int64", "float64"),
    Exits: ("uint8", "uint16", "uint32"),
}
POOLS = tuple(sorted({name for names in _ARRAY_TYPES.values() for name in names}))
# The arrays of a file take at most so many bytes, where one that is used twice counts twice.
MAX_BYTES = 2**32


class Encoded(NamedTuple):
    """JSON text, and the long arrays that it refers to, by the name of their type."""

    manifest: bytes
    pools: Mapping[str, Array]


class ForeignCertificateError(ValueError):
    """A certificate is of a user's own class."""


class _MisfitError(ValueError):
    """A value is not of the type that its field has."""


def encoded(result: SavedResult) -> Encoded:
    """Return a result's records as text and arrays."""
    writer = _Writer()
    manifest = json.dumps(writer.write(result), separators=(",", ":"), allow_nan=False)
    pools = {name: np.concatenate(arrays) for name, arrays in writer.arrays.items()}
    return Encoded(manifest.encode("ascii"), pools)


def decoded(data: Encoded) -> SavedResult:
    """Return the records that some text and arrays stand for."""
    reader = _Reader(data.pools)
    result = json.loads(data.manifest, object_hook=reader.read, parse_constant=_no_constant)
    if not isinstance(result, SavedResult):
        raise ValueError("its manifest holds no result")
    return result


# ---- What a field may hold


@functools.cache
def fields_of(kind: type) -> dict[str, Any]:
    """Return the type of each field of a record."""
    return typing.get_type_hints(kind)


@functools.cache
def record_kinds() -> dict[str, type]:
    """Return every kind of record that a file may hold, by name."""
    kinds: dict[str, type] = {}
    waiting: list[Any] = [SavedResult, *CERTIFICATES]
    while waiting:
        hint = waiting.pop()
        if not _is_a_record(hint):
            waiting += typing.get_args(hint)
        elif hint not in kinds.values():
            assert hint.__name__ not in kinds, f"two records are named {hint.__name__}"
            kinds[hint.__name__] = hint
            waiting += fields_of(hint).values()
    return kinds


def _is_a_record(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields")


def _fitted_fields(kind: type, values: Mapping[str, Any], may_convert: bool) -> dict[str, Any]:
    """Return a record's fields in just the types that they are declared with."""
    hints = fields_of(kind)
    if values.keys() != hints.keys():
        raise ValueError(f"a {kind.__name__} must have just the fields {', '.join(hints)}")
    fields = {}
    for name, hint in hints.items():
        try:
            fields[name] = _fitter(hint, may_convert)(values[name])
        except _MisfitError:
            raise ValueError(f"the field {name} of a {kind.__name__} has the wrong type") from None
    return fields


@functools.cache
def _fitter(hint: Any, may_convert: bool) -> Callable[[Any], Any]:
    """Return the function that fits a value to a type. Only a writer may convert an array."""
    origin = typing.get_origin(hint)
    if hint in _ARRAY_TYPES:
        return functools.partial(_as_array, _ARRAY_TYPES[hint], "safe" if may_convert else "no")
    if origin is None:
        return _FITTERS.get(hint) or functools.partial(_instance_of, hint)

    parts = [_fitter(each, may_convert) for each in typing.get_args(hint) if each is not ...]
    if origin is tuple:
        (item,) = parts
        return lambda value: tuple(map(item, _instance_of(list | tuple, value)))
    if origin is dict:
        key, item = parts
        return lambda value: {key(k): item(x) for k, x in _instance_of(Mapping, value).items()}
    assert origin in (types.UnionType, typing.Union), f"a file cannot hold {hint}"
    return functools.partial(_first_that_fits, parts)


def _first_that_fits(fitters: list[Callable[[Any], Any]], value: Any) -> Any:
    for fit in fitters:
        try:
            return fit(value)
        except _MisfitError:
            continue
    raise _MisfitError


def _instance_of(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise _MisfitError
    return value


def _as_array(names: tuple[str, ...], casting: Any, value: Any) -> Array:
    array: Array = _instance_of(np.ndarray, value)
    for name in names:
        if np.can_cast(array.dtype, name, casting):
            return array.astype(name, copy=False)
    raise _MisfitError


def _as_certificate(value: Any) -> Any:
    if isinstance(value, Certificate) and type(value) not in CERTIFICATES:
        raise ForeignCertificateError(f"a file cannot hold a {type(value).__name__}")
    return _instance_of(CERTIFICATES, value)


def _as_name(value: Any) -> Hashable:
    """Return a node's name or a label in plain types, and equal to what it was."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating) and not math.isnan(value):
        return float(value)
    if isinstance(value, list | tuple):
        return tuple(map(_as_name, value))
    if isinstance(value, frozenset):
        return frozenset(map(_as_name, value))
    if value is None or isinstance(value, bytes | Fraction):
        return value
    raise ValueError(
        f"a file cannot hold the name {value!r}, which is a {type(value).__name__}; name nodes by "
        "numbers, text, bytes, or tuples or frozensets of those"
    )


_FITTERS: dict[Any, Callable[[Any], Any]] = {
    bool: lambda value: bool(_instance_of(bool | np.bool_, value)),
    int: lambda value: int(_instance_of(Integral, value)),
    float: lambda value: float(_instance_of(float | np.floating | Integral, value)),
    Hashable: _as_name,
    Certificate: _as_certificate,
}

# ---- Writing and reading


class _Writer:
    """Turns values into JSON's types, and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, list[Array]] = {name: [np.zeros(0, name)] for name in POOLS}
        self._lengths = dict.fromkeys(POOLS, 0)
        # Many leaves of a tree may share one array. Holding it keeps its id from being reused.
        self._written: dict[int, tuple[Array, dict[str, Any]]] = {}
        self._n_bytes = 0

    def write(self, value: Any) -> Any:
        match value:
            case None | str() | int():
                return value
            case float():
                return value if math.isfinite(value) else {"infinity": int(np.sign(value))}
            case np.ndarray():
                return self._write_array(value)
            case tuple() if _is_a_record(type(value)):
                fields = _fitted_fields(type(value), value._asdict(), may_convert=True)  # type: ignore[attr-defined]
                written = {name: self.write(field) for name, field in fields.items()}
                return {"record": type(value).__name__, **written}
            case tuple():
                return [self.write(item) for item in value]
            case dict():
                return {"mapping": [[key, self.write(item)] for key, item in value.items()]}
            case Fraction():
                return {"fraction": [value.numerator, value.denominator]}
            case range():
                return {"range": [value.start, value.stop, value.step]}
            case frozenset():
                return {"set": sorted(map(self.write, value), key=repr)}
            case bytes():
                return {"bytes": value.hex()}
        raise AssertionError(f"no field may hold {value!r}")

    def _write_array(self, array: Array) -> dict[str, Any]:
        self._n_bytes += array.nbytes
        check_size(self._n_bytes)
        if id(array) not in self._written:
            name = array.dtype.name
            place = {"array": [name, self._lengths[name], list(array.shape)]}
            self._written[id(array)] = array, place
            self.arrays[name].append(array.ravel())
            self._lengths[name] += array.size
        return self._written[id(array)][1]


class _Reader:
    """Turns each JSON object into the value that it stands for, from the innermost out."""

    def __init__(self, pools: Mapping[str, Array]) -> None:
        self._pools = pools
        self._n_numbers = sum(map(len, pools.values()))
        self._n_bytes = 0

    def read(self, written: dict[str, Any]) -> Any:
        match written:
            case {"record": str(name), **fields}:
                if name not in record_kinds():
                    raise ValueError(f"it has a record of the unknown kind {name!r}")
                kind = record_kinds()[name]
                return kind(**_fitted_fields(kind, fields, may_convert=False))
            case {"array": [str(name), int(start), list(shape)]} if name in POOLS:
                return self._read_array(self._pools[name], start, shape)
            case {"infinity": 1 | -1 as sign}:
                return sign * math.inf
            case {"mapping": list(pairs)}:
                return dict(pairs)
            case {"fraction": [int(numerator), int(denominator)]}:
                return Fraction(numerator, denominator)
            case {"range": [int(start), int(stop), int(step)]}:
                return range(start, stop, step)
            case {"set": list(members)}:
                return frozenset(map(_as_name, members))
            case {"bytes": str(digits)}:
                return bytes.fromhex(digits)
        raise ValueError("its manifest has an object of no known kind")

    def _read_array(self, pool: Array, start: int, shape: list[Any]) -> Array:
        # An empty array may be wide, but no wider than the file is long.
        most = self._n_numbers
        are_counts = all(isinstance(x, int) and 0 <= x <= most for x in (start, *shape))
        if not (are_counts and start + math.prod(shape) <= len(pool)):
            raise ValueError("its manifest refers to numbers that it lacks")
        array = pool[start : start + math.prod(shape)].reshape(shape)
        self._n_bytes += array.nbytes
        check_size(self._n_bytes)
        return array


def check_size(n_bytes: int) -> None:
    """Refuse arrays that take too much memory in all."""
    if n_bytes > MAX_BYTES:
        raise ValueError(f"its arrays take more than the limit of {MAX_BYTES / 2**30:g} GiB")


def _no_constant(word: str) -> None:
    raise ValueError(f"its manifest has {word}, which is no JSON")
