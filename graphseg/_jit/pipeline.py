"""Numba's compiler, less two kinds of waste. Together they are a quarter of a first call's time."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# A frame of so many words makes CPython take a chunk of twice as many for its stack.
_LARGE_FRAME = 2**15

# Named here, so that this module fails to load if Numba drops it.
_module_for_linking = JITCodeLibrary._get_module_for_linking


class KernelCompiler(Compiler):
    """Compiles within one large chunk of the interpreter's stack.

    CPython maps a new chunk whenever a call crosses the end of a small one, and unmaps it on the
    return. The compiler's deep recursion would do that some hundred thousand times.
    """

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        return super().compile_extra(func)

    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=_LARGE_FRAME)


class StepCompiler(Compiler):
    """Compiles a function only as far as inlining it needs."""

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _InlinedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class _InlinedLibrary(JITCodeLibrary):
    """Code that is optimised and turned into machine code only as a part of its kernel.

    Numba would do both for a step, again for each step that it is inlined in, and use none of that
    machine code.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        _module_for_linking(self)  # keeps a copy for the callers
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # LLVM emits no code for these
        super()._finalize_specific()
