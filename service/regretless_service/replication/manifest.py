"""A model's checkpoints, and the automatic snapshots that outlive them.

Each checkpoint's model file is a snapshot too, at no cost. When the checkpoint goes, the snapshot
may stay. They are thinned so that the gaps between them grow in proportion to their age.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from regretless_service.log.changes import Snapshot
from regretless_service.log.versions import Versioned, load
from regretless_service.store.blobs import Blob
from regretless_service.store.interface import StoredModel

MOST_SNAPSHOTS = 24


class Checkpoint(Struct):
    """A model as of one log entry."""

    sequence: int
    chain: str
    time: int
    model: Blob
    """A model file."""
    state: Blob
    """A `State`."""
    catalogue: Blob | None = None
    """Apart from `model`, so that no snapshot keeps a history that has been erased."""

    def blobs(self) -> set[Blob]:
        return {blob for blob in (self.model, self.state, self.catalogue) if blob}


class Manifest(Versioned):
    """A model's checkpoints, newest first."""

    checkpoints: list[Checkpoint]
    snapshots: dict[str, Snapshot] = msgspec.field(default_factory=dict)
    """By name, oldest first."""

    def blobs(self) -> set[Blob]:
        """All that it needs."""
        files = {snapshot.file for snapshot in self.snapshots.values()}
        return files | {blob for one in self.checkpoints for blob in one.blobs()}


def manifest_of(stored: StoredModel) -> Manifest:
    """Empty before the first checkpoint."""
    return load(Manifest, stored.manifest) if stored.manifest else Manifest([])


def name_of(snapshot: Snapshot) -> str:
    """The name of an automatic snapshot: when it was taken, and at which entry."""
    moment = datetime.fromtimestamp(snapshot.time // 1000, UTC)
    return f"auto-{moment:%Y%m%dT%H%M%SZ}-{snapshot.sequence}"


def thinned(
    snapshots: Iterable[Snapshot], now: int, oldest: int, most_bytes: int
) -> list[Snapshot]:
    """Those to keep, of snapshots that are in order of time."""
    kept = [each for each in snapshots if each.time >= oldest and each.size <= most_bytes]

    def gap_without(position: int) -> float:
        ages = [max(now - kept[position + step].time, 0) + 1000 for step in (-1, 1)]
        return ages[0] / ages[1]

    while len(kept) > MOST_SNAPSHOTS or sum(each.size for each in kept) > most_bytes:
        del kept[min(range(1, len(kept) - 1), key=gap_without, default=0)]
    return kept
