"""What all the models of one worker share."""

from dataclasses import dataclass

from regretless.inputs.limits import Limits
from regretless_service.runtime.clock import Clock
from regretless_service.runtime.compiler import Compiler
from regretless_service.settings import Settings
from regretless_service.store.interface import Store


@dataclass(frozen=True)
class Context:
    """A worker's settings and its ways to the store and the compiler."""

    settings: Settings
    limits: Limits
    store: Store
    clock: Clock
    compiler: Compiler
