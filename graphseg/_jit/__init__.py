"""How inner loops are compiled.

Compiled code computes on the numbers, arrays and named tuples that it is given, and allocates
nothing. So it needs no reference counts, which would double the time of a flow.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from graphseg._jit.compiling import watch_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_KERNEL_OPTIONS: dict[str, Any] = OPTIONS | {"nogil": True}
_STEP_OPTIONS: dict[str, Any] = OPTIONS | {"forceinline": True}
# The shorter pipeline overrides private methods, so only a tested Numba gets it.
LAST_TESTED_NUMBA = (0, 68)
if numba.version_info.short <= LAST_TESTED_NUMBA:
    with contextlib.suppress(ImportError, AttributeError):
        from graphseg._jit.pipeline import KernelCompiler, StepCompiler

        _KERNEL_OPTIONS["pipeline_class"] = KernelCompiler
        _STEP_OPTIONS["pipeline_class"] = StepCompiler

# Casts for kernels. A step is compiled anew for each type of its arguments, so an index that is
# passed on is made `signed`. An `unsigned` one is not tested for counting from the end.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32)
# A plain number would turn arithmetic in `single` precision into double.
single = cast(Callable[[Any], float], np.float32)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    compiled: Any = numba.njit(**_KERNEL_OPTIONS)(function)
    # Numba raises if no cache folder can be written, and the kernel then compiles in each process.
    with contextlib.suppress(Exception):
        compiled.enable_caching()
        # This too rests on Numba's internals. If they change, its own cache stays.
        from graphseg._jit.cache import OptionalCache

        compiled._cache = OptionalCache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Mark a function that kernels inline. In Python it stays as it is."""
    register_jitable(**_STEP_OPTIONS)(function)
    return function


def summing_step(function: Function) -> Function:
    """Mark a step whose sums may be added in any order, which lets them use vector instructions."""
    register_jitable(fastmath={"reassoc", "contract"}, **_STEP_OPTIONS)(function)
    return function


# It is only a hint, and one that nothing but the compiler can follow.
prefetch: Callable[[Any, Any], None] = step(lambda array, index: None)
if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    with contextlib.suppress(ImportError):
        from graphseg._jit.prefetch import prefetch

watch_compiling()

__all__ = ["kernel", "prefetch", "signed", "single", "step", "summing_step", "unsigned"]
