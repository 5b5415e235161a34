"""What a backup is made of. A model is a `Begin`, any number of other parts, and an `End`.

These are stored, so they are permanent: a new field needs a default.
"""

from msgspec import Struct

from regretless_service.store.bulk import Held
from regretless_service.store.cells import Cell
from regretless_service.store.log import Entry


class Begin(Struct, tag="begin"):
    """The parts that follow are this model's."""

    name: str
    generation: str
    uptime: int
    """The store's, by which the held events are timed."""


class Entries(Struct, tag="entries"):
    """The next page of the log."""

    entries: list[Entry]


class Events(Struct, tag="events"):
    """Pending decisions and remembered ids. Of two under one id, the later counts."""

    events: list[Held]


class Cells(Struct, tag="cells"):
    """Decisions that wait for outcomes, and what goes with them. Of two, the later counts."""

    cells: list[Cell]


class Chunk(Struct, tag="chunk"):
    """A piece of a checkpoint, a snapshot or an uploaded file."""

    blob: str
    index: int
    content: bytes


class End(Struct, tag="end"):
    """The model is whole."""

    record: bytes
    manifest: bytes
    counters: dict[str, int]


Part = Begin | Entries | Events | Cells | Chunk | End
