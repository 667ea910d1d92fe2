"""A hint to the processor, which Numba does not offer."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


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
