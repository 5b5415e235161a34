"""One worker's copy of a model: what a prefix of the log adds up to."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec import Raw

from regretless.assembly.pipeline import Pipeline
from regretless.errors import ExampleError
from regretless.inputs.limits import UNLIMITED
from regretless.native import Bytes
from regretless.saving.model_file import Snapshot
from regretless_service.errors import DamagedError
from regretless_service.log.records import Record, Versioned
from regretless_service.log.specs import Spec
from regretless_service.serving.requests import Answer, LearnItem, PredictItem
from regretless_service.stats.aggregators import FOLDS, Dates, Fold
from regretless_service.store.log import Entry


class Lesson(NamedTuple):
    """An example from the log."""

    sequence: int
    body: bytes


class State(Versioned):
    """What a checkpoint keeps of a replica, beside its pipeline."""

    spec: Spec
    folds: dict[str, Raw]
    files: dict[str, int]
    skipped: int


class Capture(NamedTuple):
    """A copy of a replica, which any thread may use."""

    sequence: int
    chain: bytes
    version: int
    state: State
    snapshot: Snapshot


@dataclass
class Replica:
    """A model as of log entry `sequence`."""

    spec: Spec
    pipeline: Pipeline
    sequence: int = 0
    chain: bytes = b""
    folds: dict[str, Fold] = field(default_factory=lambda: {n: f() for n, f in FOLDS.items()})
    files: dict[str, int] = field(default_factory=dict)
    """The blobs of uploaded model files, with the entries that loaded them."""
    skipped: int = 0
    """Examples accepted under one spec that a model file loaded since cannot take."""

    @property
    def dates(self) -> Dates:
        dates = self.folds["dates"]
        assert isinstance(dates, Dates)
        return dates

    def learn(
        self, lessons: Sequence[Lesson], asked: Mapping[int, PredictItem | LearnItem]
    ) -> dict[int, Answer]:
        """Learn in order, and give the earlier prediction for each sequence number in `asked`."""
        predictions: dict[int, Answer] = {}
        for answered, run in itertools.groupby(lessons, lambda lesson: lesson.sequence in asked):
            predictions |= self._learn_run(list(run), asked if answered else {})
        return predictions

    def _learn_run(
        self, lessons: list[Lesson], asked: Mapping[int, PredictItem | LearnItem]
    ) -> dict[int, Answer]:
        requests = [asked[lesson.sequence] for lesson in lessons] if asked else None
        try:
            bodies = [lesson.body for lesson in lessons]
            batch = self.pipeline.parse(bodies, requests, limits=UNLIMITED)
        except ExampleError:
            if len(lessons) == 1:
                self.skipped += 1
                return {}
            half = len(lessons) // 2
            return self._learn_run(lessons[:half], asked) | self._learn_run(lessons[half:], asked)
        if not asked:
            self.pipeline.train(batch)
            return {}
        return dict(zip((lesson.sequence for lesson in lessons), self.pipeline.learn(batch)))

    def advance(self, entry: Entry, record: Record) -> None:
        """Move past an entry whose effect on the pipeline is in place."""
        self.sequence, self.chain = entry.sequence, entry.chain
        for fold in self.folds.values():
            fold.add(entry, record)

    def state(self) -> State:
        """A copy of all but the pipeline and the position."""
        folds = {name: Raw(msgspec.json.encode(fold)) for name, fold in self.folds.items()}
        return State(self.spec, folds, dict(self.files), self.skipped)

    def capture(self, room: Bytes | None = None) -> Capture:
        """A copy of it all. Predictions may go on meanwhile, but nothing may be learned."""
        version, snapshot = self.pipeline.version, self.pipeline.snapshot(room)
        return Capture(self.sequence, self.chain, version, self.state(), snapshot)

    @classmethod
    def restored(cls, state: State, pipeline: Pipeline, sequence: int, chain: bytes) -> "Replica":
        """The replica that a checkpoint was taken of."""
        try:
            folds = {
                name: msgspec.json.decode(state.folds.get(name, b"{}"), type=fold)
                for name, fold in FOLDS.items()
            }
        except msgspec.DecodeError as error:
            raise DamagedError(f"a checkpoint's statistics cannot be read: {error}") from None
        return cls(state.spec, pipeline, sequence, chain, folds, state.files, state.skipped)
