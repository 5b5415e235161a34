"""The ASGI application."""

import asyncio
import contextlib
import gc
import multiprocessing
import signal
import threading
from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import FastAPI

from regretless_service.api import (
    decisions,
    erasure,
    evaluations,
    health,
    labels,
    metrics,
    models,
    openapi,
    problems,
    replicas,
    snapshots,
)
from regretless_service.api.access import Access, Keys
from regretless_service.api.bulletins import Board
from regretless_service.api.calls import ROUTES, Calls
from regretless_service.api.meter import Meter
from regretless_service.dashboard import routes as dashboard
from regretless_service.loop.models import Loop
from regretless_service.personalizer.routes import Personalizer
from regretless_service.settings import Settings
from regretless_service.store import open_store


def create_app(settings: Settings | None = None) -> FastAPI:
    """One worker's application, by default with the settings in `REGRETLESS_*` variables."""
    chosen = settings or Settings.from_environment()
    board = Board()

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Loop]]:
        loop = Loop(open_store(chosen.store), chosen)
        loop.start()
        if chosen.workers > 1:
            threading.Thread(target=_leave_with_parent, daemon=True).start()
        settling = asyncio.create_task(_settle(loop))
        posting = asyncio.create_task(board.keep_posting(loop))
        try:
            yield {"loop": loop}
        finally:
            settling.cancel()
            posting.cancel()
            await loop.close()

    app = FastAPI(
        title="Regretless",
        summary="An online prediction and learning service.",
        version=version("regretless"),
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Calls)
    app.state.keys = Keys(chosen)
    if app.state.keys:
        app.add_middleware(Access, keys=app.state.keys)
    app.state.board = board
    app.add_middleware(Meter, board.tallies, ROUTES, chosen.log_requests)
    app.include_router(models.router)
    app.include_router(snapshots.router)
    app.include_router(labels.router)
    app.include_router(replicas.router)
    app.include_router(erasure.router)
    app.include_router(metrics.router)
    app.include_router(decisions.router)
    app.include_router(evaluations.router)
    app.include_router(health.router)
    app.include_router(dashboard.router)
    app.router.routes.extend(Personalizer().routes())
    problems.install(app)
    openapi.install(app)
    return app


def _leave_with_parent() -> None:
    """A worker whose supervisor was killed would hold on to the port, and block a restart."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


async def _settle(loop: Loop) -> None:
    """Spare the garbage collector the objects of start-up: a pass over numba's takes too long."""
    await loop.started.wait()
    gc.freeze()
