"""What FastAPI's routes ask for."""

from typing import Annotated

from fastapi import Depends, Request

from regretless_service.serving.worker import Worker


async def _loop(request: Request) -> Worker:
    worker: Worker = request.state.worker
    return worker


TheWorker = Annotated[Worker, Depends(_loop)]
