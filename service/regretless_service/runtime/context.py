"""What all the models of one worker share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from regretless.inputs.limits import Limits
from regretless_service.runtime.clock import Clock
from regretless_service.runtime.compiler import Compiler
from regretless_service.settings import Settings
from regretless_service.store.interface import ModelKey, Store
from regretless_service.store.lease import Lease

Keeper = Callable[[ModelKey, int, Lease], Awaitable[int]]
"""Is told the entry up to which a log would be trimmed, and gives the one up to which it may."""


@dataclass(frozen=True)
class Context:
    """A worker's settings and its ways to the store and the compiler."""

    settings: Settings
    limits: Limits
    store: Store
    clock: Clock
    compiler: Compiler
    before_trimming: list[Keeper] = field(default_factory=list)
