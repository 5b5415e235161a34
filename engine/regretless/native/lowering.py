"""How numba sees a struct: a pointer to words, with typed fields and methods."""

import functools
import inspect
import itertools
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import cgutils, errors, imputils
from numba.core.typing import signature as make_signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from regretless.native import cache, packing
from regretless.native.compiler import INTERNAL, Dispatcher, compiled

WORD = 8
_MOST_INLINED = 100
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}
_BYTES = types.uint8[::1]


class StructType(types.Type):  # type: ignore[misc]
    """The type of one struct class. Its name changes with its source, and so do cache keys."""

    def __init__(self, owner: type) -> None:
        self.owner: Any = owner
        super().__init__(f"{owner.__qualname__}_{cache.source_stamp(owner.__module__)}")

    def export(self, name: str) -> None:
        """Let other compiled code call a method by its symbol."""
        binding.add_symbol(packing.symbol_for(self, name), method_address(self.owner, name))


class MethodType(types.Callable):  # type: ignore[misc]
    """A method bound to a struct. Its value is the struct's address."""

    def __init__(self, struct: StructType, method: str) -> None:
        self.struct, self.method = struct, method
        super().__init__(f"{struct}.{method}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        function = method_of(self.struct.owner, self.method)
        returned, declared = declared_types(function)
        python = inspect.Signature(list(inspect.signature(function).parameters.values())[1:])
        given = python.bind(*args, **dict(kws)).arguments
        for name, wanted in zip(python.parameters, declared):
            narrows = isinstance(given.get(name), types.Float) and wanted != types.float64
            if name in given and (narrows or context.can_convert(given[name], wanted) is None):
                raise errors.TypingError(f"{self}: `{name}` must be {wanted}, not {given[name]}")
        return make_signature(returned, *declared, recvr=self).replace(pysig=python)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> type:
        return MethodType


register_model(StructType)(models.OpaqueModel)
register_model(MethodType)(models.OpaqueModel)


def native_type(annotation: Any) -> Any:
    """The numba type that an annotation stands for."""
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if typing.get_origin(annotation) is tuple:
        return types.Tuple([native_type(each) for each in typing.get_args(annotation)])
    if typing.get_origin(annotation) is typing.Annotated:
        array, dimensions = typing.get_args(annotation)
        element = typing.get_args(array)[-1]
        element = (typing.get_args(element) or [element])[0]
        return types.Array(from_dtype(np.dtype(element)), dimensions, "C")
    if isinstance(annotation, type) and issubclass(annotation, tuple):
        members = [native_type(each) for each in typing.get_type_hints(annotation).values()]
        return types.BaseTuple.from_types(members, annotation)
    if hasattr(annotation, "_numba_type_"):
        return annotation._numba_type_
    raise TypeError(f"{annotation} has no native type")


def method_of(owner: type, name: str) -> Any:
    """The Python function behind a method, or None."""
    member = inspect.getattr_static(owner, name, None)
    member = getattr(member, "py_func", member)
    return member if inspect.isfunction(member) else None


@functools.cache
def declared_types(method: Callable[..., Any]) -> tuple[Any, tuple[Any, ...]]:
    """The native types of a method's result, and of its arguments after `self`."""
    hints = typing.get_type_hints(method, include_extras=True)
    names = list(inspect.signature(method).parameters)[1:]
    return native_type(hints["return"]), tuple(native_type(hints[name]) for name in names)


@functools.cache
def _dispatcher(member: Any) -> Dispatcher:
    options = getattr(member, "options", {})
    return Dispatcher(getattr(member, "py_func", member), **options, **INTERNAL)


def compile_method(owner: Any, name: str) -> Any:
    """Compile a method for its annotated types, or load it from the cache."""
    returned, declared = declared_types(method_of(owner, name))
    arguments = (owner._numba_type_, *declared)
    dispatcher = _dispatcher(inspect.getattr_static(owner, name))
    dispatcher.compile(returned(*arguments))
    return dispatcher.overloads[arguments]


@functools.cache
def method_address(owner: type, name: str) -> int:
    """Where the compiled method's machine code starts."""
    result = compile_method(owner, name)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _is_small(result: Any) -> bool:
    """Whether a method is worth inlining. Numba optimises all that it links anew in each caller."""
    module = result.library._get_module_for_linking()
    blocks = module.get_function(result.fndesc.llvm_func_name).blocks
    steps = (step for block in blocks for step in block.instructions)
    return next(itertools.islice(steps, _MOST_INLINED, None), None) is None


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        if name in struct.owner._fields:
            return struct.owner._fields[name].type
        return MethodType(struct, name) if method_of(struct.owner, name) else None


def _word(builder: Any, address: Any, position: int, content: Any) -> Any:
    byte = builder.gep(address, [cgutils.intp_t(position * WORD)])
    return builder.bitcast(byte, content.as_pointer())


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, struct: StructType, address: Any, name: str) -> Any:
    field = struct.owner._fields.get(name)
    if field is None:
        return address
    pointer = _word(builder, address, field.position, context.get_data_type(field.type))
    value = context.unpack_value(builder, field.type, pointer)
    return imputils.impl_ret_borrowed(context, builder, field.type, value)


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].owner._fields[name]
    if field.is_array and not context.enable_nrt:
        raise errors.TypingError(f"a `borrowing` function cannot assign an array to `{name}`")
    pointer = _word(builder, args[0], field.position, context.get_data_type(field.type))
    value = context.cast(builder, args[1], signature.args[1], field.type)
    if field.is_array:
        _replace(context, builder, field.type, pointer, value)
    else:
        context.pack_value(builder, field.type, value, pointer)


def _replace(context: Any, builder: Any, kind: Any, pointer: Any, value: Any) -> None:
    old = context.unpack_value(builder, kind, pointer)
    # The field may outlive the numpy object that the array came from.
    array = context.make_array(kind)(context, builder, value)
    array.parent = cgutils.get_null_value(array.parent.type)
    value = array._getvalue()
    context.nrt.incref(builder, kind, value)
    context.pack_value(builder, kind, value, pointer)
    context.nrt.decref(builder, kind, old)


@lower_builtin(MethodType, MethodType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Call a struct's method directly, and an interface's through its table of addresses."""
    bound, *declared = signature.args
    owner, returned, kinds = bound.struct.owner, signature.return_type, (bound.struct, *declared)
    position = owner._table.get(bound.method)
    convention = context.call_conv
    function_type = convention.get_function_type(returned, kinds)
    if position is not None:
        function = builder.load(_word(builder, args[0], position, function_type.as_pointer()))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, function)):
            message = f"{bound.method} is not linked: call it as `self.base.{bound.method}(...)`"
            convention.return_user_exc(builder, RuntimeError, (message,))
        args = [builder.load(_word(builder, args[0], 0, cgutils.voidptr_t)), *args[1:]]
    elif _is_small(result := compile_method(owner, bound.method)):
        context.add_linking_libs([result.library])
        function = context.declare_function(builder.module, result.fndesc)
    else:
        bound.struct.export(bound.method)
        symbol = packing.symbol_for(bound.struct, bound.method)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
    status, value = convention.call_function(builder, function, returned, kinds, args)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


@unbox(StructType)  # type: ignore[untyped-decorator]
def _unbox(struct: StructType, instance: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(instance, "_address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(address)


@intrinsic  # type: ignore[untyped-decorator]
def _load_array(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], context.get_data_type(_BYTES).as_pointer())
        array = context.make_array(_BYTES)(
            context, builder, context.unpack_value(builder, _BYTES, pointer)
        )
        size, one = builder.mul(array.nitems, array.itemsize), ir.Constant(cgutils.intp_t, 1)
        context.populate_array(
            array, data=array.data, shape=[size], strides=[one], itemsize=one, meminfo=array.meminfo
        )
        return imputils.impl_ret_borrowed(context, builder, _BYTES, array._getvalue())

    return _BYTES(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _store_array(typing_context: Any, address: Any, content: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], context.get_data_type(_BYTES).as_pointer())
        _replace(context, builder, _BYTES, pointer, args[1])

    return types.none(types.int64, _BYTES), generate


@intrinsic  # type: ignore[untyped-decorator]
def _clear_array(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], context.get_data_type(_BYTES).as_pointer())
        _replace(context, builder, _BYTES, pointer, context.get_constant_null(_BYTES))

    return types.none(types.int64), generate


@compiled
def release_arrays(address: int, positions: Any) -> None:
    """Empty array fields. Even an empty array put in their place would leak its reference."""
    for position in positions:
        _clear_array(address + WORD * position)


@compiled
def load_bytes(address: int) -> Any:
    """The memory of the array field at `address`, shared and kept alive."""
    return _load_array(address)


@compiled
def store_bytes(address: int, positions: Any, content: Any) -> None:
    """Make array fields own `content`, and let go of what they held."""
    for position in positions:
        _store_array(address + WORD * position, content)
