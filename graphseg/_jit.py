"""How inner loops are compiled."""

# mypy: allow-untyped-calls

import contextlib
import functools
import gc
import hashlib
import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """Compile a `kernel` that allocates nothing, and so need not count references to arrays."""
    return _compile(function, _nrt=False)


def step(function: Function) -> Function:
    """Mark a part of a `lean_kernel`. Having no entry from Python, it compiles much sooner."""
    options = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True, "forceinline": True}
    return register_jitable(**options)(function)


def _compile(function: Function, **extra: bool) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    compiled = _Kernel(function, {}, {**_OPTIONS, "nopython": True, "nogil": True, **extra})
    # Numba raises if neither the package nor the user's cache folder can be written.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)  # type: ignore[attr-defined]
    return cast(Function, compiled)


class _Kernel(CPUDispatcher):
    """A compiled function that Ctrl-C always leaves with a `KeyboardInterrupt`."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            # Numba runs Python code to return an array, and carries on if that is interrupted.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise

    def compile(self, sig: Any) -> Any:
        with _no_lost_interrupt(), _no_garbage_collection():
            return super().compile(sig)


@contextlib.contextmanager
def _no_lost_interrupt() -> Iterator[None]:
    """Raise Ctrl-C again if it fell in one of LLVM's callbacks, which drop exceptions."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt from None


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Spare the compiler's many objects the collector's passes, a tenth of its time."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


class _OptionalCache(FunctionCache):
    """Numba's cache, except that a file which cannot be read or written costs only time.

    Numba notices changes in a kernel's own file alone. This also notices them in what it calls.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        parts = repr(list(_ingredients(self._function, set())))
        return *super()._index_key(sig, codegen), hashlib.sha256(parts.encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            code = super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged or outdated file can raise anything
            code = None
            self._forget()
        if code is None:
            _announce_compiling()
        return code

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            # The index is written first, and may now name a file of older code.
            self._forget()

    def _forget(self) -> None:
        with contextlib.suppress(OSError):
            self.flush()


def _ingredients(value: Any, seen: set[int]) -> Iterator[object]:
    """Yield the bytecode and the constants that go into a function, through all that it calls."""
    value = getattr(value, "py_func", value)
    if isinstance(value, int | float | str):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, tuple):
        for part in value:
            yield from _ingredients(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        named = map(value.__globals__.get, value.__code__.co_names)
        enclosed = (cell.cell_contents for cell in value.__closure__ or ())
        yield from _ingredients((value.__code__, value.__defaults__, *named, *enclosed), seen)


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr and sys.stderr.isatty() and multiprocessing.parent_process() is None:
        print("graphseg: compiling for this machine; this happens once", file=sys.stderr)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        element = builder.gep(data, [context.cast(builder, args[1], signature.args[1], numba.intp)])
        byte, word = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        # LLVM's codes for: a read, to be kept in every cache, of data.
        builder.call(hint, [builder.bitcast(element, byte), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(array, index), emit


# In a kernel, `prefetch(array, index)` starts loading an element that will soon be needed.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
