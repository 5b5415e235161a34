"""The subprocess of a what-if job. It reads the log from the store itself, and yields the CPU."""

import asyncio
import contextlib
import os
import sys

import msgspec

from regretless.errors import ExampleError, RegretlessError
from regretless.host import Replay
from regretless_service.admin import archive
from regretless_service.admin.evaluations import Job, Order, Status
from regretless_service.log.versions import encode
from regretless_service.store import open_store
from regretless_service.store.blobs import write_blob
from regretless_service.store.interface import GoneError, Store

NICENESS = 10


def _tell(status: Status) -> None:
    """If the worker has died, this raises, and so ends the process."""
    sys.stdout.buffer.write(encode(status) + b"\n")
    sys.stdout.buffer.flush()


async def _replay(store: Store, job: Job, location: str) -> Status:
    span, replay = job.span, Replay(job.specs)
    async for rows, sequence in archive.rows_in(store, location, span):
        for row in rows:
            with contextlib.suppress(ExampleError):  # a candidate may read features differently
                replay.add(row)
        _tell(Status(progress=(sequence - span.first) / (span.last - span.first + 1)))
    result = replay.finish()
    files = [
        await write_blob(store, span.key, f"candidate{number}-{job.id}", each.snapshot().to_bytes())
        for number, each in enumerate(replay.pipelines)
    ]
    return Status(state="done", progress=1.0, result=result, files=files)


async def _main(order: Order) -> None:
    store = open_store(order.store)
    try:
        _tell(await _replay(store, order.job, order.archive))
    except RegretlessError as error:
        _tell(Status(state="failed", error=str(error)))
    except GoneError:
        _tell(Status(state="failed", error="the model was deleted"))
    finally:
        await store.close()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt):
        asyncio.run(_main(msgspec.json.decode(sys.stdin.buffer.read(), type=Order)))
