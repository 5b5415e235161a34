"""The one interface of both stores. To a store, heads, records and manifests are opaque bytes."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from regretless_service.store.bulk import Bulk
from regretless_service.store.cells import Cell
from regretless_service.store.log import Entry
from regretless_service.store.operations import Operation, Outcome

FORMAT = 2
"""The version of the tables and keys, and of the join's state. 2 added cells and lists."""

LONGEST_BEAT = 1000
"""Milliseconds. Of a longer silence between heartbeats, the rest is downtime."""

PAGE_ENTRIES = 512
PAGE_BYTES = 4 * 2**20
"""A page of the log ends with the entry that reaches either bound."""

END = 2**52
"""A sequence number beyond any log's end. Reading after it gives the end, and no entries."""

COUNTERS = (
    "decisions",
    "rewarded",
    "expired",
    "cancelled",
    "pending",
    "late_rewards",
    "unknown_rewards",
    "late_level",
    "late_since",
    "late_last",
    "unknown_level",
    "unknown_since",
    "unknown_last",
)
"""Each kind of refused reward has a run, with the times of its first and last refusal. Its `level`
less `rewarded` is its lead: a refusal adds one, and a joined reward takes one away at no cost."""

LONGEST_LEAD = 50
RUN_PAUSE = 26 * 3_600_000
"""Milliseconds without a refusal that end a run. Nightly batches make one run."""


class GoneError(Exception):
    """The model was deleted; one of the same name may have taken its place."""


class ModelKey(NamedTuple):
    """One creation of a model. Nothing of it reaches a later one of the same name."""

    name: str
    generation: str


class Moment(NamedTuple):
    """A reading of the store's two clocks, in milliseconds."""

    time: int
    """Since 1970."""
    uptime: int
    """Stands still while no worker is up. Windows run on it."""


class StoredModel(NamedTuple):
    """What a store knows of a model, short of its log."""

    key: ModelKey
    record: bytes
    manifest: bytes
    """Empty before the first checkpoint."""
    counters: dict[str, int]


class Tail(NamedTuple):
    """A page of the log, with the sequence number and chained hash of the log's last entry."""

    sequence: int
    chain: bytes
    entries: list[Entry]


class Commit(NamedTuple):
    """The answer to a commit."""

    outcomes: list[Outcome]
    tail: Tail
    swept: int
    """Decisions closed at their window's end, and ids forgotten; `sweep` if more may be due."""
    is_waking: bool = False
    """Whether a cell that wakes is due."""


class Retention(NamedTuple):
    """An entry is trimmed if it is before `sequence`, and is too old or the log too large."""

    sequence: int
    time: int
    size: int


class Store(Protocol):
    """Each call is atomic, and may raise `StoreUnavailableError` or `NewerStateError`.

    A full store still reads and deletes, and raises `StoreFullError` for the rest.
    A call that takes a `ModelKey` raises `GoneError` once that model is deleted.
    """

    @property
    def bulk(self) -> Bulk:
        """For backups and erasure."""

    async def beat(self) -> Moment:
        """Say that a worker is up, and read the clocks. Uptime stands still in a full store."""

    async def risks(self) -> list[str]:
        """A warning for each of the store's own settings under which it loses data."""

    async def names(self) -> list[str]:
        """The names of the models, sorted."""

    async def count(self) -> int:
        """No fewer than the models, and in one call, where `names` may take one for each."""

    async def find(self, name: str) -> StoredModel | None:
        """The model of that name."""

    async def create(self, key: ModelKey, record: bytes, head: bytes, now: Moment) -> bool:
        """Make a model whose log has one entry, of kind `create`. False if the name is taken."""

    async def delete(self, key: ModelKey) -> None:
        """Remove a model and all that is its own, if it is still there."""

    async def commit(
        self, key: ModelKey, operations: Sequence[Operation], now: Moment, *, after: int, sweep: int
    ) -> Commit:
        """Sweep up to `sweep` events that are due, run `operations`, and read the log `after`."""

    async def read(self, key: ModelKey, after: int) -> Tail:
        """The page of the log that follows sequence number `after`."""

    async def heads(self, key: ModelKey, ids: Sequence[bytes]) -> list[bytes]:
        """The head of the decision under each id, open or closed; empty if none is remembered."""

    async def cells(self, key: ModelKey, keys: Sequence[bytes]) -> list[Cell]:
        """The cell under each key."""

    async def waking(self, key: ModelKey, uptime: int, most: int) -> list[Cell]:
        """The cells that wake and are due by then, earliest first.

        Rewriting a cell must not change its place among those that are due with it: a learner
        would get a batch's decisions sorted by their outcomes.
        """

    async def listed(
        self, key: ModelKey, owner: str, before: int, most: int
    ) -> list[tuple[int, bytes]]:
        """An owner's cells and open decisions before a sequence number, newest first.

        Each is its sequence number, and its key or its `Held.field`.
        """

    async def trim(self, key: ModelKey, retention: Retention) -> int:
        """Remove up to a page of the oldest entries, and say how many went."""

    async def lease(self, key: ModelKey, owner: str, milliseconds: int) -> bool:
        """Take or renew the right to checkpoint, or with 0 give it up. False if another has it."""

    async def publish(
        self, key: ModelKey, expected: bytes, manifest: bytes, sequence: int, chain: bytes
    ) -> bool:
        """Replace the manifest, if it is `expected` and the log has `chain` at `sequence`."""

    async def put_chunk(self, key: ModelKey, blob: str, index: int, chunk: bytes) -> None:
        """Store a part of a blob. Parts are written in order, from 0."""

    async def get_chunk(self, key: ModelKey, blob: str, index: int) -> bytes:
        """A part of a blob; empty if it is missing."""

    async def blobs(self, key: ModelKey) -> list[str]:
        """The ids of the model's blobs, whole or not."""

    async def delete_blob(self, key: ModelKey, blob: str) -> None:
        """Remove a blob, if it is there."""

    async def close(self) -> None:
        """Let go of connections and files."""
