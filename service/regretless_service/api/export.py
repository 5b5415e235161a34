"""`/models/{name}/log`: the export of a model's log."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from regretless.errors import ExampleError
from regretless_service.admin import export, parquet_export
from regretless_service.admin.span import Span, span_of
from regretless_service.api.dependencies import TheWorker
from regretless_service.api.models import Name
from regretless_service.store.bulk import log_pages
from regretless_service.store.log import Entry

router = APIRouter(prefix="/models/{name}", tags=["evaluation"])

LINES_TYPE = "application/x-ndjson"
PARQUET_TYPE = "application/vnd.apache.parquet"


@router.get(
    "/log",
    response_class=StreamingResponse,
    responses={200: {"content": {LINES_TYPE: {}, PARQUET_TYPE: {}}}},
)
async def export_log(
    worker: TheWorker,
    name: Name,
    format: Literal["jsonl", "dsjson", "parquet"] = "jsonl",
    after: Annotated[int, Query(ge=0, description="A `sequence`, to continue from.")] = 0,
) -> StreamingResponse:
    """The retained log, as JSON Lines, as Parquet, or as DSJSON for Vowpal Wabbit."""
    span = await export.continued(worker.context.store, await span_of(worker, name), after)
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    if format == "parquet":
        pieces = await parquet_export.pieces_of(worker.context.store, span, after)
        return StreamingResponse(pieces, headers=headers, media_type=PARQUET_TYPE)
    if format == "dsjson" and span.task != "bandit":
        raise ExampleError(f"DSJSON holds a bandit's decisions, and this is a {span.task} model")
    write: Callable[[list[Entry], Span], bytes] = export.as_jsonl
    if format == "dsjson":
        features = (await worker.record(name)).spec.engine["features"]
        write = export.Dsjson(features["categorical"])

    async def lines() -> AsyncIterator[bytes]:
        async for entries in log_pages(worker.context.store, span.key, after, span.last):
            yield await asyncio.to_thread(write, entries, span)

    return StreamingResponse(lines(), headers=headers, media_type=LINES_TYPE)
