"""`regretless serve`. Its options are the fields of `Settings`."""

import asyncio
import copy
import functools
import os
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from regretless_service.settings import Settings

SHUTDOWN_SECONDS = 10
"""How long requests in flight have to finish after SIGTERM."""

KEEP_ALIVE_SECONDS = 75
"""Longer than the idle time-out of common proxies, so that they close a connection first."""


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


@functools.cache
def _options() -> list[click.Parameter]:
    from regretless_service.settings import Settings, variable_for

    return [
        click.Option(
            [_flag(name)],
            type=field.annotation if field.annotation in (int, float, bool) else str,
            is_flag=field.annotation is bool or None,
            default=None if field.default_factory else field.default,
            envvar=variable_for(name),
            show_envvar=True,
            help=field.description,
        )
        for name, field in Settings.model_fields.items()
    ]


class SettingsCommand(click.Command):
    """Makes its options only when it is run, which keeps pydantic out of other commands."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*_options(), *super().get_params(ctx)]


@click.command(cls=SettingsCommand)
def serve(**options: Any) -> None:
    """Serve models over HTTP."""
    import uvicorn
    from pydantic import ValidationError

    from regretless_service.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise click.BadParameter(message, param_hint=_flag(str(first["loc"][0]))) from None
    asyncio.run(_check_store(settings))

    os.environ.update(settings.to_environment())
    logging = copy.deepcopy(uvicorn.config.LOGGING_CONFIG)
    level = settings.log_level.upper()
    logging["loggers"]["regretless_service"] = {"handlers": ["default"], "level": level}
    uvicorn.run(
        "regretless_service.api.app:create_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        lifespan="on",
        ws="none",
        log_config=logging,
        log_level=settings.log_level,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=60,
    )


async def _check_store(settings: "Settings") -> None:
    """Fail here, in one line, rather than in each worker. Redis may come up later."""
    from regretless_service.store import open_store

    try:
        await open_store(settings.store).close()
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--store") from None
