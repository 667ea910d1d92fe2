"""How inner loops are compiled.

Compiled code computes on the numbers, arrays and named tuples that it is given, and allocates
nothing. So it counts no references, returns only numbers, and needs few of Numba's passes.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

import contextlib
import functools
import gc
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher
from numba.extending import lower_builtin, type_callable

from graphseg._jit.cache import OptionalCache
from graphseg._jit.compiler import OPTIONS, Compiler, compile_step
from graphseg._jit.prefetch import prefetch as prefetch

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    compiled = _Kernel(function, {}, OPTIONS, Compiler)
    # Numba raises if neither the package nor the user's cache folder can be written.
    with contextlib.suppress(RuntimeError):
        compiled._cache = OptionalCache(function)  # type: ignore[attr-defined]
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Mark a function that kernels inline. In Python it stays as it is."""
    compiled = functools.cache(functools.partial(compile_step, function))

    @functools.wraps(function)
    def signature_for(*kinds: Any) -> Any:
        return compiled(tuple(map(numba.types.unliteral, kinds))).signature

    type_callable(function)(lambda _: signature_for)

    @lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)

    return function


class _Kernel(CPUDispatcher):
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
