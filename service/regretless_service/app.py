"""The ASGI application."""

import asyncio
import contextlib
import multiprocessing
import signal
import threading
from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp

from regretless_service.admin import archive
from regretless_service.api import (
    catalogue,
    decisions,
    erasure,
    evaluations,
    export,
    health,
    labels,
    metrics,
    models,
    openapi,
    problems,
    replicas,
    snapshots,
    undoing,
)
from regretless_service.api.access import Access, Keys
from regretless_service.api.bodies import Admission
from regretless_service.api.hot_routes import Application, HotRoutes
from regretless_service.api.meter import Counter, Meter
from regretless_service.api.shortcut import Shortcut
from regretless_service.api.worker_metrics import Board
from regretless_service.dashboard import routes as dashboard
from regretless_service.openfeature import routes as openfeature
from regretless_service.personalizer.routes import Personalizer
from regretless_service.runtime import process
from regretless_service.serving.worker import Worker
from regretless_service.settings import Settings
from regretless_service.store import open_store


def create_app(settings: Settings | None = None) -> FastAPI:
    """One worker's application, by default with the settings in `REGRETLESS_*` variables."""
    chosen = settings or Settings.from_environment()
    board, keys, admission = Board(), Keys(chosen), Admission()
    counter = Counter(board.tallies, chosen.log_requests)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
        worker = Worker(open_store(chosen.store), chosen)
        archive.attach(worker)
        worker.start()
        process.tune()
        if chosen.workers > 1:
            threading.Thread(target=_leave_with_parent, daemon=True).start()
        settling = asyncio.create_task(_settle(worker))
        posting = asyncio.create_task(board.keep_posting(worker))
        try:
            yield {"worker": worker, "shortcut": Shortcut(worker, keys, admission, counter)}
        finally:
            settling.cancel()
            posting.cancel()
            await worker.close()

    app = Application(
        title="Regretless",
        summary="An online prediction and learning service.",
        version=version("regretless"),
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.keys, app.state.board = keys, board

    def guarded(inner: ASGIApp) -> ASGIApp:
        inner = Access(inner, keys) if keys else inner
        return Meter(inner, counter)

    app.hot_routes = guarded(HotRoutes(admission))
    app.add_middleware(guarded)
    app.include_router(models.router)
    app.include_router(snapshots.router)
    app.include_router(labels.router)
    app.include_router(catalogue.router)
    app.include_router(undoing.router)
    app.include_router(replicas.router)
    app.include_router(erasure.router)
    app.include_router(metrics.router)
    app.include_router(decisions.router)
    app.include_router(export.router)
    app.include_router(evaluations.router)
    app.include_router(health.router)
    app.include_router(dashboard.router)
    app.include_router(openfeature.router)
    app.router.routes.extend(Personalizer().routes())
    problems.install(app)
    openapi.install(app)
    return app


def _leave_with_parent() -> None:
    """A worker whose supervisor was killed would hold on to the port, and block a restart."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


async def _settle(worker: Worker) -> None:
    await worker.started.wait()
    process.settle()
