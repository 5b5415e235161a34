"""A compiled function as bytes, in a form that loads quickly.

Beside its machine code it has LLVM's bitcode, which only a caller that is being compiled needs.
Numba would parse that at once, to list its symbols, and so double the time that a start takes.
"""

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, serialize

VERSION = 2

_symbols: dict[str, tuple[Any, str]] = {}


def symbol_for(struct: Any, method: str) -> str:
    """The name by which code calls a method that it does not contain."""
    symbol = f"regretless.{struct}.{method}"
    _symbols[symbol] = (struct, method)
    return symbol


def pack(result: Any) -> bytes:
    names = (function.name for function in result.library._final_module.functions)
    callees = [_symbols[name] for name in names if name in _symbols]
    module = result.library._get_module_for_linking()
    values = (*module.functions, *module.global_variables)
    defined = [each.name for each in values if not each.is_declaration]
    (name, kind, (code, bitcode)), *rest = result._reduce()
    library = name, kind, (code, llvm.parse_assembly("").as_bitcode())
    return serialize.dumps((callees, defined, bitcode, library, rest))


def unpack(packed: bytes, context: Any) -> Any:
    """It loads the methods that the function calls, too."""
    callees, defined, bitcode, library, rest = serialize.loads(packed)
    for struct, method in callees:
        struct.export(method)
    context.codegen()._engine._defined_symbols.update(defined)
    result = compiler.CompileResult._rebuild(context, library, *rest)
    result.library._get_module_for_linking = functools.cache(lambda: llvm.parse_bitcode(bitcode))
    return result
