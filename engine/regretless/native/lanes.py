"""Single-precision numbers side by side in one vector register, for compiled code.

LLVM vectorises a plain loop by itself, but first tests on every entry whether its arrays overlap.
On a loop of a few dozen elements that costs more than the arithmetic. A kernel written with `Lanes`
is vectorised by construction, and is compiled once for `wide` lanes and once for a `narrow` one.
Values must be finite, and indices are never checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

Lanes = Any
"""Has `len`, and `+` and `*` with a number or with lanes of its own length."""

_FAST, _FUSED = ("fast",), ("contract",)
"""Sums keep their order: each caller optimises its own copy of a kernel, and all must agree."""


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count, self.vector = count, ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes{count}")


@register_model(_LanesType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: _LanesType) -> Any:
    """`value` as lanes: a number goes into every one."""
    if given == kind:
        return value
    number, lanes = context.cast(builder, value, given, types.float32), kind.vector(None)
    for lane in range(kind.count):
        lanes = builder.insert_element(lanes, number, cgutils.int32_t(lane))
    return lanes


def _pointer(context: Any, builder: Any, signature: Any, args: Any, kind: _LanesType) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.vector.as_pointer())


def _zeros(count: int) -> Any:
    def zeros(typing_context: Any) -> Any:
        kind = _LanesType(count)
        return kind(), lambda *_: kind.vector(None)

    return intrinsic(zeros)


def _elementwise(emit: Callable[..., Any]) -> Any:
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, _LanesType) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args)
            return emit(builder, *(_spread(context, builder, *pair, kind) for pair in pairs))

        return kind(left, right), generate

    return intrinsic(apply)


def _define(operation: Any, native: Any) -> None:
    @overload(operation)  # type: ignore[untyped-decorator]
    def _(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return native(left, right)

        return apply if isinstance(left, _LanesType) or isinstance(right, _LanesType) else None


wide, narrow = _zeros(LANES), _zeros(1)
least = _elementwise(
    lambda code, a, b: code.select(code.fcmp_ordered("<", a, b, flags=_FAST), a, b)
)
_define(operator.add, _elementwise(lambda code, a, b: code.fadd(a, b, flags=_FUSED)))
_define(operator.mul, _elementwise(lambda code, a, b: code.fmul(a, b, flags=_FUSED)))


@overload(len)  # type: ignore[untyped-decorator]
def _length(lanes: Any) -> Any:
    count = lanes.count if isinstance(lanes, _LanesType) else None

    def length(lanes: Any) -> Any:
        return count

    return length if count else None


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, array: Any, at: Any, like: Any) -> Any:
    """`array[at : at + len(like)]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, like), align=4)

    return like(array, types.int64, like), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + len(lanes)] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, lanes), align=4)

    return types.none(array, types.int64, lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Begin to bring `array[at]` into the cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        form = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, near, data

    return types.none(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def inverse_root(typing_context: Any, lanes: Any) -> Any:
    """1/√x of each."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        form, name = ir.FunctionType(lanes.vector, [lanes.vector]), f"llvm.sqrt.v{lanes.count}f32"
        root = cgutils.get_or_insert_function(builder.module, form, name)
        ones = lanes.vector([1.0] * lanes.count)
        return builder.fdiv(ones, builder.call(root, args, fastmath=_FAST), flags=_FAST)

    return lanes(lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def sum_of(typing_context: Any, lanes: Any) -> Any:
    """The lanes added up, half onto half."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (total,), half = args, lanes.count // 2
        while half:
            places = [(lane + half) % lanes.count for lane in range(lanes.count)]
            order = ir.VectorType(cgutils.int32_t, lanes.count)(places)
            total, half = (
                builder.fadd(total, builder.shuffle_vector(total, total, order)),
                half // 2,
            )
        return builder.extract_element(total, cgutils.int32_t(0))

    return types.float32(lanes), generate
