"""`regretless serve`. Its options are the fields of `Settings`."""

import asyncio
import functools
import ipaddress
import os
import tempfile
from typing import TYPE_CHECKING, Any, NoReturn

import click

from regretless_service.environment import value_for, variable_for
from regretless_service.runtime import process

if TYPE_CHECKING:
    from regretless_service.settings import Settings

SHUTDOWN_SECONDS = 10
"""How long requests in flight have to finish after SIGTERM."""

KEEP_ALIVE_SECONDS = 75
"""Longer than the idle time-out of common proxies, so that they close a connection first."""


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


class _Setting(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        return value_for(str(self.name))


@functools.cache
def _options() -> list[click.Parameter]:
    from regretless_service.settings import Settings

    kinds: dict[Any, type] = {int: int, int | None: int, float: float, bool: bool}
    return [
        _Setting(
            [_flag(name)],
            type=kinds.get(field.annotation, str),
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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        process.hurry()
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*_options(), *super().get_params(ctx)]


@click.command(cls=SettingsCommand)
def serve(**options: Any) -> None:
    """Serve models over HTTP."""
    import uvicorn
    from pydantic import ValidationError

    from regretless_service import logs
    from regretless_service.settings import SHARED_FOLDER, Settings

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise click.BadParameter(message, param_hint=_flag(str(first["loc"][0]))) from None
    _check_exposure(settings)
    _check_tls(settings)
    _check_archive(settings)
    asyncio.run(_check_store(settings))

    os.environ.update(settings.to_environment())
    if settings.workers > 1:
        folder = tempfile.TemporaryDirectory(prefix="regretless-", ignore_cleanup_errors=True)
        os.environ[SHARED_FOLDER] = click.get_current_context().with_resource(folder)
    uvicorn.run(
        "regretless_service.app:create_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        ssl_certfile=settings.tls_cert or None,
        ssl_keyfile=settings.tls_key or None,
        workers=settings.workers,
        lifespan="on",
        http="regretless_service.api.protocol:HttpProtocol",
        ws="none",
        log_config=logs.configuration(settings),
        log_level=settings.log_level,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=60,
    )


def _check_exposure(settings: "Settings") -> None:
    try:
        is_loopback = ipaddress.ip_address(settings.host).is_loopback
    except ValueError:
        is_loopback = settings.host.lower() == "localhost"
    if not (is_loopback or settings.allow_no_key or any(settings.api_keys().values())):
        raise click.UsageError(
            f"on {settings.host!r}, anyone who reaches the port could read, teach and delete "
            "every model. Set REGRETLESS_ADMIN_KEYS (or the keys of another scope), or give "
            "--allow-no-key if the network is trusted."
        )


def _check_tls(settings: "Settings") -> None:
    """Fail here, in one line, where each worker would fail or ask for a password."""
    import ssl

    def refuse_a_password() -> NoReturn:
        detail = "the key is encrypted; `openssl pkey -in KEY -out PLAIN` decrypts it"
        raise click.BadParameter(detail, param_hint="--tls-key")

    files = {"--tls-cert": settings.tls_cert, "--tls-key": settings.tls_key}
    if not any(files.values()):
        return
    if not all(files.values()):
        raise click.UsageError("--tls-cert and --tls-key go together")
    for flag, file in files.items():
        try:
            open(file, "rb").close()
        except OSError as error:
            raise click.BadParameter(f"{file}: {error.strerror}", param_hint=flag) from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, refuse_a_password)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            detail = f"{settings.tls_key} is not the key of that certificate"
            raise click.BadParameter(detail, param_hint="--tls-key") from None
        detail = f"--tls-cert must be a certificate and --tls-key its key, both in PEM ({error})"
        raise click.UsageError(detail) from None


def _check_archive(settings: "Settings") -> None:
    if not settings.archive:
        return
    from regretless.errors import RegretlessError
    from regretless_service.admin.archive_files import ArchiveFiles

    try:
        ArchiveFiles(settings.archive).check()
    except RegretlessError as error:
        raise click.BadParameter(error.detail, param_hint="--archive") from None


async def _check_store(settings: "Settings") -> None:
    """Fail here, in one line, rather than in each worker. Redis may come up later."""
    from regretless_service.cli.stores import opened
    from regretless_service.errors import StoreSetupError, UnavailableError

    store = opened(settings.store, "--store")
    try:
        await store.beat()
    except StoreSetupError as error:
        raise click.BadParameter(error.detail, param_hint="--store") from None
    except UnavailableError:
        pass
    finally:
        await store.close()
