"""What-if jobs: replays of a bandit's log through other specs, and promoting one of those.

A job lives among its model's blobs, so every worker sees it. `job-ID` is written once, and deleting
it cancels the job. `status-ID` is rewritten by the one worker that runs it. `candidateN-ID` is a
model file from the subprocess that does the work, `regretless_service.admin.evaluation_process`.
"""

import asyncio
import contextlib
import logging
import sys
from typing import Any, Literal

import msgspec
from msgspec import Struct

from regretless.errors import ExampleError, SpecError
from regretless_service.admin import archive, models, snapshots
from regretless_service.admin.span import Span, span_of
from regretless_service.errors import (
    DamagedError,
    EvaluationConflictError,
    UnavailableError,
    UnknownEvaluationError,
)
from regretless_service.log.changes import Origin, Promotion
from regretless_service.log.specs import fill
from regretless_service.log.versions import Versioned, encode, load
from regretless_service.replication.replay import replay
from regretless_service.replication.replica import Replica
from regretless_service.serving.worker import Worker
from regretless_service.store.blobs import Blob, name_blob, origin_of, read_blob
from regretless_service.store.bulk import log_pages
from regretless_service.store.interface import GoneError, ModelKey, Store

logger = logging.getLogger(__name__)

MOST_KEPT = 10
MOST_RUNNING = 2
BEAT_SECONDS = 0.5
SILENCE = 60_000
"""Milliseconds without a beat after which a job's worker is taken to be gone."""

INHERITED = ("task", "features", "outcomes", "max_share", "catalogue")
INTERRUPTED = "the worker that ran it stopped; start it again"


class Job(Versioned):
    """What was asked."""

    id: str
    time: int
    specs: list[dict[str, Any]]
    span: Span


class Status(Versioned):
    """How far a job has come. The subprocess writes one on each line of its output."""

    state: Literal["running", "done", "failed"] = "running"
    progress: float = 0.0
    time: int = 0
    error: str | None = None
    result: dict[str, Any] | None = None
    files: list[Blob] = msgspec.field(default_factory=list)


class Order(Struct):
    """The input of the subprocess."""

    store: str
    job: Job
    archive: str = ""


async def start(worker: Worker, name: str, candidates: list[dict[str, Any]]) -> tuple[Job, Status]:
    """Begin a job. A candidate has the model's `INHERITED` fields, unless it names them."""
    spec = (await worker.record(name)).spec
    if spec.task != "bandit":
        raise ExampleError(f"only a bandit's decisions can be replayed, and this is a {spec.task}")
    inherited = {field: value for field, value in spec.engine.items() if field in INHERITED}
    specs = []
    for position, candidate in enumerate(candidates):
        try:
            if candidate.get("task", "bandit") != "bandit":
                raise SpecError("a candidate must be a bandit", "/task")
            filled = fill(inherited | candidate)
        except SpecError as error:
            raise SpecError(error.detail, f"/candidates/{position}{error.pointer}") from None
        models.check_memory(worker, filled)
        specs.append(filled.engine)
    span = await archive.widened(worker, await span_of(worker, name))
    await _make_room(worker, span.key)
    now = (await worker.context.clock.now()).time
    job = Job(name_blob("job", now).removeprefix("job-"), now, specs, span)
    await worker.context.store.put_chunk(span.key, f"job-{job.id}", 0, encode(job))
    worker.spawn(_supervise(worker, job))
    return job, Status(time=now)


async def list_jobs(worker: Worker, name: str) -> list[tuple[Job, Status]]:
    """Newest first."""
    return await worker.using(name, lambda model: _jobs(worker, model.key))


async def find(worker: Worker, name: str, job_id: str) -> tuple[Job, Status]:
    for job, status in await list_jobs(worker, name):
        if job.id == job_id:
            return job, status
    raise UnknownEvaluationError(f"this model has no evaluation {job_id[:80]!r}")


async def remove(worker: Worker, name: str, job_id: str) -> None:
    """Cancel a job if it is running, and forget it."""
    job, _ = await find(worker, name, job_id)
    with contextlib.suppress(GoneError):
        await _delete(worker.context.store, job)


async def promote(worker: Worker, name: str, job_id: str, candidate: int) -> str:
    """Put a candidate in the model's place, once, and name the snapshot that undoes it."""
    job, status = await find(worker, name, job_id)
    if status.state != "done":
        raise EvaluationConflictError(f"the evaluation is not done: its status is {status.state}")
    if candidate >= len(status.files):
        raise ExampleError(f"the candidates are numbered 0 to {len(job.specs) - 1}", "/candidate")
    if not (status.result or {}).get("learned"):
        raise EvaluationConflictError(
            "the log had nothing to replay, so the candidate has learned nothing, and promoting it "
            "would empty the model"
        )
    context = worker.context
    snapshot = name_blob("replaced", (await context.clock.now()).time)
    promotion = Promotion(job_id, candidate, snapshot)
    if earlier := await _promoted(worker, name, promotion):
        return earlier
    if (await worker.record(name)).forgotten != job.span.forgotten:
        raise EvaluationConflictError(models.OUTDATED)
    try:
        file = await read_blob(context.store, job.span.key, status.files[candidate])
        pipeline = await context.compiler.open(file)
        trained = Replica(fill(pipeline.spec), pipeline)
        trained.forgotten = job.span.forgotten
        last = await _catch_up(worker, name, trained, job.span.last)
        await snapshots.take(worker, name, snapshot)
        last = await _catch_up(worker, name, trained, last)  # with what was logged meanwhile
    except (DamagedError, GoneError):
        await find(worker, name, job_id)  # it may just have been deleted
        raise
    file = await asyncio.to_thread(lambda: pipeline.snapshot().to_bytes())
    origin = Origin(
        "promotion", last, (await context.clock.now()).time, job.span.forgotten, job.span.first
    )
    await models.load_file(worker, name, file, promotion, origin)
    first = await _promoted(worker, name, promotion) or snapshot
    if first != snapshot:  # an attempt that was under way beside this one won
        await snapshots.remove(worker, name, snapshot)
    return first


async def _promoted(worker: Worker, name: str, promotion: Promotion) -> str | None:
    """If the model is that candidate already, the snapshot of what it replaced."""
    current = (await worker.record(name)).promotion
    return current.snapshot if current and promotion.repeats(current) else None


async def _catch_up(worker: Worker, name: str, replica: Replica, after: int) -> int:
    """Teach `replica` the log that follows an entry, and give the log's last."""
    span = await span_of(worker, name)
    async for entries in log_pages(worker.context.store, span.key, after, span.last):
        await replay(replica, entries, with_changes=False)
    return span.last


async def _jobs(worker: Worker, key: ModelKey) -> list[tuple[Job, Status]]:
    store, found = worker.context.store, []
    now = (await worker.context.clock.now()).time
    for blob in sorted(await store.blobs(key), reverse=True):
        if origin_of(blob)[0] == "job" and (stored := await store.get_chunk(key, blob, 0)):
            job = load(Job, stored)
            job.span.key = key  # a restored model may have another
            stored = await store.get_chunk(key, f"status-{job.id}", 0)
            status = load(Status, stored) if stored else Status(time=job.time)
            if status.state == "running" and status.time < now - SILENCE:
                status.state, status.error = "failed", INTERRUPTED
            found.append((job, status))
    return found


async def _make_room(worker: Worker, key: ModelKey) -> None:
    jobs = await _jobs(worker, key)
    ended = [job for job, status in jobs if status.state != "running"]
    if (running := len(jobs) - len(ended)) >= MOST_RUNNING:
        detail = f"{running} evaluations of this model are running; wait for one, or delete it"
        raise EvaluationConflictError(detail)
    for job in ended[MOST_KEPT - 1 - running :]:
        await _delete(worker.context.store, job)


async def _delete(store: Store, job: Job) -> None:
    for purpose in ("job", "status", *(f"candidate{each}" for each in range(len(job.specs)))):
        await store.delete_blob(job.span.key, f"{purpose}-{job.id}")


async def _supervise(worker: Worker, job: Job) -> None:
    """Run the subprocess, and keep the job's status in the store until it ends or is deleted."""
    store, key = worker.context.store, job.span.key
    statuses = [Status()]

    async def publish() -> bool:
        statuses[0].time = (await worker.context.clock.now()).time
        await store.put_chunk(key, f"status-{job.id}", 0, encode(statuses[0]))
        return bool(await store.get_chunk(key, f"job-{job.id}", 0))

    settings = worker.context.settings
    work = asyncio.create_task(_run(Order(settings.store, job, settings.archive), statuses))
    with contextlib.suppress(GoneError, UnavailableError):
        try:
            is_over = False
            while not is_over:
                has_ended = bool((await asyncio.wait([work], timeout=BEAT_SECONDS))[0])
                with contextlib.suppress(UnavailableError):
                    is_over = not await publish() or has_ended
                if has_ended and not is_over:
                    await asyncio.sleep(BEAT_SECONDS)
        finally:
            work.cancel()
            await asyncio.wait([work])
            if statuses[0].state == "running":
                statuses[0].state, statuses[0].error = "failed", INTERRUPTED
            with contextlib.suppress(GoneError, UnavailableError):
                if not await publish():
                    await _delete(store, job)


async def _run(order: Order, statuses: list[Status]) -> None:
    """Keep the subprocess's latest word in `statuses`."""
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-P", "-m", "regretless_service.admin.evaluation_process")
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=2**26)
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        process.stdin.write(encode(order))
        process.stdin.close()
        async for line in process.stdout:
            statuses[0] = load(Status, line)
        await process.wait()
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if statuses[0].state == "running":
        logger.error("An evaluation ended with status %s", process.returncode)
        statuses[0] = Status(state="failed", error="the replay stopped; see the server's log")
