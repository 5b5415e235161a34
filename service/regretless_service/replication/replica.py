"""One worker's copy of a model: what a prefix of the log adds up to."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec import Raw

from regretless import host
from regretless.host import (
    Bytes,
    Catalogue,
    Pipeline,
    TrainingExample,
    change_label,
    keeps_learning,
)
from regretless.inputs.requests import Request
from regretless_service.errors import DamagedError
from regretless_service.log.changes import Change, Periods, Snapshot
from regretless_service.log.records import Record, examples_in
from regretless_service.log.specs import Spec
from regretless_service.log.versions import Versioned, encode
from regretless_service.runtime.engine import Engine
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.aggregators import AGGREGATORS, RETIRED, Dates
from regretless_service.stats.hints.pulse import Pulse
from regretless_service.store.blobs import Blob
from regretless_service.store.log import Entry

A = TypeVar("A", bound=Aggregator)
_NAMES = {kind: name for name, kind in AGGREGATORS.items()}


class State(Versioned):
    """What a checkpoint keeps of a replica, beside its pipeline."""

    spec: Spec
    aggregators: dict[str, Raw] = msgspec.field(name="folds")
    files: dict[str, int]
    skipped: int
    forgotten: Periods = ()


class ReplicaCopy(NamedTuple):
    """A copy of a replica, which any thread may use."""

    sequence: int
    chain: bytes
    time: int
    """Of its last entry."""
    version: int
    state: State
    model: host.Snapshot
    catalogue: host.Snapshot | None

    @property
    def whole(self) -> host.Snapshot:
        """The model with its catalogue, as the library keeps them."""
        stored = self.catalogue.state if self.catalogue and self.state.spec.catalogue else {}
        return host.Snapshot(self.model.spec, self.model.state | stored, self.model.derived)

    def as_snapshot(self, file: Blob, size: int, now: int) -> Snapshot:
        """Its description, once its model file is stored."""
        spec, forgotten, time = self.state.spec, self.state.forgotten, max(now, self.time)
        return Snapshot(file, spec, time, self.version, size, self.sequence, forgotten)


class Replica:
    """A model as of log entry `sequence`."""

    def __init__(self, spec: Spec, pipeline: Pipeline) -> None:
        self.spec, self.engine = spec, Engine(pipeline)
        self.sequence, self.chain = 0, b""
        self.changed_at = 0
        """The last entry applied here that was a `Change`."""
        self.aggregators = {name: kind() for name, kind in AGGREGATORS.items()}
        self.pulse = Pulse()
        self.files: dict[str, int] = {}
        """The blobs of uploaded model files, with the entries that loaded them."""
        self.skipped = 0
        """Examples accepted under one spec that a model file loaded since cannot take."""
        self.forgotten: Periods = ()
        self.catalogue: Catalogue | None = None
        self.edited_bytes = 0
        """Of the catalogue's entries that were applied here, which take long to replay."""

    @property
    def pipeline(self) -> Pipeline:
        return self.engine.pipeline

    @property
    def dates(self) -> Dates:
        return self.aggregator(Dates)

    def aggregator(self, kind: type[A]) -> A:
        return cast(A, self.aggregators[_NAMES[kind]])

    def examples_in(self, entry: Entry, record: Record) -> list[TrainingExample]:
        """What it would learn from an entry now."""
        return [] if self.spec.mode == "frozen" else examples_in(entry, record, self.forgotten)

    async def learn(
        self, examples: Sequence[TrainingExample], requests: Sequence[Request] = ()
    ) -> list[dict[str, Any] | None]:
        """See `Engine.learn`."""
        predictions = await self.engine.learn(examples, requests)
        self.skipped += predictions.count(None)
        return predictions

    def adopt(self, change: Change) -> None:
        """Take a change's spec and label. New weights are the caller's business."""
        pipeline, wanted = self.pipeline, change.spec.engine
        if change.label is not None:
            change_label(pipeline, change.label)
        if wanted != pipeline.spec and keeps_learning(pipeline.spec, wanted):
            pipeline.retune(wanted)
        self.spec = change.spec

    def advance(self, entry: Entry, record: Record) -> None:
        """Move past an entry whose effect on the pipeline is in place."""
        self.sequence, self.chain = entry.sequence, entry.chain
        for aggregator in self.aggregators.values():
            aggregator.add(entry, record)

    def state(self) -> State:
        aggregators = {name: Raw(encode(each)) for name, each in self.aggregators.items()}
        return State(self.spec, aggregators, dict(self.files), self.skipped, self.forgotten)

    def copy(self, room: Bytes | None = None, with_catalogue: bool = False) -> ReplicaCopy:
        """Predictions may go on meanwhile, but nothing may be learned."""
        version, model = self.pipeline.version, self.pipeline.snapshot(room)
        catalogue = self.catalogue.snapshot() if self.catalogue and with_catalogue else None
        time = self.dates.modified
        return ReplicaCopy(self.sequence, self.chain, time, version, self.state(), model, catalogue)

    @classmethod
    def restored(cls, state: State, pipeline: Pipeline, sequence: int, chain: bytes) -> "Replica":
        """The replica that a checkpoint was taken of."""
        replica = cls(state.spec, pipeline)
        replica.take_state(state, sequence, chain)
        return replica

    def take_state(self, state: State, sequence: int, chain: bytes) -> None:
        """Move to another replica's entry. The pipeline is the caller's business."""
        aggregators = dict(self.aggregators)
        for name, stored in state.aggregators.items():
            if name in RETIRED:
                continue
            try:
                aggregators[name] = msgspec.json.decode(stored, type=AGGREGATORS[name])
            except (KeyError, msgspec.DecodeError) as error:
                # To start it afresh would lose, in silence, all that it has counted.
                raise DamagedError(f"a checkpoint's `{name}` cannot be read: {error}") from None
        self.sequence, self.chain, self.aggregators = sequence, chain, aggregators
        self.files, self.skipped, self.forgotten = state.files, state.skipped, state.forgotten
