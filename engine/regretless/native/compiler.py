"""Decorators that compile a function once for each machine, and run it without the GIL."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from regretless.native.cache import FunctionCache
from regretless.native.indexing import ForwardIndexing

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {
    "nopython": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    # Left unsaid, these would come from whichever caller happens to be compiled first.
    "error_model": "numpy",
    "fastmath": False,
    "_nrt": True,
}
_FINITE_AND_FUSED = dict.fromkeys(("nnan", "ninf", "nsz", "contract"), True)
INTERNAL = {"no_cpython_wrapper": True}


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Numba's dispatcher, with our cache, and one specialisation for all constant arguments."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        pipeline = Compiler if options.get("_nrt", True) else ForwardIndexing
        super().__init__(function, targetoptions=_COMMON | options, pipeline_class=pipeline)
        self._cache = FunctionCache(function, options)
        self.options = options

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What native callers see: a twin with no wrapper for Python, which compiles faster."""
        if self.options.items() >= INTERNAL.items():
            return types.Dispatcher(self)
        self._twin = Dispatcher(self.py_func, **self.options, **INTERNAL)
        return self._twin._numba_type_

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([types.unliteral(each) for each in args], kws)


def compiled(function: Function) -> Function:
    """Compile a function, or make a struct's method native when Python calls it too.

    Division by zero follows IEEE 754, as in numpy. Indices are not checked, unless the
    environment has `NUMBA_BOUNDSCHECK=1`.
    """
    return cast(Function, Dispatcher(function))


def vectorized(function: Function) -> Function:
    """`compiled`, for a kernel whose values are all finite. Products and sums may be fused.

    Sums are not reordered: the compiler's order depends on the processor that it builds for, and
    code from the package must round as code compiled here does. Write a fast sum with `Lanes`.
    """
    return cast(Function, Dispatcher(function, fastmath=_FINITE_AND_FUSED))


def borrowing(function: Function) -> Function:
    """`compiled`, with no counting of references, for a hot function or method.

    It cannot make an array or assign one to a field, and must not use one that it took from a field
    before a call that may replace that field. An index that it computes must not be negative.
    """
    return cast(Function, Dispatcher(function, _nrt=False))
