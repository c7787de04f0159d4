"""The one way to declare a compiled kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` without the GIL and cached on disk. Keep a kernel and its callees in one file.

    Numba's cache misses edits across files.
    """
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # nowhere is writable, so compile at each start
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily


def _larger_code(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        maximum = builder.module.declare_intrinsic("llvm.maxnum", [kind], ir.FunctionType(kind, [kind, kind]))
        return builder.call(maximum, arguments, fastmath=("nnan", "nsz"))

    return first(first, first), emit


larger: Any = intrinsic(_larger_code)
"""`max` of two floats, for a kernel. `a[x] = max(a[x], b)` compiles to a masked store, which is slow on AMD's Zen 3."""
