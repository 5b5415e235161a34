"""What each worker of one server knows, shared through a temporary folder.

A worker rewrites its own file twice a second. The file of one that has died stays, so that the
server's counters never fall, but what it says of models is no longer believed.
"""

import asyncio
import contextlib
import logging
import os
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from regretless_service.admin.description import description_of
from regretless_service.api.meter import Tally
from regretless_service.api.stat_metrics import Sample, samples_of
from regretless_service.errors import UnavailableError
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker
from regretless_service.settings import SHARED_FOLDER
from regretless_service.store.interface import GoneError, ModelKey

logger = logging.getLogger(__name__)

POST_SECONDS = 0.5
STALE_SECONDS = 10
SAMPLE_SECONDS, QUIET_SECONDS = 10, 60
"""Between readings of a model's stats for other workers, and of one whose log has not grown."""


class Copy(Struct):
    """One worker's copy of a model."""

    generation: str
    sequence: int
    learned: int
    progress: dict[str, float]
    """The `progressive_*` and `recent_*` figures of its stats."""
    samples: list[Sample] = msgspec.field(default_factory=list)


class _Sampled(NamedTuple):
    sequence: int
    time: float
    samples: list[Sample]


class Bulletin(Struct):
    """One worker's figures."""

    time: float
    requests: dict[str, Tally]
    models: dict[str, Copy]


class Board:
    """Where this worker posts its bulletin, and reads them all."""

    def __init__(self) -> None:
        self.tallies: dict[str, Tally] = {}
        folder = os.environ.get(SHARED_FOLDER)
        self._file = Path(folder, f"{os.urandom(8).hex()}.json") if folder else None
        self._copies: dict[str, Copy] = {}
        self._sampled: dict[ModelKey, _Sampled] = {}

    async def keep_posting(self, worker: Worker) -> None:
        """Until it is cancelled. A lone worker has nobody to tell."""
        while self._file is not None:
            try:
                await asyncio.sleep(POST_SECONDS)
                await self._sample(worker, SAMPLE_SECONDS)
            finally:
                self._post(worker)

    async def read(self, worker: Worker) -> list[Bulletin]:
        """Every worker's. This one's is posted first, so no later scrape can show less."""
        await self._sample(worker, 0)
        bulletins = [self._post(worker)]
        for file in self._file.parent.glob("*.json") if self._file else ():
            with contextlib.suppress(OSError, msgspec.DecodeError):
                if file != self._file:
                    bulletins.append(msgspec.json.decode(file.read_bytes(), type=Bulletin))
        return bulletins

    async def _sample(self, worker: Worker, seconds: float) -> None:
        """Read the stats of each model that has changed, at most once in so many seconds."""
        models, now = list(worker.cache.loaded.values()), time.monotonic()
        kept = self._sampled.keys() & {model.key for model in models}
        self._sampled = {key: self._sampled[key] for key in kept}
        for model in models:
            last, sequence = self._sampled.get(model.key), model.follower.replica.sequence
            if last and now - last.time < (QUIET_SECONDS if last.sequence == sequence else seconds):
                continue
            with contextlib.suppress(GoneError, UnavailableError):
                self._sampled[model.key] = _Sampled(sequence, now, last.samples if last else [])
                # With no sweep, the verdict must not count ahead of what the log has closed.
                moment = (await worker.context.clock.now())._replace(uptime=0)
                described = await description_of(worker, model, moment)
                self._sampled[model.key] = _Sampled(sequence, now, samples_of(described))

    def _post(self, worker: Worker) -> Bulletin:
        self._copies = {name: self._copy_of(each) for name, each in worker.cache.loaded.items()}
        for key, sampled in self._sampled.items():
            if (copy := self._copies.get(key.name)) and copy.generation == key.generation:
                copy.samples = sampled.samples
        bulletin = Bulletin(time.time(), self.tallies, self._copies)
        if self._file is not None:
            try:
                self._file.parent.mkdir(mode=0o700, exist_ok=True)  # a cleaner may have taken it
                draft = self._file.with_suffix(".draft")
                draft.write_bytes(msgspec.json.encode(bulletin))
                draft.replace(self._file)
            except OSError as error:
                logger.debug("Cannot share this worker's metrics: %s", error)
        return bulletin

    def _copy_of(self, model: ServedModel) -> Copy:
        key, replica = model.key, model.follower.replica
        known = self._copies.get(key.name)
        if known and known.generation != key.generation:
            known = None
        # A thread may be learning, and then the figures that are known must do.
        if model.follower.paused.locked() or (known and known.sequence == replica.sequence):
            return known or Copy(key.generation, replica.sequence - 1, model.version, {})
        progress = {
            name: value
            for name, value in replica.pipeline.stats().items()
            if name.startswith(("progressive_", "recent_")) and isinstance(value, float)
        }
        return Copy(key.generation, replica.sequence, model.version, progress)
