"""Online learning by reductions. The names here are the public API; other modules are internal."""

from typing import TYPE_CHECKING, Any

from regretless.errors import ExampleError, ModelFileError, RegretlessError, SpecError

if TYPE_CHECKING:
    from regretless.decoder import Decoder, Search
    from regretless.model import Model

__all__ = [
    "Decoder",
    "ExampleError",
    "Model",
    "ModelFileError",
    "RegretlessError",
    "Search",
    "SpecError",
]


def __getattr__(name: str) -> Any:
    if name == "Model":  # Importing numba takes a while, so only those who need it pay.
        from regretless.model import Model

        return Model
    if name in ("Decoder", "Search"):
        from regretless import decoder

        return getattr(decoder, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
