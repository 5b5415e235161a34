"""Builds a model from a part of its log, out of sight of those who call it."""

import asyncio

from regretless.errors import ModelFileError, NewerFormatError
from regretless.host import Pipeline, TrainingExample
from regretless_service.errors import DamagedError, NewerStateError
from regretless_service.log.changes import Change
from regretless_service.log.outcomes import OPENED
from regretless_service.log.records import record_of
from regretless_service.replication.replica import Replica
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import Slices
from regretless_service.store.blobs import read_blob
from regretless_service.store.interface import ModelKey
from regretless_service.store.log import MADE, Entry


async def pipeline_after(context: Context, key: ModelKey, change: Change) -> Pipeline:
    """The weights that a change brings: its file's, or none."""
    if change.file is None:
        return await context.compiler.build(change.spec.engine)
    try:
        return await context.compiler.open(await read_blob(context.store, key, change.file))
    except NewerFormatError:
        raise NewerStateError("a model file in this model's log") from None
    except ModelFileError as error:
        raise DamagedError(f"a model file in the log cannot be opened: {error}") from None


async def replay(replica: Replica, entries: list[Entry], *, with_changes: bool = True) -> None:
    """Learn a page, with its changes of spec and labels. No entry replaces the weights."""
    examples: list[TrainingExample] = []
    slices = Slices()
    for entry in entries:
        if entry.kind in (MADE, OPENED):
            continue
        if not isinstance(record := record_of(entry), Change):
            examples += replica.examples_in(entry, record)
        elif with_changes:
            await replica.learn(examples)
            examples = []
            replica.adopt(record)
        await slices.pause()
    await replica.learn(examples)
    await asyncio.sleep(0)
