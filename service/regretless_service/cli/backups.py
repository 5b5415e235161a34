"""`regretless backup`, `restore` and `migrate`: whole models, straight from and to stores."""

import contextlib
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from regretless_service.cli import reading
from regretless_service.cli.stores import opened

if TYPE_CHECKING:
    from regretless_service.store.interface import Store

T = TypeVar("T")

store_option = click.option(
    "--store",
    envvar="REGRETLESS_STORE",
    show_envvar=True,
    help="As for `serve`. The default is the file in your data folder.",
)
models_option = click.option(
    "--model", "models", multiple=True, help="Only this model; may be repeated."
)
replace_option = click.option(
    "--replace", is_flag=True, help="Discard models of the same names, with all that they hold."
)


@click.command()
@click.argument("file", type=reading.NEW_FILE)
@store_option
@models_option
def backup(file: Path, store: str | None, models: tuple[str, ...]) -> None:
    """Save a store's models, logs, snapshots and pending decisions in FILE.

    Servers may keep running.
    """
    from regretless_service.backups.file import write_parts
    from regretless_service.backups.reading import parts_of

    async def save(output: BinaryIO) -> None:
        async with _source(store) as source, contextlib.aclosing(parts_of(source, models)) as parts:
            await write_parts(parts, output)

    with reading.plain_errors(), reading.replacing(file) as draft, draft.open("wb") as output:
        if draft != file:
            draft.chmod(0o600)
        _run(save(output))
    click.echo(f"Saved {file} ({file.stat().st_size:,} bytes).", err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@store_option
@models_option
@replace_option
def restore(file: BinaryIO, store: str | None, models: tuple[str, ...], replace: bool) -> None:
    """Put the models of the backup FILE in a store of either kind."""
    from regretless_service.backups import restoring
    from regretless_service.backups.file import read_parts

    async def load() -> list[str]:
        async with _using(store, "--store") as target:
            return await restoring.restore(read_parts(file), target, models, replace=replace)

    _report("Restored", _run(load()))


@click.command()
@store_option
@click.option(
    "--to", required=True, envvar="REGRETLESS_TO", show_envvar=True, help="The new store's URL."
)
@models_option
@replace_option
def migrate(store: str | None, to: str, models: tuple[str, ...], replace: bool) -> None:
    """Copy whole models to another store, as from SQLite to Redis. The first keeps them.

    Stop its servers first: what they store meanwhile may not be copied.
    """
    from regretless_service.backups import restoring
    from regretless_service.backups.reading import parts_of

    async def copy() -> list[str]:
        async with (
            _source(store) as source,
            _using(to, "--to") as target,
            contextlib.aclosing(parts_of(source, models)) as parts,
        ):
            return await restoring.restore(parts, target, replace=replace)

    _report("Copied", _run(copy()))


def _url(given: str | None) -> str:
    from regretless_service.settings import default_store

    return given or default_store()


@contextlib.asynccontextmanager
async def _using(url: str | None, flag: str) -> AsyncIterator["Store"]:
    store = opened(_url(url), flag)
    try:
        yield store
    finally:
        await store.close()


@contextlib.asynccontextmanager
async def _source(url: str | None) -> AsyncIterator["Store"]:
    """A mistyped URL must not give an empty backup, nor leave an empty file."""
    path = _url(url).partition("?")[0].removeprefix("sqlite:///")
    if _url(url).startswith("sqlite:///") and not Path(path).expanduser().is_file():
        raise click.BadParameter(f"there is no file {path}", param_hint="--store")
    async with _using(url, "--store") as store:
        if not await store.names():
            raise click.BadParameter("that store has no models", param_hint="--store")
        yield store


def _run(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    with reading.plain_errors():
        return asyncio.run(work)


def _report(verb: str, names: list[str]) -> None:
    click.echo(
        f"{verb} {', '.join(names) if len(names) <= 10 else f'{len(names):,} models'}.", err=True
    )
