"""Calls from one layer to another, bound when a stack is built.

Each layer is compiled once, against the interface of its base, and a stack is those pieces joined
by function pointers. So a whole stack runs in one native call, and a new combination of known
layers compiles nothing.
"""

import dis
import functools
import itertools
from collections.abc import Iterable

import numpy as np

from regretless.native.arrays import Integers
from regretless.native.lowering import declared_types, method_address, method_of
from regretless.native.struct import Struct


class Interface(Struct):
    """A struct of unknown class, seen through the methods that a subclass declares."""

    _target: Struct

    def __init_subclass__(cls) -> None:
        names = [name for name in dir(cls) if not hasattr(Interface, name) and method_of(cls, name)]
        cls._table = {name: position for position, name in enumerate(names, 1)}
        super().__init_subclass__()

    def bind(self, target: Struct, methods: Iterable[str]) -> None:
        """Point at `target`, and compile the `methods` that will be called on it."""
        self._target = target
        owner: type = type(target)
        self._words[0] = target._address
        for name in methods:
            self._words[self._table[name]] = method_address(owner, name)

    def pointer(self) -> Integers:
        """The target's address. Native code may put there that of another struct of its class."""
        return np.frombuffer(self._words, np.int64, 1)

    @classmethod
    def is_offered(cls, owner: type, name: str) -> bool:
        """Whether `owner` has this interface's method `name`, with the same types."""
        method = method_of(owner, name)
        return method is not None and declared_types(method) == declared_types(method_of(cls, name))


@functools.cache
def calls_to_base(owner: type, methods: frozenset[str]) -> frozenset[str]:
    """What running `methods` of `owner` may call as `self.base.<name>`, read from their code."""
    called, seen, pending = set(), set(), list(methods)
    while pending:
        name = pending.pop()
        if name in seen or (method := method_of(owner, name)) is None:
            continue
        seen.add(name)
        steps = [step for step in dis.get_instructions(method) if step.opname != "EXTENDED_ARG"]
        for before, step in itertools.pairwise(steps):
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                # Two loads may be fused into one instruction.
                subject = before.argval[-1] if isinstance(before.argval, tuple) else before.argval
                if subject == "base":
                    called.add(step.argval)
                elif subject == "self":
                    pending.append(step.argval)
    return frozenset(called)
