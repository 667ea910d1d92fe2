"""A short route through Numba's compiler, for code that allocates nothing.

Numba optimises each function and makes machine code of it, and does both again in each caller.
Here that happens once, for a whole kernel. All of this rests on Numba's internals, which is why
pyproject.toml has an upper limit on its version. The flow benchmark's `start` shows the gain.
"""

# mypy: allow-untyped-calls, disable-error-code="attr-defined, misc, assignment"

import collections
import functools
from collections.abc import Callable
from typing import Any

from numba.core import compiler, datamodel, ir, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower
from numba.core.registry import cpu_target

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def compile_step(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """Compile a function as far as LLVM's input, for a kernel to inline."""
    flags = compiler.Flags()
    options = {**OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    cpu_target.options.parse_as_flags(flags, options)
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, None, Compiler)


class Compiler(compiler.CompilerBase):
    """The passes that plain loops need."""

    def define_pipelines(self) -> list[Any]:
        """Set the parts below in place of Numba's own, and list the passes."""
        state, passes = self.state, PassManager("graphseg")
        library = _StepLibrary if state.flags.no_compile else _KernelLibrary
        if library is _KernelLibrary:
            # Other code, compiled since under other flags, may have changed what a call means.
            _TYPING.forget()
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx, state.targetctx.data_model_manager = _TYPING, _MODELS
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.AnnotateTypes,
            _Lowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _KernelLibrary(JITCodeLibrary):
    """Is optimised only as a whole."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _StepLibrary(_KernelLibrary):
    """Is neither optimised nor turned into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Undivided(datamodel.models.TupleModel):
    """Passes a named tuple as one argument, where Numba passes seven for each array in it."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


_MODELS = datamodel.DataModelManager({types.NamedTuple: _Undivided}).chain(
    datamodel.default_manager
)


class _Remembering:
    """A typing context that works out the type of each kind of call once."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.forget()

    def forget(self) -> None:
        context = self._context
        self._resolve = functools.cache(lambda *call: context.resolve_function_type(*call, {}))
        self.resolve_setitem = functools.cache(context.resolve_setitem)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, kinds, keywords)
        return self._resolve(function, tuple(kinds))


_TYPING = _Remembering(cpu_target.typing_context)


class _Lower(Lower):
    """Emits a few instructions for each statement, where Numba's own emits dozens."""

    def _find_singly_assigned_variable(self) -> None:
        # What is set once, at the start, needs no place on the stack.
        super()._find_singly_assigned_variable()
        names = {
            label: [each.target.name for each in block.find_insts(ir.Assign)]
            for label, block in self.blocks.items()
        }
        counts = collections.Counter(name for block in names.values() for name in block)
        self._singly_assigned_vars |= {name for name in names[self.firstblk] if counts[name] == 1}

    def incref(self, kind: Any, value: Any) -> None:
        pass

    def decref(self, kind: Any, value: Any) -> None:
        pass

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index, signature)) is None:
            return super().lower_getitem(kind, expr, array, index, signature)
        value = self.context.unpack_value(self.builder, signature.return_type, address)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index, signature)) is None:
            return super().lower_setitem(array, index, value, signature)
        dtype = signature.args[0].dtype
        return self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), address)

    def _address(self, array: Any, index: Any, signature: Any) -> Any:
        """Return where `array[index]` is, if that is one element of a contiguous row."""
        kind, position = signature.args[:2]
        is_row = isinstance(kind, types.Array) and (kind.ndim, kind.layout) == (1, "C")
        if not (is_row and isinstance(position, types.Integer)) or self.context.enable_boundscheck:
            return None
        builder, row = self.builder, self.loadvar(array.name)
        model = self.context.data_model_manager[kind]
        offset = self._cast_var(index, types.intp if position.signed else types.uintp)
        if position.signed:
            is_negative = builder.icmp_signed("<", offset, offset.type(0))
            from_end = builder.add(offset, model.get(builder, row, "nitems"))
            offset = builder.select(is_negative, from_end, offset)
        return builder.gep(model.get(builder, row, "data"), [offset], inbounds=True)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "graphseg_lowering"
    lowering_class = _Lower
